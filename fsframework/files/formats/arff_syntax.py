"""Parse ARFF text into attributes and one matrix of numbers."""

import re
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse

from fsframework.base.errors import InputError
from fsframework.files.limits import check_cells
from fsframework.files.names import counted, listed, repeated

_ATTRIBUTE = re.compile(r"""@attribute\s+('(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|[^\s{]+)\s*(\S.*)""", re.I)
_BEFORE_COMMENT = re.compile(r"""(?:'(?:\\.|[^'\\])*+'|"(?:\\.|[^"\\])*+"|\\.|[^%])*+""")
_PLAIN_SPARSE_ROW = re.compile(r"\{ *+(?:[0-9]{1,9}+ ++[\w.+-]++ *+(?:, *+(?!\})|(?=\})))*+\}")
_QUOTED_OR_TABS = re.compile(r"""('(?:\\.|[^'\\])*+'|"(?:\\.|[^"\\])*+"| *, *\t*)|(?<!,) *\t\s*+(?!,)""")
ISO_DATE_FORMAT = "ISO8601"
_WEIGHT = re.compile(r".*,\s*\{[\d. ]+\}")


@dataclass
class Attribute:
    """A column. Unless it is numeric, the matrix holds positions in ``values``."""

    name: str
    kind: str
    values: list[str]
    date_format: str = ""

    @property
    def is_binary(self) -> bool:
        return self.kind == "nominal" and sorted(self.values) == ["0", "1"]


@dataclass
class Arff:
    """A parsed file. ``matrix`` is dense or CSC, with NaN for ``?``; ``lines`` says where its rows stand."""

    relation: str
    attributes: list[Attribute]
    matrix: Any
    lines: Any


def parse(lines: list[str], source: str) -> Arff:
    stripped = ((_BEFORE_COMMENT.findall(line)[0] if "%" in line else line).strip() for line in lines)
    content = ((number, line) for number, line in enumerate(stripped, 1) if line)
    relation, attributes = "", []
    for number, line in content:
        if line.lower() == "@data":
            break
        if line.lower().startswith("@relation"):
            relation = line[len("@relation") :].strip(" \t'\"")
        else:
            attributes.append(_attribute(line, f"{source}, line {number}"))
    rows = dict(content)
    if not attributes or not rows:
        raise InputError(f"{source} is truncated or empty: it needs @attribute lines, @data and rows.")
    if repeats := repeated(attribute.name for attribute in attributes):
        raise InputError(f"{source} declares the attribute {listed(repeats)} more than once.")
    sparse = all(row.startswith("{") for row in rows.values())
    matrix = (_sparse_matrix if sparse else _dense_matrix)(rows, attributes, source)
    return Arff(relation, attributes, matrix, np.array(list(rows)))


def _attribute(line: str, place: str) -> Attribute:
    # liac-arff's own reading of this line merges a quoted name with quoted values, and knows no dates.
    import arff

    if not (match := _ATTRIBUTE.fullmatch(line)):
        raise InputError(f"{place} is not an ARFF declaration: {line[:60]!r}.")
    name, kind = match.groups()
    name = re.sub(r"""\\(['"%\\])""", r"\1", name[1:-1] if name[0] in "'\"" else name)
    if re.fullmatch(r"(numeric|real|integer)(\s*[\[(].*)?", kind, re.I):
        return Attribute(name, "numeric", [])
    if kind.lower() == "string":
        return Attribute(name, "text", [])
    if date := re.fullmatch(r"""date(?:\s+(['"]?)(.*)\1)?""", kind, re.I):
        return Attribute(name, "text", [], date[2] or ISO_DATE_FORMAT)
    try:
        values = arff.loads(f"@relation r\n@attribute a {kind}\n@data")["attributes"][0][1]
    except (arff.ArffException, ValueError, IndexError) as error:
        raise InputError(
            f"{place}: the type of {name!r} is not numeric, string, date or a list of values: {kind[:60]!r}."
        ) from error
    return Attribute(name, "nominal", list(dict.fromkeys(value or "?" for value in values)))


