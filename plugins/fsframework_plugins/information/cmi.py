"""SIF's second stage: add the features that say most about the labels, given those already chosen."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
from annotated_types import Ge, Gt, Le

from fsframework import Array, Data, Ranking, Stage
from fsframework.extend import best_first, progress, round_half_up
from fsframework_plugins.information.binning import Bins, binned
from fsframework_plugins.information.codes import Codes
from fsframework_plugins.information.counting import ConditionalCounter
from fsframework_plugins.information.inconsistency import inconsistency
from fsframework_plugins.scorers import HSIC, sparse_targets

_CONDITIONS_AT_ONCE = 64


@dataclass
class CMI(Stage):
    """Conditional mutual information with the labels, by default on the instances that fit their neighbours least."""

    needs_classes = True
    honors_covariates = True

    instances: Literal["inconsistent", "all", "random"] = "inconsistent"
    criterion: Literal["sum", "greedy"] = "sum"
    eta: Annotated[float, Gt(0), Le(1)] = 0.3
    bins: Bins = 5
    normalize: bool = False
    random_state: Annotated[int, Ge(0)] = 0

    def select(self, data: Data, chosen: Array, budget: int) -> Ranking:
        data = data.adjusted()
        semantic = HSIC(self.normalize).scores(data)
        diagnostics: dict[str, Any] = {"semantic_scores": data.of_table(semantic)}
        rows, count = np.arange(data.n_samples), max(round_half_up(self.eta * data.n_samples), 1)
        if self.instances == "inconsistent":
            diagnostics["inconsistency"] = inconsistency(data, self.normalize)
            rows = diagnostics["inconsistent_instances"] = best_first(diagnostics["inconsistency"])[:count]
        elif self.instances == "random":
            rows = np.random.default_rng(self.random_state).choice(rows, count, replace=False)
        candidates = best_first(semantic)  # in this order, the better semantic rank wins a tie
        candidates = candidates[data.usable[candidates] & ~np.isin(candidates, chosen)]
        if budget == 0:
            return Ranking(candidates[:0], diagnostics=diagnostics)
        coded, Y = binned(data, self.bins).on_rows(np.sort(rows)), sparse_targets(data)[np.sort(rows)]
        if self.criterion == "greedy":
            return Ranking(*_greedy(coded, Y, candidates, chosen, budget), diagnostics=diagnostics)
        scores = summed_information(coded, Y, candidates, chosen)
        return Ranking(candidates[best_first(scores[candidates])], scores, diagnostics=diagnostics)


def summed_information(coded: Codes, Y: Any, candidates: Array, chosen: Array) -> Array:
    """``sum_s sum_y I(f; y | s)`` for each candidate, or ``sum_y I(f; y)`` if nothing is chosen."""
    conditions = chosen.tolist() or [None]
    counter = ConditionalCounter(coded, Y, min(len(conditions), _CONDITIONS_AT_ONCE), greedy=False)
    starts = range(0, len(conditions), _CONDITIONS_AT_ONCE)
    with progress("Scoring conditional information", len(starts)) as advance:
        for start in starts:
            for feature in conditions[start : start + _CONDITIONS_AT_ONCE]:
                counter.add(feature)
            counter.update(candidates)
            advance()
    return counter.scores


def _greedy(coded: Codes, Y: Any, candidates: Array, chosen: Array, budget: int) -> tuple[Array, Array]:
    """Add, one at a time, the feature with the largest ``min_s sum_y I(f; y | s)``."""
    counter = ConditionalCounter(coded, Y, len(chosen) + budget, greedy=True)
    for feature in chosen.tolist():
        counter.add(feature)
    picked: list[int] = []
    scores = np.zeros(len(counter.scores))
    with progress("Adding features by conditional information", budget) as advance:
        for _ in range(budget):
            if picked or len(chosen):
                counter.update(candidates)
                current = counter.scores[candidates]
            else:
                current = summed_information(coded, Y, candidates, chosen)[candidates]
            place = int(np.argmax(current >= current.max() * (1 - 1e-10)))
            picked.append(int(candidates[place]))
            scores[picked[-1]] = current[place]
            counter.add(picked[-1])
            candidates = np.delete(candidates, place)
            advance()
    return np.array(picked), scores
