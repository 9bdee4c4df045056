"""The 25 input planes of Darkforest (Tian and Zhu), seen from the player to move."""

import numpy as np

from kosumi.engine import board
from kosumi.engine.jit import Array, compiled
from kosumi.engine.points import EMPTY

OWN_LIBERTIES, OPPOSING_LIBERTIES = 0, 3  # Three planes each: one liberty, two, more.
KO = 6
OWN, OPPOSING, VACANT = 7, 8, 9
OWN_RECENCY, OPPOSING_RECENCY = 10, 11
BORDER, CENTRE = 12, 13
NEARER_OWN, NEARER_OPPOSING = 14, 15
RANK = 16  # Nine planes: the first d are set for a d-dan player.
PLANES = 25
PROFESSIONAL = 9

_RECENCY = np.exp(-0.1 * np.arange(128)).astype(np.float32)
_FAR = 100


def new_scratch(size: int) -> Array:
    """Rows for `fill_planes`, after which STRING and LIBERTIES hold `label_strings`' results."""
    return np.zeros((4, size * size), np.int16)


STRING, LIBERTIES, _OWN_DISTANCE, _OPPOSING_DISTANCE = range(4)


@compiled
def _distances(position: Array, neighbours: Array, color: int, distance: Array) -> None:
    """City-block distance to the nearest stone of a colour, in one sweep down and one up."""
    points = len(neighbours)
    for point in range(points):
        distance[point] = 0 if position[point] == color else _FAR
        for side in range(0, 4, 2):
            if neighbours[point, side] != board.NO_POINT:
                distance[point] = min(distance[point], distance[neighbours[point, side]] + 1)
    for point in range(points - 1, -1, -1):
        for side in range(1, 4, 2):
            if neighbours[point, side] != board.NO_POINT:
                distance[point] = min(distance[point], distance[neighbours[point, side]] + 1)


@compiled
def fill_planes(
    position: Array, neighbours: Array, dan: int, planes: Array, work: Array, scratch: Array
) -> None:
    """Write planes[point, plane]."""
    points = len(neighbours)
    size = int(np.sqrt(points) + 0.5)
    own = np.int64(position[board.TO_PLAY])
    board.label_strings(position, neighbours, scratch[STRING], scratch[LIBERTIES], work)
    _distances(position, neighbours, int(own), scratch[_OWN_DISTANCE])
    _distances(position, neighbours, board.opponent(int(own)), scratch[_OPPOSING_DISTANCE])
    middle = (size - 1) / 2
    for point in range(points):
        cell = planes[point]
        for plane in range(PLANES):
            cell[plane] = RANK <= plane < RANK + dan
        if position[point] == EMPTY:
            cell[VACANT] = 1
        else:
            theirs = int(position[point] != own)
            cell[OWN + theirs] = 1
            cell[OPPOSING_LIBERTIES * theirs + min(max(scratch[LIBERTIES, point], 1), 3) - 1] = 1
            placed = position[points + point]
            if placed and position[board.MOVE] - placed < len(_RECENCY):
                cell[OWN_RECENCY + theirs] = _RECENCY[position[board.MOVE] - placed]
        row, column = point // size - middle, point % size - middle
        cell[BORDER] = max(abs(row), abs(column)) == middle
        if row * row + column * column < 32:
            cell[CENTRE] = np.exp(-0.5 * (row * row + column * column))
        cell[NEARER_OWN] = scratch[_OWN_DISTANCE, point] < scratch[_OPPOSING_DISTANCE, point]
        cell[NEARER_OPPOSING] = scratch[_OWN_DISTANCE, point] > scratch[_OPPOSING_DISTANCE, point]
    if position[board.KO] != board.NO_POINT:
        planes[position[board.KO], KO] = 1


def planes_of(positions: Array, size: int) -> Array:
    """planes[position, row, column, plane], for a professional."""
    planes = np.empty((len(positions), size * size, PLANES), np.float32)
    neighbours, work, scratch = board.neighbour_table(size), board.new_work(size), new_scratch(size)
    for position, out in zip(positions, planes, strict=True):
        fill_planes(position, neighbours, PROFESSIONAL, out, work, scratch)
    return planes.reshape(-1, size, size, PLANES)
