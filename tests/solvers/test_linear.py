import numpy as np
import pytest
import scipy.linalg
import scipy.sparse
from sklearn.linear_model import Ridge

from fsframework import FeatureSelector, InputError, QuadraticForm, Regularizer, cross_check, solve
from fsframework.solvers.fast import linear
from tests import problems


@pytest.fixture(params=[(), ("linear-features", "linear-samples")], ids=["direct", "conjugate gradients"])
def solver(request):
    return {"name": "fast", "avoid": request.param}


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csc_array])
@pytest.mark.parametrize("shape", [(80, 20), (20, 80)])
def test_ridge_takes_one_step_and_matches_scikit_learn(shape, form, solver):
    X, y = problems.counts(*shape)
    weights = np.linspace(0.5, 2, len(y))
    reference = Ridge(3).fit(X, problems.one_hot(y), sample_weight=weights)
    ridge = [{"name": "ridge", "strength": 3}]
    solution = solve(
        form(X),
        y,
        sparsity="none",
        regularizers=ridge,
        fit_intercept=True,
        sample_weight=weights,
        tol=1e-9,
        solver=solver,
    )
    assert solution.n_iter == 1
    np.testing.assert_allclose(solution.weights, reference.coef_.T, atol=1e-7)
    np.testing.assert_allclose(solution.intercept, reference.intercept_, atol=1e-7)


@pytest.mark.parametrize("terms", [[], ["class_laplacian"], ["ridge", "class_laplacian"]])
@pytest.mark.parametrize("shape", [(80, 20), (20, 40)])
def test_other_quadratic_objectives_take_one_step(shape, terms, solver):
    report = cross_check(*problems.classes(*shape), sparsity="none", regularizers=terms, solver=solver, tol=1e-8)
    assert (report.proved, report.solution.n_iter) == ("optimal", 1), report


@pytest.mark.parametrize("shape", [(80, 20), (20, 80)])
def test_a_factorisation_that_fails_is_not_used(shape, monkeypatch):
    X, y = problems.classes(*shape)
    right = FeatureSelector(5, {"name": "elimination"}).fit(X, y)
    monkeypatch.setattr(scipy.linalg.lapack, "dpotrf", lambda matrix, **_: (np.ones(matrix.shape), 3))
    assert list(FeatureSelector(5, {"name": "elimination"}).fit(X, y).ranking_) == list(right.ranking_)


def test_elimination_goes_on_with_the_solver_when_conjugate_gradients_stop_short(monkeypatch):
    X, y = problems.classes(80, 20)
    stage = {
        "name": "elimination",
        "regularizers": ["ridge", {"name": "class_laplacian", "strength": 300}],
        "tol": 1e-8,
    }
    right = FeatureSelector(5, stage).fit(X, y)
    monkeypatch.setattr(linear, "_MOST_ITERATIONS", 1)
    np.testing.assert_allclose(FeatureSelector(5, stage).fit(X, y).scores_, right.scores_, atol=1e-6)


@pytest.mark.parametrize("sparsity", ["none", "l21"])
def test_a_saddle_point_is_not_called_a_solution(sparsity, solver):
    class Reward(Regularizer):
        def quadratic_form(self, data):
            return QuadraticForm(scale=-60)

    with pytest.raises(InputError, match="no minimum.*'Reward'"):
        solve(*problems.classes(80, 20), sparsity=sparsity, alpha=1, regularizers=[Reward()], solver=solver)
