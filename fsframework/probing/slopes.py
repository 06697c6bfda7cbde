"""Compare a gradient with the slopes of its value, and find kinks."""

from collections.abc import Iterator

import numpy as np

from fsframework.base.aliases import Array
from fsframework.probing.fault import KINK, Fault
from fsframework.probing.surface import Surface

MISMATCH = "gradient() does not match value()"
_STEPS = 10.0 ** -np.arange(2, 12)  # as shares of a direction's length
_TOLERANCE = 1e-4
_STEADY_SPREAD, _STEADY_STEPS = 0.1, 3  # an error is real if it stays within this share over so many steps
_SINGLE_PRECISION = 1e-5
_NUDGE = 1e-3  # the share of its size by which a point is moved off a kink
_JUMP, _JUMP_IN_SINGLE = 1e-5, 0.05  # of the largest slope. Rounding makes smaller jumps.
_BISECTIONS = 44


def slope_faults(
    surface: Surface, point: Array, where: str, random: np.random.Generator, along: Array | None = None
) -> Iterator[Fault]:
    """Compare the slopes at a point, in random directions or ``along`` one. Kinks make it look both ways."""
    size = float(np.abs(point[point != 0]).mean()) if point.any() else surface.scale
    if along is None:
        # Partial derivatives do not reveal the kink of a norm at zero, so the zeros move together, and by themselves.
        factors = random.uniform(0.2, 1, point.shape) * random.choice([-1, 1], point.shape)
        directions = [factors * point, factors * size * (point == 0)]
    else:
        directions = [along * size / np.abs(along).max()]
    for direction in filter(np.any, directions):
        for way in (direction, -direction):
            if surface.nonnegative:
                way = np.where(point == 0, np.abs(way), np.maximum(way, -point))
            if slopes := _disagreement(surface, point, way):
                is_kink = not _disagreement(surface, point + _NUDGE * way, way)
                figures = f"the slope {slopes[0]:.6g} in one direction, but differences of value() give {slopes[1]:.6g}"
                yield Fault(KINK if is_kink else MISMATCH, f"{where}, gradient() gives {figures}")
                return


@np.errstate(all="ignore")
def _disagreement(surface: Surface, point: Array, direction: Array) -> tuple[float, float] | None:
    """The claimed and the measured one-sided slope, if ever smaller steps show that they differ.

    The error of a true gradient shrinks with the step until rounding takes over. That of a wrong one settles.
    """
    assert surface.gradient is not None
    parts, here = surface.gradient(point) * direction, surface.value(point)
    if not np.isfinite(here) or not np.isfinite(parts).all():
        return None
    claimed, errors, is_large = float(parts.sum()), list[float](), False
    typical = max(abs(claimed), float(np.sqrt(np.vdot(parts, parts))))
    for step in _STEPS:
        near, far = surface.value(point + step * direction), surface.value(point + 2 * step * direction)
        error = (4 * near - far - 3 * here) / (2 * step) - claimed
        if not np.isfinite(error):
            continue
        if abs(error) * step <= 100 * surface.rounding(here, far):
            break
        if abs(error) <= _TOLERANCE * max(typical, abs(errors[0]) if errors else 0.0):
            return None
        is_large = is_large or (not errors and abs(error) * step > _SINGLE_PRECISION * max(abs(here), abs(far)))
        errors.append(error)
    if len(errors) < _STEADY_STEPS:
        return None
    least = min(errors, key=abs)
    has_settled = sum(abs(error / least - 1) <= _STEADY_SPREAD for error in errors) >= _STEADY_STEPS
    keeps_growing = is_large and bool((np.divide(errors[1:], errors[:-1]) > 1).all())  # a jump, or an infinite slope
    return (claimed, claimed + least) if has_settled or keeps_growing else None


def kink_between(surface: Surface, start: Array, end: Array) -> Array | None:
    """A point between two others at which the slope jumps upwards, if bisection finds one.

    A solver can come to rest on such a kink. It slides off one at which the slope falls.
    """
    gradient, direction = surface.gradient, end - start
    assert gradient is not None
    low, high, at_low, at_high = 0.0, 1.0, gradient(start), gradient(end)
    rises, least_jump = [], _JUMP_IN_SINGLE if surface.is_single_precision else _JUMP
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        at_middle = gradient(start + middle * direction)
        if not (np.isfinite(at_low).all() and np.isfinite(at_middle).all() and np.isfinite(at_high).all()):
            return None
        if np.vdot(at_middle - at_low, direction) > np.vdot(at_high - at_middle, direction):
            high, at_high = middle, at_middle
        else:
            low, at_low = middle, at_middle
        rises.append(float(np.vdot(at_high - at_low, direction)))
        is_visible = np.abs(at_high - at_low).max() > least_jump * np.abs(at_high).max()
        if rises[-1] <= 0 or not is_visible:
            return None
    # The rise of a continuous slope halves with each bisection, or at least shrinks.
    return start + middle * direction if rises[-1] > 0.9 * rises[-8] else None


def kink_near(surface: Surface, point: Array, random: np.random.Generator) -> Iterator[Fault]:
    """Look for a kink that a solver may have stopped beside."""
    for share in (1e-5, 1e-3):
        move = share * point * random.uniform(-1, 1, point.shape)
        if kink_between(surface, point - move, point + move) is not None:
            yield Fault(KINK, "gradient() jumps where the solver has stopped")
            return
