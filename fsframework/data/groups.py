"""Groups of features, which are selected together."""

import heapq
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fsframework.base.aliases import Array


@dataclass(frozen=True, eq=False)
class FeatureGroups:
    """Groups that cover all features, and may overlap.

    Attributes
    ----------
    names : sequence
        Those of the first groups. Each later group is one feature, and goes by that feature's name.
    members : ndarray
        Column positions, group after group.
    sizes : ndarray
        Of each group. None is zero.
    """

    names: Sequence[Hashable]
    members: Array
    sizes: Array

    @classmethod
    def covering(cls, names: Sequence[Hashable], members: Array, sizes: Array, d: int) -> FeatureGroups:
        """Some groups, and one more for each of the d features that is in none of them."""
        others = np.flatnonzero(np.bincount(members, minlength=d) == 0)
        return cls(names, np.concatenate([members, others]), np.concatenate([sizes, np.ones(len(others), np.intp)]))

    @classmethod
    def of_one_feature(cls, d: int) -> FeatureGroups:
        """Each of d features alone."""
        return cls((), np.arange(d), np.ones(d, dtype=np.intp))

    def __len__(self) -> int:
        return len(self.sizes)

    @cached_property
    def starts(self) -> Array:
        """Where each group begins in `members`."""
        return np.asarray(self.sizes.cumsum() - self.sizes)

    @cached_property
    def owners(self) -> Array:
        """The group of each entry of `members`."""
        return np.repeat(np.arange(len(self)), self.sizes)

    @cached_property
    def overlap(self) -> bool:
        return len(self.members) > int(self.members.max()) + 1

    def named(self, groups: Array, feature_names: Sequence[str]) -> list[Hashable]:
        """The names of some groups."""
        taken = set(self.names)

        def name_of_lone(feature: str) -> str:
            return f"{feature} (feature)" if feature in taken else feature

        return [
            self.names[g] if g < len(self.names) else name_of_lone(feature_names[self.members[self.starts[g]]])
            for g in groups
        ]

    def places(self, groups: Array) -> Array:
        """Where in `members` some groups are, group after group."""
        return runs(self.starts[groups], self.sizes[groups])

    def columns(self, groups: Array) -> Array:
        """The features of some groups, group after group, and each only once."""
        columns = self.members[groups if len(self.members) == len(self) else self.places(groups)]
        return columns[np.sort(np.unique(columns, return_index=True)[1])] if self.overlap else columns

    def holding(self, features: Array) -> Array:
        """A group that holds each of some features."""
        owners = np.empty(len(self.members), dtype=np.intp)
        owners[self.members] = self.owners
        return np.asarray(owners[features])

    def mean(self, values: Array, counts: Array) -> Array:
        """Each group's sum of a value for each column over its sum of counts. A column that counts 0 is left out."""
        values = np.where(counts > 0, values, 0.0)[self.members]
        if len(self.members) == len(self):
            return np.asarray(values)
        totals = np.bincount(self.owners, counts[self.members])
        return np.asarray(np.bincount(self.owners, values) / np.where(totals > 0, totals, 1))

    def gains(self, values: Array, counts: Array, among: Array | None = None) -> Array:
        """`mean`, except that a feature counts only for the best of its groups, or of those ``among`` some.

        The groups are taken greedily, and each gets the mean that is left for it when its turn comes.
        """
        gains, counted = self.mean(values, counts), counts > 0
        if not self.overlap:
            return gains
        left, floor = np.array(values, dtype=float), min(values[counted].min(initial=0.0), 0.0)
        queue = [(-gains[group], group) for group in (range(len(self)) if among is None else among.tolist())]
        heapq.heapify(queue)
        while queue:
            group = heapq.heappop(queue)[1]
            members = self.members[self.starts[group] :][: self.sizes[group]]
            members = members[counted[members]]
            gains[group] = left[members].sum() / (counts[members].sum() or 1)
            if queue and (-gains[group], group) > queue[0]:
                heapq.heappush(queue, (-gains[group], group))
            else:
                left[members] = floor
        return gains

    def largest(self, values: Array) -> Array:
        """Each group's largest value. Of a mask, that is whether the group has one of its features."""
        values = values[self.members]
        return values if len(values) == len(self) else np.maximum.reduceat(values, self.starts)

    def on_columns(self, owners: Array) -> FeatureGroups:
        """The same groups, in which each feature brings all columns that it owns."""
        of_features = FeatureGroups((), np.argsort(owners, kind="stable"), np.bincount(owners))
        sizes = np.add.reduceat(of_features.sizes[self.members], self.starts)
        return FeatureGroups(self.names, of_features.members[of_features.places(self.members)], sizes)

    def apart(self, features: Array) -> FeatureGroups:
        """With some features taken out of their groups, and each made a group of its own."""
        if not len(features):
            return self
        stays = ~np.isin(self.members, features) & (self.owners < len(self.names))
        sizes = np.bincount(self.owners[stays], minlength=len(self.names))
        names = [name for name, size in zip(self.names, sizes, strict=True) if size]
        return self.covering(names, self.members[stays], sizes[sizes > 0], int(self.members.max()) + 1)


def runs(starts: Array, lengths: Array) -> Array:
    """The whole numbers of several runs, one run after the other."""
    return np.asarray(np.repeat(starts - (lengths.cumsum() - lengths), lengths) + np.arange(lengths.sum()))
