"""Run folds, resamples and chains through joblib."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import Any

from fsframework.base.errors import InputError
from fsframework.runtime.progress import progress
from fsframework.runtime.threads import serial_blas, thread_count


def run_jobs[Result](
    function: Callable[..., Result],
    jobs: Sequence[tuple[Any, ...]],
    n_jobs: int | None,
    description: str | None = None,
    threads: bool = False,
) -> list[Result]:
    """``function(*job)`` for each job, in order, on whichever joblib backend is active.

    Parameters
    ----------
    description : str, optional
        The label of a progress bar.
    threads : bool
        True for jobs that spend their time in compiled kernels. Unless ``joblib.parallel_config`` says otherwise, they
        then run in threads, by default in as many as BLAS may use, and each with a serial BLAS.
    """
    import joblib
    from sklearn.utils.parallel import Parallel, delayed

    if n_jobs == 0:
        raise InputError("The number of jobs cannot be 0. Use 1 for none in parallel, or -1 for every core.")
    prefer = "threads" if threads else None
    backend = joblib.parallel.get_active_backend(prefer)[0]
    configured_jobs = joblib.parallel.get_active_backend()[1]  # asked with a preference, joblib turns None into 1
    if threads:
        function, n_jobs = _serially(function), n_jobs or configured_jobs or thread_count()
    streams = description is not None and getattr(backend, "supports_return_generator", False)
    results = []
    advance: Callable[..., None]
    with progress(description, len(jobs)) if description else nullcontext(lambda: None) as advance:
        parallel = Parallel(n_jobs, prefer=prefer, return_as="generator" if streams else "list")
        for result in parallel(delayed(function)(*job) for job in jobs):
            results.append(result)
            advance()
    return results


def _serially[Result](function: Callable[..., Result]) -> Callable[..., Result]:
    def run(*arguments: Any) -> Result:
        with serial_blas():
            return function(*arguments)

    return run
