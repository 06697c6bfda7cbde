"""Do DRFS's two terms help other base models? Strengths are tuned inside the training folds."""

import warnings

import harness
import numpy as np
from threadpoolctl import threadpool_limits

from fsframework import FeatureSelector, FeatureSelectorCV, stability
from fsframework.judging.judges import make_judge
from fsframework.judging.problems import make_problem

K, FOLDS, STRENGTHS, GROUP_SIZE = 24, 5, [3, 30, 300], 3
TERMS = {
    "none": [],
    "class": ["class_laplacian"],
    "global": ["global_redundancy"],
    "both": ["class_laplacian", "global_redundancy"],
}
RANKERS = {
    "l2,1": {"name": "sparse_model", "regularizers": []},
    "groups": {"name": "sparse_model", "regularizers": []},
    "ridge": {
        "name": "elimination",
        "regularizers": [{"name": "ridge", "per_sample": True}],
        "drop": 0.5,
        "fine_drop": 0.3,
    },
}
MODELS = [f"{loss}, {ranker}" for ranker in ("l2,1", "ridge") for loss in ("squared", "logistic", "squared_hinge")]
MODELS += ["l21, l2,1", "hinge, l2,1", "squared, groups"]


def correlated_groups(X):
    """Each feature that is still alone takes the others with which it correlates most."""
    X = harness.z_scored(X)
    ids = np.full(X.shape[1], -1)
    for j in range(len(ids)):
        if ids[j] < 0:
            alone = np.flatnonzero(ids < 0)[1:]
            ids[j] = ids[alone[np.argsort(-np.abs(X[:, j] @ X)[alone])[: GROUP_SIZE - 1]]] = j
    return ids


def planted():
    """Each of 4 classes raises a group of 6 features that correlate within it. 4 of the 24 have 5 noisy duplicates."""
    random = np.random.default_rng(0)
    y, X = np.arange(120) % 4, random.standard_normal((120, 500))
    for c in range(4):
        group = np.ix_(y == c, range(6 * c, 6 * c + 6))
        X[group] = 0.8 + 0.8 * random.standard_normal((30, 1)) + 0.6 * X[group]
    sources = np.r_[np.arange(24), np.repeat([0, 6, 12, 18], 5), np.full(456, -1)]
    X[:, 24:44] = X[:, sources[24:44]] + 0.2 * X[:, 24:44]
    return X, y, sources


def selector(X, model, terms):
    loss, ranker = model.split(", ")
    k, groups = (K // GROUP_SIZE, correlated_groups(X)) if ranker == "groups" else (K, None)
    stage = RANKERS[ranker] | {
        "loss": loss,
        "tol": 1e-3,
        "regularizers": RANKERS[ranker]["regularizers"] + TERMS[terms],
    }
    grid = [{f"{term}.strength": [strength] for term in TERMS[terms]} for strength in STRENGTHS]
    if TERMS[terms]:
        return FeatureSelectorCV(k, stage, grid, cv=3, feature_groups=groups)
    return FeatureSelector(k, stage, feature_groups=groups)


def measure(X, y, sources, *model):
    """Each fold's accuracy, then stability, redundancy and the number of planted features found."""
    accuracy, masks, redundancy = [], [], []
    problem = make_problem(X, y)
    splits = problem.splits(FOLDS, 1, 0)
    judge = make_judge(problem, splits, scoring="accuracy")
    for train, test in splits:
        masks.append(selector(X[train], *model).fit(X[train], y[train]).get_support())
        chosen = X[:, masks[-1]]
        accuracy.append(100 * judge.headline(*problem.parts(train, test), np.flatnonzero(masks[-1])))
        redundancy.append(np.abs(np.corrcoef(chosen.T)[np.triu_indices(chosen.shape[1], 1)]).mean())
    if sources is None:
        index, found = stability(selector(X, *model), X, y, n_resamples=10, n_permutations=1).index, np.nan
    else:
        index, found = np.nan, np.mean([len(set(sources[mask]) - {-1}) for mask in masks])
    return np.array(accuracy), index, np.mean(redundancy), found


def summary(results, baselines):
    """The mean over data sets, with the error of the paired difference corrected for overlapping folds."""
    differences = np.array([result[0] - baseline[0] for result, baseline in zip(results, baselines, strict=True)])
    error = np.sqrt(differences.var(axis=1, ddof=1).sum() * (1 / FOLDS + 1 / (FOLDS - 1))) / len(results)
    if results is baselines:
        return f"{np.mean([result[0] for result in results]):.1f}"
    return f"{differences.mean():+.1f} ± {error:.1f}"


def main():
    parser = harness.parser(__doc__, ["lung_discrete", "srbct", "glioma", "yale"])
    parser.add_argument("--models", nargs="*", default=MODELS)
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", "The least populated class")  # in the inner folds of half of the rows
    data = [(*harness.read(arguments.data, name), None) for name in arguments.sets]
    harness.print_header("model", "terms", "accuracy", "stability", "redundancy", "planted: accuracy", "found of 24")
    for model in arguments.models:
        real, made = {}, {}
        for terms in TERMS:
            real[terms] = [measure(*each, model, terms) for each in data]
            made[terms] = [measure(*planted(), model, terms)]
            harness.print_row(
                model * (terms == "none"),
                terms,
                summary(real[terms], real["none"]),
                *(f"{np.mean([result[index] for result in real[terms]]):.2f}" for index in (1, 2)),
                summary(made[terms], made["none"]),
                f"{made[terms][0][3]:.1f}",
            )


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
