"""A matrix less a product of two thin ones, which is formed only if it is small or asked for."""

from typing import Any

import numpy as np

from fsframework.base.aliases import Array
from fsframework.matrix.interface import Matrix, Parts
from fsframework.matrix.pieces import runs
from fsframework.matrix.storage import is_worth_a_copy
from fsframework.runtime.memory import require_memory

_SMALL = 4_000_000  # entries


def minus_product(X: Matrix, left: Array, right: Array) -> Matrix:
    """``X - left @ right``."""
    n, d = X.shape
    is_small = n * d <= _SMALL if X.is_sparse else X.has_parts or is_worth_a_copy(X.shape)
    if not is_small:
        return _Difference(X, left, right)
    return Matrix(X.toarray(copy=False) - left @ right)


class _Difference(Matrix):
    """Kernels cannot read it as it is, so it counts as dense."""

    is_sparse = False
    has_parts = False

    def __init__(self, values: Matrix, left: Array, right: Array) -> None:
        self._X, self._left, self._right = values, left, right
        self.is_narrow = values.is_narrow

    @staticmethod
    def holds(values: Any) -> bool:
        return False

    @property
    def shape(self) -> tuple[int, int]:
        return self._X.shape

    def parts(self) -> Parts:
        return Parts(self.toarray())

    @property
    def T(self) -> Matrix:
        return _Difference(self._X.T, self._right.T, self._left.T)

    def __matmul__(self, other: Any) -> Array:
        if isinstance(other, _Difference):
            return np.asarray(self @ other._X - (self @ other._left) @ other._right)
        return np.asarray(self._X @ other - self._left @ (other.T @ self._right.T).T)

    def take_columns(self, index: Array | slice) -> Matrix:
        return minus_product(self._X.take_columns(index), self._left, self._right[:, index])

    def scaled(self, factors: Array) -> Matrix:
        if np.shape(factors) == (self.shape[0], 1):
            return _Difference(self._X.scaled(factors), self._left * factors, self._right)
        return _Difference(self._X.scaled(factors), self._left, self._right * factors)

    def minus(self, offsets: Array) -> Matrix:
        return _Difference(self._X, np.c_[self._left, np.ones(self.shape[0])], np.r_[self._right, offsets[None]])

    def squared_norms(self, weights: Array | None = None) -> Array:
        weighted = self._left if weights is None else self._left * weights[:, None]
        change = self._right * (weighted.T @ self._left @ self._right - 2 * (self._X.T @ weighted).T)
        return np.asarray(np.maximum(self._X.squared_norms(weights) + change.sum(axis=0), 0.0))

    def n_entries(self, columns: Array) -> int:
        return self._X.n_entries(columns) + self._left.size + len(self._right) * len(columns)

    def toarray(self, copy: bool = True) -> Array:
        n, d = self.shape
        require_memory(n * d, f"X ({n:,} x {d:,}), which is dense once it is adjusted,")
        values = self._X.toarray()
        for rows in runs(n, d):
            values[rows] -= self._left[rows] @ self._right
        return values
