"""The caller's X as numbers, with its names."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from fsframework.base.aliases import Array
from fsframework.base.errors import InputError, nearest_hint
from fsframework.data.columns import column_ranges, compact, with_short_indices
from fsframework.data.frames import coded, is_numeric
from fsframework.matrix.lazy_array import LazyArray, as_array, is_narrow
from fsframework.matrix.pieces import runs
from fsframework.matrix.storage import is_sparse
from fsframework.runtime.memory import require_memory


@dataclass(frozen=True, eq=False)
class Features:
    """A real 2-D array, a `LazyArray` or a canonical CSC array, with NaN for empty cells.

    Attributes
    ----------
    given_names : sequence of str, or None
    levels : mapping
        For each column that holds the codes of categories, their names.
    """

    values: Any
    given_names: Sequence[str] | None = None
    levels: Mapping[int, Sequence[str]] = field(default_factory=dict)

    @property
    def shape(self) -> tuple[int, int]:
        n, d = self.values.shape
        return n, d

    @cached_property
    def names(self) -> list[str]:
        """The caller's names, or ``x0``, ``x1`` and so on."""
        return default_names(self.shape[1]) if self.given_names is None else list(self.given_names)

    @cached_property
    def ranges(self) -> tuple[Array, Array]:
        """The least and the greatest value of each column."""
        return column_ranges(self.values)

    @property
    def varies(self) -> Array:
        """A mask of the columns that are not constant."""
        lowest, highest = self.ranges
        return np.asarray(lowest < highest)

    @cached_property
    def compact(self) -> Any:
        """The values as a CSC array if they are sparse, or many and mostly zeros. Otherwise as they are."""
        return compact(self.values)

    @cached_property
    def with_empty_cells(self) -> Array:
        """The positions of the columns that have any."""
        if not is_sparse(self.values):
            return np.flatnonzero(np.isnan(self.ranges[0]))
        return np.unique(np.searchsorted(self.values.indptr, np.flatnonzero(np.isnan(self.values.data)), "right") - 1)

    @property
    def needs_encoding(self) -> bool:
        return bool(self.levels or len(self.with_empty_cells))

    def count_empty_cells(self, columns: Array) -> Array:
        counts = np.empty(len(columns), dtype=np.intp)
        for some in runs(len(columns), self.shape[0]):
            counts[some] = np.isnan(self.dense_columns(columns[some])).sum(axis=0)
        return counts

    def dense_columns(self, index: Array | slice) -> Array:
        """Some columns as float64. Positions give a copy."""
        columns = self.values[:, index]
        return np.asarray(columns.toarray() if is_sparse(columns) else columns, dtype=float)

    def columns(self, index: Array) -> Features:
        levels = {place: self.levels[j] for place, j in enumerate(index.tolist()) if j in self.levels}
        return Features(
            as_array(self.values[:, index]), self.given_names and [self.given_names[j] for j in index], levels
        )

    def rows(self, index: Array) -> Features:
        values = (LazyArray.of(self.values) if is_narrow(self.values) else self.values)[index]
        if is_sparse(values):
            values.sort_indices()
            with_short_indices(values)
        return replace(self, values=values)

    def positions(self, features: Any, argument: str) -> Array:
        """The column positions of features given by name or position, without repeats."""
        return np.array(self.position_list(features, argument), dtype=np.intp)

    def position_list(self, features: Any, argument: str) -> list[int]:
        """`positions` as a list."""
        features = [] if features is None else features if isinstance(features, list) else _as_list(features)
        positions, d = [], self.shape[1]
        for feature in features:
            is_integer = type(feature) is int or isinstance(feature, np.integer)
            if is_integer and not self.is_numbered and 0 <= feature < d:
                positions.append(int(feature))
            elif not (isinstance(feature, str) or (is_integer and self.is_numbered)):
                raise InputError(f"{argument} takes feature names or positions from 0 to {d - 1}, not {feature!r}.")
            elif str(feature) in self._by_name:
                positions.append(self._by_name[str(feature)])
            else:
                hint = nearest_hint(str(feature), self._by_name)
                raise InputError(f"{argument} names {str(feature)!r}, which is not a feature. {hint}")
        return list(dict.fromkeys(positions))

    @cached_property
    def is_numbered(self) -> bool:
        """Whether the names are whole numbers, so that a number is a name and not a position."""
        return self.given_names is not None and are_numbers(self.given_names)

    @cached_property
    def _by_name(self) -> dict[str, int]:
        return {name: j for j, name in enumerate(self.names)}

    def require_finite(self) -> None:
        lowest, highest = self.ranges
        finite = np.isfinite(lowest) & np.isfinite(highest)
        if not finite.all():
            column = int(np.argmin(finite))
            entries = self.values[:, [column]].toarray().ravel() if is_sparse(self.values) else self.values[:, column]
            row = int(np.argmin(np.isfinite(entries)))
            what = "NaN" if np.isnan(entries[row]) else "infinity"
            raise InputError(
                f"X contains {what} in {column_label(column, self.given_names)}, row {row} (counting from 0). "
                "Correct or remove such values first."
            )


