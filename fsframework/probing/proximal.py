"""Probe the prox of a regularizer or a loss."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from fsframework.base.aliases import Array
from fsframework.data.training import Data
from fsframework.probing.fault import Fault
from fsframework.probing.surface import Surface
from fsframework.terms.proximal import ProximalRegularizer

_SCALING = 8.0  # a power of two, by which rounding does not change
_ROUNDING, _AGREEMENT = 1e-12, 1e-8
_SHARES = (1.0, 0.03, 1e-3)  # of the way to a rival
_ENOUGH_ROWS = 100
_ALONG_A_RAY, _MOST_STRETCH = np.geomspace(0.5, 2, 60), 1.01
_NUDGE = 0.05  # the share by which the entries of a nearby point differ


@np.errstate(all="ignore")
def definition_faults(
    surface: Surface, point: Array, step: Any, tolerance: float, random: np.random.Generator
) -> Iterator[Fault]:
    """Look for a result that costs less than the prox's, by more than the share ``tolerance`` of its move's cost.

    Random moves would leave the kinks and cost more, whatever the prox does. So the rivals are the prox's own results
    for other steps and points, which lie on the same kinks.
    """
    prox = surface.prox
    assert prox is not None

    def distance(result: Array) -> float:
        return float(np.vdot(result - point, (result - point) / step)) / 2

    result = prox(point, step)
    if not np.isfinite(value := surface.value(result)):
        yield Fault(
            "value() is not finite at the result of prox()", f"it is {value}. A constraint must allow for rounding"
        )
        return
    cost, moved = value + distance(result), distance(result)
    nearby = point + _NUDGE * (np.abs(point - result) + _NUDGE * np.abs(point)) * random.uniform(-1, 1, point.shape)
    rivals = [prox(point, step / 2), prox(point, 2 * step), prox(nearby, step)]
    # Other points could gain from the slack that a constraint's test allows.
    rivals += [prox(0 * point, step)] if surface.is_a_constraint else [point, 0 * point, 2 * result - point]
    for rival in rivals:
        for share in _SHARES:
            trial = result + share * (rival - result)
            lower = surface.value(trial) + distance(trial)
            if cost - lower > tolerance * max(moved, distance(trial)) + 100 * surface.rounding(cost):
                where = f"for entries up to {np.abs(point).max():.3g} and a step of about {np.mean(step):.3g}"
                figures = f"its result costs {cost:.10g} (over the step), but another costs {lower:.10g}"
                yield Fault("prox() does not minimise step * value(U) + |U - Z|^2 / 2", f"{where}, {figures}")
                return


def jump_faults(surface: Surface, point: Array, step: Any) -> Iterator[Fault]:
    """The prox of a convex term never moves further than its argument."""
    assert surface.prox is not None
    moves = np.diff([surface.prox(factor * point, step) for factor in _ALONG_A_RAY], axis=0)
    stretch = np.sqrt((moves**2 / step).sum(axis=(1, 2)) / np.vdot(point, point / step)) / np.diff(_ALONG_A_RAY)
    if stretch.max() > _MOST_STRETCH:
        yield Fault("convex = True is false", f"prox() moves {stretch.max():.3g} times as far as its argument")


def telling_step(surface: Surface, point: Array) -> float:
    """A step at which the prox moves the point by a good part of its size, if the term's slope is about even."""
    size, rise = float(np.vdot(point, point)), abs(surface.value(point) - surface.value(0 * point))
    return size / rise / 2 if 0 < rise < np.inf and size else 1.0


def subset_faults(term: ProximalRegularizer, data: Data, point: Array, step: float) -> Iterator[Fault]:
    """A term that takes any rows must give for some of them what it gives with zeros in the others."""
    if not term.takes_any_rows or len(point) < 2:
        return
    rows = np.arange(len(point))[::-2]
    padded = np.zeros(point.shape)
    padded[rows] = point[rows]

    def outcome(Z: Array, picked: Any) -> Array:
        result = term.prox(Z.copy(), step, data) if term.has_prox else Z
        return np.append(result[picked], [np.abs(result).sum(), term.value(Z.copy(), data)])

    whole = outcome(padded, rows)
    try:
        agrees = np.allclose(outcome(point[rows], slice(None)), whole, _AGREEMENT, _AGREEMENT * np.abs(point).max())
    except ValueError, IndexError:
        agrees = False
    if not agrees:
        yield Fault("takes_any_rows = True is false", "some rows alone give another result than with zeros around them")


def scales_by_row(term: ProximalRegularizer, data: Data) -> bool:
    """Whether a longer step on some rows is the same as shrinking those rows first, as for any sum of row norms."""
    height = term.linear_map(data).shape[0]
    random, height = np.random.default_rng(0), min(height, _ENOUGH_ROWS) if term.takes_any_rows else height
    if height < 2:
        return False
    is_scaled = np.append(random.random(height - 2) < 0.5, [True, False])[:, None]
    scales, alike = np.where(is_scaled, _SCALING, 1.0), random.uniform(-1, 1, (height, data.n_targets))
    if not (value := float(term.value(alike.copy(), data))) > 0 or np.isinf(value):
        return False
    step = float(np.vdot(alike, alike)) / value / (4 * _SCALING)
    # Rows that are alike show whether the prox compares them. Sizes far apart show whether it has a scale of its own.
    for Z in (alike * np.where(is_scaled, 2.0, 1.0), alike * np.exp(random.uniform(-9, 9, (height, 1)))):
        expected = np.where(is_scaled, term.prox(Z.copy(), _SCALING * step, data), term.prox(Z.copy(), step, data))
        if not (np.abs(scales * term.prox(Z / scales, step, data) - expected) <= _ROUNDING * np.abs(Z)).all():
            return False
    return True
