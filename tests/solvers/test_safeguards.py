"""Each test fails if one of the solver's safeguards is taken away."""

import tracemalloc

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import GammaRegressor

from fsframework import FeatureSelector, InputError, Loss, Matrix, Regularizer, Sparsity, solve, solve_path
from fsframework.solvers.fast import couplings
from fsframework.solvers.fast.gram import GramStore
from fsframework.solvers.fast.splitting.method import Splitting
from fsframework.solvers.fast.stalls import Stalled
from fsframework.solvers.path import alpha_max
from fsframework.solving.posing import pose
from tests import problems

X, y = problems.classes()


def test_weights_that_only_a_weak_ridge_holds_are_accurate_at_the_default_tolerance():
    model = {"loss": "squared_hinge", "sparsity": "none", "regularizers": [{"name": "ridge", "strength": 1e-3}]}
    default, exact = (solve(*problems.classes(30, 200), tol=tol, **model).weights for tol in (None, 1e-11))
    assert np.linalg.norm(default - exact) < 0.02 * np.linalg.norm(exact)


def test_coordinate_descent_takes_over_when_splitting_stalls(monkeypatch):
    def stall(*_):
        raise Stalled

    right = solve(X, y, tol=1e-8)
    monkeypatch.setattr(Splitting, "descend", stall)
    solution = solve(X, y, tol=1e-8)
    np.testing.assert_allclose(solution.weights, right.weights, atol=1e-7)
    assert (set(right.methods), set(solution.methods)) == ({"splitting-features"}, {"sweeps-gram"})


def test_gram_blocks_are_evicted_so_that_memory_follows_the_working_set():
    wide = np.random.default_rng(0).standard_normal((10, 6000))
    store = GramStore(Matrix(wide), None)
    tracemalloc.start()
    for start in range(0, 5900, 50):
        columns = np.arange(start, start + 100)
        np.testing.assert_allclose(store.among(columns, 1.0), wide[:, columns].T @ wide[:, columns], atol=1e-12)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6000**2 * 8 / 5


def test_a_warm_start_does_not_keep_rows_that_have_since_been_pinned():
    objective, solver = pose(X, y, tol=1e-9)
    free = solver.solve(objective)
    pinned = np.arange(24) == free.row_norms.argmax()
    warm = solver.solve(objective.with_(pinned=pinned), free)
    assert not warm.weights[pinned].any()
    np.testing.assert_allclose(warm.weights[~pinned], solve(X[:, ~pinned], y, tol=1e-9).weights, atol=1e-7)


@pytest.mark.filterwarnings("ignore:The model is empty")
@pytest.mark.parametrize("loss", ["squared", "logistic"])
def test_a_huge_alpha_does_not_excuse_the_intercept_or_an_unpenalised_row(loss):
    weights = 1.0 * (np.arange(24) > 0)
    huge, alone = (
        solve(columns, y, loss=loss, alpha=alpha, fit_intercept=True, penalty_weights=weights[: columns.shape[1]])
        for columns, alpha in ((X + 2, 1e12), (X[:, :1] + 2, 1.0))
    )
    assert huge.objective == pytest.approx(alone.objective, rel=1e-6)


def test_a_short_column_is_fitted_beside_long_ones():
    model = {"loss": "logistic", "sparsity": "none"}
    features, labels = problems.classes(200, 4, signal=0.5)
    uneven = solve(features * [1e-5, 1, 1e3, 1], labels, **model)
    assert uneven.objective == pytest.approx(solve(features, labels, **model).objective, rel=1e-5)


def test_a_stalled_solve_ends_early_and_says_why():
    with pytest.warns(ConvergenceWarning, match="rounding errors take over"):
        assert solve(X, y, tol=1e-18).n_iter < 60


class RowCount(Sparsity):
    def value(self, magnitudes, level):
        return level * float(magnitudes.any())

    def prox(self, magnitudes, level, step):
        return magnitudes * (magnitudes @ magnitudes > 2 * level * step)


@pytest.mark.parametrize("sparsity", [RowCount(), "mcp"], ids=["count", "mcp"])
@pytest.mark.parametrize("loss", ["squared", "logistic"])
def test_rows_enter_just_below_alphas_maximum_when_sparsity_is_not_convex(sparsity, loss):
    model = {"sparsity": sparsity, "loss": loss, "fit_intercept": True, "regularizers": ["ridge"]}
    features = X * np.linspace(3, 0.5, 24)
    largest = alpha_max(pose(features, y, **model)[0])[0]
    above, below = solve_path(features, y, [1.001 * largest, 0.99 * largest], **model)
    assert (len(above.support), len(below.support) > 0) == (0, True)


def test_a_penalty_that_sets_nothing_to_zero_has_no_maximum():
    class Squares(Sparsity):
        def value(self, magnitudes, level):
            return level * magnitudes @ magnitudes

        def prox(self, magnitudes, level, step):
            return magnitudes / (1 + 2 * level * step)

    with pytest.raises(InputError, match="'Squares' sets no row to zero"):
        solve_path(X, y, sparsity=Squares())


def test_an_empty_model_says_that_alpha_is_too_large():
    message = f"alpha = 5000 is too large. Features enter below {alpha_max(pose(X, y)[0])[0]:.6g}"
    with pytest.warns(UserWarning, match=message):
        solve(X, y, alpha=5000)
    for stage in ("sparse_model", "elimination"):
        with pytest.warns(UserWarning, match=message):
            FeatureSelector(2, {"name": stage, "sparsity": "l21", "alpha": 5000}).fit(X, y)


