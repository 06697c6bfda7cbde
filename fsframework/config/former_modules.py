"""Let pickles find the public classes and functions whose modules have moved since a release.

A pickle names the module that defined a thing, as a stored stage does for its base class. Only the public name stays.
"""

from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_PUBLIC_MODULES = ("fsframework", "fsframework.extend")
_FORMER_MODULES = (
    "fsframework.data.matrix",
    "fsframework.errors",
    "fsframework.objective",
    "fsframework.penalty_weights",
    "fsframework.pipeline",
    "fsframework.terms.solver",
    "fsframework.terms.stage",
)


class FormerModules:
    """An importer for `sys.meta_path`, which makes each former module a view of the public names."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in _FORMER_MODULES else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        """Leave that to Python."""

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = _public


def _public(name: str) -> Any:
    for module in map(import_module, _PUBLIC_MODULES):
        if name in module.__all__:
            return getattr(module, name)
    raise AttributeError(f"fsframework has no public name {name!r}.")
