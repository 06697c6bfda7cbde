"""Rank first the features whose effects the data prove, and leave the others to another stage."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fsframework import Array, Count, Data, Loss, Ranking, Stage
from fsframework.extend import Objective, best_first, ranked_choices, tamed
from fsframework_plugins.cox import Cox
from fsframework_plugins.losses import Logistic
from fsframework_plugins.models.stepwise.copies import without_second_places
from fsframework_plugins.models.stepwise.effects import Columns
from fsframework_plugins.models.stepwise.likelihoods import Counts, Likelihood
from fsframework_plugins.models.stepwise.ordering import Model
from fsframework_plugins.models.stepwise.real_values import RealValues
from fsframework_plugins.models.stepwise.responses import Response
from fsframework_plugins.models.stepwise.search import Search
from fsframework_plugins.models.stepwise.shares import falling, gains_of_lines, shares_in_order, shares_of_chosen
from fsframework_plugins.models.targets import target_scales

_AT_LEAST = 100  # features are checked for copies, so that the order is the same for every usual k


class _Outcome(NamedTuple):
    order: Array
    scores: Array
    near_copies: dict[int, Array]
    effects: list[tuple[str, tuple[int, ...]]]
    proven: Array


@dataclass(kw_only=True)
class Stepwise(Stage):
    """Search for the lines, curves, steps and interactions that explain more than chance would.

    Their features come first. The stage ``rest`` ranks the others, on data whose wild cells are clipped.
    """

    honors_weights = True
    honors_penalty_weights = True
    honors_groups = True
    honors_covariates = True
    honors_offset = True

    max_effects: Count = 200
    rest: Stage | str | dict[str, Any] | None = None

    def refusals(self, data: Data) -> list[str]:
        reasons = super().refusals(data)
        if data.has_given_groups and self.rest is None:
            reasons.append(f"The {self.label} chooses single features, so it needs a rest to honour feature_groups.")
        if data.offset is not None and isinstance(self.rest, Stage) and not self.rest.honors_offset:
            reasons.append(f"The {self.rest.label} has no predictions, so it cannot honour an offset.")
        return reasons

    def solved_objective(self, data: Data, chosen: Array, budget: int) -> Objective | None:
        return self.rest.solved_objective(data, chosen, budget) if isinstance(self.rest, Stage) else None

    def select(self, data: Data, chosen: Array, budget: int) -> Ranking:
        if data.has_given_groups:
            assert isinstance(self.rest, Stage)
            ranking = self.rest.select(tamed(data), chosen, budget)
            order = np.asarray(ranking.groups)[data.available(chosen)[ranking.groups]]
        else:
            # The order does not depend on the budget, so a search over k ranks only once.
            key = "stepwise", self.identity(ignore="share"), chosen.tobytes(), max(budget, _AT_LEAST)
            outcome = data.cached(key, lambda: self._rank(tamed(data), chosen, max(budget, _AT_LEAST)))
            order, names = outcome.order, data.table.names
            ranking = Ranking.of_choices(data, order, outcome.scores, near_copies=outcome.near_copies)
            effects = [(form, *(names[j] for j in features)) for form, features in outcome.effects]
            ranking.diagnostics = {"n_proven": len(outcome.proven), "effects": effects}
        if isinstance(self.rest, Stage):
            refit = self.rest.refit(data, np.r_[chosen, data.choices.columns(order[:budget])])
            ranking.weights, ranking.diagnostics = refit.weights, ranking.diagnostics | refit.diagnostics
        return ranking

    def _rank(self, data: Data, chosen: Array, n_wanted: int) -> _Outcome:
        columns = Columns(data.without_copies(signed=True))
        response, available = _response_for(columns, getattr(self.rest, "loss", None)), data.available(chosen)
        is_free = (columns.penalties == 0)[columns.owners]
        is_free[chosen] = True
        effects = Search(columns, response, np.flatnonzero(is_free & columns.is_open), self.max_effects).run()
        model = Model(response, effects).without_second_places()
        proven = model.order[available[model.order]]
        others = self._order_of_others(data, model, np.r_[chosen, data.choices.columns(proven)], n_wanted)

        earlier = np.array(list(dict.fromkeys(columns.owners[chosen])), dtype=np.intp)
        standing = np.r_[earlier, proven]
        order, copies = without_second_places(data, np.r_[standing, others], len(standing), len(earlier) + n_wanted)
        order, scores = order[len(earlier) :], shares_of_chosen(response, chosen)
        shares, n_free = shares_in_order(model, order), np.count_nonzero(columns.penalties[proven] == 0)
        scores[order] = np.r_[shares[:n_free], falling(shares[n_free:])]  # those lead by the caller's wish
        found = [(effect.form, effect.features) for effect in model.effects if effect.price > 0]
        return _Outcome(order, scores[columns.owners], copies, found, proven[n_free:])

    def _order_of_others(self, data: Data, model: Model, chosen: Array, n_wanted: int) -> Array:
        """Every available feature beyond those that are chosen."""
        available, response = np.flatnonzero(data.available(chosen)), model.response
        if not (isinstance(self.rest, Stage) and len(available)):
            gains = data.choice_scores(gains_of_lines(response, model.design, model.weights), data.usable)
            return np.asarray(available[best_first(gains[available])])
        order = ranked_choices(self.rest, response.data_for_others(data), chosen, min(n_wanted, len(available)))[1]
        return np.asarray(np.r_[order, available[~np.isin(available, order)]])


def _response_for(columns: Columns, loss: Loss | None) -> Response:
    """``loss`` is that of the later stage, which says whether real targets are counts, and what an offset means."""
    data, is_plain = columns.data, loss is None or loss.quadratic
    if data.task == "survival":
        return Likelihood(columns, Cox().for_data(data), data.Y, data.offset)
    if data.task == "regression":
        if loss is not None and loss.is_for_counts and data.n_targets == 1:
            return Counts(columns, loss.for_data(data), data.Y, data.offset)
        if is_plain and data.offset is not None:
            return RealValues(columns, data.Y - data.offset, None, is_plain)
        return RealValues(columns, data.Y, data.offset, is_plain)
    if data.task == "multilabel":  # a rare label can prove a feature too, but counts little in the order
        return Response(columns, data.Y, data.offset, target_scales(data))
    if data.n_targets == 2:
        return Likelihood(columns, Logistic(), data.Y[:, 1:], None if data.offset is None else np.diff(data.offset))
    return Response(columns, data.Y / target_scales(data), data.offset)
