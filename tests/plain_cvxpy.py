"""Objectives written straight from the manual's formulas in cvxpy, with none of the product's code."""

import cvxpy
import numpy as np
import scipy.sparse
import scipy.stats


def loss(name, predictions, Y, quantile=0.5):
    """One value for each sample. ``logistic`` is the multinomial model."""
    errors, signs = Y - predictions, np.where(Y > 0, 1.0, -1.0)
    match name:
        case "l21":
            return cvxpy.norm(errors, 2, axis=1)
        case "logistic":
            return cvxpy.log_sum_exp(predictions, axis=1) - cvxpy.sum(cvxpy.multiply(Y, predictions), axis=1)
        case "squared":
            entries = cvxpy.square(errors)
        case "huber":
            entries = cvxpy.huber(errors, 1.0)
        case "hinge":
            entries = cvxpy.pos(1 - cvxpy.multiply(signs, predictions))
        case "squared_hinge":
            entries = cvxpy.square(cvxpy.pos(1 - cvxpy.multiply(signs, predictions)))
        case "quantile":
            entries = cvxpy.maximum(quantile * errors, (quantile - 1) * errors)
    return cvxpy.sum(entries, axis=1)


def row_penalty(name, rows):
    """One value for each row."""
    if name == "none":
        return np.zeros(rows.shape[0])
    return cvxpy.norm(rows, {"l21": 2, "l1": 1, "linf": "inf"}[name], axis=1)


def slope_weights(d, q=0.1):
    return scipy.stats.norm.ppf(1 - q * np.arange(1, d + 1) / (2 * d))


def sorted_sum(sizes, weights):
    """``sort(sizes) @ weights``, as a sum of the k largest for each k at which the weights fall."""
    falls = weights - np.append(weights[1:], 0.0)
    counts = np.flatnonzero(falls) + 1
    thresholds = cvxpy.Variable(len(counts))
    excess = cvxpy.sum(cvxpy.pos(sizes[:, None] - thresholds[None, :]), axis=0)
    return falls[counts - 1] @ (cvxpy.multiply(counts, thresholds) + excess)


def regularizer(term, W):
    d = W.shape[0]
    match term["name"]:
        case "ridge":
            return cvxpy.sum_squares(W)
        case "l1":
            return cvxpy.sum(cvxpy.abs(W))
        case "nuclear":
            return cvxpy.normNuc(W) if W.shape[1] > 1 else cvxpy.norm(W, "fro")
        case "slope":
            return sorted_sum(cvxpy.norm(W, 2, axis=1), np.array(term.get("weights", slope_weights(d))))
    edges = np.array(term.get("edges", [(j, j + 1) for j in range(d - 1)]))
    differences = W[edges[:, 0].astype(int)] - W[edges[:, 1].astype(int)]
    entries = {"fused": cvxpy.abs, "feature_graph": cvxpy.square}[term["name"]](differences)
    return cvxpy.sum(entries if edges.shape[1] == 2 else edges[:, 2] @ entries)


def grouped_weights(groups, shape, sparsity, nonnegative):
    """W as a sum of one block for each group, and the penalty on the blocks."""
    d, r = shape
    groups = [*groups, *([j] for j in np.setdiff1d(range(d), np.concatenate(groups)))]
    W, penalty = 0, 0
    for size in sorted({len(group) for group in groups}):
        members = np.concatenate([group for group in groups if len(group) == size])
        blocks = cvxpy.Variable((len(members), r), nonneg=nonnegative)
        W += scipy.sparse.eye_array(d, format="csc")[:, members] @ blocks
        flat = cvxpy.reshape(blocks, (len(members) // size, size * r), order="C")
        penalty += np.sqrt(size) * cvxpy.sum(row_penalty(sparsity, flat))
    return W, penalty


def problem(X, Y, alpha, loss_name="squared", sparsity="l21", regularizers=(), **options):
    """The problem, and its W. ``options`` are named as in ``solve``."""
    shape, nonnegative = (X.shape[1], Y.shape[1]), options.get("nonnegative", False)
    if options.get("feature_groups") and sparsity != "l1":
        W, penalty = grouped_weights(list(options["feature_groups"].values()), shape, sparsity, nonnegative)
    else:
        W = cvxpy.Variable(shape, nonneg=nonnegative)
        penalty = options.get("penalty_weights", np.ones(shape[0])) @ row_penalty(sparsity, W)
    predictions = X @ W
    if options.get("fit_intercept"):
        predictions = predictions + np.ones((len(Y), 1)) @ cvxpy.Variable((1, shape[1]))
    if loss_name == "squared" and "sample_weight" not in options:  # the form that cvxpy solves soonest
        total = cvxpy.sum_squares(predictions - Y)
    else:
        total = options.get("sample_weight", np.ones(len(Y))) @ loss(loss_name, predictions, Y)
    total += alpha * penalty + sum(term.get("strength", 1.0) * regularizer(term, W) for term in regularizers)
    return cvxpy.Problem(cvxpy.Minimize(total)), W


def solved(X, Y, *, alpha, loss="squared", at=None, **model):
    """The least value of the objective, and the W that has it. With ``at``, W is held there."""
    posed, W = problem(X, Y, alpha, loss, **model)
    if at is not None:
        posed = cvxpy.Problem(posed.objective, [at == W])
    try:
        least = posed.solve(cvxpy.CLARABEL, tol_gap_abs=1e-9, tol_gap_rel=1e-9, tol_feas=1e-9)
    except cvxpy.SolverError:  # its longest steps can fail on exponential cones
        least = posed.solve(cvxpy.CLARABEL, warm_start=False, max_step_fraction=0.7)
    return least, W.value


def minimum(X, Y, **model):
    return solved(X, Y, **model)[0]
