"""The contract of a solver."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from fsframework.base.aliases import Count, Positive
from fsframework.base.errors import InputError
from fsframework.problem.objective import Objective
from fsframework.problem.solution import Solution, resume
from fsframework.problem.vetting import strangers, vet_point, vet_terms
from fsframework.runtime.threads import serial_blas
from fsframework.terms.base import Term


@dataclass(kw_only=True)
class Solver(Term):
    """Minimises an `Objective`. Define `minimize`, and `objections` if some objectives are beyond it.

    Attributes
    ----------
    needs_gradients : bool
        False if the solver can take terms that have a kink, or no gradient or prox.
    """

    kind: ClassVar[str] = "solver"
    needs_gradients: ClassVar[bool] = True

    tol: Positive = 1e-4
    max_iter: Count = 500
    record_history: bool = False

    def objections(self, objective: Objective) -> list[str]:
        """The reasons why this solver cannot minimise the objective."""
        return []

    def minimize(self, objective: Objective, start: Solution | None) -> Solution:
        """Minimise, from an earlier solution if one is given. Build the result with `solution_at`."""
        raise self.missing("minimize")

    def suited_to(self, objective: Objective) -> Solver:
        """The solver that `solve` hands the objective to, which is usually this one."""
        return self

    @serial_blas()
    def solve(self, objective: Objective, start: Solution | None = None) -> Solution:
        """Refuse or minimise, and warn if the residual stays above the tolerance."""
        if (other := self.suited_to(objective)) is not self:
            return other.solve(objective, start)
        if reasons := self.objections(objective):
            raise InputError(f"The {self.label} cannot solve this objective: {'; '.join(reasons)}.")
        vet_terms(objective, self.needs_gradients)
        if start is not None and objective.nonnegative and (start.weights < 0).any():
            start = replace(start, weights=np.maximum(start.weights, 0.0))
        solution = self.minimize(objective, start)
        if self.needs_gradients and strangers(objective):
            vet_point(resume(objective, solution))
        if not solution.converged:
            from sklearn.exceptions import ConvergenceWarning

            residual = f" with a residual of {solution.residual:.2g}, above tol={self.tol:g}"
            residual = "" if np.isnan(solution.residual) else residual
            stop = f"The {self.label} stopped after {solution.n_iter} iterations{residual}."
            warnings.warn(f"{stop} {solution.cause}".rstrip(), ConvergenceWarning, stacklevel=3)
        return solution

    def solve_in_turn(
        self, objective: Objective, alphas: Sequence[float], start: Solution | None
    ) -> Iterator[Solution]:
        """`solve` for each of some falling alphas, from the solution before."""
        for alpha in alphas:
            start = self.solve(objective.with_(alpha=alpha), start)
            yield start
