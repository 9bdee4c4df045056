"""MoGo's workers on a Dask cluster: one tree for each of its worker processes."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from kosumi.base.codes import Code
from kosumi.base.errors import error
from kosumi.base.jit import Array
from kosumi.base.workers import connect
from kosumi.engine.mogo.team import Team
from kosumi.engine.mogo.worker import Worker


class _Cluster:
    def __init__(self, address: str, knowledge: Array, timeout: float) -> None:
        self._address, self._knowledge, self._timeout = address, knowledge, timeout
        self._client = connect(address)
        self._actors: list[Any] = []

    def size(self) -> int:
        """After a failure, the workers that the cluster then has are taken on."""
        with self._watched():
            if not self._actors:
                self._client.wait_for_workers(1, self._timeout)
                starting = [
                    self._client.submit(
                        Worker, self._knowledge, actor=True, workers=[name], pure=False
                    )
                    for name in self._client.nthreads()
                ]
                self._actors = [future.result(self._timeout) for future in starting]
        return len(self._actors)

    def call_each(self, method: str, calls: Sequence[tuple[Any, ...]]) -> list[Any]:
        with self._watched():
            pairs = zip(self._actors, calls, strict=False)
            futures = [getattr(actor, method)(*arguments) for actor, arguments in pairs]
            return [future.result(self._timeout) for future in futures]

    def close(self) -> None:
        self._actors = []
        self._client.close()

    @contextmanager
    def _watched(self) -> Iterator[None]:
        try:
            with self._client.as_current():  # An actor's handle looks for its client there.
                yield
        except Exception as problem:  # Dask's errors share no base class.
            self._actors = []
            silence = f"no worker answered for {self._timeout:g} s"
            why = silence if isinstance(problem, TimeoutError) else repr(problem)[:200]
            cause = f"the cluster cannot go on: {why}"
            raise error(Code.WORKERS_FAILED, self._address, cause) from None


def cluster_team(address: str, knowledge: Array, timeout: float) -> Team:
    cluster = _Cluster(address, knowledge, timeout)
    return Team(cluster.size, cluster.call_each, cluster.close)
