"""Losses."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fsframework import Array, Loss, hookimpl


@dataclass
class Squared(Loss):
    """Squared error, |XW + b - Y|^2."""

    convex = True

    def value(self, predictions: Array, Y: Array) -> Array:
        errors = predictions - Y
        return np.asarray(np.einsum("ij,ij->i", errors, errors))

    def gradient(self, predictions: Array, Y: Array) -> Array:
        return 2.0 * (predictions - Y)

    def curvature(self, predictions: Array, Y: Array) -> float:
        return 2.0

    def cvxpy_expression(self, predictions: Any, Y: Array) -> Any:
        import cvxpy

        return cvxpy.sum(cvxpy.square(predictions - Y), axis=1)


@hookimpl
def fsframework_terms() -> dict[str, type[Loss]]:
    return {"squared": Squared}
