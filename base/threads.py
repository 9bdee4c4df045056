"""The threads that a run may use, for compiled code and numpy, which let go of the GIL."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from typing import Any, TypeVar

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

MAX_THREADS = 256
_COUNT: ContextVar[int | None] = ContextVar("threads", default=None)


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def thread_count() -> int:
    return min(_COUNT.get() or cores(), MAX_THREADS)


@contextmanager
def using_threads(count: int | None) -> Iterator[None]:
    """Within this, work is shared among so many. None leaves it as it is: one for each core."""
    if count is not None and count < 0:
        raise ValueError(f"cannot run on {count} threads")
    token = _COUNT.set(count or _COUNT.get())
    try:
        yield
    finally:
        _COUNT.reset(token)


def shares(count: int, least: int) -> list[tuple[int, int]]:
    """Starts and ends that cut up `count` items for the threads, with `least` or more in each."""
    parts = min(thread_count(), count // least) if count >= 2 * least else 1
    return [(count * i // parts, count * (i + 1) // parts) for i in range(parts)]


def in_shares(function: Callable[[int, int], Outcome], count: int, least: int) -> list[Outcome]:
    """Call the function with the start and end of each of the `shares`."""
    if count < 2 * least:
        return [function(0, count)]
    return in_threads(lambda share: function(*share), shares(count, least))


def in_threads(function: Callable[[Item], Outcome], items: Iterable[Item]) -> list[Outcome]:
    """The outcomes in the items' order. Of those that fail, the first one's error is raised.

    No call is still running when this ends, even on Ctrl-C, since it may use the caller's memory.
    """
    listed = list(items)
    if len(listed) < 2:
        return [*map(function, listed)]
    pending, outcomes = enumerate(listed), list[Any]([None] * len(listed))
    failures: dict[int, BaseException] = {}
    running: list[threading.Thread] = []

    def work() -> None:
        while not failures and (task := next(pending, None)):
            try:
                outcomes[task[0]] = function(task[1])
            except BaseException as problem:
                failures[task[0]] = problem

    try:
        for _ in range(min(thread_count(), len(listed)) - 1):
            thread = threading.Thread(target=copy_context().run, args=[work])
            try:
                thread.start()
            except RuntimeError:  # The system allows no more, and fewer will do.
                break
            running.append(thread)
        work()
    finally:
        for thread in running:
            try:
                thread.join()
            except KeyboardInterrupt as interrupt:
                failures[-1] = interrupt
                thread.join()
    if failures:
        raise failures[min(failures)]
    return outcomes
