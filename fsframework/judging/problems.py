"""A data set prepared for resampling: its task is settled once, and everything else is learnt inside a fold."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
import pandas
from scipy.sparse import issparse
from sklearn import model_selection

from fsframework.base.aliases import Array, Task
from fsframework.base.errors import InputError
from fsframework.data.encoding import Encoding
from fsframework.data.features import Features
from fsframework.data.targets import Targets
from fsframework.data.validation import checked_rows, counted_rows
from fsframework.files.dataset import Dataset
from fsframework.files.loading import load
from fsframework.matrix.lazy_array import as_array

Split = tuple[Array, Array]


@dataclass(frozen=True, eq=False)
class Problem:
    """The features are as the caller gave them, so they may have categories and empty cells."""

    features: Features
    targets: Targets

    @property
    def X(self) -> Any:
        return self.features.values

    @property
    def y(self) -> Array:
        return self.targets.y

    @property
    def task(self) -> Task:
        return self.targets.task

    def parts(self, train: Array, test: Array) -> tuple[Problem, Problem]:
        """The training and the test rows that have weight."""
        first, second = (counted_rows(self.features.rows(rows), self.targets.rows(rows)) for rows in (train, test))
        return Problem(*first), Problem(*second)

    def folds_vary(self, splits: Sequence[Split]) -> bool:
        """Whether most test rows, or most of the rarest class, lie in folds with several classes or values.

        They do not under leave-one-out, or where each fold is one patient with one outcome.
        """
        counted = np.ones(len(self.y), dtype=bool)
        if self.task == "classes":
            counted = self.targets.Y[:, self.targets.Y.sum(axis=0).argmin()] > 0
        sizes = np.array([np.count_nonzero(counted[test]) for _, test in splits])
        is_varied = np.array([(self.y[test] != self.y[test[:1]]).any() for _, test in splits])
        return bool(is_varied.any() and 2 * sizes[is_varied].sum() >= sizes.sum())

    def for_estimators(self) -> tuple[Any, Array]:
        """X as plain numbers, under its column names or by rows if it is sparse. Then the feature of each column."""
        features, owners = self.features, np.arange(self.X.shape[1])
        if features.needs_encoding:
            encoding = Encoding.of(features, self.targets.sample_weight)
            columns = np.flatnonzero(encoding.is_level | (np.arange(len(encoding.owners)) < len(owners)))
            features, owners = encoding.apply(features).columns(columns), encoding.owners[columns]
        if issparse(features.values):
            return features.values.tocsr(), owners
        if self.features.given_names is None:
            return as_array(features.values), owners
        return pandas.DataFrame(as_array(features.values), columns=features.names, copy=False), owners

    def splits(self, cv: Any, n_repeats: int, random_state: int) -> list[Split]:
        """Shuffled folds that are stratified for classes or events and keep groups whole, or those of a given splitter.

        A fold that recurs is no new evidence, so it is given once. One that tests only rows of weight zero is left out.
        """
        rows, distinct = np.arange(len(self.y)), {}
        drawn = [(rows[train], rows[test]) for train, test in self._drawn_splits(cv, n_repeats, random_state)]
        if (weights := self.targets.sample_weight) is not None:
            drawn = [(train, test) for train, test in drawn if weights[test].any()]
            if not drawn:
                raise InputError("Every test row of cv has a sample weight of zero.")
        for split in drawn:
            if (groups := self.targets.groups) is not None and np.isin(groups[split[1]], groups[split[0]]).any():
                raise InputError(
                    "cv puts rows of one group into both the training and the test rows. Give a number of folds, or a "
                    "splitter that keeps groups whole, such as GroupKFold."
                )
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
            return list(model_selection.check_cv(cv).split(self.X, self._for_splitters, self.targets.groups))
        units = len(self.y) if self.targets.groups is None else len(np.unique(self.targets.groups))
        largest = units if self.targets.strata is None else np.bincount(self.targets.strata).max()
        if not 2 <= int(cv) <= min(units, largest):
            what = (
                "rows in the largest class" if largest < units else "rows" if self.targets.groups is None else "groups"
            )
            raise InputError(
                f"The number of folds must be from 2 to {min(units, largest)}, the number of {what}, not {cv}."
            )
        if n_repeats < 1:
            raise InputError(f"The number of repeats must be at least 1, not {n_repeats}.")
        seeds = np.random.SeedSequence(random_state).generate_state(n_repeats)
        return [split for seed in seeds for split in self._shuffled_folds(int(cv), seed)]

    def _shuffled_folds(self, n_folds: int, seed: int) -> Iterator[Split]:
        groups, is_stratified = self.targets.groups, self.targets.strata is not None
        if groups is not None and is_stratified:
            # This splitter's own shuffling breaks the stratification in scikit-learn 1.6. Renumbering does not.
            numbers = np.unique(groups, return_inverse=True)[1]
            groups = np.random.default_rng(seed).permutation(numbers.max() + 1)[numbers]
            splitter = model_selection.StratifiedGroupKFold(n_folds)
        elif is_stratified:
            splitter = model_selection.StratifiedKFold(n_folds, shuffle=True, random_state=seed)
        else:
            kind = model_selection.KFold if groups is None else model_selection.GroupKFold
            splitter = kind(n_folds, shuffle=True, random_state=seed)
        yield from splitter.split(self.X, self._for_splitters, groups)

    @property
    def _for_splitters(self) -> Any:
        return self.targets.strata if self.task == "survival" else self.y


def make_problem(
    X: Any, y: Any = None, groups: Any = None, task: str = "auto", sample_weight: Any = None, **others: Any
) -> Problem:
    """From arrays, a `Dataset`, or anything that `load` reads. ``others`` go to `checked_rows`."""
    by_row = {"groups": groups, "sample_weight": sample_weight, **others}
    if isinstance(X, str | Path):
        X = load(X, task=task, layer=by_row.pop("layer", None))
    if isinstance(X, Dataset):
        return Problem(*X.checked(task, **by_row))
    return Problem(*checked_rows(X, y, task, **by_row))


def make_problems(X: Any, y: Any, task: str, **by_row: Any) -> dict[str, Problem]:
    """One data set, or a dict or list of them. Each is a `Dataset`, a source for `load` or an ``(X, y)`` pair."""
    if y is None and isinstance(X, list | tuple):
        X = dict(zip(distinct_names([_name(item, "data") for item in X]), X, strict=True))
    if not isinstance(X, Mapping):
        return {_name(X, "data"): make_problem(X, y, task=task, **by_row)}
    if any(given is not None for given in by_row.values()):
        raise InputError(
            "With several data sets, give each its own groups and weights: (X, y, groups, sample_weight). "
            "For covariates or an offset, give each as a Dataset."
        )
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
