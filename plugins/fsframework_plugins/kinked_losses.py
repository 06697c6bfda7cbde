"""Losses that have a kink, and so a prox in place of a gradient."""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from annotated_types import Gt, Lt

from fsframework import Array, Loss


@dataclass
class RowNorm(Loss):
    """The l2 norm of each sample's errors, so that outlying samples count less. With l21 sparsity this is RFS."""

    convex = True

    def value(self, predictions: Array, Y: Array) -> Array:
        errors = predictions - Y
        return np.asarray(np.sqrt(np.einsum("ij,ij->i", errors, errors)))

    def prox(self, predictions: Array, Y: Array, step: Array) -> Array:
        share = step / np.maximum(self.value(predictions, Y)[:, None], step)  # of the way to the targets
        return np.asarray(predictions + share * (Y - predictions))

    def cvxpy_expression(self, predictions: Any, Y: Array) -> Any:
        import cvxpy

        return cvxpy.norm(predictions - Y, 2, axis=1)


@dataclass
class Hinge(Loss):
    """The loss of a classic SVM, max(0, 1 - margin), for each class or label against the rest."""

    convex = True
    needs_classes = True

    def value(self, predictions: Array, Y: Array) -> Array:
        return np.asarray(np.maximum(1 - np.where(Y > 0, predictions, -predictions), 0).sum(axis=1))

    def prox(self, predictions: Array, Y: Array, step: Array) -> Array:
        signs = np.where(Y > 0, 1.0, -1.0)
        return np.asarray(predictions + signs * np.minimum(np.maximum(1 - signs * predictions, 0), step))

    def cvxpy_expression(self, predictions: Any, Y: Array) -> Any:
        import cvxpy

        return cvxpy.sum(cvxpy.pos(1 - cvxpy.multiply(np.where(Y > 0, 1.0, -1.0), predictions)), axis=1)


@dataclass
class Quantile(Loss):
    """The pinball loss, max(q e, (q - 1) e) for the error e = y - p, which fits the quantile q of the targets."""

    convex = True

    quantile: Annotated[float, Gt(0), Lt(1)] = 0.5

    def value(self, predictions: Array, Y: Array) -> Array:
        errors = Y - predictions
        return np.asarray(np.maximum(self.quantile * errors, (self.quantile - 1) * errors).sum(axis=1))

    def prox(self, predictions: Array, Y: Array, step: Array) -> Array:
        lowest, highest = predictions + (self.quantile - 1) * step, predictions + self.quantile * step
        return np.asarray(np.minimum(np.maximum(Y, lowest), highest))

    def cvxpy_expression(self, predictions: Any, Y: Array) -> Any:
        import cvxpy

        errors = Y - predictions
        return cvxpy.sum(cvxpy.maximum(self.quantile * errors, (self.quantile - 1) * errors), axis=1)
