"""Decide who uses the cores: our own threads, BLAS on one large product, or nobody.

NumPy and SciPy each bring a pool of BLAS threads that spin while idle. On a busy machine, alternating small calls
between the two is up to a hundred times slower than one thread. So BLAS is serial while fsframework works, and its
limit becomes ours.
"""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

from fsframework.runtime.progress import progress

Item = TypeVar("Item")
Result = TypeVar("Result")

_WORK_WORTH_THREADS = 2e8
_cores_in_use = threading.Lock()
_lock = threading.Lock()
_callers: list[list[int]] = []  # for each open `serial_blas` block, the limits from before the first one


@cache
def _libraries() -> list[Any]:
    import scipy.linalg  # noqa: F401  (loads the BLAS that compiled kernels call)
    from threadpoolctl import ThreadpoolController

    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


def _limits() -> list[int]:
    return _callers[0] if _callers else [library.num_threads or 1 for library in _libraries()]


def _set_limits(limits: list[int]) -> None:
    for library, limit in zip(_libraries(), limits, strict=True):
        library.set_num_threads(limit)


def thread_count() -> int:
    """Follow BLAS, so that ``OMP_NUM_THREADS``, threadpoolctl and joblib's workers all limit us too."""
    with _lock:
        return min(_limits(), default=1)


@contextmanager
def serial_blas() -> Iterator[None]:
    """Hold BLAS to one thread. Blocks may nest, and may overlap in several threads."""
    with _lock:
        _callers.append(_limits())
        if len(_callers) == 1:
            _set_limits([1] * len(_callers[0]))
    try:
        yield
    finally:
        with _lock:
            limits = _callers.pop()
            if not _callers:
                _set_limits(limits)


def large_product(first: Any, second: Any) -> Any:
    """``first @ second`` with BLAS's threads back, unless the cores are busy."""
    if not _callers or not _cores_in_use.acquire(blocking=False):
        return first @ second
    with serial_blas():
        try:
            _set_limits(_callers[0])
            return first @ second
        finally:
            _set_limits([1] * len(_callers[0]))
            _cores_in_use.release()


def thread_map(
    function: Callable[[Item], Result], items: Iterable[Item], description: str, work: float
) -> Iterator[Result]:
    """Yield ``function(item)`` in order, showing progress if that takes long.

    Parameters
    ----------
    function : callable
        Should spend its time in BLAS or in compiled kernels, and well under a second on each item.
    items : iterable
    description : str
        The label of the progress bar.
    work : float
        A rough count of all the arithmetic operations. Small jobs run in the calling thread.
    """
    items = list(items)
    with progress(description, len(items)) as advance:
        # One pool at a time: nested pools gain nothing.
        threaded = work > _WORK_WORTH_THREADS and len(items) > 1 and thread_count() > 1
        if not (threaded and _cores_in_use.acquire(blocking=False)):
            for item in items:
                yield function(item)
                advance()
            return
        pool = ThreadPoolExecutor(thread_count())
        try:
            with serial_blas():
                for result in pool.map(function, items):
                    yield result
                    advance()
        finally:
            _cores_in_use.release()
            pool.shutdown(cancel_futures=True)
