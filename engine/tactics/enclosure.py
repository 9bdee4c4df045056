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

Cells = set[int]

_REACHES = (16, 13, 11, 9, 6, 4, 2, 0)
_POCKET = 6  # The most empty points of a dead end that is taken in whole.
_SHORT_OF_BREATH = 4  # The most liberties of an attacking string that may lose a race.


@lean
def _surround(grid: Array, stone: int, reach: int) -> None:
    a.surround(grid, stone, reach)


@lean
def _build(grid: Array, area: Array, stone: int) -> bool:
    return a.build(grid, area, grid[g.BOARD, stone], stone)


def beside(cells: Cells) -> Cells:
    return {cell + side for cell in cells for side in g.SIDES} - cells


class Enclosures:
    """Chooses and builds areas in one position."""

    def __init__(self, position: Array, size: int) -> None:
        bench = new_bench(1)
        prepare(bench, g.bordered(position, size), THOROUGH.string_nodes, new_findings())
        self._grid, self._size = bench.grid, size
        self._board: list[int] = bench.grid[g.BOARD].tolist()
        self._cells = [
            set(np.flatnonzero(bench.grid[g.BOARD] == color).tolist()) for color in range(g.BORDER)
        ]

    def around(self, point: int, reach: int) -> Array | None:
        """The area of the string at `point`, unless it has too many nodes."""
        return self.area(point, self.cells_around(point, reach))

    def cells_around(self, point: int, reach: int) -> Cells:
        stone = int(g.cells_of(self._size)[point])
        _surround(self._grid, stone, reach)
        inside = set(np.flatnonzero(self._grid[g.INSIDE]).tolist())
        self._take_in_friends(inside, self._board[stone])
        self._take_in_rivals(inside, self._board[stone])
        return inside

    def area(self, point: int, inside: Cells) -> Array | None:
        """Of these cells, which hold only whole strings."""
        grid, stone = self._grid, int(g.cells_of(self._size)[point])
        grid[g.INSIDE] = 0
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

    def nodes_beside(self, cells: Cells) -> int:
        """The nodes of the latest area that are, or that touch, any of these cells."""
        cells = {cell for cell in cells if self._board[cell] != g.BORDER}
        nodes = set(self._grid[g.NODE, list(cells | beside(cells))].tolist())
        return sum(1 << node for node in nodes if node >= 0)

    def cells_in(self, nodes: int) -> Cells:
        """Of these nodes of the latest area."""
        numbers = enumerate(self._grid[g.NODE].tolist())
        return {cell for cell, node in numbers if node >= 0 and nodes >> node & 1}

    def whole(self, cells: Cells) -> Cells:
        """Those that are on the board, and the rest of their strings."""
        strings = (s for color in (BLACK, WHITE) for s in self.strings(color) if s & cells)
        return (cells & self._cells[EMPTY]).union(*strings)

    def cells_of(self, color: int) -> Cells:
        return self._cells[color]

    def unconditional(self, color: int) -> Cells:
        """The stones that pass Benson's test."""
        return {cell for cell in self._cells[color] if self._grid[g.SAFE, cell]}

    def strings(self, color: int) -> list[Cells]:
        found: dict[int, Cells] = {}
        for cell in sorted(self._cells[color]):
            found.setdefault(int(self._grid[g.STRING, cell]), set()).add(cell)
        return list(found.values())

    def _take_in_friends(self, inside: Cells, owner: int) -> None:
        """A dead end, or a friend that can be captured, is no way out."""
        seen = set(inside)
        for cell in sorted(beside(inside)):
            if self._board[cell] in (EMPTY, owner) and cell not in seen:
                pocket = self.spread({cell}, (EMPTY, owner), inside)
                seen |= pocket
                if sum(self._board[there] == EMPTY for there in pocket) <= _POCKET:
                    inside |= pocket
        for cell in sorted(beside(inside)):
            if self._board[cell] == owner and self._grid[g.VULNERABLE, cell]:
                string = self.spread({cell}, (owner,), set())
                inside |= string | self.liberties(string)

    def _take_in_rivals(self, inside: Cells, owner: int) -> None:
        """A small attacking string that breathes in the area is no wall."""
        grid, attacker = self._grid, BLACK + WHITE - owner
        for cell in sorted(beside({c for c in inside if self._board[c] == owner})):
            is_short = grid[g.FREEDOM, cell] <= _SHORT_OF_BREATH and grid[g.SIZE, cell] <= _POCKET
            if self._board[cell] == attacker and is_short and cell not in inside:
                string = self.spread({cell}, (attacker,), set())
                if len(self.liberties(string) - inside) <= 1:
                    inside |= string | self.liberties(string)

    def liberties(self, string: Cells) -> Cells:
        return beside(string) & self._cells[EMPTY]

    def spread(self, start: Cells, colors: tuple[int, ...], barred: Cells) -> Cells:
        """What is reached from `start` over cells of these colours."""
        reached, latest = set(start), start
        while latest:
            latest = {c for c in beside(latest) - reached - barred if self._board[c] in colors}
            reached |= latest
        return reached
