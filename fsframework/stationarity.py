"""Compiled work on single rows: the composed prox, the residual and the level at which a row enters."""

from typing import NamedTuple

import numpy as np

from fsframework.aliases import Array
from fsframework.runtime.compiling import call_row_function, compiled, inlined


class RowPenalty(NamedTuple):
    """A sparsity term on some rows. The first ``n_nonnegative`` of them may not be negative."""

    value: int
    prox: int
    parameters: Array
    levels: Array
    scales: Array
    n_nonnegative: int


@inlined
def shrink(
    point: Array,
    shrunk: Array,
    nonnegative: bool,
    step: float,
    level: float,
    scale: float,
    prox: int,
    parameters: Array,
) -> None:
    """Apply the one rule that composes all terms: threshold the magnitudes, then call the prox.

    ``shrunk`` holds the slopes of the terms on magnitudes on entry, and the new row on exit.
    """
    largest = 0.0
    for c in range(len(point)):
        magnitude = point[c] if nonnegative else abs(point[c])
        shrunk[c] = scale * max(magnitude - step * shrunk[c], 0.0)
        largest += shrunk[c]
    if largest > 0.0:
        if level > 0.0:
            call_row_function(prox, shrunk, level, step * scale, parameters)
        inverse = 1.0 / scale
        for c in range(len(point)):
            shrunk[c] *= inverse if point[c] >= 0.0 else -inverse


@compiled
def row_violations(W: Array, gradient: Array, slopes: Array, steps: Array, penalty: RowPenalty, screen: bool) -> Array:
    """The norm of ``(w - prox(w - step gradient)) / step`` for each row. Rows with no step are pinned.

    With ``screen``, a zero row whose gradient is within its level is known to stay zero.
    """
    d, r = W.shape
    _, prox, parameters, levels, scales, n_nonnegative = penalty
    violations, point, shrunk = np.empty(d), np.empty(r), np.empty(r)
    for j in range(d):
        violations[j] = 0.0
        pull = 0.0
        for c in range(r):
            pull += gradient[j, c] * gradient[j, c] if W[j, c] == 0.0 else np.inf
        if steps[j] > 0.0 and not (screen and pull <= levels[j] * levels[j]):
            for c in range(r):
                point[c] = W[j, c] - steps[j] * gradient[j, c]
                shrunk[c] = slopes[j, c] if len(slopes) else 0.0
            shrink(point, shrunk, j < n_nonnegative, steps[j], levels[j], scales[j], prox, parameters)
            total = 0.0
            for c in range(r):
                total += (W[j, c] - shrunk[c]) ** 2
            violations[j] = np.sqrt(total) / steps[j]
    return violations


@compiled
def penalty_value(W: Array, penalty: RowPenalty) -> float:
    """The sum of the sparsity term over the rows."""
    value, _, parameters, levels, scales, _ = penalty
    magnitudes = np.empty(W.shape[1])
    total = 0.0
    for j in range(len(W)):
        size = 0.0
        for c in range(W.shape[1]):
            magnitudes[c] = scales[j] * abs(W[j, c])
            size += magnitudes[c]
        if size > 0.0 and levels[j] > 0.0:
            total += call_row_function(value, magnitudes, levels[j], 0.0, parameters) / scales[j]
    return total


@compiled
def entering_levels(pull: Array, prox: int, parameters: Array) -> Array:
    """For each row of net slopes, the least level at which the prox maps it to zero.

    The largest entry of the prox falls to zero, usually along a line. A secant through the last two
    levels that were too low finds that point at once, and bisection takes over where it does not.
    """
    d, r = pull.shape
    entering, row = np.empty(d), np.empty(r)
    for j in range(d):
        size = 0.0
        for c in range(r):
            size = max(size, pull[j, c])
        low, high, level, estimate = 0.0, np.inf, 0.75 * size, -1.0
        for attempt in range(200 if size > 0.0 else 0):
            for c in range(r):
                row[c] = pull[j, c]
            call_row_function(prox, row, level, 1.0, parameters)
            left = 0.0
            for c in range(r):
                left = max(left, row[c])
            if left > 0.0:
                if abs(level - estimate) > 2e-12 * level:
                    estimate = level + left * (level - low) / (size - left) if left < size else -1.0
                low, size = level, left
            else:
                high = level
            if high - low <= 4e-12 * low:
                break
            level = estimate * (1 - 1e-12) if estimate * (1 - 1e-12) > low else estimate * (1 + 1e-12)
            if attempt > 8 or not low < level < high:
                level = 0.5 * (low + high) if high < np.inf else 2.0 * low
        entering[j] = high if size > 0.0 else 0.0
    return entering
