"""What all plugin classes share."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, fields
from numbers import Number
from pathlib import PurePath
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar

import numpy as np

from fsframework.base.aliases import Array
from fsframework.base.errors import PluginError, RecipeError, nearest_hint

if TYPE_CHECKING:
    from fsframework.data.training import Data

Method = TypeVar("Method", bound=Callable[..., Any])


def placeholder(method: Method) -> Method:
    """Mark a contract's method as one that a plugin has not defined."""
    method.is_placeholder = True  # type: ignore[attr-defined]
    return method


@dataclass
class Term:
    """A dataclass of parameters. Class variables state facts about it.

    Attributes
    ----------
    needs_classes : bool
        True if the term makes no sense for regression targets.
    """

    kind: ClassVar[str]
    needs_classes: ClassVar[bool] = False
    _formula: ClassVar[tuple[str, ...]] = ()  # the methods that say what the term is
    _shortcuts: ClassVar[tuple[str, ...]] = ()  # the facts that let a solver do without those methods

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        for fact in cls._shortcuts:
            if getattr(cls, fact) and cls.is_outdated(fact):
                setattr(cls, fact, False)

    @classmethod
    def is_outdated(cls, name: str) -> bool:
        """Whether a subclass has changed the formula since a method or fact was stated for it."""
        # A cvxpy form or convexity describes the value alone, and so outlives a new gradient or prox.
        is_of_value = name.startswith("cvxpy") or name == "convex"
        methods = [each for each in cls._formula if not (is_of_value and each.startswith(("gradient", "prox")))]
        for base in cls.__mro__:
            if name in vars(base):
                return False
            if any(method in vars(base) for method in methods):
                return True
        return False

    @property
    def is_built_in(self) -> bool:
        """Whether the class itself ships with fsframework, whose tests check it. A subclass does not."""
        return bool(vars(type(self)).get("_is_built_in"))

    @property
    def label(self) -> str:
        """The kind and name, as messages give them."""
        return f"{self.kind} {term_name(self)!r}"

    def refusals(self, data: Data) -> list[str]:
        """The reasons why this term cannot be used on the data."""
        if self.needs_classes and data.task == "regression":
            return [f"The {self.label} needs classes or labels, but the targets are real values."]
        return []

    def provides(self, method: str) -> bool:
        """Whether the plugin defines an optional method."""
        is_defined = hasattr(self, method) and not hasattr(getattr(self, method), "is_placeholder")
        return is_defined and not (method.startswith("cvxpy") and self.is_outdated(method))

    def missing(self, method: str) -> PluginError:
        """The error for a method that the plugin should have defined."""
        return PluginError(f"The {self.label} does not define {method}().")

    def identity(self, ignore: str = "") -> tuple[Any, ...]:
        """A key that is equal for terms of one class with the same fields.

        An object that holds anything beside its fields may depend on that, and so is equal only to itself.
        """
        names = [field.name for field in fields(self)]
        values = tuple(_key(getattr(self, name, None)) for name in names if name != ignore)
        holds_more = vars(self).keys() - {*names, "_given_name"}
        return type(self), values, _SameObject(self) if holds_more else None

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The parameters, as scikit-learn's ``clone`` and searches ask for them."""
        parameters = {field.name: getattr(self, field.name) for field in fields(self) if field.init}
        for name, value in list(parameters.items()):
            if deep and isinstance(value, Term):
                parameters.update({f"{name}__{key}": inner for key, inner in value.get_params().items()})
        return parameters

    def set_params(self, **parameters: Any) -> Self:
        """Set parameters in place. ``a__b`` sets ``b`` on the term held in ``a``."""
        for key in sorted(parameters, key=lambda key: key.count("__")):
            name, _, inner = key.partition("__")
            if key not in (valid := self.get_params()):
                raise RecipeError(f"The {self.label} has no parameter {key!r}. {nearest_hint(key, valid)}")
            if inner:
                getattr(self, name).set_params(**{inner: parameters[key]})
            else:
                setattr(self, name, parameters[key])
        return self


def checked_gradient(term: Term, gradient: Any, shape: tuple[int, ...]) -> Array:
    """What a term's ``gradient`` returned, if it is finite and has the right shape."""
    array = np.asarray(gradient, dtype=float)
    if array.shape != shape:
        raise PluginError(f"gradient() of the {term.label} returned shape {array.shape}, not {shape}.")
    if not np.isfinite(array.sum()):
        raise PluginError(f"gradient() of the {term.label} returned NaN or infinity.")
    return array


def term_name(term: Term) -> str:
    """The name by which a term was asked for, or else that of its class."""
    return str(vars(term).get("_given_name") or class_name(type(term)))


def walk(terms: Any) -> Iterator[Term]:
    """Every term in a term or a list of terms, nested ones included."""
    if isinstance(terms, Term):
        yield terms
        terms = list(terms.get_params(deep=False).values())
    if isinstance(terms, list | tuple):
        for item in terms:
            yield from walk(item)


def class_name(term_class: type[Term]) -> str:
    """The first name under which a class was registered, or else its name in Python."""
    return str(vars(term_class).get("registered_name", term_class.__name__))


@dataclass(frozen=True, eq=False)
class _SameObject:
    """A key that is equal only for the same object. Holding the object keeps its id from being reused."""

    value: Any

    def __hash__(self) -> int:
        return id(self.value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _SameObject) and other.value is self.value


def _key(value: Any) -> Hashable:
    if isinstance(value, Term):
        return value.identity()
    if isinstance(value, list | tuple) and len(value) < 64:
        return tuple(map(_key, value))
    # Other objects may hash by a part of their contents, or not at all.
    is_plain = isinstance(value, str | Number | PurePath | None)
    return (value, type(value).__name__) if is_plain else _SameObject(value)
