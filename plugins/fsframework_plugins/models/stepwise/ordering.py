"""Order the features of a model by backward elimination."""

from functools import cached_property

import numpy as np

from fsframework import Array
from fsframework.extend import best_first
from fsframework_plugins.models.stepwise.copies import SAME_QUANTITY, are_alike_elsewhere
from fsframework_plugins.models.stepwise.effects import Effect, features_of
from fsframework_plugins.models.stepwise.responses import NO_RIDGE, Response, gram

_CLEARLY_NEEDED = 10.0  # a chi-squared statistic


class Model:
    """Least squares on some effects, and on the line of each of their features that has one.

    Attributes
    ----------
    features : ndarray
        Those of the effects, other than kept ones.
    effects : list
        The given ones, and then the added lines.
    design : ndarray
        The response's fixed columns and then the effects, as rows.
    weights : ndarray
        For each row of the design.
    noise : float
        What one parameter explains by chance.
    """

    def __init__(self, response: Response, effects: list[Effect]) -> None:
        self.response, columns, features = response, response.columns, features_of(effects)
        self.features = features[columns.data.choices.largest(columns.is_open)[features]]
        self._numeric = self.features[(columns.is_open & ~columns.is_level)[self.features]]
        self.effects = [*effects, *columns.lines(np.setdiff1d(self._numeric, [effect.column for effect in effects]))]
        self.freedoms = np.array([effect.freedom for effect in self.effects])
        self.design = np.array([*response.fixed, *(effect.values for effect in self.effects)])
        inverse = np.linalg.inv(gram(self.design, columns.weights, NO_RIDGE * columns.data.total_weight))
        pulls = self.design @ (columns.weights[:, None] * response.targets)
        self.weights, n_fixed = inverse @ pulls, len(response.fixed)
        self._inverse, self._own_weights = inverse[n_fixed:, n_fixed:], self.weights[n_fixed:]
        self._total = float((columns.weights @ response.targets**2).sum()) or 1.0
        left = max(self._total - float(np.vdot(self.weights, pulls)), 1e-12 * self._total)
        self.noise = left / max(columns.data.total_weight - len(self.design), 1)

    @cached_property
    def order(self) -> Array:
        """The features, best first. The one whose effects explain least beyond chance goes, again and again."""
        inverse, weights = self._inverse.copy(), self._own_weights.copy()
        holds = np.array([[j in effect.features for effect in self.effects] for j in self.features], dtype=bool)
        left, gone, penalties = np.arange(len(self.features)), [], self.response.columns.penalties[self.features]
        while len(left):
            losses = _losses(holds[left], inverse, weights) - self.noise * (holds[left] @ self.freedoms)
            losses = np.where(losses > 0, losses / penalties[left].clip(1e-100), losses)
            worst = best_first(penalties[left] == 0, np.round(losses / self._total, 7))[-1]
            effects = np.flatnonzero(holds[left[worst]])
            links = np.linalg.solve(inverse[np.ix_(effects, effects)], inverse[effects])
            weights -= links.T @ weights[effects]
            inverse -= inverse[:, effects] @ links
            holds[:, effects] = False
            gone.append(left[worst])
            left = np.delete(left, worst)
        return np.asarray(self.features[gone[::-1]])

    def without_second_places(self) -> Model:
        """Credit the effects of a feature to a better one that is the same quantity, unless their difference counts."""
        columns, leaders = self.response.columns, dict[int, int]()
        numeric = self.order[np.isin(self.order, self._numeric)]
        values = columns.line_values(numeric)
        is_same = np.abs((values * columns.weights) @ values.T) >= SAME_QUANTITY * columns.data.total_weight
        statistics = (self._own_weights**2).sum(axis=1) / self._inverse.diagonal() / self.noise
        needed = {
            effect.column for effect, size in zip(self.effects, statistics, strict=True) if size > _CLEARLY_NEEDED
        }
        needed |= {j for effect in self.effects if effect.form == "difference" for j in effect.features}
        for better, worse in numeric[np.argwhere(np.triu(is_same, 1))].tolist():
            stays = better in leaders or worse in leaders or worse in needed or columns.penalties[worse] == 0
            if not stays and are_alike_elsewhere(columns.data, better, np.array([worse]))[0]:
                leaders[worse] = better
        if not leaders:
            return self
        credited = [tuple(sorted({leaders.get(j, j) for j in effect.features})) for effect in self.effects]
        return Model(
            self.response, [each._replace(features=own) for each, own in zip(self.effects, credited, strict=True)]
        )


def _losses(holds: Array, inverse: Array, weights: Array) -> Array:
    """The sum of squares that goes with the effects of each row of a mask. They are padded to one number."""
    size = max(holds.sum(axis=1).max(), 1)
    places = np.argsort(~holds, axis=1, kind="stable")[:, :size]
    is_real = np.take_along_axis(holds, places, axis=1)[:, :, None]
    blocks = np.where(is_real & is_real.swapaxes(1, 2), inverse[places[:, :, None], places[:, None, :]], np.eye(size))
    own = weights[places] * is_real
    return np.asarray((own * np.linalg.solve(blocks, own)).sum(axis=(1, 2)))
