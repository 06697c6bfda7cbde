"""Sizes above which a file is refused."""

from fsframework.base.errors import InputError

MAX_TEXT_BYTES = 4_000_000_000
MAX_CELLS = 2_000_000_000
MAX_SPARSE_SIDE = 50_000_000
MAX_CATEGORIES = 1_000


def check_sides(what: str, shape: tuple[int, ...]) -> None:
    if max(shape, default=0) > MAX_SPARSE_SIDE:
        raise InputError(f"{what} has the shape {shape}. The limit is {MAX_SPARSE_SIDE:,} rows or columns.")


def check_unpacked(what: str, size: int) -> None:
    if size > MAX_TEXT_BYTES:
        raise InputError(f"{what} unpacks to {size:,} bytes. The limit is {MAX_TEXT_BYTES:,}.")


def check_cells(what: str, cells: int) -> None:
    if cells > MAX_CELLS:
        raise InputError(
            f"{what} has {cells:,} cells, which need {cells * 8 / 1e9:,.0f} GB of memory. "
            f"The limit is {MAX_CELLS:,} cells."
        )
