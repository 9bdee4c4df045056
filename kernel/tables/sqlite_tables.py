"""Relations as tables of an SQLite database."""

import sqlite3
from collections.abc import Iterable, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from kosumi.base.codes import Code
from kosumi.base.errors import Place, error
from kosumi.base.files import check_access
from kosumi.kernel.logic.check.rules import Relation, Row
from kosumi.kernel.logic.syntax.tree import FLOAT, NUMBER, SYMBOL, UNSIGNED

_SIGNATURE = b"SQLite format 3\0"
_COLUMN_TYPES = {SYMBOL: "TEXT", NUMBER: "INTEGER", UNSIGNED: "INTEGER", FLOAT: "REAL"}


def is_database(path: Path) -> bool:
    check_access(path)
    try:
        if not path.is_file():  # Reading from a pipe would take its first bytes away.
            return False
        with path.open("rb") as file:
            return file.read(len(_SIGNATURE)) == _SIGNATURE
    except (OSError, ValueError):
        return False


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def read_table(path: Path, name: str) -> tuple[list[str], list[Any]]:
    """The column names and the rows of a table or a view."""
    check_access(path)
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as database:
            cursor = database.execute(f"SELECT * FROM {_quoted(name)}")
            return [column[0] for column in cursor.description], cursor.fetchall()
    except sqlite3.Error as problem:
        raise error(Code.CANNOT_READ, path, f"cannot read the table '{name}': {problem}") from None


def write_tables(path: Path, tables: Mapping[Relation, Iterable[Row]]) -> None:
    """Replace the tables of these names, all or none. The database's other tables stay."""
    check_access(path, to_write=True)
    place, is_new = Place(str(path)), not path.exists()
    if len({relation.name.lower() for relation in tables}) < len(tables):
        raise error(
            Code.WOULD_OVERWRITE,
            place,
            "two relations differ only in letter case, which SQLite ignores",
        )
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path, isolation_level=None)) as database:
            database.execute("BEGIN IMMEDIATE")
            for relation, rows in tables.items():
                _replace_table(database, relation, rows)
            database.execute("COMMIT")
    except BaseException as problem:
        if is_new and path.is_file():
            path.unlink()
        if isinstance(problem, sqlite3.Error | OSError | OverflowError | UnicodeError):
            raise error(Code.CANNOT_WRITE, place, f"cannot write the tables: {problem}") from None
        raise


def _replace_table(database: sqlite3.Connection, relation: Relation, rows: Iterable[Row]) -> None:
    name, pairs = _quoted(relation.name), zip(relation.columns, relation.types, strict=True)
    # A table needs a column, so a relation with none gets one row if it holds.
    columns = [f"{_quoted(column)} {_COLUMN_TYPES[type_]}" for column, type_ in pairs] or ["holds"]
    database.execute(f"DROP TABLE IF EXISTS {name}")
    database.execute(f"CREATE TABLE {name} ({', '.join(columns)})")
    marks = ", ".join("?" * len(columns))
    database.executemany(f"INSERT INTO {name} VALUES ({marks})", (row or (1,) for row in rows))
