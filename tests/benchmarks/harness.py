"""What the benchmarks share: arguments, data, timing and tables."""

import argparse
import signal
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import scipy.io
import scipy.sparse

SOLVER_SETS = ["glioma", "srbct", "yale", "warppie10p", "mfeat", "isolet"]
TOLERANCES = [10 ** (-half / 2) for half in range(2, 29)]
ACCURACY = 1e-6


def parser(description, sets=None):
    """Arguments for a benchmark. With ``sets``, it takes the data folder and the names to use."""
    arguments = argparse.ArgumentParser(description=description)
    if sets is not None:
        arguments.add_argument("data", type=Path, help="the folder that holds multiclass/, multilabel/ and so on")
        arguments.add_argument("--sets", nargs="*", default=sets)
    return arguments


def read(folder, name):
    """X and the targets of a multi-class or multi-label data set."""
    if (path := Path(folder, "multiclass", f"{name}.mat")).exists():
        contents = scipy.io.loadmat(path)
        return contents["X"].astype(float), contents["Y"].ravel()
    with np.load(Path(folder, "multilabel", f"{name}.npz")) as contents:
        return contents["X"], contents["Y"]


def z_scored(X):
    deviations = X.std(axis=0)
    return (X - X.mean(axis=0)) / np.where(deviations > 0, deviations, 1.0)


def one_hot(y):
    return (y[:, None] == np.unique(y)).astype(float)


def best_time(function, budget=1.0, repeats=5):
    """The least time of up to ``repeats`` calls, stopping once ``budget`` seconds are spent."""
    times = []
    while len(times) < repeats and sum(times) < budget:
        started = time.perf_counter()
        function()
        times.append(time.perf_counter() - started)
    return min(times)


def time_to_accuracy(fit, objectives, best, patience=np.inf):
    """Time ``fit(tol)`` at the loosest tolerance whose objectives are all within ACCURACY of the best.

    Returns the time and whether the accuracy was reached. If one fit takes longer than ``patience`` and is
    still not accurate, its time is returned as a lower bound. At twice the patience it is interrupted, if it can be.
    """
    for tol in TOLERANCES:
        started = time.perf_counter()
        try:
            with time_limit(2 * patience):
                result = fit(tol)
        except TimeoutError, SystemError:  # numba turns the first into the second
            return time.perf_counter() - started, False
        elapsed = time.perf_counter() - started
        if np.all(objectives(result) <= np.asarray(best) * (1 + ACCURACY)):
            return (elapsed if elapsed > 1 else min(elapsed, best_time(lambda tol=tol: fit(tol)))), True
        if elapsed > patience:
            break
    return elapsed, False


@contextmanager
def time_limit(seconds):
    def interrupt(*_):
        raise TimeoutError

    signal.signal(signal.SIGALRM, interrupt)
    signal.setitimer(signal.ITIMER_REAL, seconds if seconds < np.inf else 0)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def geometric_mean(values):
    return float(np.exp(np.mean(np.log(values))))


def milliseconds(seconds, exact=True):
    text = f"{seconds * 1e3:,.1f}" if seconds < 0.1 else f"{seconds * 1e3:,.0f}"
    return text if exact else f"> {text}"


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*cells):
    print()
    print_row(*cells)
    print("|" + "---|" * len(cells), flush=True)


def blocked_product_time(rows, block=2048):
    """The time of ``rows @ rows.T`` in float64, with every block computed."""
    rows = np.ascontiguousarray(rows, dtype=float)
    columns = rows.T.copy()  # a copy, so that NumPy cannot use symmetry

    def product():
        for start in range(0, len(rows), block):
            for other in range(0, len(rows), block):
                rows[start : start + block] @ columns[:, other : other + block]

    return best_time(product)


def peak_megabytes():
    """The peak resident memory of this process, on Linux."""
    status = Path("/proc/self/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) // 1000


def adelie_options(tol):
    """One thread, and the whole path. Its tolerance is on squares."""
    return {"tol": tol * 1e-4, "irls_tol": tol * 1e-4, "early_exit": False, "progress_bar": False, "n_threads": 1}
