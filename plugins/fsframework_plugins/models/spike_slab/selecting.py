"""Sample the model on a training set, and say what can be claimed."""

import warnings

import numpy as np

from fsframework import Array, Data, InputError, Ranking
from fsframework.extend import best_first
from fsframework_plugins.models.spike_slab.claims import likely_sets, q_values
from fsframework_plugins.models.spike_slab.design import Design, design_of
from fsframework_plugins.models.spike_slab.posterior import AGREEMENT, Posterior, Sampling, sample_posterior

_LEVEL_OF_SETS = 0.9  # without a rate


def ranking_of(data: Data, chosen: Array, fdr: float | None, sampling: Sampling) -> Ranking:
    """With ``fdr``, it has a count."""
    design, posterior = data.cached(("spike_slab", sampling, chosen.tobytes()), lambda: _sample(data, chosen, sampling))
    probabilities = posterior.samples.sum(axis=0) / posterior.samples.shape[0]
    order, q = best_first(probabilities, posterior.promise), q_values(probabilities)
    is_claimed = np.zeros(len(q), dtype=bool) if fdr is None else q <= fdr
    level, is_given = _LEVEL_OF_SETS if fdr is None else 1 - fdr, np.isin(np.arange(len(q)), chosen)
    return Ranking.of_choices(
        data,
        order,
        probabilities if data.encoding is None else probabilities[data.encoding.owners],
        count=None if fdr is None else int(is_claimed.sum()),
        probabilities=np.where(is_given, np.nan, probabilities),
        q_values=np.where(is_given, np.nan, q),
        sets=likely_sets(design, posterior.samples, is_claimed | (probabilities >= level), level),
        diagnostics={
            "notes": design.notes,
            "chains_agree": posterior.error <= AGREEMENT,
            "chain_error": posterior.error,
            "n_sweeps": posterior.n_sweeps,
            "expected_effects": float(probabilities.sum()),
        },
    )


def _sample(data: Data, chosen: Array, sampling: Sampling) -> tuple[Design, Posterior]:
    design = design_of(data, chosen)
    posterior = sample_posterior(design, data.table.shape[1], sampling)
    if posterior.samples.sum(axis=1).max() == sampling.max_effects < len(np.unique(design.owners)):
        raise InputError(
            f"The data show {sampling.max_effects} or more effects. Raise spike_slab.max_effects, which costs time."
        )
    if posterior.error > AGREEMENT:
        from sklearn.exceptions import ConvergenceWarning

        warnings.warn(
            f"The chains do not agree after {posterior.n_sweeps:,} sweeps: a probability has a standard error of "
            f"{posterior.error:.2f}, so another seed may claim other features. Raise spike_slab.max_sweeps.",
            ConvergenceWarning,
            stacklevel=2,
        )
    return design, posterior
