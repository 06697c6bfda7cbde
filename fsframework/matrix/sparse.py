"""A sparse matrix, less an outer product that is never formed."""

from functools import cached_property
from typing import Any

import numpy as np

from fsframework.base.aliases import Array
from fsframework.matrix.interface import Matrix, Parts
from fsframework.matrix.storage import is_sparse


class SparseMatrix(Matrix):
    """Centring only sets the outer product."""

    is_sparse = True

    def __init__(self, values: Any, left: Any = None, right: Any = None) -> None:
        from scipy.sparse import csc_array, csr_array

        if not (isinstance(values, csc_array | csr_array) and values.dtype == float):
            values = csc_array(values.copy(), dtype=float)  # SciPy's conversions of type may sort entries in place
        outer = () if left is None else (np.asarray(left, dtype=float), np.asarray(right, dtype=float))
        self._parts = Parts(values, *outer)

    @staticmethod
    def holds(values: Any) -> bool:
        return is_sparse(values)

    def parts(self) -> Parts:
        return self._parts

    @cached_property
    def T(self) -> Matrix:
        values, left, right = self._parts
        return SparseMatrix(values.T, right, left)

    def take_columns(self, index: Array | slice) -> Matrix:
        values, left, right = self._parts
        return SparseMatrix(values[:, index], left, None if right is None else right[index])

    def scaled(self, factors: Array) -> Matrix:
        (values, left, right), factors = self._parts, np.atleast_2d(factors)
        values = values.multiply(factors).tocsc()
        if left is None or right is None:
            return SparseMatrix(values)
        if factors.shape == (len(left), 1):
            return SparseMatrix(values, left * factors[:, 0], right)
        return SparseMatrix(values, left, right * factors[0])

    def minus(self, offsets: Array) -> Matrix:
        (_, left, right), n = self._parts, self.shape[0]
        if left is not None and (left != 1).any():  # two outer products cannot stay implicit
            return Matrix(self.toarray() - offsets)
        values = self._without_repeats().tocsc()
        offsets = offsets if right is None else offsets + right
        # A full column can have a mean far above its spread. Centring it explicitly keeps its digits.
        counts = np.diff(values.indptr)
        explicit = np.where(counts == n, offsets, 0.0)
        if explicit.any():
            values = values.copy()
            values.data -= np.repeat(explicit, counts)
        centered = SparseMatrix(values, np.ones(n), offsets - explicit)
        if values is self._parts.values and "_plain_squares" in vars(self):
            centered._plain_squares = self._plain_squares
        return centered

    def squared_norms(self, weights: Array | None = None) -> Array:
        values, left, right = self._parts
        norms = self._plain_squares.copy() if weights is None else self._squares_times(weights)
        if left is not None and right is not None:
            lifted = left if weights is None else weights * left
            norms += right * (right * (lifted @ left) - 2 * (values.T @ lifted))
        return np.asarray(np.maximum(norms, 0.0))

    @cached_property
    def _plain_squares(self) -> Array:
        return self._squares_times(np.ones(self.shape[0]))

    def _squares_times(self, weights: Array) -> Array:
        values = self._without_repeats()
        with np.errstate(over="ignore"):  # the caller looks for what is not finite
            squares = type(values)((values.data**2, values.indices, values.indptr), shape=values.shape)
        return np.asarray(weights @ squares)

    def n_entries(self, columns: Array) -> int:
        return int(np.diff(self._parts.values.tocsc().indptr)[columns].sum())

    def toarray(self, copy: bool = True) -> Array:
        values, left, right = self._parts
        dense = np.asarray(values.toarray())
        if left is not None and right is not None:
            dense -= np.multiply.outer(left, right)
        return dense

    def _without_repeats(self) -> Any:
        """The values with each entry stored once. SciPy would add up the repeats in place."""
        values = self._parts.values
        if not values.has_canonical_format:
            values = values.copy()
            values.sum_duplicates()
        return values
