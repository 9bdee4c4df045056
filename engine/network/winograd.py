"""A 3x3 convolution by Winograd's F(5x5, 3x3).

The board is cut into tiles of 5x5 points, each seen through a window of 7x7. After a change of
basis a tile needs 49 products where the direct way needs 225. Each product has a slot, which holds
its factors for all tiles, and then its results.
"""

from typing import Any

from kosumi.base.jit import Array, inlined, inner
from kosumi.engine.network.bases import TILE, WINDOW, to_points, to_products
from kosumi.engine.network.blocks import multiply
from kosumi.engine.network.registers import BYTES, Run, address, each_vector, intrinsic
from kosumi.engine.network.vectors import finisher

_INFINITY = WINDOW - 1
finish_tiles = finisher(lambda products: to_points([products[i] for i in range(WINDOW)]))


@inlined
def tiles_across(size: int) -> int:
    return -(-size // TILE)


@inner
def spread(corner: int, size: int, depth: int, band: Array, slots: Array) -> None:
    """Change the basis of a board, given by the corner of its margin of zeros."""
    tiles, slot = tiles_across(size), slots.shape[1]
    line = (tiles * TILE + 2) * depth
    for down in range(tiles):
        for across in range(tiles):
            # A window's first two columns are the last two of the one before. Margins stay zero.
            left = across * TILE
            for column in range(left + 2 if across else 1, min(left + WINDOW, size + 1)):
                top = corner + BYTES * (down * TILE * line + column * depth)
                first, last = address(band[0, column]), address(band[_INFINITY, column])
                _to_products((top, line, first, band[0].size, last, depth))
            for i in range(WINDOW):
                first = address(slots[i * WINDOW]) + BYTES * (down * tiles + across) * depth
                last = address(slots[i * WINDOW + _INFINITY])
                last += BYTES * (across * tiles + down) * depth
                row = address(band[i, left])
                _to_products((row, band.shape[2], first, slot, last, depth))


@inner
def multiply_slots(
    slots: Array, size: int, depth: int, width: int, panels: int, units: int, rounded: Array
) -> None:
    """Leaves what `finish_tiles` takes: slot 7i + j has product i down each tile's column j.

    A tile that the edge cuts short needs no product at infinity in that direction. Those tiles
    are numbered last: by rows, but by columns in the products at infinity across.
    """
    tiles, slot = tiles_across(size), slots.shape[1]
    for i in range(WINDOW):
        for j in range(WINDOW):
            product = i * WINDOW + j
            count = tiles * (size // TILE if i == _INFINITY or j == _INFINITY else tiles)
            factors = panels + BYTES * product * depth * width // 2
            rows, sizes = address(slots[product]), units + BYTES * product * width
            multiply(rows, count, depth, factors, sizes, rows, width, rounded)
        # While these seven products are in the nearest cache.
        for down in range(size // TILE if i == _INFINITY else tiles):
            for across in range(tiles):
                first = address(slots[i * WINDOW]) + BYTES * (down * tiles + across) * width
                last = address(slots[i * WINDOW + _INFINITY])
                _to_points((first, slot, last + BYTES * (across * tiles + down) * width, width))


@intrinsic(6)
def _to_products(
    builder: Any, source: Any, step: Any, first: Any, slot: Any, last: Any, depth: Any
) -> None:
    with each_vector(builder, depth) as i:
        window = Run(builder, source).starting_at(i, step)
        *finite, at_infinity = to_products([window[j] for j in range(WINDOW)])
        for j, product in enumerate(finite):
            Run(builder, first).starting_at(i, slot)[j] = product
        Run(builder, last)[i] = at_infinity


@intrinsic(4)
def _to_points(builder: Any, first: Any, slot: Any, last: Any, width: Any) -> None:
    with each_vector(builder, width) as i:
        slots = Run(builder, first).starting_at(i, slot)
        products = [*(slots[j] for j in range(_INFINITY)), Run(builder, last)[i]]
        for j, point in enumerate(to_points(products)):
            slots[j] = point
