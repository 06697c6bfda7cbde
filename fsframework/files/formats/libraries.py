"""Turn the failures of the formats' own libraries into plain errors."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

from fsframework.base.errors import InputError


def optional(module: str, extra: str, path: Path) -> Any:
    """Import a library that only an extra installs."""
    try:
        return import_module(module)
    except ImportError as error:
        package = module.partition(".")[0]
        raise InputError(
            f"Reading {path.name} needs {package} ({error}). Install it with: pip install {package} "
            f'(or, in a clone of fsframework: pip install ".[{extra}]")'
        ) from error


@contextmanager
def guarded(path: Path, kind: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except InputError, MemoryError, PermissionError, FileNotFoundError:
        raise
    # The libraries raise dozens of kinds of error for damaged files.
    except Exception as error:
        cause = " ".join(str(error).split())[:200]
        raise InputError(f"{path.name} is truncated, damaged or not {kind} ({cause}).") from error
