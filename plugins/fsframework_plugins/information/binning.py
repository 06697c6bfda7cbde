"""Turn features into a few codes each, stored sparsely."""

from collections.abc import Iterator
from typing import Annotated

import numpy as np
from annotated_types import Ge, Le

from fsframework import Array, Data
from fsframework_plugins.information.codes import Codes

type Bins = Annotated[int, Ge(2), Le(255)]
_BLOCK = 1 << 20
_DIGITS = 10


def _column_blocks(data: Data) -> Iterator[tuple[Array, Array | None, Array]]:
    """Blocks of columns as CSC arrays. Full columns need no row indices."""
    if data.X.is_sparse:
        thin = data.compact
        yield thin.indptr.astype(np.intp), thin.indices.astype(np.uint32), thin.data
        return
    n, step = data.n_samples, max(_BLOCK // data.n_samples, 16)
    for start in range(0, data.n_features, step):
        columns = slice(start, start + step)
        # Values that are equal but for the rounding of their adjustment must share a code.
        if data.is_adjusted:
            values = data.X.columns(columns).toarray(copy=False).round(_DIGITS)
        else:
            values = data.features.dense_columns(columns)
        block = np.array(values.T, dtype=float, order="C")
        yield n * np.arange(len(block) + 1), None, block.ravel()


def binned(data: Data, bins: int) -> Codes:
    """A feature with at most ``bins`` distinct values keeps them as codes. Any other gets equal-width bins."""

    def build() -> Codes:
        from fsframework_plugins.information.count_kernels import encode

        # A copy lets go of the room that the kernel has not filled.
        parts = [list(map(np.copy, encode(*block, data.n_samples, bins))) for block in _column_blocks(data)]
        counts, rows, codes, levels = (np.concatenate(part) for part in zip(*parts, strict=True))
        return Codes(np.r_[0, np.cumsum(counts)].view(np.uintp), rows, codes, levels, data.n_samples)

    return data.cached(("binned", bins), build)


def entropy_table(n: int) -> Array:
    """``c ln c`` for every count up to n."""
    counts = np.arange(n + 1.0)
    return np.asarray(counts * np.log(np.maximum(counts, 1.0)))
