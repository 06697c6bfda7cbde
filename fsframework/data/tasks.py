"""Turn the caller's targets into a matrix, and decide which task they pose."""

from typing import Any, get_args

import numpy as np

from fsframework.base.aliases import Array, Task
from fsframework.base.errors import InputError, nearest_hint
from fsframework.data.frames import coded
from fsframework.data.survival import refuse_a_censoring_flag, time_and_event
from fsframework.data.targets import Targets
from fsframework.runtime.memory import require_memory

_CHOOSE_TASK = (
    'Say which with task="classes" or task="regression" (--task classes or --task regression on the command line).'
)
# Numbers of distinct whole numbers in y.
_ALWAYS_FEW, _FEW_VALUES, _MANY_VALUES, _MOST_CODES = 4, 10, 20, 100
_RECURRING = 3  # rows
_MANY_SINGLES = 0.25  # of the distinct values
_THIN_TAIL = 0.15  # the rows of the largest value, as a share of the commonest's


def encode_targets(y: Any, task: str = "auto", as_given: bool = False) -> Targets:
    """Encode classes as 0/1 columns in sorted order, labels as 0/1, and keep real values.

    With ``as_given``, the values of a 2-D ``y`` are left as they are.
    """
    if task not in ("auto", *get_args(Task)):
        raise InputError(f"Unknown task {task!r}. {nearest_hint(str(task), ['auto', *get_args(Task)])}")
    if y is None:
        raise InputError("Feature selection requires y to be passed, but the target y is None.")
    if hasattr(y, "toarray"):
        require_memory(2.0 * y.shape[0] * y.shape[-1], f"y {y.shape}")
    if task == "survival" and hasattr(y, "columns") and not (table := coded(y)).levels:  # durations become days
        refuse_a_censoring_flag(str(y.columns[-1]))
        y = table.values
    values = y.toarray() if hasattr(y, "toarray") else np.asarray(y)
    if values.ndim not in (1, 2) or values.size == 0:
        raise InputError(f"y must be a non-empty 1-D or 2-D array, but its shape is {values.shape}.")
    names = np.asarray(list(y.columns)) if hasattr(y, "columns") else None
    values = _without_objects(values)
    if task == "survival" or values.dtype.names:
        if task not in ("auto", "survival"):
            raise InputError(f"y is a structured array, which holds events and times, but the task is {task!r}.")
        time, is_event = time_and_event(values)
        return Targets(1.0 * is_event[:, None], "survival", np.array(["hazard"]), time=time)
    if values.dtype.kind == "c":
        raise InputError("Complex data not supported: y holds complex numbers.")
    if values.dtype.kind == "f" and not np.isfinite(values).all():
        row = np.argwhere(~np.isfinite(values))[0, 0]
        raise InputError(f"y contains NaN or infinity, first in row {row} (counting from 0).")
    one_column = values.ndim == 1 or (values.shape[1] == 1 and not as_given)
    if one_column and task != "multilabel":
        categorical = str(getattr(y, "dtype", "")).lower().startswith(("categor", "enum"))
        return _encode_column(values.ravel(), "classes" if categorical and task == "auto" else task, names)
    return _encode_table(values.reshape(len(values), -1), task, as_given, names)


def _without_objects(values: Array) -> Array:
    """Make an object array all numbers or all text."""
    if values.dtype != object:
        return values
    from pandas import isna

    if (missing := isna(values)).any():
        row = np.argwhere(missing)[0, 0]
        raise InputError(f"y has a missing value (None or NaN), first in row {row} (counting from 0).")
    typed = np.array(values.tolist())
    return typed if typed.dtype.kind in "biufc" else values.astype(str)


