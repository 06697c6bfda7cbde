"""Every use of a part of numba that is not documented.

pyproject.toml holds numba below the first version that this file has not been tested with, and ruff keeps
``numba.core`` out of all other files.
"""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol

from llvmlite import ir
from numba import config, types
from numba.core import caching, ccallback, cgutils, codegen, event, serialize

WITHOUT_REFERENCE_COUNTS = {"_nrt": False}  # an option of numba's decorators
CPU_FEATURES: str = codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES


# The cache


class Store(Protocol):
    """Keeps one kernel's machine code, by signature and processor."""

    def load(self, key: Any) -> Any: ...

    def save(self, key: Any, code: Any) -> None: ...


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any], make_store: Callable[[Path], Store]) -> None:
        super().__init__(function)
        self._cache_file = make_store(Path(self.cache_path, self._impl.filename_base))

    def save_overload(self, signature: Any, code: Any) -> None:
        with suppress(OSError):  # a full disk only costs the next process a compilation
            super().save_overload(signature, code)


def use_store(kernel: Any, function: Callable[..., Any], make_store: Callable[[Path], Store]) -> None:
    """Let a kernel load and save through a store of ours, which gets the stem of numba's own file names."""
    with suppress(RuntimeError):  # numba has found no folder that it can write to
        kernel._cache = _Cache(function, make_store)


def pickled(code: Any) -> bytes:
    """Machine code holds objects that only numba's pickler can write."""
    return bytes(serialize.dumps(code))


def uncompiled_c_function(function: Callable[..., Any], signature: Any, **options: Any) -> Any:
    """What ``numba.cfunc`` makes, before its ``compile()`` has looked into the cache."""
    return ccallback.CFunc(function, (signature.args, signature.return_type), locals={}, options=options)


def on_compiling(notify: Callable[[Callable[..., Any]], None]) -> None:
    """Call ``notify`` with each function that numba starts to compile."""

    class Listener(event.Listener):  # type: ignore[misc]
        def on_start(self, happening: Any) -> None:
            notify(happening.data["dispatcher"].py_func)

        def on_end(self, happening: Any) -> None:
            pass

    event.register("numba:compile", Listener())


# Generating code


def array_fields(context: Any, builder: Any, kind: Any, array: Any) -> Any:
    """The ``data``, ``nitems`` and ``shape`` of an array argument."""
    return context.make_array(kind)(context, builder, array)


def entry_pointer(context: Any, builder: Any, kinds: Any, arguments: Any) -> Any:
    """The address of ``array[index]``, for those two arguments. The array has one or two dimensions."""
    if kinds[0].ndim == 1:
        index = [context.cast(builder, arguments[1], kinds[1], types.intp)]
    else:
        pair = context.cast(builder, arguments[1], kinds[1], types.UniTuple(types.intp, 2))
        index = cgutils.unpack_tuple(builder, pair)
    array = array_fields(context, builder, kinds[0], arguments[0])
    return cgutils.get_item_pointer(context, builder, kinds[0], array, index)


def call_llvm(builder: Any, name: str, result: Any, arguments: Any) -> Any:
    """Call one of LLVM's own functions."""
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)
