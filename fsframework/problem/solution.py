"""What a solver returns, and the way from a point to it and back."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from fsframework.base.aliases import Array
from fsframework.problem.kinks import Multipliers
from fsframework.problem.objective import Objective
from fsframework.problem.point import LinearModel, Point
from fsframework.problem.residual import Gauge, has_residual


class Block(NamedTuple):
    """One group's part of W: the positions of its features, and a row of weights for each."""

    features: Array
    weights: Array


@dataclass(eq=False)
class Solution:
    """The result of one solve.

    Attributes
    ----------
    weights : ndarray of shape (d, r)
    intercept : ndarray of shape (r,)
        Zero if no intercept was fitted.
    objective : float
    residual : float
        How far the weights are from stationary, relative to alpha. NaN if a term has no gradient there.
    converged : bool
        Whether the residual is within the tolerance. Without a residual, whether cvxpy has found its minimum.
    n_iter : int
    alpha : float
    history : list of (objective, residual)
        One pair per iteration, if the solver was asked to record them.
    cause : str
        Why the solver stopped short, if it did and knows why.
    methods : list of str
        The inner method of each of the fast solver's iterations.
    multipliers : Multipliers or None
        The subgradients of the terms that have a prox, from which the residual can be recomputed.
    blocks : dict or None
        With feature groups, the `Block` of each group that is active, by its name. W is the sum of the blocks.
    """

    weights: Array = field(repr=False)
    intercept: Array = field(repr=False)
    objective: float
    residual: float
    converged: bool
    n_iter: int
    alpha: float
    history: list[tuple[float, float]] = field(default_factory=list, repr=False)
    cause: str = field(default="", repr=False)
    methods: list[str] = field(default_factory=list, repr=False)
    multipliers: Multipliers | None = field(default=None, repr=False)
    blocks: Mapping[Hashable, Block] | None = field(default=None, repr=False)

    @property
    def row_norms(self) -> Array:
        """The l2 norm of each feature's weights."""
        return np.asarray(np.sqrt(np.einsum("ij,ij->i", self.weights, self.weights)))

    @property
    def support(self) -> Array:
        """The features with a non-zero weight."""
        return np.flatnonzero(self.row_norms)


@dataclass
class LastModel:
    """The workspace's record of the latest solution, whose products with X the next solve usually starts from."""

    solution: Solution | None = None
    model: LinearModel | None = None


def solution_at(point: Point, tol: float, n_iter: int, history: Sequence[tuple[float, float]] = ()) -> Solution:
    """Report a point with its true objective and residual."""
    objective = point.objective
    residual = point.residual if has_residual(objective) else np.nan
    value = point.value_near_constraints
    figures = value, residual, bool(residual <= tol and np.isfinite(value)), n_iter, objective.alpha, list(history)
    last = objective.data.workspace.record(LastModel)
    last.solution, last.model = Solution(point.W.copy(), point.model.intercept, *figures), point.model
    if objective.has_kinks or point.model.multiplier is not None or point.gauge.step_share != 1:
        last.solution.multipliers = point.multipliers
    return last.solution


def resume(objective: Objective, solution: Solution) -> Point:
    """The objective at a solution of this or a related objective."""
    last = objective.data.workspace.record(LastModel)
    model = last.model if last.solution is solution else None
    is_whole = model is not None and model.only is None and model.fit is objective.fit
    if model is None or not is_whole or not objective.free[model.support].all():
        return Point.at(objective, solution.weights, solution.intercept).with_multipliers(solution.multipliers)
    return Point(Gauge(objective), model).with_multipliers(solution.multipliers)
