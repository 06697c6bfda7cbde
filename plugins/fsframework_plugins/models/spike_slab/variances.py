"""The variances of the model, which a chain draws between its sweeps."""

import numpy as np

from fsframework import Array
from fsframework_plugins.models.spike_slab.design import Design
from fsframework_plugins.models.spike_slab.sweep_kernels import WILD_VARIANCE, Rows, subtract_levels

# Variances are in units of the noise's. The priors of the effects' are worth four coefficients of these variances.
_PRIOR_FREEDOM, _USUAL_EFFECT, _USUAL_FIXED_EFFECT = 4, 0.1, 1.0
_LARGEST = 100.0  # where the features fit the order exactly, a variance would grow without end
_WILD_PRIOR, _MOST_WILD_ODDS = (1, 20), 0.3  # wild and other rows
_OF_LEVELS = np.geomspace(0.01, _LARGEST, 41)


class Variances:
    """Of the effects, of the levels and of the noise, and how many rows are wild."""

    def __init__(self, design: Design) -> None:
        from scipy.linalg import helmert

        n_targets, n = design.start.shape
        self._are_classes, self._n_fixed = bool(len(design.orders.classes)), len(design.fixed)
        whitening = np.ascontiguousarray(helmert(n_targets).T if self._are_classes else np.eye(n_targets))
        self._basis, self._n_spoilt = design.levels.basis(n), int(design.orders.is_spoilt.sum())
        shifts, shrinkage = np.zeros((whitening.shape[1], n)), design.levels.sizes / (1 + design.levels.sizes)
        self.rows = Rows(design.start.copy(), whitening, shifts, design.levels, shrinkage)
        self.of_effects, self.of_fixed_effects = _USUAL_EFFECT, _USUAL_FIXED_EFFECT
        self.wild_odds = _WILD_PRIOR[0] / _WILD_PRIOR[1]

    @property
    def shares_of_levels(self) -> Array:
        """For each kind of direction, how much of a vector's part in it the levels take, on average."""
        kinds = self.rows.levels.kinds
        return np.asarray(np.bincount(kinds, self.rows.shrinkage, 2) / np.bincount(kinds, minlength=2).clip(1))

    def precisions(self, n_columns: int) -> Array:
        """Of the coefficients of some columns, of which the fixed ones come first."""
        precisions = np.full(n_columns, 1 / self.of_effects)
        precisions[: self._n_fixed] = 1 / self.of_fixed_effects
        return precisions

    def targets(self) -> Array:
        """What the columns have to explain, r x n."""
        return np.asarray(self.rows.whitening.T @ self.rows.latent - self.rows.shifts)

    def weighted(self, vectors: Array) -> Array:
        """Some vectors times the inverse covariance of the rows."""
        if len(self.rows.shrinkage):
            subtract_levels(vectors := vectors.copy(), self.rows, None)
        return vectors

    def draw_for_effects(self, coefficients: Array, random: np.random.Generator) -> None:
        self.of_fixed_effects = _draw_variance(coefficients[:, : self._n_fixed], _USUAL_FIXED_EFFECT, random)
        self.of_effects = _draw_variance(coefficients[:, self._n_fixed :], _USUAL_EFFECT, random)

    def draw_for_rows(self, coefficients: Array, members: Array, random: np.random.Generator) -> None:
        latent, _, shifts, _, _ = self.rows
        (r, n), n_wild = shifts.shape, np.count_nonzero(shifts[0])
        odds = random.gamma(_WILD_PRIOR[0] + n_wild - self._n_spoilt) / random.gamma(_WILD_PRIOR[1] + n - n_wild)
        self.wild_odds = min(max(odds, 1e-12), _MOST_WILD_ODDS)
        if len(self.rows.shrinkage):
            self._draw_for_levels(self.targets() - coefficients @ members, random)
        if self._are_classes:
            latent -= latent.mean(axis=0)  # only the differences between a row's classes count
        elif r > 1:
            residuals = self.targets() - coefficients @ members
            scatter = self.weighted(residuals) @ residuals.T + shifts @ shifts.T / WILD_VARIANCE
            scatter += (coefficients * self.precisions(len(members))) @ coefficients.T
            self._draw_whitening(scatter, n + n_wild + len(members), random)

    def _draw_for_levels(self, residuals: Array, random: np.random.Generator) -> None:
        """From a grid, on which all values are equally likely beforehand."""
        squares, levels = ((self._basis @ residuals.T) ** 2).sum(axis=1), self.rows.levels
        spreads = 1 + np.outer(_OF_LEVELS, levels.sizes)
        shrinkage = 1 - 1 / spreads
        likelihoods = (shrinkage * squares - len(residuals) * np.log(spreads)) / 2
        for is_of_kind in (levels.kinds == 0, levels.kinds == 1):
            drawn = np.argmax(likelihoods @ is_of_kind + random.gumbel(size=len(likelihoods)))
            self.rows.shrinkage[is_of_kind] = shrinkage[drawn, is_of_kind]

    def _draw_whitening(self, scatter: Array, freedom: int, random: np.random.Generator) -> None:
        """The precision of the noise among several targets, by Bartlett's decomposition of a Wishart matrix."""
        whitening, shifts, r = self.rows.whitening, self.rows.shifts, len(scatter)
        prior_freedom = r + 2
        triangle = np.tril(random.standard_normal((r, r)), -1)
        triangle += np.diag(np.sqrt(random.chisquare(prior_freedom + freedom - np.arange(r))))
        root = np.linalg.cholesky(scatter + prior_freedom * whitening.T @ whitening)
        change = np.linalg.solve(root.T, triangle)
        whitening[:], shifts[:] = whitening @ change, change.T @ shifts


def _draw_variance(coefficients: Array, usual: float, random: np.random.Generator) -> float:
    squares = _PRIOR_FREEDOM * usual + np.vdot(coefficients, coefficients)
    return float(min(squares / random.chisquare(_PRIOR_FREEDOM + coefficients.size), _LARGEST))
