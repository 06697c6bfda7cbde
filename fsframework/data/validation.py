"""Check the caller's arrays and build `Data` from them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fsframework.base.aliases import Array
from fsframework.base.errors import InputError, nearest_hint
from fsframework.data.columns import column_ranges, compact, with_short_indices, z_scores
from fsframework.data.targets import Targets, encode_targets
from fsframework.data.training import Data, default_names
from fsframework.matrix.interface import Matrix
from fsframework.runtime.memory import require_memory
from fsframework.runtime.threads import serial_blas


def given_data(X: Any, Y: Any, task: str = "auto", sample_weight: Any = None, class_weight: Any = None) -> Data:
    """Data for ``solve``: checked, and otherwise as given."""
    values, names, targets, weights = _checked(X, Y, task, sample_weight, class_weight, as_given=True)
    values = values.astype(float, copy=False)
    data = Data(Matrix(values), targets.Y, targets.task, values, targets.names, names, weights)
    norms = data.cached(("squared_norms", False), lambda: data.X.squared_norms(weights))
    if not np.isfinite(norms).all():
        _require_finite(values, names, *column_ranges(values))
        column = _column_label(int(np.argmax(~np.isfinite(norms))), names)
        raise InputError(f"The values in {column} of X are too large to square. Scale the column.")
    return data


@serial_blas()
def selection_data(
    X: Any,
    y: Any,
    *,
    task: str = "auto",
    standardize: bool = True,
    sample_weight: Any = None,
    class_weight: Any = None,
    keep: Any = None,
    penalty_weights: Any = None,
    feature_names: Sequence[str] | None = None,
) -> Data:
    """Data for a recipe: checked, with X z-scored unless ``standardize`` is false."""
    values, names, targets, weights = _checked(X, y, task, sample_weight, class_weight, as_given=False)
    names = names if feature_names is None else feature_names
    lowest, highest = column_ranges(values)
    _require_finite(values, names, lowest, highest)
    if not (lowest < highest).any():
        raise InputError("Every column of X is constant, so there is nothing to choose between.")
    stored = compact(values)
    matrix = z_scores(stored, weights, lowest, highest) if standardize else Matrix(stored.astype(float, copy=False))
    data = Data(matrix, targets.Y, targets.task, values, targets.names, names, weights)
    data.usable, data.compact = lowest < highest, stored
    if standardize:
        data.cached("centered", lambda: (matrix, np.zeros(data.n_features)))
    data.keep = feature_positions(keep, data.names, data.n_features, "keep")
    data.penalty_weights = per_feature_weights(penalty_weights, data)
    return data


def _checked(
    X: Any, y: Any, task: str, sample_weight: Any, class_weight: Any, as_given: bool
) -> tuple[Any, Sequence[str] | None, Targets, Array | None]:
    values, names = checked_features(X)
    require_same_rows(X, y, "y")
    if values.shape[0] == 1 and not as_given:
        raise InputError("X has only 1 sample, and features cannot be compared on one sample.")
    targets = encode_targets(y, task, as_given)
    if len(targets.Y) != values.shape[0]:
        raise InputError(f"X has {values.shape[0]} rows but y has {len(targets.Y)}.")
    d, r = values.shape[1], targets.Y.shape[1]
    require_memory(6 * d * r, f"A model of {d:,} features and {r:,} classes or labels")
    require_same_rows(X, sample_weight, "sample_weight")
    weights = row_weights(targets, sample_weight, class_weight)
    if weights is not None and not weights.all():
        rows = np.flatnonzero(weights)
        values, weights, Y = values[rows], weights[rows], targets.Y[rows]
        present = Y.any(axis=0) if targets.task == "classes" and not as_given else slice(None)
        targets = Targets(np.ascontiguousarray(Y[:, present]), targets.task, targets.names[present])
        if not as_given and (Y[0] == Y).all():
            raise InputError("The rows with a positive weight hold only one class or value of y.")
    return values, names, targets, weights


def checked_features(X: Any) -> tuple[Any, list[str] | None]:
    """X as a real 2-D array or a canonical CSC array, and its column names if it has any."""
    names = [str(name) for name in X.columns] if hasattr(X, "columns") else None
    if names is not None and len(set(names)) < len(names):
        raise InputError(f"X has several columns named {Counter(names).most_common(1)[0][0]!r}.")
    if hasattr(X, "sparse") and hasattr(X, "columns") and all(getattr(kind, "fill_value", 1) == 0 for kind in X.dtypes):
        X = X.sparse.to_coo()
    values = X if hasattr(X, "tocsc") else np.ma.filled(X.astype(float), np.nan) if np.ma.isMA(X) else np.asarray(X)
    if values.ndim != 2:
        raise InputError(
            f"X must be 2-D (samples by features), but its shape is {values.shape}. "
            "Reshape your data with X.reshape(-1, 1) if it has a single feature."
        )
    for size, unit in zip(values.shape, ("sample", "feature"), strict=True):
        if size == 0:
            raise InputError(f"X has 0 {unit}(s) (shape={values.shape}) while a minimum of 1 is required.")
    if values.dtype.kind == "c":
        raise InputError("Complex data not supported: X holds complex numbers.")
    n, d = values.shape
    require_memory((n * d if isinstance(values, np.ndarray) else 4 * values.nnz) + 20 * (n + d), f"X ({n:,} x {d:,})")
    if isinstance(values, np.ndarray):
        return (values if values.dtype.kind in "biuf" else _as_numbers(values, names)), names
    from scipy.sparse import csc_array

    values = csc_array(values, dtype=float, copy=True)
    values.sum_duplicates()
    values.eliminate_zeros()
    return with_short_indices(values), names


def _as_numbers(values: Array, names: Sequence[str] | None) -> Array:
    from pandas import isna

    values = np.where(isna(values), np.nan, values.astype(object))
    numbers = np.empty(values.shape, order="F")
    for j in range(values.shape[1]):
        try:
            numbers[:, j] = values[:, j].astype(float)
        except (TypeError, ValueError) as error:
            kind = _NotNumbers if isinstance(error, TypeError) else InputError
            raise kind(f"X is not numeric in {_column_label(j, names)}: {error}. Encode it or leave it out.") from None
    return numbers


class _NotNumbers(InputError, TypeError):
    """Objects of the wrong type in X, for which scikit-learn's conventions ask for a TypeError."""


