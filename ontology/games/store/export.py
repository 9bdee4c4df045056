"""Stored games as standard SGF, and as a table."""

import csv
import re
from collections.abc import Iterable
from typing import Any, TextIO

from kosumi.engine.points import BLACK, COLOR_NAMES, EMPTY, WHITE
from kosumi.engine.records.game import LETTERS, Game
from kosumi.engine.records.tree import Node

_SETUP_NAMES = {EMPTY: "AE", BLACK: "AB", WHITE: "AW"}
_STONE_NAMES = ("B", "W", *_SETUP_NAMES.values())
_GAME_INFO = "P[BWC]|[BW][RT]|A[NP]|CP|DT|EV|GN|HA|O[NT]|R[EOU]|SO|TM|US"
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def standard_sgf(game: Game) -> str:
    """The whole record, with its main line and board written as every SGF reader expects."""
    rewritten: dict[Node, dict[str, list[str]]] = {game.root: {}}
    later: dict[Node, list[str]] = {}  # Some servers put two moves in one node.
    for step in game.steps:
        name = COLOR_NAMES[step.color] if step.is_move else _SETUP_NAMES[step.color]
        row, column = divmod(step.point, game.size)
        value = LETTERS[column] + LETTERS[row] if step.point >= 0 else ""
        written = rewritten.setdefault(step.node, {})
        if step.is_move and {"B", "W"} & written.keys():
            later.setdefault(step.node, []).append(f";{name}[{value}]")
        else:
            written.setdefault(name, []).append(value)
    size = str(game.info()["size"])
    header = {"GM": "1", "FF": "4", "CA": "UTF-8", "SZ": size, "KM": f"{game.komi:g}"}
    root = {name: [value] for name, value in header.items()}
    parts: list[str] = []
    pending: list[Node | str] = [")\n", game.root, "("]
    while pending:  # No recursion: some servers nest a variation for every move.
        node = pending.pop()
        if isinstance(node, str):
            parts.append(node)
            continue
        replaced = [*header, *(_STONE_NAMES if node in rewritten else ())]
        own = {
            n: _standard(n, values) for n, values in node.properties.items() if n not in replaced
        }
        properties = (root if node is game.root else {}) | own | rewritten.get(node, {})
        parts += [";", *(f"{name}[{']['.join(values)}]" for name, values in properties.items())]
        parts += [*later.get(node, ()), "\n" if node is game.root else ""]
        for child in reversed(node.children):
            pending += [")", child, "\n("] if len(node.children) > 1 else [child]
    return "".join(parts)


def _standard(name: str, values: list[str]) -> list[str]:
    """Where a property may have one value only: all of a comment, else the last, as it is read."""
    if name in ("C", "GC"):
        return ["\n".join(values)]
    return values[-1:] if re.fullmatch(_GAME_INFO, name) else values


def write_csv(columns: list[str], rows: Iterable[dict[str, Any]], file: TextIO) -> None:
    """A text that a spreadsheet would run as a formula gets an apostrophe before it."""
    writer = csv.writer(file)
    writer.writerow(columns)
    for row in rows:
        writer.writerow(
            f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell
            for cell in map(row.get, columns)
        )
