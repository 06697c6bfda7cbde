"""Refuse a job that cannot fit in memory, before it starts."""

from contextlib import suppress
from pathlib import Path

from fsframework.errors import InputError

_ALWAYS_FITS = 1 << 29


def require_memory(n_numbers: float, what: str) -> None:
    """Raise an `InputError` with the figure if so many float64 numbers exceed the memory that is available."""
    needed = 8.0 * n_numbers
    if needed > _ALWAYS_FITS and needed > (available := _available_bytes()):
        raise InputError(
            f"{what} needs about {needed / 1e9:,.1f} GB of memory, but {available / 1e9:,.1f} GB are available."
        )


def _available_bytes() -> int:
    import psutil

    available = int(psutil.virtual_memory().available)
    with suppress(OSError, ValueError):  # a container's limit, where there is one
        available = min(available, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return available
