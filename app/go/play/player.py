"""What every player does: follow the opening book if it has one, decide, and clean up."""

import math
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Generator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from kosumi.app.go.engines import EngineChoice, open_engine
from kosumi.app.go.play.clock import TimePolicy
from kosumi.app.go.play.play_rules import options
from kosumi.app.go.play.state import GameState, other
from kosumi.app.go.settings import read_settings
from kosumi.base.jit import Array
from kosumi.engine import board
from kosumi.engine.points import PASS
from kosumi.engine.thinking import Question, Thought, Thoughts

if TYPE_CHECKING:
    from kosumi.learner.go.joseki.book import Book


class Decision(NamedTuple):
    """`point` is a legal move even if the player `resigns`. A book or rule move has no thought."""

    point: int
    resigns: bool = False
    thought: Thought | None = None


Deliberation = Generator[Thought, None, Decision]


class Player(ABC):
    """Use it in a `with` block, from one thread at a time. It never changes a `GameState`."""

    def __init__(
        self, choice: EngineChoice, book: "Book | None", rules: Path | None = None
    ) -> None:
        """`rules` is a copy of `rulesets/play`."""
        self.book = book
        self.time_policy = read_settings(TimePolicy, "play", "clock.toml", rules)
        self.visits: int | None = None
        self.engine = open_engine(choice)
        self.sizes = self.engine.sizes

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.engine.close()

    def choose(
        self, state: GameState, color: int, seconds: float = math.inf, cleans_up: bool = False
    ) -> Decision:
        """With `cleans_up` the player takes the dead stones off the board before it passes."""
        try:
            steps = self.deliberate(state, color, seconds, math.inf, cleans_up)
            while True:
                next(steps)
        except StopIteration as end:
            decision: Decision = end.value
            return decision

    def deliberate(
        self, state: GameState, color: int, seconds: float, interval: float, cleans_up: bool = False
    ) -> Deliberation:
        """As `choose`, with a report on the search each `interval` seconds."""
        if self.book and state.is_from_an_empty_board:
            point = self.book.choose(state.size, state.moves, color)
            if point is not None and state.allowed(color)[point]:
                return Decision(point)
        decision, dead = yield from self._decide(state, color, seconds, interval)
        if cleans_up and decision.point == PASS:
            return decision._replace(point=self._capture(state, color, dead, seconds))
        return decision

    def analyse(self, question: Question, interval: float) -> Thoughts:
        """Search until the caller closes the generator, or memory would run short."""
        return self.engine.think(question, self.engine.most_visits, math.inf, interval)

    @abstractmethod
    def dead_stones(self, state: GameState) -> list[int]: ...

    @abstractmethod
    def _decide(
        self, state: GameState, color: int, seconds: float, interval: float
    ) -> Generator[Thought, None, tuple[Decision, list[int] | None]]:
        """Also gives the dead stones, if they were found along the way."""

    def _capture(self, state: GameState, color: int, dead: list[int] | None, seconds: float) -> int:
        dead = self.dead_stones(state) if dead is None else dead
        theirs = [point for point in dead if state.stones[point] == other(color)]
        question = state.question(color)
        liberties = np.isin(np.arange(state.size**2), board.neighbour_table(state.size)[theirs])
        allowed: Array = question.allowed & liberties
        if not allowed.any():
            return PASS
        rest = seconds * (1 - self.time_policy.search_share)
        thought = self.search(question._replace(allowed=allowed), self.engine.default_visits, rest)
        return next((p for p, *_ in options(thought) if p != PASS), int(allowed.argmax()))

    def search(self, question: Question, visits: int, seconds: float = math.inf) -> Thought:
        return deque(self.engine.think(question, visits, seconds), maxlen=1)[0]
