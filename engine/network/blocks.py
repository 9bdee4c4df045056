"""Multiplying matrices a block at a time, in 16-bit integers, for compiled code.

A block is BLOCK_ROWS rows times a panel of GROUP columns. Rows are read a group of channels at a
time, as LANES words: word w holds the group's channels w and w + LANES.

Rows and columns are rounded in units that make none longer than `_LONGEST`. A row times a column is
at most the product of their lengths, so no weights can make a sum overflow its 32 bits.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils

from kosumi.base.jit import Array, inner
from kosumi.engine.network.registers import (
    BYTES,
    FEATURES,
    FLOAT,
    FLOATS,
    INDEX,
    LANES,
    ROUNDER,
    WORD,
    WORDS,
    WORDS_IN_A_LINE,
    Run,
    Vector,
    address,
    aligned_zeros,
    each_vector,
    in_every_lane,
    intrinsic,
    picked,
)

_VECTORS = 2  # So that a panel divides the usual widths, and its sums fit the registers of AVX2.
BLOCK_ROWS, GROUP = 4, _VECTORS * LANES
_LONGEST, _TINY = 32700, 1e-30
_HALVES, _WIDE_HALVES = ir.VectorType(ir.IntType(16), GROUP), ir.VectorType(WORD, GROUP)


def to_panels(kernel: Array, basis: Array) -> tuple[Array, Array]:
    """The matrices that are basis[matrix, tap] times kernel[tap, input, output], rounded and in
    the order in which they are read, and the unit of each column, [matrix, output]."""
    taps, depth, width = kernel.shape
    words = aligned_zeros(len(basis) * depth * width // 2)
    panels = words.view(np.int16).reshape(len(basis), width // GROUP, -1, 2 * GROUP)
    units = np.empty((len(basis), width // GROUP, GROUP), np.float32)
    split = kernel.reshape(taps, -1, 2, LANES, width // GROUP, GROUP).transpose(4, 0, 1, 3, 5, 2)
    for panel, columns in enumerate(split):
        factors = (basis @ columns.reshape(taps, -1)).reshape(len(basis), -1, 2 * GROUP)
        squares = np.einsum("mwc,mwc->mc", factors, factors).reshape(-1, GROUP, 2).sum(2)
        units[:, panel] = np.sqrt(squares + _TINY) / _LONGEST
        factors *= 1 / units[:, None, panel].repeat(2, 2)
        panels[:, panel] = np.rint(factors, out=factors)
    return words, units


@inner
def multiply(
    rows: int, count: int, depth: int, panels: int, units: int, target: int, width: int, room: Array
) -> None:
    """`target`, which may be `rows` itself, needs space for whole blocks."""
    unit, rounded = address(room), address(room) + BYTES * WORDS_IN_A_LINE
    _round((rows, count, depth, rounded, unit))
    words = depth * GROUP // 2
    for part in range(width // GROUP):
        panel, first = panels + BYTES * part * words, BYTES * part * GROUP
        for row in range(0, count, BLOCK_ROWS):
            block, results = rounded + BYTES * row * depth // 2, target + BYTES * row * width
            ahead = panel + BYTES * (words + row // BLOCK_ROWS * words // 4)
            left, right = (block, unit, depth // GROUP), (panel, units + first, ahead)
            _multiply_block(left + right + (results + first, width))


@intrinsic(5)
def _round(builder: Any, rows: Any, count: Any, depth: Any, target: Any, unit: Any) -> None:
    """Stores the rows as [block, group, row, word], and their unit."""
    longest = cgutils.alloca_once_value(builder, Vector.of(builder, _TINY).value)
    with cgutils.for_range(builder, count) as loop:
        row = Run(builder, rows, depth).starting_at(loop.index)
        squares = cgutils.alloca_once_value(builder, FLOATS(None))
        with each_vector(builder, depth) as i:
            builder.store((row[i] * row[i] + Vector(builder, builder.load(squares))).value, squares)
        new, old = (Vector(builder, builder.load(place)) for place in (squares, longest))
        builder.store(new.at_least(old).value, longest)
    size = Vector(builder, builder.load(longest)).total().root() * (1 / _LONGEST)
    Run(builder, unit)[0], scale = size, Vector.of(builder, 1) / size
    block = builder.mul(depth, INDEX(BLOCK_ROWS // 2))
    with cgutils.for_range(builder, count) as loop:
        row = Run(builder, rows, depth).starting_at(loop.index)
        words = Run(builder, target, block).starting_at(builder.udiv(loop.index, INDEX(BLOCK_ROWS)))
        words = words.starting_at(builder.urem(loop.index, INDEX(BLOCK_ROWS)), BLOCK_ROWS * LANES)
        with cgutils.for_range(builder, builder.udiv(depth, INDEX(GROUP))) as group:
            halves = row.starting_at(builder.mul(group.index, INDEX(2)))
            low, high = (
                builder.bitcast((halves[half] * scale + ROUNDER).value, WORDS) for half in (0, 1)
            )
            pairs = builder.or_(builder.and_(low, WORDS(0xFFFF)), builder.shl(high, WORDS(16)))
            words[group.index] = Vector(builder, builder.bitcast(pairs, FLOATS))


@intrinsic(8)
def _multiply_block(builder: Any, *arguments: Any) -> None:
    """Meanwhile a quarter of a panel is fetched from `ahead`."""
    rows, unit, groups, panel, units, ahead, target, width = arguments
    kind = ir.FunctionType(ir.VoidType(), [FLOAT.as_pointer(), WORD, WORD, WORD])
    fetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    plus_products, quarter = (
        _plus_pairs if "+sse2" in FEATURES else _plus_halves,
        LANES * GROUP // 4,
    )
    cells = [(row, part) for row in range(BLOCK_ROWS) for part in range(_VECTORS)]
    sums = {cell: cgutils.alloca_once_value(builder, WORDS(None)) for cell in cells}
    with cgutils.for_range(builder, groups) as loop:
        for offset in range(0, quarter, WORDS_IN_A_LINE):
            line = Run(builder, ahead, quarter).pointer(FLOAT, loop.index, offset)
            builder.call(fetch, [line, WORD(0), WORD(3), WORD(1)])
        left = Run(builder, rows, BLOCK_ROWS * LANES).starting_at(loop.index)
        right = Run(builder, panel, LANES * GROUP).starting_at(loop.index)
        for k in range(LANES):
            columns = [right.load(_HALVES, k * _VECTORS + part) for part in range(_VECTORS)]
            for row, part in cells:
                factor = builder.bitcast(in_every_lane(builder, left.load(WORD, row, k)), _HALVES)
                total = plus_products(builder, builder.load(sums[row, part]), factor, columns[part])
                builder.store(total, sums[row, part])
    factors = [Run(builder, units)[part] * Run(builder, unit)[0] for part in range(_VECTORS)]
    for (row, part), total in sums.items():
        result = Vector(builder, builder.sitofp(builder.load(total), FLOATS)) * factors[part]
        Run(builder, target, width).starting_at(row)[part] = result


def _plus_pairs(builder: Any, total: Any, a: Any, b: Any) -> Any:
    """In the form that LLVM turns into x86's one instruction for a pair of products."""
    products = builder.mul(builder.sext(a, _WIDE_HALVES), builder.sext(b, _WIDE_HALVES))
    low, high = (picked(builder, products, list(range(half, GROUP, 2))) for half in (0, 1))
    total = builder.add(total, builder.add(low, high))
    # Without a fence LLVM regroups the sums of a whole loop, and runs out of registers.
    name, kind = f"llvm.arithmetic.fence.v{LANES}f32", ir.FunctionType(FLOATS, [FLOATS])
    fence = cgutils.get_or_insert_function(builder.module, kind, name)
    return builder.bitcast(builder.call(fence, [builder.bitcast(total, FLOATS)]), WORDS)


def _plus_halves(builder: Any, total: Any, a: Any, b: Any) -> Any:
    """The same sum, in the form of ARM's widening multiply and add."""
    for half in (0, 1):
        x, y = (picked(builder, pairs, list(range(half, GROUP, 2))) for pairs in (a, b))
        total = builder.add(total, builder.mul(builder.sext(x, WORDS), builder.sext(y, WORDS)))
    return total
