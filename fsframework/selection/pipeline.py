"""Run a recipe's stages on a training set, and merge what they find."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fsframework.base.aliases import Array
from fsframework.base.errors import InputError, PluginError
from fsframework.data.training import Data
from fsframework.runtime.threads import serial_blas
from fsframework.selection.counts import round_half_up
from fsframework.selection.stage import Ranking, Stage
from fsframework.terms.base import term_name, walk


@dataclass(eq=False)
class Selection:
    """The outcome of a recipe. `FeatureSelector` documents the fields."""

    selected: Array
    ranking: Array
    scores: Array
    weights: Array | None
    chosen_by: Array
    inactive: Array
    diagnostics: dict[str, Any]
    selected_groups: dict[Hashable, Array] | None = None


class Step(NamedTuple):
    """What one stage was given, and what it found.

    Attributes
    ----------
    chosen : ndarray
        The features that were chosen before it.
    order : ndarray
        Positions in ``data.choices`` that add a usable feature, best first. The first ``budget`` are taken.
    """

    stage: Stage
    chosen: Array
    budget: int
    ranking: Ranking
    order: Array


def run_stages(stages: Sequence[Stage], data: Data, k: int) -> Iterator[Step]:
    if reasons := [reason for term in walk(list(stages)) for reason in term.refusals(data)]:
        raise InputError(" ".join(dict.fromkeys(reasons)))
    if data.penalty_weights is not None and not any(stage.honors_penalty_weights for stage in stages):
        raise InputError("penalty_weights needs a model, but no stage of the recipe has one.")
    chosen, left = data.keep, k - len(data.keep)
    for index, stage in enumerate(stages):
        available = data.available(chosen)
        budget = min(left, int(available.sum()))
        is_last = index == len(stages) - 1
        if not is_last:
            budget = min(budget, round_half_up((stage.share or 0.0) * (k - len(data.keep))))
        ranking = stage.select(data, chosen.copy(), budget)
        order = _new_choices(stage, data, ranking, available, budget)
        yield Step(stage, chosen, budget, ranking, order)
        taken = data.choices.columns(order[:budget])
        chosen, left = np.concatenate([chosen, taken[~np.isin(taken, chosen)]]), left - budget


def _new_choices(stage: Stage, data: Data, ranking: Ranking, available: Array, budget: int) -> Array:
    if not isinstance(ranking, Ranking):
        raise PluginError(f"select() of the {stage.label} must return a Ranking.")
    given, what = (ranking.features, "features") if data.feature_groups is None else (ranking.groups, "groups")
    if given is None:
        raise PluginError(f"With feature_groups, select() of the {stage.label} must return Ranking.of_choices(...).")
    order = np.asarray(given, dtype=np.intp)
    if ((order < 0) | (order >= len(available))).any() or len(np.unique(order)) < len(order):
        positions = "column positions" if data.feature_groups is None else "positions of groups"
        raise PluginError(f"The {stage.label} must rank distinct {positions} below {len(available)}.")
    order = order[available[order]]
    if len(order) < budget:
        raise PluginError(f"The {stage.label} ranked {len(order)} new {what}, but its budget is {budget}.")
    return order


@serial_blas()
def run_recipe(stages: Sequence[Stage], data: Data, k: int) -> Selection:
    """Choose exactly k features, or k groups of them."""
    d, choices = data.n_features, data.choices
    scores, inactive, chosen_by = np.zeros(d), np.zeros(d, dtype=bool), np.full(d, "", dtype=object)
    chosen_by[data.keep] = "keep"
    weights, diagnostics = None, {}
    decided = ordered = choices.holding(data.keep)
    for stage, before, budget, ranking, order in run_stages(stages, data, k):
        undecided = np.ones(d, dtype=bool)
        undecided[before[len(data.keep) :]] = False
        if ranking.scores is not None and budget:
            scores[undecided] = np.asarray(ranking.scores)[undecided]
        taken = np.setdiff1d(choices.columns(order[:budget]), before)
        if ranking.inactive is not None:
            inactive[taken] = ranking.inactive[taken]
        chosen_by[taken] = term_name(stage)
        weights = weights if ranking.weights is None else ranking.weights
        diagnostics.update(ranking.diagnostics)
        if budget or len(ordered) == len(decided):  # a stage without a budget leaves the order as it is
            ordered = np.concatenate([decided, order])
        decided = np.concatenate([decided, order[:budget]])
    rest = np.delete(np.arange(len(choices)), ordered)
    if not (len(rest) and data.available(choices.columns(ordered))[rest].any()):  # what adds nothing comes last
        ordered = np.concatenate([ordered, rest])
    selected = choices.columns(ordered[:k])
    inactive[selected[chosen_by[selected] == ""]] = True
    chosen_by[chosen_by == ""] = "constant"
    figures = _ranks(data, ordered), scores, weights, chosen_by[selected].astype(str), inactive[selected], diagnostics
    if data.feature_groups is None:
        return Selection(selected, *figures)
    members = [choices.columns(group) for group in ordered[:k, None]]
    return Selection(
        selected, *figures, dict(zip(choices.named(ordered[:k], data.feature_names), members, strict=True))
    )


def _ranks(data: Data, ordered: Array) -> Array:
    """A feature has the rank of its best group."""
    choices, ranks = data.choices, np.full(data.n_features, len(ordered) + 1)
    of_choices = np.full(len(choices), len(ordered) + 1)
    of_choices[ordered] = np.arange(1, len(ordered) + 1)
    np.minimum.at(ranks, choices.members, of_choices[choices.owners])
    return ranks
