"""What literals stand for: the datatypes of OWL 2, and XSD's dates beside them.

Two literals mean the same if their `Value`s are equal. As OWL has it, `1` and `1.0` are one
number, and neither is the double `1e0`.
"""

import base64
import math
import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Any, NamedTuple

from kosumi.ontology.owl.terms import literal, literal_parts

NUMBER, STRING, TAGGED, ILL_TYPED = "xsd:decimal", "xsd:string", "rdf:langString", "ill-typed"
NUMERIC = (NUMBER, "xsd:double", "xsd:float")


class Value(NamedTuple):
    """`family` is the primitive datatype. Of one that is not known, `value` is the text."""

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
_STRINGS = {
    STRING: r"(?s).*",
    "xsd:normalizedString": r"[^\t\n\r]*",
    "xsd:token": r"([^\t\n\r ]+( [^\t\n\r ]+)*)?",
    "xsd:language": _LANGUAGE,
    "xsd:NMTOKEN": r"[\w.:·-]+",
    "xsd:Name": r"([^\W\d]|:)[\w.:·-]*",
    "xsd:NCName": r"[^\W\d][\w.·-]*",
}
_DECIMAL = r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)"
_ZONE = r"(Z|[-+][0-9]{2}:[0-9]{2})?"
_DAY = r"([0-9]{4})-([0-9]{2})-([0-9]{2})"
_LEAST_FLOAT, _GREATEST_FLOAT = 2.0**-150, 2.0**128


def _matched(pattern: str, text: str) -> re.Match[str]:
    if not (found := re.fullmatch(pattern, text)):
        raise ValueError(text)
    return found


def number(value: int | float | Decimal) -> Value:
    """A float counts as the decimal that it prints as."""
    exact = Decimal(repr(value)) if isinstance(value, float) else value
    return Value(NUMBER, int(exact) if exact == int(exact) else exact)


def _decimal(text: str) -> int | Decimal:
    exact: int | Decimal = number(Decimal(_matched(_DECIMAL, text[:4000])[0])).value
    return exact


def _floating(text: str, least: float = 0, greatest: float = math.inf) -> float:
    digits = _matched(rf"{_DECIMAL}([eE][-+]?[0-9]+)?|[-+]?INF|NaN", text)[1]
    if digits and digits.strip("0.") and not least < abs(float(text)) < greatest:
        raise ValueError(text)
    return math.nan if text == "NaN" else float(text)


def _instant(text: str) -> datetime:
    found = _matched(rf"{_DAY}T([0-9]{{2}})(:[0-9]{{2}}:[0-9]{{2}}(?:\.[0-9]+)?){_ZONE}", text)
    if found[4] == "24" and not found[5].strip(":.0"):
        return datetime.fromisoformat(text.replace("T24", "T00")) + timedelta(1)
    return datetime.fromisoformat(text)


def _date(text: str) -> str:
    datetime(*map(int, _matched(_DAY + _ZONE, text).groups()[:3]))  # type: ignore[arg-type]
    return text


def _xml(text: str) -> str:
    from xml.etree import ElementTree

    try:
        return ElementTree.canonicalize(f"<a>{text}</a>")[3:-4]
    except ElementTree.ParseError:
        raise ValueError(text) from None


_PRIMITIVES: dict[str, Callable[[str], Any]] = {
    NUMBER: _decimal,
    "xsd:double": _floating,
    "xsd:float": lambda text: _floating(text, _LEAST_FLOAT, _GREATEST_FLOAT),
    "xsd:boolean": lambda text: _matched("true|false|1|0", text)[0] in ("true", "1"),
    "xsd:dateTime": _instant,
    "xsd:date": _date,
    "xsd:gYear": lambda text: _matched(rf"-?[0-9]{{4,}}{_ZONE}", text)[0],
    "xsd:anyURI": lambda text: _matched(r"(?s)(?!:).*", text)[0],
    "xsd:hexBinary": lambda text: bytes.fromhex(_matched(r"\S*", text)[0]),
    "xsd:base64Binary": lambda text: base64.b64decode("".join(text.split()), validate=True),
    "rdf:XMLLiteral": _xml,
}
_FAMILIES = {
    **{name: name for name in _PRIMITIVES},
    **dict.fromkeys((*INTEGERS, "owl:real", "owl:rational"), NUMBER),
    **dict.fromkeys((*_STRINGS, "rdf:PlainLiteral", "rdfs:Literal"), STRING),
    "xsd:dateTimeStamp": "xsd:dateTime",
    TAGGED: TAGGED,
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
        read = _PRIMITIVES.get(family)
        value = Value(family, read(text.strip()) if read else text)
        if family != TAGGED and is_of(value, datatype):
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
    if datatype in _STRINGS:
        return re.fullmatch(_STRINGS[datatype], inner) is not None
    return datatype != "xsd:dateTimeStamp" or inner.tzinfo is not None


def ordered(value: Value) -> Any:
    """What it is compared by. A time with no zone counts as UTC."""
    inner = value.value
    return inner.replace(tzinfo=inner.tzinfo or UTC) if isinstance(inner, datetime) else inner


def text_of(value: Value) -> str:
    family, inner = value
    if isinstance(inner, str):
        return inner
    if family in (TAGGED, ILL_TYPED):
        return str(inner[0])
    if isinstance(inner, bytes):
        return inner.hex().upper() if "hex" in family else base64.b64encode(inner).decode()
    if isinstance(inner, float):
        return repr(inner).replace("inf", "INF").replace("nan", "NaN")
    if isinstance(inner, Decimal):
        return f"{inner:f}"
    return inner.isoformat() if isinstance(inner, datetime) else str(inner).lower()


def term_of(value: Value) -> str:
    family, inner = value
    if family == TAGGED:
        return literal(inner[0], language=inner[1])
    if family == ILL_TYPED:
        return literal(*inner)
    is_integer = family == NUMBER and isinstance(inner, int)
    return literal(text_of(value), "xsd:integer" if is_integer else family)
