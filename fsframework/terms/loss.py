"""The contract of a loss."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from fsframework.base.aliases import Array, Task
from fsframework.terms.base import Term, placeholder


class Curvature(NamedTuple):
    """Each sample's Hessian, ``diag(diagonal[i]) - outer(coupling[i], coupling[i])``. Both are n x r."""

    diagonal: Array
    coupling: Array | None = None


@dataclass
class Loss(Term):
    """How badly n x r predictions fit the targets. Define `value` and `gradient`.

    Sample weights are applied for you.

    Attributes
    ----------
    convex : bool
        True if the loss is convex in the predictions.
    quadratic : bool
        True if `curvature` returns a float that is the exact second derivative everywhere.
    """

    kind: ClassVar[str] = "loss"
    convex: ClassVar[bool] = False
    quadratic: ClassVar[bool] = False
    _formula = ("value", "gradient")
    _shortcuts = ("convex", "quadratic")

    def for_task(self, task: Task) -> Loss:
        """The loss to use for a task. Override it if the formula depends on the task."""
        return self

    @placeholder
    def value(self, predictions: Array, Y: Array) -> Array:
        """The loss of each sample, shape (n,)."""
        raise self.missing("value")

    @placeholder
    def gradient(self, predictions: Array, Y: Array) -> Array:
        """The gradient with respect to the predictions, shape (n, r)."""
        raise self.missing("gradient")

    @placeholder
    def curvature(self, predictions: Array, Y: Array) -> float | Array | Curvature:
        """Second derivatives. They affect speed, and the scale of a sparsity term that is ``curvature_scaled``.

        Return an n x r diagonal, a `Curvature`, or a float that bounds them. The default bounds each sample's
        Hessian by finite differences.
        """
        gradient = self.gradient(predictions, Y)
        diagonal = np.empty_like(predictions)
        for column in range(predictions.shape[1]):
            step = 1e-6 * (1.0 + np.abs(predictions[:, column]))
            moved = predictions.copy()
            moved[:, column] += step
            diagonal[:, column] = np.abs(self.gradient(moved, Y) - gradient).sum(axis=1) / step
        return diagonal

    @placeholder
    def cvxpy_expression(self, predictions: Any, Y: Array) -> Any:
        """`value` as a convex cvxpy expression of shape (n,)."""
        raise self.missing("cvxpy_expression")
