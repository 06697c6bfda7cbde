"""What covariates and kept features explain, so that it can be taken out of the other columns."""

from typing import NamedTuple

import numpy as np

from fsframework.base.aliases import Array
from fsframework.matrix.interface import Matrix
from fsframework.matrix.low_rank import minus_product

NOTHING_LEFT = 1e-10  # the share of a column's variance


class Adjustment(NamedTuple):
    """Centred columns that are orthonormal under the weights. The first span the covariates, and all the kept too.

    Attributes
    ----------
    basis : ndarray of shape (n, q)
    n_of_covariates : int
    weights : ndarray of shape (n, 1)
    """

    basis: Array
    n_of_covariates: int
    weights: Array

    @classmethod
    def of(cls, covariates: Array, kept: Array, weights: Array | None) -> tuple[Adjustment, Array]:
        """From centred columns. Also a mask of the kept ones that add nothing to those before them."""
        column_weights = np.ones((len(kept), 1)) if weights is None else weights[:, None]
        columns = np.hstack([covariates, kept]) * np.sqrt(column_weights)
        basis, is_new = np.zeros(columns.shape, order="F"), np.zeros(columns.shape[1], dtype=bool)
        for j, column in enumerate(columns.T):
            rest = column - basis[:, :j] @ (column @ basis[:, :j])
            rest -= basis[:, :j] @ (rest @ basis[:, :j])  # a second pass removes the rounding errors of the first
            is_new[j] = rest @ rest > NOTHING_LEFT * (column @ column)
            basis[:, j] = rest / np.linalg.norm(rest) if is_new[j] else 0.0
        of_covariates, of_kept = np.split(is_new, [covariates.shape[1]])
        return cls(basis[:, is_new] / np.sqrt(column_weights), int(of_covariates.sum()), column_weights), ~of_kept

    def loadings(self, X: Matrix) -> Array:
        """How much of each basis column each column of X holds, q x d."""
        return np.ascontiguousarray((X.T @ (self.weights * self.basis)).T)

    def residuals(self, X: Matrix, unadjusted_for_kept: Array | slice) -> Matrix:
        """A centred X without what the basis explains. Some columns lose only what the covariates explain."""
        loadings = self.loadings(X)
        loadings[self.n_of_covariates :, unadjusted_for_kept] = 0.0
        return minus_product(X, self.basis, loadings)
