"""Counts, offsets, and what whole numbers are taken for."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import PoissonRegressor

from fsframework import FeatureSelector, FeatureSelectorCV, InputError, cross_check, evaluate, solve

POISSON = {"name": "sparse_model", "loss": "poisson"}


def claims(n=300, level=0.0):
    """The rate follows features 0 and 1. Feature 2 only tells the exposure."""
    random = np.random.default_rng(0)
    X = random.standard_normal((n, 12))
    log_exposure = level + 1.2 * X[:, 2]
    return X, random.poisson(np.exp(log_exposure + 0.4 * X[:, 0] - 0.3 * X[:, 1])), log_exposure


@pytest.mark.parametrize("level", [-2, 0, 9])
def test_the_loss_agrees_with_scikit_learn(level):
    X, y, offset = claims(level=level)
    exposure = np.exp(offset)
    theirs = PoissonRegressor(alpha=6 / exposure.sum(), tol=1e-12, solver="newton-cholesky").fit(
        X, y / exposure, exposure
    )
    ridge = {"name": "ridge", "strength": 3}
    ours = solve(
        X, y, loss="poisson", sparsity="none", regularizers=[ridge], fit_intercept=True, offset=offset, tol=1e-9
    )
    assert np.r_[ours.weights[:, 0], ours.intercept] == pytest.approx(np.r_[theirs.coef_, theirs.intercept_], abs=1e-6)


@pytest.mark.parametrize("loss", ["poisson", "squared", "huber", "quantile"])
def test_the_checks_carry_the_offset(loss):
    X, y, offset = claims(60)
    report = cross_check(X, y, loss=loss, alpha=3, fit_intercept=True, offset=offset, task="regression")
    assert report.proved == "optimal", report
    if loss != "poisson":
        shifted = solve(X, y - offset, loss=loss, alpha=3, fit_intercept=True, tol=1e-8)
        assert report.objective == pytest.approx(shifted.objective)


@pytest.mark.parametrize("level", [0, 9])
@pytest.mark.parametrize("recipe", [POISSON, "auto"], ids=["sparse_model", "auto"])
def test_the_offset_keeps_a_proxy_of_the_exposure_out(recipe, level):
    X, y, offset = claims(level=level)
    selector = FeatureSelector(2, recipe, params={"elimination.loss": "poisson"} if recipe == "auto" else None)
    assert (selector.fit(X, y).task_, selector.selected_[0]) == ("regression", 2)
    assert set(selector.fit(X, y, offset=offset).selected_) == {0, 1}


def test_folds_and_the_command_line_carry_the_offset(cli, tmp_path):
    X, y, offset = claims()
    tuned = FeatureSelectorCV([1, 2], POISSON).fit(X, y, offset=offset)
    assert set(tuned.selected_) == {0, 1}
    scores = evaluate(X, y, {"plain": POISSON, "tuned": tuned}, k=2, offset=offset).set_index("selector")
    assert (scores.metric["plain"], scores.score[["plain", "tuned"]].min() > 0.7) == ("Poisson D2", True)
    pd.DataFrame(X).add_prefix("x").assign(claims=y, years=offset).to_csv(path := tmp_path / "data.csv", index=False)
    options = (
        "--target",
        "claims",
        "--offset",
        "years",
        "--set",
        "elimination.loss=poisson",
        "-k",
        2,
        "--format",
        "json",
    )
    assert {row["feature"] for row in json.loads(cli("select", path, *options)[1])["features"]} == {"x0", "x1"}


def test_bad_counts_and_offsets_are_refused():
    X, y, offset = claims()
    with pytest.raises(InputError, match="needs counts, but y holds -1"):
        solve(X, y - 1, loss="poisson")
    with pytest.raises(InputError, match="offset contains NaN or infinity, first in row 3"):
        solve(X, y, loss="poisson", offset=np.where(np.arange(300) == 3, -np.inf, offset))
    with pytest.raises(InputError, match="'hsic' has no predictions"):
        FeatureSelector(2, {"name": "hsic"}, task="regression").fit(X, y, offset=offset)


RANDOM = np.random.default_rng(0)
WHOLE_NUMBERS = {
    "two codes": (RANDOM.choice([3, 7], 300, p=[0.97, 0.03]), "classes"),
    "ten digits": (np.arange(300) % 10, "classes"),
    "forty people": (np.arange(300) % 40 + 1, "classes"),
    "uneven subtypes": (np.repeat([1, 2, 3, 4, 5], [200, 30, 40, 24, 6]), "classes"),
    "prices": (500 * np.exp(RANDOM.normal(6, 0.4, 300)).astype(int), "regression"),
    "days": (RANDOM.integers(-110, 0, 300) * 3 + RANDOM.integers(0, 3, 300), "regression"),
    **{f"counts near {mean}": (RANDOM.poisson(mean, 300), None) for mean in (0.3, 1, 3, 10)},
    "ages or codes": (np.arange(300) % 30 + 18, None),
}


@pytest.mark.parametrize(("y", "task"), WHOLE_NUMBERS.values(), ids=WHOLE_NUMBERS)
def test_whole_numbers_are_classes_or_measurements_only_where_that_is_plain(y, task):
    selector = FeatureSelector(2, {"name": "hsic"})
    if task is None:
        with pytest.raises(InputError, match='task="classes" or task="regression"'):
            selector.fit(claims()[0], y)
    else:
        assert selector.fit(claims()[0], y).task_ == task


def test_the_default_recipe_with_a_logistic_loss_takes_log_odds_as_the_offset():
    random = np.random.default_rng(0)
    X = random.standard_normal((400, 20))
    y = random.logistic(0.8 * X[:, 0] + 2 * X[:, 1]) > 0
    selector = FeatureSelector(1, params={"elimination.loss": "logistic"})
    assert [selector.fit(X, y, offset=offset).selected_[0] for offset in (None, 2 * X[:, 1])] == [1, 0]
