"""Turn the caller's targets into a matrix, and decide which task they pose."""

from typing import Any, get_args

import numpy as np

from fsframework.base.aliases import Array, Task
from fsframework.base.errors import InputError, nearest_hint
from fsframework.data.targets import Targets
from fsframework.runtime.memory import require_memory

_CHOOSE_TASK = (
    'Say which with task="classes" or task="regression" (--task classes or --task regression on the command line).'
)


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
    values = y.toarray() if hasattr(y, "toarray") else np.asarray(y)
    if values.ndim not in (1, 2) or values.size == 0:
        raise InputError(f"y must be a non-empty 1-D or 2-D array, but its shape is {values.shape}.")
    names = np.asarray(list(y.columns)) if hasattr(y, "columns") else None
    values = _without_objects(values)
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
    if task == "auto" and numeric and _could_be_measurements(classes, counts):
        raise InputError(
            f"y holds {len(classes)} distinct whole numbers in {len(values)} rows, which could be classes "
            f"or measurements. {_CHOOSE_TASK}"
        )
    if len(classes) == len(values) > 20:
        raise InputError(f"Each of the {len(values)} rows of y is its own class. Is y a column of sample names?")
    require_memory(3 * len(values) * len(classes), f"y ({len(values):,} rows in {len(classes):,} classes)")
    Y = np.zeros((len(values), len(classes)))
    Y[np.arange(len(values)), codes] = 1.0
    return Targets(Y, "classes", classes)


def _could_be_measurements(classes: Array, counts: Array) -> bool:
    """Few values are classes. So are up to 100 consecutive codes from 0 or 1 that all recur."""
    if len(classes) <= 20:
        return bool(len(classes) > max(10, counts.sum() / 2))
    codes = classes[0] in (0, 1) and classes[-1] - classes[0] == len(classes) - 1
    return not (codes and len(classes) <= 100 and counts.min() >= 3)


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
                'task="regression". For task="classes", give one column.'
            )
        return Targets(np.ascontiguousarray(values, dtype=float), "regression", names)
    if not binary:
        raise InputError(f"With task={task!r}, a table of targets must hold only 0/1 or -1/+1.")
    if task == "classes" and (present.sum(axis=1) != 1).any():
        raise InputError('With task="classes", each row of a table of targets must mark exactly one class.')
    Y = np.ascontiguousarray(values if as_given else present, dtype=float)
    return Targets(Y, "classes" if task == "classes" else "multilabel", names)
