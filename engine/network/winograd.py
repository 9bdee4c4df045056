"""A 3x3 convolution by Winograd's F(5x5, 3x3), with its products in 16-bit integers.

The board is cut into tiles of 5x5 points, each seen through a window of 7x7. After a change of
basis a tile needs 49 products where the direct way needs 225. Their factors are rounded on a
scale that the largest values of each position set, so no weights can make a sum overflow.

Each product has a slot for all tiles. Its factors are put one slot on, so that its results can
take the room of the factors last used.
"""

from typing import Any

import numpy as np
from numba.core import cgutils

from kosumi.base.jit import Array, compiled, inner
from kosumi.engine.network.bases import (
    TILE,
    WINDOW,
    greatest_gain,
    kernel_basis,
    to_points,
    to_products,
)
from kosumi.engine.network.blocks import (
    BLOCK_COLUMNS,
    BLOCK_ROWS,
    GROUP,
    LARGEST_ENTRY,
    LONGEST_COLUMN,
    LONGEST_ROW,
    WORDS_IN_A_LINE,
    multiply_rounded,
    paired,
)
from kosumi.engine.network.registers import (
    BYTES,
    INDEX,
    LANES,
    Run,
    Vector,
    in_every_lane,
    intrinsic,
)

_GAIN, _INFINITY, _TINY = greatest_gain(), WINDOW - 1, 1e-20


