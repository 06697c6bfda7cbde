"""Compiled products with an `Operator`."""

import numpy as np

from fsframework.base.aliases import Array
from fsframework.runtime.compiling import compiled


@compiled
def spread(sources: Array, targets: Array, entries: Array, matrix: Array, height: int) -> Array:
    """Add each entry times its source row of the matrix to its target row of the result."""
    result = np.zeros((height, matrix.shape[1]))
    for e in range(len(entries)):
        source, target = np.uintp(sources[e]), np.uintp(targets[e])
        for c in range(matrix.shape[1]):
            result[target, c] += entries[e] * matrix[source, c]
    return result


@compiled
def add_gram(rows: Array, columns: Array, entries: Array, weights: Array, gram: Array) -> None:
    """Add ``A' diag(weights) A`` to a dense matrix."""
    first = 0
    for e in range(len(entries)):
        if rows[e] != rows[first]:
            first = e
        weighted = weights[rows[e]] * entries[e]
        gram[columns[e], columns[e]] += weighted * entries[e]
        for other in range(first, e):
            gram[columns[e], columns[other]] += weighted * entries[other]
            gram[columns[other], columns[e]] += weighted * entries[other]
