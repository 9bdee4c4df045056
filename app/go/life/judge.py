"""Judging one position by the Go rules."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from kosumi.app.go.analysis.board_facts import prisoner_facts
from kosumi.app.go.analysis.groups import Group, groups_in
from kosumi.app.go.analysis.ruleset import Ruleset
from kosumi.app.go.analysis.ruleset import shipped as shipped
from kosumi.base.jit import Array
from kosumi.engine import board
from kosumi.engine.geometry import geometry
from kosumi.engine.points import gtp
from kosumi.engine.tactics.facts import Facts, board_facts
from kosumi.engine.tactics.survey import THOROUGH, Effort
from kosumi.kernel import Explanation, Result


@dataclass(frozen=True)
class Judgement:
    position: Array
    size: int
    result: Result

    @property
    def move(self) -> int:
        return int(self.position[board.MOVE])

    def rows(self, relation: str) -> list[Any]:
        """Without the move number."""
        return [row[1:] for row in self.result[relation]]

    def name(self, point: int) -> str:
        return gtp(point, self.size)

    @cached_property
    def groups(self) -> list[Group]:
        """The most important first."""
        return groups_in(self.result, [self.move])[self.move]

    def gains(self, color: str) -> list[tuple[int, float]]:
        """Moves with what they gain, from the best down."""
        moves = [(point, value) for point, whose, value in self.rows("gain") if whose == color]
        return sorted(moves, key=lambda move: -move[1])

    def why_life(self, stone: int) -> Explanation:
        number = next((group.number for group in self.groups if stone in group.stones), stone)
        return self.result.why(f"life({self.move}, {number}, _)")

    @property
    def dead(self) -> list[int]:
        return sorted(point for group in self.groups if group.is_dead for point in group.stones)


def judge(
    rules: Ruleset,
    position: Array,
    size: int,
    more: Facts | None = None,
    effort: Effort = THOROUGH,
    weighs_moves: bool = False,
) -> Judgement:
    positions = position[None]
    facts = board_facts(positions, size, geometry(positions, size), effort, weighs_moves)
    if weighs_moves:
        from kosumi.learner.go.forecast import foresight, learned_rules

        facts |= foresight(rules.program, facts, learned_rules())
    return Judgement(position, size, rules.run(facts | (more or {})))


def scoring_facts(positions: Array, size: int, komi: float, handicap_points: int) -> Facts:
    """What the rules need to score the last of a game's positions."""
    return {
        "scored": [int(positions[-1, board.MOVE])],
        "komi": [(komi, handicap_points)],
        "prisoners": prisoner_facts(positions, size),
    }


def dead_stones(position: Array, size: int, komi: float) -> list[int]:
    """By the shipped rules and weights."""
    from kosumi.app.go.life.opinions import opinion_facts, shipped_network

    opinions = opinion_facts(shipped_network(), position, size, komi)
    return judge(shipped(), position, size, opinions).dead
