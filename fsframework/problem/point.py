"""An objective at one W, with everything that is derived from it computed once."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from fsframework.base.aliases import Array

if TYPE_CHECKING:
    from fsframework.problem.objective import Objective

_OF_THE_LOSS = "predictions", "loss_value", "loss_gradient", "offset_gradient"
_NO_SLOPES = np.empty((0, 0))


@dataclass(eq=False)
class Point:
    """``offset`` is the intercept for the centred X. Results are computed on demand."""

    objective: Objective
    W: Array
    offset: Array
    support: Array

    def knowing(self, **results: Any) -> Point:
        """Supply results that the caller has a quicker way to."""
        vars(self).update(results)
        return self

    def loss_results(self) -> dict[str, Any]:
        """What is known so far that holds for every objective with this loss."""
        return {name: result for name, result in vars(self).items() if name in _OF_THE_LOSS}

    @cached_property
    def predictions(self) -> Array:
        X, W, support = self.objective.X, self.W, self.support
        return np.asarray((X @ W if 4 * len(support) > len(W) else X.columns(support) @ W[support]) + self.offset)

    @cached_property
    def loss_value(self) -> float:
        return self.objective.loss_value(self.predictions)

    @cached_property
    def prediction_gradient(self) -> Array:
        return self.objective.loss_gradient(self.predictions)

    @cached_property
    def loss_gradient(self) -> Array:
        """The loss's gradient with respect to W. That of pinned rows may be left at zero."""
        if (live := self.objective.live_columns) is None:
            return np.ascontiguousarray(self.objective.X.T @ self.prediction_gradient)
        gradient = np.zeros_like(self.W)
        gradient[live[0]] = live[1].T @ self.prediction_gradient
        return gradient

    @cached_property
    def offset_gradient(self) -> Array:
        if not self.objective.fit_intercept:
            return np.zeros_like(self.offset)
        return np.ones(len(self.predictions)) @ self.prediction_gradient

    @property
    def best_offset(self) -> Array:
        """The offset that minimises a quadratic loss. X is centred, so it is the same for every W."""
        curvature = self.objective.curvature_at_zero[0] * self.objective.data.total_weight
        return self.offset - self.offset_gradient / curvature

    @cached_property
    def general_gradients(self) -> tuple[Array, Array]:
        return self.objective.regularizer_gradients(self.W, self.objective.general_regularizers)

    @cached_property
    def form_gradients(self) -> Array:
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
        parts: list[Any] = [self.form_gradients] if objective.forms else []
        if objective.general_regularizers:
            parts.append(self.general_gradients)
        gradient = sum((part[0] for part in parts), self.loss_gradient)
        if not any(term.on_magnitudes for term in objective.regularizers):
            return gradient, _NO_SLOPES
        return gradient, sum((part[1] for part in parts[1:]), parts[0][1])

    @cached_property
    def sparsity_value(self) -> float:
        from fsframework.problem.stationarity import penalty_value

        with self.objective.sparsity.row_functions() as functions:
            return penalty_value(self.W[self.support], self.objective.row_penalty(functions, self.support))

    @cached_property
    def value(self) -> float:
        objective, rows, value = self.objective, self.W[self.support], self.sparsity_value
        if objective.forms:
            signed, magnitudes = self.form_gradients[:, self.support]
            value += 0.5 * float(np.vdot(signed, rows) + np.vdot(magnitudes, np.abs(rows)))
        return value + self.loss_value + objective.regularizer_value(self.W, objective.general_regularizers)

    @cached_property
    def violations(self) -> Array:
        """How far each row is from stationary."""
        from fsframework.problem.stationarity import row_violations

        objective = self.objective
        with objective.sparsity.row_functions() as functions:
            return row_violations(
                self.W,
                *self.regularized_gradients,
                objective.steps,
                objective.row_penalty(functions),
                objective.sparsity.zero_within_level,
            )

    @cached_property
    def before_prox(self) -> Array:
        """The rows that the residual passes to the sparsity term's prox, with their signs."""
        steps, (gradient, slopes) = self.objective.steps[:, None], self.regularized_gradients
        moved = self.W - steps * gradient
        magnitudes = moved if self.objective.nonnegative else np.abs(moved)
        magnitudes = np.maximum(magnitudes - steps * slopes if len(slopes) else magnitudes, 0.0)
        return np.asarray(np.copysign(magnitudes, moved))

    @cached_property
    def _worst(self) -> tuple[float, float]:
        """The largest relative violation of a row or the intercept, and the unit that it is measured in."""
        intercept = np.sqrt(self.offset_gradient @ self.offset_gradient)
        relative = np.append(self.violations, intercept) / self.objective.row_units
        worst = relative.argmax()
        return float(relative[worst]), float(self.objective.row_units[worst])

    @property
    def residual(self) -> float:
        return self._worst[0]

    @property
    def residual_unit(self) -> float:
        return self._worst[1]
