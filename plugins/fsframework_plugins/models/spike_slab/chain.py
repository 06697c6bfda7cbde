"""One Markov chain. It visits random working sets of columns, so that a sweep's cost does not grow with their number.

A working set holds the members, and each other column with a chance that follows its promise. Dividing each column's
odds by that chance makes up for the choice, so the chain samples the posterior over all columns.
"""

import numpy as np

from fsframework import Array
from fsframework_plugins.models.spike_slab.design import Design
from fsframework_plugins.models.spike_slab.member_kernels import Prior, Tableau
from fsframework_plugins.models.spike_slab.promise import Promise
from fsframework_plugins.models.spike_slab.sweep_kernels import run_sweeps
from fsframework_plugins.models.spike_slab.variances import Variances

_BLOCKS, _SWEEPS = 2, 10  # the variances are drawn after each block of sweeps
SWEEPS_IN_A_VISIT = _BLOCKS * _SWEEPS
_DECAY = 0.7  # without it, chains spend their time on many effects too small to claim
_LARGEST_PRIOR_ODDS = 0.5  # so that no feature is likely only because most others have an effect


class Chain:
    """``visits`` holds, for each visit, the sweep and the feature of each membership in it."""

    def __init__(self, design: Design, max_effects: int, seed: np.random.SeedSequence) -> None:
        self.random = np.random.default_rng(seed)
        self.variances, self.promise = Variances(design), Promise(len(design.owners))
        self.members = np.empty(0, dtype=np.intp)
        self.visits: list[tuple[Array, Array]] = []
        self._by_size = prior_by_size(len(np.unique(design.owners)), max_effects)

    def run(self, design: Design, n_visits: int) -> Chain:
        for _ in range(n_visits):
            if self.promise.is_due(len(self.visits)):
                self.promise.survey(design, self.members, self.variances, self._by_size)
            self._visit(design)
        return self

    def _visit(self, design: Design) -> None:
        variances, random, chances, q = self.variances, self.random, self.promise.chances, len(design.fixed)
        is_drawn = random.random(len(chances)) < chances
        is_drawn[self.members] = False
        working = np.concatenate([self.members, np.flatnonzero(is_drawn)])
        order = random.permutation(len(working))
        working, m = working[order], q + len(working)
        columns = np.concatenate([design.fixed, design.columns(working)])
        gram = variances.weighted(columns) @ columns.T

        biases, owners, widths = np.zeros(m), np.zeros(m, dtype=np.intp), np.ones(m, dtype=np.intp)
        biases[q:], widths[q:] = -np.log(chances[working]), design.widths[working]
        owners[q:] = np.searchsorted(np.sort(design.owners[working]), design.owners[working])
        norms, of_first_columns = gram.diagonal().copy(), -np.log(2 * widths * (1 - 0.5**widths))
        trace = np.ones((_BLOCKS, _SWEEPS, m), dtype=bool)
        is_member = np.concatenate([trace[0, 0, :q], order < len(self.members)])
        for block in trace:
            block[-1], precisions = is_member, variances.precisions(m)
            prior = Prior(q, precisions, norms, biases, owners, widths, of_first_columns, self._by_size)
            tableau = Tableau.empty(gram, precisions, len(variances.rows.shifts))
            state = variances.rows, design.orders, variances.wild_odds
            coefficients, is_member = run_sweeps(columns, tableau, prior, *state, random, block), tableau.is_member
            variances.draw_for_effects(coefficients, random)
        variances.draw_for_rows(coefficients, columns[tableau.members[: tableau.sizes[0]]], random)
        self.members = working[is_member[q:]]
        sweeps, places = np.nonzero(trace.reshape(-1, m)[:, q:])
        self.visits.append((sweeps, design.owners[working[places]]))


def prior_by_size(n_features: int, max_effects: int) -> Array:
    """The log odds of a further feature, if k features have effects with a probability that is proportional to
    ``_DECAY**k / (k + 1)``, and any k are as likely as any others.
    """
    sizes = np.arange(min(n_features, max_effects))
    odds = _DECAY * (sizes + 1) ** 2 / ((sizes + 2) * (n_features - sizes))
    return np.append(np.log(np.minimum(odds, _LARGEST_PRIOR_ODDS)), -np.inf)
