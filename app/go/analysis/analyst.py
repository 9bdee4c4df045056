"""The main job: search a game, hand the facts to the rules, and return their review."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from kosumi.app.go.analysis.facts import SearchedGame, game_facts
from kosumi.app.go.analysis.review import Review
from kosumi.app.go.analysis.ruleset import Budget, Ruleset
from kosumi.base.codes import Code
from kosumi.base.errors import KosumiError, error
from kosumi.base.jit import Array
from kosumi.engine.records.game import Game
from kosumi.engine.thinking import Interrupted

if TYPE_CHECKING:
    from kosumi.app.go.engines import Engine


@dataclass(frozen=True)
class Analyst:
    """Gathers a game's facts. With no `visits`, each engine has its own."""

    engine: "Engine"
    budget: Budget
    visits: int | None = None
    threads: int | None = None

    @property
    def settings(self) -> tuple[str, int]:
        """The engine's key and the visits, which tell one search of a game from another."""
        return self.engine.key, self.visits or self.engine.default_visits

    def search(
        self, game: Game, positions: Array, on_position: Callable[[], object] = lambda: None
    ) -> tuple[SearchedGame, KosumiError | None]:
        """If an outside engine fails on the way, the game as far as it came, and the failure."""
        (key, visits), failure = self.settings, None
        try:
            readings = self.engine.read_game(game, positions, visits, on_position)
        except Interrupted as problem:
            if len(readings := problem.readings) < 2:
                raise
            cause = f"{problem.first.cause}; {game.file} is judged up to move {len(readings) - 1}"
            failure = error(Code.ENGINE_FAILED, problem.first.place, cause, problem.first.hint)
        searched = SearchedGame(game, positions[: len(readings)], readings, key, visits, {})
        return self.examine(searched), failure

    def examine(self, searched: SearchedGame) -> SearchedGame:
        """With all the facts that follow from its readings, in place of any that it had."""
        from kosumi.app.go.analysis.evidence import evidence

        facts = evidence(searched, self.engine, self.budget, self.threads)
        return replace(searched, facts=facts | game_facts(searched, self.threads))


def review_of(rules: Ruleset, searched: SearchedGame) -> Review:
    return Review(searched.game.file, rules, rules.run(searched.facts), searched)


def review_of_log(rules: Ruleset, path: Path, until: int | None, max_moves: int) -> Review:
    from kosumi.app.go.analysis.engine_log import log_facts

    return Review(str(path), rules, rules.run(log_facts(path, until, max_moves)))
