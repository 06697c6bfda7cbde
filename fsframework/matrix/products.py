"""Choose who multiplies two matrices: our kernels, BLAS or SciPy. The result is always a dense array."""

from typing import Any

import numpy as np

from fsframework.base.aliases import Array
from fsframework.matrix.storage import is_sparse
from fsframework.runtime.padding import SPARE, padded
from fsframework.runtime.threads import large_product, thread_count

_WORTH_A_KERNEL = 50_000  # entries of the large factor
_SPARSE_ENTRY = 20  # dense entries that take as long as a sparse one
_WORTH_THREADS = 2e9  # operations in one product
_READ = 200  # operations that take as long as a read from memory
_THIN = 32  # columns of the second factor, beyond which BLAS wins
_IN_CACHE = 1 << 21  # entries
_DENSITY_FOR_BLAS = 0.2  # above this, dense blocks through BLAS beat a sparse product
_THINNEST_BLOCK = 64


def product(first: Any, second: Any) -> Array:
    """``first @ second``, where either may be sparse."""
    if is_sparse(first) and is_sparse(second):
        return _sparse_by_sparse(first, second)
    if is_sparse(second):
        return np.asarray(first @ second)
    r = second.shape[1] if second.ndim == 2 else 1
    # The kernels check nothing, so whatever is unusual goes to NumPy and SciPy.
    is_plain = r > 1 and len(second) == first.shape[1] and first.dtype == float and np.can_cast(second.dtype, float)
    if is_sparse(first):
        is_worth_it = is_plain and first.format == "csr" and _SPARSE_ENTRY * first.nnz > _WORTH_A_KERNEL
        return _csr_by_dense(first, second) if is_worth_it else np.asarray(first @ second)
    if first.size * (_READ + 2 * r) > _WORTH_THREADS and thread_count() > 1:
        return np.asarray(large_product(first, second))
    if is_plain and r <= _THIN and first.size > _WORTH_A_KERNEL and first.flags.forc:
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
    if not first.flags.c_contiguous and first.size > _IN_CACHE:  # BLAS reads it in the order in which it is stored
        return np.ascontiguousarray((second.T @ first.T).T)
    from fsframework.matrix.product_kernels import along_rows

    out = np.empty((len(first), second.shape[1]))
    along_rows(first, np.concatenate([second.ravel(), np.zeros(SPARE)]), out)
    return out


def _csr_by_dense(first: Any, second: Array) -> Array:
    from fsframework.matrix.product_kernels import Compressed, along_lines

    out = np.empty((first.shape[0], second.shape[1]))
    along_lines(Compressed.of(first), padded(second), out)
    return out


def _sparse_by_sparse(first: Any, second: Any) -> Array:
    (m, inner), r = first.shape, second.shape[1]
    if inner != second.shape[0] or _SPARSE_ENTRY * (first.nnz + second.nnz) + m * r <= _WORTH_A_KERNEL:
        return np.asarray((first @ second).toarray())
    out = np.zeros((m, r))
    if first.nnz * second.nnz <= _DENSITY_FOR_BLAS**2 * m * r * inner**2:
        from fsframework.matrix.product_kernels import Compressed, lines_by_lines

        lines_by_lines(Compressed.of(first.tocsr()), Compressed.of(second.tocsr()), out)
        return out
    first, second = first.tocsc(), second.tocsr()
    step = max(_IN_CACHE // max(m, r), _THINNEST_BLOCK)
    for start in range(0, inner, step):
        out += first[:, start : start + step].toarray() @ second[start : start + step].toarray()
    return out
