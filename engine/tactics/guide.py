"""A very small graph network: which moves to try in an area, and who is likely to win there.

Each part starts as the sum of its traits' rows. A layer then mixes it with the sums of the parts at
its sides and corners, and with a summary of all parts. `learner/life_guide.py` fits the weights.
"""

import math
from functools import cache
from importlib import resources

import numpy as np

from kosumi.base.jit import Array, inner
from kosumi.engine.tactics import traits as t
from kosumi.engine.tactics.lanes import WIDTH, dot, greater, load, plus, plus_product, spread, store
from kosumi.engine.tactics.local import first
from kosumi.engine.tactics.proof import PASS

LAYERS = 3
MATRIX = 3 * WIDTH + 1  # A matrix has a row for each of three inputs' floats, and a bias.
SUMMED = 0.125  # Scales the sum of all parts.
# Rows of the weights: the traits; two matrices a layer; one for the last summary; and for each
# side to move, the weights of the value, of a pass and of a move.
HEADS = t.KINDS + (2 * LAYERS + 1) * MATRIX
ROWS = HEADS + 6
_WHOLE = 3 * 64  # The scratch has three rows of inputs for each part, and then for the summary.


@cache
def shipped_weights() -> Array:
    with (resources.files(__package__) / "guide.npy").open("rb") as file:
        return aligned(np.load(file))


def aligned(rows: Array) -> Array:
    """A copy whose rows do not straddle the lines of the processor's cache."""
    room = np.zeros(rows.size + WIDTH, np.float32)
    start = -room.ctypes.data // 4 % WIDTH
    room[start : start + rows.size] = rows.ravel()
    return room[start : start + rows.size].reshape(rows.shape)


def new_scratch() -> Array:
    return aligned(np.zeros((_WHOLE + 3, WIDTH)))


@inner
def _summarise(weights: Array, matrix: int, scratch: Array, count: int) -> None:
    """The target, and the sum and the greatest of all parts, times the matrix, into _WHOLE."""
    total, most = spread(0), spread(0)
    for part in range(count):
        total = plus_product(total, SUMMED, load(scratch, 3 * part))
        most = greater(most, load(scratch, 3 * part))
    store(scratch, _WHOLE + 1, total)
    store(scratch, _WHOLE + 2, most)
    one, two, three = load(weights, matrix + 3 * WIDTH), spread(0), spread(0)
    for i in range(WIDTH):
        one = plus_product(one, scratch[0, i], load(weights, matrix + i))
        two = plus_product(two, scratch[_WHOLE + 1, i], load(weights, matrix + WIDTH + i))
        three = plus_product(three, scratch[_WHOLE + 2, i], load(weights, matrix + 2 * WIDTH + i))
    store(scratch, _WHOLE, plus(one, plus(two, three)))


@inner
def _mix(weights: Array, matrix: int, scratch: Array, count: int) -> None:
    """Four parts at a time, since loading the weights takes longer than multiplying."""
    for row in range(0, 3 * count, 12):
        a = b = c = d = plus(load(scratch, _WHOLE), load(weights, matrix + 3 * WIDTH))
        for way in range(3):
            for i in range(WIDTH):
                factors = load(weights, matrix + way * WIDTH + i)
                a = plus_product(a, scratch[row + way, i], factors)
                b = plus_product(b, scratch[row + way + 3, i], factors)
                c = plus_product(c, scratch[row + way + 6, i], factors)
                d = plus_product(d, scratch[row + way + 9, i], factors)
        store(scratch, row, plus(load(scratch, row), greater(a, spread(0))))
        store(scratch, row + 3, plus(load(scratch, row + 3), greater(b, spread(0))))
        store(scratch, row + 6, plus(load(scratch, row + 6), greater(c, spread(0))))
        store(scratch, row + 9, plus(load(scratch, row + 9), greater(d, spread(0))))


@inner
def consult(weights: Array, scratch: Array, parts: Array, moves: int, priors: Array) -> float:
    """The mover's chance. Shares a prior of 1 among `moves`, which may include PASS."""
    count = parts[t.WHOLE, t.COUNT]
    for part in range(count):
        total = spread(0)
        for trait in range(t.TRAITS):
            total = plus(total, load(weights, parts[part, trait]))
        store(scratch, 3 * part, greater(total, spread(0)))
    for row in range(3 * count, min(3 * count + 9, _WHOLE)):  # Idle rows must stay finite.
        store(scratch, row, spread(0))
    for layer in range(LAYERS):
        for part in range(count):
            for way in range(2):
                total, near = spread(0), parts[part, t.SIDES + way]
                while near:
                    total = plus(total, load(scratch, 3 * first(near)))
                    near &= near - 1
                store(scratch, 3 * part + 1 + way, total)
        _summarise(weights, t.KINDS + 2 * layer * MATRIX, scratch, count)
        _mix(weights, t.KINDS + (2 * layer + 1) * MATRIX, scratch, count)
    _summarise(weights, HEADS - MATRIX, scratch, count)
    summary, head = greater(load(scratch, _WHOLE), spread(0)), HEADS + 3 * parts[t.WHOLE, t.TURN]
    priors[PASS] = dot(summary, load(weights, head + 1))
    for part in range(count):
        priors[parts[part, t.NODE]] = dot(load(scratch, 3 * part), load(weights, head + 2))
    left, whole = moves, 0.0
    while left:
        priors[first(left)] = math.exp(min(max(priors[first(left)], -40.0), 40.0))
        whole += priors[first(left)]
        left &= left - 1
    while moves:
        priors[first(moves)] /= whole
        moves &= moves - 1
    return 1 / (1 + math.exp(-dot(summary, load(weights, head))))
