"""A match of many games: who has Black, the records, taking it up again, and the win rate."""

import math
import tempfile
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from datetime import date
from itertools import count as numbers
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from kosumi.app.go.play.client import GtpClient, Refused
from kosumi.app.go.play.match import Ending, Judge, Referee, Terms, outside_judge, own_judge
from kosumi.app.go.play.state import GameState, IllegalMove
from kosumi.base.codes import Code
from kosumi.base.errors import KosumiError, error
from kosumi.base.writing import write_file
from kosumi.engine.game_rules import CHINESE
from kosumi.engine.records.archives import find_records
from kosumi.engine.records.game import Game, read_games, scan_games

Moves = tuple[tuple[int, int], ...]

_Z_OF_95_PERCENT = 1.959964
_HOW = " Ended: "


class Played(NamedTuple):
    number: int
    file: Path
    first_plays: str
    black: str
    white: str
    ending: Ending
    moves: Moves

    @property
    def winner(self) -> str | None:
        color = self.ending.result[0]
        return None if color not in "BW" else "first" if color == self.first_plays else "second"

    def to_json(self) -> dict[str, Any]:
        names = {"black": self.black, "white": self.white, "first_plays": self.first_plays}
        end = {"winner": self.winner, **self.ending._asdict(), "moves": len(self.moves)}
        return {"number": self.number, "file": str(self.file), **names, **end}


