"""The network's search of one position, keeping its tree from move to move."""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from kosumi.base.jit import Array
from kosumi.engine import board
from kosumi.engine import tree as puct
from kosumi.engine.evaluator import Evaluator
from kosumi.engine.points import PASS
from kosumi.engine.search import Grower, reading_of
from kosumi.engine.thinking import Question, Thought, Thoughts, in_slices

_MOVES_FOLLOWED = 4
_FEWEST_FOR_A_THREAD = 2


class _Shared:
    """A network whose batches are split among threads, which changes none of its outputs."""

    is_on_a_gpu = False

    def __init__(self, network: Evaluator, threads: int) -> None:
        self._network, self._threads = network, threads
        self._pool = ThreadPoolExecutor(threads - 1)

    def evaluate(self, positions: Array, size: int, komi: float, turns: Array) -> tuple[Array, ...]:
        def share(first: int) -> tuple[Array, ...]:
            some = slice(first, first + each)
            return self._network.evaluate(positions[some], size, komi, turns[some])

        each = max(-(-len(positions) // self._threads), _FEWEST_FOR_A_THREAD)
        others = self._pool.map(share, range(each, len(positions), each))
        return tuple(map(np.concatenate, zip(share(0), *others, strict=True)))


class NetworkThinker:
    def __init__(self, network: Evaluator, threads: int = 1) -> None:
        is_shared = threads > 1 and not network.is_on_a_gpu
        self._network = _Shared(network, threads) if is_shared else network
        self._kept: tuple[puct.Tree, Question] | None = None

    def think(self, question: Question, visits: int, seconds: float, interval: float) -> Thoughts:
        """With no visits the reading is the bare network's, and has priors but no candidates."""
        tree, root = self._tree(question, visits + 1), question.positions[-1]
        grower = Grower(self._network, question.size, question.komi)

        def grow(seconds: float) -> bool:
            end = time.monotonic() + seconds
            while tree.state[puct.SIZE] <= visits:
                grower.grow([(tree, root)], visits)
                if time.monotonic() >= end:
                    return True
            return False

        def report() -> Thought:
            node = tree.nodes[0]
            moves, priors = (node[name][: node["width"]].tolist() for name in ("move", "prior"))
            shares = dict(zip(moves, priors, strict=True))
            return Thought(reading_of(tree, root), int(node["visits"]), shares)

        if not tree.state[puct.SIZE]:
            grower.grow([(tree, root)], 0)
        _keep_allowed(tree, question.allowed)
        self._kept = tree, question
        return in_slices(grow, report, seconds, interval)

    def _tree(self, question: Question, capacity: int) -> puct.Tree:
        kept, self._kept = self._kept, None
        if kept is None or len(kept[0].nodes) < capacity:
            return puct.new_tree(question.size, capacity)
        tree, before = kept
        if (before.size, before.komi) != (question.size, question.komi):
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
    if not 0 <= count <= _MOVES_FOLLOWED:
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
