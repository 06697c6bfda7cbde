"""Turn features into a few codes each, stored sparsely."""

from collections.abc import Iterator
from typing import Annotated, NamedTuple, TypeAlias

import numpy as np
from annotated_types import Ge, Le

from fsframework import Array, Data

Bins: TypeAlias = Annotated[int, Ge(2), Le(255)]
_BLOCK = 1 << 20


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

    def on_rows(self, rows: Array) -> "Codes":
        """The same codes on some of the rows, which must be sorted."""
        if len(rows) == self.n_rows:
            return self
        places = np.full(self.n_rows, -1)
        places[rows] = np.arange(len(rows))
        moved = places[self.rows]
        kept = np.flatnonzero(moved >= 0)
        starts = np.searchsorted(kept, self.starts.view(np.intp)).view(np.uintp)
        return Codes(starts, moved[kept].astype(np.uint32), self.codes[kept], self.levels, len(rows))


def _column_blocks(data: Data) -> Iterator[tuple[Array, Array | None, Array]]:
    """Blocks of columns as CSC arrays. Full columns need no row indices."""
    if data.X.is_sparse:
        thin = data.compact
        yield thin.indptr.astype(np.intp), thin.indices.astype(np.uint32), thin.data
        return
    n, step = data.n_samples, max(_BLOCK // data.n_samples, 16)
    for start in range(0, data.n_features, step):
        block = np.array(data.raw[:, start : start + step].T, dtype=float, order="C")
        yield n * np.arange(len(block) + 1), None, block.ravel()


def binned(data: Data, bins: int) -> Codes:
    """A feature with at most ``bins`` distinct values keeps them as codes. Any other gets equal-width bins."""

    def build() -> Codes:
        from fsframework_plugins.information.count_kernels import encode

        parts = [encode(*block, data.n_samples, bins) for block in _column_blocks(data)]
        counts, rows, codes, levels = (np.concatenate(part) for part in zip(*parts, strict=True))
        return Codes(np.r_[0, np.cumsum(counts)].view(np.uintp), rows, codes, levels, data.n_samples)

    return data.cached(("binned", bins), build)


def entropy_table(n: int) -> Array:
    """``c ln c`` for every count up to n."""
    counts = np.arange(n + 1.0)
    return np.asarray(counts * np.log(np.maximum(counts, 1.0)))
