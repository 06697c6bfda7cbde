"""An AnnData object as X. Names then stand for the columns of its ``obs``."""

from typing import Any

import numpy as np

from fsframework.base.aliases import Array
from fsframework.base.errors import InputError, nearest_hint

RAW = "raw"


def is_annotated(X: Any) -> bool:
    return hasattr(X, "obs") and hasattr(X, "var_names")


def layer_names(cells: Any) -> list[str]:
    return [*[RAW] * (cells.raw is not None), *filter(None, cells.layers)]


def matrix_of(cells: Any, layer: str | None) -> tuple[Any, list[str]]:
    """``X``, a layer or ``raw.X``, and the names of its columns."""
    offered = layer_names(cells)
    if layer is not None and layer not in offered:
        raise InputError(f"The AnnData object has no layer {layer!r}. {nearest_hint(layer, offered)}".strip())
    holder = cells.raw if layer == RAW and RAW not in cells.layers else cells
    matrix = holder.X if layer is None or holder is not cells else cells.layers[layer]
    if matrix is None:
        raise InputError(f"The AnnData object has no X. Name a layer: it has {offered}.")
    return matrix[:] if cells.isbacked else matrix, [str(name) for name in holder.var_names]


def in_obs(cells: Any, given: Any, argument: str) -> Any:
    """The column of ``obs`` that a name stands for, or the columns for a short list of names. Else what was given."""
    names = column_names(given, cells.n_obs)
    if unknown := [name for name in names if name not in cells.obs]:
        hint = nearest_hint(unknown[0], list(map(str, cells.obs.columns)))
        raise InputError(f"{argument} names {unknown[0]!r}, which is not a column of obs. {hint}".strip())
    return cells.obs[names[0] if len(names) == 1 else names] if names else given


def column_names(given: Any, n_rows: int, kinds: Any = str) -> list[Any]:
    """The names that an argument holds, if it holds names of columns and not a value for each row."""
    if isinstance(given, kinds):
        return [given]
    are_names = (
        isinstance(given, list | tuple) and len(given) != n_rows and all(isinstance(each, kinds) for each in given)
    )
    return list(given) if are_names else []


def with_variables(cells: Any, layer: str | None, kept: Array, expected: Any) -> Any:
    """A new AnnData object with some variables, and with the layer as X. ``expected`` is all their names, or number."""
    from anndata import AnnData

    matrix, names = matrix_of(cells, layer)
    if not np.array_equal(names if np.ndim(expected) else len(names), expected):
        raise InputError("The AnnData object does not have the variables of the fit, in the same order.")
    variables = cells.raw.var if layer == RAW and RAW not in cells.layers else cells.var
    return AnnData(matrix[:, kept], cells.obs.copy(), variables.iloc[kept].copy())
