import tracemalloc

import numpy as np
import pytest
import scipy.sparse
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_limits

from fsframework import DRFS, class_graphs, feature_graph, laplacian
from fsframework.data.validation import given_data
from fsframework.graphs import neighbors
from tests import problems


def plain_graph(X, k):
    squared = cdist(X.T, X.T, "sqeuclidean")
    others = squared + np.diag(np.full(len(squared), np.inf))
    near = others < np.sort(others, axis=1)[:, [min(k, len(squared) - 1)]] * (1 - 1e-9)
    return np.where(near | near.T, np.exp(-squared / squared.mean()), 0.0)


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
@pytest.mark.parametrize(
    "problem",
    [problems.classes(40, 700), problems.counts(60, 300), problems.labels(50, 300), problems.classes(30, 4)],
)
def test_graphs_match_the_definition(problem, form):
    X, y = problem
    data = given_data(form(X), y)
    for column, graph in zip(data.Y.T, class_graphs(data, 5), strict=True):
        np.testing.assert_allclose(graph.toarray(), plain_graph(X[column > 0], 5), atol=1e-10)
    np.testing.assert_allclose(feature_graph(data, 5).toarray(), plain_graph(X, 5), atol=1e-10)


def test_constant_columns_get_no_edges_and_change_nothing():
    X, y = problems.classes()
    graph = feature_graph(given_data(np.c_[np.zeros((len(X), 3)), X], y)).toarray()
    assert not graph[:3].any()
    np.testing.assert_allclose(graph[3:, 3:], plain_graph(X, 10))


def test_threads_do_not_change_the_graph():
    X, y = problems.classes(60, 2500)
    with threadpool_limits(1):
        serial = feature_graph(given_data(X, y))
    with threadpool_limits(2):
        threaded = feature_graph(given_data(X, y))
    assert abs(serial - threaded).max() < 1e-12


def test_memory_stays_far_below_d_squared():
    class_graphs(given_data(*problems.classes()))
    data = given_data(*problems.classes(20, 6000))
    tracemalloc.start()
    class_graphs(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6000**2 * 8 / 8


def test_one_pass_serves_both_terms_and_the_whole_alpha_search(monkeypatch):
    calls, build = [], neighbors._graphs
    monkeypatch.setattr(neighbors, "_graphs", lambda *given, **named: calls.append(1) or build(*given, **named))
    DRFS(60).fit(*problems.classes(60, 200))
    assert len(calls) == 1


def test_laplacian_is_degree_minus_weights():
    graph = plain_graph(problems.classes()[0], 3)
    np.testing.assert_allclose(laplacian(graph).toarray(), np.diag(graph.sum(axis=1)) - graph)
