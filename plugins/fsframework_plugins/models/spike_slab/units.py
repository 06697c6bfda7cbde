"""The model's rows, and the noise that some of them share."""

from typing import Any, NamedTuple

import numpy as np

from fsframework import Array, Data, Matrix
from fsframework.extend import real_repeats
from fsframework_plugins.models.spike_slab.sweep_kernels import Levels

_MOSTLY_PAIRS = 0.8  # of the patients
_MOST_DIRECTIONS, _MOST_ROWS, _NEGLIGIBLE = 8, 2000, 1e-6  # within one patient
_ENOUGH_COLUMNS, _NOISY = 20, 1.5  # to tell a noisy row, whose mean square is that many times the median


class Units(NamedTuple):
    """``pooling`` is a sparse matrix that turns the data's rows into the model's.

    Attributes
    ----------
    rows : ndarray
        For each unit, a row of the data that has its outcome.
    patients : ndarray or None
        The number of each unit's patient, unless all have one unit.
    """

    pooling: Any
    rows: Array
    patients: Array | None = None


def units_of(data: Data, outcomes: Array) -> Units:
    """Rows that `tamed` has merged return if they are real repeats.

    A patient's rows with one outcome, such as cells or technical repeats, become one unit with their mean features.
    """
    from scipy.sparse import csr_array

    rows = np.arange(data.n_samples).repeat(real_repeats(data).round().astype(np.intp))
    if data.targets.groups is None:
        return Units(csr_array((np.ones(len(rows)), (np.arange(len(rows)), rows))), rows)
    keys = np.column_stack([data.targets.groups[rows], outcomes[rows]])
    _, firsts, numbers, sizes = np.unique(keys, True, True, True, axis=0)
    pooling, rows = csr_array((1 / sizes[numbers.ravel()], (numbers.ravel(), rows))), rows[firsts]
    patients = np.unique(data.targets.groups[rows], return_inverse=True)[1]
    pairs = np.flatnonzero(np.diff(patients) == 0)
    if data.task == "classes" and data.n_targets == 2 and len(pairs) >= _MOSTLY_PAIRS * (patients[-1] + 1):
        # That a patient has both classes is then the study's design. All that is left to explain is which is which.
        first, second = pairs + np.arange(len(pairs)) % 2, pairs + 1 - np.arange(len(pairs)) % 2
        return Units(pooling[first] - pooling[second], rows[first])
    return Units(pooling, rows, patients if len(pairs) else None)


def shared_noise(X: Matrix, patients: Array | None, may_be_uneven: bool) -> Levels:
    """The directions in which noise may exceed 1. X holds the units' scaled features.

    A patient's units share a level. Those of them that are alike in their features, as near visits are, may be alike
    in their noise too. Without patients, a row whose features are noisier than most may have a noisier target.
    """
    supports, directions, sizes, kinds = list[Array](), list[Array](), list[float](), list[int]()
    if patients is not None:
        for rows in np.split(np.arange(len(patients)), np.flatnonzero(np.diff(patients)) + 1):
            found = [(np.full(len(rows), len(rows) ** -0.5), float(len(rows))), *_within_patient(X.rows(rows))]
            supports += [rows] * len(found)
            kinds += [0] + [1] * (len(found) - 1)
            directions += [direction for direction, _ in found]
            sizes += [size for _, size in found]
    elif may_be_uneven and X.shape[1] >= _ENOUGH_COLUMNS:
        squares = X.T.squared_norms()
        for row in np.flatnonzero(squares > _NOISY * (usual := np.median(squares))):
            supports.append(np.array([row]))
            directions.append(np.ones(1))
            sizes.append(squares[row] - usual)
            kinds.append(1)
    kind, size = np.array(kinds, dtype=np.intp), np.array(sizes, dtype=float)
    if kind.any():
        size[kind == 1] /= size[kind == 1].mean()
    starts = np.cumsum([0, *map(len, supports)])
    rows, entries = np.concatenate([starts[:0], *supports]), np.concatenate([size[:0], *directions])
    return Levels(starts, rows, entries, size, kind)


def _within_patient(X: Matrix) -> list[tuple[Array, float]]:
    """The main directions in which a patient's rows differ, and their variances."""
    n, d = X.shape
    if not 1 < n <= _MOST_ROWS:
        return []
    products = X @ X.T / d
    products -= products.mean(axis=0)
    variances, directions = np.linalg.eigh(products - products.mean(axis=1, keepdims=True))
    pairs = zip(directions.T[-_MOST_DIRECTIONS:], variances[-_MOST_DIRECTIONS:], strict=True)
    return [(direction, variance) for direction, variance in pairs if variance > _NEGLIGIBLE]
