"""A data set prepared for resampling: its task is settled once, and everything else is learnt inside a fold."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
import pandas
from sklearn import model_selection

from fsframework.base.aliases import Array, Task
from fsframework.base.errors import InputError
from fsframework.data.imputation import imputer
from fsframework.data.targets import encode_targets
from fsframework.data.validation import checked_features, require_same_rows, row_weights
from fsframework.files.dataset import Dataset
from fsframework.files.loading import load

Split = tuple[Array, Array]


@dataclass(eq=False)
class Problem:
    """``y`` holds classes, 0/1 labels or real values. X may have empty cells."""

    X: Any
    y: Array
    task: Task
    feature_names: Sequence[str] | None
    groups: Array | None
    sample_weight: Array | None = None

    def parts(self, train: Array, test: Array) -> tuple["Problem", "Problem"]:
        """The training and the test rows, with empty cells filled from the training rows."""
        first, second = self._rows(train), self._rows(test)
        if np.isnan(self.X.sum()):
            fitted = imputer().fit(first.X)
            first.X, second.X = fitted.transform(first.X), fitted.transform(second.X) if len(second.y) else second.X
        return first, second

    def _rows(self, rows: Array) -> "Problem":
        """Those of some rows whose weight is not zero."""
        rows = rows if self.sample_weight is None else rows[self.sample_weight[rows] > 0]
        groups, weights = (None if each is None else each[rows] for each in (self.groups, self.sample_weight))
        return replace(self, X=self.X[rows], y=self.y[rows], groups=groups, sample_weight=weights)

    def weights(self, class_weight: Any) -> Array | None:
        """Each row's sample weight times its class weight."""
        if class_weight is None:
            return self.sample_weight
        return row_weights(encode_targets(self.y, self.task), self.sample_weight, class_weight)

    def own_class_weight(self, class_weight: Any) -> Any:
        """Class weights for these rows, from which a rare class may be absent."""
        if not isinstance(class_weight, Mapping):
            return class_weight
        present = set(self.y.ravel().tolist())
        return {name: weight for name, weight in class_weight.items() if name in present}

    def mixes_classes(self, splits: Sequence[Split]) -> bool:
        """Whether the test rows of any fold hold several classes. Those of leave-one-out do not."""
        return any(len(np.unique(self.y[test])) > 1 for _, test in splits)

    def named(self, X: Any) -> Any:
        """Rows of X under their column names, if they can carry them."""
        return (
            X
            if self.feature_names is None or not isinstance(X, np.ndarray)
            else pandas.DataFrame(X, columns=self.feature_names, copy=False)
        )

    def splits(self, cv: Any, n_repeats: int, random_state: int) -> list[Split]:
        """Shuffled folds that are stratified for classes and keep groups whole, or those of a given splitter.

        A fold that recurs is no new evidence, so it is given once.
        """
        rows, distinct = np.arange(len(self.y)), {}
        drawn = [(rows[train], rows[test]) for train, test in self._drawn_splits(cv, n_repeats, random_state)]
        for split in drawn:
            distinct[tuple(np.sort(part).tobytes() for part in split)] = split
        if len(distinct) < len(drawn):
            warnings.warn(f"Only {len(distinct)} of the {len(drawn)} folds differ. Each counts once.", stacklevel=3)
        return list(distinct.values())

    def _drawn_splits(self, cv: Any, n_repeats: int, random_state: int) -> list[Split]:
        if not isinstance(random_state, Integral) or int(random_state) < 0:
            raise InputError(f"random_state must be a whole number from 0, not {random_state!r}.")
        if not isinstance(cv, Integral):
            if n_repeats != 1:
                raise InputError("n_repeats needs cv to be a number of folds. Use a repeated splitter instead.")
            return list(model_selection.check_cv(cv).split(self.X, self.y, self.groups))
        units = len(self.y) if self.groups is None else len(np.unique(self.groups))
        stratified = self.task == "classes"
        largest = np.unique(self.y, return_counts=True)[1].max() if stratified else units
        if not 2 <= int(cv) <= min(units, largest):
            what = "rows in the largest class" if largest < units else "rows" if self.groups is None else "groups"
            raise InputError(
                f"The number of folds must be from 2 to {min(units, largest)}, the number of {what}, not {cv}."
            )
        if n_repeats < 1:
            raise InputError(f"The number of repeats must be at least 1, not {n_repeats}.")
        seeds = np.random.SeedSequence(random_state).generate_state(n_repeats)
        return [split for seed in seeds for split in self._shuffled_folds(int(cv), seed)]

    def _shuffled_folds(self, n_folds: int, seed: int) -> Iterator[Split]:
        groups = self.groups
        if groups is not None and self.task == "classes":
            # This splitter's own shuffling breaks the stratification in scikit-learn 1.6. Renumbering does not.
            numbers = np.unique(groups, return_inverse=True)[1]
            groups = np.random.default_rng(seed).permutation(numbers.max() + 1)[numbers]
            splitter = model_selection.StratifiedGroupKFold(n_folds)
        elif self.task == "classes":
            splitter = model_selection.StratifiedKFold(n_folds, shuffle=True, random_state=seed)
        else:
            kind = model_selection.KFold if groups is None else model_selection.GroupKFold
            splitter = kind(n_folds, shuffle=True, random_state=seed)
        yield from splitter.split(self.X, self.y, groups)


