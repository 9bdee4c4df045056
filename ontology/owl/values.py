"""What literals stand for: the datatypes of OWL 2, and XSD's dates and durations beside them.

Two literals mean the same if their `Value`s are equal, which is OWL's identity. So `1` and `1.0`
are one number and neither is the double `1e0`; `+0e0` and `-0e0` differ, as do two spellings of an
instant with different offsets. `compared` has the looser equality of facets and built-ins.
"""

import base64
import math
import re
from array import array
from collections.abc import Callable
from decimal import Decimal
from operator import eq, ge, gt, le, lt
from typing import Any, NamedTuple

from kosumi.ontology.owl import xpath
from kosumi.ontology.owl.terms import literal, literal_parts

NUMBER, STRING, TAGGED, ILL_TYPED = "xsd:decimal", "xsd:string", "rdf:langString", "ill-typed"
DOUBLE, FLOAT, DURATION = "xsd:double", "xsd:float", "xsd:duration"
DEGREE = "degree"  # Not a literal's: it says how far a fact holds, and its value is a float.
DATE_TIME = "xsd:dateTime"
NUMERIC = (NUMBER, DOUBLE, FLOAT)
TIMES = tuple(
    f"xsd:{name}" for name in ("dateTime", "date", "time", "gYear", "gYearMonth", "gMonth", "gDay")
)


class Value(NamedTuple):
    """`family` is the primitive datatype. `value` is an int or Decimal, a bool, bytes, a text
    with its language, or for any other family the canonical text."""

    family: str
    value: Any


INTEGERS: dict[str, tuple[float, float]] = {
    "xsd:integer": (-math.inf, math.inf),
    "xsd:nonNegativeInteger": (0, math.inf),
    "xsd:positiveInteger": (1, math.inf),
    "xsd:nonPositiveInteger": (-math.inf, 0),
    "xsd:negativeInteger": (-math.inf, -1),
}
for _name, _bits in (("long", 64), ("int", 32), ("short", 16), ("byte", 8)):
    INTEGERS[f"xsd:{_name}"] = (-(2 ** (_bits - 1)), 2 ** (_bits - 1) - 1)
    INTEGERS[f"xsd:unsigned{_name.title()}"] = (0, 2**_bits - 1)
_LANGUAGE = r"[a-zA-Z]{1,8}(-[a-zA-Z0-9]{1,8})*"
# Datatypes that are those values of their family whose text matches an XSD pattern.
_BY_PATTERN = {
    "xsd:normalizedString": (STRING, r"[^\t\n\r]*"),
    "xsd:token": (STRING, r"(\S+( \S+)*)?"),
    "xsd:language": (STRING, _LANGUAGE),
    "xsd:NMTOKEN": (STRING, r"\c+"),
    "xsd:Name": (STRING, r"\i\c*"),
    "xsd:NCName": (STRING, r"[\i-[:]][\c-[:]]*"),
    "xsd:dateTimeStamp": ("xsd:dateTime", r".*(Z|[+\-][0-9]{2}:[0-9]{2})"),
    "xsd:dayTimeDuration": (DURATION, r"[^YM]*[DT].*"),
    "xsd:yearMonthDuration": (DURATION, r"[^DT]*|PT0S"),
}
_DECIMAL = r"[-+]?([0-9]+(?:\.[0-9]*)?|\.[0-9]+)"
MOST_DIGITS = 4000  # Python refuses to print an integer much longer.
SIGNS = {"=": eq, "<": lt, "<=": le, ">": gt, ">=": ge}


def _matched(pattern: str, text: str) -> re.Match[str]:
    if not (found := re.fullmatch(pattern, text)):
        raise ValueError(text)
    return found


def number(value: int | float | Decimal) -> Value:
    """A float counts as the decimal that it prints as."""
    exact = Decimal(repr(value)) if isinstance(value, float) else value
    return Value(NUMBER, int(exact) if exact == int(exact) else exact)


def floating(value: float, family: str = DOUBLE) -> Value:
    """An xsd:float is rounded to single precision."""
    if family == FLOAT:
        value = float(xpath.canonical(repr(value), FLOAT))
    return Value(family, repr(value).replace("inf", "INF").replace("nan", "NaN"))


def _floating(text: str, family: str) -> Any:
    _matched(rf"{_DECIMAL}([eE][-+]?[0-9]+)?|[-+]?INF|NaN", text)
    return text if _is_past_range(text, family) else floating(float(text), family).value


def _is_past_range(text: str, family: str) -> bool:
    """Whether it rounds to zero or infinity. XSD 1.1 allows that, and it compares as rounded. But
    the W3C's tests of OWL put it outside its datatype where a range is stated."""
    rounded = array("f" if family == FLOAT else "d", [float(text)])[0]
    return abs(rounded) in (0, math.inf) and re.match("[^eE]*[1-9]", text) is not None


def _decimal(text: str) -> Any:
    if len(text) > MOST_DIGITS:
        raise ValueError(text)
    return number(Decimal(_matched(_DECIMAL, text)[0])).value


