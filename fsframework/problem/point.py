"""An objective at one W, with everything that is derived from it computed once."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fsframework.base.aliases import Array
from fsframework.matrix.interface import Matrix
from fsframework.problem.fit import Fit
from fsframework.problem.objective import Objective
from fsframework.problem.residual import Gauge
from fsframework.terms.sparsity import RowFunctions

if TYPE_CHECKING:
    from fsframework.problem.stationarity import RowPenalty

_NO_SLOPES = np.empty((0, 0))
_FEW_ROWS = 0.25  # the share of the columns below which copying them out beats a product with all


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
    """

    fit: Fit
    W: Array
    offset: Array
    support: Array
    only: tuple[Array, Matrix] | None = None
    known_predictions: Array | None = None
    known_figures: LossFigures | None = None

    @property
    def intercept(self) -> Array:
        return np.asarray(self.offset - self.fit.column_means[self.support] @ self.W[self.support])

    @cached_property
    def predictions(self) -> Array:
        if self.known_predictions is not None:
            return self.known_predictions
        X, W, support = self.fit.X, self.W, self.support
        without_offset = X @ W if len(support) > _FEW_ROWS * len(W) else X.columns(support) @ W[support]
        return np.asarray(without_offset + self.offset)

    @cached_property
    def value(self) -> float:
        return self.known_figures.value if self.known_figures else self.fit.value(self.predictions)

    @cached_property
    def prediction_gradient(self) -> Array:
        return self.fit.gradient(self.predictions)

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
    """Results are computed on demand."""

    gauge: Gauge
    model: LinearModel

    @classmethod
    def at(cls, objective: Objective, W: Array | None = None, intercept: Array | None = None) -> Point:
        """The objective at some weights and intercept, by default zero. Pinned rows are set to zero."""
        data, fit = objective.data, objective.fit
        W = np.zeros((data.n_features, data.n_targets)) if W is None else np.array(W, dtype=float, order="C")
        if objective.pinned is not None:
            W[objective.pinned] = 0.0
        offset = np.zeros(data.n_targets)
        if intercept is not None and fit.has_intercept:
            offset += intercept + fit.column_means @ W
        gauge = Gauge(objective)
        return cls(gauge, LinearModel(fit, W, offset, np.flatnonzero(W.any(axis=1)), gauge.few_free_columns))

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
        """The gradient of all signed smooth terms, and the slopes of those on magnitudes (empty if none)."""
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

        with self.objective.sparsity.row_functions() as functions:
            return penalty_value(self.W[self.support], self._row_penalty(functions, self.support))

    @cached_property
    def value(self) -> float:
        objective, rows, value = self.objective, self.W[self.support], self.sparsity_value
        if objective.forms:
            signed, magnitudes = self._form_gradients[:, self.support]
            value += 0.5 * float(np.vdot(signed, rows) + np.vdot(magnitudes, np.abs(rows)))
        return value + self.model.value + objective.regularizer_value(self.W, objective.general_regularizers)

    @cached_property
    def violations(self) -> Array:
        """How far each row is from stationary."""
        from fsframework.problem.stationarity import row_violations

        sparsity, (gradient, slopes) = self.objective.sparsity, self.regularized_gradients
        with sparsity.row_functions() as functions:
            penalty = self._row_penalty(functions, slice(None))
            return row_violations(self.W, gradient, slopes, self.gauge.steps, penalty, sparsity.zero_within_level)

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
        """The largest relative violation of a row or the intercept."""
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
        return of_intercept if of_intercept[0] > of_row[0] else of_row

    def _row_penalty(self, functions: RowFunctions, rows: Array | slice) -> RowPenalty:
        from fsframework.problem.stationarity import RowPenalty

        objective, levels = self.objective, self.objective.levels[rows]
        return RowPenalty(*functions, levels, objective.scales[rows], len(levels) if objective.nonnegative else 0)
