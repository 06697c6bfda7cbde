"""Cross-check a solver's solution against its own definition and against cvxpy."""

import warnings
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from fsframework.aliases import Array
from fsframework.checking.faults import term_faults
from fsframework.checking.report import CheckReport
from fsframework.checking.residual import plain_residual, plain_value
from fsframework.errors import InputError
from fsframework.objective import Objective
from fsframework.point import Point
from fsframework.runtime.threads import serial_blas
from fsframework.solvers.reference.forms import is_convex_form
from fsframework.solvers.reference.program import Program, has_cvxpy_form
from fsframework.solvers.reference.solver import CvxpySolver
from fsframework.solving import pose
from fsframework.terms.regularizer import Regularizer
from fsframework.terms.solver import Solution, Solver

CHECK_TOL = 1e-8
_LOOSEST_RESIDUAL = 1e-4
_AGREEMENT = 1e-6
# What Clarabel solves in a few seconds: weights, and weights times samples.
_MOST_WEIGHTS, _MOST_ENTRIES = 1000, 500_000
_MOST_PREDICTIONS = 100_000


def cross_check(X: Any, Y: Any, *, max_features: int | None = None, **arguments: Any) -> CheckReport:
    """Solve, then check the solution with plain NumPy and with cvxpy.

    Parameters
    ----------
    X, Y, **arguments
        As in `solve`, except that ``tol`` is 1e-8 by default.
    max_features : int, optional
        The most rows of W that cvxpy gets. By default, as many as it solves in a few seconds.

    Returns
    -------
    CheckReport
    """
    if "solver" not in arguments:
        arguments.setdefault("tol", CHECK_TOL)
    return check_objective(*pose(X, Y, **arguments), max_features)


@serial_blas()
def check_objective(objective: Objective, solver: Solver, max_features: int | None = None) -> CheckReport:
    """`cross_check` for an objective that is already built."""
    if max_features is not None and max_features < 1:
        raise InputError(f"max_features must be at least 1, not {max_features}.")
    faults = [fault for term in objective.terms for fault in term_faults(term, objective.data)]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # the report gives the residual
        try:
            with np.errstate(all="ignore"):
                solution = solver.solve(objective)
        except InputError:
            if not faults:
                raise
            solution = objective.solution(objective.at(), solver.tol, 0)  # a faulty term can break the solve itself
    point = objective.at(solution.weights, solution.intercept)
    convex = not faults and all(_is_convex(term, objective) for term in objective.terms)
    report = CheckReport(solution, convex, plain_value(point), plain_residual(point))
    for fault in faults:
        report.add(False, fault)
    if not faults:
        report.add(True, "Every term's gradient, prox, cvxpy form and declared facts match its value.")
    tol = min(solver.tol, _LOOSEST_RESIDUAL)
    report.add(
        report.residual <= tol * 1.01,
        f"The residual, recomputed outside the solver, is {report.residual:.2g} (tolerance {tol:g}).",
    )
    if not np.isclose(solution.objective, report.objective, rtol=1e-9):
        report.add(
            False,
            f"The solver reports the objective {solution.objective:.10g}, but it is {report.objective:.10g}.",
        )
    if objective.nonnegative and solution.weights.min() < 0:
        report.add(False, "The solution has negative weights.")
    try:
        _compare_with_cvxpy(point, report, max_features)
    except InputError as error:
        report.add(False, str(error))
    return report


def _is_convex(term: Any, objective: Objective) -> bool:
    if isinstance(term, Regularizer) and term.convex is None and (form := term.form(objective.data)) is not None:
        return is_convex_form(form, objective.data.n_features)
    return bool(term.convex or term.provides("cvxpy_expression"))


