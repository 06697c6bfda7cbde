"""Compiled sweeps over the columns of a sparse matrix that is centred implicitly."""

from typing import NamedTuple

import numpy as np

from fsframework.aliases import Array
from fsframework.runtime.compiling import compiled, inlined
from fsframework.solvers.fast.descent import Couplings, Separable, descend_block
from fsframework.stationarity import RowPenalty


class SparseColumns(NamedTuple):
    """Column j is the CSC column minus ``means[j]`` in every row."""

    starts: Array
    indices: Array
    entries: Array
    means: Array


@inlined
def _add_curved(i: int, factor: float, vector: Array, diagonal: Array, coupling: Array | None, out: Array) -> None:
    """Add ``factor`` times sample i's Hessian times ``vector``."""
    for c in range(len(vector)):
        out[c] += factor * diagonal[i, c] * vector[c]
    if coupling is not None:
        along = 0.0
        for c in range(len(vector)):
            along += coupling[i, c] * vector[c]
        for c in range(len(vector)):
            out[c] -= factor * along * coupling[i, c]


@compiled
def sweep_sparse(
    n_sweeps: int,
    W: Array,
    state: Array,
    columns: SparseColumns,
    diagonal: Array,
    coupling: Array | None,
    diagonal_sum: Array,
    coupling_sum: Array,
    steps: Array,
    separable: Separable,
    penalty: RowPenalty,
    couplings: Couplings | None,
) -> tuple[float, float]:
    """Sweep over the rows of W. Return the last sweep's violation and the loss model's quadratic part.

    The change in sample i's predictions is ``state[i] - state[n]``: the centring reaches all samples through
    that one row. ``state[n + 1]`` is the sum over samples of their Hessian times that change.
    """
    starts, indices, entries, means = columns
    (m, r), n = W.shape, len(diagonal)
    gradient, change, no_hessian = np.empty((r, 1)), np.empty((r, 1)), np.zeros((1, 1, 1))
    scratch = np.empty(r), np.empty(r), np.empty(r)
    vector, total = np.empty(r), np.empty(r)
    largest = 0.0
    for _ in range(n_sweeps):
        largest = 0.0
        for j in range(m):
            for c in range(r):
                total[c] = -means[j] * state[n + 1, c]
            for p in range(starts[j], starts[j + 1]):
                i = indices[p]
                for c in range(r):
                    vector[c] = state[i, c] - state[n, c]
                _add_curved(i, entries[p], vector, diagonal, coupling, total)
            for c in range(r):
                gradient[c, 0] = total[c]
            violation = descend_block(
                j, gradient, no_hessian, change, W, steps, separable, penalty, couplings, scratch, 1
            )
            if violation > 0.0:
                largest = max(largest, violation)
                for c in range(r):
                    vector[c] = change[c, 0]
                for c in range(r):
                    total[c] = -means[j] * diagonal_sum[c] * vector[c]
                    for q in range(len(coupling_sum)):
                        total[c] += means[j] * coupling_sum[c, q] * vector[q]
                for p in range(starts[j], starts[j + 1]):
                    i = indices[p]
                    for c in range(r):
                        state[i, c] += entries[p] * vector[c]
                    _add_curved(i, entries[p], vector, diagonal, coupling, total)
                for c in range(r):
                    state[n, c] += means[j] * vector[c]
                    state[n + 1, c] += total[c]
    value = 0.0
    for i in range(n):
        for c in range(r):
            vector[c], total[c] = state[i, c] - state[n, c], 0.0
        _add_curved(i, 0.5, vector, diagonal, coupling, total)
        for c in range(r):
            value += vector[c] * total[c]
    return np.sqrt(largest), value
