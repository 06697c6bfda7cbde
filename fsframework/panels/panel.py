"""The public face of a panel: fit it, store it, and apply it to new samples."""

from __future__ import annotations

import json
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import ValidationError

from fsframework.base.aliases import Array
from fsframework.base.errors import InputError
from fsframework.data.features import Features
from fsframework.data.targets import Targets
from fsframework.data.validation import checked_rows, counted_rows, group_numbers, require_same_index
from fsframework.files.dataset import Dataset
from fsframework.files.names import counted, listed
from fsframework.files.new_samples import Samples, read_samples
from fsframework.files.tables.assembling import read_groups
from fsframework.files.writing import write_atomically
from fsframework.panels.fitting import fit_model, model_inputs
from fsframework.panels.matching import as_targets, input_columns, observed
from fsframework.panels.model import Model
from fsframework.terms.base import are_counts

RESULT_VERSION = 1
_LARGEST_FILE = 1 << 28


@dataclass(eq=False)
class Applied:
    """The outcome of `apply`.

    Attributes
    ----------
    predictions : DataFrame
        A row for each sample. For a result without a model, its selected columns instead.
    metrics : DataFrame or None
        If the target is known: each metric's ``value``, and the ``low`` and ``high`` ends of its 95% interval.
    notes : list of str
        A sentence for what was read, and one for each decision.
    """

    predictions: pd.DataFrame
    metrics: pd.DataFrame | None = None
    notes: list[str] = field(default_factory=list)


@dataclass(eq=False)
class Panel:
    """The names of some selected features, and a small model on them. Make one by `fit` or `read`."""

    features: list[str]
    model: Model | None = field(default=None, repr=False)

    @classmethod
    def fit(cls, selector: Any, X: Any, y: Any = None, **by_row: Any) -> Panel:
        """Fit the model on the features that a fitted selector has chosen, or on a list of features.

        X and y are the training rows, or X is a `Dataset`. ``sample_weight``, ``covariates``, ``offset`` and ``layer``
        are as in `FeatureSelector.fit`, and ``task`` is by default the selector's.
        """
        task = by_row.pop("task", getattr(selector, "task_", "auto"))
        features, targets = X.checked(task, **by_row) if isinstance(X, Dataset) else checked_rows(X, y, task, **by_row)
        stages = selector.stages() if hasattr(selector, "stages") else []
        targets = targets.weighted(class_weight=getattr(selector, "class_weight", None))
        panel = cls.of_rows(features, targets, _selected(selector, features), stages)
        given = {"y": y, **by_row} if not isinstance(X, Dataset) else vars(X)
        return panel.with_names(names_of(given["y"]), names_of(given.get("groups")), names_of(given.get("offset")))

    @classmethod
    def of_rows(cls, features: Features, targets: Targets, selected: Array, stages: Any) -> Panel:
        """`fit` on rows that have been checked."""
        features, targets = counted_rows(features, targets)
        table, roles = model_inputs(features, targets, selected)
        if not np.isfinite(np.nan_to_num(table.values, posinf=np.inf, neginf=np.inf)).all():
            raise InputError("The panel's columns contain infinity.")
        model = fit_model(table, roles, targets, are_counts(stages, len(targets.names)))
        return cls([features.names[j] for j in selected], model)

    def with_names(self, target: list[str], groups: list[str], offset: list[str]) -> Panel:
        """With the names of the columns in which new samples have these."""
        assert self.model is not None
        inputs = self.model.inputs
        if len(offset) == 1 == sum(each.role == "offset" for each in inputs):
            inputs = [*inputs[:-1], inputs[-1].model_copy(update={"name": offset[0]})]
        names = {"target": target, "groups": next(iter(groups), None), "inputs": inputs}
        return replace(self, model=self.model.model_copy(update=names))

    @classmethod
    def read(cls, path: str | PathLike[str]) -> Panel:
        """From `save`, or from ``fsframework select --output FILE.json``."""
        file = Path(path).expanduser()
        try:
            if file.stat().st_size > _LARGEST_FILE:
                raise InputError(f"{file} is no panel: it has more than {_LARGEST_FILE:,} bytes.")
            stored = json.loads(file.read_bytes())
            if stored["version"] != RESULT_VERSION:
                raise InputError(f"{file} has version {stored['version']!r}, but this release reads {RESULT_VERSION}.")
            names = [str(row["feature"]) for row in stored["features"]]
            return cls(names, None if stored.get("model") is None else Model.model_validate(stored["model"]))
        except InputError:
            raise
        except OSError as error:
            raise InputError(f"Cannot read {file}: {error.strerror}.") from None
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, ["model", *first["loc"]]))
            raise InputError(f"The model in {file} is damaged at {place}: {first['msg']}.") from None
        except (ValueError, LookupError, TypeError, RecursionError):
            raise InputError(f"{file} is not the JSON that 'fsframework select --output FILE.json' writes.") from None

    def save(self, path: str | PathLike[str]) -> None:
        """As plain JSON, which ``fsframework apply`` reads too."""
        rows = [{"rank": rank, "feature": name} for rank, name in enumerate(self.features, 1)]
        stored = {"version": RESULT_VERSION, "features": rows, "model": self.model and self.model.model_dump()}
        write_atomically(Path(path).expanduser(), json.dumps(stored, indent=2) + "\n")


