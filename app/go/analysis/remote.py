"""Searching games on a cluster. The engine's files travel as bytes, and the rules stay here."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, NamedTuple

from kosumi.app.go.analysis.analyst import Analyst
from kosumi.app.go.analysis.findings import packed
from kosumi.app.go.analysis.ruleset import Budget
from kosumi.app.go.engines import EngineChoice, open_engine
from kosumi.base.codes import Code
from kosumi.base.errors import KosumiError, error
from kosumi.engine.records.game import Game, parse_text
from kosumi.engine.replay import replay
from kosumi.ontology.games.store.analyses import Findings


class Job(NamedTuple):
    """A game as its text, since a tree of nodes is too deep to pickle."""

    file: str
    text: str
    komi: float
    moves: int

    @classmethod
    def of(cls, game: Game, moves: int) -> "Job":
        return cls(game.file, game.source.text[game.span], game.komi, moves)


class RemoteAnalyst:
    """Each game gets one thread unless more are asked for, as Dask runs one task on each core."""

    def __init__(self, choice: EngineChoice, budget: Budget, visits: int | None) -> None:
        self._choice = replace(choice, scheduler=None, threads=choice.threads or 1)
        self._budget, self._visits = budget, visits
        given = {field.name: getattr(choice, field.name) for field in fields(choice)}
        self._paths = {name: path for name, path in given.items() if isinstance(path, Path)}
        self._files = {
            f"{name}/{inner}": data
            for name, path in self._paths.items()
            for inner, data in _contents(path).items()
        }

    def settings(self, _: None) -> tuple[str, int]:
        with self._opened() as analyst:
            return analyst.settings

    def search(self, job: Job | None) -> tuple[Findings | None, KosumiError | None]:
        """One game's failure is returned, so that the others go on."""
        if job is None:
            return None, None
        try:
            game = replace(parse_text(job.text, job.file)[0], komi=job.komi)
            positions = replay(game, job.moves, job.moves)
            with self._opened() as analyst:
                searched, failure = analyst.search(game, positions)
                return packed(searched), failure
        except KosumiError as problem:
            return None, problem

    @contextmanager
    def _opened(self) -> Iterator[Analyst]:
        with tempfile.TemporaryDirectory() as folder:
            for name, data in self._files.items():
                Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
                Path(folder, name).write_bytes(data)
            here: dict[str, Any] = {
                name: Path(folder, name, path.name) for name, path in self._paths.items()
            }
            try:
                with open_engine(replace(self._choice, **here)) as engine:
                    yield Analyst(engine, self._budget, self._visits, self._choice.threads)
            except KosumiError as problem:
                place = problem.first.place
                for name, path in self._paths.items():
                    place = replace(place, file=place.file.replace(str(here[name]), str(path)))
                raise KosumiError(replace(problem.first, place=place)) from None


def _contents(path: Path) -> dict[str, bytes]:
    """A file, or the files of a folder, by their names from `path`'s own on."""
    try:
        files = [file for file in path.rglob("*") if file.is_file()] if path.is_dir() else [path]
        return {Path(path.name, f.relative_to(path)).as_posix(): f.read_bytes() for f in files}
    except OSError as problem:
        raise error(Code.CANNOT_READ, path, f"cannot read the file: {problem.strerror}") from None
