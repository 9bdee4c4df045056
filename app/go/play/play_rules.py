"""A search as the facts of `rulesets/play`, and what those rules make of it."""

from typing import Any

import numpy as np

from kosumi.app.go.play.state import GameState, other
from kosumi.engine.points import BLACK, EMPTY, PASS, gtp
from kosumi.engine.search import Reading
from kosumi.engine.thinking import Thought
from kosumi.kernel import Program
from kosumi.kernel.inspect.contracts import Contract

_RELATIONS = {
    "game": "number number number",
    "outlook": "float float",
    "option": "number symbol float float",
    "ownership": "symbol float",
    "stone": "symbol symbol number",
    "opponent_passed": "",
    "counted": "symbol number",
    "count_lead": "float",
    "dame": "symbol",
    "after_pass": "float float",
    "dead": "symbol",
    "try_passing": "",
    "choice": "symbol",
    "resign": "",
}
PLAY_RULES = Contract("play", _RELATIONS)


def for_mover(color: int, win_rate: float, lead: float) -> tuple[float, float]:
    return (win_rate, lead) if color == BLACK else (1 - win_rate, -lead)


def options(thought: Thought) -> list[tuple[int, float, float]]:
    """Each move from the best down, with its share of the best's weight and Black's win rate."""
    reading = thought.reading
    moves = [(move.point, float(move.simulations), move.win_rate) for move in reading.candidates]
    if not moves:
        likeliest = sorted(thought.priors.items(), key=lambda item: -item[1])
        moves = [(point, prior, reading.win_rate) for point, prior in likeliest]
    return [(point, weight / (moves[0][1] or 1), rate) for point, weight, rate in moves]


class MoveChoice:
    """What the rules of play conclude from one search for `color`: its move, whether it resigns,
    and the dead stones."""

    def __init__(self, rules: Program, state: GameState, color: int, thought: Thought) -> None:
        self._rules, self._state, self._color = rules, state, color
        self._names = names = [gtp(point, state.size) for point in range(state.size**2)]
        self._sides = {color: 1, other(color): -1, EMPTY: 0}
        reading, strings = thought.reading, state.strings()
        ownership = reading.ownership * self._sides[BLACK]
        self._facts: dict[str, Any] = {
            "game": [(state.size, len(state.moves), state.handicap)],
            "outlook": [for_mover(color, reading.win_rate, reading.lead)],
            "option": [
                (rank, gtp(point, state.size), share, for_mover(color, rate, 0)[0])
                for rank, (point, share, rate) in enumerate(options(thought), 1)
            ],
            "ownership": list(zip(names, ownership.tolist(), strict=True)),
            "stone": [
                (names[point], names[string[0]], self._sides[int(state.stones[point])])
                for string in strings
                for point in string
            ],
            "opponent_passed": [()] * (state.moves[-1:] == [(other(color), PASS)]),
        }
        self._result = rules.run(self._facts)
        dead = self._result["dead"]
        self.dead = sorted(p for string in strings if (names[string[0]],) in dead for p in string)

    def count(self) -> bool:
        """Give the rules the count. Returns whether they want a pass tried."""
        state, names = self._state, self._names
        owners = state.owners(self.dead)
        neutral = np.flatnonzero((owners == EMPTY) & (state.stones == EMPTY)).tolist()
        self._give(
            counted=[
                (name, self._sides[c]) for name, c in zip(names, owners.tolist(), strict=True)
            ],
            count_lead=[(float(self._sides[BLACK] * state.score(self.dead)),)],
            dame=[(names[point],) for point in neutral if state.is_safe(self._color, point)],
        )
        return bool(self._result["try_passing"])

    def after_pass(self, reading: Reading) -> None:
        self._give(after_pass=[for_mover(self._color, reading.win_rate, reading.lead)])

    @property
    def resigns(self) -> bool:
        return bool(self._result["resign"])

    @property
    def choices(self) -> list[int]:
        """The legal ones, or else a pass."""
        chosen = {name for (name,) in self._result["choice"]}
        allowed = np.flatnonzero(self._state.allowed(self._color)).tolist()
        points = [point for point in allowed if self._names[point] in chosen]
        return points + [PASS] * ("pass" in chosen or not points)

    def _give(self, **facts: Any) -> None:
        self._facts |= facts
        self._result = self._rules.run(self._facts)
