"""The compiled part of SLOPE's prox."""

import numpy as np

from fsframework import Array, compiled


@compiled
def shares_left(squares: Array, rising: Array, step: float, weights: Array) -> Array:
    """The share of each row's norm that SLOPE's prox leaves, as a column. ``rising`` sorts the squared norms.

    Each norm loses its weight. Where that would break their order, adjacent ones are pooled at their mean.
    """
    m, n_pools = len(rising), 0
    totals, counts, shares = np.empty(m), np.empty(m, np.intp), np.zeros((m, 1))
    for place in range(m):
        total, count = np.sqrt(squares[rising[place]]) - step * weights[m - 1 - place], 1
        while n_pools and totals[n_pools - 1] * count >= total * counts[n_pools - 1]:
            n_pools -= 1
            total, count = total + totals[n_pools], count + counts[n_pools]
        totals[n_pools], counts[n_pools] = total, count
        n_pools += 1
    place = 0
    for pool in range(n_pools):
        for row in rising[place : place + counts[pool]]:
            if totals[pool] > 0.0 and squares[row] > 0.0:
                shares[row, 0] = totals[pool] / counts[pool] / np.sqrt(squares[row])
        place += counts[pool]
    return shares
