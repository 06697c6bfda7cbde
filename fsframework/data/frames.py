"""A pandas or polars frame as numbers: dates as days, and categories as codes."""

import re
from typing import Any, NamedTuple

import numpy as np

from fsframework.base.aliases import Array
from fsframework.base.errors import InputError
from fsframework.data.dates import DATE, as_days, written_days

# A number with a decimal comma, a currency or a percent sign.
_DRESSED = re.compile(r"[-+]?[$€£¥]? ?\d[\d.,]* ?[%$€£¥]?")
_NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty"}
_DATES = {"date", "datetime", "datetime64"}
_DAY = np.timedelta64(1, "D")


class CodedFrame(NamedTuple):
    """NaN marks an empty cell. ``levels`` has the names of the categories, for each column that holds their codes."""

    values: Array
    levels: dict[int, list[str]]


def is_numeric(frame: Any) -> bool:
    """Whether every column has a type of numbers or of true and false."""
    if hasattr(frame, "iloc"):
        return all(dtype.kind in "biufc" for dtype in set(frame.dtypes))
    return all(dtype.is_numeric() or str(dtype) == "Boolean" for dtype in set(frame.dtypes))


def coded(frame: Any) -> CodedFrame:
    """Numbers, and codes for levels. All rows decide a column's type and date form, but no statistic is learnt here."""
    values = np.empty(frame.shape, order="F")
    levels: dict[int, list[str]] = {}
    is_plain = np.array([_is_plain(dtype) for dtype in frame.dtypes], dtype=bool)
    plain = np.flatnonzero(is_plain).tolist()
    if plain:
        values[:, plain] = np.asarray(frame.iloc[:, plain] if hasattr(frame, "iloc") else frame[:, plain])
    for j in np.flatnonzero(~is_plain).tolist():
        values[:, j], names = _coded_column(_column(frame, j))
        levels |= {} if names is None else {j: names}
    return CodedFrame(values, levels)


def _is_plain(dtype: Any) -> bool:
    """Whether NumPy takes the numbers as they are."""
    if hasattr(dtype, "is_numeric"):  # of polars
        return bool(dtype.is_float() or dtype.is_integer())
    return isinstance(dtype, np.dtype) and dtype.kind in "iuf"


def _column(frame: Any, j: int) -> Any:
    """As a pandas series. polars would need pyarrow to convert it."""
    import pandas as pd

    if hasattr(frame, "iloc"):
        return frame.iloc[:, j]
    column = frame.to_series(j)
    is_category = str(column.dtype).startswith(("Categorical", "Enum"))
    return pd.Series(column.to_numpy(), name=column.name, dtype="category" if is_category else None)


def as_pandas(frame: Any) -> Any:
    """A polars frame, with the type of each column."""
    import pandas as pd

    return pd.concat([_column(frame, j) for j in range(frame.shape[1])], axis=1)


def _coded_column(column: Any) -> tuple[Array, list[str] | None]:
    """Its numbers, or its codes and their names."""
    if column.dtype != "category":
        if (numbers := typed_numbers(column)) is not None:
            return numbers, None
        column = _as_text(column)
        if (numbers := _text_as_numbers(column)) is not None:
            return numbers, None
    return np.where(column.cat.codes < 0, np.nan, column.cat.codes), [str(level) for level in column.cat.categories]


def typed_numbers(column: Any) -> Array | None:
    """None for a column of text."""
    from pandas import to_timedelta
    from pandas.api.types import infer_dtype

    kind = infer_dtype(column)
    if kind == "complex":
        raise InputError(f"Complex data not supported: column {column.name!r} holds complex numbers.")
    if kind in _NUMBERS:
        return np.asarray(
            column.astype(object).where(column.notna()) if column.dtype == object else column.astype(float), float
        )
    if kind in _DATES or kind == "period":
        return as_days(column.dt.to_timestamp() if kind == "period" else column)
    if kind == "time":
        return np.asarray(to_timedelta(column.map(str, na_action="ignore")).to_numpy() / _DAY)
    if kind.startswith("timedelta"):
        return np.asarray(column.astype("timedelta64[us]").to_numpy() / _DAY)
    return None


def _as_text(column: Any) -> Any:
    """Stripped, as a category. Each distinct text is handled once."""
    import pandas as pd

    codes, texts = pd.factorize(column.astype(str).where(column.notna()))
    stripped = pd.Categorical([text.strip() or None for text in texts])
    return pd.Series(stripped.take(codes, allow_fill=True), name=column.name)


def _text_as_numbers(text: Any) -> Array | None:
    """Text can hold numbers or dates. A stray word among them must not turn them into categories."""
    import pandas as pd

    counts = text.value_counts()
    counts.index = counts.index.astype(object)
    is_date = np.array([bool(DATE.fullmatch(cell)) for cell in counts.index], dtype=bool)
    is_number = pd.to_numeric(counts.index, errors="coerce").notna()
    is_dressed = counts.index.str.fullmatch(_DRESSED) & ~is_number & ~is_date
    if 2 * counts[is_dressed | is_number].sum() > counts.sum() and is_dressed.any():
        cell = counts.index[is_dressed][0]
        raise InputError(f"Column {text.name!r} holds {cell!r:.60}, which is not a plain number. Convert the column.")
    for fits, what in ((is_number, "a number"), (is_date, "a date")):
        if 2 * counts[fits].sum() > counts.sum() and not fits.all():
            raise InputError(
                f"Column {text.name!r} holds {counts.index[~fits][0]!r:.60}, which is not {what} as the others are. "
                'Correct or empty that cell. If the column holds categories, give it the type "category".'
            )
    if is_number.all():
        return np.asarray(pd.to_numeric(text.astype(object)), dtype=float)
    return written_days(text.astype(object), f"Column {text.name!r}") if is_date.all() else None
