"""The models and metrics that judge a selection."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn import metrics
from sklearn.base import clone
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC

from fsframework.aliases import Array, Task
from fsframework.errors import InputError, nearest_hint
from fsframework.estimators.mlknn import MLkNN
from fsframework.runtime.threads import serial_blas

LOWER_IS_BETTER = "Hamming loss"
_MOST_ROWS_FOR_SVC = 5000


@dataclass
class Judge:
    """Scales the selected columns, fits each model on the training rows and scores it on the test rows.

    ``model`` is an estimator, a dict of them or None. ``scoring`` is a scikit-learn scorer, its name, a list or
    dict of those, or None.
    """

    task: Task
    model: Any = None
    scoring: Any = None

    def __post_init__(self) -> None:
        for scorer in self._scorers().values():
            if isinstance(scorer, str) and scorer not in (names := metrics.get_scorer_names()):
                raise InputError(f"Unknown scoring {scorer!r}. {nearest_hint(scorer, names)}")

    def _models(self, n_rows: int = 0) -> dict[str, Any]:
        if self.model is not None:
            return dict(self.model) if isinstance(self.model, Mapping) else {type(self.model).__name__: self.model}
        if self.task == "classes":  # libsvm's time grows with the square of the rows
            svm = SVC(kernel="linear") if n_rows <= _MOST_ROWS_FOR_SVC else LinearSVC(dual=False)
            return {"linear SVM": svm, "1-NN": KNeighborsClassifier(1, algorithm="brute")}
        return {"": MLkNN()} if self.task == "multilabel" else {"ridge": Ridge()}

    def _scorers(self) -> dict[str, Any]:
        if isinstance(self.scoring, Mapping):
            return dict(self.scoring)
        if self.scoring is not None:
            given = self.scoring if isinstance(self.scoring, list | tuple) else [self.scoring]
            return {item if isinstance(item, str) else getattr(item, "__name__", str(item)): item for item in given}
        if self.task == "multilabel":
            return {
                "average precision": _average_precision,
                "F-measure": _f_measure,
                "recall": _recall,
                LOWER_IS_BETTER: _hamming_loss,
            }
        return {"accuracy": "accuracy"} if self.task == "classes" else {"R2": "r2"}

    @property
    def metric_names(self) -> list[str]:
        return [f"{model} {scorer}".strip() for model in self._models() for scorer in self._scorers()]

    def headline(self, X_train: Any, y_train: Array, X_test: Any, y_test: Array) -> float:
        """The mean over the models of the first metric."""
        first = replace(self, scoring=dict(list(self._scorers().items())[:1]))
        return float(np.mean(first.scores(X_train, y_train, X_test, y_test)))

    @serial_blas()
    def scores(self, X_train: Any, y_train: Array, X_test: Any, y_test: Array) -> list[float]:
        """One score for each of `metric_names`."""
        is_dense = isinstance(X_train, np.ndarray)
        scaler = StandardScaler(with_mean=is_dense)
        X_train, X_test = scaler.fit_transform(X_train.astype(float)), scaler.transform(X_test.astype(float))
        if not is_dense:  # libsvm takes only 32-bit indices
            for part in (X_train, X_test):
                part.indices, part.indptr = part.indices.astype(np.int32), part.indptr.astype(np.int32)
        scores = []
        for model in self._models(len(y_train)).values():
            fitted = clone(model).fit(X_train, y_train)
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "y_pred contains classes not in y_true")
                scores += [
                    float(metrics.get_scorer(scorer)(fitted, X_test, y_test)) for scorer in self._scorers().values()
                ]
        return scores


def _average_precision(model: Any, X: Any, Y: Array) -> float:
    """Label-ranking average precision, over the rows that have a label."""
    values = model.predict_proba(X) if hasattr(model, "predict_proba") else model.decision_function(X)
    if isinstance(values, list):  # one array for each label, as forests give
        values = np.column_stack(
            [1 - each[:, 0] * (classes[0] == 0) for each, classes in zip(values, model.classes_, strict=True)]
        )
    labelled = Y.any(axis=1)
    return float(metrics.label_ranking_average_precision_score(Y[labelled], values[labelled]))


def _f_measure(model: Any, X: Any, Y: Array) -> float:
    return float(metrics.f1_score(Y, model.predict(X), average="samples", zero_division=0))


def _recall(model: Any, X: Any, Y: Array) -> float:
    return float(metrics.recall_score(Y, model.predict(X), average="samples", zero_division=0))


def _hamming_loss(model: Any, X: Any, Y: Array) -> float:
    return float(np.mean(model.predict(X) != Y))
