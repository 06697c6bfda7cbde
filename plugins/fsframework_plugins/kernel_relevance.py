"""How much a Gaussian-kernel model would gain from each feature. It sees interactions that linear models miss."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fsframework import Array, Count, Data, InputError, Matrix, Positive, Scorer, hookimpl

_COLUMNS_AT_ONCE = 2048
_SCRAMBLE = 37.0


@dataclass
class KernelRelevance(Scorer):
    """The rate at which a Gaussian process's likelihood rises as a feature's share of the distances grows.

    The kernel is ``exp(-distance^2 / (bandwidth * mean squared distance))``. Its cost is cubic in the rows, so the
    model is fitted on up to ``max_blocks`` blocks of ``block_size`` rows that are spread evenly over the data.
    """

    honors_weights = True
    honors_covariates = True

    bandwidth: Positive = 0.4
    ridge: Positive = 0.3
    block_size: Count = 700
    max_blocks: Count = 3

    def score(self, data: Data) -> Array:
        scores = np.zeros(data.n_features)
        scores[data.usable] = self.score_among(data, np.flatnonzero(data.usable))
        return scores

    def score_among(self, data: Data, features: Array) -> Array:
        variances = data.squared_norms(centered=True)[features] / data.total_weight
        if data.blocks is None:
            return self._slopes(data, features, None, float(variances.sum()))
        # A category enters as one column, the effect of its levels. What they fit by chance is discounted.
        mixing, places = _one_column_each(data, features)
        parts, shares, trust = data.blocks.parts[features], data.blocks.shares[features], data.blocks.trust[features]
        slopes = self._slopes(data, features, mixing, float(variances @ parts))[places]
        is_single = data.blocks.categories[features] < 0
        of_noise = min(np.median(slopes[is_single]), 0.0) if is_single.any() else 0.0
        return np.where(is_single, slopes, (of_noise + trust * (slopes - of_noise)) * parts / shares)

    def _slopes(self, data: Data, features: Array, mixing: Any, total_variance: float) -> Array:
        """Of some columns, or of their product with a sparse matrix."""
        blocks = data.cached(("row_blocks", self.block_size, self.max_blocks), lambda: self._row_blocks(data))
        gamma, slopes = 1 / (2 * self.bandwidth * total_variance), []
        for X, Y, weights in blocks:
            X, noise = X.columns(features), np.maximum(self.ridge / weights, 1e-8)
            X = X if mixing is None else Matrix(X @ mixing)
            # Single precision halves the time, and errs far less than dealing rows into blocks does, unless the
            # system is ill-conditioned or its entries are tiny. One block keeps the ties that symmetry implies.
            is_single = len(blocks) > 1 and len(Y) / noise.min() < 2e4 and self.bandwidth >= 0.2
            upper = _slope_matrix(X, Y, noise, gamma, np.float32 if is_single else np.float64)
            slopes.append(4 * gamma * self.ridge * _column_forms(X, upper))
        # On a small share of the rows the scores are noisy, and should count for less beside a model of all rows.
        return np.asarray(sum(slopes) * float(sum(weights.sum() for *_, weights in blocks) / data.total_weight))

    def _row_blocks(self, data: Data) -> list[tuple[Matrix, Array, Array]]:
        """Deal the distinct rows out in an order that depends on neither positions nor the names of classes."""
        X = data.centered()[0]
        weights = data.weights_or_ones
        order = _row_order(data, weights)
        random = np.random.default_rng(0)
        prints = np.c_[X @ random.standard_normal(data.n_features), data.Y @ random.standard_normal(data.n_targets)][
            order
        ]
        firsts = np.flatnonzero(np.r_[True, (np.abs(np.diff(prints, axis=0)) > 1e-9 * prints.std(axis=0)).any(axis=1)])
        rows, weights = order[firsts], np.add.reduceat(weights[order], firsts)
        count = -(-len(rows) // self.block_size)
        hands = [
            slice(first * count // min(count, self.max_blocks), None, count)
            for first in range(min(count, self.max_blocks))
        ]
        Y = data.residual_targets()
        return [(X.rows(rows[hand]), Y[rows[hand]], weights[hand]) for hand in hands]


def _row_order(data: Data, weights: Array) -> Array:
    """By how well each row fits its targets, and then by keys that tell even the rows of a balanced design apart.

    The second key weighs each column by what the first says about it. Only the last depends on the columns' order.
    """
    X, Y = data.centered()[0], data.centered_targets()
    fit = _rounded(np.einsum("ij,ij->i", Y, X @ (X.T @ (Y.T * weights).T)))
    sizes = _rounded(X.T.squared_norms())
    scrambled = np.sin(_SCRAMBLE * (fit + np.sqrt(2) * sizes) + 1)
    refined = X @ (X.T @ (weights * scrambled))
    random = np.random.default_rng(0)
    last = X @ random.standard_normal(data.n_features) + Y @ random.standard_normal(data.n_targets)
    return np.lexsort([last, _rounded(refined), sizes, fit])


def _one_column_each(data: Data, features: Array) -> tuple[Any, Array]:
    """A sparse matrix that adds up each category's levels by their effects, and the column that each feature enters."""
    from scipy.sparse import csc_array

    assert data.blocks is not None
    categories, factors = data.blocks.categories, np.sqrt(data.blocks.parts)

    def of_levels() -> Array:
        X, Y = data.centered()[0], data.residual_targets()
        for category in np.unique(categories[categories >= 0]):
            levels = np.flatnonzero((categories == category) & data.usable)
            columns = X.columns(levels).weighted(data.sample_weight)
            pulls = columns.T @ Matrix(Y).weighted(data.sample_weight)
            effects = np.linalg.svd(pulls, full_matrices=False)[0][:, 0] if len(levels) else np.empty(0)
            factors[levels] = effects * np.sqrt(data.total_weight) / (np.linalg.norm(columns @ effects) or 1.0)
        return np.asarray(factors)

    places = np.unique(data.blocks.feature_keys(features), return_inverse=True)[1]
    return csc_array((data.cached("effects of levels", of_levels)[features], (np.arange(len(places)), places))), places


