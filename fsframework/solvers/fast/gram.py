"""The Gram matrix of the columns that working sets have used, kept for the training set."""

import numpy as np

from fsframework.aliases import Array
from fsframework.data.matrix import Matrix
from fsframework.objective import Objective
from fsframework.runtime.compiling import compiled


class GramStore:
    """Computes each weighted inner product of two columns once, while the store stays small."""

    def __init__(self, X: Matrix, weights: Array | None) -> None:
        self._X, self._weights = X, weights
        self._clear()

    def _clear(self) -> None:
        self._places = np.full(self._X.shape[1], -1)
        self._parts: list[Matrix] = []
        self._gram = np.empty((0, 0))
        self._size = 0

    def among(self, columns: Array, factor: float, padded: int) -> Array:
        """``factor`` times the Gram matrix of some columns, padded with zeros to a square of side ``padded``."""
        new = columns[self._places[columns] < 0]
        if len(new):
            if self._size > max(3 * len(columns), 1024):
                self._clear()
                new = columns
            self._extend(new)
        return _gather(self._gram, self._places[columns], factor, padded)

    def _extend(self, new: Array) -> None:
        old, size = self._size, self._size + len(new)
        if size > len(self._gram):
            capacity = min(size + max(size // 2, 64), len(self._places))
            self._gram, previous = np.empty((capacity, capacity)), self._gram
            self._gram[:old, :old] = previous[:old, :old]
        added = self._X.columns(new).weighted(self._weights)
        self._parts.append(added)
        start = 0
        for part in self._parts:
            block = added.T @ part
            self._gram[old:size, start : start + part.shape[1]] = block
            self._gram[start : start + part.shape[1], old:size] = block.T
            start += part.shape[1]
        self._places[new] = np.arange(old, size)
        self._size = size


def gram_store(objective: Objective) -> GramStore:
    """The store for the objective's X."""
    data = objective.data
    return data.cached(("gram", objective.X is data.X), lambda: GramStore(objective.X, data.sample_weight))


@compiled
def _gather(gram: Array, places: Array, factor: float, padded: int) -> Array:
    gathered = np.zeros((padded, padded))
    for a in range(len(places)):
        row = np.uintp(places[a])
        for b in range(len(places)):
            gathered[a, b] = factor * gram[row, np.uintp(places[b])]
    return gathered
