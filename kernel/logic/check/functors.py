"""The functors: what each takes and gives, and the Python behind those that handle symbols.

Those on numbers are compiled, in `arithmetic.py`, and so are the usual cases of some on symbols, in
`text.py`.
"""

import math
import re
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from typing import Any

from kosumi.base.errors import Place
from kosumi.kernel.fuzzy.names import NORMS, POINTWISE_HEDGES
from kosumi.kernel.logic.check import patterns, time_functors, times
from kosumi.kernel.logic.check.column_types import DURATION, TIME
from kosumi.kernel.logic.check.rules import Relation, Row
from kosumi.kernel.logic.check.spelling import INTEGER_RANGES, spelled
from kosumi.kernel.logic.check.strata import ITERATION
from kosumi.kernel.logic.syntax.tree import FLOAT, NUMBER, SYMBOL, UNSIGNED

INTEGERS = (NUMBER, UNSIGNED)
NUMERIC = (*INTEGERS, FLOAT)
ANY = (*NUMERIC, SYMBOL)
TEMPORAL = (TIME, DURATION)
MANY, WHATEVER = -1, "any"
Signature = tuple[tuple[str, ...], str]  # The types of the arguments, and of the result.
ON_FLOATS = ("sqrt", "exp", "log", "log2", "log10", "sin", "cos", "tan", "asin", "acos", "atan")
NORM_FUNCTORS = tuple(name.lower() for name in NORMS if name not in ("MIN", "MAX"))

# The arguments and the result share one type. Name: (arity, types allowed).
UNIFORM: dict[str, tuple[int, tuple[str, ...]]] = {
    "+": (2, ANY),
    **dict.fromkeys(("-", "*", "/", "^"), (2, NUMERIC)),
    **dict.fromkeys(("neg", "abs"), (1, (NUMBER, FLOAT, DURATION))),
    **dict.fromkeys(("%", "band", "bor", "bxor", "bshl", "bshr", "bshru"), (2, INTEGERS)),
    **dict.fromkeys(("land", "lor", "lxor"), (2, INTEGERS)),
    **dict.fromkeys(("bnot", "lnot"), (1, INTEGERS)),
    **dict.fromkeys(("min", "max"), (MANY, (*ANY, *TEMPORAL))),
    **dict.fromkeys(NORM_FUNCTORS, (MANY, (FLOAT,))),
    **dict.fromkeys((*POINTWISE_HEDGES, *ON_FLOATS), (1, (FLOAT,))),
    "atan2": (2, (FLOAT,)),
    "cat": (MANY, (SYMBOL,)),
}


def _forms(*texts: str) -> tuple[Signature, ...]:
    """From such as `symbol number > symbol`."""
    halves = (text.partition(">") for text in texts)
    return tuple((tuple(taken.split()), given.strip()) for taken, _, given in halves)


def _zoned(text: str) -> tuple[Signature, ...]:
    return _forms(text, text.replace(">", "symbol >"))


# Name: its forms, of which the first that fits is taken.
FIXED: dict[str, tuple[Signature, ...]] = {
    **dict.fromkeys(("strlen", "length"), _forms("symbol > number")),
    "substr": _forms("symbol number number > symbol"),
    "to_string": _forms("any > symbol", "float number > symbol"),
    **{
        f"to_{result}": _forms(*(f"{type_} > {result}" for type_ in ANY))
        for result in (NUMBER, UNSIGNED, FLOAT)
    },
    ITERATION: _forms("> unsigned"),
    "ord": _forms("any > number"),
    "round": _forms("float number > float"),
    **dict.fromkeys(("lower", "upper", "trim"), _forms("symbol > symbol")),
    **dict.fromkeys(("left", "right"), _forms("symbol number > symbol")),
    "replace": _forms("symbol symbol symbol > symbol"),
    "split": _forms("symbol symbol number > symbol"),
    **dict.fromkeys(("count_parts", "index_of"), _forms("symbol symbol > number")),
    **dict.fromkeys(times.UNITS, _forms("float > duration")),
    **dict.fromkeys(time_functors.PARTS, _zoned("time > number")),
    **dict.fromkeys(("add_days", "add_months"), _zoned("time number > time")),
    "truncate": _zoned("time symbol > time"),
    "date": _zoned("number number number > time"),
    "format_time": _zoned("time symbol > symbol"),
    "to_time": _forms("symbol > time") + _zoned("symbol symbol > time"),
    "to_duration": _forms("symbol > duration"),
}
# The forms of the operators where a time or a duration takes part.
TIMED: dict[str, tuple[Signature, ...]] = {
    "+": _forms("time duration > time", "duration time > time", "duration duration > duration"),
    "-": _forms("time time > duration", "time duration > time", "duration duration > duration"),
    "*": _forms("duration float > duration", "float duration > duration"),
    "/": _forms("duration duration > float", "duration float > duration"),
}
# These give a whole number, which like a plain integer takes its type from its context.
ROUNDING = ("floor", "ceil", "round", "sign")
SYMBOL_TESTS = ("contains", "match")
TESTS = {
    **dict.fromkeys((*SYMBOL_TESTS, "starts_with", "ends_with"), (SYMBOL, SYMBOL)),
    "missing": (WHATEVER,),
}
AUTOINC, COALESCE, AVERAGE = "autoinc", "coalesce", "(average)"
TAKING_GAPS = ("missing", COALESCE, AUTOINC)
# Some arguments make these an error, so they wait for the conditions that may be guarding them.
MAY_STOP = {"to_number", "to_unsigned", "to_float", "to_time", "to_duration", "date"}
MAY_STOP |= {"add_days", "add_months"}
NAMES = (*FIXED, *UNIFORM, *ROUNDING, AUTOINC, COALESCE, "range")
PROMOTE, AS_DEGREE = "(float)", "(degree)"
REGISTERING = "give its file with --functors FILE.py, or use load(path, functors={name: function})"
_MOST_DECIMALS, _LONGEST_REPLACEMENT = 100, 2**28


