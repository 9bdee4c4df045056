"""One interface to the engines that give facts: our network, MoGo's search, and KataGo."""

import hashlib
import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from kosumi.base.codes import Code
from kosumi.base.errors import error
from kosumi.base.jit import Array
from kosumi.engine.limits import MAX_VISITS
from kosumi.engine.records.game import Game
from kosumi.engine.replay import MAX_SIZE, MIN_SIZE
from kosumi.engine.search import Reading, Search, available_cores
from kosumi.engine.thinking import Interrupted, Question, Thoughts

if TYPE_CHECKING:
    from kosumi.engine.mogo.team import Team

__all__ = ["Engine", "EngineChoice", "Interrupted", "open_engine"]

OnPosition = Callable[[], object]


@dataclass(frozen=True)
class EngineChoice:
    """The fields are the command line's options. `scheduler` is for MoGo's `think`."""

    name: str = "builtin"
    weights: Path | None = None
    katago: str = "katago"
    katago_model: Path | None = None
    katago_config: Path | None = None
    mogo_rules: Path | None = None
    threads: int | None = None
    engine_timeout: float = 60
    seed: int = 0
    scheduler: str | None = None


class Engine(ABC):
    """Use it in a `with` block, and from one thread at a time."""

    default_visits = 64  # For each position of a game.
    playing_visits = 200
    most_visits = MAX_VISITS  # Where only a clock, or the user, ends the search.
    sizes = range(2, MAX_SIZE + 1)

    def __init__(self, choice: EngineChoice) -> None:
        self._choice = choice

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @cached_property
    def key(self) -> str:
        """Changes with anything but the visits that would change the readings."""
        from importlib.metadata import version

        return f"{self._choice.name} {version('kosumi')} {self._fingerprint()}"

    @abstractmethod
    def read_game(
        self, game: Game, positions: Array, visits: int, on_position: OnPosition = lambda: None
    ) -> list[Reading]:
        """A reading of each of `replay`'s positions. An outside engine may raise `Interrupted`."""

    @abstractmethod
    def think(
        self, question: Question, visits: int, seconds: float = math.inf, interval: float = math.inf
    ) -> Thoughts:
        """Search one position, with a report each `interval` seconds and one at the end."""

    def play_on(self, game: Game, position: Array) -> dict[str, tuple[float, float]]:
        """Black's win rate and lead in each kind of sequel that adds to this engine's reading."""
        return {}

    def close(self) -> None:  # noqa: B027
        """End any threads and processes."""

    @abstractmethod
    def _fingerprint(self) -> str: ...


class _Builtin(Engine):
    sizes = range(MIN_SIZE, MAX_SIZE + 1)

    def __init__(self, choice: EngineChoice) -> None:
        from kosumi.engine.network.runtime import Network
        from kosumi.engine.network_thinker import NetworkThinker

        super().__init__(choice)
        self.network = Network(choice.weights)
        self._thinker = NetworkThinker(self.network, choice.threads or available_cores())

    def read_game(
        self, game: Game, positions: Array, visits: int, on_position: OnPosition = lambda: None
    ) -> list[Reading]:
        search = Search(self.network, game.size, game.area_komi, visits)
        return search.read_game(positions, _played(game), self._choice.threads, on_position)

    def think(
        self, question: Question, visits: int, seconds: float = math.inf, interval: float = math.inf
    ) -> Thoughts:
        return self._thinker.think(question, visits, seconds, interval)

    def play_on(self, game: Game, position: Array) -> dict[str, tuple[float, float]]:
        from kosumi.app.go.life.opinions import by_playouts
        from kosumi.engine.rollouts import play_on

        played = by_playouts(position, game.size, game.area_komi)
        return {
            "network": play_on(self.network, position, game.size, game.area_komi),
            "playouts": (played.win_rate, played.lead),
        }

    def _fingerprint(self) -> str:
        from kosumi.engine.network.weights import weights_path

        return _digest(weights_path(self._choice.weights))


class _Mogo(Engine):
    default_visits = 1_000
    playing_visits = 10_000
    most_visits = 2_000_000

    def __init__(self, choice: EngineChoice) -> None:
        from kosumi.app.go.play.mogo_rules import load_knowledge

        super().__init__(choice)
        self._knowledge = load_knowledge(choice.mogo_rules)
        self._threads = choice.threads or available_cores()
        self._team: Team | None = None
        if choice.scheduler:
            from kosumi.app.go.play.mogo_cluster import cluster_team

            self._team = cluster_team(choice.scheduler, self._knowledge, choice.engine_timeout)

    def read_game(
        self, game: Game, positions: Array, visits: int, on_position: OnPosition = lambda: None
    ) -> list[Reading]:
        from kosumi.engine.mogo.team import read_positions

        whole = Question(game.size, game.area_komi, list(positions), _played(game), positions[0])
        seed = self._choice.seed
        return read_positions(self._knowledge, whole, visits, seed, self._threads, on_position)

    def think(
        self, question: Question, visits: int, seconds: float = math.inf, interval: float = math.inf
    ) -> Thoughts:
        from kosumi.engine.mogo.team import thread_team

        self._team = self._team or thread_team(self._knowledge, self._threads)
        return self._team.think(question, visits, seconds, interval, self._choice.seed)

    def close(self) -> None:
        if self._team:
            self._team.close()
        self._team = None

    def _fingerprint(self) -> str:
        return f"{hashlib.sha256(self._knowledge.tobytes()).hexdigest()[:16]} {self._choice.seed}"


class _KataGo(Engine):
    def __init__(self, choice: EngineChoice) -> None:
        from kosumi.engine.katago import find_program, packaged_net
        from kosumi.engine.katago_search import KataGoSearch

        super().__init__(choice)
        program, config = choice.katago, choice.katago_config
        binary = find_program(program)
        model = choice.katago_model or choice.weights
        model = model or packaged_net(program, flag="--katago-model")
        self._files = [binary, model, *([config] if config else [])]
        for file in self._files[1:]:
            if not file.is_file():
                raise error(Code.CANNOT_READ, file, "there is no such file for KataGo to read")
        threads = choice.threads or available_cores()
        self._search = KataGoSearch(program, model, threads, choice.engine_timeout, config)

    def read_game(
        self, game: Game, positions: Array, visits: int, on_position: OnPosition = lambda: None
    ) -> list[Reading]:
        size, komi = game.size, game.area_komi
        return self._search.read_game(size, komi, positions, _played(game), visits, on_position)

    def think(
        self, question: Question, visits: int, seconds: float = math.inf, interval: float = math.inf
    ) -> Thoughts:
        return self._search.think(question, visits, seconds, interval)

    def close(self) -> None:
        self._search.close()

    def _fingerprint(self) -> str:
        return " ".join(map(_digest, self._files))


def open_engine(choice: EngineChoice) -> Engine:
    """Raises KosumiError if a program, a network or a rule file is unusable."""
    kinds: dict[str, Callable[[EngineChoice], Engine]] = {
        "builtin": _Builtin,
        "mogo": _Mogo,
        "katago": _KataGo,
    }
    if choice.name not in kinds:
        raise error(
            Code.BAD_OPTION, choice.name, "there is no such engine", f"choose {', '.join(kinds)}"
        )
    return kinds[choice.name](choice)


def _played(game: Game) -> list[int]:
    return [move.point for move in game.moves]


def _digest(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:16]
    except OSError as problem:
        raise error(Code.CANNOT_READ, path, f"cannot read the file: {problem.strerror}") from None
