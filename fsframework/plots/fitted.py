"""Read what a plot needs from a fitted selector."""

from typing import Any

from fsframework.base.errors import InputError


def fitted_attribute(selector: Any, name: str) -> Any:
    """The attribute, or an error that says what is wrong with the selector."""
    if not hasattr(selector, name):
        raise InputError(
            f"The plot needs a fitted selector of fsframework, but this {type(selector).__name__} has no {name}. "
            "Call fit first, and take the selector out of a pipeline or a search."
        )
    return getattr(selector, name)
