"""Compiled passes over tiles of affinities. A fixed width lets the inner loops unroll into vector code."""

import numpy as np

from fsframework import Array, compiled, vector_exp

WIDTH = 64


@compiled
def sparse_product(
    starts: Array,
    indices: Array,
    entries: Array,
    first: int,
    positions: Array,
    panel: Array,
    out: Array,
    accumulate: bool,
) -> None:
    """Multiply CSR rows, from ``first`` on, by a panel. Column j meets the panel's row ``positions[j]``, if any."""
    rows, factors = np.empty(len(panel) + 4, np.uintp), np.empty(len(panel) + 4)
    for i in range(len(out)):
        count = 0
        for p in range(starts[first + i], starts[first + i + 1]):
            position = positions[indices[p]]
            rows[count], factors[count] = position, entries[p]
            count += position >= 0
        for k in range(count, count + 4):
            rows[k], factors[k] = 0, 0.0
        for k in range(0, count if accumulate else max(count, 1), 4):
            a, b, e, f = rows[k], rows[k + 1], rows[k + 2], rows[k + 3]
            u, v, w, x = factors[k], factors[k + 1], factors[k + 2], factors[k + 3]
            keep = accumulate or k > 0
            for c in range(WIDTH):
                part = u * panel[a, c] + v * panel[b, c] + w * panel[e, c] + x * panel[f, c]
                out[i, c] = out[i, c] + part if keep else part


@compiled
def affinities(tile: Array, norms: Array, shifts: Array, inverse_bandwidth: float, offset: int, largest: Array) -> None:
    """Turn inner products into affinities, and keep each column's ``largest`` exponent.

    Row ``offset + c`` and column c are one instance, which gets no weight.
    """
    for c in range(WIDTH):
        if 0 <= offset + c < len(tile):
            tile[offset + c, c] = -np.inf
    for i in range(len(tile)):
        norm = norms[i]
        for c in range(WIDTH):
            exponent = (2.0 * tile[i, c] - norm) * inverse_bandwidth - shifts[c]
            tile[i, c] = exponent
            largest[c] = exponent if exponent > largest[c] else largest[c]
    flat = tile.ravel()
    for i in range(len(flat)):
        flat[i] = vector_exp(flat[i])


@compiled
def label_terms(starts: Array, labels: Array, first: int, F: Array, mixed: Array, plain: Array) -> Array:
    """``y' plain y - 2 y' mixed f`` for each row f of F, with y the 0/1 CSR rows from ``first`` on.

    Only the upper triangle of ``plain`` is read.
    """
    terms = np.empty(len(F))
    for i in range(len(F)):
        own, total = labels[starts[first + i] : starts[first + i + 1]], 0.0
        for a in own:
            for b in own:
                total += plain[min(a, b), max(a, b)]
            for c in range(F.shape[1]):
                total -= 2.0 * mixed[a, c] * F[i, c]
        terms[i] = total
    return terms
