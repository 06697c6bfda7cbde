"""Choose who multiplies two matrices: our kernels, BLAS or SciPy. The result is always a dense array."""

from typing import Any

import numpy as np

from fsframework.base.aliases import Array
from fsframework.matrix.storage import is_sparse
from fsframework.runtime.padding import SPARE, padded, padded_zeros
from fsframework.runtime.threads import large_product, thread_count

_WORTH_A_KERNEL = 50_000  # entries of the large factor, counting a sparse one as 20
_WORTH_THREADS = 2e9  # operations in one product, counting a read from memory as 200
_THIN = 32  # columns of the second factor, beyond which BLAS wins
_IN_CACHE = 1 << 21  # entries
_DENSITY_FOR_BLAS = 0.2  # above this, dense blocks through BLAS beat a sparse product


def product(first: Any, second: Any) -> Array:
    """``first @ second``, where either may be sparse."""
    is_dense = not is_sparse(first), not is_sparse(second)
    if not any(is_dense):
        return _sparse_by_sparse(first, second)
    # The kernels check nothing, so whatever is unusual goes to NumPy and SciPy.
    is_plain = is_dense[1] and second.ndim == 2 and second.size and len(second) == first.shape[1]
    is_plain = is_plain and first.dtype == float and np.can_cast(second.dtype, float)
    if not is_dense[0]:
        use_kernel = is_plain and first.format in ("csr", "csc") and 20 * first.nnz > _WORTH_A_KERNEL
        return _sparse_by_dense(first, second) if use_kernel and second.shape[1] > 1 else np.asarray(first @ second)
    r = second.shape[1] if second.ndim == 2 else 1
    if first.size * (200 + 2 * r) > _WORTH_THREADS and thread_count() > 1:
        return np.asarray(large_product(first, second))
    if is_plain and 1 < r <= _THIN and first.size > _WORTH_A_KERNEL and first.flags.forc:
        return _dense_by_thin(first, second)
    return np.asarray(first @ second)


def minus_outer(matrix: Array, left: Array, right: Array) -> Array:
    """``matrix - outer(left, right)``, which may be written over the matrix."""
    if matrix.size <= _WORTH_A_KERNEL or matrix.ndim == 1:
        return np.asarray(matrix - np.multiply.outer(left, right))
    from fsframework.matrix.product_kernels import subtract_outer

    matrix = np.ascontiguousarray(matrix, dtype=float)
    subtract_outer(matrix, np.ascontiguousarray(left, dtype=float), np.ascontiguousarray(right, dtype=float))
    return matrix


def _dense_by_thin(first: Array, second: Array) -> Array:
    from fsframework.matrix.product_kernels import across_rows, along_rows

    m, r = len(first), second.shape[1]
    if first.flags.c_contiguous or first.size <= _IN_CACHE:
        out = np.empty((m, r))
        along_rows(first, np.concatenate([second.ravel(), np.zeros(SPARE)]), out)
        return out
    transposed = np.zeros((r, m))
    across_rows(first.T, np.array(second.T, dtype=float, order="C"), transposed)
    return transposed.T.copy()


def _sparse_by_dense(first: Any, second: Array) -> Array:
    from fsframework.matrix.product_kernels import Compressed, across_lines, along_lines

    m, r = first.shape[0], second.shape[1]
    if first.format == "csr":
        out = np.empty((m, r))
        along_lines(Compressed.of(first), padded(second), out)
        return out
    out = padded_zeros(m, r)
    across_lines(Compressed.of(first), np.ascontiguousarray(second, dtype=float), out)
    return np.ascontiguousarray(out[:, :r])


def _sparse_by_sparse(first: Any, second: Any) -> Array:
    (m, inner), r = first.shape, second.shape[1]
    if inner != second.shape[0] or 20 * (first.nnz + second.nnz) + m * r <= _WORTH_A_KERNEL:
        return np.asarray((first @ second).toarray())
    out = np.zeros((m, r))
    if first.nnz * second.nnz <= _DENSITY_FOR_BLAS**2 * m * r * inner**2:
        from fsframework.matrix.product_kernels import Compressed, lines_by_lines

        lines_by_lines(Compressed.of(first.tocsr()), Compressed.of(second.tocsr()), out)
        return out
    first, second = first.tocsc(), second.tocsr()
    step = max(_IN_CACHE // max(m, r), 64)
    for start in range(0, inner, step):
        out += first[:, start : start + step].toarray() @ second[start : start + step].toarray()
    return out
