"""Load a term's class from a selector's pickle, whichever release stored it."""

import io
import pickle
from importlib import import_module
from typing import Any

_PUBLIC_MODULES = ("fsframework", "fsframework.extend")


class _Unpickler(pickle.Unpickler):
    """A pickle names the module that defined a base class. That module may move, but the public name stays."""

    def find_class(self, module: str, name: str) -> Any:
        try:
            return super().find_class(module, name)
        except (ImportError, AttributeError):
            for public in map(import_module, _PUBLIC_MODULES if module.startswith("fsframework.") else ()):
                if hasattr(public, name):
                    return getattr(public, name)
            raise


def load_class(pickled: bytes) -> Any:
    return _Unpickler(io.BytesIO(pickled)).load()
