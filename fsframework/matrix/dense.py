"""A matrix that is held as a NumPy array."""

from typing import Any

import numpy as np

from fsframework.base.aliases import Array
from fsframework.matrix.interface import Matrix, Parts
from fsframework.matrix.storage import is_sparse


class DenseMatrix(Matrix):
    """Centring and scaling make a copy."""

    is_sparse = False

    def __init__(self, values: Any, left: Any = None, right: Any = None) -> None:
        self._values: Array = np.asarray(values, dtype=float)
        if left is not None:
            self._values = self._values - np.multiply.outer(left, right)

    @staticmethod
    def holds(values: Any) -> bool:
        return not is_sparse(values)

    def parts(self) -> Parts:
        return Parts(self._values)

    @property
    def T(self) -> Matrix:
        return DenseMatrix(self._values.T)

    def take_columns(self, index: Array | slice) -> Matrix:
        if isinstance(index, slice) or not self._values.flags.c_contiguous:
            return DenseMatrix(self._values[:, index])
        return DenseMatrix(self._values.take(index, axis=1))

    def scaled(self, factors: Array) -> Matrix:
        return DenseMatrix(self._values * factors)

    def minus(self, offsets: Array) -> Matrix:
        return DenseMatrix(self._values - offsets)

    def squared_norms(self, weights: Array | None = None) -> Array:
        factors = ("ij,ij->j",) if weights is None else ("i,ij,ij->j", weights)
        return np.asarray(np.einsum(*factors, self._values, self._values))

    def n_entries(self, columns: Array) -> int:
        return len(self._values) * len(columns)

    def toarray(self, copy: bool = True) -> Array:
        return np.array(self._values) if copy else self._values
