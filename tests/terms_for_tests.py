"""Terms as a user would write them, in plain NumPy."""

from dataclasses import dataclass

import cvxpy
import numpy as np

from fsframework import Loss, Regularizer, Sparsity


@dataclass
class Quartic(Regularizer):
    convex = True

    def value(self, W, data):
        return (W**4).sum()

    def gradient(self, W, data):
        return 4 * W**3


@dataclass
class QuarticWithCvxpy(Quartic):
    def cvxpy_expression(self, W, data):
        return cvxpy.sum(cvxpy.power(W, 4))


@dataclass
class Exclusive(Regularizer):
    """The squared l1 norm of each row."""

    on_magnitudes = True

    def value(self, W, data):
        return (W.sum(axis=1) ** 2).sum()

    def gradient(self, W, data):
        return 2 * W.sum(axis=1, keepdims=True) + 0 * W

    def cvxpy_expression(self, W, data):
        return cvxpy.sum_squares(cvxpy.sum(W, axis=1))


@dataclass
class LogSum(Regularizer):
    on_magnitudes = True

    def value(self, W, data):
        return np.log1p(W).sum()

    def gradient(self, W, data):
        return 1 / (1 + W)

    def cvxpy_majorant(self, W, anchor, data):
        size = np.abs(anchor)
        return np.log1p(size).sum() + cvxpy.sum(cvxpy.multiply(1 / (1 + size), cvxpy.abs(W) - size))


@dataclass
class PlainL21(Sparsity):
    convex = True

    def value(self, magnitudes, level):
        return level * np.linalg.norm(magnitudes)

    def prox(self, magnitudes, level, step):
        norm = np.linalg.norm(magnitudes)
        return magnitudes * (1 - step * level / norm) if norm > step * level else 0 * magnitudes


@dataclass
class LogCosh(Loss):
    convex = True

    def value(self, predictions, Y):
        return (np.logaddexp(predictions - Y, Y - predictions) - np.log(2)).sum(axis=1)

    def gradient(self, predictions, Y):
        return np.tanh(predictions - Y)
