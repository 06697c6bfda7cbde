"""The stage that selects at a false discovery rate."""

import warnings
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from annotated_types import Ge, Gt, Lt

from fsframework import Array, Count, Data, InputError, Ranking, Stage
from fsframework.extend import best_first
from fsframework_plugins.models.spike_slab.claims import likely_sets, q_values
from fsframework_plugins.models.spike_slab.design import Design, design_of
from fsframework_plugins.models.spike_slab.posterior import AGREEMENT, Posterior, sample_posterior

_MOST_TARGETS = 200
_LEVEL_OF_SETS = 0.9  # without a rate


@dataclass(kw_only=True)
class SpikeSlab(Stage):
    """Rank features by the probability that they have an effect. With ``fdr``, take those that can be claimed."""

    honors_covariates = True
    honors_offset = True

    fdr: Annotated[float, Gt(0), Lt(1)] | None = None
    n_chains: Annotated[int, Ge(2)] = 4
    max_sweeps: Count = 40_000
    max_effects: Count = 500
    random_state: Annotated[int, Ge(0)] = 0
    n_jobs: int | None = None

    @property
    def chooses_count(self) -> bool:
        return self.fdr is not None

    def refusals(self, data: Data) -> list[str]:
        reasons = super().refusals(data)
        if data.n_targets > _MOST_TARGETS:
            reasons.append(f"The {self.label} takes at most {_MOST_TARGETS} classes or targets, not {data.n_targets}.")
        return reasons

    def select(self, data: Data, chosen: Array, budget: int) -> Ranking:
        key = "spike_slab", self.identity(ignore="fdr"), chosen.tobytes()
        design, posterior = data.cached(key, lambda: self._sample(data, chosen))
        probabilities = posterior.samples.sum(axis=0) / posterior.samples.shape[0]
        order, q = best_first(probabilities, posterior.promise), q_values(probabilities)
        is_claimed = np.zeros(len(q), dtype=bool) if self.fdr is None else q <= self.fdr
        level = _LEVEL_OF_SETS if self.fdr is None else 1 - self.fdr
        ranking = Ranking.of_choices(
            data, order, probabilities if data.encoding is None else probabilities[data.encoding.owners]
        )
        ranking.count = None if self.fdr is None else int(is_claimed.sum())
        ranking.sets = likely_sets(design, posterior.samples, is_claimed | (probabilities >= level), level)
        is_given = np.isin(np.arange(len(q)), chosen)
        ranking.probabilities, ranking.q_values = (np.where(is_given, np.nan, each) for each in (probabilities, q))
        ranking.diagnostics = {
            "chains_agree": posterior.error <= AGREEMENT,
            "chain_error": posterior.error,
            "n_sweeps": posterior.n_sweeps,
            "expected_effects": float(probabilities.sum()),
        }
        return ranking

    def _sample(self, data: Data, chosen: Array) -> tuple[Design, Posterior]:
        design = design_of(data, chosen)
        limits = self.n_chains, self.max_sweeps, self.max_effects
        posterior = sample_posterior(design, data.table.shape[1], *limits, self.random_state, self.n_jobs)
        if posterior.samples.sum(axis=1).max() == self.max_effects < len(np.unique(design.owners)):
            raise InputError(
                f"The data show {self.max_effects} or more effects. Raise spike_slab.max_effects, which costs time."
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
