"""Spread the proximal regularizers' multipliers over the rows outside the working set.

A zero row can be held by a term's kink as well as by sparsity, but only if its multiplier says so. The best multipliers
solve the dual of one proximal gradient step on all rows. That problem does not read X, so its rounds are cheap.
"""

from dataclasses import replace

import numpy as np

from fsframework.base.aliases import Array
from fsframework.problem.point import Point, all_rows, in_order, row_penalty
from fsframework.problem.stationarity import shrunk_rows

_MOST_ROUNDS = 60
_SETTLED = 0.1  # the multipliers' last move, as a share of the step that they leave


def balanced(point: Point, tol: float, guesses: tuple[Array, ...] | None = None, levels: Array | None = None) -> Point:
    """The point with multipliers that hold as many rows as they can, found by accelerated ascent from ``guesses``.

    ``levels`` replace those of the sparsity term.
    """
    objective, kinks, W = point.objective, point.gauge.regularizer_kinks, point.W
    (gradient, slopes), rows = point.smooth_gradients, all_rows(objective)
    step = point.gauge.step_share / point.gauge.row_curvature.max()
    unheld, is_pinned = W - step * gradient, ~objective.free
    rates = [1 / (len(kinks) * step * (kink.operator.squared_norm_bound or 1.0)) for kink in kinks]
    multipliers = list(point.multipliers.regularizers if guesses is None else guesses)
    ahead, slopes, steps = list(multipliers), in_order(slopes, rows), np.full(len(W), step)
    with objective.sparsity.row_functions() as functions:
        penalty = row_penalty(objective, functions, rows)
        penalty = penalty if levels is None else penalty._replace(levels=levels[rows])
        for done in range(_MOST_ROUNDS):
            moved = unheld - step * sum(kink.operator.transposed_times(U) for kink, U in zip(kinks, ahead, strict=True))
            moved[rows] = shrunk_rows(in_order(moved, rows), slopes, steps, penalty)
            moved[is_pinned], change = 0.0, 0.0
            for t, (kink, rate) in enumerate(zip(kinks, rates, strict=True)):
                argument = kink.operator.times(moved) + ahead[t] / rate
                new = rate * (argument - kink.prox(argument, 1 / rate))
                change += kink.pull_of(new - ahead[t])
                ahead[t], multipliers[t] = new + done / (done + 3) * (new - multipliers[t]), new
            if change <= _SETTLED * max(np.abs(moved - W).max() / step, tol * point.gauge.unit):
                break
    result = replace(point, known_multipliers=multipliers)
    vars(result)["smooth_gradients"] = point.smooth_gradients
    return result
