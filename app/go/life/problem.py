"""Solving a life-and-death problem: which group is meant, the answer, and its variations as SGF."""

import math
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from sgfmill.sgf import Sgf_game

from kosumi.app.go.analysis.commentary import PLAYERS
from kosumi.app.go.solving import solver_for, solver_settings
from kosumi.base.codes import Code
from kosumi.base.errors import error
from kosumi.base.jit import Array
from kosumi.engine import board
from kosumi.engine.limits import MAX_MOVES, MOST_SOLVER_NODES, SOLVER_NODES, SOLVER_SECONDS
from kosumi.engine.points import BLACK, COLOR_NAMES, GTP_COLUMNS, PASS, WHITE, gtp, point_named, sgf
from kosumi.engine.records.game import Game, set_up
from kosumi.engine.replay import replay
from kosumi.engine.tactics.solution import Solution, Variation
from kosumi.engine.tactics.survey import Effort

if TYPE_CHECKING:
    from kosumi.engine.network.runtime import Network

_FIRST_LOOK = Effort(string_nodes=1000, eye_nodes=300, life_nodes=3000, life_room=30)


def stone_named(game: Game, position: Array, name: str) -> int:
    """The point that a user names, which must have a stone. Raises KosumiError."""
    size, last = game.size, f"{GTP_COLUMNS[game.size - 1]}{game.size}"
    point = point_named(name.strip(), size)
    if point is None or point == PASS:
        cause = f"{name!r} is not a point on the {size}x{size} board"
        hint = f"points run from A1 to {last}, with no column I"
        raise error(Code.BAD_OPTION, game.file, cause, hint)
    if not position[point]:
        cause = f"there is no stone at {gtp(point, size)} after move {position[board.MOVE]}"
        raise error(Code.BAD_OPTION, game.file, cause)
    return point


def holds_its_answer(game: Game) -> bool:
    """Whether the record is a problem: a position that is set up, with variations to follow."""
    is_set_up = any(not step.is_move and step.color == WHITE for step in game.steps)
    return is_set_up and any(len(node.children) > 1 for node in game.root.main_line())


@cache
def second_opinion() -> "Network":
    """Loaded late, since a group that is proven needs none."""
    from kosumi.engine.network.runtime import Network

    return Network("default")


def group_at_stake(rules: Path | None, position: Array, size: int, to_play: int) -> int | None:
    """A stone of the most urgent group, unless a trial shows that to be settled and another not."""
    from kosumi.app.go.analysis.ruleset import Ruleset
    from kosumi.app.go.life.judge import judge

    settings = solver_settings(rules)
    asked = {"asked_for_stakes": [int(position[board.MOVE])]}
    judgement = judge(Ruleset(rules), position, size, more=dict(asked), effort=_FIRST_LOOK)
    stones = {string: n for string, _, n, _ in judgement.rows("string")}
    targets = [
        max((s for s, whose in judgement.rows("member") if whose == g), key=stones.__getitem__)
        for g, _ in sorted(judgement.rows("at_stake"), key=lambda row: -row[1])[
            : settings.trial_groups
        ]
    ]
    for target in targets if len(targets) > 1 else ():
        trial = solver_for(position, size, target, settings.trial_nodes, rules=rules)
        mine, theirs = (
            trial.solve(color, verify=False) for color in (to_play, BLACK + WHITE - to_play)
        )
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
        game = Sgf_game(self.size)
        root = game.get_root()
        stones = np.flatnonzero(self.position[: self.size**2]).tolist()
        set_up(root, self.position, self.size, stones)
        root.set("PL", COLOR_NAMES[self.to_play].lower())
        root.set_raw("TR", sgf(self.target, self.size).encode())
        root.set("C", self.sentence)
        self._add(root, self.solution.variations)
        serialised: bytes = game.serialise()
        return serialised

    def _add(self, node: Any, variations: list[Variation]) -> None:
        for variation in variations:
            child = node.new_child()
            child.set_raw(COLOR_NAMES[variation.color], sgf(variation.point, self.size).encode())
            self._add(child, variation.replies)


@dataclass(frozen=True)
class Problem:
    """What `solve` is asked of each record. What is None is found from the record, and either of
    the two limits, given alone, lifts the other."""

    group: str | None = None
    to_play: int | None = None
    move: int | None = None
    nodes: int | None = None
    seconds: float | None = None
    asks_network: bool = True
    rules: Path | None = None

    def solve(self, game: Game, max_moves: int = MAX_MOVES) -> Answer:
        until = 0 if self.move is None and holds_its_answer(game) else self.move
        position, size = replay(game, until, max_moves)[-1], game.size
        color = self.to_play or int(position[board.TO_PLAY])
        if self.group is None:
            target = group_at_stake(self.rules, position, size, color)
        else:
            target = stone_named(game, position, self.group)
        if target is None:
            hint = "name one with --group"
            raise error(Code.BAD_OPTION, game.file, "no group is at stake", hint)
        nodes = self.nodes or (SOLVER_NODES if self.seconds is None else MOST_SOLVER_NODES)
        seconds = (
            (math.inf if self.nodes else SOLVER_SECONDS) if self.seconds is None else self.seconds
        )
        network = second_opinion if self.asks_network else None
        solver = solver_for(position, size, target, nodes, seconds, network, self.rules)
        return Answer(position, size, target, color, solver.solve(color))
