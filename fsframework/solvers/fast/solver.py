"""The outer loop: choose a working set, minimise a quadratic model on it, and check the residual."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fsframework.problem.objective import Objective
from fsframework.problem.point import Point
from fsframework.problem.solution import Solution, resume, solution_at
from fsframework.problem.solver import Solver
from fsframework.runtime.progress import progress
from fsframework.solvers.fast.choice import Method
from fsframework.solvers.fast.experience import Experience
from fsframework.solvers.fast.linear import linear_method, solve_quadratic
from fsframework.solvers.fast.stalls import StallWatch
from fsframework.solvers.fast.working_set import choose_working_set

_ROUNDING = 1e-13  # relative changes of the objective below this are noise
_NO_PROGRESS = 0.99  # a share of the last residual
_WEAK_PULL, _LEAST_AIM = 100, 1e-9  # see `_aim`
_MOST_HALVINGS, _HALVINGS_OF_A_SOUND_NEWTON_STEP = 20, 3
# An inner solve stops at a share of the residual, which is large while the loss's model or the working set is wrong.
_SHARE_IF_CURVED, _SHARE_IF_SPARSE, _SHARE, _SHARE_IF_COMPLETE, _SHARE_IF_NEAR = 0.1, 0.1, 0.03, 0.01, 1e-4
_NEAR = 0.5  # this near the solution, as after a step along a path, the working set is likely to be the last one
_OF_TOL, _OF_TOL_IF_INEXACT = 0.9, 0.5  # no inner solve aims below these shares of the tolerance


@dataclass(kw_only=True)
class FastSolver(Solver):
    """Working sets around compiled splitting or coordinate descent, with extrapolation. Takes any smooth objective."""

    avoid: Sequence[Method] = ()

    def minimize(self, objective: Objective, start: Solution | None) -> Solution:
        point = Point.at(objective) if start is None else resume(objective, start)
        experience, watch = Experience(), StallWatch()
        history, methods, size = [], list[str](), 0
        with progress("Solving") as advance:
            while True:
                if self.record_history:
                    history.append((point.value, point.residual))
                aim = _aim(point, self.tol)
                if point.residual <= aim or watch.has_stalled(point) or len(methods) == self.max_iter:
                    break
                if not methods and (method := linear_method(objective, np.flatnonzero(objective.free), self.avoid)):
                    point = _linear_solution(point, method, self.tol)
                else:
                    point, method, size = self._iterate(point, size, aim, experience)
                methods.append(method)
                advance()
        solution = solution_at(point, self.tol, len(methods), history)
        solution.methods, solution.cause = methods, "" if solution.converged else watch.cause(point)
        return solution

    def _iterate(self, point: Point, last_size: int, aim: float, experience: Experience) -> tuple[Point, Method, int]:
        """The next point, the method that found it, and the size of its working set."""
        from fsframework.solvers.fast.subproblem import Subproblem

        objective, before, model_held = point.objective, point.residual, True
        working_set, is_complete = choose_working_set(point, last_size)
        tol = experience.caution * _inner_tolerance(point, is_complete, aim)
        proposal, method = Subproblem(point, working_set, experience).minimize(tol, self.avoid)
        if not objective.loss.quadratic:
            proposal, model_held = _line_search(point, proposal)
            experience.after_a_line_search(model_held)
        if not objective.sparsity.convex and proposal.residual > _NO_PROGRESS * before:
            proposal = _jump(proposal)
        experience.after_an_iteration(proposal.residual / before, is_complete and model_held)
        return proposal, method, len(working_set)


def _linear_solution(point: Point, method: Method, tol: float) -> Point:
    objective, W = point.objective, np.zeros(point.W.shape)
    rows = np.flatnonzero(objective.free)
    # Conjugate gradients measure all rows together, and the residual measures the worst. If they stop short, the
    # iterations go on from there.
    W[rows] = solve_quadratic(objective, rows, point.W[rows], _OF_TOL_IF_INEXACT * tol / np.sqrt(len(rows)), method)[0]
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
    return max(tol * min(_WEAK_PULL * float(pull) / point.gauge.unit, 1.0), min(tol, _LEAST_AIM)) if pull else tol


def _inner_tolerance(point: Point, complete: bool, tol: float) -> float:
    """The violation at which an inner solve stops. Digits are wasted while the model or the working set is wrong."""
    objective, residual = point.objective, point.residual
    if not objective.loss.quadratic:
        return max(_SHARE_IF_CURVED * residual, _OF_TOL_IF_INEXACT * tol) * point.residual_unit
    if residual < _NEAR and objective.alpha > 0:
        share = _SHARE_IF_NEAR
    elif complete:
        share = _SHARE_IF_COMPLETE
    else:
        share = _SHARE_IF_SPARSE if objective.fit.X.is_sparse else _SHARE
    return max(share * residual, _OF_TOL * tol) * point.residual_unit


@np.errstate(over="ignore", invalid="ignore")  # a step that is too long is simply halved
def _line_search(point: Point, proposal: Point) -> tuple[Point, bool]:
    """Halve the step until the objective falls. Return the new point and whether the step was long enough to trust."""
    for halvings in range(_MOST_HALVINGS):
        if proposal.value <= point.value + _ROUNDING * abs(point.value):
            return proposal, halvings <= (_HALVINGS_OF_A_SOUND_NEWTON_STEP if point.objective.is_smooth else 0)
        proposal = point.towards(proposal, 0.5)
    return point, False
