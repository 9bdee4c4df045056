"""Multiplying matrices a block at a time, in floats or in 16-bit integers, for compiled code.

A block is BLOCK_ROWS rows times a panel of BLOCK_COLUMNS columns. Rows are read a group of LANES
words at a time. In integers, word w of a group holds its channels w and w + LANES.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils

from kosumi.engine.network.registers import (
    FEATURES,
    FLOAT,
    FLOATS,
    INDEX,
    LANES,
    WORD,
    WORDS,
    Run,
    Vector,
    in_every_lane,
    intrinsic,
    picked,
)

_VECTORS = 2  # So that a panel divides the usual widths, and its sums fit the registers of AVX2.
BLOCK_ROWS, BLOCK_COLUMNS, GROUP = 4, _VECTORS * LANES, 2 * LANES
# A row times a column is at most the product of their lengths, which so fits 32 bits.
LARGEST_ENTRY, LONGEST_ROW, LONGEST_COLUMN = 32000, 64000, 32000
WORDS_IN_A_LINE = 16
_ROUNDER = 1.5 * 2**23  # Added to a float, it leaves the nearest integer in the low bits.
_HALVES, _WIDE_HALVES = ir.VectorType(ir.IntType(16), GROUP), ir.VectorType(WORD, GROUP)


def paired(low: Vector, high: Vector) -> Vector:
    """Both rounded to 16 bits, in the room of one."""
    builder = low.builder
    first, second = (builder.bitcast((half + _ROUNDER).value, WORDS) for half in (low, high))
    words = builder.or_(
        builder.and_(first, WORDS([0xFFFF] * LANES)), builder.shl(second, WORDS([16] * LANES))
    )
    return Vector(builder, builder.bitcast(words, FLOATS))


@intrinsic(5)
def multiply_floats(
    builder: Any, rows: Any, depth: Any, panel: Any, target: Any, width: Any
) -> None:
    def plus_product(total: Any, a: Any, b: Any) -> Any:
        return (Vector(builder, a) * Vector(builder, b) + Vector(builder, total)).value

    def rows_of(group: Any) -> Run:
        return Run(builder, rows).starting_at(group, stride=depth)

    groups = builder.udiv(depth, INDEX(LANES))
    for (row, part), total in _sums(builder, FLOATS, groups, rows_of, panel, plus_product).items():
        Run(builder, target, width).starting_at(row)[part] = Vector(builder, total)


@intrinsic(7, floats=1)
def multiply_rounded(
    builder: Any,
    rows: Any,
    groups: Any,
    panel: Any,
    units: Any,
    target: Any,
    width: Any,
    ahead: Any,
    unit: Any,
) -> None:
    """`rows` is [group, row, word], in `unit`s, and each column has its own in `units`.

    Meanwhile a quarter of a panel is fetched from `ahead`.
    """
    kind = ir.FunctionType(ir.VoidType(), [FLOAT.as_pointer(), WORD, WORD, WORD])
    fetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    quarter = LANES * BLOCK_COLUMNS // 4

    def rows_of(group: Any) -> Run:
        for offset in range(0, quarter, WORDS_IN_A_LINE):
            line = Run(builder, ahead, quarter).pointer(FLOAT, group, offset)
            builder.call(fetch, [line, WORD(0), WORD(3), WORD(1)])
        return Run(builder, rows, BLOCK_ROWS * LANES).starting_at(group)

    def plus_products(total: Any, a: Any, b: Any) -> Any:
        step = _plus_pairs if "+sse2" in FEATURES else _plus_halves
        return step(builder, total, builder.bitcast(a, _HALVES), builder.bitcast(b, _HALVES))

    sums = _sums(builder, WORDS, groups, rows_of, panel, plus_products)
    shared = Vector(builder, in_every_lane(builder, unit))
    factors = [Run(builder, units)[part] * shared for part in range(_VECTORS)]
    for (row, part), total in sums.items():
        result = Vector(builder, builder.sitofp(total, FLOATS)) * factors[part]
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


def _sums(
    builder: Any,
    kind: Any,
    groups: Any,
    rows_of: Callable[[Any], Run],
    panel: Any,
    plus_product: Callable[[Any, Any, Any], Any],
) -> dict[tuple[int, int], Any]:
    cells = [(row, part) for row in range(BLOCK_ROWS) for part in range(_VECTORS)]
    sums = {cell: cgutils.alloca_once_value(builder, kind(None)) for cell in cells}
    with cgutils.for_range(builder, groups) as loop:
        left = rows_of(loop.index)
        right = Run(builder, panel, LANES * BLOCK_COLUMNS).starting_at(loop.index)
        for k in range(LANES):
            columns = [right.load(kind, k * _VECTORS + part) for part in range(_VECTORS)]
            for row, part in cells:
                factor = in_every_lane(builder, left.load(kind.element, row, k))
                total = plus_product(builder.load(sums[row, part]), factor, columns[part])
                builder.store(total, sums[row, part])
    return {cell: builder.load(total) for cell, total in sums.items()}
