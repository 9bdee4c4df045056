"""Searching every position of a game, on all cores.

The game is cut into fixed runs of positions. Along a run each search starts from the subtree of
the move played, and a few runs advance together so that their leaves form one batch. The cuts do
not depend on the number of threads, so neither does the result. The positions around the greatest
swings can then be searched again, with more visits.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from kosumi.base.jit import Array
from kosumi.base.threads import cores
from kosumi.engine import board
from kosumi.engine import tree as puct
from kosumi.engine.evaluator import Evaluator, Remembering
from kosumi.engine.limits import MAX_VISITS
from kosumi.engine.points import BLACK

_RUN_LENGTH = 8
_RUNS_TOGETHER, _RUNS_TOGETHER_ON_A_GPU = 2, 64
# A tree has one more leaf out for each so many visits, up to the second number.
_BATCHING, _BATCHING_ON_A_GPU = (24, 16), (8, 128)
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


class SecondLook(NamedTuple):
    """Which positions of a game to search again, as `rulesets/go/search.toml` explains."""

    one_move_in: float
    times_the_visits: float
    points_in_a_win: float


class Grower:
    """Adds a batch of leaves at a time to some trees. Use it from one thread."""

    def __init__(self, network: Evaluator, size: int, komi: float, trees: int = 1) -> None:
        self._network, self._size, self._komi = network, size, komi
        self._visits_a_leaf, self._most = _BATCHING_ON_A_GPU if network.is_on_a_gpu else _BATCHING
        self._leaves = puct.new_leaves(size, trees * self._most)

    def grow(self, roots: Sequence[tuple[puct.Tree, Array]], visits: int) -> None:
        """No tree goes past `visits`, which does not count its root."""
        leaves, spans, total = self._leaves, [], 0
        for tree, root in roots:
            most = min(2 + int(tree.state[puct.SIZE]) // self._visits_a_leaf, self._most)
            spans.append((total, puct.descend(tree, root, leaves, total, most, visits + 1)))
            total += spans[-1][1]
        if total:
            positions, turns = leaves.positions[:total], leaves.turns[:total]
            outputs = self._network.evaluate(positions, self._size, self._komi, turns)[:4]
            for (tree, _), span in zip(roots, spans, strict=True):
                puct.expand(tree, leaves, *span, outputs)


@dataclass(frozen=True)
class Search:
    network: Evaluator
    size: int
    komi: float
    visits: int
    second_look: SecondLook | None = None

    def read_game(
        self,
        positions: Array,
        played: Sequence[int],
        threads: int | None = None,
        on_position: Callable[[], object] = lambda: None,
    ) -> list[Reading]:
        """A reading of each position, where played[i] leads from position i to the next."""
        every = range(len(positions))
        runs = [every[start : start + _RUN_LENGTH] for start in every[::_RUN_LENGTH]]
        # Remembering costs Python's time for each leaf, which a GPU's batches cannot spare.
        network = self.network if self.network.is_on_a_gpu else Remembering(self.network)
        first = replace(self, network=network)
        readings = first._read_runs(positions, played, runs, threads, on_position)
        if look := self.second_look:
            visits = int(min(look.times_the_visits * self.visits, MAX_VISITS))
            deeper = replace(first, visits=visits)
            runs = _turning_points([readings[index] for index in every], look)
            readings |= deeper._read_runs(positions, played, runs, threads, lambda: None)
        return [readings[index] for index in every]

    def _read_runs(
        self,
        positions: Array,
        played: Sequence[int],
        runs: list[range],
        threads: int | None,
        on_position: Callable[[], object],
    ) -> dict[int, Reading]:
        readings: dict[int, Reading] = {}
        stop = threading.Event()

        def read(run: range, tree: puct.Tree) -> Iterator[Array]:
            """Gives the root once for each batch that it wants."""
            for index in run:
                if index > run.start:
                    self._follow(tree, positions[index - 1], played[index - 1], positions[index])
                while tree.state[puct.SIZE] <= self.visits and not stop.is_set():
                    yield positions[index]
                if stop.is_set():
                    return
                readings[index] = reading_of(tree, positions[index])
                on_position()

        def read_together(some: list[range]) -> None:
            grower = Grower(self.network, self.size, self.komi, len(some))
            trees = [puct.new_tree(self.size, self.visits + 1) for _ in some]
            pairs = [(tree, read(run, tree)) for run, tree in zip(some, trees, strict=True)]
            while roots := [(t, root) for t, r in pairs if (root := next(r, None)) is not None]:
                grower.grow(roots, self.visits)

        threads = 1 if self.network.is_on_a_gpu else threads or cores()
        together = _RUNS_TOGETHER if len(runs) >= 4 * _RUNS_TOGETHER * threads else 1
        together = _RUNS_TOGETHER_ON_A_GPU if self.network.is_on_a_gpu else together
        groups = [runs[first : first + together] for first in range(0, len(runs), together)]
        with ThreadPoolExecutor(threads) as pool:
            try:
                list(pool.map(read_together, groups))
            finally:
                stop.set()  # On Ctrl-C the other threads end at their next batch.
        return readings

    def _follow(self, tree: puct.Tree, before: Array, point: int, after: Array) -> None:
        """Keep the subtree, unless setup stones or a move out of turn came between."""
        expected = before.copy()
        board.play(expected, tree.neighbours, int(before[board.TO_PLAY]), point, tree.work)
        if np.array_equal(expected, after):
            puct.advance(tree, point)
        else:
            tree.state[puct.SIZE] = 0


def _turning_points(readings: list[Reading], look: SecondLook) -> list[range]:
    """Runs of the positions around the moves that swing the game most, and the last position."""
    leads, rates = np.array([(reading.lead, reading.win_rate) for reading in readings]).T
    swings = abs(np.diff(leads)) + look.points_in_a_win * abs(np.diff(rates))
    moves = np.argsort(-swings, kind="stable")[: int(len(swings) / look.one_move_in)]
    chosen = np.unique([*moves, *(moves + 1), *[len(swings)] * bool(len(moves))])
    stretches = np.split(chosen, np.flatnonzero(np.diff(chosen) > 1) + 1)
    return [range(some[0], some[-1] + 1) for some in stretches if len(some)]


def reading_of(tree: puct.Tree, position: Array) -> Reading:
    nodes = tree.nodes[: tree.state[puct.SIZE]]
    sign = 1 if position[board.TO_PLAY] == BLACK else -1
    candidates = [
        Candidate(point, int(nodes[child]["visits"]), *_means(nodes, child), _line(nodes, child))
        for point, child in _children(nodes, 0)
    ]
    candidates.sort(key=lambda move: (-move.simulations, -sign * move.lead))
    # A move that was tried only so that it could be reported must not count against the mover.
    children, priors = (nodes[0][name][: nodes[0]["width"]] for name in ("child", "prior"))
    weights, is_tried = np.ones(len(nodes), np.float32), children != puct.UNVISITED
    weights[children[is_tried]] = np.minimum(priors[is_tried] * len(nodes) / 2, 1)
    weights /= weights.sum()
    win_rate, lead = (float((weights * nodes[name]).sum()) for name in ("win_rate", "lead"))
    ownership = np.einsum("n,np->p", weights, tree.ownership[: len(nodes)]) / np.float64(127)
    return Reading(min(win_rate, 1.0), lead, ownership, candidates)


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
