"""The ways in which numba compiles a function. It is imported by the first that needs it.

`native.py` is for code that must start sooner than numba can be imported.
"""

import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar, cast

from kosumi.base.limits import compiling

if TYPE_CHECKING:
    from numpy.typing import NDArray

    Array: TypeAlias = NDArray[Any]
else:
    Array = Any
Function = TypeVar("Function", bound=Callable[..., Any])

# Each is called whenever numba starts to compile something.
listeners: list[Callable[[], object]] = []


@cache
def _numba() -> Any:
    import numba
    from numba.core import event

    class Listener(event.Listener, threading.local):  # type: ignore[misc]
        def __init__(self) -> None:
            self._open: list[Any] = []

        def on_start(self, _: Any) -> None:
            self._open.append(compiling())
            self._open[-1].__enter__()
            for listener in listeners:
                listener()

        def on_end(self, _: Any) -> None:
            self._open.pop().__exit__(None, None, None)

    event.register("numba:compile", Listener())
    return numba


@cache
def _quick_cache() -> Any:
    from numba.core.caching import FunctionCache
    from numba.core.runtime import rtsys

    class QuickCache(FunctionCache):  # type: ignore[misc]
        def load_overload(self, signature: Any, context: Any) -> Any:
            """Cached code needs numba's allocator, but not the imports that compiling does."""
            rtsys.initialize(context)
            with suppress(OSError):
                return self._load_overload(signature, context)

        def save_overload(self, signature: Any, code: Any) -> None:
            with suppress(OSError):  # A full disk only means compiling again next time.
                self._save_overload(signature, code)

    return QuickCache


def cached(dispatcher: Any) -> Any:
    """Keeps a numba function's code on disk, if any cache folder can be written."""
    with suppress(RuntimeError):
        dispatcher._cache = _quick_cache()(dispatcher.py_func)
    return dispatcher


def compiled(function: Function) -> Function:
    """Compile on first use, keep the result on disk, and let other threads run meanwhile."""
    return cast(Function, cached(_numba().njit(nogil=True, error_model="numpy")(function)))


def lean(function: Function) -> Function:
    """As `compiled`, for code that never allocates, which spares it reference counting."""
    dispatcher = _numba().njit(nogil=True, error_model="numpy", _nrt=False)(function)
    return cast(Function, _for_all_constants(cached(dispatcher)))


def inner(function: Function) -> Function:
    """As `lean`, for a function that only compiled code calls. It compiles sooner."""
    bare = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
    return cast(Function, _for_all_constants(_numba().njit(error_model="numpy", **bare)(function)))


def _for_all_constants(dispatcher: Any) -> Any:
    """numba would compile a function once more for each constant that it is called with."""
    template = dispatcher.get_call_template
    dispatcher.get_call_template = lambda types, named: template(
        tuple(map(_numba().types.unliteral, types)), named
    )
    return dispatcher


def inlined(function: Function) -> Function:
    """As `inner`, for a small helper on a hot path, which is copied into each caller."""
    return cast(
        Function, _numba().njit(error_model="numpy", forceinline=True, _nrt=False)(function)
    )


def entry_point(function: Function, *arguments: object) -> Function:
    """The compiled function for arguments of exactly these types, with no check on each call."""
    types = tuple(map(_numba().typeof, arguments))
    return cast(Function, cast(Any, function).compile(types))
