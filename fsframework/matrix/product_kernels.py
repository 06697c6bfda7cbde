"""Products of a large matrix with a few columns.

BLAS first copies a dense matrix into packed panels, which takes longer than these products themselves, and SciPy
loops over the few columns one by one. The kernels read the large matrix once, in place.
"""

from typing import Any, NamedTuple

import numpy as np

from fsframework.base.aliases import Array
from fsframework.runtime.compiling import compiled, inlined
from fsframework.runtime.vectors import lanes, load, load_within, store, store_within, zero


@inlined
def eight_products(A: Array, first: int, gap: int, depth: int, B: Array, start: int, stride: int) -> tuple[Any, ...]:
    """Eight rows of A, ``gap`` apart, times the ``depth`` vectors that lie ``stride`` apart in the flat B."""
    j0, j1, j2, j3 = np.uintp(first), np.uintp(first + gap), np.uintp(first + 2 * gap), np.uintp(first + 3 * gap)
    j4, j5, j6, j7 = j0 + np.uintp(4 * gap), j1 + np.uintp(4 * gap), j2 + np.uintp(4 * gap), j3 + np.uintp(4 * gap)
    s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = zero(B)
    for i in range(depth):
        b = load(B, start + i * stride)
        s0, s1, s2, s3 = s0 + b * A[j0, i], s1 + b * A[j1, i], s2 + b * A[j2, i], s3 + b * A[j3, i]
        s4, s5, s6, s7 = s4 + b * A[j4, i], s5 + b * A[j5, i], s6 + b * A[j6, i], s7 + b * A[j7, i]
    return s0, s1, s2, s3, s4, s5, s6, s7


@compiled
def along_rows(A: Array, B: Array, out: Array) -> None:
    """``out = A @ B``. B is flat, with `SPARE` entries after its last row."""
    (m, k), r = A.shape, out.shape[1]
    height, gap = (8, 1) if m >= 8 else (1, 0)  # in a short matrix, one row stands for all eight
    for top in range(0, m, 64):
        for c in range(0, r, lanes(B)):
            for first in range(top, min(top + 64, m), height):
                j = min(first, m - height)
                for sums in eight_products(A, j, gap, k, B, c, r):
                    store_within(out, (j, c), sums)
                    j += gap


@compiled
def across_rows(A: Array, Bt: Array, out: Array) -> None:
    """``out += Bt @ A``, by adding multiples of four rows of A at a time."""
    (n, m), r = A.shape, len(Bt)
    for first in range(0, m, 2048):  # this much of ``out`` stays in the cache
        start, stop = np.uintp(first), np.uintp(min(first + 2048, m))
        for i in range(0, n, 4):
            i1, i2, i3 = min(i + 1, n - 1), min(i + 2, n - 1), min(i + 3, n - 1)
            for c in range(r):
                u0, u1, u2, u3 = Bt[c, i], Bt[c, i1] * (i + 1 < n), Bt[c, i2] * (i + 2 < n), Bt[c, i3] * (i + 3 < n)
                for j in range(start, stop):
                    out[c, j] += u0 * A[i, j] + u1 * A[i1, j] + u2 * A[i2, j] + u3 * A[i3, j]


@compiled
def subtract_outer(matrix: Array, left: Array, right: Array) -> None:
    for i in range(len(left)):
        for j in range(len(right)):
            matrix[i, j] -= left[i] * right[j]


class Compressed(NamedTuple):
    """The rows of a CSR matrix, or the columns of a CSC one. Either is called a line."""

    starts: Array
    indices: Array
    entries: Array

    @classmethod
    def of(cls, matrix: Any) -> "Compressed":
        return cls(matrix.indptr, matrix.indices, matrix.data)


@inlined
def places(lines: Compressed, j: int) -> range:
    """Where line j's entries are. Unsigned indices spare numba's wraparound checks."""
    return range(np.uintp(lines.starts[j]), np.uintp(lines.starts[j + 1]))


@inlined
def gather(lines: Compressed, j: int, rows: Array, c: int) -> Any:
    """Line j times the padded rows, as the vector from column c on."""
    product = zero(rows)
    for p in places(lines, j):
        product = product + load(rows, (lines.indices[p], c)) * lines.entries[p]
    return product


@inlined
def scatter(lines: Compressed, j: int, vector: Any, rows: Array, c: int) -> None:
    """Add the outer product of line j and a vector to the padded rows, from column c on."""
    for p in places(lines, j):
        i = lines.indices[p]
        store(rows, (i, c), load(rows, (i, c)) + vector * lines.entries[p])


@compiled
def along_lines(lines: Compressed, B: Array, out: Array) -> None:
    """Set ``out`` to a CSR matrix times the padded B."""
    for j in range(len(out)):
        for c in range(0, out.shape[1], lanes(B)):
            store_within(out, (j, c), gather(lines, j, B, c))


@compiled
def across_lines(lines: Compressed, B: Array, out: Array) -> None:
    """Add a CSC matrix times B to the padded ``out``."""
    for j in range(len(B)):
        for c in range(0, B.shape[1], lanes(B)):
            scatter(lines, j, load_within(B, (j, c)), out, c)


@compiled
def lines_by_lines(first: Compressed, second: Compressed, out: Array) -> None:
    """Add the product of two CSR matrices to a dense array."""
    for j in range(len(out)):
        for p in places(first, j):
            entry = first.entries[p]
            for q in places(second, first.indices[p]):
                out[j, np.uintp(second.indices[q])] += entry * second.entries[q]
