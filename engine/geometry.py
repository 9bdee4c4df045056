"""The strings along a game, as rows of integers. Which of them matter is for rules."""

from typing import NamedTuple

import numpy as np

from kosumi.base.jit import Array
from kosumi.engine import board


class Geometry(NamedTuple):
    """A string is named by its first point, and every row starts with the position's index.

    strings  (index, string, colour, stones, liberties)
    stones   (index, point, string)
    touches  (index, string, opposing string beside it)
    oldest   (index, string, the point of its oldest stone, the move that placed that)
    """

    strings: Array
    stones: Array
    touches: Array
    oldest: Array


def geometry(positions: Array, size: int) -> Geometry:
    neighbours, work = board.neighbour_table(size), board.new_work(size)
    points = size * size
    string, liberties = np.empty((2, len(positions), points), np.int16)
    for i, position in enumerate(positions):
        board.label_strings(position, neighbours, string[i], liberties[i], work)

    index, point = np.nonzero(string != board.NO_POINT)
    of_stone, placed = string[index, point], positions[index, points + point]
    by_age = placed.argsort(kind="stable")
    keys, oldest, sizes = np.unique(
        (index * points + of_stone)[by_age], return_index=True, return_counts=True
    )
    at, first = np.divmod(keys, points)
    beside = np.where(neighbours[point] >= 0, string[index[:, None], neighbours[point]], -1)
    stone, side = np.nonzero((beside >= 0) & (beside != of_stone[:, None]))
    return Geometry(
        np.column_stack([at, first, positions[at, first], sizes, liberties[at, first]]),
        np.column_stack([index, point, of_stone]),
        np.column_stack([index[stone], of_stone[stone], beside[stone, side]]),
        np.column_stack([at, first, point[by_age][oldest], placed[by_age][oldest]]),
    )
