"""The player that moves, and names dead stones, by rules alone."""

from collections.abc import Generator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from kosumi.app.go.analysis.ruleset import Ruleset
from kosumi.app.go.engines import EngineChoice
from kosumi.app.go.life.judge import judge
from kosumi.app.go.life.player import choose_move
from kosumi.app.go.play.player import Decision, Player
from kosumi.app.go.play.state import GameState
from kosumi.engine.thinking import Question, Thought, Thoughts

if TYPE_CHECKING:
    from kosumi.learner.go.joseki.book import Book


class RulePlayer(Player):
    """It never resigns. The engine serves only to put figures beside its move in a stream."""

    def __init__(self, choice: EngineChoice, book: "Book | None", rules: Path | None) -> None:
        self._rules = Ruleset(rules)
        super().__init__(choice, book)
        self._move(GameState(9).question())  # Compiled code loads now, and not on the clock.

    def analyse(self, question: Question, interval: float) -> Thoughts:
        point = self._move(question)
        only = question._replace(allowed=np.arange(question.size**2) == point)
        with closing(super().analyse(only, interval)) as thoughts:
            for thought in thoughts:
                candidates = [move for move in thought.reading.candidates if move.point == point]
                yield thought._replace(reading=replace(thought.reading, candidates=candidates))

    def dead_stones(self, state: GameState) -> list[int]:
        return judge(self._rules, state.position, state.size).dead

    def _decide(
        self, state: GameState, color: int, seconds: float, interval: float
    ) -> Generator[Thought, None, tuple[Decision, list[int] | None]]:
        yield from ()
        return Decision(self._move(state.question(color))), None

    def _move(self, question: Question) -> int:
        position, allowed = question.positions[-1], question.allowed
        return choose_move(position, lambda point: allowed[point], self._rules)
