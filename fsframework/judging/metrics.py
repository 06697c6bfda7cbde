"""The default metrics, and scikit-learn's by name. Each takes a model, X, y and perhaps ``sample_weight``."""

import re
from functools import partial
from typing import Any

import numpy as np
from sklearn import metrics

from fsframework.base.aliases import Array, Task
from fsframework.base.errors import InputError, nearest_hint
from fsframework.judging.survival import concordance

LOWER_IS_BETTER = "Hamming loss"
_MEAN_OVER_ROWS = re.compile(r"(top_k_)?accuracy|.*_(error|deviance|loss|micro|samples)|neg_brier_score")
# scikit-learn's scorers that take the class 1 for the positive one, and what each asks of the model.
BINARY_SCORERS = {
    "f1": (metrics.f1_score, "predict"),
    "precision": (metrics.precision_score, "predict"),
    "recall": (metrics.recall_score, "predict"),
    "jaccard": (metrics.jaccard_score, "predict"),
    "average_precision": (metrics.average_precision_score, ("decision_function", "predict_proba")),
    "neg_brier_score": (lambda *given, **named: -metrics.brier_score_loss(*given, **named), "predict_proba"),
}


def default_scorers(task: Task, folds_vary: bool = True, of_counts: bool = False) -> dict[str, Any]:
    """By name. The first is the one that tuning follows. AUC and R2 need test rows whose targets vary."""
    if task == "multilabel":
        return {
            "average precision": _average_precision,
            "F-measure": _f_measure,
            "recall": _recall,
            LOWER_IS_BETTER: _hamming_loss,
        }
    if task == "survival":
        return {"concordance": concordance}
    if of_counts and folds_vary:
        return {"D2": partial(_unless_constant, metrics.make_scorer(metrics.d2_tweedie_score, power=1))}
    if task == "classes":
        return {"AUC": _auc, "accuracy": "accuracy"} if folds_vary else {"accuracy": "accuracy"}
    return {"R2": "r2"} if folds_vary else {"negative MSE": "neg_mean_squared_error"}


def named_scorer(name: str, positive_class: Any = None) -> Any:
    """One of scikit-learn's scorers. Those for two classes take ``positive_class``, if there is one."""
    if name == "concordance":
        return concordance
    if name not in (names := metrics.get_scorer_names()):
        raise InputError(f"Unknown scoring {name!r}. {nearest_hint(name, names)}")
    scorer = metrics.get_scorer(name)
    if positive_class is not None and name in BINARY_SCORERS:
        function, response = BINARY_SCORERS[name]
        scorer = metrics.make_scorer(function, response_method=response, pos_label=positive_class)
    return scorer if _MEAN_OVER_ROWS.fullmatch(name) else partial(_unless_constant, scorer)


def _unless_constant(scorer: Any, model: Any, X: Any, y: Array, **weights: Any) -> float:
    """On one class or value, scikit-learn gives a stand-in such as 0, which would pass for a score."""
    return np.nan if (y == y[0]).all() else float(scorer(model, X, y, **weights))


def _auc(model: Any, X: Any, y: Array, sample_weight: Array | None = None) -> float:
    """The mean, over the classes of the test rows, of the area under each one's ROC curve against the rest."""
    if len(classes := np.unique(y)) < 2:
        return np.nan
    by_class = dict(zip(model.classes_, _class_scores(model, X).T, strict=True))
    weights = np.ones(len(y)) if sample_weight is None else sample_weight
    # A class that the training rows lack gets the same value in every row, and so an area of a half.
    return float(np.mean([_area(by_class.get(name, np.zeros(len(y))), y == name, weights) for name in classes]))


def _class_scores(model: Any, X: Any) -> Array:
    """For each of the model's classes, values that rank it against the rest. A softmax's inputs do not."""
    if hasattr(model, "decision_function") and len(model.classes_) == 2:
        return np.outer(model.decision_function(X), [-1, 1])
    if hasattr(model, "predict_proba"):
        return np.asarray(model.predict_proba(X))
    if hasattr(model, "decision_function") and getattr(model, "decision_function_shape", "") != "ovo":
        return np.asarray(model.decision_function(X))
    return np.asarray(model.predict(X)[:, None] == model.classes_, dtype=float)


def _area(values: Array, is_positive: Array, weights: Array) -> float:
    """The chance that a positive row has a higher value than a negative one. A tie counts half."""
    levels = np.unique(values, return_inverse=True)[1]
    positive, negative = np.bincount(levels, weights * is_positive), np.bincount(levels, weights * ~is_positive)
    return float(positive @ (negative.cumsum() - negative / 2) / (positive.sum() * negative.sum()))


def _average_precision(model: Any, X: Any, Y: Array, sample_weight: Array | None = None) -> float:
    """Label-ranking average precision, over the rows that have a label."""
    if not (labelled := Y.any(axis=1)).any():
        return np.nan
    values = model.predict_proba(X) if hasattr(model, "predict_proba") else model.decision_function(X)
    if isinstance(values, list):  # one array for each label, as forests give
        values = np.column_stack(
            [1 - each[:, 0] * (classes[0] == 0) for each, classes in zip(values, model.classes_, strict=True)]
        )
    weights = None if sample_weight is None else sample_weight[labelled]
    return float(metrics.label_ranking_average_precision_score(Y[labelled], values[labelled], sample_weight=weights))


def _f_measure(model: Any, X: Any, Y: Array, sample_weight: Array | None = None) -> float:
    true, predicted = Y > 0, model.predict(X) > 0
    return _mean_over_rows(true, predicted, (true.sum(axis=1) + predicted.sum(axis=1)) / 2, sample_weight)


def _recall(model: Any, X: Any, Y: Array, sample_weight: Array | None = None) -> float:
    true, predicted = Y > 0, model.predict(X) > 0
    return _mean_over_rows(true, predicted, true.sum(axis=1), sample_weight)


def _mean_over_rows(true: Array, predicted: Array, divisors: Array, weights: Array | None) -> float:
    """Each row's hits over its divisor. As in Mulan, a row without labels scores 1 if none is predicted, else 0."""
    rightly_empty = np.where(predicted.any(axis=1), 0.0, 1.0)
    scores = np.divide((true & predicted).sum(axis=1), divisors, out=rightly_empty, where=divisors > 0)
    return float(np.average(scores, weights=weights))


def _hamming_loss(model: Any, X: Any, Y: Array, sample_weight: Array | None = None) -> float:
    return float(np.average((model.predict(X) != Y).mean(axis=1), weights=sample_weight))
