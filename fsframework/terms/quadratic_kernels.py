"""Compiled products and sub-matrices of d x d CSR matrices that are stacked one below the other."""

import numpy as np

from fsframework.base.aliases import Array
from fsframework.runtime.compiling import compiled


@compiled
def scatter(
    starts: Array, indices: Array, entries: Array, per_column: bool, support: Array, rows: Array, out: Array
) -> None:
    """Add the product with a W that is zero outside ``support``. Symmetry makes rows serve as columns."""
    d, r = out.shape
    for k in range(len(support)):
        if per_column:
            for c in range(r):
                if rows[k, c] != 0.0:
                    for p in range(starts[c * d + support[k]], starts[c * d + support[k] + 1]):
                        out[indices[p], c] += entries[p] * rows[k, c]
        else:
            for p in range(starts[support[k]], starts[support[k] + 1]):
                for c in range(r):
                    out[indices[p], c] += entries[p] * rows[k, c]


@compiled
def restrict(
    starts: Array, indices: Array, entries: Array, rows: Array, positions: Array
) -> tuple[Array, Array, Array]:
    """Keep the entries whose row and column both have a position."""
    d, m = len(positions), len(rows)
    matrices = (len(starts) - 1) // d
    capacity = 1
    for c in range(matrices):
        for k in range(m):
            capacity += starts[c * d + rows[k] + 1] - starts[c * d + rows[k]]
    counts = np.empty(matrices * m, np.intp)
    kept_indices = np.empty(capacity, np.int32)
    kept_entries = np.empty(capacity, np.float64)
    size = 0
    for c in range(matrices):
        for k in range(m):
            before = size
            if positions[rows[k]] >= 0:
                for p in range(starts[c * d + rows[k]], starts[c * d + rows[k] + 1]):
                    position = positions[indices[p]]
                    kept_indices[size] = position
                    kept_entries[size] = entries[p]
                    size += position >= 0
            counts[c * m + k] = size - before
    return counts, kept_indices[:size], kept_entries[:size]


@compiled
def is_symmetric(starts: Array, indices: Array, entries: Array, d: int) -> bool:
    """Compare ``u' A v`` with ``v' A u`` for two vectors without structure."""
    difference = total = 0.0
    for row in range(len(starts) - 1):
        i = row % d
        for p in range(starts[row], starts[row + 1]):
            j = indices[p]
            u_i, u_j = (
                1.0 + (i * 40503 + row // d * 7919) % 65521,
                1.0 + (j * 40503 + row // d * 7919) % 65521,
            )
            difference += entries[p] * (u_i * (1.0 + j) - u_j * (1.0 + i))
            total += abs(entries[p]) * u_i * (1.0 + j)
    return abs(difference) <= 1e-13 * total
