"""ML-kNN as a public scikit-learn classifier."""

from typing import Any, Self

import numpy as np

from fsframework.judging.mlknn import WeightedMLkNN
from fsframework.judging.neighbor_votes import Electorate


class MLkNN(WeightedMLkNN):
    """Predict each label from how many of the nearest training rows carry it, by Bayes' rule.

    Rows that tie for the last places among the neighbours share those places, so the order of the rows does not
    matter. A count can then lie between two whole numbers, and is divided between them.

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

    def fit(self, X: Any, y: Any) -> Self:  # type: ignore[override]
        """Learn from 0/1 or -1/+1 labels, dense or sparse, or from one class per row."""
        # scikit-learn takes sample weights for repeated rows, which would be their own neighbours.
        return super().fit(X, y)

    def __setstate__(self, state: dict[str, Any]) -> None:
        if (neighbors := state.pop("_neighbors", None)) is not None:  # as version 0.1.0 stored a fitted model
            labels = state.pop("_labels")
            state["_electorate"] = Electorate(neighbors._fit_X, labels, np.ones(labels.shape[0]), neighbors.n_neighbors)
        super().__setstate__(state)
