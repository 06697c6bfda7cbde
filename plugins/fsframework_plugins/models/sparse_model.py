"""Rank features by the row norms of one sparse model."""

from dataclasses import dataclass

import numpy as np

from fsframework import Array, Data, Objective, Ranking, Solution, best_first
from fsframework_plugins.models.model_stage import ModelStage, solution_diagnostics

# As fractions of alpha's maximum: the first alpha, the factor by which it falls, and the last.
FIRST_RATIO, FALL, LAST_RATIO = 0.2, 0.7, 0.003


@dataclass(kw_only=True)
class SparseModel(ModelStage):
    """Fit one sparse model and rank by row norm. By default, alpha falls until enough rows are active."""

    def select(self, data: Data, chosen: Array, budget: int) -> Ranking:
        objective, solution = self._fit(data, chosen, budget)
        norms, entering = self.ranking_keys(objective, solution)
        order = best_first(objective.data.usable, norms, entering)
        diagnostics = solution_diagnostics(solution) | {
            "entering_alpha": np.where(np.isinf(entering), np.nan, entering)
        }
        return Ranking(order, norms, solution.weights, norms == 0, diagnostics)

    def solved_objective(self, data: Data, chosen: Array, budget: int) -> Objective:
        return self._fit(data, chosen, budget)[0]

    def _fit(self, data: Data, chosen: Array, budget: int) -> tuple[Objective, Solution]:
        objective = self.objective(data)
        if self.alpha is not None or objective.sparsity.vanishes:
            return objective, self.solve(objective, None)
        # The solutions so far are kept with the data, so a search over k walks down the path only once.
        key = ("path", self.identity(ignore="share"))
        largest, start = data.cached((key, "top"), objective.alpha_max)
        path: list[Solution] = data.cached(key, list)
        wanted = min(budget, int(objective.data.usable.sum() - objective.data.usable[chosen].sum()))
        ratio, step = self.alpha_ratio or FIRST_RATIO, 0
        while True:
            objective = objective.with_(alpha=ratio * largest)
            if step == len(path):
                path.append(self.solve(objective, path[-1] if path else start))
            active = len(np.setdiff1d(path[step].support, chosen))
            if self.alpha_ratio is not None or active >= wanted or ratio <= LAST_RATIO:
                return objective, path[step]
            ratio, step = max(ratio * FALL, LAST_RATIO), step + 1
