"""Reading out one group: a proof if the budget allows one, and otherwise an estimate."""

import math
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from kosumi.base.jit import Array
from kosumi.engine import board
from kosumi.engine.tactics.area_solver import BY_KO, OUTRIGHT, Siege
from kosumi.engine.tactics.enclosure import Enclosures
from kosumi.engine.tactics.network_estimate import Skirmish
from kosumi.engine.tactics.solution import Solution, Variation

if TYPE_CHECKING:
    from kosumi.engine.network.runtime import Network

__all__ = ["Solution", "Solver", "Variation"]

_MOST_EMPTIES = 32
_SLICE = 6000  # Nodes between looks at the clock.
_FOR_CHECKS = 8  # One part in this many of the nodes, for the seki and for the first move.
_NODES_A_VISIT, _MOST_VISITS = 1500, 4000  # Of the network.
_VISITS_IN_A_SLICE = 16
_NETWORK_SHARE = 0.2  # Of the seconds, at the least.


class Solver:
    """For the string at `point`. The answer depends on the machine only if `seconds` run out.
    `network` is called, for a second opinion, only where no proof is found."""

    def __init__(
        self,
        position: Array,
        size: int,
        point: int,
        nodes: int,
        seconds: float = math.inf,
        network: "Callable[[], Network] | None" = None,
    ) -> None:
        self._position, self._size, self._point = position, size, point
        self._owner, self._network = int(position[point]), network
        self._nodes, self._seconds = nodes, seconds
        self._area, self._breadth = Enclosures(position, size).widest(point, _MOST_EMPTIES)

    def solve(self, to_play: int) -> Solution:
        siege, spent, seconds = self._besiege(to_play)
        spare = max(spent // _FOR_CHECKS, 5 * _SLICE)
        if siege and siege.is_proven:
            outcome = int(siege.chances().argmax())
            status = self._status(outcome, to_play)
            # A narrowed area takes room from the group, and puts the exits too near.
            if self._breadth == 1 or (status == "alive" and siege.lives_in_place(spare)):
                status = "seki" if status == "alive" and siege.is_only_seki(spare) else status
                return Solution(status, outcome == OUTRIGHT, siege.variations(outcome, spare), True)
        # The siege hems the group in, and so errs towards death. The network errs towards life.
        skirmish = self._skirmish(to_play, self._seconds - seconds)
        votes = self._breadth * siege.chances() if siege else np.zeros(3)
        if skirmish:
            votes += [skirmish.chance, 0, 1 - skirmish.chance]
        if not votes.any():
            return Solution("unknown", False, [])
        outcome = int(votes.argmax())
        siege = siege if self._breadth else None
        if skirmish and outcome == OUTRIGHT:
            variations = self._agreed_line(siege, skirmish, to_play)
        elif siege and siege.chances().argmax() == outcome:
            variations = siege.variations(outcome, spare)
        else:
            variations = skirmish.tries() if skirmish else []
        return Solution(self._status(outcome, to_play), outcome == OUTRIGHT, variations)

    def _agreed_line(self, siege: Siege | None, skirmish: Skirmish, color: int) -> list[Variation]:
        """The move that the searches like best together, and the line of the keener one."""
        far = skirmish.first_moves()
        near = (
            {p: self._breadth * share for p, share in siege.first_moves().items()} if siege else {}
        )
        if not (near or far):
            return []
        point = max(near | far, key=lambda p: near.get(p, 0) + far.get(p, 0))
        search = siege if siege and near.get(point, 0) > far.get(point, 0) else skirmish
        return [Variation(color, point, search.replies_to(point))]

    def _status(self, outcome: int, to_play: int) -> str:
        if outcome == BY_KO:
            return "ko"
        return "alive" if (outcome == OUTRIGHT) == (to_play == self._owner) else "dead"

    def _besiege(self, to_play: int) -> tuple[Siege | None, int, float]:
        """The siege if it has an opinion, and the nodes and the seconds that it took."""
        if self._area is None:
            return None, 0, 0
        is_in_turn = self._position[board.TO_PLAY] == to_play
        ko = int(self._position[board.KO]) if is_in_turn else board.NO_POINT
        siege = Siege(self._area, self._size, self._owner, to_play, ko, self._nodes)
        seconds = self._seconds * (1 - _NETWORK_SHARE * bool(self._network))
        start, spent = time.monotonic(), 0  # Compiling is done by now.
        while spent < self._nodes and not siege.is_proven:
            siege.read(min(_SLICE, self._nodes - spent))
            spent += _SLICE
            if time.monotonic() - start > seconds:
                break
        return siege if siege.has_an_opinion else None, spent, time.monotonic() - start

    def _skirmish(self, to_play: int, seconds: float) -> Skirmish | None:
        """It gets one slice even if the time is up."""
        slices = min(self._nodes // _NODES_A_VISIT, _MOST_VISITS) // _VISITS_IN_A_SLICE
        if self._network is None or not slices:
            return None
        skirmish = Skirmish(self._network(), self._position, self._size, self._point, to_play)
        deadline = time.monotonic() + seconds
        for _ in range(slices):
            skirmish.read(_VISITS_IN_A_SLICE)
            if time.monotonic() > deadline:
                break
        return skirmish
