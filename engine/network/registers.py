"""Writing LLVM code for the processor's vector registers.

numba's own loops do not keep a block of sums in registers, so the network's are written here.
Addresses are in bytes. Strides and offsets are in words: a float, or a pair of 16-bit integers.
"""

from collections.abc import Callable
from typing import Any, cast

from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic as numba_intrinsic

_HOST = binding.get_host_cpu_features().flatten()
FEATURES = (_HOST if config.CPU_FEATURES is None else config.CPU_FEATURES).split(",")
LANES, BYTES = 16 if "+avx512f" in FEATURES else 8, 4
FLOAT, WORD, INDEX = ir.FloatType(), ir.IntType(32), ir.IntType(64)
FLOATS, WORDS = ir.VectorType(FLOAT, LANES), ir.VectorType(WORD, LANES)
_MAY_FUSE = ["contract", "nsz"]


def intrinsic(integers: int, floats: int = 0) -> Callable[[Any], Callable[..., None]]:
    """Turns a function that writes code into one that compiled code calls, with one tuple."""
    kinds = types.Tuple([types.int64] * integers + [types.float32] * floats)

    def decorate(write: Callable[..., None]) -> Callable[..., None]:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
            write(builder, *cgutils.unpack_tuple(builder, values[0]))

        def typed(_: Any, arguments: Any) -> Any:
            return types.void(kinds), generate

        return cast(Callable[..., None], numba_intrinsic(typed))

    return decorate


def picked(builder: Any, vector: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(WORD, len(lanes))(lanes))


def in_every_lane(builder: Any, number: Any) -> Any:
    vector = builder.insert_element(ir.VectorType(number.type, LANES)(None), number, WORD(0))
    return picked(builder, vector, [0] * LANES)


class Vector:
    """A register of floats. Arithmetic on it writes the code that does the same."""

    def __init__(self, builder: Any, value: Any) -> None:
        self.builder, self.value = builder, value

    def __add__(self, other: "Vector | float") -> "Vector":
        return self._combined(self.builder.fadd, other)

    def __sub__(self, other: "Vector") -> "Vector":
        return self._combined(self.builder.fsub, other)

    def __mul__(self, other: "Vector | float") -> "Vector":
        return self._combined(self.builder.fmul, other)

    def at_least(self, other: "Vector | float") -> "Vector":
        least = _value_of(other)
        is_greater = self.builder.fcmp_ordered(">", self.value, least)
        return Vector(self.builder, self.builder.select(is_greater, self.value, least))

    def _combined(self, operation: Callable[..., Any], other: "Vector | float") -> "Vector":
        return Vector(self.builder, operation(self.value, _value_of(other), flags=_MAY_FUSE))


def _value_of(operand: Vector | float) -> Any:
    return operand.value if isinstance(operand, Vector) else FLOATS([float(operand)] * LANES)


class Run:
    """Vectors in memory, a stride apart."""

    def __init__(self, builder: Any, address: Any, stride: Any = LANES) -> None:
        self._builder, self._address, self._stride = builder, address, _index(stride)

    def __getitem__(self, place: Any) -> Vector:
        return Vector(self._builder, self.load(FLOATS, place))

    def __setitem__(self, place: Any, vector: Vector) -> None:
        self._builder.store(vector.value, self.pointer(FLOATS, place), align=BYTES)

    def load(self, kind: Any, place: Any, offset: int = 0) -> Any:
        return self._builder.load(self.pointer(kind, place, offset), align=BYTES)

    def pointer(self, kind: Any, place: Any, offset: int = 0) -> Any:
        builder = self._builder
        index = builder.add(builder.mul(self._stride, _index(place)), INDEX(offset))
        word = builder.gep(builder.inttoptr(self._address, WORD.as_pointer()), [index])
        return builder.bitcast(word, kind.as_pointer())

    def starting_at(self, place: Any, stride: Any = LANES) -> "Run":
        address = self._builder.ptrtoint(self.pointer(WORD, place), INDEX)
        return Run(self._builder, address, stride)


def _index(number: Any) -> Any:
    return INDEX(number) if isinstance(number, int) else number
