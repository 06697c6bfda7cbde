"""Tell how values are stored, without the time that importing SciPy takes."""

from typing import Any


def is_sparse(values: Any) -> bool:
    """Whether the values are one of SciPy's sparse arrays or matrices."""
    return hasattr(values, "tocsc")
