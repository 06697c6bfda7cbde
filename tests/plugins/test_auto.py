"""The default recipe on synthetic problems in which the right features are known."""

import numpy as np
import pytest
import scipy.sparse
from sklearn.datasets import make_classification, make_friedman1

from fsframework import FeatureSelector
from fsframework.data.preparing import selection_data
from fsframework_plugins import kernel_relevance
from fsframework_plugins.kernel_relevance import KernelRelevance
from tests import problems


def selected(X, y, k, **options):
    return set(FeatureSelector(k, **options).fit(X, y).selected_)


@pytest.fixture
def random():
    return np.random.default_rng(0)


def test_kernel_relevance_is_the_slope_of_the_marginal_likelihood():
    X, y = problems.classes(40, 5)
    Y = problems.one_hot(y) - problems.one_hot(y).mean(axis=0)

    def fit_and_complexity(log_shares):
        squared = ((X[:, None] - X[None]) ** 2) @ np.exp(log_shares)
        covariance = np.exp(-squared / (0.4 * 10)) + 0.3 * np.eye(40)
        return np.array([np.vdot(Y, np.linalg.solve(covariance, Y)), np.linalg.slogdet(covariance)[1]])

    factors = 0.3 * np.array([1, fit_and_complexity(np.zeros(5))[0] / 40])
    slopes = [(fit_and_complexity(-step) - fit_and_complexity(step)) @ factors / 2e-6 for step in 1e-6 * np.eye(5)]
    np.testing.assert_allclose(KernelRelevance().scores(selection_data(X, y)), slopes, rtol=1e-5)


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


def test_single_precision_on_several_blocks_changes_kernel_scores_in_the_fourth_digit_at_most(monkeypatch):
    data = selection_data(*problems.classes(300, 40))
    single = KernelRelevance(block_size=100).score(data)
    exact = kernel_relevance._slope_matrix
    monkeypatch.setattr(kernel_relevance, "_slope_matrix", lambda *arguments: exact(*arguments[:-1], np.float64))
    double = KernelRelevance(block_size=100).score(data)
    assert 0 < np.abs(single - double).max() < 1e-4 * np.abs(double).max()
