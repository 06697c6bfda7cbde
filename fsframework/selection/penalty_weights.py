"""Turn a scorer's scores into weights on the sparsity penalty."""

import numpy as np

from fsframework.base.aliases import Array
from fsframework.base.errors import InputError
from fsframework.data.training import Data
from fsframework.selection.stage import Scorer, best_first


def weights_from_scorer(scorer: Scorer, data: Data) -> Array | None:
    """Weights that rise evenly with rank, from near 0.5 for the best score to near 1.5 for the worst.

    Ranks make the weights independent of the scorer's scale. Tied features share a weight, and the mean is 1.
    """
    if reasons := scorer.refusals(data):
        raise InputError(" ".join(reasons))
    scores = scorer.scores(data)[data.usable]
    # Ties go by position, so ordering from either end and averaging gives tied features the same rank.
    places, mirrored = np.argsort(best_first(scores)), np.argsort(best_first(scores[::-1]))[::-1]
    weights = np.ones(data.n_features)
    weights[data.usable] = 0.5 + (places + mirrored + 1) / (2 * len(scores))
    return weights
