"""Walk along a line through a term's domain. That finds what happens in a narrow range, which random points miss."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fsframework.base.aliases import Array
from fsframework.probing.fault import KINK, Fault
from fsframework.probing.slopes import kink_between, slope_faults
from fsframework.probing.surface import Surface

_SUSPECTS = 2  # intervals of a line that get a closer look
_LOST_DIGITS = 1e-2


def line_faults(
    surface: Surface, start: Array, direction: Array, steps: Array, is_convex: bool, random: np.random.Generator
) -> list[Fault]:
    """Probe at ``start + step * direction`` for rising steps. ``is_convex`` is the term's claim."""
    with np.errstate(all="ignore"):
        values = np.array([surface.value(start + step * direction) for step in steps])
        if np.count_nonzero(is_finite := np.isfinite(values)) < 3:
            return []
        line = _Line(surface, start, direction, steps[is_finite], values[is_finite])
        faults = list(line.convexity_faults()) if is_convex else []
        return faults if surface.gradient is None else [*faults, *line.gradient_faults(random)]


@dataclass
class _Line:
    surface: Surface
    start: Array
    direction: Array
    steps: Array
    values: Array

    def _at(self, step: float) -> Array:
        return self.start + step * self.direction

    @cached_property
    def _rounding(self) -> Array:
        return np.array([100 * self.surface.rounding(value) for value in self.values])

    @cached_property
    def _slopes(self) -> Array:
        gradient = self.surface.gradient
        assert gradient is not None
        return np.array([np.vdot(gradient(self._at(step)), self.direction) for step in self.steps])

    def convexity_faults(self) -> Iterator[Fault]:
        steps, values = self.steps, self.values
        shares = (steps[1:-1] - steps[:-2]) / (steps[2:] - steps[:-2])
        chords = values[:-2] + shares * (values[2:] - values[:-2])
        excess = values[1:-1] - chords - self._rounding[:-2] - self._rounding[2:]
        if self.surface.gradient is not None:
            # Near overflow, a formula can lose most of its digits. Then the slopes still lie in order.
            rise_in_order = (self._slopes[:-2] <= self._slopes[1:-1]) & (self._slopes[1:-1] <= self._slopes[2:])
            excess[rise_in_order & (excess < _LOST_DIGITS * np.abs(values[1:-1]))] = 0.0
        if excess[worst := excess.argmax()] > 0:
            figures = f"value() is {values[worst + 1]:.10g} at a point where a chord is {chords[worst]:.10g}"
            yield Fault("convex = True is false", figures)

    def gradient_faults(self, random: np.random.Generator) -> Iterator[Fault]:
        """Look closely where the ends' slopes explain an interval's rise least, and where the slope turns most."""
        steps, slopes = self.steps, self._slopes
        rises, expected = np.diff(self.values), np.diff(steps) * (slopes[:-1] + slopes[1:]) / 2
        surprise = (np.abs(rises - expected) - self._rounding[1:]) / (np.abs(rises) + np.abs(expected))
        bends = np.diff(slopes) / np.diff(steps)
        sharpness = bends / np.convolve(np.abs(bends), [1, 1, 1])[1:-1]
        for interval in _highest(surprise):
            inside = self._at(random.uniform(*steps[interval : interval + 2]))
            where = f"at entries up to {np.abs(inside).max():.3g}"
            yield from slope_faults(self.surface, inside, where, random, self.direction)
        for interval in {*_highest(surprise), *_highest(sharpness)}:
            kink = kink_between(self.surface, self._at(steps[interval]), self._at(steps[interval + 1]))
            if kink is not None:
                yield Fault(KINK, f"gradient() jumps at a point with entries up to {np.abs(kink).max():.6g}")


def _highest(scores: Array) -> list[int]:
    return [int(place) for place in np.argsort(-scores)[:_SUSPECTS] if scores[place] > 0]
