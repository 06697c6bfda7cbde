"""One training set, as every term and stage sees it."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from fsframework.base.aliases import Array, Task
from fsframework.data.columns import column_ranges, compact, first_copies
from fsframework.matrix.interface import Matrix

Built = TypeVar("Built")


def default_names(n_features: int) -> list[str]:
    """The names of columns that have none."""
    return [f"x{j}" for j in range(n_features)]


@dataclass(eq=False)
class Data:
    """Validated training data, and a store for whatever is built from it.

    Attributes
    ----------
    X : Matrix
        n x d. Z-scored under a selector, as given under ``solve``. Columns keep the caller's positions.
    Y : ndarray
        n x r. A class or label is present where ``Y > 0``.
    task : {"classes", "multilabel", "regression"}
    raw : ndarray or sparse array
        X before scaling.
    target_names : ndarray
        The class, label or output of each column of Y.
    sample_weight : ndarray or None
        Positive weights, class weights included. Rows of weight zero are already gone.
    keep : ndarray
        The features that are always selected and never penalised.
    penalty_weights : ndarray or None
        The caller's weight on each feature's sparsity penalty.
    """

    X: Matrix
    Y: Array
    task: Task
    raw: Any
    target_names: Array
    names: Sequence[str] | None = None
    sample_weight: Array | None = None
    keep: Array = field(default_factory=lambda: np.empty(0, dtype=np.intp))
    penalty_weights: Array | None = None
    _store: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    @property
    def n_samples(self) -> int:
        return self.X.shape[0]

    @property
    def n_features(self) -> int:
        return self.X.shape[1]

    @property
    def n_targets(self) -> int:
        return int(self.Y.shape[1])

    @property
    def total_weight(self) -> float:
        """The number of rows, each counted by its weight."""
        return float(self.n_samples if self.sample_weight is None else self.sample_weight.sum())

    @cached_property
    def feature_names(self) -> list[str]:
        """The caller's names, or ``x0``, ``x1`` and so on."""
        return default_names(self.n_features) if self.names is None else list(self.names)

    @cached_property
    def usable(self) -> Array:
        """A mask of the features that can be chosen on merit. Constant columns cannot."""
        lowest, highest = column_ranges(self.raw)
        return np.asarray(lowest < highest)

    @cached_property
    def compact(self) -> Any:
        """`raw` as a CSC array if it is sparse, or large and mostly zeros. Otherwise `raw` itself."""
        return compact(self.raw)

    def cached(self, key: Hashable, build: Callable[[], Built]) -> Built:
        """Call ``build`` the first time that ``key`` is asked for on this training set."""
        if key not in self._store:
            self._store[key] = build()
        return self._store[key]  # type: ignore[no-any-return]

    def centered(self) -> tuple[Matrix, Array]:
        """X minus its column means, and those means."""

        def build() -> tuple[Matrix, Array]:
            means = self.X.means(self.sample_weight)
            return self.X.minus(means), means

        return self.cached("centered", build)

    def centered_targets(self) -> Array:
        """A copy of Y minus its column means."""
        return np.asarray(self.Y - np.average(self.Y, axis=0, weights=self.sample_weight))

    def variant(self, **changes: Any) -> Data:
        """The same X with other targets, weights or kept features, and a store of its own."""
        other = replace(self, **changes)
        other.usable = self.usable
        if "raw" not in changes:
            other.compact = self.compact
        if "centered" in self._store and "sample_weight" not in changes and "X" not in changes:
            other._store["centered"] = self._store["centered"]
        return other

    def without_unusable_columns(self) -> Data:
        """The same data with zeros in the columns that are not usable."""
        return self.cached("without_unusable", lambda: self.variant(X=self.X.scaled(1.0 * self.usable[None, :])))

    @cached_property
    def typical_weight(self) -> float:
        """The weight with which a typical column would explain a tenth of the targets' spread."""
        norms, spread = self.X.squared_norms(self.sample_weight), float(self.centered_targets().std())
        typical = np.sqrt(np.median(norms[norms > 0]) / self.total_weight) if norms.any() else 1.0
        return float(0.1 * (spread or 1.0) / typical)

    def without_copies(self, signed: bool) -> Data:
        """The same data, in which only one of each group of identical columns is usable.

        A model shares one weight among copies, so each would look weaker than it is. With ``signed``,
        a column and its negative are copies too.
        """

        def build() -> Data | None:
            preference = np.ones(self.n_features) if self.penalty_weights is None else self.penalty_weights.copy()
            preference[self.keep] = -1.0
            candidates = np.flatnonzero(self.usable)
            first = first_copies(self.X, candidates[np.argsort(preference[candidates], kind="stable")], signed)
            if len(first) == len(candidates):
                return None
            other = self.variant()
            other.usable = np.zeros(self.n_features, dtype=bool)
            other.usable[first] = True
            other.usable[self.keep] = self.usable[self.keep]
            return other

        return self.cached(("without_copies", signed), build) or self
