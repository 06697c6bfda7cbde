"""Votes of the nearest training rows, in which rows at the same distance count alike."""

from typing import Any

import numpy as np
from scipy import sparse

from fsframework.base.aliases import Array
from fsframework.matrix.interface import Matrix
from fsframework.matrix.product_kernels import Compressed, places
from fsframework.runtime.compiling import compiled
from fsframework.runtime.threads import thread_map

_DISTANCES_AT_ONCE = 1 << 21
_LEAST_ROWS_AT_ONCE = 32
_TIE = 1e-11  # squared distances that differ by less than this share of the squared lengths are equal


class Electorate:
    """Training rows, each with a weight and the 0/1 labels that it votes for."""

    def __init__(self, X: Any, labels: Array, weights: Array, n_neighbors: int) -> None:
        # Distances come from inner products, which lose digits far from the origin.
        self._center = None if sparse.issparse(X) else np.median(X, axis=0)
        self._rows = self._centered(X)
        self._labels = sparse.csr_array(labels, dtype=float)
        self._weights, self._n_neighbors = weights, n_neighbors

    def shares(self, X: Any = None) -> Array:
        """For each row of X and each label, the share of the neighbours' votes that the label gets.

        Rows that tie for the last places divide those places among them. Without X, each training row asks the others.
        """
        queries = self._rows if X is None else self._centered(X)
        (m, d), n = queries.shape, self._rows.shape[0]
        norms, query_norms = self._rows.T.squared_norms(), queries.T.squared_norms()
        shares, step = np.zeros((m, self._labels.shape[1])), max(_DISTANCES_AT_ONCE // n, _LEAST_ROWS_AT_ONCE)
        own_rows = np.arange(m) if X is None else np.full(m, -1)
        voters = norms, Compressed.of(self._labels), self._weights, self._n_neighbors

        def count(start: int) -> None:
            part = slice(start, start + step)
            products = np.ascontiguousarray(queries.rows(part) @ self._rows.T)
            _count_votes(products, query_norms[part], own_rows[part], *voters, shares[part])

        list(thread_map(count, range(0, m, step), "Finding neighbours", m * n * d))
        return shares

    def _centered(self, X: Any) -> Matrix:
        if self._center is None:
            return Matrix(sparse.csr_array(X))
        return Matrix((X.toarray() if sparse.issparse(X) else X) - self._center)


@compiled
def _count_votes(
    products: Array,
    query_norms: Array,
    own_rows: Array,
    norms: Array,
    labels: Compressed,
    weights: Array,
    k: int,
    shares: Array,
) -> None:
    nearest = np.empty(k)
    for query in range(len(products)):
        distances = products[query]
        for i in range(len(norms)):
            distances[i] = query_norms[query] + norms[i] - 2 * distances[i]
        if own_rows[query] >= 0:
            distances[own_rows[query]] = np.inf
        for place in range(k):
            nearest[place] = np.inf
        for distance in distances:  # insertion keeps the k least in order
            place = k - 1
            if distance < nearest[place]:
                while place > 0 and distance < nearest[place - 1]:
                    nearest[place] = nearest[place - 1]
                    place -= 1
                nearest[place] = distance
        margin = _TIE * (query_norms[query] + abs(nearest[k - 1]))
        inner, outer = nearest[k - 1] - margin, nearest[k - 1] + margin
        n_nearer = n_within = 0
        for distance in distances:
            n_nearer += distance < inner
            n_within += distance <= outer
        tied_share, total = (k - n_nearer) / (n_within - n_nearer), 0.0
        for i in range(len(norms)):
            if distances[i] <= outer:
                vote = weights[i] * (1.0 if distances[i] < inner else tied_share)
                total += vote
                for p in places(labels, i):
                    shares[query, labels.indices[p]] += vote
        for label in range(shares.shape[1]):
            shares[query, label] /= total
