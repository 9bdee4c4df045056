"""The ways in which the kernel compiles a function."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numpy.typing import NDArray

Array = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Compile on first use and keep the result on disk. Compiled code never allocates, which
    spares it reference counting."""
    return cast(
        Function, numba.njit(cache=True, nogil=True, error_model="numpy", _nrt=False)(function)
    )


def inlined(function: Function) -> Function:
    """For a small helper on a hot path, which only compiled code calls."""
    return cast(Function, numba.njit(error_model="numpy", forceinline=True, _nrt=False)(function))


def entry_point(function: Function, *arguments: object) -> Function:
    """The compiled function for arguments of exactly these types, with no check on each call."""
    types = tuple(map(numba.typeof, arguments))
    return cast(Function, cast(Any, function).compile(types))
