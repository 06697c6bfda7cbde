"""The rows and columns that a panel's model is fitted on."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from fsframework.base.aliases import Array
from fsframework.base.errors import InputError
from fsframework.data.encoding import Encoding
from fsframework.data.features import Features
from fsframework.data.fences import clipped
from fsframework.data.preparing import with_codes_as_categories
from fsframework.data.survival import RiskSets
from fsframework.data.targets import Targets
from fsframework.data.validation import counted_rows
from fsframework.matrix.lazy_array import as_array
from fsframework.runtime.memory import require_memory
from fsframework.terms.base import are_counts, walk
from fsframework.terms.loss import Loss

_CLEARLY_LESS = 0.75  # of a variance


def panel_rows(features: Features, targets: Targets) -> tuple[Features, Targets]:
    """The rows that have weight. Covariates that are surely codes, as of batches, become categories."""
    features, targets = counted_rows(features, targets)
    covariates = targets.covariates and with_codes_as_categories(targets.covariates, only_sure=True)
    return features, replace(targets, covariates=covariates)


def is_of_counts(stages: Any, targets: Targets) -> bool:
    """As the recipe's loss says. Without one, an offset to counts is a log exposure, unless adding it fits."""
    if any(isinstance(term, Loss) for term in walk(stages)):
        return are_counts(stages, len(targets.names))
    y, offset = targets.Y, targets.offset
    if targets.task != "regression" or offset is None or y.shape[1] > 1 or (y < 0).any() or (y % 1).any():
        return False
    exposure = np.exp(offset - offset.max())
    return bool(np.var(y - offset) >= min(_CLEARLY_LESS * y.var(), np.var(y - exposure * y.sum() / exposure.sum())))


def input_table(features: Features, targets: Targets, selected: Array) -> Features:
    """The selected features and then the covariates, as one dense table."""
    require_memory(6 * len(targets) * len(selected), f"A model of {len(selected):,} features")
    own = Features(features.values, features.names, features.levels).columns(selected)
    blocks, names, levels = [], list[str](), dict[int, Sequence[str]]()
    for part in filter(None, [own, targets.covariates]):
        levels |= {len(names) + j: each for j, each in part.levels.items()}
        blocks.append(part.dense_columns(np.arange(part.shape[1])))
        names += part.names
    if np.isinf(values := np.hstack(blocks)).any():
        raise InputError(f"The column {names[np.isinf(values).any(axis=0).argmax()]!r} contains infinity.")
    return Features(values, names, levels)


def offset_columns(targets: Targets, is_shared: bool) -> tuple[Array, Array]:
    """The offset as a product of columns and weights. One column serves all outputs, or is a second class's lead."""
    assert targets.offset is not None
    r = targets.offset.shape[1]
    if targets.task == "classes" and r == 2:
        return np.diff(targets.offset), np.array([[-0.5, 0.5]])
    return (targets.offset[:, :1], np.ones((1, r))) if is_shared else (targets.offset, np.eye(r))


def relative_weights(targets: Targets) -> Array:
    """With a mean of 1, so that their unit does not change how strongly a model is shrunk."""
    weights = targets.sample_weight
    return np.ones(len(targets)) if weights is None else weights / weights.mean()


def plain_targets(targets: Targets) -> Array:
    """For least squares. For survival, the events less their expected number."""
    if targets.time is None:
        return targets.Y
    return RiskSets.of(targets.time, targets.Y[:, 0] > 0, targets.sample_weight).residuals()


class Scaling(NamedTuple):
    """From a table to the z-scores of its encoded columns. Wild cells are clipped where that suits the targets."""

    encoding: Encoding
    lows: Array
    highs: Array
    means: Array
    deviations: Array

    @classmethod
    def of(cls, table: Features, targets: Targets, n_features: int) -> Scaling:
        """The columns after the first ``n_features`` are covariates, of which every level counts."""
        weights, Y = relative_weights(targets), plain_targets(targets)
        encoding = Encoding.of(table, weights, unpooled=range(n_features, table.shape[1]))
        values = as_array(encoding.apply(table).values)
        tame = clipped(values, weights)
        tame = np.where(_relevance(values, Y, weights) > _relevance(tame, Y, weights), values, tame)
        lows, highs = tame.min(axis=0), tame.max(axis=0)
        # New samples may lie somewhat outside the training range, but not beyond a bound at which those were clipped.
        reach = highs - lows
        lows, highs = lows - reach * (lows == values.min(axis=0)), highs + reach * (highs == values.max(axis=0))
        means = np.average(tame, axis=0, weights=weights)
        deviations = np.sqrt(np.average((tame - means) ** 2, axis=0, weights=weights))
        return cls(encoding, lows, highs, np.where(reach > 0, means, lows), np.where(reach > 0, deviations, 1.0))

    def z_scores(self, table: Features) -> Array:
        return np.asarray(
            (as_array(self.encoding.apply(table).values).clip(self.lows, self.highs) - self.means) / self.deviations
        )


def _relevance(columns: Array, Y: Array, weights: Array) -> Array:
    """Each column's sum of squared correlations with the targets."""

    def unit(values: Array) -> Array:
        centered = (values - np.average(values, axis=0, weights=weights)) * np.sqrt(weights)[:, None]
        centered /= np.abs(centered).max(axis=0).clip(1e-300)
        return np.asarray(centered / np.linalg.norm(centered, axis=0).clip(1.0))

    return np.asarray(((unit(columns).T @ unit(Y)) ** 2).sum(axis=1))