def _encode_column(values: Array, task: str, names: Array | None) -> Targets:
    numeric = values.dtype.kind in "iuf"
    if task == "regression" or (task == "auto" and numeric and (values != np.round(values)).any()):
        return _encode_table(values[:, None], "regression", False, names)
    classes, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    if len(classes) < 2:
        raise InputError(f"y has only one class ({classes[0].item()!r}), so no feature can tell classes apart.")
    if task == "auto" and numeric and _are_measurements(counts):
        return _encode_table(values[:, None], "regression", False, names)
    if task == "auto" and numeric and not _are_class_codes(classes, counts):
        raise InputError(
            f"y holds {len(classes)} distinct whole numbers in {len(values)} rows, which could be classes, "
            f"counts or measurements. {_CHOOSE_TASK}"
        )
    if len(classes) == len(values) > 20:
        raise InputError(f"Each of the {len(values)} rows of y is its own class. Is y a column of sample names?")
    require_memory(3 * len(values) * len(classes), f"y ({len(values):,} rows in {len(classes):,} classes)")
    Y = np.zeros((len(values), len(classes)))
    Y[np.arange(len(values)), codes] = 1.0
    return Targets(Y, "classes", classes)


def _are_measurements(counts: Array) -> bool:
    """Whole numbers of which there are many, and many occur only once, as with prices or days."""
    return len(counts) > _MANY_VALUES and bool(np.mean(counts == 1) >= _MANY_SINGLES)


def _are_class_codes(values: Array, counts: Array) -> bool:
    """A few values are, unless they thin out towards the largest as counts do. So are consecutive codes that recur."""
    is_few, is_from_one = len(values) <= min(_FEW_VALUES, max(counts.sum() / 2, _ALWAYS_FEW)), values[0] == 1
    are_codes = values[0] in (0, 1) and values[-1] - values[0] == len(values) - 1 and counts.min() >= _RECURRING
    if len(values) == 2 or (is_few and are_codes and is_from_one):  # counts would start at zero
        return True
    return not _thin_out(values, counts) and bool(is_few or (are_codes and len(values) <= _MOST_CODES))


def _thin_out(values: Array, counts: Array) -> bool:
    """A lone value far above the others is a code such as 9 or 99, and no part of a tail."""
    if values[-1] - values[-2] > len(values):
        counts = counts[:-1]
    is_falling = len(counts) > 3 or bool((2 * counts[1:] < counts[:-1]).all())
    return is_falling and bool(counts[-1] < _THIN_TAIL * counts.max())


def _encode_table(values: Array, task: str, as_given: bool, names: Array | None) -> Targets:
    if values.dtype.kind not in "biuf":
        raise InputError("y holds text, which can only be one column of class names.")
    names = np.arange(values.shape[1]) if names is None else names
    if not as_given and (values[-1] == values[0]).all() and (values == values[0]).all():
        raise InputError("y is the same in every row, so no feature can explain it.")
    present = values == 1
    binary = task != "regression" and bool(
        np.count_nonzero(present) == np.count_nonzero(values) or (present | (values == -1)).all()
    )
    if task == "regression" or (task == "auto" and not binary):
        if task == "auto" and not as_given and (values == np.round(values)).all():
            raise InputError(
                "y has several columns of whole numbers that are not all 0/1 or -1/+1. For measurements, say "
                'task="regression". For times and events, say task="survival".'
            )
        if task == "auto" and not as_given and _could_be_survival(values):
            raise InputError('y could be times and events, or two outputs. Say task="survival" or task="regression".')
        return Targets(np.ascontiguousarray(values, dtype=float), "regression", names)
    if not binary:
        raise InputError(f"With task={task!r}, a table of targets must hold only 0/1 or -1/+1.")
    if task == "classes" and (present.sum(axis=1) != 1).any():
        raise InputError('With task="classes", each row of a table of targets must mark exactly one class.')
    Y = np.ascontiguousarray(values if as_given else present, dtype=float)
    return Targets(Y, "classes" if task == "classes" else "multilabel", names)


def _could_be_survival(values: Array) -> bool:
    return bool(values.shape[1] == 2 and values.min() >= 0 and np.isin(values, (0, 1)).all(axis=0).any())
