import threading

import joblib
import pytest

from fsframework.extend import run_jobs


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr("fsframework.runtime.workers.thread_count", lambda: 2)


def test_jobs_for_threads_use_the_cores_by_default():
    both_started = threading.Barrier(2, timeout=30)
    assert sorted(run_jobs(both_started.wait, [(), ()], None, threads=True)) == [0, 1]


def test_joblibs_configuration_comes_before_that_default():
    with joblib.parallel_config(n_jobs=1):
        assert run_jobs(threading.get_ident, [(), ()], None, threads=True) == [threading.get_ident()] * 2
