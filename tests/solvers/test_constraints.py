"""Constraints, as a prox and as a cvxpy indicator."""

from dataclasses import dataclass

import cvxpy
import numpy as np
import pytest

from fsframework import InputError, ProximalRegularizer, Regularizer, cross_check, solve
from fsframework.testing import check_term
from tests import plain_cvxpy


@dataclass
class SumsToOne(ProximalRegularizer):
    convex = True

    def operator(self, data):
        return np.ones((1, data.n_features))

    def value(self, Z, data):
        return 0.0 if np.allclose(Z, 1) else np.inf

    def prox(self, Z, step, data):
        return np.ones(Z.shape)

    def cvxpy_expression(self, Z, data):
        return cvxpy.transforms.indicator([Z == 1])


@dataclass
class SumsToOneInCvxpy(Regularizer):
    def cvxpy_expression(self, W, data):
        return cvxpy.transforms.indicator([cvxpy.sum(W, axis=0) == 1])


@dataclass
class Box(ProximalRegularizer):
    convex = True

    lowest: float = -0.3
    highest: float = 0.3

    def value(self, Z, data):
        return 0.0 if self.lowest <= Z.min() and Z.max() <= self.highest else np.inf

    def prox(self, Z, step, data):
        return Z.clip(self.lowest, self.highest)


@pytest.fixture(scope="module")
def problem():
    random = np.random.default_rng(0)
    X = random.standard_normal((60, 15))
    return X, (3 * X[:, 0] + 1.5 * X[:, 10] + 0.3 * random.standard_normal(60))[:, None]


@pytest.mark.parametrize("term", [SumsToOne(), SumsToOneInCvxpy()], ids=["prox", "cvxpy"])
def test_a_constraint_is_met_at_its_minimum_and_proved(problem, term):
    check_term(term)
    report = cross_check(*problem, alpha=20, regularizers=[term])
    free, W = plain_cvxpy.problem(*problem, 20)
    least = cvxpy.Problem(free.objective, [cvxpy.sum(W) == 1]).solve(cvxpy.CLARABEL)
    assert report.proved == "optimal", report
    assert (report.solution.weights.sum(), report.solution.objective) == pytest.approx((1, least), rel=1e-6)


@pytest.mark.parametrize(("of_X", "of_y"), [(1e-5, 1), (1, 1e2), (1, 1e5)])
def test_a_constraint_is_met_in_any_units(problem, of_X, of_y):
    solution = solve(problem[0] * of_X, problem[1] * of_y, alpha=1000 * of_y, regularizers=[SumsToOne()])
    assert (solution.converged, solution.weights.sum()) == (True, pytest.approx(1, rel=1e-3))


def test_huge_targets_press_the_weights_against_a_box(problem):
    weights = solve(problem[0], 1e6 * problem[1], alpha=1e7, regularizers=[Box()]).weights
    assert weights[[0, 10], 0] == pytest.approx([0.3, 0.3], rel=1e-3)


def test_a_constraint_that_cannot_be_met_is_named(problem):
    with pytest.raises(InputError, match=r"No weights .* 'Box'"):
        solve(*problem, regularizers=[Box(-2, -1)], nonnegative=True)
