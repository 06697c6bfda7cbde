"""Binned features, stored sparsely."""

from typing import NamedTuple

import numpy as np

from fsframework import Array


class Codes(NamedTuple):
    """The codes of each feature, as CSC arrays. Code 0 is the usual one, and is not stored."""

    starts: Array
    rows: Array
    codes: Array
    levels: Array
    n_rows: int

    def column(self, j: int) -> Array:
        """One feature's code in every row."""
        column, stored = np.zeros(self.n_rows, np.uint8), slice(self.starts[j], self.starts[j + 1])
        column[self.rows[stored]] = self.codes[stored]
        return column

    def on_rows(self, rows: Array) -> Codes:
        """The same codes on some of the rows, which must be sorted."""
        if len(rows) == self.n_rows:
            return self
        places = np.full(self.n_rows, -1)
        places[rows] = np.arange(len(rows))
        moved = places[self.rows]
        kept = np.flatnonzero(moved >= 0)
        starts = np.searchsorted(kept, self.starts.view(np.intp)).view(np.uintp)
        return Codes(starts, moved[kept].astype(np.uint32), self.codes[kept], self.levels, len(rows))
