"""The cvxpy atoms whose size grows with the square of their argument's, and so can exhaust Clarabel."""

from typing import Any

import cvxpy

# The sizes at which Clarabel takes about two seconds.
_SEMIDEFINITE_SIDE, _SORTED_ENTRIES = 55, 200


def burden(expression: Any) -> float:
    """The size of the largest such atom, as a multiple of what Clarabel solves in a few seconds."""
    if expression.is_constant():
        return 0.0
    own, arguments = 0.0, expression.args
    if isinstance(expression, tuple(cvxpy.atoms.PSD_ATOMS)):
        shape = arguments[0].shape
        is_embedded = isinstance(expression, cvxpy.normNuc | cvxpy.sigma_max)  # in a square matrix of both sides
        own = (sum(shape) if is_embedded else max(shape, default=1)) / _SEMIDEFINITE_SIDE
    elif isinstance(expression, cvxpy.dotsort):
        n_steps = len(set(arguments[1].value.ravel().tolist()))
        own = (arguments[0].size * n_steps) ** 0.5 / _SORTED_ENTRIES
    return float(max([own, *map(burden, arguments)]))
