"""The contract of a solver, and what it returns."""

from __future__ import annotations

import warnings
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from fsframework.base.aliases import Array, Count, Positive
from fsframework.base.errors import InputError
from fsframework.problem.vetting import strangers, vet_point, vet_terms
from fsframework.runtime.threads import serial_blas
from fsframework.terms.base import Term

if TYPE_CHECKING:
    from fsframework.problem.objective import Objective


@dataclass(eq=False)
class Solution:
    """The result of one solve.

    Attributes
    ----------
    weights : ndarray of shape (d, r)
    intercept : ndarray of shape (r,)
        Zero if no intercept was fitted.
    objective : float
    residual : float
        How far the weights are from stationary, relative to alpha. NaN if a term has no gradient there.
    converged : bool
        Whether the residual is within the tolerance. Without a residual, whether cvxpy has found its minimum.
    n_iter : int
    alpha : float
    history : list of (objective, residual)
        One pair per iteration, if the solver was asked to record them.
    cause : str
        Why the solver stopped short, if it did and knows why.
    """

    weights: Array = field(repr=False)
    intercept: Array = field(repr=False)
    objective: float
    residual: float
    converged: bool
    n_iter: int
    alpha: float
    history: list[tuple[float, float]] = field(default_factory=list, repr=False)
    cause: str = field(default="", repr=False)

    @property
    def row_norms(self) -> Array:
        """The l2 norm of each feature's weights."""
        return np.asarray(np.sqrt(np.einsum("ij,ij->i", self.weights, self.weights)))

    @property
    def support(self) -> Array:
        """The features with a non-zero weight."""
        return np.flatnonzero(self.row_norms)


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
        """Minimise, from an earlier solution if one is given. Build the result with `Objective.solution`."""
        raise self.missing("minimize")

    @serial_blas()
    def solve(self, objective: Objective, start: Solution | None = None) -> Solution:
        """Refuse or minimise, and warn if the residual stays above the tolerance."""
        if reasons := self.objections(objective):
            raise InputError(f"The {self.label} cannot solve this objective: {'; '.join(reasons)}.")
        vet_terms(objective, self.needs_gradients)
        solution = self.minimize(objective, start)
        if self.needs_gradients and strangers(objective):
            vet_point(objective.resume(solution))
        if not solution.converged:
            from sklearn.exceptions import ConvergenceWarning

            warnings.warn(
                f"The {self.label} stopped after {solution.n_iter} iterations with a residual of "
                f"{solution.residual:.2g}, above tol={self.tol:g}. {solution.cause}".rstrip(),
                ConvergenceWarning,
                stacklevel=3,
            )
        return solution
