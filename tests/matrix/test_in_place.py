import numpy as np
import pytest
import scipy.sparse

from fsframework import InputError, Matrix, solve
from fsframework.data.preparing import selection_data
from fsframework.matrix import lazy_sums
from fsframework.matrix.in_place import InPlaceMatrix, in_place
from fsframework.matrix.lazy_array import LazyArray
from fsframework.matrix.low_rank import minus_product

pytestmark = pytest.mark.usefixtures("nothing_is_copied")


def assert_acts_as(X, meant):
    random, (n, d) = np.random.default_rng(1), meant.shape
    weights, signs, some = random.random(n), random.standard_normal(n), random.integers(d, size=d // 2)
    thin = scipy.sparse.random_array((n, 3), density=0.3, format="csr", random_state=0)
    few = np.where(np.arange(d) == 1, 2.0, 0.0)
    pairs = [
        (X, meant),
        (X.parts().values, meant),
        (X.T @ X, meant.T @ meant),
        (X @ X.T, meant @ meant.T),
        (X.T @ X.columns(some), meant.T @ meant[:, some]),
        (Matrix(meant).T @ X, meant.T @ meant),
        (X.T @ thin, meant.T @ thin),
        (X.T @ weights, meant.T @ weights),
        (X @ few, meant @ few),
        (X @ np.zeros(d), np.zeros(n)),
        (X.columns(some).T @ weights, meant[:, some].T @ weights),
        (X.columns([]), meant[:, :0]),
        (X.columns(1), meant[:, 1]),
        (X.rows([4, 1, 4]).T @ weights[:3], meant[[4, 1, 4]].T @ weights[:3]),
        (X.means(weights), np.average(meant, axis=0, weights=weights)),
        (X.squared_norms(weights), weights @ meant**2),
        (X.squared_norms(), (meant**2).sum(axis=0)),
        (X.T.squared_norms(), (meant**2).sum(axis=1)),
        (X.minus(meant[0]).squared_norms(), ((meant - meant[0]) ** 2).sum(axis=0)),
        (X.T.minus(signs), meant.T - signs),
    ]
    for r in (2, 9, 17):
        W, R = random.random((d, r)), random.random((n, r))
        pairs += [(X @ W, meant @ W), (X.T @ R, meant.T @ R)]
    for result, expected in pairs:
        np.testing.assert_allclose(np.asarray(result), expected, atol=1e-9, strict=True)


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("dtype", [np.int8, np.float32, float])
def test_a_matrix_that_is_read_in_place_acts_as_its_float64_copy(dtype, order, monkeypatch):
    monkeypatch.setattr(lazy_sums, "_CELLS_IN_A_JOB", 200)
    random = np.random.default_rng(0)
    values = np.asarray(random.integers(-9, 9, (37, 23)), dtype=dtype, order=order)
    X, meant = in_place(values), values.astype(float)
    left, right, rows = random.random((37, 2)), random.random((2, 23)), random.integers(37, size=30)
    assert isinstance(X, InPlaceMatrix)
    assert_acts_as(X, meant)
    X, meant = X.minus(right[0]).scaled(right[1:]).minus(right[0]), (meant - right[0]) * right[1] - right[0]
    assert_acts_as(X, meant)
    assert_acts_as(X.rows(rows).columns(slice(None, None, -2)), meant[rows, ::-2])
    assert_acts_as(X.weighted(left[:, 0]), meant * np.sqrt(left[:, :1]))
    assert_acts_as(minus_product(X, left, right), meant - left @ right)
    assert values.flags.writeable


@pytest.mark.parametrize("dtype", [bool, np.float16, ">f8", np.longdouble])
def test_rare_types_and_gaps_are_read_too(dtype):
    values = np.random.default_rng(0).integers(2, size=(9, 14)).astype(dtype)[:, ::2]
    np.testing.assert_array_equal(np.asarray(LazyArray.of(values)), values.astype(float), strict=True)


def test_factors_that_do_not_fit_are_refused():
    X = Matrix(np.ones((5, 4), dtype=np.int8))
    for first, second in [(X, np.ones(5)), (X.T, np.ones((4, 2))), (X, X)]:
        with pytest.raises(ValueError, match="mismatch"):
            first @ second


@pytest.mark.parametrize("order", ["C", "F"])
def test_z_scores_keep_their_digits_at_any_place_and_scale(order):
    random = np.random.default_rng(0)
    plain, R = 1.0 * random.integers(-1, 2, (50, 5)), random.standard_normal((50, 2))
    values = np.asarray(plain * [1, 1, 1e150, 1e-150, 1e200] + [0, 1e9, 0, 0, 0], order=order)
    X, meant = selection_data(values, R[:, 0]).X, (plain - plain.mean(axis=0)) / plain.std(axis=0)
    assert isinstance(X, InPlaceMatrix)
    np.testing.assert_allclose(X.toarray(), meant, atol=1e-13)
    np.testing.assert_allclose(X.T @ R, meant.T @ R, atol=1e-12)
    np.testing.assert_allclose(X.squared_norms(), 50, rtol=1e-13)


def test_solve_reads_a_memory_map_and_keeps_its_digits(tmp_path):
    random = np.random.default_rng(0)
    plain = 1.0 * random.integers(-1, 2, (60, 30))
    y = plain[:, 0] - plain[:, 1] + random.standard_normal(60)
    np.save(tmp_path / "X.npy", plain + 1e9)
    ours, meant = (solve(X, y, fit_intercept=True, tol=1e-8) for X in (np.load(tmp_path / "X.npy", "r"), plain))
    np.testing.assert_allclose(ours.weights, meant.weights, atol=1e-7)


@pytest.mark.parametrize(("cell", "fault"), [(np.nan, "NaN in column 2"), (-np.inf, "infinity"), (1e200, "too large")])
def test_solve_names_a_cell_that_it_cannot_take(cell, fault):
    X = np.random.default_rng(0).random((9, 4))
    X[5, 2] = cell
    with pytest.raises(InputError, match=fault):
        solve(X, X[:, 0])
