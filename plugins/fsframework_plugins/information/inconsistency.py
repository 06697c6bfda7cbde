"""How far each instance's labels are from those of its neighbours, without any n x n matrix."""

import threading
from collections.abc import Callable
from typing import Any

import numpy as np

from fsframework import Array, Data
from fsframework.extend import padded_zeros, thread_map
from fsframework_plugins.scorers import label_dependence, sparse_targets

_TILE = 1024
_BLOCK = 4096
_BAND = 128


def inconsistency(data: Data, normalize: bool) -> Array:
    """The l2 norm of each row of ``Q = (SP)(SP)' - PP'``, where ``P = Y C`` and S is the affinity between rows."""

    def build() -> Array:
        from scipy.linalg import lapack

        from fsframework_plugins.information.affinity_kernels import label_terms

        # With F = SY and N = CC, row i of Q is F N f_i - Y N y_i, so its norm needs only r x r matrices.
        F, Y, C = _smoothed_labels(data), sparse_targets(data), label_dependence(data, normalize)[0]
        if data.n_targets == 2 and (data.Y.sum(axis=1) == 1).all():
            C = np.eye(2)  # two classes depend on each other alike, which would make P constant and Q zero
        N, r = C @ C.T, data.n_targets
        blocks = [slice(start, start + _BLOCK) for start in range(0, len(F), _BLOCK)]
        work = 2.0 * len(F) * r * r
        grams = thread_map(lambda rows: (F[rows].T @ F[rows], Y[rows].T @ F[rows]), blocks, "Comparing labels", work)
        FF, YF = np.zeros((r, r)), np.zeros((r, r))
        for first, second in grams:
            FF += first
            YF += second
        products = [(FF, True), (YF, False), ((Y.T @ Y).toarray(), True)]
        smooth, mixed, plain = thread_map(lambda item: _sandwich(N, *item), products, "Comparing labels", 12.0 * r**3)
        # A pivoted triangular root makes f' smooth f cheap: it ends where the rest is lost in rounding.
        upper, pivots, rank, _ = lapack.dpstrf(smooth, tol=0.0)
        root = np.triu(upper[:rank])
        labels = _csr_arrays(Y)[:2]

        def squared_norms(rows: slice) -> Array:
            total = label_terms(*labels, rows.start, F[rows], mixed, plain)
            pivoted = F[rows].take(pivots - 1, axis=1)
            for band in range(0, rank, _BAND):
                part = pivoted[:, band:] @ root[band : band + _BAND, band:].T
                total += np.einsum("ij,ij->i", part, part)
            return np.asarray(total)

        squared = np.concatenate(list(thread_map(squared_norms, blocks, "Comparing labels", work)))
        return np.asarray(np.sqrt(np.maximum(squared, 0.0)))

    return data.cached(("inconsistency", normalize), build)


def _sandwich(N: Array, middle: Array, symmetric: bool) -> Array:
    """``N middle N``. Of a symmetric result, only the upper triangle is right."""
    left = N @ middle
    if not symmetric:
        return np.asarray(left @ N)
    result = np.zeros(N.shape)
    for band in range(0, len(N), _BAND):
        result[band : band + _BAND, band:] = left[band : band + _BAND] @ N[:, band:]
    return result


def _csr_arrays(matrix: Any) -> tuple[Array, Array, Array]:
    return (
        matrix.indptr.astype(np.intp),
        matrix.indices.astype(np.uint32),
        np.ascontiguousarray(matrix.data, dtype=float),
    )


def _inner_products(data: Data) -> tuple[Array, Callable[[slice], Callable[[int, Array], object]]]:
    """The rows' squared norms, and for a panel of rows a function that fills tiles of products with it."""
    from scipy.sparse import csr_array

    from fsframework_plugins.information.affinity_kernels import WIDTH, sparse_product

    X = data.centered()[0]
    if not X.is_sparse:
        dense = X.toarray(copy=False)

        def dense_panel(rows: slice) -> Callable[[int, Array], object]:
            panel = np.zeros((data.n_features, WIDTH))
            panel[:, : len(dense[rows])] = dense[rows].T
            return lambda first, tile: np.matmul(dense[first : first + len(tile)], panel, out=tile)

        return np.einsum("ij,ij->i", dense, dense), dense_panel

    scaled = csr_array(X.parts().values)  # distances ignore centring
    arrays = _csr_arrays(scaled)

    def sparse_panel(rows: slice) -> Callable[[int, Array], object]:
        part = scaled[rows].tocoo()
        present, places = np.unique(part.col, return_inverse=True)
        positions = np.full(data.n_features, -1, dtype=np.int32)
        positions[present] = np.arange(len(present))
        panel = padded_zeros(len(present) + 1, WIDTH)
        panel[places, part.row] = part.data
        return lambda first, tile: sparse_product(*arrays, first, positions, panel, tile, False)

    return scaled.power(2).sum(axis=1), sparse_panel


def _smoothed_labels(data: Data) -> Array:
    """SY, where ``S_ij`` is ``exp(-|z_i - z_j|^2 / sigma^2)`` off the diagonal, with rows that sum to 1."""
    from scipy.sparse import hstack

    from fsframework_plugins.information.affinity_kernels import WIDTH, affinities, sparse_product

    n, r = data.Y.shape
    bandwidth = 2 * data.centered()[0].squared_norms().sum() / (n - 1)  # the mean over distinct rows
    norms, panel_of = _inner_products(data)
    Y = hstack([sparse_targets(data), np.ones((n, 1))], format="csr")  # the last column gathers the row sums
    tiles = [(first, _csr_arrays(Y[first : first + _TILE].T.tocsr())) for first in range(0, n, _TILE)]
    everyone = np.arange(_TILE, dtype=np.int32)
    smoothed, own = np.empty((n, r)), threading.local()

    def smooth(start: int) -> None:
        rows = slice(start, start + WIDTH)
        fill, count = panel_of(rows), len(norms[rows])
        if not hasattr(own, "buffers"):
            own.buffers = padded_zeros(_TILE, WIDTH), padded_zeros(r + 1, WIDTH)
        buffer, sums = own.buffers
        shifts = np.zeros(WIDTH)
        shifts[:count] = norms[rows] / bandwidth
        for _ in range(2):
            largest = np.full(WIDTH, -np.inf)
            for first, labels in tiles:
                tile = buffer[: n - first]
                fill(first, tile)
                affinities(tile, norms[first:], shifts, 1 / bandwidth, start - first, largest)
                sparse_product(*labels, 0, everyone, tile, sums, first > 0)
            if largest[:count].min() > -500:
                break
            shifts += largest  # an outlier's affinities underflow, so repeat relative to its nearest row
        smoothed[rows] = (sums[:r, :count] / sums[r, :count]).T

    list(thread_map(smooth, range(0, n, WIDTH), "Comparing instances", 40.0 * n * n))
    return smoothed
