"""Sums and means of floats that are rounded once, and so do not depend on the order of the terms.

The sum is one long fixed-point number that spans every float (a Kulisch accumulator). Each of its
digits has a word to itself, with room for 2^43 additions before any carry.
"""

# mypy: disable-error-code="no-any-return"
import math

from kosumi.base.native import Words, as_float, as_word

# The digits in use are from _LOW up to, and without, _HIGH. Infinities and NaN are added apart.
_LOW, _HIGH, _NOT_FINITE, _DIGITS = range(4)
_BITS = 20
_MASK = 2**_BITS - 1
_CARRY_DIGITS = 3
_MOST_DIGITS = 2046 // _BITS + 4 + _CARRY_DIGITS
FIELDS = _DIGITS + _MOST_DIGITS


def clear(state: Words) -> None:
    for i in range(state[_LOW], state[_HIGH]):
        state[_DIGITS + i] = 0
    state[_LOW] = _MOST_DIGITS
    state[_HIGH] = 0
    state[_NOT_FINITE] = 0


def add(state: Words, word: int) -> None:
    exponent, mantissa = (word >> 52) & 0x7FF, word & (2**52 - 1)
    if exponent == 0x7FF:
        state[_NOT_FINITE] = as_word(as_float(state[_NOT_FINITE]) + as_float(word))
    elif exponent or mantissa:
        # The float is the mantissa times 2 ^ (place - 1074).
        mantissa, place = (mantissa | 2**52, exponent - 1) if exponent else (mantissa, 0)
        first, shift, sign = place // _BITS, place % _BITS, -1 if word < 0 else 1
        digits = state[_DIGITS + first :]
        digits[0] += sign * ((mantissa << shift) & _MASK)
        for i in range(1, 4):
            digits[i] += sign * ((mantissa >> (_BITS * i - shift)) & _MASK)
        state[_LOW] = min(state[_LOW], first)
        state[_HIGH] = max(state[_HIGH], first + 4 + _CARRY_DIGITS)


def add_sum(state: Words, other: Words) -> None:
    state[_NOT_FINITE] = as_word(as_float(state[_NOT_FINITE]) + as_float(other[_NOT_FINITE]))
    for i in range(_DIGITS + other[_LOW], _DIGITS + other[_HIGH]):
        state[i] += other[i]
    state[_LOW], state[_HIGH] = min(state[_LOW], other[_LOW]), max(state[_HIGH], other[_HIGH])


def _carry(state: Words, sign: int) -> int:
    """Multiply by the sign and carry. Returns -1 if that is negative, and otherwise 0."""
    carry = 0
    for i in range(_DIGITS + state[_LOW], _DIGITS + state[_HIGH]):
        carry += sign * state[i]
        state[i] = carry & _MASK
        carry >>= _BITS
    return carry


def quotient(state: Words, divisor: int) -> float:
    """The float nearest to the sum over the divisor. The state must be cleared after this."""
    if state[_NOT_FINITE]:
        return as_float(state[_NOT_FINITE])
    sign = 1.0
    if _carry(state, 1):
        sign = -1.0
        _carry(state, -1)
    # Long division, until `head` has 34 bits or more and `tail` has the next two digits.
    low, i = state[_LOW], state[_HIGH]
    head = tail = tail_digits = rest = 0
    while tail_digits < 2:
        i -= 1
        if i < low and head == 0 and rest == 0:
            return 0.0
        digit = (rest << _BITS) + (state[_DIGITS + i] if i >= low else 0)
        digit, rest = digit // divisor, digit % divisor
        if head < 2**33:
            head = (head << _BITS) + digit
        else:
            tail, tail_digits = (tail << _BITS) + digit, tail_digits + 1
    for lower in range(low, i):
        rest |= state[_DIGITS + lower]
    # Whatever is left only breaks a tie. Both parts are exact floats, so their sum rounds once.
    rounded = head * 2.0**41 + (2 * tail + (rest != 0))
    return sign * math.ldexp(rounded, _BITS * i - 1075)
