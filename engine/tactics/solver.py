"""Reading out one group, on as wide a ground as the budget allows."""

import math
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np

from kosumi.engine.jit import Array, lean
from kosumi.engine.points import BLACK, PASS, WHITE
from kosumi.engine.tactics import area as a
from kosumi.engine.tactics import grid as g
from kosumi.engine.tactics import proof as p
from kosumi.engine.tactics.findings import new_findings
from kosumi.engine.tactics.goals import new_bench
from kosumi.engine.tactics.local import ESCAPE, LIFE, TWO_EYES
from kosumi.engine.tactics.reader import FAILS, SUCCEEDS, UNDECIDED
from kosumi.engine.tactics.survey import THOROUGH, prepare

_REACHES = (6, 9, 16)
_SHORTER_REACHES = (4, 2, 0)  # For a group whose neighbours make every other area too large.
_THREATS = 2
_SLICE = 30_000  # States between looks at the clock.
_LARGEST_TABLE_BITS = 19  # More would fall out of the processor's cache.
_LONGEST_LINE, _REPLIES_SHOWN, _LINE_BUDGET = 30, 4, 3000


@dataclass
class Variation:
    color: int
    point: int
    replies: list["Variation"] = field(default_factory=list)


@dataclass(frozen=True)
class Solution:
    """`status` is alive, dead, ko, seki or unknown. The first of `variations` is the main line."""

    status: str
    succeeds: bool
    variations: list[Variation]

    @property
    def line(self) -> list[Variation]:
        moves, replies = [], self.variations
        while replies:
            moves.append(replies[0])
            replies = replies[0].replies
        return moves


@lean
def _enclose(grid: Array, area: Array, stone: int, reach: int) -> bool:
    a.surround(grid, stone, reach)
    return a.build(grid, area, grid[g.BOARD, stone], stone)


@dataclass(frozen=True)
class _Question:
    area: Array
    goal: int
    flags: int
    salt: int


class Solver:
    """For the string at `point`. Each of two threads may expand `nodes` states, for `seconds`."""

    def __init__(
        self, position: Array, size: int, point: int, nodes: int, seconds: float = math.inf
    ) -> None:
        self._size, self._owner = size, int(position[point])
        self._nodes, self._seconds = nodes, seconds
        self._areas: dict[int, Array] = {}
        bench = new_bench(1)
        prepare(bench, g.bordered(position, size), THOROUGH.string_nodes, new_findings())
        for reach in _REACHES + _SHORTER_REACHES:
            if self._areas and reach in _SHORTER_REACHES:
                break
            area = a.new_area()
            if _enclose(bench.grid, area, int(g.cells_of(size)[point]), reach):
                others = {r: old for r, old in self._areas.items() if (old != area).any()}
                self._areas = others | {reach: area}

    def solve(self, to_play: int) -> Solution:
        """One thread reads the widest area, and the other the rest, in case that cannot finish."""
        if not self._areas:
            return Solution("unknown", False, [])
        is_owner, stop = to_play == self._owner, threading.Event()
        narrow, wide = (_Search(self._size, self._owner, self._nodes, stop) for _ in range(2))
        if self._seconds < math.inf:  # Compiling, on a first run, is not part of the time.
            narrow.warm_up(self._areas[max(self._areas)])
            narrow.deadline = wide.deadline = time.monotonic() + self._seconds
        *smaller, widest = self._areas
        status, shown, search = "unknown", None, narrow
        with ThreadPoolExecutor(1) as pool:
            try:
                last = pool.submit(wide.read, self._areas[widest], is_owner)
                for reach in smaller:
                    found, question = narrow.read(self._areas[reach], is_owner)
                    # The least ground can show that a group lives, but not that it dies.
                    if found == "alive" or (found != "unknown" and reach > _REACHES[0]):
                        status, shown = found, question
                    if found == "alive" and question.goal == LIFE:
                        break  # More ground could only help the owner.
                else:
                    if last.result()[0] != "unknown":
                        (status, shown), search = last.result(), wide
            finally:
                stop.set()
        succeeds = status in (("alive", "seki") if is_owner else ("dead",))
        return Solution(status, succeeds, search.variations(shown) if shown else [])


