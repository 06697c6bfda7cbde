"""Anderson extrapolation for the method of multipliers.

Where the entries of a row differ in whether they rest on a kink, no metric suits them all, and the rounds creep. They
are then nearly an affine map, which extrapolation with a long memory solves as GMRES would.
"""

from collections.abc import Sequence

import numpy as np

from fsframework.base.aliases import Array
from fsframework.solvers.fast.admm.split import Split
from fsframework.solvers.fast.anderson import History, extrapolate

_MEMORY, _LEAST_MEMORY, _MOST_REMEMBERED = 40, 6, 10_000_000  # rounds, rounds and numbers
_OF_X = 1e-2  # the share of its curvature with which a move of x counts beside those of the proxes' points
_SLACK = 3.0  # the move does not shrink in every round, so only a much longer one undoes an extrapolation


class Extrapolation:
    """The state is x and the point of each prox, each times the root of its metric. It lasts while those do."""

    def __init__(self, x: Array, kappa: Array, splits: Sequence[Split]) -> None:
        self._splits = splits
        self._roots = np.sqrt(np.concatenate([_OF_X * kappa, *(split.metric for split in splits)]))[:, None]
        self._ends = np.cumsum([len(x), *(len(split.metric) for split in splits)])[:-1]
        self._state = self._roots * np.concatenate([x, *(split.point for split in splits)])
        memory = int(np.clip(_MOST_REMEMBERED // self._state.size, _LEAST_MEMORY, _MEMORY))
        self._history = History.starting_at(self._state.ravel(), self._state.size, memory)

    def beyond(self, x: Array) -> list[Array]:
        """From the x of a plain round, a better x and then the point of each prox."""
        state = self._roots * np.concatenate([x, *(split.advanced(x) for split in self._splits)])
        move, self._state = state - self._state, state
        extrapolate(self._history, state.ravel(), float(np.vdot(move, move)), _SLACK, False)
        return np.split(state / self._roots, self._ends)
