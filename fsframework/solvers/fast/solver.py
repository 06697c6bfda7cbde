"""The outer loop: choose a working set, minimise a quadratic model on it, and check the residual."""

from dataclasses import dataclass

import numpy as np

from fsframework.problem.objective import Objective
from fsframework.problem.point import Point
from fsframework.problem.solution import Solution, resume, solution_at
from fsframework.problem.solver import Solver
from fsframework.runtime.progress import progress
from fsframework.solvers.fast.linear import solve_quadratic
from fsframework.solvers.fast.stalls import StallWatch
from fsframework.solvers.fast.working_set import choose_working_set

_ROUNDING = 1e-13  # relative changes of the objective below this are noise
_NO_PROGRESS = 0.99  # a share of the last residual


@dataclass(kw_only=True)
class FastSolver(Solver):
    """Working sets around compiled splitting or coordinate descent, with extrapolation. Takes any objective."""

    def minimize(self, objective: Objective, start: Solution | None) -> Solution:
        from fsframework.solvers.fast.subproblem import Experience, Subproblem

        point = Point.at(objective) if start is None else resume(objective, start)
        experience, watch = Experience(), StallWatch()
        history, working_set = [], point.support[:0]
        with progress("Solving") as advance:
            for n_iter in range(self.max_iter + 1):
                if self.record_history:
                    history.append((point.value, point.residual))
                aim = _aim(point, self.tol)
                if point.residual <= aim or watch.has_stalled(point) or n_iter == self.max_iter:
                    break
                if n_iter == 0 and objective.is_quadratic and objective.free.any():
                    point = _linear_solution(point, self.tol)
                    continue
                working_set, complete = choose_working_set(point, len(working_set))
                tol = _inner_tolerance(point, complete, aim)
                before = point.residual
                proposal = Subproblem(point, working_set, experience).minimize(experience.caution * tol)
                if objective.loss.quadratic:
                    point, model_held = proposal, True
                else:
                    point, model_held = _line_search(point, proposal)
                    experience.loss_damping = (
                        experience.loss_damping / 5 if model_held else max(10 * experience.loss_damping, 1e-4)
                    )
                if not objective.sparsity.convex and point.residual > _NO_PROGRESS * before:
                    point = _jump(point)
                # With many correlated rows, a sweep sees far smaller violations than it leaves behind.
                stagnates = complete and model_held and 0.5 * before < point.residual < 1.1 * before
                experience.caution = (
                    max(experience.caution / 10, 1e-4) if stagnates else min(2 * experience.caution, 1.0)
                )
                experience.sweeps_only &= point.residual < 0.7 * before  # if sweeps stall too, the methods take turns
                advance()
        solution = solution_at(point, self.tol, n_iter, history)
        if not solution.converged:
            solution.cause = watch.cause(point)
        return solution


def _linear_solution(point: Point, tol: float) -> Point:
    objective, W = point.objective, np.zeros(point.W.shape)
    rows = np.flatnonzero(objective.free)
    # Conjugate gradients measure all rows together, and the residual measures the worst. If they stop short, the
    # iterations go on from there.
    W[rows] = solve_quadratic(objective, rows, point.W[rows], 0.5 * tol / np.sqrt(len(rows)))[0]
    return point.moved_to(W, point.model.best_offset)


def _jump(point: Point) -> Point:
    """Let the worst row in by the residual's own step, if it is zero and that lowers the objective.

    Sweeps may take shorter steps, for which a prox that is not convex keeps the row at zero.
    """
    objective, j = point.objective, int(point.violations.argmax())
    if point.W[j].any() or not (point.violations[j] and objective.levels[j]):
        return point
    W, row, scale = point.W.copy(), point.before_prox[j], objective.scales[j]
    shrunk = objective.sparsity.prox(scale * np.abs(row), objective.levels[j], scale * point.gauge.steps[j])
    W[j] = np.copysign(shrunk, row) / scale
    jumped = point.moved_to(W)
    return jumped if jumped.value < point.value else point


def _aim(point: Point, tol: float) -> float:
    """The residual to stop at: ``tol``, or less without sparsity.

    Only the regularizers then hold W in the loss's flat directions. If they are weak, a violation that is small
    beside the gradient at zero can be as large as their pull, and W far from the solution.
    """
    objective = point.objective
    if objective.alpha or objective.is_quadratic or not objective.regularizers or not len(point.support):
        return tol
    pull = np.linalg.norm(point.regularized_gradients[0] - point.model.gradient, axis=1).max()
    return max(tol * min(100 * float(pull) / point.gauge.unit, 1.0), min(tol, 1e-9)) if pull else tol


def _inner_tolerance(point: Point, complete: bool, tol: float) -> float:
    """The violation at which an inner solve stops. Digits are wasted while the model or the working set is wrong."""
    objective, residual = point.objective, point.residual
    if not objective.loss.quadratic:
        return max(0.1 * residual, 0.5 * tol) * point.residual_unit
    # This near the solution, as after a step along a path, the working set is likely to be the last one.
    is_near = residual < 0.5 and objective.alpha > 0
    factor = 1e-4 if is_near else 0.01 if complete else 0.1 if objective.fit.X.is_sparse else 0.03
    return max(factor * residual, 0.9 * tol) * point.residual_unit


@np.errstate(over="ignore", invalid="ignore")  # a step that is too long is simply halved
def _line_search(point: Point, proposal: Point) -> tuple[Point, bool]:
    """Halve the step until the objective falls. Return the new point and whether the step was long enough to trust."""
    for halvings in range(20):
        if proposal.value <= point.value + _ROUNDING * abs(point.value):
            return proposal, halvings <= (3 if point.objective.is_smooth else 0)
        proposal = point.towards(proposal, 0.5)
    return point, False