def _xml(text: str) -> str:
    from xml.etree import ElementTree

    try:
        return ElementTree.canonicalize(f"<a>{text}</a>")[3:-4]
    except ElementTree.ParseError:
        raise ValueError(text) from None


_PRIMITIVES: dict[str, Callable[[str], Any]] = {
    NUMBER: _decimal,
    DOUBLE: lambda text: _floating(text, DOUBLE),
    FLOAT: lambda text: _floating(text, FLOAT),
    "xsd:boolean": lambda text: _matched("true|false|1|0", text)[0] in ("true", "1"),
    "xsd:anyURI": lambda text: _matched(r"(?s)(?!:).*", text)[0],
    "xsd:hexBinary": lambda text: bytes.fromhex(_matched(r"\S*", text)[0]),
    "xsd:base64Binary": lambda text: base64.b64decode("".join(text.split()), validate=True),
    "rdf:XMLLiteral": _xml,
}
_FAMILIES = {
    **{name: name for name in (*_PRIMITIVES, *TIMES, DURATION, TAGGED)},
    **dict.fromkeys((*INTEGERS, "owl:real", "owl:rational"), NUMBER),
    **dict.fromkeys((STRING, "rdf:PlainLiteral", "rdfs:Literal"), STRING),
    **{name: family for name, (family, _) in _BY_PATTERN.items()},
}
DATATYPES = tuple(_FAMILIES)


def family_of(datatype: str) -> str:
    return _FAMILIES.get(datatype, datatype)


def value_of(term: str) -> Value:
    text, datatype, language = literal_parts(term)
    return Value(TAGGED, (text, language.lower())) if language else parsed(text, datatype)


def parsed(text: str, datatype: str) -> Value:
    family = family_of(datatype)
    try:
        if datatype == "rdf:PlainLiteral":
            text, language = _matched(rf"(?s)(.*)@({_LANGUAGE})?", text).group(1, 2)
            return Value(TAGGED, (text, language.lower())) if language else Value(STRING, text)
        if datatype == "owl:rational":
            above, below = _matched(r"([-+]?[0-9]+)/([0-9]+)", text).groups()
            return number(Decimal(above) / Decimal(below))
        if datatype in INTEGERS:
            _matched(r"\s*[-+]?[0-9]+\s*", text)
        if family in (*TIMES, DURATION):
            text = xpath.canonical(text.strip(), family)
        read = _PRIMITIVES.get(family)
        value = Value(family, read(text.strip()) if read else text)
        if family != TAGGED and (datatype == family or is_of(value, datatype)):
            return value
    except (ValueError, ArithmeticError):
        pass
    return Value(ILL_TYPED, (text, datatype))


def is_of(value: Value, datatype: str) -> bool:
    """Whether it is in the datatype's value space."""
    family, inner = value
    if datatype == "rdfs:Literal":
        return family != ILL_TYPED
    if datatype == "rdf:PlainLiteral":
        return family in (STRING, TAGGED)
    if family != family_of(datatype):
        return False
    if datatype in INTEGERS:
        least, greatest = INTEGERS[datatype]
        return isinstance(inner, int) and least <= inner <= greatest
    if datatype in _BY_PATTERN:
        matches = xpath.matcher(_BY_PATTERN[datatype][1], is_facet=True)
        return bool(matches and matches(inner))
    return family not in (DOUBLE, FLOAT) or not _is_past_range(inner, family)


def compared(sign: str, a: Value, b: Value) -> bool:
    """As XSD orders values, and as XPath mixes kinds of number. False where there is no order."""
    families = {a.family, b.family}
    if families <= {STRING, "xsd:anyURI"} or families in ({NUMBER}, {"xsd:boolean"}):
        return bool(SIGNS[sign](a.value, b.value))
    if families <= {NUMBER, DOUBLE}:
        return bool(SIGNS[sign](float(text_of(a)), float(text_of(b))))
    if families <= {*NUMERIC} or (a.family == b.family and a.family in (*TIMES, DURATION)):
        expression = f"{a.family}(?0) {sign} {b.family}(?1)"
        return xpath.evaluate(expression, text_of(a), text_of(b)) == "true"
    return sign == "=" and a == b and a.family != ILL_TYPED


def text_of(value: Value) -> str:
    family, inner = value
    if isinstance(inner, str):
        return inner
    if family in (TAGGED, ILL_TYPED):
        return str(inner[0])
    if isinstance(inner, bytes):
        return inner.hex().upper() if "hex" in family else base64.b64encode(inner).decode()
    return f"{inner:f}" if isinstance(inner, Decimal) else str(inner).lower()


def term_of(value: Value) -> str:
    family, inner = value
    if family == TAGGED:
        return literal(inner[0], language=inner[1])
    if family == ILL_TYPED:
        return literal(*inner)
    is_integer = family == NUMBER and isinstance(inner, int)
    return literal(text_of(value), "xsd:integer" if is_integer else family)
