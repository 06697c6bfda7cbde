"""Write result files whole or not at all, and never over an input."""

import os
import secrets
import shutil
from collections.abc import Iterable
from pathlib import Path

from fsframework.base.errors import InputError
from fsframework.base.safe_text import utf8


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path]) -> None:
    """Refuse, before any work, outputs that are inputs, that repeat or that cannot be written."""
    paths = [path for path in outputs if path is not None]
    sources = [source for source in inputs if source.exists()]
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError(f"Two outputs would both go to {paths[0]}.")
    for path in paths:
        if path.exists() and any(path.samefile(source) for source in sources):
            raise InputError(f"{path} is an input, and writing to it would destroy it. Choose another name.")
        if path.is_dir():
            raise InputError(f"Cannot write {path}: it is a folder.")
        if not path.resolve().parent.is_dir():
            raise InputError(f"Cannot write {path}: the folder {path.parent} does not exist.")


def write_atomically(path: Path, text: str) -> None:
    """Write UTF-8 text beside ``path`` and then rename it, so that a failure leaves any old file intact."""
    target = path.resolve()
    temporary = target.with_name(f".{secrets.token_hex(6)}.tmp")
    try:
        if path.exists() and not path.is_file():  # a pipe or a device must not be replaced
            path.write_bytes(utf8(text))
            return
        temporary.write_bytes(utf8(text))
        if target.exists():
            shutil.copymode(target, temporary)
        os.replace(temporary, target)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
    finally:
        if temporary.exists():
            temporary.unlink()
