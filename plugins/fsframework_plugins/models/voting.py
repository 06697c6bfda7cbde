"""Blend a model's weights with a scorer's opinion, in one step of an elimination."""

from dataclasses import dataclass, field

import numpy as np

from fsframework import Array, Data, Scorer
from fsframework.extend import Objective

_FLOOR = 0.15  # a quantile


@dataclass
class Vote:
    """The parameters are those of `Elimination`. ``working`` is the scorer's data, and ``factor`` that on the ridge."""

    objective: Objective
    working: Data
    scorer: Scorer | None
    scorer_below: int
    scorer_again: float
    model_weight: float
    factor: float
    _opinions: Array = field(init=False)
    _n_when_asked: float = field(default=np.inf, init=False)

    def importance(self, live: Array, rows: Array, norms: Array) -> Array:
        """Of the live rows, in units of their mean size. ``rows`` are those and then the model's other rows."""
        objective, importance = self.objective, norms**2
        if self.scorer is not None and len(live) <= self.scorer_below:
            # kappa |w|^2 / 2 is on the scale of the objective, so the model counts for more as rows are added.
            importance *= self.model_weight * objective.fit.kappa[live] / 2
            # Two powers undo the shrinking by a stronger ridge. The third is because features that are independent
            # given the targets leave a model of distances little to find.
            importance *= ((1 + self.factor) / 2) ** 3
            importance += self._opinion(self.scorer, live, rows)
        if objective.sparsity.vanishes and objective.penalty_weights is not None:
            penalties = np.where(objective.row_weights[live] > 0, objective.row_weights[live], 1.0) ** 2
            importance = np.where(importance > 0, importance / penalties, importance * penalties)
        return np.asarray(importance / (np.abs(importance).mean() or 1.0))

    def _opinion(self, scorer: Scorer, live: Array, rows: Array) -> Array:
        """The scores times the number of survivors, among which a kernel divides its distances."""
        working = self.working
        if len(rows) <= self.scorer_again * self._n_when_asked:
            if scorer.is_outdated("score_among"):
                scores = scorer.scores(working)[live]
            else:
                scores = scorer.score_among(scorer.prepared(working), rows)[: len(live)]
            self._opinions, self._n_when_asked = np.zeros(working.n_features), len(rows)
            self._opinions[live] = scores * (len(live) if working.blocks is None else working.blocks.parts[live].sum())
        # A feature that dominates the others can get a very low slope, which must not outvote the model.
        return _floored(self._opinions[live], working, live)


def _floored(opinion: Array, data: Data, live: Array) -> Array:
    """With the lowest values raised to one level. A category's levels share its value, and count as one."""
    if data.blocks is None:
        return np.asarray(np.maximum(opinion, _quantile(opinion)))
    to_feature = data.blocks.shares[live] / data.blocks.parts[live]
    firsts = np.unique(data.blocks.feature_keys(live), return_index=True)[1]
    return np.asarray(np.maximum(opinion, _quantile((opinion * to_feature)[firsts]) / to_feature))


def _quantile(values: Array) -> float:
    """``np.quantile(values, _FLOOR)``, in a tenth of its time on short arrays."""
    return float(np.interp(_FLOOR * (len(values) - 1), np.arange(len(values)), np.sort(values)))
