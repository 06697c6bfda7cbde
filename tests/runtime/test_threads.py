from concurrent.futures import ThreadPoolExecutor

import pytest
import scipy.linalg  # noqa: F401  (both BLAS libraries must be loaded before the limit is set)
from threadpoolctl import threadpool_info, threadpool_limits

from fsframework import FeatureSelector, Scorer
from fsframework.runtime.threads import thread_count
from tests import problems


def limits():
    return {library["num_threads"] for library in threadpool_info() if "scipy" in library["prefix"]}


class Spy(Scorer):
    def score(self, data):
        raise RuntimeError(limits(), thread_count())


def test_blas_is_serial_during_a_fit_and_restored_after_errors_and_concurrent_fits():
    X, y = problems.classes()
    with threadpool_limits(2):
        if limits() != {2}:
            pytest.skip("needs the threaded BLAS of NumPy's and SciPy's wheels")
        with pytest.raises(RuntimeError) as raised:
            FeatureSelector(2, Spy()).fit(X, y)
        assert raised.value.args == ({1}, 2)
        with ThreadPoolExecutor(4) as pool:
            selections = set(pool.map(lambda _: tuple(FeatureSelector(4).fit(X, y).selected_), range(8)))
        assert (limits(), len(selections)) == ({2}, 1)
