"""The loss's quadratic model on a working set: choose its form, and the inner method that suits it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fsframework.base.aliases import Array
from fsframework.matrix.interface import Matrix
from fsframework.problem.point import LossFigures, Point
from fsframework.solvers.fast.coordinate_descent import (
    CoordinateDescent,
    Sweeps,
    dense_sweeps,
    sparse_sweeps,
    whole_blocks,
)
from fsframework.solvers.fast.descent import Separable
from fsframework.solvers.fast.gram import GramStore, gram_store
from fsframework.solvers.fast.model import MAX_ROUNDS, InnerMethod, Model
from fsframework.solvers.fast.newton import ConjugateGradients, Hessian, curved_splitting
from fsframework.solvers.fast.records import Plan
from fsframework.solvers.fast.splitting import Splitting
from fsframework.terms.loss import Curvature

_LARGEST_GRAM = 4000
_LARGEST_FACTOR = 2000


class LossModel:
    """The loss around a point, as a function of the working set's rows and perhaps the intercept."""

    def __init__(self, point: Point, working_set: Array, sweeps_only: bool) -> None:
        objective = self._objective = point.objective
        self._point, self._working_set, self._convex = point, working_set, objective.sparsity.convex
        # Dense columns can be factorised through the samples, if those are fewer.
        side = len(working_set) if objective.fit.X.is_sparse else min(objective.data.n_samples, len(working_set))
        self._sweeps_only, self._may_split = sweeps_only, not sweeps_only and self._convex and side <= _LARGEST_FACTOR
        self._store: GramStore | None = None

    @cached_property
    def _columns(self) -> Matrix:
        return self._objective.fit.X.columns(self._working_set)

    def predictions(self, rows: Array) -> Array:
        """The working set's columns times their rows of W."""
        return self._columns @ rows if self._store is None else self._store.times(self._working_set, rows)

    def results(self, rows: Array) -> LossFigures | None:
        """The loss's value and gradients at new rows and the old intercept, if they need no product with X."""
        point = self._point
        if self._store is None or not self._store.is_complete:
            return None
        if point.model.offset_gradient @ (point.model.offset - point.model.best_offset) > 1e-26 * abs(
            point.model.value
        ):
            return None  # the intercept has yet to move
        change = np.zeros(point.W.shape)
        change[self._working_set] = rows - point.W[self._working_set]
        curved = self._store.gram_times(self._objective.fit.curvature_at_zero * change)
        value = point.model.value + float(np.vdot(point.model.gradient + curved / 2, change))
        explained = float(np.vdot(self._objective.fit.gradient_at_zero[self._working_set], rows))
        if abs(value) < 1e-4 * max(abs(point.model.value), abs(explained)):
            return None  # so close a fit would lose its digits to cancellation
        gradient = point.model.gradient + curved
        return LossFigures(value, gradient, point.model.offset_gradient)

    def method(self, model: Model) -> InnerMethod:
        if not self._objective.loss.quadratic:
            return self._newton_method(model)
        if self._objective.fit.X.is_sparse:
            return self._sparse_method(model)
        return self._dense_method(model, len(self._working_set) <= min(self._objective.data.n_samples, _LARGEST_GRAM))

    def _dense_method(self, model: Model, is_gram: bool) -> InnerMethod:
        """For a quadratic loss, on the Gram matrix or on dense columns."""
        constant, weights = self._objective.fit.curvature_at_zero, self._objective.data.sample_weight
        m = len(self._working_set)
        size = m if self._may_split else whole_blocks(m)
        if is_gram:
            self._store = gram_store(self._objective)
            self._store.weigh_completion(model.start.shape[1], self._objective.data.workspace.record(Plan).solves_ahead)
            rows = self._store.among(self._working_set, constant, size)
        else:
            rows = np.zeros((size, self._objective.data.n_samples))
            np.multiply(
                self._columns.toarray(copy=False).T,
                np.sqrt(constant * (1 if weights is None else weights)),
                out=rows[:m],
            )
        if self._may_split:
            return Splitting(model, rows, is_gram)
        return CoordinateDescent(model, dense_sweeps(model.start, rows, is_gram), self._convex)

    def _sparse_method(self, model: Model) -> InnerMethod:
        """For a quadratic loss on sparse columns: sweeps, for as long as they cost less than splitting would."""
        data, (m, r) = self._objective.data, model.start.shape
        entries = self._objective.fit.X.n_entries(self._working_set)
        record = data.workspace.record(_SweepRecord)
        if self._may_split:
            patience = _rounds_that_splitting_costs(data.n_samples, m, r, entries)
            use_gram = patience <= max(record.rounds, 4 + r // 8)  # even easy problems take a few rounds
        else:  # a row costs m through the Gram matrix, and otherwise its entries, at a third of the rate
            patience, use_gram = MAX_ROUNDS, m <= min(3 * entries / m, _LARGEST_GRAM)
        if use_gram:
            record.rounds = int(0.8 * record.rounds)  # so that sweeps get another trial before long
            return self._dense_method(model, is_gram=True)
        constant, weights = self._objective.fit.curvature_at_zero, data.sample_weight
        curvature = constant if weights is None else Curvature(np.outer(weights, np.full(r, constant)))
        sweeps = sparse_sweeps(self._columns, r, False, curvature, self._convex)
        return _RecordedDescent(model, sweeps, self._convex, min(patience, MAX_ROUNDS), record)

    def _newton_method(self, model: Model) -> InnerMethod:
        objective, columns, convex, (size, r) = self._objective, self._columns, self._convex, model.start.shape
        m = len(self._working_set)
        curvature = objective.fit.curvature(self._point.model.predictions)
        if (weights := objective.data.sample_weight) is not None:
            coupling = None if curvature.coupling is None else curvature.coupling * np.sqrt(weights)[:, None]
            curvature = Curvature(curvature.diagonal * weights[:, None], coupling)
        if objective.alpha == 0 and not self._sweeps_only:
            hessian = Hessian(columns, size > m, curvature)
            if objective.is_smooth:
                return ConjugateGradients(model, hessian)
            if self._may_split:
                return curved_splitting(model, hessian)
        if columns.is_sparse:
            return CoordinateDescent(model, sparse_sweeps(columns, r, size > m, curvature, convex), convex)
        rows = np.zeros((whole_blocks(size), self._objective.data.n_samples))
        rows[:m], rows[m:size] = columns.toarray(copy=False).T, 1.0
        return CoordinateDescent(model, dense_sweeps(model.start, rows, False, curvature, convex), convex)


def _rounds_that_splitting_costs(n: int, m: int, r: int, entries: int) -> int:
    """How many rounds of sparse sweeps take as long as one whole solve by splitting. Both costs are in nanoseconds."""
    vectors = -(-r // 8)
    splitting = entries * (10 + 0.3 * entries / n) + m**3 / 330 + m * m * (5 + 2 * vectors) + 3e5
    return int(splitting / (45 * m + vectors * (45 * m + 2.2 * entries + 12 * n) + 3e4))


@dataclass
class _SweepRecord:
    """How many rounds sweeps last needed on a training set. That depends mostly on how its columns correlate."""

    rounds: int = 0


class _RecordedDescent(CoordinateDescent):
    def __init__(self, model: Model, sweeps: Sweeps, convex: bool, max_rounds: int, record: _SweepRecord) -> None:
        super().__init__(model, sweeps, convex, max_rounds)
        self._record = record

    def descend(self, separable: Separable, tol: float) -> tuple[float, float]:
        violation, value = super().descend(separable, tol)
        self._record.rounds = self.rounds * (1 if violation <= tol else 3)
        return violation, value
