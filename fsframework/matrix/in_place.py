"""A large dense matrix that is read where it is stored. Centring and scaling only change how it is read."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fsframework.base.aliases import Array
from fsframework.matrix import lazy_sums
from fsframework.matrix.dense import DenseMatrix
from fsframework.matrix.interface import Matrix, Parts
from fsframework.matrix.lazy_array import LazyArray
from fsframework.matrix.low_rank import minus_product
from fsframework.matrix.pieces import over_tiles, runs, tile_places
from fsframework.matrix.products import minus_outer, product
from fsframework.matrix.rules import Scaling
from fsframework.matrix.storage import is_large, is_sparse, is_worth_a_copy

_ALL = slice(None)
_WORTH_A_PASS = 0.1  # the share of the stored columns that a product must use
_SLOW_IN_BLAS = range(2, 9)  # columns of R, in X.T @ R with X in C order
_NEAR_ZERO = 100  # deviations
_DEPTH_FOR_BLAS = 1024  # of a product that is added to a large result


def in_place(values: Any) -> Matrix:
    """``Matrix(values)``, except that a large float64 array too is centred and scaled without a copy."""
    return InPlaceMatrix(values) if not is_sparse(values) and is_large(values) else Matrix(values)


class _Moments(NamedTuple):
    """Under some weights, the mean of each column and its sum of squares about that mean."""

    weights: Array
    means: Array
    squares: Array


class InPlaceMatrix(Matrix):
    """The cells after `Scaling`, and then times a factor for each row if there are such."""

    is_sparse = False
    has_parts = False

    def __init__(self, values: Any, left: Any = None, right: Any = None) -> None:
        self._cells = LazyArray.of(values if left is None else DenseMatrix(values, left, right).toarray(copy=False))
        self._scaling = Scaling.plain(self._cells.shape[1])
        self.is_narrow = self._cells.stored.dtype != float
        self._row_factors: Array | None = None
        self._known: _Moments | None = None

    @staticmethod
    def holds(values: Any) -> bool:
        is_widened = isinstance(values, np.ndarray) and values.dtype.kind in "biuf" and values.dtype != float
        return (is_widened or isinstance(values, LazyArray)) and is_large(values)

    @property
    def shape(self) -> tuple[int, int]:
        return self._cells.shape

    def parts(self) -> Parts:
        return Parts(self.toarray())

    def toarray(self, copy: bool = True) -> Array:
        return self._tile(_ALL, _ALL)

    @property
    def T(self) -> Matrix:
        return _Transposed(self)

    def take_columns(self, index: Array | slice) -> Matrix:
        return self._part(_ALL, index)

    def n_entries(self, columns: Array) -> int:
        return self.shape[0] * len(columns)

    def tiles(self) -> Iterator[tuple[slice, slice, Array]]:
        return ((*place, self._tile(*place)) for place in tile_places(self.shape, self._cells.by_columns))

    def __matmul__(self, other: Any) -> Array:
        if isinstance(other, _Transposed) and other.T is self:
            return _gram(lambda some: self._tile(_ALL, some), *self.shape)
        return _product(self._times, self.shape[1], other)

    def _times(self, other: Matrix) -> Array:
        X = self
        if isinstance(other, DenseMatrix):
            W = other.toarray(copy=False)
            used = np.flatnonzero(W.any(axis=1))  # most rows of a sparse model are zero
            if len(used) > _WORTH_A_PASS * self._cells.stored.shape[1] and self._shifts_afterwards:
                return np.asarray(lazy_sums.times(self._cells, W * self._scaling.scales[:, None]) - self._shifts @ W)
            if len(used) < len(W):
                X, other = self._view(_ALL, used), other.rows(used)

        def of_tile(rows: slice, columns: slice) -> Array:
            return Matrix(X._tile(rows, columns)) @ _with_parts(other.rows(columns))

        result = np.zeros((X.shape[0], other.shape[1]))
        for rows, _, part in over_tiles(of_tile, X.shape, X._cells.by_columns, other.shape[1]):
            result[rows] += part
        return result

    def _transposed_times(self, other: Matrix) -> Array:
        if isinstance(other, DenseMatrix):
            R = other.toarray(copy=False)
            is_quick = self._cells.by_columns or R.shape[1] not in _SLOW_IN_BLAS
            if is_quick and self._cells.suits_blas and self._shifts_afterwards:
                sums = product(self._cells.stored.T, R)
                sums *= self._scaling.scales[:, None]
                return minus_outer(sums, self._shifts, np.ones(len(R)) @ R)
            factors = R.T if self._row_factors is None else R.T * self._row_factors
            return np.ascontiguousarray(lazy_sums.products(self._cells, self._scaling, factors).T)

        def of_tile(rows: slice, columns: slice) -> Array:
            return Matrix(self._tile(rows, columns)).T @ _with_parts(other.rows(rows))

        result = np.zeros((self.shape[1], other.shape[1]))
        for _, columns, part in over_tiles(of_tile, self.shape, self._cells.by_columns, other.shape[1]):
            result[columns] += part
        return result

    @cached_property
    def _shifts(self) -> Array:
        """The matrix is the cells times the scales, less these."""
        return np.asarray(self._scaling.origins * self._scaling.scales + self._scaling.offsets)

    @cached_property
    def _shifts_afterwards(self) -> bool:
        """Whether a product can take the cells as they are stored, because shifting it costs hardly a digit."""
        if self._row_factors is not None or not self._cells.is_unchanged:
            return False
        weights, _, squares = self._known or self._moments(None)
        deviations = np.sqrt(squares / weights.sum())
        return bool(((np.abs(self._shifts) <= _NEAR_ZERO * deviations) | (deviations == 0)).all())

    def scaled(self, factors: Array) -> Matrix:
        if np.shape(factors) == (self.shape[0], 1):
            row_factors = factors[:, 0] * (1.0 if self._row_factors is None else self._row_factors)
            return self._like(self._cells, self._scaling, row_factors)
        factors, known = np.ravel(factors), self._known
        result = self._like(self._cells, self._scaling.times(factors), self._row_factors)
        result._known = known and _Moments(known.weights, known.means * factors, known.squares * factors**2)
        return result

    def minus(self, offsets: Array) -> Matrix:
        if self._row_factors is not None:
            return minus_product(self, np.ones((self.shape[0], 1)), offsets[None])
        result = self._like(self._cells, self._scaling.minus(offsets), None)
        result._known = self._known and self._known._replace(means=self._known.means - offsets)
        return result

    def means(self, weights: Array | None = None) -> Array:
        return self._moments(weights).means.copy() if self._row_factors is None else super().means(weights)

    def squared_norms(self, weights: Array | None = None) -> Array:
        if self._row_factors is not None:
            weights = self._row_factors**2 * (1.0 if weights is None else weights)
        if weights is not None and not (weights.min() >= 0 and weights.any()):  # there is no mean under such weights
            return self._like(self._cells, self._scaling, None)._sums_of_squares(weights, axis=0)
        weights, means, squares = self._moments(weights)
        with np.errstate(over="ignore", invalid="ignore"):
            return np.asarray(squares + weights.sum() * means**2)

    def _moments(self, weights: Array | None) -> _Moments:
        """The last are kept, so that one pass serves a check, the means, and the norms before and after centring."""
        weights, known = np.ones(self.shape[0]) if weights is None else np.array(weights, dtype=float), self._known
        if known is None or not np.array_equal(known.weights, weights):
            known = self._known = _Moments(weights, *lazy_sums.moments(self._cells, self._scaling, weights))
        return known

    def _sums_of_squares(self, weights: Array, axis: int) -> Array:
        sums = np.zeros(self.shape[1 - axis])
        for *place, tile in self.tiles():
            sums[place[1 - axis]] += np.tensordot(weights[place[axis]], np.square(tile, out=tile), (0, axis))
        return sums

    def _tile(self, rows: Array | slice, columns: Array | slice) -> Array:
        values = self._cells.part(rows, columns).read(self._scaling.of(columns))
        if self._row_factors is not None:
            values *= self._row_factors[rows, None]
        return np.asarray(values)

    def _view(self, rows: Array | slice, columns: Array | slice) -> InPlaceMatrix:
        row_factors = None if self._row_factors is None else self._row_factors[rows]
        return self._like(self._cells.part(rows, columns), self._scaling.of(columns), row_factors)

    def _part(self, rows: Array | slice, columns: Array | slice) -> Matrix:
        """A part is likely to be read many times. So it is copied if it is small, or if that widens no cell."""
        view, stored = self._view(rows, columns), self._cells.stored
        is_copied = stored.dtype == float or is_worth_a_copy(view.shape, stored.nbytes)
        return DenseMatrix(view.toarray()) if is_copied else view

    @staticmethod
    def _like(cells: LazyArray, scaling: Scaling, row_factors: Array | None) -> InPlaceMatrix:
        result = InPlaceMatrix(cells)
        result._scaling, result._row_factors = scaling, row_factors
        return result


class _Transposed(Matrix):
    is_sparse = False
    has_parts = False

    def __init__(self, values: InPlaceMatrix) -> None:
        self._X = values

    @staticmethod
    def holds(values: Any) -> bool:
        return False

    @property
    def shape(self) -> tuple[int, int]:
        return self._X.shape[::-1]

    def parts(self) -> Parts:
        return Parts(self.toarray())

    def toarray(self, copy: bool = True) -> Array:
        return self._X.toarray().T

    @property
    def T(self) -> Matrix:
        return self._X

    def take_columns(self, index: Array | slice) -> Matrix:
        return self._X._part(index, _ALL).T

    def n_entries(self, columns: Array) -> int:
        return self.shape[0] * len(columns)

    def __matmul__(self, other: Any) -> Array:
        if other is self._X:
            return _gram(lambda some: self._X._tile(some, _ALL).T, *self.shape)
        return _product(self._X._transposed_times, self.shape[1], other)

    def scaled(self, factors: Array) -> Matrix:
        return self._X.scaled(np.atleast_2d(factors).T).T

    def minus(self, offsets: Array) -> Matrix:
        return minus_product(self, np.ones((self.shape[0], 1)), offsets[None])

    def squared_norms(self, weights: Array | None = None) -> Array:
        return self._X._sums_of_squares(np.ones(self.shape[0]) if weights is None else weights, axis=1)


def _product(times: Callable[[Matrix], Array], depth: int, other: Any) -> Array:
    """Let a function of a `Matrix` with ``depth`` rows take any second factor, a vector included."""
    other = other if isinstance(other, Matrix) else Matrix(other)
    if other.shape[0] != depth:
        raise ValueError(f"The factors mismatch: the first has {depth} columns, and the second {other.shape[0]} rows.")
    return times(other) if len(other.shape) == 2 else times(Matrix(other.toarray(copy=False)[:, None]))[:, 0]


def _with_parts(X: Matrix) -> Matrix:
    return X if X.has_parts else DenseMatrix(X.toarray())


def _gram(columns_of: Callable[[slice], Array], m: int, depth: int) -> Array:
    """``A @ A.T`` for an A of the shape (m, depth), from runs of its columns."""
    result = np.zeros((m, m))
    for some in runs(depth, m, min(m, _DEPTH_FOR_BLAS)):
        columns = columns_of(some)
        result += product(columns, columns.T)
    return result
