"""Run a recipe's stages on a training set, and merge what they find."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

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


def run_stages(stages: Sequence[Stage], data: Data, k: int) -> Iterator[tuple[Stage, Array, int, Ranking]]:
    """Yield each stage, with the features chosen before it, its budget and its usable new features."""
    if reasons := [reason for term in walk(list(stages)) for reason in term.refusals(data)]:
        raise InputError(" ".join(dict.fromkeys(reasons)))
    if data.penalty_weights is not None and not any(stage.honors_penalty_weights for stage in stages):
        raise InputError("penalty_weights needs a model, but no stage of the recipe has one.")
    chosen = data.keep
    for index, stage in enumerate(stages):
        available = data.usable.copy()
        available[chosen] = False
        budget = min(k - len(chosen), int(available.sum()))
        is_last = index == len(stages) - 1
        if not is_last:
            budget = min(budget, round_half_up((stage.share or 0.0) * (k - len(data.keep))))
        ranking = stage.select(data, chosen.copy(), budget)
        ranking.features = _new_features(stage, ranking, available, budget)
        yield stage, chosen, budget, ranking
        chosen = np.concatenate([chosen, ranking.features[:budget]])


def _new_features(stage: Stage, ranking: Ranking, available: Array, budget: int) -> Array:
    if not isinstance(ranking, Ranking):
        raise PluginError(f"select() of the {stage.label} must return a Ranking.")
    features = np.asarray(ranking.features, dtype=np.intp)
    if ((features < 0) | (features >= len(available))).any() or len(np.unique(features)) < len(features):
        raise PluginError(f"The {stage.label} must rank distinct column positions below {len(available)}.")
    features = features[available[features]]
    if len(features) < budget:
        raise PluginError(f"The {stage.label} ranked {len(features)} new features, but its budget is {budget}.")
    return features


@serial_blas()
def run_recipe(stages: Sequence[Stage], data: Data, k: int) -> Selection:
    """Choose exactly k features."""
    d = data.n_features
    scores, inactive, chosen_by = np.zeros(d), np.zeros(d, dtype=bool), np.full(d, "", dtype=object)
    chosen_by[data.keep] = "keep"
    weights, diagnostics, ordered = None, {}, data.keep
    for stage, before, budget, ranking in run_stages(stages, data, k):
        undecided = np.ones(d, dtype=bool)
        undecided[before[len(data.keep) :]] = False
        if ranking.scores is not None and budget:
            scores[undecided] = np.asarray(ranking.scores)[undecided]
        if ranking.inactive is not None:
            inactive[ranking.features[:budget]] = ranking.inactive[ranking.features[:budget]]
        chosen_by[ranking.features[:budget]] = term_name(stage)
        weights = weights if ranking.weights is None else ranking.weights
        diagnostics.update(ranking.diagnostics)
        if budget or len(ordered) == len(before):  # a stage without a budget leaves the order as it is
            ordered = np.concatenate([before, ranking.features])
    rest = np.delete(np.arange(d), ordered)
    if not data.usable[rest].any():  # only constant columns are left, and they come last
        chosen_by[rest[: max(k - len(ordered), 0)]] = "constant"
        inactive[rest] = True
        ordered = np.concatenate([ordered, rest])
    ranks = np.full(d, len(ordered) + 1)
    ranks[ordered] = np.arange(1, len(ordered) + 1)
    selected = ordered[:k]
    return Selection(selected, ranks, scores, weights, chosen_by[selected].astype(str), inactive[selected], diagnostics)
