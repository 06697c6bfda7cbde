"""Sparsity terms."""

from dataclasses import dataclass
from math import acos, cos, pi, sqrt
from typing import Annotated, Any, Literal

import numpy as np
from annotated_types import Gt

from fsframework import Array, CompiledSparsity, Sparsity, hookimpl, row_kernel


@dataclass
class L21(CompiledSparsity):
    """The l2 norm of each row, which keeps or drops a feature for all classes at once."""

    convex = True
    norm_order = 2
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
    ignores_groups = True
    norm_order = 1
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
class SCAD(CompiledSparsity):
    """The smoothly clipped absolute deviation of row norms: l21 up to the level, then bending to flat. Not convex."""

    curvature_scaled = True
    zero_within_level = True

    gamma: Annotated[float, Gt(2)] = 3.7

    @row_kernel
    def value_kernel(row: Any, size: int, level: float, step: float, parameters: Any) -> float:
        total = 0.0
        for c in range(size):
            total += row[c] * row[c]
        gamma: float = parameters[0]
        norm = min(sqrt(total), gamma * level)
        return level * norm - max(norm - level, 0.0) ** 2 / (2 * (gamma - 1))

    @row_kernel
    def prox_kernel(row: Any, size: int, level: float, step: float, parameters: Any) -> float:
        total = 0.0
        for c in range(size):
            total += row[c] * row[c]
        norm, gamma = sqrt(total), parameters[0]
        new = max(norm - step * level, 0.0)
        if step >= gamma - 1:  # the bend is jumped over
            small, large = min(new, level), max(norm, gamma * level)
            saving = step * level * ((gamma + 1) * level / 2 - small)
            new = small if (norm - small) ** 2 / 2 - saving <= (norm - large) ** 2 / 2 else large
        elif new > level:
            new = min(level + (new - level) / (1 - step / (gamma - 1)), norm)
        for c in range(size):
            row[c] *= new / norm if new > 0.0 else 0.0
        return 0.0

    def cvxpy_majorant(self, magnitudes: Any, levels: Array, anchor: Array) -> Any:
        import cvxpy

        norms = np.minimum(np.linalg.norm(anchor, axis=1), self.gamma * levels)
        bent = np.maximum(norms - levels, 0.0) / (self.gamma - 1)
        slopes = np.maximum(levels - bent, 0.0)
        return bent * (norms + levels) / 2 + cvxpy.multiply(slopes, cvxpy.norm(magnitudes, 2, axis=1))


@dataclass
class LInfinity(CompiledSparsity):
    """The largest magnitude of each row, which makes a feature serve its classes equally."""

    convex = True
    norm_order = np.inf

    @row_kernel
    def value_kernel(row: Any, size: int, level: float, step: float, parameters: Any) -> float:
        largest = 0.0
        for c in range(size):
            largest = max(largest, row[c])
        return level * largest

    @row_kernel
    def prox_kernel(row: Any, size: int, level: float, step: float, parameters: Any) -> float:
        # Raise a cap until what lies above it adds up to step * level.
        cap = 0.0
        for _ in range(size):
            total, count = 0.0, 0
            for c in range(size):
                if row[c] > cap:
                    total, count = total + row[c], count + 1
            if count == 0 or (total - step * level) / count <= cap:
                break
            cap = (total - step * level) / count
        for c in range(size):
            row[c] = min(row[c], cap)
        return 0.0

    def cvxpy_expression(self, magnitudes: Any, levels: Array) -> Any:
        import cvxpy

        return cvxpy.multiply(levels, cvxpy.max(magnitudes, axis=1))


@dataclass
class L2P(CompiledSparsity):
    """Each row's norm to the power p, which is 0.5, or 0 to count the rows that are not zero. Not convex."""

    p: Literal[0, 0.5] = 0.5  # type: ignore[valid-type]

    @row_kernel
    def value_kernel(row: Any, size: int, level: float, step: float, parameters: Any) -> float:
        total = 0.0
        for c in range(size):
            total += row[c] * row[c]
        return level * float(total ** (parameters[0] / 2)) if total > 0.0 else 0.0

    @row_kernel
    def prox_kernel(row: Any, size: int, level: float, step: float, parameters: Any) -> float:
        total = 0.0
        for c in range(size):
            total += row[c] * row[c]
        norm, factor = sqrt(total), 0.0
        if parameters[0] == 0.0:
            factor = 1.0 if total > 2 * step * level else 0.0
        elif norm > 1.5 * (step * level) ** (2 / 3):  # the largest root of a cubic in the root of the new norm
            factor = 2 / 3 * (1 + cos(2 / 3 * (pi - acos(step * level / 4 * (norm / 3) ** -1.5))))
        for c in range(size):
            row[c] *= factor
        return 0.0

    def cvxpy_majorant(self, magnitudes: Any, levels: Array, anchor: Array) -> Any:
        import cvxpy

        # The tangent in the norm lies above it. At zero the slope is infinite, which holds the row there.
        norms = np.linalg.norm(anchor, axis=1)
        values = levels * norms**self.p * (norms > 0)
        slopes = self.p * values / np.where(norms > 0, norms, 1.0)
        tangents = (1 - self.p) * values + cvxpy.multiply(slopes, cvxpy.norm(magnitudes, 2, axis=1))
        return tangents if norms.all() else tangents + cvxpy.transforms.indicator([magnitudes[norms == 0] <= 0])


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
    return {"l21": L21, "l1": L1, "linf": LInfinity, "mcp": MCP, "scad": SCAD, "l2p": L2P, "none": NoSparsity}
