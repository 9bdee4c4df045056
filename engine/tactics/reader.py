"""Depth-first AND/OR search on the whole board, for capture and for connection.

The *owner* wants to keep a string, or to join two. As in a player's reading, only forcing moves
are tried, and fewer of them the deeper it goes: nets near the root, and a ladder to its end.
"""

import numpy as np

from kosumi.base.jit import Array, inner
from kosumi.engine.points import BLACK, EMPTY, WHITE
from kosumi.engine.tactics import grid as g
from kosumi.engine.tactics.grid import BOARD, COUNTS, LIBERTIES, NONE, SIDES, play, trace

FAILS, SUCCEEDS, UNDECIDED = 0, 1, 2
OUT_OF_REACH = 4  # A string with this many liberties is not attacked.

_PASS = 1
_DEEPEST, _WIDEST = 120, 24
_WIDE_DEPTH, _NET_DEPTH, _CONNECTION_DEPTH = 2, 4, 8
# A frame is these fields and then its moves.
_COUNT, _NEXT, _CHANGES, _KO, _KEY, _FIRST = range(6)
_TABLE_ROWS = 64
_SALT = _DEEPEST + _TABLE_ROWS
_KEYS = np.random.default_rng(0).integers(1, 2**62, 4 * g.CELLS)


def new_frames() -> Array:
    """The stack, and after it the transposition table."""
    return np.zeros((_SALT + 1, 32), np.int64)


@inner
def _offer(grid: Array, frame: Array, cell: int) -> None:
    if cell != _PASS:
        grid[g.SEEN, cell] = 1
        if grid[BOARD, cell] != EMPTY or cell == frame[_KO]:
            return
    for i in range(frame[_COUNT]):
        if frame[_FIRST + i] == cell:
            return
    if frame[_COUNT] < _WIDEST:
        frame[_FIRST + frame[_COUNT]] = cell
        frame[_COUNT] += 1


@inner
def _offer_liberties(grid: Array, frame: Array, stone: int, most: int) -> None:
    """The roomiest first, if the string has no more than `most`."""
    count = trace(grid, stone, most + 1)
    for room in range(3 if count <= most else -1, -1, -1):
        for i in range(count):
            if g.beside(grid, grid[LIBERTIES, i], EMPTY) == room:
                _offer(grid, frame, grid[LIBERTIES, i])
            for side in SIDES:
                grid[g.SEEN, grid[LIBERTIES, i] + side] = 1


@inner
def _offer_counterattacks(grid: Array, frame: Array, stone: int, most: int) -> None:
    """The liberties of the weak strings that touch this one."""
    trace(grid, stone, g.CELLS)
    count, other = grid[COUNTS, g.TRACED], BLACK + WHITE - grid[BOARD, stone]
    for i in range(count):
        grid[g.QUEUE, i] = grid[g.STONES, i]
    for i in range(count):
        for side in SIDES:
            if grid[BOARD, grid[g.QUEUE, i] + side] == other:
                _offer_liberties(grid, frame, grid[g.QUEUE, i] + side, most)


@inner
def _offer_jumps(grid: Array, frame: Array, stone: int) -> None:
    for i in range(trace(grid, stone, OUT_OF_REACH)):
        for side in SIDES:
            _offer(grid, frame, grid[LIBERTIES, i] + side)


@inner
def _plan_capture(grid: Array, frame: Array, stone: int, is_owner: bool, depth: int) -> int:
    """The owner's outcome, or UNDECIDED with the moves to try."""
    liberties = trace(grid, stone, OUT_OF_REACH)
    if liberties >= OUT_OF_REACH - (depth > _WIDE_DEPTH):
        return SUCCEEDS
    if liberties == 1 and not is_owner and depth and grid[LIBERTIES, 0] != frame[_KO]:
        return FAILS
    if is_owner:
        _offer_counterattacks(grid, frame, stone, 1)
    _offer_liberties(grid, frame, stone, liberties)
    if liberties > 1 and depth <= _NET_DEPTH + is_owner:
        _offer_counterattacks(grid, frame, stone, 1 + is_owner)
        if liberties == 2 and (depth <= 1 or not is_owner):
            _offer_jumps(grid, frame, stone)
    if liberties > 1 and is_owner:
        _offer(grid, frame, _PASS)
    return UNDECIDED


