"""What the network is told of each point, as one small integer, from the mover's side.

The input planes are a table's row for each mark, so a position takes two bytes a point.
"""

import numpy as np

from kosumi.base.jit import Array, compiled, inner
from kosumi.engine import board
from kosumi.engine.network.ladders import STACK_SHAPE, catching_moves, is_caught
from kosumi.engine.points import BLACK, EMPTY, WHITE
from kosumi.engine.tactics import grid as g
from kosumi.engine.tactics.grid import BOARD, CAPTIVE, FREEDOM, SIDES, STEPS, STRING, WIDTH

KIND, VACANT, OWN, OPPOSING = 3, 1, 2, 3  # The lowest two bits, which are 0 off the board.
LIBERTY = 4  # A stone's next two bits count its liberties after the first, up to three.
KO, ILLEGAL = 4, 8  # An empty point's.
LADDER = 16  # A stone that a ladder catches, or the point where the mover starts that ladder.
NEARER_OWN, NEARER_OPPOSING = 32, 64
FRESHNESS, NEWEST = 128, 63  # The rest falls from NEWEST, for the last move, to 0.
MARKS = FRESHNESS * (NEWEST + 1)
_GRID_ROWS = len(g.new_grid())


@compiled
def new_grid() -> Array:
    grid = np.zeros((_GRID_ROWS, g.CELLS), np.int64)
    g.fill(grid, BOARD, g.BORDER)
    return grid


@compiled
def marks_of(positions: Array, size: int) -> Array:
    """marks[position, point]."""
    marks = np.empty((len(positions), size * size), np.int16)
    grid, stack = new_grid(), np.empty(STACK_SHAPE, np.int64)
    for n in range(len(positions)):
        _fill_marks(positions[n], size, grid, stack, marks[n])
    return marks


@inner
def _fill_marks(position: Array, size: int, grid: Array, stack: Array, marks: Array) -> None:
    own = int(np.int64(position[board.TO_PLAY]))
    for row in range(size):
        for column in range(size):
            grid[BOARD, (row + 1) * WIDTH + column + 1] = position[row * size + column]
    g.label(grid)
    read_ladders(grid, stack, own)
    _measure_distances(grid, size)
    for row in range(size):
        for column in range(size):
            point, cell = row * size + column, (row + 1) * WIDTH + column + 1
            if position[point] == EMPTY:
                mark = VACANT + LADDER * grid[CAPTIVE, cell]
                if point == position[board.KO]:
                    mark += KO + ILLEGAL
                elif _is_suicide(grid, cell, own):
                    mark += ILLEGAL
            else:
                mark = OWN if position[point] == own else OPPOSING
                mark += LIBERTY * (min(max(grid[FREEDOM, cell], 1), 4) - 1)
                mark += LADDER * grid[CAPTIVE, grid[STRING, cell]]
                placed = position[size * size + point]
                if placed:
                    mark += FRESHNESS * min(max(NEWEST - position[board.MOVE] + placed, 0), NEWEST)
            nearer = grid[STEPS + BLACK + WHITE - own, cell] - grid[STEPS + own, cell]
            marks[point] = mark + NEARER_OWN * (nearer > 0) + NEARER_OPPOSING * (nearer < 0)


@inner
def read_ladders(grid: Array, stack: Array, own: int) -> None:
    """Set CAPTIVE for each caught string's first cell, and for the mover's moves that catch one."""
    g.fill(grid, CAPTIVE, 0)
    for cell in range(1, g.CELLS):
        if grid[STRING, cell] == cell and grid[FREEDOM, cell] == 1:
            grid[CAPTIVE, cell] = is_caught(grid, cell, stack)
        elif grid[STRING, cell] == cell and grid[FREEDOM, cell] == 2:
            first, second = catching_moves(grid, cell, stack)
            grid[CAPTIVE, cell] = first != g.NONE or second != g.NONE
            if grid[BOARD, cell] != own:
                grid[CAPTIVE, first] = grid[CAPTIVE, second] = 1


@inner
def _measure_distances(grid: Array, size: int) -> None:
    """City-block distance to the nearest stone of each colour, in one sweep down and one up."""
    for color in (BLACK, WHITE):
        steps = grid[STEPS + color]
        for cell in range(g.CELLS):
            steps[cell] = 0 if grid[BOARD, cell] == color else g.FAR
        for row in range(1, size + 1):
            near = g.FAR
            for cell in range(row * WIDTH + 1, row * WIDTH + size + 1):
                near = steps[cell] = min(min(steps[cell], steps[cell - WIDTH] + 1), near + 1)
        for row in range(size, 0, -1):
            near = g.FAR
            for cell in range(row * WIDTH + size, row * WIDTH, -1):
                near = steps[cell] = min(min(steps[cell], steps[cell + WIDTH] + 1), near + 1)


@inner
def _is_suicide(grid: Array, cell: int, own: int) -> bool:
    for side in SIDES:
        there = grid[BOARD, cell + side]
        # A liberty, a string that keeps one, or a capture.
        if there == EMPTY or (
            there != g.BORDER and (there == own) == (grid[FREEDOM, cell + side] > 1)
        ):
            return False
    return True