def _column_label(column: int, names: Sequence[str] | None) -> str:
    return f"column {column}" if names is None else f"column {names[column]!r}"


def _require_finite(values: Any, names: Sequence[str] | None, lowest: Array, highest: Array) -> None:
    finite = np.isfinite(lowest) & np.isfinite(highest)
    if not finite.all():
        column = int(np.argmin(finite))
        entries = Matrix(values).columns(np.array([column])).toarray().ravel()
        row = int(np.argmin(np.isfinite(entries)))
        what = "NaN" if np.isnan(entries[row]) else "infinity"
        raise InputError(
            f"X contains {what} in {_column_label(column, names)}, row {row} (counting from 0). "
            "Impute or remove such values first."
        )


def require_same_rows(X: Any, other: Any, name: str) -> None:
    """Refuse two pandas objects of one length whose rows are labelled differently."""
    if hasattr(X, "iloc") and hasattr(other, "iloc") and len(X) == len(other) and not X.index.equals(other.index):
        raise InputError(
            f"X and {name} have different pandas indexes, so their rows may not belong together. "
            f"Align them with {name}.loc[X.index], or pass {name}.to_numpy() to pair them by position."
        )


def _weight_vector(weights: Any, length: int, name: str) -> Array:
    try:
        vector = np.array(weights, dtype=float)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be numbers.") from None
    if vector.shape != (length,):
        raise InputError(f"{name} must have shape ({length},), but its shape is {vector.shape}.")
    if not (np.isfinite(vector) & (vector >= 0)).all():
        raise InputError(f"{name} must be finite and not negative.")
    return vector


def row_weights(targets: Targets, sample_weight: Any, class_weight: Any) -> Array | None:
    """Each row's sample weight times its class weight, or None if they are all 1."""
    if sample_weight is None and class_weight is None:
        return None
    n = len(targets.Y)
    weights = np.ones(n) if sample_weight is None else _weight_vector(sample_weight, n, "sample_weight")
    if class_weight is not None:
        if targets.task != "classes":
            raise InputError(f"class_weight needs one class per row, but the task is {targets.task}.")
        members = targets.Y > 0
        weights = weights * (members @ _class_factors(class_weight, targets.names.tolist(), weights @ members))
    if not weights.any():
        raise InputError("All sample weights are zero.")
    return None if (weights == 1).all() else weights


def _class_factors(class_weight: Any, classes: list[Any], totals: Array) -> Array:
    if isinstance(class_weight, Mapping):
        if unknown := [name for name in class_weight if name not in classes]:
            raise InputError(f"class_weight names {unknown[0]!r}, which is not a class of y.")
        return _weight_vector([class_weight.get(name, 1.0) for name in classes], len(classes), "class_weight")
    if not isinstance(class_weight, str) or class_weight != "balanced":
        raise InputError(f'class_weight must be "balanced", a dict or None, not {class_weight!r}.')
    return np.asarray(totals.sum() / max(np.count_nonzero(totals), 1) / np.where(totals > 0, totals, 1.0))


def feature_positions(features: Any, names: Sequence[str] | None, d: int, argument: str) -> Array:
    """The column positions of features given by name or position, without repeats."""
    features = [] if features is None else [features] if np.isscalar(features) else list(features)
    by_name = {name: j for j, name in enumerate(names or default_names(d))} if features else {}
    positions = []
    for feature in features:
        if isinstance(feature, str):
            if feature not in by_name:
                raise InputError(
                    f"{argument} names {feature!r}, which is not a feature. {nearest_hint(feature, by_name)}"
                )
            positions.append(by_name[feature])
        elif isinstance(feature, int | np.integer) and not isinstance(feature, bool) and 0 <= feature < d:
            positions.append(int(feature))
        else:
            raise InputError(f"{argument} takes feature names or positions from 0 to {d - 1}, not {feature!r}.")
    return np.array(list(dict.fromkeys(positions)), dtype=np.intp)


def per_feature_weights(weights: Any, data: Data) -> Array | None:
    """Penalty weights from one number per feature, or from a mapping in which unnamed features get 1."""
    if weights is None:
        return None
    if hasattr(weights, "items"):
        named = dict(weights.items())
        weights = np.ones(data.n_features, dtype=object)
        positions = feature_positions(named, data.names, data.n_features, "penalty_weights")
        for feature, position in zip(named, positions, strict=True):
            weights[position] = named[feature]
    return _weight_vector(weights, data.n_features, "penalty_weights")
