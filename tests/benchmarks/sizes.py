"""Square, correlated problems at 1e-4 of alpha's maximum, on both sides of the solver's thresholds."""

from functools import partial

import harness
import numpy as np
from threadpoolctl import threadpool_limits

import fsframework

SIZES, CORRELATION = [2000, 2100, 3900, 4100, 5000, 5200], 0.9


def solver(n, r):
    random = np.random.default_rng(0)
    X = np.sqrt(1 - CORRELATION) * random.standard_normal((n, n)) + np.sqrt(CORRELATION) * random.standard_normal(
        (n, 1)
    )
    signal = X[:, : n // 20] @ random.standard_normal((n // 20, r))
    Y = signal + 0.5 * signal.std() * random.standard_normal((n, r))
    return partial(fsframework.solve, X, Y, alpha=2e-4 * np.linalg.norm(X.T @ Y, axis=1).max(), task="regression")


if __name__ == "__main__":
    with threadpool_limits(1):
        harness.print_header("ms", *SIZES)
        for r in (1, 3):
            solver(1000, r)()  # compile
            harness.print_row(f"{r} targets", *(harness.milliseconds(harness.best_time(solver(n, r))) for n in SIZES))
