"""Ownership and prisoners, as the facts that `rulesets/go/facts.dl` declares."""

import numpy as np

from kosumi.base.jit import Array
from kosumi.engine import board
from kosumi.engine.points import BLACK, COLOR_NAMES, EMPTY, WHITE
from kosumi.engine.tactics.facts import table


def ownership_facts(positions: Array, ownership: Array) -> Array:
    at, point = np.indices(ownership.shape).reshape(2, -1)
    rounded = ownership.ravel().astype(float).round(2) + 0.0  # A store keeps no negative zero.
    return table(positions[at, board.MOVE], point, rounded)


def prisoner_facts(positions: Array, size: int) -> list[tuple[int, str, int]]:
    """The stones that each side has taken by the last of a game's positions."""
    before, after = positions[:-1, : size * size], positions[1:, : size * size]
    gone = before[after == EMPTY]
    last = int(positions[-1, board.MOVE])
    return [(last, COLOR_NAMES[c], int((gone == BLACK + WHITE - c).sum())) for c in (BLACK, WHITE)]
