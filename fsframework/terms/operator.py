"""The linear map in front of a prox."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fsframework.base.aliases import Array
from fsframework.matrix.storage import is_sparse


@dataclass(frozen=True, eq=False)
class Operator:
    """A sparse matrix as its entries in the order of their rows.

    The solver cuts it down to each working set and multiplies by it in each round, which takes SciPy far longer.
    """

    rows: Array
    columns: Array
    entries: Array
    shape: tuple[int, int]
    is_identity: bool = False

    @classmethod
    def identity(cls, d: int) -> Operator:
        return cls(np.arange(d), np.arange(d), np.ones(d), (d, d), True)

    @classmethod
    def of(cls, matrix: Any) -> Operator:
        from scipy.sparse import csr_array

        matrix = csr_array(matrix, dtype=float, copy=True)
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        rows = np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
        return cls(rows, matrix.indices.astype(np.intp), matrix.data, matrix.shape)

    @staticmethod
    def fault(matrix: Any, d: int) -> str | None:
        """Why something cannot be the operator for d features, if it cannot."""
        if not (is_sparse(matrix) or isinstance(matrix, np.ndarray)) or matrix.dtype.kind not in "biuf":
            return f"must return a sparse matrix or an array of real numbers, not {matrix!r:.60}"
        if matrix.ndim != 2 or matrix.shape[1] != d:
            return f"returned shape {matrix.shape}, but it needs a column for each of the {d} features: (m, {d})"
        if not np.isfinite(matrix.tocsr().data if is_sparse(matrix) else matrix).all():
            return "contains NaN or infinity"
        return None

    def tocsr(self) -> Any:
        return self._csr

    @cached_property
    def _csr(self) -> Any:
        from scipy.sparse import csr_array

        starts = np.searchsorted(self.rows, np.arange(self.shape[0] + 1))
        return csr_array((self.entries, self.columns, starts), shape=self.shape)

    @cached_property
    def squared_lengths(self) -> Array:
        """Of each row."""
        return np.bincount(self.rows, self.entries**2, self.shape[0])

    @cached_property
    def joins_columns(self) -> bool:
        """Whether some row has several entries."""
        return bool((self.rows[1:] == self.rows[:-1]).any())

    @cached_property
    def gram_bound(self) -> Array:
        """The diagonal of a matrix that is above ``A A'``."""
        sizes = np.abs(self.entries)
        column_sums = np.bincount(self.columns, sizes, self.shape[1])
        return np.bincount(self.rows, sizes * column_sums[self.columns], self.shape[0])

    def times(self, W: Array) -> Array:
        """``A @ W``, as a new array."""
        from fsframework.terms.operator_kernels import spread

        return W.copy() if self.is_identity else spread(self.columns, self.rows, self.entries, W, self.shape[0])

    def transposed_times(self, U: Array) -> Array:
        """``A' @ U``, as a new array."""
        from fsframework.terms.operator_kernels import spread

        return U.copy() if self.is_identity else spread(self.rows, self.columns, self.entries, U, self.shape[1])

    def without_columns(self, columns: Array) -> Operator:
        """With zeros in some columns."""
        if not len(columns):
            return self
        kept = ~np.isin(self.columns, columns)
        return Operator(self.rows[kept], self.columns[kept], self.entries[kept], self.shape)

    def on_columns(self, columns: Array, width: int) -> tuple[Array, Operator]:
        """The rows that have an entry in some columns, and the operator among both, padded to a width."""
        places = np.full(self.shape[1], -1)
        places[columns] = np.arange(len(columns))
        places = places[self.columns]
        kept = np.flatnonzero(places >= 0)
        rows = self.rows[kept]
        is_new = np.diff(rows, prepend=-1) > 0
        return rows[is_new], Operator(is_new.cumsum() - 1, places[kept], self.entries[kept], (int(is_new.sum()), width))
