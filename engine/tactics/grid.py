"""A board for reading: moves are taken back, and every cell that is looked at is noted.

A grid is one array. Its rows are named below, and each has a place for every *cell*: a point of
the board, or of the border around it.
"""

from functools import cache

import numpy as np

from kosumi.base.jit import Array, inner
from kosumi.engine.points import BLACK, EMPTY, WHITE

WIDTH = 21
CELLS = WIDTH * WIDTH
BORDER = 3
NONE = 0  # No cell: this one is always on the border.
SIDES = (-WIDTH, -1, 1, WIDTH)
CORNERS = (-WIDTH - 1, -WIDTH + 1, WIDTH - 1, WIDTH + 1)

# `trace` fills STONES and LIBERTIES. `label` fills STRING (its first cell), SIZE and FREEDOM.
BOARD, SEEN, STONES, LIBERTIES, STRING, SIZE, FREEDOM, COUNTS = range(8)
SAFE, CAPTIVE = 8, 9  # Stones that can never be captured, and those that cannot avoid it.
STEPS = 9  # Row STEPS + colour: the distance to that colour's stones, captives apart.
VULNERABLE = 12  # Stones that may be captured if the attacker starts.
CHAIN, EYES, SPACE = 13, 14, 15  # A survey's.
MARK, QUEUE, COST, INSIDE, NODE, TALLY, _UNDO = range(16, 23)
TRACED, _STAMP, CHANGES, KO = range(4)  # In COUNTS.
FAR = 99


def new_grid() -> Array:
    return np.zeros((_UNDO + 1, CELLS), np.int64)


@cache
def cells_of(size: int) -> Array:
    """The cell of each point."""
    rows, columns = np.divmod(np.arange(size * size), size)
    cells: Array = (rows + 1) * WIDTH + columns + 1
    return cells


@cache
def points_of(size: int) -> Array:
    """The point of each cell, and -1 on the border."""
    points = np.full(CELLS, -1)
    points[cells_of(size)] = np.arange(size * size)
    return points


def bordered(position: Array, size: int) -> Array:
    cells = np.full(CELLS, BORDER, np.int64)
    cells[cells_of(size)] = position[: size * size]
    return cells


@inner
def new_stamp(grid: Array) -> int:
    """A number that no cell of MARK has."""
    grid[COUNTS, _STAMP] += 1
    stamp: int = grid[COUNTS, _STAMP]
    return stamp


@inner
def trace(grid: Array, start: int, enough: int) -> int:
    """The liberties of the string at `start`, counted until there are `enough`."""
    stamp, color = new_stamp(grid), grid[BOARD, start]
    grid[STONES, 0], grid[MARK, start], grid[SEEN, start] = start, stamp, 1
    count, done, liberties = 1, 0, 0
    while done < count and liberties < enough:
        for side in SIDES:
            cell = grid[STONES, done] + side
            if grid[MARK, cell] != stamp:
                grid[MARK, cell], grid[SEEN, cell] = stamp, 1
                if grid[BOARD, cell] == EMPTY:
                    grid[LIBERTIES, liberties] = cell
                    liberties += 1
                elif grid[BOARD, cell] == color:
                    grid[STONES, count] = cell
                    count += 1
        done += 1
    grid[COUNTS, TRACED] = count
    return liberties


@inner
def _put(grid: Array, cell: int, color: int) -> None:
    grid[_UNDO, grid[COUNTS, CHANGES]] = 4 * cell + grid[BOARD, cell]
    grid[COUNTS, CHANGES] += 1
    grid[BOARD, cell] = color


@inner
def take_back(grid: Array, changes: int) -> None:
    """Return to when CHANGES had this value."""
    while grid[COUNTS, CHANGES] > changes:
        grid[COUNTS, CHANGES] -= 1
        change = grid[_UNDO, grid[COUNTS, CHANGES]]
        grid[BOARD, change >> 2] = change & 3


@inner
def play(grid: Array, cell: int, color: int) -> bool:
    """Play on an empty cell and set KO, unless that is suicide."""
    before, last = grid[COUNTS, CHANGES], NONE
    _put(grid, cell, color)
    for side in SIDES:
        if grid[BOARD, cell + side] == BLACK + WHITE - color and not trace(grid, cell + side, 1):
            if grid[COUNTS, CHANGES] + grid[COUNTS, TRACED] > CELLS - 8:
                take_back(grid, before)
                return False
            last = cell + side
            for i in range(grid[COUNTS, TRACED]):
                _put(grid, grid[STONES, i], EMPTY)
    liberties = trace(grid, cell, 2)
    is_ko = grid[COUNTS, CHANGES] == before + 2 and liberties == 1 == grid[COUNTS, TRACED]
    grid[COUNTS, KO] = last if is_ko else NONE
    if not liberties:
        take_back(grid, before)
    return liberties > 0


@inner
def fill(grid: Array, row: int, value: int) -> None:
    for cell in range(CELLS):
        grid[row, cell] = value


@inner
def is_stone(color: int) -> bool:
    return color != EMPTY and color != BORDER


@inner
def label(grid: Array) -> None:
    fill(grid, STRING, NONE)
    for cell in range(CELLS):
        if is_stone(grid[BOARD, cell]) and grid[STRING, cell] == NONE:
            liberties = trace(grid, cell, CELLS)
            for i in range(grid[COUNTS, TRACED]):
                stone = grid[STONES, i]
                grid[STRING, stone], grid[FREEDOM, stone] = cell, liberties
                grid[SIZE, stone] = grid[COUNTS, TRACED]


@inner
def measure_steps(grid: Array, color: int) -> None:
    """Paths lead over empty cells and the other colour's captives."""
    count = 0
    for cell in range(CELLS):
        grid[STEPS + color, cell] = FAR
        if grid[BOARD, cell] == color and not grid[CAPTIVE, cell]:
            grid[STEPS + color, cell], grid[QUEUE, count] = 0, cell
            count += 1
    done = 0
    while done < count:
        cell = grid[QUEUE, done]
        done += 1
        for side in SIDES:
            other = cell + side
            if grid[STEPS + color, other] == FAR and is_open(grid, other, color):
                grid[STEPS + color, other] = grid[STEPS + color, cell] + 1
                grid[QUEUE, count] = other
                count += 1


@inner
def is_open(grid: Array, cell: int, color: int) -> bool:
    """Whether the cell is empty, or as good as empty to this colour."""
    there: int = grid[BOARD, cell]
    return there == EMPTY or (there == BLACK + WHITE - color and grid[CAPTIVE, cell] != 0)


@inner
def beside(grid: Array, cell: int, color: int) -> int:
    count = 0
    for side in SIDES:
        count += grid[BOARD, cell + side] == color
    return count
