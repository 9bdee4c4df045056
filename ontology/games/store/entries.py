"""A file made ready for the store. This is the part of an import that workers share."""

import hashlib
import zlib
from collections.abc import Iterable
from itertools import chain, islice
from typing import NamedTuple

from kosumi.base.codes import Code
from kosumi.base.errors import KosumiError, error
from kosumi.engine import board
from kosumi.engine.points import COLOR_NAMES, GTP_COLUMNS, PASS, gtp, sgf
from kosumi.engine.records.game import Game
from kosumi.engine.records.header import read_date, read_rank, read_result
from kosumi.engine.records.outline import Outline, outlines
from kosumi.ontology.games.store.events import line_hash, replay_events

# Different games share their first moves, so one that is this short is told by its header too.
_SHORT_GAME = 20
_BROKEN_RULES = {
    board.OCCUPIED: "there is already a stone on that point",
    board.SUICIDE: "it is a suicide",
    board.RETAKES_KO: "it retakes a ko at once",
}


class GameEntry(NamedTuple):
    """`row` is that of the table `games`, from `fingerprint` on."""

    number: int
    row: tuple[object, ...]
    events: bytes
    text: bytes | None


class Entry(NamedTuple):
    name: str
    digest: bytes
    data: bytes
    games: list[GameEntry]
    errors: list[KosumiError]
    warnings: list[str]


def digest_of(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()


def prepare_all(records: Iterable[tuple[str, bytes]]) -> list[Entry]:
    return [prepare(name, data) for name, data in records]


def prepare(name: str, data: bytes) -> Entry:
    name = name.encode("utf-8", "replace").decode()  # A file's name need not be text.
    entry = Entry(name, digest_of(data), zlib.compress(data), [], [], [])
    rest = outlines(data, name)  # One at a time: a collection's trees would not fit in memory.
    first = list(islice(rest, 2))
    is_collection = len(first) > 1
    for outline in chain(first, rest):
        if isinstance(outline, KosumiError):
            entry.errors.append(outline)
            continue
        game, steps = outline.head, outline.steps
        events, number, verdict = replay_events(steps, game.size, game.rows)
        if number and not (verdict == board.SUICIDE and game.allows_suicide):
            cause = f"game {outline.number}, " * is_collection + _illegal(outline, number, verdict)
            if verdict == board.OCCUPIED:
                entry.errors.append(error(Code.BAD_RECORD, name, cause))
                continue
            entry.warnings.append(cause)
        text = zlib.compress(outline.text.encode("utf-8", "replace")) if is_collection else None
        entry.games.append(GameEntry(outline.number, _row(outline), events.tobytes(), text))
    return entry


def _illegal(outline: Outline, number: int, verdict: int) -> str:
    _, color, point = outline.steps[outline.steps[:, 0] == 1][number - 1].tolist()
    size = outline.head.size
    name = gtp if size == outline.head.rows <= len(GTP_COLUMNS) else sgf
    move = f"move {number} ({COLOR_NAMES[color]} {name(point, size)})"
    return f"{move} is illegal: {_BROKEN_RULES[verdict]}"


def _row(outline: Outline) -> tuple[object, ...]:
    game, steps = outline.head, outline.steps
    black, white = _text(game, "PB"), _text(game, "PW")
    ranks = [read_rank(game.header.get(name, "")) for name in ("BR", "WR")]
    date = read_date(_text(game, "DT", "RD") or "")
    moves = int(steps[:, 0].sum())
    key: list[object] = [*sorted((game.size, game.rows)), line_hash(steps, game.size, game.rows)]
    if moves - int((steps[:, 2] == PASS).sum()) < _SHORT_GAME:
        key += [black, white, date]
    return (
        digest_of(ascii(key).encode())[:16],
        *(game.file, game.size, game.rows, moves, game.komi, game.handicap, black, white),
        *(field for pair in zip(*ranks, strict=True) for field in pair),
        *(date, date and int(date[:4])),
        *(_text(game, "EV", "TE"), _text(game, "RO"), _text(game, "PC"), _text(game, "RU")),
        *read_result(game.header.get("RE", "")),
    )


def _text(game: Game, *names: str) -> str | None:
    """The first of these properties that has a value. The Nihon Ki-in has names of its own."""
    for name in names:
        if value := game.header.get(name):
            return value.encode("utf-8", "replace").decode()
    return None
