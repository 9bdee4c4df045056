"""The open ground of a position: which strings are near it, its regions, and its eye spaces.

The stones of a captive count as open ground for the other colour.
"""

from kosumi.base.jit import Array, inner, lean
from kosumi.engine.points import BLACK, EMPTY, WHITE
from kosumi.engine.tactics import area as a
from kosumi.engine.tactics import findings as f
from kosumi.engine.tactics import goals, local
from kosumi.engine.tactics import grid as g
from kosumi.engine.tactics.goals import Bench
from kosumi.engine.tactics.grid import (
    BOARD,
    CAPTIVE,
    CELLS,
    CORNERS,
    INSIDE,
    MARK,
    NONE,
    QUEUE,
    SIDES,
    STEPS,
    STRING,
    is_open,
)
from kosumi.engine.tactics.strings import is_string

_ALL_STRINGS_WITHIN, _NEAREST_WITHIN = 2, 4
_LARGEST_EYE_SPACE, _LARGEST_SHAPE = 11, 7


@lean
def find_near(grid: Array, findings: Array) -> None:
    for string in range(CELLS):
        if not is_string(grid, string):
            continue
        color = grid[BOARD, string]
        g.trace(grid, string, CELLS)
        stamp, count, done = g.new_stamp(grid), grid[g.COUNTS, g.TRACED], 0
        for steps in range(1, _ALL_STRINGS_WITHIN + 1):
            begun, done = done, count
            for i in range(begun, done):
                for side in SIDES:
                    cell = grid[g.STONES, i] + side
                    if grid[MARK, cell] != stamp and is_open(grid, cell, color):
                        grid[MARK, cell], grid[g.STONES, count] = stamp, cell
                        count += 1
                        f.note(findings, f.NEAR, cell, string, (steps, 0, 0))
    for cell in range(CELLS):
        color = BLACK if grid[STEPS + BLACK, cell] < grid[STEPS + WHITE, cell] else WHITE
        steps, start = grid[STEPS + color, cell], cell
        is_nearer = steps < grid[STEPS + BLACK + WHITE - color, cell]
        if is_nearer and _ALL_STRINGS_WITHIN < steps <= _NEAREST_WITHIN:
            while grid[STEPS + color, start]:
                for side in SIDES:
                    if grid[STEPS + color, start + side] < grid[STEPS + color, start]:
                        start += side
            f.note(findings, f.NEAR, cell, grid[STRING, start], (steps, 0, 0))


@lean
def find_regions(grid: Array, findings: Array) -> None:
    """The strings beside each connected set of empty cells, which its first cell names."""
    stamp = g.new_stamp(grid)
    g.fill(grid, g.TALLY, NONE)
    for region in range(CELLS):
        if grid[BOARD, region] != EMPTY or grid[MARK, region] == stamp:
            continue
        grid[QUEUE, 0], grid[MARK, region], count, done = region, stamp, 1, 0
        while done < count:
            for side in SIDES:
                cell = grid[QUEUE, done] + side
                string = grid[STRING, cell]
                if grid[BOARD, cell] == EMPTY and grid[MARK, cell] != stamp:
                    grid[QUEUE, count], grid[MARK, cell] = cell, stamp
                    count += 1
                elif string and grid[g.TALLY, string] != region:
                    grid[g.TALLY, string] = region
                    f.note(findings, f.REGION, region, string, (0, 0, 0))
            done += 1


@inner
def _is_interior(grid: Array, cell: int, color: int) -> bool:
    is_untouched: bool = grid[STEPS + BLACK + WHITE - color, cell] > 1
    return is_untouched and is_open(grid, cell, color)


@lean
def find_eyes(bench: Bench, findings: Array, budget: int) -> None:
    """An eye space is open ground that the attacker does not touch. Sets each chain's EYES."""
    grid = bench.grid
    g.fill(grid, g.EYES, 0)
    g.fill(grid, g.SPACE, NONE)
    for color in range(BLACK, WHITE + 1):
        for space in range(CELLS):
            if grid[g.SPACE, space] or not _is_interior(grid, space, color):
                continue
            if grid[STEPS + color, space] != 1:
                continue
            grid[QUEUE, 0], grid[g.SPACE, space], count, done, string = space, space, 1, 0, NONE
            while done < count:
                for side in SIDES:
                    cell = grid[QUEUE, done] + side
                    if not grid[g.SPACE, cell] and _is_interior(grid, cell, color):
                        grid[QUEUE, count], grid[g.SPACE, cell] = cell, space
                        count += 1
                    elif grid[BOARD, cell] == color and not grid[CAPTIVE, cell]:
                        is_larger = not string or grid[g.SIZE, cell] > grid[g.SIZE, string]
                        string = grid[STRING, cell] if is_larger else string
                done += 1
            if count <= _LARGEST_EYE_SPACE:
                _search_space(bench, findings, space, string, count, budget)


@inner
def _search_space(
    bench: Bench, findings: Array, space: int, string: int, count: int, budget: int
) -> None:
    """The space's cells are in QUEUE."""
    grid, area, color = bench.grid, bench.area, bench.grid[BOARD, string]
    shape, vital = _shape(grid, space, color, count)
    g.fill(grid, INSIDE, 0)
    for i in range(count):
        for offset in (0, *SIDES, *CORNERS):
            _include(grid, grid[QUEUE, i] + offset, space, color)
    if not a.build(grid, area, color, NONE):
        return
    area[a.SETS, a.EYE_SPACE] = 0
    for i in range(count):
        area[a.SETS, a.EYE_SPACE] |= 1 << grid[g.NODE, grid[QUEUE, i]]
    f.note(findings, f.EYE_SPACE, space, string, (count, shape, vital))
    for goal in range(local.EYE, local.LIFE_BASE + 1):
        outcome = goals.of_area(bench, goal, budget)
        f.note(findings, f.EYE + goal - local.EYE, space, 0, outcome)
        grid[g.EYES, grid[g.CHAIN, string]] += outcome[0] == goals.WON
        if outcome[0] == goals.LOST:
            break


@inner
def _include(grid: Array, cell: int, space: int, color: int) -> None:
    there = grid[BOARD, cell]
    if there == g.BORDER or grid[INSIDE, cell]:
        return
    if grid[g.SPACE, cell] != space and a.is_sheltered(grid, cell, color):
        return
    if there == EMPTY:
        grid[INSIDE, cell] = 1
    elif there == color or grid[CAPTIVE, cell] or grid[g.FREEDOM, cell] == 1:
        liberties = a.include_string(grid, cell)
        for i in range(liberties if liberties <= 2 else 0):
            liberty = grid[g.LIBERTIES, i]
            grid[INSIDE, liberty] |= there != color or not a.is_sheltered(grid, liberty, color)


@inner
def _shape(grid: Array, space: int, color: int, count: int) -> tuple[int, int]:
    """For a small space that its owner encloses: each point's number of neighbours in it, as
    digits in rising order, and a point that has the most. Otherwise 0."""
    shape, vital = 0, space
    for wanted in range(1, 5 if count <= _LARGEST_SHAPE else 0):
        for i in range(count):
            neighbours = 0
            for side in SIDES:
                cell = grid[QUEUE, i] + side
                neighbours += grid[g.SPACE, cell] == space
                if grid[g.SPACE, cell] != space and is_open(grid, cell, color):
                    return 0, NONE
            if neighbours == wanted:
                shape, vital = 10 * shape + wanted, grid[QUEUE, i]
    return shape, vital
