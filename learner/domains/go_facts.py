"""The facts that `rulesets/forecast` reads: the geometry of positions, with no move played."""

import math
from functools import cache
from typing import Any

import numpy as np

from kosumi.engine import board
from kosumi.engine.jit import Array, compiled
from kosumi.engine.points import BLACK, EMPTY, WHITE

# For each relation: its columns, which of them is a colour, and the most rows that a point gives.
_LAYOUT = {
    "string": (5, 2, 1),
    "touches": (3, None, 4),
    "near": (5, 3, 5),
    "beside": (3, None, 4),
    "nook": (6, 2, 2),
    "move": (4, 2, 1),
    "to_play": (2, 1, 1),
}
_STRING, _TOUCHES, _NEAR, _BESIDE, _NOOK, _MOVE, _TO_PLAY = range(7)
_COLORS = np.array(["", "B", "W"], object)
_WIDEST, _FAR = 6, 5


def size_of(position: Array) -> int:
    return math.isqrt(len(position) // 2)


def forecast_facts(positions: Array, with_moves: bool = True) -> dict[str, Array]:
    """Of positions of one size, numbered from 0. The moves are those of each one's player."""
    size = size_of(positions[0])
    room = [len(positions) * size * size * most for _, _, most in _LAYOUT.values()]
    starts = np.cumsum([0, *room[:-1]])
    rows, ends = np.empty((sum(room), _WIDEST), np.int32), starts.copy()
    tables = board.neighbour_table(size), _corner_table(size)
    _describe(positions, *tables, rows, ends, np.empty((7, size * size), np.int16))
    wanted = list(_LAYOUT.items())[: None if with_moves else _MOVE]
    return {
        name: _typed(rows[start:end, :width], color)
        for (name, (width, color, _)), start, end in zip(wanted, starts, ends, strict=False)
    }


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


@compiled
def _add(rows: Array, ends: Array, relation: int, values: tuple[Any, ...]) -> None:
    for i in range(len(values)):
        rows[ends[relation], i] = values[i]
    ends[relation] += 1


@compiled
def _describe(
    positions: Array, neighbours: Array, corners: Array, rows: Array, ends: Array, scratch: Array
) -> None:
    work, string, liberties, stones = scratch[:3], scratch[3], scratch[4], scratch[5]
    steps, points = scratch[6], len(neighbours)
    for m in range(len(positions)):
        position, work[:], stones[:] = positions[m], 0, 0
        board.label_strings(position, neighbours, string, liberties, work)
        _measure(position, neighbours, steps)
        for p in range(points):
            if position[p] != EMPTY:
                stones[string[p]] += 1
        _add(rows, ends, _TO_PLAY, (m, np.int64(position[board.TO_PLAY]), 0, 0, 0, 0))
        for p in range(points):
            own = np.int64(string[p])
            if own == p:
                counts = np.int64(stones[p]), np.int64(liberties[p])
                _add(rows, ends, _STRING, (m, p, np.int64(position[p]), counts[0], counts[1], 0))
            gaps = edges = 0
            for q in neighbours[p] if steps[p] < _FAR else neighbours[p, :0]:
                if q == board.NO_POINT:
                    edges += 1
                elif position[p] == EMPTY == position[q]:
                    gaps += 1
                    _add(rows, ends, _BESIDE, (m, p, np.int64(q), 0, 0, 0))
                elif position[p] + position[q] == BLACK + WHITE:
                    _add(rows, ends, _TOUCHES, (m, own, np.int64(string[q]), 0, 0, 0))
            if not 1 <= steps[p] <= 2:
                continue
            for color in (BLACK, WHITE):
                if _add_near(m, p, color, position, neighbours, string, rows, ends) and gaps <= 1:
                    opposing = 0
                    for q in corners[p]:
                        opposing += q != board.NO_POINT and position[q] == board.opponent(color)
                    _add(rows, ends, _NOOK, (m, p, color, gaps, edges, opposing))
            if board.is_legal(position, neighbours, liberties, p):
                _add(rows, ends, _MOVE, (m, p, np.int64(position[board.TO_PLAY]), gaps, 0, 0))


@compiled
def _measure(position: Array, neighbours: Array, steps: Array) -> None:
    """How far each point is from a stone, up to _FAR."""
    for p in range(len(neighbours)):
        steps[p] = _FAR if position[p] == EMPTY else 0
    for distance in range(_FAR - 1):
        for p in range(len(neighbours)):
            if steps[p] == distance:
                for q in neighbours[p]:
                    if q != board.NO_POINT and steps[q] == _FAR:
                        steps[q] = distance + 1


@compiled
def _add_near(
    m: int,
    p: int,
    color: int,
    position: Array,
    neighbours: Array,
    string: Array,
    rows: Array,
    ends: Array,
) -> bool:
    """Returns whether the point is a liberty of the colour's."""
    is_liberty, nearest = False, len(neighbours)
    for q in neighbours[p]:
        if q != board.NO_POINT and position[q] == color:
            is_liberty = True
            _add(rows, ends, _NEAR, (m, p, np.int64(string[q]), color, 1, 0))
        elif q != board.NO_POINT and position[q] == EMPTY:
            for r in neighbours[q]:
                if r != board.NO_POINT and position[r] == color:
                    nearest = min(nearest, string[r])
    if not is_liberty and nearest < len(neighbours):
        _add(rows, ends, _NEAR, (m, p, nearest, color, 2, 0))
    return is_liberty
