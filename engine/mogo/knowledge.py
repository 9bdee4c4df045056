"""The tables that the search reads. What goes in them is for `rulesets/mogo` to say.

A *picture* is nine marks, row by row around an empty point: X for the mover, O for the opponent,
`.` for empty and `#` for beyond the edge. A *shape* is its number, as in `goban`.
"""

import math
from collections.abc import Sequence

import numpy as np

from kosumi.base.jit import Array
from kosumi.engine import board
from kosumi.engine.mogo.goban import EDGE
from kosumi.engine.points import BLACK, EMPTY, WHITE

SHAPES = 4**8
MARKS = ".XO#"
IS_PATTERN, IS_EYE, MAY_BE_IN_A_HOLE = 1, 2, 4
# Each feature of a move, and the values that `features.kind_of` tells apart, in its order.
FEATURES = {
    "captures": range(3),
    "saves": range(3),
    "flees_in_vain": range(2),
    "self_atari": range(3),
    "atari": range(3),
    "line": range(1, 5),
    "lonely": range(2),
    "distance": range(2, 7),
    "pattern": range(2),
}
KINDS = math.prod(map(len, FEATURES.values()))
# Each setting, and the least and most that the search can work with.
SETTINGS = {
    "even_playouts": (0.01, 1e6),
    "pass_losses": (0, 1e6),
    "exploration": (0, 100),
    "rave_equivalence": (0.01, 1e9),
    "expand_after": (1, 1e6),
    "margin_weight": (0, 1),
    "fill_tries": (0, 1000),
    "largest_nakade": (0, 6),
    "largest_sacrifice": (0, 361),
}
KNOWLEDGE = np.dtype(
    [
        *((name, np.float64) for name in SETTINGS),
        ("advice", np.float32, (KINDS, 2)),  # Won and lost playouts that a kind starts with.
        ("shape_advice", np.float32, (2, SHAPES)),  # Away from the last move, and beside it.
        ("flags", np.uint8, SHAPES),
    ],
    align=True,
)

_AROUND = [0, 1, 2, 3, 5, 6, 7, 8]
_SIDES, _CORNERS = [1, 3, 5, 7], [0, 2, 6, 8]
_MOST_EMPTY_AROUND_A_HOLE = 5


def colors_of(shapes: Array) -> Array:
    """For each shape, its picture as nine colours."""
    return np.insert(shapes[:, None] >> 2 * np.arange(8) & 3, 4, EMPTY, axis=1).astype(np.int8)


def turned_shapes(colors: Array) -> Array:
    """For each row of nine colours, its shape under each of the eight symmetries."""
    turned = colors[:, board.symmetry_table(3)[:, _AROUND]].astype(np.int64)
    shapes: Array = (turned << 2 * np.arange(8)).sum(axis=2)
    return shapes


def matching(choices: Sequence[Sequence[int]]) -> Array:
    """The shapes, under every symmetry, with one of the given colours in each of nine places."""
    grids = np.meshgrid(*choices)
    return np.unique(turned_shapes(np.stack([grid.ravel() for grid in grids], axis=1)))


def new_knowledge() -> Array:
    """An array of one record, with only the flags that follow from the rules of Go."""
    knowledge, colors = np.zeros(1, KNOWLEDGE), colors_of(np.arange(SHAPES))
    sides, corners = colors[:, _SIDES], colors[:, _CORNERS]
    flaws = (corners == WHITE).sum(axis=1) + (corners == EDGE).any(axis=1)
    is_eye = ((sides == BLACK) | (sides == EDGE)).all(axis=1) & (flaws < 2)
    is_narrow = (colors[:, _AROUND] == EMPTY).sum(axis=1) <= _MOST_EMPTY_AROUND_A_HOLE
    may_be_in_a_hole = is_narrow & (sides != BLACK).all(axis=1)
    knowledge["flags"][0] = is_eye * IS_EYE + may_be_in_a_hole * MAY_BE_IN_A_HOLE
    return knowledge
