"""Assemble an objective, or a convex majorant of it, from its terms' own cvxpy forms."""

import warnings
from typing import Any

import cvxpy
import numpy as np
import scipy.sparse

from fsframework.aliases import Array
from fsframework.errors import InputError, PluginError
from fsframework.objective import Objective
from fsframework.point import Point
from fsframework.solvers.reference.forms import RestrictedForm
from fsframework.terms.base import Term
from fsframework.terms.regularizer import Regularizer

_PRECISION = {"tol_gap_abs": 1e-11, "tol_gap_rel": 1e-11, "tol_feas": 1e-11}


def has_cvxpy_form(term: Term) -> bool:
    methods = ("cvxpy_expression", "cvxpy_majorant", "quadratic_form")
    return any(hasattr(term, method) and term.provides(method) for method in methods)


class Program:
    """The objective over some rows of W. The other rows stay as they are in ``base``.

    A regularizer with no cvxpy form is replaced by its tangent at the anchor plus a proximal term. That has
    the same stationary points, but it is no majorant.
    """

    def __init__(self, objective: Objective, rows: Array, base: Array | None = None) -> None:
        data = objective.data
        self.objective, self.rows = objective, rows
        self.base = np.zeros((data.n_features, data.n_targets)) if base is None else base.copy()
        self.base[rows] = 0.0
        self._seen = np.ones(data.n_features, dtype=bool)
        self._seen[objective.exempt] = False
        self._forms = {id(term): RestrictedForm(form, rows, self._seen) for term, form in objective.forms}
        shape = len(rows), data.n_targets
        self._W = cvxpy.Variable(shape, nonneg=objective.nonnegative)
        self._offset = cvxpy.Variable((1, data.n_targets))
        # No term falls as a magnitude grows, so a variable that bounds |W| can stand in for it.
        self._magnitudes = self._W if objective.nonnegative else cvxpy.Variable(shape, nonneg=True)

    @property
    def is_exact(self) -> bool:
        """Whether the program is the objective itself, so that it needs no anchor."""
        return all(
            self._forms[id(term)].is_convex if id(term) in self._forms else term.provides("cvxpy_expression")
            for term in self.objective.terms
        )

    def value_at(self, point: Point) -> float:
        """cvxpy's value, at a point, of the program that is anchored there."""
        self._magnitudes.value = np.abs(point.W[self.rows])
        self._W.value, self._offset.value = point.W[self.rows], point.offset[None]
        return float(self._expression(point.W).value)

    def minimize(self, anchor: Array) -> tuple[Point, float]:
        """The minimiser and the minimum of the program that touches the objective at ``anchor``."""
        objective = self.objective
        constraints = [] if objective.nonnegative else [self._magnitudes >= self._W, self._magnitudes >= -self._W]
        problem = cvxpy.Problem(cvxpy.Minimize(self._expression(anchor)), constraints)
        for settings in (_PRECISION, {"max_step_fraction": 0.9}):
            try:
                with warnings.catch_warnings():  # the residual says how accurate the result is
                    warnings.simplefilter("ignore")
                    problem.solve(solver=cvxpy.CLARABEL, **settings)
            except cvxpy.SolverError:
                continue
            if problem.status in (cvxpy.OPTIMAL, cvxpy.OPTIMAL_INACCURATE):
                break
        else:
            raise InputError(
                f"Clarabel could not solve this objective (status: {problem.status or 'numerical error'})."
            )
        W = self.base.copy()
        W[self.rows] = np.maximum(self._W.value, 0.0) if objective.nonnegative else self._W.value
        offset = self._offset.value[0] if objective.fit_intercept else 0.0
        return objective.at(W, offset - objective.column_means @ W), float(problem.value)

    def _expression(self, anchor: Array) -> Any:
        objective, rest = self.objective, self.objective.at(self.base)
        terms = [(objective.loss, self._loss(rest)), (objective.sparsity, self._sparsity(anchor))]
        terms += [(term, term.strength * self._regularizer(term, anchor)) for term in objective.regularizers]
        for term, expression in terms:
            if not expression.is_convex():
                raise PluginError(f"The cvxpy form of the {term.label} is not convex under cvxpy's rules (DCP).")
        return sum(expression for _, expression in terms) + rest.sparsity_value

    def _loss(self, rest: Point) -> Any:
        objective, data = self.objective, self.objective.data
        predictions = objective.X.columns(self.rows).toarray() @ self._W + rest.predictions
        if objective.fit_intercept:
            predictions = predictions + np.ones((data.n_samples, 1)) @ self._offset
        values = objective.loss.cvxpy_expression(predictions, data.Y)
        return cvxpy.sum(values if data.sample_weight is None else data.sample_weight @ values)

    def _sparsity(self, anchor: Array) -> Any:
        sparsity, levels = self.objective.sparsity, self.objective.levels[self.rows]
        if not len(penalised := np.flatnonzero(levels)):
            return cvxpy.Constant(0.0)
        scales = self.objective.scales[self.rows][penalised, None]
        magnitudes = cvxpy.multiply(
            np.broadcast_to(scales, (len(scales), anchor.shape[1])), self._magnitudes[penalised]
        )
        if sparsity.provides("cvxpy_expression"):
            values = sparsity.cvxpy_expression(magnitudes, levels[penalised])
        else:
            values = sparsity.cvxpy_majorant(
                magnitudes, levels[penalised], scales * np.abs(anchor[self.rows][penalised])
            )
        if values.shape != (len(penalised),):
            raise PluginError(f"The cvxpy form of the {sparsity.label} must have one entry per row.")
        return (1 / scales[:, 0]) @ values

    def _regularizer(self, term: Regularizer, anchor: Array) -> Any:
        objective, data, rows = self.objective, self.objective.data, self.rows
        variable = self._magnitudes if term.on_magnitudes else self._W
        form = self._forms.get(id(term))
        if term.provides("cvxpy_expression"):
            return term.cvxpy_expression(self._embedded(variable, objective.seen_by(term, self.base)), data)
        if term.provides("cvxpy_majorant"):
            seen = self._seen[:, None]
            return term.cvxpy_majorant(self._embedded(self._W, self.base * seen), anchor * seen, data)
        exact = form is not None and form.is_convex
        around = objective.seen_by(term, self.base if exact else anchor)
        slope = term.gradient(around, data)[rows] * self._seen[rows, None]
        tangent = term.value(around, data) + cvxpy.sum(cvxpy.multiply(slope, variable - around[rows]))
        if form is not None and exact:
            return tangent + form.expression(variable)
        curvature = objective.kappa.mean() / term.strength if form is None else form.largest_curvature
        return tangent + curvature / 2 * cvxpy.sum_squares(self._W - anchor[rows])

    def _embedded(self, variable: Any, base: Array) -> Any:
        """The whole d x r matrix, as a regularizer sees it."""
        m = len(self.rows)
        spread = scipy.sparse.csr_array((self._seen[self.rows] * 1.0, (self.rows, np.arange(m))), shape=(len(base), m))
        return spread @ variable + base
