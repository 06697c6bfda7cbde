"""The share of the targets' variation that each feature explains beyond the features before it."""

import numpy as np

from fsframework import Array
from fsframework_plugins.models.stepwise.ordering import Model
from fsframework_plugins.models.stepwise.responses import NO_RIDGE, Response, gram

_MOST_IN_TURN = 128  # later columns, and levels, are each measured beyond these, and not beyond each other
_RIDGE = 1.0  # in rows. It keeps the shares of unproven features apart when there are more of them than rows.
_MOST_TILT = 0.1  # of the mean share in a pooled stretch


def shares_in_order(model: Model, order: Array) -> Array:
    """For each feature of an order. An effect counts for the last of its features. Others have their line."""
    response, columns, data = model.response, model.response.columns, model.response.columns.data
    places, n_fixed, n_model = np.full(len(data.choices), -1), len(response.fixed), len(model.design)
    places[order] = np.arange(len(order))
    others = data.choices.columns(order[~np.isin(order, model.features)])
    others = others[columns.is_open[others]]
    in_turn = others[~columns.is_level[others]][:_MOST_IN_TURN]
    of_effects = np.array([places[list(effect.features)].max() for effect in model.effects], dtype=np.intp)
    sequence = np.argsort(np.r_[np.full(n_fixed, -1), of_effects, places[columns.owners[in_turn]]], kind="stable")
    ridges = np.r_[np.full(n_model, NO_RIDGE * data.total_weight), np.full(len(in_turn), _RIDGE)]
    design, row_of = np.empty((len(sequence), data.n_samples)), np.argsort(sequence)
    design[row_of[:n_model]] = model.design
    for some in columns.chunks(len(in_turn)):
        design[row_of[n_model:][some]] = columns.line_values(in_turn[some])
    gains, weights = _gains_in_turn(design, ridges[sequence], columns.weights, response.targets)
    gains = gains[row_of]

    of_columns = np.zeros(data.n_features)
    if len(others) > len(in_turn):
        of_columns[others] = gains_of_lines(response, design, weights)[others]
    of_columns[in_turn] = gains[n_model:]
    shares = data.choice_scores(of_columns, data.usable)[order]
    # What the further parameters of an effect fit by chance is no gain.
    own = np.maximum(
        gains[n_fixed:n_model] - model.noise * (model.freedoms - 1), gains[n_fixed:n_model] / model.freedoms
    )
    np.add.at(shares, of_effects[of_effects >= 0], own[of_effects >= 0])
    return np.asarray(shares / _variation(response))


def shares_of_chosen(response: Response, chosen: Array) -> Array:
    """For each feature, what the lines of its columns add if they are among some that are taken in turn."""
    columns = response.columns
    chosen = chosen[columns.data.usable[chosen]]
    design, ridges = np.array([response.fixed[0], *columns.line_values(chosen)]), NO_RIDGE * columns.data.total_weight
    gains = _gains_in_turn(design, np.full(len(design), ridges), columns.weights, response.values)[0]
    of_features = np.bincount(columns.owners[chosen], gains[1:], len(columns.data.choices))
    return np.asarray(of_features / _variation(response))


def gains_of_lines(response: Response, design: Array, weights: Array) -> Array:
    """How much of a fit's residuals each column explains alone."""
    columns = response.columns
    pulls = columns.X.T @ (columns.weights[:, None] * (response.targets - design.T @ weights))
    return np.asarray(
        (pulls**2).sum(axis=1) / np.where(columns.is_open, columns.squared_norms(columns.weights), np.inf)
    )


def _gains_in_turn(design: Array, ridges: Array, row_weights: Array, Y: Array) -> tuple[Array, Array]:
    """The sum of squares that each row of a design explains beyond the earlier ones, and the weights of them all."""
    from scipy.linalg import solve_triangular

    lower = np.linalg.cholesky(gram(design, row_weights, 0.0) + np.diag(ridges))
    parts = solve_triangular(lower, design @ (row_weights[:, None] * Y), lower=True)
    return (parts**2).sum(axis=1), solve_triangular(lower, parts, lower=True, trans="T")


def _variation(response: Response) -> float:
    weights = response.columns.weights
    return float((weights @ (response.values - np.average(response.values, axis=0, weights=weights)) ** 2).sum()) or 1.0


def falling(shares: Array) -> Array:
    """Even out shares where one exceeds an earlier one, so that they fall and keep their sum.

    Each stretch that isotonic regression pools gets a slight slope towards its neighbours, so that no two are equal.
    """
    from scipy.optimize import isotonic_regression

    if not len(shares):
        return shares
    pooled = isotonic_regression(shares, increasing=False)
    starts, sizes = pooled.blocks[:-1], np.diff(pooled.blocks)
    means = pooled.x[starts]
    gaps = -np.diff(np.r_[np.inf, means, 0.0])
    within = (np.arange(len(shares)) - starts.repeat(sizes) + 0.5) / sizes.repeat(sizes)
    tilts = np.minimum.reduce([gaps[:-1], gaps[1:], _MOST_TILT * means])
    return np.asarray(pooled.x + tilts.repeat(sizes) * (0.5 - within))
