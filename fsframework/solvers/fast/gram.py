"""The whole Gram matrix of a tall X, once it is cheaper than further passes over X."""

from dataclasses import dataclass, field

import numpy as np

from fsframework.base.aliases import Array
from fsframework.matrix.interface import Matrix
from fsframework.matrix.products import product
from fsframework.problem.objective import Objective
from fsframework.problem.point import LossFigures, Point
from fsframework.solvers.fast.choice import LARGEST_GRAM

_COLUMNS_PER_PASS = 24  # columns of the Gram matrix that are worth one pass over X with a vector of targets
_VECTOR = 8
_SETTLED_OFFSET = 1e-26  # the share of the loss that moving the intercept could still gain
_CANCELLATION = 1e-4  # a loss that falls below this share of its parts has lost too many digits


@dataclass
class Grams:
    """The workspace's record of whole Gram matrices, and of how much use one would get."""

    whole: dict[Matrix, Array] = field(default_factory=dict)
    passes: int = 0
    solves_ahead: int = 0


def whole_gram(objective: Objective) -> Array | None:
    """Count one pass over X. Give the weighted X'X if the passes so far, or those ahead, have paid for it."""
    record, X = objective.data.workspace.record(Grams), objective.fit.X
    record.passes += 1
    (n, d), vectors = X.shape, -(-objective.data.n_targets // _VECTOR)
    paid_for = _COLUMNS_PER_PASS * vectors * max(record.passes, record.solves_ahead)
    if X not in record.whole and not X.is_sparse and d <= min(n / 2, paid_for, LARGEST_GRAM):
        weighted = X.weighted(objective.data.sample_weight)
        record.whole[X] = weighted.T @ weighted
    return record.whole.get(X)


def figures_from_gram(point: Point, gram: Array, working_set: Array, rows: Array) -> LossFigures | None:
    """A quadratic loss at new rows and the old intercept, with no product with X. None if that would be inaccurate."""
    model = point.model
    if model.offset_gradient @ (model.offset - model.best_offset) > _SETTLED_OFFSET * abs(model.value):
        return None
    change = np.zeros(point.W.shape)
    change[working_set] = rows - point.W[working_set]
    curved = product(gram, model.fit.curvature_at_zero * change)
    value = model.value + float(np.vdot(model.gradient + curved / 2, change))
    explained = float(np.vdot(model.fit.gradient_at_zero[working_set], rows))
    if abs(value) < _CANCELLATION * max(abs(model.value), abs(explained)):
        return None
    return LossFigures(value, model.gradient + curved, model.offset_gradient)
