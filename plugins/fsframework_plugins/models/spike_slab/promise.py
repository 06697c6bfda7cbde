"""How often each column should be in a chain's working set. That decides how fast it mixes, and not what it samples."""

import numpy as np

from fsframework import Array
from fsframework_plugins.models.spike_slab.design import Design
from fsframework_plugins.models.spike_slab.variances import Variances

_SPACING = 1.6  # each survey comes this many times as late as the one before, so that the chances settle
_NEWEST = 0.3  # the weight of the last survey
_BOOST = 3.0  # a column's chance is this many times its promise,
_FOR_THE_UNLIKELY, _FOR_ALL = 40, 30  # and so many further places are shared out by its root, and evenly
_FIRST_LEADERS, _LEADERS_FOR_A_MEMBER = 15, 2
_MOST_REPLACED = 40


class Promise:
    """``values`` is a running mean of each column's probability of being a member, or of replacing one."""

    def __init__(self, n_columns: int) -> None:
        self.values, self.chances, self._next = np.zeros(n_columns), np.ones(n_columns), 0
        self._of_all_chains = np.zeros(n_columns)

    def is_due(self, visit: int) -> bool:
        return visit >= self._next

    def survey(self, design: Design, members: Array, variances: Variances, by_size: Array) -> None:
        """Look at every column."""
        from scipy.special import expit, softmax

        evidence = _evidence(design, members, variances)
        odds = evidence[0] + by_size[min(len(members), len(by_size) - 2)] - np.log(design.widths)
        # While the model lacks a strong effect, all columns that correlate with it look sure. Only the best may.
        n_leaders = _FIRST_LEADERS + _LEADERS_FOR_A_MEMBER * len(members)
        if n_leaders < len(odds):
            odds -= max(np.partition(odds, -n_leaders)[-n_leaders] + np.log(_BOOST), 0.0)
        values = expit(odds)
        if len(members) < len(odds):
            values += softmax(evidence[1:], axis=1).sum(axis=0)
        values *= min(1.0, n_leaders / (values.sum() + 1e-300))
        values[members] = 1.0
        self.values += _NEWEST * (values - self.values)
        self.learn(self._of_all_chains)
        self._next = max(self._next + 1, int(_SPACING * self._next))

    def learn(self, of_all_chains: Array) -> None:
        """Set the chances. A column that any chain has found gets a good one in each."""
        values, self._of_all_chains = np.maximum(self.values, of_all_chains), of_all_chains
        roots = np.sqrt(values) + 1e-300
        shared_out = _FOR_THE_UNLIKELY * roots / roots.sum() + _FOR_ALL / len(roots)
        self.chances = np.minimum(_BOOST * values + shared_out, 1)


def _evidence(design: Design, members: Array, variances: Variances) -> Array:
    """Each column's log Bayes factor: in the first row for joining the members, and then for replacing each of some."""
    columns, targets = np.concatenate([design.fixed, design.columns(members)]), variances.targets()
    weighted, k, precision = variances.weighted(columns), len(columns), 1 / variances.of_effects
    overlaps, pulls = np.split(design.products(np.concatenate([weighted, variances.weighted(targets)])), [k])
    covariances = np.linalg.inv(weighted @ columns.T + np.diag(variances.precisions(k)))
    rows, coefficients = covariances @ overlaps, targets @ weighted.T @ covariances
    pulls -= coefficients @ overlaps
    norms = design.norms - (variances.shares_of_levels @ design.norms_in_levels if len(design.levels.sizes) else 0.0)
    pivots = (norms - np.einsum("ij,ij->j", rows, overlaps)).clip(0) + precision
    squares = np.einsum("ij,ij->j", pulls, pulls)

    leaving = np.arange(len(design.fixed), k)[:_MOST_REPLACED]
    rows, own_variances = rows[leaving], covariances.diagonal()[leaving, None]
    freed = coefficients.T[leaving] / own_variances
    squares = np.vstack([squares, squares + rows * (2 * freed @ pulls + rows * (freed**2).sum(axis=1, keepdims=True))])
    pivots = np.vstack([pivots, pivots + rows**2 / own_variances])
    evidence = (squares / pivots - len(targets) * np.log(pivots / precision)) / 2
    evidence[:, members] = -np.inf
    evidence[1 + np.arange(len(leaving)), members[: len(leaving)]] = (
        (freed**2 * own_variances).sum(axis=1) + len(targets) * np.log(own_variances[:, 0] * precision)
    ) / 2
    return np.asarray(evidence)
