import numpy as np
import pytest
import scipy.sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import MultiTaskLasso

from fsframework import InputError, Sparsity, solve, solve_path
from fsframework.checking.residual import plain_residual, plain_value
from fsframework.problem.point import Point
from fsframework.solvers.path import alpha_max
from fsframework.solving.posing import pose
from tests import problems


@pytest.fixture(params=[(), ("splitting-features", "splitting-samples")], ids=["splitting", "sweeps"])
def solver(request):
    return {"name": "fast", "avoid": request.param}


@pytest.mark.parametrize("shape", [(60, 15), (20, 150)])
@pytest.mark.parametrize("fit_intercept", [False, True])
def test_plain_l21_agrees_with_multitask_lasso(shape, fit_intercept, solver):
    X, y = problems.classes(*shape)
    X, Y = X * np.linspace(0.5, 3, shape[1]) + 1, problems.one_hot(y)
    reference = MultiTaskLasso(2 / (2 * len(X)), fit_intercept=fit_intercept, tol=1e-13, max_iter=10**6).fit(X, Y)
    solution = solve(X, y, alpha=2, fit_intercept=fit_intercept, tol=1e-9, solver=solver)
    np.testing.assert_allclose(solution.weights, reference.coef_.T, atol=1e-6)
    np.testing.assert_allclose(solution.intercept, reference.intercept_, atol=1e-6)
    assert set(solution.support) == set(np.flatnonzero(reference.coef_.any(axis=0)))


@pytest.mark.parametrize("nonnegative", [False, True])
@pytest.mark.parametrize("fit_intercept", [False, True])
@pytest.mark.parametrize("shape", [(90, 30), (24, 400)])
def test_sparse_x_gives_the_dense_solution(nonnegative, fit_intercept, shape, solver):
    X, y = problems.counts(*shape)
    X[:, 3:] *= (
        np.random.default_rng(0).random(X[:, 3:].shape)
        * (np.arange(shape[0]) % 2 == np.arange(3, shape[1])[:, None] % 2).T
    )
    arguments = {"alpha": 0.3, "nonnegative": nonnegative, "fit_intercept": fit_intercept, "tol": 1e-9}
    arguments["regularizers"] = [*problems.graph_terms(0.5), "ridge"]
    arguments["solver"] = solver
    dense, sparse = solve(X, y, **arguments), solve(scipy.sparse.csr_matrix(X), y, **arguments)
    np.testing.assert_allclose(sparse.weights, dense.weights, atol=1e-7)
    np.testing.assert_allclose(sparse.intercept, dense.intercept, atol=1e-7)
    assert (dense.weights.min() >= 0) == nonnegative


@pytest.mark.parametrize("r", [2, 8, 9, 19])
@pytest.mark.parametrize("loss", ["squared", "logistic"])
@pytest.mark.parametrize("container", [np.array, scipy.sparse.csc_array])
def test_rows_of_any_length_end_stationary_by_numpys_measure(container, loss, r, solver):
    X, y = problems.counts(6 * r + 20, 70, r)
    arguments = {"loss": loss, "alpha": 1.0, "fit_intercept": True, "regularizers": problems.graph_terms(0.5)}
    objective, solver = pose(
        container(X), y, solver=solver, tol=1e-7, sample_weight=1 + np.arange(len(y)) % 3, **arguments
    )
    solution = solver.solve(objective)
    assert len(solution.support) >= r
    assert plain_residual(Point.at(objective, solution.weights, solution.intercept)) < 1.1e-7


@pytest.mark.parametrize("terms", [[], problems.graph_terms(3)[:1], problems.graph_terms(3)], ids=len)
@pytest.mark.parametrize("loss", ["logistic", "squared_hinge"])
@pytest.mark.parametrize("shape", [(90, 30), (24, 100)])
@pytest.mark.parametrize("container", [np.array, scipy.sparse.csc_array])
def test_a_curved_loss_without_sparsity_ends_stationary(container, shape, loss, terms):
    X, y = problems.counts(*shape)
    arguments = {"loss": loss, "sparsity": "none", "fit_intercept": True, "regularizers": ["ridge", *terms]}
    objective, solver = pose(container(X), y, tol=1e-8, sample_weight=1 + np.arange(len(y)) % 3, **arguments)
    solution = solver.solve(objective)
    assert plain_residual(Point.at(objective, solution.weights, solution.intercept)) < 1.1e-8


def test_sparse_columns_too_correlated_for_sweeps_still_take_few_iterations():
    random = np.random.default_rng(0)
    shared = scipy.sparse.random_array((800, 100), density=0.03, random_state=0).toarray()
    X = np.tile(shared, 6) * (1 + 0.01 * random.standard_normal((800, 600)))
    Y = X @ random.standard_normal((600, 12)) + random.standard_normal((800, 12))
    solution = solve(scipy.sparse.csc_array(X), Y, alpha=0.05, tol=1e-6, max_iter=15)
    assert solution.objective == pytest.approx(solve(X, Y, alpha=0.05, tol=1e-6).objective, rel=1e-9)


