"""Turn a file, gzipped or not, into lines of text."""

import gzip
import zlib
from pathlib import Path

from fsframework.base.errors import InputError
from fsframework.files import limits

_HELD_UNMEASURED = 1 << 26  # bytes
_NAME_ENCODING = "Save it as UTF-8, or name its encoding with --encoding (such as cp1252 or utf-16)."


def read_lines(path: Path, encoding: str) -> list[str]:
    try:
        text = _read_bytes(path).decode(encoding)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        codec = encoding.removesuffix("-sig")
        raise InputError(f"{path.name}, line {line} is not {codec} text. {_NAME_ENCODING}") from error
    except (LookupError, UnicodeError) as error:
        raise InputError(f"--encoding {encoding!r} is not a text encoding that fits {path.name}.") from error
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    # pandas ends a cell at a NUL without saying so.
    if (position := text.find("\0")) >= 0:
        line = text.count("\n", 0, position) + 1
        raise InputError(f"{path.name}, line {line} has a NUL character, so it is not text. {_NAME_ENCODING}")
    lines = text.split("\n")
    lines[0] = lines[0].removeprefix("\ufeff")
    return lines


def _read_bytes(path: Path) -> bytes:
    too_large = InputError(f"{path.name} holds more text than the limit of {limits.MAX_TEXT_BYTES:,} bytes.")
    if path.stat().st_size > limits.MAX_TEXT_BYTES:
        raise too_large
    if path.suffix.lower() != ".gz":
        return path.read_bytes()
    try:
        with gzip.open(path) as file:
            # A large text is measured first, piece by piece, so that one beyond the limit is never held.
            contents = file.read(_HELD_UNMEASURED)
            if file.seek(limits.MAX_TEXT_BYTES + 1) > limits.MAX_TEXT_BYTES:
                raise too_large
            if file.tell() == len(contents):
                return contents
            file.seek(0)
            return file.read()
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path.name} is truncated or is not a gzip file: {error}.") from error
