"""Recognise the rows and columns of a table that are not data: sample names, row numbers and totals."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from fsframework.data.dates import DATE
from fsframework.files.names import IDENTIFIER_NAME, PATIENT_NAME, POSSIBLE_IDENTIFIER_NAME
from fsframework.files.tables.cells import MISSING, NUMBER_LIKE, as_text
from fsframework.files.tables.table import UNNAMED_FIRST_COLUMN, Table

_SUMMARY = re.compile(r"((grand |sub-?)?totals?|sum|summe|gesamt|mean|average|median|sd|std|stdev):?", re.I)
# In fewer rows, a measurement can count up by chance.
_ROWS_TO_TRUST_A_COUNT = 10


def identifier_columns(table: Table) -> list[str]:
    """The columns that name or number the rows."""
    frame = table.frame
    if table.rows_of_columns is not None:
        return []
    text = set(table.text_columns())
    found = {name for name in text if _is_distinct_text(frame[name])} | _counting_columns(frame, text)
    for name in frame.columns:
        named = IDENTIFIER_NAME.fullmatch(name) or (
            POSSIBLE_IDENTIFIER_NAME.fullmatch(name) and frame[name].dropna().is_unique
        )
        if name in (UNNAMED_FIRST_COLUMN, table.sample_column) or (named and not _is_measured(frame[name])):
            found.add(name)
    return [name for name in frame.columns if name in found]


def repeated_patients(table: Table) -> list[str]:
    """The columns that are named for a patient, and hold the same one in several rows."""
    columns = {name: table.frame[name].dropna() for name in filter(PATIENT_NAME.fullmatch, table.frame.columns)}
    return [name for name, column in columns.items() if not (column.is_unique or _is_measured(column))]


def _is_measured(column: Any) -> bool:
    # A 0/1 column called "id" marks a word in a text.
    return has_fractions(column) or (len(column) > 2 and bool(column.dropna().isin([0, 1]).all()))


def has_fractions(column: Any) -> bool:
    return bool(column.dtype.kind == "f" and (column.dropna() != column.dropna().round()).any())


def _is_distinct_text(column: Any) -> bool:
    cells = as_text(column)
    cells = cells[~cells.isin(MISSING)]
    if len(cells) < max(3, len(column) / 2) or not cells.is_unique:
        return False
    return bool(2 * sum(bool(NUMBER_LIKE.match(cell) or DATE.fullmatch(cell)) for cell in cells) < len(cells))


def _counting_columns(frame: Any, text: set[str]) -> set[str]:
    if len(frame) < _ROWS_TO_TRUST_A_COUNT:
        return set()
    head = frame.iloc[:_ROWS_TO_TRUST_A_COUNT].drop(columns=list(text))
    values = head.to_numpy(dtype=float, na_value=np.nan)
    candidates = head.columns[(values[1:] == values[:-1] + 1).all(axis=0)]
    return {name for name in candidates if (frame[name].diff().iloc[1:] >= 1).all()}


def without_totals(table: Table) -> Table:
    """Drop the last rows if they are called totals or means, or hold the sums of the rows above."""
    frame, text = table.frame, table.text_columns()
    while len(frame) > 2 and (_is_called_summary(frame, text) or _holds_sums(frame, text)):
        table.notes.append(f"Left out {table.row_word} {frame.index[-1]} of {table.source}, a summary row.")
        frame = frame.iloc[:-1]
    first = frame.columns[0]
    if len(frame) < len(table.frame) and first in text and as_text(frame[first]).str.fullmatch("[0-9]+").all():
        # The word "Total" makes a column of row numbers text.
        frame = frame.astype({first: float})
    return replace(table, frame=frame)


def _is_called_summary(frame: Any, text: list[str]) -> bool:
    if frame.columns[0] not in text:
        return False
    cells = as_text(frame.iloc[:, 0])
    return bool(_SUMMARY.fullmatch(cells.iloc[-1]) and (cells == cells.iloc[-1]).sum() == 1)


def _holds_sums(frame: Any, text: list[str]) -> bool:
    values = frame.iloc[:, :50].drop(columns=text, errors="ignore").to_numpy(dtype=float, na_value=np.nan)
    values = values[:, np.isfinite(values[-1]) & ~np.isinf(values).any(axis=0)]
    # A sum of one or two terms equals a later cell by chance, as in sparse counts.
    telling = (np.nan_to_num(values[:-1]) != 0).sum(axis=0) >= 4
    with np.errstate(over="ignore", invalid="ignore"):
        matches = np.isclose(np.nansum(values[:-1], axis=0), values[-1], rtol=1e-3, atol=0)
        # In centred data, every row is minus the sum of the others, and zeros match zeros.
        matches &= np.abs(values[-1]) > np.abs(np.nan_to_num(values[:-1])).max(axis=0, initial=0)
    return bool((matches & telling).sum() >= max(2, 0.7 * telling.sum()))