def test_reported_objective_is_the_formula():
    X, y = problems.classes()
    solution = solve(X, y, alpha=5, fit_intercept=True, regularizers=[{"name": "ridge", "strength": 3}])
    W, errors = solution.weights, X @ solution.weights + solution.intercept - problems.one_hot(y)
    assert solution.objective == pytest.approx(
        (errors**2).sum() + 5 * np.linalg.norm(W, axis=1).sum() + 3 * (W**2).sum()
    )


@pytest.mark.parametrize("nonnegative", [False, True])
@pytest.mark.filterwarnings("ignore:The model is empty")
def test_alpha_max_is_the_least_alpha_that_empties_the_penalised_rows(nonnegative):
    X, y = problems.classes()
    weights = np.r_[0, np.linspace(0.5, 2, 23)]
    arguments = {"nonnegative": nonnegative, "fit_intercept": True, "penalty_weights": weights, "tol": 1e-9}
    arguments["regularizers"] = problems.graph_terms(5)
    largest = alpha_max(pose(X, y, **arguments)[0])[0]
    assert list(solve(X, y, alpha=largest * 1.0001, **arguments).support) == [0]
    assert len(solve(X, y, alpha=largest * 0.999, **arguments).support) == 2


def test_path_matches_separate_solves_in_the_given_order():
    X, y = problems.classes()
    alphas = [3.0, 30.0, 10.0]
    for alpha, solution in zip(alphas, solve_path(X, y, alphas, tol=1e-9), strict=True):
        np.testing.assert_allclose(solution.weights, solve(X, y, alpha=alpha, tol=1e-9).weights, atol=1e-7)


@pytest.mark.parametrize("weights", [None, 1 + np.arange(400) % 3])
@pytest.mark.parametrize("fit_intercept", [False, True])
def test_a_path_on_tall_data_reports_true_objectives_and_residuals(fit_intercept, weights):
    X, y = problems.classes(400, 60)
    X, Y = X + 3, problems.one_hot(y) + 1e3 * fit_intercept
    arguments = {"fit_intercept": fit_intercept, "sample_weight": weights, "regularizers": ["ridge"], "tol": 1e-7}
    for solution in solve_path(X, Y, np.geomspace(300, 0.1, 12), **arguments):
        point = Point.at(pose(X, Y, alpha=solution.alpha, **arguments)[0], solution.weights, solution.intercept)
        assert plain_residual(point) < 2e-7
        assert solution.objective == pytest.approx(plain_value(point), rel=1e-10)


def test_the_unit_of_x_changes_neither_the_intercept_nor_the_objective():
    X, y = problems.classes(400, 10)
    plain, huge = (solve_path(X * unit, y, [30 * unit, 3 * unit], fit_intercept=True)[-1] for unit in (1.0, 1e20))
    np.testing.assert_allclose(huge.intercept, plain.intercept, atol=1e-9)
    assert huge.objective == pytest.approx(plain.objective, rel=1e-7)


def test_an_almost_perfect_fit_reports_its_true_objective():
    X = problems.classes(400, 20)[0]
    Y = X @ np.linspace(1e6, 2e6, 40).reshape(20, 2)
    solution = solve(X, Y, alpha=1e-2, nonnegative=True, task="regression")
    true = ((X @ solution.weights - Y) ** 2).sum() + 1e-2 * solution.row_norms.sum()
    assert solution.objective == pytest.approx(true, rel=1e-10)


class DividesByTheNorm(Sparsity):
    convex = True

    def value(self, magnitudes, level):
        return level * np.linalg.norm(magnitudes)

    def prox(self, magnitudes, level, step):
        return magnitudes / np.linalg.norm(magnitudes) * max(np.linalg.norm(magnitudes) - step * level, 0)


def test_a_prox_is_never_given_a_row_of_zeros(solver):
    X, y = problems.classes()
    own, built_in = (
        solve(X, y, sparsity=term, nonnegative=True, tol=1e-8, solver=solver) for term in (DividesByTheNorm(), "l21")
    )
    np.testing.assert_allclose(own.weights, built_in.weights, atol=1e-7)


def test_default_path_starts_empty_and_grows():
    sizes = [len(solution.support) for solution in solve_path(*problems.classes())]
    assert (len(sizes), sizes[0]) == (30, 0)
    assert sizes[1] > 0


def test_stopping_early_warns_and_says_so():
    with pytest.warns(ConvergenceWarning, match="residual"):
        solution = solve(*problems.classes(30, 300), alpha=0.5, tol=1e-10, max_iter=1)
    assert not solution.converged
    assert solution.residual > 1e-10


def test_history_ends_at_the_solution():
    solution = solve(*problems.classes(), record_history=True)
    assert len(solution.history) == solution.n_iter + 1
    assert solution.history[-1] == (solution.objective, solution.residual)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"alpha": -1}, "alpha must"),
        ({"tol": 0}, "tol"),
        ({"sparsity": "l12"}, "Did you mean 'l"),
        ({"task": "x"}, "Unknown task"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(InputError, match=message):
        solve(*problems.classes(), **arguments)
