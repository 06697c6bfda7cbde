"""Cross-validate panels: the folds, and the score of some features on one of them."""

from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas

from fsframework.base.aliases import Array
from fsframework.base.errors import InputError
from fsframework.judging.problems import Problem, Split
from fsframework.matrix.storage import is_sparse
from fsframework.panels.fitting import fit_model, tuned_ridge
from fsframework.panels.inputs import (
    Scaling,
    input_table,
    is_of_counts,
    offset_columns,
    panel_rows,
    plain_targets,
    relative_weights,
)
from fsframework.panels.scoring import Metric, metrics_for
from fsframework.runtime.threads import serial_blas

_FOLDS, _LEAST_IN_A_FOLD = 5, 3
_FEW_UNITS = 200  # up to which the rows or groups are split twice
_LANDMARKS = 100
_TOO_MANY_TO_COINCIDE, _FEW_COPIES = 10, 0.02  # features, and a share of the rows


def panel_problem(problem: Problem) -> Problem:
    """As `panel_rows`. Rows that were recorded several times form a group, so that none is tested on its own copy."""
    features, targets = panel_rows(problem.features, problem.targets)
    if targets.groups is None and features.shape[1] >= _TOO_MANY_TO_COINCIDE:
        values = features.values
        rows = _sparse_rows(values.tocsr()) if is_sparse(values) else [hash(row.tobytes()) for row in values]
        copies = pandas.factorize(np.array(rows))[0]
        firsts = np.unique(copies, return_index=True)[1]
        if len(firsts) < (1 - _FEW_COPIES) * len(copies) and (targets.y == targets.y[firsts[copies]]).all():
            targets = replace(targets, groups=copies)
    return Problem(features, targets)


def _sparse_rows(values: Any) -> list[int]:
    return [hash(values.indices[a:b].tobytes() + values.data[a:b].tobytes()) for a, b in pairwise(values.indptr)]


def panel_splits(problem: Problem, random_state: int) -> list[Split]:
    """Five folds, or fewer if some would have no second class, no event or hardly any rows."""
    targets = problem.targets
    units = np.arange(len(targets)) if targets.groups is None else targets.groups
    n_units = len(np.unique(units))
    most = min(n_units, len(targets) // _LEAST_IN_A_FOLD)
    if targets.strata is not None:
        sizes = sorted(len(np.unique(units[members > 0])) for members in targets.Y.T)
        most = min(most, *sizes[-2:])
    if most < 2:
        raise InputError("There are too few samples, or groups of them, to cross-validate.")
    return problem.splits(min(most, _FOLDS), 2 if _FOLDS < n_units <= _FEW_UNITS else 1, random_state)


class PanelJudge(NamedTuple):
    """Fits on a fold's training rows, with the class weights, and scores on its test rows."""

    metric: Metric
    of_counts: bool
    class_weight: Any

    @classmethod
    def of(cls, problem: Problem, stages: Any, options: dict[str, Any]) -> PanelJudge:
        """For a recipe and the options of its data."""
        of_counts = is_of_counts(stages, problem.targets)
        return cls(metrics_for(problem.targets, of_counts)[0], of_counts, options.get("class_weight"))

    def linear(self, train: Problem, test: Problem, selected: Array) -> float:
        """The score of the model that a panel stores."""
        targets = train.targets.weighted(class_weight=self.class_weight)
        model = fit_model(train.features, targets, selected, self.of_counts)
        is_known = targets.Y.any(axis=0) if train.task == "classes" else slice(None)
        columns = list(input_table(test.features, test.targets, selected).values.T)
        if n_offsets := len(model.inputs) - len(columns):
            offset = np.asarray(test.targets.offset)[:, is_known]
            columns += list(offset_columns(replace(test.targets, offset=offset), n_offsets == 1)[0].T)
        predictions = np.zeros(test.targets.Y.shape)
        predictions[:, is_known] = model.predict(columns, len(predictions))
        return self.metric.function(predictions, test.targets)

    @serial_blas()
    def curved(self, train: Problem, test: Problem, selected: Array) -> float:
        """The score of ridge regression with a Gaussian kernel, which also sees curves and interactions."""
        from sklearn.kernel_approximation import Nystroem

        tables = [input_table(part.features, part.targets, selected) for part in (train, test)]
        weights, Y = relative_weights(train.targets), plain_targets(train.targets)
        scaling = Scaling.of(tables[0], train.targets, len(selected))
        own, others = map(scaling.z_scores, tables)
        kernel = Nystroem(gamma=0.5 / own.shape[1], n_components=min(len(own), _LANDMARKS), random_state=0)
        own, others = np.asarray(kernel.fit_transform(own)), np.asarray(kernel.transform(others))
        means = np.average(own, axis=0, weights=weights)
        coefficients, intercepts = tuned_ridge(own - means, Y, weights)
        return self.metric.function((others - means) @ coefficients + intercepts, test.targets)


def mean_and_error(scores: Array, splits: list[Split]) -> tuple[Array, Array, int]:
    """Over the first axis, for the folds on which the metric is defined. Then the degrees of freedom.

    Training sets overlap, so the error has Nadeau and Bengio's correction.
    """
    scores = scores[np.isfinite(scores).reshape(len(scores), -1).all(axis=1)]
    if len(scores) < 2:
        raise InputError("Too few folds have test rows whose targets vary, so there is no cross-validated score.")
    test_share = np.mean([len(test) / len(train) for train, test in splits])
    return scores.mean(axis=0), np.sqrt(scores.var(axis=0, ddof=1) * (1 / len(scores) + test_share)), len(scores) - 1
