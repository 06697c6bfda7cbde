"""Fit real targets on the scale, and under the loss, on which their effects show best."""

import numpy as np

from fsframework import Array, Data
from fsframework.extend import clipped, real_repeats
from fsframework_plugins.models.stepwise.effects import Columns
from fsframework_plugins.models.stepwise.responses import EXACT, NO_RIDGE, Fit, Response, coefficients, unit_variance
from fsframework_plugins.models.targets import normal_scores

_OUTLIER = 3.0  # times the mean size of a residual
_CLEARLY_LESS, _NO_WORSE = 0.9, 1.05  # of what another scale leaves unexplained


class RealValues(Response):
    """Each target is clipped, unless the model explains its extremes. It becomes normal scores if those fit better.

    ``is_plain`` says that the later stage's loss is the squared one, and so can take targets on another scale.
    """

    def __init__(self, columns: Columns, Y: Array, offset: Array | None, is_plain: bool) -> None:
        scales = Y, clipped(Y, columns.data.sample_weight), normal_scores(Y, columns.weights)
        self._is_plain, self._scales = is_plain, np.hstack([unit_variance(each, columns.weights) for each in scales])
        # The variance of the clipped values, over that of the given ones. Their residuals are compared in one unit.
        given, tame = (np.ptp(each, axis=0) for each in scales[:2])
        of_given, of_tame, _ = np.ptp(self._scales, axis=0).reshape(3, -1)
        self._shrinkage = (tame * of_given / np.where(given > 0, given * of_tame, 1.0)) ** 2
        self._adjusted, self._chosen = columns.centered(self._scales), np.arange(Y.shape[1])
        super().__init__(columns, self._scales[:, self._chosen], offset)

    def data_for_others(self, data: Data) -> Data:
        return data.with_targets(self.values) if self._is_plain else data

    def fit(self, design: Array) -> Fit:
        """By Huber's loss, if the effects stand out more under it than under least squares."""
        weights, ridge = self.columns.weights, NO_RIDGE * self.columns.data.total_weight
        residuals = self._adjusted - design.T @ coefficients(design, weights, weights[:, None] * self._adjusted, ridge)
        has_effects = len(design) > len(self.fixed)
        if ((chosen := self._choose(residuals, has_effects)) != self._chosen).any():
            self._chosen, self.values, self.targets = chosen, self._scales[:, chosen], self._adjusted[:, chosen]
            self._Y = self._compressed(self.targets)
        fits = [self._least_squares(design, weights)]
        if has_effects:
            sizes = np.linalg.norm(residuals[:, chosen], axis=1)
            bound = _OUTLIER * np.average(sizes, weights=weights) + EXACT
            fits.append(self._least_squares(design, weights * bound / np.maximum(sizes, bound)))
        return max(fits, key=_evidence)

    def _choose(self, residuals: Array, has_effects: bool) -> Array:
        """For each target, the column of its scale. Ranks blur an exact sum, so they must earn their place."""
        given, tame, ranks = np.arange(residuals.shape[1]).reshape(3, -1)
        left = self.columns.weights @ residuals**2
        values = np.where(left[given] <= _NO_WORSE * self._shrinkage * left[tame], given, tame)
        are_ranks_better = left[ranks] < _CLEARLY_LESS * left[values]
        if not has_effects:  # the first lines decide, unless the covariates do
            of_values, of_ranks = self._best_statistics(residuals[:, np.r_[values, ranks]]).reshape(2, -1)
            are_ranks_better |= (of_ranks > of_values) & (left[values] > _CLEARLY_LESS * left[ranks])
        return np.where(are_ranks_better, ranks, values)

    def _best_statistics(self, residuals: Array) -> Array:
        """For each column of residuals, the statistic of its best line, rounded so that equal scales tie."""
        columns, statistics = self.columns, []
        pulls = columns.weights[:, None] * residuals
        for pull, sums in zip(pulls.T, (columns.X.T @ pulls).T, strict=True):
            seen = pull**2 / real_repeats(columns.data)
            variances = columns.X.squared_norms(seen + columns.weights * seen.sum() / columns.data.total_weight) / 2
            statistics.append((sums**2 / np.where(columns.is_open & (variances > 0), variances, np.inf)).max())
        return np.round(statistics, 6)


def _evidence(fit: Fit) -> float:
    """The chi-squared statistic of the whole model."""
    explained = fit.working - fit.pulls
    return float((explained.T**2 / fit.curvatures).sum() - (explained.sum(axis=0) ** 2).sum() / fit.curvatures.sum())
