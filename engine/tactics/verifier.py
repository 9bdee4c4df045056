"""Checking on the whole board an answer that was found in an area.

The answer is searched for again, by the rules of `strict`, in an area whose rim is as bad as can be
for the side that claims to win. For a life, all that lies outside is the attacker's and cannot be
captured, unless it is unconditionally the owner's. For a kill, all that lies outside is the
owner's and is a way out, except the *wall*: attacking strings that are safe without the area.
"""

import time

import numpy as np

from kosumi.base.jit import Array
from kosumi.engine import board
from kosumi.engine.points import BLACK, EMPTY, WHITE
from kosumi.engine.tactics import area as a
from kosumi.engine.tactics import grid as g
from kosumi.engine.tactics import proof as p
from kosumi.engine.tactics.area_solver import start_of
from kosumi.engine.tactics.enclosure import Cells, Enclosures, beside
from kosumi.engine.tactics.reader import FAILS, SUCCEEDS, UNDECIDED
from kosumi.engine.tactics.settings import SLICE, SolverSettings
from kosumi.engine.tactics.strict import SURE_LIFE
from kosumi.engine.tactics.traits import STONES

_ROUNDS_OF_WIDENING, _TABLE_BITS = 2, 20
# The reach of each area that is tried, and the rings of points that are added where it is open.
_LIFE_AREAS = ((0, 0), (2, 0), (6, 0), (16, 0))
_KILL_AREAS = ((2, 1), (6, 1), (16, 0), (16, 1), (16, 2))


class Verifier:
    """Checks claims about the string at `point`, all within one budget of nodes and of time."""

    def __init__(
        self, size: int, point: int, settings: SolverSettings, nodes: int, deadline: float
    ) -> None:
        self._size, self._point, self._settings = size, point, settings
        self._nodes, self._deadline = nodes, deadline
        self._stack = p.new_stack()

    def holds(self, position: Array, goal: int, owner_is_master: bool) -> bool:
        """Whether the claimant of this strict goal is shown to win, with the position's player to
        move. Any area will do, so several are tried."""
        owner, settings = int(position[self._point]), self._settings
        enclosures, ko = Enclosures(position, self._size), int(position[board.KO])
        is_life, tried = goal == SURE_LIFE, []
        for reach, margin in _LIFE_AREAS if is_life else _KILL_AREAS:
            inside = enclosures.cells_around(self._point, reach)
            if is_life:
                exits = enclosures.unconditional(owner)
                frame = beside(inside) - exits
            else:
                frame = self._enclose(enclosures, inside, owner)
                for _ in range(margin):
                    inside |= enclosures.whole(beside(inside) - frame)
                exits = beside(inside) - frame
            area = None if inside in tried else enclosures.area(self._point, inside)
            if area is None or area[a.SETS, a.EMPTIES] > settings.most_empty_points:
                continue
            tried.append(inside)
            sets = area[a.SETS]
            sets[a.FRAMED] = enclosures.nodes_beside(frame)
            sets[a.EXITS] = sets[a.SHELTERED] = enclosures.nodes_beside(exits)
            blocks = sum(1 << int(node) for node in np.flatnonzero(area[STONES] > 1))
            sets[a.BLOCKS] = blocks & ~sets[a.TARGET]
            start = start_of(area, self._size, ko, position[board.TO_PLAY] == owner)
            start[p.FLAGS] += p.OWNER_IS_MASTER * owner_is_master
            if self._search(area, start, goal) == (SUCCEEDS if is_life else FAILS):
                zone = enclosures.cells_in(int(self._stack[0, p.ROOT, p.ZONE]))
                if is_life or self._stands(enclosures, zone, beside(zone) & frame, owner):
                    return True
        return False

    def _stands(self, enclosures: Enclosures, zone: Cells, wall: Cells, owner: int) -> bool:
        """Whether the wall that a kill leant on is safe without the kill's zone. Nor may the zone
        ring it in, since stones that join up around a living group can live with false eyes."""
        on_board = set(g.cells_of(self._size).tolist())
        edge = on_board & beside(beside(on_board))
        outside = enclosures.spread(edge - zone, (EMPTY, BLACK, WHITE), zone)
        return wall <= outside & self._wall(enclosures, zone, BLACK + WHITE - owner)

    def _search(self, area: Array, start: Array, goal: int) -> int:
        """A life leaves a third of the nodes for a wider area. A kill there would only be dearer,
        so a roomy one gets just enough for a short capture."""
        table, outcome = p.new_table(_TABLE_BITS), UNDECIDED
        reserve = self._nodes // 3 if goal == SURE_LIFE else 0
        if goal != SURE_LIFE and area[a.SETS, a.EMPTIES] > self._settings.kill_points:
            reserve = max(self._nodes - SLICE, 0)
        while outcome == UNDECIDED and self._nodes > reserve and time.monotonic() < self._deadline:
            self._stack[0, p.ROOT, : p.FLAGS + 1] = start
            nodes = min(SLICE, self._nodes - reserve)
            outcome, _, spent = p.prove(area, self._stack, table, goal, 1, nodes)
            self._nodes -= spent
        return outcome

    def _enclose(self, enclosures: Enclosures, inside: Cells, owner: int) -> Cells:
        """The wall. Attacking strings that are not in it join `inside`, with their liberties."""
        attacker = BLACK + WHITE - owner
        for _ in range(_ROUNDS_OF_WIDENING):
            wall, rim = self._wall(enclosures, inside, attacker), beside(inside)
            weak = [s for s in enclosures.strings(attacker) if s & rim and not s <= wall]
            if not weak:
                return wall
            for string in weak:
                inside |= string | enclosures.liberties(string)
        return self._wall(enclosures, inside, attacker)

    def _wall(self, enclosures: Enclosures, inside: Cells, attacker: int) -> Cells:
        """The attacker's stones outside that are safe whatever becomes of the points inside: they
        are unconditionally alive, or have liberties and room, or have two ways to join such."""
        settings, safe = self._settings, enclosures.unconditional(attacker)
        barred = inside | beside(enclosures.cells_of(BLACK + WHITE - attacker))
        barred -= enclosures.cells_of(attacker) - inside
        wall: Cells = set()
        loose, roomy = [], set(safe)
        for string in (s for s in enclosures.strings(attacker) if not s & inside):
            liberties = enclosures.liberties(string) - inside
            if len(liberties) >= settings.wall_liberties and not string <= roomy:
                ground = enclosures.spread(string, (EMPTY, attacker), barred)
                if len(ground & enclosures.cells_of(EMPTY)) >= settings.wall_room or ground & safe:
                    roomy |= ground
            if string <= safe or (len(liberties) >= settings.wall_liberties and string <= roomy):
                wall |= string
            else:
                loose.append((string, liberties))
        used: Cells = set()  # One move must not threaten two links.
        while True:
            links = beside(wall) - used
            joined = next(((s, libs) for s, libs in loose if len(libs & links) > 1), None)
            if joined is None:
                return wall
            loose.remove(joined)
            wall |= joined[0]
            used |= set(sorted(joined[1] & links)[:2])
