"""Clipping wild cells, and merging equal rows."""

import numpy as np
import pytest
import scipy.sparse

from fsframework.data.preparing import selection_data
from fsframework.extend import clipped, tamed


@pytest.fixture
def random():
    return np.random.default_rng(0)


def test_a_wild_value_comes_back_to_one_width_from_the_bulk():
    values = np.r_[np.arange(99.0), 1e9][:, None]
    np.testing.assert_array_equal(clipped(values, None)[:, 0], np.r_[np.arange(99.0), 94 + (94 - 5)])


@pytest.mark.parametrize("rare", [[1], [1, 2], [-5, 5], [3, 4, 5, 6]], ids=str)
def test_the_rare_values_of_a_column_that_is_mostly_zero_stay(rare):
    values = np.r_[np.zeros(500), rare][:, None]
    np.testing.assert_array_equal(clipped(values, None), values)


def test_a_sentinel_among_codes_is_clipped(random):
    assert clipped(np.r_[random.integers(2, size=200), 999.0][:, None], None).max() == 2


def test_sparse_weighted_and_repeated_columns_are_clipped_alike(random):
    values = random.standard_cauchy((80, 30)) * (random.random((80, 30)) < np.linspace(0.05, 1, 30))
    values[:, -1] = np.r_[0, 100 + random.random(79)]
    repeats = random.integers(1, 4, 80)
    expected = clipped(values.repeat(repeats, axis=0), None)[repeats.cumsum() - 1]
    assert (expected != values).any(axis=0).sum() > 15
    np.testing.assert_allclose(clipped(values, 1.0 * repeats), expected)
    shifted = clipped(scipy.sparse.csc_array(values), 1.0 * repeats).toarray()
    np.testing.assert_allclose(shifted - shifted[0], expected - expected[0], atol=1e-12)


def test_plain_data_are_not_copied(random):
    data = selection_data(random.standard_normal((200, 5)), np.arange(200) % 2)
    assert tamed(data) is data


def test_equal_rows_become_one_and_the_weights_add_up_to_kishs_size(random):
    X, repeats = random.standard_normal((50, 3)), random.integers(1, 4, 25).repeat(2)
    data = tamed(selection_data(X.repeat(repeats, axis=0), (np.arange(50) % 2).repeat(repeats)))
    np.testing.assert_allclose(data.sample_weight, repeats * repeats.sum() / (repeats**2).sum())


def test_rows_that_differ_in_their_target_stay_apart(random):
    X, y = np.tile(random.standard_normal((20, 3)), (2, 1)), np.arange(40) % 2
    assert tamed(selection_data(X, y)).n_samples == 20
    assert tamed(selection_data(X, np.arange(40) < 20)).n_samples == 40
