"""Fit any selector on the training rows of a fold, for several numbers of features."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from time import perf_counter
from typing import Any

import numpy as np
from sklearn.base import clone

from fsframework.aliases import Array
from fsframework.data.validation import selection_data
from fsframework.errors import InputError
from fsframework.estimators.recipe_selector import FeatureSelector, RecipeSelector
from fsframework.evaluation.problems import Problem
from fsframework.pipeline import feature_count, run_recipe
from fsframework.terms.stage import Stage

_COUNT_PARAMETERS = ("n_features_to_select", "k", "max_features")


@dataclass
class ResolvedRecipe:
    """A selector's stages as objects, so that a worker needs neither its files nor its registrations."""

    stages: list[Stage]
    options: dict[str, Any]
    own_count: Any


def resolved(selector: Any) -> Any:
    """A `ResolvedRecipe` for a recipe or one of our selectors. Any other selector stays as it is."""
    if not hasattr(selector, "fit"):
        selector = FeatureSelector(recipe=selector)
    if isinstance(selector, RecipeSelector) and not hasattr(selector, "cv"):
        return ResolvedRecipe(selector.stages(), selector.data_options(), selector.n_features_to_select)
    if not hasattr(selector[-1] if hasattr(selector, "steps") else selector, "get_support"):
        raise InputError(f"{type(selector).__name__} is not a feature selector: it has no get_support().")
    return selector


def selections(
    selector: Any, problem: Problem, X: Any, y: Array, counts: Sequence[int | None]
) -> Iterator[tuple[Array, float]]:
    """For each count, the selected columns and the seconds spent so far. None leaves the selector's own count."""
    if isinstance(selector, ResolvedRecipe):
        started = perf_counter()
        options: dict[str, Any] = {**selector.options, "task": problem.task}
        data = selection_data(X, y, feature_names=problem.feature_names, **options)
        spent = perf_counter() - started
        for count in counts:  # graphs, paths and orders stay with the data, so later counts reuse them
            started = perf_counter()
            k = feature_count(selector.own_count if count is None else count, data.n_features, len(data.keep))
            selected = run_recipe(selector.stages, data, k).selected
            spent += perf_counter() - started
            yield selected, spent
        return
    for count in counts:
        started = perf_counter()
        fitted = _with_count(clone(selector), count, problem.task).fit(problem.named(X), y)
        yield _support(fitted, X.shape[1]), perf_counter() - started


def _with_count(selector: Any, count: int | None, task: str) -> Any:
    last = selector[-1] if hasattr(selector, "steps") else selector
    parameters = last.get_params(deep=False)
    if isinstance(last, RecipeSelector) and parameters.get("task") == "auto":
        last.set_params(task=task)
    if count is not None and (name := next((name for name in _COUNT_PARAMETERS if name in parameters), None)):
        last.set_params(**{name: count})
        if name == "max_features" and "threshold" in parameters:  # otherwise the threshold may leave fewer
            last.set_params(threshold=-np.inf)
    return selector


def _support(fitted: Any, n_features: int) -> Array:
    """The columns that pass every selecting step. Other steps must keep the columns in place."""
    columns = np.arange(n_features)
    for step in [step for _, step in fitted.steps] if hasattr(fitted, "steps") else [fitted]:
        if hasattr(step, "get_support"):
            if len(mask := step.get_support()) != len(columns):
                raise InputError("A step before the selector changes the columns, so its choice cannot be traced back.")
            columns = columns[mask]
    return columns
