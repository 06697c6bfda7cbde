"""Turn a table's feature columns into one matrix of floats."""

from typing import Any

import numpy as np
import pandas as pd

from fsframework.base.errors import InputError
from fsframework.data.encoding import one_hot, why_not_a_feature
from fsframework.files.limits import MAX_CATEGORIES, check_cells
from fsframework.files.names import counted, listed, numbered_apart
from fsframework.files.tables.cells import MISSING, as_categories, as_numbers, check_finite
from fsframework.files.tables.table import Table

# "None" is an ordinary answer in a categorical column.
_GAPS = MISSING - {"None", "none"}


def read_features(table: Table, names: list[str], categorical: set[str], notes: list[str]) -> Any:
    """The columns as float64 in the file's order, with categories one-hot encoded in place."""
    text = categorical.union(table.text_columns())
    numeric = [name for name in names if name not in text]
    parts = [table.frame[numeric].to_numpy(dtype=float, na_value=np.nan)]
    position = {name: index for index, name in enumerate(names)}
    columns, origins = list(numeric), [position[name] for name in numeric]
    encoded = []
    for name in filter(text.__contains__, names):
        numbers = None if name in categorical else as_numbers(table, name)
        part = _encode(table, name, name in categorical, notes) if numbers is None else numbers.to_frame()
        if part is not None:
            encoded += [name] if numbers is None else []
            parts.append(part.to_numpy(dtype=float))
            columns += list(part.columns)
            origins += [position[name]] * part.shape[1]
            check_cells(f"Once encoded, {table.source}", len(table.frame) * len(columns))
    if encoded:
        notes.append(f"Encoded {listed(encoded)} as one 0/1 feature for each category.")
    values = parts[0]
    if len(parts) > 1:
        order = np.argsort(origins, kind="stable")
        values, columns = np.hstack(parts)[:, order], [columns[index] for index in order]
    check_finite(table, values, columns)
    return pd.DataFrame(values, index=table.frame.index, columns=numbered_apart(columns, notes), copy=False)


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
    return one_hot(categories)


def without_empty_columns(X: Any, notes: list[str]) -> Any:
    empty = np.isnan(X.to_numpy()).all(axis=0)
    if not empty.any():
        return X
    notes.append(f"Left out {counted(empty.sum(), 'column')} with no values: {listed(X.columns[empty])}.")
    return X.loc[:, ~empty]
