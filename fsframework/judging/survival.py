"""The model and the metric that judge a selection for survival."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator

from fsframework.base.aliases import Array
from fsframework.solving.functions import solve

_PAIRS_AT_ONCE = 1 << 22


class CoxModel(BaseEstimator):  # type: ignore[misc]
    """Proportional hazards with a slight ridge. It predicts the log of the risk."""

    def fit(self, X: Any, y: Array, sample_weight: Array | None = None) -> Self:
        self.coef_ = solve(X, y, loss="cox", sparsity="none", regularizers="ridge", sample_weight=sample_weight).weights
        return self

    def predict(self, X: Any) -> Array:
        return np.asarray(X @ self.coef_[:, 0])


def concordance(model: Any, X: Any, y: Array, sample_weight: Array | None = None) -> float:
    """Harrell's C: the chance that, of two rows, the one with the earlier event has the higher risk.

    A tie in risk counts half, and a pair counts by the product of its weights.
    """
    risks, time, is_event = model.predict(X), y["time"], y["event"]
    weights = np.ones(len(y)) if sample_weight is None else sample_weight
    agreeing = comparable = 0.0
    for events in np.array_split(np.flatnonzero(is_event)[:, None], 1 + len(y) ** 2 // _PAIRS_AT_ONCE):
        pairs = weights[events] * weights * ((time > time[events]) | ((time == time[events]) & ~is_event))
        agreeing += (pairs * (1 + np.sign(risks[events] - risks))).sum() / 2
        comparable += pairs.sum()
    return agreeing / comparable if comparable else np.nan
