"""A purely quadratic objective is a linear system: solve it directly, or by conjugate gradients."""

from collections.abc import Callable

import numpy as np

from fsframework.base.aliases import Array
from fsframework.matrix.interface import Matrix
from fsframework.problem.objective import Objective
from fsframework.problem.residual import Gauge
from fsframework.solvers.fast.stalls import no_minimum

_LARGEST_DIRECT = 5000
_TYPICAL_ITERATIONS, _MOST_ITERATIONS = 30, 2000


def solve_quadratic(objective: Objective, rows: Array, start: Array, tol: float) -> tuple[Array, bool]:
    """Minimise an objective whose ``is_quadratic`` is true, over some rows of W with the others at zero.

    Parameters
    ----------
    start : ndarray of shape (len(rows), r)
        Where conjugate gradients begin.
    tol : float
        Where they stop: the norm of the gradient, relative to its norm at zero.

    Returns
    -------
    ndarray of shape (len(rows), r)
    bool
        Whether the system is solved. If not, the weights are only a good start.
    """
    from scipy.sparse.linalg import LinearOperator, cg

    data, constant = objective.data, objective.fit.curvature_at_zero
    gauge = Gauge(objective)
    (n, r), m = data.Y.shape, len(rows)
    right = -objective.fit.gradient_at_zero[rows]
    # The factorised system is the loss plus a diagonal: the whole Hessian if all regularizers are ridges.
    floor = 1e-10 / gauge.steps[rows]
    diagonal = np.maximum(gauge.form_curvature[rows], floor)
    is_whole = all(form.is_ridge for _, form in objective.forms) and bool((diagonal > floor).all())

    entries = objective.fit.X.n_entries(rows) * (8 if objective.fit.X.is_sparse else 1)
    smaller = min(n, m)
    direct_work = smaller**3 / 3 + (smaller * entries if m > n or m > 1000 else 0)
    is_direct = smaller <= _LARGEST_DIRECT and direct_work <= max(_TYPICAL_ITERATIONS * 4 * entries * max(r, 8), 1e8)
    if is_direct and m <= n:
        from fsframework.solvers.fast.gram import gram_store

        gram = gram_store(objective).among(rows, constant, m)
        curved: Callable[[Array], Array] = gram.__matmul__
        inverse = _cholesky_solver(gram + np.diag(diagonal))
    else:
        X = objective.fit.X.columns(rows).weighted(data.sample_weight)

        def curved(W: Array) -> Array:
            return constant * (X.T @ (X @ W))

        shift = max(diagonal.mean(), 1e4 * floor.mean())
        is_whole = is_whole and bool(shift <= diagonal.min() * (1 + 1e-12))
        inverse = _woodbury_solver(X, constant, shift) if is_direct else None

    if inverse is not None and is_whole:
        return inverse(right), True

    def precondition(gradient: Array) -> Array:
        return np.asarray(gradient * gauge.steps[rows, None]) if inverse is None else inverse(gradient)

    seen = [~np.isin(rows, objective.hidden_from(term)) for term, _ in objective.forms]

    def hessian(W: Array) -> Array:
        product = curved(W)
        for (term, form), own in zip(objective.forms, seen, strict=True):
            gradient = np.zeros((data.n_features, r))
            form.add_gradient(rows[own], W[own], term.strength, gradient)
            product[own] += gradient[rows[own]]
        # Conjugate gradients would go on to a saddle point, which is stationary but no minimum.
        if np.vdot(W, product) < -np.vdot(W, floor[:, None] * W):
            raise no_minimum(objective)
        return product

    def operator(function: Callable[[Array], Array]) -> LinearOperator:
        return LinearOperator((m * r, m * r), lambda flat: function(flat.reshape(m, r)).ravel(), dtype=float)

    system, preconditioner = operator(hessian), operator(precondition)
    flat, unfinished = cg(system, right.ravel(), start.ravel(), rtol=tol, maxiter=_MOST_ITERATIONS, M=preconditioner)
    if not np.isfinite(flat).all():
        return start, False
    return flat.reshape(m, r), not unfinished


def _cholesky_solver(matrix: Array) -> Callable[[Array], Array] | None:
    """None if rounding has left the matrix without a factor."""
    from scipy.linalg import lapack

    lower, failed = lapack.dpotrf(matrix.T, lower=1, overwrite_a=1, clean=0)
    return None if failed else lambda right: lapack.dpotrs(lower, right, lower=1)[0]


def _woodbury_solver(X: Matrix, constant: float, shift: float) -> Callable[[Array], Array] | None:
    """Solve with ``constant X'X + shift I`` through the samples."""
    dual = _cholesky_solver(X @ X.T + shift / constant * np.eye(X.shape[0]))
    return None if dual is None else lambda right: (right - X.T @ dual(X @ right)) / shift
