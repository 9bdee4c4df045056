"""Loads and stores by address, for compiled code only.

The executor is one function that serves any number of tables, so it reaches them through
addresses. Python owns every array, and keeps it alive while its address is in use.
"""

import ctypes
from array import array
from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from kosumi.base.jit import Array

WORD = 8
_NO_BYTES: Any = ctypes.c_char * 0


def address(values: Array) -> int:
    """Of a contiguous array. Every table of a small run calls this, so the quick way matters."""
    return ctypes.addressof(_NO_BYTES.from_buffer(values))


def fields(words: list[int]) -> tuple["array[int]", int]:
    """Words that both Python and compiled code read one at a time, and their address."""
    stored = array("q", words)
    return stored, stored.buffer_info()[0]


def _element(builder: Any, bits: int, base: Any, index: Any) -> Any:
    return builder.gep(builder.inttoptr(base, ir.IntType(bits).as_pointer()), [index])


def _loader(bits: int) -> Callable[[int, int], int]:
    def load(_: Any, base: Any, index: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return builder.sext(builder.load(_element(builder, bits, *arguments)), ir.IntType(64))

        return types.int64(types.int64, types.int64), generate

    return cast(Callable[[int, int], int], intrinsic(load))


def _storer(bits: int) -> Callable[[int, int, int], None]:
    def store(_: Any, base: Any, index: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
            narrowed = builder.trunc(arguments[2], ir.IntType(bits))
            builder.store(narrowed, _element(builder, bits, *arguments[:2]))

        return types.void(types.int64, types.int64, types.int64), generate

    return cast(Callable[[int, int, int], None], intrinsic(store))


def _prefetch(_: Any, base: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer, flag = _element(builder, 64, *arguments), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer.type, flag, flag, flag])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [pointer, flag(0), flag(3), flag(1)])

    return types.void(types.int64, types.int64), generate


def _reinterpreter(source: Any, target: Any) -> Any:
    def reinterpret(_: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return builder.bitcast(arguments[0], context.get_value_type(target))

        return target(source), generate

    return intrinsic(reinterpret)


get, put = _loader(64), _storer(64)
get32, put32 = _loader(32), _storer(32)
prefetch: Callable[[int, int], None] = intrinsic(_prefetch)
as_float: Callable[[int], float] = _reinterpreter(types.int64, types.float64)
as_word: Callable[[float], int] = _reinterpreter(types.float64, types.int64)
