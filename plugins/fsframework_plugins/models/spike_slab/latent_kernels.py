"""Draw the hidden Gaussian values of which the targets show only the order.

Any rising transformation of a target has the same order, so its skew does not matter. Two classes, a label and
censored times are orders with ties or gaps. Of several classes, a row's own has the highest value.
"""

from typing import NamedTuple

import numpy as np

from fsframework import Array, helper, leaf
from fsframework_plugins.models.spike_slab.member_kernels import subtract

_NARROW, _FAR_OUT = 2.0, 0.3  # in standard deviations; they decide only how fast a truncated value is drawn
_STRETCHES = 2


class Orders(NamedTuple):
    """What is known of the hidden values.

    Attributes
    ----------
    rising : ndarray of shape (targets, n)
        The rows in the order of each target.
    ends : ndarray of shape (targets, n)
        For each place in that order, where its ties end.
    is_censored : ndarray of shape (n,)
        Such a row is only known to lie above the uncensored rows before it.
    is_spoilt : ndarray of shape (n,)
        Such a row is known to be wild.
    classes : ndarray
        Each row's class if there are more than two, and then the other fields do not count. Otherwise empty.
    n_reflections : int
        In each sweep. They help only where most values are bounded on one side.
    """

    rising: Array
    ends: Array
    is_censored: Array
    is_spoilt: Array
    classes: Array
    n_reflections: int


@helper
def move_latent(
    latent: Array, residuals: Array, whitening: Array, orders: Orders, reflects: bool, random: np.random.Generator
) -> None:
    """Draw each target given the others, or reflect it about its means where the order allows.

    The ``residuals`` are whitened, and follow the changes.
    """
    for target, values in enumerate(latent):
        direction, precision, before = whitening[target], 0.0, values.copy()
        for entry in direction:
            precision += entry**2
        means, deviation = values.copy(), 0.0 if reflects else 1 / np.sqrt(precision)
        for axis in range(len(residuals)):
            subtract(means, direction[axis] / precision, residuals[axis])
        if len(orders.classes):
            _move_utilities(latent, target, means, deviation, orders.classes, random)
        else:
            _move_in_order(values, means, deviation, orders, target, np.empty(len(values) + 1), random)
            for _ in range(0 if reflects else _STRETCHES):
                _stretch(values, means, precision, random)
        subtract(before, 1.0, values)
        for axis in range(len(residuals)):
            subtract(residuals[axis], direction[axis], before)


@leaf
def _move_utilities(
    latent: Array, target: int, means: Array, deviation: float, classes: Array, random: np.random.Generator
) -> None:
    for i, own in enumerate(classes):
        low, high = -np.inf, np.inf if own == target else latent[own, i]
        for other in range(len(latent) if own == target else 0):
            if other != own:
                low = max(low, latent[other, i])
        if deviation:
            latent[target, i] = truncated_normal(means[i], deviation, low, high, random)
        else:
            latent[target, i] = _reflected(latent[target, i], means[i], low, high)


@leaf
def _move_in_order(
    values: Array,
    means: Array,
    deviation: float,
    orders: Orders,
    target: int,
    lowest: Array,
    random: np.random.Generator,
) -> None:
    """``lowest`` is room for the lowest value from each place on."""
    rising, ends, is_censored, n = orders.rising[target], orders.ends[target], orders.is_censored, len(values)
    lowest[n] = np.inf
    for place in range(n - 1, -1, -1):
        lowest[place] = min(lowest[place + 1], values[rising[place]])
    low = highest = -np.inf
    for place, i in enumerate(rising):
        high = np.inf if is_censored[i] else lowest[ends[place]]
        if deviation:
            values[i] = truncated_normal(means[i], deviation, low, high, random)
        else:
            values[i] = _reflected(values[i], means[i], low, high)
        if not is_censored[i]:
            highest = max(highest, values[i])
        if ends[place] == place + 1:
            low = highest


@leaf
def _reflected(value: float, mean: float, low: float, high: float) -> float:
    mirrored = 2 * mean - value
    return mirrored if (low < mirrored) & (mirrored < high) else value


@helper
def _stretch(values: Array, means: Array, precision: float, random: np.random.Generator) -> None:
    """Stretch the values between those of two rows. One at a time, values that lie close together hardly move.

    The factor's log density is ``power * log(g) - curvature * g**2 / 2 + slope * g``. It is proposed from the normal
    distribution that fits this at its mode, and accepted by Metropolis's rule.
    """
    n = len(values)
    first, second = values[int(random.random() * n)], values[int(random.random() * n)]
    low, high = min(first, second), max(first, second)
    if high <= low:
        return
    moves, power, mean_move = np.empty(n), -1.0, 0.0
    for i in range(n):
        moves[i] = min(max(values[i], low), high) - low
        power += (low < values[i]) & (values[i] <= high)
        mean_move += moves[i] / n
    curvature = slope = 0.0
    for i in range(n):
        move = moves[i] - mean_move
        curvature += precision * move**2
        slope += precision * move * (move - values[i] + means[i])
    mode = (slope + np.sqrt(slope**2 + 4 * curvature * power)) / (2 * curvature)
    sharpness = curvature + power / mode**2
    factor = mode + random.standard_normal() / np.sqrt(sharpness)
    gain = power * np.log(factor) - curvature * (factor**2 - 1) / 2 + slope * (factor - 1)
    gain += sharpness * ((factor - mode) ** 2 - (1 - mode) ** 2) / 2
    if factor > 0 and gain > np.log(random.random()):
        for i in range(n):
            values[i] += (factor - 1) * (moves[i] - mean_move)


@leaf
def truncated_normal(mean: float, deviation: float, low: float, high: float, random: np.random.Generator) -> float:
    """By rejection, from a uniform, an exponential or a normal proposal (Robert, 1995)."""
    start, end = (low - mean) / deviation, (high - mean) / deviation
    if start + end < 0:  # mirrored, so that the interval leans to the right
        start, end, deviation = -end, -start, -deviation
    nearest = max(start, 0.0)
    while True:
        if (end - start) * max(nearest, 1.0) < _NARROW:
            value = start + (end - start) * random.random()
            is_rejected = (value**2 - nearest**2) / 2 > random.standard_exponential()
        elif start > _FAR_OUT:
            rate = (start + np.sqrt(start**2 + 4)) / 2
            value = start + random.standard_exponential() / rate
            is_rejected = value > end or (value - rate) ** 2 / 2 > random.standard_exponential()
        else:
            value = random.standard_normal()
            is_rejected = value < start or value > end
        if not is_rejected:
            return float(min(max(mean + deviation * value, low), high))
