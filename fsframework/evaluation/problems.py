"""A data set prepared for resampling: its task is settled once, and everything else is learnt inside a fold."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
import pandas
from sklearn import model_selection

from fsframework.aliases import Array, Task
from fsframework.data.imputation import imputer
from fsframework.data.targets import encode_targets
from fsframework.data.validation import checked_features, require_same_rows
from fsframework.errors import InputError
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

    def parts(self, train: Array, test: Array) -> tuple["Problem", "Problem"]:
        """The training and the test rows, with empty cells filled from the training rows."""
        tables = self.X[train], self.X[test]
        if np.isnan(self.X.sum()):
            fitted = imputer().fit(tables[0])
            tables = fitted.transform(tables[0]), fitted.transform(tables[1]) if len(test) else tables[1]
        first, second = (
            replace(self, X=table, y=self.y[rows], groups=None if self.groups is None else self.groups[rows])
            for table, rows in zip(tables, (train, test), strict=True)
        )
        return first, second

    def named(self, X: Any) -> Any:
        """Rows of X under their column names, if they can carry them."""
        return (
            X
            if self.feature_names is None or not isinstance(X, np.ndarray)
            else pandas.DataFrame(X, columns=self.feature_names, copy=False)
        )

    def splits(self, cv: Any, n_repeats: int, random_state: int) -> list[Split]:
        """Shuffled folds that are stratified for classes and keep groups whole, or those of a given splitter."""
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
        splitter = getattr(model_selection, f"{'Stratified' * stratified}{'Group' * (self.groups is not None)}KFold")
        seeds = np.random.SeedSequence(random_state).generate_state(n_repeats)
        return [
            split
            for seed in seeds
            for split in splitter(cv, shuffle=True, random_state=seed).split(self.X, self.y, self.groups)
        ]


def make_problem(X: Any, y: Any = None, groups: Any = None, task: str = "auto") -> Problem:
    """From arrays, a `Dataset`, or anything that `load` reads."""
    names = None
    if isinstance(X, str | Path):
        X = load(X, task=task)
    if isinstance(X, Dataset):
        groups, task = X.groups if groups is None else groups, X.task if task == "auto" else task
        X, y, names = X.X, X.y, X.feature_names
    values, columns = checked_features(X)
    require_same_rows(X, y, "y")
    require_same_rows(X, groups, "groups")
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
    return Problem(values, y, targets.task, names or columns, groups)


def make_problems(X: Any, y: Any, groups: Any, task: str) -> dict[str, Problem]:
    """One data set, or a dict or list of them. Each is a `Dataset`, a source for `load` or an ``(X, y)`` pair."""
    if y is None and isinstance(X, list | tuple):
        X = dict(zip(distinct_names([_name(item, "data") for item in X]), X, strict=True))
    if not isinstance(X, Mapping):
        return {_name(X, "data"): make_problem(X, y, groups, task)}
    if groups is not None:
        raise InputError("With several data sets, give each its own groups, as (X, y, groups).")
    padded = {name: (*item, None, None) if isinstance(item, tuple) else (item, None, None) for name, item in X.items()}
    return {str(name): make_problem(parts[0], parts[1], parts[2], task) for name, parts in padded.items()}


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
