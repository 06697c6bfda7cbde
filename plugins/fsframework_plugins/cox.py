"""The loss for survival times."""

from copy import copy
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fsframework import Array, Data, Loss, slopes_kernel

_LEAST_LOG_RISK = -300.0  # beside the largest; it keeps the Hessian's ratios finite


@dataclass
class Cox(Loss):
    """The negative log partial likelihood of a proportional-hazards model, with Efron's rule for tied events.

    Efron's rule is Breslow's once each of the tied events is given their mean risk, and counts with their mean weight.
    Sums of risks are held as logs, so that no prediction overflows.
    """

    convex = True
    implies_task = "survival"
    joins_samples = True

    sets: Any = field(default=None, init=False, repr=False, compare=False)

    def for_data(self, data: Data) -> Loss:
        bound = copy(self)
        bound.sets = data.risk_sets
        return bound

    def value(self, predictions: Array, Y: Array) -> Array:
        sets, own = self.sets, predictions[self.sets.order, 0]
        log_at_risk = self._log_at_risk(predictions)
        return self._by_row(self._counts() * log_at_risk / sets.weights - sets.is_event * own)[:, 0]

    def gradient(self, predictions: Array, Y: Array) -> Array:
        return self._by_row(self._expected_events(predictions) - self.sets.is_event)

    def curvature(self, predictions: Array, Y: Array) -> Array:
        return self._by_row(self._expected_events(predictions))

    def hessian_product(self, predictions: Array, Y: Array, columns: Array) -> Array:
        from fsframework_plugins.cox_kernel import times_hessian

        sets = self.sets
        log_risks = predictions[sets.order, 0] + np.log(sets.weights)
        risks = np.exp(np.maximum(log_risks - log_risks.max(), _LEAST_LOG_RISK))
        return times_hessian(np.ascontiguousarray(columns), sets.order, sets.starts, sets.sizes, risks, self._counts())

    def compiled_slopes(self, Y: Array) -> tuple[slopes_kernel, Array]:
        from fsframework_plugins.loss_kernels import cox_slopes

        sets = self.sets
        places = [sets.order, sets.sizes.repeat(sets.sizes), sets.weights, self._counts(), sets.is_event]
        return cox_slopes, np.concatenate(places)

    def cvxpy_expression(self, predictions: Any, Y: Array) -> Any:
        import cvxpy

        sets, counts = self.sets, self._counts()
        own, values = predictions[sets.order, 0], [cvxpy.Constant(0.0)] * len(Y)
        for start, size in zip(sets.starts, sets.sizes, strict=True):
            for tied in range(size * sets.is_event[start]):
                shares, place = sets.weights[start:].copy(), start + tied
                shares[:size] *= 1 - tied / size
                log_at_risk = cvxpy.log_sum_exp(own[start:] + np.log(shares))
                values[sets.order[place]] = counts[place] / sets.weights[place] * log_at_risk - own[place]
        return cvxpy.hstack(values)

    def _counts(self) -> Array:
        """How much the sum of the risks counts at each row."""
        sets = self.sets
        return np.asarray((np.add.reduceat(sets.weights * sets.is_event, sets.starts) / sets.sizes).repeat(sets.sizes))

    def _log_at_risk(self, predictions: Array) -> Array:
        """The log of the sum of the risks at each row."""
        log_risks = predictions[self.sets.order, 0] + np.log(self.sets.weights)
        return np.asarray(np.logaddexp.accumulate(self._tied_log_means(log_risks)[::-1])[::-1])

    def _expected_events(self, predictions: Array) -> Array:
        counts = self._counts()
        log_counts = np.log(counts, out=np.full(len(counts), -np.inf), where=counts > 0)
        log_hazards = np.logaddexp.accumulate(log_counts - self._log_at_risk(predictions))
        return np.asarray(np.exp(predictions[self.sets.order, 0] + self._tied_log_means(log_hazards)))

    def _tied_log_means(self, logs: Array) -> Array:
        starts, sizes = self.sets.starts, self.sets.sizes
        return logs if len(starts) == len(logs) else (np.logaddexp.reduceat(logs, starts) - np.log(sizes)).repeat(sizes)

    def _by_row(self, in_order_of_time: Array) -> Array:
        column = np.empty((len(in_order_of_time), 1))
        column[self.sets.order, 0] = in_order_of_time
        return column
