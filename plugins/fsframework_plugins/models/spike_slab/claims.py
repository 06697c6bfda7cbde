"""From samples of the model to what can be claimed: single features, and sets that hold at least one effect."""

from typing import Any

import numpy as np

from fsframework import Array
from fsframework.extend import best_first
from fsframework_plugins.models.spike_slab.design import Design

LIKELY = 0.6  # more likely than not, with room for the chains' error, so that neither of two copies passes
_ALIKE = 0.5  # the least correlation of a set's features with its first
_LEAST_PROBABILITY, _WORTH_NAMING = 0.002, 0.02
_LARGEST_SET, _MOST_TRIES = 25, 200


def q_values(probabilities: Array) -> Array:
    """The least false discovery rate at which each feature is claimed.

    That is the expected share of false ones in the list that ends with it. A feature that is about as likely false as
    true may not hide behind sure ones, so it gets its own chance of being false.
    """
    rising = np.sort(1 - probabilities)
    lengths = np.searchsorted(rising, 1 - probabilities, side="right")
    return np.where(probabilities > LIKELY, rising.cumsum()[lengths - 1] / lengths, 1 - probabilities)


def likely_sets(design: Design, samples: Any, is_claimed: Array, level: float) -> list[tuple[Array, float]]:
    """Sets of correlated, unclaimed features that take turns in the samples, and cover a share ``level`` of them.

    No feature is in two sets. The likeliest set comes first, as does the likeliest feature of each.
    """
    probabilities = samples.mean(axis=0)
    features = np.flatnonzero((probabilities >= _LEAST_PROBABILITY) & ~is_claimed)
    features = features[best_first(probabilities[features])]
    columns = np.flatnonzero(np.isin(design.owners, features))
    values, owners = design.columns(columns) / np.sqrt(design.norms[columns, None]), design.owners[columns]
    is_free, sets = np.ones(len(features), dtype=bool), []
    for place in np.flatnonzero(probabilities[features] >= level / _LARGEST_SET)[:_MOST_TRIES]:
        if is_free[place]:
            is_alike = (np.abs(values[owners == features[place]] @ values.T) >= _ALIKE).any(axis=0)
            rivals = features[is_free & np.isin(features, owners[is_alike])]
            if probabilities[rivals].sum() >= level:
                is_in = samples[:, rivals].toarray(order="C")
                taken, probability = _grown(is_in, int(np.argmax(rivals == features[place])), level)
                if probability >= level and len(taken) > 1:
                    sets.append((rivals[np.sort(taken)], probability))
                    is_free[np.isin(features, rivals[taken])] = False
    return sorted(sets, key=lambda each: -each[1])


def _grown(is_in: Array, first: int, level: float) -> tuple[list[int], float]:
    """Add the column that covers most further samples, among those that are mostly in where the set is not."""
    taken, is_covered, counts = list[int](), np.zeros(len(is_in), dtype=bool), is_in.sum(axis=0)
    uncovered, best = counts.copy(), first
    while len(taken) < _LARGEST_SET:
        taken.append(best)
        uncovered -= is_in[is_in[:, best] & ~is_covered].sum(axis=0)
        is_covered |= is_in[:, best]
        gains, lack = np.where(2 * uncovered >= counts, uncovered, 0) / len(is_in), level - is_covered.mean()
        best = int(gains.argmax())
        if gains.sum() < lack or gains[best] < (_LEAST_PROBABILITY if lack > 0 else _WORTH_NAMING):
            break
    return taken, float(is_covered.mean())
