"""The compiled derivatives of the losses, for one target or two classes."""

from math import inf, nan
from typing import Any

from fsframework import slopes_kernel, vector_exp

_WIDEST_LOG_RISKS = 600.0


@slopes_kernel
def logistic_slopes(predictions: Any, slopes: Any, curvatures: Any, n: int, signs: Any) -> float:
    for i in range(n):
        chance_of_the_other = 1.0 / (1.0 + vector_exp(signs[i] * predictions[i]))
        slopes[i], curvatures[i] = -signs[i] * chance_of_the_other, chance_of_the_other * (1.0 - chance_of_the_other)
    return 0.0


@slopes_kernel
def poisson_slopes(predictions: Any, slopes: Any, curvatures: Any, n: int, counts: Any) -> float:
    for i in range(n):
        mean = vector_exp(predictions[i])
        slopes[i], curvatures[i] = mean - counts[i], mean
    return 0.0


@slopes_kernel
def cox_slopes(predictions: Any, slopes: Any, curvatures: Any, n: int, table: Any) -> float:
    """The table has five parts, each in the order of time. The slopes are NaN if the risks are too far apart."""
    rows, block_sizes, weights, counts, events = 0, n, 2 * n, 3 * n, 4 * n
    lowest, highest = inf, -inf
    for i in range(n):
        lowest, highest = min(lowest, predictions[i]), max(highest, predictions[i])
    for i in range(n):
        curvatures[i] = vector_exp(predictions[i] - highest) if highest - lowest < _WIDEST_LOG_RISKS else nan
    end, at_risk = n, 0.0
    while end:  # from the last time back. For now, the slopes hold the sums at risk
        size, risk = int(table[block_sizes + end - 1]), 0.0
        for place in range(end - size, end):
            risk += table[weights + place] * curvatures[int(table[rows + place])]
        for tied in range(1, size + 1):
            slopes[int(table[rows + end - tied])] = at_risk + risk * tied / size
        end, at_risk = end - size, at_risk + risk
    start, hazard = 0, 0.0
    while start < n:
        size, hazards = int(table[block_sizes + start]), 0.0
        for place in range(start, start + size):
            hazard += table[counts + place] / slopes[int(table[rows + place])]
            hazards += hazard
        for place in range(start, start + size):
            row = int(table[rows + place])
            curvatures[row] *= hazards / size
            slopes[row] = curvatures[row] - table[events + place]
        start += size
    return 0.0
