"""Solving a life-and-death problem: which group is meant, the answer, and its variations as SGF."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sgfmill import sgf

from kosumi.app.go.analysis.commentary import PLAYERS
from kosumi.base.jit import Array
from kosumi.engine import board
from kosumi.engine.points import BLACK, COLOR_NAMES, PASS, WHITE, gtp
from kosumi.engine.records.game import Game
from kosumi.engine.tactics.solver import Solution, Solver, Variation
from kosumi.engine.tactics.survey import Effort

if TYPE_CHECKING:
    from kosumi.engine.network.runtime import Network

_FIRST_LOOK = Effort(string_nodes=1000, eye_nodes=300, life_nodes=3000, life_room=30)
_CANDIDATES, _NODES_IN_A_TRIAL = 3, 20_000


def holds_its_answer(game: Game) -> bool:
    """Whether the record is a problem: a position that is set up, with variations to follow."""
    is_set_up = any(not step.is_move and step.color == WHITE for step in game.steps)
    return is_set_up and any(len(node.children) > 1 for node in game.root.main_line())


@cache
def second_opinion() -> "Network":
    """Loaded late, since a group that is proven needs none."""
    from kosumi.engine.network.runtime import Network

    return Network()


def group_at_stake(rules: Path | None, position: Array, size: int, to_play: int) -> int | None:
    """A stone of the most urgent group, unless a trial shows that to be settled and another not."""
    from kosumi.app.go.analysis.ruleset import Ruleset
    from kosumi.app.go.life.judge import judge

    asked = {"asked_for_stakes": [int(position[board.MOVE])]}
    judgement = judge(Ruleset(rules), position, size, more=dict(asked), effort=_FIRST_LOOK)
    stones = {string: n for string, _, n, _ in judgement.rows("string")}
    targets = [
        max((s for s, whose in judgement.rows("member") if whose == g), key=stones.__getitem__)
        for g, _ in sorted(judgement.rows("at_stake"), key=lambda row: -row[1])[:_CANDIDATES]
    ]
    for target in targets if len(targets) > 1 else ():
        trial = Solver(position, size, target, _NODES_IN_A_TRIAL)
        mine, theirs = trial.solve(to_play), trial.solve(BLACK + WHITE - to_play)
        if mine.status != theirs.status or mine.status in ("unknown", "ko"):
            return int(target)
    return int(targets[0]) if targets else None


@dataclass(frozen=True)
class Answer:
    position: Array
    size: int
    target: int
    to_play: int
    solution: Solution

    @property
    def move(self) -> str | None:
        """The move that succeeds, or gets a ko. There is none to make if the matter is settled."""
        line, works = self.solution.line, self.solution.succeeds or self.solution.status == "ko"
        return gtp(line[0].point, self.size) if line and works else None

    def to_json(self) -> dict[str, Any]:
        return {
            "group": gtp(self.target, self.size),
            "to_play": COLOR_NAMES[self.to_play],
            "status": self.solution.status,
            "succeeds": self.solution.succeeds,
            "proven": self.solution.is_proven,
            "move": self.move,
            "line": [gtp(step.point, self.size) for step in self.solution.line],
        }

    @property
    def sentence(self) -> str:
        owner, status = int(self.position[self.target]), self.solution.status
        group = f"{PLAYERS[COLOR_NAMES[owner]]}'s group at {gtp(self.target, self.size)}"
        if status == "unknown":
            hint = "It needs a longer search (--nodes) or, if it is large, the network."
            return f"{group} could not be read out. {hint}"
        outcome = {"alive": "lives", "dead": "dies", "ko": "gets a ko", "seki": "lives in seki"}
        turn = f"With {PLAYERS[COLOR_NAMES[self.to_play]]} to play"
        advice = f": play {self.move}" if self.move not in (None, "pass") else ""
        if self.solution.is_proven:
            return f"{turn}, {group} {outcome[status]}{advice}."
        return (
            f"{turn}, {group} probably {outcome[status]}{advice}. This is an estimate, not a proof."
        )

    def to_sgf(self) -> bytes:
        game = sgf.Sgf_game(self.size)
        root, points = game.get_root(), range(self.size**2)
        black, white = (
            [self._place(p) for p in points if self.position[p] == color] for color in COLOR_NAMES
        )
        root.set_setup_stones(black, white)
        root.set("PL", COLOR_NAMES[self.to_play].lower())
        root.set("TR", [self._place(self.target)])
        root.set("C", self.sentence)
        self._add(root, self.solution.variations)
        serialised: bytes = game.serialise()
        return serialised

    def _add(self, node: Any, variations: list[Variation]) -> None:
        for variation in variations:
            child = node.new_child()
            child.set_move(COLOR_NAMES[variation.color].lower(), self._place(variation.point))
            self._add(child, variation.replies)

    def _place(self, point: int) -> tuple[int, int] | None:
        return None if point == PASS else (self.size - 1 - point // self.size, point % self.size)
