"""Run folds and resamples through joblib."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import joblib
from sklearn.utils.parallel import Parallel, delayed

from fsframework.base.errors import InputError
from fsframework.runtime.progress import progress

Result = TypeVar("Result")


def run_jobs(
    function: Callable[..., Result], jobs: Sequence[tuple[Any, ...]], n_jobs: int | None, description: str
) -> list[Result]:
    """``function(*job)`` for each job, in order, on whichever joblib backend is active."""
    if n_jobs == 0:
        raise InputError("The number of jobs cannot be 0. Use 1 for none in parallel, or -1 for every core.")
    streams = getattr(joblib.parallel.get_active_backend()[0], "supports_return_generator", False)
    results = []
    with progress(description, len(jobs)) as advance:
        for result in Parallel(n_jobs, return_as="generator" if streams else "list")(
            delayed(function)(*job) for job in jobs
        ):
            results.append(result)
            advance()
    return results
