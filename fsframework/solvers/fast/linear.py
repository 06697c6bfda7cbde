"""A purely quadratic objective is a linear system: solve it directly, or by conjugate gradients."""

from collections.abc import Callable

import numpy as np

from fsframework.aliases import Array
from fsframework.objective import Objective

_LARGEST_DIRECT = 5000
_TYPICAL_ITERATIONS = 30


def solve_quadratic(objective: Objective, rows: Array, start: Array, tol: float) -> Array:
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
    """
    from scipy.sparse.linalg import LinearOperator, cg

    data, constant = objective.data, objective.curvature_at_zero[0]
    (n, r), m = data.Y.shape, len(rows)
    right = -objective.gradient_at_zero[rows]
    penalised = np.ones(data.n_features, dtype=bool)
    penalised[objective.exempt] = False
    seen = penalised[rows]
    # The factorised system is the loss plus a diagonal: the whole Hessian if all regularizers are ridges.
    floor = 1e-10 / objective.steps[rows]
    diagonal = np.maximum(objective.form_curvature[rows], floor)
    is_whole = all(form.is_ridge for _, form in objective.forms) and bool((diagonal > floor).all())

    entries = objective.X.values.nnz * m / data.n_features * 8 if objective.X.is_sparse else n * m
    smaller = min(n, m)
    direct_work = smaller**3 / 3 + (smaller * entries if m > n or m > 1000 else 0)
    is_direct = smaller <= _LARGEST_DIRECT and direct_work <= max(_TYPICAL_ITERATIONS * 4 * entries * max(r, 8), 1e8)
    if is_direct and m <= n:
        from fsframework.solvers.fast.gram import gram_store

        gram = gram_store(objective).among(rows, constant, m)
        curved: Callable[[Array], Array] = gram.__matmul__
        precondition = _cholesky_solver(gram + np.diag(diagonal))
    else:
        X = objective.X.columns(rows).weighted(data.sample_weight)

        def curved(W: Array) -> Array:
            return constant * (X.T @ (X @ W))

        shift = max(diagonal.mean(), 1e4 * floor.mean())
        is_whole = is_whole and bool(shift <= diagonal.min() * (1 + 1e-12))
        dual = _cholesky_solver(X @ X.T + shift / constant * np.eye(n)) if is_direct else None

        def precondition(gradient: Array) -> Array:
            if dual is None:
                return np.asarray(gradient * objective.steps[rows, None])
            return np.asarray((gradient - X.T @ dual(X @ gradient)) / shift)  # Woodbury's identity

    if is_direct and is_whole:
        return precondition(right)

    def hessian(W: Array) -> Array:
        gradient = np.zeros((data.n_features, r))
        for term, form in objective.forms:
            form.add_gradient(rows[seen], W[seen], term.strength, gradient)
        return np.asarray(curved(W) + gradient[rows] * seen[:, None])

    def operator(function: Callable[[Array], Array]) -> LinearOperator:
        return LinearOperator((m * r, m * r), lambda flat: function(flat.reshape(m, r)).ravel(), dtype=float)

    flat = cg(operator(hessian), right.ravel(), start.ravel(), rtol=tol, maxiter=2000, M=operator(precondition))[0]
    return np.asarray(flat.reshape(m, r))


def _cholesky_solver(matrix: Array) -> Callable[[Array], Array]:
    from scipy.linalg import lapack

    lower = lapack.dpotrf(matrix.T, lower=1, overwrite_a=1, clean=0)[0]
    return lambda right: lapack.dpotrs(lower, right, lower=1)[0]
