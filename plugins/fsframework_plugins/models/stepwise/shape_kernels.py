"""Bin a feature by rank, and find the function of the bins that fits the residuals best for its price."""

import numpy as np

from fsframework import Array, compiled

LEVELS, CURVE, STEP, LEVEL = 0, 1, 2, 3
_TIE = 1e-9
_EMPTY = 1e-9  # of the weight


@compiled
def bin_codes(columns: Array, edges: Array, codes: Array) -> None:
    """Count the edges below each value twice, and those equal to it once. Ties then get a bin of their own."""
    for j in range(len(columns)):
        own = edges[j]
        tie = _TIE * (own[-1] - own[0])
        for i in range(columns.shape[1]):
            lower, upper, code = columns[j, i] - tie, columns[j, i] + tie, 0
            for e in range(len(own)):
                code += (own[e] < lower) + (own[e] <= upper)
            codes[j, i] = code


@compiled
def best_shapes(
    codes: Array, is_ordered: bool, curvatures: Array, pulls: Array, prices: Array, tariffs: Array
) -> Array:
    """For each row of codes: the best shape's statistic less its price, its form, its freedom, and a code.

    The code is the last before a step, or that of the one level that stands out.

    ``prices[tariffs[j], form, freedom]`` is the price for row j, and infinite beyond the highest degree.
    The pulls add up to zero.
    """
    n_bins, r = prices.shape[2], pulls.shape[1]
    masses, sums, found = np.empty(n_bins), np.empty((n_bins, r)), np.zeros((len(codes), 4))
    bins, current, previous = np.empty(n_bins), np.empty(n_bins), np.empty(n_bins)
    filled, below, total = np.empty((r, n_bins)), np.empty(r), curvatures.sum()
    for j in range(len(codes)):
        masses.fill(0.0)
        sums.fill(0.0)
        for i in range(codes.shape[1]):
            code = codes[j, i]
            masses[code] += curvatures[i]
            for t in range(r):
                sums[code, t] += pulls[i, t]

        # A level for each bin. The m bins that hold rows move to the front.
        m, statistic, price = 0, 0.0, prices[tariffs[j]]
        for code in range(n_bins):
            if masses[code] > _EMPTY * total:
                bins[m], masses[m] = code, masses[code]
                for t in range(r):
                    filled[t, m] = sums[code, t]
                m += 1
        for t in range(r):
            for b in range(m):
                statistic += filled[t, b] ** 2 / masses[b]
        form, freedom, last = LEVELS, max(m - 1, 1), 0.0
        best = statistic - price[LEVELS, freedom]
        if not is_ordered:
            for b in range(m if m > 1 else 0):
                statistic = 0.0
                for t in range(r):
                    statistic += filled[t, b] ** 2
                net = statistic / (masses[b] * (1 - masses[b] / total)) - price[LEVEL, 1]
                if net > best + _TIE:
                    best, form, freedom, last = net, LEVEL, 1, bins[b]
        elif statistic > price[CURVE, 1]:  # no other shape explains more than the levels do
            mass = 0.0
            below.fill(0.0)
            for b in range(m - 1):
                mass, statistic = mass + masses[b], 0.0
                for t in range(r):
                    below[t] += filled[t, b]
                    statistic += below[t] ** 2
                net = statistic / (mass * (1 - mass / total)) - price[STEP, 1]
                if net > best + _TIE:
                    best, form, freedom, last = net, STEP, 1, bins[b]

            # Polynomials in the code, made orthonormal under the masses by their three-term recurrence.
            current.fill(1 / np.sqrt(total))
            previous.fill(0.0)
            norm, statistic = 0.0, 0.0
            for degree in range(1, m):
                if price[CURVE, degree] == np.inf:
                    break
                center, squared = 0.0, 0.0
                for b in range(m):
                    center += masses[b] * bins[b] * current[b] ** 2
                for b in range(m):
                    current[b], previous[b] = (bins[b] - center) * current[b] - norm * previous[b], current[b]
                    squared += masses[b] * current[b] ** 2
                norm = np.sqrt(squared)
                for b in range(m):
                    current[b] *= 1 / norm
                for t in range(r):
                    weight = 0.0
                    for b in range(m):
                        weight += current[b] * filled[t, b]
                    statistic += weight**2
                if statistic - price[CURVE, degree] > best + _TIE:
                    best, form, freedom = statistic - price[CURVE, degree], CURVE, degree
        found[j, 0], found[j, 1], found[j, 2], found[j, 3] = best, form, freedom, last
    return found
