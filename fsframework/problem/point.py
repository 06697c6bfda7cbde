"""An objective at one W, with everything that is derived from it computed once."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fsframework.base.aliases import Array
from fsframework.matrix.interface import Matrix
from fsframework.problem.fit import Fit
from fsframework.problem.kinks import Mismatch, Multipliers
from fsframework.problem.objective import Objective
from fsframework.problem.residual import Gauge
from fsframework.terms.sparsity import RowFunctions

if TYPE_CHECKING:
    from fsframework.problem.stationarity import RowPenalty

_NO_SLOPES = np.empty((0, 0))
_EPSILON = 1e-16


class LossFigures(NamedTuple):
    """The loss's value, and its gradients with respect to W and to the offset."""

    value: float
    gradient: Array
    offset_gradient: Array


@dataclass(eq=False)
class LinearModel:
    """Weights and how they fit. Nothing here depends on the other terms, so it can outlive an objective.

    ``offset`` is the intercept for the centred X. A caller with a quicker way to the predictions, or to the loss's
    figures, may give them. With ``only``, the gradient is computed for those rows, from those columns.
    ``multiplier`` takes the place of the gradient of a loss that has none.
    """

    fit: Fit
    W: Array
    offset: Array
    support: Array
    only: tuple[Array, Matrix] | None = None
    known_predictions: Array | None = None
    known_figures: LossFigures | None = None
    multiplier: Array | None = None

    @property
    def intercept(self) -> Array:
        return np.asarray(self.offset - self.fit.column_means[self.support] @ self.W[self.support])

    @cached_property
    def predictions(self) -> Array:
        if self.known_predictions is not None:
            return self.known_predictions
        return np.asarray(self.fit.times(self.support, self.W[self.support]) + self.offset)

    @cached_property
    def value(self) -> float:
        return self.known_figures.value if self.known_figures else self.fit.value(self.predictions)

    @cached_property
    def prediction_gradient(self) -> Array:
        return self.fit.gradient(self.predictions) if self.multiplier is None else self.multiplier

    @cached_property
    def gradient(self) -> Array:
        """The loss's gradient with respect to W."""
        if self.known_figures:
            return self.known_figures.gradient
        if self.only is None:
            return np.ascontiguousarray(self.fit.X.T @ self.prediction_gradient)
        (rows, columns), gradient = self.only, np.zeros(self.W.shape)
        gradient[rows] = columns.T @ self.prediction_gradient
        return gradient

    @cached_property
    def offset_gradient(self) -> Array:
        if not self.fit.has_intercept:
            return np.zeros_like(self.offset)
        if self.known_figures:
            return self.known_figures.offset_gradient
        return np.ones(len(self.predictions)) @ self.prediction_gradient

    @property
    def best_offset(self) -> Array:
        """The offset that minimises a quadratic loss. X is centred, so it is the same for every W."""
        return self.offset - self.offset_gradient / self.fit.intercept_kappa


