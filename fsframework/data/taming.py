"""A training set in which no single cell, and no scale of the weights, can decide a selection."""

from dataclasses import replace
from typing import Any

import numpy as np

from fsframework.base.aliases import Array
from fsframework.data.adjusting import Adjustment
from fsframework.data.columns import column_ranges, with_short_indices, z_scores
from fsframework.data.fences import clipped
from fsframework.data.training import Data
from fsframework.matrix.interface import Matrix
from fsframework.matrix.storage import is_sparse

_HEAVY_TAILS = 6.0  # a kurtosis, twice that of a normal distribution
_ENTRIES_AT_ONCE = 1 << 18
_MOST_REPEATS = 1e6
_FEW_COLUMNS = 100
_LARGEST_CELL = 0.01  # of the weight; no one cell decides an estimate


def tamed(data: Data) -> Data:
    """The same data with wild cells clipped, and with equal rows as one row.

    The weights add up to the number of independent rows that they are worth. So whole-number weights and repeated rows
    give the same data, and so do weights on any scale.
    """

    def build() -> Data | None:
        X = _without_wild_cells(data)
        rows, weights = _distinct_rows(data, _cells(data, X))
        if X is data.X and data.sample_weight is None and len(rows) == data.n_samples:
            return None  # caching ``data`` would keep it alive until the next garbage collection
        result = replace(data, X=X)
        if len(rows) < data.n_samples:
            result = replace(data, X=X.rows(rows), features=data.features.rows(rows), targets=data.targets.rows(rows))
        covariates = None if data.adjustment is None else data.adjustment.basis[rows, : data.adjustment.n_of_covariates]
        weights = weights / weights.max()
        if np.ptp(weights) <= 1e-12:
            return _weighted(result, None, covariates)
        return _weighted(result, weights / _design_effect(_weighted(result, weights, covariates)), covariates)

    return data.cached("tamed", build) or data


def real_repeats(data: Data) -> Array:
    """For each row of tamed data, the number of independent rows that it stands for.

    A weighted row is one row, unless the heavy rows recur with other targets. The weights then count real repeats.
    """
    if data.sample_weight is None or _cells_that_count(data) is None:
        return np.ones(data.n_samples)
    return np.maximum(data.sample_weight, 1.0)


def _cells_that_count(data: Data) -> Array | None:
    """The `_cells` of weighted data, if those of several rows hold most of the squared weights."""

    def build() -> Array | None:
        cells, weights = _cells(data, data.X), data.sample_weight
        if cells is None or weights is None:
            return None
        squares = (weights / weights.max()) ** 2
        return cells if squares[np.bincount(cells)[cells] > 1].sum() > squares.sum() / 2 * (1 + 1e-9) else None

    return data.cached("cells that count", build)


def _weighted(data: Data, weights: Array | None, covariates: Array | None) -> Data:
    result = replace(data, targets=replace(data.targets, sample_weight=weights))
    if covariates is not None:
        kept = result.centered()[0].columns(data.keep).toarray() * data.usable[data.keep]
        result.adjustment = Adjustment.of(covariates, kept, weights)[0]
    return result


def _design_effect(data: Data) -> float:
    """The weight that is worth one independent row: Kish's rule, with the targets' variance in each row.

    Where rows with the same features differ in their targets, the spread among such cells shows how often they repeat.
    """
    assert data.sample_weight is not None
    weights, residuals, cells = data.sample_weight[:, None], data.residual_targets(), _cells_that_count(data)
    of_rows = float(((weights * residuals) ** 2).sum() / ((weights * residuals**2).sum() or np.inf)) or weights.mean()
    if cells is None:
        return float(of_rows)
    roots, columns = np.sqrt(weights), np.ones((data.n_samples, 1))
    if data.n_features <= min(cells.max() / 2, _FEW_COLUMNS):  # what the features plainly explain is no spread
        columns = np.c_[columns, data.adjusted().centered()[0].toarray(copy=False)]
    basis, sizes, _ = np.linalg.svd(roots * columns / np.abs(columns).max(axis=0).clip(1e-300), full_matrices=False)
    basis = basis[:, sizes > 1e-6 * sizes[0]]
    residuals = residuals - basis @ (basis.T @ (roots * residuals)) / roots
    sums, masses = np.zeros((cells.max() + 1, data.n_targets)), np.bincount(cells, data.sample_weight)
    np.add.at(sums, cells, weights * residuals)
    counted = np.minimum(masses, _LARGEST_CELL * data.total_weight)
    expected = (
        counted @ (1 - np.bincount(cells, (basis**2).sum(axis=1))) * (weights * residuals**2).sum() / masses.sum()
    )
    seen = counted @ ((sums**2).sum(axis=1) / masses)
    return float(np.clip(seen / expected, of_rows / _MOST_REPEATS, of_rows) if expected > 0 else of_rows)


