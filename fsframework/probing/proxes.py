"""Compare a sparsity term's prox and facts with its value."""

from collections.abc import Iterator

import numpy as np

from fsframework.base.aliases import Array
from fsframework.probing.fault import Fault
from fsframework.terms.sparsity import Sparsity

_MOST_COORDINATES = 3
_SHARES = (1e-1, 1e-2, 1e-3, 1e-4)


def telling_sizes(level: float, step: float, typical: float, count: int) -> Array:
    """Sizes of rows on both sides of the thresholds that penalties have: l1's, that of a count of rows, and MCP's."""
    thresholds = step * level, np.sqrt(step * level), level, typical
    return np.concatenate([np.geomspace(min(thresholds) / 2, 8 * max(thresholds), count), [1.5 * step * level]])


def prox_faults(
    term: Sparsity, point: Array, level: float, step: float, tolerance: float, random: np.random.Generator
) -> Iterator[Fault]:
    """Look for magnitudes that cost less than the prox's result, by more than the share ``tolerance``."""

    def value(magnitudes: Array) -> float:
        return float(term.value(magnitudes.copy(), level))

    if term.vanishes and value(point) != 0:
        yield Fault("vanishes = True is false", f"value() is {value(point):.6g} for {point}")
    if term.norm_order and not np.isclose(value(point), level * np.linalg.norm(point, term.norm_order), 1e-9, 0):
        yield Fault(
            f"norm_order = {term.norm_order:g} is false",
            f"value() is {value(point):.10g} for {point} at level {level:g}",
        )
    shrunk = np.array(term.prox(point.copy(), level, step), dtype=float)
    if shrunk.shape != point.shape or not (np.isfinite(shrunk) & (shrunk >= 0)).all():
        yield Fault(f"prox() must return {len(point)} finite magnitudes that are not negative", f"it returned {shrunk}")
        return
    if term.zero_within_level and step <= 1:
        within = point * (0.999 * step * level / np.linalg.norm(point))
        if np.any(term.prox(within.copy(), level, step)):
            yield Fault("zero_within_level = True is false", f"prox() keeps {within} at level {level:g}, step {step:g}")
    rivals = [shrunk, *_rivals(point, shrunk, random)]
    # The solver charges nothing for a row of zeros, and never passes one to the term.
    costs = np.array([(u - point) @ (u - point) / 2 + (step * value(u) if u.any() else 0.0) for u in rivals])
    best = int(np.argmin(np.where(np.isnan(costs), np.inf, costs)))
    if not costs[0] - costs[best] <= tolerance * (abs(costs[0]) + 1e-6 * (point @ point)):
        yield Fault(
            "prox() does not minimise |u - v|^2 / 2 + step * value(u)",
            f"for v = {_short(point)}, level = {level:.4g} and step = {step:.4g}, its result {_short(shrunk)} costs "
            f"{costs[0]:.10g}, but {_short(rivals[best])} costs {costs[best]:.10g}",
        )


def _rivals(point: Array, shrunk: Array, random: np.random.Generator) -> Iterator[Array]:
    for factor in np.linspace(0, 1, 9):
        yield factor * point
    directions = [point - shrunk, point, point * random.standard_normal(len(point))]
    for coordinate in random.permutation(len(point))[:_MOST_COORDINATES]:
        is_moved = np.arange(len(point)) == coordinate
        directions.append(is_moved * point)
        yield np.where(is_moved, 0.0, shrunk)
        yield np.where(is_moved, point, shrunk)
    for direction in directions:
        for share in _SHARES:
            yield np.maximum(shrunk + share * direction, 0)
            yield np.maximum(shrunk - share * direction, 0)


def _short(magnitudes: Array) -> str:
    return np.array2string(magnitudes, formatter={"all": "{:.5g}".format}, threshold=8, max_line_width=1000)
