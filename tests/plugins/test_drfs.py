import numpy as np
import pytest

from fsframework import DRFS, feature_graph, solve
from fsframework.solvers.path import alpha_max
from fsframework.solving.posing import pose
from tests import problems


@pytest.mark.parametrize(
    ("name", "beta", "objective", "rows", "best"),
    [
        ("srbct", 0, 45.8952557, 57, [741, 1954, 1388, 508, 1953]),
        ("srbct", 1, 46.0378656, 58, [741, 1954, 1388, 508, 1953]),
        ("srbct", 100, 51.1140299, 259, [254, 1388, 1954, 245, 741]),
        ("warppie10p", 1, 135.7172231, 86, [110, 0, 48, 64, 2200]),
        ("isolet", 1, 946.3281083, 392, [473, 471, 396, 580, 577]),
    ],
)
def test_reference_solutions(multiclass, name, beta, objective, rows, best):
    X, y = multiclass(name)
    solution = solve(X, y, alpha=10, nonnegative=True, regularizers=problems.graph_terms(beta), tol=1e-8)
    assert solution.objective == pytest.approx(objective, rel=1e-6)
    assert len(solution.support) == rows
    assert list(DRFS(5, alpha=10, beta=beta).fit(X, y).selected_) == best


@pytest.mark.parametrize(
    ("name", "largest", "edges", "total"),
    [
        ("srbct", 67.073937, 16947, 22153.860085),
        ("warppie10p", 103.298033, 16520, 29809.668460),
        ("isolet", 542.702741, 3877, 5769.298394),
    ],
)
def test_reference_graphs_and_alpha_max(multiclass, name, largest, edges, total):
    objective, _ = pose(*multiclass(name), nonnegative=True)
    graph = feature_graph(objective.data)
    assert (graph.nnz, graph.sum()) == (2 * edges, pytest.approx(total, rel=1e-9))
    assert alpha_max(objective)[0] == pytest.approx(largest, rel=1e-7)


def test_alpha_falls_until_k_rows_are_active():
    X, y = problems.classes(60, 200)
    few, many = DRFS(3).fit(X, y), DRFS(60).fit(X, y)
    assert few.diagnostics_["alpha"] == pytest.approx(0.2 * alpha_max(pose(X, y, nonnegative=True)[0])[0])
    assert not many.inactive_.any()
    before = DRFS(60, alpha=many.diagnostics_["alpha"] / 0.7).fit(X, y)
    assert before.inactive_.any()


def test_inactive_features_are_marked_and_ordered_by_how_near_they_are_to_entering():
    X, y = problems.classes()
    selector = DRFS(12, alpha=45, beta=0, tol=1e-9).fit(X, y)
    active = np.count_nonzero(selector.weights_.any(axis=1))
    assert 0 < active < 12
    assert list(selector.inactive_) == [False] * active + [True] * (12 - active)
    pull = np.linalg.norm(np.maximum(2 * X.T @ (problems.one_hot(y) - X @ selector.weights_), 0), axis=1)
    assert list(selector.selected_[active:]) == list(np.argsort(-pull)[active:12])


def test_multilabel_targets_with_an_unused_label():
    X, Y = problems.labels()
    selector = DRFS(4).fit(X, np.c_[Y, np.zeros(len(Y))])
    assert set(selector.selected_) == {0, 1, 2, 3}


def plain_graph(X, k):
    """The paper's graph on the columns of X, entry by entry."""
    squared = ((X[:, :, None] - X[:, None, :]) ** 2).sum(axis=0)
    is_near = squared.argsort(axis=1).argsort(axis=1) <= k
    return np.exp(-squared / squared.mean()) * (is_near | is_near.T) * (1 - np.eye(len(squared)))


def test_the_objective_is_the_papers_formula():
    X, y = problems.classes(60, 30, r=4)
    solution = solve(X, y, alpha=2, nonnegative=True, regularizers=problems.graph_terms(50), tol=1e-9)
    W, M = solution.weights, plain_graph(X, 10)
    graphs = [plain_graph(X[y == c], 10) for c in range(4)]
    local = sum(w @ (np.diag(graph.sum(axis=1)) - graph) @ w for w, graph in zip(W.T, graphs, strict=True)) / 4
    overall = sum(W[:, p] @ M @ W[:, q] for p in range(4) for q in range(4) if p != q) / (4 * 3)
    base = ((X @ W - problems.one_hot(y)) ** 2).sum() + 2 * np.linalg.norm(W, axis=1).sum()
    assert min(local, overall) > 1e-3
    assert solution.objective == pytest.approx(base + 50 * (local + overall), rel=1e-10)
    np.testing.assert_allclose(DRFS(5, alpha=2, beta=50, tol=1e-9).fit(X, y).weights_, W, atol=1e-7)