def make_problem(X: Any, y: Any = None, groups: Any = None, task: str = "auto", sample_weight: Any = None) -> Problem:
    """From arrays, a `Dataset`, or anything that `load` reads."""
    names = None
    if isinstance(X, str | Path):
        X = load(X, task=task)
    if isinstance(X, Dataset):
        groups, task = X.groups if groups is None else groups, X.task if task == "auto" else task
        sample_weight = X.sample_weight if sample_weight is None else sample_weight
        X, y, names = X.X, X.y, X.feature_names
    values, columns = checked_features(X)
    require_same_rows(X, y, "y")
    require_same_rows(X, groups, "groups")
    require_same_rows(X, sample_weight, "sample_weight")
    targets = encode_targets(y, task)
    for name, rows in {"y": targets.Y, "groups": groups}.items():
        if rows is not None and len(rows) != values.shape[0]:
            raise InputError(f"X has {values.shape[0]} rows but {name} has {len(rows)}.")
    if targets.task == "classes":
        y = targets.names[targets.Y.argmax(axis=1)]
        y = y.astype(str) if y.dtype.kind == "f" and (y != np.round(y)).any() else y
    else:
        y = (
            targets.Y.astype(np.int8)
            if targets.task == "multilabel"
            else targets.Y[:, 0]
            if len(targets.names) == 1
            else targets.Y
        )
    if groups is not None:
        groups = pandas.factorize(np.asarray(groups), sort=True)[0]
        if groups.min() < 0:
            raise InputError(f"groups has a missing value, first in row {groups.argmin()} (counting from 0).")
    values = values if isinstance(values, np.ndarray) else values.tocsr()
    return Problem(values, y, targets.task, names or columns, groups, row_weights(targets, sample_weight, None))


def make_problems(X: Any, y: Any, groups: Any, task: str, sample_weight: Any) -> dict[str, Problem]:
    """One data set, or a dict or list of them. Each is a `Dataset`, a source for `load` or an ``(X, y)`` pair."""
    if y is None and isinstance(X, list | tuple):
        X = dict(zip(distinct_names([_name(item, "data") for item in X]), X, strict=True))
    if not isinstance(X, Mapping):
        return {_name(X, "data"): make_problem(X, y, groups, task, sample_weight)}
    if groups is not None or sample_weight is not None:
        raise InputError("With several data sets, give each its own groups and weights: (X, y, groups, sample_weight).")
    problems = {}
    for name, item in X.items():
        parts = (*item, None, None, None) if isinstance(item, tuple) else (item, None, None, None)
        problems[str(name)] = make_problem(parts[0], parts[1], parts[2], task, parts[3])
    return problems


def _name(source: Any, otherwise: str) -> str:
    return (
        source.name
        if isinstance(source, Dataset)
        else Path(source).stem
        if isinstance(source, str | Path)
        else otherwise
    )


def distinct_names(names: list[str]) -> list[str]:
    """Number the names that repeat."""
    return [
        f"{name} {names[: place + 1].count(name)}" if names.count(name) > 1 else name
        for place, name in enumerate(names)
    ]
