"""Fit two classes, survival times or counts under their likelihood."""

import numpy as np

from fsframework import Array, Data, Loss
from fsframework.extend import clipped
from fsframework_plugins.models.stepwise.effects import Columns
from fsframework_plugins.models.stepwise.responses import NO_RIDGE, Fit, Response, coefficients, unit_variance

_PRIOR = 0.5  # the ridge on log odds and log hazards, which stay finite even if a feature separates the classes
_MOST_STEPS, _CLOSE_ENOUGH = 8, 0.5


class Likelihood(Response):
    """One column of log odds, log hazards or log counts, by Newton's method."""

    def __init__(self, columns: Columns, loss: Loss, Y: Array, offset: Array | None) -> None:
        super().__init__(columns, Y, offset)
        self._loss, self._Y, self._predictions = loss, Y, loss.neutral_predictions(Y)
        if columns.data.adjustment is not None:
            self.fixed.append(unit_variance(Y - self.targets, columns.weights, Y.std())[:, 0])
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


class Counts(Likelihood):
    """A wild count is clipped, by how far it is from what its exposure and covariates lead one to expect."""

    def __init__(self, columns: Columns, loss: Loss, Y: Array, offset: Array | None) -> None:
        null = Likelihood(columns, loss, Y, offset)
        null.fit(np.array(null.fixed))
        means = np.exp(null._predictions)
        residuals = (Y - means) / np.sqrt(means)
        tame = clipped(residuals, columns.data.sample_weight)
        super().__init__(
            columns, loss, np.where(tame < residuals, np.maximum(means + tame * np.sqrt(means), 0), Y), offset
        )

    def data_for_others(self, data: Data) -> Data:
        return data.with_targets(self.values, data.offset)
