"""Turn the caller's arrays and names into an objective and a solver."""

from numbers import Real
from typing import Any

import numpy as np

from fsframework.base.errors import InputError
from fsframework.config.building import build_term, build_terms, set_parameter
from fsframework.data.validation import given_data, per_feature_weights
from fsframework.problem.grouping import on_rows, with_groups
from fsframework.problem.objective import Objective
from fsframework.problem.solution import Solution
from fsframework.problem.solver import Solver
from fsframework.selection.penalty_weights import weights_from_scorer
from fsframework.selection.stage import Scorer
from fsframework.terms.base import implied_task
from fsframework.terms.loss import Loss
from fsframework.terms.regularizer import Regularizer
from fsframework.terms.sparsity import Sparsity


def pose(
    X: Any,
    Y: Any,
    *,
    alpha: float = 10.0,
    loss: Any = "squared",
    sparsity: Any = "l21",
    regularizers: Any = (),
    nonnegative: bool = False,
    fit_intercept: bool = False,
    sample_weight: Any = None,
    class_weight: Any = None,
    penalty_weights: Any = None,
    feature_groups: Any = None,
    offset: Any = None,
    task: str = "auto",
    solver: Any = "fast",
    tol: float | None = None,
    max_iter: int | None = None,
    record_history: bool | None = None,
) -> tuple[Objective, Solver]:
    """Turn the arguments of `solve` into an objective and a solver."""
    terms = (
        build_term(Loss, loss, "loss"),
        build_term(Sparsity, sparsity, "sparsity"),
        checked_alpha(alpha),
        build_terms(Regularizer, regularizers, "regularizers"),
    )
    solver = build_term(Solver, solver, "solver")
    for name, value in {"tol": tol, "max_iter": max_iter, "record_history": record_history}.items():
        if value is not None:
            set_parameter(solver, name, value, "solver")
    data = given_data(X, Y, implied_task(terms, task), sample_weight, class_weight, feature_groups, offset)
    if isinstance(penalty_weights, str | Scorer) or (
        isinstance(penalty_weights, dict) and isinstance(penalty_weights.get("name"), str)
    ):
        weights = weights_from_scorer(build_term(Scorer, penalty_weights, "penalty_weights"), data)
    else:
        weights = per_feature_weights(penalty_weights, data.features)
    return with_groups(Objective(data, *terms, bool(nonnegative), bool(fit_intercept), weights)), solver


def checked_start(start: Any, objective: Objective) -> Solution | None:
    """A solution or an array of weights, as a start for the objective."""
    if start is None:
        return None
    data = objective.data
    shape = data.n_features if data.stands_for is None else int(data.stands_for.max()) + 1, data.n_targets
    is_solution = isinstance(start, Solution)
    try:
        weights = np.array(start.weights if is_solution else start, dtype=float)
    except TypeError, ValueError:
        raise InputError(f"start must be a Solution or an array of weights, not {start!r:.60}.") from None
    weights = weights[:, None] if weights.ndim == 1 and shape[1] == 1 else weights
    if weights.shape != shape:
        raise InputError(f"The weights of start have the shape {weights.shape}, but W has the shape {shape}.")
    if not np.isfinite(weights).all():
        raise InputError("The weights of start contain NaN or infinity.")
    if not is_solution:
        start = Solution(weights, np.zeros(shape[1]), np.nan, np.nan, False, 0, objective.alpha)
        # The intercept that suits the weights is near the one that centres their predictions.
        start.intercept = (
            objective.fit.null_predictions[0] - objective.fit.column_means @ on_rows(objective, start).weights
        )
    return on_rows(objective, start)


def checked_alpha(alpha: Any) -> float:
    if not isinstance(alpha, Real) or not 0 <= float(alpha) < np.inf:
        raise InputError(f"alpha must be a finite number of at least 0, not {alpha!r}.")
    return float(alpha)
