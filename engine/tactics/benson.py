"""Benson's unconditional life: stones that cannot be captured even if their owner always passes.

A *region* is a connected set of cells without the owner's stones. It is *vital* to a string that
touches every empty cell in it. Strings with fewer than two vital regions are dropped, and with
them the regions that they touch, until nothing changes.
"""

from kosumi.base.jit import Array, inner
from kosumi.engine.points import EMPTY
from kosumi.engine.tactics import grid as g
from kosumi.engine.tactics.grid import BOARD, CELLS, QUEUE, SAFE, SIDES, STRING, TALLY


@inner
def mark_safe(grid: Array, color: int) -> None:
    """Set SAFE for this colour's stones, on a labelled grid."""
    for cell in range(CELLS):
        if grid[BOARD, cell] == color:
            grid[SAFE, cell] = 1
    has_changed = True
    while has_changed:
        g.fill(grid, TALLY, 0)
        stamp = g.new_stamp(grid)
        for cell in range(CELLS):
            if grid[BOARD, cell] == EMPTY and grid[g.MARK, cell] != stamp:
                _credit_region(grid, cell, color, stamp)
        has_changed = False
        for cell in range(CELLS):
            if (
                grid[BOARD, cell] == color
                and grid[SAFE, cell] > grid[TALLY, grid[STRING, cell]] // 2
            ):
                grid[SAFE, cell], has_changed = 0, True


@inner
def _credit_region(grid: Array, start: int, color: int, stamp: int) -> None:
    grid[QUEUE, 0], grid[g.MARK, start] = start, stamp
    count, done, is_sound = 1, 0, True
    while done < count:
        for side in SIDES:
            cell = grid[QUEUE, done] + side
            if grid[BOARD, cell] == color:
                is_sound = is_sound and grid[SAFE, cell] != 0
            elif grid[BOARD, cell] != g.BORDER and grid[g.MARK, cell] != stamp:
                grid[QUEUE, count], grid[g.MARK, cell] = cell, stamp
                count += 1
        done += 1
    for side in SIDES:
        string = grid[STRING, start + side]
        is_vital = is_sound and grid[BOARD, start + side] == color
        for earlier in SIDES:
            is_vital = is_vital and (earlier >= side or grid[STRING, start + earlier] != string)
        for i in range(count):
            if is_vital and grid[BOARD, grid[QUEUE, i]] == EMPTY:
                is_vital = False
                for other in SIDES:
                    is_vital = is_vital or grid[STRING, grid[QUEUE, i] + other] == string
        grid[TALLY, string] += is_vital
