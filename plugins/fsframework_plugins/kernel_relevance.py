"""How much a Gaussian-kernel model would gain from each feature. It sees interactions that linear models miss."""

from dataclasses import dataclass

import numpy as np

from fsframework import Array, Count, Data, Matrix, Positive, Scorer, hookimpl

_COLUMNS_AT_ONCE = 2048


@dataclass
class KernelRelevance(Scorer):
    """The rate at which a Gaussian process's likelihood rises as a feature's share of the distances grows.

    The kernel is ``exp(-distance^2 / (bandwidth * mean squared distance))``. Its cost is cubic in the rows, so the
    model is fitted on up to ``max_blocks`` blocks of ``block_size`` rows that are spread evenly over the data.
    """

    honors_weights = True

    bandwidth: Positive = 0.4
    ridge: Positive = 0.3
    block_size: Count = 700
    max_blocks: Count = 3

    def score(self, data: Data) -> Array:
        scores = np.zeros(data.n_features)
        scores[data.usable] = self.score_among(data, np.flatnonzero(data.usable))
        return scores

    def score_among(self, data: Data, features: Array) -> Array:
        from scipy.linalg import blas, lapack

        blocks = data.cached(("row_blocks", self.block_size, self.max_blocks), lambda: self._row_blocks(data))
        variances = data.cached(
            "variances", lambda: data.centered()[0].squared_norms(data.sample_weight) / data.total_weight
        )
        gamma = 1 / (2 * self.bandwidth * variances[features].sum())
        parts = [slice(start, start + _COLUMNS_AT_ONCE) for start in range(0, len(features), _COLUMNS_AT_ONCE)]
        scores = np.zeros(len(features))
        for X, Y, weights in blocks:
            X = X.columns(features)
            kernel = X @ X.T
            halves = kernel.diagonal() / 2
            kernel -= halves[:, None]
            kernel -= halves
            kernel *= 2 * gamma
            system = np.exp(kernel, out=kernel).copy()
            np.einsum("ii->i", system)[:] += np.maximum(self.ridge / weights, 1e-8)
            lower = lapack.dpotrf(system.T, lower=1, overwrite_a=1)[0]
            dual = lapack.dpotrs(lower, Y, lower=1)[0]
            # The gain in fit, less what noise would gain. Only the lower triangle of that symmetric matrix is formed.
            inverse = lapack.dpotri(lower, lower=1, overwrite_c=1)[0]
            half = blas.dsyrk(1.0, dual, -np.vdot(dual, Y) / len(Y), inverse, lower=1, overwrite_c=1).T
            half *= kernel
            # The slope is -gamma ridge sum_ik pairs_ik (x_i - x_k)^2, which a Laplacian turns into one product.
            np.einsum("ii->i", half)[:] -= (half.sum(axis=0) + half.sum(axis=1)) / 2
            for part in parts:
                columns = X.columns(part).toarray()
                product = blas.dtrmm(1.0, half.T, columns.T, side=1, lower=1).T
                scores[part] += 4 * gamma * self.ridge * np.einsum("ij,ij->j", columns, product)
        # On a small share of the rows the scores are noisy, and should count for less beside a model of all rows.
        return scores * float(sum(weights.sum() for *_, weights in blocks) / data.total_weight)

    def _row_blocks(self, data: Data) -> list[tuple[Matrix, Array, Array]]:
        """Deal the distinct rows out in an order that depends on neither positions nor the names of classes."""
        X = data.centered()[0]
        weights = np.ones(data.n_samples) if data.sample_weight is None else data.sample_weight
        means = np.average(data.Y, axis=0, weights=weights)
        size = X @ np.ones(data.n_features)
        leaning = (weights * size) @ data.Y - means * (weights @ size)
        order = np.lexsort([_rounded(X.T.squared_norms()), _rounded(size), _rounded(data.Y @ leaning)])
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
        return [(X.rows(rows[hand]), data.Y[rows[hand]] - means, weights[hand]) for hand in hands]


def _rounded(key: Array) -> Array:
    return np.asarray(np.round(key / (np.abs(key).max() or 1.0), 9))


@hookimpl
def fsframework_terms() -> dict[str, type[Scorer]]:
    return {"kernel_relevance": KernelRelevance}
