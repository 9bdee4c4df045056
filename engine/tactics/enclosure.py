"""The areas in which `solve` reads a group: those of a survey, with more care for their rims."""

import numpy as np

from kosumi.base.jit import Array, lean
from kosumi.engine.points import BLACK, EMPTY, WHITE
from kosumi.engine.tactics import area as a
from kosumi.engine.tactics import grid as g
from kosumi.engine.tactics import traits as t
from kosumi.engine.tactics.findings import new_findings
from kosumi.engine.tactics.goals import new_bench
from kosumi.engine.tactics.survey import THOROUGH, prepare

_REACHES = (16, 13, 11, 9, 6, 4, 2, 0)
_POCKET = 6  # The most empty points of a dead end that is taken in whole.
_SHORT_OF_BREATH = 4  # The most liberties of an attacking string that may lose a race.


@lean
def _surround(grid: Array, stone: int, reach: int) -> None:
    a.surround(grid, stone, reach)


@lean
def _build(grid: Array, area: Array, stone: int) -> bool:
    return a.build(grid, area, grid[g.BOARD, stone], stone)


class Enclosures:
    def __init__(self, position: Array, size: int) -> None:
        bench = new_bench(1)
        prepare(bench, g.bordered(position, size), THOROUGH.string_nodes, new_findings())
        self._grid, self._size = bench.grid, size
        self._board: list[int] = bench.grid[g.BOARD].tolist()

    def around(self, point: int, reach: int) -> Array | None:
        """The area of the string at `point`, unless it has too many nodes."""
        grid, stone = self._grid, int(g.cells_of(self._size)[point])
        _surround(grid, stone, reach)
        inside = set(np.flatnonzero(grid[g.INSIDE]).tolist())
        self._take_in_friends(inside, self._board[stone])
        self._take_in_rivals(inside, self._board[stone])
        grid[g.INSIDE, list(inside)] = 1
        area = np.zeros((t.WALLED_CORNERS + 1, 64), np.int64)
        if not _build(grid, area, stone):
            return None
        area[a.SETS, a.APPROACHES] = area[a.SETS, a.ALL]
        cells = np.array(sorted(inside))
        nodes = grid[g.NODE, cells]
        area[t.STONES] = np.bincount(nodes, minlength=64)
        lines = np.array(np.divmod(cells, g.WIDTH)) - 1
        near, far = np.sort(np.minimum(lines, self._size - 1 - lines), axis=0)
        area[t.LINES, nodes] = np.minimum(near, 3) * 5 + np.minimum(far, 4)
        is_wall = (grid[g.BOARD] == BLACK + WHITE - self._board[stone]) & (grid[g.INSIDE] == 0)
        for row, offsets in ((t.WALLED_SIDES, g.SIDES), (t.WALLED_CORNERS, g.CORNERS)):
            area[row, nodes] = is_wall[cells[:, None] + offsets].sum(axis=1)
        return area

    def widest(self, point: int, most_empties: int) -> tuple[Array | None, float]:
        """The area, and the share of the full reach to which it had to be narrowed."""
        for reach in _REACHES:
            area = self.around(point, reach)
            if area is not None and area[a.SETS, a.EMPTIES] <= most_empties:
                return area, reach / _REACHES[0]
        return None, 0

    def _take_in_friends(self, inside: set[int], owner: int) -> None:
        """A dead end, or a friend that can be captured, is no way out."""
        seen = set(inside)
        for cell in sorted(self._beside(inside)):
            if self._board[cell] in (EMPTY, owner) and cell not in seen:
                pocket = self._spread(cell, (EMPTY, owner), inside)
                seen |= pocket
                if sum(self._board[there] == EMPTY for there in pocket) <= _POCKET:
                    inside |= pocket
        for cell in sorted(self._beside(inside)):
            if self._board[cell] == owner and self._grid[g.VULNERABLE, cell]:
                string = self._spread(cell, (owner,), set())
                inside |= string | self._liberties(string)

    def _take_in_rivals(self, inside: set[int], owner: int) -> None:
        """A small attacking string that breathes in the area is no wall."""
        grid, attacker = self._grid, BLACK + WHITE - owner
        for cell in sorted(self._beside({c for c in inside if self._board[c] == owner})):
            is_short = grid[g.FREEDOM, cell] <= _SHORT_OF_BREATH and grid[g.SIZE, cell] <= _POCKET
            if self._board[cell] == attacker and is_short and cell not in inside:
                string = self._spread(cell, (attacker,), set())
                if len(self._liberties(string) - inside) <= 1:
                    inside |= string | self._liberties(string)

    def _beside(self, cells: set[int]) -> set[int]:
        return {cell + side for cell in cells for side in g.SIDES} - cells

    def _liberties(self, string: set[int]) -> set[int]:
        return {cell for cell in self._beside(string) if self._board[cell] == EMPTY}

    def _spread(self, start: int, colors: tuple[int, ...], barred: set[int]) -> set[int]:
        reached, latest = {start}, {start}
        while latest:
            latest = {
                c for c in self._beside(latest) - reached - barred if self._board[c] in colors
            }
            reached |= latest
        return reached
