"""A loss whose predictions get a fixed offset."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from fsframework.base.aliases import Array
from fsframework.terms.kernels import slopes_kernel
from fsframework.terms.loss import Loss

if TYPE_CHECKING:
    from fsframework.data.training import Data


def loss_on(loss: Loss, data: Data) -> Loss:
    """The loss for a training set, with the data's offset."""
    loss = loss.for_data(data)
    return loss if data.offset is None else ShiftedLoss(loss, data.offset)


@dataclass(eq=False)
class ShiftedLoss(Loss):
    """It answers for the loss, which sees the predictions plus the offset."""

    loss: Loss
    offset: Array

    def __post_init__(self) -> None:
        facts = ("convex", "quadratic", "smooth", "joins_samples", "implies_task")
        vars(self).update({fact: getattr(self.loss, fact) for fact in facts}, is_outdated=self.loss.is_outdated)

    def identity(self, ignore: str = "") -> tuple[Any, ...]:
        return "shifted", self.loss.identity(ignore), id(self.offset)

    @property
    def label(self) -> str:
        return self.loss.label

    @property
    def is_built_in(self) -> bool:
        return self.loss.is_built_in

    def provides(self, method: str) -> bool:
        return self.loss.provides(method)

    def refusals(self, data: Data) -> list[str]:
        return self.loss.refusals(data)

    def for_data(self, data: Data) -> Loss:
        return self.loss.for_data(data)

    def value(self, predictions: Array, Y: Array) -> Array:
        return self.loss.value(predictions + self.offset, Y)

    def gradient(self, predictions: Array, Y: Array) -> Array:
        return self.loss.gradient(predictions + self.offset, Y)

    def prox(self, predictions: Array, Y: Array, step: Array) -> Array:
        return np.asarray(self.loss.prox(predictions + self.offset, Y, step) - self.offset)

    def curvature(self, predictions: Array, Y: Array) -> Any:
        return self.loss.curvature(predictions + self.offset, Y)

    def neutral_predictions(self, Y: Array) -> Array:
        return np.asarray(self.loss.neutral_predictions(Y) - self.offset)

    def hessian_product(self, predictions: Array, Y: Array, columns: Array) -> Array:
        return self.loss.hessian_product(predictions + self.offset, Y, columns)

    def compiled_slopes(self, Y: Array) -> tuple[slopes_kernel, Array]:
        """Whoever calls the kernel adds the offset."""
        return self.loss.compiled_slopes(Y)

    def cvxpy_expression(self, predictions: Any, Y: Array) -> Any:
        return self.loss.cvxpy_expression(predictions + self.offset, Y)
