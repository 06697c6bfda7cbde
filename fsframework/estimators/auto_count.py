"""Choose the fewest features that predict as well as any number of them, within the error."""

import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from fsframework.base.aliases import Array
from fsframework.base.errors import InputError
from fsframework.data.preparing import training_data
from fsframework.data.training import Data
from fsframework.judging.problems import Problem, Split
from fsframework.panels.folds import PanelJudge, mean_and_error, panel_problem, panel_splits
from fsframework.runtime.workers import run_jobs
from fsframework.selection.pipeline import run_recipe
from fsframework.selection.stage import Stage

_FIRST_LIMIT, _WIDENING = 100, 4
_ONE_BY_ONE, _STEP = 12, 1.25  # the counts up to the first are all tried, and later ones grow by the second
_MOST_BETWEEN = 6
_CLEARLY, _ROUNDING = 2.0, 1e-12  # standard errors, and a difference of scores


class CountSearch(NamedTuple):
    """The chosen count, and the cross-validated score of each that was tried, by the better of two models."""

    k: int
    metric: str
    counts: Array
    scores: Array
    errors: Array

    def diagnostics(self) -> dict[str, Any]:
        return {"k_search": {"metric": self.metric, "k": self.counts, "score": self.scores, "error": self.errors}}


def search_count(
    stages: Sequence[Stage], problem: Problem, data: Data, options: dict[str, Any], seed: int, n_jobs: int | None
) -> CountSearch:
    """``data`` holds all rows of ``problem``, prepared with ``options``."""
    if stages[-1].chooses_count:
        raise InputError(f"k cannot be 'auto', because the {stages[-1].label} chooses the number of features itself.")
    problem = panel_problem(problem)
    splits, judge = panel_splits(problem, seed), PanelJudge.of(problem, stages, options)
    most, limit = data.n_kept + int(data.available(data.keep).sum()), data.n_kept + _FIRST_LIMIT

    def scored(counts: Array) -> Array:
        """Folds x counts x models."""
        jobs = [(problem, split, ranks, counts, judge) for split, ranks in zip(splits, rankings, strict=True)]
        return np.array(run_jobs(_score_counts, jobs, n_jobs, "Choosing k"))

    while True:
        counts = count_ladder(max(data.n_kept, 1), min(limit, most))
        jobs = [(stages, options, problem, split, int(counts[-1])) for split in splits]
        rankings = run_jobs(_rank, jobs, n_jobs, "Ranking in folds")
        scores = scored(counts)
        place = _first_within_error(scores, splits)
        if counts[place] < limit / _STEP or limit >= most:
            break
        limit *= _WIDENING
    if place and counts[place] > counts[place - 1] + 1:  # some counts were skipped just below the winner
        between = np.unique(np.linspace(counts[place - 1] + 1, counts[place] - 1, _MOST_BETWEEN).round().astype(int))
        scores = np.concatenate([scores[:, :place], scored(between), scores[:, place:]], axis=1)
        counts = np.insert(counts, place, between)
        place = _first_within_error(scores, splits)

    lead, error, _ = mean_and_error(_of_best(scores, splits) - scored(np.zeros(1, dtype=int))[:, 0, 0], splits)
    if lead <= _CLEARLY * error:
        warnings.warn(
            f"No number of features predicts clearly better than none (by {judge.metric.name}), so those that are "
            "selected may be noise. A false discovery rate (fdr) selects only features that can be claimed.",
            stacklevel=2,
        )
    means, errors, _ = mean_and_error(scores, splits)
    better = np.arange(len(counts)), means.argmax(axis=1)
    return CountSearch(int(counts[place]), judge.metric.name, counts, means[better], errors[better])


def _of_best(scores: Array, splits: list[Split]) -> Array:
    """Each fold's score for the count and the model that are best on average."""
    return scores.reshape(len(scores), -1)[:, mean_and_error(scores, splits)[0].argmax()]


def _first_within_error(scores: Array, splits: list[Split]) -> int:
    losses, errors, _ = mean_and_error(_of_best(scores, splits)[:, None, None] - scores, splits)
    return int(np.argmax((losses <= errors + _ROUNDING).any(axis=1)))


def count_ladder(least: int, most: int) -> Array:
    """The counts to try."""
    counts = [least]
    while counts[-1] < most:
        added = counts[-1] - least + 1
        counts.append(min(least - 1 + (added + 1 if added < _ONE_BY_ONE else round(_STEP * added)), most))
    return np.array(counts)


def _rank(stages: Sequence[Stage], options: dict[str, Any], problem: Problem, split: Split, most: int) -> Array:
    train = problem.parts(*split)[0]
    return run_recipe(stages, training_data(train.features, train.targets, **options), most).ranking


def _score_counts(problem: Problem, split: Split, ranks: Array, counts: Array, judge: PanelJudge) -> list[list[float]]:
    train, test = problem.parts(*split)
    models = [judge.linear, judge.curved] if counts.all() else [judge.linear]
    return [[model(train, test, np.flatnonzero(ranks <= count)) for model in models] for count in counts]
