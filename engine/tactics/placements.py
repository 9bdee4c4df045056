"""The searches about a new stone: whether it stands, and which goals of the strings it decides."""

from kosumi.base.jit import Array, inner, lean
from kosumi.engine.points import BLACK, EMPTY, WHITE
from kosumi.engine.tactics import findings as f
from kosumi.engine.tactics import goals
from kosumi.engine.tactics import grid as g
from kosumi.engine.tactics.goals import Bench
from kosumi.engine.tactics.grid import BOARD, CELLS, INSIDE, NONE, SIDES, STRING
from kosumi.engine.tactics.reader import OUT_OF_REACH
from kosumi.engine.tactics.strings import is_string


@lean
def find_placements(bench: Bench, findings: Array, budget: int) -> None:
    """For each legal move: its string's liberties, the stones taken, if it can be captured, and
    its connection to each string that shares a liberty with the stone."""
    grid = bench.grid
    for cell in range(CELLS):
        for color in range(BLACK, WHITE + 1):
            if grid[BOARD, cell] != EMPTY or not g.play(grid, cell, color):
                continue
            taken, liberties = grid[g.COUNTS, g.CHANGES] - 1, g.trace(grid, cell, CELLS)
            status = goals.read_out(bench, cell, NONE, budget)[0]
            is_exposed = status == goals.LOST or status == goals.UNSETTLED
            f.note(findings, f.PLACEMENT, cell, color, (liberties, taken, int(is_exposed)))
            if status != goals.WON:
                f.note(findings, f.CAPTURE_AFTER, cell, color, (cell, 0, status))
            if status != goals.LOST:
                _connect(bench, findings, cell, budget)
            g.take_back(grid, 0)


@inner
def _connect(bench: Bench, findings: Array, cell: int, budget: int) -> None:
    grid, color, count = bench.grid, bench.grid[BOARD, cell], 0
    for side in SIDES:
        for onward in SIDES:
            other = (
                grid[STRING, cell + side + onward] if grid[BOARD, cell + side] == EMPTY else NONE
            )
            is_new = other != NONE and grid[BOARD, other] == color
            for known in range(count):
                is_new = is_new and grid[g.NODE, known] != other
            for beside in SIDES:
                is_new = is_new and grid[STRING, cell + beside] != other
            if is_new:
                grid[g.NODE, count] = other
                count += 1
                status = goals.read_out(bench, cell, other, budget)[0]
                f.note(findings, f.CONNECTION_AFTER, cell, color, (cell, other, status))


@lean
def find_deciding_moves(bench: Bench, findings: Array, budget: int) -> None:
    """Every move that changes the status of a capture, or of a connection among the findings."""
    grid = bench.grid
    for row in range(1, findings[0, 0] + 1):
        if findings[row, 0] == f.CONNECTION:
            _try_moves(bench, findings, findings[row, 1], findings[row, 2], budget)
    for cell in range(CELLS):
        if (
            is_string(grid, cell)
            and not grid[g.SAFE, cell]
            and grid[g.FREEDOM, cell] <= OUT_OF_REACH
        ):
            _try_moves(bench, findings, cell, NONE, budget)


@inner
def _try_moves(bench: Bench, findings: Array, first: int, second: int, budget: int) -> None:
    """Only a point that the goal's search looks at can change its status."""
    grid, kind = bench.grid, f.CONNECTION_AFTER if second else f.CAPTURE_AFTER
    g.fill(grid, g.SEEN, 0)
    before, owner = goals.read_out(bench, first, second, budget)[0], grid[BOARD, first]
    for cell in range(CELLS):
        grid[INSIDE, cell] = grid[g.SEEN, cell] and grid[BOARD, cell] == EMPTY
    for cell in range(CELLS):
        for color in range(BLACK, WHITE + 1):
            has_its_way = before == (goals.WON if color == owner else goals.LOST)
            if grid[INSIDE, cell] and not has_its_way and g.play(grid, cell, color):
                status = goals.LOST
                if grid[BOARD, first] == owner:
                    status = goals.read_out(bench, first, second, budget)[0]
                g.take_back(grid, 0)
                if status != before:
                    f.note(findings, kind, cell, color, (first, second, status))
