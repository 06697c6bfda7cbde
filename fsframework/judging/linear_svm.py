"""The linear SVM that judges selections.

libsvm's time grows with the square of the rows, and liblinear stalls on classes that can be separated. Newton's
method on the squared hinge loss ends after a few linear solves in both cases. That loss also still ranks the rows
when a class is rare, where the plain hinge loss sets every weight to zero.
"""

from itertools import combinations
from typing import Any, Self

import numpy as np
from scipy import linalg, sparse, special
from scipy.sparse.linalg import LinearOperator, cg
from sklearn.base import BaseEstimator, ClassifierMixin

from fsframework.base.aliases import Array

_RIDGE = 0.5  # 1 / (2 C), for C = 1
_INTERCEPT_COLUMN = 10.0  # so large that the ridge hardly acts on the intercept
# The loss makes a margin estimate 2 p - 1. A sigmoid of this slope follows that line, and never reaches 0 or 1.
_SIGMOID_SLOPE = 3.0
_LARGEST_SPARSE_FACTOR = 500  # about where conjugate gradients on sparse rows become the quicker way
_MOST_STEPS, _MOST_HALVINGS = 100, 40


class LinearSVM(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """One squared-hinge SVM with C = 1 for each pair of classes, coupled into probabilities."""

    def fit(self, X: Any, y: Array, sample_weight: Array | None = None) -> Self:
        self.classes_, codes = np.unique(y, return_inverse=True)
        X, weights = _with_intercept(X), np.ones(len(y)) if sample_weight is None else sample_weight
        self._pairs = list(combinations(range(len(self.classes_)), 2))
        self.coef_ = np.empty((len(self._pairs), X.shape[1]))
        for pair, (first, second) in enumerate(self._pairs):
            rows = np.flatnonzero((codes == first) | (codes == second))
            self.coef_[pair] = _separate(X[rows], np.where(codes[rows] == second, 1.0, -1.0), weights[rows])
        return self

    def predict_log_proba(self, X: Any) -> Array:
        """A class's odds against are the sum of its odds against in each of its pairs."""
        log_odds = _SIGMOID_SLOPE * (_with_intercept(X) @ self.coef_.T).T
        surprise = np.zeros((len(self.classes_), X.shape[0]))
        for (first, second), for_second in zip(self._pairs, log_odds, strict=True):
            surprise[first] = np.logaddexp(surprise[first], for_second)
            surprise[second] = np.logaddexp(surprise[second], -for_second)
        # Rounding makes exact ties fall the same way whatever the order of the training rows.
        return np.asarray(special.log_softmax(-surprise.T.round(9), axis=1))

    def predict_proba(self, X: Any) -> Array:
        return np.exp(self.predict_log_proba(X))

    def decision_function(self, X: Any) -> Array:
        scores = self.predict_log_proba(X)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: Any) -> Array:
        return np.asarray(self.classes_[self.predict_log_proba(X).argmax(axis=1)])


def _with_intercept(X: Any) -> Any:
    column = np.full((X.shape[0], 1), _INTERCEPT_COLUMN)
    return sparse.hstack([X, sparse.csr_array(column)], format="csr") if sparse.issparse(X) else np.hstack([X, column])


def _separate(X: Any, signs: Array, weights: Array) -> Array:
    """Minimise ``ridge |w|^2 + sum_i weights_i max(0, 1 - signs_i x_i'w)^2``."""

    def cost(w: Array, margins: Array) -> float:
        return float(_RIDGE * (w @ w) + weights @ np.maximum(1 - margins, 0) ** 2)

    roots, w, margins = np.sqrt(weights), np.zeros(X.shape[1]), np.zeros(len(signs))
    for _ in range(_MOST_STEPS):
        inside = margins < 1
        new_w = _ridge_fit(X[inside] * roots[inside, None], (signs * roots)[inside], w)
        new_margins = signs * (X @ new_w)
        if np.array_equal(new_margins < 1, inside):
            return new_w
        before = cost(w, margins)
        for _ in range(_MOST_HALVINGS):
            if cost(new_w, new_margins) < before:
                break
            new_w, new_margins = (w + new_w) / 2, (margins + new_margins) / 2
        else:
            break  # only rounding is left
        w, margins = new_w, new_margins
    return w


def _ridge_fit(X: Any, targets: Array, start: Array) -> Array:
    n, d = X.shape
    if n == 0:
        return np.zeros(d)
    if sparse.issparse(X) and min(n, d) > _LARGEST_SPARSE_FACTOR:
        system = LinearOperator((d, d), lambda w: X.T @ (X @ w) + _RIDGE * w, dtype=float)
        w, unfinished = cg(system, X.T @ targets, start, rtol=1e-8)
        if unfinished:
            raise linalg.LinAlgError("Conjugate gradients did not converge in the linear SVM.")
        return np.asarray(w)
    gram = X.T @ X if n >= d else X @ X.T
    gram = gram.toarray() if sparse.issparse(gram) else gram
    gram.flat[:: len(gram) + 1] += _RIDGE
    factor = linalg.cho_factor(gram, overwrite_a=True, check_finite=False)
    solved = linalg.cho_solve(factor, X.T @ targets if n >= d else targets, check_finite=False)
    return np.asarray(solved if n >= d else X.T @ solved)
