"""The one table reader. Every kind of source gives blocks of the wanted columns, checked.

A new kind of source needs only to find its header and cells: `headers` matches the columns and
`cells` gives them their types. `docs/tables.md` has the rules that all of them follow.
"""

import gzip
import os
import sys
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import KW_ONLY, dataclass, field, replace
from io import BufferedReader, BytesIO
from math import inf, nan
from pathlib import Path
from typing import IO, Any, NamedTuple, cast

import numpy as np

from kosumi.base.codes import Code
from kosumi.base.errors import Place, did_you_mean, error
from kosumi.base.files import check_access, is_database, opened, too_large
from kosumi.base.jit import Array
from kosumi.base.limits import Limits
from kosumi.base.text import decode_stream
from kosumi.kernel.logic.check import io_options as io
from kosumi.kernel.logic.check.column_types import nullable
from kosumi.kernel.logic.check.io_options import Dialect
from kosumi.kernel.logic.check.rules import Relation
from kosumi.kernel.logic.syntax.tree import FLOAT, Directive
from kosumi.kernel.logic.vm.symbols import Symbols
from kosumi.kernel.tables.blocks import Block, Column, OpenTable
from kosumi.kernel.tables.delimited import DelimitedText
from kosumi.kernel.tables.objects import open_object

_ANY_SIZE = Limits(max_file_mb=inf)
_NAMED_FILE = Dialect()
_GZIP = b"\x1f\x8b"
_BY_FIRST_BYTES = {b"PK\3\4": io.XLSX, b"\xd0\xcf\x11\xe0": io.XLSX, b"PAR1\x15": io.PARQUET}


@dataclass(frozen=True)
class Table:
    """Any source of rows, with the options that `.input` would give it.

    The source may also be a file's bytes, which errors then call by `name`. `headers` maps a
    column's name to its heading.
    """

    source: Any
    _: KW_ONLY
    name: str = "<table>"
    sheet: str | None = None
    headers: Mapping[str, str] = field(default_factory=dict)
    dates: str | None = None
    zone: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    verbatim: bool = False


class Numbers(NamedTuple):
    """numbers[row, column], and the line that each row ends on."""

    numbers: Array
    lines: Sequence[int]


def columns_of(
    relation: Relation, directive: Directive | None = None, symbols: Symbols | None = None
) -> list[Column]:
    options = directive.options if directive else {}
    dates, zone = options.get("dates", ""), options.get("zone", "")
    headings = io.headings(directive, relation) if directive else relation.columns
    return [
        Column(
            name,
            type_,
            is_degree=relation.graded and i == relation.key_width,
            heading=headings[i] * (headings[i] != name),
            dates=dates,
            zone=zone,
            symbols=symbols,
        )
        for i, (name, type_) in enumerate(zip(relation.columns, relation.types, strict=True))
    ]


def header_of(source: Any, limits: Limits = _ANY_SIZE) -> list[str]:
    with open_table(source, "", [], limits) as table:
        return list(table.header)


def read_numbers(path: Path, names: Sequence[str], allow_blank: bool = False) -> Iterator[Numbers]:
    """Columns of finite numbers, a block of rows at a time. A blank cell gives NaN."""
    type_ = nullable(FLOAT) if allow_blank else FLOAT
    columns = [Column(name, type_, is_finite=True) for name in names]
    for block in read_table(path, path.stem, columns, _ANY_SIZE):
        filled = [one.filled(nan) if hasattr(one, "filled") else one for one in block.cells]
        yield Numbers(np.column_stack([np.asarray(one, float) for one in filled]), block.lines)


def read_table(
    source: Any,
    name: str,
    columns: Sequence[Column],
    limits: Limits,
    dialect: Dialect = _NAMED_FILE,
    named_at: Place | None = None,
) -> Iterator[Block]:
    """The rows of the table called `name`, from a path, a `Table` or one of Python's objects."""
    with open_table(source, name, columns, limits, dialect, named_at) as table:
        yield from table.blocks()


