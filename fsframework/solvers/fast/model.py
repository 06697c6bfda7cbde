"""The model that the inner methods minimise: the objective on a working set, with a quadratic loss."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from fsframework.aliases import Array
from fsframework.solvers.fast.descent import Couplings, Separable, regularizer_value
from fsframework.stationarity import RowPenalty, penalty_value

MAX_ROUNDS = 300


@dataclass
class Model:
    """The parts of the model that stay fixed while it is minimised.

    Attributes
    ----------
    start : ndarray
        The rows at which the loss was expanded.
    kappa : ndarray
        The curvature along each row that the residual assumes.
    form_curvature : ndarray
        The quadratic regularizers' share of it.
    """

    n_samples: int
    start: Array
    kappa: Array
    form_curvature: Array
    penalty: RowPenalty
    couplings: Couplings | None

    def value_without_loss_curvature(self, W: Array, separable: Separable) -> float:
        return regularizer_value(W, separable, self.couplings) + penalty_value(W, self.penalty)


class InnerMethod(Protocol):
    """Minimises a model, in place.

    Attributes
    ----------
    state : ndarray
        The rows, followed by any running products. Affine combinations of states are states.
    W : ndarray
        A view of the rows.
    """

    state: Array
    W: Array

    def descend(self, separable: Separable, tol: float) -> tuple[float, float]:
        """Minimise the model with this separable part. Return the violation left and the model's value."""


def largest_row_norm(rows: Array) -> float:
    return float(np.sqrt(np.einsum("ij,ij->i", rows, rows).max()))
