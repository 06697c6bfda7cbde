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
    assert sparse.values.nnz == values.nnz
