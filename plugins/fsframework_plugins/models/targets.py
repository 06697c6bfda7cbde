"""Put several targets on one scale, and find the mixtures of them that features explain."""

import numpy as np

from fsframework import Array, Data

_FULL_CLASS = 4.0  # rows
_LEAST_TRUST = 0.01


def target_scales(data: Data) -> Array:
    """The deviation of each class, label or real-valued output.

    A class or label of very few rows gets a larger one, and counts less: its mean is mostly its rows' noise.
    """
    data = data if data.offset is None or data.task != "regression" else data.with_targets(data.Y - data.offset)
    deviations = np.sqrt(np.average(data.centered_targets() ** 2, axis=0, weights=data.sample_weight))
    if data.task in ("classes", "multilabel"):
        sizes = data.Y.sum(axis=0) if data.sample_weight is None else data.sample_weight @ data.Y
        trust = np.clip((sizes - 1) / (_FULL_CLASS - 1), _LEAST_TRUST, 1.0)
        deviations /= np.sqrt(trust / trust.max())
    return np.where(np.ptp(data.Y, axis=0) > 0, deviations, 1.0)


def leading_directions(products: Array, most: int) -> Array:
    """From the products of some columns with r targets: the unit mixtures of the targets with the largest ones."""
    from scipy.linalg import eigh

    r = products.shape[1]
    return np.asarray(eigh(products.T @ products, subset_by_index=[max(r - most, 0), r - 1])[1][:, ::-1])


def normal_scores(Y: Array, weights: Array) -> Array:
    """For each value, the quantile of a normal distribution at its rank within its column. Ties share one."""
    from scipy.special import ndtri

    scores = np.empty(Y.shape)
    for target, values in enumerate(Y.T):
        places = np.unique(values, return_inverse=True)[1]
        shares = np.bincount(places, weights) / weights.sum()
        scores[:, target] = ndtri((shares.cumsum() - shares / 2).clip(1e-12, 1 - 1e-12))[places]
    return scores
