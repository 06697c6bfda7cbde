"""The value that an empty cell gets: its column's median, or for a missing genotype call the mean."""

from typing import Any

import numpy as np

from fsframework.base.aliases import Array
from fsframework.data.features import Features
from fsframework.matrix.in_place import InPlaceMatrix
from fsframework.matrix.lazy_array import LazyArray
from fsframework.matrix.pieces import runs

_DECIMALS = 10  # of a mean, so that rounding errors do not make a constant column vary


def are_calls(values: Any) -> bool:
    """Whether these are genotypes: whole numbers with a code for a call that has failed."""
    return isinstance(values, LazyArray) and values.least > -np.inf


def fillings(table: Features, columns: Array, weights: Array | None = None) -> Array:
    """For some columns. One without any value gets 0."""
    if are_calls(table.values):
        return _means(table.values[:, columns], np.ones(table.shape[0]) if weights is None else weights)
    result = np.empty(len(columns))
    for some in runs(len(columns), table.shape[0]):
        result[some] = _medians(table.dense_columns(columns[some]), weights)
    return result


def _means(calls: LazyArray, weights: Array) -> Array:
    sums, with_ones = (InPlaceMatrix(calls.filled(np.full(calls.shape[1], fill))).T @ weights for fill in (0.0, 1.0))
    called = weights.sum() - (with_ones - sums)
    return np.asarray(np.divide(sums, called, out=np.zeros(len(sums)), where=called > 0).round(_DECIMALS))


def _medians(cells: Array, weights: Array | None = None) -> Array:
    """Of each column, or 0 if it is empty. A whole-number weight counts as repeats of its row."""
    if weights is None:
        rising, counts = np.sort(cells, axis=0), np.count_nonzero(~np.isnan(cells), axis=0)
        middle = [(counts - 1) // 2, counts // 2]
    else:
        order = np.argsort(cells, axis=0)
        rising = np.take_along_axis(cells, order, axis=0)
        below = (~np.isnan(rising) * weights[order]).cumsum(axis=0)
        middle = [(below >= below[-1] / 2).argmax(axis=0), (below > below[-1] / 2).argmax(axis=0)]
    return np.asarray(np.nan_to_num(np.take_along_axis(rising, np.array(middle), axis=0).mean(axis=0)))