@dataclass(frozen=True)
class Series:
    """The programs take Black in turn, or with a handicap the first always has it.

    Each opening is used for two games in a row.
    """

    terms: Terms
    programs: tuple[GtpClient, GtpClient]
    judge: Judge
    folder: Path
    openings: Sequence[Moves] = ()

    def play(self, count: int) -> Iterator[Played]:
        """A game that the folder already has is counted, and not played again."""
        names = [_name(program) for program in self.programs]
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=self.folder).close()
        except OSError as problem:
            cause = f"cannot write there: {problem.strerror}"
            raise error(Code.CANNOT_WRITE, self.folder, cause) from None
        if names[0] == names[1]:
            names = [f"{names[0]} (first)", f"{names[1]} (second)"]
        for number in range(1, count + 1):
            first_plays = "B" if number % 2 or self.terms.handicap else "W"
            order = 1 if first_plays == "B" else -1
            file = self.folder / f"{number:03}.sgf"
            black, white = names[::order]
            ending, moves = self._game(number, file, self.programs[::order], black, white)
            yield Played(number, file, first_plays, black, white, ending, moves)

    def _game(
        self, number: int, file: Path, programs: Sequence[GtpClient], black: str, white: str
    ) -> tuple[Ending, Moves]:
        opening = self.openings[(number - 1) // 2 % len(self.openings)] if self.openings else ()
        conditions = self._conditions(programs)
        if file.exists():
            return _earlier(file, conditions, opening)
        header = {"PB": black, "PW": white, "DT": date.today().isoformat(), "RO": str(number)}
        referee = Referee(self.terms, programs[0], programs[1], self.judge)
        unfinished = file.with_stem(f"{file.stem}-unfinished")
        try:
            ending = referee.play(opening)
        except (KosumiError, KeyboardInterrupt):
            if referee.state.moves:
                record = referee.state.sgf(header | {"RE": "Void", "GC": conditions})
                with suppress(KosumiError):
                    write_file(unfinished, record)
            raise
        header |= {"RE": ending.result, "GC": conditions + _HOW + ending.how}
        write_file(file, referee.state.sgf(header))
        unfinished.unlink(missing_ok=True)
        return ending, tuple(referee.state.moves)

    def _conditions(self, programs: Sequence[GtpClient]) -> str:
        terms, clock = self.terms, self.terms.clock
        text = f"Black: {programs[0].command}. White: {programs[1].command}. "
        text += f"Size {terms.size}, komi {terms.komi:g}, handicap {terms.handicap}."
        if terms.rules != CHINESE:
            text += f" Rules: {terms.rules.name}."
        if clock.main != math.inf:
            text += f" Time: {clock.main:g} s, then {clock.period:g} s for {clock.stones} moves."
        return " ".join(text.encode(errors="replace").decode().split())


def play_match(
    commands: tuple[str, str],
    referee: str | None,
    terms: Terms,
    games: int,
    folder: Path,
    openings: Sequence[Moves],
    timeout: float,
) -> Generator[Played, None, None]:
    """Starts the programs, and ends them when the games are played or the generator is closed."""
    with ExitStack() as running:

        def start(command: str) -> GtpClient:
            return running.enter_context(GtpClient(command, timeout))

        judge = outside_judge(start(referee)) if referee else own_judge
        first, second = map(start, commands)
        yield from Series(terms, (first, second), judge, folder, openings).play(games)


def new_folder() -> Path:
    return next(path for n in numbers(1) if not (path := Path(f"match-{n}")).exists())


def _earlier(file: Path, conditions: str, opening: Moves) -> tuple[Ending, Moves]:
    game = read_games(file)[0]
    its_conditions, _, how = game.header.get("GC", "").rpartition(_HOW)
    moves, result = tuple((move.color, move.point) for move in game.moves), game.header.get("RE")
    if its_conditions != conditions or moves[: len(opening)] != opening or not result:
        cause = "this is not a game of this match"
        raise error(Code.WOULD_OVERWRITE, file, cause, "choose another --out")
    return Ending(result, how), moves


def _name(program: GtpClient) -> str:
    try:
        return " ".join(f"{program.send('name')} {program.send('version')}".split())[:80]
    except Refused:
        return program.command


def read_openings(path: Path, size: int, length: int, count: int) -> list[Moves]:
    """The first `count` different openings of even games. Other records are passed over."""

    def distinct() -> Iterator[Moves]:
        seen = set()
        for record in find_records([path]):
            if isinstance(record, KosumiError):
                raise record
            for game in scan_games(record.data, record.name):
                if isinstance(game, KosumiError) or not game.size == game.rows == size:
                    continue
                if (moves := _opening(game, length)) and moves not in seen:
                    seen.add(moves)
                    yield moves

    if openings := list(islice(distinct(), count)):
        return openings
    cause = f"it has no even game of size {size} with {length} legal moves"
    raise error(Code.TOO_LITTLE_DATA, path, cause)


def _opening(game: Game, length: int) -> Moves:
    steps, state = game.steps[:length], GameState(game.size)
    if len(steps) < length or not all(step.is_move for step in steps):
        return ()
    with suppress(IllegalMove):
        for step in steps:
            state.play(state.to_play, step.point)
    moves = [(step.color, step.point) for step in steps]
    return tuple(moves) if state.moves == moves else ()


def wilson_interval(wins: float, games: int) -> tuple[float, float]:
    """The 95% interval of a win rate."""
    rate, pull = wins / games, _Z_OF_95_PERCENT**2 / games
    half = math.sqrt(pull * rate * (1 - rate) + pull**2 / 4)
    low, high = ((rate + pull / 2 + side) / (1 + pull) for side in (-half, half))
    return max(low, 0), min(high, 1)


def summary(games: Sequence[Played]) -> dict[str, Any]:
    """For the first program. A draw counts as half a win."""
    winners = [game.winner for game in games]
    wins, losses, draws = (winners.count(who) for who in ("first", "second", None))
    return {
        "first": games[0].black,
        "second": games[0].white,
        "games": len(games),
        "wins": wins,
        "losses": losses,
        "draws": draws,
        "win_rate": round((wins + draws / 2) / len(games), 4),
        "interval": [round(end, 4) for end in wilson_interval(wins + draws / 2, len(games))],
        "repeats": len(games) - len({(game.first_plays, game.moves) for game in games}),
    }
