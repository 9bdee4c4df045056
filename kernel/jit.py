"""The ways in which the kernel compiles a function."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numpy.typing import NDArray

Array = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])


class _Unrefreshed:
    """A numba context that skips loading what only compiling needs: a third of a small run."""

    def __init__(self, context: Any) -> None:
        self._context = context

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    def refresh(self) -> None:
        pass


class _QuickCache(FunctionCache):  # type: ignore[misc]
    def load_overload(self, signature: Any, context: Any) -> Any:
        return super().load_overload(signature, _Unrefreshed(context))


def compiled(function: Function) -> Function:
    """Compile on first use and keep the result on disk. Compiled code never allocates, which
    spares it reference counting."""
    dispatcher = numba.njit(cache=True, nogil=True, error_model="numpy", _nrt=False)(function)
    dispatcher._cache = _QuickCache(function)
    return cast(Function, dispatcher)


def inlined(function: Function) -> Function:
    """For a small helper on a hot path, which only compiled code calls."""
    return cast(Function, numba.njit(error_model="numpy", forceinline=True, _nrt=False)(function))


def entry_point(function: Function, *arguments: object) -> Function:
    """The compiled function for arguments of exactly these types, with no check on each call."""
    types = tuple(map(numba.typeof, arguments))
    return cast(Function, cast(Any, function).compile(types))
