"""The numeric functors and comparisons on 64-bit words, compiled."""

import math

from kosumi.base.native import (
    as_float,
    as_word,
    native,
    shift_right,
    unsigned_float,
    unsigned_quotient,
)
from kosumi.kernel.fuzzy.names import HEDGES, NORMS, POINTWISE_HEDGES
from kosumi.kernel.fuzzy.norms import hedge, norm
from kosumi.kernel.logic.check.functors import NORM_FUNCTORS
from kosumi.kernel.logic.check.rules import HOLDS, SAME
from kosumi.kernel.logic.syntax.tree import FLOAT, UNSIGNED

SIGNED_KIND, UNSIGNED_KIND, FLOAT_KIND = range(3)


class _Kinds(dict[str, int]):
    def __missing__(self, _: str) -> int:
        return SIGNED_KIND


KINDS = _Kinds({UNSIGNED: UNSIGNED_KIND, FLOAT: FLOAT_KIND})

_NAMES = (
    *("+", "-", "*", "/", "%", "^", "neg", "abs", "min", "max"),
    *("band", "bor", "bxor", "bnot", "bshl", "bshr", "bshru", "land", "lor", "lxor", "lnot"),
    *("sqrt", "exp", "log", "to_float", "to_number", "to_unsigned", "as_key"),
    *("floor", "ceil", "round", "sign", "log2", "log10"),
    *("sin", "cos", "tan", "asin", "acos", "atan", "atan2"),
)
ADD, SUBTRACT, MULTIPLY, DIVIDE, REMAINDER, POWER, NEGATE, ABS, MIN, MAX = range(10)
BAND, BOR, BXOR, BNOT, BSHL, BSHR, BSHRU, LAND, LOR, LXOR, LNOT = range(10, 21)
SQRT, EXP, LOG, TO_FLOAT, TO_NUMBER, TO_UNSIGNED, AS_KEY = range(21, 28)
FLOOR, CEIL, ROUND, SIGN, LOG2, LOG10, SIN, COS, TAN, ASIN, ACOS, ATAN, ATAN2 = range(28, 41)
_FIRST_NORM = len(_NAMES)
_FIRST_HEDGE = _FIRST_NORM + len(NORMS)
FUNCTIONS = {
    **{name: code for code, name in enumerate(_NAMES)},
    **{name: _FIRST_NORM + NORMS.index(name.upper()) for name in NORM_FUNCTORS},
    **{name: _FIRST_HEDGE + HEDGES.index(name) for name in POINTWISE_HEDGES},
}

LESS, EQUAL, GREATER, UNORDERED = 1, 2, 4, 8
ACCEPTED_ORDERS = {
    **dict.fromkeys(("=", SAME, HOLDS), EQUAL),
    "!=": LESS | GREATER | UNORDERED,
    "<": LESS,
    "<=": LESS | EQUAL,
    ">": GREATER,
    ">=": GREATER | EQUAL,
}
_LEAST = -(2**63)
_ALL_WHOLE = 2.0**52  # No float from here up has a fraction.


def order(kind: int, a: int, b: int) -> int:
    if kind == FLOAT_KIND:
        x, y = as_float(a), as_float(b)
        return LESS if x < y else EQUAL if x == y else GREATER if x > y else UNORDERED
    if kind == UNSIGNED_KIND:
        a, b = a ^ _LEAST, b ^ _LEAST
    return LESS if a < b else EQUAL if a == b else GREATER


def _to_float(kind: int, a: int) -> float:
    return unsigned_float(a) if kind == UNSIGNED_KIND else float(a)


def _truncated(x: float) -> int:
    return int(x - 2.0**63) ^ _LEAST if x >= 2.0**63 else int(x)


def _power(kind: int, base: int, exponent: int) -> int:
    """By squaring, so it wraps as a product does. A negative power truncates toward zero."""
    if exponent < 0 and kind == SIGNED_KIND and abs(base) != 1:
        return 0
    result = 1
    while exponent:
        result *= base if exponent & 1 else 1
        base, exponent = base * base, (exponent >> 1) & ~_LEAST
    return result


@native
def has_value(function: int, kind: int, a: int, b: int) -> bool:
    """Not so for an integer division by zero, or a float that no integer can stand for."""
    if kind == FLOAT_KIND:
        if function != TO_NUMBER and function != TO_UNSIGNED:
            return True
        return -(2.0**63) <= as_float(a) < (2.0**63 if function == TO_NUMBER else 2.0**64)
    if function == POWER:
        return a != 0 or b >= 0 or kind == UNSIGNED_KIND
    return b != 0 or (function != DIVIDE and function != REMAINDER)


