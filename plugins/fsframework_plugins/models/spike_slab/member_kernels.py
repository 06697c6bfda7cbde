"""Draw which columns are members of the model, with their coefficients integrated out.

The state is a tableau of the sweep operator, so a column enters or leaves in one pass over the members' rows.
"""

from typing import NamedTuple

import numpy as np

from fsframework import Array, leaf

_SWAPS = 4  # in each sweep
_LOOK_AHEAD = 8  # columns, whose odds are worked out together
_NEGLIGIBLE = 12.0  # a difference of log odds
_CROWDED = 0.8  # the squared correlation from which two members are unlikely together
_IDENTICAL = 1e-12  # and what is left of it for exact copies


class Prior(NamedTuple):
    """What is believed of the columns in a working set. The first ``n_fixed`` are always members.

    Attributes
    ----------
    precisions : ndarray
        Of each column's coefficients.
    norms : ndarray
        The diagonal of the Gram matrix.
    biases : ndarray
        Added to each column's log odds.
    owners : ndarray
        The feature of each column, numbered within the working set.
    widths : ndarray
        How many columns each column's feature has in all.
    of_first_columns : ndarray
        The log probability that a column is its feature's only member, given that the feature has any.
    by_size : ndarray
        The log odds of a further feature, by the number that the model has.
    """

    n_fixed: int
    precisions: Array
    norms: Array
    biases: Array
    owners: Array
    widths: Array
    of_first_columns: Array
    by_size: Array


class Tableau(NamedTuple):
    """The normal equations, swept on the members.

    Attributes
    ----------
    gram : ndarray of shape (m, m)
    is_member, members : ndarray
        A mask, and a list in no order.
    sizes : ndarray
        How many columns are members, and of how many features.
    rows : ndarray of shape (m, m)
        Only a member's row counts. Among members, it is minus the covariance of their coefficients.
    pivots : ndarray
        The diagonal. For a column outside, that is the precision which its coefficient would have.
    pulls : ndarray of shape (r, m)
        A member's mean coefficients, or another column's products with the residuals.
    crowding : ndarray
        What each column's log odds lose to the members that are nearly the same.
    counts : ndarray
        The members of each feature.
    scratch : ndarray
    """

    gram: Array
    is_member: Array
    members: Array
    sizes: Array
    rows: Array
    pivots: Array
    pulls: Array
    crowding: Array
    counts: Array
    scratch: Array

    @classmethod
    def empty(cls, gram: Array, precisions: Array, n_axes: int) -> Tableau:
        """Without members."""
        m, pivots = len(gram), gram.diagonal() + precisions
        (members, counts), (crowding, scratch) = np.zeros((2, m), dtype=np.intp), np.zeros((2, m))
        is_member, sizes, rows = np.zeros(m, dtype=bool), np.zeros(2, dtype=np.intp), np.empty((m, m))
        return cls(gram, is_member, members, sizes, rows, pivots, np.zeros((n_axes, m)), crowding, counts, scratch)


@leaf
def subtract(values: Array, factor: float, others: Array) -> None:
    for i in range(len(values)):
        values[i] -= factor * others[i]


@leaf
def toggle(tableau: Tableau, prior: Prior, j: int) -> None:
    """Let column j enter or leave."""
    members, sizes = tableau.members, tableau.sizes
    sign = -1 if tableau.is_member[j] else 1
    if sign < 0:
        sizes[0] -= 1
        for place in range(sizes[0]):
            if members[place] == j:
                members[place] = members[sizes[0]]
    _sweep(tableau, members[: sizes[0]], j, sign)
    if sign > 0:
        members[sizes[0]] = j
        sizes[0] += 1
    tableau.is_member[j] = sign > 0
    if j >= prior.n_fixed:
        count = tableau.counts[prior.owners[j]]
        sizes[1] += sign * (min(count, count + sign) == 0)
        tableau.counts[prior.owners[j]] += sign
        for i, product in enumerate(tableau.gram[j]):
            if product**2 > _CROWDED * prior.norms[i] * prior.norms[j] and i != j:
                unshared = max(1 - product**2 / (prior.norms[i] * prior.norms[j]), _IDENTICAL)
                tableau.crowding[i] += sign * np.log((1 - _CROWDED) / unshared)


