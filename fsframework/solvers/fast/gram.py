"""The columns that working sets have used, and their Gram matrix, kept for the training set."""

from dataclasses import dataclass, field

import numpy as np

from fsframework.base.aliases import Array
from fsframework.matrix.interface import Matrix
from fsframework.matrix.products import product
from fsframework.problem.objective import Objective
from fsframework.runtime.compiling import compiled

_LARGEST_WHOLE = 4000
_COLUMNS_PER_PASS = 12  # columns of the Gram matrix that BLAS computes in the time of one thin pass over X


class GramStore:
    """Copies each column once, and computes each weighted inner product once, while the store stays small."""

    def __init__(self, X: Matrix, weights: Array | None) -> None:
        self._X, self._weights = X, weights
        self._places = np.full(X.shape[1], -1)
        self._order = np.empty(0, dtype=np.intp)
        self._gram, self._dense = np.empty((0, 0)), np.empty((0, X.shape[0]))
        self._held: Matrix
        self._passes, self.is_complete = 0, False

    def weigh_completion(self, r: int, passes_ahead: int) -> None:
        """Count one pass over X for r targets. Compute the whole matrix once that costs less than such passes."""
        self._passes += 1
        (n, d), spared = self._X.shape, _COLUMNS_PER_PASS * -(-r // 8) * max(self._passes, passes_ahead)
        if not (self.is_complete or self._X.is_sparse) and d <= min(n / 2, 2 * spared, _LARGEST_WHOLE):
            X = self._X.weighted(self._weights)
            self._gram, self._dense, self._held, self.is_complete = X.T @ X, self._dense[:0].copy(), self._X, True
            self._places = self._order = np.arange(d)

    def gram_times(self, W: Array) -> Array:
        """The product of the complete matrix with W."""
        return product(self._gram, W)

    def among(self, columns: Array, factor: float, padded: int) -> Array:
        """``factor`` times the Gram matrix of some columns, padded with zeros to a square of side ``padded``."""
        new = columns[self._places[columns] < 0]
        if len(new):
            if len(self._order) > max(3 * len(columns), 1024):
                self._places[:], self._order, new = -1, self._order[:0], columns
            self._extend(new)
        return _gather(self._gram, self._places[columns], factor, padded)

    def times(self, columns: Array, rows: Array) -> Array:
        """The product of columns that `among` has just been asked for with their rows of W."""
        places = self._places[columns]
        spread = np.zeros((places.max(initial=0) + 1, rows.shape[1]))
        spread[places] = rows
        return self._held.columns(slice(len(spread))) @ spread

    def _extend(self, new: Array) -> None:
        old, size = len(self._order), len(self._order) + len(new)
        self._places[new], self._order = np.arange(old, size), np.concatenate([self._order, new])
        if size > len(self._gram):
            capacity = min(size + max(size // 2, 64), len(self._places))
            self._gram, previous = np.empty((capacity, capacity)), self._gram
            self._gram[:old, :old] = previous[:old, :old]
            if not self._X.is_sparse:
                self._dense, previous = np.empty((capacity, self._X.shape[0])), self._dense
                self._dense[:old] = previous[:old]
        if self._X.is_sparse:
            self._held = self._X.columns(self._order)
        else:
            _copy_columns(self._X.toarray(copy=False), new, self._dense[old:size])
            self._held = Matrix(self._dense[:size].T)
        added = self._held.columns(slice(old, size)).weighted(self._weights)
        self._gram[old:size, old:size] = added.T @ added
        if old:
            block = self._held.columns(slice(old)).T @ added.weighted(self._weights)
            self._gram[:old, old:size], self._gram[old:size, :old] = block, block.T


@dataclass
class GramStores:
    """The workspace's record of the stores for X and for the centred X."""

    by_matrix: dict[Matrix, GramStore] = field(default_factory=dict)


def gram_store(objective: Objective) -> GramStore:
    """The store for the objective's X."""
    data = objective.data
    stores = data.workspace.record(GramStores).by_matrix
    if objective.fit.X not in stores:
        stores[objective.fit.X] = GramStore(objective.fit.X, data.sample_weight)
    return stores[objective.fit.X]


@compiled
def _copy_columns(X: Array, columns: Array, out: Array) -> None:
    n = len(X)
    height = n if X.strides[0] < X.strides[1] else 16  # a few rows at a time if X is stored by rows
    for top in range(0, n, height):
        for a in range(len(columns)):
            j = np.uintp(columns[a])
            for i in range(np.uintp(top), np.uintp(min(top + height, n))):
                out[a, i] = X[i, j]


@compiled
def _gather(gram: Array, places: Array, factor: float, padded: int) -> Array:
    gathered = np.zeros((padded, padded))
    for a in range(len(places)):
        row = np.uintp(places[a])
        for b in range(len(places)):
            gathered[a, b] = factor * gram[row, np.uintp(places[b])]
    return gathered
