"""Compiled passes that keep each feature's nearest neighbours and turn them into edges."""

import numpy as np

from fsframework.base.aliases import Array
from fsframework.runtime.compiling import compiled, inlined


@inlined
def _insert(i: int, j: int, distance: float, distances: Array, neighbors: Array, limits: Array) -> None:
    """Put j into feature i's sorted list, and drop the farthest."""
    place = distances.shape[1] - 1
    while place > 0 and distances[i, place - 1] > distance:
        distances[i, place] = distances[i, place - 1]
        neighbors[i, place] = neighbors[i, place - 1]
        place -= 1
    distances[i, place] = distance
    neighbors[i, place] = j
    limits[i] = distances[i, distances.shape[1] - 1]


@compiled
def offer_tile(
    products: Array,
    first_row: int,
    first_column: int,
    norms: Array,
    distances: Array,
    neighbors: Array,
    limits: Array,
) -> None:
    """Offer every pair in a tile of inner products to both of its features."""
    n_rows, n_columns = products.shape
    column_norms = norms[first_column : first_column + n_columns]
    column_limits = limits[first_column : first_column + n_columns]
    hits = np.zeros(-(-n_columns // 8) * 8, np.uint8)
    words = hits.view(np.uint64)
    for a in range(n_rows):
        i = first_row + a
        norm, limit = norms[i], limits[i]
        # A vectorised pass marks the few pairs that beat either limit, so that most are never branched on.
        any_hit = np.uint8(0)
        for b in range(n_columns):
            distance = norm + column_norms[b] - 2.0 * products[a, b]
            hit = np.uint8((distance < limit) | (distance < column_limits[b]))
            hits[b] = hit
            any_hit |= hit
        if not any_hit:
            continue
        first = a + 1 if first_row == first_column else 0
        for word in range(first // 8, len(words)):
            if words[word]:
                for b in range(max(8 * word, first), 8 * word + 8):
                    if hits[b]:
                        distance = norm + column_norms[b] - 2.0 * products[a, b]
                        if distance < limits[i]:
                            _insert(i, first_column + b, distance, distances, neighbors, limits)
                        if distance < column_limits[b]:
                            _insert(first_column + b, i, distance, distances, neighbors, limits)


@compiled
def merge(other_distances: Array, other_neighbors: Array, distances: Array, neighbors: Array, limits: Array) -> None:
    """Fold another thread's lists into these."""
    for i in range(len(distances)):
        for k in range(distances.shape[1]):
            if other_distances[i, k] < limits[i]:
                _insert(i, other_neighbors[i, k], other_distances[i, k], distances, neighbors, limits)


@compiled
def edges(
    distances: Array, neighbors: Array, norms: Array, features: Array, n_features: int
) -> tuple[Array, Array, Array]:
    """The squared lengths of the symmetric graph's edges, as CSR arrays over all ``n_features``."""
    d, size = distances.shape
    # Keep those strictly nearer than the last. The norm's share covers rounding at a distance of zero.
    cutoffs = np.empty(d)
    for i in range(d):
        cutoffs[i] = distances[i, size - 1] * (1 - 1e-9) - 1e-12 * norms[i]
    sources, targets, lengths = (
        np.empty(2 * d * size, np.int32),
        np.empty(2 * d * size, np.int32),
        np.empty(2 * d * size),
    )
    count = 0
    for i in range(d):
        for k in range(size - 1):
            j, distance = neighbors[i, k], distances[i, k]
            if not distance < cutoffs[i]:
                break
            sources[count], targets[count], lengths[count] = features[i], features[j], max(distance, 0.0)
            sources[count + 1], targets[count + 1], lengths[count + 1] = (
                features[j],
                features[i],
                max(distance, 0.0),
            )
            count += 1 if distance < cutoffs[j] else 2  # j lists i itself if i is within its cutoff
    starts = np.zeros(n_features + 2, np.int32)
    for e in range(count):
        starts[sources[e] + 2] += 1
    for i in range(2, n_features + 2):
        starts[i] += starts[i - 1]
    indices, entries = np.empty(count, np.int32), np.empty(count)
    for e in range(count):
        place = starts[sources[e] + 1]
        indices[place], entries[place] = targets[e], lengths[e]
        starts[sources[e] + 1] += 1
    return starts[:-1], indices, entries
