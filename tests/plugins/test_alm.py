import pytest
from sklearn.exceptions import ConvergenceWarning

from fsframework import InputError, solve
from fsframework.checking.residual import plain_residual
from fsframework.problem.point import Point
from fsframework.solving.posing import pose
from tests import problems

X, y = problems.classes()
DRFS = {"alpha": 5, "nonnegative": True, "regularizers": problems.graph_terms(10)}


def test_it_nears_the_optimum_and_reports_its_true_residual():
    with pytest.warns(ConvergenceWarning):
        solution = solve(X, y, solver="alm", **DRFS)
    best = solve(X, y, tol=1e-9, **DRFS).objective
    assert best < solution.objective < 1.02 * best
    assert solution.residual == pytest.approx(plain_residual(Point.at(pose(X, y, **DRFS)[0], solution.weights)))
    assert len(solution.history) == solution.n_iter + 1 == 201


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_with_mu_held_still_its_updates_reach_the_optimum():
    solution = solve(X, y, solver={"name": "alm", "mu": 50, "rho": 1.0, "max_iter": 600}, **DRFS)
    assert solution.objective == pytest.approx(solve(X, y, tol=1e-9, **DRFS).objective, rel=1e-5)


def test_it_refuses_other_objectives_with_every_reason():
    with pytest.raises(InputError, match="regularizer 'ridge'; it needs nonnegative=True; it fits no intercept"):
        solve(X, y, solver="alm", regularizers=["ridge"], fit_intercept=True)
