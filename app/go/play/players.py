"""Players: one that searches with an engine, and the choice between it and the rule player."""

import math
import random
import time
from collections.abc import Generator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from kosumi.app.go.engines import EngineChoice
from kosumi.app.go.play.play_rules import PLAY_RULES, MoveChoice
from kosumi.app.go.play.player import Decision, Player
from kosumi.app.go.play.state import GameState, other
from kosumi.engine.thinking import Thought

if TYPE_CHECKING:
    from kosumi.learner.go.joseki.book import Book


class _Searcher(Player):
    def __init__(
        self, choice: EngineChoice, book: "Book | None", visits: int | None, rules: Path | None
    ) -> None:
        self._rules, self._lot = PLAY_RULES.load(rules), random.Random(choice.seed)
        super().__init__(choice, book, rules)
        self.visits, self._has_our_network = visits, choice.name == "builtin"

    def dead_stones(self, state: GameState) -> list[int]:
        if self._has_our_network:  # Its ownership alone misses what the rules of life read out.
            from kosumi.app.go.life.judge import dead_stones

            return dead_stones(state.position, state.size, state.area_komi)
        thought = self.search(state.question(), self.engine.default_visits)
        return MoveChoice(self._rules, state, state.to_play, thought).dead

    def _decide(
        self, state: GameState, color: int, seconds: float, interval: float
    ) -> Generator[Thought, None, tuple[Decision, list[int] | None]]:
        end, engine = time.monotonic() + seconds, self.engine
        visits = engine.playing_visits if seconds == math.inf else engine.most_visits
        visits = visits if self.visits is None else self.visits
        share = seconds * self.time_policy.search_share
        with closing(engine.think(state.question(color), visits, share, interval)) as thoughts:
            for thought in thoughts:
                yield thought
        ruling = MoveChoice(self._rules, state, color, thought)
        if ruling.count():
            left = max(end - time.monotonic(), 0)
            ruling.after_pass(self.search(state.question(other(color)), visits, left).reading)
        return Decision(self._lot.choice(ruling.choices), ruling.resigns, thought), ruling.dead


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
        MoveChoice(player._rules, state, state.to_play, player.search(state.question(), 1)).count()
    except BaseException:
        player.close()
        raise
    return player
