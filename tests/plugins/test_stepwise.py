"""The stage stepwise: its parts against plain formulas, and what it reports."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

from fsframework import FeatureSelector, InputError
from fsframework.data.preparing import selection_data
from fsframework_plugins.models.shrinkage import ridge_factor
from fsframework_plugins.models.stepwise.moves import best_subset
from fsframework_plugins.models.stepwise.shape_kernels import CURVE, LEVEL, LEVELS, STEP, best_shapes
from fsframework_plugins.models.stepwise.shares import falling

ALONE = {"name": "stepwise"}


@pytest.fixture
def random():
    return np.random.default_rng(0)


def explained(columns, Y):
    return ((columns @ np.linalg.lstsq(columns, Y, rcond=None)[0]) ** 2).sum()


def test_no_single_move_improves_the_subset(random):
    X = random.standard_normal((60, 10)) + 2 * random.standard_normal((60, 1))
    Y, prices = X[:, [0, 4, 7]] @ random.normal(0, 0.6, (3, 2)) + random.standard_normal((60, 2)), np.full(10, 9.0)
    prices[0], is_inside = -np.inf, np.arange(10) < 3
    for _ in range(4):  # a round stops at the gains that are small beside its first
        order = np.argsort(~is_inside, kind="stable")
        ordered = X[:, order]
        is_inside[order] = best_subset(ordered.T @ ordered, ordered.T @ Y, prices[order], is_inside.sum(), 10)

    def worth(mask):
        return explained(X[:, mask], Y) - 9 * mask.sum()

    flips = [np.isin(np.arange(10), [a, b]) for a in range(1, 10) for b in range(1, 10)]
    moves = [is_inside ^ flip for flip in flips if flip.sum() == 1 or (flip & is_inside).sum() == 1]
    assert is_inside[0]
    assert max(map(worth, moves)) < worth(is_inside)


@pytest.mark.parametrize("form", [LEVELS, CURVE, STEP, LEVEL])
def test_a_shapes_statistic_is_what_least_squares_explains(random, form):
    codes, weights = 2 * random.integers(9, size=200), random.uniform(0.5, 2, 200)
    Y = random.standard_normal((200, 2)) + np.sin(codes / 4)[:, None]
    Y -= np.average(Y, axis=0, weights=weights)
    prices = np.full((1, 4, 17), np.inf)
    prices[0, CURVE, 1:4] = 2.0, 1e6, 1e6
    prices[0, form, {LEVELS: 8, CURVE: 3}.get(form, 1)] = -1000.0
    bases = {
        LEVELS: [codes[:, None] == np.unique(codes)],
        CURVE: [np.vander(codes, 4)],
        STEP: [np.c_[codes <= code, codes > code] for code in range(16)],
        LEVEL: [np.c_[codes == code, codes != code] for code in range(17)],
    }[form]
    roots = np.sqrt(weights)[:, None]
    arguments = form != LEVEL, weights, weights[:, None] * Y, prices, np.zeros(1, dtype=np.intp)
    net, found_form, *_ = best_shapes(codes[None].astype(np.uint8), *arguments)[0]
    assert (found_form, net - 1000) == (form, pytest.approx(max(explained(roots * each, roots * Y) for each in bases)))


def test_each_kind_of_effect_is_named(random):
    X = pd.DataFrame(random.standard_normal((1500, 12)), columns=list("abcdefghijkl"))
    X["c"] = random.integers(10, size=1500)
    X = X.assign(site=pd.Categorical(random.integers(5, size=1500)), town=pd.Categorical(np.arange(1500) % 60))
    y = X.a + np.cos(2 * X.b) + 2 * (X.c > 7) + X.d * X.e + 0.5 * X.site.cat.codes % 1.5 + 2 * (X.town == 7)
    selector = FeatureSelector(7, ALONE).fit(X, y + random.standard_normal(1500))
    planted = [
        ("line", "a"),
        ("curve", "b"),
        ("product", "d", "e"),
        ("levels", "site"),
        ("level", "town"),
    ]
    assert set(planted) <= set(selector.diagnostics_["effects"])
    assert set(selector.get_feature_names_out()) == {*"abcde", "site", "town"}


@pytest.mark.parametrize("task", ["classes", "regression", "survival", "multilabel"])
def test_pure_noise_is_seldom_proven(random, task):
    targets = {
        "classes": lambda: random.random(150) < 0.2,
        "regression": lambda: random.standard_cauchy(150),
        "survival": lambda: np.c_[random.random(150), random.random(150) < 0.6],
        "multilabel": lambda: 1 * (random.random((150, 4)) < [0.05, 0.1, 0.3, 0.5]),
    }[task]
    fits = [FeatureSelector(1, ALONE, task=task).fit(random.lognormal(size=(150, 60)), targets()) for _ in range(20)]
    assert sum(fit.diagnostics_["n_proven"] > 0 for fit in fits) <= 7


def test_a_score_is_the_r2_that_a_feature_adds(random):
    X = random.standard_normal((2000, 30)) + 0.5 * random.standard_normal((2000, 1))
    y = X[:, :3] @ [3, -2, 1] + random.standard_normal(2000)
    selector = FeatureSelector(10).fit(X, y)
    fits = [LinearRegression().fit(X[:, :k], y).score(X[:, :k], y) for k in (1, 2, 3)]
    scores = selector.scores_[selector.selected_]
    np.testing.assert_allclose(scores[:3], np.diff(fits, prepend=0), rtol=1e-5)
    assert (np.diff(scores) < 0).all()
    assert scores[3] < 1e-3
    kept = FeatureSelector(3, keep=[0]).fit(X, y)
    np.testing.assert_allclose(kept.scores_[:3], scores[:3], rtol=1e-5)


def test_shares_are_evened_out_only_where_they_rise():
    evened = falling(np.array([0.5, 0.01, 0.29, 0.05, 0.001, 0.002, 0.003]))
    assert (np.diff(evened) < 0).all()
    np.testing.assert_allclose([evened[0], evened[1:3].sum(), evened[3], evened[4:].sum()], [0.5, 0.3, 0.05, 0.006])


def test_near_copies_are_named_and_take_no_second_place(random, cli, tmp_path):
    X = pd.DataFrame(random.standard_normal((400, 8))).add_prefix("x")
    ward = random.integers(4, size=400)
    X = X.assign(again=-X.x0, similar=X.x0 + 0.25 * random.standard_normal(400), ward=[f"w{each}" for each in ward])
    X["ward code"] = [f"c{3 - each}" for each in ward]
    y = 3 * X.x0 + ward + random.standard_normal(400)
    assert FeatureSelector(2).fit(X, y).near_copies_ == {"x0": ["again", "similar"], "ward": ["ward code"]}
    assert FeatureSelector(1, keep=["ward"]).fit(X, y).near_copies_ == {"ward": ["ward code"]}
    assert FeatureSelector(2, "sif").fit(X, y > 0).near_copies_ is None
    X.assign(y=y).to_csv(path := tmp_path / "data.csv", index=False)
    assert "again, similar" in cli("select", path, "--target", "y", "-k", 2)[1]
    rows = json.loads(cli("select", path, "--target", "y", "-k", 2, "--format", "json")[1])["features"]
    assert [row["near_copies"] for row in rows] == [["again", "similar"], ["ward code"]]


def test_two_all_but_equal_features_stay_if_their_difference_is_the_effect(random):
    X = random.standard_normal((300, 20))
    X[:, 1] = X[:, 0] + 0.03 * random.standard_normal(300)
    y = X[:, 0] + 30 * (X[:, 1] - X[:, 0]) + 0.3 * random.standard_normal(300)
    assert set(FeatureSelector(2).fit(X, y).selected_) == {0, 1}


def test_the_ranking_is_the_same_for_every_k_and_only_the_selected_have_weights(random):
    X = random.standard_normal((100, 150))
    y = X[:, :4].sum(axis=1) + random.standard_normal(100)
    few, many = (FeatureSelector(k).fit(X, y) for k in (2, 60))
    np.testing.assert_array_equal(few.ranking_, many.ranking_)
    assert set(np.flatnonzero(few.weights_)) == set(few.selected_)


def test_it_builds_on_an_earlier_stage_and_hands_the_rest_to_any_other(random):
    X = random.standard_normal((400, 20))
    y = 2 * X[:, 0] + 2 * X[:, 1] * X[:, 2] + random.standard_normal(400) > 0
    selector = FeatureSelector(4, [{"name": "fisher", "share": 0.25}, ALONE | {"rest": "mrmr"}]).fit(X, y)
    assert (selector.selected_[0], set(selector.selected_[1:3])) == (0, {1, 2})
    with pytest.raises(InputError, match="needs a rest"):
        FeatureSelector(2, ALONE, feature_groups=np.arange(20) // 2).fit(X, y)
    with pytest.raises(InputError, match="'mrmr' has no predictions"):
        FeatureSelector(2, ALONE | {"rest": "mrmr"}).fit(X, y, offset=X[:, 3])


def test_the_ridge_is_strong_for_independent_markers_and_weak_for_correlated_features(random):
    y = np.arange(200) % 2
    X = random.standard_normal((200, 100)) + y[:, None]
    assert ridge_factor(selection_data(X, y), np.arange(100)) == 16
    assert ridge_factor(selection_data(X + random.standard_normal((200, 1)), y), np.arange(100)) == 0.3


def test_the_ridge_is_weak_if_the_target_is_a_sum_of_many_independent_features(random):
    X = random.standard_normal((1000, 200))
    assert ridge_factor(selection_data(X, X.sum(axis=1) + 5 * random.standard_normal(1000)), np.arange(200)) < 1


def test_a_feature_of_weight_zero_leads_but_gets_no_credit(random):
    X = random.standard_normal((300, 30))
    selector = FeatureSelector(3, penalty_weights={0: 0}).fit(X, X[:, 5] + X[:, 6] + random.standard_normal(300))
    assert (selector.selected_[0], selector.diagnostics_["n_proven"]) == (0, 2)
    assert selector.scores_[0] < 0.02 < 0.25 < selector.scores_[[5, 6]].min()
