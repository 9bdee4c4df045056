"""Small steps of the heads and of pooling, on vectors given by address, for compiled code."""

from typing import Any

from numba.core import cgutils

from kosumi.engine.network.registers import (
    FLOAT,
    FLOATS,
    INDEX,
    LANES,
    WORD,
    Run,
    Vector,
    intrinsic,
    picked,
)


def _each_vector(builder: Any, length: Any) -> Any:
    return cgutils.for_range(builder, builder.udiv(length, INDEX(LANES)))


@intrinsic(3)
def rectify(builder: Any, values: Any, bias: Any, length: Any) -> None:
    with _each_vector(builder, length) as loop:
        run, i = Run(builder, values), loop.index
        run[i] = (run[i] + Run(builder, bias)[i]).at_least(0)


@intrinsic(4)
def gather(builder: Any, source: Any, totals: Any, maxima: Any, length: Any) -> None:
    with _each_vector(builder, length) as loop:
        total, most, i = Run(builder, totals), Run(builder, maxima), loop.index
        new = Run(builder, source)[i]
        total[i] += new
        most[i] = new.at_least(most[i])


@intrinsic(4)
def dot(builder: Any, first: Any, second: Any, length: Any, target: Any) -> None:
    sums = cgutils.alloca_once_value(builder, FLOATS(None))
    with _each_vector(builder, length) as loop:
        term = Run(builder, first)[loop.index] * Run(builder, second)[loop.index]
        builder.store((term + Vector(builder, builder.load(sums))).value, sums)
    total, lanes = builder.load(sums), LANES
    while lanes := lanes // 2:
        upper = picked(builder, total, [(i + lanes) % LANES for i in range(LANES)])
        total = builder.fadd(total, upper)
    builder.store(builder.extract_element(total, WORD(0)), Run(builder, target).pointer(FLOAT, 0))
