"""The symmetries of a board of any shape, for code that must not import numba."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray


@cache
def destinations(size: int, rows: int) -> NDArray[Any]:
    """Where each point goes, on the board turned so that it is no taller than it is wide."""
    grid = np.arange(size * rows).reshape(rows, size)
    turned = [np.rot90(side, turns) for side in (grid, grid.T) for turns in range(4)]
    return np.stack([np.argsort(one.ravel()) for one in turned if len(one) == min(size, rows)])
