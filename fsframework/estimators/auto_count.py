"""Choose the fewest features that predict as well as any number of them, within the error."""

import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from fsframework.base.aliases import Array
from fsframework.base.errors import InputError
from fsframework.data.preparing import training_data
from fsframework.data.training import Data
from fsframework.data.validation import counted_rows
from fsframework.judging.problems import Problem, Split
from fsframework.panels.folds import PanelJudge, mean_and_error, panel_splits
from fsframework.runtime.workers import run_jobs
from fsframework.selection.pipeline import run_recipe
from fsframework.selection.stage import Stage

_FIRST_LIMIT, _WIDENING = 100, 4
_ONE_BY_ONE, _STEP = 12, 1.25  # the counts up to the first are all tried, and later ones grow by the second
_CLEARLY = 2.0  # standard errors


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
    problem = Problem(*counted_rows(problem.features, problem.targets))
    splits, judge = panel_splits(problem, seed), PanelJudge.of(problem, stages, options)
    most, limit = data.n_kept + int(data.available(data.keep).sum()), data.n_kept + _FIRST_LIMIT
    while True:
        counts = count_ladder(max(data.n_kept, 1), min(limit, most))
        jobs = [(stages, options, problem, split, counts, judge) for split in splits]
        scores = np.array(run_jobs(_score_fold, jobs, n_jobs, "Choosing k"))  # folds x (1 + counts) x models
        means, errors, _ = mean_and_error(scores[:, 1:], splits)
        best = np.unravel_index(means.argmax(), means.shape)
        of_best = scores[:, 1 + best[0], best[1], None, None]
        losses, loss_errors, _ = mean_and_error(of_best - scores, splits)
        place = int(np.argmax((losses[1:] <= loss_errors[1:] + 1e-12).any(axis=1)))
        if counts[place] < limit / _STEP or limit >= most:
            break
        limit *= _WIDENING
    if losses[0, 0] <= _CLEARLY * loss_errors[0, 0]:
        warnings.warn(
            f"No number of features predicts clearly better than none (by {judge.metric.name}), so those that are "
            "selected may be noise. A false discovery rate (fdr) selects only features that can be claimed.",
            stacklevel=2,
        )
    better = np.arange(len(counts)), means.argmax(axis=1)
    return CountSearch(int(counts[place]), judge.metric.name, counts, means[better], errors[better])


def count_ladder(least: int, most: int) -> Array:
    """The counts to try."""
    counts = [least]
    while counts[-1] < most:
        added = counts[-1] - least + 1
        counts.append(min(least - 1 + (added + 1 if added < _ONE_BY_ONE else round(_STEP * added)), most))
    return np.array(counts)


def _score_fold(
    stages: Sequence[Stage], options: dict[str, Any], problem: Problem, split: Split, counts: Array, judge: PanelJudge
) -> Array:
    """From one ranking of the training rows: a row without features and one for each count, by each model."""
    train, test = problem.parts(*split)
    ranks = run_recipe(stages, training_data(train.features, train.targets, **options), int(counts[-1])).ranking
    models = judge.linear, judge.curved
    without_features = [judge.linear(train, test, np.empty(0, dtype=np.intp))] * len(models)
    by_count = [[model(train, test, np.flatnonzero(ranks <= count)) for model in models] for count in counts]
    return np.array([without_features, *by_count])
