"""Sparsity terms."""

from dataclasses import dataclass
from math import sqrt
from typing import Any

from fsframework import Array, CompiledSparsity, Sparsity, hookimpl, row_kernel


@dataclass
class L21(CompiledSparsity):
    """The l2 norm of each row, which keeps or drops a feature for all classes at once."""

    convex = True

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


@hookimpl
def fsframework_terms() -> dict[str, type[Sparsity]]:
    return {"l21": L21}
