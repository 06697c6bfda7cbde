"""The route for one target and two classes, against the general solver and the residual in plain NumPy."""

from dataclasses import dataclass

import numpy as np
import pytest
import scipy.sparse

from fsframework import PluginError, compiled, slopes_kernel, solve, solve_path, vector_exp
from fsframework.problem.point import Point
from fsframework.solvers.fast.lasso import hessian, watching
from fsframework.solving.posing import pose
from fsframework_plugins.losses import Logistic, Poisson
from fsframework_plugins.sparsity import L21

GENERAL = {"name": "fast", "avoid": ["lasso"]}
LOSSES = ["squared", "huber", "logistic", "squared_hinge", "squared classes", "label", "poisson", "cox"]


def problem(kind, seed, n=70, d=160, density=1.0):
    """X, the target, and the arguments that go with them."""
    random = np.random.default_rng(seed)
    X = (random.standard_normal((n, d)) + random.standard_normal((n, 1)) + 2) * random.uniform(0.3, 3, d)
    X *= random.random((n, d)) < density
    signal = X[:, :5] @ random.standard_normal(5)
    signal = (signal - signal.mean()) / signal.std()
    noisy = signal + 0.5 * random.standard_normal(n)
    times = np.ceil(5 * random.exponential(np.exp(-signal)))  # with ties
    y, options = {
        "poisson": (random.poisson(np.exp(1 + signal / 2)), {"task": "regression"}),
        "cox": (np.c_[times, random.random(n) < 0.7], {"task": "survival"}),
        "squared": (noisy + 3, {}),
        "huber": (noisy + 3, {}),
        "label": (1 * (noisy[:, None] > 0.3), {"loss": "logistic"}),
        "squared classes": (noisy > 0.3, {"loss": "squared", "fit_intercept": True}),
    }.get(kind, (noisy > 0.3, {}))
    return scipy.sparse.csc_array(X) if density < 1 else X, y, {"loss": kind, "fit_intercept": seed % 3 > 0} | options


