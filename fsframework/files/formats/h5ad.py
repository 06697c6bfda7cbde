"""Read AnnData files: the features from ``X`` or a layer, and targets, groups and covariates from ``obs``."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from fsframework.base.errors import InputError
from fsframework.data.annotated import RAW, layer_names, matrix_of
from fsframework.files.formats.arrays import well_formed
from fsframework.files.formats.libraries import guarded, optional
from fsframework.files.limits import check_cells, check_sides
from fsframework.files.names import listed, numbered_apart
from fsframework.files.request import Request
from fsframework.files.tables.feature_block import FeatureBlock
from fsframework.files.tables.table import Table

_SAMPLE_NAMES = "obs_names"


def read(path: Path, request: Request) -> Table:
    """Only ``obs``, one matrix and the names of its columns are read."""
    anndata, h5py = optional("anndata", "h5ad", path), optional("h5py", "h5ad", path)
    with guarded(path, "an h5ad file"), h5py.File(path, "r") as file:
        if "encoding-type" not in file.attrs:  # the layout before anndata 0.8 has its parts in several places
            file.visititems(lambda name, element: _check_size(f"{name!r} in {path.name}", element))
            return from_cells(anndata.read_h5ad(path), path, request.layer)
        keys = {name: (f"layers/{name}", "var") for name in file.get("layers", ())}
        keys = ({RAW: ("raw/X", "raw/var")} if "raw/X" in file else {}) | keys
        if request.layer is not None and request.layer not in keys:
            raise InputError(f"{path.name} has no layer {request.layer!r}. It has {listed(keys) or 'none'}.")
        matrix, variables = ("X", "var") if request.layer is None else keys[request.layer]
        if matrix not in file:
            layers = f" Name one of {listed(keys)} with --layer." if keys else ""
            raise InputError(f"{path.name} has no matrix X, which is where the features are read from.{layers}")
        for key in (matrix, variables, "obs"):
            _check_size(f"{key!r} in {path.name}", file[key])
        X, var, obs = (anndata.io.read_elem(file[key]) for key in (matrix, variables, "obs"))
        return _table(X, list(map(str, var.index)), obs, path, request.layer, list(keys))


def from_cells(cells: Any, path: Path | None, layer: str | None) -> Table:
    """From an AnnData object."""
    return _table(*matrix_of(cells, layer), cells.obs, path, layer, layer_names(cells))


def _table(X: Any, names: list[str], obs: Any, path: Path | None, layer: str | None, layers: list[str]) -> Table:
    source, notes = "the AnnData object" if path is None else path.name, []
    if 0 in X.shape or X.shape != (len(obs), len(names)):
        raise InputError(f"{source} is empty or damaged: X has the shape {X.shape}, and obs {len(obs)} rows.")
    if layer is not None:
        notes.append(f"Took the features from the layer {layer!r}.")
    elif layers:
        notes.append(f"Took the features from X, not from {listed(layers)}.")
    frame = obs.set_axis(np.arange(1, len(obs) + 1)).drop(columns=_SAMPLE_NAMES, errors="ignore")
    frame.insert(0, _SAMPLE_NAMES, obs.index.to_numpy())
    matrix = FeatureBlock(well_formed(X, f"X in {source}"), numbered_apart(names, notes), frame.index)
    return Table(frame, source, path, notes, row_word="row", sample_column=_SAMPLE_NAMES, matrix=matrix)


def _check_size(what: str, element: Any) -> None:
    check_cells(what, math.prod(getattr(element, "shape", None) or ()))
    check_sides(what, tuple(map(int, element.attrs.get("shape", ()))))
    for part in element.values() if hasattr(element, "values") else ():
        _check_size(what, part)
