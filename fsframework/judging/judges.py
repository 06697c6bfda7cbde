"""Judge a selection by models that are fitted on its training rows and scored on its test rows."""

import inspect
import logging
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.sparse import csc_array, hstack, issparse
from sklearn.base import clone
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import PoissonRegressor, Ridge
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import has_fit_parameter

from fsframework.base.aliases import Array
from fsframework.base.errors import InputError
from fsframework.data.encoding import encoded
from fsframework.data.features import Features
from fsframework.judging.linear_svm import LinearSVM
from fsframework.judging.metrics import BINARY_SCORERS, default_scorers, named_scorer
from fsframework.judging.mlknn import WeightedMLkNN
from fsframework.judging.nearest_neighbor import NearestNeighbor
from fsframework.judging.problems import Problem, Split
from fsframework.judging.survival import CoxModel
from fsframework.runtime.threads import serial_blas
from fsframework.terms.base import are_counts

# What predicts for a selector that has selected nothing.
_UNINFORMED = {
    "classes": DummyClassifier,
    "multilabel": DummyClassifier,
    "regression": DummyRegressor,
    "survival": CoxModel,
}


@dataclass
class Judge:
    """Models and scorers by name. ``class_weight`` enters the models' fits."""

    models: dict[str, Any]
    scorers: dict[str, Any]
    class_weight: Any = None

    @property
    def metric_names(self) -> list[str]:
        return [f"{model} {scorer}".strip() for model in self.models for scorer in self.scorers]

    def headline(self, train: Problem, test: Problem, columns: Array) -> float:
        """The mean over the models of the first metric."""
        first = replace(self, scorers=dict(list(self.scorers.items())[:1]))
        return float(np.mean(first.scores(train, test, columns)))

    @serial_blas()
    def scores(self, train: Problem, test: Problem, columns: Array) -> list[float]:
        """One score for each of `metric_names`, on the z-scores of some features, the covariates and the offset."""
        weights = train.targets.weighted(class_weight=self.class_weight).sample_weight
        # Only the weights' ratios count, so that their unit does not change how strongly a model is regularised.
        weights = None if weights is None else weights / weights.mean()
        has_inputs = len(columns) or train.targets.covariates or train.targets.offset is not None
        X_train, X_test = (
            _inputs(train, test, columns) if has_inputs else (np.zeros((len(x.y), 1)) for x in (train, test))
        )
        X_train, X_test = _z_scores(X_train, X_test, weights)
        counted = slice(None) if weights is None or weights.all() else np.flatnonzero(weights)
        for_fit = {} if weights is None else {"sample_weight": weights[counted]}
        for_score = {} if test.targets.sample_weight is None else {"sample_weight": test.targets.sample_weight}
        scores = []
        for model in self.models.values():
            model = clone(model) if has_inputs else _UNINFORMED[train.task]()
            fitted = model.fit(X_train[counted], train.y[counted], **for_fit)
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "y_pred contains classes not in y_true")
                scores += [float(scorer(fitted, X_test, test.y, **for_score)) for scorer in self.scorers.values()]
        return scores


def _inputs(train: Problem, test: Problem, columns: Array) -> list[Any]:
    """For both sets of rows, encoded by what the training rows show."""
    tables = [[part.features.columns(columns) for part in (train, test)]] if len(columns) else []
    if train.targets.covariates and test.targets.covariates:
        tables.append([train.targets.covariates, test.targets.covariates])
    if train.targets.offset is not None:
        tables.append([Features(part.targets.offset) for part in (train, test)])
    pairs = [encoded(first, train.targets.sample_weight, second) for first, second in tables]
    sides = [[features.values for features in side] for side in zip(*pairs, strict=True)]
    return [hstack(list(map(csc_array, side))) if any(map(issparse, side)) else np.hstack(side) for side in sides]


