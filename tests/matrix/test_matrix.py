import numpy as np
import pytest
import scipy.sparse
from threadpoolctl import threadpool_limits

from fsframework import Matrix

RANDOM = np.random.default_rng(0)


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize(
    ("shape", "r"), [((83, 2307), 3), ((2501, 70), 9), ((3, 60_001), 2), ((66, 900), 17), ((1031, 2050), 5)]
)
def test_thin_products_on_one_thread_equal_numpys(shape, r, order):
    X, W, R = np.asarray(RANDOM.random(shape), order=order), RANDOM.random((shape[1], r)), RANDOM.random((shape[0], r))
    with threadpool_limits(1):
        np.testing.assert_allclose(Matrix(X) @ W, X @ W)
        np.testing.assert_allclose(Matrix(X).T @ R, X.T @ R)


@pytest.mark.parametrize("r", [2, 8, 21])
@pytest.mark.parametrize("density", [0.05, 0.6])
@pytest.mark.parametrize("layout", ["csc", "csr", "coo"])
def test_sparse_products_equal_numpys(layout, density, r):
    values = scipy.sparse.random_array((301, 203), density=density, format=layout, random_state=0)
    X, dense, W, R = Matrix(values), values.toarray(), RANDOM.random((203, r)), RANDOM.integers(9, size=(301, r))
    np.testing.assert_allclose(X @ W, dense @ W)
    np.testing.assert_allclose(X.T @ R, dense.T @ R)
    np.testing.assert_allclose(X.T @ X, dense.T @ dense)


@pytest.mark.parametrize("dtype", [bool, np.float32, np.longdouble, complex, object])
def test_the_thin_factor_may_have_any_type(dtype):
    X, W = RANDOM.random((1000, 200)), (RANDOM.random((200, 3)) > 0.5).astype(dtype)
    assert np.abs(Matrix(X) @ W - X @ W).max() < 1e-10


@pytest.mark.parametrize("container", [np.array, scipy.sparse.csr_array])
def test_factors_that_do_not_fit_are_refused(container):
    X = Matrix(container(RANDOM.random((300, 200))))
    for other in (np.ones((199, 3)), X):
        with pytest.raises(ValueError, match="mismatch"):
            X @ other


@pytest.mark.parametrize("density", [0.01, 0.5])
def test_a_centred_and_weighted_sparse_matrix_acts_as_its_dense_form(density):
    values, weights = (
        scipy.sparse.random_array((200, 30), density=density, format="csc", random_state=0),
        RANDOM.random(200),
    )
    sparse = Matrix(values).minus(Matrix(values).means(weights)).weighted(weights)
    dense = (values.toarray() - np.average(values.toarray(), axis=0, weights=weights)) * np.sqrt(weights)[:, None]
    np.testing.assert_allclose(sparse.T @ sparse, dense.T @ dense, atol=1e-12)
    np.testing.assert_allclose(sparse @ sparse.T, dense @ dense.T, atol=1e-12)
    np.testing.assert_allclose(sparse.squared_norms(), (dense**2).sum(axis=0), atol=1e-12)
    np.testing.assert_allclose(sparse.rows(np.arange(5)).columns(slice(3)).toarray(), dense[:5, :3], atol=1e-12)
    assert sparse.parts().values.nnz == values.nnz


def repeated_and_unsorted(dense):
    """Each entry as two halves, in falling order."""
    (n, d), halves = dense.shape, np.repeat(dense[::-1].T.ravel() / 2, 2)
    return scipy.sparse.csc_array((halves, np.tile(np.arange(n)[::-1].repeat(2), d), 2 * n * np.arange(d + 1)), (n, d))


@pytest.mark.parametrize("outer", [False, True])
@pytest.mark.parametrize(
    "store",
    [
        np.array,
        np.asfortranarray,
        lambda dense: dense.astype(np.int8),
        scipy.sparse.coo_array,
        lambda dense: scipy.sparse.csr_matrix(dense.astype(np.int8)),
        repeated_and_unsorted,
    ],
)
def test_every_method_means_the_same_matrix_and_leaves_the_callers_arrays_alone(store, outer):
    dense, left, right = 1.0 * RANDOM.integers(0, 100, (7, 5)), RANDOM.random(7), RANDOM.random(5)
    values, mask = store(dense), np.array([True, False, False, True, True])
    entries = values.data if scipy.sparse.issparse(values) else values
    before = entries.copy()
    X, meant = (Matrix(values, left, right), dense - np.outer(left, right)) if outer else (Matrix(values), dense)
    X.toarray()[:] = np.asarray(X)[:] = np.nan
    for result, expected in [
        (X, meant),
        (X.T @ X, meant.T @ meant),
        (X @ right, meant @ right),
        (X.columns(np.array([3, 0])), meant[:, [3, 0]]),
        (X.columns(mask), meant[:, mask]),
        (X.rows([6, 1]), meant[[6, 1]]),
        (X.weighted(left), meant * np.sqrt(left)[:, None]),
        (X.scaled(right[None]), meant * right),
        (X.minus(right), meant - right),
        (X.means(left), np.average(meant, axis=0, weights=left)),
        (X.squared_norms(left), left @ meant**2),
    ]:
        np.testing.assert_allclose(np.asarray(result), expected)
    np.testing.assert_array_equal(entries, before)


@pytest.mark.parametrize("kind", [np.asarray, scipy.sparse.csc_array])
def test_one_column_or_row_is_a_vector_as_in_numpy(kind):
    values = np.arange(12.0).reshape(4, 3) % 5
    X, centred = Matrix(kind(values)).minus(values.mean(axis=0)), values - values.mean(axis=0)
    assert X.columns(1).toarray().shape == X.columns(np.int64(-1)).shape == (4,)
    np.testing.assert_allclose(X.columns(1).toarray(), centred[:, 1])
    np.testing.assert_allclose(X.rows(2).toarray(), centred[2])
    assert X.columns(1).T @ values[:, 0] == pytest.approx(centred[:, 1] @ values[:, 0])
