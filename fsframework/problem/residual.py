"""How the distance from a stationary point is measured: each row's step, and the unit of its violation."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fsframework.base.aliases import Array
from fsframework.matrix.interface import Matrix
from fsframework.problem.fit import ABOVE_ROUNDING
from fsframework.problem.objective import Objective

_FEW = 1 / 3  # of the columns


def has_residual(objective: Objective) -> bool:
    """Whether every term gives the gradient or prox that the residual is made of."""
    has_prox = objective.sparsity.provides("prox") or not objective.alpha
    has_gradients = all(term.has_gradient for term in objective.regularizers)
    return has_prox and has_gradients and objective.loss.provides("gradient")


@dataclass(frozen=True, eq=False)
class Gauge:
    """The steps and units of an objective's residual. They are the same at every point."""

    objective: Objective

    @cached_property
    def form_curvature(self) -> Array:
        """A bound on the quadratic regularizers' curvature along each row."""
        objective = self.objective
        curvature = np.zeros(objective.data.n_features)
        for term, form in objective.forms:
            own = np.full(len(curvature), term.strength) * form.row_curvature
            own[objective.hidden_from(term)] = 0.0
            curvature += own
        return curvature

    @cached_property
    def row_curvature(self) -> Array:
        """The curvature along each row at zero."""
        kappa = self.objective.fit.positive_kappa
        return np.asarray(kappa + self.form_curvature) if self.objective.forms else kappa

    @cached_property
    def steps(self) -> Array:
        """One over each row's curvature, and zero if it is pinned."""
        return np.asarray(self.objective.free / self.row_curvature)

    @cached_property
    def few_free_columns(self) -> tuple[Array, Matrix] | None:
        """The rows that the residual covers and their columns, if they are so few that a copy speeds up products."""
        free = self.objective.free
        if self.objective.pinned is None or np.count_nonzero(free) > _FEW * len(free):
            return None
        return np.flatnonzero(free), self.objective.fit.X.columns(free)

    @cached_property
    def unit(self) -> float:
        """What violations are measured in: alpha, or without sparsity the largest row gradient at zero."""
        if self.objective.alpha:
            return self.objective.alpha
        rounding = (
            ABOVE_ROUNDING * self.objective.fit.strongest_pulls[:-1].min()
        )  # the gradient at zero may be nothing else
        largest = float(np.linalg.norm(self.objective.fit.gradient_at_zero, axis=1).max())
        return max(largest, rounding if rounding < np.inf else 1.0)

    @cached_property
    def row_units(self) -> Array:
        """What the violation of each row, and then of the intercept, is divided by.

        Beside a huge alpha, or beside much longer columns, a row would seem stationary wherever it was. So its
        unit is at most the strongest pull that the targets could have on a column of its length.
        """
        return np.minimum(self.unit, self.objective.fit.strongest_pulls)
