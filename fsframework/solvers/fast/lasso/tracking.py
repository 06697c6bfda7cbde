"""Follow a path: solve a few alphas on the watched groups, certify them together, and go on."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from fsframework.base.aliases import Array
from fsframework.problem.point import LinearModel, LossFigures, Point
from fsframework.problem.solution import LastModel, Solution
from fsframework.solvers.fast.lasso.columns import DenseColumns, SparseColumns
from fsframework.solvers.fast.lasso.hessian import Hessian
from fsframework.solvers.fast.lasso.loss_slopes import LossSlopes, evaluate_each, loss_slopes
from fsframework.solvers.fast.lasso.newton import Path, Setting, follow
from fsframework.solvers.fast.lasso.problem import Lasso, ignores_shifts
from fsframework.solvers.fast.lasso.violations import charge, measure, measure_zeros
from fsframework.solvers.fast.lasso.watching import Watch, choose_watch

_OF_TOL = 0.9  # which leaves room for rounding
_OF_THE_LEFT_OUT = 0.05  # of their violation
_MOST_PASSES, _MOST_MISSES = 60, 3  # for one alpha: in all, and with no group missing
_SINGLE_NOISE, _SINGLE_RANGE, _LONG_ENOUGH = 2e-7, (1e-8, 1e8), 0
LOG = []


class _Point(NamedTuple):
    """The weights of some rows, the intercept of the centred X, and the scores."""

    alpha: float
    rows: Array
    weights: Array
    offset: float
    scores: Array


class _Checked(NamedTuple):
    """A point with its scores and gradient from X itself.

    ``pulls`` is as in `measure_zeros`, and ``inside`` is the residual among the watched groups.
    """

    point: _Point
    gradient: Array
    total: float
    pulls: Array
    inside: float
    residual: float
    charge: float


def track(lasso: Lasso, alphas: Sequence[float], start: Point, tol: float) -> Iterator[Solution]:
    """The solution for each of some falling alphas. It may end early, or with one that has not converged."""
    with loss_slopes(lasso) as loss:
        yield from _Tracker(lasso, loss, _precision(lasso, alphas[-1], tol)).solutions(list(alphas), start, tol)


class _Tracker:
    def __init__(self, lasso: Lasso, loss: LossSlopes, dtype: Any) -> None:
        X = lasso.fit.X
        self._lasso, self._loss = lasso, loss
        self._columns = SparseColumns(X) if X.is_sparse else DenseColumns(X, dtype)
        self._hessian: Hessian | None = None
        self._members = np.empty(0, dtype=np.intp)  # the rows of W in its Gram matrix
        self._positions = np.empty(X.shape[1], dtype=np.intp)  # of the watched rows among themselves

    def solutions(self, alphas: list[float], start: Point, tol: float) -> Iterator[Solution]:
        lasso, (last, pulls) = self._lasso, self._first(start)
        before, n_passes, n_misses = last, 0, 0
        LOG[:] = [None]
        while alphas:
            watch = choose_watch(lasso, pulls, np.concatenate([before.rows, last.rows, self._members]), alphas)
            aim = max(_OF_TOL * tol / 2**n_misses, _OF_THE_LEFT_OUT * watch.left_out)
            window, has_stalled = self._solve(watch, before, last, aim, len(alphas), is_rough=aim > tol)
            LOG[0] = self._hessian.tally[0]
            LOG.append((len(watch.groups), len(watch.alphas), [(round(m.inside/tol,2), round(m.residual/tol,0)) for m in window]))
            n_passes += 1
            for checked in window:
                before, last = last if last.alpha > checked.point.alpha else before, checked.point
                if aim > tol or not checked.residual <= tol:
                    break
                alphas, n_passes, n_misses = alphas[1:], 0, 0
                yield self._solution(checked, converged=True, is_last=not alphas)
            else:
                pulls = checked.pulls
                continue
            n_misses += aim < tol < checked.inside
            if not np.isfinite(checked.residual):
                return
            if (has_stalled and checked is window[-1]) or n_passes == _MOST_PASSES or n_misses == _MOST_MISSES:
                yield self._solution(checked, converged=False, is_last=False)
                return
            pulls = np.fmax(checked.pulls, window[-1].pulls)

    def _first(self, start: Point) -> tuple[_Point, Array]:
        lasso, model = self._lasso, start.model
        weights, offset = model.W[model.support] @ lasso.direction, float(model.offset @ lasso.direction)
        point = _Point(0.0, model.support, weights, offset, model.predictions @ lasso.direction)
        if model.known_figures:
            gradient = model.gradient @ lasso.direction
        else:
            gradient = self._gradients(point.scores[None])[0][0]
        partition = lasso.objective.partition
        return point, gradient**2 if partition is None else partition.sums(gradient**2)

    @np.errstate(all="ignore")  # a point that has stalled may not be finite
    def _solve(self, watch: Watch, before: _Point, last: _Point, aim: float, n_left: int, is_rough: bool) -> tuple[list[_Checked], bool]:
        """A point for as many of the watch's alphas as the Newton steps reach, and whether the last has stalled."""
        lasso, fit, size = self._lasso, self._lasso.fit, 2 + len(watch.alphas)
        rows, penalty = lasso.restricted(watch.groups)
        lines, positions = self._columns.lines(rows), self._positions
        positions[rows] = np.arange(len(rows))
        hessian = self._hessian = Hessian.on(lines, penalty, self._hessian, positions[self._members])
        alphas = np.array([before.alpha, last.alpha, *watch.alphas])
        path = Path(alphas, np.zeros((size, len(rows))), np.empty(size), np.empty((size, len(fit.Y))))
        for k, point in enumerate((before, last)):
            path.weights[k, positions[point.rows]], path.scores[k] = point.weights, point.scores
            path.intercepts[k] = point.offset - lines.centers @ path.weights[k]
        setting = Setting(aim, n_left, fit.curvature_at_zero, ignores_shifts(lasso.objective))
        end = follow(path, setting, lines, hessian, penalty, self._loss)
        self._members = rows[hessian.members[: hessian.tally[0]["n_members"]]]
        alphas, weights, intercepts, scores = (part[2 : end + 1] for part in path)
        offsets = (intercepts + weights @ lines.centers) * fit.has_intercept
        if not is_rough:
            is_used = weights.any(axis=0)
            scores = np.ascontiguousarray((fit.times(rows[is_used], weights[:, is_used].T) + offsets).T)
        gradients, totals = self._gradients(scores)
        is_zero = np.ones(len(lasso.sizes), dtype=bool)
        is_zero[watch.groups] = False
        outside, pulls = np.zeros(len(alphas)), np.empty((len(alphas), len(is_zero)))
        measure_zeros(lasso.penalty, lasso.order, is_zero, alphas, gradients, outside, pulls)
        window, room = [], np.empty_like(watch.groups)
        for k, (alpha, w, gradient) in enumerate(zip(alphas.tolist(), weights, gradients.take(rows, axis=1), strict=True)):
            inside, count = measure(penalty, alpha, w, gradient, totals[k], room)
            active = w.nonzero()[0]
            point = _Point(alpha, rows[active], w[active], offsets[k], scores[k])
            residual, charged = max(inside, float(outside[k])), charge(penalty, room[:count], alpha, w)
            window.append(_Checked(point, gradients[k], totals[k], pulls[k], inside, residual, charged))
        return window, end < size

    def _gradients(self, scores: Array) -> tuple[Array, Array]:
        """The loss's along w and along the intercept, for each row of scores."""
        slopes = np.empty(scores.shape)
        evaluate_each(self._loss, scores, slopes)
        return np.ascontiguousarray((self._lasso.fit.X.T @ slopes.T).T), slopes.sum(axis=1)

    def _solution(self, checked: _Checked, converged: bool, is_last: bool) -> Solution:
        """The last one is remembered with its gradient, for whatever starts from it."""
        lasso, fit, direction = self._lasso, self._lasso.fit, self._lasso.direction
        alpha, rows, weights, offset, scores = checked.point
        W, predictions = np.zeros((fit.X.shape[1], len(direction))), lasso.predictions(scores)
        for column, factor in zip(W.T, direction.tolist(), strict=True):
            column[rows] = factor * weights
        loss, intercept = fit.value(predictions), lasso.middle + (offset - fit.column_means[rows] @ weights) * direction
        solution = Solution(W, intercept, loss + checked.charge, checked.residual, converged, 1, alpha, methods=["lasso"])
        if is_last:
            figures = LossFigures(loss, np.column_stack([checked.gradient * factor for factor in direction]), checked.total * direction)
            model = LinearModel(fit, W.copy(), lasso.middle + offset * direction, rows, None, np.ascontiguousarray(predictions), figures)
            record = lasso.objective.data.workspace.record(LastModel)
            record.solution, record.model = solution, model
        return solution


def _precision(lasso: Lasso, alpha: float, tol: float) -> Any:
    """Single, if its rounding errors stay below the tolerance and nothing comes near its range."""
    fit, (least, most) = lasso.fit, _SINGLE_RANGE
    strongest = float(lasso.penalty.pulls.max())
    sizes = np.sqrt([fit.positive_kappa.min(), fit.positive_kappa.max(), fit.curvature_at_zero, fit.null_slope])
    is_enough = _SINGLE_NOISE * strongest < tol * min(alpha, strongest) and least < sizes.min() <= sizes.max() < most
    return np.float32 if is_enough else np.float64
