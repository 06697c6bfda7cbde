"""What the text of a cell means: a number, a gap or a category."""

import re
import unicodedata
from collections import defaultdict
from typing import Any

import numpy as np

from fsframework.base.errors import InputError
from fsframework.data.dates import DATE
from fsframework.files.names import folded, listed
from fsframework.files.tables.table import Table

GAPS = frozenset({"", "?", "NaN", "nan", "NAN", "#N/A", "<NA>"})
# In a column of numbers these are gaps too. In a column of text they can be names.
POSSIBLE_NAMES = frozenset({"NA", "na", "N/A", "n/a", "NULL", "null", "None", "none", "."})
MISSING = GAPS | POSSIBLE_NAMES

# Wider than any number that is accepted, so that "12 mg" or "5%" is refused and not made a category.
NUMBER_LIKE = re.compile(
    r"[-+\u2212(<>$€£¥ ]*(\d+([.,'\u2019 \u00a0\u202f]\d+)*[.,]?|[.,]\d+)([eE][-+]?\d+)?\)?(\s?[%$€£¥-])?"
    r"|[-+]?(?i:inf|infinity)"
)
_WITH_UNIT = re.compile(r"[-+]?(\d+[.,]\d+ ?|\d+ )[^\W\d]{1,3}(/\w{1,3})?")
_TRUTH = {"true": 1.0, "false": 0.0}


def as_text(column: Any) -> Any:
    """The cells as stripped text, with "" for an empty cell."""
    if column.dtype.kind == "f":
        return column.map(lambda value: "" if value != value else repr(value).removesuffix(".0"))
    return column.astype(object).where(column.notna(), "").astype(str).str.strip()


def _number_pattern(decimal: str, grouping: str) -> re.Pattern[str]:
    whole = rf"\d+|[1-9]\d{{0,2}}([{grouping} ']\d{{3}})+"
    return re.compile(rf"[-+]?(({whole})([{decimal}]\d*)?|[{decimal}]\d+)([eE][-+]?\d+)?", re.ASCII)


def as_numbers(table: Table, name: str, required: bool = False) -> Any:
    """The column as numbers, or None if it is mostly text. A stray cell among numbers is an error."""
    column = table.frame[name]
    if column.dtype.kind in "biuf":
        return column
    if column.dtype == "category" and not required:
        return None
    # A transposed table can hold parsed numbers and text in one column.
    parsed = column.astype(object).map(lambda cell: isinstance(cell, int | float)).astype(bool)
    text = as_text(column)
    counts = text[~parsed & ~text.isin(MISSING)].value_counts(sort=False)
    if all(cell.lower() in _TRUTH for cell in counts.index):
        values = {cell: _TRUTH[cell.lower()] for cell in counts.index}
    else:
        plain = {cell: unicodedata.normalize("NFKC", cell).replace("\u2212", "-") for cell in counts.index}
        numeric = (parsed & column.notna()).sum() + sum(
            count for cell, count in counts.items() if _resembles_number(plain[cell])
        )
        if not required and 2 * numeric < (~text.isin(MISSING)).sum() and not _is_censored(list(plain.values())):
            return None
        pattern = _number_pattern(table.decimal, table.grouping)
        marks = str.maketrans(table.decimal, ".", table.grouping + " '")
        for cell, spelling in plain.items():
            # NFKC would read the power in "10²" as a digit.
            if not pattern.fullmatch(spelling) or any(c.isdigit() and not c.isdecimal() for c in cell):
                raise InputError(f"{table.place((text == cell).idxmax(), name)}: {_not_a_number(cell)}")
        values = {cell: float(spelling.translate(marks)) for cell, spelling in plain.items()}
    return text.map(values).astype(float).mask(parsed, column.astype(object).where(parsed).astype(float))


def _resembles_number(cell: str) -> bool:
    return bool(NUMBER_LIKE.fullmatch(cell) or _WITH_UNIT.fullmatch(cell)) and not DATE.fullmatch(cell)


def _is_censored(cells: list[str]) -> bool:
    """Whether these distinct cells are measurements apart from a word or two, such as "ND", however frequent."""
    words = sum(not _resembles_number(cell) for cell in cells)
    return words <= 2 and sum(bool(re.fullmatch(r"[-+]?\d*[.,]\d+", cell)) for cell in cells) > 2


def _not_a_number(cell: str) -> str:
    if cell.lower().lstrip("+-") in ("inf", "infinity"):
        return "the value is infinite. Correct it or empty the cell."
    if re.fullmatch(r"[-+]?\d+([.,]\d+)+", cell):
        return (
            f"{cell!r} is ambiguous, or its decimal mark differs from the rest of the file. Use one mark "
            "throughout, and state it with --decimal . or --decimal , (decimal= in Python)."
        )
    return (
        f"{cell[:60]!r} is not a number, but the column is numeric. Correct it or empty the cell; "
        "or name the column with --ignore or --categorical."
    )


def check_finite(table: Table, values: Any, names: list[str]) -> None:
    if (infinite := np.isinf(values)).any():
        row, column = np.argwhere(infinite)[0]
        raise InputError(f"{table.place(table.frame.index[row], names[column])}: {_not_a_number('inf')}")


def as_categories(column: Any, gaps: frozenset[str], notes: list[str]) -> Any:
    """The column as text with NaN for gaps, and with one spelling for each category.

    Categories that the format declares are taken as they are.
    """
    if column.dtype == "category":
        return column.cat.rename_categories(str).astype(object)
    text = as_text(column).map(lambda cell: unicodedata.normalize("NFC", cell))
    text = text.where(~text.isin(gaps))
    spellings = defaultdict(list)
    counts = text.value_counts()
    for cell in sorted(counts.index, key=lambda cell: (-counts[cell], cell)):
        spellings[folded(cell).rstrip(".")].append(cell)
    replacements = {}
    for key, (usual, *others) in spellings.items():
        # In short codes case carries meaning, as in the genotypes AA, Aa and aa.
        apart = [cell for cell in others if len(key) <= 2 and cell.rstrip(".") != usual.rstrip(".")]
        if apart:
            notes.append(f"Kept the similar codes {listed([usual, *apart])} apart in {column.name!r}.")
        if merged := [cell for cell in others if cell not in apart]:
            notes.append(f"Read {listed(merged)} as {usual!r} in {column.name!r}.")
            replacements.update(dict.fromkeys(merged, usual))
    return text.replace(replacements) if replacements else text
