"""The auto recipe against its peers: on planted problems, and on real data with features selected inside the folds."""

import time
import warnings
from pathlib import Path

import harness
import joblib
import numpy as np
import planted
import rankers
import tables
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.model_selection import RepeatedKFold, RepeatedStratifiedKFold
from threadpoolctl import threadpool_limits

from fsframework import FeatureSelector, evaluate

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
RELEASED = Path(__file__).parents[1] / "released" / "recipe-auto.toml"
N_DRAWS, FEW_ROWS = 5, 500
ORDERS = {}


def planted_problems(arguments):
    """The share of the true features among as many selected ones. The columns are shuffled first."""
    for title, kinds in (("held-out kind", planted.HELD_OUT), ("design kind", planted.DESIGN)):
        names = ["auto", "auto 0.1.0", "ANOVA", "lasso", "extra trees", "LightGBM"]
        harness.print_header(title, "n x d", *names, "auto minus the best peer")
        recalls = []
        for name in wanted(arguments, kinds):
            draws = [planted_draw(kinds[name], seed) for seed in range(100, 100 + N_DRAWS)]
            recalls.append(100 * np.mean([each for _, each in draws], axis=0))
            print_scores([name, "{:,} x {:,}".format(*draws[0][0])], recalls[-1], slice(2, None), digits=0)
        if recalls:
            print_scores(["mean", ""], np.mean(recalls, axis=0), slice(2, None))


def planted_draw(make, seed):
    random = np.random.default_rng(seed)
    problem = make(random)
    columns, k = random.permutation(problem.X.shape[1]), problem.n_true
    X = problem.X.iloc[:, columns] if hasattr(problem.X, "iloc") else problem.X[:, columns]
    ranks = [rankers.own("auto", k), rankers.own(RELEASED, k), rankers.anova, rankers.lasso(k)]
    ranks += [rankers.extra_trees, rankers.lightgbm_gain]
    return X.shape, [problem.recall(columns[rank(X, problem.y, problem.task)[:k]]) for rank in ranks]


def real_tables(arguments):
    """Each cell is the linear judge's score and the boosted judge's, as means over k = 5, 10 and 20."""
    ranks = {"auto": rankers.own("auto", 20), "auto 0.1.0": rankers.own(RELEASED, 20)}
    ranks |= {"LightGBM elimination": rankers.lightgbm_elimination, "lasso": rankers.lasso(20)}
    ranks |= {"mRMR": rankers.mrmr(20), "Boruta": rankers.boruta}
    harness.print_header("table", *ranks, "auto, ms", "its time over LightGBM elimination's")
    scores, ratios = [], []
    for name in wanted(arguments, tables.TARGETS):
        X, y, task = tables.read(arguments.data, name)
        folds = RepeatedStratifiedKFold if task == "classes" else RepeatedKFold
        folds = folds(n_splits=3, n_repeats=5 if len(y) < FEW_ROWS else 1, random_state=0).split(X, y)
        results = np.array([[judged(rank, X, y, task, *fold) for rank in ranks.values()] for fold in folds])
        scores.append(100 * results[:, :, :2].mean(axis=0))
        ours, _, theirs = np.median(results[:, :3, 2], axis=0)
        ratios.append(ours / theirs)
        cells = (f"{linear:.1f}, {boosted:.1f}" for linear, boosted in scores[-1])
        harness.print_row(name, *cells, harness.milliseconds(ours), f"{ratios[-1]:.2f}")
    if scores:
        means = np.mean(scores, axis=0)
        cells = (f"{linear:.1f}, {boosted:.1f}" for linear, boosted in means)
        harness.print_row("mean", *cells, "", f"{harness.geometric_mean(ratios):.2f}")
        harness.print_row("both judges", *(f"{mean:.2f}" for mean in means.mean(axis=1)), "", "")


def judged(rank, X, y, task, train, test):
    started = time.perf_counter()
    order = rank(X.iloc[train], y[train], task)
    seconds = time.perf_counter() - started
    scores = [tables.judge(X.iloc[:, np.sort(order[:k])], y, task, train, test) for k in (5, 10, 20)]
    return [*np.mean(scores, axis=0), seconds]


