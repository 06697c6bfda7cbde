"""Cross-validate a whole procedure, from encoding to the panel's model, for the selection report."""

import warnings
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fsframework.base.aliases import Array
from fsframework.estimators.auto_count import count_ladder
from fsframework.estimators.procedure import Procedure
from fsframework.judging.problems import Problem, Split
from fsframework.panels.folds import PanelJudge, mean_and_error, panel_problem, panel_splits
from fsframework.runtime.workers import run_jobs
from fsframework.selection.pipeline import run_recipe

_COUNTS_SHOWN = 20, 200  # the curve goes to twice the selected count, within these, and at least to that count


class Validation(NamedTuple):
    """Scores on rows that took no part in any step.

    Attributes
    ----------
    chance : float
        The score of the same model without any feature, which keeps the covariates.
    beats_chance : bool
        Whether the score lies above that, at 95%.
    counts, scores, errors : ndarray
        The score of the first features of one ranking for each fold, and its standard error.
    """

    metric: str
    score: float
    interval: tuple[float, float]
    chance: float
    beats_chance: bool
    n_folds: int
    counts: Array
    scores: Array
    errors: Array


def validate(procedure: Procedure, problem: Problem, least: int, k: int, most: int) -> Validation:
    """``k`` is the count that was selected from all rows, and the others are the counts that could have been."""
    from scipy import stats

    problem = panel_problem(problem)
    splits = panel_splits(problem, procedure.random_state)
    judge = PanelJudge.of(problem, procedure.stages, procedure.options)
    counts = count_ladder(max(least, 1), min(most, max(k, int(np.clip(2 * k, *_COUNTS_SHOWN)))))
    jobs = [(replace(procedure, n_jobs=None), problem, split, counts, judge) for split in splits]
    scores = np.array(run_jobs(_score_fold, jobs, procedure.n_jobs, "Cross-validating"))
    means, errors, freedom = mean_and_error(np.c_[scores[:, 0] - scores[:, 1], scores], splits)
    (lead, score, chance), margins = means[:3], stats.t.ppf(0.975, freedom) * errors
    interval = score - margins[1], min(score + margins[1], 1.0)
    if judge.metric.scale == "share":
        interval = judge.metric.interval(score, errors[1], freedom)
    # Chance is nearly the same on every fold, unless covariates predict. Only then must the folds be paired.
    has_baseline = problem.targets.covariates is not None or problem.targets.offset is not None
    beats_chance = bool(lead > margins[0] if has_baseline else interval[0] > chance)
    return Validation(
        judge.metric.name, score, interval, chance, beats_chance, freedom + 1, counts, means[3:], errors[3:]
    )


def _score_fold(procedure: Procedure, problem: Problem, split: Split, counts: Array, judge: PanelJudge) -> list[float]:
    """Of the procedure's own selection, of none, and of each count."""
    train, test = problem.parts(*split)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # the score says how well a fold's selection has done
        data = procedure.prepare(train.features, train.targets)
        selected = procedure.select(train.features, train.targets, data).selected
        ranks = run_recipe(procedure.stages, data, int(counts[-1])).ranking
    choices = [selected, selected[:0], *(np.flatnonzero(ranks <= count) for count in counts)]
    return [judge.linear(train, test, each) for each in choices]
