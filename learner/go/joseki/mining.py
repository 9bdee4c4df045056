"""Joseki from records or a store, in pieces that workers can share."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from kosumi.base.errors import KosumiError
from kosumi.base.jit import Array
from kosumi.engine.records.archives import Record
from kosumi.learner.go.joseki.corners import END, find_corners
from kosumi.learner.go.joseki.settings import MIN_COUNT, PUBLISHED, SIZE, Settings
from kosumi.learner.go.joseki.tree import ROOT, Tree, grow
from kosumi.ontology.games.store.boards import Boards, boards_of, stored_boards
from kosumi.ontology.games.store.entries import prepare_all
from kosumi.ontology.games.store.filters import Filter, period
from kosumi.ontology.games.store.importing import Mapper, batches
from kosumi.ontology.games.store.store import ALL, Store


class CornerBatch(NamedTuple):
    """sequences[game] has the game's four corners."""

    dates: Sequence[str | None]
    sequences: Array
    errors: Sequence[KosumiError] = ()


def stored_pieces(
    store: Store, settings: Settings = PUBLISHED, wanted: Filter = ALL, mapper: Mapper = map
) -> Iterable[CornerBatch]:
    return mapper(partial(_of_boards, settings), stored_boards(store, SIZE, "date", wanted))


def record_pieces(
    records: Iterable[Record], settings: Settings, wanted: Filter = ALL, mapper: Mapper = map
) -> Iterable[CornerBatch]:
    return mapper(partial(_of_records, settings, wanted), batches(records))


def stored_tree(store: Store, min_count: int = MIN_COUNT) -> Tree:
    """The store's joseki by the published parameters, mined again only when games were added."""

    def mine() -> bytes:
        return Mined.of(stored_pieces(store), PUBLISHED).tree(min_count).to_bytes()

    return Tree.from_bytes(store.cached(f"joseki 1 {PUBLISHED} {min_count}", mine))


def _of_boards(settings: Settings, boards: Boards) -> CornerBatch:
    return CornerBatch(boards.labels, find_corners(boards, settings).sequences)


def _of_records(settings: Settings, wanted: Filter, records: list[Record]) -> CornerBatch:
    entries = prepare_all(records)
    games = [game for entry in entries for game in entry.games]
    chosen = replace(wanted, size=SIZE).among([game.row for game in games])
    piece = _of_boards(settings, boards_of([(i, date, games[i].events) for i, date in chosen]))
    return piece._replace(errors=[problem for entry in entries for problem in entry.errors])


@dataclass(frozen=True)
class Mined:
    """As a CornerBatch, of all the games. A game with no date has the empty one."""

    dates: Array
    sequences: Array

    @classmethod
    def of(cls, pieces: Iterable[CornerBatch], settings: Settings) -> "Mined":
        dates, sequences = [], [np.zeros((0, 4, 2 * settings.max_length), np.uint16)]
        for piece in pieces:
            dates += [date or "" for date in piece.dates]
            sequences.append(piece.sequences)
        return cls(np.array(dates, str), np.concatenate(sequences))

    def __len__(self) -> int:
        return len(self.dates)

    def during(self, when: str) -> "Mined":
        chosen = self._is_during(when)
        return Mined(self.dates[chosen], self.sequences[chosen])

    def tree(self, min_count: int, periods: Sequence[str] = ()) -> Tree:
        in_period = np.zeros((len(self), len(periods)), np.bool_)
        for column, when in enumerate(periods):
            in_period[:, column] = self._is_during(when)
        games, corners = np.nonzero(self.sequences[:, :, 0] != END)
        return grow(self.sequences[games, corners], in_period[games], min_count)

    def _is_during(self, when: str) -> Array:
        first, last = period(when)
        during: Array = (self.dates >= first) & (self.dates <= last)
        return during


def trends(tree: Tree, how_many: int) -> dict[str, list[dict[str, Any]]]:
    """The moves that rose and fell most surely from the tree's first period to its last.

    A move's share is of the corners that reached the position before it, so a fashion shows at the
    move that starts it and not at all that follow. Shares are compared by their z-score.
    """
    played, chances = tree.counts[:, [1, -1]], tree.counts[tree.parents][:, [1, -1]]
    with np.errstate(all="ignore"):
        shares, pooled = played / chances, played.sum(axis=1) / chances.sum(axis=1)
        spread = np.sqrt(pooled * (1 - pooled) * (1 / chances).sum(axis=1))
        scores = np.nan_to_num((shares[:, 1] - shares[:, 0]) / spread, posinf=0, neginf=0)
    scores[ROOT] = 0
    return {
        name: [
            {
                "line": tree.line(node),
                "counts": played[node].tolist(),
                "shares": shares[node].round(4).tolist(),
            }
            for node in np.argsort(-sign * scores, kind="stable")[:how_many]
            if sign * scores[node] > 0
        ]
        for name, sign in (("rose", 1), ("fell", -1))
    }
