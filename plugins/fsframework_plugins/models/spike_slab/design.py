"""The rows and the columns that the model sees."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fsframework import Array, Data, InputError, Matrix
from fsframework.extend import tamed
from fsframework_plugins.models.spike_slab.extra_columns import bends_of_covariates, candidate_columns
from fsframework_plugins.models.spike_slab.latent_kernels import Orders
from fsframework_plugins.models.spike_slab.orders import orders_of, outcomes_of
from fsframework_plugins.models.spike_slab.sweep_kernels import Levels
from fsframework_plugins.models.spike_slab.units import Units, shared_noise, units_of

_NOTHING_LEFT = 1e-9  # the share of a column's variance
_ROWS_FOR_A_COVARIATE, _FEW_COVARIATES, _ROWS_FOR_A_BEND = 5, 4, 12
_FEW_UNITS = 6
_ENTRIES_AT_ONCE = 1 << 20


@dataclass(frozen=True, eq=False)
class Design:
    """Candidate columns, each of which belongs to a feature, and what the targets say.

    Attributes
    ----------
    values : array or CSR array of shape (columns, n)
        The candidates are ``scales * (values - loadings @ fixed)``: z-scores without what ``fixed`` explains.
    fixed : ndarray of shape (q, n)
        Orthogonal columns with a mean square of 1, that span a constant, the covariates and the features chosen before.
    norms : ndarray
        Each candidate's sum of squares.
    owners, widths : ndarray
        Each candidate's feature, and how many candidates that has.
    start : ndarray of shape (targets, n)
        Hidden values that agree with ``orders``.
    """

    values: Any
    loadings: Array
    scales: Array
    fixed: Array
    norms: Array
    owners: Array
    widths: Array
    levels: Levels
    orders: Orders
    start: Array
    notes: list[str]

    def columns(self, index: Array) -> Array:
        """Some candidates, as rows."""
        some = self.values[index]
        some = some if isinstance(some, np.ndarray) else some.toarray()
        some -= np.dot(self.loadings[index], self.fixed)  # faster than matmul where there is one fixed column
        some *= self.scales[index, None]
        return np.asarray(some)

    @cached_property
    def norms_in_levels(self) -> Array:
        """The part of each candidate's sum of squares that lies in the directions of each kind, 2 x candidates."""
        (d, n), kinds = self.values.shape, self.levels.kinds
        chunks = np.array_split(np.arange(d), 1 + d * n // _ENTRIES_AT_ONCE)
        basis, is_of_kind = self.levels.basis(n), 1.0 * (kinds == np.arange(2)[:, None])
        return np.hstack([is_of_kind @ (basis @ self.columns(chunk).T) ** 2 for chunk in chunks])

    def products(self, vectors: Array) -> Array:
        """Of some vectors with every candidate, vectors x candidates."""
        return np.asarray((vectors @ self.values.T - (vectors @ self.fixed.T) @ self.loadings.T) * self.scales)


def design_of(data: Data, chosen: Array) -> Design:
    """Exact copies are all candidates, since the data cannot say which of them has the effect."""
    from scipy import sparse

    data = tamed(data)
    units = units_of(data, outcomes_of(data))
    if len(units.rows) < _FEW_UNITS <= data.n_samples:
        raise InputError(
            f"There are only {len(units.rows)} independent sample(s), which is too few for a false discovery rate. "
            "If the groups are centres or batches, give them as covariates (--adjust)."
        )
    values, owners = candidate_columns(data, chosen)
    n, is_pooled = len(units.rows), not np.array_equal(units.rows, np.arange(data.n_samples))
    values = values @ units.pooling.T if is_pooled else values
    values = sparse.csr_array(values) if data.X.is_sparse else np.ascontiguousarray(values, dtype=float)

    fixed = _fixed_columns(data, chosen, units)
    loadings, squares = values @ fixed.T / n, Matrix(values.T).squared_norms()
    norms = squares - n * (loadings**2).sum(axis=1)
    if not (is_open := norms > _NOTHING_LEFT * squares.clip(1.0)).any():
        raise InputError("No feature varies beyond what the groups, the covariates and the kept features explain.")
    if not is_open.all():
        values, loadings, squares, norms, owners = (
            each[is_open] for each in (values, loadings, squares, norms, owners)
        )
    means = loadings @ fixed.mean(axis=1)
    scales = (squares / n - means**2) ** -0.5
    levels = shared_noise(Matrix(values.T), units.patients, data.task)
    orders, start = orders_of(data, units.rows, bool(len(levels.sizes)))
    widths = np.bincount(owners)[owners]
    return Design(
        values, loadings, scales, fixed, norms * scales**2, owners, widths, levels, orders, start, units.notes
    )


def _fixed_columns(data: Data, chosen: Array, units: Units) -> Array:
    parts = [data.X.columns(chosen).toarray(), data.offset, None if data.adjustment is None else data.adjustment.basis]
    n, straight = len(units.rows), np.hstack([part for part in parts if part is not None])
    fixed = _orthogonal(units.pooling @ straight)
    if len(fixed) - 1 > max(n / _ROWS_FOR_A_COVARIATE, _FEW_COVARIATES):
        raise InputError(
            f"The covariates and kept features take {len(fixed) - 1} columns, but a false discovery rate needs "
            f"{_ROWS_FOR_A_COVARIATE} rows for each, and there are {n}. "
            "If a covariate names patients, give it as groups."
        )
    bends = bends_of_covariates(data, chosen, n // _ROWS_FOR_A_BEND)
    return _orthogonal(units.pooling @ np.hstack([straight, bends])) if bends.size else fixed


def _orthogonal(columns: Array) -> Array:
    """Rows with a mean square of 1 that span a constant and some columns."""
    columns = np.column_stack([np.ones(len(columns)), columns])
    basis, sizes, _ = np.linalg.svd(columns / np.abs(columns).max(axis=0).clip(_NOTHING_LEFT**0.5), full_matrices=False)
    return np.ascontiguousarray(basis[:, sizes**2 > _NOTHING_LEFT * sizes[0] ** 2].T * np.sqrt(len(basis)))
