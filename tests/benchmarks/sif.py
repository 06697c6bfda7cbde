"""SIF against one dense product X X', and the counting stages against fast-select, on one thread."""

import subprocess
import sys

import harness
import numba
import numpy as np
from fast_select import mRMR
from sklearn.preprocessing import KBinsDiscretizer
from threadpoolctl import threadpool_limits

from fsframework import SIF, FeatureSelector

SETS = ["emotions", "yeast", "scene", "medical", "enron", "corel5k", "bibtex", "delicious"]
FIT = (
    "import sys, harness, fsframework; fsframework.SIF(0.3).fit(*harness.read(*sys.argv[1:])); "
    "print(harness.peak_megabytes())"
)


def main():
    arguments = harness.parser(__doc__, SETS).parse_args()
    harness.print_header("data", "SIF fit, ms", "X X', ms", "SIF / product", "peak of a new process, MB")
    for name in arguments.sets:
        X, Y = harness.read(arguments.data, name)
        SIF(0.3).fit(X, Y)
        fit, product = harness.best_time(lambda X=X, Y=Y: SIF(0.3).fit(X, Y), budget=5), harness.blocked_product_time(X)
        peak = subprocess.check_output(
            [sys.executable, "-c", FIT, arguments.data.resolve(), name], cwd=sys.path[0], text=True
        )
        harness.print_row(
            name, harness.milliseconds(fit), harness.milliseconds(product), f"{fit / product:.2f}", peak.strip()
        )

    harness.print_header("data, k = 50", "mrmr, ms", "fast-select / ours", "greedy cmi, ms", "fast-select / ours")
    pairs = [
        ({"name": "mrmr"}, mRMR),
        ({"name": "cmi", "instances": "all", "criterion": "greedy"}, mRMR),
    ]  # fast-select has no CMIM
    for name in harness.SOLVER_SETS:
        X, y = harness.read(arguments.data, name)
        X = KBinsDiscretizer(5, encode="ordinal", strategy="uniform").fit_transform(X).astype(np.int32)
        y = np.unique(y, return_inverse=True)[1]
        cells = []
        for stage, peer in pairs:
            selectors = FeatureSelector(50, stage), peer(50, backend="cpu")
            for selector in selectors:
                selector.fit(X[:, :60], y)
            own, theirs = (
                harness.best_time(lambda selector=selector, X=X, y=y: selector.fit(X, y)) for selector in selectors
            )
            cells += [harness.milliseconds(own), f"{theirs / own:.1f}"]
        harness.print_row(name, *cells)


if __name__ == "__main__":
    numba.set_num_threads(1)
    with threadpool_limits(1):
        main()
