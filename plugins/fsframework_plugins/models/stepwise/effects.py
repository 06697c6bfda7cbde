"""An effect is one column of a model. It must explain more than chance would give the best of its rivals."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fsframework import Array, Data, Matrix

_ROWS_IN_CACHE = 1024
_ENTRIES_AT_ONCE, _FEWEST_AT_ONCE = 1 << 18, 8


class Effect(NamedTuple):
    """A function of one feature, or a product of such functions.

    Attributes
    ----------
    form : str
        "line", "curve", "step", "levels", "level", "difference" or "product".
    features : tuple of int
        Positions in ``data.choices``.
    values : ndarray of shape (n,)
        Adjusted, with a mean of 0 and a variance of 1.
    n_rivals : float
        The number of effects among which it was the best.
    freedom : int
        The number of parameters that went into its values.
    column : int
        For a line, the column of X.
    price : float
        The chi-squared statistic that it had to beat.
    """

    form: str
    features: tuple[int, ...]
    values: Array
    n_rivals: float
    freedom: int = 1
    column: int = -1
    price: float = 0.0


def features_of(effects: list[Effect]) -> Array:
    return np.array(sorted({j for effect in effects for j in effect.features}), dtype=np.intp)


@dataclass(frozen=True, eq=False)
class Columns:
    """Tamed data as the search sees them."""

    data: Data

    @cached_property
    def X(self) -> Matrix:
        """Centred and adjusted."""
        return self.data.adjusted().centered()[0]

    @property
    def weights(self) -> Array:
        return self.data.weights_or_ones

    @cached_property
    def owners(self) -> Array:
        """The feature of each column."""
        return self.data.choices.holding(np.arange(self.data.n_features))

    @cached_property
    def penalties(self) -> Array:
        """The square of each feature's penalty weight, in units of a usual one."""
        if self.data.penalty_weights is None:
            return np.ones(len(self.data.choices))
        given = self.data.choices.largest(self.data.penalty_weights)
        is_plain = (given > 0) & np.isfinite(given)
        relative = given / (np.median(given[is_plain]) if is_plain.any() else 1.0)
        return np.where(np.isinf(given), np.inf, relative.clip(max=1e100) ** 2)

    @cached_property
    def surcharges(self) -> Array:
        """The factor on the price of each feature's effects. A low penalty weight does not make noise an effect."""
        return np.asarray(self.penalties.clip(1.0, 1e100))

    @cached_property
    def is_factor(self) -> Array:
        """A mask of the columns that may enter a product. Kept ones may."""
        return np.asarray(self.data.usable & np.isfinite(self.penalties)[self.owners])

    @cached_property
    def is_open(self) -> Array:
        """A mask of the columns that may have effects of their own."""
        is_open = self.is_factor.copy()
        is_open[self.data.keep] = False
        return is_open

    @cached_property
    def is_level(self) -> Array:
        """A mask of the columns of the categories that have several."""
        blocks = self.data.blocks
        return np.zeros(self.data.n_features, dtype=bool) if blocks is None else blocks.categories >= 0

    @cached_property
    def n_open(self) -> int:
        """The number of features that may have effects of their own, and at least 1."""
        return max(int(self.data.choices.largest(self.is_open).sum()), 1)

    def squared_norms(self, weights: Array) -> Array:
        is_usual = weights is self.weights
        return self.data.adjusted().squared_norms(centered=True) if is_usual else self.X.squared_norms(weights)

    def centered(self, values: Array) -> Array:
        """Some columns without their means, and without what the covariates and the kept features explain."""
        values = values - self.weights @ values / self.data.total_weight
        adjustment = self.data.adjustment
        return values if adjustment is None else adjustment.residuals(Matrix(values), slice(0)).toarray(copy=False)

    def standard(self, values: Array) -> Array:
        """`centered`, with a variance of 1. A column of which nothing is left is zero."""
        before, values = self.weights @ values**2, self.centered(values)
        after = self.weights @ values**2
        return np.asarray(values * np.sqrt(self.data.total_weight / np.where(after > 1e-12 * before, after, np.inf)))

    def line_values(self, columns: Array) -> Array:
        """Some columns of X with a variance of 1, as rows."""
        scales = np.sqrt(self.squared_norms(self.weights)[columns] / self.data.total_weight)
        rows = np.empty((len(columns), self.data.n_samples))
        for some in self.chunks(len(columns)):
            own = columns[some]
            is_run = len(own) > 1 and (np.diff(own) == 1).all()  # which can be read in place
            values = self.X.columns(slice(own[0], own[-1] + 1) if is_run else own).toarray(copy=False)
            for start in range(0, len(values), _ROWS_IN_CACHE):
                stretch = slice(start, start + _ROWS_IN_CACHE)
                np.divide(values[stretch].T, scales[some, None], out=rows[some, stretch])
        return rows

    def chunks(self, size: int) -> Iterator[slice]:
        """Cut a number of columns into runs that are small enough to copy."""
        step = max(_ENTRIES_AT_ONCE // self.data.n_samples, _FEWEST_AT_ONCE)
        return (slice(start, min(start + step, size)) for start in range(0, size, step))

    def lines(self, columns: Array) -> list[Effect]:
        return [
            Effect("line", (int(self.owners[j]),), values, self.n_open, column=int(j))
            for j, values in zip(columns, self.line_values(columns), strict=True)
        ]

    def product(self, features: Any, values: Array, n_rivals: float) -> Effect:
        return Effect("product", tuple(sorted({*map(int, features)})), self.standard(values[:, None])[:, 0], n_rivals)
