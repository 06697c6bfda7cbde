"""The model's rows, and the noise that some of them share."""

from typing import Any, NamedTuple

import numpy as np

from fsframework import Array, Data, InputError, Matrix, Task
from fsframework.extend import real_repeats
from fsframework_plugins.models.spike_slab.sweep_kernels import Levels
from fsframework_plugins.models.targets import normal_scores

_MOSTLY_PAIRS = 0.8  # of the patients
_SIZES_TRIED = 60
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
    notes : list of str
        What was done to the rows.
    """

    pooling: Any
    rows: Array
    patients: Array | None
    notes: list[str]


def units_of(data: Data, outcomes: Array) -> Units:
    """Rows that `tamed` has merged return if they are real repeats.

    A patient's rows with one outcome, such as cells or technical repeats, become one unit with their mean features.
    """
    from scipy.sparse import csr_array

    rows, notes = _with_known_covariates(data)
    rows = rows.repeat(real_repeats(data)[rows].round().astype(np.intp))
    if data.targets.groups is None:
        shape = len(rows), data.n_samples
        return Units(csr_array((np.ones(len(rows)), (np.arange(len(rows)), rows)), shape), rows, None, notes)
    keys = np.column_stack([data.targets.groups[rows], outcomes[rows]])
    _, firsts, numbers, sizes = np.unique(keys, True, True, True, axis=0)
    leaders, numbers, most = rows[firsts], numbers.ravel(), _fair_size(sizes, data.Y[rows[firsts]])
    shuffled = np.lexsort([np.random.default_rng(0).random(len(rows)), numbers])
    taken = shuffled[np.arange(len(rows)) - (sizes.cumsum() - sizes).repeat(sizes) < most]
    shares = 1 / np.minimum(sizes, most)[numbers[taken]]
    pooling = csr_array((shares, (numbers[taken], rows[taken])), (len(sizes), data.n_samples))
    if len(sizes) < len(rows):
        notes.append(f"A group's rows with one outcome count as one sample, which leaves {len(sizes):,}.")
    if most < sizes.max():
        notes.append(f"The outcomes differ in their numbers of rows, so each such sample takes at most {most:,}.")

    patients = np.unique(data.targets.groups[leaders], return_inverse=True)[1]
    pairs = np.flatnonzero(np.diff(patients) == 0)
    if data.task == "classes" and data.n_targets == 2 and len(pairs) >= _MOSTLY_PAIRS * (patients[-1] + 1):
        # That a patient has both classes is then the study's design. All that is left to explain is which is which.
        first, second = pairs + np.arange(len(pairs)) % 2, pairs + 1 - np.arange(len(pairs)) % 2
        notes.append(f"Only the differences within the {len(pairs):,} groups that have both classes are tested.")
        return Units(pooling[first] - pooling[second], leaders[first], None, notes)
    return Units(pooling, leaders, patients if len(pairs) else None, notes)


def _with_known_covariates(data: Data) -> tuple[Array, list[str]]:
    """A row whose confounder is unknown cannot be adjusted, and the features that follow it would be claimed."""
    tables = [data.table.columns(data.keep[: data.n_kept]), data.targets.covariates]
    is_known = np.ones(data.n_samples, dtype=bool)
    for table in filter(None, tables):
        is_empty = np.isnan(table.dense_columns(np.arange(table.shape[1])))
        is_known &= ~is_empty[:, ~is_empty.all(axis=0)].any(axis=1)
    n_unknown = int(np.count_nonzero(~is_known))
    if 2 * n_unknown > data.n_samples:
        raise InputError(
            f"{n_unknown:,} of {data.n_samples:,} rows have an empty cell in a covariate or a kept feature, so they "
            "cannot be adjusted. Leave that column out, or those rows."
        )
    note = f"Left out {n_unknown:,} row(s) with an empty cell in a covariate or a kept feature."
    return np.flatnonzero(is_known), [note] * bool(n_unknown)


def _fair_size(sizes: Array, Y: Array) -> int:
    """The most rows that a unit may take, so that their number does not follow the outcome.

    The mean of a skewed feature has another shape over many rows than over few, which would pass for an effect.
    """
    scores = normal_scores(Y, np.ones(len(Y)))
    scores = (scores - scores.mean(axis=0)) / scores.std(axis=0).clip(1e-12)
    for most in np.unique(np.geomspace(1, sizes.max(), _SIZES_TRIED).round().astype(int))[::-1].tolist():
        if not np.ptp(noise := 1 / np.minimum(sizes, most)):
            break
        chi_squares = (noise @ scores / noise.std()) ** 2 / len(sizes)
        if chi_squares.mean() < 1 + 3 / np.sqrt(len(chi_squares)):
            break
    return int(most)


def shared_noise(X: Matrix, patients: Array | None, task: Task) -> Levels:
    """The directions in which noise may exceed 1. X holds the units' scaled features.

    A patient's units share a level. Those of them that are alike in their features, as near visits are, may be alike
    in their noise too. Without patients, a row whose features are noisier than most may have a noisier target.
    """
    supports, directions, sizes, kinds = list[Array](), list[Array](), list[float](), list[int]()
    if patients is not None:
        for rows in np.split(np.arange(len(patients)), np.flatnonzero(np.diff(patients)) + 1):
            found = [(np.full(len(rows), len(rows) ** -0.5), float(len(rows)))]
            if task != "classes":  # a patient has one unit for each class, and their differences are the effect
                found += _within_patient(X.rows(rows))
            supports += [rows] * len(found)
            kinds += [0] + [1] * (len(found) - 1)
            directions += [direction for direction, _ in found]
            sizes += [size for _, size in found]
    elif task in ("regression", "survival") and not X.is_sparse and X.shape[1] >= _ENOUGH_COLUMNS:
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
    if not 2 < n <= _MOST_ROWS:
        return []
    products = X @ X.T / d
    products -= products.mean(axis=0)
    variances, directions = np.linalg.eigh(products - products.mean(axis=1, keepdims=True))
    pairs = zip(directions.T[-_MOST_DIRECTIONS:], variances[-_MOST_DIRECTIONS:], strict=True)
    return [(direction, variance) for direction, variance in pairs if variance > _NEGLIGIBLE]
