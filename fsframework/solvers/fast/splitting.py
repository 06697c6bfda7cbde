"""Douglas-Rachford splitting: alternate an exact solve of the quadratic loss with the rows' prox.

Correlated columns, which cost coordinate descent hundreds of sweeps, do not slow it down. The price is one
factorisation. That is done in single precision: it only ever multiplies a correction, and the outer loop
measures the residual in double precision.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg import blas, lapack

from fsframework.aliases import Array
from fsframework.runtime.compiling import compiled
from fsframework.solvers.fast.anderson import iterate
from fsframework.solvers.fast.coordinate_descent import diagonal_bound
from fsframework.solvers.fast.descent import Couplings, Separable, add_couplings
from fsframework.solvers.fast.model import MAX_ROUNDS, Model, largest_row_norm
from fsframework.stationarity import RowPenalty, shrink
from fsframework.terms.loss import Curvature


class Stalled(Exception):
    """Splitting cannot minimise this model, and coordinate descent should take over."""


class Splitting:
    """The inner method for a loss whose Hessian on the working set is ``hessian``, or ``hessian @ hessian.T``.

    If the columns of W have different Hessians, that one must lie above them all, and ``remainder`` multiplies
    by the difference. The remainder lags one round behind.
    """

    def __init__(
        self, model: Model, hessian: Array, is_gram: bool, remainder: Callable[[Array], Array] | None = None
    ) -> None:
        self._model, self._hessian, self._is_gram, self._remainder = model, hessian, is_gram, remainder
        self.W = model.start.copy()
        self.state = self.W.reshape(-1)
        self._metric = _metric(model, 2 * len(model.start) < model.n_samples)
        self._factored_ridge: Array | None = None
        self._solve: Callable[[Array], Array]

    def _curved(self, change: Array) -> Array:
        shared = self._hessian @ change if self._is_gram else self._hessian @ (self._hessian.T @ change)
        return shared if self._remainder is None else shared + self._remainder(change)

    def _factor(self, ridge: Array) -> None:
        """Invert ``I + S hessian S`` with ``S = (metric + ridge)^(-1/2)``, through the smaller of its two sides."""
        self._factored_ridge, self._scale = ridge, 1 / np.sqrt(self._metric + ridge)
        scaled = np.multiply(self._hessian, self._scale[:, None], out=np.empty(self._hessian.shape, np.float32))
        if self._is_gram:
            scaled *= self._scale.astype(np.float32)
        system = scaled.T if self._is_gram else blas.ssyrk(1.0, scaled.T, lower=1)
        np.einsum("ii->i", system)[:] += 1.0
        lower, failed = lapack.spotrf(system, lower=1, overwrite_a=1)
        if failed:
            raise Stalled
        inverse = lapack.strtri(lower, lower=1, overwrite_c=1)[0]
        if self._is_gram:
            half = lapack.slauum(inverse, lower=1, overwrite_c=1)[0]
            whole = half + half.T
            np.einsum("ii->i", whole)[:] /= 2
            self._solve = lambda right: whole @ right
        else:  # by Woodbury's identity, the inverse is I - root @ root.T
            root = blas.strmm(1.0, inverse, scaled.T, lower=1, overwrite_b=1).T
            self._solve = lambda right: right - root @ (root.T @ right)

    def descend(self, separable: Separable, tol: float) -> tuple[float, float]:
        model, W, metric = self._model, self.W, self._metric
        if self._factored_ridge is None or not np.array_equal(self._factored_ridge, separable.ridge):
            self._factor(separable.ridge)
        scale, anchor = self._scale, W.copy()
        moved = not np.array_equal(W, model.start)
        curved = self._curved(W - model.start) if moved else np.zeros(W.shape)
        ceiling = 0.5 * np.vdot(curved, W - model.start) + model.value_without_loss_curvature(W, separable)
        gradient = separable.linear + separable.ridge[:, None] * W + curved

        # The state is the point whose prox gives W, times the root of the metric, then whatever lags behind:
        # the couplings' slopes and the remainder.
        state = np.zeros((1 + (model.couplings is not None) + (self._remainder is not None), *W.shape))
        state[0] = (metric[:, None] * W - gradient) / np.sqrt(metric)[:, None]
        if model.couplings is not None:
            _start_couplings(W, model.couplings, metric, state)
            slopes = state[1].copy()
        right, gap = np.empty(W.shape, np.float32), np.empty(W.shape)
        # Keep the subgradient that this point implies, but not its long gradient step.
        _reflect(state, anchor, gradient, separable.slopes, metric, scale, model.penalty, model.couplings, W, right)
        state[0] -= np.sqrt(metric)[:, None] * (W - anchor)
        if model.couplings is not None:
            state[1] = slopes
        amplification, value = 1.0, np.inf

        def advance() -> tuple[float, float]:
            nonlocal amplification, value
            lagged = gradient if self._remainder is None else gradient + state[-1]
            _reflect(
                state,
                anchor,
                lagged,
                separable.slopes,
                metric,
                scale,
                model.penalty,
                model.couplings,
                W,
                right,
            )
            largest, length = _relax(state, anchor, W, self._solve(right), metric, scale, gap)
            if self._remainder is not None:
                state[-1] = self._remainder(W + gap - anchor)
            if largest * amplification > tol:
                return largest * amplification, length
            # The gap between the two half steps looks small enough: measure the violation that it implies.
            lag = 0.0 if self._remainder is None else lagged - gradient - state[-1]
            violation = largest_row_norm(self._curved(gap) + gap / scale[:, None] ** 2 + lag)
            amplification = violation / largest if largest else 1.0
            if violation <= tol:
                change = W - model.start
                value = 0.5 * np.vdot(self._curved(change), change) + model.value_without_loss_curvature(W, separable)
                if value > ceiling + 1e-12 * abs(ceiling) + tol * np.abs(change).max():
                    violation, amplification = 2 * tol, 2 * amplification
            return violation, length

        violation = iterate(advance, state.reshape(-1), W.size, tol, MAX_ROUNDS, slack=10.0)
        if not violation <= tol:
            raise Stalled
        return violation, float(value)


def curved_splitting(model: Model, rows: Array, curvature: Curvature) -> Splitting:
    """Splitting for a loss whose curvature varies. ``rows`` are the working set's columns of X."""
    bound = diagonal_bound(curvature, convex=True).max(axis=1)
    excess, coupling = curvature.diagonal - bound[:, None], curvature.coupling

    def remainder(change: Array) -> Array:
        predictions = rows.T @ change
        curved = excess * predictions
        if coupling is not None:
            curved -= coupling * np.einsum("ij,ij->i", coupling, predictions)[:, None]
        return np.asarray(rows @ curved)

    factor = rows * np.sqrt(bound)
    is_gram = len(rows) <= len(bound)
    return Splitting(model, factor @ factor.T if is_gram else factor, is_gram, remainder)


