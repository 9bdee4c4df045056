"""Many games' events side by side in memory, for compiled code to pass over."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from kosumi.engine.jit import Array
from kosumi.ontology.store.filters import Filter
from kosumi.ontology.store.store import ALL, Store

_GAMES_IN_A_BLOCK = 2048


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
    condition, values = replace(wanted, size=size).where()
    rows = store.connection.execute(
        f"SELECT id, {label}, events FROM games NOT INDEXED JOIN boards ON game = id"
        f" WHERE {condition} ORDER BY id",
        values,
    )
    while block := rows.fetchmany(_GAMES_IN_A_BLOCK):
        yield boards_of(block)
