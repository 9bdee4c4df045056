"""Which of the store's columns fill which class or property, and reading just the rows wanted."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from sqlite3 import Connection, Cursor, connect
from typing import Any, NamedTuple

from kosumi.base.codes import Code
from kosumi.base.containers import by_first
from kosumi.base.errors import KosumiError, Place, error
from kosumi.engine import points
from kosumi.ontology.games import naming
from kosumi.ontology.games.limits import MAX_STORED
from kosumi.ontology.games.naming import GAME, INTEGER, MOVE, RESULT, TEXT, TermKind, term
from kosumi.ontology.games.store import codes
from kosumi.ontology.games.store.filters import Condition
from kosumi.ontology.owl.rules.horn import Row
from kosumi.ontology.owl.rules.solver import Among

_Cells = list[Any] | None  # Those that are wanted in a column. None is all.
_LISTED = "IN (SELECT value FROM json_each(?))"
# Of the latest analysis of the whole game, at the record's own komi.
_VERDICT = """(SELECT favours FROM analyses a WHERE a.game = games.id AND a.komi = games.komi
    AND a.moves = games.moves ORDER BY a.id DESC)"""


class StoredRelation(NamedTuple):
    """`columns` are SQL on the table `games`, or for a move those that `_moves` gives."""

    name: str
    kinds: tuple[TermKind, ...]
    columns: tuple[str, ...]
    where: str = "1"

    @property
    def key(self) -> tuple[str, str]:
        return "type" if len(self.kinds) == 1 else "triple", term(self.name)


def _of(kind: TermKind, name: str, value: TermKind, sql: str, where: str = "1") -> StoredRelation:
    """A property of something that each game has one of."""
    return StoredRelation(name, (kind, value), ("id", sql), where)


def _sources() -> Iterator[StoredRelation]:
    yield StoredRelation("Game", (GAME,), ("id",))
    yield _of(GAME, "date", naming.DATE, "date", "length(date) = 10")
    yield from (_of(GAME, name, INTEGER, name) for name in ("year", "size", "handicap"))
    yield _of(GAME, "komi", naming.DECIMAL, "komi")
    yield _of(GAME, "moveCount", INTEGER, "moves")
    yield from (_of(GAME, name, TEXT, name) for name in ("round", "place", "rules", "file"))
    yield _of(GAME, "favours", TEXT, _VERDICT, "id IN (SELECT game FROM analyses)")
    yield _of(GAME, "event", naming.EVENT, "event")
    yield StoredRelation("Event", (naming.EVENT,), ("event",))
    yield StoredRelation("name", (naming.EVENT, TEXT), ("event", "event"))
    yield _of(GAME, "result", RESULT, "id", "result IS NOT NULL")
    yield StoredRelation("Result", (RESULT,), ("id",), "result IS NOT NULL")
    yield _of(RESULT, "score", TEXT, "result")
    yield _of(RESULT, "ending", TEXT, "ending")
    yield _of(RESULT, "margin", naming.DECIMAL, "margin")
    for (side, kind), color, other in zip(naming.SIDES.items(), "BW", "WB", strict=True):
        yield _of(GAME, side, kind, "id")
        yield _of(GAME, "winner", kind, "id", f"winner = '{color}'")
        yield _of(GAME, "loser", kind, "id", f"winner = '{other}'")
        yield StoredRelation("Player", (kind,), ("id",))
        yield _of(kind, "color", TEXT, f"'{color}'")
        yield _of(kind, "name", TEXT, side)
        yield _of(kind, "person", naming.PERSON, side)
        yield _of(kind, "rank", naming.RANK, f"{side}_rank")
        yield _of(kind, "level", INTEGER, f"{side}_level")
        yield _of(kind, "standing", TEXT, f"{side}_standing")
        yield StoredRelation("Person", (naming.PERSON,), (side,))
        yield StoredRelation("name", (naming.PERSON, TEXT), (side, side))
    yield StoredRelation("hasMove", (GAME, MOVE), ("game", "move"))
    yield StoredRelation("Move", (MOVE,), ("move",))
    yield StoredRelation("number", (MOVE, INTEGER), ("move", "number"))
    yield from (StoredRelation(name, (MOVE, TEXT), ("move", name)) for name in ("color", "point"))


SOURCES = tuple(_sources())


def lacks_games(place: Place) -> KosumiError:
    hint = f"start from `kosumi ontology copy`, or add owl:imports <{naming.NAMESPACE[:-1]}>"
    cause = "stored games need the game-record ontology, which is not here"
    return error(Code.BAD_QUERY, place, cause, hint)


class Archive:
    """The stored games that meet a condition, which is as `Filter.where` gives it."""

    def __init__(
        self, connection: Connection, games: Condition | None = None, max_stored: int = MAX_STORED
    ) -> None:
        self._connection, self.max_stored, self._read = connection, max_stored, 0
        connection.execute(f"PRAGMA mmap_size = {2**30}")  # A first scan is then thrice as fast.
        self._condition = games or ("1", [])
        self.greatest_id: int = connection.execute("SELECT max(id) FROM games").fetchone()[0] or 0

    def among(self, ids: Iterable[int]) -> "Archive":
        condition, values = self._condition
        narrowed = (f"({condition}) AND id {_LISTED}", [*values, json.dumps([*ids])])
        return Archive(self._connection, narrowed, self.max_stored)

    def anew(self) -> "Archive":
        """The same games, with nothing counted as read, and at least the usual limit."""
        return Archive(self._connection, self._condition, max(self.max_stored, MAX_STORED))

    def one_of_each(self, sources: Sequence[StoredRelation]) -> "Archive":
        """Made-up games, one for each way in which these games fill the sources' columns."""
        sql = " ".join(part for source in sources for part in (*source.columns, source.where))
        known = self._connection.execute("SELECT name FROM pragma_table_info('games')")
        listed = ", ".join(name for (name,) in known if name in {*re.findall(r"\w+", sql)} - {"id"})
        if not listed or _VERDICT in sql or any(MOVE in source.kinds for source in sources):
            return self.anew()
        few = connect(":memory:")
        few.execute(f"CREATE TABLE games (id INTEGER PRIMARY KEY, {listed})")
        adding = f"INSERT INTO games ({listed}) VALUES ({re.sub(r'[^,]+', '?', listed)})"
        few.executemany(adding, map(tuple, self._select(f"DISTINCT {listed}", "1")))
        return Archive(few, max_stored=max(self.max_stored, MAX_STORED))

    def kind_of(self, individual: str) -> str:
        classes = (source for source in SOURCES if len(source.kinds) == 1)
        return next((s.kinds[0].name for s in classes if self.rows(s, 0, {individual})), naming.OWN)

    def rows(self, source: StoredRelation, column: int = 0, among: Among = None) -> list[Row]:
        """All of them, or those that have one of these things in the column."""
        wanted = None
        if among is not None:
            wanted = [cell for cell in map(source.kinds[column].cell, among) if cell is not None]
            if not wanted:
                return []
        if MOVE in source.kinds:
            cells = list(self._moves(source, source.columns[column], wanted))
        else:
            listed = ("DISTINCT " * ("id" not in source.columns)) + ", ".join(source.columns)
            present = " AND ".join(f"{name} IS NOT NULL" for name in source.columns)
            where = f"{source.where} AND {present}"
            cells = self._select(listed, where, source.columns[column], wanted).fetchall()
            self._count(len(cells), source)
        columns = zip(source.kinds, zip(*cells, strict=True), strict=False)
        return list(zip(*(map(kind.thing, some) for kind, some in columns), strict=True))

    def values(self, source: StoredRelation) -> list[Any] | None:
        """What its last column holds, if that can be listed quickly."""
        name = source.columns[-1]
        if MOVE not in source.kinds:
            cells = [cell for (cell,) in self._select(f"DISTINCT {name}", source.where)]
        elif name == "number":
            cells = [*range(1, (self._select("max(moves)", "1").fetchone()[0] or 0) + 1)]
        else:
            return None
        return [source.kinds[-1].thing(cell) for cell in cells if cell is not None]

    def _select(self, listed: str, where: str, column: str = "", wanted: _Cells = None) -> Cursor:
        condition, values = self._condition
        if wanted is not None:
            where, values = f"{where} AND {column} {_LISTED}", [*values, json.dumps(wanted)]
        query = f"SELECT {listed} FROM games WHERE ({condition}) AND {where}"
        return self._connection.execute(query, values)

    def _count(self, rows: int, source: StoredRelation) -> None:
        self._read += rows
        if self._read > self.max_stored:
            cause = f"'{source.name}' brings the facts to be read past {self.max_stored:,}"
            hint = "ask about fewer games, as with --player or --date, or raise --max-stored"
            raise error(Code.PAST_LIMIT, "kosumi", cause, hint)

    def _moves(self, source: StoredRelation, column: str, wanted: _Cells) -> Iterator[Row]:
        """The limit is checked first, since an archive has hundreds of moves for each game."""
        numbers = by_first(wanted) if wanted and column == "move" else {}
        ids = [*numbers] if numbers else wanted if column == "game" else None
        picked = None
        if wanted and column == "number":
            picked = sorted(int(n) for n in wanted if n >= 1 and n % 1 == 0)
        games: list[tuple[int, int, int, Sequence[int]]] = []
        for game, count, size, rows in self._select("id, moves, size, rows", "1", "id", ids):
            asked = numbers.get(game, picked)
            held = range(1, count + 1) if asked is None else [n for n in asked if n <= count]
            games.append((game, size, rows, held))
        self._count(sum(len(game[-1]) for game in games), source)
        name = source.columns[-1]
        for game, size, rows, some in games:
            if name == "move":
                yield from ((game, (game, n))[-len(source.columns) :] for n in some)
            elif name == "number":
                yield from (((game, n), n) for n in some)
            elif some:
                words = self._move_words(game, max(some))
                found = (((game, n), _detail(name, words[n - 1], size, rows)) for n in some)
                yield from (row for row in found if not wanted or numbers or row[1] in wanted)

    def _move_words(self, game: int, count: int) -> list[int]:
        query = "SELECT events FROM boards WHERE game = ?"
        events = memoryview(self._connection.execute(query, (game,)).fetchone()[0]).cast("H")
        return [*islice((word for word in events if not word & codes.KIND), count)]


def _detail(name: str, word: int, size: int, rows: int) -> str:
    if name == "color":
        return "W" if word & codes.IS_WHITE else "B"
    point = word & codes.POINT
    if point == codes.PASSED:
        return "pass"
    name_of = points.gtp if size == rows <= len(points.GTP_COLUMNS) else points.sgf
    return name_of(point, size)