@contextmanager
def open_table(
    source: Any,
    name: str,
    columns: Sequence[Column],
    limits: Limits = _ANY_SIZE,
    dialect: Dialect = _NAMED_FILE,
    named_at: Place | None = None,
) -> Iterator[OpenTable]:
    """`named_at` is the directive that asks for the table. `sys.stdin` is a source too."""
    place, file = Place(f"facts for '{name}'"), "<stdin>"
    if isinstance(source, Table):
        columns, dialect = _with_options(source, columns, dialect, place)
        source, file = source.source, source.name
    if isinstance(source, str | os.PathLike):
        check_access(path := Path(source), named_at)
        if is_database(path):
            from kosumi.kernel.tables.sqlite_tables import selected

            with selected(path, name) as cursor:
                yield open_object(cursor, columns, Place(f"{path}, table '{name}'"))
            return
        if dialect.format == io.SQLITE:
            cause = f"cannot read '{path}' as an SQLite database"
            raise error(Code.CANNOT_READ, named_at or path, cause)
        opening, file = opened(path, named_at), str(path)
    elif isinstance(source, bytes) or source is sys.stdin:
        opening = nullcontext(BytesIO(source) if isinstance(source, bytes) else source.buffer)  # type: ignore[assignment]
    else:
        yield open_object(source, columns, place)
        return
    with opening as stream:
        try:
            yield _open_file(stream, file, name, columns, limits, dialect, named_at)
        except (gzip.BadGzipFile, zlib.error, EOFError) as problem:
            raise error(Code.MALFORMED_FILE, file, f"not valid gzip: {problem}") from None


def _with_options(
    table: Table, columns: Sequence[Column], dialect: Dialect, place: Place
) -> tuple[list[Column], Dialect]:
    io.check_spellings(vars(table), place)
    names = [column.name for column in columns]
    for name in table.headers.keys() - names if names else ():
        hint = did_you_mean(name, names) or "`headers` maps a column's name to its heading"
        raise error(Code.UNKNOWN_NAME, place, f"there is no column '{name}'", hint)
    columns = [
        one._replace(
            heading=table.headers.get(one.name, one.heading),
            dates=table.dates or one.dates,
            zone=table.zone or one.zone,
        )
        for one in columns
    ]
    given: dict[str, Any] = {key: getattr(table, key) for key in ("sheet", "encoding", "delimiter")}
    given = {key: value for key, value in given.items() if value}
    return columns, replace(dialect, is_verbatim=table.verbatim, **given)


def _open_file(
    raw: IO[bytes],
    file: str,
    name: str,
    columns: Sequence[Column],
    limits: Limits,
    dialect: Dialect,
    named_at: Place | None,
) -> OpenTable:
    def within_limit(pieces: Iterable[Any]) -> Iterator[Any]:
        size = 0
        for piece in pieces:
            if (size := size + len(piece)) > limits.max_file_mb * 2**20:
                raise too_large(file, limits, named_at)
            yield piece

    stream: Any = raw if hasattr(raw, "peek") else BufferedReader(cast(Any, raw))
    start = stream.peek(5)[:5]
    shown = [kind for first, kind in _BY_FIRST_BYTES.items() if start.startswith(first)]
    format_ = shown[0] if shown else dialect.format or io.format_named(file)
    if format_ in (io.XLSX, io.ODS, io.PARQUET):
        from kosumi.kernel.tables import arrow_tables, workbooks

        if format_ == io.PARQUET and stream.seekable():
            if stream.seek(0, os.SEEK_END) > limits.max_file_mb * 2**20:
                raise too_large(file, limits, named_at)
            return arrow_tables.open_parquet(stream, columns, Place(file))
        data = b"".join(within_limit(iter(lambda: stream.read(2**20), b"")))
        if format_ == io.PARQUET:
            return arrow_tables.open_parquet(BytesIO(data), columns, Place(file))
        return workbooks.open_sheet(data, file, name, columns, dialect, limits)
    stream = gzip.GzipFile(fileobj=stream) if start.startswith(_GZIP) else stream
    pieces = within_limit(decode_stream(stream, file, dialect.encoding))
    if format_ in (io.JSON, io.JSON_LINES):
        from kosumi.kernel.tables.json_tables import open_json

        return open_json(pieces, file, name, columns, format_ == io.JSON_LINES)
    text = DelimitedText(pieces, file, columns, dialect)
    return OpenTable(text.header, text.blocks, text.header_line)
