"""Sums and means of floats that are rounded once, and so do not depend on the order of the terms.

The sum is one long fixed-point number that spans every float (a Kulisch accumulator). Each of its
digits has a word to itself, with room for 2^43 additions before any carry.
"""

import math

from kosumi.base.native import (
    as_float,
    as_word,
)
from kosumi.kernel.logic.vm.memory import WORD, get, put

# The digits in use are from _LOW up to, and without, _HIGH. Infinities and NaN are added apart.
_LOW, _HIGH, _NOT_FINITE, _DIGITS = range(4)
_BITS = 20
_MASK = 2**_BITS - 1
_CARRY_DIGITS = 3
_MOST_DIGITS = 2046 // _BITS + 4 + _CARRY_DIGITS
FIELDS = _DIGITS + _MOST_DIGITS


def clear(state: int) -> None:
    for i in range(get(state, _LOW), get(state, _HIGH)):
        put(state, _DIGITS + i, 0)
    put(state, _LOW, _MOST_DIGITS)
    put(state, _HIGH, 0)
    put(state, _NOT_FINITE, 0)


def add(state: int, word: int) -> None:
    exponent, mantissa = (word >> 52) & 0x7FF, word & (2**52 - 1)
    if exponent == 0x7FF:
        put(state, _NOT_FINITE, as_word(as_float(get(state, _NOT_FINITE)) + as_float(word)))
    elif exponent or mantissa:
        # The float is the mantissa times 2 ^ (place - 1074).
        mantissa, place = (mantissa | 2**52, exponent - 1) if exponent else (mantissa, 0)
        first, shift, sign = place // _BITS, place % _BITS, -1 if word < 0 else 1
        digits = state + WORD * (_DIGITS + first)
        put(digits, 0, get(digits, 0) + sign * ((mantissa << shift) & _MASK))
        for i in range(1, 4):
            put(digits, i, get(digits, i) + sign * ((mantissa >> (_BITS * i - shift)) & _MASK))
        put(state, _LOW, min(get(state, _LOW), first))
        put(state, _HIGH, max(get(state, _HIGH), first + 4 + _CARRY_DIGITS))


def _carry(state: int, sign: int) -> int:
    """Multiply by the sign and carry. Returns -1 if that is negative, and otherwise 0."""
    carry = 0
    for i in range(_DIGITS + get(state, _LOW), _DIGITS + get(state, _HIGH)):
        carry += sign * get(state, i)
        put(state, i, carry & _MASK)
        carry >>= _BITS
    return carry


def quotient(state: int, divisor: int) -> float:
    """The float nearest to the sum over the divisor. The state must be cleared after this."""
    if get(state, _NOT_FINITE):
        return as_float(get(state, _NOT_FINITE))
    sign = 1.0
    if _carry(state, 1):
        sign = -1.0
        _carry(state, -1)
    # Long division, until `head` has 34 bits or more and `tail` has the next two digits.
    low, i = get(state, _LOW), get(state, _HIGH)
    head = tail = tail_digits = rest = 0
    while tail_digits < 2:
        i -= 1
        if i < low and head == 0 and rest == 0:
            return 0.0
        digit = (rest << _BITS) + (get(state, _DIGITS + i) if i >= low else 0)
        digit, rest = digit // divisor, digit % divisor
        if head < 2**33:
            head = (head << _BITS) + digit
        else:
            tail, tail_digits = (tail << _BITS) + digit, tail_digits + 1
    for lower in range(low, i):
        rest |= get(state, _DIGITS + lower)
    # Whatever is left only breaks a tie. Both parts are exact floats, so their sum rounds once.
    rounded = head * 2.0**41 + (2 * tail + (rest != 0))
    return sign * math.ldexp(rounded, _BITS * i - 1075)
