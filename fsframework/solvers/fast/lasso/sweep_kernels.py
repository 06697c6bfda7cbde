"""Compiled coordinate descent on a quadratic model of the loss, group by group."""

from math import copysign
from typing import NamedTuple

import numpy as np

from fsframework.base.aliases import Array
from fsframework.runtime.compiling import compiled, inlined, leaf
from fsframework.solvers.fast.anderson import History, extrapolate
from fsframework.solvers.fast.lasso.columns import Lines, add, times, times_weighted
from fsframework.solvers.fast.lasso.problem import Penalty
from fsframework.solvers.fast.lasso.violations import charge, shrinkage, unit

_MEMORY = 6  # rounds
_SLACK = 1e-5  # the share of the model's fall that single precision may get wrong
_MOST_STEPS_IN_A_GROUP, _SETTLED = 10, 0.01  # until a step's square is below this share of the first one's
_LEAST_CURVATURE = 1e-12  # a share of that at zero


class Hessian(NamedTuple):
    """The loss's Hessian along w, when the intercept follows w at no cost.

    That centres each line by its mean under the samples' curvature.

    Attributes
    ----------
    samples : ndarray
        Each sample's curvature.
    total : float
        Their sum, or zero if there is no intercept to follow.
    means : ndarray
        Of each line.
    blocks, block_starts : ndarray
        The Hessian within each group, flat, and where it begins.
    bounds : ndarray
        On each block's eigenvalues. Zero says that the group's means and block are not yet known.
    gram, places : ndarray
        The whole Hessian among some rows, and each row's place in it. If it is empty, sweeps read the lines.
    """

    samples: Array
    total: float
    means: Array
    blocks: Array
    block_starts: Array
    bounds: Array
    gram: Array
    places: Array


@compiled
def sweep_until(
    tol: float,
    most_rounds: int,
    sweeps_in_a_round: int,
    lines: Lines,
    hessian: Hessian,
    penalty: Penalty,
    groups: Array,
    rows: Array,
    alpha: float,
    gradient: Array,
    total: float,
    w: Array,
    products: Array,
) -> tuple[int, float]:
    """Minimise the model over some groups, in place. Return the number of sweeps and the last one's violation.

    ``gradient`` and ``total`` are the loss's at the start, along w and along the intercept. ``products`` start as
    zeros, and follow the change of w: times the Gram matrix if there is one, and otherwise times the lines.
    """
    m, widest = len(rows), 1
    for g in groups:
        widest = max(widest, penalty.bounds[g + 1] - penalty.bounds[g])
        if hessian.bounds[g] == 0.0:
            _describe(lines, hessian, penalty, g, products)
    # The state is the weights, the products, and the change of the weights times the lines' means.
    state, start, linear, room = np.zeros(m + len(products) + 1), np.empty(m), np.empty(m), np.empty((3, widest))
    history = History(np.empty((_MEMORY, len(state))), np.empty((_MEMORY, m)), np.empty((_MEMORY, _MEMORY)), np.zeros(2))
    for k in range(m):
        j = rows[k]
        state[k] = start[k] = history.moves[0, k] = w[j]
        linear[k] = gradient[j] - (hessian.means[j] - lines.centers[j]) * total
    n_sweeps, violation, charge_at_start = 0, np.inf, charge(penalty, groups, alpha, w)
    for done in range(1, most_rounds + 1):
        for _ in range(sweeps_in_a_round):
            violation = _sweep(lines, hessian, penalty, groups, alpha, linear, w, products, state[-1:], room)
            n_sweeps += 1
            if violation <= tol:
                return n_sweeps, violation
        value = charge(penalty, groups, alpha, w) - charge_at_start
        for k in range(m):
            state[k] = w[rows[k]]
            curved = products[hessian.places[rows[k]]] if len(hessian.gram) else 0.0
            value += (linear[k] + 0.5 * curved) * (state[k] - start[k])
        for i in range(len(products)):
            state[m + i] = products[i]
        if not len(hessian.gram):
            for i in range(len(products)):
                value += 0.5 * hessian.samples[i] * state[m + i] ** 2
            value -= 0.5 * hessian.total * state[-1] ** 2
        extrapolate(history, state, value, _SLACK, done == most_rounds)
        for k in range(m):
            w[rows[k]] = state[k]
        for i in range(len(products)):
            products[i] = state[m + i]
    return n_sweeps, violation


