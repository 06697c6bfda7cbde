"""Sparsity terms."""

from dataclasses import dataclass
from math import sqrt
from typing import Annotated, Any

import numpy as np
from annotated_types import Gt

from fsframework import Array, CompiledSparsity, Sparsity, hookimpl, row_kernel


@dataclass
class L21(CompiledSparsity):
    """The l2 norm of each row, which keeps or drops a feature for all classes at once."""

    convex = True
    zero_within_level = True

    @row_kernel
    def value_kernel(row: Any, size: int, level: float, step: float, parameters: Any) -> float:
        total = 0.0
        for c in range(size):
            total += row[c] * row[c]
        return level * sqrt(total)

    @row_kernel
    def prox_kernel(row: Any, size: int, level: float, step: float, parameters: Any) -> float:
        total = 0.0
        for c in range(size):
            total += row[c] * row[c]
        factor = 1.0 - step * level / sqrt(total) if total > (step * level) ** 2 else 0.0
        for c in range(size):
            row[c] *= factor
        return 0.0

    def cvxpy_expression(self, magnitudes: Any, levels: Array) -> Any:
        import cvxpy

        return cvxpy.multiply(levels, cvxpy.norm(magnitudes, 2, axis=1))


@dataclass
class L1(CompiledSparsity):
    """The l1 norm of each row, which keeps or drops a feature for each class separately."""

    convex = True
    zero_within_level = True

    @row_kernel
    def value_kernel(row: Any, size: int, level: float, step: float, parameters: Any) -> float:
        total = 0.0
        for c in range(size):
            total += row[c]
        return level * total

    @row_kernel
    def prox_kernel(row: Any, size: int, level: float, step: float, parameters: Any) -> float:
        for c in range(size):
            row[c] = max(row[c] - step * level, 0.0)
        return 0.0

    def cvxpy_expression(self, magnitudes: Any, levels: Array) -> Any:
        import cvxpy

        return cvxpy.multiply(levels, cvxpy.sum(magnitudes, axis=1))


@dataclass
class MCP(CompiledSparsity):
    """The minimax concave penalty on row norms: like l21 near zero, but large rows are not shrunk. Not convex.

    For a row of norm t it is ``level t - t^2 / (2 gamma)``, flat beyond ``t = gamma level``.
    """

    curvature_scaled = True
    zero_within_level = True

    gamma: Annotated[float, Gt(1)] = 3.0

    @row_kernel
    def value_kernel(row: Any, size: int, level: float, step: float, parameters: Any) -> float:
        total = 0.0
        for c in range(size):
            total += row[c] * row[c]
        gamma: float = parameters[0]
        norm = min(sqrt(total), gamma * level)
        return level * norm - norm * norm / (2 * gamma)

    @row_kernel
    def prox_kernel(row: Any, size: int, level: float, step: float, parameters: Any) -> float:
        total = 0.0
        for c in range(size):
            total += row[c] * row[c]
        norm, gamma = sqrt(total), parameters[0]
        if step >= gamma:  # the prox is a hard threshold
            factor = 1.0 if total > step * gamma * level * level else 0.0
        elif norm <= step * level:
            factor = 0.0
        else:
            factor = min((1.0 - step * level / norm) / (1.0 - step / gamma), 1.0)
        for c in range(size):
            row[c] *= factor
        return 0.0

    def cvxpy_majorant(self, magnitudes: Any, levels: Array, anchor: Array) -> Any:
        import cvxpy

        # The penalty is concave in the norm, so its tangent, a reweighted l2,1, lies above it.
        norms = np.minimum(np.linalg.norm(anchor, axis=1), self.gamma * levels)
        slopes = np.maximum(levels - norms / self.gamma, 0.0)
        return norms**2 / (2 * self.gamma) + cvxpy.multiply(slopes, cvxpy.norm(magnitudes, 2, axis=1))


@dataclass
class NoSparsity(CompiledSparsity):
    """No sparsity term. Alpha is ignored."""

    convex = True
    vanishes = True

    @row_kernel
    def value_kernel(row: Any, size: int, level: float, step: float, parameters: Any) -> float:
        return 0.0

    prox_kernel = value_kernel

    def cvxpy_expression(self, magnitudes: Any, levels: Array) -> Any:
        return 0 * magnitudes[:, 0]


@hookimpl
def fsframework_terms() -> dict[str, type[Sparsity]]:
    return {"l21": L21, "l1": L1, "mcp": MCP, "none": NoSparsity}
