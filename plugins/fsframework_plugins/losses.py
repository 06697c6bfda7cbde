"""Smooth losses, and the names of all losses."""

from copy import copy
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fsframework import Array, Curvature, Data, Loss, Positive, Task, hookimpl, slopes_kernel
from fsframework_plugins.cox import Cox
from fsframework_plugins.kinked_losses import Hinge, Quantile, RowNorm


@dataclass
class Squared(Loss):
    """Squared error, |XW + b - Y|^2."""

    convex = True
    quadratic = True

    def for_task(self, task: Task) -> Loss:
        """As the default of every model, it stands for the loss that censored times need."""
        return Cox() if task == "survival" and type(self) is Squared else self

    def value(self, predictions: Array, Y: Array) -> Array:
        errors = predictions - Y
        return np.asarray(np.einsum("ij,ij->i", errors, errors))

    def gradient(self, predictions: Array, Y: Array) -> Array:
        return np.asarray(2.0 * (predictions - Y))

    def curvature(self, predictions: Array, Y: Array) -> float:
        return 2.0

    def cvxpy_expression(self, predictions: Any, Y: Array) -> Any:
        import cvxpy

        return cvxpy.sum(cvxpy.square(predictions - Y), axis=1)


@dataclass
class Huber(Loss):
    """Squared error up to delta, and 2 delta |error| - delta^2 beyond it, so that outliers count less."""

    convex = True
    smooth = True

    delta: Positive = 1.0

    def value(self, predictions: Array, Y: Array) -> Array:
        sizes = np.abs(predictions - Y)
        clipped = np.minimum(sizes, self.delta)
        return np.asarray(np.einsum("ij,ij->i", clipped, 2 * sizes - clipped))

    def gradient(self, predictions: Array, Y: Array) -> Array:
        return np.asarray(2.0 * np.clip(predictions - Y, -self.delta, self.delta))

    def prox(self, predictions: Array, Y: Array, step: Array) -> Array:
        errors_left = (predictions - Y) / (1 + 2 * step)  # if they stay within delta
        return np.asarray(predictions - 2 * step * errors_left.clip(-self.delta, self.delta))

    def curvature(self, predictions: Array, Y: Array) -> Array:
        # Beyond delta the loss is straight. A share of its secant's slope keeps the model bounded there.
        sizes = np.abs(predictions - Y)
        return np.where(sizes <= self.delta, 2.0, 0.2 * self.delta / np.maximum(sizes, self.delta))

    def cvxpy_expression(self, predictions: Any, Y: Array) -> Any:
        import cvxpy

        return cvxpy.sum(cvxpy.huber(predictions - Y, self.delta), axis=1)


def _signs(Y: Array) -> Array:
    return np.asarray(2.0 * (Y > 0) - 1.0)


@dataclass
class SquaredHinge(Loss):
    """The loss of a linear SVM, max(0, 1 - margin)^2, for each class or label against the rest."""

    convex = True
    needs_classes = True
    smooth = True

    def value(self, predictions: Array, Y: Array) -> Array:
        return np.asarray((np.maximum(1 - _signs(Y) * predictions, 0) ** 2).sum(axis=1))

    def gradient(self, predictions: Array, Y: Array) -> Array:
        signs = _signs(Y)
        return np.asarray(-2.0 * signs * np.maximum(1 - signs * predictions, 0))

    def prox(self, predictions: Array, Y: Array, step: Array) -> Array:
        return np.asarray(predictions - step / (1 + 2 * step) * self.gradient(predictions, Y))

    def curvature(self, predictions: Array, Y: Array) -> Array:
        return np.where(_signs(Y) * predictions < 1, 2.0, 0.0)

    def cvxpy_expression(self, predictions: Any, Y: Array) -> Any:
        import cvxpy

        return cvxpy.sum(cvxpy.square(cvxpy.pos(1 - cvxpy.multiply(_signs(Y), predictions))), axis=1)


