"""What the stages that fit a model share."""

import warnings
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from fsframework import (
    Array,
    Data,
    Loss,
    NonNegative,
    Positive,
    RecipeError,
    Regularizer,
    Scorer,
    Solution,
    Solver,
    Sparsity,
    Stage,
)
from fsframework.extend import (
    Objective,
    alpha_max,
    entering_alphas,
    weights_from_scorer,
    why_empty,
    with_covariates,
    with_groups,
    without_unusable_features,
)

_TINY = 1e-100


@dataclass(kw_only=True)
class ModelStage(Stage):
    """The terms of an objective. By the time a stage runs, names and tables have become objects."""

    honors_weights = True
    honors_penalty_weights = True
    honors_groups = True
    honors_covariates = True
    honors_offset = True

    loss: Loss | str | dict[str, Any] = "squared"
    sparsity: Sparsity | str | dict[str, Any] = "l21"
    regularizers: Sequence[Regularizer | str | dict[str, Any]] = ()
    alpha: NonNegative | None = None
    alpha_ratio: Positive | None = None
    nonnegative: bool = False
    fit_intercept: bool = True
    penalty_weights: Scorer | str | dict[str, Any] | None = None
    solver: Solver | str | dict[str, Any] = "fast"
    tol: Positive | None = None

    def refusals(self, data: Data) -> list[str]:
        if self.alpha is not None and self.alpha_ratio is not None:
            raise RecipeError(f"The {self.label} takes alpha or alpha_ratio, but not both.")
        return super().refusals(data)

    def objective(self, data: Data) -> Objective:
        """The objective at the stage's own alpha, if it has one. Constant columns and copies are left out."""
        weights = data.penalty_weights
        if isinstance(self.penalty_weights, Scorer):
            scored = weights_from_scorer(self.penalty_weights, data)
            weights = scored if weights is None else weights * scored
        if cast(Sparsity, self.sparsity).vanishes and (self.alpha or self.alpha_ratio):
            warnings.warn(f"The {self.label} has no sparsity term, so alpha has no effect.", stacklevel=2)
        if self.nonnegative:  # the levels of a category together escape the bound, which would favour it by chance
            data = data.without_spare_levels()
        # A model adjusts for the kept features by their own weights, unless those may not be negative.
        distinct = data.adjusted(for_kept=self.nonnegative).without_copies(signed=not self.nonnegative)
        objective = Objective(
            distinct,
            cast(Loss, self.loss),
            cast(Sparsity, self.sparsity),
            self.alpha or 0.0,
            cast(Sequence[Regularizer], self.regularizers),
            self.nonnegative,
            self.fit_intercept,
            weights,
            exempt=data.keep,
        )
        return with_groups(without_unusable_features(with_covariates(objective)))

    def ranking_keys(self, objective: Objective, solution: Solution) -> tuple[Array, Array]:
        """Row norms, and to order the zero rows, the alpha at which each would enter (else minus infinity)."""
        norms = solution.row_norms * objective.data.usable
        entering = entering_alphas(objective, solution)
        if not (objective.loss.has_gradient or norms.any()):  # on the loss's kink, the multipliers may cancel all pulls
            data = objective.data
            pulls = data.X.T @ (data.centered_targets().T * (1 if data.sample_weight is None else data.sample_weight)).T
            entering = np.where(
                np.isnan(entering), np.nan, np.linalg.norm(pulls, axis=1) / objective.row_weights.clip(_TINY)
            )
        return norms, np.where(np.isnan(entering), -np.inf, entering)

    def solve(self, objective: Objective, start: Solution | None) -> Solution:
        solver = copy(cast(Solver, self.solver))
        solver.tol = self.tol or solver.tol
        return solver.solve(objective, start)

    def largest_alpha(self, objective: Objective) -> tuple[float, Solution]:
        return alpha_max(objective, cast(Solver, self.solver))

    def warn_if_empty(self, objective: Objective, solution: Solution) -> None:
        if emptiness := why_empty(objective, solution):
            warnings.warn(
                f"{emptiness} The {self.label} ranks features only by how near they are to entering.", stacklevel=2
            )


def feature_weights(objective: Objective, solution: Solution) -> Array:
    """The solution's weights for each feature, without the rows that only stand in for features that are left out."""
    return objective.data.by_feature(np.where(objective.data.usable[:, None], solution.weights, 0.0))


def solution_diagnostics(solution: Solution) -> dict[str, Any]:
    """The figures of a solve that a selector reports."""
    names = ("alpha", "objective", "residual", "converged", "n_iter", "intercept")
    return {name: getattr(solution, name) for name in names}
