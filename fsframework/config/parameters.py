"""Read a term's parameters from its annotations, and check values against them."""

import inspect
import math
from dataclasses import MISSING, fields
from functools import lru_cache
from pathlib import Path
from typing import Any, ClassVar, TypeAliasType, cast, get_args, get_origin, get_type_hints

import numpy as np

from fsframework.base.errors import PluginError
from fsframework.terms.base import Term


def parameter_types(term_class: type[Term]) -> dict[str, Any]:
    """The annotation of each parameter. The result stays on the class, and so travels in its pickle."""
    if "_parameter_types" not in vars(term_class):
        names = [field.name for field in fields(term_class) if field.init]
        try:
            hints = get_type_hints(term_class, include_extras=True)
        except NameError:  # annotations that name a function's local types
            hints = {field.name: Any if isinstance(field.type, str) else field.type for field in fields(term_class)}
        if "__dataclass_fields__" not in vars(term_class):
            own = [name for name in inspect.get_annotations(term_class) if get_origin(hints.get(name)) is not ClassVar]
            if own:
                raise PluginError(
                    f"{term_class.__name__} declares the parameter {own[0]!r}, so it needs @dataclass (below "
                    "@register)."
                )
        term_class._parameter_types = {name: _unaliased(hints[name]) for name in names}  # type: ignore[attr-defined]
    return vars(term_class)["_parameter_types"]  # type: ignore[no-any-return]


def _unaliased(annotation: Any) -> Any:
    """What a name from a ``type`` statement stands for."""
    return _unaliased(annotation.__value__) if isinstance(annotation, TypeAliasType) else annotation


def parameter_defaults(term_class: type[Term]) -> dict[str, Any]:
    """The default of each parameter that has one."""
    # A class that has been through a pickle holds copies of MISSING, so its type is what identifies it.
    absent = type(MISSING)
    return {
        field.name: field.default_factory() if callable(field.default_factory) else field.default
        for field in fields(term_class)
        if field.init and (callable(field.default_factory) or not isinstance(field.default, absent))
    }


def mentioned(annotation: Any, base: type) -> Any:
    """The first subclass of ``base`` anywhere in an annotation, or None."""
    annotation = _unaliased(annotation)
    if get_origin(annotation) is None and isinstance(annotation, type):
        return annotation if issubclass(annotation, base) else None
    return next(filter(None, (mentioned(part, base) for part in get_args(annotation))), None)


@lru_cache(maxsize=1024)
def _adapter(term_class: Any, name: str) -> Any:
    from pydantic import ConfigDict, PydanticUserError, TypeAdapter

    annotation = parameter_types(term_class)[name]
    try:
        return TypeAdapter(annotation, config=ConfigDict(arbitrary_types_allowed=True))
    except PydanticUserError:  # dataclasses and models bring their own configuration
        return TypeAdapter(annotation)


def checked_value(term_class: type[Term], name: str, value: Any, folder: Path | None) -> Any:
    """Convert a parameter's value to its annotated type, or raise a ValueError that says what is wanted.

    A relative path is taken from ``folder``, the place of the recipe file.
    """
    from pydantic import ValidationError

    annotation = parameter_types(term_class)[name]
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float) and not math.isfinite(value):
        raise ValueError(f"must be a finite number, not {value}")
    if isinstance(value, str | Path) and mentioned(annotation, Path):
        value = (folder or Path()) / value
    try:
        # Strictness keeps true from passing as 1. Containers stay lax, because TOML has only lists.
        return _adapter(cast(Any, term_class), name).validate_python(value, strict=np.isscalar(value))
    except ValidationError as error:
        wanted = error.errors()[0]["msg"].removeprefix("Input ")
        raise ValueError(f"{wanted}, not {value!r:.60}") from None
