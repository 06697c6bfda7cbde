"""Compiled sweeps over dense blocks of rows. BLAS carries each block's change to the other rows."""

import numpy as np

from fsframework.base.aliases import Array
from fsframework.runtime.compiling import compiled, helper
from fsframework.solvers.fast.row_steps import Couplings, RowTerms, descend_block, new_scratch


@compiled
def sweep_dense(
    n_sweeps: int,
    repeats: int,
    W: Array,
    state: Array,
    panels: Array,
    hessians: Array,
    is_gram: bool,
    diagonal: Array | None,
    coupling: Array,
    start: Array,
    terms: RowTerms,
    couplings: Couplings | None,
) -> tuple[float, float]:
    """Sweep over the blocks. Return the last sweep's violation and the loss model's quadratic part.

    ``state`` (r x p) is ``(W - start)' P``, where P is the ``panels`` (blocks x B x p) stacked. If P is the
    Gram matrix, the state is the model's gradient. If P holds the columns of X, it is the change in the
    predictions, and each sample has the curvature ``diagonal`` less the rank-one ``coupling`` (r x n).
    """
    n_blocks, size, p = panels.shape
    m, r = W.shape
    gradient, change, work = np.empty((r, size)), np.empty((r, size)), np.empty((r, p))
    scratch = new_scratch(r)
    largest = 0.0
    for _ in range(n_sweeps):
        largest = 0.0
        for b in range(n_blocks):
            if is_gram:
                for c in range(r):
                    for k in range(size):
                        gradient[c, k] = state[c, b * size + k]
            elif diagonal is None:
                np.dot(state, panels[b].T, gradient)
            else:
                _apply_curvature(state, diagonal, coupling, work)
                np.dot(work, panels[b].T, gradient)
            violation = descend_block(b * size, gradient, hessians[b], change, W, terms, couplings, scratch, repeats)
            if violation > 0.0:
                largest = max(largest, violation)
                np.dot(change, panels[b], work)
                for c in range(r):
                    for i in range(p):
                        state[c, i] += work[c, i]
    total = 0.0
    if is_gram:
        for c in range(r):
            for j in range(m):
                total += state[c, j] * (W[j, c] - start[j, c])
    else:
        if diagonal is not None:
            _apply_curvature(state, diagonal, coupling, work)
        for c in range(r):
            for i in range(p):
                total += state[c, i] * (state[c, i] if diagonal is None else work[c, i])
    return np.sqrt(largest), 0.5 * total


@helper
def _apply_curvature(change: Array, diagonal: Array, coupling: Array, out: Array) -> None:
    r, n = change.shape
    if len(coupling) == 0:
        for c in range(r):
            for i in range(n):
                out[c, i] = diagonal[c, i] * change[c, i]
        return
    along = np.empty(n)
    for i in range(n):
        along[i] = 0.0
    for c in range(r):
        for i in range(n):
            along[i] += coupling[c, i] * change[c, i]
    for c in range(r):
        for i in range(n):
            out[c, i] = diagonal[c, i] * change[c, i] - coupling[c, i] * along[i]


@compiled
def weighted_block_grams(panels: Array, weights: Array) -> Array:
    """``panel diag(weights[c]) panel'`` for each block and column, as blocks x r x B x B."""
    n_blocks, size, n = panels.shape
    r = len(weights)
    grams = np.empty((n_blocks, r, size, size))
    pairs, sums = np.empty((size, n)), np.empty((r, size))
    for b in range(n_blocks):
        for k in range(size // 2 + 1):  # pairing each row with the one k places on covers every pair
            for a in range(size):
                other = (a + k) % size
                for i in range(n):
                    pairs[a, i] = panels[b, a, i] * panels[b, other, i]
            np.dot(weights, pairs.T, sums)
            for c in range(r):
                for a in range(size):
                    grams[b, c, a, (a + k) % size] = grams[b, c, (a + k) % size, a] = sums[c, a]
    return grams
