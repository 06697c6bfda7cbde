"""Read delimited text: CSV, TSV and their relatives."""

import csv
import io
import re
from pathlib import Path
from typing import Any

import pandas as pd

from fsframework.base.errors import InputError
from fsframework.files.dataset import Dataset
from fsframework.files.formats.delimited_layout import SAMPLED_COLUMNS, find_layout
from fsframework.files.formats.delimited_records import Record, find_separator, is_svmlight, split_records, spread
from fsframework.files.formats.gct import from_gct_lines, is_gct
from fsframework.files.formats.plink import with_plink_roles
from fsframework.files.formats.text import read_lines
from fsframework.files.limits import check_cells
from fsframework.files.names import folded
from fsframework.files.request import Request
from fsframework.files.tables.cells import MISSING
from fsframework.files.tables.identifiers import without_totals
from fsframework.files.tables.table import Table

_FRACTION = re.compile(r"[-+]?\d*([.,])\d+([eE][-+]?\d+)?")
_GROUPED_FRACTION = re.compile(r"[-+]?[1-9]\d{0,2}(?:(?:,\d{3})+(?=\.)|(?:\.\d{3})+(?=,))([.,])\d+")
_SINGLE_QUOTED = re.compile(r"(?<![^\t;,| ])'((?:[^']|'')*+)'(?![^\t;,| ])")
_SINGLE_QUOTED_HEADER = re.compile(r"'[^']*+'(?:[\t;,| ] *'[^']*+')+ *")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


def read(path: Path, request: Request) -> Table | Dataset:
    lines = read_lines(path, request.encoding)
    if is_svmlight(lines):
        from fsframework.files.formats.svmlight import from_lines

        return from_lines(lines, path, request)
    if is_gct(lines):
        return from_gct_lines(lines, path, request)
    if _SINGLE_QUOTED_HEADER.fullmatch(lines[0]):
        lines = [_SINGLE_QUOTED.sub(lambda cell: _double_quoted(cell[1]), line) for line in lines]
    if any(line.startswith("!series_matrix_table_begin") for line in lines):
        # GEO's descriptions are as wide as its table. Emptying them keeps the line numbers.
        lines = ["" if line.startswith("!") else line for line in lines]
    is_one_column = folded(lines[0].strip('"')) in map(folded, request.wanted)  # all that a panel of one feature needs
    separator = "\t" if is_one_column else find_separator(lines)
    records = split_records(lines, separator or ",", path.name)
    if not records:
        raise InputError(f"{path.name} is empty.")
    if separator is None:
        raise InputError(f"{path.name} has only one column: no comma, semicolon or tab separates its cells.")
    return from_records(records, path, request, [], "line")


def _double_quoted(text: str) -> str:
    return '"' + text.replace("''", "'").replace('"', '""') + '"'


def from_records(records: list[Record], path: Path, request: Request, notes: list[str], row_word: str) -> Table:
    try:
        return with_plink_roles(without_totals(_as_table(records, path, request, notes, row_word)), request)
    except (csv.Error, pd.errors.ParserError) as error:
        raise InputError(f"{path.name} is not a well-formed table: {str(error).strip()}") from error


def _as_table(records: list[Record], path: Path, request: Request, notes: list[str], row_word: str) -> Table:
    source = path.name
    names, rows, has_header = find_layout(records, request, source, notes)
    check_cells(source, len(names) * len(rows))
    decimal, grouped = (request.decimal, True) if request.decimal else _find_decimal(rows, names, source)
    if decimal == ",":
        notes.append(f"Read the numbers in {source} with a decimal comma.")
    frame = _parse(rows, decimal)
    frame.columns, frame.index = names, [row.line for row in rows]
    frame = frame.loc[:, ~frame.columns.duplicated()] if frame.columns.has_duplicates else frame  # ignored ones
    grouping = ".,".replace(decimal, "") if grouped else ""
    return Table(frame, source, path, notes, row_word, decimal=decimal, grouping=grouping, has_names=has_header)


def _find_decimal(rows: list[Record], names: list[str], source: str) -> tuple[str, bool]:
    """The mark that most numbers use, and whether any, like 1,234.5, shows that the other groups digits."""
    grouped = set()
    votes, doubtful = {".": 0, ",": 0}, []
    for row in spread(rows):
        for name, cell in zip(names, row.cells(SAMPLED_COLUMNS), strict=False):
            if _THOUSANDS.fullmatch(cell):
                doubtful.append((row.line, name, cell))
            elif fraction := _FRACTION.fullmatch(cell):
                votes[fraction[1]] += 1
            elif fraction := _GROUPED_FRACTION.fullmatch(cell):
                votes[fraction[1]] += 1
                grouped.add(fraction[1])
    # Semicolons come from countries where 1.234 is a whole number.
    if doubtful and rows[0].separator == ";" and not any(votes.values()):
        line, name, cell = doubtful[0]
        raise InputError(
            f"{source}, line {line}, column {name!r}: {cell!r} is ambiguous. "
            "State the decimal mark with --decimal . or --decimal , (decimal= in Python)."
        )
    decimal = max(votes, key=votes.__getitem__)
    return decimal, decimal in grouped


def _parse(rows: list[Record], decimal: str) -> Any:
    body = b"\n".join([row.text.encode(errors="replace") for row in rows])
    options = {
        "sep": rows[0].separator,
        "decimal": decimal,
        "header": None,
        "skipinitialspace": True,
        "keep_default_na": False,
        # Types are inferred once for each whole column, which is also faster for wide tables.
        "low_memory": False,
    }
    frame = pd.read_csv(io.BytesIO(body), na_values=list(MISSING), **options)
    # "NA" and "None" can be names, so the text columns that lost any are read again as written.
    text = frame.select_dtypes(object if pd.__version__ < "3" else [object, "str"])
    if gapped := list(text.columns[text.isna().any()]):
        written = pd.read_csv(io.BytesIO(body), usecols=gapped, dtype=object, na_values=[""], **options)
        frame = pd.concat([frame.drop(columns=gapped), written], axis=1).sort_index(axis=1)
    return frame
