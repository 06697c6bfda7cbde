"""A pandas or polars frame as numbers: dates as days, and categories as codes."""

import re
from typing import Any, NamedTuple

import numpy as np

from fsframework.base.aliases import Array
from fsframework.base.errors import InputError

ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d[\d:.]*(?:Z|[+-]\d\d:?\d\d)?)?")
_NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty"}
_DATES = {"date", "datetime", "datetime64"}
_DAY = np.timedelta64(1, "D")
_SECONDS_IN_A_DAY = 86_400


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
    """Each cell is read on its own, so nothing here is learnt from other rows."""
    values, levels = np.empty(frame.shape, order="F"), {}
    for j, column in enumerate(_columns(frame)):
        if (numbers := _as_numbers(column)) is None:
            categories = _as_categories(column)
            numbers = np.where(categories.codes < 0, np.nan, categories.codes)
            levels[j] = [str(level) for level in categories.categories]
        values[:, j] = numbers
    return CodedFrame(values, levels)


def _columns(frame: Any) -> list[Any]:
    """As pandas series. polars would need pyarrow to convert them."""
    import pandas as pd

    if hasattr(frame, "iloc"):
        return [column for _, column in frame.items()]
    columns = [pd.Series(column.to_numpy(), name=column.name) for column in frame.get_columns()]
    are_categories = [str(dtype).startswith(("Categorical", "Enum")) for dtype in frame.dtypes]
    return [each.astype("category") if is_one else each for each, is_one in zip(columns, are_categories, strict=True)]


def as_days(dates: Any) -> Array:
    """A pandas series of dates, or of their ISO 8601 text, as days since 1970."""
    import pandas as pd

    stamps = pd.to_datetime(dates, utc=True, format="ISO8601")
    return np.asarray((stamps - pd.Timestamp(0, tz="UTC")).dt.total_seconds().to_numpy(float) / _SECONDS_IN_A_DAY)


def _as_numbers(column: Any) -> Array | None:
    """None for a column of categories."""
    from pandas.api.types import infer_dtype

    if column.dtype == "category":
        return None
    kind = infer_dtype(column)
    if kind == "complex":
        raise InputError(f"Complex data not supported: column {column.name!r} holds complex numbers.")
    if kind in _NUMBERS:
        return np.asarray(
            column.astype(object).where(column.notna()) if column.dtype == object else column.astype(float), float
        )
    if kind in _DATES or kind == "period":
        return as_days(column.dt.to_timestamp() if kind == "period" else column)
    if kind.startswith("timedelta"):
        return np.asarray(column.astype("timedelta64[us]").to_numpy() / _DAY)
    return _text_as_numbers(_as_text(column))


def _as_text(column: Any) -> Any:
    text = column.astype(object).map(str, na_action="ignore").astype(object).str.strip()
    return text.where(text != "")


def _text_as_numbers(text: Any) -> Array | None:
    """Text can hold numbers or dates. A stray word among them must not turn them into categories."""
    import pandas as pd

    counts = text.value_counts()
    is_date = np.array([bool(ISO_DATE.fullmatch(cell)) for cell in counts.index], dtype=bool)
    is_number = pd.to_numeric(counts.index, errors="coerce").notna()
    for fits, what in ((is_number, "a number"), (is_date, "a date")):
        if 2 * counts[fits].sum() > counts.sum() and not fits.all():
            raise InputError(
                f"Column {text.name!r} holds {counts.index[~fits][0]!r:.60}, which is not {what} as the others are. "
                'Correct or empty that cell. If the column holds categories, give it the type "category".'
            )
    if is_number.all():
        return np.asarray(pd.to_numeric(text), dtype=float)
    try:
        return as_days(text) if is_date.all() else None
    except ValueError as error:
        raise InputError(f"Column {text.name!r} holds a date that does not exist: {error}") from None


def _as_categories(column: Any) -> Any:
    return (column if column.dtype == "category" else _as_text(column).astype("category")).array
