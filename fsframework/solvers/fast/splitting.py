"""Douglas-Rachford splitting: alternate an exact solve of the quadratic loss with the rows' prox.

Correlated columns, which cost coordinate descent hundreds of sweeps, do not slow it down. The price is one
factorisation. That is done in single precision: it only ever multiplies a correction, and the outer loop
measures the residual in double precision.
"""

from collections.abc import Callable

import numpy as np

from fsframework.aliases import Array
from fsframework.data.products import product
from fsframework.solvers.fast.anderson import History
from fsframework.solvers.fast.descent import Separable
from fsframework.solvers.fast.factor import Factor, factorize
from fsframework.solvers.fast.model import MAX_ROUNDS, Expansion, Model, Stalled
from fsframework.solvers.fast.splitting_kernels import Iterate, coupling_bounds, run_rounds, start_point

_WORK_PER_CALL = 1e10  # multiplications, after which Python gets a chance to notice Ctrl-C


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
        self._factor: Factor

    def _curved(self, change: Array) -> Array:
        return product(self._hessian, change if self._is_gram else product(self._hessian.T, change))

    def _anchor(self, now: Iterate, separable: Separable) -> Expansion:
        """Take the gradient at W in double precision, so that single precision only ever meets a correction."""
        W, change = self.W.copy(), self.W - self._model.start
        curved = self._curved(change) if change.any() else change
        now.anchor[:], now.gradient[:] = W.ravel(), (separable.linear + separable.ridge[:, None] * W + curved).ravel()
        if self._remainder is not None:
            curved = curved + self._remainder(change)
        return Expansion(W, curved, self._model.coupled(W, separable))

    def _lag_behind(self, now: Iterate) -> None:
        if self._remainder is not None:
            now.lag[:] = self._remainder(self.W + now.gap.reshape(self.W.shape) - self._model.start).ravel()

    def descend(self, separable: Separable, tol: float) -> tuple[float, float]:
        model, W, r = self._model, self.W, self.W.shape[1]
        scale = 1 / np.sqrt(self._metric + separable.ridge)
        if self._factored_ridge is None or not np.array_equal(self._factored_ridge, separable.ridge):
            self._factored_ridge, self._factor = separable.ridge, factorize(self._hessian, self._is_gram, scale, r)
        room = np.zeros((6, W.size))
        now = Iterate._make([*room, separable.slopes.ravel(), np.sqrt(self._metric).repeat(r), scale.repeat(r)])
        state = room[: 3 if self._remainder else 1 if model.couplings is None else 2].reshape(-1)
        now.slopes[:], first = now.fixed_slopes, self._anchor(now, separable)
        self._lag_behind(now)
        start_point(W, now, model.penalty, model.couplings)
        arguments = W, state, now, self._factor, History.starting_at(state, W.size), model.penalty, model.couplings
        batch = 1 if self._remainder else int(_WORK_PER_CALL / self._hessian.size / r) + 1
        # The violation is some multiple of the gap's length. Each measurement that fails raises the guess.
        amplification, length, left = 5 * np.sqrt(model.kappa.sum()) / len(W), -1.0, MAX_ROUNDS
        while left:
            rounds, length = run_rounds(min(batch, left), tol / amplification, length, *arguments)
            left -= rounds
            self._lag_behind(now)
            if left and length * amplification > tol:
                continue
            # The prox knows the zeros, but the linear solve is more accurate on the other entries.
            solved = W + now.gap.reshape(W.shape)
            np.copyto(W, solved, where=W * solved > 0)
            last = self._anchor(now, separable)
            violation = model.violation(last)
            # Slow but steady progress is worth keeping: the next model will have a better metric.
            if violation <= tol or (not left and violation < model.violation(first) / 2):
                value, ceiling = model.value(last, separable), model.value(first, separable)
                if value <= ceiling + 1e-12 * abs(ceiling) + tol * np.abs(W - model.start).max():
                    return violation, value
            amplification *= min(1.5 * max(violation / tol, 1.0), 4.0)
        raise Stalled


def _metric(model: Model, is_tall: bool) -> Array:
    """One over each row's step. The iteration is fastest near the penalty's own curvature, level / norm."""
    kappa = model.kappa
    sizes = np.sqrt(np.einsum("ij,ij->i", model.start, model.start) * kappa)
    pulls = model.penalty.levels / np.sqrt(kappa)
    active = sizes[(sizes > 0) & (pulls > 0)]
    relative: Array | float = 0.1
    if len(active):  # take a typical norm, as a row's own is about to change. Many zero rows stay on their kink.
        relative = pulls * np.where(sizes > 0, 0.25, 0.7) * (len(active) / active.sum())
    # A bound is a kink at every level. Kinks want a large metric, and flat directions of the loss a small one.
    least = 0.05 if model.penalty.n_nonnegative and is_tall else 1e-4
    metric: Array = np.minimum(np.maximum(relative, least), 2.0) * kappa
    if model.couplings is not None:  # they are treated explicitly, which is stable above half their curvature
        metric += 0.5 * coupling_bounds(model.couplings, *model.start.shape)
    return metric
