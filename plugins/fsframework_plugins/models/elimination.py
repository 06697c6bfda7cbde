"""Rank features by the order in which a refitted model lets them go."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, TypeAlias

import numpy as np
from annotated_types import Gt, Lt

from fsframework import (
    Array,
    Count,
    Data,
    FastSolver,
    Objective,
    Ranking,
    Regularizer,
    Solution,
    Sparsity,
    best_first,
    progress,
    solve_quadratic,
)
from fsframework_plugins.models.model_stage import ModelStage, solution_diagnostics

Share: TypeAlias = Annotated[float, Gt(0), Lt(1)]
_DEFAULT_ALPHA_RATIO = 0.05


@dataclass(kw_only=True)
class Elimination(ModelStage):
    """Recursive elimination: refit, drop the rows of least norm, and repeat down to one feature."""

    sparsity: Sparsity | str | dict[str, Any] = "none"
    regularizers: Sequence[Regularizer | str | dict[str, Any]] = ({"name": "ridge", "per_sample": True},)
    drop: Share = 0.3
    fine_drop: Share = 0.1
    fine_below: Count = 200

    def select(self, data: Data, chosen: Array, budget: int) -> Ranking:
        objective = self.solved_objective(data, chosen, budget)
        chosen = chosen[objective.data.usable[chosen]]
        # The order does not depend on the budget, so a search over k eliminates only once.
        key = "elimination", self.identity(ignore="share"), chosen.tobytes()
        order, scores = data.cached(key, lambda: self.eliminate(objective, chosen))
        final = self.solve(restricted(objective, np.r_[chosen, order[:budget]]), None)
        scores = scores.copy()
        scores[chosen] = final.row_norms[chosen]
        copies = np.flatnonzero(~objective.data.usable)
        return Ranking(np.r_[order, copies], scores, final.weights, final.row_norms == 0, solution_diagnostics(final))

    def solved_objective(self, data: Data, chosen: Array, budget: int) -> Objective:
        objective = self.objective(data)
        if self.alpha is not None or objective.sparsity.vanishes:
            return objective
        return objective.with_(alpha=(self.alpha_ratio or _DEFAULT_ALPHA_RATIO) * objective.alpha_max()[0])

    def eliminate(self, objective: Objective, chosen: Array) -> tuple[Array, Array]:
        """The usable features, last to go first. A score is the largest row norm dropped so far."""
        live = np.setdiff1d(np.flatnonzero(objective.data.usable), chosen)
        sizes = [len(live)]
        while sizes[-1] > 0:
            share = self.drop if sizes[-1] > self.fine_below else self.fine_drop
            sizes.append(sizes[-1] - max(int(share * sizes[-1]), 1))
        order, norms = live.copy(), np.zeros(len(live))
        direct = objective.is_quadratic and isinstance(self.solver, FastSolver)
        solution: Solution | None = None
        weights = np.zeros((objective.data.n_features, objective.data.n_targets))
        with progress("Eliminating features", len(sizes) - 1) as advance:
            for size in sizes[:-1]:
                live = np.sort(order[:size])
                rows = np.r_[live, chosen]
                if direct:
                    weights[rows] = solve_quadratic(objective, rows, weights[rows], 1e-7)
                    keys = [np.linalg.norm(weights[live], axis=1)]
                else:
                    step = restricted(objective, rows)
                    solution = self.solve(step, solution)
                    keys = [key[live] for key in self.ranking_keys(step, solution)]
                places = best_first(*keys)
                order[:size], norms[:size] = live[places], keys[0][places]
                advance()
        scores = np.zeros(objective.data.n_features)
        scores[order] = np.maximum.accumulate(norms[::-1])[::-1]
        return order, scores


def restricted(objective: Objective, rows: Array) -> Objective:
    """The objective with every other row pinned at zero. Its graphs stay those of all the features."""
    pinned = np.ones(objective.data.n_features, dtype=bool)
    pinned[rows] = False
    return objective.with_(pinned=pinned)
