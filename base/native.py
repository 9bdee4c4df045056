"""Functions that run as machine code, in a process that imports no compiler once they are cached.

They are written in the part of Python that `translation.py` describes. `@native` marks one that
Python calls; the helpers that it calls need only annotations. Other threads run meanwhile,
unless a parameter is an `object`: the code gets that as its address, and may call Python's C API.
"""

# mypy: disable-error-code="empty-body"
import ctypes
import platform
from collections.abc import Callable
from functools import update_wrapper
from typing import Annotated, Any, TypeVar, cast

from kosumi.base import machine_code

Function = TypeVar("Function", bound=Callable[..., Any])

# Pointers: `p[i]` is an item, and `p[i:]` points to it. Nothing checks the bounds. Python passes a
# contiguous array, bytes or an address, and keeps the memory alive.
Bytes = Annotated[Any, "i8"]
Ints = Annotated[Any, "i32"]
Words = Annotated[Any, "i64"]
Floats = Annotated[Any, "double"]

_C_TYPES: dict[Any, Any] = {
    int: ctypes.c_int64,
    bool: ctypes.c_int64,
    float: ctypes.c_double,
    object: ctypes.py_object,
    None: None,
}
_IS_X86 = platform.machine().lower() in ("x86_64", "amd64")
_NO_BYTES: Any = ctypes.c_char * 0


def address(memory: Any) -> int:
    """Of a contiguous array, or any other buffer."""
    try:
        return ctypes.addressof(_NO_BYTES.from_buffer(memory))
    except TypeError:  # It is read-only.
        import numpy as np

        return int(np.frombuffer(memory, np.uint8).ctypes.data)


class _Pointer:
    @staticmethod
    def from_param(memory: Any) -> ctypes.c_void_p:
        return ctypes.c_void_p(memory if isinstance(memory, int) else address(memory))


def native(function: Function) -> Function:
    """Compile on the first call, unless the user's cache has the code."""
    loaded: Any = None

    def call(*arguments: Any) -> Any:
        nonlocal loaded
        loaded = loaded or _load(function)
        return loaded(*arguments)

    machine_code.checksum(function.__code__.co_filename)  # Of the very text that was imported.
    return cast(Function, update_wrapper(call, function))


def entry_of(function: Any) -> int:
    """The address of a `native` function's code, for `call_at`."""
    function = getattr(function, "__wrapped__", function)

    def translate() -> tuple[str, set[str]]:
        from kosumi.base.translation import Module

        module = Module()
        module.function(function, name=machine_code.ENTRY)
        return module.text(), module.files

    return machine_code.load(f"{function.__code__.co_filename} {function.__qualname__}", translate)


def _load(function: Callable[..., Any]) -> Any:
    types = dict(function.__annotations__)
    result = _C_TYPES[types.pop("return")]
    arguments: list[Any] = [_C_TYPES.get(type_, _Pointer) for type_ in types.values()]
    prototype = ctypes.PYFUNCTYPE if object in types.values() else ctypes.CFUNCTYPE
    return prototype(result, *arguments)(entry_of(function))


def intrinsic(*lines: str) -> Callable[[Function], Function]:
    """For a helper whose body is these lines of LLVM's language, with `%name` for a parameter."""

    def mark(function: Any) -> Any:
        function.llvm = lines
        return function

    return mark


@intrinsic("%x = bitcast i64 %word to double", "ret double %x")
def as_float(word: int) -> float: ...


@intrinsic("%word = bitcast double %x to i64", "ret i64 %word")
def as_word(x: float) -> int: ...


@intrinsic(
    "%item = getelementptr i64, ptr %words, i64 %index",
    "call void @llvm.prefetch.p0(ptr %item, i32 0, i32 3, i32 1)",
    "ret void",
)
def prefetch(words: Words, index: int) -> None:
    """Start to bring a word into the cache. Any address is safe."""


@intrinsic("%n = call i64 @llvm.cttz.i64(i64 %word, i1 0)", "ret i64 %n")
def trailing_zeros(word: int) -> int: ...


@intrinsic("%n = call i64 @llvm.ctlz.i64(i64 %word, i1 0)", "ret i64 %n")
def leading_zeros(word: int) -> int: ...


@intrinsic("%result = call i64 %code(ptr %argument)", "ret i64 %result")
def call_at(code: Words, argument: Words) -> int: ...


# For words that threads share. One that reads what another wrote sees all that it did before.


@intrinsic("%word = load atomic i64, ptr %place acquire, align 8", "ret i64 %word")
def read_shared(place: Words) -> int: ...


@intrinsic("store atomic i64 %word, ptr %place release, align 8", "ret void")
def write_shared(place: Words, word: int) -> None: ...


@intrinsic("%old = atomicrmw xchg ptr %place, i64 %word acq_rel", "ret i64 %old")
def exchange(place: Words, word: int) -> int: ...


@intrinsic("%old = atomicrmw add ptr %place, i64 %more monotonic", "ret i64 %old")
def add_shared(place: Words, more: int) -> int:
    """Returns the word that was there."""


@intrinsic(
    "%outcome = cmpxchg ptr %place, i64 0, i64 %word monotonic monotonic",
    "%held = extractvalue {i64, i1} %outcome, 0",
    "ret i64 %held",
)
def claim(place: Words, word: int) -> int:
    """The word that was there, or else 0, and then it is this one."""


@intrinsic(*["call void @llvm.x86.sse2.pause()"] * _IS_X86, "ret void")
def relax() -> None:
    """For a loop that waits: it leaves the core to the thread that shares it."""


@intrinsic("%old = cmpxchg volatile ptr %place, i8 0, i8 0 monotonic monotonic", "ret void")
def touch(place: Bytes) -> None:
    """Have the system provide the page, and change nothing that another thread writes there."""


# These take words as unsigned.


@intrinsic("%shifted = lshr i64 %word, %bits", "ret i64 %shifted")
def shift_right(word: int, bits: int) -> int: ...


@intrinsic("%quotient = udiv i64 %a, %b", "ret i64 %quotient")
def unsigned_quotient(a: int, b: int) -> int: ...


@intrinsic("%x = uitofp i64 %word to double", "ret double %x")
def unsigned_float(word: int) -> float: ...


@intrinsic(
    "%wide_a = zext i64 %a to i128",
    "%wide_b = zext i64 %b to i128",
    "%product = mul i128 %wide_a, %wide_b",
    "%high = lshr i128 %product, 64",
    "%word = trunc i128 %high to i64",
    "ret i64 %word",
)
def high_product(a: int, b: int) -> int: ...