def variation(seed, n, d):
    random = np.random.default_rng(seed)
    weights = np.r_[0, np.inf, random.uniform(0.5, 2, d - 2)]
    return [
        {"sparsity": "l1", "sample_weight": random.uniform(0.1, 3, n)},
        {"feature_groups": random.integers(d // 4, size=d), "regularizers": [{"name": "ridge", "strength": 2}]},
        {"sparsity": "linf", "penalty_weights": weights, "offset": random.standard_normal(n) / 2},
        {"feature_groups": {"a": [0, 1, 2], "b": [2, 3, 9]}, "penalty_weights": weights},
    ][seed % 4]


def assert_true_figures(X, y, solution, **options):
    objective = pose(X, y, alpha=solution.alpha, **options)[0]
    point = Point.at(objective, solution.weights, solution.intercept)
    assert solution.objective == pytest.approx(point.value, rel=1e-11)
    assert solution.residual == pytest.approx(point.residual, abs=1e-10)


@pytest.mark.parametrize("kind", LOSSES)
@pytest.mark.parametrize("seed", range(4))
def test_a_path_agrees_with_the_general_solver(kind, seed, monkeypatch):
    monkeypatch.setattr(watching, "_OVERHEAD", 0)
    monkeypatch.setattr(watching, "_FEWEST", 5)  # so that groups are missed, and slots are used again
    X, y, options = problem(kind, seed + LOSSES.index(kind), density=0.3 if (seed + len(kind)) % 2 else 1.0)
    options |= variation(seed, *X.shape)
    largest = solve_path(X, y, **options | {"tol": 0.1})[0].alpha
    alphas = largest * np.geomspace(0.95, 0.1, 12)
    path = solve_path(X, y, alphas, tol=1e-7 if seed % 2 else 1e-4, **options)
    assert {method for solution in path for method in solution.methods} == {"lasso"}
    for solution in path[3::8]:
        general = solve(X, y, alpha=solution.alpha, solver=GENERAL, tol=1e-7, **options)
        assert solution.objective == pytest.approx(general.objective, rel=1e-6)
        if not isinstance(options.get("feature_groups"), dict):
            assert_true_figures(X, y, solution, **options)


@pytest.mark.parametrize("kind", ["squared", "logistic", "poisson", "cox"])
@pytest.mark.parametrize("scale", [1e-30, 1.0, 1e30])
def test_one_alpha_on_tall_data_of_any_scale(kind, scale):
    X, y, options = problem(kind, 3, n=900, d=30)
    solution = solve(X * scale, y, alpha=10 * scale, **options)
    general = solve(X, y, alpha=10, solver=GENERAL, tol=1e-8, **options)
    assert solution.converged
    assert solution.methods[0] == "lasso"
    np.testing.assert_allclose(solution.weights * scale, general.weights, atol=1e-4)


def test_alphas_may_repeat_and_be_zero():
    X, y, options = problem("squared", 1, n=90, d=20)
    path = solve_path(X, y, [5, 0, 50, 5, 1e9], **options)
    assert [solution.alpha for solution in path] == [5, 0, 50, 5, 1e9]
    assert path[0].objective == pytest.approx(path[3].objective)
    assert [len(path[k].support) for k in (1, 4)] == [20, 0]


def test_a_hard_problem_is_handed_to_splitting():
    random = np.random.default_rng(0)
    X = random.standard_normal((300, 300)).cumsum(axis=1)
    path = solve_path(X, random.standard_normal(300), [300, 1, 0.5], tol=1e-6)
    assert all(solution.converged for solution in path)
    assert path[0].methods == ["lasso"]
    assert set(path[-1].methods) == {"splitting-features"}


def test_the_gram_matrix_may_be_too_small_for_the_support(monkeypatch):
    monkeypatch.setattr(hessian, "_LARGEST_GRAM", 8)
    X, y, options = problem("logistic", 1, n=900, d=30)
    assert_true_figures(X, y, solve_path(X, y, np.geomspace(200, 1, 20), **options)[-1], **options)


def test_two_classes_that_do_not_mirror_each_other_take_the_general_route():
    X, y, _ = problem("logistic", 1)
    assert "lasso" not in solve(X, y, alpha=20).methods  # without an intercept, 0 and 1 are not opposite


@slopes_kernel
def doubled_slopes(predictions, slopes, curvatures, n, counts):
    for i in range(n):
        slopes[i], curvatures[i] = 2 * (np.exp(predictions[i]) - counts[i]), 2 * np.exp(predictions[i])
    return 0.0


@dataclass
class WrongKernel(Poisson):
    def compiled_slopes(self, Y):
        return doubled_slopes, Y[:, 0]


@dataclass
class HalfLogistic(Logistic):
    convex = True

    def value(self, predictions, Y):
        return super().value(predictions, Y) / 2

    def gradient(self, predictions, Y):
        return super().gradient(predictions, Y) / 2


def test_a_wrong_or_outdated_kernel_changes_no_result():
    X, y, options = problem("poisson", 1)
    wrong = solve(X, y, alpha=30, **options | {"loss": WrongKernel()})
    assert wrong.objective == pytest.approx(solve(X, y, alpha=30, **options).objective, rel=1e-6)
    X, y, options = problem("logistic", 1)
    half = solve(X, y, alpha=2, **options | {"loss": HalfLogistic()})
    assert half.methods == ["lasso"]
    assert 2 * half.objective == pytest.approx(solve(X, y, alpha=4, **options).objective, rel=1e-6)


def test_a_false_norm_is_refused():
    @dataclass
    class Mistaken(L21):
        norm_order = 1

    X, y, options = problem("logistic", 1)
    with pytest.raises(PluginError, match="norm_order = 1 is false"):
        solve(X, y, alpha=2, sparsity=Mistaken(), **options)


def test_vector_exp_agrees_with_numpy():
    @compiled
    def exponentials(values):
        return np.array([vector_exp(value) for value in values])

    values = np.r_[np.random.default_rng(0).uniform(-708, 709, 5000), np.linspace(-1, 1, 999), np.nan]
    np.testing.assert_allclose(exponentials(values), np.exp(values), rtol=4e-16)
    assert exponentials(np.array([-np.inf, -800, 800, np.inf])).tolist() == [0, 0, np.inf, np.inf]
