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
from kosumi.kernel.logic.syntax.tree import FLOAT, NUMBER, SYMBOL, UNSIGNED

SIGNED_KIND, UNSIGNED_KIND, FLOAT_KIND = range(3)
KINDS = {NUMBER: SIGNED_KIND, SYMBOL: SIGNED_KIND, UNSIGNED: UNSIGNED_KIND, FLOAT: FLOAT_KIND}

_NAMES = (
    *("+", "-", "*", "/", "%", "^", "neg", "abs", "min", "max"),
    *("band", "bor", "bxor", "bnot", "bshl", "bshr", "bshru", "land", "lor", "lxor", "lnot"),
    *("sqrt", "exp", "log", "to_float", "to_number", "to_unsigned", "as_key"),
)
ADD, SUBTRACT, MULTIPLY, DIVIDE, REMAINDER, POWER, NEGATE, ABS, MIN, MAX = range(10)
BAND, BOR, BXOR, BNOT, BSHL, BSHR, BSHRU, LAND, LOR, LXOR, LNOT = range(10, 21)
SQRT, EXP, LOG, TO_FLOAT, TO_NUMBER, TO_UNSIGNED, AS_KEY = range(21, 28)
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
