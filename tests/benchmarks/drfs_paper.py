"""Tables 3, 4, 6 and 7 of the DRFS paper: its figures, ours under its optimistic protocol, and ours inside folds.

The optimistic protocol selects on all rows before cross-validating. It leaks, so it exists only here.
"""

import itertools

import harness
import numpy as np
import sklearn
from sklearn.model_selection import StratifiedKFold
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from fsframework.config.recipes import load_recipe
from fsframework.data.preparing import selection_data
from fsframework.judging.nearest_neighbor import NearestNeighbor
from fsframework.selection.pipeline import run_recipe

GRID = [1000, 100, 10, 1, 0.1, 0.01, 0.001]
COUNTS = range(10, 101, 10)
VARIANTS = {"none": (0, 0), "global": (0, 1), "class": (1, 0), "both": (1, 1)}
# The paper's Tables 3 and 4, then its Tables 6 and 7 in the order of VARIANTS.
PAPER = {
    "lung_discrete": (0.9448, 0.9171, (0.8380, 0.9115, 0.9171, 0.9226), (0.8020, 0.8770, 0.8895, 0.8937)),
    "srbct": (1.0, 1.0, (0.9953, 0.9965, 0.9976, 1.0), (0.9929, 0.9988, 0.9988, 1.0)),
    "glioma": (0.92, 0.86, (0.8240, 0.8460, 0.8620, 0.8740), (0.7860, 0.7800, 0.8320, 0.8500)),
    "yale": (0.7697, 0.6545, (0.5794, 0.6982, 0.7079, 0.7091), (0.5103, 0.6091, 0.6109, 0.6164)),
    "warppie10p": (1.0, 1.0, (0.9790, 0.9814, 0.9871, 0.9881), (0.9710, 0.9824, 0.9829, 0.9838)),
    "mfeat": (0.9870, 0.9855, (0.9729, 0.9752, 0.9766, 0.9766), (0.9666, 0.9758, 0.9780, 0.9780)),
    "isolet": (0.9179, 0.8718, (0.7683, 0.8310, 0.8318, 0.8320), (0.6886, 0.7744, 0.7785, 0.7790)),
}


def rankings(X, y):
    """The best 100 features at each grid point, by variant."""
    data, found = selection_data(X, y), {}
    for variant, (local, overall) in VARIANTS.items():
        found[variant] = []
        for beta, alpha in itertools.product(GRID[::-1] if local or overall else [0], GRID):
            params = {"sparse_model.alpha": alpha, "sparse_model.tol": 1e-2}
            params |= {"class_laplacian.strength": local * beta, "global_redundancy.strength": overall * beta}
            found[variant].append(run_recipe(load_recipe("drfs", params), data, max(COUNTS)).selected)
    return found


def accuracies(X, y, train, test, found, known):
    """For each variant, an array of grid points x counts x (SVM, 1-NN)."""
    Z = (X - X[train].mean(axis=0)) / np.maximum(X[train].std(axis=0), 1e-12)

    def score(columns):
        if (key := frozenset(columns)) not in known:
            seen, unseen = Z[np.ix_(train, columns)], Z[np.ix_(test, columns)]
            svm = SVC(kernel="precomputed").fit(seen @ seen.T, y[train]).predict(unseen @ seen.T)
            known[key] = (
                np.mean(svm == y[test]),
                np.mean(NearestNeighbor().fit(seen, y[train]).predict(unseen) == y[test]),
            )
        return known[key]

    return {
        variant: np.array([[score(order[:k]) for k in COUNTS] for order in orders]) for variant, orders in found.items()
    }


def figures(folds):
    """The best grid point and count, then for each variant the best grid point's mean over the counts."""
    means = {variant: np.mean([fold[variant] for fold in folds], axis=0) for variant in VARIANTS}
    return np.r_[
        means["both"].max(axis=(0, 1)), np.array([mean.mean(axis=1).max(axis=0) for mean in means.values()]).T.ravel()
    ]


def main():
    arguments = harness.parser(__doc__, list(PAPER)).parse_args()
    harness.print_header(
        "data",
        "protocol",
        "best SVM",
        "best 1-NN",
        *(f"{model} {variant}" for model in ("SVM", "1-NN") for variant in VARIANTS),
    )
    tables = []
    for name in arguments.sets:
        X, y = harness.read(arguments.data, name)
        on_all_rows, leaking, honest = rankings(X, y), [], []
        for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(X, y):
            known = {}
            leaking.append(accuracies(X, y, train, test, on_all_rows, known))
            honest.append(accuracies(X, y, train, test, rankings(X[train], y[train]), known))
        tables.append([np.hstack(PAPER[name]), figures(leaking), figures(honest)])
        print_block(name, tables[-1])
    print_block("mean", np.mean(tables, axis=0))


def print_block(name, rows):
    for label, protocol, row in zip([name, "", ""], ("paper", "optimistic", "inside folds"), rows, strict=True):
        harness.print_row(label, protocol, *(f"{100 * value:.1f}" for value in row))


if __name__ == "__main__":
    with threadpool_limits(1), sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
        main()
