"""What all plugin classes share."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, ClassVar, Self

from fsframework.errors import PluginError, RecipeError, nearest_hint

if TYPE_CHECKING:
    from fsframework.data.training import Data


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
        owner = next(base for base in type(self).__mro__ if method in vars(base))
        return not owner.__module__.startswith("fsframework.terms.") or "derived_methods" in vars(owner)

    def missing(self, method: str) -> PluginError:
        """The error for a method that the plugin should have defined."""
        return PluginError(f"The {self.label} does not define {method}().")

    def identity(self, ignore: str = "") -> tuple[Any, ...]:
        """A key that is equal for terms of one class with the same parameters."""
        return type(self), tuple((name, _key(value)) for name, value in vars(self).items() if name != ignore)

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


def term_name(term: Term) -> str:
    """The name under which a term's class is registered, or else the name of the class."""
    return str(vars(type(term)).get("registered_name", type(term).__name__))


@dataclass(frozen=True, eq=False)
class _SameObject:
    """A key for an unhashable parameter. Holding the object keeps its id from being reused."""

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
    return value if isinstance(value, Hashable) and not isinstance(value, tuple) else _SameObject(value)
