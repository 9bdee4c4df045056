"""`match`: ECMAScript patterns as C++ reads them, translated for RE2, which runs in linear time.

As in Soufflé, patterns and texts are bytes. Here each byte is one Latin-1 character.
"""

import re
import threading
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from kosumi.base.limits import seconds_left

_CLASSES = {
    "alnum": "A-Za-z0-9",
    "alpha": "A-Za-z",
    "blank": r" \t",
    "cntrl": r"\x00-\x1f\x7f",
    "digit": "0-9",
    "graph": "!-~",
    "lower": "a-z",
    "print": " -~",
    "punct": r"!-/:-@\[-`{-~",
    "space": r"\s",
    "upper": "A-Z",
    "xdigit": "0-9A-Fa-f",
}
_BYTES = set(range(256))
_CONTROLS = dict(zip("0bfnrtv", "\0\b\f\n\r\t\v", strict=True))
_ESCAPE = r"\\(?:x[0-9A-Fa-f]{2}|u[0-9A-Fa-f]{4}|c[A-Za-z]|[^xuc])"
_MEMBER = rf"\[:\w*:\]|{_ESCAPE}|[^\]\\]"
_TOKEN = (
    rf"(?P<repeat>(?:[*+?]|\{{[0-9]+(?:,[0-9]*)?\}})\??)|(?P<open>\((?:\?.)?)"
    rf"|(?P<members>\[\^?+(?:{_MEMBER})*+\])|{_ESCAPE}|."
)
_LONGEST = 100_000
_QUICK_WORK = 10_000_000  # Instructions times bytes: at worst, a fraction of a second.


class InvalidPatternError(Exception):
    """The text is no pattern."""


class RefusedPatternError(Exception):
    """The pattern cannot be matched in linear time. The message says what in it is refused."""

    def __str__(self) -> str:
        return f"match runs in linear time, so it does not take {self.args[0]}"


def matches(pattern: bytes, text: bytes) -> bool | None:
    """None for an invalid pattern. Raises TimeoutError past the time limit."""
    if not (parts := compile_pattern(pattern)):
        return None
    return all(_matches(regexp, size, text) == wanted for regexp, size, wanted in parts)


def _matches(regexp: Any, size: int, text: bytes) -> bool:
    if size * len(text) < _QUICK_WORK:
        return regexp.fullmatch(text) is not None
    # RE2 cannot be interrupted, but it lets this thread watch the clock.
    found: list[object] = []
    thread = threading.Thread(target=lambda: found.append(regexp.fullmatch(text)), daemon=True)
    thread.start()
    while thread.is_alive():
        if seconds_left() < 0:
            raise TimeoutError
        thread.join(0.05)
    return found[0] is not None


@lru_cache(maxsize=1024)
def compile_pattern(pattern: bytes) -> list[tuple[Any, int, bool]] | None:
    """Compiled parts, each with its size and whether it must match or must not. None if invalid."""
    import re2

    if len(pattern) > _LONGEST:
        raise RefusedPatternError(f"a pattern of more than {_LONGEST:,} bytes")
    options = re2.Options()
    options.encoding, options.log_errors = re2.Options.Encoding.LATIN1, False
    options.max_mem = 2**21
    try:
        parts = [(re2.compile(p.encode(), options), wanted) for p, wanted in _parts(pattern)]
    except InvalidPatternError:
        return None
    except re2.error:
        raise RefusedPatternError("a count above 1000, or a pattern as large as this") from None
    return [(regexp, regexp.programsize, wanted) for regexp, wanted in parts]


def _parts(pattern: bytes) -> Iterator[tuple[str, bool]]:
    """A lookahead at the start is a pattern of its own, for a beginning of the text."""
    pieces: list[str] = []
    groups: list[tuple[int, str]] = []
    operand: int | None = None  # Where, in `pieces`, what a quantifier would repeat begins.
    looks_ahead = False
    for found in re.finditer(_TOKEN, pattern.decode("latin-1"), re.DOTALL):
        token, start = found[0], len(pieces)
        if found["repeat"]:
            counts = [int(count[:9]) for count in re.findall("0*([0-9]+)", token)]
            if operand is None or counts != sorted(counts):
                raise InvalidPatternError
            pieces[operand:] = [f"(?:{''.join(pieces[operand:])})" + re.sub(r"\b0+\B", "", token)]
        elif found["open"]:
            is_leading = token in ("(?=", "(?!") and pieces in ([], ["^"])
            if token not in ("(", "(?:") and not is_leading:
                raise RefusedPatternError(f"{token}…){' except at the start' * (token[2] in '=!')}")
            groups.append((start, token))
            pieces.append("(?:")
            operand = None
        elif token == ")" and groups:
            operand, opening = groups.pop()
            pieces.append(")")
            if opening in ("(?=", "(?!"):
                yield "".join(pieces) + "(?s:.*)", opening == "(?="
                pieces, operand, looks_ahead = [], None, True
        elif token in (")", "{", "[", "\\"):
            raise InvalidPatternError
        elif token in ("^", "$", "|", r"\b", r"\B"):
            if token == "|" and looks_ahead and not groups:
                raise RefusedPatternError("a lookahead in one alternative")
            pieces.append(token)
            operand = None
        else:
            pieces.append(_atom(token))
            operand = start
    if groups:
        raise InvalidPatternError
    yield "".join(pieces), True


def _atom(token: str) -> str:
    if token[:2] == r"\u":
        data = chr(int(token[2:], 16)).encode("utf-8", "surrogatepass")
        return "".join(rf"\x{byte:02x}" for byte in data)
    if token == ".":
        return r"[^\n\r]"
    members = _class(token) if token[0] == "[" else _members(token)
    starts = sorted(byte for byte in members if byte - 1 not in members)
    ends = sorted(byte for byte in members if byte + 1 not in members)
    ranges = "".join(map(r"\x{:02x}-\x{:02x}".format, starts, ends))
    return f"[{ranges}]" if ranges else r"[^\x00-\xff]"


def _class(token: str) -> set[int]:
    is_negated, members = token[1] == "^", set[int]()
    ranges = re.findall(f"({_MEMBER})(?:-({_MEMBER}))?", token[1 + is_negated : -1], re.DOTALL)
    for first, last in ranges:
        start, end = _members(first), _members(last or first)
        if last and (len(start) > 1 or len(end) > 1 or min(start) > min(end)):
            raise InvalidPatternError
        members.update(range(min(start), min(end) + 1) if last else start)
    return _BYTES - members if is_negated else members


def _members(token: str) -> set[int]:
    """The bytes that one character, escape or POSIX class stands for."""
    if len(token) == 1:
        return {ord(token)}
    letter = token[1]
    if letter in ":dswDSW" and token != r"\:":
        members = _CLASSES.get(token[2:-2]) if letter == ":" else token
        if not members:
            raise InvalidPatternError
        return set(b"".join(re.findall(f"[{members}]".encode(), bytes(_BYTES))))
    if letter == "B":  # Only inside […] does it come here.
        raise InvalidPatternError
    if letter in "123456789":
        raise RefusedPatternError(f"the backreference {token}")
    if letter == "u" and int(token[2:], 16) > 127:
        raise RefusedPatternError(f"{token}, which is several bytes, inside […]")
    if letter in "xu":
        return {int(token[2:], 16)}
    return {ord(token[2]) % 32 if letter == "c" else ord(_CONTROLS.get(letter, letter))}
