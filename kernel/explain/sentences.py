"""Values as people write them, and a rule's sentence with its values put in."""

import math
import re
from collections.abc import Mapping
from datetime import datetime, time, timedelta

import numpy as np

from kosumi.base.wording import counted, listed
from kosumi.kernel.logic.check.spelling import show_float, spelled
from kosumi.kernel.logic.syntax.lexer import PLACEHOLDER
from kosumi.kernel.logic.syntax.tree import Value

_NUMBER = re.compile(r'"(?:[^"\\]|\\.)*"|(?<![\w.])(\d+(?:\.\d+)?(?:e[-+]?\d+)?)(?![\w.]\w)')
_MOST_DIGITS_TYPED = 12  # A float with more is taken to have been computed.


def rounded(value: float, digits: int = 6) -> str:
    """To that many significant digits, but with the cents, and with no exponent in daily use."""
    if not 1e-9 <= abs(value) < 1e15:
        return show_float(float(f"{value:.{digits}g}"))
    decimals = max(2, digits - 1 - math.floor(math.log10(abs(value))))
    return np.format_float_positional(round(value, decimals), trim="-")


def with_short_floats(text: str) -> str:
    """A fact or a condition with its computed floats rounded, but no two made to look the same."""
    numbers = {found[1] for found in _NUMBER.finditer(text) if found[1]}
    floats = {number for number in numbers if not number.isdigit()}
    for digits in (6, 9, 12) if floats else ():
        short = {
            number: rounded(float(number), digits if _is_computed(number) else _MOST_DIGITS_TYPED)
            for number in floats
        }
        if len({*short.values(), *(numbers - floats)}) == len(numbers):
            return _NUMBER.sub(lambda found: short.get(found[0], found[0]), text)  # noqa: B023
    return text


def _is_computed(number: str) -> bool:
    return len(number.partition("e")[0].replace(".", "").strip("0")) > _MOST_DIGITS_TYPED


def in_words(value: object) -> str:
    """For a sentence: a float to three decimals, and a time or a duration without ISO's letters."""
    if isinstance(value, float):
        is_small = 1e-9 <= abs(value) < 0.01
        return rounded(value, 2) if is_small else show_float(round(value, 3) + 0.0)
    if isinstance(value, datetime):
        if value.time() == time():
            return value.date().isoformat()
        clock = value.time().isoformat("seconds" if value.second else "minutes")
        return f"{value.date()} {clock} UTC"
    if isinstance(value, timedelta):
        length = abs(value)
        whole = {"day": length.days, "hour": length.seconds // 3600}
        whole["minute"] = length.seconds // 60 % 60
        parts = [counted(count, unit) for unit, count in whole.items() if count]
        if (seconds := length.seconds % 60 + length.microseconds / 1e6) or not parts:
            parts.append(f"{show_float(seconds)} second{'s' * (seconds != 1)}")
        return "minus " * (value != length) + listed(parts)
    return spelled(value, str, 200)


def fill_sentence(sentence: str, values: Mapping[str, Value], unknown: str | None = None) -> str:
    """Put each variable's value for `{name}`, or as Python formats it for `{name:.0%}`."""

    def fill(found: re.Match[str]) -> str:
        value = values.get(found[1])
        if value is None:
            return found[0] if unknown is None else unknown
        is_formatted = found[2] and isinstance(value, int | float)
        return format(value, found[2]) if is_formatted else in_words(value)

    return PLACEHOLDER.sub(fill, sentence)


def written(values: Mapping[str, Value]) -> dict[str, Value]:
    """The values of the variables that the author named in the rule itself."""
    return {name: value for name, value in values.items() if not re.search("[$@#]", name)}
