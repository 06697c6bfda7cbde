"""Choose the rows that the next inner solve may move."""

import numpy as np

from fsframework.base.aliases import Array
from fsframework.problem.objective import Objective
from fsframework.problem.point import Point

# At first, aim for a Gram matrix that costs as much as the rest of an iteration, in operations for each sample.
_WORK_PER_FEATURE, _FIXED_WORK, _FIRST_SIZES = 4, 1.5e7, (32, 128)
_SHARE_OF_SPARSE_VIOLATORS = 0.1  # sparse columns cost less
_FIRST_FOR_A_CURVED_LOSS = 64
# The rows that enter for each active one. Grow faster while nearly every row that is let in stays.
_GROWTH, _FAST_GROWTH, _NEARLY_ALL = 1.5, 3, 0.8


def choose_working_set(point: Point, last_size: int) -> tuple[Array, bool]:
    """The support and the rows that violate stationarity most, and whether no important row is missing."""
    objective, violations, support = point.objective, point.violations, point.support
    outside = violations.copy()
    outside[support] = 0.0
    entering = np.flatnonzero(outside)
    room = _room(objective, len(support), last_size, len(entering))
    complete = room == len(entering) or outside.max() <= violations[support].max(initial=0.0)
    entering = entering[np.argsort(-outside[entering])[:room]]
    rows = point.W[support]
    # An order that depends on values alone makes the iterates independent of the order of the columns.
    support = support[np.argsort(-np.einsum("ij,ij->i", rows, rows))]
    return np.concatenate([support, entering]), bool(complete)


def _room(objective: Objective, n_active: int, last_size: int, n_violating: int) -> int:
    """How many zero rows may enter."""
    if objective.alpha == 0:
        return n_violating
    if not objective.loss.quadratic:  # the loss's model holds only for short steps
        return max(_FIRST_FOR_A_CURVED_LOSS, n_active)
    n, d = objective.fit.X.shape
    least = np.clip(np.sqrt(_WORK_PER_FEATURE * d + _FIXED_WORK / n), *_FIRST_SIZES)
    if objective.fit.X.is_sparse:
        least = max(least, _SHARE_OF_SPARSE_VIOLATORS * n_violating)
    growth = _FAST_GROWTH if n_active > _NEARLY_ALL * last_size > 0 else _GROWTH
    return int(max(least, growth * n_active))
