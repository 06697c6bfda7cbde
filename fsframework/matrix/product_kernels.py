"""The products that BLAS and SciPy are slow at.

BLAS first copies a dense matrix into packed panels, which takes longer than a product with a few columns. SciPy loops
over those columns one by one, and builds the product of two sparse matrices as a sparse one, although it is dense.
"""

from typing import Any, NamedTuple

import numpy as np

from fsframework.base.aliases import Array
from fsframework.runtime.compiling import compiled, inlined
from fsframework.runtime.vectors import lanes, load, store_within, zero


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


@inlined
def _four_double_products(A: Array, first: int, B: Array, c: int, out: Array) -> None:
    """Four rows of A times two vectors of B. That takes fewer loads than eight rows times one vector."""
    j0, j1, j2, j3 = np.uintp(first), np.uintp(first + 1), np.uintp(first + 2), np.uintp(first + 3)
    s0 = s1 = s2 = s3 = t0 = t1 = t2 = t3 = zero(B)
    for i in range(A.shape[1]):
        b, e = load(B, c + i * out.shape[1]), load(B, c + lanes(B) + i * out.shape[1])
        s0, s1, s2, s3 = s0 + b * A[j0, i], s1 + b * A[j1, i], s2 + b * A[j2, i], s3 + b * A[j3, i]
        t0, t1, t2, t3 = t0 + e * A[j0, i], t1 + e * A[j1, i], t2 + e * A[j2, i], t3 + e * A[j3, i]
    j = first
    for left, right in ((s0, t0), (s1, t1), (s2, t2), (s3, t3)):
        store_within(out, (j, c), left)
        store_within(out, (j, c + lanes(B)), right)
        j += 1


@compiled
def along_rows(A: Array, B: Array, out: Array) -> None:
    """``out = A @ B``. B is flat, with `SPARE` entries after its last row."""
    (m, k), r = A.shape, out.shape[1]
    height, gap = (8, 1) if m >= 8 else (1, 0)  # in a short matrix, one row stands for all eight
    in_pairs = (r + lanes(B) - 1) // (2 * lanes(B)) * 2 * lanes(B) * gap  # the columns that go two vectors at a time
    for top in range(0, m, 64):
        for c in range(0, in_pairs, 2 * lanes(B)):
            for first in range(top, min(top + 64, m), 4):
                _four_double_products(A, min(first, m - 4), B, c, out)
        for c in range(in_pairs, r, lanes(B)):
            for first in range(top, min(top + 64, m), height):
                j = min(first, m - height)
                for sums in eight_products(A, j, gap, k, B, c, r):
                    store_within(out, (j, c), sums)
                    j += gap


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
    def of(cls, matrix: Any) -> Compressed:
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


@compiled
def along_lines(lines: Compressed, B: Array, out: Array) -> None:
    """Set ``out`` to a CSR matrix times the padded B."""
    for j in range(len(out)):
        for c in range(0, out.shape[1], lanes(B)):
            store_within(out, (j, c), gather(lines, j, B, c))


@compiled
def lines_by_lines(first: Compressed, second: Compressed, out: Array) -> None:
    """Add the product of two CSR matrices to a dense array."""
    for j in range(len(out)):
        for p in places(first, j):
            entry = first.entries[p]
            for q in places(second, first.indices[p]):
                out[j, np.uintp(second.indices[q])] += entry * second.entries[q]
