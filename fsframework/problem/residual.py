"""How the distance from a stationary point is measured: each row's step, and the unit of its violation."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fsframework.base.aliases import Array
from fsframework.problem.fit import ABOVE_ROUNDING
from fsframework.problem.objective import Objective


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
        """The curvature along each row at zero. A column of zeros counts as the longest one."""
        kappa = self.objective.fit.kappa
        return np.asarray(np.where(kappa > 0, kappa, kappa.max() or 1.0) + self.form_curvature)

    @cached_property
    def steps(self) -> Array:
        """One over each row's curvature, and zero if it is pinned."""
        return np.asarray(self.objective.free / self.row_curvature)

    @cached_property
    def unit(self) -> float:
        """What violations are measured in: alpha, or without sparsity the largest row gradient at zero."""
        if self.objective.alpha:
            return self.objective.alpha
        rounding = ABOVE_ROUNDING * self._strongest_pulls[:-1].min()  # the gradient at zero may be nothing else
        largest = float(np.linalg.norm(self.objective.fit.gradient_at_zero, axis=1).max())
        return max(largest, rounding if rounding < np.inf else 1.0)

    @cached_property
    def row_units(self) -> Array:
        """What the violation of each row, and then of the intercept, is divided by.

        Beside a huge alpha, or beside much longer columns, a row would seem stationary wherever it was. So its
        unit is at most the strongest pull that the targets could have on a column of its length.
        """
        return np.minimum(self.unit, self._strongest_pulls)

    @cached_property
    def _strongest_pulls(self) -> Array:
        fit = self.objective.fit
        slope = fit.null_slope or np.inf
        curvatures = np.append(self.row_curvature, fit.intercept_kappa)
        return np.asarray(slope / np.sqrt(fit.curvature_at_zero) * np.sqrt(curvatures))
