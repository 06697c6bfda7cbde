"""Rank features by the order in which a refitted model lets them go."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, TypeAlias

import numpy as np
from annotated_types import Gt, Lt

from fsframework import Array, Count, Data, Fraction, NonNegative, Ranking, Regularizer, Scorer, Solution, Sparsity
from fsframework.extend import FastSolver, Objective, best_first, linear_method, progress, solve_quadratic
from fsframework_plugins.models.model_stage import ModelStage, feature_weights, solution_diagnostics
from fsframework_plugins.models.near_copies import near_copies

Share: TypeAlias = Annotated[float, Gt(0), Lt(1)]
_DEFAULT_ALPHA_RATIO = 0.05
_ALIKE = 0.9
_DIRECT_TOL = 1e-7


@dataclass(kw_only=True)
class Elimination(ModelStage):
    """Recursive elimination: refit, drop the rows of least norm, and repeat down to one feature."""

    sparsity: Sparsity | str | dict[str, Any] = "none"
    regularizers: Sequence[Regularizer | str | dict[str, Any]] = ({"name": "ridge", "per_sample": True},)
    drop: Share = 0.3
    fine_drop: Share = 0.1
    fine_below: Count = 200
    memory: Fraction = 0.0
    protect: bool = False
    balance_targets: bool = False
    scorer: Scorer | str | dict[str, Any] | None = None
    scorer_below: Count = 5000
    model_weight: NonNegative = 20.0

    def select(self, data: Data, chosen: Array, budget: int) -> Ranking:
        objective = self.solved_objective(data, chosen, budget)
        in_model = chosen[objective.data.usable[chosen]]
        # The order does not depend on the budget, so a search over k eliminates only once.
        key = "elimination", self.identity(ignore="share"), chosen.tobytes()
        order, scores = data.cached(key, lambda: self.eliminate(objective, in_model))
        final = self.solve(restricted(objective, np.r_[in_model, order[:budget]]), None)
        final.weights, scores = feature_weights(objective, final), scores.copy()
        scores[chosen] = final.row_norms[chosen]
        copies = np.flatnonzero(~objective.data.usable)
        if self.balance_targets:  # report on the scale of the caller's targets
            final.weights, final.intercept = (part * _target_scales(data) for part in (final.weights, final.intercept))
        return Ranking(np.r_[order, copies], scores, final.weights, final.row_norms == 0, solution_diagnostics(final))

    def solved_objective(self, data: Data, chosen: Array, budget: int) -> Objective:
        if self.balance_targets and data.task != "multilabel":
            given = data
            data = given.cached("balanced", lambda: given.with_targets(given.Y / _target_scales(given)))
        objective = self.objective(data)
        if self.alpha is not None or objective.sparsity.vanishes:
            return objective
        return objective.with_(alpha=(self.alpha_ratio or _DEFAULT_ALPHA_RATIO) * self.largest_alpha(objective)[0])

    def eliminate(self, objective: Objective, chosen: Array) -> tuple[Array, Array]:
        """The usable features, last to go first. A score is the largest row norm dropped so far."""
        data = objective.data
        order = np.setdiff1d(np.flatnonzero(data.usable), chosen)
        sizes = [len(order)]
        while sizes[-1] > 0:
            share = self.drop if sizes[-1] > self.fine_below else self.fine_drop
            sizes.append(sizes[-1] - max(int(share * sizes[-1]), 1))
        groups = near_copies(objective, order, _ALIKE) if self.protect and len(order) else None
        decisive = _decisive_feature(data, order) if groups and objective.penalty_weights is None else -1
        solution: Solution | None = None
        weights = np.zeros((data.n_features, data.n_targets))
        standing, scores, entering = np.zeros((3, data.n_features))
        with progress("Eliminating features", len(sizes) - 1) as advance:
            for size in sizes[:-1]:
                live = np.sort(order[:size])
                rows = np.r_[live, chosen]
                free, is_solved = np.r_[rows, objective.floating], False
                if type(self.solver) is FastSolver and (method := linear_method(objective, free, self.solver.avoid)):
                    weights[free], is_solved = solve_quadratic(objective, free, weights[free], _DIRECT_TOL, method)
                if not is_solved:
                    step = restricted(objective, rows)
                    solution = self.solve(step, solution)
                    weights, entering = solution.weights.copy(), self.ranking_keys(step, solution)[1]
                    if size == sizes[0]:
                        self.warn_if_empty(step, solution)
                scores[live] = np.linalg.norm(weights[live] if groups is None else groups.pool(weights, live), axis=1)
                standing[live] = self.memory * standing[live] + self._importance(objective, live, rows, scores[live])
                # Without sparsity, penalty weights act here. A feature of weight zero goes last.
                protected = 2 * (objective.row_weights[live] == 0) + (live == decisive)
                order[:size] = live[best_first(protected, standing[live], entering[live])]
                advance()
        scores[order] = np.maximum.accumulate(scores[order][::-1])[::-1]
        return order, scores

    def _importance(self, objective: Objective, live: Array, rows: Array, norms: Array) -> Array:
        """Squared row norms, blended with the scorer's opinion, in units of their mean size."""
        importance = norms**2
        if isinstance(self.scorer, Scorer) and len(live) <= self.scorer_below:
            if self.scorer.is_outdated("score_among"):
                opinion = self.scorer.scores(objective.data)[live]
            else:
                opinion = self.scorer.score_among(objective.data, rows)[: len(live)]
            # A feature that dominates the others can get a very low slope, which must not outvote the model.
            opinion = np.maximum(opinion, np.quantile(opinion, 0.15))
            # kappa |w|^2 / 2 is on the scale of the objective, so the model counts for more as rows are added.
            # It is divided by the number of survivors, as a feature's share of the distances is in a kernel.
            importance = self.model_weight / len(live) * objective.fit.kappa[live] / 2 * importance + opinion
        if objective.sparsity.vanishes and objective.penalty_weights is not None:
            penalties = np.where(objective.row_weights[live] > 0, objective.row_weights[live], 1.0) ** 2
            importance = np.where(importance > 0, importance / penalties, importance * penalties)
        return np.asarray(importance / (np.abs(importance).mean() or 1.0))


def _decisive_feature(data: Data, candidates: Array) -> int:
    """The feature that alone explains most of the targets' variance, if that is over a half. Otherwise -1."""
    weights = np.ones(data.n_samples) if data.sample_weight is None else data.sample_weight
    X, Y = data.centered()[0], data.centered_targets()
    weighted = Y * weights[:, None]
    explained = ((X.T @ weighted)[candidates] ** 2).sum(axis=1) / data.squared_norms(centered=True)[candidates]
    best = best_first(explained)[0]
    return int(candidates[best]) if explained[best] > np.vdot(weighted, Y) / 2 else -1


def _target_scales(data: Data) -> Array:
    """The deviation of each class or real-valued output. Rare labels are too noisy to scale up, and get 1."""
    if data.task == "multilabel":
        return np.ones(data.n_targets)
    deviations = np.sqrt(np.average(data.centered_targets() ** 2, axis=0, weights=data.sample_weight))
    return np.where(np.ptp(data.Y, axis=0) > 0, deviations, 1.0)


def restricted(objective: Objective, rows: Array) -> Objective:
    """The objective with every other row pinned at zero. Its graphs stay those of all the features."""
    pinned = np.ones(objective.data.n_features, dtype=bool)
    pinned[rows] = pinned[objective.floating] = False
    return objective.with_(pinned=pinned)
