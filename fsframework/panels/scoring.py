"""Metrics of predictions, and 95% intervals that respect each metric's bounds."""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy import stats
from sklearn.metrics import d2_tweedie_score, r2_score

from fsframework.base.aliases import Array
from fsframework.data.targets import Targets
from fsframework.judging.metrics import default_scorers

_MOST_BLOCKS = 50
_PAIRS_ARE_WORTH = 3  # times the rows of the rarer kind, at most
_NORMAL = float(stats.norm.ppf(0.975))


class Metric(NamedTuple):
    """A function of predictions and targets, which gives NaN where it is not defined.

    Attributes
    ----------
    scale : {"share", "fit", "size"}
        Whether it lies from 0 to 1, up to 1, or from 0.
    most_trials : float
        For a share, the most independent trials that the rows can be worth.
    """

    name: str
    function: Callable[[Array, Targets], float]
    scale: Literal["share", "fit", "size"]
    most_trials: float = np.inf

    def interval(self, value: float, error: float, freedom: int) -> tuple[float, float]:
        """From a standard error. A share gets Wilson's interval for as many trials as give that error."""
        if not (np.isfinite(value) and np.isfinite(error) and freedom > 0):
            return np.nan, np.nan
        margin = float(stats.t.ppf(0.975, freedom)) * error
        if self.scale == "share":
            pull = _NORMAL**2 / self.most_trials
            pull = max(pull, margin**2 / (value * (1 - value))) if 0 < value < 1 else pull
            half = np.sqrt(pull * value * (1 - value) + pull**2 / 4)
            return max((value + pull / 2 - half) / (1 + pull), 0.0), min((value + pull / 2 + half) / (1 + pull), 1.0)
        size = 1 - value if self.scale == "fit" else value
        factor = np.exp(min(margin / size, 50.0)) if size > 0 else 1.0
        return (1 - size * factor, 1 - size / factor) if self.scale == "fit" else (size / factor, size * factor)


def metrics_for(targets: Targets, of_counts: bool = False) -> list[Metric]:
    """The first is the headline, for which higher is better."""
    units = np.arange(len(targets)) if targets.groups is None else targets.groups
    n_units = len(np.unique(units))
    if targets.task == "regression":
        fit = Metric("D2", _d2, "fit") if of_counts else Metric("R2", _r2, "fit")
        return [fit, *[Metric("RMSE", _root_mean_square, "size")] * (len(targets.names) == 1)]
    scorers = {name: partial(_by_scorer, scorer) for name, scorer in default_scorers(targets.task).items()}
    if targets.task == "multilabel":
        return [Metric(name, scorer, "share", n_units) for name, scorer in scorers.items()]
    sizes = np.array([len(np.unique(units[members > 0])) for members in targets.Y.T])
    name, scorer = next(iter(scorers.items()))
    n_pairs = (
        _PAIRS_ARE_WORTH * stats.hmean(sizes[sizes > 0]) * max(np.count_nonzero(sizes) / 2, 1) if sizes.any() else 1
    )
    metrics = [Metric(name, scorer, "share", n_pairs)]
    if targets.task == "classes":
        metrics.append(Metric("accuracy", _accuracy, "share", n_units))
        for place in np.flatnonzero(sizes).tolist() if len(sizes) == 2 else ():
            metrics.append(Metric(f"recall of {targets.names[place]}", partial(_recall, place), "share", sizes[place]))
    return metrics


def with_interval(metric: Metric, predictions: Array, targets: Targets) -> tuple[float, float, float]:
    """The value, and an interval by the jackknife over rows or groups. Many are left out in blocks."""
    units = np.arange(len(targets)) if targets.groups is None else np.unique(targets.groups, return_inverse=True)[1]
    blocks = np.random.default_rng(0).permutation(units.max() + 1)[units] % _MOST_BLOCKS
    value, n_blocks = metric.function(predictions, targets), blocks.max() + 1
    rests = [np.flatnonzero(blocks != block) for block in range(n_blocks if n_blocks > 1 else 0)]
    values = [metric.function(predictions[rest], targets.rows(rest)) for rest in rests]
    error = np.sqrt((n_blocks - 1) * np.var(values)) if values else np.nan
    return value, *metric.interval(value, error, n_blocks - 1)


class _Given(NamedTuple):
    """Stands for a model towards a scorer, which passes the predictions as X."""

    classes_: Array

    def predict_proba(self, predictions: Array) -> Array:
        return predictions

    def predict(self, predictions: Array) -> Array:
        return predictions > 0.5 if len(self.classes_) else predictions[:, 0]


def _by_scorer(scorer: Any, predictions: Array, targets: Targets) -> float:
    model = _Given(np.arange(0 if targets.task == "survival" else predictions.shape[1]))
    y = targets.strata if targets.task == "classes" else targets.y
    return float(scorer(model, predictions, y, targets.sample_weight))


def _accuracy(predictions: Array, targets: Targets) -> float:
    return float(np.average(predictions.argmax(axis=1) == targets.strata, weights=targets.sample_weight))


def _recall(place: int, predictions: Array, targets: Targets) -> float:
    rows = np.flatnonzero(targets.Y[:, place])
    return _accuracy(predictions[rows], targets.rows(rows)) if len(rows) else np.nan


def _r2(predictions: Array, targets: Targets) -> float:
    varies = np.ptp(targets.Y, axis=0) > 0
    if not varies.any():
        return np.nan
    return float(r2_score(targets.Y[:, varies], predictions[:, varies], sample_weight=targets.sample_weight))


def _d2(predictions: Array, targets: Targets) -> float:
    if not targets.vary or targets.Y.min() < 0:
        return np.nan
    means = predictions[:, 0].clip(1e-12)
    return float(d2_tweedie_score(targets.Y[:, 0], means, sample_weight=targets.sample_weight, power=1))


def _root_mean_square(predictions: Array, targets: Targets) -> float:
    return float(np.sqrt(np.average((predictions - targets.Y)[:, 0] ** 2, weights=targets.sample_weight)))