def _split(rows: dict[int, str], width: int, source: str, sparse: bool) -> list[Any]:
    """Each row's cells as text: a list, or for a sparse row a dictionary by position."""
    import arff

    # Every attribute is passed as a string, since liac-arff truncates fractions in an integer attribute.
    header = ["@relation r", *(f"@attribute a{position} string" for position in range(width)), "@data"]
    cells = []
    try:
        decoded = arff.load(chain(header, rows.values()), return_type=arff.LOD_GEN if sparse else arff.DENSE_GEN)
        for row in decoded["data"]:
            cells.append(row)
    except (arff.ArffException, ValueError) as error:
        line = list(rows)[len(cells)]
        if _WEIGHT.fullmatch(rows[line]):
            raise InputError(f"{source}, line {line} has an instance weight, which cannot be used.") from error
        raise InputError(
            f"{source}, line {line} is not a well-formed row for {counted(width, 'attribute')}. "
            "Is it cut short, or does a value with spaces lack quotes?"
        ) from error
    return cells


def _dense_matrix(rows: dict[int, str], attributes: list[Attribute], source: str) -> Any:
    check_cells(source, len(rows) * len(attributes))
    if line := next((line for line, row in rows.items() if row.startswith("{")), 0):
        raise InputError(f"{source}, line {line} is a sparse row, but other rows are dense.")
    # Weka takes tabs between values too.
    rows = {
        line: _QUOTED_OR_TABS.sub(lambda it: it[1] or ",", row) if "\t" in row else row for line, row in rows.items()
    }
    cells, lines = np.array(_split(rows, len(attributes), source, sparse=False), dtype=object), list(rows)
    return np.array([_decode(*pair, lines, source) for pair in zip(attributes, cells.T, strict=True)]).T


def _sparse_matrix(rows: dict[int, str], attributes: list[Attribute], source: str) -> Any:
    if all(map(_PLAIN_SPARSE_ROW.fullmatch, rows.values())):
        # Without quotes, one split of the whole text is several times faster than parsing each row.
        words = " ".join(rows.values()).translate(str.maketrans("{,}", "   ")).split()
        counts = [row.count(",") + bool(row[1:-1].strip()) for row in rows.values()]
        columns, cells = np.array(words[::2], dtype=np.int64), words[1::2]
    else:
        entries = _split(rows, len(attributes), source, sparse=True)
        counts, columns = list(map(len, entries)), np.fromiter(chain.from_iterable(entries), np.int64)
        cells = [cell for row in entries for cell in row.values()]
    order = np.argsort(columns, kind="stable")
    columns, texts = columns[order], np.array(cells, dtype=object)[order]
    positions = np.repeat(np.arange(len(rows)), counts)[order]
    lines = np.array(list(rows))[positions]
    wrong = columns >= len(attributes)
    wrong[1:] |= (np.diff(columns) == 0) & (np.diff(positions) == 0)
    if wrong.any():
        raise InputError(
            f"{source}, line {lines[wrong][0]}: the index {columns[wrong][0]:,} is repeated, or is beyond the "
            f"{counted(len(attributes), 'attribute')}."
        )
    starts = np.searchsorted(columns, np.arange(len(attributes) + 1))
    values = [
        _decode(attribute, texts[start:stop], lines[start:stop], source)
        for attribute, start, stop in zip(attributes, starts, starts[1:], strict=False)
    ]
    return scipy.sparse.csc_array((np.concatenate(values), positions, starts), shape=(len(rows), len(attributes)))


def _decode(attribute: Attribute, cells: Any, lines: Any, source: str) -> Any:
    if attribute.kind == "numeric":
        try:
            return cells.astype(float)
        except ValueError:
            values = pd.to_numeric(cells, errors="coerce")
        expected = "a number"
    else:
        if attribute.kind == "text":
            # Position 0 is what a sparse row omits.
            attribute.values = list(dict.fromkeys(["", *filter(None, cells)]))
        positions = {value: position for position, value in enumerate(attribute.values)}
        values = np.array([positions.get(cell, np.nan) for cell in cells], dtype=float)
        expected = f"among the declared values {listed(attribute.values)}"
    for row in np.flatnonzero(np.isnan(values)):
        if cells[row] is not None:
            place = f"{source}, line {lines[row]}, column {attribute.name!r}"
            raise InputError(f"{place}: {cells[row][:60]!r} is not {expected}.")
    return values
