"""Many games' events side by side in memory, for compiled code to pass over."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kosumi.engine.jit import Array
from kosumi.ontology.store.filters import Filter
from kosumi.ontology.store.store import ALL, Store

_GAMES_IN_A_BLOCK = 8192


class Boards(NamedTuple):
    """Game i is events[starts[i]:starts[i + 1]]. Its winner is "B", "W" or None."""

    ids: Sequence[int]
    winners: Sequence[str | None]
    dates: Sequence[str | None]
    events: Array
    starts: Array


def boards_of(rows: Sequence[tuple[int, str | None, str | None, bytes]]) -> Boards:
    ids, winners, dates, events = zip(*rows, strict=True) if rows else ((), (), (), ())
    starts = np.cumsum([0, *map(len, events)]) // 2
    # From a bytearray, which can be written: numba would compile again for one that cannot.
    return Boards(ids, winners, dates, np.frombuffer(bytearray().join(events), np.uint16), starts)


def stored_boards(store: Store, size: int, wanted: Filter = ALL) -> Iterator[Boards]:
    """The games on a board of this size, a block at a time."""
    condition, values = replace(wanted, size=size).where()
    rows = store.connection.execute(
        "SELECT id, winner, date, events FROM games NOT INDEXED JOIN boards ON game = id"
        f" WHERE {condition} ORDER BY id",
        values,
    )
    while block := rows.fetchmany(_GAMES_IN_A_BLOCK):
        yield boards_of(block)
