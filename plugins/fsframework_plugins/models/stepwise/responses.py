"""Fit the targets on a few columns. Other modules give real values and likelihoods their own fits."""

from typing import NamedTuple

import numpy as np

from fsframework import Array, Data
from fsframework.extend import real_repeats
from fsframework_plugins.models.stepwise.effects import Columns
from fsframework_plugins.models.targets import leading_directions

_MOST_TARGETS = 64
_ROWS_AT_ONCE = 4096
NO_RIDGE = 1e-9  # of a column's squared norm; it only keeps a system regular
EXACT = 1e-12  # the share of the targets' variance below which residuals are rounding errors


class Fit(NamedTuple):
    """The likelihood near a fit as weighted least squares, scaled so that squared errors are chi-squared statistics.

    Attributes
    ----------
    curvatures : ndarray of shape (n,)
        The weights of the rows.
    pulls : ndarray of shape (n, r)
        The residuals, times those weights.
    working : ndarray of shape (n, r)
        The targets, times those weights.
    noises : ndarray of shape (n, r)
        Squared, what each row is seen to add to the variance of a column's pull. The model expects its curvature.
    n_targets : float
        The number of independent targets that the residuals amount to.
    ridge : float
    """

    curvatures: Array
    pulls: Array
    working: Array
    noises: Array
    n_targets: float
    ridge: float


class Response:
    """Least squares on classes or labels. Subclasses fit other targets.

    Attributes
    ----------
    values : ndarray of shape (n, r)
        The targets on the scale on which shares of their variation are reported.
    targets : ndarray of shape (n, r)
        Those, centred and adjusted.
    fixed : list of ndarray
        The columns of every model. An offset is one of them, because its scale is that of a loss that may be another.
    """

    def __init__(self, columns: Columns, Y: Array, offset: Array | None, scales: Array | float = 1.0) -> None:
        """The search sees the targets divided by ``scales``."""
        self.columns, self.values, self.targets = columns, Y, columns.centered(Y)
        self.fixed = [np.ones(len(Y)), *([] if offset is None else columns.standard(offset).T)]
        self._Y, self._predictions = self._compressed(self.targets / scales), np.zeros((len(Y), 1))

    @property
    def n_columns(self) -> int:
        """The number of weights that an effect has."""
        return int(self._Y.shape[1])

    def data_for_others(self, data: Data) -> Data:
        """The data on which a later stage ranks the other features."""
        return data

    def _compressed(self, Y: Array) -> Array:
        """Several targets, turned so that those which the features explain best come first.

        Of many labels or outputs, only the principal components stay. If the features chose, noise would fit.
        """
        if Y.shape[1] == 1:
            return Y
        columns = self.columns
        if Y.shape[1] > _MOST_TARGETS and columns.data.task != "classes":
            Y = Y @ leading_directions(np.sqrt(columns.weights)[:, None] * Y, _MOST_TARGETS)
        norms = np.sqrt(np.where(columns.data.usable, columns.squared_norms(columns.weights), np.inf))
        products = columns.X.T @ (columns.weights[:, None] * Y) / norms[:, None]
        return np.asarray(Y @ leading_directions(products, Y.shape[1]))

    def fit(self, design: Array) -> Fit:
        """On the rows of ``design``, which begin with the `fixed` ones."""
        return self._least_squares(design, self.columns.weights)

    def _least_squares(self, design: Array, curvatures: Array) -> Fit:
        weights, ridge = self.columns.weights, NO_RIDGE * self.columns.data.total_weight
        self._predictions = design.T @ coefficients(design, curvatures, curvatures[:, None] * self._Y, ridge)
        pulls = curvatures[:, None] * (self._Y - self._predictions)
        # The tail of a statistic is that of the noisiest mixture of the targets.
        variances = np.linalg.eigvalsh((pulls.T / weights) @ pulls) + EXACT * (weights @ self._Y**2).max() + 1e-100
        n_targets = variances.sum() / variances[-1]
        noise = variances[-1] / curvatures.sum() / self._share_left(len(design))
        return self._scaled(curvatures, pulls, noise, n_targets, ridge)

    def _share_left(self, n_fitted: int) -> float:
        """Of the rows' degrees of freedom."""
        data = self.columns.data
        n_fitted += 0 if data.adjustment is None else data.adjustment.basis.shape[1]
        return max(data.n_samples - n_fitted, 1) / data.n_samples

    def _scaled(self, curvatures: Array, pulls: Array, noise: float, n_targets: float, ridge: float) -> Fit:
        deviation = np.sqrt(noise)
        pulls = (pulls - np.outer(curvatures, pulls.sum(axis=0) / curvatures.sum())) / deviation
        working = pulls + curvatures[:, None] * self._predictions / deviation
        seen = pulls / np.sqrt(real_repeats(self.columns.data))[:, None]
        return Fit(curvatures, pulls, working, seen, n_targets, ridge)


def coefficients(design: Array, curvatures: Array, working: Array, ridge: float) -> Array:
    """Weighted least squares on the rows of ``design``. The targets are given times the weights."""
    return np.linalg.solve(gram(design, curvatures, ridge), design @ working)


def gram(design: Array, curvatures: Array, ridge: float) -> Array:
    """The weighted products of the rows of ``design``, with a ridge on all but the first, which is the intercept."""
    products, roots = np.diag(np.r_[0.0, np.full(len(design) - 1, ridge)]), np.sqrt(curvatures)
    for start in range(0, len(roots), _ROWS_AT_ONCE):
        weighted = design[:, start : start + _ROWS_AT_ONCE] * roots[start : start + _ROWS_AT_ONCE]
        products += weighted @ weighted.T
    return products


def unit_variance(Y: Array, weights: Array, scale: float = 0.0) -> Array:
    """Z-scores. A column that is constant, or negligible beside ``scale``, becomes zero."""
    ranges = np.ptp(Y, axis=0)
    Y = (Y - Y[0]) / np.where(ranges > 1e-9 * scale, ranges, np.inf)
    Y -= np.average(Y, axis=0, weights=weights)
    deviations = np.sqrt(np.average(Y**2, axis=0, weights=weights))
    return np.asarray(Y / np.where(deviations > 0, deviations, 1.0))
