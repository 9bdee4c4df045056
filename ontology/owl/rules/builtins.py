"""SWRL's built-ins, with the meanings of the XPath functions that they are taken from."""

import math
import operator
import re
from array import array
from collections.abc import Callable
from decimal import Context, Decimal
from functools import partial, reduce
from typing import Any, NamedTuple

from kosumi.ontology.owl import values as xsd
from kosumi.ontology.owl import xpath
from kosumi.ontology.owl.values import DOUBLE, FLOAT, NUMBER, STRING, Value, number, text_of

# What a built-in gives where that is the kind of number that it was given.
LIKE_ITS_INPUTS = "like its inputs"
_EXACT = Context(prec=xsd.MOST_DIGITS, Emax=xsd.MOST_DIGITS)
_OnDecimals = Callable[..., Decimal]
_OnDoubles = Callable[..., float]


class Builtin(NamedTuple):
    """`inputs` is their number, or 0 for any. `gives` is its result's datatype, if it has one."""

    inputs: int
    function: Callable[..., Any]
    gives: str = ""


def _compared(sign: str, *values: Value) -> bool:
    """XPath gives a time with no zone an implicit one, which here is UTC."""

    def zoned(value: Value) -> Value:
        is_local = value.family in xsd.TIMES and not re.search(r"(Z|[-+]\d\d:\d\d)$", value.value)
        return Value(value.family, f"{value.value}Z") if is_local else value

    return xsd.compared(sign, *map(zoned, values))


def _arithmetic(on_decimals: _OnDecimals, on_doubles: _OnDoubles, *values: Value) -> Value | None:
    families = {value.family for value in values}
    if not families <= {*xsd.NUMERIC}:
        return None
    if families != {NUMBER}:
        family = DOUBLE if DOUBLE in families else FLOAT
        inputs = (_rounded(float(text_of(value)), family, value.family) for value in values)
        return xsd.floating(_rounded(on_doubles(*inputs), family), family)
    try:
        return number(on_decimals(*(Decimal(value.value) for value in values)))
    except ArithmeticError:
        return None


def _rounded(value: float, *families: str) -> float:
    return array("f", [value])[0] if FLOAT in families else value


def _numeric(inputs: int, on_decimals: _OnDecimals, on_doubles: _OnDoubles) -> Builtin:
    return Builtin(inputs, partial(_arithmetic, on_decimals, on_doubles), LIKE_ITS_INPUTS)


def _divide(a: float, b: float) -> float:
    return a / b if b else a * math.copysign(math.inf, b)


def _mod(a: float, b: float) -> float:
    return math.fmod(a, b) if b and math.isfinite(a) else math.nan


def _on_texts(inputs: int, function: Callable[..., Any], gives: str = "") -> Builtin:
    return Builtin(inputs, lambda *values: function(*map(text_of, values)), gives)


def _matches(text: str, pattern: str) -> bool:
    matches = xpath.matcher(pattern, is_facet=False)
    return bool(matches and matches(text))


BUILTINS = {
    "equal": Builtin(2, partial(_compared, "=")),
    "notEqual": Builtin(2, lambda a, b: not _compared("=", a, b)),
    "lessThan": Builtin(2, partial(_compared, "<")),
    "lessThanOrEqual": Builtin(2, partial(_compared, "<=")),
    "greaterThan": Builtin(2, partial(_compared, ">")),
    "greaterThanOrEqual": Builtin(2, partial(_compared, ">=")),
    "add": _numeric(0, lambda *xs: reduce(_EXACT.add, xs), lambda *xs: sum(xs)),
    "multiply": _numeric(0, lambda *xs: reduce(_EXACT.multiply, xs), lambda *xs: math.prod(xs)),
    "subtract": _numeric(2, _EXACT.subtract, operator.sub),
    "divide": _numeric(2, operator.truediv, _divide)._replace(gives=NUMBER),
    "mod": _numeric(2, _EXACT.remainder, _mod),
    "abs": _numeric(1, _EXACT.abs, abs),
    "contains": _on_texts(2, operator.contains),
    "containsIgnoreCase": _on_texts(2, lambda text, part: part.casefold() in text.casefold()),
    "startsWith": _on_texts(2, str.startswith),
    "endsWith": _on_texts(2, str.endswith),
    "stringEqualIgnoreCase": _on_texts(2, lambda a, b: a.casefold() == b.casefold()),
    "matches": _on_texts(2, _matches),
    "stringLength": _on_texts(1, lambda text: number(len(text)), "xsd:integer"),
    "stringConcat": _on_texts(0, lambda *parts: Value(STRING, "".join(parts)), STRING),
}
