"""Tell how values are stored, without the time that importing SciPy takes, and which are too large to copy."""

from typing import Any

_LARGE = 1 << 19  # cells
_ALWAYS_COPIED = 1 << 24  # bytes
_COPIED_SHARE = 1 / 8


def is_sparse(values: Any) -> bool:
    """Whether the values are one of SciPy's sparse arrays or matrices."""
    return hasattr(values, "tocsc")


def is_large(values: Any) -> bool:
    """Whether a dense array has so many cells that reading it in place beats a float64 copy."""
    return bool(values.ndim == 2 and values.size > _LARGE)


def is_worth_a_copy(shape: tuple[int, int], stored_bytes: int = 0) -> bool:
    """Whether a part of a matrix is small as float64, or at least small beside the bytes that store the whole."""
    return 8 * shape[0] * shape[1] <= max(_ALWAYS_COPIED, _COPIED_SHARE * stored_bytes)
