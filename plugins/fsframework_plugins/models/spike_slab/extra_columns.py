"""Further columns for what a straight line would miss. Without them, correlated features would be claimed for it."""

from typing import Any

import numpy as np

from fsframework import Array, Data, InputError
from fsframework.extend import best_first, clipped
from fsframework_plugins.models.targets import normal_scores

_SKEWED = 0.7
_ALIKE = 0.98  # the correlation from which a column of normal scores adds nothing
_ENTRIES_AT_ONCE = 1 << 20
_GAPPED, _MOST_FILLED = 0.02, 300  # the share of empty cells, and a number of features
_MOST_NEIGHBORS, _ROWS_FOR_A_NEIGHBOR, _PASSES = 20, 10, 3
_DEGREES, _MANY_ROWS = (3, 5), 1000


def candidate_columns(data: Data, chosen: Array) -> tuple[Any, Array]:
    """As the rows of a dense or sparse array, and the feature of each. They are scaled, but may not be centred."""
    from scipy import sparse

    X = data.X
    if not data.is_centered:  # the prior on the effects is for z-scores, whatever the selector's ``standardize`` says
        deviations = np.sqrt(data.squared_norms(centered=True) / data.total_weight)
        X = data.centered()[0].scaled(1 / np.where(data.features.varies, deviations, 1.0)[None, :])
    values = sparse.csr_array(X.parts().values.T) if X.is_sparse else X.parts().values.T
    owners = np.arange(data.n_features) if data.encoding is None else data.encoding.owners
    is_open = data.features.varies & ~np.isin(owners, owners[chosen])
    if not is_open.any():
        raise InputError("Every feature that varies is kept or chosen already, so none is left to test.")
    if not is_open.all():
        values, owners = values[is_open], owners[is_open]
    if filled := _filled_columns(data, is_open):
        values, owners = _stacked(values, np.array(list(filled.values()))), np.r_[owners, list(filled)]
    ranks, ranked = _rank_columns(values)
    return (_stacked(values, ranks), np.r_[owners, owners[ranked]]) if len(ranked) else (values, owners)


def _stacked(*blocks: Any) -> Any:
    """Stored as the first is."""
    from scipy import sparse

    return np.vstack(blocks) if isinstance(blocks[0], np.ndarray) else sparse.vstack(blocks, "csr")


def bends_of_covariates(data: Data, chosen: Array, most: int) -> Array:
    """At most so many columns: each numeric covariate's clipped values, and the powers of its normal scores."""
    parts, covariates = [data.X.columns(chosen).toarray(), data.offset], data.targets.covariates
    if covariates is not None:
        parts.append(covariates.dense_columns(np.setdiff1d(np.arange(covariates.shape[1]), list(covariates.levels))))
    columns = [column for part in parts if part is not None for column in part.T if len(np.unique(column)) > 3]
    if not columns:
        return np.empty((data.n_samples, 0))
    values = np.where(np.isnan(columns), np.nanmedian(columns, axis=1)[:, None], columns).T
    scores, tame = normal_scores(values, np.ones(len(values))), clipped(values, None)
    powers = [scores**power for power in range(2, 1 + _DEGREES[data.n_samples >= _MANY_ROWS])]
    # The most needed come first. A covariate without wild cells has its line already.
    return np.hstack([(tame - tame.mean(axis=0))[:, (tame != values).any(axis=0)], scores, *powers])[:, :most]


def _filled_columns(data: Data, is_open: Array) -> dict[int, Array]:
    """For the features with empty cells that follow the target most: their z-scores, filled from those most alike."""
    gapped = np.setdiff1d(data.table.with_empty_cells, list(data.table.levels))
    if not len(gapped := gapped[is_open[gapped]]):
        return {}
    X, n = data.centered()[0], data.n_samples
    is_empty = np.isnan(data.table.dense_columns(gapped))
    norms = np.where(data.features.varies, np.sqrt(data.squared_norms(centered=True)), np.inf)
    strengths = np.linalg.norm(X.columns(gapped).T @ data.residual_targets(), axis=1) / norms[gapped]
    places = best_first(strengths)
    places = places[is_empty.mean(axis=0)[places] >= _GAPPED][:_MOST_FILLED]
    gapped, is_empty = gapped[places], is_empty[:, places]
    likeness = np.abs(X.columns(gapped).T @ X) / norms
    likeness[:, data.table.shape[1] :] = likeness[np.arange(len(gapped)), gapped] = -1.0
    n_neighbors = min(n // _ROWS_FOR_A_NEIGHBOR, _MOST_NEIGHBORS, data.table.shape[1] - 1)
    neighbors = np.argsort(-likeness, axis=1, kind="stable")[:, :n_neighbors]
    pool = np.union1d(gapped, neighbors)
    values = _z_scores(X.columns(pool).toarray().T)
    own_places, neighbor_places = np.searchsorted(pool, gapped), np.searchsorted(pool, neighbors)
    for _ in range(_PASSES):
        for own, others, gaps in zip(own_places, neighbor_places, is_empty.T, strict=True):
            predictors = np.vstack([np.ones(n), values[others]])
            known = predictors[:, ~gaps]
            weights = np.linalg.solve(known @ known.T + np.eye(len(known)), known @ values[own, ~gaps])
            values[own, gaps] = weights @ predictors[:, gaps]
    return dict(zip(gapped.tolist(), values[own_places], strict=True))


def _rank_columns(columns: Any) -> tuple[Any, Array]:
    """The normal scores of the skewed rows of a dense or CSR array, stored likewise, and the positions of those."""
    from scipy import sparse

    (d, n), is_dense = columns.shape, isinstance(columns, np.ndarray)
    blocks, positions, step = [], [], max(_ENTRIES_AT_ONCE // n, 1)
    for start in range(0, d, step):
        values = columns[start : start + step] if is_dense else columns[start : start + step].toarray()
        scaled = _z_scores(values)
        skews = np.einsum("ij,ij,ij->i", scaled, scaled, scaled) / n
        skewed = np.flatnonzero(np.abs(skews) > _SKEWED)
        scores = normal_scores(values[skewed].T, np.ones(n)).T
        differs = np.einsum("ij,ij->i", _z_scores(scores), scaled[skewed]) < _ALIKE * n
        scores, skewed = scores[differs], skewed[differs]
        if not is_dense:  # zeros stay zeros
            of_zero = np.take_along_axis(scores, np.abs(values[skewed]).argmin(axis=1, keepdims=True), axis=1)
            scores = sparse.csr_array(scores - of_zero)
        blocks.append(scores)
        positions.append(start + skewed)
    return _stacked(*blocks), np.concatenate(positions)


def _z_scores(rows: Array) -> Array:
    centered = rows - rows.mean(axis=1, keepdims=True)
    centered /= np.sqrt(np.einsum("ij,ij->i", centered, centered) / rows.shape[1]).clip(1e-300)[:, None]
    return np.asarray(centered)
