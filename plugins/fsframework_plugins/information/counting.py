"""Conditional mutual information between binned features and 0/1 labels."""

from typing import Any

import numpy as np

from fsframework import Array
from fsframework.extend import require_memory, thread_map
from fsframework_plugins.information.binning import entropy_table
from fsframework_plugins.information.codes import Codes

_WORK_PER_TASK = 1e8


class ConditionalCounter:
    """Scores features by ``sum_y I(f; y | s)`` over the conditions s that have been added."""

    def __init__(self, coded: Codes, Y: Any, capacity: int, greedy: bool) -> None:
        """``Y`` is a CSR array on the same rows as ``coded``, and ``capacity`` the most conditions to hold."""
        from fsframework_plugins.information import count_kernels

        self._kernels, self._coded, self._greedy = count_kernels, coded, greedy
        totals = np.bincount(Y.indices, minlength=Y.shape[1]).astype(np.uint32)
        self._labels = Y.indptr.astype(np.uintp), Y.indices.astype(np.uint32), totals
        self._table = entropy_table(coded.n_rows)
        bins, d = int(coded.levels.max()), len(coded.levels)
        require_memory(capacity * (coded.n_rows / 8 + bins * Y.shape[1] / 2), f"Conditioning on {capacity:,} features")
        self._conditions = count_kernels.Conditions(
            np.zeros((capacity, coded.n_rows), np.uint8),
            np.ones(capacity, np.intp),
            np.zeros((capacity, bins), np.uint32),
            np.zeros((capacity, bins, Y.shape[1]), np.uint32),
            np.zeros(capacity),
        )
        self._work_per_pair = len(coded.rows) / d * (1 + Y.nnz / Y.shape[0]) + 3 * bins**2 * Y.shape[1]
        self._count, self._seen = 0, np.zeros(d, np.intp)
        self.scores = np.full(d, np.inf if greedy else 0.0)

    def add(self, feature: int | None) -> None:
        """Condition on a feature, or with None on nothing."""
        columns, levels, sizes, positives, entropies = self._conditions
        if self._count == len(columns):  # every score has seen these conditions, so their room is free
            self._count, self._seen[:] = 0, 0
        s = self._count
        if feature is None:
            sizes[s, 0], positives[s, 0] = self._coded.n_rows, self._labels[2]
        else:
            columns[s], levels[s] = self._coded.column(feature), self._coded.levels[feature]
            self._kernels.label_counts(feature, self._coded, self._labels, sizes[s], positives[s])
        size, positive, table = sizes[s, : levels[s], None], positives[s, : levels[s]], self._table
        entropies[s] = (table[size] - table[positive] - table[size - positive]).sum()
        self._count += 1

    def update(self, features: Array) -> None:
        """Bring the scores of the features up to date. With the greedy fold, only those that can be best."""

        def run(part: Array) -> None:
            self._kernels.conditional_information(
                part,
                self._coded,
                self._labels,
                self._conditions,
                self._count,
                self._table,
                self.scores,
                self._seen,
                self._greedy,
            )

        if self._greedy:
            run(features[np.argsort(-self.scores[features], kind="stable")])
            return
        work = len(features) * self._count * self._work_per_pair
        parts = np.array_split(features, int(min(len(features), 2 + work // _WORK_PER_TASK)))
        list(thread_map(run, parts, "Counting", 20 * work))
