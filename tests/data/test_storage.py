import numpy as np
import pytest

from fsframework import FeatureSelector
from fsframework.data import columns
from fsframework.data.preparing import selection_data

RANDOM = np.random.default_rng(0)
CLASSES = np.arange(240) % 3
COUNTS = RANDOM.poisson(np.where(np.arange(500) % 40 == CLASSES[:, None], 0.5, 0.05)).astype(np.uint8)
COUNTS[:, 7], COUNTS[:, 8] = 0, RANDOM.integers(200, 203, size=240)


@pytest.mark.parametrize("X", [COUNTS, np.asfortranarray(COUNTS), np.repeat(COUNTS, 2, axis=1)[:, ::2]])
def test_a_dense_matrix_of_mostly_zeros_is_worked_on_as_a_sparse_one_and_raw_stays_as_given(X):
    data = selection_data(X, CLASSES, standardize=False)
    assert data.X.is_sparse
    assert data.raw is X
    np.testing.assert_array_equal(data.X.toarray(), COUNTS)


@pytest.mark.parametrize("recipe", ["auto", "drfs", "sif", "sif-greedy"])
def test_that_storage_does_not_change_the_selection(recipe, monkeypatch):
    compacted = FeatureSelector(20, recipe).fit(COUNTS, CLASSES)
    monkeypatch.setattr(columns, "_THIN", 0.0)
    assert not selection_data(COUNTS, CLASSES).X.is_sparse
    np.testing.assert_array_equal(
        compacted.get_support(), FeatureSelector(20, recipe).fit(COUNTS, CLASSES).get_support()
    )
