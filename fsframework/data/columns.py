"""Column statistics: ranges, z-scores and copies."""

from collections.abc import Iterator
from itertools import accumulate
from typing import Any

import numpy as np

from fsframework.base.aliases import Array
from fsframework.matrix.in_place import in_place
from fsframework.matrix.interface import Matrix
from fsframework.matrix.lazy_array import LazyArray, as_array
from fsframework.matrix.pieces import runs
from fsframework.matrix.storage import is_sparse, is_worth_a_copy

_THIN = 0.1  # the share of non-zero entries below which a dense matrix is handled as a sparse one
_WORTH_COMPACTING = 100_000
_ALWAYS_AFFORDABLE = 1_000_000  # non-zero entries
_SUMMABLE = 1e-280, 1e280  # the ranges of columns whose products can be summed before they are scaled
_LAST_BITS = 4  # units in the last place


def column_ranges(values: Any) -> tuple[Array, Array]:
    """The least and the greatest value of each column of a dense or sparse matrix.

    Values that differ only in their last bits count as equal.
    """
    if isinstance(values, LazyArray):
        lowest, highest = np.full(values.shape[1], np.inf), np.full(values.shape[1], -np.inf)
        for _, columns, tile in in_place(values).tiles():
            lowest[columns] = np.minimum(lowest[columns], tile.min(axis=0))
            highest[columns] = np.maximum(highest[columns], tile.max(axis=0))
    elif is_sparse(values):
        lowest, highest = (extremes.toarray().ravel() for extremes in (values.min(axis=0), values.max(axis=0)))
    else:
        lowest, highest = values.min(axis=0), values.max(axis=0)
    dtype = values.stored.dtype if isinstance(values, LazyArray) else values.dtype
    rounding = _LAST_BITS * np.finfo(dtype).eps if dtype.kind == "f" and dtype.itemsize > 2 else 0.0
    lowest, highest = lowest.astype(float), highest.astype(float)
    return lowest, np.where(np.isclose(highest, lowest, rtol=rounding, atol=0), lowest, highest)


def compact(values: Any) -> Any:
    """A large dense matrix that is mostly zeros as a CSC array, on which everything is faster. Any other as it is.

    An entry of a CSC array takes the room of twelve int8 cells. So a narrow type needs more zeros, if it is large.
    """
    if is_sparse(values) or values.size < _WORTH_COMPACTING:
        return values
    most = min(_THIN * values.size, max(_THIN * values.nbytes / 8, _ALWAYS_AFFORDABLE))
    by_columns = values.by_columns if isinstance(values, LazyArray) else values.flags.f_contiguous
    count, length = values.shape[::-1] if by_columns else values.shape

    def pieces() -> Iterator[Array]:
        for some in runs(count, length):
            yield as_array(values[:, some]).T if by_columns else as_array(values[some])

    if any(so_far > most for so_far in accumulate(np.count_nonzero(piece != 0) for piece in pieces())):
        return values
    from scipy.sparse import vstack

    lines = vstack([_compressed(piece) for piece in pieces()], format="csr")
    return with_short_indices(lines.T if by_columns else lines.tocsc())


def _compressed(rows: Array) -> Any:
    """As a CSR array, several times faster than SciPy makes one."""
    from scipy.sparse import csr_array

    places = np.flatnonzero(rows != 0)
    starts = np.searchsorted(places, np.arange(len(rows) + 1) * rows.shape[1])
    return with_short_indices(csr_array((rows.take(places).astype(float), places % rows.shape[1], starts), rows.shape))


def with_short_indices(values: Any) -> Any:
    """Give a CSC array 32-bit indices if they suffice, so that kernels are compiled for one type only."""
    if max(values.nnz, *values.shape) < 2**31:
        values.indices, values.indptr = (part.astype(np.int32, copy=False) for part in (values.indices, values.indptr))
    return values


def z_scores(values: Any, weights: Array | None, lowest: Array, highest: Array) -> Matrix:
    """Centre and scale the columns (population deviation) without writing to the values. Constant ones become zero."""
    # Dividing by the range first keeps the squares of very large or very small values finite.
    ranges = np.where(lowest < highest, highest - lowest, np.inf)
    if is_sparse(values):
        scaled = values.astype(float, copy=True)
        counts = np.diff(scaled.indptr)
        scaled.data -= np.repeat(np.where(counts == scaled.shape[0], lowest, 0.0), counts)
        scaled.data /= np.repeat(ranges, counts)
        centered = Matrix(scaled).minus(Matrix(scaled).means(weights))
        scaled, ones, means = centered.parts()
        deviations = _deviations(centered, weights)
        scaled.data /= np.repeat(deviations, np.diff(scaled.indptr))
        return Matrix(scaled, ones, means / deviations)
    is_summable = _SUMMABLE[0] < ranges.min() and (highest - lowest).max() < _SUMMABLE[1]
    if is_summable and not is_worth_a_copy(values.shape):
        X = in_place(values).minus(lowest).scaled(1 / ranges[None])
        centered = X.minus(X.means(weights))
        return centered.scaled(1 / _deviations(centered, weights)[None])
    scaled = np.subtract(values, lowest, dtype=float)
    scaled /= ranges
    scaled -= Matrix(scaled).means(weights)
    scaled /= _deviations(Matrix(scaled), weights)
    return Matrix(scaled)


def _deviations(centered: Matrix, weights: Array | None) -> Any:
    total = centered.shape[0] if weights is None else weights.sum()
    deviations = np.sqrt(centered.squared_norms(weights) / total)
    return np.where(deviations > 0, deviations, 1.0)


def fingerprints(X: Matrix) -> Array:
    """Equal columns have equal random projections. Unequal ones almost surely differ in one of four."""
    return X.T @ np.random.default_rng(0).standard_normal((X.shape[0], 4))


def first_copies(prints: Array, candidates: Array, signed: bool) -> Array:
    """Of the candidates, those whose fingerprints equal no earlier candidate's to nine digits."""
    prints = prints[candidates]
    if signed:
        prints *= np.where(prints[:, :1] < 0, -1.0, 1.0)
    order = np.argsort(prints[:, 0], kind="stable")
    prints = prints[order]
    differs = np.abs(np.diff(prints, axis=0)).max(axis=1) > 1e-9 * np.abs(prints[1:]).max(axis=1)
    starts = np.flatnonzero(np.concatenate([[True], differs]))
    return np.asarray(candidates[np.minimum.reduceat(order, starts)])
