"""One function over many tasks, on this machine's cores or on a Dask cluster.

A task carries all that it needs, as bytes rather than paths, since workers share no disk. The
function must be importable by name, and give the same for the same task: a cluster runs a task
again when its worker dies.
"""

import logging
import multiprocessing
import os
import signal
import sys
import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, ProcessPoolExecutor
from contextlib import contextmanager
from itertools import chain, islice
from typing import Any, Self, TypeVar

from kosumi.base.codes import Code
from kosumi.base.errors import KosumiError, error
from kosumi.base.threads import cores

Task = TypeVar("Task")
Outcome = TypeVar("Outcome")

_TASKS_AHEAD_OF_A_WORKER = 3
_CONNECT_SECONDS, _PATIENCE_SECONDS = 10, 120


class Workers:
    """Use it in a `with` block. `processes` (default: one a core) counts only with no scheduler."""

    def __init__(self, scheduler: str | None = None, processes: int | None = None) -> None:
        self._scheduler, self._processes = scheduler, processes or cores()
        self._pool: ProcessPoolExecutor | None = None
        self._client: Any = None

    def __enter__(self) -> Self:
        if self._scheduler:
            self._client = connect(self._scheduler)
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        if self._client:
            self._client.close()
        if self._pool:
            if failure:  # Else Ctrl-C would wait for the tasks that are running.
                for process in self._pool._processes.values():
                    process.terminate()
            self._pool.shutdown(cancel_futures=True)

    @property
    def is_cluster(self) -> bool:
        return bool(self._scheduler)

    def map(self, function: Callable[[Task], Outcome], tasks: Iterable[Task]) -> Iterator[Outcome]:
        """The outcomes in the tasks' order. Tasks are drawn only a few ahead of the outcomes.

        What the function raises is raised here. A lone local task runs in this process.
        """
        rest = iter(tasks)
        first = list(islice(rest, 2))
        if not self._client and (self._processes == 1 or len(first) < 2):
            yield from map(function, chain(first, rest))
            return
        pending: deque[Any] = deque()
        if self._client:  # It may hold a network's weights, so it travels once.
            function = self._submit(None, function)
        try:
            for task in chain(first, rest):
                pending.append(self._submit(function, task))
                while len(pending) >= _TASKS_AHEAD_OF_A_WORKER * self._width():
                    yield self._outcome(pending.popleft())
            while pending:
                yield self._outcome(pending.popleft())
        except BrokenExecutor:
            raise error(
                Code.WORKERS_FAILED, "kosumi", "a worker was killed, perhaps for its memory"
            ) from None

    def _width(self) -> int:
        if not self._client:
            return self._processes
        try:
            return max(sum(self._client.nthreads().values()), 1)
        except (OSError, RuntimeError) as problem:
            raise self._lost(problem) from None

    def _submit(self, function: Any, task: Any) -> Any:
        if self._client:
            try:
                with warnings.catch_warnings():
                    warnings.filterwarnings("ignore", "Sending large graph")
                    return self._client.submit(_Task(task), function, pure=False)
            except RuntimeError as problem:
                raise self._lost(problem) from None
        if self._pool is None:
            context = multiprocessing.get_context("spawn")
            self._pool = ProcessPoolExecutor(self._processes, context, _follow_parent)
        with _ctrl_c_held_back():
            return self._pool.submit(function, task)

    def _outcome(self, future: Any) -> Any:
        if not self._client:
            return future.result()
        from distributed import KilledWorker

        while True:
            try:
                return future.result(timeout=_PATIENCE_SECONDS)
            except TimeoutError:
                if not self._client.nthreads():
                    raise self._lost(f"it has had no worker for {_PATIENCE_SECONDS} s") from None
            except (CancelledError, KilledWorker, ConnectionError) as problem:
                raise self._lost(problem) from None

    def _lost(self, cause: object) -> KosumiError:
        return error(
            Code.WORKERS_FAILED, str(self._scheduler), f"the cluster cannot go on: {cause}"
        )


class _Task:
    """Hides a task from Dask, which would walk through its lists and take tuples for calls."""

    __name__ = "kosumi"

    def __init__(self, task: Any) -> None:
        self._task = task

    def __call__(self, function: Callable[[Any], Any] | None) -> Any:
        """With no function, the task is only put on the cluster."""
        return self._task if function is None else function(self._task)


def connect(address: str) -> Any:
    """A Dask client, which the caller closes."""
    try:
        from distributed import Client
    except ImportError:
        hint = "install Kosumi with its extra: pip install 'kosumi[cluster]'"
        raise error(Code.NOT_INSTALLED, address, "--scheduler needs Dask", hint) from None
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    try:
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as problem:
        hint = "start one with `dask scheduler`, and give its address, as in tcp://HOST:8786"
        raise error(
            Code.WORKERS_FAILED, address, f"cannot reach a Dask scheduler: {problem}", hint
        ) from None


@contextmanager
def _ctrl_c_held_back() -> Iterator[None]:
    """A process started meanwhile inherits this, which covers it until `_follow_parent` runs."""
    if sys.platform == "win32":
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _follow_parent() -> None:
    """Leave Ctrl-C to the parent, and end with it even if it is killed."""

    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_parent, daemon=True).start()
