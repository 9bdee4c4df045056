"""Finding a position, or a part of one, under every symmetry and with the colours swapped.

Those are 16 *views* of the pattern. For each, a counter holds how many points of the board differ
from it, and every event adds to all 16 at once: they are packed four to a 64-bit word.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from kosumi.engine import board
from kosumi.engine.jit import Array, compiled
from kosumi.engine.points import BLACK, COLOR_NAMES, EMPTY, PASS, WHITE, gtp
from kosumi.ontology.store.boards import Boards, stored_boards
from kosumi.ontology.store.codes import IS_WHITE, KIND, PASSED, POINT, REMOVED
from kosumi.ontology.store.filters import Filter
from kosumi.ontology.store.store import ALL, Store

ANY = 3
_SWAPPED = np.array([EMPTY, WHITE, BLACK, ANY])
_VIEWS = 16
_NEVER = 0x1000  # Added to a counter, it keeps that from reaching zero.
_ONES, _HIGH_BITS = np.uint64(0x0001_0001_0001_0001), np.uint64(0x8000_8000_8000_8000)


@dataclass(frozen=True)
class Pattern:
    """Each point is EMPTY, BLACK, WHITE or ANY. The *region* is the box around all but ANY.

    With `to_play`, a match counts only if that colour made the next move in the region.
    """

    size: int
    stones: Sequence[int] | Array
    to_play: int | None = None
    swap_colors: bool = True


class Match(NamedTuple):
    """The pattern first stands after `move`. Colours and the point are as the pattern has them.

    `color` and `point` are the next move in the region; `color` is EMPTY if there was none.
    """

    game: int
    move: int
    symmetry: int
    swapped: bool
    winner: str | None
    color: int
    point: int
    is_later: bool


class Continuation(NamedTuple):
    """`later` counts the games in which others were played elsewhere first."""

    color: int
    point: int
    games: int
    black_wins: int
    white_wins: int
    later: int


@dataclass(frozen=True)
class Found:
    size: int
    matches: list[Match]

    def continuations(self) -> list[Continuation]:
        """The commonest first."""
        by_move: dict[tuple[int, int], list[Match]] = defaultdict(list)
        for match in self.matches:
            if match.color:
                by_move[match.color, match.point].append(match)
        moves = [
            Continuation(*move, *_score(some), len({one.game for one in some if one.is_later}))
            for move, some in by_move.items()
        ]
        return sorted(moves, key=lambda move: (-move.games, move.color, move.point))

    def to_json(self, limit: int | None = None) -> dict[str, Any]:
        games, *wins = _score(self.matches)
        return {
            "games": games,
            "win_rate": _rate(*wins),
            "next": [
                {
                    "color": COLOR_NAMES[move.color],
                    "point": gtp(move.point, self.size),
                    "games": move.games,
                    "later": move.later,
                    "win_rate": _rate(move.black_wins, move.white_wins),
                }
                for move in self.continuations()
            ],
            "matches": [
                {"id": m.game, "move": m.move, "symmetry": m.symmetry, "swapped": m.swapped}
                for m in self.matches[:limit]
            ],
        }


def search(store: Store, pattern: Pattern, wanted: Filter = ALL) -> Found:
    return search_boards(stored_boards(store, pattern.size, wanted), pattern)


def search_boards(blocks: Iterable[Boards], pattern: Pattern) -> Found:
    views = _Views(pattern)
    matches = []
    for boards in blocks:
        hits = np.empty((len(boards.ids) * _VIEWS, 5), np.int64)
        count = _scan(boards.events, boards.starts, views.start, views.steps, views.region, hits)
        for index, view, move, event, is_later in hits[:count].tolist():
            swapped, winner = view >= 8, boards.winners[index]
            color, point = views.next_move(view, event)
            if swapped and winner:
                winner = "B" if winner == "W" else "W"
            if pattern.to_play in (None, color):
                place = (boards.ids[index], move, view % 8, swapped)
                matches.append(Match(*place, winner, color, point, bool(is_later)))
    return Found(pattern.size, matches)


class _Views:
    """steps[2 * point + is white] is what a stone that arrives there adds to the counters."""

    def __init__(self, pattern: Pattern) -> None:
        stones, turns = np.asarray(pattern.stones), board.symmetry_table(pattern.size)
        wanted = np.concatenate([stones[turns], _SWAPPED[stones][turns]])
        firsts = {view.tobytes(): i for i, view in reversed(list(enumerate(wanted)))}.values()
        is_used = np.isin(np.arange(_VIEWS), list(firsts))
        is_used[8:] &= pattern.swap_colors
        self.start = _packed(np.isin(wanted, (BLACK, WHITE)).sum(axis=1) + _NEVER * ~is_used)
        colors = np.array([BLACK, WHITE])[None, :, None]
        steps = (wanted.T[:, None] == EMPTY).astype(np.int64) - (wanted.T[:, None] == colors)
        self.steps = _packed(steps.reshape(-1, _VIEWS))
        given = (stones != ANY).reshape(pattern.size, -1)
        box = np.outer(_between(given.any(axis=1)), _between(given.any(axis=0))).ravel()
        self.region = np.zeros((_VIEWS, PASSED + 1), np.bool_)
        self.region[:, : len(box)], self.region[:, PASSED] = np.tile(box[turns], (2, 1)), box.all()
        # Moves that the pattern's own symmetry makes alike count as their upper right one.
        alike = turns[(stones[turns] == stones).all(axis=1)]
        row, column = np.divmod(alike, pattern.size)
        best = np.argmin((row - column) * pattern.size - column, axis=0)
        self._points = alike[best, np.arange(len(stones))][turns].tolist()

    def next_move(self, view: int, event: int) -> tuple[int, int]:
        if event < 0:
            return EMPTY, PASS
        color = WHITE if bool(event & IS_WHITE) != (view >= 8) else BLACK
        return color, PASS if event & POINT == PASSED else self._points[view % 8][event & POINT]


def _between(flags: Array) -> Array:
    spanned: Array = np.maximum.accumulate(flags) & np.maximum.accumulate(flags[::-1])[::-1]
    return spanned


def _packed(counters: Array) -> Array:
    """A negative step borrows from the next counter, and repays it when it is added."""
    fours = counters.reshape(*counters.shape[:-1], 4, 4).astype(np.int64)
    words: Array = (fours << np.arange(0, 64, 16)).sum(axis=-1).astype(np.uint64)
    return words


def _score(matches: list[Match]) -> tuple[int, int, int]:
    """The number of games, and those that the pattern's Black won and lost."""
    winners = [winner for _, winner in {(match.game, match.winner) for match in matches}]
    return len({match.game for match in matches}), winners.count("B"), winners.count("W")


