"""A part of the board as a graph of at most 63 nodes, so that a set of them is one integer.

A node is a cell, or a whole string if that is large. What lies outside is the *frame*: the
attacker's stones there cannot be captured, and its empty cells are the attacker's too, except at
an exit.
"""

import numpy as np

from kosumi.base.jit import Array, inner
from kosumi.engine.points import BLACK, EMPTY, WHITE
from kosumi.engine.tactics import grid as g
from kosumi.engine.tactics.grid import (
    BOARD,
    CELLS,
    CORNERS,
    COST,
    FREEDOM,
    INSIDE,
    NODE,
    QUEUE,
    SIDES,
    STEPS,
    STRING,
)

MOST_NODES = 63
# Rows, with a place for each node. SPARE is how many diagonals it can lose and still be an eye.
NEIGHBOURS, DIAGONALS, SPARE, CELL, SETS = range(5)
# Places in SETS. The owner's stones cannot be captured on SHELTERED, nor the attacker's on FRAMED.
# On APPROACHES, which a survey leaves empty, the moves that prepare an atari are tried too.
ALL, OWN, OPPOSING, TARGET, FRAMED, SHELTERED, EXITS, EYE_SPACE, EMPTIES, APPROACHES = range(10)
BLOCKS = 10  # The nodes that stand for several stones, other than the target. For `strict` alone.

_LARGE_STRING, _POCKET = 7, 6


def new_area() -> Array:
    return np.zeros((SETS + 1, 64), np.int64)


@inner
def include_string(grid: Array, stone: int) -> int:
    """Returns the number of its liberties, which are left in LIBERTIES."""
    liberties = g.trace(grid, stone, CELLS)
    for i in range(grid[g.COUNTS, g.TRACED]):
        grid[INSIDE, grid[g.STONES, i]] = 1
    return liberties


@inner
def _step_cost(grid: Array, cell: int, onto: int, color: int) -> int:
    """Squeezing past the attacker is dear, and so is ground that lies nearer to it."""
    other, cost = BLACK + WHITE - color, 0
    if grid[BOARD, cell] == EMPTY:
        contacts = g.beside(grid, cell, other)
        cost = 2 * contacts + 2 * (contacts > 0 and g.beside(grid, cell, g.BORDER) > 0)
        if grid[BOARD, onto] == color:
            return contacts - 1
    if grid[BOARD, onto] == EMPTY:
        cost += 2 + (grid[STEPS + other, onto] < grid[STEPS + color, onto])
    return cost


@inner
def surround(grid: Array, stone: int, reach: int) -> None:
    """Set INSIDE for the ground on which the string's life is decided."""
    color = grid[BOARD, stone]
    g.fill(grid, COST, reach + 1)
    g.fill(grid, INSIDE, 0)
    g.fill(grid, g.TALLY, 0)
    grid[COST, stone], grid[QUEUE, 0], done, count = 0, stone, 0, 1
    while done < count:
        cell = grid[QUEUE, done % CELLS]
        grid[INSIDE, cell], grid[g.TALLY, cell] = 1, 0
        done += 1
        for side in SIDES:
            onto = cell + side
            if g.is_open(grid, onto, color) or grid[BOARD, onto] == color:
                cost = max(grid[COST, cell] + _step_cost(grid, cell, onto, color), 0)
                if cost < grid[COST, onto]:
                    grid[COST, onto] = cost
                    if not grid[g.TALLY, onto]:
                        grid[QUEUE, count % CELLS], grid[g.TALLY, onto] = onto, 1
                        count += 1
    for cell in range(CELLS):
        if grid[INSIDE, cell] and grid[g.CAPTIVE, cell]:
            include_string(grid, cell)
    for cell in range(CELLS):
        if grid[COST, cell] <= reach and grid[BOARD, cell] == color:
            for side in SIDES:
                near = cell + side
                is_weak = grid[BOARD, near] == BLACK + WHITE - color and not grid[g.SAFE, near]
                is_weak = is_weak and (grid[FREEDOM, near] <= 2 or grid[g.VULNERABLE, near] != 0)
                if is_weak and not grid[INSIDE, near]:
                    for i in range(include_string(grid, near)):
                        grid[INSIDE, grid[g.LIBERTIES, i]] = 1
    stamp = g.new_stamp(grid)
    for cell in range(CELLS):
        if grid[BOARD, cell] != g.BORDER and not grid[INSIDE, cell] and grid[g.MARK, cell] != stamp:
            _include_if_pocket(grid, cell, stamp)