class Ranked(SelectorMixin, BaseEstimator):
    """The first k of a ranking, which is computed once for each training set."""

    def __init__(self, rank, k=10):
        self.rank = rank
        self.k = k

    def fit(self, X, y):
        if (key := (self.rank.__name__, joblib.hash(X[:, :50]))) not in ORDERS:
            ORDERS[key] = self.rank(X, y, "classes")
        self.mask_ = np.argsort(ORDERS[key]) < self.k
        return self

    def _get_support_mask(self):
        return self.mask_


def compare(arguments, names, peers, metric, **options):
    """Each data set's mean over k and the default models."""
    selectors = {"auto": "auto", "auto 0.1.0": RELEASED} | peers
    harness.print_header("data", *selectors, "all features", "random", "auto minus the best peer")
    scores = []
    for name in wanted(arguments, names):
        X, y = harness.read(arguments.data, name)
        results = evaluate(X, y, selectors, n_repeats=3 if len(y) < FEW_ROWS else 1, **options)
        groups = results[results.metric.str.contains(metric)].groupby("selector", sort=False)
        scores.append(100 * groups.score.mean().to_numpy())
        print_scores([name], scores[-1], slice(2, -2))
    if scores:
        print_scores(["mean"], np.mean(scores, axis=0), slice(2, -2), digits=2)


def wide_sets(arguments):
    peers = {"SVM-RFE": Ranked(rankers.svm_rfe), "MultiTaskLasso": MULTITASK_LASSO, "mRMR": {"name": "mrmr"}}
    peers |= {"ANOVA": Ranked(rankers.anova), "ReliefF": Ranked(rankers.relief)}
    compare(arguments, CLASSES, peers, "accuracy", k=[10, 20, 30, 50, 100])


def label_sets(arguments):
    compare(arguments, LABELS, {"MultiTaskLasso": MULTITASK_LASSO}, "average precision", k=[0.1, 0.3], cv=3)


def times(arguments):
    """Against the released recipe on the wide and multi-label sets, and as the rows grow."""
    harness.print_header("data", "auto, ms", "auto 0.1.0, ms", "ratio")
    ratios = []
    for name in wanted(arguments, CLASSES + LABELS):
        X, y = harness.read(arguments.data, name)
        ours, released = (fit_time(X, y, recipe) for recipe in ("auto", RELEASED))
        ratios.append(ours / released)
        harness.print_row(name, *map(harness.milliseconds, (ours, released)), f"{ratios[-1]:.2f}")
    if ratios:
        harness.print_row("geometric mean", "", "", f"{harness.geometric_mean(ratios):.2f}")
    harness.print_header("rows of 200 features", "auto, ms", "microseconds for each row")
    for n in (3_000, 10_000, 30_000, 100_000, 300_000):
        X = np.random.default_rng(0).normal(size=(n, 201))
        seconds = fit_time(X[:, 1:].copy(), X[:, :11].sum(axis=1) + X[:, 11] * X[:, 12] > 0, "auto")
        harness.print_row(f"{n:,}", harness.milliseconds(seconds), f"{1e6 * seconds / n:.0f}")


def fit_time(X, y, recipe):
    return harness.best_time(lambda: FeatureSelector(20, recipe).fit(X, y), budget=5.0)


def wanted(arguments, names):
    return [name for name in names if not arguments.sets or name in arguments.sets]


def print_scores(first_cells, scores, peers, digits=1):
    lead = scores[0] - scores[peers].max()
    harness.print_row(*first_cells, *(f"{score:.{digits}f}" for score in scores), f"{lead:+.{digits}f}")


PARTS = {"planted": planted_problems, "tables": real_tables, "wide": wide_sets, "labels": label_sets, "times": times}

if __name__ == "__main__":
    parser = harness.parser(__doc__, [])
    parser.add_argument("--parts", nargs="*", choices=PARTS, default=list(PARTS))
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    warnings.filterwarnings("error", ".* failed on ")
    with threadpool_limits(1):
        for part in given.parts:
            PARTS[part](given)
