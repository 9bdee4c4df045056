"""Each goal's status, from one search with each side moving first, remembered along a game.

A status is the owner's: WON even moving second, LOST even moving first, UNSETTLED, or UNKNOWN
when a budget ended. Functions give it with the owner's move and the attacker's, as cells.
"""

from typing import NamedTuple

import numpy as np

from kosumi.base.jit import Array, inner
from kosumi.engine.points import BLACK, WHITE
from kosumi.engine.tactics import area as a
from kosumi.engine.tactics import grid as g
from kosumi.engine.tactics import proof as p
from kosumi.engine.tactics.grid import BOARD, CELLS, NONE
from kosumi.engine.tactics.local import LIFE, TWO_EYES
from kosumi.engine.tactics.reader import FAILS, SUCCEEDS, new_frames, read

WON, LOST, UNSETTLED, UNKNOWN, KO, SEKI = range(6)
STATUS_NAMES = ("won", "lost", "unsettled", "unknown", "ko", "seki")

# A row of a memory. After these fields, one bit for each cell that a reading looked at.
_KEY, _STATUS, _MAKE, _SPOIL, _FOOTPRINT = range(5)
_WORDS = CELLS // 64 + 1
_REMEMBERED = 2048


class Bench(NamedTuple):
    """What one thread needs to search."""

    grid: Array
    frames: Array
    area: Array
    stack: Array
    table: Array
    readings: Array
    proofs: Array


def new_bench(largest_budget: int) -> Bench:
    return Bench(
        g.new_grid(),
        new_frames(),
        a.new_area(),
        p.new_stack(),
        p.new_table(largest_budget.bit_length() + 1),
        np.zeros((_REMEMBERED, _FOOTPRINT + _WORDS), np.int64),
        np.zeros((_REMEMBERED, _FOOTPRINT), np.int64),
    )


@inner
def forget(readings: Array, cell: int) -> None:
    """Drop the readings that looked at this cell."""
    for row in range(_REMEMBERED):
        if readings[row, _FOOTPRINT + cell // 64] >> (cell % 64) & 1:
            readings[row, _KEY] = 0


@inner
def _status(moving_second: int, moving_first: int) -> int:
    if moving_second == SUCCEEDS:
        return WON
    if moving_first == FAILS:
        return LOST
    return UNSETTLED if moving_second == FAILS and moving_first == SUCCEEDS else UNKNOWN


@inner
def read_out(bench: Bench, first: int, second: int, budget: int) -> tuple[int, int, int]:
    """The goal of keeping the string at `first`, or of joining it to one at `second`."""
    owner, early, make = bench.grid[BOARD, first], SUCCEEDS, NONE
    late, spoil = read(bench.grid, bench.frames, first, second, BLACK + WHITE - owner, budget)
    if late != SUCCEEDS:
        early, make = read(bench.grid, bench.frames, first, second, owner, budget)
    return _status(late, early), make, spoil


@inner
def of_strings(bench: Bench, first: int, second: int, budget: int) -> tuple[int, int, int]:
    """The same, remembered."""
    grid, key = bench.grid, first * CELLS + second
    row = bench.readings[(key * 0x9E3779B1 >> 16) % _REMEMBERED]
    if row[_KEY] != key:
        g.fill(grid, g.SEEN, 0)
        row[_STATUS], row[_MAKE], row[_SPOIL] = read_out(bench, first, second, budget)
        row[_KEY] = key
        for word in range(_WORDS):
            row[_FOOTPRINT + word] = 0
        for cell in range(CELLS):
            row[_FOOTPRINT + cell // 64] |= grid[g.SEEN, cell] << (cell % 64)
    return row[_STATUS], row[_MAKE], row[_SPOIL]


@inner
def _prove(bench: Bench, goal: int, flags: int, budget: int) -> tuple[int, int]:
    """On an empty table, so that the outcome does not depend on what was searched before."""
    for slot in range(len(bench.table)):
        bench.table[slot, 0] = bench.table[slot, 1] = 0
    root, sets = bench.stack[0, p.ROOT], bench.area[a.SETS]
    root[p.OWN], root[p.OPPOSING], root[p.KO] = sets[a.OWN], sets[a.OPPOSING], 0
    root[p.FLAGS] = flags
    outcome, node, _ = p.prove(bench.area, bench.stack, bench.table, goal, 1, budget)
    return outcome, NONE if node == p.PASS else bench.area[a.CELL, node]


@inner
def of_area(bench: Bench, goal: int, budget: int) -> tuple[int, int, int]:
    """A goal in the bench's area. That of life may also be a KO, or won as SEKI."""
    key = (a.fingerprint(bench.area) + goal) * 0x2545F4914F6CDD1D
    row = bench.proofs[(key >> 40) % _REMEMBERED]
    if row[_KEY] != key:
        threat = p.THREAT * (goal >= LIFE)
        late, spoil = _prove(bench, goal, threat, budget)
        early, make = SUCCEEDS, NONE
        if late != SUCCEEDS:
            early, make = _prove(bench, goal, p.OWNER_MOVES + threat, budget)
        status = _status(late, early)
        if status == LOST and threat:
            flags = p.OWNER_MOVES + p.OWNER_IS_MASTER + threat
            early, make = _prove(bench, goal, flags, budget)
            status = LOST if early == FAILS else KO if early == SUCCEEDS else UNKNOWN
        elif status == WON and goal == LIFE:
            status = SEKI if _prove(bench, TWO_EYES, p.OWNER_MOVES, budget)[0] == FAILS else WON
        row[_KEY], row[_STATUS], row[_MAKE], row[_SPOIL] = key, status, make, spoil
    return row[_STATUS], row[_MAKE], row[_SPOIL]
