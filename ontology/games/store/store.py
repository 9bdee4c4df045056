"""Opening a store, and reading its games. Imports nothing heavy."""

import os
import sqlite3
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from kosumi.base.codes import Code
from kosumi.base.errors import KosumiError, error
from kosumi.ontology.games.store import schema
from kosumi.ontology.games.store.filters import Filter, add_functions

if TYPE_CHECKING:
    from kosumi.engine.records.game import Game

ORDERS = {"id": "id", "date": "date IS NULL, date, id", "newest": "date DESC, id"}
ALL = Filter()
_BUSY_SECONDS = 60
_DAMAGED = ("SQLITE_CORRUPT", "SQLITE_NOTADB")


class Store:
    """Use it in a `with` block, which turns SQLite's errors into ours, and from one thread.

    Games are only ever added, and keep their ids. `connection` reads the tables of `schema.py`.
    """

    def __init__(self, path: str | os.PathLike[str], *, create: bool = False) -> None:
        self.path = Path(path)
        try:
            self.connection = self._connect(create)
        except (OSError, ValueError, sqlite3.Error) as problem:
            raise self._failure(problem) from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, problem: BaseException | None, __: object) -> None:
        self.close()
        if isinstance(problem, sqlite3.Error | zlib.error):
            raise self._failure(problem) from None

    def close(self) -> None:
        self.connection.close()

    @property
    def revision(self) -> int:
        """Grows whenever a game is added."""
        return self.value("SELECT max(id) FROM games") or 0

    @property
    def columns(self) -> list[str]:
        """The keys of what `games` gives."""
        described = self.connection.execute("SELECT * FROM games LIMIT 0").description
        return [column[0] for column in described if column[0] != "fingerprint"]

    def count(self, wanted: Filter = ALL) -> int:
        condition, values = wanted.where()
        return int(self.value(f"SELECT count(*) FROM games WHERE {condition}", *values))

    def games(
        self, wanted: Filter = ALL, order: str = "id", limit: int | None = None, offset: int = 0
    ) -> Iterator[dict[str, Any]]:
        """Each game's row, without its fingerprint. `order` is a key of ORDERS."""
        condition, values = wanted.where()
        names = self.columns
        rows = self.connection.execute(
            f"SELECT {', '.join(names)} FROM games WHERE {condition}"
            f" ORDER BY {ORDERS[order]} LIMIT ? OFFSET ?",
            [*values, -1 if limit is None else limit, offset],
        )
        return (dict(zip(names, row, strict=True)) for row in rows)

    def game(self, game: int) -> "Game":
        """The whole record, with its comments and variations."""
        return self.copy(self.first_copy(game))

    def copy(self, copy: int) -> "Game":
        """A game as one of the files that hold it has it."""
        from kosumi.engine.records.game import parse_games, parse_text

        name, record, text = self.connection.execute(
            "SELECT name, record, text FROM copies JOIN records ON records.id = record"
            " WHERE copies.id = ?",
            (copy,),
        ).fetchone()
        if text:
            return parse_text(zlib.decompress(text).decode("utf-8", "replace"), name)[0]
        return parse_games(self.original(record), name)[0]

    def first_copy(self, game: int) -> int:
        copy = abs(game) < 2**63 and self.value("SELECT min(id) FROM copies WHERE game = ?", game)
        if not copy:
            raise error(Code.BAD_OPTION, self.path, f"there is no game {game}")
        return int(copy)

    def copy_in(self, digest: bytes, number: int) -> int | None:
        """The copy that is game `number` of the file with this hash."""
        query = "SELECT copies.id FROM copies JOIN records ON records.id = record"
        copy: int | None = self.value(f"{query} WHERE digest = ? AND number = ?", digest, number)
        return copy

    def original(self, record: int) -> bytes:
        """The very bytes of a file that was imported."""
        return zlib.decompress(self.value("SELECT data FROM records WHERE id = ?", record))

    def record_of(self, game: int) -> int:
        """The id of the file that the game first came in."""
        return int(self.value("SELECT record FROM copies WHERE id = ?", self.first_copy(game)))

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self.connection.execute("BEGIN IMMEDIATE")
        with self.connection:
            yield

    def value(self, query: str, *parameters: object) -> Any:
        """The first cell, or None."""
        row = self.connection.execute(query, parameters).fetchone()
        return row[0] if row else None

    def cached(self, key: str, make: Callable[[], bytes]) -> bytes:
        """What `make` gives, kept until a game is added, if the store can be written."""
        revision = self.revision
        value = self.value("SELECT value FROM cache WHERE key = ? AND revision = ?", key, revision)
        if value is None:
            value = make()
            with suppress(sqlite3.OperationalError), self.transaction():
                self.connection.execute("DELETE FROM cache WHERE revision < ?", (revision,))
                row = key, revision, value
                self.connection.execute("REPLACE INTO cache VALUES (?, ?, ?)", row)
        return bytes(value)

    def _connect(self, create: bool) -> sqlite3.Connection:
        if self.path.is_dir():
            raise self._refusal("it is a folder, not a game store")
        if create:
            self.path.parent.mkdir(parents=True, exist_ok=True)
        elif not self.path.exists():
            raise self._refusal("there is no such store", "make one with `kosumi games import`")
        address = self.path.resolve().as_uri()
        if self.path.exists() and not os.access(self.path.resolve().parent, os.W_OK):
            # SQLite cannot make its side files there, and with none, nobody else is writing.
            address += "" if Path(f"{self.path}-wal").exists() else "?immutable=1"
        connection = sqlite3.connect(address, timeout=_BUSY_SECONDS, isolation_level=None, uri=True)
        try:
            if self._is_blank(connection):
                if not create:  # An import that was killed at once left a store with no games.
                    connection.close()
                    connection = sqlite3.connect(":memory:", isolation_level=None)
                self._create_tables(connection)
            connection.execute("PRAGMA synchronous = NORMAL")
            connection.execute("PRAGMA cache_size = -65536")
            add_functions(connection)
        except BaseException:
            connection.close()
            raise
        return connection

    def _is_blank(self, connection: sqlite3.Connection) -> bool:
        """Refuses any file but ours, before anything is written to it."""
        application, version, tables = connection.execute(
            "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)"
            " FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if not (application or version or tables):
            return True
        if application != schema.APPLICATION_ID:
            raise self._refusal("it is another program's database, not a game store")
        if version > schema.VERSION:
            cause = f"the store has format version {version}, from a newer Kosumi"
            raise self._refusal(f"{cause}; this one reads up to {schema.VERSION}", "upgrade Kosumi")
        return False

    def _create_tables(self, connection: sqlite3.Connection) -> None:
        connection.execute("PRAGMA journal_mode = WAL")
        marks = f"PRAGMA application_id = {schema.APPLICATION_ID};"
        marks += f"PRAGMA user_version = {schema.VERSION};"
        try:
            connection.executescript(f"BEGIN IMMEDIATE; {schema.TABLES} {marks} COMMIT;")
        except sqlite3.OperationalError:
            connection.rollback()
            if self._is_blank(connection):  # Otherwise another process has just made them.
                raise

    def _refusal(self, cause: str, hint: str = "") -> KosumiError:
        return error(Code.BAD_STORE, self.path, cause, hint)

    def _failure(self, problem: BaseException) -> KosumiError:
        if isinstance(problem, KosumiError):
            return problem
        name = getattr(problem, "sqlite_errorname", "")
        if name.startswith(_DAMAGED) or isinstance(problem, zlib.error):
            return self._refusal(f"it is not a game store, or is damaged: {problem}")
        cause = f"cannot use the store: {getattr(problem, 'strerror', None) or problem}"
        is_full = name.startswith(("SQLITE_FULL", "SQLITE_IOERR"))
        hint = "what it held is safe; make room on the disk, and run the command again"
        return self._refusal(cause, hint if is_full else "")
