"""How strong a ridge the correlations among the features call for."""

import numpy as np

from fsframework import Array, Data
from fsframework.extend import best_first
from fsframework_plugins.models.targets import leading_directions

_STRONGEST, _MOST_TARGETS = 300, 32
_CAUTION = 2.0  # the features were picked on these very rows
_LEAST, _MOST = 0.3, 16.0


def ridge_factor(data: Data, candidates: Array) -> float:
    """The strength of a ridge, in units of n, from the strongest candidates' correlations given the targets.

    If those are all chance, a model does best to weigh each feature alone. If they are real, it gains by using one
    feature to correct another.
    """
    weights = data.weights_or_ones
    X, Y = data.centered()[0], data.residual_targets()
    norms = np.sqrt(data.squared_norms(centered=True)[candidates])
    pulls = (X.T @ (Y.T * weights).T)[candidates] / norms[:, None]
    strongest = best_first((pulls**2).sum(axis=1))[:_STRONGEST]
    columns, directions = (
        X.columns(candidates[strongest]).weighted(data.sample_weight),
        leading_directions(pulls[strongest], _MOST_TARGETS),
    )
    explained, targets = pulls[strongest] @ directions, Y @ directions
    precision = np.linalg.pinv((targets.T * weights) @ targets, 1e-9, hermitian=True)
    within = (columns.T @ columns) / np.outer(norms[strongest], norms[strongest]) - explained @ precision @ explained.T
    deviations = np.sqrt(within.diagonal().clip(1e-9))
    correlations = within / np.outer(deviations, deviations)
    n_fitted = 1 + np.linalg.matrix_rank(precision, hermitian=True)
    n_fitted += 0 if data.adjustment is None else data.adjustment.basis.shape[1]
    n_free = max(data.total_weight - n_fitted, 1)
    factor = min(_by_all_pairs(correlations, n_free), _by_their_sum(correlations, explained, n_free))
    return float(np.clip(factor, _LEAST, _MOST))


def _by_all_pairs(correlations: Array, n_free: float) -> float:
    """The share of chance in the correlations over the share that is real, as in Ledoit and Wolf's shrinkage."""
    by_chance = len(correlations) * (len(correlations) - 1) / 2 / n_free
    real = float((np.triu(correlations, 1) ** 2).sum()) - by_chance
    return _CAUTION * by_chance / real if real > 0 else np.inf


def _by_their_sum(correlations: Array, effects: Array, n_free: float) -> float:
    """If the targets are a sum of the features, that sum varies less, given the targets, than its parts do.

    No single pair shows it. The share that is left is noise, and its odds are the ridge.
    """
    left = np.vdot(effects, correlations @ effects) / (np.vdot(effects, effects) or np.inf)
    left += _CAUTION * np.sqrt(2 / n_free)
    return float(left / (1 - left)) if left < 1 else np.inf