@inner
def _include_if_pocket(grid: Array, start: int, stamp: int) -> None:
    """What is cut off from the rest of the board, with little room, cannot count as frame."""
    grid[QUEUE, 0], grid[g.MARK, start] = start, stamp
    count, done, room = 1, 0, 0
    while done < count:
        cell = grid[QUEUE, done]
        room += (grid[BOARD, cell] == EMPTY) + CELLS * grid[g.SAFE, cell]
        done += 1
        for side in SIDES:
            near = cell + side
            is_new = grid[g.MARK, near] != stamp and not grid[INSIDE, near]
            if is_new and grid[BOARD, near] != g.BORDER:
                grid[QUEUE, count], grid[g.MARK, near] = near, stamp
                count += 1
    for i in range(count if room <= _POCKET else 0):
        grid[INSIDE, grid[QUEUE, i]] = 1


@inner
def is_sheltered(grid: Array, cell: int, color: int) -> bool:
    """Whether the cell is open ground that lies far from the attacker."""
    is_far: bool = grid[STEPS + BLACK + WHITE - color, cell] > 2
    return is_far and g.is_open(grid, cell, color)


@inner
def _is_frame(grid: Array, cell: int, color: int) -> bool:
    is_opposing: bool = grid[BOARD, cell] == BLACK + WHITE - color
    return is_opposing and not grid[INSIDE, cell]


@inner
def _is_guarded(grid: Array, cell: int, color: int) -> bool:
    for offset in SIDES + CORNERS:
        if _is_frame(grid, cell + offset, color):
            return True
    return g.beside(grid, cell, g.BORDER) > 0 and grid[STEPS + BLACK + WHITE - color, cell] <= 2


@inner
def _number_nodes(grid: Array, area: Array, stone: int, large: int) -> int:
    count = 0
    for cell in range(CELLS):
        grid[NODE, cell] = -1
        if grid[INSIDE, cell]:
            first = grid[STRING, cell]
            is_whole = first and (grid[g.SIZE, cell] >= large or first == grid[STRING, stone])
            if is_whole and first != cell:
                grid[NODE, cell] = grid[NODE, first]
            else:
                grid[NODE, cell], area[CELL, min(count, MOST_NODES)] = count, cell
                count += 1
    return count


@inner
def build(grid: Array, area: Array, color: int, stone: int) -> bool:
    """The graph of the INSIDE cells, unless they are too many. With no `stone` it is for an eye
    search, in which the owner's strings that reach outside are safe."""
    for row in range(SETS + 1):
        for node in range(64):
            area[row, node] = 0
    count = _number_nodes(grid, area, stone, _LARGE_STRING if stone else 2)
    if count > MOST_NODES:
        count = _number_nodes(grid, area, stone, 2)
    if count > MOST_NODES:
        return False
    sets = area[SETS]
    for cell in range(CELLS):
        node = grid[NODE, cell]
        if node < 0:
            continue
        bit, there = 1 << node, grid[BOARD, cell]
        sets[ALL] |= bit
        sets[OWN] |= bit * (there == color)
        sets[OPPOSING] |= bit * (there == BLACK + WHITE - color)
        sets[TARGET] |= bit * (cell == stone)
        sets[EMPTIES] += there == EMPTY
        sets[EXITS] |= bit * (stone != 0 and there == color and grid[g.SAFE, cell] != 0)
        for side in SIDES:
            near = cell + side
            if grid[NODE, near] >= 0:
                area[NEIGHBOURS, node] |= (1 << grid[NODE, near]) & ~bit
            elif grid[BOARD, near] != g.BORDER:
                sets[FRAMED] |= bit * (grid[BOARD, near] != color)
                if _is_frame(grid, near, color):
                    continue
                if not stone:
                    sets[SHELTERED] |= bit
                elif (
                    grid[BOARD, near] == color
                    or not _is_guarded(grid, near, color)
                    or (there == color and grid[FREEDOM, cell] > 3)
                ):
                    sets[EXITS] |= bit
        area[SPARE, node] = g.beside(grid, cell, g.BORDER) == 0
        for corner in CORNERS:
            if grid[NODE, cell + corner] >= 0:
                area[DIAGONALS, node] |= 1 << grid[NODE, cell + corner]
            elif grid[BOARD, cell + corner] != g.BORDER:
                is_kept = not stone and is_sheltered(grid, cell + corner, color)
                area[SPARE, node] -= grid[BOARD, cell + corner] != color and not is_kept
    sets[EYE_SPACE] = sets[ALL]
    return True


@inner
def fingerprint(area: Array) -> int:
    key = 0
    for row in range(SETS + 1):
        for node in range(64):
            key = (key ^ (key >> 29) ^ area[row, node]) * 0x2545F4914F6CDD1D + 1
    return key
