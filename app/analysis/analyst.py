"""The main job: search a game, hand the facts to the rules, and return their review."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from kosumi.app.analysis.engine_log import log_facts
from kosumi.app.analysis.facts import SearchedGame, game_facts
from kosumi.app.analysis.review import Review
from kosumi.app.analysis.ruleset import Ruleset
from kosumi.engine.jit import Array
from kosumi.engine.limits import MAX_MOVES
from kosumi.engine.network.runtime import Network
from kosumi.engine.records.game import Game
from kosumi.engine.replay import replay
from kosumi.engine.search import Search


@dataclass(frozen=True)
class Analyst:
    rules: Ruleset
    visits: int
    until: int | None = None
    threads: int | None = None
    max_moves: int = MAX_MOVES

    def positions(self, game: Game) -> Array:
        return replay(game, self.until, self.max_moves)

    def search(
        self,
        game: Game,
        positions: Array,
        network: Network,
        on_position: Callable[[], object] = lambda: None,
    ) -> SearchedGame:
        search = Search(network, game.size, game.area_komi, self.visits)
        played = [move.point for move in game.moves]
        readings = search.read_game(positions, played, self.threads, on_position)
        return SearchedGame(game, positions, readings, self.visits)

    def judge(self, searched: SearchedGame) -> Review:
        return Review(
            searched.game.file, self.rules, self.rules.run(game_facts(searched)), searched
        )

    def judge_log(self, path: Path) -> Review:
        facts = log_facts(path, self.until, self.max_moves)
        return Review(str(path), self.rules, self.rules.run(facts))
