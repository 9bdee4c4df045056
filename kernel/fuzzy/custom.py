"""Operators that a file only names, bound to Python functions that compiled code calls back.

An operator's code is its place in a list of `names.py`, or for a custom one the address of a C
function from two floats to one.
"""

import ctypes
import math
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from kosumi.base.codes import Code
from kosumi.base.errors import Place, error
from kosumi.base.jit import Array

LEAST_ADDRESS = 4096
Functions = Mapping[str, Callable[..., float]]
_C_FUNCTION = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_double, ctypes.c_double)


def _call_back(_: Any, address: Any, first: Any, second: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(ir.DoubleType(), [ir.DoubleType()] * 2)
        return builder.call(builder.inttoptr(arguments[0], kind.as_pointer()), arguments[1:])

    return types.float64(types.int64, types.float64, types.float64), generate


call_back: Callable[[int, float, float], float] = intrinsic(_call_back)


def floats_at(address: float, count: int) -> Array:
    """A copy of an array whose address compiled code gave to a callback."""
    return np.array((ctypes.c_double * count).from_address(int(address)))


class Bindings:
    """Must outlive every array that holds one of its codes."""

    def __init__(self, functions: Functions | None = None) -> None:
        self.functions = functions or {}
        self._callbacks: dict[object, Any] = {}
        self._failure = threading.local()

    def function(self, name: str, place: Place) -> Callable[..., float]:
        if name not in self.functions:
            hint = f"bind it from Python: load_fml(path, custom={{'{name}': function}})"
            cause = f"the file names '{name}' and does not say what it does"
            raise error(Code.BAD_FUZZY_SYSTEM, place, cause, hint)
        return self.functions[name]

    def code(self, name: str, standard: Sequence[str], place: Place, arity: int = 2) -> int:
        if name in standard:
            return standard.index(name)
        function = self.function(name, place)
        return self.address((name, arity), lambda *values: function(*values[:arity]))

    def address(self, key: object, function: Callable[[float, float], float]) -> int:
        def guarded(first: float, second: float) -> float:
            try:
                return float(function(first, second))
            except BaseException as problem:  # It cannot unwind through compiled code.
                self._failure.__dict__.setdefault("problem", problem)
                return math.nan

        callback = self._callbacks.setdefault(key, _C_FUNCTION(guarded))
        return ctypes.cast(callback, ctypes.c_void_p).value or 0

    def raise_failure(self) -> None:
        """Raise what a custom function raised in this thread, if one did."""
        if problem := self._failure.__dict__.pop("problem", None):
            raise problem
