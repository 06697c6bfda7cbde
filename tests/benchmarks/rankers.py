"""The peers of the default recipe. Each takes a frame or a matrix, the targets and the task, and orders the columns."""

import harness
import lightgbm
import numpy as np
import pandas as pd
import scipy.sparse
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor, RandomForestClassifier, RandomForestRegressor
from sklearn.feature_selection import f_classif, f_regression
from sklearn.svm import LinearSVC

from fsframework import FeatureSelector
from fsframework.data.survival import RiskSets

TREES = {"n_estimators": 100, "num_leaves": 15, "verbose": -1, "n_jobs": 1, "importance_type": "gain"}
BORUTA_ROUNDS = 20


def own(recipe, k):
    def rank(X, y, task):
        return FeatureSelector(min(k, X.shape[1]), recipe, task=task).fit(X, y).ranking_.argsort(kind="stable")

    return rank


def lasso(k):
    """The first k features on the path, under the likelihood of the task."""

    def rank(X, y, task):
        loss = "logistic" if task in ("classes", "multilabel") else "squared"
        return own({"name": "sparse_model", "loss": loss}, k)(X, y, task)

    return rank


def mrmr(k):
    """Real targets are cut into five classes of equal size."""

    def rank(X, y, task):
        classes = pd.qcut(y, 5, labels=False, duplicates="drop") if task == "regression" else y
        return own({"name": "mrmr"}, k)(X, classes, "classes")

    return rank


def as_numbers(X):
    """A dense matrix without empty cells, in which a category is its codes."""
    if isinstance(X, pd.DataFrame):
        X = X.apply(lambda column: column.cat.codes if column.dtype == "category" else column.fillna(column.median()))
    return X.toarray() if scipy.sparse.issparse(X) else np.asarray(X, dtype=float)


def plain_targets(y, task):
    """Survival becomes the regression of each row's event less its expected number."""
    if task != "survival":
        return y, task
    return RiskSets.of(y["time"], y["event"], None).residuals()[:, 0], "regression"


def each_target(y):
    return np.asarray(y).reshape(len(y), -1).T


def anova(X, y, task):
    y, task = plain_targets(y, task)
    test, numbers = f_regression if task == "regression" else f_classif, as_numbers(X)
    return np.argsort(-sum(np.nan_to_num(test(numbers, target)[0]) for target in each_target(y)))


def relief(X, y, task):
    from fast_select import ReliefF

    return np.argsort(-ReliefF(1, n_neighbors=10, backend="cpu", n_jobs=1).fit(X, y).feature_importances_)


def extra_trees(X, y, task):
    y, task = plain_targets(y, task)
    forest = ExtraTreesRegressor if task == "regression" else ExtraTreesClassifier
    tried = min(X.shape[1] // 3, 300) if task == "regression" else "sqrt"
    model = forest(200, max_features=tried, min_samples_leaf=3, random_state=0)
    return np.argsort(-model.fit(as_numbers(X), y).feature_importances_)


def booster(task, **options):
    return (lightgbm.LGBMRegressor if task == "regression" else lightgbm.LGBMClassifier)(**TREES | options)


def gains(X, y, task):
    y, task = plain_targets(y, task)
    return sum(booster(task).fit(X, target).feature_importances_ for target in each_target(y))


def lightgbm_gain(X, y, task):
    return np.argsort(-gains(X, y, task))


def lightgbm_elimination(X, y, task):
    """Refit, and keep the better half, down to 5 features."""
    order, size = np.arange(X.shape[1]), X.shape[1]
    while size > 5:
        order[:size] = order[:size][lightgbm_gain(X.iloc[:, order[:size]], y, task)]
        size //= 2
    return order


def boruta(X, y, task):
    """BorutaPy's ranking, on random forests of depth 5. Ties go to the greater mean importance."""
    from boruta import BorutaPy

    forest = (RandomForestRegressor if task == "regression" else RandomForestClassifier)(max_depth=5)
    forest.set_params(max_features=0.3 if task == "regression" else "sqrt")
    fitted = BorutaPy(forest, n_estimators=100, max_iter=BORUTA_ROUNDS, random_state=0).fit(as_numbers(X), y)
    return np.lexsort([-np.nan_to_num(fitted.importance_history_).mean(axis=0), fitted.ranking_])


def svm_rfe(X, y, task):
    """Drop 30% of the features at a time, and 10% below 200, down to 10."""
    Z, order, size = harness.z_scored(X), np.arange(X.shape[1]), X.shape[1]
    while size > 10:
        weights = LinearSVC(C=0.1, random_state=0).fit(Z[:, order[:size]], y).coef_
        order[:size] = order[:size][np.argsort(-(weights**2).sum(axis=0))]
        size -= max(int((0.3 if size > 200 else 0.1) * size), 1)
    return order
