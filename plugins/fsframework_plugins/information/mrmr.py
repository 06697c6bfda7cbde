"""Minimum redundancy, maximum relevance."""

from dataclasses import dataclass

import numpy as np

from fsframework import Array, Data, Ranking, Stage
from fsframework.extend import best_first, progress
from fsframework_plugins.information.binning import Bins, binned, entropy_table
from fsframework_plugins.information.cmi import summed_information
from fsframework_plugins.scorers import Fisher, sparse_targets

_DIGITS = 10


@dataclass
class MRMR(Stage):
    """Add the feature whose information about the target most exceeds its mean information about those chosen."""

    needs_classes = True
    honors_covariates = True

    bins: Bins = 5

    def select(self, data: Data, chosen: Array, budget: int) -> Ranking:
        from fsframework_plugins.information.count_kernels import mutual_information

        data = data.adjusted()
        coded, table = binned(data, self.bins), entropy_table(data.n_samples)
        candidates = np.setdiff1d(np.flatnonzero(data.usable), chosen)
        if budget == 0:
            return Ranking(candidates[:0])

        def information(other: Array) -> Array:
            return mutual_information(candidates, coded, other.astype(np.uint32), np.bincount(other), table)

        if data.task == "classes" and data.is_adjusted:  # I(f; y | s) = I(f; y, s) - I(f; s)
            strata = _strata(data, self.bins)
            relevance = information(strata * data.n_targets + data.Y.argmax(axis=1)) - information(strata)
        elif data.task == "classes":
            relevance = information(data.Y.argmax(axis=1))
        else:
            relevance = summed_information(coded, sparse_targets(data), candidates, chosen[:0])[candidates]
        # In this order the more relevant feature wins a tie, and then the one that separates better before binning.
        order = best_first(relevance, Fisher().scores(data)[candidates])
        candidates, relevance = candidates[order], relevance[order]
        redundancy: Array = np.zeros(len(candidates))
        scores = np.zeros(data.n_features)
        picked, counted = chosen.tolist(), 0
        with progress("Adding features by mRMR", budget) as advance:
            for _ in range(budget):
                for feature in picked[counted:]:
                    redundancy += information(coded.column(feature))
                counted = len(picked)
                merits = relevance - redundancy / max(counted, 1)
                place = int(np.argmax(merits >= merits.max() - 1e-12))
                picked.append(int(candidates[place]))
                scores[candidates] = merits
                left = np.arange(len(candidates)) != place
                candidates, relevance, redundancy = candidates[left], relevance[left], redundancy[left]
                advance()
        return Ranking(np.array(picked[len(chosen) :]), scores)


def _strata(data: Data, count: int) -> Array:
    """Groups of rows for which the covariates and the kept features predict about the same."""
    predicted = data.centered_targets() - data.residual_targets()
    leading = (predicted @ np.linalg.svd(predicted, full_matrices=False)[2][0]).round(_DIGITS)
    values, places = np.unique(leading, return_inverse=True)
    return places if len(values) <= count else np.digitize(leading, np.quantile(leading, np.arange(1, count) / count))
