"""Every tactical search of every position of a game, as rows of integers."""

from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from kosumi.base.jit import Array, lean
from kosumi.engine.points import BLACK, WHITE
from kosumi.engine.tactics import goals, spaces, strings
from kosumi.engine.tactics import grid as g
from kosumi.engine.tactics.benson import mark_safe
from kosumi.engine.tactics.findings import KINDS, new_findings
from kosumi.engine.tactics.placements import find_deciding_moves, find_placements

_POSITIONS_FOR_A_THREAD = 64


class Effort(NamedTuple):
    """The nodes of one search of each kind, and the most empty points in a search for life."""

    string_nodes: int
    eye_nodes: int
    life_nodes: int
    life_room: int


QUICK = Effort(300, 100, 200, 12)
THOROUGH = Effort(3000, 3000, 10_000, 22)


def survey(
    positions: Array,
    size: int,
    effort: Effort,
    placements: bool = False,
    threads: int | None = None,
) -> dict[str, Array]:
    """For each kind of finding, rows of the position's index and five values, in which a place on
    the board is a cell. A search is made again only if something that it looked at has changed.
    The number of `threads` does not change what is found."""

    def along(start: int) -> list[Array]:
        bench, findings, found = goals.new_bench(max(effort)), new_findings(), []
        for index in range(start, min(start + _POSITIONS_FOR_A_THREAD, len(positions))):
            prepare(bench, g.bordered(positions[index], size), effort.string_nodes, findings)
            strings.find_connections(bench, findings, effort.string_nodes)
            spaces.find_near(bench.grid, findings)
            spaces.find_regions(bench.grid, findings)
            spaces.find_eyes(bench, findings, effort.eye_nodes)
            strings.find_readings(bench, findings, effort.life_nodes, effort.life_room)
            if placements:
                find_placements(bench, findings, effort.string_nodes)
                find_deciding_moves(bench, findings, effort.string_nodes)
            rows = findings[1 : findings[0, 0] + 1]
            found.append(np.column_stack([rows[:, 0], np.full(len(rows), index), rows[:, 1:]]))
        return found

    with ThreadPoolExecutor(threads) as pool:
        parts = pool.map(along, range(0, len(positions), _POSITIONS_FOR_A_THREAD))
        rows = np.concatenate([some for part in parts for some in part])
    return {name: rows[rows[:, 0] == kind, 1:] for kind, name in enumerate(KINDS)}


@lean
def prepare(bench: goals.Bench, cells: Array, budget: int, findings: Array) -> None:
    """Set up the board, with what every other search needs to know of it."""
    grid, findings[0, 0] = bench.grid, 0
    for cell in range(g.CELLS):
        if grid[g.BOARD, cell] != cells[cell]:
            goals.forget(bench.readings, cell)
        grid[g.BOARD, cell], grid[g.SAFE, cell] = cells[cell], 0
    g.label(grid)
    for color in range(BLACK, WHITE + 1):
        mark_safe(grid, color)
    strings.find_captures(bench, findings, budget)
    for color in range(BLACK, WHITE + 1):
        g.measure_steps(grid, color)
