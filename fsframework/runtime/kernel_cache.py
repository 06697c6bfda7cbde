"""Keep machine code on disk, and use it only if it is whole and was compiled from today's source.

numba's own cache looks only at the file that defines a kernel. It misses an edit to a helper or a constant in
another file, and it unpickles what it has stored before it checks anything.
"""

import hashlib
import os
import pickle
import secrets
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba

from fsframework.base import IMPORTED_AT
from fsframework.runtime import numba_internals

_OWN_PACKAGE = __name__.partition(".")[0]
_CHECKSUM_SIZE = hashlib.sha256().digest_size


def cache_on_disk(kernel: Any, function: Callable[..., Any]) -> None:
    """Let the kernel that was made from a function keep its machine code.

    A kernel outside a package, as in a script or a ``--plugin`` file, is not cached: nothing bounds what it may
    inline, and a later process may be unable to import its module.
    """
    packages = {_OWN_PACKAGE, _package_of(function)}
    packages |= {_package_of(value) for value in function.__globals__.values() if numba.extending.is_jitted(value)}
    if all(hasattr(sys.modules.get(package), "__path__") for package in packages):
        numba_internals.use_store(kernel, function, lambda stem: _KernelFiles(stem, sorted(packages)))


def _package_of(function: Callable[..., Any]) -> str:
    return str(function.__module__).partition(".")[0]


def _source_files(package: str) -> list[str]:
    files = []
    for root in sys.modules[package].__path__:
        for folder, subfolders, names in os.walk(root):
            subfolders[:] = [name for name in subfolders if name.isidentifier() and name != "__pycache__"]
            files += [os.path.join(folder, name) for name in names if name.endswith(".py")]
    return sorted(filter(os.path.isfile, files))


@cache
def _digest(package: str) -> bytes:
    digest = hashlib.sha256()
    for path in _source_files(package):
        digest.update(Path(path).read_bytes())
    return digest.digest()


class _KernelFiles:
    """One file for each signature of a kernel: a checksum of the source and the code, and then the pickled code."""

    def __init__(self, stem: Path, packages: list[str]) -> None:
        self._stem, self._packages = stem, packages

    def load(self, key: Any) -> Any:
        try:
            stored = self._path(key).read_bytes()
        except OSError:
            return None
        checksum, pickled = stored[:_CHECKSUM_SIZE], stored[_CHECKSUM_SIZE:]
        if checksum != self._checksum(pickled) or self._source_has_changed():
            return None
        stored_key, code = pickle.loads(pickled)
        return code if stored_key == key else None

    def save(self, key: Any, code: Any) -> None:
        if self._source_has_changed():
            return
        pickled = numba_internals.pickled((key, code))
        temporary = self._stem.with_name(f"{secrets.token_hex(8)}.tmp")
        try:
            temporary.write_bytes(self._checksum(pickled) + pickled)
            temporary.replace(self._path(key))
        finally:
            temporary.unlink(missing_ok=True)

    def _path(self, key: Any) -> Path:
        return Path(f"{self._stem}.{hashlib.sha256(repr(key).encode()).hexdigest()[:16]}.nbc")

    def _checksum(self, pickled: bytes) -> bytes:
        digests = [_digest(package) for package in self._packages]
        return hashlib.sha256(b"".join([numba.__version__.encode(), *digests, pickled])).digest()

    def _source_has_changed(self) -> bool:
        """After an edit under a running process, its modules may be a mix of the old source and the new."""
        files = [path for package in self._packages for path in _source_files(package)]
        return any(max(status.st_ctime, status.st_mtime) > IMPORTED_AT for status in map(os.stat, files))
