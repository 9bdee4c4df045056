"""Finding a position, or a part of one, under every symmetry and with the colours swapped.

Those are 16 *views* of the pattern. For each, a counter holds how many points of the board differ
from it. Thousands of games go forward together, a stretch at a time, and a game is dropped once
each view has matched or is contradicted by a stone that is never captured.

This is plain numpy, since importing numba takes longer than searching a whole archive.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from kosumi.engine.points import BLACK, COLOR_NAMES, EMPTY, PASS, WHITE, gtp
from kosumi.ontology.games.store import codes
from kosumi.ontology.games.store.boards import Array, Boards, destinations, stored_boards
from kosumi.ontology.games.store.codes import IS_WHITE, KIND, PASSED, POINT, REMOVED
from kosumi.ontology.games.store.filters import Filter
from kosumi.ontology.games.store.store import ALL, Store

ANY = 3
_SWAPPED = np.array([EMPTY, WHITE, BLACK, ANY])
_WINNERS = {None: EMPTY, "B": BLACK, "W": WHITE}
_VIEWS = 16
_KEYS = 3 * (PASSED + 1)  # A colour and a point.
_BITS = (1 << np.arange(_VIEWS)).astype(np.uint16)
_EVENTS_AT_ONCE = 2**15  # Fewer mean more calls of numpy, and more outgrow the processor's cache.
_LONGEST_STRETCH = 64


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
        game, winner, color, point = (self.matches[n] for n in ("game", "winner", "color", "point"))
        move = color * (PASSED + 1) + (point - PASS)
        chosen = (color != EMPTY, winner == BLACK, winner == WHITE, self.matches["is_later"])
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
        keys = ("id", "move", "symmetry", "swapped")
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
            "matches": [dict(zip(keys, match, strict=True)) for match in listed],
        }


def search(store: Store, pattern: Pattern, wanted: Filter = ALL) -> Found:
    return search_boards(stored_boards(store, pattern.size, "winner", wanted), pattern)


def search_boards(blocks: Iterable[Boards], pattern: Pattern) -> Found:
    """The boards' labels are their winners."""
    views, parts = _Views(pattern), [np.empty(0, MATCH)]
    for block in blocks:
        # numpy takes nothing from an empty array, even what is then ignored.
        boards = block if len(block.events) else block._replace(events=np.zeros(1, np.uint16))
        index, at, view, moves = _first_matches(boards, views)
        end = boards.starts[index + 1]
        played = _next_in_region(boards.events, at, end, view, views.region)
        event = np.where(played < end, boards.events.take(played, mode="clip"), np.int64(-1))
        is_later = (at < played) & (played < end)
        winner = np.array([*map(_WINNERS.__getitem__, boards.labels)], np.int64)[index]
        color = np.where(event < 0, EMPTY, np.where(event & IS_WHITE, WHITE, BLACK))
        part = np.empty(len(index), MATCH)
        part["game"], part["move"], part["is_later"] = np.array(boards.ids)[index], moves, is_later
        part["symmetry"], part["swapped"] = view % 8, view >= 8
        part["point"] = views.points[view % 8, event & POINT]
        for name, colors in (("winner", winner), ("color", color)):
            part[name] = np.where(view >= 8, _SWAPPED[colors], colors)
        parts.append(part[part["color"] == pattern.to_play] if pattern.to_play else part)
    return Found(pattern.size, np.concatenate(parts))


class _Views:
    """For an event, `steps` is what it adds to the counters, and `contradicted` and `region` have
    a bit for each view. points[symmetry] turns a game's points back.
    """

    def __init__(self, pattern: Pattern) -> None:
        stones = np.asarray(pattern.stones)
        turns = np.argsort(destinations(pattern.size, pattern.size))
        wanted = np.concatenate([stones[turns], _SWAPPED[stones][turns]])
        firsts = {view.tobytes(): i for i, view in reversed(list(enumerate(wanted)))}.values()
        is_used = np.isin(np.arange(_VIEWS), list(firsts))
        is_used[8:] &= pattern.swap_colors
        given = (stones != ANY).reshape(pattern.size, -1)
        box = np.outer(_between(given.any(axis=1)), _between(given.any(axis=0))).ravel()
        self.area, self.used = len(stones), _as_bits(is_used)
        counter = np.min_scalar_type(given.sum())  # Unsigned: a step down wraps round.
        self.start = np.isin(wanted, (BLACK, WHITE)).sum(axis=1, dtype=counter)
        self.steps = np.zeros((2**16, _VIEWS), counter)
        self.contradicted, self.region = np.zeros((2, 2**16), np.uint16)
        for color, flag in ((BLACK, 0), (WHITE, IS_WHITE)):
            arrives = (wanted.T == EMPTY).astype(np.int16) - (color == wanted.T)
            self.steps[flag | REMOVED :][: self.area] = -arrives
            for kind in (0, codes.TAKES_KO, codes.SET_UP):
                events = slice(flag | kind, (flag | kind) + self.area)
                self.steps[events] = arrives
                self.contradicted[events] = _as_bits(~np.isin(wanted.T, (color, ANY)))
                if kind != codes.SET_UP:
                    self.region[events] = _as_bits(np.tile(box[turns].T, 2))
                    self.region[flag | kind | PASSED] = self.used * box.all()
        # Moves that the pattern's own symmetry makes alike count as their upper right one.
        alike = turns[(stones[turns] == stones).all(axis=1)]
        row, column = np.divmod(alike, pattern.size)
        best = np.argmin((row - column) * pattern.size - column, axis=0)
        self.points = np.full((8, PASSED + 1), PASS)
        self.points[:, : len(stones)] = alike[best, np.arange(len(stones))][turns]


