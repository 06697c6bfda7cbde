"""One objective on one training set: what every solver receives."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from fsframework.base.aliases import Array
from fsframework.base.errors import InputError, PluginError
from fsframework.data.training import Data
from fsframework.matrix.interface import Matrix
from fsframework.problem.point import Point
from fsframework.problem.solver import Solution
from fsframework.runtime.threads import serial_blas
from fsframework.terms.base import checked_gradient
from fsframework.terms.loss import Curvature, Loss
from fsframework.terms.regularizer import Regularizer
from fsframework.terms.sparsity import RowFunctions, Sparsity

if TYPE_CHECKING:
    from fsframework.problem.stationarity import RowPenalty
    from fsframework.terms.quadratic import QuadraticForm

_SAME_FOR_ALL_ALPHAS = {
    "forms",
    "row_weights",
    "curvature_at_zero",
    "kappa",
    "form_curvature",
    "steps",
    "scales",
    "_hidden",
    "_strongest_pulls",
}
_NO_ROWS = np.empty(0, dtype=np.intp)
_LEAST_SHARE = 1e-6  # of a pull, below which rounding could decide whether a solve converges


@dataclass(eq=False)
class Objective:
    """``loss(XW + b, Y) + sum_j sparsity(w_j; alpha p_j) + sum_t strength_t g_t(W)``.

    Attributes
    ----------
    penalty_weights : ndarray of shape (d,), optional
        The ``p_j``.
    pinned : ndarray of shape (d,), optional
        A mask of the rows that are held at zero.
    exempt : ndarray, optional
        The positions of rows that neither sparsity nor a regularizer that only shrinks penalises.
    floating : ndarray, optional
        The positions of rows that stand in for features that are left out. Their columns are zero, and only the
        regularizers that pull rows together act on them.
    solves_ahead : int
        How many related solves will follow this one. A solver may prepare for them.
    """

    data: Data
    loss: Loss
    sparsity: Sparsity
    alpha: float = 0.0
    regularizers: Sequence[Regularizer] = ()
    nonnegative: bool = False
    fit_intercept: bool = False
    penalty_weights: Array | None = None
    pinned: Array | None = None
    exempt: Array = field(default_factory=lambda: np.empty(0, dtype=np.intp))
    solves_ahead: int = 0
    floating: Array = field(default_factory=lambda: np.empty(0, dtype=np.intp))

    def __post_init__(self) -> None:
        if reasons := [reason for term in self.terms for reason in term.refusals(self.data)]:
            raise InputError(" ".join(reasons))
        self.loss = self.loss.for_task(self.data.task)
        self.regularizers = [term for term in self.regularizers if term.strength > 0]
        self.alpha = 0.0 if self.sparsity.vanishes else float(self.alpha)

    @property
    def terms(self) -> list[Loss | Sparsity | Regularizer]:
        return [self.loss, self.sparsity, *self.regularizers]

    def with_(self, **changes: Any) -> Objective:
        """A copy with some fields changed. It shares what was built from the data."""
        other = replace(self, **changes)
        if changes.keys() <= {"alpha", "solves_ahead"}:
            vars(other).update({name: value for name, value in vars(self).items() if name in _SAME_FOR_ALL_ALPHAS})
        return other

    def without_unusable_features(self) -> Objective:
        """Leave the features that are not usable out of the model.

        Their rows are pinned at zero, unless that would drag other rows down through a regularizer. They then
        float: they predict nothing, cost no sparsity, and take whatever values suit that regularizer.
        """
        left_out = np.flatnonzero(~self.data.usable)
        if any(self._pulls_up(term, left_out) for term in self.regularizers):
            return self.with_(data=self.data.without_unusable_columns(), floating=left_out)
        return self.with_(pinned=~self.data.usable)

    def _pulls_up(self, term: Regularizer, rows: Array) -> bool:
        """Whether a term is lower when some rows equal all the others than when they are zero."""
        if term.only_shrinks or not len(rows):
            return False
        data = self.data

        def compare() -> bool:
            level = np.tile(data.typical_weight * np.linspace(1, 2, data.n_targets), (data.n_features, 1))
            with_gaps = level.copy()
            with_gaps[rows] = 0.0
            return bool(term.value(level, data) < term.value(with_gaps, data))

        return data.cached(("pulls_up", term.identity(ignore="strength"), rows.tobytes()), compare)

    @cached_property
    def _hidden(self) -> list[Array]:
        unseen = np.union1d(self.exempt, self.floating)
        return [
            unseen if term.only_shrinks else _NO_ROWS if self._pulls_up(term, self.floating) else self.floating
            for term in self.regularizers
        ]

    def hidden_from(self, term: Regularizer) -> Array:
        """The positions of the rows that a regularizer sees as zero, and does not act on."""
        return next(rows for other, rows in zip(self.regularizers, self._hidden, strict=True) if other is term)

    @cached_property
    def X(self) -> Matrix:
        """The data's X, centred if there is an intercept, so that the intercept and W barely interact."""
        return self.data.centered()[0] if self.fit_intercept else self.data.X

    @cached_property
    def column_means(self) -> Array:
        """What `X` has subtracted from each column."""
        return self.data.centered()[1] if self.fit_intercept else np.zeros(self.data.n_features)

    @cached_property
    def forms(self) -> list[tuple[Regularizer, QuadraticForm]]:
        """The regularizers that are quadratic forms."""
        return [(term, form) for term in self.regularizers if term.is_form and (form := term.form(self.data))]

    @cached_property
    def general_regularizers(self) -> list[Regularizer]:
        """The regularizers that give only a value and a gradient."""
        return [term for term in self.regularizers if not term.is_form]

    @cached_property
    def row_weights(self) -> Array:
        """Each row's ``p_j``."""
        weights = np.ones(self.data.n_features) if self.penalty_weights is None else self.penalty_weights.copy()
        weights[self.exempt] = weights[self.floating] = 0.0
        return weights

    @cached_property
    def levels(self) -> Array:
        """Each row's ``alpha p_j``."""
        return self.alpha * self.row_weights

    @cached_property
    def curvature_at_zero(self) -> tuple[float, bool]:
        """The loss's mean second derivative at zero, and whether it has that value everywhere."""

        def build() -> tuple[float, bool]:
            diagonal = self.loss_curvature(np.zeros_like(self.data.Y)).diagonal
            if self.loss.quadratic:
                return float(diagonal[0, 0]), True
            return float(np.average(diagonal, axis=0, weights=self.data.sample_weight).max()) or 1.0, False

        return self.data.cached(("curvature", self.loss.identity()), build)

    @cached_property
    def kappa(self) -> Array:
        """The loss's curvature along each row at zero."""
        return self.curvature_at_zero[0] * self.data.squared_norms(self.fit_intercept)

    @cached_property
    def form_curvature(self) -> Array:
        """A bound on the quadratic regularizers' curvature along each row."""
        curvature = np.zeros(self.data.n_features)
        for term, form in self.forms:
            own = np.full(len(curvature), term.strength) * form.row_curvature
            own[self.hidden_from(term)] = 0.0
            curvature += own
        return curvature

    @cached_property
    def steps(self) -> Array:
        """The step of each row in the residual: one over its curvature, and zero if it is pinned."""
        steps: Array = 1.0 / (np.where(self.kappa > 0, self.kappa, self.kappa.max() or 1.0) + self.form_curvature)
        if self.pinned is not None:
            steps[self.pinned] = 0.0
        return steps

    @cached_property
    def scales(self) -> Array:
        """The factor on each row's magnitudes inside the sparsity term."""
        return np.where(self.kappa > 0, self.kappa, 1.0) if self.sparsity.curvature_scaled else np.ones(len(self.kappa))

    @cached_property
    def gradient_at_zero(self) -> Array:
        """The loss's gradient with respect to W, where W and the intercept are zero."""
        key = "gradient_at_zero", self.loss.identity(), self.fit_intercept
        return self.data.cached(key, lambda: self.X.T @ self.loss_gradient(np.zeros_like(self.data.Y)))

    @cached_property
    def residual_unit(self) -> float:
        """What violations are measured in: alpha, or without sparsity the largest row gradient at zero."""
        if self.alpha:
            return self.alpha
        rounding = _LEAST_SHARE * self._strongest_pulls[:-1].min()  # the gradient at zero may be nothing else
        return max(float(np.linalg.norm(self.gradient_at_zero, axis=1).max()), rounding if rounding < np.inf else 1.0)

    @cached_property
    def row_units(self) -> Array:
        """What the violation of each row, and then of the intercept, is divided by.

        Beside a huge alpha, or beside much longer columns, a row would seem stationary wherever it was. So its
        unit is at most the strongest pull that the targets could have on a column of its length.
        """
        return np.minimum(self.residual_unit, self._strongest_pulls)

    @cached_property
    def _strongest_pulls(self) -> Array:
        def build() -> float:
            slopes, weights = self.loss_slopes(np.zeros_like(self.data.Y)), self.data.sample_weight
            centred = slopes - np.average(slopes, axis=0, weights=weights) if self.fit_intercept else slopes
            sizes = [np.average(np.einsum("ij,ij->i", part, part), weights=weights) for part in (centred, slopes)]
            return float(np.sqrt(max(sizes[0], _LEAST_SHARE**2 * sizes[1]) * self.data.total_weight)) or np.inf

        slope = self.data.cached(("slope_at_zero", self.loss.identity(), self.fit_intercept), build)
        curvatures = self.kappa + self.form_curvature
        squares = np.append(
            np.where(self.kappa > 0, curvatures, np.inf) / self.curvature_at_zero[0], self.data.total_weight
        )
        return np.asarray(slope * np.sqrt(squares))

    @property
    def is_smooth(self) -> bool:
        """Whether nothing puts a kink or a bound on the weights."""
        return self.alpha == 0 and not self.nonnegative and not any(term.on_magnitudes for term in self.regularizers)

    @property
    def is_quadratic(self) -> bool:
        """Whether the minimiser solves a linear system."""
        return self.is_smooth and self.curvature_at_zero[1] and not self.general_regularizers

    @cached_property
    def live_columns(self) -> tuple[Array, Matrix] | None:
        """The unpinned columns, if there are so few that products should use a copy of them."""
        if self.pinned is None or 3 * np.count_nonzero(self.pinned) < 2 * len(self.pinned):
            return None
        live = np.flatnonzero(~self.pinned)
        return live, self.X.columns(live)

    def row_penalty(self, functions: RowFunctions, rows: Array | slice = slice(None)) -> RowPenalty:
        """The sparsity term on some rows, as compiled code takes it."""
        from fsframework.problem.stationarity import RowPenalty

        levels = self.levels[rows]
        return RowPenalty(*functions, levels, self.scales[rows], len(levels) if self.nonnegative else 0)

    def loss_value(self, predictions: Array) -> float:
        values = np.asarray(self.loss.value(predictions, self.data.Y))
        if self.data.sample_weight is None:
            return float(values.sum())
        if values.shape[:1] != predictions.shape[:1]:
            raise PluginError(f"value() of the {self.loss.label} must return one number per sample.")
        return float((self.data.sample_weight @ values).sum())

    def loss_slopes(self, predictions: Array) -> Array:
        """The loss's gradient without the sample weights. Central differences stand in if the loss gives none."""
        if self.loss.provides("gradient"):
            return checked_gradient(self.loss, self.loss.gradient(predictions, self.data.Y), predictions.shape)
        slopes, step = np.empty(predictions.shape), 1e-6 * (float(np.abs(self.data.Y).mean()) or 1.0)
        for column, move in enumerate(step * np.eye(predictions.shape[1])):
            rise = self.loss.value(predictions + move, self.data.Y) - self.loss.value(predictions - move, self.data.Y)
            slopes[:, column] = rise.reshape(len(predictions), -1).sum(axis=1) / (2 * step)
        return slopes

    def loss_gradient(self, predictions: Array) -> Array:
        gradient = self.loss_slopes(predictions)
        return gradient if self.data.sample_weight is None else gradient * self.data.sample_weight[:, None]

    def loss_curvature(self, predictions: Array) -> Curvature:
        """The loss's second derivatives without the sample weights, and without those that are negative."""
        loss, Y = self.loss, self.data.Y
        if loss.provides("curvature") and not loss.is_outdated("curvature"):
            given = loss.curvature(predictions, Y)
        else:
            given = Loss.curvature(loss, predictions, Y) if loss.provides("gradient") else 1.0
        diagonal, coupling = given if isinstance(given, Curvature) else (np.asarray(given, dtype=float), None)
        if loss.quadratic and not (diagonal.ndim == 0 and diagonal > 0):
            raise PluginError(
                f"The {loss.label} says that it is quadratic, so curvature() must return a positive float."
            )
        if diagonal.shape not in ((), Y.shape, (len(Y), 1)) or not np.isfinite(diagonal.sum()):
            raise PluginError(
                f"curvature() of the {loss.label} must return a finite float or an array of shape {Y.shape}."
            )
        return Curvature(np.maximum(np.broadcast_to(diagonal, Y.shape), 0.0), coupling)

    def seen_by(self, term: Regularizer, W: Array) -> Array:
        """A copy of W as a regularizer receives it."""
        seen = np.abs(W) if term.on_magnitudes else W.copy()
        seen[self.hidden_from(term)] = 0.0
        return seen

    def regularizer_value(self, W: Array, terms: Sequence[Regularizer]) -> float:
        """The value of some regularizers, by their own methods."""
        return sum(term.strength * float(term.value(self.seen_by(term, W), self.data)) for term in terms)

    def regularizer_gradients(self, W: Array, terms: Sequence[Regularizer]) -> tuple[Array, Array]:
        """Their gradient with respect to W, and their slopes with respect to ``|W|``, where they give one."""
        parts = np.zeros((2, *W.shape))
        for term in (term for term in terms if term.has_gradient):
            gradient = term.strength * checked_gradient(term, term.gradient(self.seen_by(term, W), self.data), W.shape)
            if term.on_magnitudes and gradient.min() < -1e-9 * np.abs(gradient).max():
                raise PluginError(f"The {term.label} is on magnitudes, so its gradient may not be negative.")
            gradient[self.hidden_from(term)] = 0.0
            parts[int(term.on_magnitudes)] += gradient
        return parts[0], parts[1]

    @property
    def has_residual(self) -> bool:
        """Whether every term gives the gradient or prox that the residual is made of."""
        has_prox = self.sparsity.provides("prox") or not self.alpha
        return has_prox and self.loss.provides("gradient") and all(term.has_gradient for term in self.regularizers)

    def at(self, W: Array | None = None, intercept: Array | None = None) -> Point:
        """The objective at some weights and intercept, by default zero."""
        W = np.zeros((self.data.n_features, self.data.n_targets)) if W is None else np.array(W, dtype=float, order="C")
        if self.pinned is not None:
            W[self.pinned] = 0.0
        offset = (
            np.zeros(W.shape[1]) if intercept is None or not self.fit_intercept else intercept + self.column_means @ W
        )
        return Point(self, W, offset, np.flatnonzero(W.any(axis=1)))

    @cached_property
    def _latest(self) -> list[Any]:
        """The products with X of the latest solution with this loss, which the next solve usually starts from."""
        return self.data.cached(("latest", self.loss.identity(), self.fit_intercept), list)

    def resume(self, solution: Solution) -> Point:
        """The objective at a solution of this or a related objective."""
        if not self._latest or self._latest[0] is not solution.weights or not self.steps[self._latest[2]].all():
            return self.at(solution.weights, solution.intercept)
        W, offset, support, results = self._latest
        return Point(self, W.copy(), offset, support).knowing(**results)

    def solution(self, point: Point, tol: float, n_iter: int, history: Sequence[tuple[float, float]] = ()) -> Solution:
        """Report a point with its true objective and residual."""
        intercept = point.offset - self.column_means[point.support] @ point.W[point.support]
        value, residual = point.value, point.residual if self.has_residual else np.nan
        if self.live_columns is None:
            self._latest[:] = [point.W, point.offset, point.support, point.loss_results()]
        converged = bool(residual <= tol and np.isfinite(value))
        return Solution(point.W, intercept, value, residual, converged, n_iter, self.alpha, list(history))

    def emptiness(self, solution: Solution) -> str:
        """Why the solution has no penalised row, as a sentence. Empty if it has one."""
        penalised = (self.levels > 0) & (self.steps > 0)
        if not penalised.any() or penalised[solution.support].any():
            return ""
        if not self.sparsity.provides("prox"):
            return f"The model is empty: alpha = {self.alpha:.6g} is too large."
        if (largest := np.nanmax(self.entering_alphas(solution))) <= 0:
            return "The model is empty at every alpha: the regularizers, or W >= 0, hold each weight at zero."
        return f"The model is empty: alpha = {self.alpha:.6g} is too large. Features enter below {largest:.6g}."

    def entering_alphas(self, solution: Solution) -> Array:
        """For each penalised zero row, the least alpha at which it stays zero. Other rows get NaN."""
        from fsframework.problem.stationarity import entering_levels

        point = self.resume(solution)
        candidates = (self.steps > 0) & (self.row_weights > 0)
        candidates[point.support] = False
        gradient, slopes = point.regularized_gradients
        pull = -gradient[candidates] if self.nonnegative else np.abs(gradient[candidates])
        if len(slopes):
            pull -= slopes[candidates]
        with self.sparsity.row_functions() as functions:
            # A prox that is not convex lets a row in at a level that depends on the step, so it gets the residual's.
            steps = (self.steps * self.scales)[candidates]
            levels = entering_levels(np.maximum(pull, 0.0), steps, functions.prox, functions.parameters)
        # A row that no level lets in is as far away as its strongest pull is from being positive.
        levels = np.where(levels > 0, levels, pull.max(axis=1, initial=-np.inf))
        alphas = np.full(len(candidates), np.nan)
        alphas[candidates] = levels / self.row_weights[candidates]
        return alphas

    @serial_blas()
    def alpha_max(self) -> tuple[float, Solution]:
        """The least alpha at which every penalised row is zero, and the solution there."""
        from fsframework.solvers.fast.solver import FastSolver

        unpenalised = self.with_(alpha=0.0, pinned=(self.row_weights > 0) | (self.steps == 0))
        solution = FastSolver(tol=1e-9).minimize(unpenalised, None)
        largest = float(np.fmax.reduce(self.entering_alphas(solution), initial=0.0))
        if np.isinf(largest):
            raise InputError(
                f"The {self.sparsity.label} sets no row to zero, so alpha has no maximum. Give alpha itself."
            )
        return largest, solution
