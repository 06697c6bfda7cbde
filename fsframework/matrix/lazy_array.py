"""An array of floats that is read, piece by piece, from a stored array of any real type."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from fsframework.base.aliases import Array
from fsframework.matrix.rules import Rules, Scaling
from fsframework.matrix.storage import is_sparse, is_worth_a_copy
from fsframework.runtime.memory import require_memory


@dataclass(frozen=True, eq=False, repr=False)
class LazyArray:
    """An n x d array with NaN for empty cells. Taking rows or columns, filling and clipping copy no cells.

    ``X[rows]`` and ``X[:, columns]`` give another `LazyArray`, and ``numpy.asarray(X)`` gives float64.

    Attributes
    ----------
    stored : ndarray
        Read-only, in C or Fortran order.
    least : float
        A stored cell below this is empty, as a NaN is. Whole numbers have no other way to say so.
    rows : ndarray
        The stored row of each row.
    rules : Rules
    """

    stored: Array
    least: float
    rows: Array
    rules: Rules

    ndim = 2
    dtype = np.dtype(float)

    @classmethod
    def of(cls, values: Any, least: float = -np.inf) -> LazyArray:
        """Only an array that the kernels cannot read is copied: one with gaps, or of a rare type."""
        if isinstance(values, LazyArray):
            return values
        stored = np.asarray(values)
        stored = stored.view(np.uint8 if stored.dtype == bool else stored.dtype)
        if stored.dtype.kind not in "iu" and stored.dtype != np.float32:
            stored = stored.astype(np.float32 if stored.dtype.itemsize <= 4 else float, copy=False)
        stored = stored.astype(stored.dtype.newbyteorder("="), copy=False)
        if not (stored.flags.forc and stored.flags.aligned):
            stored = stored.copy(order="K")
        stored.flags.writeable = False  # of our view; kernels then need one version for both kinds of array
        return cls(stored, least, np.arange(len(stored)), Rules.plain(stored.shape[1]))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), len(self.rules.sources)

    @property
    def size(self) -> int:
        return self.shape[0] * self.shape[1]

    @property
    def nbytes(self) -> int:
        """What a copy would take in the stored type."""
        return self.size * self.stored.itemsize

    @property
    def by_columns(self) -> bool:
        """Whether the cells of a stored column are neighbours."""
        return not self.stored.flags.c_contiguous

    @property
    def lines(self) -> Array:
        """The stored array or its transpose, whichever is in C order."""
        return self.stored.T if self.by_columns else self.stored

    @cached_property
    def is_unchanged(self) -> bool:
        """Whether each cell is the number that is stored for it."""
        _, fills, lows, highs = self.rules
        return bool(self.least == -np.inf and np.isnan(fills).all() and np.isinf(lows).all() and np.isinf(highs).all())

    @cached_property
    def suits_blas(self) -> bool:
        """Whether the stored array is of float64, and has just these rows and columns."""
        is_whole = self.shape == self.stored.shape and _is_run(self.rows) and _is_run(self.rules.sources)
        return is_whole and self.stored.dtype == float

    def __len__(self) -> int:
        return len(self.rows)

    def __repr__(self) -> str:
        return f"<LazyArray of shape {self.shape}, stored as {self.stored.dtype}>"

    def __getitem__(self, key: Any) -> Any:
        """As in NumPy, for slices, masks and positions. A single row or column is an ndarray."""
        rows, columns = key if isinstance(key, tuple) else (key, slice(None))
        columns = slice(None) if columns is Ellipsis else columns
        is_kept = [isinstance(index, slice) or np.ndim(index) > 0 for index in (rows, columns)]
        if all(is_kept) and not (isinstance(rows, slice) or isinstance(columns, slice)):
            raise IndexError("A LazyArray takes rows and columns in two steps, as in X[rows][:, columns].")
        part = self.part(rows, columns)
        return part if all(is_kept) else part.read()[tuple(slice(None) if kept else 0 for kept in is_kept)]

    def part(self, rows: Array | slice, columns: Array | slice) -> LazyArray:
        """Some columns of some rows."""
        return replace(self, rows=np.ascontiguousarray(self.rows[rows]), rules=self.rules.of(columns))

    def filled(self, fills: Array) -> LazyArray:
        """With a number for the empty cells of each column."""
        return replace(
            self, rules=self.rules._replace(fills=np.where(np.isnan(self.rules.fills), fills, self.rules.fills))
        )

    def with_marks(self, columns: Array) -> LazyArray:
        """With a further column for each of some, which is 1 where the stored cell is empty and otherwise 0."""
        zeros = np.zeros(len(columns))
        marks = Rules(self.rules.sources[columns], zeros + 1, zeros, zeros)
        return replace(self, rules=Rules(*map(np.concatenate, zip(self.rules, marks, strict=True))))

    def clipped(self, lows: Array, highs: Array) -> LazyArray:
        """With the values of each column held between two bounds."""
        sources, *values = self.rules
        return replace(self, rules=Rules(sources, *(np.clip(each, lows, highs) for each in values)))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ValueError("A LazyArray cannot become an array without a copy.")
        return np.asarray(self.read(), dtype=dtype)

    def read(self, scaling: Scaling | None = None) -> Array:
        """A float64 copy. It is in Fortran order, unless it is a run of the columns of a C-ordered array."""
        from fsframework.matrix.lazy_kernels import gather, read_columns, read_rows

        (n, d), rules = self.shape, self.rules
        require_memory(n * d, f"X ({n:,} x {d:,}) as float64")
        scaling, out = scaling or Scaling.plain(d), np.empty((d, n))
        if self.by_columns and _is_run(self.rows):
            read_columns(self.lines, self.least, self.rows[0], rules, scaling, out)
        elif not self.by_columns and d > 1 and _is_run(rules.sources):
            out = out.reshape(n, d).T
            read_rows(self.lines, self.least, self.rows, rules, scaling, out.T)
        else:
            row_step, column_step = (1, len(self.stored)) if self.by_columns else (self.stored.shape[1], 1)
            rules = rules._replace(sources=rules.sources * column_step)
            gather(self.lines.ravel(), self.least, self.rows * row_step, rules, scaling, out)
        return out.T


def is_read_in_place(values: Any) -> bool:
    """Whether the values are a `LazyArray`, or should become one rather than be copied as float64."""
    return isinstance(values, LazyArray) or not (is_sparse(values) or is_worth_a_copy(values.shape))


def is_narrow(values: Any) -> bool:
    """`is_read_in_place`, except for an array of float64, whose copy is no larger than itself and suits BLAS."""
    return is_read_in_place(values) and not (isinstance(values, np.ndarray) and values.dtype == float)


def as_array(values: Any) -> Any:
    """For code that takes only NumPy's and SciPy's arrays. A `LazyArray` is copied as float64."""
    return values.read() if isinstance(values, LazyArray) else values


def _is_run(positions: Array) -> bool:
    return len(positions) > 0 and bool((positions[1:] - positions[:-1] == 1).all())
