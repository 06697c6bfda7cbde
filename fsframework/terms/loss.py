"""The contract of a loss."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from fsframework.base.aliases import Array, Task
from fsframework.terms.base import Term, placeholder
from fsframework.terms.kernels import slopes_kernel

if TYPE_CHECKING:
    from fsframework.data.training import Data


class Curvature(NamedTuple):
    """Each sample's Hessian, ``diag(diagonal[i]) - outer(coupling[i], coupling[i])``. Both are n x r."""

    diagonal: Array
    coupling: Array | None = None


@dataclass
class Loss(Term):
    """How badly n x r predictions fit the targets.

    Define `value` and `gradient`, or `value` and `prox` if it has a kink, or only `cvxpy_expression`.
    Sample weights are applied for you.

    Attributes
    ----------
    convex : bool
        True if the loss is convex in the predictions.
    quadratic : bool
        True if `curvature` returns a float that is the exact second derivative everywhere.
    smooth : bool
        True if a loss that has both `gradient` and `prox` has no kink. The solver then uses whichever suits the other
        terms. Otherwise a loss with a prox is never asked for its gradient.
    joins_samples : bool
        True if a sample's value depends on other samples' predictions, as in a partial likelihood. The loss then reads
        the sample weights in `for_data`, and returns each sample's part over its weight.
    is_for_counts : bool
        True if the predictions are the logs of mean counts. `evaluate` then judges by a Poisson model.
    """

    kind: ClassVar[str] = "loss"
    convex: ClassVar[bool] = False
    quadratic: ClassVar[bool] = False
    smooth: ClassVar[bool] = False
    joins_samples: ClassVar[bool] = False
    is_for_counts: ClassVar[bool] = False
    _formula = ("value", "gradient", "prox")
    _forms = "A loss needs value() and gradient(), or value() and prox(), or cvxpy_expression()."
    _shortcuts = ("convex", "quadratic", "smooth")

    def for_task(self, task: Task) -> Loss:
        """The loss to use for a task. Override it if the formula depends on the task."""
        return self

    def for_data(self, data: Data) -> Loss:
        """The loss to use on a training set. Override it, and return a copy, if the loss needs more than Y."""
        other = self.for_task(data.task)
        return other if type(other) is type(self) else other.for_data(data)

    def refusals(self, data: Data) -> list[str]:
        if data.task == "survival" and self.for_task(data.task).implies_task != "survival":
            return [f"The {self.label} cannot take censored times. Use the loss 'cox'."]
        return super().refusals(data)

    @placeholder
    def value(self, predictions: Array, Y: Array) -> Array:
        """The loss of each sample, shape (n,)."""
        return self.value_by_cvxpy(predictions, Y)

    @placeholder
    def gradient(self, predictions: Array, Y: Array) -> Array:
        """The gradient with respect to the predictions, shape (n, r)."""
        raise self.missing("gradient")

    @placeholder
    def prox(self, predictions: Array, Y: Array, step: Array) -> Array:
        """The P that minimises ``step[i] * value(P)[i] + |P[i] - predictions[i]|^2 / 2`` for each sample i.

        ``step`` has the shape (n, 1). Do not write to the arguments.
        """
        raise self.missing("prox")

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
    def neutral_predictions(self, Y: Array) -> Array:
        """Where the curvature is typical of a fit. Override it if that is far from zero, as for a log link."""
        return np.zeros(Y.shape)

    @placeholder
    def hessian_product(self, predictions: Array, Y: Array, columns: Array) -> Array:
        """For a loss that `joins_samples` and has one target: its n x n Hessian, weights included, times n x m columns.

        It only affects speed. `curvature` should then return a diagonal that lies above that Hessian.
        """
        raise self.missing("hessian_product")

    @placeholder
    def compiled_slopes(self, Y: Array) -> tuple[slopes_kernel, Array]:
        """A kernel for `gradient` and `curvature`, and its parameters. It only affects speed.

        Y has one column, or two classes. The kernel's predictions are then the second class's less the first's.
        """
        raise self.missing("compiled_slopes")

    @placeholder
    def cvxpy_expression(self, predictions: Any, Y: Array) -> Any:
        """`value` as a convex cvxpy expression of shape (n,)."""
        raise self.missing("cvxpy_expression")

    @property
    def offers_prox(self) -> bool:
        """Whether it has a prox, and no subclass has given it another formula with a gradient since."""
        return self.provides("prox") and not (self.provides("gradient") and self.is_outdated("prox"))

    @property
    def has_prox(self) -> bool:
        return self.offers_prox and not (self.smooth and self.provides("gradient"))

    @property
    def has_gradient(self) -> bool:
        return self.provides("gradient") and not self.has_prox
