"""One interface to the engines that give facts: our network, MoGo's search, and KataGo."""

import hashlib
import math
import os
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from kosumi.base.codes import Code
from kosumi.base.errors import did_you_mean, error
from kosumi.base.jit import Array
from kosumi.base.knowledge import RULESETS, read_toml
from kosumi.base.threads import cores
from kosumi.engine.limits import MAX_VISITS
from kosumi.engine.records.game import Game
from kosumi.engine.replay import MAX_SIZE, MIN_SIZE
from kosumi.engine.search import Reading, Search, SecondLook
from kosumi.engine.thinking import Interrupted, Question, Thoughts

if TYPE_CHECKING:
    from kosumi.engine.mogo.team import Team
    from kosumi.engine.network.runtime import Network

__all__ = ["Engine", "EngineChoice", "Interrupted", "open_engine"]

OnPosition = Callable[[], object]


@dataclass(frozen=True)
class EngineChoice:
    """The fields are the command line's options. `scheduler` is for MoGo's `think`, and
    `go_rules` is a copy of rulesets/go, for its search.toml."""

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
    go_rules: Path | None = None

    def __post_init__(self) -> None:
        """The weights become a file's path, which is what other processes are sent."""
        default = os.environ.get("KOSUMI_WEIGHTS", "")
        is_for_katago = self.name == "katago" and default.endswith(".gz")
        if is_for_katago or (self.name == "builtin" and (self.weights or default)):
            from kosumi.engine.network.weights import weights_path

            object.__setattr__(self, "weights", weights_path(self.weights))


class Engine(ABC):
    """Use it in a `with` block, and from one thread at a time."""

    description: str  # What judges the positions, for people to read.
    network: "Network | None" = None  # If it runs in this process.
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

    def close(self) -> None:  # noqa: B027
        """End any threads and processes."""

    @abstractmethod
    def _fingerprint(self) -> str: ...


class _Builtin(Engine):
    network: "Network"

    def __init__(self, choice: EngineChoice) -> None:
        from kosumi.engine.network.runtime import Network
        from kosumi.engine.network_thinker import NetworkThinker

        super().__init__(choice)
        self.network = Network(choice.weights)
        maker = "KataGo" if self.network.is_katago else "Kosumi"
        self.description = f"{maker}'s net {self.network.name}"
        self.sizes = Engine.sizes if self.network.is_katago else range(MIN_SIZE, MAX_SIZE + 1)
        self._thinker = NetworkThinker(self.network, choice.threads or cores())

    @cached_property
    def _second_look(self) -> SecondLook:
        return _read_second_look(self._choice.go_rules)

    def read_game(
        self, game: Game, positions: Array, visits: int, on_position: OnPosition = lambda: None
    ) -> list[Reading]:
        search = Search(self.network, game.size, game.area_komi, visits, self._second_look)
        return search.read_game(positions, _played(game), self._choice.threads, on_position)

    def think(
        self, question: Question, visits: int, seconds: float = math.inf, interval: float = math.inf
    ) -> Thoughts:
        return self._thinker.think(question, visits, seconds, interval)

    def _fingerprint(self) -> str:
        from kosumi.engine.network.weights import weights_path

        return " ".join([_digest(weights_path(self._choice.weights)), *map(str, self._second_look)])


class _Mogo(Engine):
    default_visits = 1_000
    playing_visits = 10_000
    most_visits = 2_000_000

    def __init__(self, choice: EngineChoice) -> None:
        from kosumi.app.go.mogo.rules import load_knowledge

        super().__init__(choice)
        self.description = "MoGo's playouts"
        self._knowledge = load_knowledge(choice.mogo_rules)
        self._threads = choice.threads or cores()
        self._team: Team | None = None
        if choice.scheduler:
            from kosumi.app.go.mogo.cluster import cluster_team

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
        self.description = f"KataGo with {model.name}"
        self._files = [binary, model, *([config] if config else [])]
        for file in self._files[1:]:
            if not file.is_file():
                raise error(Code.CANNOT_READ, file, "there is no such file for KataGo to read")
        threads = choice.threads or cores()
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
        hint = f"choose {', '.join(kinds)}"
        raise error(Code.BAD_OPTION, choice.name, "there is no such engine", hint)
    return kinds[choice.name](choice)


def _read_second_look(folder: Path | None) -> SecondLook:
    shipped = RULESETS / "go" / "search.toml"
    path = folder / shipped.name if folder and (folder / shipped.name).exists() else shipped
    settings, least = read_toml(path), SecondLook(1, 1, 0)._asdict()
    for name in sorted(settings.keys() | least.keys()):
        if name not in least:
            hint = did_you_mean(name, least)
            raise error(Code.BAD_SETTING, path, f"there is no setting '{name}'", hint)
        value = settings.get(name)
        if not isinstance(value, int | float) or not least[name] <= value < math.inf:
            raise error(Code.BAD_SETTING, path, f"'{name}' must be a number from {least[name]} up")
    return SecondLook(**settings)


def _played(game: Game) -> list[int]:
    return [move.point for move in game.moves]


def _digest(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:16]
    except OSError as problem:
        raise error(Code.CANNOT_READ, path, f"cannot read the file: {problem.strerror}") from None
