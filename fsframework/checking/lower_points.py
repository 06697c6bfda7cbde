"""Search for a point below a solution. Only the terms' values decide, so a wrong gradient or prox cannot hide it."""

from collections.abc import Iterator

import numpy as np

from fsframework.base.aliases import Array
from fsframework.checking.residual import plain_value
from fsframework.problem.point import Point

_SHARES = (1.0, 0.5, 0.1, 1e-2, 1e-3, 1e-4)  # of the way to a proposal
_MOST_ROWS = 64  # that a proposal brings in or refits
_SINGLE_ROWS = 4
_ROUNDING = 1e-10


def lowest_value(point: Point) -> float:
    """The least objective on the lines from a point to many proposals."""
    objective, best = point.objective, point
    with np.errstate(all="ignore"):
        for W in _proposals(point):
            W = np.maximum(W, 0.0) if objective.nonnegative else W
            end = point.moved_to(W * objective.free[:, None])
            for share in _SHARES:
                trial = point.towards(end, share)
                best = trial if trial.value < best.value and _meets_the_constraints(trial) else best
        return plain_value(best)


def _meets_the_constraints(point: Point) -> bool:
    """By their proxes, since the test in a constraint's value allows some slack."""
    kinks = [kink for kink in point.gauge.regularizer_kinks if kink.is_a_constraint]
    images = [kink.operator.times(point.W) for kink in kinks]
    gaps = [np.abs(kink.prox(Z, _ROUNDING / kink.stiffness) - Z).max() for kink, Z in zip(kinks, images, strict=True)]
    return bool(max(gaps, default=0.0) <= _ROUNDING * np.abs(point.W).max())


def _proposals(point: Point) -> Iterator[Array]:
    """Rescale, drop rows, bring zero rows in together, and refit the rows that the loss wants most."""
    W, random = point.W, np.random.default_rng(0)
    yield from (0 * W, 2 * W, 10 * W)
    for row in random.permutation(point.support)[:_SINGLE_ROWS]:
        yield W * (np.arange(len(W)) != row)[:, None]
    for _ in range(2):
        yield W * random.uniform(0, 2, W.shape)
    downhill = -point.model.gradient * point.gauge.steps[:, None]
    pulls = np.linalg.norm(point.model.gradient, axis=1) * np.sqrt(point.gauge.steps)
    strongest = np.argsort(-pulls, kind="stable")[: np.count_nonzero(pulls)]
    zero_rows = strongest[~np.isin(strongest, point.support)]
    for rows in (*_first_few(zero_rows), *_first_few(strongest), zero_rows[:: len(zero_rows) // _MOST_ROWS**2 + 1]):
        moved = W.copy()
        moved[rows] += downhill[rows]
        yield moved
    for rows in _first_few(strongest):
        yield _refitted(point, rows)


def _first_few(rows: Array) -> Iterator[Array]:
    count = 1
    while count < 2 * min(len(rows), _MOST_ROWS):
        yield rows[:count]
        count *= 2


def _refitted(point: Point, rows: Array) -> Array:
    """A Newton step on the loss alone, in some rows."""
    objective, W = point.objective, point.W.copy()
    columns = objective.fit.X.columns(rows).weighted(objective.data.sample_weight)
    W[rows] -= np.linalg.lstsq(
        objective.fit.curvature_at_zero * (columns.T @ columns), point.model.gradient[rows], rcond=None
    )[0]
    return W
