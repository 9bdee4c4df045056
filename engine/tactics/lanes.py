"""A row of WIDTH floats as one value, which compiled code keeps in the processor's registers."""

from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

WIDTH = 32
_VECTOR, _LANE = ir.VectorType(ir.FloatType(), WIDTH), ir.IntType(32)


class _Lanes(types.Type):  # type: ignore[misc]
    pass


@register_model(_Lanes)
class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


_LANES, _TABLE = _Lanes("lanes"), types.float32[:, ::1]


def _operation(signature: Any, write: Callable[..., Any]) -> Callable[..., Any]:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        if signature.args[0] == _TABLE:
            data = context.make_array(_TABLE)(context, builder, values[0]).data
            values = [
                builder.gep(builder.bitcast(data, _VECTOR.as_pointer()), [values[1]]),
                *values[2:],
            ]
        return write(builder, *values)

    typed = {
        1: lambda _, a: (signature, generate),
        2: lambda _, a, b: (signature, generate),
        3: lambda _, a, b, c: (signature, generate),
    }
    return cast(Callable[..., Any], intrinsic(typed[len(signature.args)]))


def _spread(builder: Any, number: Any) -> Any:
    one = builder.insert_element(_VECTOR(None), number, _LANE(0))
    return builder.shuffle_vector(one, one, ir.VectorType(_LANE, WIDTH)(None))


def _plus_product(builder: Any, total: Any, factor: Any, row: Any) -> Any:
    kind = ir.FunctionType(_VECTOR, [_VECTOR] * 3)
    fused = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{WIDTH}f32")
    return builder.call(fused, [_spread(builder, factor), row, total])


def _dot(builder: Any, a: Any, b: Any) -> Any:
    """Summed by halves, in the same order on every processor."""
    row, width = builder.fmul(a, b), WIDTH
    while width > 1:
        width //= 2
        halves = (ir.VectorType(_LANE, width)(list(range(n, n + width))) for n in (0, width))
        row = builder.fadd(*(builder.shuffle_vector(row, row, half) for half in halves))
    return builder.extract_element(row, _LANE(0))


def _store(builder: Any, place: Any, row: Any) -> Any:
    builder.store(row, place, align=4)
    return row


spread = _operation(_LANES(types.float32), _spread)
load = _operation(_LANES(_TABLE, types.int64), lambda builder, place: builder.load(place, align=4))
store = _operation(_LANES(_TABLE, types.int64, _LANES), _store)
plus = _operation(_LANES(_LANES, _LANES), lambda builder, a, b: builder.fadd(a, b))
plus_product = _operation(_LANES(_LANES, types.float32, _LANES), _plus_product)
greater = _operation(
    _LANES(_LANES, _LANES),
    lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b),
)
dot = _operation(types.float32(_LANES, _LANES), _dot)
