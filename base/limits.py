"""What a load or a run may use before it is refused."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from kosumi.base.codes import Code
from kosumi.base.errors import Diagnostic, KosumiError, Place


@dataclass(frozen=True, kw_only=True)
class Limits:
    """Each has a flag of the same name on the command line."""

    max_file_mb: float = 1024
    max_nesting: int = 100
    max_record_depth: int = 10_000
    max_tuples: int = 50_000_000
    max_symbol_mb: float = 512
    max_seconds: float = 3600


DEFAULT_LIMITS = Limits()
DEFAULT_PROOF_DEPTH = 50
MAX_PROOF_DEPTH = 200  # JSON readers recurse, and many give up not far beyond.

_TIME_LIMIT = ContextVar("the deadline, and the seconds allowed", default=(math.inf, math.inf))


class OutOfTimeError(KosumiError):
    """Code that collects errors and goes on must let this one through."""


class _Compiling(threading.local):
    seconds = 0.0


_compiling = _Compiling()


def clock() -> float:
    """Seconds for time limits. It stands still while this thread waits for a compiler."""
    return time.monotonic() - _compiling.seconds


@contextmanager
def compiling() -> Iterator[None]:
    start = clock()
    try:
        yield
    finally:
        _compiling.seconds += clock() - start


@contextmanager
def time_limit(seconds: float, deadline: float | None = None) -> Iterator[None]:
    """Within this, `check_time` watches the clock. A limit around it stays, if it ends sooner."""
    deadline = clock() + seconds if deadline is None else deadline
    token = _TIME_LIMIT.set(min(_TIME_LIMIT.get(), (deadline, seconds)))
    try:
        yield
    finally:
        _TIME_LIMIT.reset(token)


def seconds_left() -> float:
    return _TIME_LIMIT.get()[0] - clock()


def check_time(place: Place) -> None:
    """For any loop whose length a user's file decides. `place` is what it is working on."""
    if seconds_left() < 0:
        cause = f"the work took more than {_TIME_LIMIT.get()[1]:g} s, and was stopped here"
        hint = "raise the limit with --max-seconds"
        raise OutOfTimeError(Diagnostic(Code.PAST_LIMIT, place, cause, hint))
