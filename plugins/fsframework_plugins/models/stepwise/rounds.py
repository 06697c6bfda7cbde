"""A model as it stands in one round of the search, what an effect must pay to enter it, and the lines that might."""

from typing import Any

import numpy as np

from fsframework import Array
from fsframework.extend import best_first
from fsframework_plugins.models.stepwise.effects import Columns, Effect, features_of
from fsframework_plugins.models.stepwise.moves import DEPENDENT, swap_statistics
from fsframework_plugins.models.stepwise.responses import Response, gram

# How often a line, and each other kind of effect, would enter a model of pure noise.
_CHANCE_OF_A_LINE, _CHANCE_OF_ANOTHER = 0.08, 0.03
_FEATURES_TO_DOUBLE_IT = 4
_LOOSEST = 0.05  # the p-value that an effect must beat even if it has no rivals
_MOST_LINES = 64
_MOST_SCREENED = 3
_ALIKE = 0.9  # a column of which the model leaves more than this is no substitute for any effect
_PROMISING = 0.6  # of the price; a line may become worth it once others have entered


class Round:
    """Fits the effects, and measures every column's line against that fit.

    Attributes
    ----------
    design : ndarray
        The fixed columns and then the effects, as rows.
    is_found : ndarray
        A mask of the features that are kept or have an effect.
    strengths : ndarray
        The chi-squared statistic that each effect would take with it.
    statistics : ndarray
        That which each column's line would add.
    substitutes : ndarray
        The columns whose line would do better in place of some effect.
    """

    def __init__(self, columns: Columns, response: Response, effects: list[Effect]) -> None:
        self.columns, self.effects, n_fixed = columns, effects, len(response.fixed)
        self.design = design = np.array([*response.fixed, *(effect.values for effect in effects)])
        self.fit = fit = response.fit(design)
        self.is_found = np.zeros(len(columns.data.choices), dtype=bool)
        self.is_found[features_of(effects)] = True
        self.is_found[columns.owners[columns.data.keep]] = True
        self.n_found = int(self.is_found.sum())

        inverse = np.linalg.inv(gram(design, fit.curvatures, fit.ridge))
        weights, inverses = (inverse @ (design @ fit.working))[n_fixed:], inverse.diagonal()[n_fixed:]
        self.strengths = (weights**2).sum(axis=1) / inverses
        products = columns.X.T @ np.vstack([design * fit.curvatures, fit.pulls.T]).T
        overlaps, pulls = products[:, : len(design)].T, products[:, len(design) :]
        links, self.norms = inverse @ overlaps, columns.squared_norms(fit.curvatures)
        variances = self.norms - np.einsum("ij,ij->j", overlaps, links)
        least = np.where(columns.is_open & ~columns.is_level, DEPENDENT * self.norms, np.inf)
        least[[effect.column for effect in effects if effect.column >= 0]] = np.inf
        self.statistics = np.einsum("ij,ij->i", pulls, pulls) / np.where(variances > least, variances, np.inf)
        alike = np.flatnonzero((variances < _ALIKE * self.norms) & (variances > least))
        swaps = swap_statistics(weights, inverses, links[n_fixed:, alike], pulls[alike], variances[alike], least[alike])
        self.substitutes = alike[swaps.argmax(axis=1)[swaps.max(axis=1) > self.strengths]] if len(alike) else alike

    def most_promising(self, among: Array, count: int) -> Array:
        """Some of the columns of a mask: those of found features, and then those whose lines would add most."""
        some = np.flatnonzero(among)
        return np.asarray(some[best_first(self.is_found[self.columns.owners[some]], self.statistics[some])[:count]])

    def screened(self) -> tuple[Array, float]:
        """The pulls of the few targets that a costly screen looks at, and the share of a price that they must reach."""
        pulls = self.fit.pulls[:, :_MOST_SCREENED]
        return pulls, min(pulls.shape[1] / self.fit.n_targets, 1.0)

    def price(self, n_rivals: Any, freedom: Any = 1, is_line: Any = False) -> Array:
        """The chi-squared statistic to beat. It falls as features are found, since that is evidence of more."""
        from scipy.special import chdtri

        chance = np.where(is_line, _CHANCE_OF_A_LINE, _CHANCE_OF_ANOTHER) * (1 + self.n_found / _FEATURES_TO_DOUBLE_IT)
        return np.asarray(chdtri(freedom * self.fit.n_targets, np.minimum(chance / n_rivals, _LOOSEST)))


def propose_lines(now: Round) -> list[Effect]:
    """The lines that would add most, or would replace an effect."""
    columns = now.columns
    prices = now.price(columns.n_open, is_line=True) * columns.surcharges[columns.owners]
    promising = np.flatnonzero(now.statistics > _PROMISING * prices)
    return columns.lines(np.union1d(promising[best_first(now.statistics[promising])[:_MOST_LINES]], now.substitutes))
