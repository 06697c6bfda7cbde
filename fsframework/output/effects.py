"""What a reviewer asks of each selected feature: its direction, the size of its effect, and what could replace it."""

from typing import NamedTuple

import numpy as np

from fsframework.base.aliases import Array
from fsframework.data.taming import tamed
from fsframework.data.training import Data
from fsframework.output.summary import first_few
from fsframework.panels.model import Category, Model, Number
from fsframework.selection.outcome import Selection

STAND_IN = 0.8  # the least size of a correlation
_CLEAR, _ROUNDING = 2.0, 1e-9  # standard errors of a correlation, and a share of a spread
_EMPTY_LEADS = 3.0  # standard deviations of the values
_PLAIN_FORMS = ("line", "level", "levels")
_AT_ONCE = 64
_MEASURES = {"softmax": "odds ratio", "logistic": "odds ratio", "log": "rate ratio"}


class Effect(NamedTuple):
    """As text, for one feature."""

    direction: str
    size: str
    stand_ins: str


def measure(model: Model) -> str:
    """What the size of an effect is given as."""
    return "hazard ratio" if model.task == "survival" else _MEASURES.get(model.link, "change")


def effects(model: Model, data: Data, selection: Selection) -> list[Effect]:
    """In the panel's model, whose first inputs are the selected features."""
    selected, Y, described = selection.selected, data.centered_targets(), []
    scales = data.Y.std(axis=0).clip(1e-300) if model.task == "regression" else np.ones(Y.shape[1])
    for j, each, others in zip(selected, model.inputs, _stand_ins(data, selected), strict=False):
        column = data.table.dense_columns(np.array([j]))[:, 0]
        given = column[~np.isnan(column)]
        shown = _as_category(each, np.unique(given)) if isinstance(each, Number) else each
        if isinstance(shown, Number):
            output, direction, size = _of_number(model, shown, scales, given)
        else:
            output, direction, size = _of_category(model, shown, scales)
        direction += _contradictions(_contrasts(model, each.contributions(column))[:, output], Y[:, output], data)
        shapes = [_shape(each.name, *effect) for effect in selection.diagnostics.get("effects", ())]
        described.append(Effect("; ".join(dict.fromkeys(filter(None, [direction, *shapes]))), size, others))
    return described


def _contradictions(contribution: Array, target: Array, data: Data) -> str:
    """Where what a feature adds to the prediction clearly runs against the target."""
    weights, views = data.weights_or_ones, {"alone": np.zeros(data.n_samples, dtype=np.intp)}
    if data.targets.groups is not None:
        views["within groups"] = np.unique(data.targets.groups, return_inverse=True)[1]
    against = []
    for name, groups in views.items():
        masses = np.bincount(groups, weights)
        first, second = (
            each - (np.bincount(groups, weights * each) / masses)[groups] for each in (contribution, target)
        )
        spreads = np.sqrt((weights @ first**2) * (weights @ second**2))
        is_real = spreads > _ROUNDING * np.sqrt((weights @ contribution**2) * (weights @ target**2))
        if is_real and weights @ (first * second) / spreads < -_CLEAR / np.sqrt(data.n_samples - len(masses)):
            against.append(name)
    return f" ({' and '.join(against)}, the opposite)" if against else ""


def _as_category(number: Number, values: Array) -> Number | Category:
    """A feature of two values is read as their contrast, and one that counts mostly by its empty cells as theirs."""
    if np.linalg.norm(number.if_empty) > _EMPTY_LEADS * np.linalg.norm(number.weights):
        levels = {"given": [0.0] * len(number.weights)}
        return Category(name=number.name, role=number.role, levels=levels, if_empty=number.if_empty)
    if len(values) != 2:
        return number
    levels = {f"{value:g}": row for value, row in zip(values, number.contributions(values).tolist(), strict=True)}
    return Category(name=number.name, role=number.role, levels=levels, if_empty=next(iter(levels.values())))


def _contrasts(model: Model, numbers: Array) -> Array:
    """A class counts against the mean of the others."""
    r = len(model.outputs)
    return (numbers - numbers.mean(axis=-1, keepdims=True)) * r / (r - 1) if model.link == "softmax" else numbers


def _of_number(model: Model, number: Number, scales: Array, given: Array) -> tuple[int, str, str]:
    """The output that it moves most, the direction and the size. Empty cells do not count in its deviation."""
    deviation = given.clip(number.low, number.high).std() if len(given) else 0.0
    slopes = _contrasts(model, np.array(number.weights)) * deviation / number.deviation
    if not slopes.any():
        return 0, "none", ""
    # With two classes the slopes mirror each other, and the positive one is easier to read.
    output = int(np.argmax(slopes if len(slopes) == 2 and model.link == "softmax" else np.abs(slopes) / scales))
    return output, f"more {_consequence(model, output, slopes[output])}", _size(model, slopes[output])


def _of_category(model: Model, category: Category, scales: Array) -> tuple[int, str, str]:
    """The two levels that differ most."""
    names, numbers = [*category.levels, "empty"], np.array([*category.levels.values(), category.if_empty])
    numbers = _contrasts(model, numbers)
    output = int(np.argmax(np.ptp(numbers, axis=0).round(9) / scales))
    high, low = numbers[:, output].argmax(), numbers[:, output].argmin()
    if high == low:
        return 0, "none", ""
    if len(category.levels) <= 2 and high < low:  # the later against the first, as carriers against the others
        if len(model.outputs) == 2 and model.link == "softmax":
            output = 1 - output
        high, low = low, high
    gap = numbers[high, output] - numbers[low, output]
    return output, f"{names[high]}, against {names[low]}, {_consequence(model, output, gap)}", _size(model, gap)


def _consequence(model: Model, output: int, slope: float) -> str:
    if model.task in ("classes", "multilabel"):
        return f"{'speaks for' if slope > 0 else 'speaks against'} {model.outputs[output]}"
    name = model.target[0] if len(model.target) == 1 else model.outputs[output]
    return f"{'raises' if slope > 0 else 'lowers'} {'the hazard' if model.task == 'survival' else name}"


def _size(model: Model, slope: float) -> str:
    return f"{slope:+.3g}" if measure(model) == "change" else f"{np.exp(min(slope, 700)):.3g}"


def _shape(name: str, form: str, *features: str) -> str:
    """What a stage has found beyond a straight line."""
    if name not in features or form in _PLAIN_FORMS:
        return ""
    others = [other for other in features if other != name]
    return f"possible {form}" + f" with {', '.join(others)}" * bool(others)


def _stand_ins(data: Data, selected: Array) -> list[str]:
    """The unselected features that correlate most with each, on clipped values."""
    data = tamed(data)
    X, d, texts = data.centered()[0], data.table.shape[1], []
    is_number = np.ones(d, dtype=bool)  # a category of two levels is one too
    is_number[[j for j, levels in data.table.levels.items() if len(levels) > 2]] = False
    norms = np.where(data.features.varies, np.sqrt(data.squared_norms(centered=True)), np.inf)[:d]
    for start in range(0, len(selected), _AT_ONCE):
        some = selected[start : start + _AT_ONCE]
        products = (X.columns(some).scaled(data.weights_or_ones[:, None]).T @ X)[:, :d] / np.outer(norms[some], norms)
        products *= np.outer(is_number[some], is_number)
        products[:, selected] = 0.0
        for correlations in products:
            near = np.flatnonzero(np.abs(correlations) >= STAND_IN)
            near = near[np.argsort(-np.abs(correlations[near]), kind="stable")]
            texts.append(first_few([f"{data.table.names[j]} ({correlations[j]:.2f})" for j in near]))
    return texts
