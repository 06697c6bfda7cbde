"""The public face of a panel: fit it, store it, and apply it to new samples."""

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
from fsframework.data.validation import checked_rows, group_numbers, require_same_index
from fsframework.files.dataset import Dataset
from fsframework.files.names import counted, listed
from fsframework.files.new_samples import UNNAMED, Samples, read_samples
from fsframework.files.tables.assembling import read_groups
from fsframework.files.writing import write_atomically
from fsframework.panels.fitting import fit_model
from fsframework.panels.inputs import panel_rows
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
        for name in getattr(selector, "_adjusted_by", None) or ():
            if getattr(targets, name) is None:
                raise InputError(f"The selector was fitted with {name}, so give {name} to Panel.fit too.")
        class_weight, selected = getattr(selector, "class_weight", None), _selected(selector, features)
        stages = selector.stages() if hasattr(selector, "stages") else []
        given = vars(X) if isinstance(X, Dataset) else {"y": y, **by_row}
        names = {role: names_of(given.get(role)) for role in ("y", "groups", "offset")}
        return cls.of_rows(features, targets, selected, stages, class_weight, names)

    @classmethod
    def of_rows(
        cls,
        features: Features,
        targets: Targets,
        selected: Array,
        stages: Any,
        class_weight: Any,
        names: dict[str, list[str]],
    ) -> Panel:
        """`fit` on rows that have been checked. ``names`` has the columns of "y", "groups" and "offset"."""
        features, targets = panel_rows(features, targets.weighted(class_weight=class_weight))
        model = fit_model(features, targets, selected, are_counts(stages, len(targets.names)))
        inputs = model.inputs
        if len(names["offset"]) == 1 == sum(each.role == "offset" for each in inputs):
            inputs = [*inputs[:-1], inputs[-1].model_copy(update={"name": names["offset"][0]})]
        context = {"inputs": inputs, "target": names["y"], "groups": next(iter(names["groups"]), None)}
        n_unnamed = _n_unnamed(features.names, [name for each in names.values() for name in each])
        update = {**context, "n_unnamed": n_unnamed, "has_class_weights": class_weight is not None}
        return cls([features.names[j] for j in selected], model.model_copy(update=update))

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
            model = None if stored.get("model") is None else Model.model_validate(stored["model"])
            if model and names != [each.name for each in model.inputs if each.role == "feature"]:
                raise InputError(f"The features in {file} are not those of its model. To change them, select again.")
            return cls(names, model)
        except InputError:
            raise
        except OSError as error:
            raise InputError(f"Cannot read {file}: {error.strerror}.") from None
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, ["model", *first["loc"]]))
            raise InputError(f"The model in {file} is damaged at {place}: {first['msg']}.") from None
        except ValueError, LookupError, TypeError, RecursionError:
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

    if model.has_class_weights:
        applied.notes.append("The panel was fitted with class weights, so its probabilities are not risks.")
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
    samples = read_samples(X, features, **options)
    names = list(dict.fromkeys(map(samples.holder, features)))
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


def _n_unnamed(features: list[str], others: list[str]) -> int | None:
    if not all(map(UNNAMED.fullmatch, features)):
        return None
    return 1 + max(int(match[1]) for match in map(UNNAMED.fullmatch, [*features, *others]) if match)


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
    if hasattr(X, "iloc") or isinstance(samples.index, pd.RangeIndex):
        require_same_index(X, given, name)
    elif hasattr(given, "iloc") and not isinstance(given.index, pd.RangeIndex):  # both name their samples
        given, wanted = given.set_axis(given.index.astype(str)), samples.index.astype(str)
        if not (given.index.is_unique and wanted.isin(given.index).all()):
            raise InputError(f"The index of {name} must name each sample of {samples.source} once.")
        given = given.loc[wanted]
    if getattr(getattr(given, "dtype", None), "names", None):
        given = np.column_stack([given[name] for name in names_of(given)])
    frame = pd.DataFrame(given if hasattr(given, "iloc") else np.asarray(given))
    if len(frame) != len(samples.index):
        raise InputError(f"X has {len(samples.index)} rows but {name} has {len(frame)}.")
    return frame