def _metric(model: Model, is_tall: bool) -> Array:
    """A step size for each row. The iteration is fastest near the penalty's own curvature, level / norm."""
    kappa = model.kappa
    sizes = np.sqrt(np.einsum("ij,ij->i", model.start, model.start) * kappa)
    pulls = model.penalty.levels / np.sqrt(kappa)
    active = (sizes > 0) & (pulls > 0)
    relative = np.full(len(kappa), 0.1)
    if active.any():
        typical = sizes[active].mean()
        relative = 0.35 * pulls / np.sqrt(typical * np.maximum(sizes, 0.2 * typical))
    # A bound is a kink at every level. Kinks want a large metric, and flat directions of the loss a small one.
    metric: Array = np.clip(relative, 0.05 if model.penalty.n_nonnegative and is_tall else 1e-4, 2.0) * kappa
    if model.couplings is not None:  # they are treated explicitly, which is stable above half their curvature
        metric += 0.5 * _coupling_bounds(model.couplings, *model.start.shape)
    return metric


@compiled
def _coupling_bounds(couplings: Couplings, m: int, r: int) -> Array:
    """Gershgorin's bound on the couplings' curvature, for each row."""
    starts, _, entries, table, diagonals, constants, dense = couplings
    bounds = np.zeros(m)
    for t in range(len(table)):
        mixing = 0.0
        for c in range(r):
            total = abs(diagonals[t, c] + constants[t]) + (r - 1) * abs(constants[t])
            for q in range(r if table[t, 3] else 0):
                total += abs(dense[t, c, q])
            mixing = max(mixing, total)
        for j in range(m):
            largest = 0.0
            for c in range(r if table[t, 1] else 1):
                total = 0.0
                for p in range(starts[table[t, 0] + c * m + j], starts[table[t, 0] + c * m + j + 1]):
                    total += abs(entries[p])
                largest = max(largest, total)
            bounds[j] += mixing * largest
    return bounds


