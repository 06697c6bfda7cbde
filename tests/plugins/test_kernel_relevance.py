"""The scorer kernel_relevance."""

import numpy as np

from fsframework.data.preparing import selection_data
from fsframework_plugins import kernel_relevance
from fsframework_plugins.kernel_relevance import KernelRelevance
from tests import problems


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


def test_single_precision_on_several_blocks_changes_kernel_scores_in_the_fourth_digit_at_most(monkeypatch):
    data = selection_data(*problems.classes(300, 40))
    single = KernelRelevance(block_size=100).score(data)
    exact = kernel_relevance._slope_matrix
    monkeypatch.setattr(kernel_relevance, "_slope_matrix", lambda *arguments: exact(*arguments[:-1], np.float64))
    double = KernelRelevance(block_size=100).score(data)
    assert 0 < np.abs(single - double).max() < 1e-4 * np.abs(double).max()


def test_the_blocks_of_a_balanced_design_ignore_the_order_of_rows_and_columns():
    random = np.random.default_rng(0)
    X = random.permuted(np.tile(np.arange(200.0) % 2, (20, 1)), axis=1).T
    y, rows, columns = X[:, :3].sum(axis=1) > 1, random.permutation(200), random.permutation(20)
    scorer = KernelRelevance(block_size=60)
    shuffled = scorer.score(selection_data(X[rows][:, columns], ~y[rows]))
    np.testing.assert_allclose(shuffled, scorer.score(selection_data(X, y))[columns], atol=1e-4)
