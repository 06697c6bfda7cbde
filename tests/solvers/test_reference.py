import cvxpy
import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning

from fsframework import FeatureSelector, Loss, PluginError, Regularizer, Sparsity, cross_check, solve, solve_path
from fsframework.solvers.reference import program
from fsframework.testing import check_term
from tests import problems

X, y = problems.classes(50, 10)
Y = problems.one_hot(y)


class Fused(Regularizer):
    def value(self, W, data):
        return np.abs(np.diff(W, axis=0)).sum()

    def cvxpy_expression(self, W, data):
        return cvxpy.sum(cvxpy.abs(W[1:] - W[:-1]))


class FusedWithSubgradient(Fused):
    def gradient(self, W, data):
        return -np.diff(np.sign(np.diff(W, axis=0)), axis=0, prepend=0, append=0)


class Absolute(Loss):
    def value(self, predictions, Y):
        return np.abs(predictions - Y).sum(axis=1)

    def cvxpy_expression(self, predictions, Y):
        return cvxpy.sum(cvxpy.abs(predictions - Y), axis=1)


@pytest.mark.parametrize("term", [Fused, FusedWithSubgradient])
@pytest.mark.parametrize("loss", ["squared", Absolute()], ids=["squared", "absolute"])
def test_the_optimum_is_cvxpys_without_any_gradient(term, loss):
    W, b = cvxpy.Variable((10, 3)), cvxpy.Variable((1, 3))
    errors = X @ W + np.ones((50, 1)) @ b - Y
    fit = cvxpy.sum_squares(errors) if loss == "squared" else cvxpy.sum(cvxpy.abs(errors))
    penalty = 8 * cvxpy.sum(cvxpy.norm(W, 2, axis=1)) + 2 * cvxpy.sum(cvxpy.abs(W[1:] - W[:-1]))
    right = cvxpy.Problem(cvxpy.Minimize(fit + penalty)).solve("CLARABEL")
    model = {"loss": loss, "alpha": 8, "regularizers": [term(strength=2)], "fit_intercept": True, "solver": "cvxpy"}
    solution = solve(X, y, **model)
    assert (solution.converged, solution.objective) == (True, pytest.approx(right, rel=1e-7))
    assert np.isnan(solution.residual)
    assert list(solution.support) == list(np.flatnonzero(np.abs(W.value).max(axis=1) > 1e-6))
    assert cross_check(X, y, **model).proved == "optimal"


@pytest.mark.parametrize("stage", ["sparse_model", "elimination"])
def test_a_stage_can_use_it(stage):
    check_term(Fused())
    model = {"name": stage, "loss": Absolute(), "sparsity": "l21", "regularizers": [Fused()], "solver": "cvxpy"}
    assert set(FeatureSelector(3, model).fit(X, y).selected_) < set(range(6))


def test_the_fast_solver_hands_over_to_it():
    handed, direct = (solve(X, y, regularizers=[Fused()], solver=solver) for solver in ("fast", "cvxpy"))
    assert (handed.methods, handed.objective) == (["cvxpy"], direct.objective)


def test_a_cvxpy_form_that_is_not_the_value_is_refused():
    class Doubled(Fused):
        def value(self, W, data):
            return 2 * super().value(W, data)

        def cvxpy_expression(self, W, data):
            return super().cvxpy_expression(W, data)

    with pytest.raises(PluginError, match=r"'Doubled', cvxpy_expression\(\) does not match"):
        solve(X, y, alpha=1e4, regularizers=[Doubled()], solver="cvxpy")


def test_a_retry_reaches_clarabel_with_looser_tolerances(monkeypatch):
    monkeypatch.setattr(program, "ATTEMPTS", (program.Attempt(1e-30, 1e-30, 0.99), *program.ATTEMPTS[1:2]))
    assert solve(X, y, solver="cvxpy", tol=1e-2).objective == pytest.approx(solve(X, y, tol=1e-8).objective)


def test_an_atom_whose_domain_is_narrower_than_the_values_is_refused():
    class Bridge(Regularizer):
        def value(self, W, data):
            return (np.abs(W) ** 1.5).sum()

        def cvxpy_expression(self, W, data):
            return cvxpy.sum(cvxpy.power(W, 1.5))  # this holds W at or above zero

    with pytest.raises(PluginError, match="undefined where value"):
        solve(X, y, regularizers=[Bridge()], solver="cvxpy")
    with pytest.raises(AssertionError, match="undefined where value"):
        check_term(Bridge)


@pytest.mark.parametrize(("x_unit", "y_unit"), [(1e-4, 1), (1, 1e4), (1e3, 1), (1, 1e-3)])
def test_the_units_of_x_and_y_do_not_change_the_solution(x_unit, y_unit):
    def weights(x_unit, y_unit):
        terms = {"loss": Absolute(), "sparsity": "l1", "regularizers": [Fused(strength=x_unit)], "solver": "cvxpy"}
        return (
            solve(X * x_unit, y_unit * (X[:, 0] + np.sin(X[:, 3])), alpha=8 * x_unit, **terms).weights * x_unit / y_unit
        )

    np.testing.assert_allclose(weights(x_unit, y_unit), weights(1, 1), atol=1e-5)


def test_clarabels_word_is_not_taken_for_weights_too_large_for_its_tolerances():
    with pytest.warns(ConvergenceWarning, match="rescale X or Y"):
        assert not solve(1e-8 * X, y, alpha=8e-8, regularizers=[Fused(strength=2e-8)], solver="cvxpy").converged


def test_a_path_starts_empty_although_the_loss_has_kinks_at_tied_targets():
    path = solve_path(X, y, loss=Absolute(), fit_intercept=True, solver="cvxpy")
    assert (len(path[0].support), len(path[3].support) > 0) == (0, True)


def test_a_sparsity_term_needs_no_prox():
    class Largest(Sparsity):
        def value(self, magnitudes, level):
            return level * magnitudes.max()

        def cvxpy_expression(self, magnitudes, levels):
            return cvxpy.multiply(levels, cvxpy.max(magnitudes, axis=1))

    fitted = FeatureSelector(3, {"name": "sparse_model", "sparsity": Largest(), "solver": "cvxpy"}).fit(X, y)
    assert set(fitted.selected_) < set(range(6))
    assert fitted.diagnostics_["alpha"] == pytest.approx(0.2 * np.abs(2 * X.T @ Y).sum(axis=1).max())
