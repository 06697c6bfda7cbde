"""Fit the targets on a few columns, under the likelihood that suits the task."""

from typing import NamedTuple

import numpy as np

from fsframework import Array, Loss
from fsframework.extend import clipped, variance_weights
from fsframework_plugins.cox import Cox
from fsframework_plugins.losses import Logistic
from fsframework_plugins.models.stepwise.effects import Columns
from fsframework_plugins.models.targets import leading_directions, target_scales

NO_RIDGE = 1e-9  # of a column's squared norm; it only keeps a system regular
_PRIOR = 0.5  # the ridge on log odds and log hazards, which stay finite even if a feature separates the classes
_OUTLIER = 3.0  # times the mean size of a residual
_RANKS_MUST_LEAVE = 0.9  # of what the values themselves leave unexplained
_EXACT = 1e-12  # the share of the targets' variance below which residuals are rounding errors
_MOST_STEPS, _CLOSE_ENOUGH = 8, 0.5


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
    spreads : ndarray of shape (n,)
        What each row is seen to add to the variance of a column's pull. The model expects its curvature.
    n_targets : float
        The number of independent targets that the residuals amount to.
    ridge : float
    """

    curvatures: Array
    pulls: Array
    working: Array
    spreads: Array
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

    def __init__(self, columns: Columns, Y: Array, offset: Array | None) -> None:
        self.columns, self.values, self.targets = columns, Y, columns.centered(Y)
        self.fixed = [np.ones(len(Y)), *([] if offset is None else columns.standard(offset).T)]
        self._Y, self._predictions = self._compressed(self.targets), np.zeros((len(Y), 1))

    @property
    def n_columns(self) -> int:
        """The number of weights that an effect has."""
        return int(self._Y.shape[1])

    def _compressed(self, Y: Array) -> Array:
        """Several targets, turned so that those which the features explain best come first, and only those."""
        if Y.shape[1] == 1:
            return Y
        data = self.columns.data.adjusted()
        norms = np.sqrt(np.where(data.usable, data.squared_norms(centered=True), np.inf))
        return np.asarray(Y @ leading_directions(self.columns.X.T @ (Y.T * self.columns.weights).T / norms[:, None]))

    def fit(self, design: Array) -> Fit:
        """On the rows of ``design``, which begin with the `fixed` ones."""
        return self._least_squares(design, self.columns.weights)

    def _least_squares(self, design: Array, curvatures: Array) -> Fit:
        weights, ridge = self.columns.weights, NO_RIDGE * self.columns.data.total_weight
        self._predictions = design.T @ coefficients(design, curvatures, curvatures[:, None] * self._Y, ridge)
        pulls = curvatures[:, None] * (self._Y - self._predictions)
        # The tail of a statistic is that of the noisiest mixture of the targets.
        variances = np.linalg.eigvalsh((pulls.T / weights) @ pulls) + _EXACT * (weights @ self._Y**2).max() + 1e-100
        n_targets = variances.sum() / variances[-1]
        noise = variances[-1] / curvatures.sum() / self._share_left(len(design))
        return self._scaled(curvatures, pulls, noise, n_targets, ridge)

    def _share_left(self, n_fitted: int) -> float:
        """Of the rows' degrees of freedom."""
        data = self.columns.data
        n_fitted += 0 if data.adjustment is None else data.adjustment.basis.shape[1]
        return max(data.n_samples - n_fitted, 1) / data.n_samples

    def _scaled(self, curvatures: Array, pulls: Array, noise: float, n_targets: float, ridge: float) -> Fit:
        weights, deviation = self.columns.weights, np.sqrt(noise)
        pulls = (pulls - np.outer(curvatures, pulls.sum(axis=0) / curvatures.sum())) / deviation
        working = pulls + curvatures[:, None] * self._predictions / deviation
        seen = np.einsum("ij,ij->i", pulls, pulls) / n_targets * variance_weights(weights) / weights**2
        return Fit(curvatures, pulls, working, seen, n_targets, ridge)


class RealValues(Response):
    """Huber's loss on each target, clipped, or on its normal scores if the effects explain those clearly better."""

    def __init__(self, columns: Columns, Y: Array, offset: Array | None) -> None:
        both = clipped(Y, columns.data.sample_weight), _normal_scores(Y, columns.weights)
        self._scales = [_unit_variance(each, columns.weights) for each in both]
        self._is_ranked = np.zeros(Y.shape[1], dtype=bool)
        super().__init__(columns, self._scales[0], offset)

    def fit(self, design: Array) -> Fit:
        weights, ridge = self.columns.weights, NO_RIDGE * self.columns.data.total_weight
        both = self.columns.centered(np.hstack(self._scales))
        residuals = both - design.T @ coefficients(design, weights, weights[:, None] * both, ridge)
        of_values, of_ranks = np.split(weights @ residuals**2, 2)
        # Ranks are the safer start. They blur an exact sum, so they must earn their place once there are effects.
        is_ranked = of_ranks < of_values * (_RANKS_MUST_LEAVE if len(design) > len(self.fixed) else 1 + 1e-9)
        if (is_ranked != self._is_ranked).any():
            self._is_ranked, self.values = is_ranked, np.where(is_ranked, self._scales[1], self._scales[0])
            self.targets = self.columns.centered(self.values)
            self._Y = self._compressed(self.targets)
        sizes = np.linalg.norm(np.where(is_ranked, *np.hsplit(residuals, 2)[::-1]), axis=1)
        bound = _OUTLIER * np.average(sizes, weights=weights) + _EXACT
        return self._least_squares(design, weights * bound / np.maximum(sizes, bound))


