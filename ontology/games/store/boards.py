"""Many games' events side by side in memory, for a search or a miner. Imports no numba."""

import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kosumi.ontology.games.store.filters import Filter
from kosumi.ontology.games.store.store import ALL, Store

Array = NDArray[Any]  # Not that of `base.jit`, which imports numba.

_GAMES_IN_A_BLOCK = 2048
_PACKED = Filter(size=19)
_FOR_EVER = 2**62  # As a revision of the cache: a full block never changes.
_WINNERS = (None, "B", "W")


class Boards(NamedTuple):
    """Game i is events[starts[i]:starts[i + 1]]. Its label is one cell of its row in `games`."""

    ids: Sequence[int]
    labels: Sequence[str | None]
    events: Array
    starts: Array


def boards_of(rows: Sequence[tuple[int, str | None, bytes]]) -> Boards:
    ids, labels, events = zip(*rows, strict=True) if rows else ((), (), ())
    starts = np.cumsum([0, *map(len, events)]) // 2
    # From a bytearray, which can be written: numba would compile again for one that cannot.
    return Boards(ids, labels, np.frombuffer(bytearray().join(events), np.uint16), starts)


def stored_boards(
    store: Store, size: int, label: Literal["winner", "date"], wanted: Filter = ALL
) -> Iterator[Boards]:
    """The games on a board of this size, a block at a time."""
    wanted, done = replace(wanted, size=size), 0
    if (label, wanted) == ("winner", _PACKED):
        while blob := store.value("SELECT value FROM cache WHERE key = ?", _key(done)):
            yield _unpacked(blob)
            done += _GAMES_IN_A_BLOCK
    rows = _rows(store, label, wanted, done, _FOR_EVER)
    while block := rows.fetchmany(_GAMES_IN_A_BLOCK):
        yield boards_of(block)


def pack_blocks(store: Store) -> None:
    """Keep each full block of ids as one blob, which a search reads several times faster."""
    for done in range(0, store.revision - _GAMES_IN_A_BLOCK + 1, _GAMES_IN_A_BLOCK):
        if not store.value("SELECT 1 FROM cache WHERE key = ?", _key(done)):
            rows = _rows(store, "winner", _PACKED, done, done + _GAMES_IN_A_BLOCK)
            row = (_key(done), _FOR_EVER, _packed(boards_of(rows.fetchall())))
            store.connection.execute("INSERT OR IGNORE INTO cache VALUES (?, ?, ?)", row)


def _rows(store: Store, label: str, wanted: Filter, after: int, last: int) -> sqlite3.Cursor:
    condition, values = wanted.where()
    return store.connection.execute(
        f"SELECT id, {label}, events FROM games NOT INDEXED JOIN boards ON game = id"
        f" WHERE id > ? AND id <= ? AND {condition} ORDER BY id",
        [after, last, *values],
    )


def _key(after: int) -> str:
    return f"boards 1 {after} {_GAMES_IN_A_BLOCK}"


def _packed(boards: Boards) -> bytes:
    """As 64-bit words the number of games, their ids, winners and starts. Then the events."""
    words = [len(boards.ids), *boards.ids, *map(_WINNERS.index, boards.labels), *boards.starts]
    return np.array(words, np.int64).tobytes() + boards.events.tobytes()


def _unpacked(data: bytes) -> Boards:
    count = int(np.frombuffer(data, np.int64, 1)[0])
    words = np.frombuffer(data, np.int64, 3 * count + 2)
    ids, winners, starts = np.split(words[1:], [count, 2 * count])
    events = np.frombuffer(data, np.uint16, offset=words.nbytes)
    return Boards(ids.tolist(), [*map(_WINNERS.__getitem__, winners.tolist())], events, starts)


@cache
def destinations(size: int, rows: int) -> Array:
    """Where each point goes, on the board turned so that it is no taller than it is wide."""
    grid = np.arange(size * rows).reshape(rows, size)
    turned = [np.rot90(side, turns) for side in (grid, grid.T) for turns in range(4)]
    return np.stack([np.argsort(one.ravel()) for one in turned if len(one) == min(size, rows)])
