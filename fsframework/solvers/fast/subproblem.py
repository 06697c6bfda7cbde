"""The inner loop: minimise the objective on a working set, with the loss replaced by its quadratic model."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fsframework.aliases import Array
from fsframework.objective import Point
from fsframework.solvers.fast.anderson import iterate
from fsframework.solvers.fast.couplings import restricted_forms
from fsframework.solvers.fast.descent import Separable, regularizer_value
from fsframework.solvers.fast.loss_models import loss_model
from fsframework.stationarity import RowPenalty, penalty_value

import os
SW = int(os.environ.get("SW", 3))
_MAX_ROUNDS = 300
_WORK_PER_CALL = 5e9  # operations between two chances for Ctrl-C


@dataclass
class Damping:
    """What the solver has learnt about terms whose curvature it does not know exactly.

    Attributes
    ----------
    loss : float
        Extra curvature along each row, as a fraction of the loss's curvature at zero.
    general : float
        The estimated curvature of the regularizers that give only a value and a gradient.
    """

    loss: float = 1e-6
    general: float = 0.0


class Subproblem:
    """The rows of a working set, followed by the intercept unless that has a closed form."""

    def __init__(self, point: Point, working_set: Array, damping: Damping) -> None:
        objective = self.objective = point.objective
        self.point, self.working_set, self.damping = point, working_set, damping
        self.columns = objective.X.columns(working_set)
        self.free_intercept = objective.fit_intercept and not objective.curvature_at_zero[1]
        self.start = self._rows(point.W, point.offset)

    def _rows(self, per_feature: Array, for_intercept: Array | float = 0.0) -> Array:
        rows = per_feature[self.working_set]
        if not self.free_intercept:
            return rows
        return np.concatenate([rows, np.broadcast_to(for_intercept, (1, *rows.shape[1:]))])

    def minimize(self, tol: float) -> Point:
        """The point at which no row of the model violates stationarity by more than ``tol``."""
        point, objective, m = self.point, self.objective, len(self.working_set)
        rows = self._descend(tol) if len(self.start) else self.start
        offset = rows[m] if self.free_intercept else point.offset
        if objective.fit_intercept and not self.free_intercept:
            offset = offset - point.offset_gradient / (objective.curvature_at_zero[0] * objective.data.total_weight)
        predictions = self.columns @ rows[:m]
        if objective.fit_intercept:
            predictions += offset
        return Point(objective, self._all_rows(rows), offset, self.working_set[rows[:m].any(axis=1)], predictions)

    def _all_rows(self, rows: Array) -> Array:
        W = np.zeros(self.point.W.shape)
        W[self.working_set] = rows[: len(self.working_set)]
        return W

    def _descend(self, tol: float) -> Array:
        point, objective, start = self.point, self.objective, self.start
        model = loss_model(point, self.working_set, self.columns, self.free_intercept)
        ridge, couplings = restricted_forms(objective, self.working_set, len(start))
        linear = self._rows(point.loss_gradient, point.offset_gradient)
        constant, is_quadratic = objective.curvature_at_zero
        kappa = 1 / self._rows(objective.steps, 1 / (constant * objective.data.total_weight))
        curvature = model.row_curvature + self._rows(objective.form_curvature)
        if not is_quadratic:
            extra = max(self.damping.loss, 1e-12) * kappa
            ridge, linear, curvature = ridge + extra, linear - extra[:, None] * start, curvature + extra
        # A non-convex prox jumps when its step is long, so there the step is never longer than the residual's.
        curvature = np.where(curvature > 0, curvature, kappa) if objective.sparsity.convex else np.maximum(curvature, kappa)
        exact = Separable(linear, np.zeros(start.shape), ridge, 1 / curvature)

        state = np.zeros(start.size + model.state_shape[0] * model.state_shape[1])
        W, products = state[: start.size].reshape(start.shape), state[start.size :].reshape(model.state_shape)
        W[:] = start
        n_sweeps = int(min(SW, 1 + _WORK_PER_CALL // model.work))
        with objective.sparsity.row_functions() as functions:
            n_nonnegative = len(self.working_set) if objective.nonnegative else 0
            penalty = RowPenalty(*functions, self._rows(objective.levels), self._rows(objective.scales, 1.0), n_nonnegative)

            def descend(separable: Separable, tol: float) -> tuple[float, float]:
                """Minimise one model, and return the violation left and the value of the model."""
                value = np.inf

                def advance() -> tuple[float, float]:
                    nonlocal value
                    violation, value = model.sweep(n_sweeps, W, products, start, separable, penalty, couplings)
                    value += regularizer_value(W, separable, couplings) + penalty_value(W, penalty)
                    return violation, value

                return iterate(advance, state, W.size, tol, _MAX_ROUNDS), value

            if objective.general_regularizers:
                self._descend_with_general_terms(exact, descend, state, W, tol)
            else:
                descend(exact, tol)
        return W

    def _descend_with_general_terms(
        self, exact: Separable, descend: Callable[[Separable, float], tuple[float, float]], state: Array, W: Array, tol: float
    ) -> None:
        """Replace each general regularizer by its tangent plus a damping term, minimise, and repeat."""
        objective, damping, m = self.objective, self.damping, len(self.working_set)
        damping.general /= 2
        damped = (np.arange(len(W)) < m).astype(float)
        known = self.start, *(self._rows(part) for part in self.point.general_gradients)

        def gradients() -> tuple[Array, Array, Array]:
            gradient, slopes = objective.general_gradients(self._all_rows(W))
            return W.copy(), self._rows(gradient), self._rows(slopes)

        def advance() -> tuple[float, float]:
            nonlocal known
            anchor, gradient, slopes = known if np.array_equal(known[0], W) else gradients()
            before = state.copy()
            while True:
                extra = damping.general * damped
                added = Separable(gradient - extra[:, None] * anchor, slopes, extra, exact.steps)
                model = Separable(exact.linear + added.linear, slopes, exact.ridge + extra, 1 / (1 / exact.steps + extra))
                violation, value = descend(model, tol / 4)
                known = gradients()
                move, change, slope_change = W - anchor, known[1] - gradient, known[2] - slopes
                bend = np.vdot(change, move) + np.vdot(slope_change, np.abs(W) - np.abs(anchor))
                length = np.vdot(move[:m], move[:m])
                # Damping of over half the curvature along the move is enough for descent.
                if bend <= 1.5 * damping.general * length or length <= 1e-28 * np.vdot(W, W):
                    break
                damping.general = float(min(bend / length, 10 * damping.general or np.inf))
                state[:] = before
            error = change + np.sign(W) * slope_change - extra[:, None] * move
            value += objective.general_value(self._all_rows(W)) - regularizer_value(W, added, None)
            return violation + float(np.sqrt(np.einsum("ij,ij->i", error, error).max())), value

        iterate(advance, state, W.size, tol, _MAX_ROUNDS)
