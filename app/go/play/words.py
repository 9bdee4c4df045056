"""GTP's words: colours, points and numbers."""

import re

from kosumi.engine.points import BLACK, GTP_COLUMNS, PASS, WHITE, from_gtp

COLORS = {"b": BLACK, "black": BLACK, "w": WHITE, "white": WHITE}
_LARGEST = 2**31 - 1


class Failure(ValueError):
    """The text of a `?` reply. It starts with GTP's standard words, where there are any."""


def color(word: str) -> int:
    if word.lower() not in COLORS:
        raise Failure(f"syntax error: {word[:20]} is not a colour")
    return COLORS[word.lower()]


def point(word: str, size: int, off_board: str = "illegal move") -> int:
    if word.lower() == "pass":
        return PASS
    if not re.fullmatch("[A-HJ-Za-hj-z][0-9]{1,2}", word):
        raise Failure(f"syntax error: {word[:20]} is not a point")
    if GTP_COLUMNS.index(word[0].upper()) >= size or not 1 <= int(word[1:]) <= size:
        raise Failure(off_board)
    return from_gtp(word, size)


def whole(word: str) -> int:
    if not re.fullmatch("[0-9]{1,10}", word) or int(word) > _LARGEST:
        raise Failure(f"syntax error: {word[:20]} is not a whole number")
    return int(word)


def number(word: str) -> float:
    is_numeral = re.fullmatch(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?", word)
    if not is_numeral or abs(float(word)) > _LARGEST:
        raise Failure(f"syntax error: {word[:20]} is not a number")
    return float(word)


def seconds(word: str) -> float:
    """Controllers send fractions, and a negative time once it has run out."""
    return max(number(word), 0)
