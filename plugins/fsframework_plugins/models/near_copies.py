"""Groups of strong features that are nearly the same, among which a model splits one weight."""

from typing import NamedTuple

import numpy as np

from fsframework import Array
from fsframework.extend import Objective, best_first

_STRONGEST = 300


class NearCopies(NamedTuple):
    """``members[i]`` has the correlation ``correlations[i]`` with ``leaders[i]``, which is stronger on its own."""

    members: Array
    leaders: Array
    correlations: Array

    def pool(self, weights: Array, live: Array) -> Array:
        """The live rows of the weights, with each leader's row increased by those of its members."""
        pooled = weights[live]
        if not len(self.members):
            return pooled
        pairs = np.array([self.leaders, self.members])
        places = np.minimum(np.searchsorted(live, pairs), len(live) - 1)
        both = (live[places] == pairs).all(axis=0)
        np.add.at(pooled, places[0, both], self.correlations[both, None] * weights[self.members[both]])
        return pooled


def near_copies(objective: Objective, candidates: Array, correlation: float) -> NearCopies:
    """Group the candidates that are strongest on their own, where they are more alike than ``correlation``."""
    pull = -objective.fit.gradient_at_zero[candidates]
    strength = np.linalg.norm(np.maximum(pull, 0) if objective.nonnegative else pull, axis=1)
    strongest = candidates[best_first(strength / np.sqrt(objective.fit.kappa[candidates]))[:_STRONGEST]]
    columns = objective.fit.X.columns(strongest).weighted(objective.data.sample_weight)
    gram = columns.T @ columns
    correlations = gram / np.sqrt(np.outer(gram.diagonal(), gram.diagonal()))
    alike = np.triu((correlations if objective.nonnegative else np.abs(correlations)) > correlation, k=1)
    leaders = np.full(len(strongest), -1)
    for leader in np.flatnonzero(alike.any(axis=1)):
        if leaders[leader] < 0:
            leaders[alike[leader] & (leaders < 0)] = leader
    members = np.flatnonzero(leaders >= 0)
    return NearCopies(strongest[members], strongest[leaders[members]], correlations[leaders[members], members])
