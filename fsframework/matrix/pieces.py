"""Walk a large matrix in pieces that are small enough to copy as float64."""

from collections.abc import Callable, Iterator

from fsframework.base.aliases import Array
from fsframework.runtime.threads import thread_map

_ENTRIES_AT_ONCE = 1 << 17  # 1 MB, which stays in the cache
_THIN = 16  # columns of a second factor
_SHORTEST_SIDE, _SHORTEST_SIDE_FOR_BLAS = 16, 256


def runs(count: int, length: int, fewest: int = 1) -> Iterator[slice]:
    """Cut ``count`` rows or columns, each of ``length`` entries, into runs of at least ``fewest``."""
    step = max(_ENTRIES_AT_ONCE // max(length, 1), fewest)
    return (slice(start, min(start + step, count)) for start in range(0, count, step))


def tile_places(shape: tuple[int, int], by_columns: bool, r: int = 1) -> list[tuple[slice, slice]]:
    """The rows and the columns of each tile, for a product with ``r`` columns. Tiles are long as the storage is."""
    side = _SHORTEST_SIDE if r <= _THIN else _SHORTEST_SIDE_FOR_BLAS
    count, length = shape[::-1] if by_columns else shape
    return [
        (along, across) if by_columns else (across, along)
        for along in runs(length, min(side, count), side)
        for across in runs(count, along.stop - along.start, side)
    ]


def over_tiles(
    function: Callable[[slice, slice], Array], shape: tuple[int, int], by_columns: bool, r: int = 1
) -> Iterator[tuple[slice, slice, Array]]:
    """Yield each of the `tile_places` with what the function gives for it, from threads if that pays."""
    places, work = tile_places(shape, by_columns, r), shape[0] * shape[1] * (_THIN + r)
    results = thread_map(lambda place: function(*place), places, "Reading X", work)
    return ((*place, result) for result, place in zip(results, places, strict=True))
