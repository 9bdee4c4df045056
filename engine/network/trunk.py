"""The network's residual blocks in single precision, by Winograd's F(5x5, 3x3).

This is for a processor with no 8-bit dot product, where it beats onnxruntime. The board is cut
into tiles of 5x5 points, each seen through a window of 7x7. After a change of basis a tile needs
49 products where the direct way needs 225.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from kosumi.engine.jit import Array, compiled
from kosumi.engine.network.planes import OWN_RECENCY, PLANES
from kosumi.engine.network.vectors import (
    BLOCK_COLUMNS,
    BLOCK_ROWS,
    LANES,
    QUARTER,
    mixer,
    multiply_block,
    rectify_sum,
)

_TILE, _WINDOW, _BYTES = 5, 7, 4
_POINTS = (0.0, 1.0, -1.0, 0.5, -0.5, 2.0)
_STEM_DEPTH = 32
_SKEW = 16  # Keeps the 49 products of a tile out of one another's cache sets.


def powers(points: Sequence[float], count: int) -> Array:
    """Evaluates a polynomial of `count` coefficients at the points, and at infinity."""
    return np.vstack([np.vander(points, count, increasing=True), np.eye(count)[-1]])


_to_products = mixer(np.linalg.inv(powers(_POINTS, _WINDOW)).T.round(12))
_to_points = mixer(powers(_POINTS, _TILE).T)


class Trunk:
    """`weights` has `stem` and `kernels` as [layer, output, input, row, column], `biases` with the
    stem's first, and `pools`: for each block, how the board's mean shifts its first layer."""

    def __init__(self, weights: Mapping[str, Array]) -> None:
        stem = weights["stem"]
        padding = ((0, 0), (0, 0), (0, _STEM_DEPTH - stem.shape[2]), (0, 0), (0, 0))
        self._stem, self._kernels = _panels(np.pad(stem, padding)), _panels(weights["kernels"])
        self._biases = weights["biases"].astype(np.float32)
        self._pools = weights["pools"].astype(np.float32).transpose(0, 2, 1).copy()
        self._is_pooled = np.asarray(self._pools.any(axis=(1, 2)))
        blocks, width = len(self._pools), self._biases.shape[1]
        layer = (_WINDOW**2, width // BLOCK_COLUMNS, width, BLOCK_COLUMNS)
        shapes: list[tuple[int, ...]]
        shapes = [(1, *layer[:2], _STEM_DEPTH, BLOCK_COLUMNS), (2 * blocks, *layer)]
        shapes += [(2 * blocks + 1, width), (blocks, width, width)]
        self._arrays = (self._stem, self._kernels, self._biases, self._pools)
        if width % BLOCK_COLUMNS or [array.shape for array in self._arrays] != shapes:
            raise ValueError("the trunk's weights do not fit together")

    def __call__(self, planes: Array) -> Array:
        """From planes[batch, row, column, plane] to [batch, row, column, channel]."""
        features = np.empty((*planes.shape[:3], self._biases.shape[1]), np.float32)
        _run(planes, *self._arrays, self._is_pooled, features)
        return features


def _panels(kernels: Array) -> Array:
    """[layer, product, panel, input, output in the panel], in the order in which they are read."""
    layers, _, inputs = kernels.shape[:3]
    basis = np.kron(powers(_POINTS, 3), powers(_POINTS, 3)).astype(np.float32)
    split = kernels.astype(np.float32).reshape(layers, -1, BLOCK_COLUMNS, inputs, 9)
    taps = split.transpose(0, 4, 1, 3, 2).reshape(layers, 9, -1)
    panels = _aligned_zeros(layers * len(basis) * taps.shape[2]).reshape(layers, len(basis), -1)
    np.matmul(basis, taps, out=panels)
    return panels.reshape(layers, len(basis), -1, inputs, BLOCK_COLUMNS)


@compiled
def _convolve(source: Array, panels: Array, products: Array, between: Array, tiles: int) -> None:
    """Fills products[0:49], as [product, tile, output]. `source` has a margin of zeros."""
    side, depth, width = source.shape[1], source.shape[2], panels.shape[1] * BLOCK_COLUMNS
    slot, start = products.shape[1], np.int64(products.ctypes.data)
    half = np.int64(between.ctypes.data)
    # Each product is put one slot on from its result, which can then take the room of the last.
    for tile in range(tiles * tiles):
        corner = (tile // tiles * side + tile % tiles) * _TILE * depth
        for lane in range(0, depth, LANES):
            window = np.int64(source.ctypes.data) + _BYTES * (corner + lane)
            target = start + _BYTES * (slot + tile * depth + lane)
            for i in range(_WINDOW):
                row = window + _BYTES * i * side * depth
                _to_products((row, depth, half + _BYTES * i * LANES, _WINDOW * LANES))
            for j in range(_WINDOW):
                column = half + _BYTES * j * _WINDOW * LANES
                _to_products((column, LANES, target + _BYTES * j * slot, _WINDOW * slot))
    panel = np.int64(panels.ctypes.data)
    for product in range(_WINDOW * _WINDOW):
        for first in range(0, width, BLOCK_COLUMNS):
            for tile in range(0, tiles * tiles, BLOCK_ROWS):
                rows = start + _BYTES * ((product + 1) * slot + tile * depth)
                target = start + _BYTES * (product * slot + tile * width + first)
                ahead = panel + _BYTES * depth * (BLOCK_COLUMNS + tile // BLOCK_ROWS * QUARTER)
                multiply_block((rows, depth, panel, target, width, ahead))
            panel += _BYTES * depth * BLOCK_COLUMNS


@compiled
def _activate(
    products: Array, between: Array, bias: Array, skip: Array, target: Array, size: int
) -> None:
    """target = relu(the convolution + bias + skip), on the board's points alone.

    `skip` is a board, or a single vector that stands for every point.
    """
    width, slot, tiles = len(bias), products.shape[1], -(-size // _TILE)
    half = np.int64(between.ctypes.data)
    line = half + _BYTES * _TILE * _WINDOW * LANES
    for tile in range(tiles * tiles):
        top, left = tile // tiles * _TILE, tile % tiles * _TILE
        for lane in range(0, width, LANES):
            source = np.int64(products.ctypes.data) + _BYTES * (tile * width + lane)
            shift = np.int64(bias.ctypes.data) + _BYTES * lane
            for i in range(_WINDOW):
                row = source + _BYTES * i * _WINDOW * slot
                _to_points((row, slot, half + _BYTES * i * LANES, _WINDOW * LANES))
            for j in range(min(_TILE, size - left)):
                _to_points((half + _BYTES * j * _WINDOW * LANES, LANES, line, LANES))
                for i in range(min(_TILE, size - top)):
                    at = _BYTES * (((top + i + 1) * len(target) + left + j + 1) * width + lane)
                    old = np.int64(skip.ctypes.data) + at * (len(skip) == len(target))
                    new = np.int64(target.ctypes.data) + at
                    rectify_sum((line + _BYTES * i * LANES, shift, old, new))


@compiled
def _pooled_bias(board: Array, pool: Array, bias: Array, size: int) -> Array:
    total, shifted = np.zeros(len(bias), np.float32), bias.copy()
    for row in range(1, size + 1):
        for column in range(1, size + 1):
            for c in range(len(bias)):
                total[c] += board[row, column, c]
    for c in range(len(bias)):
        mean = total[c] / np.float32(size * size)
        for output in range(len(bias)):
            shifted[output] += pool[c, output] * mean
    return shifted


@compiled
def _aligned_zeros(count: int) -> Array:
    """Starting on a cache line, so that no vector lies across two."""
    spare = np.zeros(count + _SKEW, np.float32)
    skipped = -np.int64(spare.ctypes.data) // _BYTES % _SKEW
    return spare[skipped : skipped + count]


@compiled
def _run(
    planes: Array,
    stem: Array,
    kernels: Array,
    biases: Array,
    pools: Array,
    is_pooled: Array,
    features: Array,
) -> None:
    size, width = planes.shape[1], biases.shape[1]
    tiles = -(-size // _TILE)
    side = tiles * _TILE + 2
    inputs = _aligned_zeros(side * side * _STEM_DEPTH).reshape(side, side, _STEM_DEPTH)
    board = _aligned_zeros(side * side * width).reshape(side, side, width)
    inner = _aligned_zeros(side * side * width).reshape(side, side, width)
    slot = -(-tiles * tiles // BLOCK_ROWS) * BLOCK_ROWS * max(width, _STEM_DEPTH) + _SKEW
    products = _aligned_zeros((_WINDOW * _WINDOW + 1) * slot).reshape(-1, slot)
    between = _aligned_zeros(_WINDOW * _WINDOW * LANES)
    nothing = np.zeros((1, 1, LANES), np.float32)
    for n in range(len(planes)):
        for row in range(size):
            for column in range(size):
                for plane in range(PLANES):
                    inputs[row + 1, column + 1, plane] = planes[n, row, column, plane]
                for i in range(2):  # The powers of recency that the model adds: 4, 8 and 16.
                    power = planes[n, row, column, OWN_RECENCY + i] ** 2
                    for extra in range(3):
                        power = power * power if power > 1e-9 else 0.0
                        inputs[row + 1, column + 1, PLANES + 2 * extra + i] = power
        _convolve(inputs, stem[0], products, between, tiles)
        _activate(products, between, biases[0], nothing, board, size)
        for block in range(len(pools)):
            bias = biases[2 * block + 1]
            if is_pooled[block]:
                bias = _pooled_bias(board, pools[block], bias, size)
            _convolve(board, kernels[2 * block], products, between, tiles)
            _activate(products, between, bias, nothing, inner, size)
            _convolve(inner, kernels[2 * block + 1], products, between, tiles)
            _activate(products, between, biases[2 * block + 2], board, board, size)
        for row in range(size):
            for column in range(size):
                for c in range(width):
                    features[n, row, column, c] = board[row + 1, column + 1, c]
