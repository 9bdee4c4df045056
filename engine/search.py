"""Searching every position of a game, on all cores.

The game is cut into fixed runs of positions. Along a run each search starts from the subtree of
the move played, and a few runs advance together so that their leaves form one batch. The cuts do
not depend on the number of threads, so neither does the result.
"""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from kosumi.engine import board
from kosumi.engine import tree as puct
from kosumi.engine.jit import Array
from kosumi.engine.network.planes import PLANES
from kosumi.engine.network.runtime import Network
from kosumi.engine.points import BLACK

_RUN_LENGTH = 8
_RUNS_IN_A_BATCH = 2
_LINE_LENGTH = 6


@dataclass(frozen=True)
class Candidate:
    """A searched move, with Black's win rate and lead after it and the line that is expected."""

    point: int
    simulations: int
    win_rate: float
    lead: float
    line: list[int]


@dataclass(frozen=True)
class Reading:
    """One position's search: Black's win rate, lead and ownership, and moves from best down."""

    win_rate: float
    lead: float
    ownership: Array
    candidates: list[Candidate]


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@dataclass(frozen=True)
class Search:
    network: Network
    size: int
    komi: float
    visits: int

    def read_game(
        self,
        positions: Array,
        played: Sequence[int],
        threads: int | None = None,
        on_position: Callable[[], object] = lambda: None,
    ) -> list[Reading]:
        """A reading of each position, where played[i] leads from position i to the next."""
        readings: dict[int, Reading] = {}
        stop = threading.Event()

        def run(start: int, tree: puct.Tree) -> Iterator[Array]:
            """Gives the root once for each leaf that it wants."""
            for index in range(start, min(start + _RUN_LENGTH, len(positions))):
                if index > start:
                    self._follow(tree, positions[index - 1], played[index - 1], positions[index])
                while tree.state[puct.SIZE] <= self.visits and not stop.is_set():
                    yield positions[index]
                if stop.is_set():
                    return
                readings[index] = _reading(tree, positions[index])
                on_position()

        def search_batch(start: int) -> None:
            trees = [puct.new_tree(self.size, self.visits + 1) for _ in range(_RUNS_IN_A_BATCH)]
            runs = [(tree, run(start + i * _RUN_LENGTH, tree)) for i, tree in enumerate(trees)]
            while roots := [(t, root) for t, r in runs if (root := next(r, None)) is not None]:
                self._grow(roots)

        starts = range(0, len(positions), _RUN_LENGTH * _RUNS_IN_A_BATCH)
        with ThreadPoolExecutor(threads or available_cores()) as pool:
            try:
                list(pool.map(search_batch, starts))
            finally:
                stop.set()  # On Ctrl-C the other threads end at their next leaf.
        return [readings[index] for index in range(len(positions))]

    def _grow(self, roots: list[tuple[puct.Tree, Array]]) -> None:
        planes = np.empty((len(roots), self.size**2, PLANES), np.float32)
        signs = [puct.descend(tree, root, planes[i]) for i, (tree, root) in enumerate(roots)]
        komi = np.array([-sign * self.komi for sign in signs], np.float32)
        outputs = self.network(planes.reshape(-1, self.size, self.size, PLANES), komi)
        for (tree, _), *leaf in zip(roots, *outputs, strict=True):
            puct.expand(tree, *leaf)

    def _follow(self, tree: puct.Tree, before: Array, point: int, after: Array) -> None:
        """Keep the subtree, unless setup stones or a move out of turn came between."""
        expected = before.copy()
        board.play(expected, tree.neighbours, int(before[board.TO_PLAY]), point, tree.work)
        if np.array_equal(expected, after):
            puct.advance(tree, point)
        else:
            tree.state[puct.SIZE] = 0


def _reading(tree: puct.Tree, position: Array) -> Reading:
    nodes = tree.nodes
    sign = 1 if position[board.TO_PLAY] == BLACK else -1
    candidates = [
        Candidate(point, int(nodes[child]["visits"]), *_means(nodes, child), _line(nodes, child))
        for point, child in _children(nodes, 0)
    ]
    candidates.sort(key=lambda move: (-move.simulations, -sign * move.lead))
    ownership = tree.ownership[: tree.state[puct.SIZE]].mean(axis=0) / 127
    return Reading(*_means(nodes, 0), ownership, candidates)


def _means(nodes: Array, index: int) -> tuple[float, float]:
    node = nodes[index]
    return float(node["win_sum"] / node["visits"]), float(node["lead_sum"] / node["visits"])


def _children(nodes: Array, index: int) -> list[tuple[int, int]]:
    node = nodes[index]
    pairs = zip(node["move"][: node["width"]].tolist(), node["child"].tolist(), strict=False)
    return [(point, child) for point, child in pairs if child != puct.UNVISITED]


def _line(nodes: Array, index: int) -> list[int]:
    line: list[int] = []
    while len(line) < _LINE_LENGTH and (children := _children(nodes, index)):
        point, index = max(children, key=lambda pair: int(nodes["visits"][pair[1]]))
        line.append(point)
    return line