class _Search:
    def __init__(self, size: int, owner: int, nodes: int, stop: threading.Event) -> None:
        self._size, self._owner, self._left, self._stop = size, owner, nodes, stop
        self._stack = p.new_stack()
        self._table = p.new_table(min(nodes.bit_length() + 1, _LARGEST_TABLE_BITS))
        self._questions, self.deadline = 0, math.inf

    def warm_up(self, area: Array) -> None:
        question = _Question(area, LIFE, 0, 0)
        self._prove(question, self._start(question), 1)

    def read(self, area: Array, is_owner: bool) -> tuple[str, _Question]:
        """The status, and the question whose answer shows it."""
        goal, wanted = ESCAPE if area[a.SETS, a.EXITS] else LIFE, SUCCEEDS if is_owner else FAILS
        outcome, question = self._ask(area, goal, is_owner, owner_is_master=not is_owner)
        if outcome not in (wanted, UNDECIDED):
            outcome, question = self._ask(area, goal, is_owner, owner_is_master=is_owner)
            if outcome == wanted:
                return "ko", question
        if outcome != SUCCEEDS:
            return "dead" if outcome == FAILS else "unknown", question
        is_seki = goal == LIFE and self._ask(area, TWO_EYES, is_owner, False)[0] == FAILS
        return "seki" if is_seki else "alive", question

    def variations(self, question: _Question) -> list[Variation]:
        return self._variations(question, self._start(question), 0, 2)

    def _ask(
        self, area: Array, goal: int, is_owner: bool, owner_is_master: bool
    ) -> tuple[int, _Question]:
        self._questions += 1
        flags = p.OWNER_MOVES * is_owner + p.OWNER_IS_MASTER * owner_is_master + p.THREAT * _THREATS
        question = _Question(area, goal, flags, self._questions * 0x9E3779B97F4A7C15 % 2**63)
        while True:
            outcome, _, spent = self._prove(
                question, self._start(question), min(self._left, _SLICE)
            )
            self._left -= spent
            is_over = self._left <= 0 or self._stop.is_set() or time.monotonic() > self.deadline
            if outcome != UNDECIDED or is_over:
                return outcome, question

    def _start(self, question: _Question) -> Array:
        sets = question.area[a.SETS]
        return np.array([sets[a.OWN], sets[a.OPPOSING], 0, question.flags])

    def _prove(self, question: _Question, state: Array, budget: int) -> tuple[int, int, int]:
        self._stack[0, p.ROOT, : p.FLAGS + 1] = state[: p.FLAGS + 1]
        return p.prove(
            question.area, self._stack, self._table, question.goal, question.salt, budget
        )

    def _variations(
        self, question: _Question, state: Array, depth: int, branching_until: int
    ) -> list[Variation]:
        """The winner's move, or the loser's tries that were hardest to answer."""
        outcome, node, spent = self._prove(question, state, _LINE_BUDGET)
        if outcome == UNDECIDED or not spent or depth == _LONGEST_LINE:
            return []
        is_owner = bool(state[p.FLAGS] & p.OWNER_MOVES)
        count = p.expand(question.area, self._stack, self._table, 0, question.goal, question.salt)
        children = list(self._stack[0, :count].copy())
        if (outcome == SUCCEEDS) == is_owner:
            children = [child for child in children if child[p.MOVE] == node]
        else:
            children.sort(key=lambda child: (child[p.MOVE] == p.PASS, -child[p.WORK]))
            children = children[: _REPLIES_SHOWN if depth < branching_until else 1]
        color, found = self._owner if is_owner else BLACK + WHITE - self._owner, []
        for child in children:
            has_passed = child[p.MOVE] == p.PASS
            if has_passed and depth and not state[p.KO]:
                continue
            point = g.points_of(self._size)[question.area[a.CELL, child[p.MOVE]]]
            replies = self._variations(question, child, depth + 1, branching_until)
            found.append(Variation(color, PASS if has_passed else int(point), replies))
        return found
