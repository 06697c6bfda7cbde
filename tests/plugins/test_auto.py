"""The default recipe on synthetic problems in which the right features are known."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn.datasets import make_classification, make_friedman1
from sklearn.feature_selection import f_classif

from fsframework import FeatureSelector
from tests import problems


def selected(X, y, k, **options):
    return set(FeatureSelector(k, **options).fit(X, y).selected_)


@pytest.fixture
def random():
    return np.random.default_rng(0)


def test_it_finds_the_inputs_of_a_noisy_linear_rule(random):
    X = random.standard_normal((500, 100))
    assert selected(X, X[:, :10].sum(axis=1) + 2 * random.standard_normal(500) > 0, 10) == set(range(10))


def test_it_finds_an_interaction_that_no_linear_model_sees(random):
    X = random.standard_normal((400, 30))
    assert selected(X, X[:, 7] * X[:, 19] > 0, 2) == {7, 19}


def test_it_finds_correlated_features_that_split_their_weight():
    X, y = make_classification(
        800, 150, n_informative=4, n_redundant=12, n_clusters_per_class=6, shuffle=False, random_state=0
    )
    assert len(selected(X, y, 10) & set(range(16))) >= 9


def test_it_finds_the_inputs_of_a_non_linear_regression():
    assert selected(*make_friedman1(300, 50, noise=0.5, random_state=0), 5) == set(range(5))


def test_weak_effects_in_many_rows_are_not_lost_to_the_kernels_sample(random):
    X = random.standard_normal((30_000, 40))
    assert selected(X, X[:, :10] @ np.geomspace(1, 0.05, 10) + random.standard_normal(30_000), 10) == set(range(10))


def test_a_rare_class_gets_its_marker(random):
    y = np.r_[np.arange(290) % 2, np.full(10, 2)]
    X = random.standard_normal((300, 60))
    X[:, :6] += 1.5 * (y == 0)[:, None]
    X[:, 59] += 4 * (y == 2)
    assert 59 in selected(X, y, 4)


def test_outputs_in_small_units_count_as_much_as_the_others(random):
    X = random.standard_normal((200, 30))
    Y = (X[:, [3, 9]] + 0.3 * random.standard_normal((200, 2))) * [1e6, 1e-3]
    selector = FeatureSelector(2).fit(X, Y)
    assert set(selector.selected_) == {3, 9}
    np.testing.assert_allclose(selector.weights_[[3, 9], [0, 1]], [5e5, 5e-4], rtol=0.15)


def test_frequent_words_beat_rare_coincidences_in_sparse_counts(random):
    y = np.arange(600) % 2
    rates = np.full((600, 3000), 0.004)
    rates[:, :8] = 0.15 + 0.35 * y[:, None]
    assert selected(scipy.sparse.csr_array(random.poisson(rates)), y, 8) == set(range(8))


def test_labels_and_penalty_weights():
    X, Y = problems.labels(200)
    assert selected(X, Y, 4) == {0, 1, 2, 3}
    assert selected(X, Y, 4, penalty_weights={0: 1e3, 19: 0}) == {19, 1, 2, 3}


def test_integer_weights_equal_repeated_rows_beyond_one_block(random):
    X, y = problems.classes(1200, 12, signal=0.2)
    repeats = random.integers(0, 4, 1200)
    weighted, repeated = (
        FeatureSelector().fit(X, y, repeats),
        FeatureSelector().fit(X.repeat(repeats, axis=0), y.repeat(repeats)),
    )
    assert list(weighted.ranking_) == list(repeated.ranking_)


def test_symmetric_features_tie_in_every_order_of_the_rows():
    random = np.random.default_rng(0)
    half = random.standard_normal((60, 2))
    X, y = np.r_[half, half[:, ::-1]], np.tile(half.sum(axis=1) > 0, 2)
    orders = [random.permutation(len(y)) for _ in range(8)]
    assert {FeatureSelector(1).fit(X[order], y[order]).selected_[0] for order in orders} == {0}


def test_small_effects_are_found_beside_large_ones(random):
    X = random.standard_normal((300, 500))
    assert selected(X, X[:, :10] @ np.repeat([10, 1], [2, 8]) + 0.3 * random.standard_normal(300), 10) == set(range(10))


def test_many_weak_markers_are_found_as_by_a_test_of_each(random):
    X, y = random.standard_normal((300, 1000)), np.arange(300) % 2
    X[:, :40] += 0.45 * y[:, None]
    by_tests = np.argsort(-f_classif(X, y)[0])[:40]
    assert len(selected(X, y, 40) & set(range(40))) >= (by_tests < 40).sum() - 1


def test_classes_of_one_row_do_not_count(random):
    X, y = random.standard_normal((200, 1000)), np.arange(200) % 2
    X[:, :10] += 0.9 * y[:, None]
    y[:8] = np.arange(2, 10)
    assert selected(X, y, 10, task="classes") == set(range(10))


@pytest.mark.parametrize("sentinel", [999, -1e30])
def test_wild_cells_and_a_wild_target_hide_nothing(random, sentinel):
    X = random.standard_normal((300, 100))
    y = X[:, :5].sum(axis=1) + random.standard_normal(300)
    X[range(5), range(5)] = y[5] = sentinel
    assert selected(X, y, 5) == set(range(5))


def test_a_skewed_target_hides_nothing(random):
    X = random.standard_normal((250, 300))
    assert selected(X, np.exp(X[:, :6] @ np.linspace(2, 0.5, 6) + 0.5 * random.standard_normal(250)), 6) == set(
        range(6)
    )


@pytest.mark.parametrize(("n", "d", "order"), [(12_000, 400, 2), (3000, 30, 3)])
def test_many_rows_do_not_hide_an_interaction(random, n, d, order):
    X = random.standard_normal((n, d))
    assert selected(X, X[:, -order:].prod(axis=1) > 0, order) == set(range(d - order, d))


def test_a_column_in_another_unit_takes_no_place_from_a_weak_effect(random):
    X = random.standard_normal((400, 30))
    y = X[:, :3] @ [3, 2, 0.15] + random.standard_normal(400)
    X[:, 28:] = (0.17 * X[:, :2]).round(2)
    assert {j % 28 for j in selected(X, y, 3)} == {0, 1, 2}


def test_the_scale_of_the_weights_changes_nothing(random):
    X, weights = random.standard_normal((400, 50)), random.lognormal(0, 0.5, 400)
    small, large = (FeatureSelector(2).fit(X, X[:, 0] * X[:, 1] > 0, scale * weights) for scale in (1e-3, 1e3))
    assert set(large.selected_) == {0, 1}
    np.testing.assert_array_equal(small.ranking_, large.ranking_)


def test_the_order_of_the_rows_of_a_balanced_design_changes_nothing(random):
    X = random.permuted(np.tile(np.arange(800.0) % 2, (30, 1)), axis=1).T
    y, rows = X[:, :4].sum(axis=1) + random.standard_normal(800) > 2, random.permutation(800)
    np.testing.assert_array_equal(
        FeatureSelector().fit(X, y).ranking_, FeatureSelector().fit(X[rows], y[rows]).ranking_
    )


def test_a_row_of_fill_values_does_not_make_the_columns_copies(random):
    X = random.standard_normal((200, 30))
    y = X[:, -3:].sum(axis=1) + random.standard_normal(200)
    X[0] = 1e30
    assert selected(X, y, 3) == {27, 28, 29}


def test_a_code_that_several_columns_share_does_not_make_them_near_copies(random):
    X = random.standard_normal((600, 30))
    y = X[:, :4].sum(axis=1) + random.standard_normal(600)
    X[random.random(600) < 0.2, :8] = -999
    selector = FeatureSelector(4).fit(X, y)
    assert (set(selector.selected_), selector.near_copies_) == ({0, 1, 2, 3}, {})


def test_balancing_a_rare_class_proves_no_noise(random):
    X = random.standard_normal((2000, 60))
    risk = X[:, :4].sum(axis=1) + random.logistic(size=2000)
    selector = FeatureSelector(4, class_weight="balanced").fit(X, risk > np.quantile(risk, 0.97))
    assert (set(selector.selected_), selector.diagnostics_["n_proven"]) == ({0, 1, 2, 3}, 4)


@pytest.mark.parametrize(("d", "share"), [(4, 0.5), (40, 0.01)])
def test_rows_that_are_equal_by_chance_count_as_evidence(random, d, share):
    X = random.random((10_000, d)) < share
    selector = FeatureSelector(2).fit(X, 2 * X[:, -2:].sum(axis=1) + random.logistic(size=10_000) > 1)
    assert (set(selector.selected_), selector.diagnostics_["n_proven"]) == ({d - 2, d - 1}, 2)


@pytest.mark.parametrize("is_wild", [False, True])
def test_a_target_is_clipped_unless_a_covariate_explains_its_extremes(random, is_wild):
    X, covariate = random.standard_normal((400, 40)), random.lognormal(0, 0.3 if is_wild else 1.5, 400)
    y = 5 * covariate + 0.5 * X[:, :3].sum(axis=1) + random.standard_normal(400)
    y[0] += 1e9 * is_wild
    assert set(FeatureSelector(3).fit(X, y, covariates=covariate).selected_) == {0, 1, 2}


def test_the_drivers_of_an_amount_that_is_mostly_zero_are_found(random):
    X = random.standard_normal((10_000, 20))
    assert selected(X, (random.random(10_000) < 0.08) * np.exp(0.5 * X[:, :3].sum(axis=1)), 3) == {0, 1, 2}


def test_rare_labels_are_not_lost_beside_common_noise(random):
    X = random.standard_normal((2000, 60))
    Y = np.c_[random.random((2000, 10)) < 0.4, X[:, :3] + 0.5 * random.standard_normal((2000, 3)) > 2.4]
    assert selected(X, 1 * Y, 3) == {0, 1, 2}


def test_a_wild_count_hides_nothing(random):
    X = random.standard_normal((500, 30))
    y = np.r_[999, random.poisson(np.exp(0.4 * X[1:, :4].sum(axis=1)))]
    assert selected(X, y, 4, params={"elimination.loss": "poisson"}) == {0, 1, 2, 3}


@pytest.mark.parametrize("task", ["classes", "multilabel", "regression"])
def test_a_hundred_targets_prove_no_noise(random, task):
    y = np.arange(800) % 100 if task == "classes" else 1 * (random.random((800, 100)) < 0.3)
    assert FeatureSelector(3, task=task).fit(random.standard_normal((800, 40)), y).diagnostics_["n_proven"] <= 1


@pytest.mark.parametrize("keep", [None, ["site"]])
def test_a_slope_that_differs_by_level_is_found(random, keep):
    X, site = pd.DataFrame(random.standard_normal((800, 20))).add_prefix("x"), random.integers(25, size=800)
    y = X.x5 * (-1) ** site + 0.5 * X.x6 + random.standard_normal(800)
    assert selected(X.assign(site=pd.Categorical(site)), y, 3, keep=keep) == {5, 6, 20}


def test_two_dates_are_found_if_only_the_time_between_them_counts(random):
    X, stay = random.standard_normal((500, 30)), random.integers(1, 30, 500)
    X[:, 0] = random.integers(1500, size=500)
    X[:, 1] = X[:, 0] + stay
    assert selected(X, stay / 8 + 0.5 * X[:, 2] + 0.3 * random.standard_normal(500), 3) == {0, 1, 2}