def _as_list(features: Any) -> list[Any]:
    if isinstance(features, set | frozenset):  # the order of a set of names changes from run to run
        return sorted(features, key=str)
    return [features] if np.isscalar(features) else list(features)


def are_numbers(names: Sequence[str]) -> bool:
    return all(name.removeprefix("-").isdecimal() for name in names)


def default_names(n_features: int) -> list[str]:
    """The names of columns that have none."""
    return [f"x{j}" for j in range(n_features)]


def column_label(column: int, names: Sequence[str] | None) -> str:
    return f"column {column}" if names is None else f"column {names[column]!r}"


def as_features(X: Any, names: Sequence[str] | None = None) -> Features:
    """Check an array, a frame or a sparse matrix. ``names`` stand in for those that it cannot carry."""
    if isinstance(X, Features):
        return X
    if names is None and hasattr(X, "columns"):
        names = [str(name) for name in X.columns]
    if names is not None and len(set(names)) < len(names):
        raise InputError(f"X has several columns named {Counter(names).most_common(1)[0][0]!r}.")
    if hasattr(X, "sparse") and hasattr(X, "columns") and all(getattr(kind, "fill_value", 1) == 0 for kind in X.dtypes):
        X = X.sparse.to_coo()
    if np.ma.isMA(X):
        X = np.ma.filled(X.astype(float), np.nan)
    levels: dict[int, list[str]] = {}
    is_kept = is_sparse(X) or isinstance(X, LazyArray) or (hasattr(X, "columns") and not is_numeric(X))
    values = X if is_kept else np.asarray(X)
    if hasattr(X, "columns") and (values is X or values.dtype == object):
        values, levels = coded(X)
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
    require_memory(_numbers_in_copies(values) + 20 * (n + d), f"X ({n:,} x {d:,})")
    if is_sparse(values):
        return Features(canonical(values), names)
    return Features(values if values.dtype.kind in "biuf" else _as_numbers(values, names), names, levels)


def _numbers_in_copies(values: Any) -> float:
    """A dense array is read in place, unless it has gaps."""
    if is_sparse(values):
        return float(4 * values.nnz)
    return 0.0 if isinstance(values, LazyArray) or values.flags.forc else float(values.nbytes / 8)


def canonical(values: Any) -> Any:
    from scipy.sparse import csc_array

    values = csc_array(values, dtype=float, copy=values.dtype != float)  # a conversion may sort entries in place
    if not (values.has_canonical_format and values.data.all()):
        values = values.copy()
        values.sum_duplicates()
        values.eliminate_zeros()
    return with_short_indices(values)


def _as_numbers(values: Array, names: Sequence[str] | None) -> Array:
    from pandas import isna

    values = np.where(isna(values), np.nan, values.astype(object))
    numbers = np.empty(values.shape, order="F")
    for j in range(values.shape[1]):
        try:
            numbers[:, j] = values[:, j].astype(float)
        except (TypeError, ValueError) as error:
            kind = _NotNumbers if isinstance(error, TypeError) else InputError
            raise kind(
                f"X is not numeric in {column_label(j, names)}: {error}. Give categories in a DataFrame."
            ) from None
    return numbers


class _NotNumbers(InputError, TypeError):
    """Objects of the wrong type in X, for which scikit-learn's conventions ask for a TypeError."""
