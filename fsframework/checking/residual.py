"""The residual and the objective in plain NumPy, from the terms' own methods and none of the solver's code."""

import numpy as np

from fsframework.base.aliases import Array
from fsframework.problem.point import Point


def proximal_step(point: Point, rows: Array) -> Array:
    """Some rows of ``prox(W - step gradient)``."""
    objective, W = point.objective, point.W
    gradient = objective.fit.X.T @ objective.fit.gradient(objective.fit.X @ W + point.model.offset)
    slopes = np.zeros(W.shape)
    for term in objective.regularizers:
        part = term.strength * term.gradient(objective.seen_by(term, W), objective.data)
        part[objective.hidden_from(term)] = 0.0
        gradient, slopes = (gradient, slopes + part) if term.on_magnitudes else (gradient + part, slopes)
    steps, levels, scales = point.gauge.steps[rows], objective.levels[rows], objective.scales[rows]
    moved = W[rows] - steps[:, None] * gradient[rows]
    magnitudes = np.maximum((moved if objective.nonnegative else np.abs(moved)) - steps[:, None] * slopes[rows], 0.0)
    for row, step, level, scale in zip(magnitudes, steps, levels, scales, strict=True):
        if level > 0 and row.any():
            row[:] = np.asarray(objective.sparsity.prox(scale * row, level, step * scale)) / scale
    return np.asarray(np.sign(moved) * magnitudes)


def plain_residual(point: Point) -> float:
    objective = point.objective
    rows = np.flatnonzero(objective.free)
    violations = np.linalg.norm(point.W[rows] - proximal_step(point, rows), axis=1) / point.gauge.steps[rows]
    of_intercept = np.linalg.norm(point.model.offset_gradient) / point.gauge.row_units[-1]
    return float(np.max(violations / point.gauge.row_units[rows], initial=of_intercept))


def plain_value(point: Point) -> float:
    objective, W = point.objective, point.W
    value = objective.fit.value(objective.fit.X @ W + point.model.offset)
    for j in np.flatnonzero(W.any(axis=1) & (objective.levels > 0)):
        value += objective.sparsity.value(objective.scales[j] * np.abs(W[j]), objective.levels[j]) / objective.scales[j]
    return value + objective.regularizer_value(W, objective.regularizers)
