"""The functors: what each takes and gives, and the Python behind those that handle symbols.

Those on numbers are compiled, in `arithmetic.py`.
"""

import math
import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

from kosumi.base.errors import Place
from kosumi.kernel.fuzzy.names import NORMS, POINTWISE_HEDGES
from kosumi.kernel.logic.check import patterns
from kosumi.kernel.logic.check.rules import Relation, Row
from kosumi.kernel.logic.check.spelling import INTEGER_RANGES as INTEGER_RANGES
from kosumi.kernel.logic.check.spelling import fits as fits
from kosumi.kernel.logic.syntax.tree import FLOAT, NUMBER, SYMBOL, UNSIGNED

INTEGERS = (NUMBER, UNSIGNED)
NUMERIC = (*INTEGERS, FLOAT)
ANY = (*NUMERIC, SYMBOL)
MANY = -1
NORM_FUNCTORS = tuple(name.lower() for name in NORMS if name not in ("MIN", "MAX"))

# The arguments and the result share one type. Name: (arity, types allowed).
UNIFORM: dict[str, tuple[int, tuple[str, ...]]] = {
    "+": (2, ANY),
    **dict.fromkeys(("-", "*", "/", "^"), (2, NUMERIC)),
    **dict.fromkeys(("neg", "abs"), (1, (NUMBER, FLOAT))),
    **dict.fromkeys(("%", "band", "bor", "bxor", "bshl", "bshr", "bshru"), (2, INTEGERS)),
    **dict.fromkeys(("land", "lor", "lxor"), (2, INTEGERS)),
    **dict.fromkeys(("bnot", "lnot"), (1, INTEGERS)),
    **dict.fromkeys(("min", "max"), (MANY, ANY)),
    **dict.fromkeys(NORM_FUNCTORS, (MANY, (FLOAT,))),
    **dict.fromkeys((*POINTWISE_HEDGES, "sqrt", "exp", "log"), (1, (FLOAT,))),
    "cat": (MANY, (SYMBOL,)),
}
# Name: (argument types, where "" takes any; result type).
FIXED: dict[str, tuple[tuple[str, ...], str]] = {
    "strlen": ((SYMBOL,), NUMBER),
    "substr": ((SYMBOL, NUMBER, NUMBER), SYMBOL),
    "to_string": (("",), SYMBOL),
    "to_number": (("",), NUMBER),
    "to_unsigned": (("",), UNSIGNED),
    "to_float": (("",), FLOAT),
}
SYMBOL_TESTS = ("contains", "match")
PROMOTE, AS_DEGREE = "(float)", "(degree)"
REGISTERING = "register it from Python: load(path, functors={name: function})"


class FunctorError(Exception):
    """A functor has no value for its arguments. The run reports it with the rule."""


def utf8(symbol: str) -> bytes:
    """Lengths, offsets and order are in bytes, so a symbol may hold part of a character."""
    return symbol.encode("utf-8", "surrogateescape")


def _substr(text: str, start: int, length: int) -> str:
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


ON_SYMBOLS: dict[str, Any] = {
    "+": _cat,
    "cat": _cat,
    "min": lambda *symbols: min(symbols, key=utf8),
    "max": lambda *symbols: max(symbols, key=utf8),
    "strlen": lambda text: len(utf8(text)),
    "substr": _substr,
    "to_string": lambda value: f"{value:f}" if isinstance(value, float) else str(value),
    "to_number": lambda text: _to_integer(text, NUMBER),
    "to_unsigned": lambda text: _to_integer(text, UNSIGNED),
    "to_float": _to_float,
    "contains": lambda part, whole: int(utf8(part) in utf8(whole)),
    "match": _match,
}


@cache
def symbol_functor(name: str, types: tuple[str, ...]) -> Relation:
    """The functor as a computed relation. `types` are its arguments' and then its result's."""

    def compute(batch: Sequence[Row]) -> Iterator[list[Row]]:
        return ([(ON_SYMBOLS[name](*arguments),)] for arguments in batch)

    return Relation(name, types, types, Place(name), inputs=len(types) - 1, compute=compute)
