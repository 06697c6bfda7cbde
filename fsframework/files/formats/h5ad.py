"""Read AnnData files: the features from ``X``, and targets and groups from ``obs``."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from fsframework.base.errors import InputError
from fsframework.files.formats.arrays import well_formed
from fsframework.files.formats.libraries import guarded, optional
from fsframework.files.limits import check_cells, check_sides
from fsframework.files.names import listed, numbered_apart
from fsframework.files.request import Request
from fsframework.files.tables.feature_block import FeatureBlock
from fsframework.files.tables.table import Table

_SAMPLE_NAMES = "obs_names"


def read(path: Path, request: Request) -> Table:
    anndata, h5py = optional("anndata", "h5ad", path), optional("h5py", "h5ad", path)
    with guarded(path, "an h5ad file"):
        with h5py.File(path, "r") as file:
            if "X" not in file:
                raise InputError(f"{path.name} has no matrix X, which is where the features are read from.")
            file.visititems(lambda name, element: _check_size(f"{name!r} in {path.name}", element))
        contents = anndata.read_h5ad(path)
    if 0 in contents.shape:
        raise InputError(f"{path.name} is empty: X has the shape {contents.shape}.")
    if not request.target and not request.has_labels_table:
        # obs mixes cell types with batches, clusters and quality measures.
        raise InputError(
            f"Name the target of {path.name} with --target (target= in Python). "
            f"Its obs has {listed(contents.obs.columns, 20) or 'no columns'}."
        )
    notes = []
    if unused := [*(["raw"] if contents.raw is not None else []), *filter(None, contents.layers)]:
        notes.append(f"Took the features from X, not from {listed(unused)}.")
    frame = contents.obs.set_axis(np.arange(1, contents.n_obs + 1)).drop(columns=_SAMPLE_NAMES, errors="ignore")
    frame.insert(0, _SAMPLE_NAMES, contents.obs_names.to_numpy())
    names = numbered_apart(list(map(str, contents.var_names)), notes)
    matrix = FeatureBlock(well_formed(contents.X, f"X in {path.name}"), names, frame.index)
    return Table(frame, path.name, path, notes, row_word="row", sample_column=_SAMPLE_NAMES, matrix=matrix)


def _check_size(what: str, element: Any) -> None:
    check_cells(what, math.prod(getattr(element, "shape", None) or ()))
    check_sides(what, tuple(map(int, element.attrs.get("shape", ()))))
