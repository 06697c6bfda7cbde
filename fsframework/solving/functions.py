"""Solve one objective, or a path of them, on arrays as they are given."""

import warnings
from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np

from fsframework.base.errors import InputError
from fsframework.config.building import build_term, build_terms, set_parameter
from fsframework.data.validation import given_data, per_feature_weights
from fsframework.problem.objective import Objective
from fsframework.problem.solver import Solution, Solver
from fsframework.runtime.progress import progress
from fsframework.runtime.threads import serial_blas
from fsframework.selection.penalty_weights import weights_from_scorer
from fsframework.selection.stage import Scorer
from fsframework.terms.loss import Loss
from fsframework.terms.regularizer import Regularizer
from fsframework.terms.sparsity import Sparsity


def solve(X: Any, Y: Any, *, alpha: float = 10.0, **arguments: Any) -> Solution:
    """Minimise ``loss(XW + b, Y) + sum_j sparsity(w_j; alpha p_j) + regularizers``, with no preprocessing.

    A term is a name, a dict with ``"name"``, or an object.

    Parameters
    ----------
    X : array, DataFrame or sparse matrix of shape (n, d)
    Y : array of shape (n,) or (n, r)
        1-D labels become 0/1 columns in sorted order. A 2-D Y is used as given.
    alpha : float, default 10.0
    loss : term, default "squared"
    sparsity : term, default "l21"
    regularizers : list of terms
    nonnegative : bool, default False
        Require ``W >= 0``.
    fit_intercept : bool, default False
    sample_weight : array of shape (n,), optional
    class_weight : "balanced" or dict, optional
    penalty_weights : array of shape (d,), dict by feature, or scorer, optional
        The ``p_j``. Zero means that sparsity never penalises the feature.
    task : {"auto", "classes", "multilabel", "regression"}
    solver : term, default "fast"
    tol : float, default 1e-4
        The largest residual that counts as converged.
    max_iter : int, optional
    record_history : bool, default False
        Keep the objective and the residual of each iteration.

    Returns
    -------
    Solution
    """
    objective, solver = pose(X, Y, alpha=alpha, **arguments)
    solution = solver.solve(objective)
    if emptiness := objective.emptiness(solution):
        warnings.warn(emptiness, stacklevel=2)
    return solution


def solve_path(X: Any, Y: Any, alphas: Sequence[float] | None = None, **arguments: Any) -> list[Solution]:
    """Solve for each alpha, from the largest down, starting each solve at the solution before.

    Parameters
    ----------
    X, Y, **arguments
        As in `solve`.
    alphas : sequence of float, optional
        By default, 30 values from alpha's maximum down to a hundredth of it, in geometric steps.

    Returns
    -------
    list of Solution
        In the order of ``alphas``.
    """
    objective, solver = pose(X, Y, alpha=0.0, **arguments)
    start = None
    if alphas is None:
        largest, start = objective.alpha_max()
        alphas = list(largest * np.geomspace(1, 0.01, 30))
    if np.ndim(alphas) != 1:
        raise InputError(f"alphas must be a list of numbers, not {alphas!r}.")
    return follow_path(objective, solver, [_checked_alpha(alpha) for alpha in alphas], start)


@serial_blas()
def follow_path(
    objective: Objective, solver: Solver, alphas: list[float], start: Solution | None = None
) -> list[Solution]:
    """`solve_path` for an objective that is already built."""
    solutions: dict[int, Solution] = {}
    with progress("Solving the path", len(alphas)) as advance:
        for index in sorted(range(len(alphas)), key=lambda index: -alphas[index]):
            objective = objective.with_(alpha=alphas[index], solves_ahead=len(alphas) - len(solutions) - 1)
            start = solutions[index] = solver.solve(objective, start)
            advance()
    return [solutions[index] for index in range(len(alphas))]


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
        _checked_alpha(alpha),
        build_terms(Regularizer, regularizers, "regularizers"),
    )
    solver = build_term(Solver, solver, "solver")
    for name, value in {"tol": tol, "max_iter": max_iter, "record_history": record_history}.items():
        if value is not None:
            set_parameter(solver, name, value, "solver")
    data = given_data(X, Y, task, sample_weight, class_weight)
    if isinstance(penalty_weights, str | Scorer) or (
        isinstance(penalty_weights, dict) and isinstance(penalty_weights.get("name"), str)
    ):
        weights = weights_from_scorer(build_term(Scorer, penalty_weights, "penalty_weights"), data)
    else:
        weights = per_feature_weights(penalty_weights, data.features)
    return Objective(data, *terms, bool(nonnegative), bool(fit_intercept), weights), solver


def _checked_alpha(alpha: Any) -> float:
    if not isinstance(alpha, Real) or not 0 <= float(alpha) < np.inf:
        raise InputError(f"alpha must be a finite number of at least 0, not {alpha!r}.")
    return float(alpha)