@leaf
def _describe(lines: Lines, hessian: Hessian, penalty: Penalty, g: int, zeros: Array) -> None:
    """Work out a group's means, block and bound. ``zeros`` is room that is left as it was."""
    samples, total, means, blocks, block_starts, bounds, gram, places = hessian
    rows, at = penalty.order[penalty.bounds[g] : penalty.bounds[g + 1]], block_starts[g]
    size = len(rows)
    for a in range(size):
        j = rows[a]
        if len(gram):
            for b in range(size):
                blocks[at + a * size + b] = gram[places[j], places[rows[b]]]
            continue
        means[j] = times(lines, j, samples) / total if total > 0.0 else 0.0
        add(lines, j, 1.0, zeros)
        for b in range(a + 1):
            inner = times_weighted(lines, rows[b], zeros, samples) - total * means[j] * means[rows[b]]
            blocks[at + a * size + b] = blocks[at + b * size + a] = inner
        add(lines, j, -1.0, zeros)
    by_gershgorin = squares = 0.0
    for a in range(size):
        row_sum = 0.0
        for b in range(size):
            row_sum += abs(blocks[at + a * size + b])
            squares += blocks[at + a * size + b] ** 2
        by_gershgorin = max(by_gershgorin, row_sum)
    bounds[g] = max(min(by_gershgorin, np.sqrt(squares)), _LEAST_CURVATURE / penalty.steps[g])


@leaf
def _sweep(
    lines: Lines,
    hessian: Hessian,
    penalty: Penalty,
    groups: Array,
    alpha: float,
    linear: Array,
    w: Array,
    products: Array,
    shift: Array,
    room: Array,
) -> float:
    """Minimise over each group in turn. Return the largest violation that was met."""
    order, bounds, weights, ridges, _, _ = penalty
    slopes, moves = room[0], room[1]
    largest, k = 0.0, 0
    for g in groups:
        first, size, level = bounds[g], bounds[g + 1] - bounds[g], alpha * weights[g]
        for a in range(size):
            j = order[first + a]
            if len(hessian.gram):
                curved = products[hessian.places[j]]
            else:
                curved = times_weighted(lines, j, products, hessian.samples) - hessian.total * hessian.means[j] * shift[0]
            slopes[a] = linear[k + a] + curved + ridges[j] * w[j]
        k += size
        if size == 1:
            j = order[first]
            curvature = hessian.bounds[g] + ridges[j]
            pull = curvature * w[j] - slopes[0]
            new = copysign(max(abs(pull) - level, 0.0), pull) / curvature
            moves[0], w[j] = new - w[j], new
            violation = abs(moves[0]) * curvature
        else:
            violation = _minimize_in_group(hessian, penalty, g, level, w, room)
        if violation > 0.0:
            largest = max(largest, violation / unit(penalty, g, alpha))
            for a in range(size):
                _spread(lines, hessian, order[first + a], moves[a], products, shift)
    return largest


@inlined
def _spread(lines: Lines, hessian: Hessian, j: int, move: float, products: Array, shift: Array) -> None:
    """Let the products follow a move of row j."""
    if len(hessian.gram):
        place, factor = np.uintp(hessian.places[j]), products.dtype.type(move)
        for i in range(np.uintp(len(products))):
            products[i] += factor * hessian.gram[place, i]
    else:
        add(lines, j, move, products)
        shift[0] += move * hessian.means[j]


@leaf
def _minimize_in_group(hessian: Hessian, penalty: Penalty, g: int, level: float, w: Array, room: Array) -> float:
    """Take proximal steps on a group's own block. Return the violation before the first.

    ``room`` holds the slopes on entry, and then the moves.
    """
    rows, at = penalty.order[penalty.bounds[g] : penalty.bounds[g + 1]], hessian.block_starts[g]
    slopes, moves, steps, size, ridge = room[0], room[1], room[2], len(rows), 0.0
    for a in range(size):
        moves[a], ridge = 0.0, max(ridge, penalty.ridges[rows[a]])
    step, first_squares = 1.0 / (hessian.bounds[g] + ridge), 0.0
    for repeat in range(_MOST_STEPS_IN_A_GROUP):
        length = squares = 0.0
        for a in range(size):
            steps[a] = w[rows[a]] - step * slopes[a]
            length += steps[a] ** 2
        factor = shrinkage(np.sqrt(length), step * level)
        for a in range(size):
            new = factor * steps[a]
            steps[a], w[rows[a]] = new - w[rows[a]], new
            moves[a] += steps[a]
            squares += steps[a] ** 2
        first_squares = first_squares if repeat else squares
        if squares <= _SETTLED * first_squares:
            break
        for a in range(size):
            slope = slopes[a] + penalty.ridges[rows[a]] * steps[a]
            for b in range(size):
                slope += hessian.blocks[np.uintp(at + a * size + b)] * steps[b]
            slopes[a] = slope
    return np.sqrt(first_squares) / step  # type: ignore[no-any-return]
