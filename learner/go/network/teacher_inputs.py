"""What KataGo's nets are told of a position, for a count by area with the simple ko rule."""

import numpy as np

from kosumi.base.jit import Array, compiled, inner
from kosumi.engine import board
from kosumi.engine.network import marks as m
from kosumi.engine.network.ladders import STACK_SHAPE
from kosumi.engine.points import BLACK, EMPTY, PASS, WHITE
from kosumi.engine.tactics import grid as g
from kosumi.engine.tactics.benson import mark_safe
from kosumi.engine.tactics.grid import BOARD, MARK, QUEUE, SAFE, SIDES, SPACE, WIDTH

HISTORY, NO_MOVE = 5, -2
# The numbers of the bits of a point's flags.
_OWN, _OPPOSING, _LIBERTIES, _KO, _LAST_MOVES, _CAUGHT, _CATCHES, _AREA = 1, 2, 3, 6, 9, 14, 17, 18
_NUMBERS, _KOMI, _PARITY = 19, 5, 18


@compiled
def describe(positions: Array, size: int, recent: Array, flags: Array) -> Array:
    """Update `flags`, which held each game's of one move ago, and give our own marks.

    `recent` has each game's last moves, the newest first.
    """
    marks = np.empty((len(positions), size * size), np.int16)
    grid, stack = m.new_grid(), np.empty(STACK_SHAPE, np.int64)
    for n in range(len(positions)):
        m.fill_marks(positions[n], size, grid, stack, marks[n])
        _find_areas(grid)
        # After a pass the teacher would play as if another pass ended the game, dead stones alive.
        known = 0
        while known < HISTORY and recent[n, known] != NO_MOVE and recent[n, known] != PASS:
            known += 1
        for point in range(size * size):
            owner = grid[SPACE, (point // size + 1) * WIDTH + point % size + 1]
            new = _flags(marks[n, point])
            if owner != EMPTY:
                new |= 1 << (_AREA + (owner != positions[n, board.TO_PLAY]))
            now = new >> _CAUGHT & 1
            before = flags[n, point] >> _CAUGHT & 1 if known > 0 else now
            earlier = flags[n, point] >> (_CAUGHT + 1) & 1 if known > 1 else before
            flags[n, point] = new | before << (_CAUGHT + 1) | earlier << (_CAUGHT + 2)
        for age in range(known):
            flags[n, recent[n, age]] |= 1 << (_LAST_MOVES + age)
    return marks


def board_numbers(received: Array, size: int) -> Array:
    """For the komi that each mover receives."""
    numbers = np.zeros((len(received), _NUMBERS), np.float32)
    numbers[:, _KOMI] = received / 20
    above_a_draw = (received - size % 2 + 0.5) % 2 - 0.5
    numbers[:, _PARITY] = np.minimum(above_a_draw, 1 - above_a_draw)
    return numbers


@inner
def _flags(mark: int) -> int:
    is_laddered = int(mark & m.LADDER != 0)
    if mark & m.KIND == m.VACANT:
        return 1 | int(mark & m.KO != 0) << _KO | is_laddered << _CATCHES
    more = mark // m.LIBERTY % 4
    side = _OWN if mark & m.KIND == m.OWN else _OPPOSING
    return 1 | 1 << side | int(more < 3) << (_LIBERTIES + more) | is_laddered << _CAUGHT


@inner
def _find_areas(grid: Array) -> None:
    """Set SPACE to the colour of each stone and of each enclosed empty region. Stones in the eye
    of a group that can never be captured belong to that group."""
    for cell in range(g.CELLS):
        grid[SPACE, cell] = grid[BOARD, cell]
    for color in (BLACK, WHITE):
        mark_safe(grid, color)
        stamp = g.new_stamp(grid)
        for cell in range(g.CELLS):
            if grid[BOARD, cell] == EMPTY and grid[MARK, cell] != stamp:
                _claim_region(grid, cell, color, stamp)


@inner
def _claim_region(grid: Array, start: int, color: int, stamp: int) -> None:
    grid[QUEUE, 0], grid[MARK, start] = start, stamp
    count, done, inside, is_empty, is_safe = 1, 0, 0, True, True
    while done < count:
        here = grid[QUEUE, done]
        is_empty = is_empty and grid[BOARD, here] == EMPTY
        inside += g.beside(grid, here, color) == 0
        for side in SIDES:
            cell = here + side
            if grid[BOARD, cell] == color:
                is_safe = is_safe and grid[SAFE, cell] != 0
            elif grid[BOARD, cell] != g.BORDER and grid[MARK, cell] != stamp:
                grid[QUEUE, count], grid[MARK, cell] = cell, stamp
                count += 1
        done += 1
    is_eye = is_safe and inside <= 1
    for i in range(count):
        if is_eye or (is_empty and inside < count and grid[SPACE, grid[QUEUE, i]] == EMPTY):
            grid[SPACE, grid[QUEUE, i]] = color
