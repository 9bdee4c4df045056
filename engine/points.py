"""Colours and points. A point is `row * size + column`, counted from the top left."""

import re

EMPTY, BLACK, WHITE = 0, 1, 2
PASS = -1
COLOR_NAMES = {BLACK: "B", WHITE: "W"}
GTP_COLUMNS = "ABCDEFGHJKLMNOPQRSTUVWXYZ"


def gtp(point: int, size: int) -> str:
    """The point as players write it, such as `Q16` or `pass`."""
    if point == PASS:
        return "pass"
    row, column = divmod(point, size)
    return f"{GTP_COLUMNS[column]}{size - row}"


def from_gtp(name: str, size: int) -> int:
    """The inverse of `gtp`, for a name that is known to be on the board."""
    if name.lower() == "pass":
        return PASS
    return (size - int(name[1:])) * size + GTP_COLUMNS.index(name[0].upper())


def point_named(name: str, size: int) -> int | None:
    """As `from_gtp`, for a name that a user or a program gave: None if the board has no such."""
    found = re.fullmatch(rf"pass|[{GTP_COLUMNS[:size]}]([0-9]{{1,2}})", name, re.I | re.A)
    return from_gtp(name, size) if found and 1 <= int(found[1] or 1) <= size else None


def sgf(point: int, size: int) -> str:
    """The point as an SGF value; a pass is empty."""
    if point == PASS:
        return ""
    row, column = divmod(point, size)
    return chr(ord("a") + column) + chr(ord("a") + row)
