"""Features that measure nearly the same thing as a better one."""

import numpy as np

from fsframework import Array, Data

NEAR_COPY = 0.95  # the correlation from which a feature is named as a near-copy of another
SAME_QUANTITY = 0.995  # and that from which it takes no second place
_ALIKE_ELSEWHERE, _VARIED = 0.5, 3  # a correlation, and a number of values
_AT_ONCE, _SPARE = 128, 8


def without_second_places(data: Data, order: Array, n_standing: int, n_wanted: int) -> tuple[Array, dict[int, Array]]:
    """Move each feature that is the same quantity as an earlier one to the end of an order.

    The first ``n_standing`` stay. That goes on until at least ``n_wanted`` features have a place. Also returns
    the near-copies of those, nearest first.
    """
    is_moved, copies, done = np.zeros(len(data.choices), dtype=bool), dict[int, Array](), 0
    is_movable = np.ones(len(data.choices), dtype=bool)
    is_movable[order[:n_standing]] = False
    while done < len(order) and len(copies) < n_wanted:
        ahead = done + np.flatnonzero(~is_moved[order[done:]])[: min(n_wanted - len(copies) + _SPARE, _AT_ONCE)]
        if not len(ahead):
            break
        for feature, likeness in zip(order[ahead].tolist(), likenesses(data, order[ahead]), strict=True):
            if not is_moved[feature] and len(copies) < n_wanted:
                is_movable[feature], likeness[feature] = False, 0.0
                near = np.flatnonzero(likeness >= NEAR_COPY)
                near = near[are_alike_elsewhere(data, feature, near)]
                copies[feature] = near[np.argsort(-likeness[near].round(9), kind="stable")]
                is_moved[near] |= is_movable[near] & (likeness[near] >= SAME_QUANTITY)
        done = ahead[-1] + 1
    return order[np.argsort(is_moved[order], kind="stable")], copies


def are_alike_elsewhere(data: Data, feature: int, others: Array) -> Array:
    """Whether some features also resemble one where it does not have its commonest value.

    A code such as -999, in the same rows of several columns, makes them correlate whatever else they hold.
    """
    everything = np.ones(len(others), dtype=bool)
    if not len(others):
        return everything
    own = data.features.dense_columns(np.array([feature]))[:, 0]
    values, counts = np.unique(own, return_counts=True)
    if counts.max() == 1 or len(values) < _VARIED:
        return everything
    rows = own != values[counts.argmax()]
    cells = data.X.columns(np.r_[feature, others]).toarray(copy=False)[rows]
    cells = cells - cells.mean(axis=0)
    norms = np.linalg.norm(cells, axis=0)
    return np.asarray(np.abs(cells[:, 0] @ cells[:, 1:]) >= _ALIKE_ELSEWHERE * norms[0] * norms[1:])


def likenesses(data: Data, features: Array) -> Array:
    """The size of each feature's correlation with each of some, as rows.

    Two categories are as alike as the worst match for a level of either. The marks of empty cells do not count.
    """
    X, n_features = data.centered()[0], len(data.choices)
    owners = data.choices.holding(np.arange(data.n_features))
    counts = np.arange(data.n_features) < n_features
    is_level = (data.encoding is not None and data.encoding.is_level) & (data.choices.sizes[owners] > 1)
    counts |= is_level
    own = np.r_[features, n_features + np.flatnonzero((np.isin(owners, features) & counts)[n_features:])]
    norms = np.sqrt(np.where(data.features.varies, data.squared_norms(centered=True), np.inf))
    some = X.columns(own)
    some = some if data.sample_weight is None else some.scaled(data.sample_weight[:, None])
    correlations = some.scaled(1 / norms[None, own]).T @ X
    np.abs(correlations, out=correlations)
    correlations *= 1 / norms
    result = correlations[: len(features), :n_features]
    if is_level.any():
        result = result.copy()
        is_category = is_level[:n_features]
        result[:, is_category] = 0.0
        for place in np.flatnonzero(is_category[features]):
            matches = correlations[owners[own] == features[place]]
            of_theirs = -data.choices.largest(-np.where(counts, matches.max(axis=0), 1.0))
            result[place] = 0.0
            for other in np.flatnonzero(is_category & (of_theirs >= NEAR_COPY)):
                result[place, other] = min(of_theirs[other], matches[:, owners == other].max(axis=1).min())
    return np.asarray(result)
