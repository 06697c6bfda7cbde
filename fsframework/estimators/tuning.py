"""A selector that tunes the number of features and any term's parameters by cross-validation."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from sklearn.model_selection import ParameterGrid

from fsframework.aliases import Array
from fsframework.config.recipes import load_recipe
from fsframework.data.validation import selection_data
from fsframework.errors import InputError
from fsframework.estimators.recipe_selector import RecipeSelector
from fsframework.evaluation.comparing import feature_counts
from fsframework.evaluation.judges import Judge
from fsframework.evaluation.problems import Problem, Split, make_problem
from fsframework.evaluation.workers import run_jobs
from fsframework.pipeline import run_recipe
from fsframework.terms.stage import Stage


class FeatureSelectorCV(RecipeSelector):
    """Choose k and a recipe's parameters by cross-validation, then select on all rows.

    Within a fold, the whole grid shares its graphs, Gram matrices and warm starts. The scores here guided the
    choice, so they are optimistic: pass this selector to `evaluate` for an honest one.

    Parameters
    ----------
    n_features_to_select : int, float or list of them, optional
        The candidates, as for the ``k`` of `evaluate`. Of equal scores, the fewest features win.
    recipe, params, keep, penalty_weights, class_weight, standardize, task
        As in `FeatureSelector`, which also lists the other fitted attributes.
    param_grid : dict or list of dicts, optional
        Candidates for ``params``, such as ``{"class_laplacian.strength": [0, 1, 100]}``.
    cv, n_repeats, model, scoring, random_state, n_jobs
        As in `evaluate`. The score is the mean over the models of the first metric.

    Attributes
    ----------
    n_features_ : int
    best_params_ : dict
    best_score_ : float
    cv_results_ : dict of arrays
        ``params``, ``k``, ``mean_score`` and ``std_score`` for each candidate.
    """

    def __init__(
        self,
        n_features_to_select: Any = None,
        recipe: Any = "auto",
        param_grid: Any = None,
        *,
        params: Mapping[str, Any] | None = None,
        cv: Any = 5,
        n_repeats: int = 1,
        model: Any = None,
        scoring: Any = None,
        keep: Any = None,
        penalty_weights: Any = None,
        class_weight: Any = None,
        standardize: bool = True,
        task: str = "auto",
        random_state: int = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_features_to_select = n_features_to_select
        self.recipe = recipe
        self.param_grid = param_grid
        self.params = params
        self.cv = cv
        self.n_repeats = n_repeats
        self.model = model
        self.scoring = scoring
        self.keep = keep
        self.penalty_weights = penalty_weights
        self.class_weight = class_weight
        self.standardize = standardize
        self.task = task
        self.random_state = random_state
        self.n_jobs = n_jobs

    def stages(self, overrides: Mapping[str, Any] | None = None) -> list[Stage]:
        overrides = getattr(self, "best_params_", {}) if overrides is None else overrides
        return load_recipe(self.recipe, {**(self.params or {}), **overrides})

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Search the grid, and select with the best candidate. Rows of one group stay in one fold."""
        grid = list(ParameterGrid(self.param_grid or {}))
        recipes = [self.stages(overrides) for overrides in grid]
        data = selection_data(X, y, **self.data_options())
        problem = make_problem(X, y, groups, data.task)
        counts = [
            count for count in feature_counts(self.n_features_to_select, data.n_features) if count >= len(data.keep)
        ]
        if not counts:
            raise InputError(f"keep names {len(data.keep)} features, which is more than any n_features_to_select.")
        options, judge = self.data_options() | {"task": data.task}, Judge(data.task, self.model, self.scoring)
        splits = problem.splits(self.cv, self.n_repeats, self.random_state)
        jobs = [(recipes, options, problem, split, counts, judge) for split in splits]
        scores = np.array(run_jobs(_score_grid, jobs, self.n_jobs, "Tuning"))
        means = scores.mean(axis=0)
        if np.isnan(means).all():
            raise InputError("Every score is NaN. Use fewer folds, so that each has enough test rows.")
        count, candidate = np.unravel_index(np.nanargmax(means.round(12)), means.shape)
        self.n_features_, self.best_params_ = counts[count], grid[candidate]
        self.best_score_ = float(means[count, candidate])
        self.cv_results_ = {
            "params": grid * len(counts),
            "k": np.repeat(counts, len(grid)),
            "mean_score": means.ravel(),
            "std_score": scores.std(axis=0).ravel(),
        }
        return self._fit_stages(X, data, recipes[candidate], self.n_features_)


def _score_grid(
    recipes: list[list[Stage]],
    options: dict[str, Any],
    problem: Problem,
    split: Split,
    counts: Sequence[int],
    judge: Judge,
) -> Array:
    """The score of each count and recipe on one fold."""
    train, test = problem.parts(*split)
    if isinstance(weights := options["class_weight"], Mapping):  # a rare class may be absent from these rows
        options = options | {"class_weight": {name: weight for name, weight in weights.items() if name in train.y}}
    data = selection_data(train.X, train.y, feature_names=problem.feature_names, **options)
    scores, known = np.empty((len(counts), len(recipes))), {}
    for column, stages in enumerate(recipes):
        for row, count in enumerate(counts):
            selected = np.sort(run_recipe(stages, data, count).selected)
            if (key := selected.tobytes()) not in known:  # neighbouring candidates often select the same features
                known[key] = judge.headline(train.X[:, selected], train.y, test.X[:, selected], test.y)
            scores[row, column] = known[key]
    return scores
