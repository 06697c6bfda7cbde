"""Grids, large inputs, two cores and start-up. Each case runs in a process of its own."""

import dataclasses
import functools
import itertools
import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

import harness
import numpy as np
import scipy.linalg
import scipy.sparse
from threadpoolctl import threadpool_limits

import fsframework
from fsframework.data.preparing import selection_data
from fsframework.selection.pipeline import run_recipe

GRID = [1000, 100, 10, 1, 0.1, 0.01, 0.001]


def planted(n, d, r, density=None):
    random = np.random.default_rng(0)
    X = (
        scipy.sparse.random_array((n, d), density=density, format="csr", rng=random)
        if density
        else random.standard_normal((n, d))
    )
    signal = X[:, : d // 50 + 5] @ random.standard_normal((d // 50 + 5, r))
    return X, signal + 0.5 * signal.std() * random.standard_normal((n, r))


def fit_time(selector, X, y):
    selector.fit(X[:300, :300], y[:300])
    return harness.best_time(lambda: selector.fit(X, y), budget=3, repeats=3)


def traced_megabytes(function):
    tracemalloc.start()
    function()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def grid(folder):
    def recipe(beta, alpha):
        return fsframework.DRFS(alpha=alpha, beta=beta).stages()

    def shared(X, y):  # what FeatureSelectorCV does within a fold
        data = selection_data(X, y)
        return [run_recipe(recipe(*point), data, 50) for point in itertools.product(GRID, GRID)]

    def separate(X, y):
        return [run_recipe(recipe(*point), selection_data(X, y), 50) for point in itertools.product(GRID, GRID)]

    ratios = []
    for name in harness.SOLVER_SETS:
        X, y = harness.read(folder, name)
        fsframework.DRFS().fit(X, y)
        together, apart = (
            harness.best_time(lambda run=run, X=X, y=y: run(X, y), repeats=1) for run in (shared, separate)
        )
        ratios.append(apart / together)
        harness.print_row(f"7 x 7 grid, {name}", f"{together:.2f} s", f"49 fits, {apart:.2f} s", f"{ratios[-1]:.1f}")
    harness.print_row("7 x 7 grid, geometric mean", "", "", f"{harness.geometric_mean(ratios):.1f}")


def wide(_):
    X, scores = planted(500, 50_000, 5)
    fit, peak = fit_time(fsframework.DRFS(), X, scores.argmax(axis=1)), harness.peak_megabytes()
    product = harness.blocked_product_time(X.T)
    harness.print_row(
        "DRFS, 500 x 50,000", f"{fit:.1f} s, peak {peak} MB", f"X'X, {product:.1f} s", f"{fit / product:.2f}"
    )


def auto(_):
    cases = {
        "sparse 20,000 x 100,000": [(20_000, 100_000, 5, 0.002), (6325, 31_623, 5, 0.002)],
        "dense 200,000 x 500": [(200_000, 500, 5), (20_000, 500, 5)],
    }
    for name, shapes in cases.items():
        (X, scores), tenth = (planted(*shape) for shape in shapes)
        large = fit_time(fsframework.FeatureSelector(), X, scores.argmax(axis=1))
        small = fit_time(fsframework.FeatureSelector(), tenth[0], tenth[1].argmax(axis=1))
        harness.print_row(
            f"auto, {name}",
            f"{large:.1f} s, peak {harness.peak_megabytes()} MB",
            f"a tenth, {small:.1f} s",
            f"{large / small:.1f}",
        )


def tall_sif(_):
    peaks = []
    for n in (300, 10_000, 100_000):
        X, scores = planted(n, 50, 10)
        started = time.perf_counter()
        peaks.append(traced_megabytes(lambda X=X, scores=scores: fsframework.SIF(0.3).fit(X, scores > 1)))
    elapsed = time.perf_counter() - started
    harness.print_row(
        "SIF, 100,000 x 50",
        f"{peaks[2]:.0f} MB, {elapsed:.0f} s",
        f"10,000 rows, {peaks[1]:.0f} MB",
        f"{peaks[2] / peaks[1]:.1f}",
    )


def cores(folder):
    X, scores = planted(300, 15_000, 5)
    data = selection_data(X, scores.argmax(axis=1))
    work = {"graphs, 300 x 15,000": lambda: fsframework.class_graphs(dataclasses.replace(data))}
    for name in ("bibtex", "delicious"):
        work[f"SIF, {name}"] = functools.partial(fsframework.SIF(0.3).fit, *harness.read(folder, name))
    for name, function in work.items():
        times = []
        for count in (1, 2):
            with threadpool_limits(count):
                times.append(harness.best_time(function, budget=5, repeats=4))
        harness.print_row(
            f"{name}, two cores", f"{times[1]:.2f} s", f"one core, {times[0]:.2f} s", f"{times[0] / times[1]:.2f}"
        )


def start(folder):
    def run(*command, **environment):
        def once():
            subprocess.run(command, check=True, capture_output=True, env=os.environ | environment)

        return harness.best_time(once, budget=4)

    program, table = Path(sys.executable).with_name("fsframework"), folder / "typed" / "original.csv"
    base = run(sys.executable, "-c", "import sklearn.feature_selection")
    commands = {
        "--help": ["--help"],
        "select, warm": ["select", table],
        "select --recipe drfs, warm": ["select", table, "--recipe", "drfs"],
    }
    for name, arguments in commands.items():
        seconds = run(program, *arguments)
        harness.print_row(name, f"{seconds:.2f} s", f"importing scikit-learn, {base:.2f} s", f"{seconds / base:.2f}")
    for recipe in ("auto", "drfs", "sif"):
        with tempfile.TemporaryDirectory() as cache:
            started = time.perf_counter()
            command = [program, "select", "digits", "--recipe", recipe]
            subprocess.run(command, check=True, capture_output=True, env=os.environ | {"NUMBA_CACHE_DIR": cache})
            harness.print_row(f"first run, {recipe}", f"{time.perf_counter() - started:.1f} s", "", "")


CASES = {case.__name__: case for case in (grid, wide, auto, tall_sif, cores, start)}


def main():
    arguments = harness.parser(__doc__, list(CASES)).parse_args()
    if len(arguments.sets) == 1:
        with threadpool_limits(1):
            CASES[arguments.sets[0]](arguments.data)
        return
    harness.print_header("work", "fsframework", "against", "ratio")
    for name in arguments.sets:
        subprocess.run([sys.executable, __file__, arguments.data, "--sets", name], check=True)


if __name__ == "__main__":
    main()
