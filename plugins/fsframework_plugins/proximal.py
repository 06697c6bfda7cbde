"""Regularizers that have a kink, and so a prox in place of a gradient."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from annotated_types import Gt, Le

from fsframework import Array, Data, ProximalRegularizer, read_edges


@dataclass
class Fused(ProximalRegularizer):
    """Give joined features equal weights: the sum over edges of weight * |w_i - w_j|. By default, adjacent columns."""

    convex = True
    takes_any_rows = True

    edges: Path | Any = None
    skip_unknown: bool = False

    def operator(self, data: Data) -> Any:
        from scipy.sparse import csr_array, triu

        d, length = data.n_features, data.table.shape[1] - 1  # further encoded columns are no part of the chain
        first, second, weights = np.arange(length), np.arange(length) + 1, np.ones(length)
        if self.edges is not None:
            graph = triu(read_edges(self.edges, data.feature_names, skip_unknown=self.skip_unknown), k=1)
            first, second, weights = graph.row, graph.col, graph.data
        entries, columns = np.column_stack([-weights, weights]).ravel(), np.column_stack([first, second]).ravel()
        return csr_array((entries, columns, np.arange(0, len(entries) + 1, 2)), shape=(len(weights), d))

    def value(self, Z: Array, data: Data) -> float:
        return float(np.abs(Z).sum())

    def prox(self, Z: Array, step: float, data: Data) -> Array:
        return np.asarray(Z - Z.clip(-step, step))

    def cvxpy_expression(self, Z: Any, data: Data) -> Any:
        import cvxpy

        return cvxpy.sum(cvxpy.abs(Z))


@dataclass
class Nuclear(ProximalRegularizer):
    """The sum of W's singular values, which makes the classes or outputs share a few combinations of features."""

    convex = True
    takes_any_rows = True
    only_shrinks = True

    def value(self, Z: Array, data: Data) -> float:
        return float(np.linalg.svd(Z, compute_uv=False).sum())

    def prox(self, Z: Array, step: float, data: Data) -> Array:
        _, values, directions = np.linalg.svd(Z, full_matrices=False)
        shares = 1 - step / np.maximum(values, step)
        return np.asarray(Z @ ((directions.T * shares) @ directions))  # a row of zeros stays exactly zero

    def cvxpy_expression(self, Z: Any, data: Data) -> Any:
        import cvxpy

        return cvxpy.normNuc(Z) if Z.shape[1] > 1 else cvxpy.norm(Z, "fro")  # which needs a far smaller cone


@dataclass
class Slope(ProximalRegularizer):
    """The row norms, sorted, times falling weights. By default those are Benjamini and Hochberg's at the level q."""

    convex = True
    takes_any_rows = True
    only_shrinks = True

    weights: Sequence[float] | np.ndarray | None = None
    q: Annotated[float, Gt(0), Le(1)] = 0.1

    def refusals(self, data: Data) -> list[str]:
        weights = self._weights(data)
        if weights.shape != (data.n_features,):
            return [f"The {self.label} has {weights.size} weights, but the data have {data.n_features} features."]
        if not (np.isfinite(weights[0]) and (np.diff(weights, append=0.0) <= 0).all()):
            return [f"The weights of the {self.label} must be finite, and must neither rise nor be negative."]
        return []

    def value(self, Z: Array, data: Data) -> float:
        return float(np.sort(np.linalg.norm(Z, axis=1))[::-1] @ self._weights(data)[: len(Z)])

    def prox(self, Z: Array, step: float, data: Data) -> Array:
        from fsframework_plugins.slope_kernel import shares_left

        squares = np.einsum("ij,ij->i", Z, Z)
        return np.asarray(Z * shares_left(squares, squares.argsort(), float(step), self._weights(data)))

    def cvxpy_expression(self, Z: Any, data: Data) -> Any:
        import cvxpy

        return cvxpy.dotsort(cvxpy.norm(Z, 2, axis=1), self._weights(data)[: Z.shape[0]])

    def _weights(self, data: Data) -> Array:
        def of_benjamini_and_hochberg() -> Array:
            from scipy.special import ndtri

            return np.asarray(-ndtri(self.q * np.arange(1, data.n_features + 1) / (2 * data.n_features)))

        if self.weights is not None:
            return np.array(self.weights, dtype=float)
        return data.cached(("slope weights", self.q), of_benjamini_and_hochberg)
