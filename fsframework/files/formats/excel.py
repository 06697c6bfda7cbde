"""Read xlsx workbooks. A sheet's cells are written out as delimited text, so that both have one set of rules."""

import datetime
import zipfile
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

from fsframework.base.errors import InputError
from fsframework.files.formats.delimited import from_records
from fsframework.files.formats.delimited_records import Record
from fsframework.files.formats.libraries import guarded, optional
from fsframework.files.limits import check_cells, check_unpacked
from fsframework.files.names import find_name, listed
from fsframework.files.request import Request
from fsframework.files.tables.table import Table

_ROWS_TO_FIND_A_TABLE = 100


def read(path: Path, request: Request) -> Table:
    openpyxl, notes = optional("openpyxl", "excel", path), list[str]()
    with guarded(path, "an xlsx workbook"), path.open("rb") as file:
        with zipfile.ZipFile(file) as archive:
            check_unpacked(path.name, sum(member.file_size for member in archive.infolist()))
        with closing(openpyxl.load_workbook(file, read_only=True)) as book:
            sheet = _choose_sheet(book, request, path.name, notes)
            rows, formulas = _read_cells(sheet, path.name)
        if formulas:
            # openpyxl gives either the formulas or their results, and a missing result looks like an empty cell.
            with closing(openpyxl.load_workbook(file, read_only=True, data_only=True)) as book:
                _fill_in_results(book[sheet.title], rows, formulas, path.name)
    return from_records(_as_records(rows, request.decimal or ".", path.name), path, request, notes, "row")


def _rows(sheet: Any) -> Any:
    # Some programs declare too small a range, which would cut the table short.
    sheet.reset_dimensions()
    return sheet.iter_rows()


def _holds_a_table(sheet: Any) -> bool:
    rows = islice(_rows(sheet), _ROWS_TO_FIND_A_TABLE)
    wide = (row for row in rows if sum(cell.value is not None for cell in row) > 1)
    return len(list(islice(wide, 2))) == 2


def _choose_sheet(book: Any, request: Request, source: str, notes: list[str]) -> Any:
    sheets = {sheet.title: sheet for sheet in book.worksheets}
    if len(sheets) == 1 and request.sheet is None:
        return book.worksheets[0]
    if request.sheet is not None:
        titles = [find_name(request.sheet, list(sheets), source, "sheet")]
    else:
        titles = [title for title, sheet in sheets.items() if sheet.sheet_state == "visible" and _holds_a_table(sheet)]
    if len(titles) != 1:
        raise InputError(
            f"Cannot tell which sheet of {source} to read: it has {listed(titles or sheets, 12)}. Choose with "
            "--sheet, or for a labels file with --labels-sheet (sheet= or labels_sheet= in Python)."
        )
    notes.append(f"Read the sheet {titles[0]!r} of {source}.")
    return sheets[titles[0]]


def _read_cells(sheet: Any, source: str) -> tuple[dict[int, list[Any]], dict[int, list[Any]]]:
    """The values of the rows that have any, and the formula cells, both by row number."""
    rows, formulas, width = {}, {}, 0
    for number, cells in enumerate(_rows(sheet), 1):
        values = [cell.value for cell in cells]
        while values and values[-1] is None:
            values.pop()
        if values:
            rows[number], width = values, max(width, len(values))
            check_cells(source, len(rows) * width)
        if found := [cell for cell in cells if cell.data_type == "f"]:
            formulas[number] = found
    return rows, formulas


def _fill_in_results(sheet: Any, rows: dict[int, list[Any]], formulas: dict[int, list[Any]], source: str) -> None:
    for number, cells in enumerate(_rows(sheet), 1):
        for formula in formulas.get(number, ()):
            result = cells[formula.column - 1]
            if result.value is None and result.data_type != "str":
                raise InputError(
                    f"{source}, cell {formula.coordinate} has a formula whose result was never saved. "
                    "Open the file in a spreadsheet program and save it again."
                )
            rows[number][formula.column - 1] = result.value


def _as_records(rows: dict[int, list[Any]], decimal: str, source: str) -> list[Record]:
    texts = {number: [_as_text(value, decimal) for value in row] for number, row in rows.items()}
    texts = {number: row for number, row in texts.items() if any(row)}
    if not texts:
        raise InputError(f"{source} is empty.")
    margin = min(next(position for position, text in enumerate(row) if text) for row in texts.values())
    width = max(map(len, texts.values()))
    return [
        Record(number, "\t".join(row[margin:] + [""] * (width - len(row))), width - margin, "\t")
        for number, row in texts.items()
    ]


def _as_text(value: Any, decimal: str) -> str:
    if isinstance(value, float):
        # The exponent keeps 1.234 from being mistaken for grouped thousands.
        text = repr(value).removesuffix(".0")
        return text if decimal == "." else text.replace(".", ",") + ("" if "e" in text or "." not in text else "e0")
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    text = "" if value is None else " ".join(str(value).split())
    return '"' + text.replace('"', '""') + '"' if '"' in text else text
