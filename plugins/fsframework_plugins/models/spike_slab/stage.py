"""The stage that selects at a false discovery rate."""

from dataclasses import dataclass
from typing import Annotated

from annotated_types import Ge, Gt, Lt

from fsframework import Array, Count, Data, Ranking, Stage

_MOST_TARGETS = 200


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
        # These load numba, which listing the plugins must not.
        from fsframework_plugins.models.spike_slab.posterior import Sampling
        from fsframework_plugins.models.spike_slab.selecting import ranking_of

        sampling = Sampling(self.n_chains, self.max_sweeps, self.max_effects, self.random_state, self.n_jobs)
        return ranking_of(data, chosen, self.fdr, sampling)
