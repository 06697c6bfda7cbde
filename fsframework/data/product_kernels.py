"""Products of a large dense matrix with a few columns.

BLAS first copies the large matrix into packed panels, which takes longer than these products themselves. The
kernels read it once, in place.
"""

import numpy as np

from fsframework.aliases import Array
from fsframework.runtime.compiling import compiled


@compiled
def along_rows(A: Array, Bt: Array, out: Array) -> None:
    """``out = Bt @ A.T``, by inner products of four rows of A with two rows of Bt at a time."""
    (m, n), r = A.shape, len(Bt)
    for j in range(0, m, 4):
        j1, j2, j3 = min(j + 1, m - 1), min(j + 2, m - 1), min(j + 3, m - 1)
        for c in range(0, r, 2):
            c1 = min(c + 1, r - 1)
            s0 = s1 = s2 = s3 = t0 = t1 = t2 = t3 = 0.0
            for i in range(n):
                a0, a1, a2, a3, u, v = A[j, i], A[j1, i], A[j2, i], A[j3, i], Bt[c, i], Bt[c1, i]
                s0, s1, s2, s3 = s0 + a0 * u, s1 + a1 * u, s2 + a2 * u, s3 + a3 * u
                t0, t1, t2, t3 = t0 + a0 * v, t1 + a1 * v, t2 + a2 * v, t3 + a3 * v
            out[c, j], out[c, j1], out[c, j2], out[c, j3] = s0, s1, s2, s3
            out[c1, j], out[c1, j1], out[c1, j2], out[c1, j3] = t0, t1, t2, t3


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
