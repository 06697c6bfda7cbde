"""The loss's quadratic model on a working set, in whichever form is cheapest to sweep."""

from __future__ import annotations

from typing import Any, Protocol

import numpy as np

from fsframework.aliases import Array
from fsframework.data.matrix import Matrix
from fsframework.objective import Point
from fsframework.solvers.fast.gram import gram_store
from fsframework.terms.loss import Curvature

import os
_BLOCK = int(os.environ.get("BLOCK", 16))
REP = int(os.environ.get("REP", 1))
GR = float(os.environ.get("GR", 2))
_LARGEST_GRAM = 4000
_NO_COUPLING = np.empty((0, 0))


class LossModel(Protocol):
    """The quadratic part of the model, as a function of the change in the weights.

    Attributes
    ----------
    row_curvature : ndarray
        The curvature along each row.
    state_shape : tuple
        The shape of the running products, which start at zero and are linear in the change.
    work : float
        The rough number of operations in one sweep.
    """

    row_curvature: Array
    state_shape: tuple[int, int]
    work: float

    def sweep(self, n_sweeps: int, W: Array, state: Array, start: Array, *terms: Any) -> tuple[float, float]: ...


def loss_model(point: Point, working_set: Array, columns: Matrix, free_intercept: bool) -> LossModel:
    """Choose the form. With ``free_intercept``, a column of ones follows the working set."""
    objective, weights = point.objective, point.objective.data.sample_weight
    (n, m), r = columns.shape, point.W.shape[1]
    constant, is_quadratic = objective.curvature_at_zero
    if is_quadratic:
        # A row costs m through the Gram matrix, and twice its entries otherwise, at a slower rate if sparse.
        if m <= min(20 * columns.values.nnz / m if columns.is_sparse else GR * n, _LARGEST_GRAM):
            gram = gram_store(objective).among(working_set, constant, _padded(m))
            return DenseModel(gram, r, m, is_gram=True)
        if not columns.is_sparse:
            scaled = columns.weighted(constant * (np.ones(n) if weights is None else weights))
            return DenseModel(_as_rows(scaled, False), r, m)
        curvature = Curvature(np.full((n, r), constant))
    else:
        given = objective.loss.curvature(point.predictions, objective.data.Y)
        curvature = given if isinstance(given, Curvature) else Curvature(np.asarray(given, dtype=float))
    diagonal, coupling = curvature
    if weights is not None:
        diagonal = diagonal * weights[:, None]
        coupling = None if coupling is None else coupling * np.sqrt(weights)[:, None]
    bound = diagonal
    if coupling is not None:
        # Gershgorin's diagonal lies above each Hessian. With a convex penalty, over half of it is enough.
        size = np.abs(coupling)
        bound = (diagonal + size * (size.sum(axis=1, keepdims=True) - 2 * size)) * (0.6 if objective.sparsity.convex else 1.0)
    if columns.is_sparse:
        return SparseModel(columns, free_intercept, Curvature(diagonal, coupling), bound)
    return DenseModel(_as_rows(columns, free_intercept), r, m + free_intercept, curvature=Curvature(diagonal, coupling), bound=bound)


def _padded(m: int) -> int:
    return -(-m // _BLOCK) * _BLOCK


def _as_rows(columns: Matrix, ones: bool) -> Array:
    n, m = columns.shape
    rows = np.empty((_padded(m + ones), n))
    rows[:m] = columns.values.T
    rows[m:] = 0.0
    rows[m : m + ones] = 1.0
    return rows


class DenseModel:
    """Sweeps on the Gram matrix, or on the predictions of dense columns."""

    def __init__(
        self, rows: Array, r: int, m: int, is_gram: bool = False, curvature: Curvature | None = None, bound: Array | None = None
    ) -> None:
        from fsframework.solvers.fast import dense_sweeps

        self._kernel = dense_sweeps.sweep_dense
        panels = rows.reshape(-1, _BLOCK, rows.shape[1])
        diagonal, coupling = None, _NO_COUPLING
        self._repeats = REP
        if is_gram:
            blocks = np.arange(len(panels))
            hessians = panels.reshape(len(panels), _BLOCK, -1, _BLOCK)[blocks, :, blocks][:, None]
        elif curvature is None or bound is None:
            hessians = (panels @ panels.transpose(0, 2, 1))[:, None]
        else:
            diagonal = np.ascontiguousarray(curvature.diagonal.T)
            if curvature.coupling is not None:
                coupling = np.ascontiguousarray(curvature.coupling.T)
            hessians = dense_sweeps.weighted_block_grams(panels, np.ascontiguousarray(bound.T))
            self._repeats = int(os.environ.get("CREP", 3))
        self._arguments = panels, np.ascontiguousarray(hessians), is_gram, diagonal, coupling
        self.row_curvature = hessians.diagonal(axis1=2, axis2=3).max(axis=1).ravel()[:m]
        self.state_shape = r, rows.shape[1]
        self.work = float(rows.size * r)

    def sweep(self, n_sweeps: int, W: Array, state: Array, start: Array, *terms: Any) -> tuple[float, float]:
        return self._kernel(n_sweeps, self._repeats, W, state, *self._arguments, start, *terms)


class SparseModel:
    """Sweeps on the predictions of sparse columns."""

    def __init__(self, columns: Matrix, ones: bool, curvature: Curvature, bound: Array) -> None:
        from fsframework.solvers.fast.sparse_sweeps import SparseColumns, sweep_sparse

        self._kernel = sweep_sparse
        values, (n, r) = columns.values, bound.shape
        starts, means = values.indptr.astype(np.intp), np.zeros(values.shape[1]) if columns.right is None else columns.right
        norms = values.power(2).T @ bound + means[:, None] * (means[:, None] * bound.sum(axis=0) - 2 * (values.T @ bound))
        self.row_curvature = norms.max(axis=1)
        if ones:  # an empty column minus -1
            starts, means = np.append(starts, starts[-1]), np.append(means, -1.0)
            self.row_curvature = np.append(self.row_curvature, bound.sum(axis=0).max())
        diagonal = np.ascontiguousarray(curvature.diagonal)
        coupling = None if curvature.coupling is None else np.ascontiguousarray(curvature.coupling)
        self._arguments = (
            SparseColumns(starts, values.indices.astype(np.int32, copy=False), values.data, means),
            diagonal,
            coupling,
            diagonal.sum(axis=0),
            _NO_COUPLING if coupling is None else coupling.T @ coupling,
        )
        self.state_shape = n + 2, r
        self.work = 20.0 * (values.nnz + n) * r

    def sweep(self, n_sweeps: int, W: Array, state: Array, start: Array, *terms: Any) -> tuple[float, float]:
        return self._kernel(n_sweeps, W, state, *self._arguments, *terms)
