"""Strings and distances along a game, as rows of integers. Which of them matter is for rules."""

from typing import NamedTuple

import numpy as np

from kosumi.engine import board
from kosumi.engine.jit import Array, compiled
from kosumi.engine.points import BLACK, EMPTY, WHITE

_MOST_ROWS_FOR_A_POINT = 5


class Geometry(NamedTuple):
    """A string is named by its first point, and every row starts with the move number.

    strings  (move, string, colour, stones, liberties)
    stones   (move, point, string)
    touches  (move, string, opposing string beside it)
    near     (move, empty point, string, steps): each string that has the point as a liberty, and
             for a colour that has none, its nearest string by a path of empty points
    """

    strings: Array
    stones: Array
    touches: Array
    near: Array


def geometry(positions: Array, size: int) -> Geometry:
    neighbours, work = board.neighbour_table(size), board.new_work(size)
    points = size * size
    string, liberties = np.empty((2, len(positions), points), np.int16)
    near = np.empty((len(positions), points * _MOST_ROWS_FOR_A_POINT, 3), np.int16)
    near_counts = np.empty(len(positions), np.int64)
    for i, position in enumerate(positions):
        board.label_strings(position, neighbours, string[i], liberties[i], work)
        near_counts[i] = _find_near(position, neighbours, string[i], near[i], board.new_work(size))

    move, point = np.nonzero(string != board.NO_POINT)
    of_stone = string[move, point]
    keys, sizes = np.unique(move * points + of_stone, return_counts=True)
    at, first = np.divmod(keys, points)
    beside = np.where(neighbours[point] >= 0, string[move[:, None], neighbours[point]], -1)
    stone, side = np.nonzero((beside >= 0) & (beside != of_stone[:, None]))
    used = np.arange(near.shape[1]) < near_counts[:, None]
    return Geometry(
        np.column_stack([at, first, positions[at, first], sizes, liberties[at, first]]),
        np.column_stack([move, point, of_stone]),
        np.column_stack([move[stone], of_stone[stone], beside[stone, side]]),
        np.column_stack([np.nonzero(used)[0], near[used]]),
    )


@compiled
def _find_near(position: Array, neighbours: Array, string: Array, rows: Array, work: Array) -> int:
    """Search breadth first from each colour's stones. Returns the number of rows written."""
    queue, steps, nearest = work[0], work[1], work[2]
    count = 0
    for color in (BLACK, WHITE):
        queued = 0
        for point in range(len(neighbours)):
            steps[point], nearest[point] = 0, string[point]
            if position[point] == color:
                queue[queued] = point
                queued += 1
        done = 0
        while done < queued:
            point = queue[done]
            done += 1
            for side in range(4):
                other = neighbours[point, side]
                if other == board.NO_POINT or position[other] != EMPTY:
                    continue
                if steps[other] == 0:
                    steps[other], nearest[other] = steps[point] + 1, nearest[point]
                    queue[queued] = other
                    queued += 1
                elif steps[point] > 0:
                    continue
                rows[count, 0], rows[count, 1], rows[count, 2] = other, nearest[point], steps[other]
                count += 1
    return count