def _floor(x: float) -> float:
    return float(math.floor(x)) if abs(x) < _ALL_WHOLE else x


def _rounded(x: float, decimals: float) -> float:
    """A half goes away from zero. It is the half as written, so 1.005 gives 1.01."""
    scale, size = math.pow(10.0, min(abs(decimals), 308.0)), abs(x)
    below = _floor(size * scale if decimals >= 0 else size / scale)
    if not below < _ALL_WHOLE:
        return x
    if decimals >= 0:
        return math.copysign((below + (size >= (below + 0.5) / scale)) / scale, x)
    return math.copysign((below + (size >= (below + 0.5) * scale)) * scale, x)


def _everyday(function: int, x: float, y: float) -> float:
    if function == FLOOR or function == CEIL:
        return _floor(x) if function == FLOOR else -_floor(-x)
    if function == ROUND or function == SIGN:
        return _rounded(x, y) if function == ROUND else 1.0 if x > 0 else -1.0 if x < 0 else x
    if function == LOG2 or function == LOG10:
        return math.log2(x) if function == LOG2 else math.log10(x)
    if function <= TAN:
        return math.sin(x) if function == SIN else math.cos(x) if function == COS else math.tan(x)
    if function <= ACOS:
        return math.asin(x) if function == ASIN else math.acos(x)
    return math.atan(x) if function == ATAN else math.atan2(x, y)


def _on_floats(function: int, x: float, y: float) -> float:
    if function == ADD:
        return x + y
    if function == SUBTRACT:
        return x - y
    if function == MULTIPLY:
        return x * y
    if function == DIVIDE:
        return x / y
    if function == POWER:
        return math.pow(x, y)
    if function == NEGATE:
        return -x
    if function == ABS:
        return abs(x)
    if function == SQRT:
        return math.sqrt(x)
    if function == EXP:
        return math.exp(x)
    if function == LOG:
        return math.log(x)
    if function == AS_KEY:  # One zero and one NaN, so that equal values have equal bits.
        return math.nan if math.isnan(x) else x + 0.0
    if FLOOR <= function < _FIRST_NORM:
        return _everyday(function, x, y)
    if function >= _FIRST_HEDGE:
        return hedge(function - _FIRST_HEDGE, x)
    return norm(function - _FIRST_NORM, x, y) if function >= _FIRST_NORM else x


@native
def apply(function: int, kind: int, a: int, b: int) -> int:
    """`kind` is that of the arguments. The caller has asked `has_value`."""
    if function == MIN:
        return b if order(kind, b, a) == LESS else a
    if function == MAX:
        return b if order(kind, b, a) == GREATER else a
    if kind == FLOAT_KIND:
        if function == TO_NUMBER or function == TO_UNSIGNED:
            return _truncated(as_float(a))
        return as_word(_on_floats(function, as_float(a), as_float(b)))
    if function == ADD:
        return a + b
    if function == SUBTRACT:
        return a - b
    if function == MULTIPLY:
        return a * b
    if function == DIVIDE or function == REMAINDER:
        if kind == UNSIGNED_KIND:
            quotient = unsigned_quotient(a, b)
        else:
            quotient = unsigned_quotient(abs(a), abs(b))
            quotient = -quotient if (a < 0) != (b < 0) else quotient
        return quotient if function == DIVIDE else a - quotient * b
    if function == POWER:
        return _power(kind, a, b)
    if function == NEGATE:
        return -a
    if function == ABS:
        return abs(a)
    if function == BAND:
        return a & b
    if function == BOR:
        return a | b
    if function == BXOR:
        return a ^ b
    if function == BNOT:
        return ~a
    if function == BSHL:
        return a << (b & 63)
    if function == BSHR and kind == SIGNED_KIND:
        return a >> (b & 63)
    if function == BSHR or function == BSHRU:
        return shift_right(a, b & 63)
    if function == LAND:
        return int(a != 0 and b != 0)
    if function == LOR:
        return int(a != 0 or b != 0)
    if function == LXOR:
        return int((a != 0) != (b != 0))
    if function == LNOT:
        return int(a == 0)
    return as_word(_to_float(kind, a)) if function == TO_FLOAT else a
