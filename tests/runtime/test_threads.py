import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import joblib
import pytest
import scipy.linalg  # noqa: F401  (both BLAS libraries must be loaded before the limit is set)
from threadpoolctl import threadpool_info, threadpool_limits

from fsframework import FeatureSelector, Scorer
from fsframework.runtime import threads
from fsframework.runtime.threads import serial_blas, thread_count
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


@pytest.fixture
def two_free_threads():
    """BLAS has two threads, and no Python thread controls it."""
    before = threads._limits()
    threads._set_limits([2] * len(before))
    threads._release_control()
    if limits() != {2}:
        pytest.skip("needs the threaded BLAS of NumPy's and SciPy's wheels")
    yield
    threads._set_limits(before)
    threads._release_control()


def overlap(read_limits):
    """Open a block in each of two threads, and close the first one first. Give the limits that each ends with."""
    with ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
        blocks = {first: ExitStack(), second: ExitStack()}
        for pool, block in blocks.items():
            pool.submit(block.enter_context, serial_blas()).result()
        for pool, block in blocks.items():
            pool.submit(block.close).result()
        return [pool.submit(read_limits).result() for pool in blocks]


@pytest.mark.usefixtures("two_free_threads")
def test_fits_that_overlap_in_two_threads_restore_the_limit():
    assert overlap(limits) == [{2}, {2}]


@pytest.mark.usefixtures("two_free_threads")
def test_a_fit_in_a_thread_that_lives_on_leaves_others_able_to_set_the_limit():
    with ThreadPoolExecutor(1) as pool:
        pool.submit(FeatureSelector(2).fit, *problems.classes()).result()
        with threadpool_limits(1):
            assert limits() == {1}
    assert limits() == {2}


class LimitForEachThread(threading.local):
    """As MKL has."""

    num_threads = 4

    def set_num_threads(self, limit):
        self.num_threads = limit


def test_a_limit_for_each_thread_is_restored_in_each(monkeypatch):
    library = LimitForEachThread()
    monkeypatch.setattr(threads, "_libraries", lambda: [library])
    assert overlap(lambda: library.num_threads) == [4, 4]
    assert set(threads.thread_map(lambda _: library.num_threads, range(8), "", work=1e12)) == {1}


def test_without_a_controllable_blas_the_cores_are_used_up_to_the_environments_limit(monkeypatch):
    monkeypatch.setattr(threads, "_libraries", list)
    monkeypatch.setattr(joblib, "cpu_count", lambda: 8)
    monkeypatch.delenv("VECLIB_MAXIMUM_THREADS", raising=False)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    with serial_blas():
        assert thread_count() == 8
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    assert thread_count() == 3
