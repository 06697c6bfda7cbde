"""Terms with a switch: ``flaw=""`` is right, and each name in ``flaws`` makes one subtle mistake."""

from dataclasses import dataclass

import cvxpy
import numpy as np
from scipy import special

from fsframework import ImplicitMatrix, Loss, QuadraticForm, Regularizer, Sparsity
from tests.terms_for_tests import LogSum


@dataclass
class Mutable:
    flaw: str = ""

    def pick(self, right, **wrong):
        return wrong.get(self.flaw, right)


@dataclass
class HuberLoss(Mutable, Loss):
    convex = True
    flaws = ("unclipped", "clipped_late", "one_side", "last_column", "cvxpy_delta")

    def value(self, predictions, Y):
        return 2 * special.huber(3, predictions - Y).sum(axis=1)

    def gradient(self, predictions, Y):
        bounds = self.pick((-3, 3), unclipped=(-np.inf, np.inf), clipped_late=(-3.05, 3.05), one_side=(-np.inf, 3))
        gradient = 2 * np.clip(predictions - Y, *bounds)
        gradient[:, -1] *= self.pick(1, last_column=0.99)
        return gradient

    def cvxpy_expression(self, predictions, Y):
        return cvxpy.sum(cvxpy.huber(predictions - Y, self.pick(3, cvxpy_delta=3.1)), axis=1)


@dataclass
class LogisticLoss(Mutable, Loss):
    convex = True
    flaws = ("smoothed_labels", "clipped_probabilities", "mean", "in_place")

    def value(self, predictions, Y):
        return (np.logaddexp(0, predictions) - (Y > 0) * predictions).sum(axis=1)

    def gradient(self, predictions, Y):
        floor, labels = self.pick(0, clipped_probabilities=1e-3), self.pick(Y > 0, smoothed_labels=0.998 * (Y > 0))
        probabilities = special.expit(predictions, out=self.pick(None, in_place=predictions))
        return (np.clip(probabilities, floor, 1 - floor) - labels) / self.pick(1, mean=Y.shape[1])

    def curvature(self, predictions, Y):
        return 0.25


@dataclass
class QuadraticLoss(Mutable, Loss):
    convex = quadratic = True
    flaws = ("quartic_tail", "curvature", "mixed_samples", "bump")

    def value(self, predictions, Y):
        errors = predictions - Y
        values = errors**2 + self.pick(0, quartic_tail=1e-7) * errors**4
        values = values + self.pick(0, bump=0.5) * np.exp(-16 * (errors - 4) ** 2)
        return np.roll(values.sum(axis=1), self.pick(0, mixed_samples=1))

    def gradient(self, predictions, Y):
        errors = predictions - Y
        bump = self.pick(0, bump=0.5) * np.exp(-16 * (errors - 4) ** 2)
        return 2 * errors + self.pick(0, quartic_tail=4e-7) * errors**3 - 32 * (errors - 4) * bump

    def curvature(self, predictions, Y):
        return self.pick(2.0, curvature=2.01)


@dataclass
class GroupNorm(Mutable, Sparsity):
    convex = zero_within_level = True
    flaws = ("threshold", "no_step", "long_steps", "entrywise", "large_rows", "cvxpy_norm", "squared_level")

    def value(self, magnitudes, level):
        return level * np.linalg.norm(magnitudes)

    def prox(self, magnitudes, level, step):
        cut = level * self.pick(
            step, threshold=1.003 * step, no_step=1, long_steps=min(step, 1), squared_level=step * level
        )
        norm = np.linalg.norm(magnitudes)
        if self.flaw == "entrywise":
            return np.maximum(magnitudes - cut, 0)
        return magnitudes if self.flaw == "large_rows" and norm > 50 else magnitudes * max(1 - cut / norm, 0)

    def cvxpy_expression(self, magnitudes, levels):
        return cvxpy.multiply(levels, cvxpy.norm(magnitudes, self.pick(2, cvxpy_norm=1), axis=1))


@dataclass
class Count(Mutable, Sparsity):
    flaws = ("no_two", "soft", "offset")

    def value(self, magnitudes, level):
        return level * np.count_nonzero(magnitudes) + self.pick(0, offset=1e-3)

    def prox(self, magnitudes, level, step):
        cut = np.sqrt(self.pick(2, no_two=1.5) * level * step)
        return (magnitudes > cut) * (magnitudes - self.pick(0, soft=0.01) * cut)


@dataclass
class ElasticNet(Mutable, Sparsity):
    convex = True
    flaws = ("order", "half")

    def value(self, magnitudes, level):
        return level * (magnitudes.sum() + magnitudes @ magnitudes)

    def prox(self, magnitudes, level, step):
        shrink = 1 + self.pick(2, half=1) * step * level
        return np.maximum(magnitudes / shrink - step * level / self.pick(shrink, order=1), 0)