@compiled
def _start_couplings(W: Array, couplings: Couplings, metric: Array, state: Array) -> None:
    m, r = W.shape
    signed, mixed = np.empty(r), np.empty(r)
    for j in range(m):
        for c in range(r):
            signed[c] = 0.0
        add_couplings(j, W, couplings, signed, state[1, j], mixed)
        for c in range(r):
            state[0, j, c] -= signed[c] / np.sqrt(metric[j])


@compiled
def _reflect(
    state: Array,
    anchor: Array,
    gradient: Array,
    slopes: Array,
    metric: Array,
    scale: Array,
    penalty: RowPenalty,
    couplings: Couplings | None,
    W: Array,
    right: Array,
) -> None:
    """Set W to the prox of the state, and ``right`` to the scaled right-hand side of the linear solve."""
    _, prox, parameters, levels, scales, n_nonnegative = penalty
    m, r = W.shape
    point, shrunk, mixed = np.empty(r), np.empty(r), np.empty(r)
    for j in range(m):
        step = 1.0 / metric[j]
        root = np.sqrt(step)
        for c in range(r):
            point[c] = root * state[0, j, c]
            shrunk[c] = slopes[j, c] if couplings is None else slopes[j, c] + state[1, j, c]
        shrink(point, shrunk, j < n_nonnegative, step, levels[j], scales[j], prox, parameters)
        for c in range(r):
            W[j, c] = shrunk[c]
            right[j, c] = scale[j] * (metric[j] * (2.0 * shrunk[c] - point[c] - anchor[j, c]) - gradient[j, c])
            if couplings is not None:  # keep full precision until the couplings' gradient has been added
                state[1, j, c] = metric[j] * (2.0 * shrunk[c] - point[c] - anchor[j, c]) - gradient[j, c]
    if couplings is not None:
        for j in range(m):
            for c in range(r):
                point[c], shrunk[c] = 0.0, 0.0
            add_couplings(j, W, couplings, point, shrunk, mixed)
            for c in range(r):
                right[j, c] = scale[j] * (state[1, j, c] - point[c])
                state[1, j, c] = shrunk[c]


@compiled
def _relax(
    state: Array,
    anchor: Array,
    W: Array,
    solved: Array,
    metric: Array,
    scale: Array,
    gap: Array,
) -> tuple[float, float]:
    """Move the state by the gap between the two half steps. Return its largest row, and its length."""
    m, r = W.shape
    largest = length = 0.0
    for j in range(m):
        factor, total = np.sqrt(metric[j]), 0.0
        for c in range(r):
            gap[j, c] = anchor[j, c] - W[j, c] + scale[j] * solved[j, c]
            state[0, j, c] += factor * gap[j, c]
            total += gap[j, c] * gap[j, c]
        largest = max(largest, total * metric[j] * metric[j])
        length += total * metric[j]
    return np.sqrt(largest), length
