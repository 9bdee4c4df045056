"""Filling a store. Workers prepare the files, a batch at a time.

Each batch is one transaction, so an import can stop anywhere and be run again.
"""

import hashlib
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, NamedTuple

from kosumi.base.codes import Code
from kosumi.base.errors import KosumiError, error
from kosumi.engine import board
from kosumi.engine.points import COLOR_NAMES, GTP_COLUMNS, PASS, gtp, sgf
from kosumi.engine.records.archives import Record
from kosumi.engine.records.game import Game
from kosumi.engine.records.header import read_date, read_rank, read_result
from kosumi.engine.records.outline import Outline, outlines
from kosumi.ontology.games.store.boards import pack_blocks
from kosumi.ontology.games.store.events import line_hash, replay_events
from kosumi.ontology.games.store.store import Store

# Different games share their first moves, so one that is this short is told by its header too.
_SHORT_GAME = 20
_BROKEN_RULES = {
    board.OCCUPIED: "there is already a stone on that point",
    board.SUICIDE: "it is a suicide",
    board.RETAKES_KO: "it retakes a ko at once",
}
Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]

_FILES_IN_A_BATCH, _BYTES_IN_A_BATCH = 500, 2**21


class GameEntry(NamedTuple):
    """`row` is that of the table `games`, from `fingerprint` on."""

    number: int
    row: tuple[object, ...]
    events: bytes
    text: bytes | None


class Entry(NamedTuple):
    """A file that is ready for the store. `data` is compressed."""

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


@dataclass
class ImportCounts:
    """`known` counts files that an earlier import finished, and `broken` counts errors."""

    files: int = 0
    known: int = 0
    added: int = 0
    duplicates: int = 0
    broken: int = 0


def batches(records: Iterable[Record]) -> Iterator[list[Record]]:
    batch: list[Record] = []
    size = 0
    for record in records:
        batch.append(record)
        size += len(record.data)
        if len(batch) == _FILES_IN_A_BATCH or size >= _BYTES_IN_A_BATCH:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def import_records(
    store: Store,
    records: Iterable[Record | KosumiError],
    mapper: Mapper = map,
    on_error: Callable[[KosumiError], object] = lambda _: None,
    on_file: Callable[[Entry], object] = lambda _: None,
) -> ImportCounts:
    """`mapper` is an ordered `map`, so the store is the same however many workers there are."""
    tally, sent = ImportCounts(), set()

    def fail(problem: KosumiError) -> None:
        tally.broken += 1
        on_error(problem)

    def unknown() -> Iterator[Record]:
        for record in records:
            if isinstance(record, KosumiError):
                fail(record)
                continue
            tally.files += 1
            digest = digest_of(record.data)
            query = "SELECT complete FROM records WHERE digest = ?"
            if digest not in sent and store.value(query, digest):
                tally.known += 1
            else:
                sent.add(digest)
                yield record

    for entries in mapper(prepare_all, batches(unknown())):
        with store.transaction():
            added = sum(add_entry(store, entry) for entry in entries if entry.games)
        tally.added += added
        tally.duplicates += sum(len(entry.games) for entry in entries) - added
        for entry in entries:
            on_file(entry)
            for problem in entry.errors:
                fail(problem)
    pack_blocks(store)
    return tally


def add_entry(store: Store, entry: Entry) -> int:
    """Writes a prepared file, and gives how many of its games are new."""
    run, before = store.connection.execute, store.revision
    row = (entry.digest, entry.name, not entry.errors, entry.data)
    run("INSERT OR IGNORE INTO records VALUES (NULL, ?, ?, ?, ?)", row)
    record = store.value("SELECT id FROM records WHERE digest = ?", entry.digest)
    if not entry.errors:
        run("UPDATE records SET complete = 1 WHERE id = ? AND NOT complete", (record,))
    for one in entry.games:
        game = store.value("SELECT id FROM games WHERE fingerprint = ?", one.row[0])
        if game is None:
            game = run(f"INSERT INTO games VALUES (NULL{', ?' * len(one.row)})", one.row).lastrowid
            run("INSERT INTO boards VALUES (?, ?)", (game, one.events))
        copy = record, one.number, game, one.text
        run("INSERT OR IGNORE INTO copies VALUES (NULL, ?, ?, ?, ?)", copy)
    return store.revision - before
