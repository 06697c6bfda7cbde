"""The metric of splitting: one over each row's step.

Kinks, where the subgradient moves and W does not, want a large metric. Flat directions of the loss, where W moves
and the subgradient does not, want a small one.
"""

import numpy as np

from fsframework.base.aliases import Array
from fsframework.runtime.compiling import compiled
from fsframework.solvers.fast.descent import Couplings
from fsframework.solvers.fast.model import Model


class Metric:
    """Starts from a guess, and is rescaled when the iterates show it to be far off."""

    def __init__(self, model: Model) -> None:
        kappa = self._kappa = model.kappa
        sizes = np.sqrt(np.einsum("ij,ij->i", model.start, model.start) * kappa)
        pulls = model.penalty.levels / np.sqrt(kappa)
        active = sizes[(sizes > 0) & (pulls > 0)]
        # The guess is the penalty's own curvature, level / norm, at a typical norm. Many zero rows stay on their kink.
        guess = pulls * np.where(sizes > 0, 0.25, 0.7) * (len(active) / active.sum()) if len(active) else 0.1
        least = 0.1 if model.penalty.n_nonnegative else 1e-4  # a bound is a kink however small the level
        self._relative = np.minimum(np.maximum(guess, least), 2.0)
        # The couplings are treated explicitly, which is stable above half their curvature.
        self._floor = 0.0 if model.couplings is None else 0.5 * _coupling_bounds(model.couplings, *model.start.shape)

    @property
    def values(self) -> Array:
        return np.asarray(self._relative * self._kappa + self._floor)

    def balance(self, subgradient_move: float, move: float) -> bool:
        """Rescale so that the two recent moves, measured in the metric, become alike. Say whether it changed."""
        if not move or 1 / 3 < subgradient_move / move < 3:
            return False
        before = self._relative
        self._relative = np.clip(before * np.clip(subgradient_move / move, 0.1, 10), 1e-5, 2.0)
        return not np.array_equal(before, self._relative)


@compiled
def _coupling_bounds(couplings: Couplings, m: int, r: int) -> Array:
    """Gershgorin's bound on the couplings' curvature, for each row."""
    starts, _, entries, table, diagonals, constants, dense = couplings
    bounds = np.zeros(m)
    for t in range(len(table)):
        mixing = 0.0
        for c in range(r):
            total = abs(diagonals[t, c] + constants[t]) + (r - 1) * abs(constants[t])
            for q in range(r if table[t, 3] else 0):
                total += abs(dense[t, c, q])
            mixing = max(mixing, total)
        for j in range(m):
            largest = 0.0
            for c in range(r if table[t, 1] else 1):
                total = 0.0
                for p in range(starts[table[t, 0] + c * m + j], starts[table[t, 0] + c * m + j + 1]):
                    total += abs(entries[p])
                largest = max(largest, total)
            bounds[j] += mixing * largest
    return bounds
