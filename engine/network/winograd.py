"""A 3x3 convolution in single precision, by Winograd's F(5x5, 3x3).

The board is cut into tiles of 5x5 points, each seen through a window of 7x7. After a change of
basis a tile needs 49 products where the direct way needs 225.
"""

from collections.abc import Sequence

import numpy as np

from kosumi.engine.jit import Array, compiled, inner
from kosumi.engine.network.vectors import (
    BLOCK_COLUMNS,
    BLOCK_ROWS,
    LANES,
    QUARTER,
    mixer,
    multiply_block,
    rectify_sum,
)

TILE, WINDOW, BYTES = 5, 7, 4
_POINTS = (0.0, 1.0, -1.0, 0.5, -0.5, 2.0)
SKEW = 16  # Keeps the 49 products of a tile out of one another's cache sets.


def powers(points: Sequence[float], count: int) -> Array:
    """Evaluates a polynomial of `count` coefficients at the points, and at infinity."""
    return np.vstack([np.vander(points, count, increasing=True), np.eye(count)[-1]])


_to_products = mixer(np.linalg.inv(powers(_POINTS, WINDOW)).T.round(12))
_to_points = mixer(powers(_POINTS, TILE).T)


def to_panels(kernels: Array) -> Array:
    """[layer, product, panel, input, output in the panel], in the order in which they are read."""
    layers, _, inputs = kernels.shape[:3]
    basis = np.kron(powers(_POINTS, 3), powers(_POINTS, 3)).astype(np.float32)
    split = kernels.astype(np.float32).reshape(layers, -1, BLOCK_COLUMNS, inputs, 9)
    taps = split.transpose(0, 4, 1, 3, 2).reshape(layers, 9, -1)
    panels = aligned_zeros(layers * len(basis) * taps.shape[2]).reshape(layers, len(basis), -1)
    np.matmul(basis, taps, out=panels)
    return panels.reshape(layers, len(basis), -1, inputs, BLOCK_COLUMNS)


@inner
def convolve(source: Array, panels: Array, products: Array, between: Array, tiles: int) -> None:
    """Fills products[0:49], as [product, tile, output]. `source` has a margin of zeros."""
    side, depth, width = source.shape[1], source.shape[2], panels.shape[1] * BLOCK_COLUMNS
    slot, start = products.shape[1], np.int64(products.ctypes.data)
    half = np.int64(between.ctypes.data)
    # Each product is put one slot on from its result, which can then take the room of the last.
    for tile in range(tiles * tiles):
        corner = (tile // tiles * side + tile % tiles) * TILE * depth
        for lane in range(0, depth, LANES):
            window = np.int64(source.ctypes.data) + BYTES * (corner + lane)
            target = start + BYTES * (slot + tile * depth + lane)
            for i in range(WINDOW):
                row = window + BYTES * i * side * depth
                _to_products((row, depth, half + BYTES * i * LANES, WINDOW * LANES))
            for j in range(WINDOW):
                column = half + BYTES * j * WINDOW * LANES
                _to_products((column, LANES, target + BYTES * j * slot, WINDOW * slot))
    panel = np.int64(panels.ctypes.data)
    for product in range(WINDOW * WINDOW):
        for first in range(0, width, BLOCK_COLUMNS):
            for tile in range(0, tiles * tiles, BLOCK_ROWS):
                rows = start + BYTES * ((product + 1) * slot + tile * depth)
                target = start + BYTES * (product * slot + tile * width + first)
                ahead = panel + BYTES * depth * (BLOCK_COLUMNS + tile // BLOCK_ROWS * QUARTER)
                multiply_block((rows, depth, panel, target, width, ahead))
            panel += BYTES * depth * BLOCK_COLUMNS


@inner
def activate(
    products: Array, between: Array, bias: Array, skip: Array, target: Array, size: int
) -> None:
    """target = relu(the convolution + bias + skip), on the board's points alone.

    `skip` is a board, or a single vector that stands for every point.
    """
    width, slot, tiles = len(bias), products.shape[1], -(-size // TILE)
    half = np.int64(between.ctypes.data)
    line = half + BYTES * TILE * WINDOW * LANES
    for tile in range(tiles * tiles):
        top, left = tile // tiles * TILE, tile % tiles * TILE
        for lane in range(0, width, LANES):
            source = np.int64(products.ctypes.data) + BYTES * (tile * width + lane)
            shift = np.int64(bias.ctypes.data) + BYTES * lane
            for i in range(WINDOW):
                row = source + BYTES * i * WINDOW * slot
                _to_points((row, slot, half + BYTES * i * LANES, WINDOW * LANES))
            for j in range(min(TILE, size - left)):
                _to_points((half + BYTES * j * WINDOW * LANES, LANES, line, LANES))
                for i in range(min(TILE, size - top)):
                    at = BYTES * (((top + i + 1) * len(target) + left + j + 1) * width + lane)
                    old = np.int64(skip.ctypes.data) + at * (len(skip) == len(target))
                    new = np.int64(target.ctypes.data) + at
                    rectify_sum((line + BYTES * i * LANES, shift, old, new))


@compiled
def aligned_zeros(count: int) -> Array:
    """Starting on a cache line, so that no vector lies across two."""
    spare = np.zeros(count + SKEW, np.float32)
    skipped = -np.int64(spare.ctypes.data) // BYTES % SKEW
    return spare[skipped : skipped + count]