def _between(flags: Array) -> Array:
    spanned: Array = np.maximum.accumulate(flags) & np.maximum.accumulate(flags[::-1])[::-1]
    return spanned


def _as_bits(flags: Array) -> Array:
    """The last axis, a flag for each view, as one word."""
    return np.packbits(flags.ravel(), bitorder="little").view("<u2").reshape(flags.shape[:-1])


def _as_flags(words: Array) -> Array:
    return np.unpackbits(words.astype("<u2").view(np.uint8), bitorder="little").view(np.bool_)


def _games_by_key(keys: Array, games: Array) -> Array:
    """For each small key, in how many different games it stands."""
    pairs = np.sort(games * _KEYS + keys)
    return np.bincount(pairs[np.diff(pairs, prepend=-1) != 0] % _KEYS, minlength=_KEYS)


def _rate(black_wins: int, white_wins: int) -> float | None:
    return round(black_wins / (black_wins + white_wins), 4) if black_wins + white_wins else None


def _first_matches(boards: Boards, views: _Views) -> Array:
    """Columns of (game, the index of its next event, view, moves played), in that order."""
    game, at, end = np.arange(len(boards.ids)), boards.starts[:-1], boards.starts[1:]
    wrong, possible = np.tile(views.start, (len(game), 1)), np.full(len(game), views.used)
    moves, hits = np.zeros(len(game), np.int64), [np.empty((4, 0), np.int64)]
    stays = _never_emptied(boards, views.area)
    while len(game):
        events = _stretches(boards.events, at, end)
        is_move, words = events & KIND == 0, events.astype(np.intp)
        counters = views.steps.take(words, axis=0)
        for before, after in pairwise([wrong, *counters]):
            after += before
        # A position is whole only before a move: captures follow the stone that made them.
        matched = np.vstack([_as_bits(wrong == 0), _as_bits(counters[:-1] == 0)])
        matched &= possible * is_move
        done = np.bitwise_or.reduce(matched)
        some, view = np.divmod(np.flatnonzero(_as_flags(done)), _VIEWS)
        step = (matched.T[some] & _BITS[view, None] != 0).argmax(axis=1)
        earlier = is_move.T[some] & (np.arange(len(events)) < step[:, None])
        hits.append(np.stack([game[some], at[some] + step, view, moves[some] + earlier.sum(1)]))
        # A pass looks up some other point, but contradicts nothing.
        is_final = stays.take(game * views.area + (events & POINT), mode="clip")
        possible &= ~(done | np.bitwise_or.reduce(views.contradicted.take(words) * is_final))
        at, moves = at + len(events), moves + is_move.sum(axis=0, dtype=np.int16)
        kept = np.flatnonzero((possible != 0) & (at <= end))
        game, at, end, moves, wrong, possible = (
            one.take(kept, axis=0) for one in (game, at, end, moves, counters[-1], possible)
        )
    found = np.concatenate(hits, axis=1)
    return found[:, np.lexsort(found[1::-1])]


def _next_in_region(events: Array, at: Array, end: Array, view: Array, region: Array) -> Array:
    """The index of the first move from `at` on in each view's region, or else `end`."""
    found, match = end.copy(), np.arange(len(at))
    while len(match):
        is_there = region.take(_stretches(events, at, end[match])) & _BITS[view[match]] != 0
        has_one = is_there.any(axis=0)
        found[match[has_one]] = at[has_one] + is_there.T[has_one].argmax(axis=1)
        at = at + len(is_there)
        kept = ~has_one & (at < end[match])
        match, at = match[kept], at[kept]
    return found


def _stretches(events: Array, at: Array, end: Array) -> Array:
    """A column for each `at`: the next few events, and passes from its game's `end` on."""
    length = min(_EVENTS_AT_ONCE // len(at) + 1, _LONGEST_STRETCH)
    stretches: Array = events.take(at + np.arange(length)[:, None], mode="clip")
    left = np.minimum(end - at, length).astype(np.int16)
    stretches[np.arange(length, dtype=np.int16)[:, None] >= left] = PASSED
    return stretches


def _never_emptied(boards: Boards, area: int) -> Array:
    """For each game and point, whether no stone ever leaves it."""
    removals = np.flatnonzero(boards.events & REMOVED != 0)
    counts = np.diff(np.searchsorted(removals, boards.starts))
    stays = np.ones(len(counts) * area, np.bool_)
    stays[np.repeat(np.arange(len(counts)) * area, counts) + (boards.events[removals] & POINT)] = 0
    return stays