def _without_wild_cells(data: Data) -> Matrix:
    values, weights = data.compact, data.sample_weight
    suspects = np.flatnonzero(data.features.varies & (_kurtosis(data) > _HEAVY_TAILS * (1 + 1e-9)))
    if not len(suspects):
        return data.X
    values = (_clip_sparse if is_sparse(values) else _clip_dense)(values, suspects, weights)
    if values is None:
        return data.X
    return z_scores(values, weights, *column_ranges(values)) if data.is_centered else Matrix(values)


def _clip_dense(values: Array, columns: Array, weights: Array | None) -> Array | None:
    """A copy with some columns clipped, or None if that changes nothing. So for `_clip_sparse`."""
    result, step = None, max(_ENTRIES_AT_ONCE // len(values), 1)
    for start in range(0, len(columns), step):
        some = columns[start : start + step]
        before = values.take(some, axis=1)
        after = clipped(before, weights)
        if (is_changed := (after != before).any(axis=0)).any():
            result = values.astype(float) if result is None else result
            result[:, some[is_changed]] = after[:, is_changed]
    return result


def _clip_sparse(values: Any, columns: Array, weights: Array | None) -> Any:
    before = values[:, columns]
    after = clipped(before, weights).data
    if (after == before.data).all():
        return None
    result = values.copy()
    result.data[np.isin(np.arange(values.shape[1]), columns).repeat(np.diff(values.indptr))] = after
    return with_short_indices(result)


def _kurtosis(data: Data) -> Array:
    values, _, means = data.centered()[0].parts()
    shares = (np.ones(data.n_samples) if data.sample_weight is None else data.sample_weight) / data.total_weight
    deviations = np.sqrt(data.squared_norms(centered=True) / data.total_weight)
    deviations[deviations == 0] = 1.0
    if is_sparse(values):
        values, means = values.tocsc(), np.zeros(data.n_features) if means is None else means
        owners = np.arange(data.n_features).repeat(np.diff(values.indptr))
        of_zero = (means / deviations) ** 4
        fourths = np.square(((values.data - means[owners]) / deviations[owners]) ** 2) - of_zero[owners]
        return np.asarray(of_zero + np.bincount(owners, shares[values.indices] * fourths, data.n_features))
    kurtosis, step = np.zeros(data.n_features), max(_ENTRIES_AT_ONCE // data.n_features, 1)
    for start in range(0, data.n_samples, step):
        powers = values[start : start + step] / deviations
        kurtosis += shares[start : start + step] @ np.square(np.square(powers, out=powers), out=powers)
    return kurtosis


def _cells(data: Data, X: Matrix) -> Array | None:
    """A number for each row, which rows with the same features and covariates share. None if there are no such rows."""
    random = np.random.default_rng(0)
    prints = X @ random.standard_normal((data.n_features, 2))
    if data.adjustment is not None:
        basis = data.adjustment.basis[:, : data.adjustment.n_of_covariates] * np.sqrt(data.total_weight)
        prints += basis @ random.standard_normal((basis.shape[1], 2))
    order = np.argsort(prints[:, 0])
    differs = (np.abs(np.diff(prints[order], axis=0)) > 1e-11 * np.abs(prints).max()).any(axis=1)
    cells = np.empty(data.n_samples, dtype=np.intp)
    cells[order] = np.r_[0, differs.cumsum()]
    return None if differs.all() else cells


def _distinct_rows(data: Data, cells: Array | None) -> tuple[Array, Array]:
    """The first of each set of rows that agree in all that a stage sees, and the set's weight."""
    targets, leaders = data.targets, np.arange(data.n_samples)
    if cells is not None:
        shared = np.flatnonzero(np.bincount(cells)[cells] > 1)
        parts = [each[shared] for each in (cells, targets.Y, targets.time, targets.offset) if each is not None]
        records = np.column_stack(parts) + 0.0  # which makes -0.0 the same bytes as 0.0
        as_bytes = np.ascontiguousarray(records).view(f"V{records.itemsize * records.shape[1]}")[:, 0]
        _, firsts, places = np.unique(as_bytes, return_index=True, return_inverse=True)
        leaders[shared] = shared[firsts[places]]
    rows = np.flatnonzero(leaders == np.arange(data.n_samples))
    return rows, 1.0 * np.bincount(leaders, data.sample_weight)[rows]
