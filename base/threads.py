"""The threads that a run may use, for compiled code and numpy, which let go of the GIL."""

import _thread
import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar, copy_context
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import Generic, TypeVar

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

MAX_THREADS = 256
_QUOTA = Path("/sys/fs/cgroup/cpu.max")
_COUNT: ContextVar[int | None] = ContextVar("threads", default=None)


def cores() -> int:
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(count or 1, _allowed_cores())


@cache
def _allowed_cores() -> int:
    """A container may see many cores, and be given the time of a few."""
    with suppress(OSError, ValueError):
        quota, period = map(int, _QUOTA.read_text().split())
        return -(-quota // period)
    return sys.maxsize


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


def shares(count: int, least: int, each: int = 1) -> list[tuple[int, int]]:
    """Starts and ends that cut up `count` items, with `least` or more in a share, and up to `each`
    shares for a thread."""
    is_shared = count >= 2 * least and thread_count() > 1
    parts = min(each * thread_count(), count // least) if is_shared else 1
    return [(count * i // parts, count * (i + 1) // parts) for i in range(parts)]


def in_shares(function: Callable[[int, int], Outcome], count: int, least: int) -> list[Outcome]:
    """Call the function with the start and end of each of the `shares`."""
    if count < 2 * least:
        return [function(0, count)]
    each = min(1 + count // (16 * least), 32)  # So that a thread that is slow holds nobody up.
    return in_threads(lambda share: function(*share), shares(count, least, each))


class Helper:
    """A thread for work that gets done without it too, so that nobody waits for it to start."""

    def __init__(self, work: Callable[[], object]) -> None:
        self.is_done, self.running = False, _thread.allocate_lock()
        with suppress(RuntimeError):  # The system allows no more, and fewer will do.
            _thread.start_new_thread(copy_context().run, (self._run, work))

    def _run(self, work: Callable[[], object]) -> None:
        with self.running:
            if not self.is_done:
                work()
                self.is_done = True


def finish(helpers: Iterable[Helper]) -> None:
    """Wait for those that are at work, even through Ctrl-C. The others will not begin."""
    interrupt = None
    for helper in helpers:
        helper.is_done = True
        while helper.running.locked():
            try:
                with helper.running:
                    pass
            except KeyboardInterrupt as problem:
                interrupt = problem
    if interrupt:
        raise interrupt


def in_threads(function: Callable[[Item], Outcome], items: Iterable[Item]) -> list[Outcome]:
    """As `ahead`, for all the items at once."""
    listed = list(items)
    return [*ahead(function, listed, len(listed))] if len(listed) > 1 else [*map(function, listed)]


class _Task(Generic[Outcome]):
    def __init__(self, call: Callable[[], Outcome]) -> None:
        self._call, self._problem = call, list[BaseException]()
        self.unfinished = _thread.allocate_lock()
        self.unfinished.acquire()

    def run(self) -> None:
        try:
            self._outcome = self._call()
        except BaseException as problem:
            self._problem.append(problem)
            if isinstance(problem, KeyboardInterrupt):
                raise
        finally:
            self.unfinished.release()

    def outcome(self) -> Outcome:
        with self.unfinished:
            if self._problem:
                raise self._problem.pop()
            return self._outcome


def ahead(
    function: Callable[[Item], Outcome], items: Iterable[Item], lead: int
) -> Iterator[Outcome]:
    """The outcomes in the items' order. Other threads work on the `lead` next ones meanwhile.

    The items are taken on the caller's thread, and any error is raised in its turn. No call is
    still running when this ends, even on Ctrl-C, since it may use the caller's memory.
    """
    tasks, waiting, helpers = deque[_Task[Outcome]](), deque[_Task[Outcome]](), list[Helper]()
    pending, failure, most_helpers = iter(items), None, thread_count() - 1

    def run_one() -> bool:
        try:
            task = waiting.popleft()
        except IndexError:
            return False
        task.run()
        return True

    def work() -> None:
        while run_one():
            pass

    try:
        while True:
            try:
                for item in islice(pending, 1 + lead - len(tasks)):
                    tasks.append(_Task(partial(function, item)))
                    waiting.append(tasks[-1])
                    helpers = [one for one in helpers if not one.is_done]
                    if len(helpers) < min(most_helpers, len(tasks) - 1):
                        helpers.append(Helper(work))
            except Exception as problem:
                pending, failure = iter(()), problem
            if not tasks:
                break
            while tasks[0].unfinished.locked() and run_one():
                pass
            yield tasks.popleft().outcome()
        if failure:
            raise failure
    finally:
        waiting.clear()
        finish(helpers)
