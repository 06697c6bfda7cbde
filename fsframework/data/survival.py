"""Times to an event, some of which are censored."""

import re
from typing import NamedTuple

import numpy as np

from fsframework.base.aliases import Array
from fsframework.base.errors import InputError


class RiskSets(NamedTuple):
    """The rows by rising time, with events before the rows that are censored at the same time.

    The rows at risk at an event are then those from its block on. A block is the events of one time, or a censored row.

    Attributes
    ----------
    order : ndarray
        Row positions. The other fields follow this order.
    is_event, weights : ndarray of shape (n,)
    starts, sizes : ndarray
        Of each block.
    """

    order: Array
    is_event: Array
    weights: Array
    starts: Array
    sizes: Array

    @classmethod
    def of(cls, time: Array, is_event: Array, weights: Array | None) -> RiskSets:
        order = np.lexsort([~is_event, time])
        time, is_event = time[order], is_event[order]
        starts = np.flatnonzero(np.r_[True, (np.diff(time) > 0) | ~is_event[1:]])
        weights = np.ones(len(time)) if weights is None else weights[order]
        return cls(order, is_event, weights, starts, np.diff(starts, append=len(time)))

    def residuals(self) -> Array:
        """Each row's event, less its cumulative hazard by Nelson and Aalen, as a column in the rows' own order."""
        at_risk = self.weights[::-1].cumsum()[::-1][self.starts]
        hazards = np.add.reduceat(self.weights * self.is_event, self.starts) / at_risk
        residuals = np.empty((len(self.order), 1))
        residuals[self.order, 0] = self.is_event - hazards.cumsum().repeat(self.sizes)
        return residuals


def refuse_a_censoring_flag(name: str) -> None:
    """Taken for the event, it would turn the analysis round."""
    if re.fullmatch(r"(is[ _.]?)?censored", name, re.IGNORECASE):
        raise InputError(
            f"The event must be 1 where it happened, but {name!r} sounds like the opposite. Invert or rename it."
        )


def time_and_event(values: Array) -> tuple[Array, Array]:
    """From scikit-survival's structured array, or from the two columns time and event."""
    if fields := values.dtype.names:
        events = [name for name in fields if values.dtype[name].kind == "b" or name.lower() == "event"]
        if len(fields) != 2 or len(events) != 1:
            raise InputError(f"A structured y needs two fields, a boolean event and a time, not {values.dtype}.")
        refuse_a_censoring_flag(events[0])
        values = np.column_stack([values[name] for name in sorted(fields, key=events.__contains__)])
    if values.ndim != 2 or values.shape[1] != 2 or values.dtype.kind not in "biuf":
        raise InputError("A survival target is two columns of numbers: the time, and then the event as 0 or 1.")
    time, event = values.astype(float).T
    for is_wrong, fault in (
        (~np.isfinite(time), "The time is missing or infinite"),
        (time < 0, "The time is negative"),
        (~np.isin(event, (0, 1)), "The event, which is the second column, is neither 0 (censored) nor 1"),
    ):
        if is_wrong.any():
            row = is_wrong.argmax()
            raise InputError(f"{fault} in row {row} (counting from 0): time {time[row]:g}, event {event[row]:g}.")
    if not event.any():
        raise InputError("y has no event: every time is censored.")
    return np.ascontiguousarray(time), event > 0
