from typing import get_args

import numpy as np
import pytest
import scipy.sparse

from fsframework import RecipeError, solve
from fsframework.solvers.fast.choice import Method, Situation, choose_method
from tests import problems

TALL, WIDE = problems.classes(90, 24), problems.classes(12, 200)
SPARSE = scipy.sparse.csc_array(problems.counts(200, 40)[0]), problems.counts(200, 40)[1]
RIDGE = {"sparsity": "none", "regularizers": ["ridge"]}
ROUTES = {
    "lasso": ((TALL[0], TALL[1] == TALL[1][0]), {"loss": "logistic", "alpha": 2}, []),
    "linear-features": (TALL, RIDGE, []),
    "linear-samples": (WIDE, RIDGE, []),
    "linear-iterative": (TALL, RIDGE, ["linear-features"]),
    "splitting-features": (TALL, {}, []),
    "splitting-samples": (WIDE, {"alpha": 1}, []),
    "newton-iterative": (TALL, RIDGE | {"loss": "logistic"}, []),
    "newton-samples": (WIDE, RIDGE | {"loss": "logistic", "fit_intercept": True}, []),
    "newton-splitting": (TALL, RIDGE | {"loss": "logistic", "nonnegative": True}, []),
    "sweeps-gram": (TALL, {}, ["splitting-features"]),
    "sweeps-dense": (TALL, {"loss": "logistic"}, []),
    "sweeps-sparse": (SPARSE, {"loss": "logistic"}, []),
    "admm-features": (TALL, {"regularizers": ["fused"]}, []),
    "admm-samples": (WIDE, {"alpha": 1, "loss": "hinge", "regularizers": ["fused"]}, ["admm-features"]),
    "admm-iterative": (SPARSE, {"loss": "l21", "fit_intercept": True}, ["admm-features", "admm-samples"]),
}


@pytest.mark.parametrize("method", get_args(Method))
def test_each_method_is_reported_and_agrees_with_cvxpy(method):
    problem, model, avoid = ROUTES[method]
    solution = solve(*problem, solver={"name": "fast", "avoid": avoid}, tol=1e-7, **model)
    assert (solution.methods[0], len(solution.methods)) == (method, solution.n_iter)
    assert solution.objective == pytest.approx(solve(*problem, solver="cvxpy", tol=1e-2, **model).objective, rel=1e-7)


def situation(n, m, density=1.0, **facts):
    plain = {"has_quadratic_loss": True, "has_sparsity": True, "has_convex_sparsity": True}
    plain |= {"is_smooth": False, "is_linear": False}
    return Situation(n, m, 3, int(n * m * density), density < 1, **plain | facts)


@pytest.mark.parametrize(
    ("given", "method"),
    [
        (situation(5000, 2000), "splitting-features"),
        (situation(5000, 4001), "splitting-features"),
        (situation(9000, 7000), "sweeps-dense"),
        (situation(9000, 8001), "sweeps-dense"),
        (situation(2000, 9000), "splitting-samples"),
        (situation(500, 100, has_convex_sparsity=False), "sweeps-gram"),
        (situation(5000, 1000, density=0.004), "sweeps-sparse"),
        (situation(50_000, 50, density=0.004), "splitting-features"),
        (situation(500, 50_000, is_linear=True), "linear-samples"),
        (situation(3000, 3000, is_linear=True), "linear-iterative"),
    ],
)
def test_the_choice_follows_the_shape(given, method):
    assert choose_method(given) == method


def test_plain_sweeps_cannot_be_avoided():
    solution = solve(*TALL, solver={"name": "fast", "avoid": get_args(Method)}, tol=1e-8, **RIDGE)
    assert set(solution.methods) == {"sweeps-dense"}
    np.testing.assert_allclose(solution.weights, solve(*TALL, **RIDGE).weights, atol=1e-6)


def test_an_unknown_method_is_refused():
    with pytest.raises(RecipeError, match="avoid.*linear-features"):
        solve(*TALL, solver={"name": "fast", "avoid": ["newton"]})
