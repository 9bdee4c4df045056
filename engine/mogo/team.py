"""Workers that each search a tree of their own, and add up its top three times a second."""

import math
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from kosumi.base.jit import Array
from kosumi.engine import board
from kosumi.engine.mogo.uct import LEAD, VISITS, WINS
from kosumi.engine.mogo.worker import Share, Tallies, Task, Worker
from kosumi.engine.points import BLACK, PASS
from kosumi.engine.search import Candidate, Reading
from kosumi.engine.thinking import Question, Thought, Thoughts, in_slices

# Calls a method of each of the first workers, with its own arguments, and waits for them all.
CallEach = Callable[[str, Sequence[tuple[Any, ...]]], list[Any]]

_SECONDS_BETWEEN_MERGES = 1 / 3
_FEWEST_PLAYOUTS_FOR_A_WORKER = 100


class Team:
    def __init__(
        self, size: Callable[[], int], call_each: CallEach, close: Callable[[], object]
    ) -> None:
        self._size, self._call_each, self.close = size, call_each, close
        self._searches = 0

    def think(
        self, question: Question, visits: int, seconds: float, interval: float, seed: int
    ) -> Thoughts:
        """A team of one gives the same for the same seed and the same earlier searches."""
        task, visits = Task.of(question), max(visits, 1)
        size = max(min(self._size(), visits // _FEWEST_PLAYOUTS_FOR_A_WORKER), 1)
        self._searches += 1
        self._call_each("start", [(task, visits, [seed, self._searches, i]) for i in range(size)])
        shares: list[Share] = []
        known: list[Tallies] = [{} for _ in range(size)]

        def left() -> int:
            return visits - sum(share.playouts for share in shares)

        def grow(seconds: float) -> bool:
            end = time.monotonic() + seconds
            while True:
                slice_ = min(end - time.monotonic(), _SECONDS_BETWEEN_MERGES)
                total = _added(known)
                calls = [
                    ((left() + i) // size, slice_, _less(total, own)) for i, own in enumerate(known)
                ]
                shares[:] = self._call_each("grow", calls)
                for own, share in zip(known, shares, strict=True):
                    own.update(share.tallies)
                if not left() or time.monotonic() >= end:
                    return left() > 0

        return in_slices(grow, lambda: thought_of(task, shares), seconds, interval)


def _added(parts: Sequence[Tallies]) -> Tallies:
    total: Tallies = {}
    for part in parts:
        for path, tallies in part.items():
            total[path] = total[path] + tallies if path in total else tallies
    return total


def _less(total: Tallies, own: Tallies) -> Tallies:
    return {path: tallies - own.get(path, 0) for path, tallies in total.items()}


def thought_of(task: Task, shares: Sequence[Share]) -> Thought:
    playouts, first = sum(share.playouts for share in shares), shares[0]
    tallies: Array = np.stack([share.tallies[()] for share in shares]).sum(0, np.float64)
    is_black = task.position[board.TO_PLAY] == BLACK

    def outlook(tally: Array) -> tuple[float, float]:
        rate = min(max(float(tally[WINS] / tally[VISITS]), 0), 1)
        lead = float(tally[LEAD] / tally[VISITS])
        return (rate, lead) if is_black else (1 - rate, -lead)

    candidates = [
        Candidate(point, round(tally[VISITS]), *outlook(tally), first.lines.get(point, []))
        for point, tally in zip(first.points, tallies, strict=True)
        if tally[VISITS] >= 1
    ]
    candidates.sort(key=lambda move: (-move.simulations, -move.lead if is_black else move.lead))
    ownership = np.sum([share.ownership for share in shares], axis=0) / playouts
    priors = dict(zip(first.points, (first.priors / first.priors.sum()).tolist(), strict=True))
    return Thought(Reading(*outlook(tallies.sum(axis=0)), ownership, candidates), playouts, priors)


def thread_team(knowledge: Array, threads: int) -> Team:
    workers, pool = [Worker(knowledge) for _ in range(threads)], ThreadPoolExecutor(threads)

    def call_each(method: str, calls: Sequence[tuple[Any, ...]]) -> list[Any]:
        pairs = zip(workers, calls, strict=False)
        return list(pool.map(lambda pair: getattr(pair[0], method)(*pair[1]), pairs))

    return Team(lambda: threads, call_each, pool.shutdown)


def read_positions(
    knowledge: Array,
    game: Question,
    visits: int,
    seed: int,
    threads: int,
    on_position: Callable[[], object],
) -> list[Reading]:
    """Each position has one worker to itself, so the result does not depend on the threads."""
    anywhere, stop = np.ones(game.size**2, np.bool_), threading.Event()

    def read(index: int) -> Reading:
        last = game.played[index - 1] if index else PASS
        task, worker = (
            Task(game.size, game.komi, game.positions[index], last, anywhere),
            Worker(knowledge),
        )
        worker.start(task, visits, [seed, index])
        share = worker.grow(1, math.inf, {})
        while share.playouts < visits and not stop.is_set():
            share = worker.grow(visits - share.playouts, _SECONDS_BETWEEN_MERGES, {})
        on_position()
        return thought_of(task, [share]).reading

    with ThreadPoolExecutor(threads) as pool:
        try:
            return list(pool.map(read, range(len(game.positions))))
        finally:
            stop.set()
