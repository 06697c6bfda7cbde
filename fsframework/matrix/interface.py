"""What solvers, graphs and terms may ask of X, however it is stored."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from fsframework.base.aliases import Array
from fsframework.matrix.pieces import runs
from fsframework.matrix.products import minus_outer, product
from fsframework.matrix.storage import is_sparse


class Parts(NamedTuple):
    """The matrix ``values - outer(left, right)``. ``values`` is a NumPy array, or a SciPy CSR or CSC array."""

    values: Any
    left: Array | None = None
    right: Array | None = None


class Matrix:
    """An n x d matrix of floats. ``Matrix(values)`` gives the kind that suits an array or a sparse matrix.

    With ``left`` and ``right`` it is ``values - outer(left, right)``, which is how a sparse matrix stays sparse when
    it is centred. Products (``X @ W``, ``X.T @ R``, ``X.T @ X``) return NumPy arrays. No method writes to the
    arrays that it was given.
    """

    is_sparse: bool
    is_narrow = False  # whether a float64 copy of some columns would be larger than they are
    has_parts = True  # if not, `parts` has to form them, as a dense copy

    def __new__(cls, values: Any = None, left: Any = None, right: Any = None) -> Matrix:
        if (left is None) != (right is None):
            raise ValueError("A Matrix takes both left and right, or neither.")
        if cls is not Matrix:
            return super().__new__(cls)
        newest_first = reversed(cls.__subclasses__())
        return super().__new__(next(kind for kind in newest_first if kind.holds(values)))

    @staticmethod
    def holds(values: Any) -> bool:
        """Whether this kind is the one for such values."""
        raise NotImplementedError

    def parts(self) -> Parts:
        """The matrix for a kernel or a library to read. Do not write to it."""
        raise NotImplementedError

    @property
    def T(self) -> Matrix:
        """The transpose."""
        raise NotImplementedError

    def take_columns(self, index: Array | slice) -> Matrix:
        """`columns`, for a slice or an array of positions."""
        raise NotImplementedError

    def scaled(self, factors: Array) -> Matrix:
        """Multiply each row by its entry of an n x 1 array, or each column by its entry of a 1 x d array."""
        raise NotImplementedError

    def minus(self, offsets: Array) -> Matrix:
        """Subtract a number from each column."""
        raise NotImplementedError

    def squared_norms(self, weights: Array | None = None) -> Array:
        """The (weighted) sum of squares of each column."""
        raise NotImplementedError

    def n_entries(self, columns: Array) -> int:
        """How many numbers a product with some columns reads."""
        raise NotImplementedError

    def toarray(self, copy: bool = True) -> Array:
        """The entries as a dense array. Without ``copy`` it may be the matrix's own, so do not write to it."""
        raise NotImplementedError

    @property
    def shape(self) -> tuple[int, int]:
        shape: tuple[int, int] = self.parts().values.shape
        return shape

    def __matmul__(self, other: Any) -> Array:
        if isinstance(other, Matrix) and not other.has_parts:
            return (other.T @ self.T).T
        values, left, right = self.parts()
        if isinstance(other, Matrix):
            others = other.parts()
            result = product(values, others.values)
            if others.left is not None and others.right is not None:
                result = minus_outer(result, values @ others.left, others.right)
        else:
            other = other if is_sparse(other) else np.asarray(other)
            result = product(values, other)
        return result if left is None or right is None else minus_outer(result, left, other.T @ right)

    def columns(self, index: Any) -> Matrix:
        """Take some columns, by a slice, positions or a mask. As in NumPy, a single number gives a vector."""
        if isinstance(index, slice):
            return self.take_columns(index)
        positions = np.asarray(index)
        if positions.ndim == 0:
            return Matrix(self.columns(positions[None]).toarray(copy=False)[:, 0])
        if positions.dtype == bool:
            positions = np.arange(self.shape[1])[positions]
        return self.take_columns(positions.astype(np.intp, copy=False))

    def rows(self, index: Any) -> Matrix:
        """Take some rows."""
        return self.T.columns(index).T

    def tiles(self) -> Iterator[tuple[slice, slice, Array]]:
        """The rows, the columns and the entries of small dense pieces that cover the matrix. Do not write to them."""
        for rows in runs(*self.shape):
            yield rows, slice(None), self.rows(rows).toarray(copy=False)

    def weighted(self, weights: Array | None) -> Matrix:
        """Scale each row by the root of its weight, so that inner products of columns are weighted."""
        return self if weights is None else self.scaled(np.sqrt(weights)[:, None])

    def means(self, weights: Array | None = None) -> Array:
        """The (weighted) mean of each column."""
        weights = np.ones(self.shape[0]) if weights is None else weights
        shares: Array = weights / weights.sum()
        return self.T @ shares

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ValueError("A Matrix cannot become an array without a copy.")
        return np.asarray(self.toarray(), dtype=dtype)
