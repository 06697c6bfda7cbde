"""One sweep draws the members, their coefficients, the levels, the wild rows and the hidden values."""

from typing import Any, NamedTuple

import numpy as np

from fsframework import Array, compiled, helper, leaf
from fsframework_plugins.models.spike_slab.latent_kernels import Orders, move_latent
from fsframework_plugins.models.spike_slab.member_kernels import (
    Prior,
    Tableau,
    draw_members,
    set_targets,
    subtract,
    toggle,
)

WILD_VARIANCE = 9.0  # of a wild row's shift, in units of the noise's


class Levels(NamedTuple):
    """Orthonormal directions over the rows, as a CSR matrix, in which the noise has a further variance.

    That is the direction's size times a variance for its kind: 0 for a patient's level, and 1 for any other.
    """

    starts: Array
    rows: Array
    entries: Array
    sizes: Array
    kinds: Array

    def basis(self, n_rows: int) -> Any:
        from scipy.sparse import csr_array

        return csr_array((self.entries, self.rows, self.starts), (len(self.sizes), n_rows))


class Rows(NamedTuple):
    """The model's state by row. The whitened hidden values are the fit, the levels, a shift and unit noise.

    Attributes
    ----------
    latent : ndarray of shape (targets, n)
    whitening : ndarray of shape (targets, r)
    shifts : ndarray of shape (r, n)
        Zero, except in wild rows.
    shrinkage : ndarray
        For each of the ``levels``, its share of the noise in its direction. That is also its variance given the rows.
    """

    latent: Array
    whitening: Array
    shifts: Array
    levels: Levels
    shrinkage: Array


@compiled
def run_sweeps(
    columns: Array,
    tableau: Tableau,
    prior: Prior,
    rows: Rows,
    orders: Orders,
    wild_odds: float,
    random: np.random.Generator,
    trace: Array,
) -> Array:
    """Start an empty tableau from the members in ``trace[-1]``, and write those after each sweep to ``trace``.

    Returns the last coefficients, r x members, in the order of the tableau's list.
    """
    for j, is_member in enumerate(trace[-1]):
        if is_member:
            toggle(tableau, prior, j)
    for record in trace:
        residuals = rows.whitening.T @ rows.latent
        subtract(residuals.ravel(), 1.0, rows.shifts.ravel())
        weighted = residuals.copy()
        subtract_levels(weighted, rows, None)
        products = weighted @ columns.T
        set_targets(tableau, products)
        draw_members(tableau, prior, random)
        members = tableau.members[: tableau.sizes[0]]
        scale = _rescale(residuals, weighted, products, tableau, rows, random)
        coefficients = _draw_coefficients(tableau, members, scale, random)
        for axis, residual in enumerate(residuals):
            for place, j in enumerate(members):
                subtract(residual, coefficients[axis, place], columns[j])
        subtract_levels(residuals, rows, random)
        _draw_shifts(residuals, rows.shifts, orders.is_spoilt, wild_odds, random)
        for step in range(1 + orders.n_reflections):
            if step:
                _reflect_coefficients(columns, tableau, prior, coefficients, residuals)
            move_latent(rows.latent, residuals, rows.whitening, orders, step > 0, random)
        for j in range(len(record)):
            record[j] = tableau.is_member[j]
    return coefficients


@compiled
def subtract_levels(vectors: Array, rows: Rows, random: np.random.Generator | None) -> None:
    """Take the levels out of some vectors: their means, or with a generator a draw of them."""
    starts, places, entries, _, _ = rows.levels
    for axis in range(len(vectors)):
        for direction, share in enumerate(rows.shrinkage):
            level = 0.0
            for entry in range(starts[direction], starts[direction + 1]):
                level += share * entries[entry] * vectors[axis, places[entry]]
            if random is not None:
                level += np.sqrt(share) * random.standard_normal()
            for entry in range(starts[direction], starts[direction + 1]):
                vectors[axis, places[entry]] -= level * entries[entry]


@helper
def _rescale(
    targets: Array, weighted: Array, products: Array, tableau: Tableau, rows: Rows, random: np.random.Generator
) -> float:
    """Multiply all hidden values by one drawn factor, which keeps their order."""
    squares, freedom = 0.0, 0
    for axis, shifts in enumerate(rows.shifts):
        for i, shift in enumerate(shifts):
            squares += targets[axis, i] * weighted[axis, i] + shift**2 / WILD_VARIANCE
            freedom += 1 + (shift != 0)
        for j in tableau.members[: tableau.sizes[0]]:
            squares -= tableau.pulls[axis, j] * products[axis, j]
    scale = np.sqrt(random.chisquare(freedom) / squares)
    for values in (targets.ravel(), rows.latent.ravel(), rows.shifts.ravel()):
        for i in range(len(values)):
            values[i] *= scale
    return float(scale)


@helper
def _draw_coefficients(tableau: Tableau, members: Array, scale: float, random: np.random.Generator) -> Array:
    """Each in turn, given those before it."""
    k, r = len(members), len(tableau.pulls)
    covariances, coefficients = np.empty((k, k)), np.empty((r, k))
    for place, j in enumerate(members):
        for other, i in enumerate(members):
            covariances[place, other] = -tableau.rows[j, i]
        for axis in range(r):
            coefficients[axis, place] = scale * tableau.pulls[axis, j]
    for place in range(k):
        row = covariances[place]
        for axis in range(r):
            subtract(coefficients[axis, place:], random.standard_normal() / np.sqrt(row[place]), row[place:])
        for other in range(place + 1, k):
            subtract(covariances[other, other:], row[other] / row[place], row[other:])
    return coefficients


@leaf
def _reflect_coefficients(
    columns: Array, tableau: Tableau, prior: Prior, coefficients: Array, residuals: Array
) -> None:
    """About their mean. In turn with reflections of the hidden values, that carries both along in a straight line.

    Drawing each given the other is a random walk, which is slow where classes are well apart.
    """
    members, slopes = tableau.members[: tableau.sizes[0]], tableau.scratch
    for axis in range(len(residuals)):
        residual = residuals[axis]
        for place, j in enumerate(members):
            slope = -prior.precisions[j] * coefficients[axis, place]
            for i in range(len(residual)):
                slope += columns[j, i] * residual[i]
            slopes[place] = slope
        for place, j in enumerate(members):
            step = 0.0
            for other, i in enumerate(members):
                step -= 2 * tableau.rows[j, i] * slopes[other]
            coefficients[axis, place] += step
            subtract(residual, step, columns[j])


@leaf
def _draw_shifts(
    residuals: Array, shifts: Array, is_spoilt: Array, wild_odds: float, random: np.random.Generator
) -> None:
    (r, n), share = shifts.shape, WILD_VARIANCE / (1 + WILD_VARIANCE)
    odds_against = (1 + WILD_VARIANCE) ** (r / 2) / wild_odds
    for i in range(n):
        squares = 0.0
        for axis in range(r):
            residuals[axis, i] += shifts[axis, i]
            squares += residuals[axis, i] ** 2
        is_wild = is_spoilt[i] or random.random() * (1 + odds_against * np.exp(-share * squares / 2)) < 1
        for axis in range(r):
            shifts[axis, i] = share * residuals[axis, i] + np.sqrt(share) * random.standard_normal() if is_wild else 0.0
            residuals[axis, i] -= shifts[axis, i]
