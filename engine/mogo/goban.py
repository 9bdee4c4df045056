"""A board made for playouts: it knows at once which strings are in atari, and each point's shape.

A board is one record, so copying it is one assignment. A *cell* is a point on a grid with a border,
the same for every size, and cell 0 stands for a pass or for nothing. A string is named by its
`head`. Its liberties are counted once for each stone that touches them, with their sum and the sum
of their squares: these agree as they do only if all the liberties are one point. A cell's `shape`
has two bits for each of the eight cells of its `RING`.
"""

from functools import cache
from typing import Any

import numpy as np

from kosumi.base.jit import Array, inner, lean
from kosumi.engine import board
from kosumi.engine.points import BLACK, EMPTY, WHITE
from kosumi.engine.replay import MAX_SIZE

Record = Any

EDGE = 3
NOWHERE = 0
STRIDE = MAX_SIZE + 1
CELLS = STRIDE * (STRIDE + 1) + 1
SIDES = (-STRIDE, -1, 1, STRIDE)
RING = (-STRIDE - 1, -STRIDE, -STRIDE + 1, -1, 1, STRIDE - 1, STRIDE, STRIDE + 1)
LOW_BITS = 0x5555

GOBAN = np.dtype(
    [
        *((name, np.int64) for name in ("size", "to_play", "ko", "last", "vacancies", "alarms")),
        *((name, np.int32, CELLS) for name in ("liberty_sum", "liberty_squares")),
        *((name, np.int16, CELLS) for name in ("liberties", "head", "next", "stones")),
        ("vacant", np.int16, CELLS),
        ("place_in_vacant", np.int16, CELLS),
        ("alarm", np.int16, CELLS),  # A stone of each string in atari, and of some that were.
        ("shape", np.uint16, CELLS),
        ("is_alarm", np.int8, CELLS),
        ("color", np.int8, CELLS),
    ],
    align=True,
)


@cache
def cell_table(size: int) -> Array:
    """Each point's cell, and in the last place that of a pass."""
    rows, columns = np.divmod(np.arange(size * size), size)
    return np.append((rows + 1) * STRIDE + columns + 1, NOWHERE)


@cache
def empty_goban(size: int) -> Array:
    gobans, cells = np.zeros(1, GOBAN), cell_table(size)[:-1]
    goban = gobans[0]
    goban["size"], goban["to_play"], goban["vacancies"] = size, BLACK, len(cells)
    goban["color"][:], goban["color"][cells] = EDGE, EMPTY
    goban["vacant"][: len(cells)], goban["place_in_vacant"][cells] = cells, range(len(cells))
    around = goban["color"][cells[:, None] + RING].astype(np.int64)
    goban["shape"][cells] = (around << 2 * np.arange(8)).sum(axis=1)
    return gobans


def goban_of(position: Array, size: int, last_point: int) -> Array:
    """An array of one board, from a position of `engine.board`."""
    gobans, cells = empty_goban(size).copy(), cell_table(size)
    _add_stones(gobans, cells[:-1], position)
    gobans["to_play"], gobans["ko"] = position[board.TO_PLAY], cells[position[board.KO]]
    gobans["last"] = cells[last_point]
    return gobans


@lean
def _add_stones(gobans: Array, cells: Array, position: Array) -> None:
    for point in range(len(cells)):
        if position[point] != EMPTY:
            put(gobans[0], wide(position[point]), cells[point])


@inner
def wide(value: Any) -> int:
    """numba would compile a function again for each width of integer that it is given."""
    return int(np.int64(value))


@inner
def shape_for(goban: Record, color: int, cell: int) -> int:
    """The shape with the colours swapped if need be, so that the mover is Black."""
    shape = wide(goban.shape[cell])
    return shape if color == BLACK else (shape & LOW_BITS) << 1 | (shape >> 1) & LOW_BITS


@inner
def in_atari(goban: Record, stone: int) -> bool:
    head = goban.head[stone]
    total = wide(goban.liberty_sum[head])
    return bool(goban.liberties[head] * goban.liberty_squares[head] == total * total)