@dataclass(eq=False)
class Point:
    """Results are computed on demand. Without ``known_multipliers``, those of the proximal regularizers are zero."""

    gauge: Gauge
    model: LinearModel
    known_multipliers: Sequence[Array] = ()

    @classmethod
    def at(cls, objective: Objective, W: Array | None = None, intercept: Array | None = None) -> Point:
        """The objective at some weights and intercept, by default zero. Pinned rows are set to zero."""
        data, fit = objective.data, objective.fit
        if W is None:
            W, support = np.zeros((data.n_features, data.n_targets)), np.empty(0, dtype=np.intp)
        else:
            W = np.array(W, dtype=float, order="C")
            W[~objective.free] = 0.0
            support = np.flatnonzero(W.any(axis=1))
        offset = np.zeros(data.n_targets)
        if intercept is not None and fit.has_intercept:
            offset += intercept + fit.column_means @ W
        gauge = Gauge(objective)
        return cls(gauge, LinearModel(fit, W, offset, support, gauge.few_free_columns))

    def with_multipliers(self, multipliers: Multipliers | None) -> Point:
        """The same point with some multipliers. Those whose shapes do not suit the objective are passed over."""
        if multipliers is None:
            return self
        gauge, model, r = self.gauge, self.model, self.W.shape[1]
        if multipliers.step_share != gauge.step_share:
            gauge = Gauge(self.objective, multipliers.step_share)
        does_suit = multipliers.loss is not None and multipliers.loss.shape == model.fit.Y.shape
        if does_suit and multipliers.loss is not model.multiplier and not self.objective.loss.has_gradient:
            model = replace(model, multiplier=multipliers.loss)
        shapes = [(kink.operator.shape[0], r) for kink in gauge.regularizer_kinks]
        do_suit = [each.shape for each in multipliers.regularizers] == shapes
        return Point(gauge, model, multipliers.regularizers if do_suit else ())

    @cached_property
    def multipliers(self) -> Multipliers:
        kinks, r = self.gauge.regularizer_kinks, self.W.shape[1]
        of_regularizers = self.known_multipliers or [np.zeros((kink.operator.shape[0], r)) for kink in kinks]
        of_loss = None if self.objective.loss.has_gradient else self.model.prediction_gradient
        return Multipliers(of_loss, tuple(of_regularizers), self.gauge.step_share)

    def moved_to(self, W: Array, offset: Array | None = None, support: Array | None = None, **known: Any) -> Point:
        """The same objective at other weights, by default with the same offset. ``known`` goes to `LinearModel`."""
        offset = self.model.offset if offset is None else offset
        support = np.flatnonzero(W.any(axis=1)) if support is None else support
        return Point(self.gauge, LinearModel(self.model.fit, W, offset, support, self.gauge.few_free_columns, **known))

    def towards(self, other: Point, share: float) -> Point:
        """The point at this share of the way to another."""
        first, second = self.model, other.model
        W, offset, predictions = (
            (1 - share) * getattr(first, name) + share * getattr(second, name)
            for name in ("W", "offset", "predictions")
        )
        return self.moved_to(W, offset, np.union1d(first.support, second.support), known_predictions=predictions)

    @property
    def objective(self) -> Objective:
        return self.gauge.objective

    @property
    def W(self) -> Array:
        return self.model.W

    @property
    def support(self) -> Array:
        return self.model.support

    @cached_property
    def _form_gradients(self) -> Array:
        """The quadratic regularizers' gradient with respect to W, and their slopes with respect to ``|W|``."""
        parts = np.zeros((2, *self.W.shape))
        for term, form in self.objective.forms:
            hidden, part = self.objective.hidden_from(term), parts[int(term.on_magnitudes)]
            support = np.setdiff1d(self.support, hidden) if len(hidden) else self.support
            rows, untouched = self.W[support], part[hidden]
            form.add_gradient(support, np.abs(rows) if term.on_magnitudes else rows, term.strength, part)
            part[hidden] = untouched
        return parts

    @cached_property
    def regularized_gradients(self) -> tuple[Array, Array]:
        """`smooth_gradients`, with the proximal regularizers' ``A' U`` added to the first."""
        gradient, slopes = self.smooth_gradients
        for kink, multiplier in zip(self.gauge.regularizer_kinks, self.known_multipliers, strict=False):
            gradient = gradient + kink.operator.transposed_times(multiplier)
        return gradient, slopes

    @cached_property
    def smooth_gradients(self) -> tuple[Array, Array]:
        """The gradient of the loss and the signed smooth terms, and the slopes of those on magnitudes, or none."""
        objective = self.objective
        parts: list[Any] = [self._form_gradients] if objective.forms else []
        if objective.general_regularizers:
            parts.append(objective.regularizer_gradients(self.W, objective.general_regularizers))
        gradient = sum((part[0] for part in parts), self.model.gradient)
        if not any(term.on_magnitudes for term in objective.regularizers):
            return gradient, _NO_SLOPES
        return gradient, sum((part[1] for part in parts[1:]), parts[0][1])

    @cached_property
    def sparsity_value(self) -> float:
        from fsframework.problem.stationarity import penalty_value

        rows = self.objective.whole_groups(self.support)
        with self.objective.sparsity.row_functions() as functions:
            return penalty_value(self.W[rows], row_penalty(self.objective, functions, rows))

    @cached_property
    def value(self) -> float:
        objective = self.objective
        of_kinks = objective.regularizer_value(self.W, objective.proximal_regularizers)
        return self._value_of_the_rest + self.model.value + of_kinks

    @cached_property
    def value_near_constraints(self) -> float:
        """`value`, except that a term with a prox that is infinite here counts as it does at the prox's result."""
        if not self.objective.has_kinks:
            return self.value
        of_loss = 0.0 if self.gauge.loss_kink else self.model.value
        return self._value_of_the_rest + of_loss + sum(mismatch.value for mismatch in self.mismatches)

    @cached_property
    def _value_of_the_rest(self) -> float:
        """Of the sparsity term and the regularizers that have no prox."""
        objective, rows, value = self.objective, self.W[self.support], self.sparsity_value
        if objective.forms:
            signed, magnitudes = self._form_gradients[:, self.support]
            value += 0.5 * float(np.vdot(signed, rows) + np.vdot(magnitudes, np.abs(rows)))
        return value + objective.regularizer_value(self.W, objective.general_regularizers)

    @cached_property
    def violations(self) -> Array:
        """How far each row is from stationary."""
        from fsframework.problem.stationarity import row_violations

        objective, (gradient, slopes) = self.objective, self.regularized_gradients
        rows = all_rows(objective)
        W, gradient, slopes, steps = (in_order(each, rows) for each in (self.W, gradient, slopes, self.gauge.steps))
        violations = np.empty(len(self.W))
        with objective.sparsity.row_functions() as functions:
            penalty = row_penalty(objective, functions, rows)
            violations[rows] = row_violations(W, gradient, slopes, steps, penalty, objective.sparsity.zero_within_level)
        return violations

    @cached_property
    def mismatches(self) -> list[Mismatch]:
        """Of the loss if it has a prox, and of each proximal regularizer."""
        gauge, multipliers = self.gauge, self.multipliers
        pairs = zip(gauge.regularizer_kinks, multipliers.regularizers, strict=True)
        mismatches = [kink.mismatch(kink.operator.times(self.W), multiplier, self.W) for kink, multiplier in pairs]
        if gauge.loss_kink:
            mismatches.append(gauge.loss_kink.mismatch(self.model.predictions, self.model.prediction_gradient, self.W))
        return mismatches

    @cached_property
    def before_prox(self) -> Array:
        """The rows that the residual passes to the sparsity term's prox, with their signs."""
        steps, (gradient, slopes) = self.gauge.steps[:, None], self.regularized_gradients
        moved = self.W - steps * gradient
        magnitudes = moved if self.objective.nonnegative else np.abs(moved)
        magnitudes = np.maximum(magnitudes - steps * slopes if len(slopes) else magnitudes, 0.0)
        return np.asarray(np.copysign(magnitudes, moved))

    @property
    def residual(self) -> float:
        """The largest relative violation of a row, the intercept or a multiplier."""
        return self._worst[0]

    @property
    def residual_unit(self) -> float:
        """The unit in which that violation is measured."""
        return self._worst[1]

    @cached_property
    def _worst(self) -> tuple[float, float]:
        units, offset_gradient = self.gauge.row_units, self.model.offset_gradient
        worst = (self.violations / units[:-1]).argmax()
        of_row = float(self.violations[worst] / units[worst]), float(units[worst])
        of_intercept = float(np.sqrt(offset_gradient @ offset_gradient) / units[-1]), float(units[-1])
        figures = of_intercept if of_intercept[0] > of_row[0] else of_row
        return max(figures, (self._of_multipliers(), self.gauge.unit)) if self.objective.has_kinks else figures

    def _of_multipliers(self) -> float:
        """Beside a strong term, a distance that is small as a gradient can still cost a large share of the value."""
        size = max(abs(self.value_near_constraints), self.model.fit.negligible_value)
        excess = sum(mismatch.excess for mismatch in self.mismatches) / (size or 1.0)
        # Around huge weights a prox changes no digit, which must not pass for being stationary.
        sizes = np.abs(self.W[self.support]) * self.gauge.row_curvature[self.support, None]
        lost = _EPSILON * float(sizes.max(initial=0.0)) / self.gauge.unit
        return max(excess, lost, *(max(each.violation / self.gauge.unit, each.distance) for each in self.mismatches))


def all_rows(objective: Objective) -> Array | slice:
    """Every row, group after group."""
    return slice(None) if objective.partition is None else objective.partition.order


def in_order(array: Array, rows: Array | slice) -> Array:
    """The rows of an array in the order of `all_rows`. An empty array stays as it is."""
    return array if isinstance(rows, slice) or not len(array) else array.take(rows, axis=0)


def row_penalty(
    objective: Objective, functions: RowFunctions, rows: Array | slice, has_ones: bool = False
) -> RowPenalty:
    """The sparsity term on some rows that come group after group, and perhaps on a free intercept after them."""
    from fsframework.problem.stationarity import RowPenalty

    levels, scales = objective.levels[rows], objective.scales[rows]
    n_nonnegative = len(levels) if objective.nonnegative else 0
    if has_ones:
        levels, scales = np.append(levels, 0.0), np.append(scales, 1.0)
    if objective.partition is None or isinstance(rows, slice):
        bounds = np.arange(len(levels) + 1)
    else:
        bounds = objective.partition.bounds(rows, int(has_ones))
    return RowPenalty(*functions, levels, scales, n_nonnegative, bounds)
