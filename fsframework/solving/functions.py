"""Solve one objective, or a path of them, on arrays as they are given."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from fsframework.base.errors import InputError
from fsframework.problem.grouping import on_features
from fsframework.problem.solution import Solution
from fsframework.solvers.path import alpha_max, follow_path, why_empty
from fsframework.solving.posing import checked_alpha, checked_start, pose


def solve(X: Any, Y: Any, *, alpha: float = 10.0, start: Any = None, **arguments: Any) -> Solution:
    """Minimise ``loss(XW + b, Y) + sum_j sparsity(w_j; alpha p_j) + regularizers``, with no preprocessing.

    A term is a name, a dict with ``"name"``, or an object.

    Parameters
    ----------
    X : array, DataFrame or sparse matrix of shape (n, d)
    Y : array of shape (n,) or (n, r)
        1-D labels become 0/1 columns in sorted order. A 2-D Y is used as given. For survival, scikit-survival's
        structured array, or the two columns time and event.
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
        The ``p_j``. Zero means that sparsity never penalises the feature, and infinity holds it at zero.
    feature_groups : array of shape (d,), dict or Path, optional
        Features that sparsity keeps or drops together: a group's id for each feature, a dict from a group's name to its
        features, or a GMT file. Groups may overlap.
    offset : array of shape (n,) or (n, r), optional
        Added to the predictions, such as the log of the exposure under the loss ``poisson``.
    start : Solution or array of shape (d, r), optional
        Where the solver begins.
    task : {"auto", "classes", "multilabel", "regression", "survival"}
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
    solution = solver.solve(objective, checked_start(start, objective))
    if emptiness := why_empty(objective, solution):
        warnings.warn(emptiness, stacklevel=2)
    return on_features(objective, solution)


def solve_path(
    X: Any, Y: Any, alphas: Sequence[float] | None = None, *, start: Any = None, **arguments: Any
) -> list[Solution]:
    """Solve for each alpha, from the largest down, starting each solve at the solution before.

    Parameters
    ----------
    X, Y, start, **arguments
        As in `solve`.
    alphas : sequence of float, optional
        By default, 30 values from alpha's maximum down to a hundredth of it, in geometric steps.

    Returns
    -------
    list of Solution
        In the order of ``alphas``.
    """
    objective, solver = pose(X, Y, alpha=0.0, **arguments)
    start = checked_start(start, objective)
    if alphas is None:
        largest, empty = alpha_max(objective, solver)
        start = start or empty
        alphas = list(largest * np.geomspace(1, 0.01, 30))
    if np.ndim(alphas) != 1:
        raise InputError(f"alphas must be a list of numbers, not {alphas!r}.")
    path = follow_path(objective, solver, [checked_alpha(alpha) for alpha in alphas], start)
    return [on_features(objective, solution) for solution in path]