def _rate(black_wins: int, white_wins: int) -> float | None:
    return round(black_wins / (black_wins + white_wins), 4) if black_wins + white_wins else None


@compiled
def _scan(
    events: Array, starts: Array, start: Array, steps: Array, region: Array, hits: Array
) -> int:
    """Write (game, view, moves played, next event in the region or -1, is later); count them."""
    count = 0
    words = np.empty(4, np.uint64)
    for game in range(len(starts) - 1):
        a, b, c, d = start[0], start[1], start[2], start[3]
        moves, end = 0, starts[game + 1]
        for i in range(starts[game], end + 1):
            event = events[i] if i < end else PASSED
            # A position is whole only before a move: captures follow the stone that made them.
            if ((a - _ONES) | (b - _ONES) | (c - _ONES) | (d - _ONES)) & _HIGH_BITS and not (
                event & KIND
            ):
                words[0], words[1], words[2], words[3] = a, b, c, d
                for view in range(_VIEWS):
                    shift = np.uint64(16 * (view % 4))
                    if not (words[view // 4] >> shift) & np.uint64(0xFFFF):
                        words[view // 4] += np.uint64(_NEVER) << shift
                        j = i
                        while j < end and (events[j] & KIND or not region[view, events[j] & POINT]):
                            j += 1
                        hit = hits[count]
                        hit[0], hit[1], hit[2], hit[4] = game, view, moves, i < j < end
                        hit[3] = np.int64(events[j]) if j < end else -1
                        count += 1
                a, b, c, d = words[0], words[1], words[2], words[3]
            moves += not event & KIND
            row = 2 * (event & POINT) + (1 if event & IS_WHITE else 0)
            if row >= len(steps):
                continue
            if event & REMOVED:
                a, b, c, d = (
                    a - steps[row, 0],
                    b - steps[row, 1],
                    c - steps[row, 2],
                    d - steps[row, 3],
                )
            else:
                a, b, c, d = (
                    a + steps[row, 0],
                    b + steps[row, 1],
                    c + steps[row, 2],
                    d + steps[row, 3],
                )
    return count
