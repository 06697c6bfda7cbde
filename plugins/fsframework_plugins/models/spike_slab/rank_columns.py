"""A second column for each skewed feature, since its effect may be straight in its logarithm and not in its values.

Without it, the features that correlate with the skewed one would be claimed for the bend.
"""

from typing import Any

import numpy as np

from fsframework import Array
from fsframework_plugins.models.targets import normal_scores

_SKEWED = 0.7
_ALIKE = 0.98  # the correlation from which the second column adds nothing
_ENTRIES_AT_ONCE = 1 << 20


def rank_columns(columns: Any, is_open: Array) -> tuple[Any, Array]:
    """The normal scores of some of the rows of a dense or sparse array, stored likewise, and the positions of those."""
    from scipy import sparse

    (d, n), is_dense = columns.shape, isinstance(columns, np.ndarray)
    columns = columns if is_dense else sparse.csr_array(columns)
    blocks, positions, step = [], [], max(_ENTRIES_AT_ONCE // n, 1)
    for start in range(0, d, step):
        values = columns[start : start + step] if is_dense else columns[start : start + step].toarray()
        scaled = _z_scores(values)
        skews = np.einsum("ij,ij,ij->i", scaled, scaled, scaled) / n
        skewed = np.flatnonzero(is_open[start : start + step] & (np.abs(skews) > _SKEWED))
        scores = normal_scores(values[skewed].T, np.ones(n)).T
        differs = np.einsum("ij,ij->i", _z_scores(scores), scaled[skewed]) < _ALIKE * n
        scores, skewed = scores[differs], skewed[differs]
        if not is_dense:  # zeros stay zeros
            scores = sparse.csr_array(
                scores - scores[np.arange(len(skewed)), np.abs(values[skewed]).argmin(axis=1), None]
            )
        blocks.append(scores)
        positions.append(start + skewed)
    return (np.vstack if is_dense else sparse.vstack)(blocks), np.concatenate(positions)


def _z_scores(rows: Array) -> Array:
    centered = rows - rows.mean(axis=1, keepdims=True)
    centered /= np.sqrt(np.einsum("ij,ij->i", centered, centered) / rows.shape[1]).clip(1e-300)[:, None]
    return np.asarray(centered)
