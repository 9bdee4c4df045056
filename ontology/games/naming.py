"""The names of stored individuals, and the kinds that they fall into."""

import re
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

from kosumi.ontology.owl.values import NUMBER, STRING, Value, number

GAME_RECORD = Path(__file__).with_name("game-record.ttl")
GAME_RECORD_IRI = "https://kosumi.example/game-record"
NAMESPACE = f"{GAME_RECORD_IRI}#"
OWN, VALUE = "own", "value"  # An individual that only the ontology has, and any literal.


class TermKind(NamedTuple):
    """A kind of stored individual or value.

    `thing` makes a term or a value of a stored cell. `cell` undoes that, or gives None.
    """

    name: str
    thing: Callable[[Any], Any]
    cell: Callable[[Any], Any]
    datatype: str = ""


def term(name: str) -> str:
    return f"<{NAMESPACE}{name}>"


def _of_a_game(name: str, suffix: str) -> TermKind:
    start, end = f"<{NAMESPACE}game", f"{suffix}>"
    pattern = re.compile(f"{re.escape(start)}([1-9][0-9]{{0,17}}){end}")

    def cell(thing: object) -> int | None:
        found = isinstance(thing, str) and pattern.fullmatch(thing)
        return int(found[1]) if found else None

    return TermKind(name, f"{start}{{}}{end}".format, cell)


def _by_name(name: str, prefix: str) -> TermKind:
    start = f"<{NAMESPACE}{prefix}_"

    @lru_cache(maxsize=2**16)
    def thing(text: str) -> str:
        return f"{start}{''.join(map(_in_a_name, text))}>"

    def cell(named: object) -> str | None:
        if not isinstance(named, str) or not named.startswith(start):
            return None
        text = unquote(named[len(start) : -1].replace("_", " "))
        return text if thing(text) == named else None

    return TermKind(name, thing, cell)


def _in_a_name(char: str) -> str:
    """Different texts get different names, and Turtle and SPARQL take each after a prefix."""
    if char == "-" or (char.isalnum() if char.isascii() else char >= "À" and char.isalpha()):
        return char
    return "_" if char == " " else f"%{ord(char):02X}" if char.isascii() else quote(char)


def _move(thing: object) -> tuple[int, int] | None:
    found = isinstance(thing, str) and _MOVE_NAME.fullmatch(thing)
    return (int(found[1]), int(found[2])) if found else None


def _text(family: str) -> TermKind:
    def cell(thing: object) -> str | None:
        return thing.value if isinstance(thing, Value) and thing.family == family else None

    return TermKind(VALUE, lru_cache(maxsize=2**16)(lambda text: Value(family, text)), cell, family)


def _number(thing: object) -> float | None:
    if isinstance(thing, Value) and thing.family == NUMBER and abs(thing.value) < 2**53:
        return float(thing.value)
    return None


_MOVE_NAME = re.compile(re.escape(f"<{NAMESPACE}") + r"game([1-9]\d{0,17})_move([1-9]\d{0,8})>")
GAME, RESULT = _of_a_game("game", ""), _of_a_game("result", "_result")
SIDES = {"black": _of_a_game("black", "_B"), "white": _of_a_game("white", "_W")}
MOVE = TermKind("move", lambda cell: f"<{NAMESPACE}game{cell[0]}_move{cell[1]}>", _move)
PERSON, EVENT = _by_name("person", "person"), _by_name("event", "event")
RANK = _by_name(OWN, "rank")
TEXT, DATE = _text(STRING), _text("xsd:date")
DECIMAL = TermKind(VALUE, lru_cache(maxsize=2**12)(number), _number, NUMBER)
INTEGER = DECIMAL._replace(datatype="xsd:integer")
