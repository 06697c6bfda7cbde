"""Read MATLAB files, v5 and v7.3."""

import math
from pathlib import Path

import pymatreader

from fsframework.files.dataset import Dataset
from fsframework.files.formats.arrays import from_arrays
from fsframework.files.formats.libraries import guarded
from fsframework.files.formats.named_arrays import choose_variables, read_pairs
from fsframework.files.limits import check_cells, check_sides
from fsframework.files.request import Request


def read(path: Path, request: Request) -> Dataset:
    with guarded(path, "a MATLAB file"):
        declared = {name: (shape, kind) for name, shape, kind in pymatreader.whosmat(path)}
        pairs = choose_variables(list(declared), request.target, path.name)
        wanted = [name for pair in pairs for name in pair]
        for name in wanted:
            _check_size(f"{name!r} in {path.name}", *declared[name])
        contents = pymatreader.read_mat(path, variable_names=wanted)
    X, Y, notes = read_pairs(contents, pairs, request.features_in_rows, path.name)
    return from_arrays(X, Y, pairs[0][1], path, request, notes)


def _check_size(what: str, shape: tuple[int, ...], kind: str) -> None:
    if kind == "sparse":
        check_sides(what, shape)
    else:
        check_cells(what, math.prod(map(int, shape)))
