"""Replaying a game into the events of `codes.py`, and knowing it again under any symmetry."""

from functools import cache

import numpy as np

from kosumi.base.jit import Array, compiled
from kosumi.engine import board
from kosumi.engine.points import BLACK, EMPTY, PASS, WHITE
from kosumi.ontology.games.store.boards import destinations
from kosumi.ontology.games.store.codes import IS_WHITE, PASSED, REMOVED, SET_UP, TAKES_KO


def replay_events(steps: Array, size: int, rows: int) -> tuple[Array, int, int]:
    """The events, the number of the worst illegal move, and the rule of `board` that it breaks.

    A ko retaken at once and a suicide are played out. A move onto a stone ends the events.
    """
    events = np.empty(2 * len(steps), np.uint16)  # Each stone arrives once and leaves once.
    position = np.zeros(2 * size * rows + 3, np.int16)
    shown, work = np.zeros(size * rows, np.int16), np.zeros((3, size * rows), np.int16)
    count, number, verdict = _replay(steps, _neighbours(size, rows), position, shown, work, events)
    return events[:count], number, verdict


def line_hash(steps: Array, size: int, rows: int) -> int:
    """The same for a game under every symmetry of its board, with or without its last passes."""
    return int(_least_hash(steps, destinations(size, rows)))


@cache
def _neighbours(size: int, rows: int) -> Array:
    grid = np.pad(np.arange(size * rows).reshape(rows, size), 1, constant_values=board.NO_POINT)
    sides = (grid[:-2, 1:-1], grid[2:, 1:-1], grid[1:-1, :-2], grid[1:-1, 2:])
    return np.stack([side.ravel() for side in sides], axis=1).astype(np.int16)


@compiled
def _stone(color: int, point: int) -> int:
    return (PASSED if point == PASS else point) | (IS_WHITE if color == WHITE else 0)


@compiled
def _replay(
    steps: Array, neighbours: Array, position: Array, shown: Array, work: Array, events: Array
) -> tuple[int, int, int]:
    """`shown` is the board as the events so far leave it."""
    count = number = first_illegal = 0
    broken = board.LEGAL
    position[board.KO], position[board.TO_PLAY] = board.NO_POINT, BLACK
    for i in range(len(steps)):
        color, point = int(np.int64(steps[i, 1])), int(np.int64(steps[i, 2]))
        if not steps[i, 0]:
            if shown[point] != EMPTY:
                events[count] = _stone(shown[point], point) | REMOVED
                count += 1
            if color != EMPTY:
                events[count] = _stone(color, point) | SET_UP
                count += 1
            position[point] = shown[point] = color
            position[board.KO] = board.NO_POINT
            continue
        number += 1
        verdict = board.play(position, neighbours, color, point, work)
        if verdict == board.OCCUPIED:
            return count, number, verdict
        if verdict == board.RETAKES_KO:
            position[board.KO] = board.NO_POINT
            board.play(position, neighbours, color, point, work)
        if verdict == board.SUICIDE:
            position[board.KO] = board.NO_POINT
        if verdict != board.LEGAL and not first_illegal:
            first_illegal, broken = number, verdict
        takes_ko = position[board.KO] != board.NO_POINT
        events[count] = _stone(color, point) | (TAKES_KO if takes_ko else 0)
        count += 1
        if point == PASS:
            continue
        shown[point] = color
        removes = verdict == board.SUICIDE
        for side in range(4):
            other = neighbours[point, side]
            removes |= other != board.NO_POINT and position[other] != shown[other]
        for other in range(len(shown) if removes else 0):
            if position[other] != shown[other]:
                events[count] = _stone(shown[other], other) | REMOVED
                count += 1
                shown[other] = EMPTY
    return count, first_illegal, broken


@compiled
def _least_hash(steps: Array, symmetries: Array) -> int:
    """A sum over the stones, each mixed with its move's number, so set-up stones have no order."""
    least = np.uint64(0)
    for s in range(len(symmetries)):
        total, number = np.uint64(0), 0
        for i in range(len(steps)):
            number += steps[i, 0]
            if steps[i, 2] != PASS:
                kind = (number * 2 + steps[i, 0]) * 4 + steps[i, 1]
                word = np.uint64(kind * 4096 + symmetries[s, steps[i, 2]])
                word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
                word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
                total += word ^ (word >> np.uint64(31))
        if s == 0 or total < least:
            least = total
    return np.int64(least)  # type: ignore[return-value]
