"""Floats to and from decimal digits, exactly as Python has them, for compiled code.

Both ways multiply by a power of ten that is kept to 128 bits: reading is Eisel and Lemire's method,
and writing is Giulietti's Schubfach.
"""

from array import array
from functools import cache

from kosumi.base.native import Words, as_float, high_product, leading_zeros, shift_right

_LEAST_POWER, _GREATEST_POWER = -330, 330
_EXACT_POWERS = tuple(10.0**n for n in range(23))
_SIGN, _HIDDEN_BIT = -(2**63), 2**52


@cache
def powers_of_ten() -> "array[int]":
    """The high and the low word of each, rounded up."""
    words = array("Q")
    for power in range(_LEAST_POWER, _GREATEST_POWER + 1):
        shift = 127 - _binary_exponent(power)
        above, below = 10 ** max(power, 0) << max(shift, 0), 10 ** max(-power, 0) << max(-shift, 0)
        words.extend(divmod(-(-above // below), 2**64))
    return words


def _binary_exponent(power: int) -> int:
    """Of ten to this power."""
    return (power * 1741647) >> 19


def _low_product(powers: Words, power: int, factor: int) -> int:
    at = 2 * (power - _LEAST_POWER)
    return powers[at] * factor + high_product(powers[at + 1], factor)  # type: ignore[no-any-return]


def _top_product(powers: Words, power: int, factor: int, low: int) -> int:
    high = powers[2 * (power - _LEAST_POWER)]
    return high_product(high, factor) + int(low ^ _SIGN < (high * factor) ^ _SIGN)


def nearest_float(digits: int, power: int, powers: Words) -> float:
    """`digits`, unsigned, times ten to the `power`. Negative where only Python can tell."""
    if 0 <= digits < 2 * _HIDDEN_BIT and abs(power) <= 22:
        return digits * _EXACT_POWERS[power] if power >= 0 else digits / _EXACT_POWERS[-power]
    if digits == 0 or abs(power) > 280:
        return -1.0
    zeros = leading_zeros(digits)
    low = _low_product(powers, power, digits << zeros)
    top = _top_product(powers, power, digits << zeros, low)
    spare = 11 - leading_zeros(top)
    rest, half = top & ((1 << spare) - 1), 1 << (spare - 1)
    if (rest == half and 0 <= low <= 2) or (rest == half - 1 and low == -1):
        return -1.0
    exponent = _binary_exponent(power) - zeros + spare + 1075
    return as_float((exponent << 52) + shift_right(top, spare) + int(rest >= half))


def _rounded_to_odd(powers: Words, power: int, factor: int) -> int:
    low = _low_product(powers, power, factor)
    return _top_product(powers, power, factor, low) | int(low < 0 or low > 1)


def decimal_power(word: int) -> int:
    """The power of ten that goes with the `shortest_digits` of a positive float's bits."""
    exponent = max(word >> 52, 1) - 1075
    return (exponent * 1262611 - 524031 * _is_at_a_step(word)) >> 22


def _is_at_a_step(word: int) -> int:
    """Whether the float below is nearer than the one above."""
    return int(word & (_HIDDEN_BIT - 1) == 0 and word >> 52 > 1)


def shortest_digits(word: int, powers: Words) -> int:
    """The fewest that read back, followed by zeros."""
    significand = word & (_HIDDEN_BIT - 1) | (_HIDDEN_BIT if word >> 52 else 0)
    power, is_odd = -decimal_power(word), significand & 1
    shift = max(word >> 52, 1) - 1075 + _binary_exponent(power) + 1
    lower = _rounded_to_odd(powers, power, (4 * significand - 2 + _is_at_a_step(word)) << shift)
    middle = _rounded_to_odd(powers, power, 4 * significand << shift)
    upper = _rounded_to_odd(powers, power, (4 * significand + 2) << shift)
    lower, upper, digits = lower + is_odd, upper - is_odd, middle >> 2
    tens = digits // 10 * 10
    if digits >= 10 and (lower <= 4 * tens) != (4 * tens + 40 <= upper):
        return tens + 10 * int(lower > 4 * tens)
    if (lower <= 4 * digits) != (4 * digits + 4 <= upper):
        return digits + int(lower > 4 * digits)
    return digits + int(middle + (digits & 1) > 4 * digits + 2)
