"""The compiled product with the Hessian of the Cox loss."""

import numpy as np

from fsframework import Array, compiled


@compiled
def times_hessian(columns: Array, order: Array, starts: Array, sizes: Array, risks: Array, counts: Array) -> Array:
    """Each event adds its count times the covariance, under the risks, of the rows that are at risk there.

    ``risks`` and ``counts`` follow ``order``. Within a block of tied events, each counts as their mean.
    """
    n, m = columns.shape
    result, at_risk = np.empty((n, m)), np.empty(n)
    block, sums, total = np.empty(m), np.zeros(m), 0.0
    for b in range(len(starts) - 1, -1, -1):  # from the last time back, leaving the sums at risk in the result
        places, mean_risk = range(starts[b] + sizes[b] - 1, starts[b] - 1, -1), 0.0
        block[:] = 0.0
        for place in places:
            share, row = risks[place] / sizes[b], columns[order[place]]
            mean_risk += share
            for c in range(m):
                block[c] += share * row[c]
        for place in places:
            total += mean_risk
            at_risk[place], out = total, result[order[place]]
            for c in range(m):
                sums[c] += block[c]
                out[c] = sums[c]
    sums[:], hazard = 0.0, 0.0
    for b in range(len(starts)):
        mean_hazard = 0.0
        block[:] = 0.0
        for place in range(starts[b], starts[b] + sizes[b]):
            hazard += counts[place] / at_risk[place]
            mean_hazard += hazard / sizes[b]
            factor, out = counts[place] / at_risk[place] ** 2, result[order[place]]
            for c in range(m):
                sums[c] += factor * out[c]
                block[c] += sums[c]
        for place in range(starts[b], starts[b] + sizes[b]):
            own, of_others = risks[place] * mean_hazard, risks[place] / sizes[b]
            row, out = columns[order[place]], result[order[place]]
            for c in range(m):
                out[c] = own * row[c] - of_others * block[c]
    return result
