"""A loss or a regularizer as a plain function of one array."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fsframework.base.aliases import Array
from fsframework.base.errors import PluginError
from fsframework.data.training import Data
from fsframework.terms.base import checked_result
from fsframework.terms.loss import Loss
from fsframework.terms.proximal import ProximalRegularizer
from fsframework.terms.regularizer import Regularizer

_ROUNDING, _ROUNDING_IN_SINGLE = 1e-14, 1e-8  # of a sum, relative to its size


@dataclass
class Surface:
    """Values and gradients that overflow, or lie outside the term's domain, come back as they are: not finite.

    Attributes
    ----------
    gradient : callable or None
    nonnegative : bool
        Whether the term only ever meets points without negative entries.
    scale : float
        The size of the entries that a solver is likely to meet.
    prox : callable or None
        Takes a point and a step.
    is_a_constraint : bool
    """

    value: Callable[[Array], float]
    gradient: Callable[[Array], Array] | None
    shape: tuple[int, ...]
    nonnegative: bool
    scale: float
    prox: Callable[[Array, Any], Array] | None = None
    is_a_constraint: bool = False

    def random_point(self, scale: float, random: np.random.Generator) -> Array:
        """Entries of about this size, none of them near zero."""
        sizes = scale * random.uniform(0.1, 1, self.shape)
        return sizes if self.nonnegative else sizes * random.choice([-1, 1], self.shape)

    def rounding(self, *values: float) -> float:
        """How far rounding may have moved a difference of these values."""
        return (_ROUNDING_IN_SINGLE if self.is_single_precision else _ROUNDING) * max(
            self._cancelled, *map(abs, values)
        )

    @cached_property
    def is_single_precision(self) -> bool:
        """Whether the value changes with the point, but not with the digits that single precision drops."""
        point = self.random_point(self.scale, np.random.default_rng(0))
        return self.value(point) == self.value(point.astype(np.float32).astype(float)) != self.value(1.01 * point)

    @cached_property
    def _cancelled(self) -> float:
        """A small value may be the difference of large ones, as in ``sqrt(1 + w^2) - 1``."""
        at_unit_scale = abs(self.value(self.random_point(1.0, np.random.default_rng(0))))
        return float(np.fmin(at_unit_scale, np.prod(self.shape)))


def loss_surface(loss: Loss, Y: Array, weights: Array | None = None) -> Surface:
    """The weighted sum over the samples."""

    def call(method: str, *arguments: Array) -> Any:
        return _unchanging_call(loss, method, (arguments[0], Y, *arguments[1:]))

    def value(predictions: Array) -> float:
        values = np.asarray(call("value", predictions), dtype=float)
        if weights is not None and values.shape[:1] != Y.shape[:1]:
            raise PluginError(f"value() of the {loss.label} must return one number per sample.")
        with np.errstate(all="ignore"):
            return float(np.sum(values if weights is None else weights @ values))

    def gradient(predictions: Array) -> Array:
        slopes = _shaped(loss, call("gradient", predictions), Y.shape)
        return slopes if weights is None else slopes * weights[:, None]

    def prox(predictions: Array, step: Any) -> Array:
        steps = step * np.ones((len(Y), 1)) if weights is None else step * weights[:, None]
        return checked_result(loss, "prox", call("prox", predictions, steps), Y.shape)

    slopes, scale = gradient if loss.has_gradient else None, float(Y.std()) or 1.0
    return Surface(value, slopes, Y.shape, False, scale, prox if loss.offers_prox else None)


def regularizer_surface(term: Regularizer, data: Data, nonnegative: bool = False) -> Surface:
    """The term as a function of what it receives, which may be magnitudes or the image of its operator."""
    shape = term.argument(np.zeros((data.n_features, data.n_targets)), data).shape

    def value(W: Array) -> float:
        with np.errstate(all="ignore"):
            result = term.value(W.copy(), data)
        if np.ndim(result):
            raise PluginError(f"value() of the {term.label} must return one number, not shape {np.shape(result)}.")
        return float(result)

    def gradient(W: Array) -> Array:
        with np.errstate(all="ignore"):
            return _shaped(term, term.gradient(W.copy(), data), shape)

    def prox(Z: Array, step: float) -> Array:
        return checked_result(term, "prox", _unchanging_call(term, "prox", (Z,), float(step), data), shape)

    nonnegative = term.on_magnitudes or (nonnegative and not isinstance(term, ProximalRegularizer))
    slopes = gradient if term.has_gradient else None
    surface = Surface(value, slopes, shape, nonnegative, data.typical_weight, prox if term.has_prox else None)
    surface.is_a_constraint = isinstance(term, ProximalRegularizer) and term.is_a_constraint(data)
    return surface


def _unchanging_call(term: Loss | Regularizer, method: str, arrays: tuple[Array, ...], *others: Any) -> Any:
    """Call a method on copies of the arrays, and refuse it if it writes to them."""
    copies = [array.copy() for array in arrays]
    with np.errstate(all="ignore"):
        result = getattr(term, method)(*copies, *others)
    if not all(map(np.array_equal, copies, arrays, strict=True)):
        raise PluginError(f"{method}() of the {term.label} changes its arguments. Work on a copy.")
    return result


def _shaped(term: Loss | Regularizer, gradient: Any, shape: tuple[int, ...]) -> Array:
    return (
        np.array(gradient, dtype=float)
        if np.shape(gradient) == shape
        else checked_result(term, "gradient", gradient, shape)
    )
