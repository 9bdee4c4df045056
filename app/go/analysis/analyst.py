"""The main job: search a game, hand the facts to the rules, and return their review."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from kosumi.app.go.analysis.facts import Facts, SearchedGame, game_facts
from kosumi.app.go.analysis.review import Review
from kosumi.app.go.analysis.ruleset import Ruleset
from kosumi.base.codes import Code
from kosumi.base.errors import KosumiError, error
from kosumi.base.jit import Array
from kosumi.engine.limits import MAX_MOVES
from kosumi.engine.records.game import Game
from kosumi.engine.replay import replay
from kosumi.engine.thinking import Interrupted

if TYPE_CHECKING:
    from kosumi.app.go.engines import Engine

OnPosition = Callable[[], object]


@dataclass(frozen=True)
class Analyst:
    """With no `visits`, each engine has its own."""

    rules: Ruleset
    visits: int | None = None
    until: int | None = None
    max_moves: int = MAX_MOVES
    threads: int | None = None

    def positions(self, game: Game) -> Array:
        return replay(game, self.until, self.max_moves)

    def judge(self, searched: SearchedGame, facts: Facts | None = None) -> Review:
        """With `facts` that were kept, nothing is worked out from the board again."""
        result = self.rules.run(game_facts(searched, self.threads) if facts is None else facts)
        return Review(searched.game.file, self.rules, result, searched)

    def judge_log(self, path: Path) -> Review:
        from kosumi.app.go.analysis.engine_log import log_facts

        facts = log_facts(path, self.until, self.max_moves)
        return Review(str(path), self.rules, self.rules.run(facts))


def search(
    game: Game,
    positions: Array,
    engine: "Engine",
    visits: int | None = None,
    on_position: OnPosition = lambda: None,
) -> tuple[SearchedGame, KosumiError | None]:
    """If an outside engine fails on the way, the game as far as it came, and the failure."""
    visits = visits or engine.default_visits
    try:
        return search_whole(game, positions, engine, visits, on_position), None
    except Interrupted as problem:
        readings = problem.readings
        if len(readings) < 2:
            raise
        cause = f"{problem.first.cause}; {game.file} is judged up to move {len(readings) - 1}"
        failure = error(Code.ENGINE_FAILED, problem.first.place, cause, problem.first.hint)
        return SearchedGame(game, positions[: len(readings)], readings, visits), failure


def search_whole(
    game: Game, positions: Array, engine: "Engine", visits: int, on_position: OnPosition
) -> SearchedGame:
    readings = engine.read_game(game, positions, visits, on_position)
    return SearchedGame(game, positions, readings, visits, engine.play_on(game, positions[-1]))
