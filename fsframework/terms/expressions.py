"""Look inside a term's cvxpy expression."""

from collections.abc import Iterator
from typing import Any

import cvxpy

_SLACK = 1e-8  # cvxpy's own is 1e-3


def nodes(expression: Any) -> Iterator[Any]:
    """The expression, and all expressions and constraints inside it."""
    yield expression
    for argument in expression.args:
        yield from nodes(argument)


def indicators(expression: Any) -> list[Any]:
    return [node for node in nodes(expression) if isinstance(node, cvxpy.transforms.indicator)]


def strict_value(expression: Any) -> Any:
    """The value, which is infinite if a constraint inside it is broken by more than Clarabel's errors."""
    for indicator in indicators(expression):
        indicator.err_tol = _SLACK
    return expression.value
