"""Run serial kernels from threads, within the thread limit that BLAS has been given."""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

from fsframework.runtime.progress import progress

Item = TypeVar("Item")
Result = TypeVar("Result")

_pool_in_use = threading.Lock()
_WORK_WORTH_THREADS = 2e8


@cache
def _blas() -> Any:
    import scipy.linalg  # noqa: F401  (loads the BLAS that compiled kernels call)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


def thread_count() -> int:
    """Follow BLAS, so that ``OMP_NUM_THREADS``, threadpoolctl and joblib's workers all limit us too."""
    return min((library.num_threads for library in _blas().lib_controllers), default=1) or 1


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
        # One pool at a time: the BLAS limit is global to the process, and nested pools gain nothing.
        threaded = work > _WORK_WORTH_THREADS and len(items) > 1 and thread_count() > 1
        if not (threaded and _pool_in_use.acquire(blocking=False)):
            for item in items:
                yield function(item)
                advance()
            return
        pool = ThreadPoolExecutor(thread_count())
        try:
            with _blas().limit(limits=1):
                for result in pool.map(function, items):
                    yield result
                    advance()
        finally:
            _pool_in_use.release()
            pool.shutdown(cancel_futures=True)
