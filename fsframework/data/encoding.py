"""Turn categories and empty cells into plain numbers, by what some training rows show."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fsframework.base.aliases import Array
from fsframework.data.features import Features, canonical
from fsframework.data.fillings import are_calls, fillings
from fsframework.matrix.lazy_array import LazyArray, is_read_in_place
from fsframework.matrix.storage import is_sparse
from fsframework.runtime.memory import require_memory

MISSING, RARE = "(missing)", "(rare)"
# A level needs one row in 40, but at least 2 rows and at most 5. So do a column's empty cells, to count as information.
_ROWS_FOR_EACH, _LEAST_ROWS = 40, (2, 5)
_MOST_LEVELS = 200


class _Levels(NamedTuple):
    """For each code, and last for an empty cell, the indicator that it sets, or -1. Then their names."""

    indicators: Array
    names: list[str]


@dataclass(frozen=True, eq=False)
class Encoding:
    """The first d encoded columns stand where the d features do. Further columns of a feature follow after them all.

    A category gets a 0/1 column for each level, or one for two levels. An empty cell of a numeric feature gets the
    median, and a 0/1 column marks it. A missing genotype call gets the mean, and no mark.

    Attributes
    ----------
    table : Features
        The training rows.
    owners : ndarray
        The feature of each encoded column.
    names : list of str
    """

    table: Features
    owners: Array
    names: list[str]
    _levels: dict[int, _Levels]
    _known_fillings: Array
    _marked: Array

    @classmethod
    def of(cls, training: Features, weights: Array | None = None, unpooled: Collection[int] = ()) -> Encoding:
        """In the features ``unpooled``, every level and every empty cell counts, however rare."""
        (n, d), names = training.shape, list(training.names)
        least = np.full(d, np.clip(n // _ROWS_FOR_EACH, *_LEAST_ROWS))
        least[list(unpooled)] = 1
        numeric = np.setdiff1d(training.with_empty_cells, list(training.levels))
        # A call fails for technical reasons, which may well differ between cases and controls.
        telling = numeric[:0] if are_calls(training.values) else numeric
        n_empty = training.count_empty_cells(telling)
        marked = telling[(n_empty >= least[telling]) & (n_empty < n)]
        owners = [*range(d), *marked.tolist()]
        names += [f"{names[j]}={MISSING}" for j in marked]
        levels = {j: _common_levels(training, j, int(least[j])) for j in training.levels}
        for j, (_, (first, *others)) in levels.items():
            owners += [j] * len(others)
            names += [f"{names[j]}={name}" for name in others]
            names[j] = f"{names[j]}={first}"
        known = np.full(d, np.nan)
        known[numeric], known[list(levels)] = fillings(training, numeric, weights), 0.0
        return cls(training, np.array(owners), names, levels, known, marked)

    @property
    def is_level(self) -> Array:
        """A mask of the encoded columns that belong to a category."""
        return np.isin(self.owners, list(self._levels))

    def columns(self, features: Array) -> Array:
        """The encoded columns of some features."""
        d = self.table.shape[1]
        return np.concatenate([features, d + np.flatnonzero(np.isin(self.owners[d:], features))])

    def apply(self, rows: Features) -> Features:
        """Encode some rows of the same table."""
        (n, d), changed = rows.shape, np.union1d(rows.with_empty_cells, list(self._levels)).astype(np.intp)
        if not self._levels and is_read_in_place(rows.values):
            fills = np.zeros(d)
            fills[changed] = self._fillings(changed)
            return Features(LazyArray.of(rows.values).filled(fills).with_marks(self._marked), self.names)
        require_memory(3 * n * (len(changed) + len(self.owners) - d), f"X, encoded in {len(self.owners):,} columns,")
        cells = rows.dense_columns(changed)
        further = [np.isnan(rows.dense_columns(self._marked))]
        for j, (indicators, names) in self._levels.items():
            place = np.searchsorted(changed, j)
            codes = np.nan_to_num(cells[:, place], nan=-1).astype(np.intp)
            block = indicators[codes][:, None] == np.arange(len(names))
            cells[:, place] = block[:, 0]
            further.append(block[:, 1:])
        cells = np.where(np.isnan(cells), self._fillings(changed), cells)
        return Features(with_columns(rows.values, changed, cells, np.hstack(further)), self.names)

    def _fillings(self, features: Array) -> Array:
        """Other rows may have empty cells where the training rows have none."""
        result = self._known_fillings[features]
        is_new = np.isnan(result)
        result[is_new] = fillings(self.table, features[is_new])
        return np.asarray(result)


def encoded(training: Features, weights: Array | None, *others: Features) -> list[Features]:
    """The training rows and some others, as plain numbers."""
    if not any(rows.needs_encoding for rows in (training, *others)):
        return [training, *others]
    encoding = Encoding.of(training, weights)
    return [encoding.apply(rows) for rows in (training, *others)]


def _common_levels(training: Features, j: int, least: int) -> _Levels:
    """An empty cell is a level too. Levels with few rows, or with none, share one indicator."""
    names = [*training.levels[j], MISSING]
    codes = np.nan_to_num(training.dense_columns(np.array([j]))[:, 0], nan=len(names) - 1).astype(np.intp)
    counts = np.bincount(codes, minlength=len(names))
    if len(counts) > _MOST_LEVELS and least > 1:
        least = max(least, np.sort(counts)[-_MOST_LEVELS - 1] + 1)
    common = np.flatnonzero(counts >= least)
    n_rare = len(codes) - counts[common].sum()
    if len(common) == 2 and not n_rare:  # one indicator says it all
        common = common[[counts[common].argmin()]]
    has_pool = not len(common) or (len(common) > 1 and n_rare >= least)
    indicators = np.full(len(names), len(common) if has_pool else -1)
    indicators[common] = np.arange(len(common))
    return _Levels(indicators, [names[level] for level in common] + [RARE] * bool(has_pool))


def with_columns(values: Any, changed: Array, cells: Array, further: Array | None = None) -> Any:
    """A copy of the values with new cells in some columns, and perhaps further columns after them."""
    d, further = values.shape[1], cells[:, :0] if further is None else further
    if not is_sparse(values):
        whole = np.concatenate([values, further], axis=1, dtype=np.result_type(values, np.float32))
        whole[:, changed] = cells
        return whole
    from scipy.sparse import csc_array, hstack

    order = np.r_[np.arange(d), d + len(changed) + np.arange(further.shape[1])]
    order[changed] = d + np.arange(len(changed))
    return canonical(hstack([values, csc_array(cells), csc_array(1.0 * further)], format="csc")[:, order])
