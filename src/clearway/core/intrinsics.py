"""Two processor instructions that Numba lacks. Each is plain Python when it is not compiled."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload

from clearway.core.compile import Array, Record


def atomic_add(counters: Array, index: int, amount: int) -> int:
    """Add to an int64 counter that other threads share, and return what it held."""
    held = int(counters[index])
    counters[index] += amount
    return held


def prefetch(record: Record) -> None:
    """Start to fetch a record from memory, for use a little later."""


def _type_atomic_add(typing_context: Any, counters: Any, index: Any, amount: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(counters)(context, builder, arguments[0]).data
        return builder.atomic_rmw("add", builder.gep(data, [arguments[1]]), arguments[2], "seq_cst")

    return types.int64(counters, types.int64, types.int64), generate


def _type_prefetch(typing_context: Any, record: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        hints = map(cgutils.int32_t, (0, 3, 1))  # to read, into every cache level, as data
        builder.call(function, [builder.bitcast(arguments[0], cgutils.voidptr_t), *hints])
        return context.get_dummy_value()

    return types.none(record), generate


_atomic_add, _prefetch = intrinsic(_type_atomic_add), intrinsic(_type_prefetch)
overload(atomic_add)(
    lambda counters, index, amount: lambda counters, index, amount: _atomic_add(counters, index, amount)
)
overload(prefetch)(lambda record: lambda record: _prefetch(record))
