"""Choose the rows that the next inner solve may move."""

import numpy as np

from fsframework.base.aliases import Array
from fsframework.problem.objective import Objective
from fsframework.problem.point import Point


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
        return max(64, n_active)
    n, d = objective.fit.X.shape
    # At first, aim for a Gram matrix that costs as much as the rest of an iteration. Sparse columns cost less.
    least = max(min(np.sqrt(4 * d + 1.5e7 / n), 128), 32, n_violating / 10 if objective.fit.X.is_sparse else 0)
    # Grow faster while nearly every row that is let in stays.
    growth = 3 if n_active > 0.8 * last_size > 0 else 1.5
    return int(max(least, growth * n_active))
