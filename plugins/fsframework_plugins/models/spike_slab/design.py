"""The rows and the columns that the model sees."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fsframework import Array, Data, InputError, Matrix
from fsframework.extend import clipped, real_repeats, tamed
from fsframework_plugins.models.spike_slab.latent_kernels import Orders
from fsframework_plugins.models.spike_slab.rank_columns import rank_columns
from fsframework_plugins.models.targets import normal_scores

_NOTHING_LEFT = 1e-9  # the share of a column's variance
_ROWS_FOR_A_COVARIATE, _FEW_COVARIATES = 5, 4
_REFLECTIONS = 4
_FAR_OUT = 2.5  # a z-score that a clipped cell exceeds
_ENTRIES_AT_ONCE = 1 << 22


@dataclass(frozen=True, eq=False)
class Design:
    """Candidate columns, each of which belongs to a feature, and what the targets say.

    Attributes
    ----------
    values : array or CSR array of shape (columns, n)
        The candidates are ``scales * (values - loadings @ fixed)``: z-scores without what ``fixed`` explains.
    fixed : ndarray of shape (q, n)
        Orthogonal columns with a mean square of 1, that span a constant, the covariates and the features chosen before.
    norms, norms_of_patients : ndarray
        Each candidate's sum of squares, and the part of it that lies between patients.
    owners, widths : ndarray
        Each candidate's feature, and how many candidates that has.
    patients : ndarray
        The number of each row's patient, or empty if the rows are independent.
    start : ndarray of shape (targets, n)
        Hidden values that agree with ``orders``.
    """

    values: Any
    loadings: Array
    scales: Array
    fixed: Array
    norms: Array
    norms_of_patients: Array
    owners: Array
    widths: Array
    patients: Array
    orders: Orders
    start: Array

    def columns(self, index: Array) -> Array:
        """Some candidates, as rows."""
        some = self.values[index]
        some = some if isinstance(some, np.ndarray) else some.toarray()
        some -= self.loadings[index] @ self.fixed
        some *= self.scales[index, None]
        return np.asarray(some)

    def products(self, vectors: Array) -> Array:
        """Of some vectors with every candidate, vectors x candidates."""
        return np.asarray((vectors @ self.values.T - (vectors @ self.fixed.T) @ self.loadings.T) * self.scales)


def design_of(data: Data, chosen: Array) -> Design:
    """Exact copies are all candidates, since the data cannot say which of them has the effect."""
    from scipy import sparse

    data = tamed(data)
    outcomes = _outcomes(data)
    units, patients = _units(data, outcomes)
    n, values = units.shape[0], data.X.parts().values.T
    owners = np.arange(data.n_features) if data.encoding is None else data.encoding.owners
    is_open = data.features.varies & ~np.isin(owners, owners[chosen])
    ranks, ranked = rank_columns(values, is_open)
    stack = sparse.vstack if data.X.is_sparse else np.vstack
    values = stack([values, ranks]) if len(ranked) else values
    values = values if units.nnz == n == data.n_samples else values @ units.T
    values = sparse.csr_array(values) if data.X.is_sparse else np.ascontiguousarray(values, dtype=float)
    owners, is_open = np.r_[owners, owners[ranked]], np.r_[is_open, is_open[ranked]]

    fixed = _fixed_columns(data, chosen, units)
    loadings, squares = values @ fixed.T / n, Matrix(values.T).squared_norms()
    norms = squares - n * (loadings**2).sum(axis=1)
    is_open &= norms > _NOTHING_LEFT * squares
    if not is_open.all():
        values, loadings, squares, norms, owners = (
            each[is_open] for each in (values, loadings, squares, norms, owners)
        )
    variances = squares / n - (loadings @ fixed.mean(axis=1)) ** 2
    between = np.zeros(len(norms))
    if len(patients):
        pooling = sparse.csr_array((np.bincount(patients)[patients] ** -0.5, (np.arange(n), patients)))
        between = Matrix((values @ pooling).T).minus(np.zeros(len(norms))).squared_norms() - n * (loadings**2).sum(
            axis=1
        )
    rows = units.indices[units.indptr[:-1]]
    orders, start = _orders(data, outcomes[rows], _spoilt_rows(data)[rows], bool(len(patients)))
    widths = np.bincount(owners)[owners]
    norms, between = norms / variances, between.clip(0) / variances
    return Design(values, loadings, variances**-0.5, fixed, norms, between, owners, widths, patients, orders, start)


def _outcomes(data: Data) -> Array:
    """Columns whose order is all that counts. For survival, the times and then whether they are censored."""
    if data.targets.time is not None:
        return np.column_stack([data.targets.time, data.targets.Y[:, 0] == 0])
    if data.task == "classes":
        return np.asarray(data.Y.argmax(axis=1)[:, None])
    return np.asarray(data.Y[:, np.ptp(data.Y, axis=0) > 0])


def _units(data: Data, outcomes: Array) -> tuple[Any, Array]:
    """A sparse matrix that turns the data's rows into the model's, and the patient of each of those.

    Rows that `tamed` has merged return if they are real repeats. If each patient has one outcome, the patient is the
    row, with the means of the features.
    """
    from scipy.sparse import csr_array

    rows = np.arange(data.n_samples).repeat(real_repeats(data).round().astype(np.intp))
    units, weights, patients = np.arange(len(rows)), np.ones(len(rows)), np.empty(0, dtype=np.intp)
    if data.targets.groups is not None:
        _, firsts, numbers, sizes = np.unique(data.targets.groups[rows], True, True, True)
        if (outcomes[rows] != outcomes[rows[firsts[numbers]]]).any():
            patients = numbers
        elif len(sizes) < len(rows):
            units, weights = numbers, 1 / sizes[numbers]
    return csr_array((weights, (units, rows))), patients


def _fixed_columns(data: Data, chosen: Array, units: Any) -> Array:
    parts = [np.ones((data.n_samples, 1)), data.X.columns(chosen).toarray(), data.offset]
    parts.append(None if data.adjustment is None else data.adjustment.basis)
    columns = units @ np.hstack([part for part in parts if part is not None])
    basis, sizes, _ = np.linalg.svd(columns / np.abs(columns).max(axis=0).clip(1e-300), full_matrices=False)
    n, q = len(basis), np.count_nonzero(sizes**2 > _NOTHING_LEFT * sizes[0] ** 2)
    if q - 1 > max(n / _ROWS_FOR_A_COVARIATE, _FEW_COVARIATES):
        raise InputError(
            f"The covariates and kept features take {q - 1} columns, but a false discovery rate needs "
            f"{_ROWS_FOR_A_COVARIATE} rows for each, and there are {n}. "
            "If a covariate names patients, give it as groups."
        )
    return np.ascontiguousarray(basis[:, :q].T * np.sqrt(n))


def _spoilt_rows(data: Data) -> Array:
    """A mask of the rows with a wild target and a wild feature. A failed sample must not link the two."""
    is_spoilt = np.zeros(data.n_samples, dtype=bool)
    if data.task == "regression" and len(rows := np.flatnonzero((clipped(data.Y, None) != data.Y).any(axis=1))):
        sizes = np.abs(data.centered()[0].rows(rows).toarray()) * np.sqrt(data.total_weight)
        suspects = np.flatnonzero((sizes > _FAR_OUT * np.sqrt(data.squared_norms(centered=True))).any(axis=0))
        for some in (
            np.array_split(suspects, 1 + len(suspects) * data.n_samples // _ENTRIES_AT_ONCE) if len(suspects) else ()
        ):
            values = data.features.dense_columns(some)
            is_spoilt[rows] |= (clipped(values, None) != values)[rows].any(axis=1)
    return is_spoilt


def _orders(data: Data, outcomes: Array, is_spoilt: Array, has_patients: bool) -> tuple[Orders, Array]:
    """And hidden values that agree with them."""
    n = len(outcomes)
    is_censored, classes = np.zeros(n, dtype=bool), np.empty(0, dtype=np.intp)
    if data.task == "survival":  # a censored row outlives the events of its own time
        is_censored = outcomes[:, 1] > 0
        outcomes = (2 * np.unique(outcomes[:, 0], return_inverse=True)[1] + is_censored)[:, None]
    rising = np.ascontiguousarray(outcomes.T.argsort(axis=1, kind="stable"))
    in_order = np.take_along_axis(outcomes.T, rising, axis=1)
    ends = np.array([np.searchsorted(each, each, side="right") for each in in_order])
    if data.task == "classes" and data.n_targets > 2:
        classes = np.ascontiguousarray(outcomes[:, 0])
        outcomes = classes[:, None] == np.arange(data.n_targets)
    is_open_ended = (outcomes == outcomes.min(axis=0)) | (outcomes == outcomes.max(axis=0)) | is_censored[:, None]
    n_reflections = _REFLECTIONS if is_open_ended.mean() > 0.5 and not has_patients else 0
    return Orders(rising, ends, is_censored, is_spoilt, classes, n_reflections), np.ascontiguousarray(
        normal_scores(outcomes, np.ones(n)).T
    )
