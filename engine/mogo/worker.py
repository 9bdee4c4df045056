"""One tree, and what it tells other workers and takes from them.

A *path* is the places among their siblings of the moves that lead to a node.
"""

import time
from typing import NamedTuple

import numpy as np

from kosumi.base.jit import Array
from kosumi.engine.mogo import uct
from kosumi.engine.mogo.goban import CELLS, GOBAN, cell_table, goban_of
from kosumi.engine.mogo.policy import DICE
from kosumi.engine.points import PASS
from kosumi.engine.thinking import Question

Tallies = dict[tuple[int, ...], Array]  # For a path, the tallies of that node's children.

_MOST_NODES = 4_000_000  # 144 MB.
_SHARE_WORTH_SHARING, _DEEPEST_SHARED = 0.05, 10
_POINTS_BETWEEN_LOOKS_AT_THE_CLOCK = 8_000
_LINE_LENGTH, _LINES = 6, 20


class Task(NamedTuple):
    size: int
    komi: float
    position: Array
    last_point: int
    allowed: Array

    @classmethod
    def of(cls, question: Question) -> "Task":
        last = question.played[-1] if len(question.played) else PASS
        return cls(question.size, question.komi, question.positions[-1], last, question.allowed)


class Share(NamedTuple):
    """A worker's own playouts so far. `points`, `priors` and `lines` are for the root's moves."""

    playouts: int
    tallies: Tallies
    ownership: Array
    points: list[int]
    priors: Array
    lines: dict[int, list[int]]


class Worker:
    def __init__(self, knowledge: Array) -> None:
        self._knowledge = knowledge

    def start(self, task: Task, playouts: int, seed: list[int]) -> None:
        """Begin a new tree, with room for about that many playouts."""
        self._cells = cell_table(task.size)
        self._point_of = np.full(CELLS, PASS)
        self._point_of[self._cells[:-1]] = range(task.size**2)
        expansions = 2 + 2 * playouts / self._knowledge["expand_after"][0]
        self._nodes = np.zeros(min(int(expansions * len(self._cells)), _MOST_NODES), uct.NODE)
        self._search, self._dice = np.zeros(1, uct.SEARCH), np.zeros(1, DICE)
        self._search["komi"], self._search["used"] = task.komi, 1
        self._search["is_barred"][0, self._cells[:-1]] = ~task.allowed
        self._dice["state"] = np.random.SeedSequence(seed).generate_state(1, np.uint64)
        self._gobans = np.zeros(3, GOBAN)
        self._gobans[uct.ROOT] = goban_of(task.position, task.size, task.last_point)[0]
        self._playouts = 0
        self._borrowed: Tallies = {}

    def grow(self, playouts: int, seconds: float, of_others: Tallies) -> Share:
        """Take in the others' tallies, and search until either limit: for one playout at least."""
        end, goal = time.monotonic() + seconds, self._playouts + playouts
        self._borrow(of_others)
        tree = self._nodes, self._search, self._gobans, self._knowledge, self._dice, self._cells
        while count := min(
            goal - self._playouts, _POINTS_BETWEEN_LOOKS_AT_THE_CLOCK // len(self._cells)
        ):
            uct.grow(*tree, count)
            self._playouts += count
            if time.monotonic() >= end:
                break
        return self._share()

    def _children(self, node: Array) -> Array:
        first = int(node["children"])
        return self._nodes[first : first + int(node["width"])]

    def _borrow(self, of_others: Tallies) -> None:
        for path, tallies in of_others.items():
            children = self._children(self._nodes[0])
            for place in path:
                children = self._children(children[place]) if len(children) else children
            if len(children):
                children["tally"] += tallies - self._borrowed.get(path, 0)
                self._borrowed[path] = tallies
        root_moves = self._children(self._nodes[0])
        self._nodes["tally"][0, uct.VISITS] = root_moves["tally"][:, uct.VISITS].sum()

    def _share(self) -> Share:
        root, tallies = self._nodes[0], {}
        least = root["tally"][uct.VISITS] * _SHARE_WORTH_SHARING
        pending: list[tuple[tuple[int, ...], Array]] = [((), root)]
        for path, node in pending:
            children = self._children(node)
            tallies[path] = children["tally"] - self._borrowed.get(path, 0)
            is_busy = (children["tally"][:, uct.VISITS] >= least) & (children["width"] > 0)
            if len(path) < _DEEPEST_SHARED:
                pending += [((*path, i), children[i]) for i in np.flatnonzero(is_busy).tolist()]
        moves = self._children(root)
        points = self._point_of[moves["cell"]].tolist()
        busiest = np.argsort(-moves["tally"][:, uct.VISITS], kind="stable")[:_LINES]
        return Share(
            self._playouts,
            tallies,
            self._search["ownership"][0, self._cells[:-1]],
            points,
            moves["prior_wins"] ** 2 / moves["prior_visits"],
            {points[i]: self._line(moves[i]) for i in busiest},
        )

    def _line(self, node: Array) -> list[int]:
        line: list[int] = []
        while len(line) < _LINE_LENGTH and node["width"]:
            children = self._children(node)
            node = children[children["tally"][:, uct.VISITS].argmax()]
            line.append(int(self._point_of[node["cell"]]))
        return line
