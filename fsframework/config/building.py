"""Build validated term objects from names, tables and objects."""

from collections.abc import Mapping, Sequence
from copy import copy
from pathlib import Path
from typing import Any, get_args, get_origin

import numpy as np

from fsframework.base.errors import RecipeError, nearest_hint
from fsframework.config.parameters import checked_value, mentioned, parameter_defaults, parameter_types
from fsframework.config.registry import registry
from fsframework.terms.base import Term, class_name, term_name


def build_term[Kind: Term](base: type[Kind], given: Any, place: str, folder: Path | None = None) -> Kind:
    """A new term of the kind ``base``. The caller's own objects are copied, never changed.

    Parameters
    ----------
    given : str, dict or Term
        A registered name, a table of parameters with a ``name``, or an object.
    place : str
        Where ``given`` stands, for error messages.
    folder : Path, optional
        The folder that relative paths start from.
    """
    if isinstance(given, base):
        term = copy(given)
        for name, value in term.get_params(deep=False).items():
            set_parameter(term, name, value, place)
        return term
    table = {"name": given} if isinstance(given, str) else given
    if not isinstance(table, Mapping) or not isinstance(table.get("name"), str):
        what = f"the class {given.__name__}; call it to make one" if isinstance(given, type) else f"{given!r:.80}"
        raise RecipeError(f'{place}: a {base.kind} must be a name, a table with a "name" or an object, not {what}.')
    term_class: type[Kind] = registry.find(base.kind, table["name"], place)
    values = {key: _parameter(term_class, key, value, place, folder) for key, value in table.items() if key != "name"}
    defaults = parameter_defaults(term_class)
    for name, annotation in parameter_types(term_class).items():
        if name not in values and name not in defaults:
            raise RecipeError(f"{place}: the {base.kind} {table['name']!r} needs the parameter {name!r}.")
        if name not in values and mentioned(annotation, Term):
            values[name] = _parameter(term_class, name, defaults[name], place, None)
    term = term_class(**values)
    if table["name"] != class_name(term_class):
        vars(term)["_given_name"] = table["name"]
    return term


def build_terms[Kind: Term](base: type[Kind], given: Any, place: str, folder: Path | None = None) -> list[Kind]:
    """A list of terms. One term stands for a list of one."""
    if given is None or isinstance(given, str) or not isinstance(given, Sequence):
        given = [] if given is None else [given]
    return [build_term(base, item, f"{place}[{index}]", folder) for index, item in enumerate(given)]


def set_parameter(term: Term, name: str, value: Any, place: str) -> None:
    """Check a value and set it on a term."""
    object.__setattr__(term, name, _parameter(type(term), name, value, place, None))


def _parameter(term_class: type[Term], name: str, value: Any, place: str, folder: Path | None) -> Any:
    annotations = parameter_types(term_class)
    if name not in annotations:
        owner = class_name(term_class)
        hint = nearest_hint(str(name), annotations) or "It has none."
        raise RecipeError(f"{place}.{name}: the {term_class.kind} {owner!r} has no parameter {name!r}. {hint}")
    annotation = annotations[name]
    if (base := mentioned(annotation, Term)) is None:
        try:
            return checked_value(term_class, name, value, folder)
        except ValueError as error:
            raise RecipeError(f"{place}.{name}: {error}.") from None
    if get_origin(annotation) in (Sequence, list, tuple):
        return build_terms(base, value, f"{place}.{name}", folder)
    if value is None and type(None) in get_args(annotation):
        return None
    return build_term(base, value, f"{place}.{name}", folder)


def describe(value: Any) -> Any:
    """Terms as the plain tables that a recipe file would hold."""
    if isinstance(value, Term):
        parameters = value.get_params(deep=False).items()
        return {"name": term_name(value)} | {key: describe(inner) for key, inner in parameters if inner is not None}
    if isinstance(value, list | tuple):
        return [describe(item) for item in value]
    if isinstance(value, Mapping):
        return {str(key): describe(inner) for key, inner in value.items()}
    if isinstance(value, np.generic):
        return value.item()
    return (
        value if isinstance(value, str | int | float | None) else str(value) if isinstance(value, Path) else repr(value)
    )