@pytest.mark.parametrize("n", [6, 90])
def test_an_implicit_matrix_that_is_too_large_to_hold_gives_the_same_solution(n, monkeypatch):
    features, labels = problems.classes(n, 60)
    model = {"alpha": 0.1, "regularizers": ["ridge", "uncorrelated"], "tol": 1e-8}
    held = solve(features, labels, **model)
    monkeypatch.setattr(couplings, "_MOST_ROWS_OF_AN_IMPLICIT_MATRIX", 0)
    np.testing.assert_allclose(solve(features, labels, **model).weights, held.weights, atol=1e-7)


def test_an_implicit_matrix_is_never_held_whole():
    model = {"sparsity": "none", "regularizers": ["ridge", "uncorrelated"], "tol": 0.5}
    solve(X, y, **model)
    wide = problems.classes(30, 3000)
    tracemalloc.start()
    solve(*wide, **model)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3000**2 * 8 / 4


class Gamma(Loss):
    def value(self, predictions, Y):
        return (Y * np.exp(-predictions) + predictions).sum(axis=1)

    def gradient(self, predictions, Y):
        return 1 - Y * np.exp(-predictions)


@pytest.mark.parametrize("unit", [1e-6, 1e5, 1e10])
def test_a_loss_that_is_huge_at_zero_does_not_loosen_the_tolerance(unit):
    target = unit * np.exp(0.3 * X[:, 0] + 0.2 * np.sin(np.arange(90)))
    solution = solve(X[:, :4], target, loss=Gamma(), sparsity="none", fit_intercept=True, task="regression")
    right = GammaRegressor(alpha=0, tol=1e-10).fit(X[:, :4], target)
    np.testing.assert_allclose(
        np.r_[solution.weights[:, 0], solution.intercept], np.r_[right.coef_, right.intercept_], atol=1e-3
    )


def test_an_objective_that_falls_along_a_line_has_no_minimum():
    class Reward(Regularizer):
        def value(self, W, data):
            return -W.sum()

        def gradient(self, W, data):
            return -np.ones(W.shape)

    with pytest.raises(InputError, match="no minimum.*'Reward'"):
        solve(X, y, loss="huber", regularizers=[Reward(strength=1e3)])


@pytest.mark.parametrize("loss", ["squared", "huber", "logistic"])
def test_a_signed_warm_start_ends_at_the_nonnegative_optimum(loss):
    objective, solver = pose(X, y, loss=loss, alpha=5.0, tol=1e-8)
    signed, bounded = solver.solve(objective), objective.with_(nonnegative=True)
    assert signed.weights.min() < 0
    warm = solver.solve(bounded, signed)
    assert warm.weights.min() == 0
    assert warm.objective == pytest.approx(solve(X, y, loss=loss, alpha=5.0, nonnegative=True, tol=1e-8).objective)


def test_changing_a_loss_does_not_change_the_solutions_of_its_equals():
    objective, solver = pose(X, y, loss={"name": "huber", "delta": 0.1}, alpha=5.0, tol=1e-8)
    first = solver.solve(objective).objective
    equal = type(objective.loss)(delta=0.1)
    objective.loss.set_params(delta=5.0)
    assert solver.solve(objective.with_()).objective > 1.5 * first
    assert solver.solve(objective.with_(loss=equal)).objective == pytest.approx(first)


def test_the_search_for_alphas_maximum_avoids_the_same_methods():
    weights = np.r_[0.0, np.ones(23)]
    objective, solver = pose(X, y, alpha=1.0, penalty_weights=weights)
    assert alpha_max(objective, solver)[1].methods == ["linear-features"]
    solver.avoid = ["linear-features"]
    assert alpha_max(objective, solver)[1].methods == ["linear-iterative"]


def test_the_gram_store_makes_one_copy_of_a_tall_matrix():
    tall = np.random.default_rng(0).random((100_000, 100))
    columns = np.arange(100)[::-1]
    tracemalloc.start()
    gram = GramStore(Matrix(tall), None).among(columns, 1.0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.5 * tall.nbytes
    np.testing.assert_allclose(gram, (tall.T @ tall)[::-1, ::-1])


def test_a_weak_ridge_under_the_squared_hinge_takes_few_steps_on_wide_data():
    solution = solve(*problems.classes(60, 400), loss="squared_hinge", sparsity="none", regularizers=["ridge"])
    assert solution.n_iter <= 6


def test_multipliers_take_over_from_hard_newton_steps_on_tall_data():
    random = np.random.default_rng(0)
    X = random.standard_normal((300, 80)) + 2 * random.standard_normal((300, 1))
    y = (X[:, :10] @ random.standard_normal((10, 6)) > 4).astype(int)
    model = {"loss": "squared_hinge", "sparsity": "none", "regularizers": [{"name": "ridge", "strength": 0.01}]}
    solution = solve(X, y, **model)
    assert {"newton-iterative", "admm-features"} == set(solution.methods)
    newton = solve(X, y, solver={"name": "fast", "avoid": ["admm-features", "admm-samples"]}, **model)
    assert solution.objective == pytest.approx(newton.objective, rel=1e-3)
