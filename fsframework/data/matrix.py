"""One interface over dense matrices and implicitly centred sparse ones."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fsframework.aliases import Array
from fsframework.data.products import minus_outer, product


@dataclass(frozen=True)
class Matrix:
    """The matrix ``values - outer(left, right)``.

    Centring a sparse matrix only sets ``left`` and ``right``, so it stays sparse. Dense values are
    centred in a copy. Products (``X @ W``, ``X.T @ R``, ``X.T @ X``) return NumPy arrays.
    """

    values: Any
    left: Array | None = None
    right: Array | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return self.values.shape  # type: ignore[no-any-return]

    @property
    def is_sparse(self) -> bool:
        return not isinstance(self.values, np.ndarray)

    @cached_property
    def T(self) -> Matrix:
        return Matrix(self.values.T, self.right, self.left)

    def __matmul__(self, other: Matrix | Array) -> Array:
        if not isinstance(other, Matrix):
            other = Matrix(other if hasattr(other, "tocsr") else np.asarray(other))
        result = product(self.values, other.values)
        if other.left is not None and other.right is not None:
            result = minus_outer(result, self.values @ other.left, other.right)
        if self.left is not None and self.right is not None:
            result = minus_outer(result, self.left, other.T @ self.right)
        return result

    def columns(self, index: Array | slice) -> Matrix:
        """Take some columns."""
        right = None if self.right is None else self.right[index]
        if isinstance(index, slice) or self.is_sparse or not self.values.flags.c_contiguous:
            return Matrix(self.values[:, index], self.left, right)
        return Matrix(self.values.take(index, axis=1))

    def rows(self, index: Array | slice) -> Matrix:
        """Take some rows."""
        return self.T.columns(index).T

    def weighted(self, weights: Array | None) -> Matrix:
        """Scale each row by the root of its weight, so that inner products of columns are weighted."""
        if weights is None:
            return self
        roots = np.sqrt(weights)
        if not self.is_sparse:
            return Matrix(self.values * roots[:, None])
        left = None if self.left is None else self.left * roots
        return Matrix(self.values.multiply(roots[:, None]).tocsc(), left, self.right)

    def means(self, weights: Array | None = None) -> Array:
        """The (weighted) mean of each column."""
        weights = np.ones(self.shape[0]) if weights is None else weights
        shares: Array = weights / weights.sum()
        return self.T @ shares

    def minus(self, offsets: Array) -> Matrix:
        """Subtract a number from each column of a matrix whose rows are not weighted."""
        if not self.is_sparse:
            return Matrix(self.values - offsets)
        values = self.values.tocsc()
        offsets = offsets if self.right is None else offsets + self.right
        # A full column can have a mean far above its spread. Centring it explicitly keeps its digits.
        counts = np.diff(values.indptr)
        explicit = np.where(counts == self.shape[0], offsets, 0.0)
        if explicit.any():
            values = values.copy()
            values.data -= np.repeat(explicit, counts)
        return Matrix(values, np.ones(self.shape[0]), offsets - explicit)

    def squared_norms(self, weights: Array | None = None) -> Array:
        """The (weighted) sum of squares of each column."""
        values = self.values
        if not self.is_sparse:
            factors = ("ij,ij->j",) if weights is None else ("i,ij,ij->j", weights)
            return np.asarray(np.einsum(*factors, values, values))
        weights = np.ones(self.shape[0]) if weights is None else weights
        norms = values.power(2).T @ weights
        if self.left is not None and self.right is not None:
            lifted = weights * self.left
            norms += self.right * (self.right * (lifted @ self.left) - 2 * (values.T @ lifted))
        return np.asarray(np.maximum(norms, 0.0))

    def toarray(self) -> Array:
        """The entries as a dense array. Do not write to it."""
        dense = np.asarray(self.values.toarray() if self.is_sparse else self.values)
        if self.left is not None and self.right is not None:
            dense -= np.multiply.outer(self.left, self.right)
        return dense

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.toarray(), dtype=dtype, copy=bool(copy) or None)
