import tracemalloc

import numpy as np
import pytest
from sklearn.base import clone

from fsframework import FeatureSelector
from fsframework.data import columns
from fsframework.data.preparing import selection_data
from fsframework.data.taming import tamed
from fsframework.matrix import pieces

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


def awkward_table(dtype):
    """With rare, constant and copied columns, a wild cell and a repeated row. As floats, with empty cells too."""
    random = np.random.default_rng(1)
    X = random.binomial(np.where(np.arange(40) < 20, 2, 30), random.uniform(0.03, 0.5, 40), (150, 40)).astype(dtype)
    age = random.standard_normal(150)
    y = X[:, 0] + 0.3 * X[:, 25] + X[:, 1] * X[:, 2] + age + random.standard_normal(150)
    X[:, 5], X[:, 6], X[3, 30] = 1, X[:, 0], 120
    if X.dtype.kind == "f":
        X[(y > np.quantile(y, 0.8)) & (random.random(150) < 0.7), 8] = X[:7, 30] = X[9, 25] = np.nan
    X[-1], y[-1], age[-1] = X[-2], y[-2], age[-2]
    return X, y, age


@pytest.mark.parametrize("recipe", ["auto", "sparse_model", "fisher", "hsic", "kernel_relevance", "mrmr"])
@pytest.mark.parametrize(("dtype", "order", "is_adjusted"), [(np.int8, "F", True), (np.float32, "C", False)])
def test_reading_in_place_gives_the_selection_of_a_float64_copy(recipe, dtype, order, is_adjusted, request):
    X, y, age = awkward_table(dtype)
    y = y if is_adjusted and recipe not in ("fisher", "mrmr") else y > np.median(y)
    by_row = {"covariates": age} if is_adjusted else {}
    if is_adjusted and recipe != "mrmr":
        by_row["sample_weight"] = np.arange(150) % 3
    selector = FeatureSelector(8, recipe if recipe == "auto" else {"name": recipe})
    meant = clone(selector).fit(X.astype(float), y, **by_row)
    request.getfixturevalue("nothing_is_copied")
    selector.fit(np.asarray(X, order=order), y, **by_row)
    np.testing.assert_array_equal(selector.selected_, meant.selected_)
    np.testing.assert_allclose(selector.scores_, meant.scores_, rtol=1e-4, atol=1e-8)


@pytest.mark.usefixtures("nothing_is_copied")
@pytest.mark.parametrize("dtype", [np.int8, np.float32])
def test_preparing_a_training_set_copies_no_cells(dtype, monkeypatch):
    monkeypatch.setattr(pieces, "_ENTRIES_AT_ONCE", 1 << 13)
    monkeypatch.setattr(columns, "_ALWAYS_AFFORDABLE", 0)
    random = np.random.default_rng(0)
    X, y, age = random.integers(100, size=(2000, 1000)).astype(dtype), *random.random((2, 2000))
    if dtype is np.float32:
        X[:9], X[10, 0] = np.nan, 1e6

    def prepare(rows):
        return tamed(selection_data(X[rows], y[rows])).X.T @ age[rows]

    prepare(slice(50))  # which may compile
    tracemalloc.start()
    prepare(slice(None))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.size


def test_a_panel_chooses_k_on_columns_that_are_read_in_place(request):
    random = np.random.default_rng(0)
    X = random.standard_normal((60, 8)).astype(np.float32)
    y = X[:, 0] - X[:, 1] + 0.1 * random.standard_normal(60)
    expected = FeatureSelector("auto", {"name": "hsic"}).fit(X, y).selected_
    request.getfixturevalue("nothing_is_copied")
    assert FeatureSelector("auto", {"name": "hsic"}).fit(X, y).selected_.tolist() == expected.tolist()
    assert set(expected) == {0, 1}
