"""Reading out one group, on wider and wider ground until the budget ends."""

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

# How far each area reaches, and the share of the budget that may be spent when it is done.
_STAGES = {6: 0.08, 9: 0.3, 16: 1.0}
_SHORTER_REACHES = (4, 2, 0)  # For a group whose neighbours make every other area too large.
_THREATS = 2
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
    nodes: int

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
    """For the string at `point`. `budget` is the states that one `solve` may expand."""

    def __init__(self, position: Array, size: int, point: int, budget: int) -> None:
        self._size, self._owner, self._budget = size, int(position[point]), budget
        self._stack, self._table = p.new_stack(), p.new_table(min(budget.bit_length() + 1, 22))
        self._left = self._questions = 0
        self._areas: dict[int, Array] = {}
        bench = new_bench(1)
        prepare(bench, g.bordered(position, size), THOROUGH.string_nodes, new_findings())
        for reach in (*_STAGES, *_SHORTER_REACHES):
            if self._areas and reach in _SHORTER_REACHES:
                break
            area = a.new_area()
            fits = _enclose(bench.grid, area, int(g.cells_of(size)[point]), reach)
            if fits:
                others = {r: old for r, old in self._areas.items() if (old != area).any()}
                self._areas = others | {reach: area}

    def solve(self, to_play: int) -> Solution:
        is_owner = to_play == self._owner
        wanted = SUCCEEDS if is_owner else FAILS
        status, shown, granted, self._left = "unknown", None, 0, 0
        for reach, area in self._areas.items():
            is_last = reach == max(self._areas)
            more = int(self._budget * (1 if is_last else _STAGES[reach])) - granted
            granted, self._left = granted + more, self._left + more
            goal = ESCAPE if area[a.SETS, a.EXITS] else LIFE
            outcome, question = self._ask(area, goal, is_owner, owner_is_master=not is_owner)
            if outcome == UNDECIDED:
                continue
            found = "alive" if outcome == SUCCEEDS else "dead"
            if outcome != wanted:
                with_ko, other = self._ask(area, goal, is_owner, owner_is_master=is_owner)
                if with_ko == wanted:
                    found, question = "ko", other
                elif with_ko == UNDECIDED and (shown or not is_last):
                    continue
            if found != "alive" and reach == min(_STAGES) and not is_last:
                continue  # So little ground can show that a group lives, but not that it dies.
            status, shown = found, question
            if status == "alive" and goal == LIFE:  # More ground could only help the owner.
                if self._ask(area, TWO_EYES, is_owner, owner_is_master=False)[0] == FAILS:
                    status = "seki"
                    continue
                break
        nodes = granted - self._left
        succeeds = status in (("alive", "seki") if is_owner else ("dead",))
        variations = self._variations(shown, self._start(shown), 0, 2) if shown else []
        return Solution(status, succeeds, variations, nodes)

    def _ask(
        self, area: Array, goal: int, is_owner: bool, owner_is_master: bool
    ) -> tuple[int, _Question]:
        self._questions += 1
        flags = p.OWNER_MOVES * is_owner + p.OWNER_IS_MASTER * owner_is_master + p.THREAT * _THREATS
        question = _Question(area, goal, flags, self._questions * 0x9E3779B97F4A7C15 % 2**63)
        outcome, _, spent = self._prove(question, self._start(question), self._left)
        self._left -= spent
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
