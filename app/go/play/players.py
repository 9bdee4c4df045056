"""Players: an engine or the rules of life, with an opening book if one is given."""

import math
import random
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Generator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from kosumi.app.go.engines import EngineChoice, open_engine
from kosumi.app.go.play.play_rules import Conduct, load_conduct, options
from kosumi.app.go.play.state import GameState, other
from kosumi.base.jit import Array
from kosumi.engine import board
from kosumi.engine.points import PASS
from kosumi.engine.thinking import Question, Thought, Thoughts

if TYPE_CHECKING:
    from kosumi.learner.go.joseki.book import Book

# Of a move's time, the rest is for the rules and for trying out a pass.
_SHARE_FOR_THE_SEARCH = 0.9


class Decision(NamedTuple):
    """`point` is a legal move even if the player `resigns`. A book or rule move has no thought."""

    point: int
    resigns: bool = False
    thought: Thought | None = None


Deliberation = Generator[Thought, None, Decision]


class Player(ABC):
    """Use it in a `with` block, from one thread at a time. It never changes a `GameState`."""

    def __init__(self, choice: EngineChoice, book: "Book | None") -> None:
        self.book = book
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
        rest = seconds * (1 - _SHARE_FOR_THE_SEARCH)
        thought = self.search(question._replace(allowed=allowed), self.engine.default_visits, rest)
        return next((p for p, *_ in options(thought) if p != PASS), int(allowed.argmax()))

    def search(self, question: Question, visits: int, seconds: float = math.inf) -> Thought:
        return deque(self.engine.think(question, visits, seconds), maxlen=1)[0]


class _Searcher(Player):
    def __init__(
        self, choice: EngineChoice, book: "Book | None", visits: int | None, rules: Path | None
    ) -> None:
        self._rules, self._lot = load_conduct(rules), random.Random(choice.seed)
        super().__init__(choice, book)
        self.visits, self._has_our_network = visits, choice.name == "builtin"

    def dead_stones(self, state: GameState) -> list[int]:
        if self._has_our_network:  # Its ownership alone misses what the rules of life read out.
            from kosumi.app.go.life.judge import dead_stones

            return dead_stones(state.position, state.size, state.area_komi)
        thought = self.search(state.question(), self.engine.default_visits)
        return Conduct(self._rules, state, state.to_play, thought).dead

    def _decide(
        self, state: GameState, color: int, seconds: float, interval: float
    ) -> Generator[Thought, None, tuple[Decision, list[int] | None]]:
        end, engine = time.monotonic() + seconds, self.engine
        visits = engine.playing_visits if seconds == math.inf else engine.most_visits
        visits = visits if self.visits is None else self.visits
        share = seconds * _SHARE_FOR_THE_SEARCH
        with closing(engine.think(state.question(color), visits, share, interval)) as thoughts:
            for thought in thoughts:
                yield thought
        conduct = Conduct(self._rules, state, color, thought)
        if conduct.count():
            left = max(end - time.monotonic(), 0)
            conduct.after_pass(self.search(state.question(other(color)), visits, left).reading)
        return Decision(self._lot.choice(conduct.choices), conduct.resigns, thought), conduct.dead


def open_player(
    choice: EngineChoice,
    visits: int | None = None,
    book: "Book | None" = None,
    rules: Path | None = None,
) -> Player:
    """With no `visits` a move takes the time that it is given, or else the engine's usual visits.

    Raises KosumiError if a program, a network or a rule file is unusable.
    """
    if choice.name == "rules":
        from kosumi.app.go.play.rule_player import RulePlayer

        return RulePlayer(replace(choice, name="builtin"), book, rules)
    player = _Searcher(choice, book, visits, rules)
    try:  # Programs start and compiled code loads now, and not on the first move's clock.
        state = GameState(9)
        Conduct(player._rules, state, state.to_play, player.search(state.question(), 1)).count()
    except BaseException:
        player.close()
        raise
    return player