def to_panels(kernels: Array) -> tuple[Array, Array]:
    """The kernels as rounded factors, [layer, product, panel, words as they are read], and the
    unit of each, [layer, product, output]."""
    layers, outputs, inputs = kernels.shape[:3]
    basis = kernel_basis().astype(np.float32)
    panels = aligned_zeros(layers * len(basis) * outputs * inputs // 2).view(np.int16)
    panels = panels.reshape(layers, len(basis), outputs // BLOCK_COLUMNS, -1, 2 * BLOCK_COLUMNS)
    units = np.empty((layers, len(basis), outputs), np.float32)
    for kernel, rounded, unit in zip(kernels, panels, units, strict=True):
        split = kernel.reshape(-1, BLOCK_COLUMNS, inputs // GROUP, 2, LANES, 9)
        factors = (basis @ split.transpose(5, 0, 2, 4, 1, 3).reshape(9, -1)).reshape(rounded.shape)
        squares = np.square(factors).sum(2).reshape(*unit.shape, 2).sum(2)
        unit[:] = np.maximum(np.sqrt(squares), _TINY) / LONGEST_COLUMN
        rounded[:] = np.rint(factors / unit.repeat(2).reshape(len(basis), -1, 1, rounded.shape[3]))
    return panels.view(np.int32).reshape(*panels.shape[:3], -1), units


@compiled
def workspace(size: int, width: int) -> tuple[Array, Array]:
    """The slots of the products, and a band of windows changed in one direction only."""
    tiles = -(-size // TILE)
    # One line more keeps the products of a tile out of one another's cache sets.
    slot = -(-tiles * tiles // BLOCK_ROWS) * BLOCK_ROWS * width + WORDS_IN_A_LINE
    slots = aligned_zeros((WINDOW * WINDOW + 1) * slot).reshape(-1, slot)
    return slots, aligned_zeros(WINDOW * (tiles * TILE + 2) * GROUP).reshape(WINDOW, -1, GROUP)


@inner
def convolve(
    source: Array, maxima: Array, panels: Array, units: Array, room: tuple[Array, Array], size: int
) -> None:
    """Leaves in the slots what `activate` finishes.

    `source` has a margin of zeros, and each of its channels lies between 0 and its maximum.
    """
    largest, squares = _TINY, 0.0
    for channel in range(source.shape[2]):
        most = np.float64(maxima[channel])
        largest, squares = max(largest, most), squares + most * most
    unit = _GAIN * max(largest / LARGEST_ENTRY, np.sqrt(squares) / LONGEST_ROW)
    _spread(source, np.float32(1 / unit), room[0], room[1], size)
    _multiply(room[0], np.float32(unit), panels, units, size)


@inner
def _spread(source: Array, scale: np.float32, slots: Array, band: Array, size: int) -> None:
    side, depth, slot = source.shape[1], source.shape[2], slots.shape[1]
    tiles = -(-size // TILE)
    for down in range(tiles):
        for group in range(depth // GROUP):
            for column in range(1, size + 1):
                for half in range(0, BYTES * GROUP, BYTES * LANES):
                    top = address(source[down * TILE, column]) + BYTES * group * GROUP + half
                    _spread_down((top, side * depth, address(band[0, column]) + half, band[0].size))
            for across in range(tiles):
                place = _place_of_row(down * tiles + across, group, depth)
                turned = _place_of_row(across * tiles + down, group, depth)
                for i in range(WINDOW):
                    first = address(slots[i * WINDOW + 1]) + place
                    last = address(slots[i * WINDOW + WINDOW]) + turned
                    _spread_across((address(band[i, across * TILE]), first, slot, last, scale))


@inner
def _place_of_row(tile: int, group: int, depth: int) -> int:
    row = tile % BLOCK_ROWS
    return BYTES * ((tile - row) * depth // 2 + (group * BLOCK_ROWS + row) * LANES)


@inner
def _multiply(slots: Array, unit: np.float32, panels: Array, units: Array, size: int) -> None:
    """A tile that the edge cuts short needs no product at infinity in that direction. Those
    tiles are numbered last: by rows, but by columns in the products at infinity across."""
    tiles, width, words = -(-size // TILE), units.shape[1], panels.shape[2]
    depth, slot = 2 * words // BLOCK_COLUMNS, slots.shape[1]
    for i in range(WINDOW):
        for j in range(WINDOW):
            product = i * WINDOW + j
            count = tiles * (size // TILE if i == _INFINITY or j == _INFINITY else tiles)
            for part in range(panels.shape[1]):
                panel, first = address(panels[product, part]), BYTES * part * BLOCK_COLUMNS
                sizes = address(units[product]) + first
                for tile in range(0, count, BLOCK_ROWS):
                    rows = address(slots[product + 1]) + BYTES * tile * depth // 2
                    target = address(slots[product]) + BYTES * tile * width + first
                    ahead = panel + BYTES * (words + tile // BLOCK_ROWS * words // 4)
                    multiply_rounded(
                        (rows, depth // GROUP, panel, sizes, target, width, ahead, unit)
                    )
        # While these seven products are in the nearest cache.
        for down in range(size // TILE if i == _INFINITY else tiles):
            for across in range(tiles):
                first = address(slots[i * WINDOW]) + BYTES * (down * tiles + across) * width
                turned = BYTES * (across * tiles + down) * width
                last = address(slots[i * WINDOW + _INFINITY]) + turned
                for lane in range(0, BYTES * width, BYTES * LANES):
                    _collect_across((first + lane, slot, last + lane))


@inner
def activate(
    slots: Array, bias: Array, skip: Array, target: Array, maxima: Array, size: int
) -> None:
    """target = relu(the convolution + bias + skip), and the maximum of each of its channels.

    `skip` is a board, or a single vector that stands for every point.
    """
    width, slot, tiles = len(bias), slots.shape[1], -(-size // TILE)
    line, is_board = len(target) * width, len(skip) == len(target)
    for channel in range(width):
        maxima[channel] = 0
    for down in range(tiles):
        rows = min(TILE, size - down * TILE)
        for column in range(size):
            first = address(slots[column % TILE]) + BYTES * (down * tiles + column // TILE) * width
            top = BYTES * ((down * TILE + 1) * line + (column + 1) * width)
            for lane in range(0, BYTES * width, BYTES * LANES):
                source = first + lane, WINDOW * slot, address(bias) + lane
                old = address(skip) + (top + lane) * is_board, line * is_board
                new = address(target) + top + lane, line, rows, address(maxima) + lane
                _collect_down(source + old + new)


@intrinsic(4)
def _spread_down(builder: Any, source: Any, step: Any, target: Any, target_step: Any) -> None:
    window, products = Run(builder, source, step), Run(builder, target, target_step)
    for i, product in enumerate(to_products([window[i] for i in range(WINDOW)])):
        products[i] = product


@intrinsic(4, floats=1)
def _spread_across(builder: Any, source: Any, first: Any, slot: Any, last: Any, scale: Any) -> None:
    window, factor = Run(builder, source), Vector(builder, in_every_lane(builder, scale))
    halves = (to_products([window[2 * j + half] for j in range(WINDOW)]) for half in (0, 1))
    for j, (low, high) in enumerate(zip(*halves, strict=True)):
        target = Run(builder, first, slot) if j < _INFINITY else Run(builder, last, 0)
        target[j] = paired(low * factor, high * factor)


@intrinsic(3)
def _collect_across(builder: Any, first: Any, slot: Any, last: Any) -> None:
    slots = Run(builder, first, slot)
    products = [*(slots[j] for j in range(_INFINITY)), Run(builder, last)[0]]
    for j, point in enumerate(to_points(products)):
        slots[j] = point


@intrinsic(9)
def _collect_down(builder: Any, *arguments: Any) -> None:
    source, step, bias, skip, skip_step, target, target_step, rows, maxima = arguments
    products, shift = Run(builder, source, step), Run(builder, bias)[0]
    old, new = Run(builder, skip, skip_step), Run(builder, target, target_step)
    most = cgutils.alloca_once_value(builder, Run(builder, maxima)[0].value)
    for i, point in enumerate(to_points([products[i] for i in range(WINDOW)])):
        with builder.if_then(builder.icmp_signed("<", INDEX(i), rows), likely=True):
            new[i] = value = (point + shift + old[i]).at_least(0)
            builder.store(value.at_least(Vector(builder, builder.load(most))).value, most)
    Run(builder, maxima)[0] = Vector(builder, builder.load(most))


@inner
def address(array: Array) -> int:
    return np.int64(array.ctypes.data)  # type: ignore[return-value]


@compiled
def aligned_zeros(count: int) -> Array:
    """Starting on a cache line, so that no vector lies across two."""
    spare = np.zeros(count + WORDS_IN_A_LINE, np.float32)
    skipped = -address(spare) // BYTES % WORDS_IN_A_LINE
    return spare[skipped : skipped + count]
