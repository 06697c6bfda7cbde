"""A whole DRFS fit against the dense inversions of the paper's Algorithm 1, on one thread."""

import subprocess
import sys

import harness
import numpy as np
from threadpoolctl import threadpool_limits

from fsframework import DRFS

FIRST_FITS = """
import sys, time, scipy.io
from fsframework import DRFS
contents = scipy.io.loadmat(sys.argv[1])
for _ in range(2):
    started = time.perf_counter()
    DRFS().fit(contents["X"], contents["Y"].ravel())
    print(time.perf_counter() - started)
"""


def main():
    arguments = harness.parser(__doc__, harness.SOLVER_SETS).parse_args()
    harness.print_header("data", "DRFS fit, ms", "30 r inversions, s", "ratio")
    ratios = []
    for name in arguments.sets:
        X, y = harness.read(arguments.data, name)
        DRFS().fit(X, y)
        fit = harness.best_time(lambda X=X, y=y: DRFS().fit(X, y))
        system = np.eye(X.shape[1]) + np.random.default_rng(0).random((X.shape[1],) * 2) / X.shape[1]
        inversions = 30 * len(np.unique(y)) * harness.best_time(lambda system=system: np.linalg.inv(system))
        ratios.append(inversions / fit)
        harness.print_row(name, harness.milliseconds(fit), f"{inversions:.1f}", f"{ratios[-1]:,.0f}")
    print(f"\nGeometric mean {harness.geometric_mean(ratios):,.0f}.")
    path = arguments.data / "multiclass" / f"{arguments.sets[0]}.mat"
    first, second = map(float, subprocess.check_output([sys.executable, "-c", FIRST_FITS, path]).split())
    print(f"In a new process on {arguments.sets[0]}: first fit {first:.2f} s, second {second:.2f} s.")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
