"""The auto recipe against its peers, with features selected inside the folds."""

import warnings

import harness
import joblib
import numpy as np
from fast_select import ReliefF
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin, chi2, f_classif
from sklearn.svm import LinearSVC
from threadpoolctl import threadpool_limits

from fsframework import evaluate

CLASSES = [
    "lung_discrete",
    "glioma",
    "srbct",
    "lung1543",
    "yale",
    "warppie10p",
    "arcene",
    "isolet",
    "mfeat",
    "basehock",
    "madelon",
]
LABELS = ["emotions", "yeast", "scene", "medical", "enron", "corel5k", "bibtex", "delicious"]
# The model of scikit-learn's MultiTaskLasso on our solver, which also ranks the features that it leaves at zero.
MULTITASK_LASSO = {"name": "sparse_model", "alpha_ratio": 0.15}
ORDERS = {}


def anova(X, y):
    return np.argsort(-np.nan_to_num(f_classif(X, y)[0]))


def chi_squared(X, y):
    return np.argsort(-np.nan_to_num(chi2(X - np.minimum(X.min(axis=0), 0), y)[0]))


def relief(X, y):
    return np.argsort(-ReliefF(1, n_neighbors=10, backend="cpu", n_jobs=1).fit(X, y).feature_importances_)


def svm_rfe(X, y):
    """Drop 30% of the features at a time, and 10% below 200, down to the smallest k."""
    Z, order, size = harness.z_scored(X), np.arange(X.shape[1]), X.shape[1]
    while size > 10:
        weights = LinearSVC(C=0.1, random_state=0).fit(Z[:, order[:size]], y).coef_
        order[:size] = order[:size][np.argsort(-(weights**2).sum(axis=0))]
        size -= max(int((0.3 if size > 200 else 0.1) * size), 1)
    return order


class Ranked(SelectorMixin, BaseEstimator):
    """The first k of a ranking, which is computed once for each training set."""

    def __init__(self, rank, k=10):
        self.rank = rank
        self.k = k

    def fit(self, X, y):
        if (key := (self.rank.__name__, joblib.hash(X[:, :50]))) not in ORDERS:
            ORDERS[key] = self.rank(X, y)
        self.mask_ = np.argsort(ORDERS[key]) < self.k
        return self

    def _get_support_mask(self):
        return self.mask_


def compare(arguments, names, selectors, metric, **options):
    """Print each data set's mean over k and models, and return the fit times."""
    harness.print_header("data", *selectors, "all features", "random", "auto minus the best peer")
    scores, times = [], []
    for name in [name for name in arguments.sets if name in names]:
        X, y = harness.read(arguments.data, name)
        results = evaluate(X, y, selectors, n_repeats=3 if len(y) < 500 else 1, **options)
        groups = results[results.metric.str.contains(metric)].groupby("selector", sort=False)
        scores.append(100 * groups.score.mean().to_numpy())
        times.append(groups.fit_time.max())
        harness.print_row(
            name, *(f"{score:.1f}" for score in scores[-1]), f"{scores[-1][0] - scores[-1][1:-2].max():+.1f}"
        )
    if scores:
        means = np.mean(scores, axis=0)
        harness.print_row("mean", *(f"{mean:.1f}" for mean in means), f"{means[0] - means[1:-2].max():+.1f}")
    return times


def main():
    arguments = harness.parser(__doc__, CLASSES + LABELS).parse_args()
    warnings.simplefilter("ignore")
    warnings.filterwarnings("error", ".* failed on ")
    peers = {"SVM-RFE": Ranked(svm_rfe), "MultiTaskLasso": MULTITASK_LASSO, "mRMR": {"name": "mrmr"}}
    peers |= {"ANOVA": Ranked(anova), "ReliefF": Ranked(relief), "chi2": Ranked(chi_squared)}
    if times := compare(arguments, CLASSES, {"auto": "auto"} | peers, "accuracy", k=[10, 20, 30, 50, 100]):
        ratios = [each["SVM-RFE"] / each["auto"] for each in times]
        print("\nSVM-RFE's time over auto's:", *(f"{ratio:.1f}" for ratio in ratios))
        print(f"Geometric mean {harness.geometric_mean(ratios):.1f}.")
    compare(
        arguments, LABELS, {"auto": "auto", "MultiTaskLasso": MULTITASK_LASSO}, "average precision", k=[0.1, 0.3], cv=3
    )


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
