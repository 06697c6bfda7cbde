"""Rank features by the order in which a refitted model lets them go."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from typing import Annotated, Any, cast

import numpy as np
from annotated_types import Gt, Lt

from fsframework import (
    Array,
    Count,
    Data,
    Fraction,
    Loss,
    NonNegative,
    Ranking,
    Regularizer,
    Scorer,
    Solution,
    Sparsity,
)
from fsframework.extend import FastSolver, Objective, Point, best_first, linear_method, progress, solve_quadratic
from fsframework_plugins.models.model_stage import ModelStage, feature_weights, solution_diagnostics
from fsframework_plugins.models.near_copies import near_copies
from fsframework_plugins.models.shrinkage import ridge_factor
from fsframework_plugins.models.targets import target_scales
from fsframework_plugins.models.voting import Vote

type Share = Annotated[float, Gt(0), Lt(1)]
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
    adapt: bool = False
    memory: Fraction = 0.0
    protect: bool = False
    balance_targets: bool = False
    scorer: Scorer | str | dict[str, Any] | None = None
    scorer_below: Count = 5000
    scorer_again: Fraction = 1.0
    model_weight: NonNegative = 20.0

    def select(self, data: Data, chosen: Array, budget: int) -> Ranking:
        objective = self.solved_objective(data, chosen, budget)
        rows, choices = objective.data, objective.data.choices
        in_model = rows.rows_for(chosen)[rows.usable[rows.rows_for(chosen)]]
        # The order does not depend on the budget, so a search over k eliminates only once.
        key = "elimination", self.identity(ignore="share"), chosen.tobytes()
        order, scores = data.cached(key, lambda: self.eliminate(objective, in_model))
        final = self._refit(objective, np.r_[in_model, choices.columns(order[:budget])])
        scores = rows.by_feature(scores, np.maximum).copy()
        scores[chosen] = final.row_norms[chosen]
        # Copies come after the rest, and features with an infinite penalty weight after those.
        others = np.setdiff1d(np.arange(len(choices)), order)
        order = np.r_[order, others[np.argsort(choices.largest(rows.usable)[others], kind="stable")]]
        return Ranking.of_choices(data, order, scores, *self._report(data, final))

    def refit(self, data: Data, features: Array) -> Ranking:
        objective = self.solved_objective(data, features, 0)
        final = self._refit(objective, objective.data.rows_for(features))
        return Ranking(features, None, *self._report(data, final))

    def _refit(self, objective: Objective, rows: Array) -> Solution:
        final = self.solve(restricted(objective, rows[objective.data.usable[rows]]), None)
        final.weights = feature_weights(objective, final)
        return final

    def _report(self, data: Data, final: Solution) -> tuple[Array, Array, dict[str, Any]]:
        """The weights on the scale of the caller's targets, the features without any, and the diagnostics."""
        if self._balances(data):
            scales = target_scales(data)
            final.weights, final.intercept = final.weights * scales, final.intercept * scales
        return final.weights, final.row_norms == 0, solution_diagnostics(final)

    def solved_objective(self, data: Data, chosen: Array, budget: int) -> Objective:
        if self._balances(data):
            data = _balanced(data)
        objective = self.objective(data)
        if self.alpha is not None or objective.sparsity.vanishes:
            return objective
        return objective.with_(alpha=(self.alpha_ratio or _DEFAULT_ALPHA_RATIO) * self.largest_alpha(objective)[0])

    def _balances(self, data: Data) -> bool:
        """Rare labels are too noisy to scale up, and a loss for classes, counts or times has a scale of its own."""
        loss = cast(Loss, self.loss).for_task(data.task)
        return self.balance_targets and data.task != "multilabel" and not (loss.implies_task or loss.needs_classes)

    def eliminate(self, objective: Objective, chosen: Array) -> tuple[Array, Array]:
        """The features or groups, last to go first, and each row's score: the largest norm dropped so far."""
        data, choices = objective.data, objective.data.choices
        is_candidate = data.usable & objective.free
        is_candidate[chosen] = False
        order, candidates = np.flatnonzero(choices.largest(is_candidate)), np.flatnonzero(is_candidate)
        sizes = [len(order)]
        while sizes[-1] > 0:
            share = self.drop if sizes[-1] > self.fine_below else self.fine_drop
            sizes.append(sizes[-1] - max(int(share * sizes[-1]), 1))
        # Pooling would move weight from one group of features to another.
        pools, working = self.protect and len(order) and not data.has_given_groups, self._working_data(objective)
        objective, factor = self._adapted(objective, working)
        scorer = cast(Scorer | None, self.scorer)
        vote = Vote(objective, working, scorer, self.scorer_below, self.scorer_again, self.model_weight, factor)
        adjusted = objective if data.adjustment is None else objective.with_(data=data.adjusted())
        copies = near_copies(adjusted, candidates, _ALIKE) if pools else None
        # Without sparsity, penalty weights act here. A feature of weight zero goes last.
        protected = 2 * (objective.row_weights == 0)
        if copies and objective.penalty_weights is None:
            protected += np.arange(data.n_features) == _decisive_feature(working.adjusted(), candidates)
        protected = choices.largest(protected * is_candidate)
        solution: Solution | None = None
        weights = np.zeros((data.n_features, data.n_targets))
        (standing, norms, entering), scores = np.zeros((3, data.n_features)), np.zeros(len(choices))
        with progress("Eliminating features", len(sizes) - 1) as advance:
            for size in sizes[:-1]:
                left = np.sort(order[:size])
                live = np.sort(choices.columns(left))
                live = live[is_candidate[live]]
                rows = np.r_[live, chosen]
                free, is_solved = np.r_[rows, objective.floating], False
                free = free[objective.free[free]]
                if type(self.solver) is FastSolver and (method := linear_method(objective, free, self.solver.avoid)):
                    weights[free], is_solved = solve_quadratic(objective, free, weights[free], _DIRECT_TOL, method)
                if not is_solved:
                    step = restricted(objective, rows)
                    solution = self.solve(step, solution)
                    weights, entering = solution.weights.copy(), self.ranking_keys(step, solution)[1]
                    if size == sizes[0]:
                        self.warn_if_empty(step, solution)
                norms[live] = np.linalg.norm(weights[live] if copies is None else copies.pool(weights, live), axis=1)
                importance = vote.importance(live, rows, norms[live])
                standing[live] = self.memory * standing[live] + importance
                scores[left] = np.sqrt(data.choice_scores(norms**2, is_candidate, left[:0])[left])
                gains = data.choice_scores(standing, is_candidate, left)
                order[:size] = left[best_first(protected[left], gains[left], choices.largest(entering)[left])]
                advance()
        scores[order] = np.maximum.accumulate(scores[order][::-1])[::-1]
        of_rows = np.zeros(data.n_features)
        np.maximum.at(of_rows, choices.members, scores[choices.owners])
        return order, of_rows * is_candidate

    def _adapted(self, objective: Objective, working: Data) -> tuple[Objective, float]:
        """The objective with the regularizers as strong as the data call for, and the factor on their strength."""
        candidates = np.setdiff1d(np.flatnonzero(objective.data.usable & objective.free), objective.data.keep)
        if not (self.adapt and len(candidates)):
            return objective, 1.0
        factor = ridge_factor(working.adjusted(), candidates)
        terms = [copy(term).set_params(strength=factor * term.strength) for term in objective.regularizers]
        return objective.with_(regularizers=terms), factor

    def _working_data(self, objective: Objective) -> Data:
        """For the scorer. Counts, times and offsets give way to the targets of the loss's quadratic model."""
        data, fit = objective.data, objective.fit
        if data.task in ("classes", "multilabel") or (data.offset is None and not objective.loss.implies_task):
            return data
        null = self.solve(restricted(objective, data.keep), None)
        predictions = Point.at(objective, null.weights, null.intercept).model.predictions
        return data.with_targets(-fit.slopes(predictions) / np.sqrt(2 * fit.curvature_at_zero))


def _decisive_feature(data: Data, candidates: Array) -> int:
    """The feature that alone explains most of the targets' variance, if that is over a half. Otherwise -1."""
    weights = data.weights_or_ones
    X, Y = data.centered()[0], data.residual_targets()
    weighted = Y * weights[:, None]
    explained = ((X.T @ weighted)[candidates] ** 2).sum(axis=1) / data.squared_norms(centered=True)[candidates]
    best = best_first(explained)[0]
    return int(candidates[best]) if explained[best] > np.vdot(weighted, Y) / 2 else -1


def _balanced(data: Data) -> Data:
    def build() -> Data:
        scales = target_scales(data)
        offset = data.offset if data.offset is None or data.task != "regression" else data.offset / scales
        return data.with_targets(data.Y / scales, offset)

    return data.cached("balanced", build)


def restricted(objective: Objective, rows: Array) -> Objective:
    """The objective with every other row pinned at zero. Its graphs stay those of all the features."""
    pinned = np.ones(objective.data.n_features, dtype=bool)
    pinned[rows] = pinned[objective.floating] = False
    return objective.with_(pinned=pinned if objective.pinned is None else pinned | objective.pinned)
