"""Weighted sums over the columns of a `LazyArray`: in one pass over the stored cells, or else tile by tile."""

from collections.abc import Callable, Iterator
from functools import reduce
from operator import iadd
from typing import Any

import numpy as np

from fsframework.base.aliases import Array
from fsframework.matrix.lazy_array import LazyArray
from fsframework.matrix.pieces import over_tiles
from fsframework.matrix.products import product
from fsframework.matrix.rules import Scaling
from fsframework.runtime.threads import thread_map

_THIN = 16  # factors, beyond which BLAS on tiles wins
_WORTH_A_PASS = 0.15  # the share of the cells in a pass that must be wanted
_CELLS_IN_A_JOB = 1 << 25


def products(cells: LazyArray, scaling: Scaling, factors: Array) -> Array:
    """``factors @ X``, where X is the cells after scaling."""
    from fsframework.matrix.lazy_kernels import GROUP, products_of_columns, products_of_rows

    r = len(factors)

    def of_tile(rows: slice, tile: Array) -> Array:
        return np.asarray(factors[:, rows] @ tile)

    if not 0 < r <= _THIN:
        return _by_tiles(of_tile, r, cells, scaling)
    whole_groups = factors if r == 1 else np.vstack([factors, np.zeros((-r % GROUP, len(cells)))])
    kernel = products_of_columns if cells.by_columns else products_of_rows
    sums = _in_one_pass(kernel, cells, [scaling.origins], whole_groups, len(whole_groups))[:r]
    with np.errstate(over="ignore", invalid="ignore"):
        sums *= scaling.scales
        if scaling.offsets.any():
            sums -= np.outer(factors.sum(axis=1), scaling.offsets)
    return _completed(sums, cells, scaling, of_tile)


def times(cells: LazyArray, W: Array) -> Array:
    """``X @ W`` for cells that are unchanged, as `products` of the stored array's transpose."""
    if cells.suits_blas:
        return product(cells.stored, W)
    transposed = LazyArray.of(cells.stored.T)[:, cells.rows].filled(np.zeros(len(cells)))  # other columns may have NaN
    factors = np.array([np.bincount(cells.rules.sources, column, len(transposed)) for column in W.T])
    return np.ascontiguousarray(products(transposed, Scaling.plain(len(cells)), factors).T)


def moments(cells: LazyArray, scaling: Scaling, weights: Array) -> tuple[Array, Array]:
    """The weighted mean of each scaled column, and its sum of squares about that mean."""
    from fsframework.matrix.lazy_kernels import moments_of_columns, moments_of_rows

    # About one of a column's own values, the squares lose few digits when the mean is taken out of them.
    pivots, total = cells[int(weights.argmax())], weights.sum()
    about_pivots = Scaling(pivots, scaling.scales, np.zeros(len(pivots)))
    kernel = moments_of_columns if cells.by_columns else moments_of_rows
    with np.errstate(over="ignore", invalid="ignore"):  # the caller looks for what is not finite
        sums = _in_one_pass(kernel, cells, [pivots, scaling.scales], weights[None], 2)
        firsts, seconds = _completed(
            sums, cells, about_pivots, lambda rows, tile: np.array([weights[rows] @ tile, weights[rows] @ tile**2])
        )
        means = (pivots - scaling.origins) * scaling.scales - scaling.offsets + firsts / total
        return means, np.maximum(seconds - firsts * (firsts / total), 0.0)


def _completed(sums: Array, cells: LazyArray, scaling: Scaling, of_tile: Callable[[slice, Array], Array]) -> Array:
    """Work out, from float64 tiles, the sums of the columns for which a pass has given nothing finite."""
    if not np.isfinite(sums).all():
        left = np.flatnonzero(~np.isfinite(sums).all(axis=0))
        sums[:, left] = _by_tiles(of_tile, len(sums), cells[:, left], scaling.of(left))
    return sums


def _by_tiles(of_tile: Callable[[slice, Array], Array], n_sums: int, cells: LazyArray, scaling: Scaling) -> Array:
    def of_place(rows: slice, columns: slice) -> Array:
        return of_tile(rows, cells.part(rows, columns).read(scaling.of(columns)))

    sums = np.zeros((n_sums, cells.shape[1]), order="F")
    for _, columns, part in over_tiles(of_place, cells.shape, cells.by_columns, n_sums):
        sums[:, columns] += part
    return sums


def _in_one_pass(kernel: Any, cells: LazyArray, by_column: list[Array], factors: Array, n_sums: int) -> Array:
    """The kernel's sums for each column. They are NaN where it cannot serve, or would mostly read unwanted cells."""
    (n, d), (sources, fills, lows, highs) = cells.stored.shape, cells.rules
    is_served = (lows == -np.inf) & (highs == np.inf)
    if not cells.by_columns:  # a stored column is read once, so for one column only
        readers = np.full(d, -1)
        readers[sources[is_served]] = np.flatnonzero(is_served)
        is_served &= readers[sources] == np.arange(len(sources))
    served = slice(None) if is_served.all() else np.flatnonzero(is_served)
    sources, by_column = sources[served], [values[served] for values in (fills, *by_column)]
    if len(cells) * len(sources) <= _WORTH_A_PASS * n * (len(sources) if cells.by_columns else d):
        return np.full((n_sums, cells.shape[1]), np.nan)
    factors = np.array([np.bincount(cells.rows, factor, n) for factor in factors])  # zero in the rows that are left out
    if cells.by_columns:
        found = _pass_over_columns(kernel, cells, [sources, *by_column], factors, n_sums)
    else:
        by_stored_column = [np.bincount(sources, values, d) for values in by_column]
        found = _pass_over_rows(kernel, cells, by_stored_column, factors, n_sums).take(sources, axis=1)
    if is_served.all():
        return found
    sums = np.full((n_sums, cells.shape[1]), np.nan)
    sums[:, served] = found
    return sums


def _pass_over_columns(kernel: Any, cells: LazyArray, by_column: list[Array], factors: Array, n_sums: int) -> Array:
    def job(some: slice) -> Array:
        own = [values[some] for values in by_column]
        out = np.zeros((n_sums, len(own[0])))
        kernel(cells.lines, cells.least, *own, factors, out)
        return out

    return np.hstack(list(_jobs(job, len(by_column[0]), len(cells.stored))))


def _pass_over_rows(kernel: Any, cells: LazyArray, by_column: list[Array], factors: Array, n_sums: int) -> Array:
    def job(some: slice) -> Array:
        out = np.zeros((n_sums, cells.stored.shape[1]))
        kernel(cells.lines[some], cells.least, *by_column, np.ascontiguousarray(factors[:, some]), out)
        return out

    return reduce(iadd, _jobs(job, *cells.stored.shape))


def _jobs(job: Callable[[slice], Array], count: int, length: int) -> Iterator[Array]:
    """The results for runs of ``count`` lines of ``length`` cells. The runs do not depend on the number of threads."""
    step = max(_CELLS_IN_A_JOB // length, 1)
    some = [slice(start, start + step) for start in range(0, count, step)]
    return map(job, some) if len(some) == 1 else thread_map(job, some, "Reading X", _THIN * count * length)
