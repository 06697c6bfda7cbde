"""How much a selection changes when the rows do."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas

from fsframework.aliases import Array
from fsframework.errors import InputError
from fsframework.evaluation.problems import Problem, make_problem
from fsframework.evaluation.selecting import own_task, resolved, selections
from fsframework.evaluation.workers import run_jobs


@dataclass(eq=False)
class Stability:
    """The outcome of `stability`.

    Attributes
    ----------
    frequency : Series
        The share of the resamples that selected each feature, by name, most frequent first.
    index : float
        Nogueira's index: 1 if every resample selects the same features, and about 0 for random selections.
    interval : tuple
        Its 95% confidence interval, over the draw of resamples from these rows.
    n_resamples : int
    selections : ndarray of shape (n_resamples, d)
        Which features each resample selected.
    """

    frequency: pandas.Series = field(repr=False)
    index: float
    interval: tuple[float, float]
    n_resamples: int
    selections: Array = field(repr=False)


def stability(
    selector: Any,
    X: Any,
    y: Any = None,
    *,
    n_resamples: int = 50,
    fraction: float = 0.8,
    groups: Any = None,
    task: str = "auto",
    random_state: int = 0,
    n_jobs: int | None = None,
) -> Stability:
    """Refit a selector on random subsets of the rows, and count how often it selects each feature.

    Parameters
    ----------
    selector : selector or recipe
    X, y
        Arrays, or without y a `Dataset` or a source for `load`.
    n_resamples : int
    fraction : float
        The share of each class, or of the groups, that a subset holds. Subsets are drawn without replacement.
    groups : array of shape (n,), optional
    task : {"auto", "classes", "multilabel", "regression"}
    random_state : int
    n_jobs : int, optional
    """
    if n_resamples < 2 or not 0 < fraction < 1:
        raise InputError("stability needs at least 2 resamples, and a fraction between 0 and 1.")
    selector, random = resolved(selector), np.random.default_rng(random_state)
    problem = make_problem(X, y, groups, own_task([selector], task))
    jobs = [(selector, problem, _subset(problem, fraction, random)) for _ in range(n_resamples)]
    masks = np.array(run_jobs(_selected_mask, jobs, n_jobs, "Resampling"))
    names = problem.feature_names or [f"x{j}" for j in range(masks.shape[1])]
    frequency = pandas.Series(masks.mean(axis=0), index=names, name="frequency").sort_values(
        ascending=False, kind="stable"
    )
    index, error = nogueira_index(masks)
    return Stability(frequency, index, (index - 1.96 * error, min(index + 1.96 * error, 1.0)), n_resamples, masks)


def _subset(problem: Problem, fraction: float, random: np.random.Generator) -> Array:
    def share_of(items: Array) -> Array:
        return random.choice(items, max(round(fraction * len(items)), 1), replace=False)

    if problem.groups is not None:
        return np.flatnonzero(np.isin(problem.groups, share_of(np.unique(problem.groups))))
    strata = problem.y if problem.task == "classes" else np.zeros(len(problem.y))
    return np.sort(np.concatenate([share_of(np.flatnonzero(strata == name)) for name in np.unique(strata)]))


def _selected_mask(selector: Any, problem: Problem, rows: Array) -> Array:
    mask = np.zeros(problem.X.shape[1], dtype=bool)
    mask[next(selections(selector, problem.parts(rows, rows[:0])[0], [None]))[0]] = True
    return mask


def nogueira_index(masks: Array) -> tuple[float, float]:
    """The index of Nogueira, Sechidis and Brown for rows of selections, and its asymptotic standard error."""
    (m, d), frequencies, shares = masks.shape, masks.mean(axis=0), masks.mean(axis=1)
    share = shares.mean()
    if share in (0, 1):  # every resample selects all features, or none
        return 1.0, 0.0
    index = 1 - masks.var(axis=0, ddof=1).mean() / (share * (1 - share))
    influence = masks @ frequencies / d - shares * share + index / 2 * (2 * share * shares - shares - share + 1)
    return float(index), float(2 * influence.std() / (share * (1 - share)) / np.sqrt(m))
