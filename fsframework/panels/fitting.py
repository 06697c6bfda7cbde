"""Fit a panel's model: ridge, logistic, Poisson or Cox regression."""

from typing import Any

import numpy as np

from fsframework.base.aliases import Array
from fsframework.data.features import Features
from fsframework.data.targets import Targets
from fsframework.panels.inputs import Scaling, input_table, offset_columns, relative_weights
from fsframework.panels.model import LINKS, Category, Link, Model, Number, Role
from fsframework.runtime.threads import serial_blas
from fsframework.solving.functions import solve

# The loss for each link, and the variance that the features' coefficients together are expected to have.
_LOSSES = {
    "softmax": ("logistic", 9.0),
    "logistic": ("logistic", 4.0),
    "log": ("poisson", 1.0),
    "identity": ("cox", 2.0),
}
_OF_A_COVARIATE = 3.0  # the deviation that is expected of its coefficient, or of a level's
_UNSHRUNK = 1e4  # the scale of a column that the largest ridge leaves alone
_RIDGES = np.geomspace(1e-6, 1e2, 25)  # per row
_NEVER = 20.0  # the log odds of a label that is the same in all training rows
_USUAL, _UNBOUNDED = (0.05, 0.95), 1e300


@serial_blas()
def fit_model(features: Features, targets: Targets, selected: Array, of_counts: bool) -> Model:
    """Its inputs are the selected features, the covariates and the offset. Without any, it predicts what is typical."""
    targets, link = targets.without_absent_classes(), "log" if of_counts else LINKS[targets.task][0]
    table, inputs = input_table(features, targets, selected), list[Number | Category]()
    scaling = Scaling.of(table, targets, len(selected)) if table.shape[1] else None
    if scaling is None:
        intercepts = _fit(np.zeros((len(targets), 1)), np.zeros(1), targets, link)[1]
    else:
        units = np.where(scaling.encoding.is_level, scaling.deviations, 1.0) * (
            scaling.encoding.owners >= len(selected)
        )
        coefficients, intercepts = _fit(scaling.z_scores(table), units, targets, link)
        inputs, left_over = _inputs(table, len(selected), scaling, coefficients)
        intercepts = intercepts + left_over
    outputs = ["log hazard ratio"] if targets.task == "survival" else [str(name) for name in targets.names]
    inputs += _offsets(targets)
    return Model(task=targets.task, link=link, outputs=outputs, intercepts=intercepts.tolist(), inputs=inputs)


def _fit(scores: Array, units: Array, targets: Targets, link: Link) -> tuple[Array, Array]:
    """Covariates are hardly shrunk. ``units`` is zero for a feature's column, and otherwise its natural scale."""
    weights, is_covariate = relative_weights(targets), units > 0
    if link == "identity" and targets.task == "regression":
        scales = np.where(is_covariate, _UNSHRUNK, 1.0)
        Y = targets.Y if targets.offset is None else targets.Y - targets.offset
        coefficients, intercepts = tuned_ridge(scores * scales, Y, weights)
        return coefficients * scales[:, None], intercepts
    (loss, variance), r = _LOSSES[link], targets.Y.shape[1]
    scales = np.where(is_covariate, _OF_A_COVARIATE * units, np.sqrt(variance / max(int(np.sum(~is_covariate)), 1)))
    is_fitted = np.ptp(targets.Y, axis=0) > 0 if targets.task == "multilabel" else np.ones(r, dtype=bool)
    coefficients, intercepts = np.zeros((len(scales), r)), np.where(targets.Y[0] > 0, _NEVER, -_NEVER)
    solution = solve(
        scores * scales,
        targets.y if targets.task == "survival" else targets.Y[:, is_fitted],
        task=targets.task,
        loss=loss,
        sparsity="none",
        regularizers={"name": "ridge", "strength": 0.5},
        fit_intercept=targets.task != "survival",
        sample_weight=weights,
        offset=None if targets.offset is None else targets.offset[:, is_fitted],
    )
    coefficients[:, is_fitted], intercepts[is_fitted] = solution.weights * scales[:, None], solution.intercept
    return coefficients, intercepts


def tuned_ridge(columns: Array, Y: Array, weights: Array) -> tuple[Array, Array]:
    """Coefficients and intercepts for centred columns, with the ridge that generalised cross-validation prefers."""
    n, roots, intercepts = len(Y), np.sqrt(weights)[:, None], np.average(Y, axis=0, weights=weights)
    left, sizes, right = np.linalg.svd(roots * columns, full_matrices=False)
    centered = roots * (Y - intercepts)
    pulls, shares = left.T @ centered, sizes**2 / (sizes**2 + n * _RIDGES[:, None])
    unexplained = ((centered - left @ pulls) ** 2).sum(axis=0) + (1 - shares) ** 2 @ pulls**2
    best = np.argmin(unexplained / np.maximum(n - 2 - shares.sum(axis=1, keepdims=True), 1e-9) ** 2, axis=0)
    return right.T @ (pulls * sizes[:, None] / (sizes[:, None] ** 2 + n * _RIDGES[best])), intercepts


def _inputs(
    table: Features, n_features: int, scaling: Scaling, coefficients: Array
) -> tuple[list[Number | Category], Array]:
    """Read each input's contributions off a table that has every level or the mean, and then a row of empty cells.

    Also returns what the marks of empty cells add where they are not set, which belongs to the intercepts.
    """
    probe = np.full((1 + max(map(len, table.levels.values()), default=1), table.shape[1]), np.nan)
    for j in range(table.shape[1]):
        cells = np.arange(len(table.levels[j])) if j in table.levels else [scaling.means[j]]
        probe[: len(cells), j] = cells
    scores = scaling.z_scores(Features(probe, table.names, table.levels))
    inputs, left_over = list[Number | Category](), np.zeros(coefficients.shape[1])
    for j, name in enumerate(table.names):
        role: Role = "feature" if j < n_features else "covariate"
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
            given = table.values[~np.isnan(table.values[:, j]), j]
            numbers["usual"] = tuple(np.quantile(given, _USUAL).tolist()) if len(given) else (low, high)
            inputs.append(Number(name=name, role=role, **numbers))
    return inputs, left_over


def _offsets(targets: Targets) -> list[Number]:
    """They are added as they are."""
    if targets.offset is None:
        return []
    weights = offset_columns(targets, not np.ptp(targets.offset, axis=1).any())[1]
    as_given: dict[str, Any] = {"low": -_UNBOUNDED, "high": _UNBOUNDED, "mean": 0.0, "deviation": 1.0}
    as_given |= {"role": "offset", "usual": (-_UNBOUNDED, _UNBOUNDED), "if_empty": [0.0] * weights.shape[1]}
    names = ["offset"] if len(weights) == 1 else [f"offset {name}" for name in targets.names]
    return [Number(name=name, weights=row, **as_given) for name, row in zip(names, weights.tolist(), strict=True)]
