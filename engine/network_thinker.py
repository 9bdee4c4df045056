"""The network's search of one position, keeping its tree from move to move."""

import time

import numpy as np

from kosumi.engine import board
from kosumi.engine import tree as puct
from kosumi.engine.jit import Array
from kosumi.engine.network.planes import PLANES
from kosumi.engine.network.runtime import Network
from kosumi.engine.points import PASS
from kosumi.engine.search import _reading
from kosumi.engine.thinking import Question, Thought, Thoughts, in_slices

_MOVES_FOLLOWED = 4


class NetworkThinker:
    def __init__(self, network: Network) -> None:
        self._network = network
        self._kept: tuple[puct.Tree, Question] | None = None

    def think(self, question: Question, visits: int, seconds: float, interval: float) -> Thoughts:
        """With no visits the reading is the bare network's, and has priors but no candidates."""
        tree, root, size = self._tree(question, visits + 1), question.positions[-1], question.size
        planes = np.empty((1, size, size, PLANES), np.float32)

        def visit() -> None:
            sign = puct.descend(tree, root, planes.reshape(-1, PLANES))
            outputs = self._network(planes, np.array([-sign * question.komi], np.float32))
            puct.expand(tree, *(output[0] for output in outputs))

        def grow(seconds: float) -> bool:
            end = time.monotonic() + seconds
            while tree.state[puct.SIZE] <= visits:
                visit()
                if time.monotonic() >= end:
                    return True
            return False

        def report() -> Thought:
            node = tree.nodes[0]
            moves, priors = (node[name][: node["width"]].tolist() for name in ("move", "prior"))
            shares = dict(zip(moves, priors, strict=True))
            return Thought(_reading(tree, root), int(node["visits"]), shares)

        if not tree.state[puct.SIZE]:
            visit()
        _keep_allowed(tree, question.allowed)
        self._kept = tree, question
        return in_slices(grow, report, seconds, interval)

    def _tree(self, question: Question, capacity: int) -> puct.Tree:
        kept, self._kept = self._kept, None
        if kept is None or len(kept[0].nodes) < capacity:
            return puct.new_tree(question.size, capacity)
        tree, before = kept
        if before.size != question.size:
            return puct.new_tree(question.size, capacity)
        moves = _moves_between(before, question)
        if moves is None:
            tree.state[puct.SIZE] = 0
        for point in moves or ():
            if tree.state[puct.SIZE]:
                puct.advance(tree, point)
        return tree


def _moves_between(before: Question, now: Question) -> list[int] | None:
    """The few moves, played in turn, that lead from one question to the other."""
    count = len(now.played) - len(before.played)
    if before.komi != now.komi or not 0 <= count <= _MOVES_FOLLOWED:
        return None
    if count == 0 and not np.array_equal(before.allowed, now.allowed):
        return None
    moves, position = list(now.played[len(before.played) :]), before.positions[-1].copy()
    neighbours, work = board.neighbour_table(now.size), board.new_work(now.size)
    for point in moves:
        board.play(position, neighbours, int(position[board.TO_PLAY]), point, work)
    return moves if np.array_equal(position, now.positions[-1]) else None


def _keep_allowed(tree: puct.Tree, allowed: Array) -> None:
    root = tree.nodes[0]
    moves = root["move"][: root["width"]]
    slots = np.flatnonzero((moves == PASS) | allowed[moves])
    for name in ("move", "prior", "child"):
        root[name][: len(slots)] = root[name][slots]
    width = len(slots)
    # Where few points are allowed, those that the network overlooked are wanted too.
    missing = np.setdiff1d([*np.flatnonzero(allowed), PASS], root["move"][:width])
    if width + len(missing) > len(root["move"]):
        missing = missing[: max(puct.TOP_MOVES - width, 0)]
    added = slice(width, width + len(missing))
    root["move"][added], root["prior"][added], root["child"][added] = missing, 0, puct.UNVISITED
    root["width"] = added.stop
