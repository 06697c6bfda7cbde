"""What happens to each column of a stored array on its way to float64. Every field has an entry for each column."""

from typing import NamedTuple

import numpy as np

from fsframework.base.aliases import Array


class Rules(NamedTuple):
    """A column reads the stored column ``source``. An empty cell reads as the fill, and any other is clipped."""

    sources: Array
    fills: Array
    lows: Array
    highs: Array

    @classmethod
    def plain(cls, d: int) -> Rules:
        return cls(np.arange(d), np.full(d, np.nan), np.full(d, -np.inf), np.full(d, np.inf))

    def of(self, columns: Array | slice) -> Rules:
        return Rules(*(np.ascontiguousarray(field[columns]) for field in self))


class Scaling(NamedTuple):
    """``(x - origin) * scale - offset``. An origin near the values keeps their digits."""

    origins: Array
    scales: Array
    offsets: Array

    @classmethod
    def plain(cls, d: int) -> Scaling:
        return cls(np.zeros(d), np.ones(d), np.zeros(d))

    def of(self, columns: Array | slice) -> Scaling:
        return Scaling(*(np.ascontiguousarray(field[columns]) for field in self))

    def times(self, factors: Array) -> Scaling:
        return Scaling(self.origins, self.scales * factors, self.offsets * factors)

    def minus(self, offsets: Array) -> Scaling:
        """A column that is still as it was stored takes the offset as its origin."""
        is_as_stored = (self.origins == 0) & (self.scales == 1) & (self.offsets == 0)
        origins = np.where(is_as_stored, offsets, self.origins)
        return Scaling(origins, self.scales, np.where(is_as_stored, 0.0, self.offsets + offsets))