@dataclass
class Logistic(Loss):
    """Negative log-likelihood: multinomial for classes, and one logistic model per label for multi-label data."""

    convex = True
    needs_classes = True

    is_multinomial: bool = field(default=False, init=False, repr=False)

    def for_task(self, task: Task) -> Loss:
        if self.is_multinomial == (task == "classes"):
            return self
        other = copy(self)
        other.is_multinomial = task == "classes"
        return other

    def value(self, predictions: Array, Y: Array) -> Array:
        if self.is_multinomial and Y.shape[1] != 2:
            return np.asarray(_softmax(predictions)[1] - np.einsum("ij,ij->i", predictions, Y > 0))
        if self.is_multinomial:
            predictions, Y = predictions[:, 1:] - predictions[:, :1], Y[:, 1:]
        margins = _signs(Y) * predictions
        return np.asarray((np.log1p(np.exp(-np.abs(margins))) - np.minimum(margins, 0)).sum(axis=1))

    def gradient(self, predictions: Array, Y: Array) -> Array:
        if self.is_multinomial:
            return np.asarray(_softmax(predictions)[0] - (Y > 0))
        return np.asarray(0.5 * (np.tanh(predictions / 2) - _signs(Y)))

    def curvature(self, predictions: Array, Y: Array) -> Array | Curvature:
        if self.is_multinomial:
            probabilities = _softmax(predictions)[0]
            return Curvature(probabilities, probabilities)
        odds = np.exp(-np.abs(predictions))
        return np.asarray(odds / (1 + odds) ** 2)

    def compiled_slopes(self, Y: Array) -> tuple[slopes_kernel, Array]:
        from fsframework_plugins.loss_kernels import logistic_slopes

        return logistic_slopes, _signs(Y[:, -1])

    def cvxpy_expression(self, predictions: Any, Y: Array) -> Any:
        import cvxpy

        if self.is_multinomial:
            of_own_class = cvxpy.sum(cvxpy.multiply(1.0 * (Y > 0), predictions), axis=1)
            return cvxpy.log_sum_exp(predictions, axis=1) - of_own_class
        return cvxpy.sum(cvxpy.logistic(-cvxpy.multiply(_signs(Y), predictions)), axis=1)


def _softmax(predictions: Array) -> tuple[Array, Array]:
    """The class probabilities, and the log of each sample's sum of exponentials."""
    # NumPy reduces short rows slowly, so the work runs along the samples.
    scores = predictions.T.copy()
    largest = scores.max(axis=0)
    scores -= largest
    totals = np.exp(scores, out=scores).sum(axis=0)
    scores /= totals
    return scores.T, largest + np.log(totals)


@dataclass
class Poisson(Loss):
    """exp(p) - y p, for counts whose mean is exp(p). Give the log of each row's exposure as the offset."""

    convex = True
    implies_task = "regression"
    is_for_counts = True

    def refusals(self, data: Data) -> list[str]:
        if data.task == "regression" and data.Y.min() < 0:
            return [f"The {self.label} needs counts, but y holds {data.Y.min():g}."]
        return super().refusals(data)

    def value(self, predictions: Array, Y: Array) -> Array:
        return np.asarray((np.exp(predictions) - Y * predictions).sum(axis=1))

    def gradient(self, predictions: Array, Y: Array) -> Array:
        return np.asarray(np.exp(predictions) - Y)

    def curvature(self, predictions: Array, Y: Array) -> Array:
        return np.asarray(np.exp(predictions))

    def compiled_slopes(self, Y: Array) -> tuple[slopes_kernel, Array]:
        from fsframework_plugins.loss_kernels import poisson_slopes

        return poisson_slopes, Y[:, 0]

    def neutral_predictions(self, Y: Array) -> Array:
        means = Y.mean(axis=0)
        return np.asarray(np.log(np.where(means > 0, means, 1.0)) + np.zeros(Y.shape))

    def cvxpy_expression(self, predictions: Any, Y: Array) -> Any:
        import cvxpy

        return cvxpy.sum(cvxpy.exp(predictions) - cvxpy.multiply(Y, predictions), axis=1)


@hookimpl
def fsframework_terms() -> dict[str, type[Loss]]:
    smooth = {"squared": Squared, "huber": Huber, "squared_hinge": SquaredHinge, "logistic": Logistic}
    return smooth | {"poisson": Poisson, "cox": Cox, "l21": RowNorm, "hinge": Hinge, "quantile": Quantile}
