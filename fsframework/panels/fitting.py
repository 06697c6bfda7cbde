"""Fit a panel's model: ridge, logistic, Poisson or Cox regression on clipped z-scores."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from fsframework.base.aliases import Array
from fsframework.data.encoding import Encoding
from fsframework.data.features import Features
from fsframework.data.fences import clipped
from fsframework.data.targets import Targets
from fsframework.panels.model import Category, Link, Model, Number, Role
from fsframework.runtime.memory import require_memory
from fsframework.runtime.threads import serial_blas
from fsframework.solving.functions import solve

# The loss for each link, and the variance that all coefficients together are expected to have.
_LOSSES = {
    "softmax": ("logistic", 9.0),
    "logistic": ("logistic", 4.0),
    "log": ("poisson", 1.0),
    "identity": ("cox", 2.0),
}
_RIDGES = np.geomspace(1e-6, 1e2, 25)  # per row
_NEVER = 20.0  # the log odds of a label that is the same in all training rows


class Scaling(NamedTuple):
    """From a table to the clipped z-scores of its encoded columns."""

    encoding: Encoding
    lows: Array
    highs: Array
    means: Array
    deviations: Array

    @classmethod
    def of(cls, table: Features, weights: Array) -> "Scaling":
        encoding = Encoding.of(table, weights)
        values = encoding.apply(table).values
        tame = clipped(values, weights)
        lows, highs = tame.min(axis=0), tame.max(axis=0)
        # New samples may lie somewhat outside the training range, but not beyond a bound at which those were clipped.
        reach = highs - lows
        lows, highs = lows - reach * (lows == values.min(axis=0)), highs + reach * (highs == values.max(axis=0))
        means = np.average(tame, axis=0, weights=weights)
        deviations = np.sqrt(np.average((tame - means) ** 2, axis=0, weights=weights))
        return cls(encoding, lows, highs, np.where(reach > 0, means, lows), np.where(reach > 0, deviations, 1.0))

    def z_scores(self, table: Features) -> Array:
        return np.asarray(
            (self.encoding.apply(table).values.clip(self.lows, self.highs) - self.means) / self.deviations
        )


def model_inputs(features: Features, targets: Targets, selected: Array) -> tuple[Features, list[Role]]:
    """The selected features, the covariates and the offset as one dense table, and the role of each column."""
    require_memory(6 * len(targets) * len(selected), f"A model of {len(selected):,} features")
    own = Features(features.values, features.names, features.levels).columns(selected)
    parts: list[tuple[Features, Role]] = [(own, "feature")]
    if targets.covariates is not None:
        parts.append((targets.covariates, "covariate"))
    if targets.offset is not None:
        offset = np.unique(targets.offset, axis=1)
        offset = np.diff(targets.offset) if targets.task == "classes" and len(targets.names) == 2 else offset
        parts.append(
            (Features(offset, [f"offset {j + 1}" if j else "offset" for j in range(offset.shape[1])]), "offset")
        )
    blocks, names, levels, roles = [], list[str](), dict[int, Sequence[str]](), list[Role]()
    for part, role in parts:
        levels |= {len(names) + j: each for j, each in part.levels.items()}
        blocks.append(part.dense_columns(np.arange(part.shape[1])))
        names, roles = names + part.names, roles + [role] * part.shape[1]
    return Features(np.hstack(blocks), names, levels), roles


@serial_blas()
def fit_model(table: Features, roles: list[Role], targets: Targets, of_counts: bool = False) -> Model:
    """From what `model_inputs` returns. Without any input, the model predicts what is typical."""
    targets, weights = targets.without_absent_classes(), relative_weights(targets)
    links: dict[str, Link] = {"classes": "softmax", "multilabel": "logistic"}
    link = links.get(targets.task, "log" if of_counts else "identity")
    scaling = Scaling.of(table, weights) if roles else None
    scores = np.zeros((len(targets), 1)) if scaling is None else scaling.z_scores(table)
    if targets.task == "regression" and not of_counts:
        coefficients, intercepts = tuned_ridge(scores, targets.Y, weights)
    else:
        coefficients, intercepts = _by_likelihood(scores, targets, weights, link)
    inputs = list[Number | Category]()
    if scaling is not None:
        inputs, left_over = _inputs(table, roles, scaling, coefficients)
        intercepts = intercepts + left_over
    outputs = ["log hazard ratio"] if targets.task == "survival" else [str(name) for name in targets.names]
    return Model(task=targets.task, link=link, outputs=outputs, intercepts=intercepts.tolist(), inputs=inputs)


def relative_weights(targets: Targets) -> Array:
    """With a mean of 1, so that their unit does not change how strongly a model is shrunk."""
    weights = targets.sample_weight
    return np.ones(len(targets)) if weights is None else weights / weights.mean()


def tuned_ridge(columns: Array, Y: Array, weights: Array) -> tuple[Array, Array]:
    """Coefficients and intercepts for centred columns, with the ridge that generalised cross-validation prefers."""
    n, roots, intercepts = len(Y), np.sqrt(weights)[:, None], np.average(Y, axis=0, weights=weights)
    left, sizes, right = np.linalg.svd(roots * columns, full_matrices=False)
    centered = roots * (Y - intercepts)
    pulls, shares = left.T @ centered, sizes**2 / (sizes**2 + n * _RIDGES[:, None])
    unexplained = ((centered - left @ pulls) ** 2).sum(axis=0) + (1 - shares) ** 2 @ pulls**2
    best = np.argmin(unexplained / np.maximum(n - 2 - shares.sum(axis=1, keepdims=True), 1e-9) ** 2, axis=0)
    return right.T @ (pulls * sizes[:, None] / (sizes[:, None] ** 2 + n * _RIDGES[best])), intercepts


def _by_likelihood(scores: Array, targets: Targets, weights: Array, link: Link) -> tuple[Array, Array]:
    (loss, variance), k, r = _LOSSES[link], scores.shape[1], targets.Y.shape[1]
    is_fitted = np.ptp(targets.Y, axis=0) > 0 if targets.task == "multilabel" else np.ones(r, dtype=bool)
    coefficients, intercepts = np.zeros((k, r)), np.where(targets.Y[0] > 0, _NEVER, -_NEVER)
    solution = solve(
        scores,
        targets.y if targets.task == "survival" else targets.Y[:, is_fitted],
        task=targets.task,
        loss=loss,
        sparsity="none",
        regularizers={"name": "ridge", "strength": k / variance / 2},
        fit_intercept=targets.task != "survival",
        sample_weight=weights,
    )
    coefficients[:, is_fitted], intercepts[is_fitted] = solution.weights, solution.intercept
    return coefficients, intercepts


def _inputs(
    table: Features, roles: list[Role], scaling: Scaling, coefficients: Array
) -> tuple[list[Number | Category], Array]:
    """Read each input's contributions off a table that has every level or the mean, and then a row of empty cells.

    Also returns what the marks of empty cells add where they are not set, which belongs to the intercepts.
    """
    probe = np.full((1 + max(map(len, table.levels.values()), default=1), len(roles)), np.nan)
    probe[0] = scaling.means[: len(roles)]
    for j, levels in table.levels.items():
        probe[: len(levels), j] = np.arange(len(levels))
    scores = scaling.z_scores(Features(probe, table.names, table.levels))
    inputs, left_over = list[Number | Category](), np.zeros(coefficients.shape[1])
    for j, (name, role) in enumerate(zip(table.names, roles, strict=True)):
        is_own = scaling.encoding.owners == j
        contributions = scores[:, is_own] @ coefficients[is_own]
        if j in table.levels:
            is_seen = np.isin(np.arange(len(probe)), table.values[:, j])
            is_seen[-1] = j in table.with_empty_cells
            *of_levels, if_empty = (contributions * is_seen[:, None]).tolist()
            known = dict(zip(table.levels[j], of_levels, strict=False))
            inputs.append(Category(name=name, role=role, levels=known, if_empty=if_empty))
        else:
            left_over += contributions[0]
            low, high, mean, deviation = (float(each[j]) for each in scaling[1:])
            numbers: dict[str, Any] = {"low": low, "high": high, "mean": mean, "deviation": deviation}
            numbers |= {
                "weights": coefficients[j].tolist(),
                "if_empty": (contributions[-1] - contributions[0]).tolist(),
            }
            inputs.append(Number(name=name, role=role, **numbers))
    return inputs, left_over