def apply(panel: Any, X: Any, y: Any = None, *, groups: Any = None, **options: Any) -> Applied:
    """Predict new samples with a panel, and score the predictions if the target is known.

    Parameters
    ----------
    panel : Panel or path
    X : path, frame, array, AnnData object or Dataset
        Its columns are matched by name, and only the panel's are needed.
    y : column or frame, or the names of columns, optional
        By default, the columns of X that are named as the panel's target was, if it has them.
    groups : column or its name, optional
        The patient of each row, for the intervals. By default, likewise.
    **options
        How to read a file, as in `load`: ``labels``, ``labels_sheet``, ``features_in_rows``, ``layer``, ``encoding``,
        ``decimal``, ``header`` and ``sheet``.
    """
    panel = panel if isinstance(panel, Panel) else Panel.read(panel)
    if (model := panel.model) is None:
        return _cut(panel.features, X, options)
    target = _given_names(y) or model.target
    grouping = _given_names(groups) or ([model.groups] if model.groups else [])
    samples = read_samples(X, [*(each.name for each in model.inputs), *target, *grouping], **options)
    values = model.predict(input_columns(model, samples), len(samples.index))
    predictions = _prediction_table(model, values).set_axis(samples.index)
    applied = Applied(predictions, notes=[f"Predicted {counted(len(values), 'sample')} of {samples.source}."])

    if y is None and samples.y is None and not (target and all(map(samples.find, target))):
        applied.notes.append(f"There are no metrics without the target{f' {listed(target)}' * bool(target)}.")
    else:
        is_named = _given_names(y) or (y is None and samples.y is None)
        truth = (
            observed(model, samples, target) if is_named else _as_frame(X, samples.y if y is None else y, samples, "y")
        )
        if groups is not None and not _given_names(groups):
            groups = _as_frame(X, groups, samples, "groups").iloc[:, 0]
        elif groups is not None or (grouping and samples.find(grouping[0])):
            groups = read_groups([(place := samples.require(grouping)[0])[0]], place[1], applied.notes)
        _score(applied, model, values, truth, groups)
    applied.notes[1:1] = samples.notes
    return applied


def _score(applied: Applied, model: Model, values: Array, truth: Any, groups: Any) -> None:
    from fsframework.panels.scoring import metrics_for, with_interval

    rows = np.flatnonzero(truth.notna().all(axis=1))
    if len(rows) < len(values):
        applied.notes.append(f"The metrics leave out {counted(len(values) - len(rows), 'sample')} without a target.")
    if truth.shape[1] == 1:
        applied.predictions["observed"] = truth.iloc[:, 0].convert_dtypes().array
    if len(rows):
        targets = as_targets(model, truth.iloc[rows])
        targets = replace(targets, groups=None if groups is None else group_numbers(np.asarray(groups)[rows]))
        values = np.pad(values[rows], [(0, 0), (0, len(targets.names) - len(model.outputs))])
        scores = {each.name: with_interval(each, values, targets) for each in metrics_for(targets, model.link == "log")}
        applied.metrics = pd.DataFrame(scores, ["value", "low", "high"]).T.rename_axis("metric")


def _prediction_table(model: Model, values: Array) -> pd.DataFrame:
    if model.task in ("classes", "multilabel"):
        table = pd.DataFrame(values, columns=[f"P({name})" for name in model.outputs])
        if model.task == "classes":
            table.insert(0, "predicted", np.array(model.outputs)[values.argmax(axis=1)])
        return table
    if model.task == "survival":
        return pd.DataFrame(values, columns=model.outputs)
    names = [f"predicted {name}" for name in model.outputs] if len(model.outputs) > 1 else ["predicted"]
    return pd.DataFrame(values, columns=names)


def _cut(features: list[str], X: Any, options: dict[str, Any]) -> Applied:
    """Results without a model name a level of a category as ``name=level``."""
    samples = read_samples(X, [*features, *(name.partition("=")[0] for name in features)], **options)
    names = [name if samples.find(name) or "=" not in name else name.partition("=")[0] for name in features]
    names = list(dict.fromkeys(names))
    columns = {
        name: table.frame[spelling].array for name, (table, spelling) in zip(names, samples.require(names), strict=True)
    }
    note = "This result holds no model, so these are its columns and not predictions. Select again to store a model."
    return Applied(pd.DataFrame(columns, samples.index), notes=[*samples.notes, note])


def _selected(selector: Any, features: Features) -> Array:
    if not hasattr(selector, "get_support"):
        return features.positions(selector, "The panel")
    support = selector.get_support(indices=True)
    selected = getattr(selector, "selected_", support)
    if hasattr(selector, "feature_names_in_"):
        return features.positions(selector.feature_names_in_[selected].tolist(), "The selector")
    if selector.n_features_in_ != features.shape[1]:
        raise InputError(
            f"The selector was fitted on {selector.n_features_in_} features, but X has {features.shape[1]}."
        )
    return np.asarray(selected)


def _given_names(given: Any) -> list[str]:
    """A name, or a tuple of names. A list holds values."""
    return [given] if isinstance(given, str) else list(given) if isinstance(given, tuple) else []


def names_of(column: Any) -> list[str]:
    """Of a named column or a frame. Anything else has none."""
    if fields := getattr(getattr(column, "dtype", None), "names", None):  # the time, and then the event
        return sorted(fields, key=lambda name: column.dtype[name].kind == "b")
    names = [column] if isinstance(column, str) else getattr(column, "columns", [getattr(column, "name", None)])
    return [str(name) for name in names if name is not None]


def _as_frame(X: Any, given: Any, samples: Samples, name: str) -> Any:
    require_same_index(X, given, name)
    if getattr(getattr(given, "dtype", None), "names", None):
        given = np.column_stack([given[name] for name in names_of(given)])
    frame = pd.DataFrame(given if hasattr(given, "iloc") else np.asarray(given))
    if len(frame) != len(samples.index):
        raise InputError(f"X has {len(samples.index)} rows but {name} has {len(frame)}.")
    return frame
