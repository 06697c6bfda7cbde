"""A regularizer that has only its cvxpy expression, beside a term that cvxpy cannot read."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from fsframework.base.aliases import Array
from fsframework.base.errors import PluginError
from fsframework.data.training import Data
from fsframework.terms.proximal import ProximalRegularizer

_TOLERANCES = {"tol_gap_abs": 1e-12, "tol_gap_rel": 1e-12, "tol_feas": 1e-12}


@dataclass(eq=False)
class SolvedProx(ProximalRegularizer):
    """Clarabel finds each prox, in a problem that cvxpy compiles once."""

    convex = True

    term: Any

    def __post_init__(self) -> None:
        vars(self)["only_shrinks"] = self.term.only_shrinks

    def identity(self, ignore: str = "") -> tuple[Any, ...]:
        return "solved prox", self.term.identity(ignore)

    @property
    def label(self) -> str:
        return str(self.term.label)

    @property
    def is_built_in(self) -> bool:
        """Its prox is too slow to probe, and follows from its value."""
        return True

    def operator(self, data: Data) -> Any:
        is_mapped = isinstance(self.term, ProximalRegularizer)
        return self.term.operator(data) if is_mapped else super().operator(data)

    def value(self, Z: Array, data: Data) -> float:
        return float(self.term.value(np.abs(Z) if self.term.on_magnitudes else Z, data))

    def cvxpy_expression(self, Z: Any, data: Data) -> Any:
        import cvxpy

        return self.term.cvxpy_expression(cvxpy.abs(Z) if self.term.on_magnitudes else Z, data)

    def prox(self, Z: Array, step: float, data: Data) -> Array:
        problem, U, point, length = data.cached(self.identity(ignore="strength"), lambda: self._problem(Z.shape, data))
        point.value, length.value = Z, step
        with warnings.catch_warnings(action="ignore"):  # the residual says how accurate the result is
            problem.solve(solver="CLARABEL", **_TOLERANCES)
        return np.array(U.value)

    def _problem(self, shape: tuple[int, ...], data: Data) -> tuple[Any, ...]:
        import cvxpy

        U, point, length = cvxpy.Variable(shape), cvxpy.Parameter(shape), cvxpy.Parameter(nonneg=True)
        cost = length * cvxpy.sum(self.cvxpy_expression(U, data)) + cvxpy.sum_squares(U - point) / 2
        if not cost.is_convex():
            raise PluginError(f"The cvxpy form of the {self.label} is not convex under cvxpy's rules (DCP).")
        return cvxpy.Problem(cvxpy.Minimize(cost)), U, point, length
