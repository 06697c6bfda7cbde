"""Scores of single features."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fsframework import Array, Data, Matrix, Scorer, hookimpl
from fsframework.extend import require_memory

_PERFECT = 1e10  # Fisher's ratio for a feature whose spread within the classes is lost in rounding


def sparse_targets(data: Data) -> Any:
    """Y as a CSR array."""
    from scipy.sparse import csr_array

    def build() -> Any:
        rows, columns = np.divmod(np.flatnonzero(data.Y != 0), data.n_targets)
        return csr_array((data.Y[rows, columns], (rows, columns)), shape=data.Y.shape)

    return data.cached("sparse_targets", build)


def _weighted_targets(data: Data) -> Any:
    """Y times the sample weights: sparse if it holds many classes or labels, and otherwise dense."""
    if data.task in ("regression", "survival"):  # centred, so that a large mean costs no digits
        Y = data.centered_targets()
    else:
        Y = sparse_targets(data) if data.n_targets > 32 else data.Y
    return Y if data.sample_weight is None else Y * data.sample_weight[:, None]


def _dense(product: Any) -> Array:
    return np.asarray(product.toarray() if hasattr(product, "toarray") else product)


def _feature_sums(data: Data) -> Array:
    """The d x r sums of centred features times targets."""
    X, Y = data.centered()[0], _weighted_targets(data)
    return X.T @ (Y if isinstance(Y, np.ndarray) else Matrix(Y))


def _covariance_divisor(data: Data) -> float:
    return data.total_weight - 1 if data.total_weight >= 2 else data.total_weight


def label_dependence(data: Data, normalize: bool) -> tuple[Array, Array]:
    """The r x r squared covariances of the targets, and the factor that was applied to each variance."""

    def build() -> tuple[Array, Array]:
        require_memory(10 * data.n_targets**2, f"The dependence between {data.n_targets:,} labels")
        weighted = _weighted_targets(data)
        plain = weighted if data.sample_weight is None else weighted * (1 / data.sample_weight[:, None])
        totals = weighted.sum(axis=0)
        sums = _dense(weighted.T @ plain) - np.outer(totals, totals) / data.total_weight
        variances = sums.diagonal() / data.total_weight
        varies = variances > 1e-14 * variances.max()
        factors = (
            np.divide(1.0, variances, out=np.zeros(len(varies)), where=varies) if normalize else np.ones(len(varies))
        )
        return (sums / _covariance_divisor(data)) ** 2 * np.outer(factors, factors), factors

    return data.cached(("label_dependence", normalize), build)


@dataclass
class HSIC(Scorer):
    """SIF's semantic score: a feature's dependence on each label, weighted by the dependence between labels."""

    honors_weights = True
    honors_covariates = True

    normalize: bool = False

    def score(self, data: Data) -> Array:
        # With linear kernels, HSIC is the squared covariance.
        between_labels, factors = label_dependence(data, self.normalize)
        on_labels = (_feature_sums(data) / _covariance_divisor(data)) ** 2 * factors
        return np.asarray(np.linalg.norm(on_labels @ between_labels, axis=1))


@dataclass
class Fisher(Scorer):
    """The variance between classes over that within them. For multi-label data, the sum over the labels."""

    needs_classes = True
    honors_weights = True
    honors_covariates = True

    def score(self, data: Data) -> Array:
        sizes = _weighted_targets(data).sum(axis=0)
        if data.task == "multilabel":  # each label against its absence
            sizes = sizes * (1 - sizes / data.total_weight)
        between = _feature_sums(data) ** 2 / np.where(sizes > 1e-12 * data.total_weight, sizes, np.inf)
        if data.task == "classes":
            between = between.sum(axis=1, keepdims=True)
        total = data.squared_norms(centered=True)[:, None]
        within = total - between
        imperfect = within * _PERFECT > total
        return np.asarray(np.divide(between, within, out=np.full(between.shape, _PERFECT), where=imperfect).sum(axis=1))


@hookimpl
def fsframework_terms() -> dict[str, type[Scorer]]:
    return {"hsic": HSIC, "fisher": Fisher}
