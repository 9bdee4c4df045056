"""The one table reader. Every kind of source gives blocks of the wanted columns, checked.

A new kind of source needs only to find its header and cells: `headers` matches the columns and
`cells` gives them their types. `docs/tables.md` has the rules that all of them follow.
"""

import gzip
import os
import sqlite3
import sys
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from io import BufferedReader
from math import inf
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np

from kosumi.base.codes import Code
from kosumi.base.errors import KosumiError, Place, error
from kosumi.base.files import check_access, is_database, opened, too_large
from kosumi.base.jit import Array
from kosumi.base.limits import Limits
from kosumi.base.text import decode_stream
from kosumi.kernel.logic.check.io_options import Dialect
from kosumi.kernel.logic.syntax.tree import SYMBOL
from kosumi.kernel.tables import sqlite_tables
from kosumi.kernel.tables.cells import Block, Column, from_text, from_values
from kosumi.kernel.tables.delimited import DelimitedText
from kosumi.kernel.tables.headers import match_columns

_ANY_SIZE = Limits(max_file_mb=inf)
_NAMED_FILE = Dialect()
_GZIP = b"\x1f\x8b"
_NOT_READ = {b"PK\3\4": "a workbook or a zip archive", b"\xd0\xcf\x11\xe0": "a workbook"}


class Numbers(NamedTuple):
    """numbers[row, column], and the line that each row ends on."""

    numbers: Array
    lines: Sequence[int]


def read_numbers(path: Path, names: Sequence[str], allow_blank: bool = False) -> Iterator[Numbers]:
    """Columns of finite numbers, a block of rows at a time. A blank cell gives NaN."""
    columns = [Column(name, is_finite=True, optional=allow_blank) for name in names]
    with text_table(path, columns) as table:
        for block in table.blocks():
            yield Numbers(np.column_stack(block.cells), block.lines)


@contextmanager
def text_table(
    path: Path | None,
    columns: Sequence[Column],
    dialect: Dialect = _NAMED_FILE,
    limits: Limits = _ANY_SIZE,
    named_at: Place | None = None,
) -> Iterator[DelimitedText]:
    """A file of text, which may be gzipped. None stands for standard input."""
    name = str(path or "<stdin>")

    def within_limit(pieces: Iterable[str]) -> Iterator[str]:
        size = 0
        for piece in pieces:
            if (size := size + len(piece)) > limits.max_file_mb * 2**20:
                raise too_large(name, limits, named_at)
            yield piece

    with opened(path, named_at) if path else nullcontext(sys.stdin.buffer) as raw:
        stream: Any = raw if hasattr(raw, "peek") else BufferedReader(cast(Any, raw))
        start = stream.peek(4)[:4]
        if start in _NOT_READ:
            cause = f"this is {_NOT_READ[start]}, which is not read"
            raise error(Code.UNKNOWN_FORMAT, name, cause, "save the table as CSV")
        try:
            stream = gzip.GzipFile(fileobj=stream) if start.startswith(_GZIP) else stream
            pieces = within_limit(decode_stream(stream, name, dialect.encoding))
            yield DelimitedText(pieces, name, columns, dialect)
        except (gzip.BadGzipFile, zlib.error, EOFError) as problem:
            raise error(Code.MALFORMED_FILE, name, f"not valid gzip: {problem}") from None


def read_table(
    source: Any, name: str, columns: Sequence[Column], limits: Limits
) -> Iterator[Block]:
    """The rows of the table called `name`, from a path or from one of Python's objects."""
    if not isinstance(source, str | os.PathLike):
        yield from _read_object(source, columns, Place(f"facts for '{name}'"))
        return
    check_access(path := Path(source))
    if is_database(path):
        with sqlite_tables.selected(path, name) as cursor:
            yield from _read_object(cursor, columns, Place(f"{path}, table '{name}'"))
    else:
        with text_table(path, columns, limits=limits) as table:
            yield from table.blocks()


def _read_object(source: Any, columns: Sequence[Column], place: Place) -> Iterator[Block]:
    def matching(header: Iterable[object]) -> list[int]:
        names = [column.name for column in columns]
        return match_columns([*map(str, header)], names, place)

    def refusal(row: int, _: int, cause: str, hint: str) -> KosumiError:
        return error(Code.BAD_CELL, place, f"row {row + 1}: {cause}", hint)

    cells: list[Any]
    if isinstance(source, sqlite3.Cursor):
        picked, rows = matching(one[0] for one in source.description or ()), source.fetchall()
        block = Block([[row[i] for row in rows] for i in picked], range(1, len(rows) + 1), refusal)
        yield from_values(_converted(block, columns), columns)
        return
    if hasattr(source, "iloc") and hasattr(source, "columns"):  # A frame; pandas is optional.
        cells = [source.iloc[:, i].to_numpy() for i in matching(source.columns)]
    elif isinstance(source, np.ndarray) and (fields := source.dtype.names):
        cells = [source[fields[i]] for i in matching(fields)]
    elif isinstance(source, np.ndarray) and source.shape[1:] == (len(columns),):
        cells = list(source.T)
    else:
        source = _as_rows(source, len(columns), place)
        cells = list(zip(*source, strict=True)) or [()] * len(columns)
    yield from_values(Block(cells, range(1, len(source) + 1), refusal), columns)


def _converted(block: Block, columns: Sequence[Column]) -> Block:
    """SQLite keeps any value in any column, so a cell of another type is converted as text."""
    converted = list(block.cells)
    for i, (cells, column) in enumerate(zip(block.cells, columns, strict=True)):
        kinds = set(map(type, cells))
        if column.type == SYMBOL and kinds & {int, float}:
            converted[i] = [str(cell) if type(cell) in (int, float) else cell for cell in cells]
        elif column.type != SYMBOL and str in kinds:
            texts = Block([["" if cell is None else str(cell) for cell in cells]], *block[1:])
            converted[i] = next(from_text([texts], [column], ".", {})).cells[0]
    return block._replace(cells=converted)


def _as_rows(source: Any, width: int, place: Place) -> list[Any]:
    if not isinstance(source, Iterable):
        raise error(Code.MISSING_COLUMN, place, "expected a list of rows")
    rows = list(source)
    if set(map(type, rows)) != {tuple}:
        sequences = (tuple, list, np.ndarray, sqlite3.Row)
        rows = [row if isinstance(row, sequences) else (row,) for row in rows]
    if set(map(len, rows)) - {width}:
        number, row = next((n, row) for n, row in enumerate(rows, 1) if len(row) != width)
        cause = f"row {number}: expected {width} values, found {len(row)}"
        raise error(Code.MISSING_COLUMN, place, cause)
    return rows
