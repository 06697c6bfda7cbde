"""Safeguarded Anderson extrapolation of a descent map."""

from collections.abc import Callable

import numpy as np

from fsframework.aliases import Array
from fsframework.runtime.compiling import compiled

_MEMORY = 6


def iterate(
    advance: Callable[[], tuple[float, float]],
    state: Array,
    size: int,
    tol: float,
    max_rounds: int,
    slack: float = 1e-14,
) -> float:
    """Repeat ``advance`` on ``state``, extrapolating in between, until its violation is within ``tol``.

    Parameters
    ----------
    advance : callable
        Updates the state in place, and returns the violation that it met and the value that it reached.
    state : ndarray
        The weights (``size`` of them), then quantities that are affine in the weights.
    slack : float
        How far, relative to the best value so far, a round may rise before its extrapolation is undone.

    Returns
    -------
    float
        The last violation. The state is one that ``advance`` produced, so it is feasible and its zeros are exact.
    """
    states, moves = np.empty((_MEMORY, len(state))), np.empty((_MEMORY, size))
    products = np.empty((_MEMORY, _MEMORY))
    count, best, violation = 0, np.inf, np.inf
    for _ in range(max_rounds):
        moves[count % _MEMORY] = state[:size]
        met, value = advance()
        if count > 1 and not value <= best + slack * abs(best):
            state[:] = states[(count - 1) % _MEMORY]
            count = 0
            continue
        violation, best = met, min(value, best) if count else value
        if violation <= tol:
            return violation
        _extrapolate(state, states, moves, products, count)
        count += 1
    if count:
        state[:] = states[(count - 1) % _MEMORY]
    return violation


@compiled
def _extrapolate(state: Array, states: Array, moves: Array, products: Array, count: int) -> None:
    """Record the newest state and move, and form the affine combination of states whose move is least."""
    memory, size = moves.shape
    newest, used = count % memory, min(count + 1, memory)
    for i in range(size):
        moves[newest, i] = state[i] - moves[newest, i]
    for i in range(len(state)):
        states[newest, i] = state[i]
    for a in range(used):
        total = 0.0
        for i in range(size):
            total += moves[a, i] * moves[newest, i]
        products[a, newest] = products[newest, a] = total
    # Solve products @ mix = 1 by elimination. The raised diagonal keeps every pivot positive.
    system = np.empty((used, used + 1))
    for a in range(used):
        for b in range(used):
            system[a, b] = products[a, b]
        system[a, a] = products[a, a] * (1 + 1e-9) + 1e-300
        system[a, used] = 1.0
    for a in range(used):
        for b in range(used):
            if b != a:
                factor = system[b, a] / system[a, a]
                for c in range(a, used + 1):
                    system[b, c] -= factor * system[a, c]
    total = 0.0
    for a in range(used):
        total += system[a, used] / system[a, a]
    if 0.0 < total < np.inf:
        for a in range(used):
            if a != newest:
                mix = system[a, used] / system[a, a] / total
                for i in range(len(state)):
                    state[i] += mix * (states[a, i] - states[newest, i])