@leaf
def _sweep(tableau: Tableau, others: Array, j: int, sign: int) -> None:
    """Sweep on column j, or with a negative sign undo that. ``others`` are the other members."""
    gram, rows, pivots = tableau.gram, tableau.rows, tableau.pivots
    row, inverse = rows[j], 1 / pivots[j]
    if sign > 0:
        for i in range(len(row)):
            row[i] = gram[j, i]
        for i in others:
            subtract(row, gram[j, i], rows[i])
        for i in others:
            row[i] = rows[i, j]
    for i in others:
        subtract(rows[i], row[i] * inverse, row)
        rows[i, j] = sign * row[i] * inverse
    for axis in range(len(tableau.pulls)):
        coefficient = tableau.pulls[axis, j] * inverse
        subtract(tableau.pulls[axis], coefficient, row)
        tableau.pulls[axis, j] = sign * coefficient
    for i in range(len(row)):
        pivots[i] -= row[i] ** 2 * inverse
        row[i] *= sign * inverse
    row[j] = pivots[j] = -inverse


@leaf
def set_targets(tableau: Tableau, products: Array) -> None:
    """From the products of new targets with the columns."""
    for axis in range(len(products)):
        pull = tableau.pulls[axis]
        for j in range(len(pull)):
            pull[j] = 0.0 if tableau.is_member[j] else products[axis, j]
        for i in tableau.members[: tableau.sizes[0]]:
            subtract(pull, products[axis, i], tableau.rows[i])


@leaf
def _fill_odds(tableau: Tableau, prior: Prior, start: int, stop: int) -> None:
    """Write to the scratch the log odds of some columns' being members, if all others stay as they are."""
    pulls, pivots, precisions, r = tableau.pulls, tableau.pivots, prior.precisions, len(tableau.pulls)
    for j in range(start, stop):
        is_member, width, squares = tableau.is_member[j], prior.widths[j], 0.0
        for axis in range(r):
            squares += pulls[axis, j] ** 2
        precision = -1 / pivots[j] if is_member else max(pivots[j], precisions[j])
        explained = squares * precision if is_member else squares / precision
        odds = (explained - r * np.log(precision / precisions[j])) / 2 + prior.biases[j] - tableau.crowding[j]
        # A feature has t of its columns in the model with a probability that halves with each t.
        siblings = tableau.counts[prior.owners[j]] - is_member
        if siblings:
            odds += np.log((siblings + 1) / (2 * (width - siblings)))
        else:
            odds += prior.by_size[tableau.sizes[1] - is_member] + prior.of_first_columns[j]
        tableau.scratch[j] = odds


@leaf
def draw_members(tableau: Tableau, prior: Prior, random: np.random.Generator) -> None:
    """Decide on each column in turn. Then let some members be replaced, which is how near-copies take turns."""
    n_fixed, m, known = prior.n_fixed, len(tableau.gram), 0
    for j in range(n_fixed, m):
        if j >= known:
            known = min(j + _LOOK_AHEAD, m)
            _fill_odds(tableau, prior, j, known)
        if (tableau.scratch[j] > random.logistic()) != tableau.is_member[j]:
            toggle(tableau, prior, j)
            known = j
    n_free = tableau.sizes[0] - n_fixed  # the fixed columns entered first, and never leave the head of the list
    for _ in range(min(n_free, _SWAPS)):
        toggle(tableau, prior, tableau.members[n_fixed + int(random.random() * n_free)])
        _fill_odds(tableau, prior, n_fixed, m)
        toggle(tableau, prior, _draw_outsider(tableau.scratch, tableau.is_member, random.random()))


@leaf
def _draw_outsider(odds: Array, is_member: Array, quantile: float) -> int:
    largest, total = -np.inf, 0.0
    for j in range(len(odds)):
        if not is_member[j]:
            largest = max(largest, odds[j])
    for j in range(len(odds)):
        if not is_member[j] and odds[j] > largest - _NEGLIGIBLE:
            total += np.exp(odds[j] - largest)
        odds[j] = total
    for j in range(len(odds)):
        if odds[j] > quantile * total:
            return j
    raise FloatingPointError("The odds of the spike-and-slab model are not finite.")
