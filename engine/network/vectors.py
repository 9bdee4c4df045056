"""Arithmetic on a register of floats at a time, by address, for compiled code only.

numba's own loops do not keep a block of sums in registers, so these are written as LLVM code.
Addresses are in bytes, and strides in floats.
"""

from collections.abc import Callable
from typing import Any, cast

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from kosumi.engine.jit import Array

LANES = 16 if binding.get_host_cpu_features().get("avx512f") else 8
_VECTORS = 2  # So that a panel divides the usual widths, and its sums fit the registers of AVX2.
BLOCK_ROWS, BLOCK_COLUMNS = 4, _VECTORS * LANES
QUARTER = BLOCK_COLUMNS // 4
_UNROLLED, _FLOATS_IN_A_LINE = 8, 16
_FLOAT, _INDEX, _FLAG = ir.FloatType(), ir.IntType(64), ir.IntType(32)
_VECTOR = ir.VectorType(_FLOAT, LANES)


def _intrinsic(arity: int, write: Callable[..., None]) -> Callable[..., None]:
    def typed(_: Any, arguments: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
            write(builder, *cgutils.unpack_tuple(builder, values[0]))

        return types.void(types.UniTuple(types.int64, arity)), generate

    return cast(Callable[..., None], intrinsic(typed))


def _at(builder: Any, address: Any, stride: Any, count: Any, more: int = 0) -> Any:
    """A pointer to float number `stride * count + more`."""
    stride, count = (_INDEX(n) if isinstance(n, int) else n for n in (stride, count))
    index = builder.add(builder.mul(stride, count), _INDEX(more))
    return builder.gep(builder.inttoptr(address, _FLOAT.as_pointer()), [index])


def _load(builder: Any, pointer: Any) -> Any:
    return builder.load(builder.bitcast(pointer, _VECTOR.as_pointer()), align=4)


def _store(builder: Any, vector: Any, pointer: Any) -> None:
    builder.store(vector, builder.bitcast(pointer, _VECTOR.as_pointer()), align=4)


def _plus_product(builder: Any, total: Any, a: Any, b: Any) -> Any:
    return builder.fadd(total, builder.fmul(a, b, flags=["fast"]), flags=["contract", "nsz"])


def mixer(matrix: Array) -> Callable[..., None]:
    """Given (source, its stride, target, its stride), it multiplies vectors by this matrix."""

    def write(builder: Any, source: Any, step: Any, target: Any, target_step: Any) -> None:
        vectors = [_load(builder, _at(builder, source, step, i)) for i in range(matrix.shape[1])]
        for i, row in enumerate(matrix.tolist()):
            # Summing odd and even terms apart makes two short chains of one long one.
            totals = [_VECTOR(None)] * 2
            for j, (factor, vector) in enumerate(zip(row, vectors, strict=True)):
                if factor:
                    scale = _VECTOR([factor] * LANES)
                    totals[j % 2] = _plus_product(builder, totals[j % 2], scale, vector)
            total = builder.fadd(*totals, flags=["nsz"])
            _store(builder, total, _at(builder, target, target_step, i))

    return _intrinsic(4, write)


def _write_rectified(builder: Any, first: Any, second: Any, third: Any, target: Any) -> None:
    a, b, c = (_load(builder, _at(builder, address, 0, 0)) for address in (first, second, third))
    total = builder.fadd(builder.fadd(a, b), c)
    is_positive = builder.fcmp_ordered(">", total, _VECTOR(None))
    _store(builder, builder.select(is_positive, total, _VECTOR(None)), _at(builder, target, 0, 0))


# Given four addresses, it writes to the last the sum of the vectors at the others, or 0 if greater.
rectify_sum = _intrinsic(4, _write_rectified)


def _write_gathered(builder: Any, source: Any, totals: Any, maxima: Any, count: Any) -> None:
    with cgutils.for_range_slice(builder, _INDEX(0), count, _INDEX(LANES)) as (start, _):
        places = [_at(builder, address, 1, start) for address in (source, totals, maxima)]
        new, total, most = (_load(builder, place) for place in places)
        _store(builder, builder.fadd(total, new), places[1])
        _store(builder, builder.select(builder.fcmp_ordered(">", new, most), new, most), places[2])


# Given (source, totals, maxima, their length), it takes the source into the other two.
gather = _intrinsic(4, _write_gathered)


def _write_dot(builder: Any, first: Any, second: Any, count: Any, target: Any) -> None:
    sums = cgutils.alloca_once_value(builder, _VECTOR(None))
    with cgutils.for_range_slice(builder, _INDEX(0), count, _INDEX(LANES)) as (start, _):
        a, b = (_load(builder, _at(builder, address, 1, start)) for address in (first, second))
        builder.store(_plus_product(builder, builder.load(sums), a, b), sums)
    total, lanes = builder.load(sums), LANES
    while lanes := lanes // 2:
        upper = ir.VectorType(_FLAG, LANES)([(i + lanes) % LANES for i in range(LANES)])
        total = builder.fadd(total, builder.shuffle_vector(total, total, upper))
    builder.store(builder.extract_element(total, _FLAG(0)), _at(builder, target, 0, 0))


# Given (two vectors, their length, target), it writes their dot product.
dot = _intrinsic(4, _write_dot)


def _write_block(
    builder: Any, rows: Any, depth: Any, panel: Any, target: Any, width: Any, ahead: Any
) -> None:
    cells = [(row, part) for row in range(BLOCK_ROWS) for part in range(_VECTORS)]
    sums = {cell: cgutils.alloca_once_value(builder, _VECTOR(None)) for cell in cells}
    first_lane = ir.VectorType(_FLAG, LANES)(None)
    kind = ir.FunctionType(ir.VoidType(), [_FLOAT.as_pointer(), _FLAG, _FLAG, _FLAG])
    fetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    with cgutils.for_range_slice(builder, _INDEX(0), depth, _INDEX(_UNROLLED)) as (start, _):
        left = builder.ptrtoint(_at(builder, rows, 1, start), _INDEX)
        right = _at(builder, panel, BLOCK_COLUMNS, start)
        for k in range(_UNROLLED):
            offsets = [_INDEX(k * BLOCK_COLUMNS + n * LANES) for n in range(_VECTORS)]
            columns = [_load(builder, builder.gep(right, [offset])) for offset in offsets]
            if k * _FLOATS_IN_A_LINE < _UNROLLED * QUARTER:
                line = _at(builder, ahead, QUARTER, start, k * _FLOATS_IN_A_LINE)
                builder.call(fetch, [line, _FLAG(0), _FLAG(3), _FLAG(1)])
            for row, part in cells:
                value = builder.load(_at(builder, left, depth, row, k))
                value = builder.insert_element(_VECTOR(None), value, _FLAG(0))
                value = builder.shuffle_vector(value, value, first_lane)
                total = _plus_product(builder, builder.load(sums[row, part]), value, columns[part])
                builder.store(total, sums[row, part])
    for (row, part), total in sums.items():
        _store(builder, builder.load(total), _at(builder, target, width, row, part * LANES))


# Given (rows, their length, a panel of BLOCK_COLUMNS columns, target, the length of its rows,
# ahead), it writes the product of BLOCK_ROWS rows and the panel. Meanwhile it has a quarter of a
# panel fetched from `ahead`.
multiply_block = _intrinsic(6, _write_block)
