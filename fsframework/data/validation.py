"""Check the caller's arrays, and build `Data` from them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fsframework.base.aliases import Array
from fsframework.base.errors import InputError
from fsframework.data.columns import z_scores
from fsframework.data.features import Features, as_features, column_label
from fsframework.data.group_input import as_feature_groups
from fsframework.data.targets import Targets, weight_vector
from fsframework.data.tasks import encode_targets
from fsframework.data.training import Data
from fsframework.matrix.interface import Matrix
from fsframework.runtime.memory import require_memory
from fsframework.runtime.threads import serial_blas


def checked_rows(
    X: Any,
    y: Any,
    task: str = "auto",
    sample_weight: Any = None,
    groups: Any = None,
    *,
    names: Sequence[str] | None = None,
    as_given: bool = False,
) -> tuple[Features, Targets]:
    """The caller's arrays as two records with the same rows. ``as_given`` is as in `encode_targets`."""
    features = as_features(X, names)
    n, d = features.shape
    for name, other in {"y": y, "sample_weight": sample_weight, "groups": groups}.items():
        _require_same_index(X, other, name)
    if n == 1 and not as_given:
        raise InputError("X has only 1 sample, and features cannot be compared on one sample.")
    targets = encode_targets(y, task, as_given)
    for name, rows in {"y": targets, "groups": groups}.items():
        if rows is not None and len(rows) != n:
            raise InputError(f"X has {n} rows but {name} has {len(rows)}.")
    r = len(targets.names)
    require_memory(6 * d * r, f"A model of {d:,} features and {r:,} classes or labels")
    if groups is not None:
        targets = replace(targets, groups=_group_numbers(groups))
    return features, targets.weighted(sample_weight)


def given_data(
    X: Any, Y: Any, task: str = "auto", sample_weight: Any = None, class_weight: Any = None, feature_groups: Any = None
) -> Data:
    """Data for ``solve``: checked, and otherwise as given."""
    features, targets = checked_rows(X, Y, task, sample_weight, as_given=True)
    features, targets = counted_rows(features, targets.weighted(class_weight=class_weight))
    features = replace(features, values=features.values.astype(float, copy=False))
    data = Data(Matrix(features.values), features, targets, feature_groups=as_feature_groups(feature_groups, features))
    if not (is_finite := np.isfinite(data.squared_norms())).all():
        features.require_finite()
        column = column_label(int(np.argmin(is_finite)), features.given_names)
        raise InputError(f"The values in {column} of X are too large to square. Scale the column.")
    return data


def selection_data(X: Any, y: Any, *, task: str = "auto", sample_weight: Any = None, **options: Any) -> Data:
    """`training_data` from the caller's arrays."""
    return training_data(*checked_rows(X, y, task, sample_weight), **options)


@serial_blas()
def training_data(
    features: Features,
    targets: Targets,
    *,
    standardize: bool = True,
    class_weight: Any = None,
    keep: Any = None,
    penalty_weights: Any = None,
    feature_groups: Any = None,
) -> Data:
    """Data for a recipe, with X z-scored unless ``standardize`` is false."""
    features, targets = counted_rows(features, targets.weighted(class_weight=class_weight))
    targets = targets.without_absent_classes()
    if not len(targets) or ((targets.Y[-1] == targets.Y[0]).all() and (targets.Y[0] == targets.Y).all()):
        raise InputError("The training rows with a positive weight hold only one class or value of y.")
    features.require_finite()
    lowest, highest = features.ranges
    if not (lowest < highest).any():
        raise InputError("Every column of X is constant, so there is nothing to choose between.")
    X = z_scores(features.compact, targets.sample_weight, lowest, highest) if standardize else Matrix(features.compact)
    kept, weights = features.positions(keep, "keep"), per_feature_weights(penalty_weights, features)
    groups = as_feature_groups(feature_groups, features)
    return Data(
        X, features, targets, kept, weights, is_centered=standardize, feature_groups=groups and groups.apart(kept)
    )


def counted_rows(features: Features, targets: Targets) -> tuple[Features, Targets]:
    """Without the rows of weight zero."""
    if targets.sample_weight is None or targets.sample_weight.all():
        return features, targets
    rows = np.flatnonzero(targets.sample_weight)
    return features.rows(rows), targets.rows(rows)


def per_feature_weights(weights: Any, features: Features) -> Array | None:
    """Penalty weights from one number per feature, or from a mapping in which unnamed features get 1."""
    if weights is None:
        return None
    if hasattr(weights, "items"):
        named = dict(weights.items())
        weights = np.ones(features.shape[1], dtype=object)
        for feature, position in zip(named, features.positions(named, "penalty_weights"), strict=True):
            weights[position] = named[feature]
    return weight_vector(weights, features.shape[1], "penalty_weights", may_be_infinite=True)


def _require_same_index(X: Any, other: Any, name: str) -> None:
    """Refuse two pandas objects of one length whose rows are labelled differently."""
    if hasattr(X, "iloc") and hasattr(other, "iloc") and len(X) == len(other) and not X.index.equals(other.index):
        raise InputError(
            f"X and {name} have different pandas indexes, so their rows may not belong together. "
            f"Align them with {name}.loc[X.index], or pass {name}.to_numpy() to pair them by position."
        )


def _group_numbers(groups: Any) -> Array:
    from pandas import factorize

    numbers: Array = factorize(np.asarray(groups), sort=True)[0]
    if numbers.min() < 0:
        raise InputError(f"groups has a missing value, first in row {numbers.argmin()} (counting from 0).")
    return numbers
