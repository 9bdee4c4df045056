"""Relations as tables of an SQLite database."""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

from kosumi.base.codes import Code
from kosumi.base.errors import error
from kosumi.base.files import check_access, current_run
from kosumi.kernel.logic.check.column_types import present
from kosumi.kernel.logic.check.rules import Relation, Row
from kosumi.kernel.logic.check.spelling import write_value
from kosumi.kernel.logic.syntax.tree import FLOAT, NUMBER, SYMBOL, UNSIGNED

_COLUMN_TYPES = {SYMBOL: "TEXT", NUMBER: "INTEGER", UNSIGNED: "INTEGER", FLOAT: "REAL"}
_OUR_MARK = "/* a relation */"  # SQLite keeps a comment with the table's definition.


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


@contextmanager
def selected(path: Path, name: str) -> Iterator[sqlite3.Cursor]:
    """A cursor on a table or a view. The run notes each table behind it as read."""
    check_access(path)
    run = current_run()

    def note(action: int, table: str | None, *_: object) -> int:
        if action == sqlite3.SQLITE_READ and table:
            run.note_read(path, table)
        return sqlite3.SQLITE_OK

    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as database:
            database.set_authorizer(note)
            run.note_read(path, name)
            yield database.execute(f"SELECT * FROM {_quoted(name)}")
    except sqlite3.Error as problem:
        raise error(Code.CANNOT_READ, path, f"cannot read the table '{name}': {problem}") from None


@contextmanager
def replacing_tables(path: Path, tables: Mapping[Relation, Iterable[Row]]) -> Iterator[None]:
    """Replaces the tables of these names if the block ends without error. Other tables stay."""
    check_access(path, to_write=True)
    is_new, run = not path.exists(), current_run()
    if run.has_written(path):
        raise error(Code.WOULD_OVERWRITE, path, "two outputs would go to this file")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path, isolation_level=None)) as database:
            database.execute("BEGIN IMMEDIATE")
            for relation, rows in tables.items():
                _drop(database, path, relation.name)
                _create(database, relation, rows)
            yield
            database.execute("COMMIT")
    except BaseException as problem:
        if is_new and path.is_file():
            path.unlink()
        if isinstance(problem, sqlite3.Error | OSError | OverflowError | UnicodeError):
            raise error(Code.CANNOT_WRITE, path, f"cannot write the tables: {problem}") from None
        raise


def _drop(database: sqlite3.Connection, path: Path, name: str) -> None:
    run, query = current_run(), "SELECT type, sql FROM sqlite_master WHERE name = ? COLLATE NOCASE"
    kind, definition = database.execute(query, [name]).fetchone() or ("", _OUR_MARK)
    is_a_store = database.execute("PRAGMA application_id").fetchone()[0] != 0
    if run.has_read(path, name):
        cause = f"the table '{name}' is one of the inputs, and would be overwritten"
    elif run.has_written(path, name):
        cause = f"two outputs would go to the table '{name}': SQLite ignores letter case"
    elif is_a_store and _OUR_MARK not in (definition or ""):
        cause = f"'{name}' is part of this store, and would be overwritten"
    elif kind == "view" and not database.execute(query, [f"_{name}"]).fetchone():
        # Soufflé writes a relation r as a view of the table _r. Any other view is somebody's work.
        cause = f"'{name}' is a view, and would be overwritten"
    else:
        run.note_written(path, name)
        database.execute(f"DROP {'VIEW' if kind == 'view' else 'TABLE'} IF EXISTS {_quoted(name)}")
        return
    raise error(Code.WOULD_OVERWRITE, path, cause, "use another database, or rename the relation")


def _create(database: sqlite3.Connection, relation: Relation, rows: Iterable[Row]) -> None:
    name, pairs = _quoted(relation.name), zip(relation.columns, relation.types, strict=True)
    # A table needs a column, so a relation with none gets one row if it holds.
    columns = [
        f"{_quoted(column)} {_COLUMN_TYPES.get(present(type_), 'TEXT')}" for column, type_ in pairs
    ] or ["holds"]
    database.execute(f"CREATE TABLE {name} ({', '.join(columns)} {_OUR_MARK})")
    # SQLite takes NaN for NULL, which would not read back.
    marks = ["coalesce(?, 'nan')" if type_ == FLOAT else "?" for type_ in relation.types] or ["1"]
    if spelt := {i: t for i, t in enumerate(relation.types) if present(t) not in _COLUMN_TYPES}:
        rows = (
            tuple(
                write_value(x, spelt[i], True) or None if i in spelt else x
                for i, x in enumerate(row)
            )
            for row in rows
        )
    database.executemany(f"INSERT INTO {name} VALUES ({', '.join(marks)})", rows)
