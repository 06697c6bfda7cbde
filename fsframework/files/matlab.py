"""Read MATLAB files, v5 and v7.3."""

import math
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pymatreader
import scipy.sparse

from fsframework.errors import InputError
from fsframework.files.arrays import from_arrays, samples_in_rows
from fsframework.files.dataset import Dataset
from fsframework.files.limits import MAX_SPARSE_SIDE, check_cells
from fsframework.files.names import listed
from fsframework.files.request import Request

_FEATURES = ("x", "data", "fea", "features")
_TARGETS = ("y", "target", "targets", "label", "labels", "gnd", "class")
_SPLIT_NAMES = ("{part}_{name}", "{name}_{part}", "{name}{part}", "{part}{name}")


def read(path: Path, request: Request) -> Dataset:
    declared = {name: (shape, kind) for name, shape, kind in _guarded(pymatreader.whosmat, path)}
    pairs = _choose_variables(list(declared), request.target, path.name)
    wanted = [name for pair in pairs for name in pair]
    for name in wanted:
        _check_size(f"{name!r} in {path.name}", *declared[name])
    contents = _guarded(lambda file: pymatreader.read_mat(file, variable_names=wanted), path)
    notes = [f"Took the features from {features!r} and the targets from {y!r}." for features, y in pairs]
    parts = []
    for features, targets in pairs:
        X, Y = (_as_array(contents.get(name), f"{name!r} in {path.name}") for name in (features, targets))
        if scipy.sparse.issparse(Y):
            check_cells(f"{targets!r} in {path.name}", math.prod(Y.shape))
            Y = Y.toarray()
        parts.append(samples_in_rows(X, Y, request.features_in_rows, path.name, notes))
    X, Y = parts[0] if len(parts) == 1 else _joined(parts, path.name, notes)
    return from_arrays(X, Y, pairs[0][1], path, request, list(dict.fromkeys(notes)))


def _guarded(reader: Callable[[Path], Any], path: Path) -> Any:
    try:
        with warnings.catch_warnings(action="ignore"):
            return reader(path)
    except (MemoryError, PermissionError):
        raise
    # scipy, zlib and h5py raise a dozen kinds of error for damaged files.
    except Exception as error:
        raise InputError(f"{path.name} is truncated, damaged or not a MATLAB file ({error}).") from error


def _check_size(what: str, shape: tuple[int, ...], kind: str) -> None:
    if kind != "sparse":
        check_cells(what, math.prod(map(int, shape)))
    elif max(shape) > MAX_SPARSE_SIDE:
        raise InputError(f"{what} has the shape {shape}. The limit is {MAX_SPARSE_SIDE:,} rows or columns.")


def _choose_variables(variables: list[str], target: tuple[str, ...], source: str) -> list[tuple[str, str]]:
    """One (features, targets) pair of variables, or a training pair and a test pair."""
    if len(target) > 1 or (target and target[0].lower() not in map(str.lower, variables)):
        raise InputError(f"In {source}, the target must be one of the variables {listed(variables, 12)}.")

    def named(names: tuple[str, ...], form: str, part: str) -> list[str]:
        if exact := [variable for variable in variables if names == (variable,) and not part]:
            return exact
        spellings = {form.format(name=name.lower(), part=part) for name in names}
        return [variable for variable in variables if variable.lower() in spellings]

    for form, parts in [("{name}", [""]), *((form, ["train", "test"]) for form in _SPLIT_NAMES)]:
        found = [(named(_FEATURES, form, part), named(target or _TARGETS, form, part)) for part in parts]
        if all(len(features) == len(targets) == 1 for features, targets in found):
            return [(features[0], targets[0]) for features, targets in found]
    if len(variables) == 2 and len(targets := named(target or _TARGETS, "{name}", "")) == 1:
        return [(next(name for name in variables if name != targets[0]), targets[0])]
    raise InputError(
        f"Cannot tell which variables of {source} are the features and the targets: it has "
        f"{listed(variables, 12) or 'none'}. Name them X and Y, or data and target, or choose with --target."
    )


def _as_array(value: Any, what: str) -> Any:
    try:
        if scipy.sparse.issparse(value):
            # Indices out of range would crash scipy's compiled code.
            value = value.tocsc()
            value.check_format(full_check=True)
            return value
        return np.asarray(value)
    except ValueError as error:
        raise InputError(f"{what} is not a well-formed matrix.") from error


def _joined(parts: list[tuple[Any, Any]], source: str, notes: list[str]) -> tuple[Any, Any]:
    matrices, targets = zip(*parts, strict=True)
    if len({(X.shape[1], Y.shape[1]) for X, Y in parts}) > 1:
        raise InputError(f"The training and test parts of {source} differ in their features or labels.")
    notes.append(f"Joined {len(targets[0]):,} training samples and {len(targets[1]):,} test samples.")
    stack = scipy.sparse.vstack if any(map(scipy.sparse.issparse, matrices)) else np.vstack
    return stack(matrices), np.vstack(targets)
