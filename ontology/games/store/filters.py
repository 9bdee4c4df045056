"""Choosing games by what their headers say."""

import re
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass

from kosumi.base.codes import Code
from kosumi.base.errors import error
from kosumi.ontology.games.store import schema

Condition = tuple[str, list[object]]  # SQL on the table `games`, and its parameters.
_STANDINGS = {"pro": "professional", "professional": "professional"}
_STANDINGS |= {"ama": "amateur", "amateur": "amateur"}
_PERIOD = re.compile(r"(\d{3,4})-(\d{3,4})|(.*?)\s*(?:\.\.|:)\s*(.*)")


@dataclass(frozen=True)
class Filter:
    """A game must meet all that is given. Names match in part, in any letter case.

    Each of `players` must be one of the two. `rank` (`9p`, `1d..5d`, `pro`, `amateur`) is that of
    the first of them, or else of either side. `date` is a period, as `period` reads it.
    """

    players: tuple[str, ...] = ()
    black: str | None = None
    white: str | None = None
    rank: str | None = None
    date: str | None = None
    event: str | None = None
    winner: str | None = None
    size: int | None = None
    ids: tuple[int, ...] = ()

    def where(self) -> Condition:
        tests: list[Condition] = [("1", [])]
        for name in self.players:
            tests.append(_either([_contains("black", name)], [_contains("white", name)]))
        for column in ("black", "white", "event"):
            if text := getattr(self, column):
                tests.append(_contains(column, text))
        if self.rank:
            sides = (
                [_ranked(side, self.rank), *(_contains(side, name) for name in self.players[:1])]
                for side in ("black", "white")
            )
            tests.append(_either(*sides))
        if self.date:
            tests.append(("date BETWEEN ? AND ?", [*period(self.date)]))
        if self.winner:
            tests.append(("winner = ?", [self.winner[:1].upper()]))
        if self.size:
            tests.append(("size = ? AND rows = size", [self.size]))
        if self.ids:
            listed = ",".join(str(int(number)) for number in self.ids)
            tests.append((f"games.id IN ({listed})", []))
        return _joined(" AND ", tests)

    def among(self, rows: Sequence[tuple[object, ...]]) -> list[tuple[int, str | None]]:
        """The index and date of each row that meets it, for games that are in no store."""
        condition, values = self.where()
        with closing(sqlite3.connect(":memory:")) as connection:
            add_functions(connection)
            connection.executescript(schema.TABLES)
            for i, (_, *row) in enumerate(rows):
                marks = ", ?" * len(row)
                connection.execute(f"INSERT INTO games VALUES (?, ?{marks})", (i, i, *row))
            query = f"SELECT id, date FROM games WHERE {condition} ORDER BY id"
            return connection.execute(query, values).fetchall()


def add_functions(connection: sqlite3.Connection) -> None:
    """Those that a filter's condition calls."""
    connection.create_function("casefold", 1, lambda t: t and t.casefold(), deterministic=True)


def period(text: str) -> tuple[str, str]:
    """The least and greatest stored date in `2016`, `2016-03`, `1900-1999`, `1990s` or `A..B`."""
    from kosumi.engine.records.header import read_date  # A query with no filter is spared it.

    text = text.strip()
    if decade := re.fullmatch(r"(\d+?)(00?)s", text):
        text = f"{text[:-1]}..{decade[1]}{'9' * len(decade[2])}"
    found = _PERIOD.fullmatch(text)
    ends = (found[1] or found[3], found[2] or found[4]) if found else (text, text)
    first, last = read_date(ends[0]), read_date(ends[1])
    if not any(ends) or (ends[0] and not first) or (ends[1] and not last):
        hint = "write 2016, 2016-03-09, 1990s, 1900..1999 or 2016-03.."
        raise error(Code.BAD_OPTION, "kosumi", f"'{text}' is not a date or a period", hint)
    if first and last and first > last + "~":
        raise error(Code.BAD_OPTION, "kosumi", f"the period '{text}' ends before it starts")
    # A game dated only by its year lies in a period that starts on that year's first day.
    return re.sub(r"(-01)+$", "", first or "0"), (last or "9") + "~"


def _contains(column: str, text: str) -> Condition:
    if not text.isascii():  # SQLite's own LIKE knows only the ASCII letters' cases.
        return f"instr(casefold({column}), ?)", [text.casefold()]
    escaped = re.sub(r"[\\%_]", r"\\\g<0>", text)
    return f"{column} LIKE ? ESCAPE '\\'", [f"%{escaped}%"]


def _ranked(side: str, text: str) -> Condition:
    from kosumi.engine.records.header import read_rank

    if text.lower() in _STANDINGS:
        return f"{side}_standing = ?", [_STANDINGS[text.lower()]]
    ends = re.split(r"\.\.|(?<=[a-zA-Z])-(?=\d)", text, maxsplit=1)
    levels = [
        read_rank(end).level if end else open_end
        for end, open_end in zip((ends[0], ends[-1]), (-99, 99), strict=True)
    ]
    known = sorted(level for level in levels if level is not None)
    if len(known) < 2:
        hint = "write 9p, 3d, 15k, 1d..5d, 5p.., pro or amateur"
        raise error(Code.BAD_OPTION, "kosumi", f"'{text}' is not a rank", hint)
    return f"{side}_level BETWEEN ? AND ?", [*known]


def _either(*sides: list[Condition]) -> Condition:
    return _joined(" OR ", [_joined(" AND ", side) for side in sides])


def _joined(operator: str, tests: list[Condition]) -> Condition:
    condition = operator.join(f"({text})" for text, _ in tests)
    return condition, [value for _, values in tests for value in values]