def _compare_with_cvxpy(point: Point, report: CheckReport, max_features: int | None) -> None:
    objective = point.objective
    formless = [term for term in objective.terms if not has_cvxpy_form(term)]
    report.terms_without_cvxpy = [term.label for term in formless]
    for term in formless:
        outcome = "takes its tangent at the solution" if isinstance(term, Regularizer) else "cannot run"
        report.add(None, f"The {term.label} has no cvxpy form, so cvxpy {outcome}.")
    if not all(isinstance(term, Regularizer) for term in formless):
        return
    if max_features is None and objective.data.Y.size > _MOST_PREDICTIONS:
        report.add(
            None,
            f"cvxpy did not run: samples x targets is above {_MOST_PREDICTIONS:,}. Give max_features to run it.",
        )
        return
    rows = report.features = _subproblem_rows(point, report, max_features)
    program = Program(objective, rows, point.W)
    at_solution = program.value_at(point)
    if not _agree(at_solution, report.objective):
        report.add(
            False,
            f"At the solution the cvxpy forms add up to {at_solution:.10g}, not {report.objective:.10g}.",
        )
    reference, minimum = program.minimize(point.W)
    if program.is_exact:
        report.reference_objective = minimum
        report.add(
            _agree(minimum, report.objective),
            f"The objective is {report.objective:.10g}, and cvxpy's is {minimum:.10g}.",
        )
        _compare_weights(point, reference, rows, report)
        return
    model = "model" if formless else "majorant"
    report.add(
        _agree(minimum, at_solution),
        f"The convex {model} built at the solution is {at_solution:.10g} there, and its minimum is {minimum:.10g}.",
    )
    if not formless:
        points = CvxpySolver(max_iter=25).sequence(program, objective.at(program.base))
        report.reference_objective = points[-1].value
        outcome = "a LOWER point" if report.found_lower_point else "no lower point"
        report.add(
            None,
            f"cvxpy's own sequence from zero reached {points[-1].value:.10g} in {len(points) - 1} steps: {outcome}.",
        )


def _agree(first: float, second: float) -> bool:
    return abs(first - second) <= _AGREEMENT * max(abs(first), abs(second)) + 1e-9


def _subproblem_rows(point: Point, report: CheckReport, max_features: int | None) -> Array:
    """All free rows if cvxpy can take them, and otherwise the support and those nearest to entering."""
    objective, solution = point.objective, report.solution
    free, (n, r) = np.flatnonzero(objective.steps), objective.data.Y.shape
    limit = max_features or max(min(_MOST_WEIGHTS // r, _MOST_ENTRIES // (n * r)), 2)
    if len(free) <= limit:
        return free
    nearest = _nearest_to_entering(objective, solution)
    support = np.argsort(-solution.row_norms, kind="stable")[: len(point.support)]
    n_support = min(len(support), limit - min(limit // 5, len(nearest)))
    n_nearest = min(limit - n_support, len(nearest), max(len(support) // 2, 10))
    held = "" if n_support == len(support) else f" of {len(support)}"
    report.add(
        None,
        f"The data are too large for cvxpy. It gets {n_support}{held} features of the support and the "
        f"{n_nearest} nearest "
        f"to entering, with the full problem's graphs. The other {len(free) - n_support - n_nearest} "
        "rows stay as they are. "
        "The residual covers all rows.",
    )
    return np.sort(np.r_[support[:n_support], nearest[:n_nearest]])


def _nearest_to_entering(objective: Objective, solution: Solution) -> Array:
    alphas = objective.entering_alphas(solution)
    return np.argsort(-alphas, kind="stable")[: np.count_nonzero(~np.isnan(alphas))]


def _compare_weights(point: Point, reference: Point, rows: Array, report: CheckReport) -> None:
    """Compare weights and supports if the objective is strongly convex on the rows that either solver uses."""
    objective, (constant, is_quadratic) = point.objective, point.objective.curvature_at_zero
    size = max(np.abs(point.W).max(), np.abs(reference.W).max())
    used = rows[point.W[rows].any(axis=1) | (np.abs(reference.W[rows]).max(axis=1) > 1e-6 * size + 1e-9)]
    if not len(used):
        report.add(True, "Both solvers leave every weight at zero.")
        return
    ridge = sum(2 * term.strength * form.scale for term, form in objective.forms if form.is_ridge)
    modulus = 0.0 if len(objective.exempt) else ridge
    if is_quadratic:
        columns = objective.X.columns(used).weighted(objective.data.sample_weight)
        modulus += constant * np.linalg.eigvalsh(columns.T @ columns)[0]
    if modulus <= 1e-4 * objective.kappa[used].mean():
        report.add(None, "The minimiser is not known to be unique, so the weights are not compared.")
        return
    tolerance = (
        1e-3 * size
        + 1e-7
        + min(report.residual, _LOOSEST_RESIDUAL) * objective.residual_unit * np.sqrt(len(used)) / modulus
    )
    differences = np.abs(point.W - reference.W).max(axis=1)
    report.add(
        differences.max() <= tolerance,
        f"The weights differ by at most {differences.max():.2g} (tolerance {tolerance:.2g}).",
    )
    disputed = np.count_nonzero(
        (differences > tolerance) & ~(point.W.any(axis=1) & (np.abs(reference.W).max(axis=1) > 1e-6 * size))
    )
    report.add(disputed == 0, f"The supports differ in {disputed} features.")
