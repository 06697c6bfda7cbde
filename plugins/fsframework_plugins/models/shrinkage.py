"""How strong a ridge the correlations among the features call for."""

import numpy as np

from fsframework import Array, Data
from fsframework.extend import best_first
from fsframework_plugins.models.targets import leading_directions

_STRONGEST = 300
_CAUTION = 2.0  # the features were picked on these very rows
_LEAST, _MOST = 0.3, 16.0


def ridge_factor(data: Data, candidates: Array) -> float:
    """The share of chance in the strongest candidates' correlations given the targets, over the share that is real.

    A ridge of n times this shrinks those correlations as Ledoit and Wolf's rule does. If they are all chance, a model
    does best to weigh each feature alone. If they are real, it gains by using one feature to correct another.
    """
    weights = np.ones(data.n_samples) if data.sample_weight is None else data.sample_weight
    X, Y = data.centered()[0], data.residual_targets()
    norms = np.sqrt(data.squared_norms(centered=True)[candidates])
    pulls = (X.T @ (Y.T * weights).T)[candidates] / norms[:, None]
    strongest = best_first((pulls**2).sum(axis=1))[:_STRONGEST]
    columns, directions = (
        X.columns(candidates[strongest]).weighted(data.sample_weight),
        leading_directions(pulls[strongest]),
    )
    explained, targets = pulls[strongest] @ directions, Y @ directions
    precision = np.linalg.pinv((targets.T * weights) @ targets, 1e-9, hermitian=True)
    within = (columns.T @ columns) / np.outer(norms[strongest], norms[strongest]) - explained @ precision @ explained.T
    deviations = np.sqrt(within.diagonal().clip(1e-9))
    correlations = np.triu(within / np.outer(deviations, deviations), 1)
    n_free = data.total_weight - 1 - np.linalg.matrix_rank(precision, hermitian=True)
    by_chance = len(strongest) * (len(strongest) - 1) / 2 / max(n_free, 1)
    real = (correlations**2).sum() - by_chance
    return float(np.clip(_CAUTION * by_chance / real, _LEAST, _MOST)) if real > 0 else _MOST
