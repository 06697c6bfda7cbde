"""Solve with cvxpy: directly if the objective is convex, and otherwise by majorise-minimise."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from fsframework.aliases import Count
from fsframework.checking.residual import proximal_step
from fsframework.objective import Objective
from fsframework.point import Point
from fsframework.runtime.progress import progress
from fsframework.terms.solver import Solution, Solver

if TYPE_CHECKING:
    from fsframework.solvers.reference.program import Program

_LARGEST_PROGRAM = 20_000_000  # samples x features x targets


@dataclass(kw_only=True)
class CvxpySolver(Solver):
    """The slow reference: Clarabel on the terms' own cvxpy forms, by majorise-minimise if not convex."""

    max_iter: Count = 100

    def objections(self, objective: Objective) -> list[str]:
        from fsframework.solvers.reference.program import has_cvxpy_form

        reasons = [f"the {term.label} has no cvxpy form" for term in objective.terms if not has_cvxpy_form(term)]
        if (size := objective.data.Y.size * np.count_nonzero(objective.steps)) > _LARGEST_PROGRAM:
            reasons.append(f"samples x features x targets is {size:,}, above the limit of {_LARGEST_PROGRAM:,}")
        return reasons

    def minimize(self, objective: Objective, start: Solution | None) -> Solution:
        from fsframework.solvers.reference.program import Program

        first = objective.at(None if start is None else start.weights)
        points = self.sequence(Program(objective, np.flatnonzero(objective.steps)), first)
        history = [(point.value, point.residual) for point in points if self.record_history]
        return objective.solution(points[-1], self.tol, len(points) - 1, history)

    def sequence(self, program: Program, first: Point) -> list[Point]:
        """The points of the majorise-minimise sequence. An exact program needs one step."""
        points, objective = [first], program.objective
        with progress("Solving with cvxpy") as advance:
            for _ in range(1 if program.is_exact else self.max_iter):
                point = program.minimize(points[-1].W)[0]
                # An interior-point method leaves no exact zeros. One proximal step shows where they belong.
                W = point.W.copy()
                W[program.rows] *= proximal_step(point, program.rows) != 0
                points.append(objective.at(W, point.offset - objective.column_means @ W))
                advance()
                if points[-1].violations[program.rows].max() <= self.tol * objective.residual_unit:
                    break
        return points
