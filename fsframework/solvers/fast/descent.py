"""Compiled coordinate descent over a block of rows, with every term except the loss."""

from typing import NamedTuple

import numpy as np

from fsframework.aliases import Array
from fsframework.runtime.compiling import compiled, compiled_leaf
from fsframework.stationarity import RowPenalty, shrink


class Separable(NamedTuple):
    """The part of a model that is a sum over rows: ``<linear, W> + <slopes, |W|> + ridge_j |w_j|^2 / 2``."""

    linear: Array
    slopes: Array
    ridge: Array


class Couplings(NamedTuple):
    """The quadratic forms that join rows, as stacked CSR matrices of their Hessians.

    Each row of ``table`` is one form: its first CSR row, whether it has a matrix per column, whether it is on
    magnitudes, and whether its B is ``dense`` rather than ``diag(diagonals) + constants``.
    """

    starts: Array
    indices: Array
    entries: Array
    table: Array
    diagonals: Array
    constants: Array
    dense: Array


@compiled_leaf
def add_couplings(j: int, W: Array, couplings: Couplings, gradient: Array, slopes: Array, mixed: Array) -> None:
    """Add row j of the forms' gradient, or of their slopes for those on magnitudes."""
    starts, indices, entries, table, diagonals, constants, dense = couplings
    m, r = W.shape
    for t in range(len(table)):
        first, on_magnitudes = table[t, 0] + j, table[t, 2]
        if table[t, 1]:
            for c in range(r):
                total = 0.0
                for p in range(starts[first + c * m], starts[first + c * m + 1]):
                    total += entries[p] * (abs(W[indices[p], c]) if on_magnitudes else W[indices[p], c])
                if on_magnitudes:
                    slopes[c] += total
                else:
                    gradient[c] += total
        elif starts[first] < starts[first + 1]:
            for c in range(r):
                mixed[c] = 0.0
            for p in range(starts[first], starts[first + 1]):
                entry, neighbor = entries[p], indices[p]
                for c in range(r):
                    mixed[c] += entry * (abs(W[neighbor, c]) if on_magnitudes else W[neighbor, c])
            shared = 0.0
            for c in range(r):
                shared += constants[t] * mixed[c]
            for c in range(r):
                total = shared + diagonals[t, c] * mixed[c]
                for q in range(r if table[t, 3] else 0):
                    total += dense[t, c, q] * mixed[q]
                if on_magnitudes:
                    slopes[c] += total
                else:
                    gradient[c] += total


@compiled_leaf
def descend_block(
    first: int,
    gradient: Array,
    hessians: Array,
    change: Array,
    W: Array,
    steps: Array,
    separable: Separable,
    penalty: RowPenalty,
    couplings: Couplings | None,
    scratch: tuple[Array, Array, Array],
    repeats: int,
) -> float:
    """Take a proximal step on each row of a block in turn, and return the largest squared violation.

    ``gradient`` (r x B) is the loss model's gradient on the block. ``hessians`` (1 or r, x B x B) keeps it
    up to date as rows move, and ``change`` (r x B) receives the moves.
    """
    linear, slopes, ridge = separable
    _, prox, parameters, levels, scales, n_nonnegative = penalty
    point, shrunk, mixed = scratch
    r, size = gradient.shape
    stride = 1 if len(hessians) > 1 else 0
    for c in range(r):
        for k in range(size):
            change[c, k] = 0.0
    largest = 0.0
    for _ in range(repeats):
        for k in range(min(size, len(W) - first)):
            j = first + k
            step = steps[j]
            for c in range(r):
                point[c] = gradient[c, k] + linear[j, c] + ridge[j] * W[j, c]
                shrunk[c] = slopes[j, c]
            if couplings is not None:
                add_couplings(j, W, couplings, point, shrunk, mixed)
            for c in range(r):
                point[c] = W[j, c] - step * point[c]
            shrink(point, shrunk, j < n_nonnegative, step, levels[j], scales[j], prox, parameters)
            moved = 0.0
            for c in range(r):
                delta = shrunk[c] - W[j, c]
                if delta != 0.0:
                    moved += delta * delta
                    W[j, c] = shrunk[c]
                    change[c, k] += delta
                    for other in range(size):
                        gradient[c, other] += delta * hessians[c * stride, k, other]
            largest = max(largest, moved / (step * step))
    return largest


@compiled
def regularizer_value(W: Array, separable: Separable, couplings: Couplings | None) -> float:
    """The value of the separable part and the couplings."""
    linear, slopes, ridge = separable
    m, r = W.shape
    signed, magnitudes, mixed = np.empty(r), np.empty(r), np.empty(r)
    total = 0.0
    for j in range(m):
        for c in range(r):
            signed[c] = 2.0 * linear[j, c] + ridge[j] * W[j, c]
            magnitudes[c] = 2.0 * slopes[j, c]
        if couplings is not None:
            add_couplings(j, W, couplings, signed, magnitudes, mixed)
        for c in range(r):
            total += signed[c] * W[j, c] + magnitudes[c] * abs(W[j, c])
    return 0.5 * total
