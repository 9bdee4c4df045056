"""The searches about strings: capture, connection and life."""

from kosumi.base.jit import Array, inner, lean
from kosumi.engine.tactics import area as a
from kosumi.engine.tactics import findings as f
from kosumi.engine.tactics import goals
from kosumi.engine.tactics import grid as g
from kosumi.engine.tactics.goals import Bench
from kosumi.engine.tactics.grid import BOARD, CAPTIVE, CELLS, CHAIN, NONE, SAFE, SIDES, STRING
from kosumi.engine.tactics.local import ESCAPE, LIFE
from kosumi.engine.tactics.reader import OUT_OF_REACH

_LIFE_REACH = 10


@inner
def is_string(grid: Array, cell: int) -> bool:
    is_first: bool = grid[STRING, cell] == cell
    return is_first and cell != NONE


@inner
def find_captures(bench: Bench, findings: Array, budget: int) -> None:
    """Sets CAPTIVE and VULNERABLE."""
    grid = bench.grid
    for cell in range(CELLS):
        grid[CAPTIVE, cell] = grid[g.VULNERABLE, cell] = 0
        if not is_string(grid, cell):
            grid[CAPTIVE, cell] = grid[CAPTIVE, grid[STRING, cell]]
            grid[g.VULNERABLE, cell] = grid[g.VULNERABLE, grid[STRING, cell]]
        elif grid[SAFE, cell]:
            f.note(findings, f.UNCONDITIONAL, cell, 0, (0, 0, 0))
        elif grid[g.FREEDOM, cell] < OUT_OF_REACH:
            outcome = goals.of_strings(bench, cell, NONE, budget)
            grid[CAPTIVE, cell] = outcome[0] == goals.LOST
            grid[g.VULNERABLE, cell] = outcome[0] != goals.WON
            f.note(findings, f.CAPTURE, cell, 0, outcome)


@inner
def _chain(grid: Array, string: int) -> int:
    while grid[CHAIN, string] != string:
        string = grid[CHAIN, string]
    return string


@lean
def find_connections(bench: Bench, findings: Array, budget: int) -> None:
    """For strings with a liberty in common. Sets CHAIN, which leads from a string to the largest
    of those that cannot be cut from it."""
    grid = bench.grid
    for cell in range(CELLS):
        grid[CHAIN, cell] = cell
    for first in range(CELLS):
        if not is_string(grid, first) or grid[CAPTIVE, first]:
            continue
        count = 0
        for i in range(g.trace(grid, first, CELLS)):
            for side in SIDES:
                second = grid[STRING, grid[g.LIBERTIES, i] + side]
                is_new = second > first and grid[BOARD, second] == grid[BOARD, first]
                for known in range(count):
                    is_new = is_new and grid[g.NODE, known] != second
                if is_new and not grid[CAPTIVE, second]:
                    grid[g.NODE, count] = second
                    count += 1
        for i in range(count):
            second = grid[g.NODE, i]
            outcome = goals.of_strings(bench, first, second, budget)
            f.note(findings, f.CONNECTION, first, second, outcome)
            if outcome[0] == goals.WON:
                one, other = _chain(grid, first), _chain(grid, second)
                if grid[g.SIZE, one] < grid[g.SIZE, other]:
                    one, other = other, one
                grid[CHAIN, other] = one
    for cell in range(CELLS):
        grid[CHAIN, cell] = _chain(grid, cell)


@lean
def find_readings(bench: Bench, findings: Array, budget: int, most_room: int) -> None:
    """The life of each chain that has few enough points to play on, and not yet two EYES."""
    grid, area = bench.grid, bench.area
    for cell in range(CELLS):
        grid[g.EYES, grid[CHAIN, cell]] += 2 * grid[SAFE, cell]
    for chain in range(CELLS):
        if not is_string(grid, chain) or grid[CHAIN, chain] != chain:
            continue
        if grid[CAPTIVE, chain] or grid[g.EYES, chain] >= 2:
            continue
        a.surround(grid, chain, _LIFE_REACH)
        if a.build(grid, area, grid[BOARD, chain], chain) and area[a.SETS, a.EMPTIES] <= most_room:
            outcome = goals.of_area(bench, ESCAPE if area[a.SETS, a.EXITS] else LIFE, budget)
            if outcome[0] == goals.WON and area[a.SETS, a.EXITS]:
                continue  # To get out is not yet to live.
            for string in range(CELLS):
                if grid[CHAIN, string] == chain:
                    f.note(findings, f.READING, string, 0, outcome)