class Likelihood(Response):
    """One column of log odds, log hazards or log counts, by Newton's method."""

    def __init__(self, columns: Columns, loss: Loss, Y: Array, offset: Array | None) -> None:
        super().__init__(columns, Y, offset)
        self._loss, self._Y, self._predictions = loss, Y, loss.neutral_predictions(Y)
        if columns.data.adjustment is not None:
            self.fixed.append(_unit_variance(Y - self.targets, columns.weights, Y.std())[:, 0])
        if len(self.fixed) > 1:  # shares are of what those leave, and their effect on Y is not a straight line
            self.fit(np.array(self.fixed))
            self.targets = columns.centered(-loss.gradient(self._predictions, Y))

    def fit(self, design: Array) -> Fit:
        weights, (_, curvatures) = self.columns.weights, self._slopes()
        ridges = np.r_[NO_RIDGE, np.full(len(design) - 1, _PRIOR)][:, None]
        W = coefficients(design, curvatures, curvatures[:, None] * self._predictions, NO_RIDGE * curvatures.sum())

        def value(W: Array) -> float:
            with np.errstate(over="ignore", invalid="ignore"):
                return float(weights @ self._loss.value(design.T @ W, self._Y) + (ridges * W**2).sum() / 2)

        current, self._predictions = value(W), design.T @ W
        for _ in range(_MOST_STEPS):
            pulls, curvatures = self._slopes()
            step = coefficients(design, curvatures, pulls + curvatures[:, None] * self._predictions, _PRIOR) - W
            while not (lower := value(W + step)) <= current + _CLOSE_ENOUGH / 100:
                step /= 2
            W, gain, current = W + step, current - lower, lower
            self._predictions = design.T @ W
            if gain < _CLOSE_ENOUGH:
                break
        pulls, curvatures = self._slopes()
        noise = max(float(pulls[:, 0] ** 2 @ (1 / weights)) / curvatures.sum(), 1.0) / self._share_left(0)
        return self._scaled(curvatures, pulls, noise, 1.0, _PRIOR)

    def _slopes(self) -> tuple[Array, Array]:
        """Minus the gradient, and the curvature, of each weighted row."""
        weights = self.columns.weights
        curvatures = np.asarray(self._loss.curvature(self._predictions, self._Y))[:, 0]
        pulls = -weights[:, None] * self._loss.gradient(self._predictions, self._Y)
        return pulls, weights * np.maximum(curvatures, 1e-6)


def response_for(columns: Columns, loss: Loss | None) -> Response:
    """``loss`` is that of the recipe's model, which says whether real targets are counts, and what an offset means."""
    data, is_plain = columns.data, loss is None or loss.quadratic
    if data.task == "survival":
        return Likelihood(columns, Cox().for_data(data), data.Y, data.offset)
    if data.task == "regression":
        if loss is not None and loss.is_for_counts and data.n_targets == 1:
            return Likelihood(columns, loss.for_data(data), data.Y, data.offset)
        if is_plain and data.offset is not None:
            return RealValues(columns, data.Y - data.offset, None)
        return RealValues(columns, data.Y, data.offset)
    if data.task == "classes" and data.n_targets == 2:
        offset = None if data.offset is None else np.diff(data.offset)
        return Likelihood(columns, Logistic(), data.Y[:, 1:], offset)
    return Response(columns, data.Y / target_scales(data) if data.task == "classes" else data.Y, data.offset)


def coefficients(design: Array, curvatures: Array, working: Array, ridge: float) -> Array:
    """Weighted least squares on the rows of ``design``. The targets are given times the weights."""
    return np.linalg.solve(gram(design, curvatures, ridge), design @ working)


def gram(design: Array, curvatures: Array, ridge: float) -> Array:
    """The weighted products of the rows of ``design``, with a ridge on all but the first, which is the intercept."""
    weighted = design * np.sqrt(curvatures)
    return np.asarray(weighted @ weighted.T + np.diag(np.r_[0.0, np.full(len(design) - 1, ridge)]))


def _unit_variance(Y: Array, weights: Array, scale: float = 0.0) -> Array:
    """Z-scores. A column that is constant, or negligible beside ``scale``, becomes zero."""
    ranges = np.ptp(Y, axis=0)
    Y = (Y - Y[0]) / np.where(ranges > 1e-9 * scale, ranges, np.inf)
    Y -= np.average(Y, axis=0, weights=weights)
    deviations = np.sqrt(np.average(Y**2, axis=0, weights=weights))
    return np.asarray(Y / np.where(deviations > 0, deviations, 1.0))


def _normal_scores(Y: Array, weights: Array) -> Array:
    from scipy.special import ndtri

    scores = np.empty(Y.shape)
    for target, values in enumerate(Y.T):
        places = np.unique(values, return_inverse=True)[1]
        shares = np.bincount(places, weights) / weights.sum()
        scores[:, target] = ndtri((shares.cumsum() - shares / 2).clip(1e-12, 1 - 1e-12))[places]
    return scores
