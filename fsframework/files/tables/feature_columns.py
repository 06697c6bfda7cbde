"""Turn a table's feature columns into one matrix of floats."""

from typing import Any

import numpy as np
import pandas as pd

from fsframework.base.errors import InputError
from fsframework.data.dates import DATE, written_days
from fsframework.data.frames import typed_numbers
from fsframework.files.limits import MAX_CATEGORIES, check_cells
from fsframework.files.names import counted, listed, numbered_apart
from fsframework.files.tables.categories import why_not_a_feature, with_a_missing_level
from fsframework.files.tables.cells import MISSING, as_categories, as_numbers, as_text, check_finite
from fsframework.files.tables.table import Table

# "None" is an ordinary answer in a categorical column.
_GAPS = MISSING - {"None", "none"}


def read_features(
    table: Table, names: list[str], categorical: set[str], notes: list[str]
) -> tuple[Any, dict[str, list[str]]]:
    """The columns as float64 in the file's order, with a 0/1 column for each level. Then those of each category."""
    text = categorical.union(table.text_columns())
    numeric = [name for name in names if name not in text]
    parts = [table.frame[numeric].to_numpy(dtype=float, na_value=np.nan)]
    position = {name: index for index, name in enumerate(names)}
    columns, origins = list(numeric), [position[name] for name in numeric]
    encoded = []
    for name in filter(text.__contains__, names):
        numbers = None if name in categorical else _as_numbers_or_days(table, name, notes)
        part = _encode(table, name, name in categorical, notes) if numbers is None else numbers.to_frame()
        if part is not None:
            encoded += [name] if numbers is None else []
            parts.append(part.to_numpy(dtype=float))
            columns += list(part.columns)
            origins += [position[name]] * part.shape[1]
            check_cells(f"Once encoded, {table.source}", len(table.frame) * len(columns))
    if encoded:
        notes.append(f"Read {listed(encoded)} as categories. Each counts as one feature.")
    values, columns = parts[0], numbered_apart(columns, notes)
    levels = {name: [columns[j] for j in np.flatnonzero(np.equal(origins, position[name]))] for name in encoded}
    if len(parts) > 1:
        order = np.argsort(origins, kind="stable")
        values, columns = np.hstack(parts)[:, order], [columns[index] for index in order]
    check_finite(table, values, columns)
    return pd.DataFrame(values, index=table.frame.index, columns=columns, copy=False), levels


def read_covariate(table: Table, name: str, is_categorical: bool, notes: list[str]) -> Any:
    """The column as numbers or as a pandas category."""
    numbers = None if is_categorical else _as_numbers_or_days(table, name, notes)
    return as_categories(table.frame[name], _GAPS, notes).astype("category") if numbers is None else numbers


def _as_numbers_or_days(table: Table, name: str, notes: list[str]) -> Any:
    """None for a column of text."""
    column = table.frame[name]
    if column.dtype.kind in "mM" or isinstance(column.dtype, pd.PeriodDtype):
        days = typed_numbers(column)
    else:
        if (numbers := as_numbers(table, name)) is not None or column.dtype == "category":
            return numbers
        text = as_text(column).where(lambda cells: ~cells.isin(MISSING))
        counts = text.value_counts()
        if 2 * counts[counts.index.str.fullmatch(DATE)].sum() <= counts.sum():
            return None
        days = written_days(text, f"{table.source}, column {name!r}")
    notes.append(f"Read {name!r} in days.")
    return pd.Series(days, column.index, name=name)


def _encode(table: Table, name: str, requested: bool, notes: list[str]) -> Any:
    categories = as_categories(table.frame[name], _GAPS, notes)
    if not requested and (reason := why_not_a_feature(categories)):
        notes.append(f"Left out {name!r}, which {reason}.")
        return None
    if (count := categories.nunique()) > MAX_CATEGORIES:
        raise InputError(
            f"{table.source}, column {name!r} has {count:,} categories, and the limit is "
            f"{MAX_CATEGORIES:,}. Leave it out with --ignore."
        )
    return with_a_missing_level(categories)


def without_empty_columns(X: Any, notes: list[str]) -> Any:
    empty = np.isnan(X.to_numpy()).all(axis=0)
    if not empty.any():
        return X
    notes.append(f"Left out {counted(empty.sum(), 'column')} with no values: {listed(X.columns[empty])}.")
    return X.loc[:, ~empty]
