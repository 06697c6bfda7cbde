"""The nearest-neighbour classifier that judges selections."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

from fsframework.base.aliases import Array
from fsframework.judging.neighbor_votes import Electorate

_DOUBT = 0.1  # the probability that is spread over all classes, so that one wrong neighbour is not infinitely wrong


class NearestNeighbor(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """1-NN in which all of the nearest rows vote. A tied vote goes to the class with the most weight."""

    def fit(self, X: Any, y: Array, sample_weight: Array | None = None) -> Self:
        self.classes_ = np.unique(y)
        members, weights = y[:, None] == self.classes_, np.ones(len(y)) if sample_weight is None else sample_weight
        self._heaviest_first = np.argsort(-(weights @ members).round(9), kind="stable")
        self._electorate = Electorate(X, members, weights, 1)
        return self

    def predict_proba(self, X: Any) -> Array:
        return (1 - _DOUBT) * self._electorate.shares(X).round(12) + _DOUBT / len(self.classes_)

    def predict(self, X: Any) -> Array:
        winners = self.predict_proba(X)[:, self._heaviest_first].argmax(axis=1)
        return np.asarray(self.classes_[self._heaviest_first[winners]])