class FunctorError(Exception):
    """A functor has no value for its arguments. The run reports it with the rule."""


def utf8(symbol: str) -> bytes:
    """Lengths, offsets and order are in bytes, so a symbol may hold part of a character."""
    return symbol.encode("utf-8", "surrogateescape")


def _substr(text: str, start: int, length: int) -> str:
    if text.isascii() and min(start, length) >= 0:
        return text[start : start + length]
    data = utf8(text)[start:] if start >= 0 else b""
    return (data[:length] if length >= 0 else data).decode("utf-8", "surrogateescape")


def _to_integer(text: str, type_: str) -> int:
    found = re.match(r"\s*([-+]?)(?:(0x[0-9a-fA-F]+|0b[01]+)|0*([0-9]{1,30}))", text)
    if found:
        value = int(found[1] + (found[2] or found[3]), 0)
        if value in INTEGER_RANGES[type_]:
            return value
    raise FunctorError(f"{text!r} does not start with a value of type {type_}")


def _to_float(text: str) -> float:
    found = re.match(r"\s*[-+]?(([0-9]+\.?[0-9]*|\.[0-9]+)(e[-+]?[0-9]+)?|inf|nan)", text, re.I)
    if not found or (math.isinf(float(found[0])) and found[2]):
        raise FunctorError(f"{text!r} does not start with a value of type float")
    return float(found[0])


def _cat(*parts: str) -> str:
    text = "".join(parts)  # Two parts of a character make that character.
    return text if text.isascii() else utf8(text).decode("utf-8", "surrogateescape")


def _match(pattern: str, text: str) -> int:
    """1 or 0, or for an invalid pattern -1, under which neither `match` nor `!match` holds."""
    try:
        found = patterns.matches(utf8(pattern), utf8(text))
    except patterns.RefusedPatternError as problem:
        raise FunctorError(f"{problem}, in the pattern {pattern!r:.200}") from None
    return -1 if found is None else int(found)


def _to_string(value: Any, decimals: int | None = None) -> str:
    if type(value) is int and decimals is None:
        return str(value)
    if decimals is None:
        return f"{value:f}" if isinstance(value, float) else spelled(value, str)
    if not 0 <= decimals <= _MOST_DECIMALS:
        raise FunctorError(f"to_string gives 0 to {_MOST_DECIMALS} decimals, not {decimals}")
    import decimal

    with decimal.localcontext(rounding=decimal.ROUND_HALF_UP):  # As `round` does.
        return (
            f"{decimal.Decimal(repr(value)):z.{decimals}f}" if math.isfinite(value) else str(value)
        )


def _replace(text: str, old: str, new: str) -> str:
    if old and text.count(old) * len(new) > _LONGEST_REPLACEMENT:
        raise FunctorError(f"replace would add more than {_LONGEST_REPLACEMENT:,} characters")
    return text.replace(old, new) if old else text


@lru_cache(maxsize=1)  # Each part of a text is asked for in turn.
def _parts(text: str, separator: str) -> list[str]:
    return text.split(separator) if separator else [*text]


def _split(text: str, separator: str, number: int) -> str | None:
    parts = _parts(text, separator)
    return parts[number] if -len(parts) <= number < len(parts) else None


def _index_of(text: str, part: str) -> int | None:
    return at if (at := utf8(text).find(utf8(part))) >= 0 else None


# Where one gives None it has no value, and the rule does not fire.
ON_SYMBOLS: dict[str, Any] = {
    "+": _cat,
    "cat": _cat,
    "min": lambda *symbols: min(symbols, key=utf8),
    "max": lambda *symbols: max(symbols, key=utf8),
    "strlen": lambda text: len(text if text.isascii() else utf8(text)),
    "substr": _substr,
    "to_string": _to_string,
    "to_number": lambda text: _to_integer(text, NUMBER),
    "to_unsigned": lambda text: _to_integer(text, UNSIGNED),
    "to_float": _to_float,
    "contains": lambda part, whole: int(
        part in whole if part.isascii() else utf8(part) in utf8(whole)
    ),
    "match": _match,
    "starts_with": lambda text, start: int(utf8(text).startswith(utf8(start))),
    "ends_with": lambda text, end: int(utf8(text).endswith(utf8(end))),
    "length": len,
    "lower": str.lower,
    "upper": str.upper,
    "trim": str.strip,
    "left": lambda text, count: text[: max(count, 0)],
    "right": lambda text, count: text[max(len(text) - count, 0) :],
    "replace": _replace,
    "split": _split,
    "count_parts": lambda text, separator: len(_parts(text, separator)),
    "index_of": _index_of,
    **time_functors.ON_TIMES,
}


class BuiltIn:
    """A functor of `ON_SYMBOLS`, as a relation's `compute`."""

    def __init__(self, name: str) -> None:
        self.name = name

    def results(self, columns: Iterable[Iterable[Any]]) -> list[Any]:
        try:
            return [*map(ON_SYMBOLS[self.name], *columns)]
        except (ValueError, OverflowError, re.error) as problem:
            raise FunctorError(f"{self.name} has no value: {problem}") from None

    def __call__(self, rows: Sequence[Row]) -> list[list[Row]]:
        results = self.results(zip(*rows, strict=True)) if rows else []
        return [[] if result is None else [(result,)] for result in results]


@cache
def symbol_functor(name: str, types: tuple[str, ...]) -> Relation:
    """The functor as a computed relation. `types` are its arguments' and then its result's."""
    return Relation(name, types, types, Place(name), inputs=len(types) - 1, compute=BuiltIn(name))
