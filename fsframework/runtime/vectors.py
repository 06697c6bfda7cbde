"""Short vectors that compiled kernels hold in registers.

numba vectorises long loops only. These serve the loop that it cannot: the one across the few columns of W, which
kernels walk `lanes` entries at a time. `load` and `store` need rows that are padded. `load_within` and
`store_within` take any rows, but some machines run them lane by lane, so keep them out of innermost loops.
Indices are not checked.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types

from fsframework.runtime.numba_internals import CPU_FEATURES, array_fields, call_llvm, entry_pointer

_intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = extending.intrinsic

_BITS = 512 if "+avx512f" in CPU_FEATURES else 256  # LLVM splits a vector that is too wide for the machine


class _Vector(types.Type):  # type: ignore[misc]
    """One register of floats. ``+``, ``-`` and ``*`` act lane by lane, and their right side may be a number."""

    def __init__(self, dtype: Any) -> None:
        self.dtype, self.lanes = dtype, _BITS // dtype.bitwidth
        self.suffix = f"v{self.lanes}f{dtype.bitwidth}"
        super().__init__(self.suffix)


@extending.register_model(_Vector)
class _VectorModel(extending.models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: _Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(manager.lookup(vector.dtype).get_value_type(), vector.lanes))


def _pointer(context: Any, builder: Any, kinds: Any, arguments: Any) -> Any:
    first = entry_pointer(context, builder, kinds, arguments)
    return builder.bitcast(first, context.get_value_type(_Vector(kinds[0].dtype)).as_pointer())


@_intrinsic
def lanes(_: Any, rows: Any) -> Any:
    """How many entries of an array one vector holds."""
    return types.intp(rows), lambda context, *_: context.get_constant(types.intp, _Vector(rows.dtype).lanes)


@_intrinsic
def zero(_: Any, rows: Any) -> Any:
    """A vector of zeros with an array's type."""
    vector = _Vector(rows.dtype)
    return vector(rows), lambda context, *_: ir.Constant(context.get_value_type(vector), None)


@_intrinsic
def load(_: Any, rows: Any, index: Any) -> Any:
    """The vector that starts at ``rows[index]``."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_pointer(context, builder, signature.args, arguments), align=1)

    return (_Vector(rows.dtype)(rows, index), generate) if rows.layout == "C" else None


@_intrinsic
def store(_: Any, rows: Any, index: Any, vector: Any) -> Any:
    """The reverse of `load`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _pointer(context, builder, signature.args, arguments), align=1)

    return (types.void(rows, index, vector), generate) if rows.layout == "C" else None


def _mask(context: Any, builder: Any, kinds: Any, arguments: Any) -> Any:
    """Which lanes of the vector at ``rows[j, c]`` lie within row j."""
    width = builder.extract_value(array_fields(context, builder, kinds[0], arguments[0]).shape, 1)
    column = context.cast(builder, builder.extract_value(arguments[1], 1), kinds[1][1], types.intp)
    count = _Vector(kinds[0].dtype).lanes
    numbers = ir.Constant(ir.VectorType(width.type, count), list(range(count)))
    return builder.icmp_signed("<", numbers, _spread(builder, builder.sub(width, column), count))


def _spread(builder: Any, number: Any, count: int) -> Any:
    one = builder.insert_element(ir.Constant(ir.VectorType(number.type, count), None), number, ir.IntType(32)(0))
    return builder.shuffle_vector(one, one, ir.Constant(ir.VectorType(ir.IntType(32), count), None))


@_intrinsic
def load_within(_: Any, rows: Any, index: Any) -> Any:
    """`load` for rows that are not padded: lanes beyond the row are zero."""
    vector = _Vector(rows.dtype)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind, given = context.get_value_type(vector), (context, builder, signature.args, arguments)
        operands = _pointer(*given), ir.IntType(32)(1), _mask(*given), ir.Constant(kind, None)
        return call_llvm(builder, f"llvm.masked.load.{vector.suffix}.p0", kind, operands)

    return (vector(rows, index), generate) if rows.layout == "C" else None


@_intrinsic
def store_within(_: Any, rows: Any, index: Any, vector: Any) -> Any:
    """The reverse of `load_within`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        given = context, builder, signature.args, arguments
        operands = arguments[2], _pointer(*given), ir.IntType(32)(1), _mask(*given)
        call_llvm(builder, f"llvm.masked.store.{vector.suffix}.p0", ir.VoidType(), operands)

    return (types.void(rows, index, vector), generate) if rows.layout == "C" else None


@_intrinsic
def total(_: Any, vector: Any) -> Any:
    """The sum of the lanes."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        sums, half = arguments[0], vector.lanes
        while half := half // 2:
            swapped = ir.Constant(ir.VectorType(ir.IntType(32), vector.lanes), [k ^ half for k in range(vector.lanes)])
            sums = builder.fadd(sums, builder.shuffle_vector(sums, sums, swapped))
        return builder.extract_element(sums, ir.IntType(32)(0))

    return vector.dtype(vector), generate


def _define(function: Any, emit: Callable[..., Any]) -> None:
    """Let a function of two numbers take a vector, and a vector or a number."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (first, second), (vector, kind) = arguments, signature.args
        if kind != vector:
            second = _spread(builder, context.cast(builder, second, kind, vector.dtype), vector.lanes)
        return emit(builder, first, second, vector.suffix)

    extending.type_callable(function)(lambda _: lambda left, right: left if isinstance(left, _Vector) else None)
    extending.lower_builtin(function, _Vector, types.Any)(generate)


_define(operator.add, lambda builder, a, b, _: builder.fadd(a, b, flags=["contract"]))
_define(operator.sub, lambda builder, a, b, _: builder.fsub(a, b, flags=["contract"]))
_define(operator.mul, lambda builder, a, b, _: builder.fmul(a, b, flags=["contract"]))
_define(max, lambda builder, a, b, _: builder.select(builder.fcmp_ordered("<", a, b), b, a))
_define(math.copysign, lambda builder, a, b, suffix: call_llvm(builder, f"llvm.copysign.{suffix}", a.type, (a, b)))
