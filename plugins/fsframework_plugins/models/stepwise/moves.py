"""Add, drop and swap columns of a least-squares model for as long as that pays."""

import numpy as np

from fsframework import Array
from fsframework.extend import best_first

DEPENDENT = 1e-7  # the share of a column's squared norm that the model must leave, for it to be a new one
_WORTH_A_MOVE = 0.01
_STALE = 0.2  # of the first gain. Weaker columns wait for the next round, whose proposals know the stronger ones.


def best_subset(gram: Array, pulls: Array, prices: Array, n_inside: int, most: int) -> Array:
    """A mask of at most ``most`` columns at which no move raises the explained sum of squares less the prices.

    The search starts from the first ``n_inside`` columns. A price of minus infinity keeps a column in.
    """
    m, is_inside = len(gram), np.zeros(len(gram), dtype=bool)
    table, least = np.hstack([gram, pulls]), DEPENDENT * gram.diagonal()
    for column in range(n_inside):
        _sweep(table, column)
    is_inside[:n_inside], enough = True, 0.0
    for _ in range(2 * m):
        # Inside, the table holds the weights and minus the inverse; outside, what the model leaves.
        pivots, rows = table.diagonal(), table[:, m:]
        inside, outside = np.flatnonzero(is_inside), np.flatnonzero(~is_inside)
        squares = np.einsum("ij,ij->i", rows, rows)
        of_drops = prices[inside] + squares[inside] / pivots[inside]
        if of_drops.max() > _WORTH_A_MOVE:
            move = [inside[_best(of_drops)]]
        elif not len(outside):
            break
        else:
            of_adds = squares[outside] / np.where(pivots[outside] > least[outside], pivots[outside], np.inf)
            of_adds = (of_adds - prices[outside]) * (len(inside) < most)
            links = table[np.ix_(inside, outside)]
            of_swaps = swap_statistics(
                rows[inside], -pivots[inside], links, rows[outside], pivots[outside], least[outside]
            )
            of_swaps += of_drops[:, None] - prices[outside]
            if of_swaps.max() > max(of_adds.max(), _WORTH_A_MOVE):
                leaving, entering = divmod(_best(of_swaps.ravel()), len(outside))
                move = [inside[leaving], outside[entering]]
            elif of_adds.max() > enough:
                move, enough = [outside[_best(of_adds)]], enough or _STALE * of_adds.max()
            else:
                break
        for column in move:
            _sweep(table, column)
        is_inside[move] = ~is_inside[move]
    return is_inside


def swap_statistics(
    weights: Array, inverses: Array, links: Array, pulls: Array, variances: Array, least: Array
) -> Array:
    """What each column outside a model would explain once one of the model's has left, as an inside x outside table.

    Parameters
    ----------
    weights, inverses : ndarray
        The model's weights, and the diagonal of the inverse of its Gram matrix.
    links : ndarray
        The weights of a fit of each outside column on the model's columns.
    pulls, variances, least : ndarray
        Each outside column's products with the residuals, what the model leaves of its squared norm, and the least
        that must be left.
    """
    freed = links / inverses[:, None]
    squares = (pulls**2).sum(axis=1) + freed * (2 * weights @ pulls.T + freed * (weights**2).sum(axis=1)[:, None])
    left = variances + freed * links
    return np.asarray(squares / np.where(left > least, left, np.inf))


def _best(gains: Array) -> int:
    """The first of the gains that tie for the largest."""
    near = np.flatnonzero(gains >= gains.max() * (1 - 1e-6))
    return int(near[best_first(gains[near])[0]])


def _sweep(table: Array, column: int) -> None:
    """Take a column into the model, or out of it, by the symmetric sweep operator."""
    row, pivot = table[column].copy(), table[column, column]
    table -= np.outer(row[: len(table)], row / pivot)
    table[column] = row / abs(pivot)
    table[:, column] = table[column, : len(table)]
    table[column, column] = -1 / pivot