def make_judge(
    problem: Problem,
    splits: Sequence[Split],
    model: Any = None,
    scoring: Any = None,
    class_weight: Any = None,
    stages: Any = (),
) -> Judge:
    """The judge for the arguments of `evaluate`. A model of the caller's brings its own class weights.

    ``stages`` are those of the selectors. If one has a loss for counts, so has the default model.
    """
    of_counts = are_counts(stages, len(problem.targets.names))
    problem.targets.weighted(class_weight=class_weight)  # a wrong one is refused before any work
    scorers = (
        default_scorers(problem.task, problem.folds_vary(splits), of_counts and model is None)
        if scoring is None
        else _by_name(scoring)
    )
    if not scorers or (isinstance(model, Mapping) and not model):
        raise InputError("scoring and model may not be empty. Leave them out for the defaults.")
    positive_class = _positive_class(problem, scorers)
    for name, scorer in scorers.items():
        scorers[name] = named_scorer(scorer, positive_class) if isinstance(scorer, str) else scorer
    if model is None:
        judge = Judge(_default_models(problem, of_counts), scorers, class_weight)
    else:
        judge = Judge(dict(model) if isinstance(model, Mapping) else {type(model).__name__: model}, scorers)
    if problem.targets.sample_weight is not None:
        unable = [name for name, each in judge.models.items() if not has_fit_parameter(each, "sample_weight")]
        unable += [name for name, scorer in scorers.items() if not _takes_sample_weight(scorer)]
        if unable:
            raise InputError(f"The model or scorer {unable[0]} takes no sample_weight, so it cannot judge these rows.")
    return judge


def _takes_sample_weight(scorer: Any) -> bool:
    parameters = inspect.signature(scorer).parameters.values()
    return any(each.name == "sample_weight" or each.kind is each.VAR_KEYWORD for each in parameters)


def _default_models(problem: Problem, of_counts: bool) -> dict[str, Any]:
    if (task := problem.task) == "survival":
        return {"Cox": CoxModel()}
    if of_counts:
        return {"Poisson": PoissonRegressor(alpha=1 / len(problem.y), solver="newton-cholesky")}
    if task == "classes":
        return {"linear SVM": LinearSVM(), "1-NN": NearestNeighbor()}
    return {"": WeightedMLkNN()} if task == "multilabel" else {"ridge": Ridge()}


def _by_name(scoring: Any) -> dict[str, Any]:
    if isinstance(scoring, Mapping):
        return dict(scoring)
    given = scoring if isinstance(scoring, list | tuple) else [scoring]
    return {item if isinstance(item, str) else getattr(item, "__name__", str(item)): item for item in given}


def _positive_class(problem: Problem, scorers: dict[str, Any]) -> Any:
    """The rarer of two classes, if a scorer needs a positive class and neither is called 1. Otherwise None."""
    asking = [name for name, scorer in scorers.items() if isinstance(scorer, str) and scorer in BINARY_SCORERS]
    if problem.task != "classes" or not asking:
        return None
    classes, counts = np.unique(problem.y, return_counts=True)
    if len(classes) != 2 or 1 in classes.tolist():
        return None
    positive = classes.tolist()[int(counts[1] <= counts[0])]
    logging.getLogger("fsframework").warning("For %s, the positive class is %r.", " and ".join(asking), positive)
    return positive


def _z_scores(X_train: Any, X_test: Any, weights: Array | None) -> tuple[Any, Any]:
    is_dense = not issparse(X_train)
    if not is_dense:
        X_train, X_test = X_train.tocsr(), X_test.tocsr()
    scaler = StandardScaler(with_mean=is_dense).set_output(transform="default")
    scaler.fit(X_train.astype(float), sample_weight=weights)
    parts = scaler.transform(X_train.astype(float)), scaler.transform(X_test.astype(float))
    if not is_dense:  # a caller's model may rest on libsvm, which takes only 32-bit indices
        for part in parts:
            part.indices, part.indptr = part.indices.astype(np.int32), part.indptr.astype(np.int32)
    return parts
