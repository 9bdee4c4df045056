"""The ways in which a function is compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numpy.typing import NDArray

Array = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])


class _QuickCache(FunctionCache):  # type: ignore[misc]
    def load_overload(self, signature: Any, context: Any) -> Any:
        """Cached code needs numba's allocator, but not the 0.4 s of imports that compiling does."""
        rtsys.initialize(context)
        with suppress(OSError):
            return self._load_overload(signature, context)

    def save_overload(self, signature: Any, code: Any) -> None:
        with suppress(OSError):  # A full disk only means compiling again next time.
            self._save_overload(signature, code)


def cached(dispatcher: Any) -> Any:
    """Keeps a numba function's code on disk, if any cache folder can be written."""
    with suppress(RuntimeError):
        dispatcher._cache = _QuickCache(dispatcher.py_func)
    return dispatcher


def compiled(function: Function) -> Function:
    """Compile on first use, keep the result on disk, and let other threads run meanwhile."""
    return cast(Function, cached(numba.njit(nogil=True, error_model="numpy")(function)))


def lean(function: Function) -> Function:
    """As `compiled`, for code that never allocates, which spares it reference counting."""
    dispatcher = numba.njit(nogil=True, error_model="numpy", _nrt=False)(function)
    return cast(Function, _for_all_constants(cached(dispatcher)))


def inner(function: Function) -> Function:
    """As `lean`, for a function that only compiled code calls. It compiles sooner."""
    bare = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
    return cast(Function, _for_all_constants(numba.njit(error_model="numpy", **bare)(function)))


def _for_all_constants(dispatcher: Any) -> Any:
    """numba would compile a function once more for each constant that it is called with."""
    template = dispatcher.get_call_template
    dispatcher.get_call_template = lambda types, named: template(
        tuple(map(numba.types.unliteral, types)), named
    )
    return dispatcher


def inlined(function: Function) -> Function:
    """As `inner`, for a small helper on a hot path, which is copied into each caller."""
    return cast(Function, numba.njit(error_model="numpy", forceinline=True, _nrt=False)(function))


def entry_point(function: Function, *arguments: object) -> Function:
    """The compiled function for arguments of exactly these types, with no check on each call."""
    types = tuple(map(numba.typeof, arguments))
    return cast(Function, cast(Any, function).compile(types))
