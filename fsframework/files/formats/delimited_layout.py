"""Find the header and the data among the records of delimited text."""

import re
from collections import Counter
from itertools import pairwise

from fsframework.base.errors import InputError
from fsframework.files.formats.delimited_records import SEPARATORS, Record, spread
from fsframework.files.names import (
    IDENTIFIER_NAME,
    POSSIBLE_IDENTIFIER_NAME,
    TARGET_NAME,
    counted,
    folded,
    listed,
    repeated,
)
from fsframework.files.request import Request
from fsframework.files.tables.cells import MISSING, NUMBER_LIKE
from fsframework.files.tables.table import UNNAMED_FIRST_COLUMN

# The first columns show the layout, so a wide table costs no more than a narrow one.
SAMPLED_COLUMNS = 100
_CONVENTIONAL_NAMES = (TARGET_NAME, IDENTIFIER_NAME, POSSIBLE_IDENTIFIER_NAME)


def find_layout(
    records: list[Record], request: Request, source: str, notes: list[str]
) -> tuple[list[str], list[Record], bool]:
    """The column names, the data records with exactly one cell for each, and whether there is a header."""
    header = request.header
    width = Counter(record.width for record in reversed(spread(records))).most_common(1)[0][0]
    used = max(sum(map(bool, record.cells(SAMPLED_COLUMNS))) for record in spread(records))
    start = next((i for i, record in enumerate(records) if not _is_title(record, width, used, header)), 0)
    if start:
        notes.append(f"Skipped {counted(start, 'title line')} above line {records[start].line} of {source}.")
    first, rows = records[start], records[start + 1 :]
    while rows and rows[-1].width == 1 and rows[-1].text.startswith("#"):
        notes.append(f"Skipped the comment on line {rows.pop().line} of {source}.")
    if not rows:
        raise InputError(f"{source} has a header but no data rows.")
    names = first.cells()
    spare = min(len(row.text) - len(row.text.rstrip(row.separator)) for row in rows)
    if len(names) == width - 1 and not spare and all(row.width == width for row in rows):
        # R's write.table leaves out the header cell above the row names.
        names.insert(0, "")
    sample = [row.cells(SAMPLED_COLUMNS) for row in spread(rows)]
    if header is None:
        is_named = not set(map(folded, names)).isdisjoint(
            map(folded, [*request.target, *request.roles, *request.ignore, *request.wanted])
        )
        header = is_named or _is_header(names, sample, f"{source}, line {first.line}")
    if not header:
        notes.append(f"{source} has no header, so its columns are named x0, x1, ...")
        names, rows = [f"x{position}" for position in range(first.width)], [first, *rows]
    elif len(rows) > 1 and _holds_units(rows[0].cells(SAMPLED_COLUMNS), rows[1].cells(SAMPLED_COLUMNS)):
        notes.append(f"Skipped line {rows.pop(0).line} of {source}, a row of units.")
    while spare and len(names) > 1 and not names[-1]:
        names.pop()
        spare -= 1
    for row in rows:
        if row.width != len(names):
            _trim(row, len(names), source)
    names[0] = names[0].removeprefix("# ") or UNNAMED_FIRST_COLUMN
    names = [" ".join(name.split()) or f"x{position}" for position, name in enumerate(names)]
    if repeats := [name for name in repeated(names) if folded(name) not in map(folded, request.ignore)]:
        raise InputError(f"{source}, line {first.line} names more than one column {listed(repeats)}.")
    return names, rows, header


def _is_title(record: Record, width: int, used: int, header: bool | None) -> bool:
    cells = record.cells(SAMPLED_COLUMNS)
    filled = [cell for cell in cells if cell]
    if record.width == width and (header is False or width == 1 or all(map(NUMBER_LIKE.fullmatch, filled))):
        return False
    if record.text.startswith(("#", "!", "sep=")) and (record.width != width or len(filled) < used):
        return True
    if cells[0].endswith(":") or (len(filled) == 1 and cells[0]):
        return True
    return 2 * len(filled) <= used and len(filled) < used - 1


def _is_header(names: list[str], sample: list[list[str]], place: str) -> bool:
    columns = [[cell for cell in column if cell not in MISSING] for column in zip(*sample, strict=False)]
    pairs = list(zip(names, columns, strict=False))
    above_numbers = [name for name, cells in pairs if cells and all(map(NUMBER_LIKE.fullmatch, cells))]
    numbers = [name for name in above_numbers if name not in MISSING]
    if not numbers:
        return 2 * sum(name in cells for name, cells in pairs) <= len(pairs)
    if not all(map(NUMBER_LIKE.fullmatch, numbers)):
        return True
    ends = [(name, cells) for name, cells in pairs if name not in cells]
    ends += [(names[-1], [])] if len(names) > len(pairs) else []
    if any(pattern.fullmatch(name) for name, _ in ends for pattern in _CONVENTIONAL_NAMES):
        return True
    if any(name in cells for name, cells in pairs if name not in numbers):
        return False
    if len(numbers) > 2 and numbers == [str(position) for position in range(len(numbers))]:
        return True
    # Wavelengths, years and sample numbers are distinct, and whole or in order. Measurements seldom are.
    values = [float(name) for name in numbers if re.fullmatch(r"\d+(\.\d+)?", name)]
    ordered = len(values) > 5 and len({low < high for low, high in pairwise(values)}) == 1
    if names[0] and (repeated(numbers) or not (ordered or all(map(str.isdecimal, numbers)))):
        return False
    if not names[0] and not repeated(numbers):
        return True
    raise InputError(
        f"{place} could be column names or data ({listed(names, 4)}). "
        "Say which with --header or --no-header (header= in Python)."
    )


def _holds_units(cells: list[str], below: list[str]) -> bool:
    if any(map(NUMBER_LIKE.fullmatch, cells)):
        return False
    pairs = zip(cells, below, strict=False)
    units = [cell for cell, number in pairs if cell not in MISSING and NUMBER_LIKE.fullmatch(number)]
    if len(units) < 2 or any(unit.startswith("#") for unit in units):
        return False
    return all(len(unit) <= 3 or re.search(r"[/%°\[(]", unit) for unit in units)


def _trim(row: Record, width: int, source: str) -> None:
    """Remove the empty cells that trailing separators add. Any other difference in length is an error."""
    extra = row.width - width
    trailing = re.search(rf'(?:[{row.separator}] *(?:"")?){{{max(extra, 0)}}}$', row.text[-4 * extra - 8 :])
    if extra < 0 or not trailing:
        cause = "Is the line cut short?" if extra < 0 else "Does a cell hold a separator without quotes?"
        raise InputError(
            f"{source}, line {row.line} has {counted(row.width, 'cell')}, but the table has "
            f"{counted(width, 'column')} separated by {SEPARATORS[row.separator]}. {cause}"
        )
    row.text, row.width = row.text[: -len(trailing[0])], width