@inner
def _plan_connection(
    grid: Array, frame: Array, first: int, second: int, is_owner: bool, depth: int
) -> int:
    liberties = trace(grid, first, g.CELLS)
    mine, other = grid[g.MARK, first], BLACK + WHITE - grid[BOARD, first]
    if grid[g.MARK, second] == mine:
        return SUCCEEDS if liberties > 1 or is_owner else FAILS
    if depth > _CONNECTION_DEPTH:
        return FAILS
    for cell in range(g.CELLS):
        grid[g.TALLY, cell] = grid[g.MARK, cell] == mine  # The first string, and what touches it.
    for i in range(trace(grid, second, g.CELLS)):
        if grid[g.TALLY, grid[LIBERTIES, i]]:
            _offer(grid, frame, grid[LIBERTIES, i])
    stamp, between = grid[g.MARK, second], 0
    for cell in range(g.CELLS):
        if grid[g.TALLY, cell] and grid[g.MARK, cell] == stamp and grid[BOARD, cell] == other:
            grid[g.COST, between] = cell
            between += 1
    for i in range(between):
        _offer_liberties(grid, frame, grid[g.COST, i], 2)
    if not frame[_COUNT]:
        return FAILS
    for stone in (first, second):
        _offer_liberties(grid, frame, stone, 2 if depth <= _WIDE_DEPTH else 1)
    if not is_owner:
        _offer(grid, frame, _PASS)
    return UNDECIDED


@inner
def read(
    grid: Array, frames: Array, first: int, second: int, mover: int, budget: int
) -> tuple[int, int]:
    """Whether the owner keeps the string at `first`, or joins it to that at `second` if there is
    one, and the cell with which `mover` gets its way."""
    owner, depth, is_new, outcome = grid[BOARD, first], 0, True, UNDECIDED
    frames[_SALT, 0] += 0x2545F4914F6CDD1D  # So no search finds what an earlier one stored.
    frames[0, _KO], frames[0, _KEY], frames[0, _CHANGES] = NONE, 0, grid[COUNTS, g.CHANGES]
    while True:
        frame, color = frames[depth], mover if depth % 2 == 0 else BLACK + WHITE - mover
        wanted = SUCCEEDS if color == owner else FAILS
        key = frame[_KEY] + _KEYS[4 * frame[_KO]] + 0x1B873593CC9E2D51 * depth
        row, column = _DEEPEST + (key >> 20) % _TABLE_ROWS, (key >> 30) % 32
        key = (key + frames[_SALT, 0]) & ~1
        if is_new:
            budget -= 1
            frame[_COUNT] = frame[_NEXT] = 0
            if budget < 0 or depth == _DEEPEST - 1:
                g.take_back(grid, frames[0, _CHANGES])
                return UNDECIDED, NONE
            if grid[BOARD, first] != owner or (second and grid[BOARD, second] != owner):
                outcome = FAILS
            elif frames[row, column] & ~1 == key:
                outcome = frames[row, column] & 1
            elif second:
                outcome = _plan_connection(grid, frame, first, second, color == owner, depth)
            else:
                outcome = _plan_capture(grid, frame, first, color == owner, depth)
        elif outcome != wanted:
            outcome = UNDECIDED
        is_new = False
        while outcome == UNDECIDED and not is_new:
            if frame[_NEXT] == frame[_COUNT]:
                outcome = SUCCEEDS + FAILS - wanted
                break
            cell = frame[_FIRST + frame[_NEXT]]
            frame[_NEXT] += 1
            grid[COUNTS, g.KO] = NONE
            is_new = cell == _PASS or play(grid, cell, color)
        if is_new:
            cell, changes = frame[_FIRST + frame[_NEXT] - 1], grid[COUNTS, g.CHANGES]
            depth += 1
            frames[depth, _KO], frames[depth, _CHANGES] = grid[COUNTS, g.KO], changes
            # The same moves in another order give the same board only if none captures.
            order = depth * changes * (changes > frame[_CHANGES] + 1)
            frames[depth, _KEY] = frame[_KEY] * (1 + 2 * order) + _KEYS[4 * cell + color]
            continue
        frames[row, column] = key | outcome
        if depth == 0:
            cell = frame[_FIRST + frame[_NEXT] - 1] if outcome == wanted and frame[_NEXT] else NONE
            return outcome, NONE if cell == _PASS else cell
        depth -= 1
        g.take_back(grid, frames[depth, _CHANGES])