@dataclass
class HuberWeights(Mutable, Regularizer):
    convex = True
    flaws = ("far", "very_far", "window", "one_entry", "tiny", "truncated", "kink")

    def value(self, W, data):
        value = 2 * special.huber(self.pick(5, very_far=500), W).sum()
        if self.flaw == "truncated":
            return np.minimum(W**2, 400).sum()
        return value + self.pick(0, kink=20) * np.maximum(W - 0.05, 0).sum()

    def gradient(self, W, data):
        if self.flaw == "truncated":
            return 2 * W * (W**2 < 400)
        bound = self.pick(5, far=np.inf, very_far=np.inf)
        gradient = 2 * np.clip(W, -bound, bound) + self.pick(0, kink=20) * (W > 0.05)
        gradient[3, 0] *= self.pick(1, one_entry=1.1)
        return gradient * np.where(self.pick(False, window=(abs(W) > 20) & (abs(W) < 30), tiny=abs(W) < 1e-3), 0.5, 1)


@dataclass
class Differences(Mutable, Regularizer):
    convex = True
    flaws = ("absolute", "last_row", "cvxpy_cyclic")

    def value(self, W, data):
        return (np.abs(np.diff(W, axis=0)) ** self.pick(2, absolute=1)).sum()

    def gradient(self, W, data):
        steps = np.diff(W, axis=0)
        gradient = -np.diff(self.pick(2 * steps, absolute=np.sign(steps)), axis=0, prepend=0, append=0)
        gradient[-1] *= self.pick(1, last_row=0)
        return gradient

    def cvxpy_expression(self, W, data):
        around = self.pick(0, cvxpy_cyclic=1) * cvxpy.sum_squares(W[0] - W[-1])
        return cvxpy.sum(cvxpy.abs(W[1:] - W[:-1]) ** self.pick(2, absolute=1)) + around


@dataclass
class SmoothedGroups(Mutable, Regularizer):
    """The norms of the first four rows and of the rest."""

    convex = on_magnitudes = True
    flaws = ("unsmoothed", "no_smoothing_in_gradient", "falling")

    def norms(self, W, width):
        return np.sqrt(np.add.reduceat((W**2).sum(axis=1), [0, 4]) + width**2)

    def value(self, W, data):
        return self.norms(W, self.pick(1e-2, unsmoothed=0)).sum() - self.pick(0, falling=0.01) * W.sum()

    def gradient(self, W, data):
        norms = self.norms(W, self.pick(1e-2, unsmoothed=0, no_smoothing_in_gradient=1e-9))
        norms = np.repeat(norms, [4, len(W) - 4])[:, None]
        return np.divide(W, norms, out=np.ones(W.shape), where=norms > 0) - self.pick(0, falling=0.01)


@dataclass
class LogPenalty(Mutable, LogSum):
    flaws = ("majorant_slope", "majorant_below")

    def cvxpy_majorant(self, W, anchor, data):
        size = np.abs(anchor)
        rise = cvxpy.sum(cvxpy.multiply(self.pick(1, majorant_slope=1.02) / (1 + size), cvxpy.abs(W) - size))
        return self.pick(1, majorant_below=0.999) * np.log1p(size).sum() + rise


@dataclass
class Correlations(Mutable, ImplicitMatrix):
    X: np.ndarray = None

    def diagonal(self):
        return (self.X**2).mean(axis=0) * self.pick(1, diagonal=0.5)

    def block(self, rows, columns):
        whole = self.X.T @ self.X / len(self.X)
        return self.pick(whole, asymmetric=whole + 0.01 * np.tri(len(whole), k=-1))[rows][:, columns]


@dataclass
class Form(Mutable, Regularizer):
    convex = True
    flaws = ("indefinite", "diagonal", "asymmetric", "own_value")

    def quadratic_form(self, data):
        if self.flaw == "indefinite":
            return QuadraticForm(np.diag(np.r_[-1e-3, np.ones(data.n_features - 1)]))
        return QuadraticForm(Correlations(self.flaw, data.X.toarray()))

    def value(self, W, data):
        return self.pick(1, own_value=1.01) * super().value(W, data)


TWINS = [
    *(HuberLoss, LogisticLoss, QuadraticLoss),
    *(GroupNorm, Count, ElasticNet),
    *(HuberWeights, Differences, SmoothedGroups, LogPenalty, Form),
]
MUTANTS = [twin(flaw) for twin in TWINS for flaw in twin.flaws]
