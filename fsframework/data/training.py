"""One training set, as every term and stage sees it."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from fsframework.base.aliases import Array, Task
from fsframework.data.columns import first_copies
from fsframework.data.features import Features
from fsframework.data.groups import FeatureGroups
from fsframework.data.targets import Targets
from fsframework.data.workspace import Workspace
from fsframework.matrix.interface import Matrix

Built = TypeVar("Built")


@dataclass(eq=False)
class Data:
    """Validated training data. A copy by `dataclasses.replace` starts with an empty cache and workspace.

    Attributes
    ----------
    X : Matrix
        n x d. Z-scored under a selector, as given under ``solve``. Columns keep the caller's positions.
    features : Features
        X before scaling.
    targets : Targets
    keep : ndarray
        The features that are always selected.
    penalty_weights : ndarray or None
        The caller's weight on each feature's sparsity penalty.
    left_out : ndarray
        The features that are not usable although they vary.
    is_centered : bool
        Whether the columns of X are known to have a mean of zero.
    feature_groups : FeatureGroups or None
    stands_for : ndarray or None
        If a model has repeated the columns for groups that overlap, the caller's position of each column.
    workspace : Workspace
    """

    X: Matrix
    features: Features
    targets: Targets
    keep: Array = field(default_factory=lambda: np.empty(0, dtype=np.intp))
    penalty_weights: Array | None = None
    left_out: Array = field(default_factory=lambda: np.empty(0, dtype=np.intp))
    is_centered: bool = False
    feature_groups: FeatureGroups | None = None
    stands_for: Array | None = None
    workspace: Workspace = field(default_factory=Workspace, init=False, repr=False)
    _cache: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    @property
    def Y(self) -> Array:
        """n x r. A class or label is present where ``Y > 0``."""
        return self.targets.Y

    @property
    def task(self) -> Task:
        return self.targets.task

    @property
    def target_names(self) -> Array:
        """The class, label or output of each column of Y."""
        return self.targets.names

    @property
    def sample_weight(self) -> Array | None:
        """Positive weights, class weights included. Rows of weight zero are already gone."""
        return self.targets.sample_weight

    @property
    def raw(self) -> Any:
        """X before scaling, as an array or a CSC array."""
        return self.features.values

    @property
    def compact(self) -> Any:
        """`raw` as a CSC array if it is sparse, or large and mostly zeros. Otherwise `raw` itself."""
        return self.features.compact

    @property
    def feature_names(self) -> list[str]:
        return self.features.names

    @property
    def n_samples(self) -> int:
        return len(self.targets)

    @property
    def n_features(self) -> int:
        return self.features.shape[1]

    @property
    def n_targets(self) -> int:
        return int(self.Y.shape[1])

    @cached_property
    def total_weight(self) -> float:
        """The number of rows, each counted by its weight."""
        return float(self.n_samples if self.sample_weight is None else self.sample_weight.sum())

    @cached_property
    def usable(self) -> Array:
        """A mask of the features that can be chosen on merit. Constant columns cannot."""
        lowest, highest = self.features.ranges
        usable: Array = lowest < highest
        usable[self.left_out] = False
        return usable

    @cached_property
    def choices(self) -> FeatureGroups:
        """What a selector chooses among, and what k counts: the groups, or else each feature alone."""
        return self.feature_groups or FeatureGroups.of_one_feature(self.n_features)

    def available(self, chosen: Array) -> Array:
        """A mask of the `choices` that have a usable feature beyond those that are chosen."""
        is_new = self.usable.copy()
        is_new[chosen] = False
        return self.choices.largest(is_new)

    def rows_for(self, features: Array) -> Array:
        """The positions of the columns that stand for some of the caller's features."""
        return features if self.stands_for is None else np.flatnonzero(np.isin(self.stands_for, features))

    def by_feature(self, rows: Array, combine: Any = np.add, empty: float = 0.0) -> Array:
        """Combine the rows of an array that stand for one of the caller's features, by default into their sum."""
        if self.stands_for is None:
            return rows
        combined = np.full((self.stands_for.max() + 1, *rows.shape[1:]), empty)
        combine.at(combined, self.stands_for, rows)
        return combined

    @cached_property
    def typical_weight(self) -> float:
        """The weight with which a typical column would explain a tenth of the targets' spread."""
        norms, spread = self.squared_norms(), float(self.centered_targets().std())
        typical = np.sqrt(np.median(norms[norms > 0]) / self.total_weight) if norms.any() else 1.0
        return float(0.1 * (spread or 1.0) / typical)

    def cached(self, key: Hashable, build: Callable[[], Built]) -> Built:
        """Call ``build`` the first time that ``key`` is asked for. It must be a pure function of the data and key."""
        if key not in self._cache:
            self._cache[key] = build()
        built: Built = self._cache[key]
        return built

    def centered(self) -> tuple[Matrix, Array]:
        """X minus its column means, and those means."""

        def build() -> tuple[Matrix, Array]:
            if self.is_centered:
                return self.X, np.zeros(self.n_features)
            means = self.X.means(self.sample_weight)
            return self.X.minus(means), means

        return self.cached("centered", build)

    def squared_norms(self, centered: bool = False) -> Array:
        """The weighted sum of squares of each column."""
        X = self.centered()[0] if centered else self.X
        return self.cached(("squared_norms", X is self.X), lambda: X.squared_norms(self.sample_weight))

    def centered_targets(self) -> Array:
        """A copy of Y minus its column means."""
        return np.asarray(self.Y - np.average(self.Y, axis=0, weights=self.sample_weight))

    def with_targets(self, Y: Array) -> Data:
        """The same data with other values in Y."""
        return replace(self, targets=replace(self.targets, Y=Y))

    def without_unusable_columns(self) -> Data:
        """The same data with zeros in the columns that are not usable."""
        return self.cached("without_unusable", lambda: replace(self, X=self.X.scaled(1.0 * self.usable[None, :])))

    def without_copies(self, signed: bool) -> Data:
        """The same data, in which only one of each group of identical columns is usable.

        A model shares one weight among copies, so each would look weaker than it is. With ``signed``,
        a column and its negative are copies too.
        """

        def build() -> Data | None:
            preference = np.ones(self.n_features) if self.penalty_weights is None else self.penalty_weights.copy()
            preference[self.keep] = -1.0
            candidates = np.flatnonzero(self.usable)
            if groups := self.feature_groups:  # a group needs all of its columns, whoever else has the same
                candidates = np.setdiff1d(candidates, groups.members[groups.sizes[groups.owners] > 1])
            if not len(candidates):
                return None
            first = first_copies(self.X, candidates[np.argsort(preference[candidates], kind="stable")], signed)
            if len(first) == len(candidates):
                return None  # caching ``self`` would keep it alive until the next garbage collection
            copies = np.setdiff1d(candidates, np.concatenate([first, self.keep]))
            return replace(self, left_out=np.union1d(self.left_out, copies))

        return self.cached(("without_copies", signed), build) or self
