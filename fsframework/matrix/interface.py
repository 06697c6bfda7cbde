"""One interface over dense matrices and implicitly centred sparse ones."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fsframework.base.aliases import Array
from fsframework.matrix.products import minus_outer, product


@dataclass(frozen=True)
class Matrix:
    """The matrix ``values - outer(left, right)``.

    Centring a sparse matrix only sets ``left`` and ``right``, so it stays sparse. Dense values are
    centred in a copy. Products (``X @ W``, ``X.T @ R``, ``X.T @ X``) return NumPy arrays. No method writes
    to the arrays that it was given.
    """

    values: Any
    left: Array | None = None
    right: Array | None = None

    def __post_init__(self) -> None:
        """Leave the methods two cases: dense floats alone, or CSR or CSC floats with perhaps an outer product."""
        values, left, right = self.values, self.left, self.right
        if (left is None) != (right is None):
            raise ValueError("A Matrix takes both left and right, or neither.")
        if left is not None:
            left, right = np.asarray(left, dtype=float), np.asarray(right, dtype=float)
        if hasattr(values, "tocsc"):
            values = _compressed(values)
        elif left is None or right is None:
            values = np.asarray(values, dtype=float)
        else:
            values, left, right = np.asarray(values, dtype=float) - np.multiply.outer(left, right), None, None
        vars(self).update(values=values, left=left, right=right)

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
        if isinstance(other, Matrix):
            result = product(self.values, other.values)
            if other.left is not None and other.right is not None:
                result = minus_outer(result, self.values @ other.left, other.right)
        else:
            other = other if hasattr(other, "tocsr") else np.asarray(other)
            result = product(self.values, other)
        if self.left is not None and self.right is not None:
            result = minus_outer(result, self.left, other.T @ self.right)
        return result

    def columns(self, index: Array | slice) -> Matrix:
        """Take some columns, by a slice, positions or a mask."""
        if not isinstance(index, slice):
            index = np.atleast_1d(index)
            index = np.arange(self.shape[1])[index] if index.dtype == bool else index.astype(np.intp, copy=False)
        if isinstance(index, slice) or self.is_sparse or not self.values.flags.c_contiguous:
            return Matrix(self.values[:, index], self.left, None if self.right is None else self.right[index])
        return Matrix(self.values.take(index, axis=1))

    def rows(self, index: Array | slice) -> Matrix:
        """Take some rows."""
        return self.T.columns(index).T

    def weighted(self, weights: Array | None) -> Matrix:
        """Scale each row by the root of its weight, so that inner products of columns are weighted."""
        return self if weights is None else self.scaled(np.sqrt(weights)[:, None])

    def scaled(self, factors: Array) -> Matrix:
        """Multiply each row by its entry of an n x 1 array, or each column by its entry of a 1 x d array."""
        if not self.is_sparse:
            return Matrix(self.values * factors)
        values, left, right = self.values.multiply(factors).tocsc(), self.left, self.right
        if left is None or right is None:
            return Matrix(values)
        if factors.shape == (len(left), 1):
            return Matrix(values, left * factors[:, 0], right)
        return Matrix(values, left, right * factors[0])

    def means(self, weights: Array | None = None) -> Array:
        """The (weighted) mean of each column."""
        weights = np.ones(self.shape[0]) if weights is None else weights
        shares: Array = weights / weights.sum()
        return self.T @ shares

    def minus(self, offsets: Array) -> Matrix:
        """Subtract a number from each column."""
        if not self.is_sparse:
            return Matrix(self.values - offsets)
        if self.left is not None and (self.left != 1).any():  # two outer products cannot stay implicit
            return Matrix(self.toarray() - offsets)
        values = _without_repeats(self.values).tocsc()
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
        norms = _without_repeats(values).power(2).T @ weights
        if self.left is not None and self.right is not None:
            lifted = weights * self.left
            norms += self.right * (self.right * (lifted @ self.left) - 2 * (values.T @ lifted))
        return np.asarray(np.maximum(norms, 0.0))

    def toarray(self) -> Array:
        """The entries as a new dense array."""
        if not self.is_sparse:
            return np.array(self.values)
        dense = np.asarray(self.values.toarray())
        if self.left is not None and self.right is not None:
            dense -= np.multiply.outer(self.left, self.right)
        return dense

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ValueError("A Matrix cannot become an array without a copy.")
        return np.asarray(self.toarray(), dtype=dtype)


def _compressed(values: Any) -> Any:
    from scipy.sparse import csc_array, csr_array

    if isinstance(values, csc_array | csr_array) and values.dtype == float:
        return values
    # SciPy's conversions of type may sort the entries in place.
    return csc_array(values.copy(), dtype=float)


def _without_repeats(values: Any) -> Any:
    """Each entry stored once. SciPy would add up the repeats in place."""
    if not values.has_canonical_format:
        values = values.copy()
        values.sum_duplicates()
    return values