def _slope_matrix(X: Matrix, Y: Array, noise: Array, gamma: float, dtype: type) -> Array:
    """The upper triangular matrix whose quadratic form in a column is that feature's slope, up to a factor."""
    from scipy.linalg import blas, lapack

    cholesky, solve, invert = lapack.get_lapack_funcs(("potrf", "potrs", "potri"), dtype=dtype)
    products = X @ X.T
    halves = products.diagonal() / 2
    products -= halves[:, None]
    products -= halves
    kernel = np.multiply(products, 2 * gamma, out=np.empty(products.shape, dtype))
    if dtype is np.float32:  # products of smaller entries would be subnormal, and slow
        np.maximum(kernel, -20.0, out=kernel)
    system = np.exp(kernel, out=kernel).copy()
    np.einsum("ii->i", system)[:] += noise
    lower, failed = cholesky(system.T, lower=1, overwrite_a=1)
    if failed and dtype is np.float32:
        return _slope_matrix(X, Y, noise, gamma, np.float64)
    if failed:
        raise InputError("The kernel of kernel_relevance cannot be factorised. Raise its ridge.")
    size = np.abs(Y).max() or 1.0
    dual = solve(lower, Y / size, lower=1)[0]
    # The gain in fit, less what noise would gain. Only one triangle of that symmetric matrix is formed.
    inverse, fit = invert(lower, lower=1, overwrite_c=1)[0], np.vdot(dual, Y / size) / len(Y)
    half = blas.get_blas_funcs("syrk", dtype=dtype)(1.0, dual, -fit, inverse, lower=1, overwrite_c=1).T
    half *= kernel
    # The slope is -gamma ridge sum_ik pairs_ik (x_i - x_k)^2, which a Laplacian turns into one product.
    half = np.multiply(half, size * size, out=products, dtype=float)
    np.einsum("ii->i", half)[:] -= (half.sum(axis=0) + half.sum(axis=1)) / 2
    return np.asarray(half)


def _column_forms(X: Matrix, upper: Array) -> Array:
    """``x' upper x`` for each column x, where the form ignores a constant that is added to x."""
    from scipy.linalg import blas

    forms = []
    for start in range(0, X.shape[1], _COLUMNS_AT_ONCE):
        columns = X.columns(slice(start, start + _COLUMNS_AT_ONCE)).parts().values
        if X.is_sparse:
            forms.append(columns.T.multiply(Matrix(columns).T @ upper).sum(axis=1))
        else:
            forms.append(np.einsum("ij,ij->j", columns, blas.dtrmm(1.0, upper.T, columns.T, side=1, lower=1).T))
    return np.concatenate(forms)


def _rounded(key: Array) -> Array:
    return np.asarray(np.round(key / (np.abs(key).max() or 1.0), 9))


@hookimpl
def fsframework_terms() -> dict[str, type[Scorer]]:
    return {"kernel_relevance": KernelRelevance}
