"""Finding a position, or a part of one, under every symmetry and with the colours swapped.

Those are 16 *views* of the pattern. For each, a counter holds how many points of the board differ
from it, and every event adds to all 16 at once: they are packed four to a 64-bit word.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from kosumi.engine import board
from kosumi.engine.jit import Array, compiled
from kosumi.engine.points import BLACK, COLOR_NAMES, EMPTY, PASS, WHITE, gtp
from kosumi.ontology.store.boards import Boards, stored_boards
from kosumi.ontology.store.codes import IS_WHITE, KIND, PASSED, POINT, REMOVED, SET_UP, TAKES_KO
from kosumi.ontology.store.filters import Filter
from kosumi.ontology.store.store import ALL, Store

ANY = 3
_SWAPPED = np.array([EMPTY, WHITE, BLACK, ANY])
_WINNERS = {None: EMPTY, "B": BLACK, "W": WHITE}
_VIEWS = 16
_KEYS = 3 * (PASSED + 1)  # A colour and a point.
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


# The pattern first stands after `move`. `color` and `point` are the next move in the region, and
# `color` is EMPTY if there was none. They and the winner are as the pattern has them.
MATCH = np.dtype(
    [(name, np.int64) for name in ("game", "move", "symmetry", "winner", "color", "point")]
    + [("swapped", np.bool_), ("is_later", np.bool_)]
)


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
    matches: Array  # Of MATCH, in the order of the games.

    def continuations(self) -> list[Continuation]:
        """The commonest first."""
        game, winner, color, point, is_later = (
            self.matches[name] for name in ("game", "winner", "color", "point", "is_later")
        )
        move = color * (PASSED + 1) + (point - PASS)
        chosen = (color != EMPTY, winner == BLACK, winner == WHITE, is_later)
        counts = np.stack([_games_by_key(move[some], game[some]) for some in chosen], axis=1)
        moves = [
            Continuation(key // (PASSED + 1), key % (PASSED + 1) + PASS, *counts[key].tolist())
            for key in np.flatnonzero(counts[:, 0]).tolist()
        ]
        return sorted(moves, key=lambda move: (-move.games, move.color, move.point))

    def to_json(self, limit: int | None = None) -> dict[str, Any]:
        game = self.matches["game"]
        wins = _games_by_key(self.matches["winner"], game).tolist()
        listed = self.matches[["game", "move", "symmetry", "swapped"]][:limit].tolist()
        return {
            "games": int(_games_by_key(0 * game, game)[0]),
            "win_rate": _rate(wins[BLACK], wins[WHITE]),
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
                dict(zip(("id", "move", "symmetry", "swapped"), match, strict=True))
                for match in listed
            ],
        }


def search(store: Store, pattern: Pattern, wanted: Filter = ALL) -> Found:
    return search_boards(stored_boards(store, pattern.size, "winner", wanted), pattern)


def search_boards(blocks: Iterable[Boards], pattern: Pattern) -> Found:
    """The boards' labels are their winners."""
    views, parts = _Views(pattern), [np.empty(0, MATCH)]
    for boards in blocks:
        hits = np.empty((len(boards.ids) * _VIEWS, 5), np.int64)
        count = _scan(boards.events, boards.starts, views.start, views.steps, views.region, hits)
        index, view, moves, event, is_later = hits[:count].T
        winner = np.array([*map(_WINNERS.__getitem__, boards.labels)], np.int64)[index]
        color = np.where(event < 0, EMPTY, np.where(event & IS_WHITE, WHITE, BLACK))
        part = np.empty(count, MATCH)
        part["game"], part["move"], part["is_later"] = np.array(boards.ids)[index], moves, is_later
        part["symmetry"], part["swapped"] = view % 8, view >= 8
        part["point"] = views.points[view % 8, event & POINT]
        for name, colors in (("winner", winner), ("color", color)):
            part[name] = np.where(view >= 8, _SWAPPED[colors], colors)
        parts.append(part[part["color"] == pattern.to_play] if pattern.to_play else part)
    return Found(pattern.size, np.concatenate(parts))


class _Views:
    """steps[event] is what it adds to the counters. points[symmetry] turns a game's points back."""

    def __init__(self, pattern: Pattern) -> None:
        stones, turns = np.asarray(pattern.stones), board.symmetry_table(pattern.size)
        wanted = np.concatenate([stones[turns], _SWAPPED[stones][turns]])
        firsts = {view.tobytes(): i for i, view in reversed(list(enumerate(wanted)))}.values()
        is_used = np.isin(np.arange(_VIEWS), list(firsts))
        is_used[8:] &= pattern.swap_colors
        self.start = _packed(np.isin(wanted, (BLACK, WHITE)).sum(axis=1) + _NEVER * ~is_used)
        self.steps = np.zeros((2**16, 4), np.uint64)
        for color, flag in ((BLACK, 0), (WHITE, IS_WHITE)):
            arrives = (wanted.T == EMPTY).astype(np.int64) - (color == wanted.T)
            for kind, sign in ((0, 1), (TAKES_KO, 1), (SET_UP, 1), (REMOVED, -1)):
                self.steps[flag | kind :][: len(stones)] = _packed(sign * arrives)
        given = (stones != ANY).reshape(pattern.size, -1)
        box = np.outer(_between(given.any(axis=1)), _between(given.any(axis=0))).ravel()
        self.region = np.zeros((_VIEWS, PASSED + 1), np.bool_)
        self.region[:, : len(box)], self.region[:, PASSED] = np.tile(box[turns], (2, 1)), box.all()
        # Moves that the pattern's own symmetry makes alike count as their upper right one.
        alike = turns[(stones[turns] == stones).all(axis=1)]
        row, column = np.divmod(alike, pattern.size)
        best = np.argmin((row - column) * pattern.size - column, axis=0)
        self.points = np.full((8, PASSED + 1), PASS)
        self.points[:, : len(stones)] = alike[best, np.arange(len(stones))][turns]


def _between(flags: Array) -> Array:
    spanned: Array = np.maximum.accumulate(flags) & np.maximum.accumulate(flags[::-1])[::-1]
    return spanned


def _packed(counters: Array) -> Array:
    """A negative step borrows from the next counter, and repays it when it is added."""
    fours = counters.reshape(*counters.shape[:-1], 4, 4).astype(np.int64)
    words: Array = (fours << np.arange(0, 64, 16)).sum(axis=-1).astype(np.uint64)
    return words


def _games_by_key(keys: Array, games: Array) -> Array:
    """For each small key, in how many different games it stands."""
    pairs = np.sort(games * _KEYS + keys)
    return np.bincount(pairs[np.diff(pairs, prepend=-1) != 0] % _KEYS, minlength=_KEYS)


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
            event = np.uint64(events[np.uint64(i)] if i < end else PASSED)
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
            a, b = a + steps[event, 0], b + steps[event, 1]
            c, d = c + steps[event, 2], d + steps[event, 3]
    return count
