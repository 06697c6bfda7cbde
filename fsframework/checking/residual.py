"""The residual and the objective in plain NumPy, from the terms' own methods and none of the solver's code."""

from collections.abc import Callable, Iterator

import numpy as np

from fsframework.base.aliases import Array
from fsframework.problem.kinks import Kink
from fsframework.problem.point import Point
from fsframework.terms.proximal import ProximalRegularizer


def _groups(point: Point, rows: Array) -> list[Array]:
    """The groups that some rows belong to."""
    partition = point.objective.partition
    if partition is None:
        return list(rows[:, None])
    return [np.flatnonzero(partition.owners == group) for group in np.unique(partition.owners[rows])]


def _predictions(point: Point) -> Array:
    return np.asarray(point.objective.fit.X @ point.W + point.model.offset)


def _gradients(point: Point) -> tuple[Array, Array, Array]:
    """With respect to W, to ``|W|`` and to the intercept. A multiplier stands in for the gradient of a kinked term."""
    objective, W, multipliers = point.objective, point.W, point.multipliers
    of_loss = objective.fit.gradient(_predictions(point)) if multipliers.loss is None else multipliers.loss
    gradient, slopes, of_kinks = objective.fit.X.T @ of_loss, np.zeros(W.shape), iter(multipliers.regularizers)
    for term in objective.regularizers:
        if isinstance(term, ProximalRegularizer):
            part = term.operator(objective.data).T @ next(of_kinks)
        else:
            part = term.strength * term.gradient(objective.seen_by(term, W), objective.data)
        part[objective.hidden_from(term)] = 0.0
        gradient, slopes = (gradient, slopes + part) if term.on_magnitudes else (gradient + part, slopes)
    return gradient, slopes, of_loss.sum(axis=0) * objective.fit_intercept


def _kinks(point: Point) -> Iterator[tuple[Kink, Array, Array, Array, Callable[[Array], float]]]:
    """For each term with a prox: its argument, its multiplier, the prox that should return that argument, its value."""
    objective, gauge, multipliers = point.objective, point.gauge, point.multipliers
    data = objective.data
    if gauge.loss_kink and multipliers.loss is not None:
        Z, U, steps = _predictions(point), multipliers.loss, 1 / gauge.loss_kink.stiffness
        weighted_steps = steps if data.sample_weight is None else steps * data.sample_weight[:, None]
        yield gauge.loss_kink, Z, U, objective.loss.prox(Z + steps * U, data.Y, weighted_steps), objective.fit.value
    for kink, U in zip(gauge.regularizer_kinks, multipliers.regularizers, strict=True):
        term, step = kink.term, 1 / kink.stiffness
        if len(Z := objective.seen_by(term, point.W)):
            yield kink, Z, U, term.prox(Z + step * U, step * term.strength, data), kink.value


def plain_residual(point: Point) -> float:
    objective, W, gauge = point.objective, point.W, point.gauge
    gradient, slopes, of_intercept = _gradients(point)
    moved = W - gauge.steps[:, None] * gradient
    magnitudes = np.maximum((moved if objective.nonnegative else np.abs(moved)) - gauge.steps[:, None] * slopes, 0.0)
    worst = float(np.linalg.norm(of_intercept) / gauge.row_units[-1])
    for rows in _groups(point, np.flatnonzero(objective.free)):
        step, level, scale = gauge.steps[rows[0]], objective.levels[rows[0]], objective.scales[rows[0]]
        sizes = magnitudes[rows].ravel()
        if level > 0 and sizes.any():
            sizes = np.asarray(objective.sparsity.prox(scale * sizes, level, step * scale)) / scale
        move = np.linalg.norm(W[rows].ravel() - np.sign(moved[rows].ravel()) * sizes) / np.sqrt(len(rows))
        worst = max(worst, float(move / step / gauge.row_units[rows[0]]))
    excess = 0.0
    for kink, Z, U, nearest, value in _kinks(point):
        errors = kink.stiffness * (Z - nearest)
        worst = max(worst, kink.pull_of(errors) / gauge.unit, kink.distance(Z - nearest, nearest, U, W))
        excess += abs(_finite_value(value, Z, nearest) - value(nearest) - float(np.vdot(U + errors, Z - nearest)))
    if excess:
        worst = max(worst, excess / (max(abs(plain_value(point, True)), objective.fit.negligible_value) or 1.0))
    return worst


def _finite_value(value: Callable[[Array], float], Z: Array, nearest: Array) -> float:
    return value(Z) if np.isfinite(value(Z)) else value(nearest)


def plain_value(point: Point, is_near_constraints: bool = False) -> float:
    """With ``is_near_constraints``, a term with a prox that is infinite here counts as at the prox's result."""
    objective, W = point.objective, point.W
    value, regularizers = 0.0, list(objective.regularizers)
    if is_near_constraints:
        value += sum(_finite_value(of_term, Z, nearest) for _, Z, _, nearest, of_term in _kinks(point))
        regularizers = [term for term in regularizers if not term.has_prox]
    if not (is_near_constraints and objective.loss.has_prox):
        value += objective.fit.value(_predictions(point))
    for rows in _groups(point, np.flatnonzero(W.any(axis=1) & (objective.levels > 0))):
        level, scale = objective.levels[rows[0]], objective.scales[rows[0]]
        value += objective.sparsity.value(scale * np.abs(W[rows]).ravel(), level) / scale
    return value + objective.regularizer_value(W, regularizers)
