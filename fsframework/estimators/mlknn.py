"""ML-kNN, the classifier on which multi-label feature selection is usually judged."""

from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array, issparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.neighbors import NearestNeighbors
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from fsframework.aliases import Array
from fsframework.data.targets import encode_targets
from fsframework.errors import InputError


class MLkNN(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Predict each label from how many of the nearest training rows carry it, by Bayes' rule.

    Parameters
    ----------
    n_neighbors : int
    smoothing : float
        The count that is added to every cell of the frequency tables.

    Attributes
    ----------
    classes_ : ndarray
        The classes of a 1-D y, or the positions of the labels.
    posterior_ : ndarray of shape (n_neighbors + 1, r)
        The probability of each label, given how many neighbours carry it.
    """

    def __init__(self, n_neighbors: int = 3, smoothing: float = 0.5) -> None:
        self.n_neighbors = n_neighbors
        self.smoothing = smoothing

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from 0/1 or -1/+1 labels, dense or sparse, or from one class per row."""
        X, y = validate_data(self, X, y, accept_sparse="csr", multi_output=True, ensure_min_samples=2, dtype=float)
        if not self.smoothing > 0:
            raise InputError(f"smoothing must be above 0, not {self.smoothing!r}.")
        self._is_multilabel = y.ndim == 2 and y.shape[1] > 1
        if self._is_multilabel:
            self._absent = -1 if y.min() == -1 else 0
            Y, self.classes_ = encode_targets(y, "multilabel", as_given=True).Y > 0, np.arange(y.shape[1])
        else:
            y = column_or_1d(y.toarray() if issparse(y) else y, warn=True)
            check_classification_targets(y)
            self.classes_ = np.unique(y)
            Y = y[:, None] == self.classes_
        self._labels = csr_array(Y, dtype=np.int32)
        self._neighbors = NearestNeighbors(n_neighbors=self.n_neighbors, algorithm="brute").fit(X)
        votes = self._votes(None)  # without a query, each row's neighbours are the other rows
        (n, r), cells, s = Y.shape, self.n_neighbors + 1, self.smoothing
        counts = np.bincount(((Y * cells + votes) * r + np.arange(r)).ravel(), minlength=2 * cells * r).reshape(
            2, cells, r
        )
        totals = counts.sum(axis=1, keepdims=True)
        joint = (s + totals) / (2 * s + n) * (s + counts) / (s * cells + totals)
        self.posterior_ = joint[1] / joint.sum(axis=0)
        return self

    def _votes(self, X: Any) -> Array:
        return np.asarray((csr_array(self._neighbors.kneighbors_graph(X), dtype=np.int32) @ self._labels).toarray())

    def predict_proba(self, X: Any) -> Array:
        """The n x r probabilities of the labels. For classes, each row is scaled to sum to 1."""
        check_is_fitted(self)
        votes = self._votes(validate_data(self, X, accept_sparse="csr", reset=False, dtype=float))
        probabilities: Array = np.take_along_axis(self.posterior_, votes, axis=0)
        return probabilities if self._is_multilabel else probabilities / probabilities.sum(axis=1, keepdims=True)

    def predict(self, X: Any) -> Array:
        """The labels whose probability is above a half, coded as in ``fit``, or the likeliest class."""
        probabilities = self.predict_proba(X)
        if self._is_multilabel:
            return np.where(probabilities > 0.5, 1, self._absent)
        return np.asarray(self.classes_[probabilities.argmax(axis=1)])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.classifier_tags.multi_label = True
        return tags
