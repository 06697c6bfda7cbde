"""Read GCT 1.2 and 1.3, whose second line says which rows and columns are data and which describe them."""

import csv
import io
from pathlib import Path

import numpy as np
import pandas as pd

from fsframework.base.errors import InputError
from fsframework.files.formats.text import read_lines
from fsframework.files.limits import check_cells
from fsframework.files.names import counted, listed, numbered_apart, repeated
from fsframework.files.request import Request
from fsframework.files.tables.cells import MISSING
from fsframework.files.tables.table import Table

_SAMPLE_NAMES = "id"
_NO_DESCRIPTION = "-666"


def is_gct(lines: list[str]) -> bool:
    return lines[0].strip() in ("#1.2", "#1.3")


def read(path: Path, request: Request) -> Table:
    return from_gct_lines(read_lines(path, request.encoding), path, request)


def from_gct_lines(lines: list[str], path: Path, request: Request) -> Table:
    """Each sample becomes a row. The rows that describe samples can serve as targets, and are never features."""
    from fsframework.files.tables.feature_block import FeatureBlock

    source, lines = path.name, [line for line in lines if line.strip()]
    sizes = lines[1].split() if len(lines) > 2 and is_gct(lines) else []
    if len(sizes) not in (2, 4) or not all(map(str.isdecimal, sizes)):
        raise InputError(f"{source} does not start as GCT does, with #1.2 or #1.3 and then a line of sizes.")
    d, n, n_describing_columns, n_describing_rows = [*map(int, sizes), 1, 0][:4]
    check_cells(source, n * d)
    first, rows = 1 + n_describing_columns, lines[3 + n_describing_rows :]
    if len(rows) != d or any(line.count("\t") < first + n - 1 for line in lines[2:]) or not n * d:
        promised = f"{counted(d, 'feature')} and {counted(n, 'sample')}"
        raise InputError(f"{source} declares {promised}, but holds {counted(len(rows), 'row')}, or a row is cut short.")
    header, *descriptions = csv.reader(lines[2 : 3 + n_describing_rows], delimiter="\t")
    if repeats := repeated(samples := header[first : first + n]):
        raise InputError(f"{source} repeats the sample {listed(repeats)}.")
    columns = {_SAMPLE_NAMES: samples} | {row[0]: row[first : first + n] for row in descriptions}
    frame = pd.DataFrame(columns, np.arange(first + 1, first + n + 1), dtype=object)
    notes = [f"Each row of {source} is a feature, with {counted(n, 'sample')}."]
    names = numbered_apart([row.partition("\t")[0].strip(' "') for row in rows], notes)
    options = {"sep": "\t", "header": None, "usecols": range(first, first + n), "na_values": list(MISSING)}
    try:
        values = pd.read_csv(io.StringIO("\n".join(rows)), dtype=float, decimal=request.decimal or ".", **options)
    except ValueError as error:
        raise InputError(f"{source} has a cell among its data that is not a number ({error}).") from None
    matrix = FeatureBlock(values.to_numpy().T, names, frame.index)
    described = frame.mask(frame.isin(["", _NO_DESCRIPTION]))
    return Table(
        described, source, path, notes, "column", sample_column=_SAMPLE_NAMES, matrix=matrix, was_transposed=True
    )