@inner
def last_liberty(goban: Record, stone: int) -> int:
    head = goban.head[stone]
    return wide(goban.liberty_sum[head] / max(goban.liberties[head], 1))


@inner
def is_legal(goban: Record, color: int, cell: int) -> bool:
    if goban.color[cell] != EMPTY or cell == goban.ko:
        return False
    for side in SIDES:
        if goban.color[cell + side] == EMPTY:
            return True
    for side in SIDES:
        there = goban.color[cell + side]
        if there != EDGE and (there == color) != in_atari(goban, cell + side):
            return True
    return False


@inner
def _count_liberty(goban: Record, head: int, cell: int, sign: int) -> None:
    goban.liberties[head] += sign
    goban.liberty_sum[head] += sign * cell
    goban.liberty_squares[head] += sign * cell * cell


@inner
def _paint(goban: Record, cell: int, color: int) -> None:
    """Changes the cell's colour, and the shapes and liberties around it."""
    change = color - goban.color[cell]
    goban.color[cell] = color
    for i in range(8):
        goban.shape[cell + RING[i]] += change << (14 - 2 * i)
    for side in SIDES:  # Where there is no stone the head is NOWHERE, whose counts mean nothing.
        _count_liberty(goban, wide(goban.head[cell + side]), cell, -1 if change > 0 else 1)


@inner
def _join(goban: Record, kept: int, added: int) -> None:
    if goban.stones[kept] < goban.stones[added]:
        kept, added = added, kept
    goban.stones[kept] += goban.stones[added]
    goban.liberties[kept] += goban.liberties[added]
    goban.liberty_sum[kept] += goban.liberty_sum[added]
    goban.liberty_squares[kept] += goban.liberty_squares[added]
    stone = added
    while goban.head[stone] != kept:
        goban.head[stone] = kept
        stone = goban.next[stone]
    goban.next[kept], goban.next[added] = goban.next[added], goban.next[kept]


@inner
def _capture(goban: Record, stone: int) -> None:
    while goban.color[stone] != EMPTY:
        goban.head[stone] = NOWHERE
        _paint(goban, stone, EMPTY)
        goban.vacant[goban.vacancies], goban.place_in_vacant[stone] = stone, goban.vacancies
        goban.vacancies += 1
        stone = goban.next[stone]


@inner
def _raise_alarm(goban: Record, stone: int) -> None:
    if in_atari(goban, stone) and not goban.is_alarm[stone]:
        goban.is_alarm[stone] = True
        goban.alarm[goban.alarms] = stone
        goban.alarms += 1


@inner
def put(goban: Record, color: int, cell: int) -> None:
    """Put a stone on an empty cell, and take what it captures."""
    goban.vacancies -= 1
    vacancies, place = goban.vacancies, goban.place_in_vacant[cell]
    moved = goban.vacant[vacancies]
    goban.vacant[place], goban.place_in_vacant[moved] = moved, place
    _paint(goban, cell, color)
    goban.head[cell], goban.next[cell], goban.stones[cell] = cell, cell, 1
    goban.liberties[cell], goban.liberty_sum[cell], goban.liberty_squares[cell] = 0, 0, 0
    for side in SIDES:
        if goban.color[cell + side] == EMPTY:
            _count_liberty(goban, cell, cell + side, 1)
    for side in SIDES:
        there, head = goban.color[cell + side], wide(goban.head[cell + side])
        if there == color:
            if head != goban.head[cell]:
                _join(goban, head, wide(goban.head[cell]))
        elif there == BLACK + WHITE - color:
            if goban.liberties[head]:
                _raise_alarm(goban, head)
            else:
                _capture(goban, head)
    head = wide(goban.head[cell])
    _raise_alarm(goban, head)
    is_ko = goban.vacancies == vacancies + 1 and goban.stones[head] == goban.liberties[head] == 1
    goban.ko = goban.vacant[vacancies] if is_ko else NOWHERE


@inner
def play(goban: Record, cell: int) -> None:
    """A legal move, or a pass, by the player whose turn it is."""
    goban.ko = NOWHERE
    if cell != NOWHERE:
        put(goban, goban.to_play, cell)
    goban.last, goban.to_play = cell, BLACK + WHITE - goban.to_play
