"""Compiled sweeps over the columns of a sparse matrix that is centred implicitly."""

from typing import NamedTuple

import numpy as np

from fsframework.aliases import Array
from fsframework.runtime.compiling import compiled
from fsframework.solvers.fast.descent import Couplings, Separable, descend_block
from fsframework.stationarity import RowPenalty


class SparseColumns(NamedTuple):
    """Column j is the CSC column minus ``means[j]`` in every row.

    ``sums`` (m x r) holds each CSC column's sum under the diagonal curvature, and ``total`` that of a column of ones.
    """

    starts: Array
    indices: Array
    entries: Array
    means: Array
    sums: Array
    total: Array


@compiled
def sweep_sparse(
    n_sweeps: int,
    W: Array,
    state: Array,
    columns: SparseColumns,
    diagonal: Array | None,
    coupling: tuple[Array, Array, Array] | None,
    steps: Array,
    separable: Separable,
    penalty: RowPenalty,
    couplings: Couplings | None,
) -> tuple[float, float]:
    """Sweep over the rows of W. Return the last sweep's violation and the loss model's quadratic part.

    The change in sample i's predictions is ``state[:, i] - state[:, n]``: the centring reaches all samples through
    that one column. ``state[:, n + 1]`` is the sum over samples of their Hessian times that change. The Hessian is
    ``diagonal`` (r x n, or None for the identity) less a rank-one part. ``coupling`` holds that part's vectors
    (r x n), the sum of their outer products, and room for one number per sample.
    """
    starts, indices, entries, means, sums, total = columns
    (m, r), n = W.shape, state.shape[1] - 2
    gradient, change, no_hessian = np.empty((r, 1)), np.empty((r, 1)), np.zeros((1, 1, 1))
    scratch = np.empty(r), np.empty(r), np.empty(r)
    largest = 0.0
    for _ in range(n_sweeps):
        largest = 0.0
        for j in range(m):
            first, last = starts[j], starts[j + 1]
            for c in range(r):
                product = 0.0
                for p in range(first, last):
                    i = indices[p]
                    product += entries[p] * (state[c, i] if diagonal is None else diagonal[c, i] * state[c, i])
                gradient[c, 0] = product - sums[j, c] * state[c, n] - means[j] * state[c, n + 1]
            if coupling is not None:
                vectors, outer_sum, along = coupling
                for p in range(first, last):
                    along[p - first] = 0.0
                for c in range(r):
                    for p in range(first, last):
                        along[p - first] += vectors[c, indices[p]] * (state[c, indices[p]] - state[c, n])
                for c in range(r):
                    product = 0.0
                    for p in range(first, last):
                        product += entries[p] * vectors[c, indices[p]] * along[p - first]
                    gradient[c, 0] -= product
            violation = descend_block(
                j, gradient, no_hessian, change, W, steps, separable, penalty, couplings, scratch, 1
            )
            if violation == 0.0:
                continue
            largest = max(largest, violation)
            for c in range(r):
                move = change[c, 0]
                for p in range(first, last):
                    state[c, indices[p]] += entries[p] * move
                state[c, n] += means[j] * move
                state[c, n + 1] += (sums[j, c] - means[j] * total[c]) * move
            if coupling is not None:
                vectors, outer_sum, along = coupling
                for p in range(first, last):
                    along[p - first] = 0.0
                for c in range(r):
                    for p in range(first, last):
                        along[p - first] += vectors[c, indices[p]] * change[c, 0]
                for c in range(r):
                    product = 0.0
                    for p in range(first, last):
                        product += entries[p] * vectors[c, indices[p]] * along[p - first]
                    for q in range(r):
                        product -= means[j] * outer_sum[c, q] * change[q, 0]
                    state[c, n + 1] -= product
    value = 0.0
    for c in range(r):
        for i in range(n):
            value += (1.0 if diagonal is None else diagonal[c, i]) * (state[c, i] - state[c, n]) ** 2
    if coupling is not None:
        for i in range(n):
            product = 0.0
            for c in range(r):
                product += coupling[0][c, i] * (state[c, i] - state[c, n])
            value -= product * product
    return np.sqrt(largest), 0.5 * value
