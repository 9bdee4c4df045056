"""The facts that `rulesets/forecast` reads: the geometry of positions, with no move played."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any, cast

import numpy as np

from kosumi.base.jit import Array, compiled, inner
from kosumi.engine import board
from kosumi.engine.points import BLACK, EMPTY, WHITE

# For each relation: its columns, which of them is a colour, and the most rows that a point gives.
_LAYOUT = {
    "string": (5, 2, 1),
    "near": (5, 3, 5),
    "nook": (6, 2, 2),
    "touches": (3, None, 4),
    "beside": (3, None, 4),
    "move": (5, 2, 1),
    "to_play": (2, 1, 1),
}
_STRING, _NEAR, _NOOK, _TOUCHES, _BESIDE, _MOVE, _TO_PLAY = range(7)
_WIDTHS = [width for width, _, _ in _LAYOUT.values()]
_STARTS = np.cumsum([0, *(width * most for width, _, most in _LAYOUT.values())]).tolist()
_COLORS = np.array(["", "B", "W"], object)
_FAR = 3
_wide = cast(Callable[[Any], int], np.int64)  # The values of a row must be of one type.


def size_of(position: Array) -> int:
    return math.isqrt(len(position) // 2)


def forecast_words(
    positions: Array, black: int, white: int, with_moves: bool = True
) -> dict[str, Array]:
    """Of positions of one size, numbered from 0, with these numbers for the colours.

    The moves are those of each one's player. Without them, the facts are those of `position.dl`.
    """
    size = size_of(positions[0])
    starts = [len(positions) * size * size * start for start in _STARTS]
    words, ends = np.empty(starts[-1], np.int64), np.array(starts)
    tables = board.neighbour_table(size), _corner_table(size)
    _describe(positions, *tables, (0, black, white), with_moves, words, ends)
    widths = _WIDTHS if with_moves else _WIDTHS[:_TOUCHES]
    parts = zip(_LAYOUT, starts, ends.tolist(), widths, strict=False)
    return {name: words[start:end].reshape(-1, width) for name, start, end, width in parts}


def forecast_facts(positions: Array, with_moves: bool = True) -> dict[str, Array]:
    """The same, with the colours as symbols."""
    found = forecast_words(positions, BLACK, WHITE, with_moves)
    return {name: _typed(rows, _LAYOUT[name][1]) for name, rows in found.items()}


def _typed(rows: Array, color: int | None) -> Array:
    if color is None:
        return rows.copy()
    typed = np.empty(len(rows), _row_type(rows.shape[1], color))
    for i, field in enumerate(typed.dtype.names or ()):
        typed[field] = _COLORS[rows[:, i]] if i == color else rows[:, i]
    return typed


@cache
def _row_type(width: int, color: int) -> np.dtype[np.void]:
    return np.dtype([(f"f{i}", object if i == color else np.int32) for i in range(width)])


@cache
def _corner_table(size: int) -> Array:
    grid = np.pad(np.arange(size * size).reshape(size, size), 1, constant_values=board.NO_POINT)
    corners = (grid[:-2, :-2], grid[:-2, 2:], grid[2:, :-2], grid[2:, 2:])
    return np.stack([corner.ravel() for corner in corners], axis=1).astype(np.int16)


@inner
def _add(words: Array, ends: Array, relation: int, values: tuple[Any, ...]) -> None:
    for i in range(len(values)):
        words[ends[relation] + i] = values[i]
    ends[relation] += len(values)


@compiled
def _describe(
    positions: Array,
    neighbours: Array,
    corners: Array,
    colors: tuple[int, int, int],
    with_moves: bool,
    words: Array,
    ends: Array,
) -> None:
    scratch = np.empty((9, len(neighbours)), np.int16)
    work, string, liberties, stones = scratch[:3], scratch[3], scratch[4], scratch[5]
    steps, nearby, seen = scratch[6], scratch[7], scratch[8]
    for m in range(len(positions)):
        position, work[:], stones[:], seen[:] = positions[m], 0, 0, board.NO_POINT
        board.label_strings(position, neighbours, string, liberties, work)
        stone_count, count = _measure(position, neighbours, steps, nearby)
        for i in range(stone_count - 1, -1, -1):
            p = _wide(nearby[i])
            own, color = _wide(string[p]), colors[position[p]]
            stones[own] += 1
            if own == p:
                _add(words, ends, _STRING, (m, p, color, _wide(stones[p]), _wide(liberties[p])))
            for side in range(4 * with_moves):
                q = neighbours[p, side]
                if q != board.NO_POINT and position[p] + position[q] == BLACK + WHITE:
                    _add(words, ends, _TOUCHES, (m, own, _wide(string[q])))
        for i in range(stone_count, count):
            p = _wide(nearby[i])
            _add_near(m, p, position, neighbours, corners, colors, string, seen, words, ends)
        if with_moves:
            mover = colors[position[board.TO_PLAY]]
            _add(words, ends, _TO_PLAY, (m, mover))
            for i in range(stone_count, count):
                p = _wide(nearby[i])
                gaps, fresh = _add_beside(m, p, neighbours, steps, seen, words, ends)
                if board.is_legal(position, neighbours, liberties, p):
                    _add(words, ends, _MOVE, (m, p, mover, gaps, fresh))


@inner
def _measure(position: Array, neighbours: Array, steps: Array, nearby: Array) -> tuple[int, int]:
    """How far each point is from a stone, up to _FAR. `nearby` gets the stones and then the points
    that are nearer than that. Returns where each of these ends."""
    count = 0
    for p in range(len(neighbours)):
        steps[p] = _FAR if position[p] == EMPTY else 0
        if position[p] != EMPTY:
            nearby[count] = p
            count += 1
    stones, i = count, 0
    while i < count and steps[nearby[i]] < _FAR - 1:
        for side in range(4):
            q = neighbours[nearby[i], side]
            if q != board.NO_POINT and steps[q] == _FAR:
                steps[q], nearby[count] = steps[nearby[i]] + 1, q
                count += 1
        i += 1
    return stones, count


@inner
def _add_near(
    m: int,
    p: int,
    position: Array,
    neighbours: Array,
    corners: Array,
    colors: tuple[int, int, int],
    string: Array,
    seen: Array,
    words: Array,
    ends: Array,
) -> None:
    """The point's `near` and `nook`. `seen` has the last point that each string was near."""
    gaps = edges = touching = 0
    for side in range(4):
        q = neighbours[p, side]
        if q == board.NO_POINT:
            edges += 1
        elif position[q] == EMPTY:
            gaps += 1
        elif seen[string[q]] != p:
            seen[string[q]], touching = p, touching | position[q]
            _add(words, ends, _NEAR, (m, p, _wide(string[q]), colors[position[q]], _wide(1)))
    for side in range(4):
        q = neighbours[p, side]
        for onward in range(4 * (q != board.NO_POINT and position[q] == EMPTY)):
            r = neighbours[q, onward]
            if r != board.NO_POINT and position[r] != EMPTY and seen[string[r]] != p:
                seen[string[r]] = p
                _add(words, ends, _NEAR, (m, p, _wide(string[r]), colors[position[r]], _wide(2)))
    if gaps <= 1 and 0 < touching < BLACK + WHITE:
        opposing = 0
        for side in range(4):
            q = corners[p, side]
            opposing += q != board.NO_POINT and position[q] + touching == BLACK + WHITE
        _add(words, ends, _NOOK, (m, p, colors[touching], gaps, edges, opposing))


@inner
def _add_beside(
    m: int, p: int, neighbours: Array, steps: Array, seen: Array, words: Array, ends: Array
) -> tuple[int, int]:
    """Returns the point's empty neighbours, and the far points within two steps of it."""
    gaps = fresh = 0
    for side in range(4):
        q = neighbours[p, side]
        if q == board.NO_POINT or steps[q] == 0:
            continue
        gaps += 1
        _add(words, ends, _BESIDE, (m, p, _wide(q)))
        if steps[q] == _FAR:
            fresh += 1
            _add(words, ends, _BESIDE, (m, _wide(q), p))
        for onward in range(4):
            r = neighbours[q, onward]
            if r != board.NO_POINT and steps[r] == _FAR and seen[r] != p:
                seen[r], fresh = p, fresh + 1
    return gaps, fresh
