"""The columns of a working set, as the linear map in front of the loss."""

from collections.abc import Callable

import numpy as np

from fsframework.base.aliases import Array
from fsframework.matrix.interface import Matrix

_QUICKER_DENSE = 100_000  # entries


class Columns:
    """Some columns of X, followed by a column of ones if ``has_ones``."""

    def __init__(self, X: Matrix, working_set: Array, has_ones: bool) -> None:
        matrix, n = X.columns(working_set), X.shape[0]
        if matrix.is_sparse and n * len(working_set) > _QUICKER_DENSE:
            self.matrix = _sparse_with_ones(matrix) if has_ones else matrix
        else:
            values = np.ones((n, len(working_set) + has_ones))
            values[:, : len(working_set)] = matrix.toarray(copy=False)
            self.matrix = Matrix(values)
        self.transposed = self.matrix.T
        # A small product takes less time than the choice of a kernel for it.
        factor = self.matrix.toarray(copy=False) if n * len(working_set) <= _QUICKER_DENSE else self.matrix
        self.times: Callable[[Array], Array] = factor.__matmul__
        self.transposed_times: Callable[[Array], Array] = factor.T.__matmul__


def _sparse_with_ones(matrix: Matrix) -> Matrix:
    """The ones are an empty column from which -1 is subtracted."""
    from scipy.sparse import csc_array, hstack

    (n, m), (values, _, means) = matrix.shape, matrix.parts()
    values = hstack([values, csc_array((n, 1))], format="csc")
    return Matrix(values, np.ones(n), np.append(np.zeros(m) if means is None else means, -1.0))
