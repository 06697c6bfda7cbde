"""The metric of splitting: one over each row's step.

Kinks, where the subgradient moves and W does not, want a large metric. Flat directions of the loss, where W moves
and the subgradient does not, want a small one.
"""

import numpy as np

from fsframework.base.aliases import Array
from fsframework.solvers.fast.model import Model
from fsframework.solvers.fast.row_steps import Couplings

# Shares of the penalty's own curvature. Many zero rows stay on their kink, and so get more.
_OF_ACTIVE_ROWS, _OF_ZERO_ROWS = 0.25, 0.7
# Shares of the loss's curvature. A bound is a kink however small the level.
_WITHOUT_A_GUESS, _LEAST, _LEAST_WITH_A_BOUND, _MOST = 0.1, 1e-4, 0.1, 2.0


def metric(model: Model) -> Array:
    """The guess is the penalty's own curvature, level / norm, at a typical norm."""
    kappa = model.kappa
    sizes = np.sqrt(np.einsum("ij,ij->i", model.start, model.start) * kappa)
    pulls = model.penalty.levels / np.sqrt(kappa)
    active = sizes[(sizes > 0) & (pulls > 0)]
    shares = np.where(sizes > 0, _OF_ACTIVE_ROWS, _OF_ZERO_ROWS)
    guess = pulls * shares * (len(active) / active.sum()) if len(active) else _WITHOUT_A_GUESS
    least = _LEAST_WITH_A_BOUND if model.penalty.n_nonnegative else _LEAST
    # The couplings are treated explicitly, which is stable above half their curvature.
    floor = 0.0 if model.couplings is None else _coupling_bounds(model.couplings, *model.start.shape) / 2
    return np.asarray(np.minimum(np.maximum(guess, least), _MOST) * kappa + floor)


def _coupling_bounds(couplings: Couplings, m: int, r: int) -> Array:
    """Gershgorin's bound on the couplings' curvature, for each row."""
    counts: Array = np.diff(couplings.starts).astype(np.intp)
    row_sums = np.bincount(np.repeat(np.arange(len(counts)), counts), np.abs(couplings.entries), len(counts))
    bounds = np.zeros(m)
    for t, (first, is_per_column, _, is_dense) in enumerate(couplings.table):
        constant = couplings.constants[t]
        mixing = np.abs(couplings.diagonals[t] + constant) + (r - 1) * abs(constant)
        mixing += np.abs(couplings.dense[t]).sum(axis=1) if is_dense else 0.0
        bounds += mixing.max() * row_sums[first : first + m * (r if is_per_column else 1)].reshape(-1, m).max(axis=0)
    return bounds
