"""What the targets say about the hidden values."""

import numpy as np

from fsframework import Array, Data
from fsframework.extend import clipped
from fsframework_plugins.models.spike_slab.latent_kernels import Orders
from fsframework_plugins.models.targets import normal_scores

_REFLECTIONS = 4
_FAR_OUT = 2.5  # a z-score that a clipped cell exceeds
_ENTRIES_AT_ONCE = 1 << 22


def outcomes_of(data: Data) -> Array:
    """Columns whose order is all that counts. For survival, the times and then whether they are censored."""
    if data.targets.time is not None:
        return np.column_stack([data.targets.time, data.targets.Y[:, 0] == 0])
    if data.task == "classes":
        return np.asarray(data.Y.argmax(axis=1)[:, None])
    return np.asarray(data.Y[:, np.ptp(data.Y, axis=0) > 0])


def _spoilt_rows(data: Data) -> Array:
    """A mask of the rows with a wild target and a wild feature. A failed sample must not link the two."""
    is_spoilt = np.zeros(data.n_samples, dtype=bool)
    if data.task == "regression" and len(rows := np.flatnonzero((clipped(data.Y, None) != data.Y).any(axis=1))):
        sizes = np.abs(data.centered()[0].rows(rows).toarray()) * np.sqrt(data.total_weight)
        suspects = np.flatnonzero((sizes > _FAR_OUT * np.sqrt(data.squared_norms(centered=True))).any(axis=0))
        step = max(_ENTRIES_AT_ONCE // data.n_samples, 1)
        for start in range(0, len(suspects), step):
            values = data.features.dense_columns(suspects[start : start + step])
            is_spoilt[rows] |= (clipped(values, None) != values)[rows].any(axis=1)
    return is_spoilt


def orders_of(data: Data, rows: Array, has_levels: bool) -> tuple[Orders, Array]:
    """For some rows. Also hidden values that agree with them."""
    n, outcomes, is_spoilt = len(rows), outcomes_of(data)[rows], _spoilt_rows(data)[rows]
    is_censored, classes = np.zeros(n, dtype=bool), np.empty(0, dtype=np.intp)
    if data.task == "survival":  # a censored row outlives the events of its own time
        is_censored = outcomes[:, 1] > 0
        outcomes = (2 * np.unique(outcomes[:, 0], return_inverse=True)[1] + is_censored)[:, None]
    rising = np.ascontiguousarray(outcomes.T.argsort(axis=1, kind="stable"))
    in_order = np.take_along_axis(outcomes.T, rising, axis=1)
    ends = np.array([np.searchsorted(each, each, side="right") for each in in_order])
    if data.task == "classes" and data.n_targets > 2:
        classes = np.ascontiguousarray(outcomes[:, 0])
        outcomes = classes[:, None] == np.arange(data.n_targets)
    is_open_ended = (outcomes == outcomes.min(axis=0)) | (outcomes == outcomes.max(axis=0)) | is_censored[:, None]
    n_reflections = _REFLECTIONS if is_open_ended.mean() > 0.5 and not has_levels else 0
    start = np.ascontiguousarray(normal_scores(outcomes, np.ones(n)).T)
    return Orders(rising, ends, is_censored, is_spoilt, classes, n_reflections), start
