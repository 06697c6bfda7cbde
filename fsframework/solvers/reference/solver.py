"""Solve with cvxpy: directly if the objective is convex, and otherwise by majorise-minimise."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from fsframework.base.aliases import Array, Count
from fsframework.base.errors import PluginError
from fsframework.problem.objective import Objective
from fsframework.problem.point import Point
from fsframework.problem.residual import has_residual
from fsframework.problem.solution import Solution, solution_at
from fsframework.problem.solver import Solver
from fsframework.problem.vetting import faults_at, strangers
from fsframework.runtime.progress import progress

if TYPE_CHECKING:
    from fsframework.solvers.reference.program import Program

_LARGEST_PROGRAM = 20_000_000  # samples x features x targets
_SETTLED = 1e-11  # the share by which the objective falls in a step that is the last
_ZERO_THRESHOLDS = 10.0 ** -np.arange(13)  # shares of the largest entry
# Clearing entries may raise the objective by rounding, or by a little more if they are below Clarabel's accuracy.
_ROUNDING, _NOISE, _RISE_FROM_NOISE = 1e-14, 1e-7, 1e-9


@dataclass(kw_only=True)
class CvxpySolver(Solver):
    """The slow reference: Clarabel on the terms' own cvxpy forms, by majorise-minimise if not convex."""

    needs_gradients = False

    max_iter: Count = 100

    def objections(self, objective: Objective) -> list[str]:
        from fsframework.solvers.reference.program import has_cvxpy_form

        reasons = [f"the {term.label} has no cvxpy form" for term in objective.terms if not has_cvxpy_form(term)]
        if (size := objective.data.Y.size * np.count_nonzero(objective.free)) > _LARGEST_PROGRAM:
            reasons.append(f"samples x features x targets is {size:,}, above the limit of {_LARGEST_PROGRAM:,}")
        return reasons

    def minimize(self, objective: Objective, start: Solution | None) -> Solution:
        from fsframework.solvers.reference.program import Program

        # cvxpy takes no variable of size zero, so if all rows are pinned it gets one of them.
        program = Program(objective, np.flatnonzero(objective.free) if objective.free.any() else np.arange(1))
        points, is_minimum = self.sequence(program, Point.at(objective, None if start is None else start.weights))
        _vet_forms(points[-1])
        is_smooth = _is_smooth_at(points[-1])
        history = [(point.value, point.residual if is_smooth else np.nan) for point in points if self.record_history]
        solution = solution_at(points[-1], self.tol, len(points) - 1, history)
        if not is_smooth:
            solution.residual, solution.converged = np.nan, is_minimum
        if not solution.converged:
            is_cut_short = not program.is_exact and solution.n_iter == self.max_iter
            solution.cause = (
                "Raise max_iter." if is_cut_short else "Clarabel is at the limit of its accuracy: rescale X or Y."
            )
        return solution

    def sequence(self, program: Program, first: Point) -> tuple[list[Point], bool]:
        """The points of the majorise-minimise sequence, and whether the last minimises its own program.

        An exact program needs one step.
        """
        points, objective, rows = [first], program.objective, program.rows
        with progress("Solving with cvxpy") as advance:
            for _ in range(self.max_iter):
                minimum = program.minimize(points[-1].W)
                points.append(_with_exact_zeros(minimum.point, rows))
                advance()
                if program.is_exact or abs(points[-2].value - points[-1].value) <= _SETTLED * abs(points[-1].value):
                    return points, minimum.is_accurate
                if (
                    has_residual(objective)
                    and (points[-1].violations <= self.tol * first.gauge.row_units[:-1])[rows].all()
                ):
                    break
        return points, False


def _with_exact_zeros(point: Point, rows: Array) -> Point:
    """An interior-point method leaves tiny entries where zeros belong. Clear as many as the objective is lowest for."""
    best = point
    sizes = np.abs(point.W[rows]) * np.sqrt(point.gauge.row_curvature[rows, None])
    largest = max(sizes.max(initial=0.0), np.sqrt(abs(point.value)))  # every entry may be noise
    for share in reversed(_ZERO_THRESHOLDS):
        W = point.W.copy()
        W[rows] = np.where(sizes <= share * largest, 0.0, W[rows])
        if not np.array_equal(W, best.W):
            cleared = point.moved_to(W)
            rise = (_RISE_FROM_NOISE if share <= _NOISE else _ROUNDING) * abs(best.value)
            best = cleared if cleared.value <= best.value + rise else best
    return best


def _vet_forms(point: Point) -> None:
    """Refuse a stranger whose cvxpy form is not its value, since cvxpy has then minimised something else."""
    from fsframework.solvers.reference.form_faults import cvxpy_form_faults_at

    for term in strangers(point.objective):
        for fault in cvxpy_form_faults_at(term, point):
            raise PluginError(fault.sentence(term))


def _is_smooth_at(point: Point) -> bool:
    """Whether the residual means anything here."""
    faults = (fault for term in strangers(point.objective) for fault in faults_at(term, point, and_around=True))
    return has_residual(point.objective) and not any(faults)
