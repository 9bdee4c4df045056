"""Reading out one group: a proof if the budget allows one, and otherwise an estimate."""

import math
import time

from kosumi.engine import board
from kosumi.engine.jit import Array
from kosumi.engine.tactics.enclosure import Enclosures
from kosumi.engine.tactics.siege import BY_KO, OUTRIGHT, Siege
from kosumi.engine.tactics.solution import Solution, Variation

__all__ = ["Solution", "Solver", "Variation"]

_MOST_EMPTIES = 32
_SLICE = 6000  # Nodes between looks at the clock.
_FOR_CHECKS = 8  # One part in this many of the nodes, for the seki and for the first move.


class Solver:
    """For the string at `point`. The answer depends on the machine only if `seconds` run out."""

    def __init__(
        self, position: Array, size: int, point: int, nodes: int, seconds: float = math.inf
    ) -> None:
        self._position, self._size, self._owner = position, size, int(position[point])
        self._nodes, self._seconds = nodes, seconds
        self._area = Enclosures(position, size).widest(point, _MOST_EMPTIES)

    def solve(self, to_play: int) -> Solution:
        if self._area is None:
            return Solution("unknown", False, [])
        is_in_turn = self._position[board.TO_PLAY] == to_play
        ko = int(self._position[board.KO]) if is_in_turn else board.NO_POINT
        siege = Siege(self._area, self._size, self._owner, to_play, ko, self._nodes)
        deadline, spent = time.monotonic() + self._seconds, 0  # Compiling is done by now.
        while spent < self._nodes and not siege.is_proven:
            siege.read(min(_SLICE, self._nodes - spent))
            spent += _SLICE
            if time.monotonic() > deadline:
                break
        if not siege.has_an_opinion:
            return Solution("unknown", False, [])
        outcome, spare = int(siege.chances().argmax()), max(spent // _FOR_CHECKS, 5 * _SLICE)
        status = "alive" if (outcome == OUTRIGHT) == (to_play == self._owner) else "dead"
        if outcome == BY_KO:
            status = "ko"
        elif status == "alive" and siege.is_proven and siege.is_only_seki(spare):
            status = "seki"
        variations = siege.variations(outcome, spare)
        return Solution(status, outcome == OUTRIGHT, variations, siege.is_proven)
