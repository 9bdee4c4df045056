"""Carrying out a program's `.output` and `.printsize` directives."""

import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import Any, TextIO

from kosumi.base.codes import Code
from kosumi.base.errors import error
from kosumi.base.files import one_run
from kosumi.base.writing import writing
from kosumi.kernel.logic.check.io_options import Dialect, dialect_of, is_sqlite
from kosumi.kernel.logic.check.printing import show_float
from kosumi.kernel.logic.check.rules import Relation, Row
from kosumi.kernel.logic.syntax.tree import FLOAT, SYMBOL, Directive, Value
from kosumi.kernel.result import Result
from kosumi.kernel.tables.cells import EITHER_WAY
from kosumi.kernel.tables.delimited import TOTAL
from kosumi.kernel.tables.inputs import path_of
from kosumi.kernel.tables.sqlite_tables import replacing_tables

_ROWS_IN_A_BLOCK = 2**15
_PART_OF_A_CHARACTER = re.compile("[\ud800-\udfff]")
_UNSAFE_IN_CSV = rf'["\t\r\n]|^[\s\ufeff]|\s$|^$|^{TOTAL.pattern}'
_MOST_ROWS_SORTED = 500_000  # Sorting takes longer than deriving, and Ctrl-C cannot stop it.


def write_outputs(result: Result, folder: Path | None) -> None:
    """With no folder, print them. No file or table is replaced until all have been written."""
    with one_run(result.files_read), ExitStack() as finished:
        written = set()
        databases: dict[Path, dict[Relation, Iterator[Row]]] = {}
        for directive in result._checked.directives:
            name, path = directive.relation, folder and path_of(directive, folder)
            if directive.kind == "printsize":
                print(f"{name}\t{len(result._words(name, sort_up_to=0)[2])}")
            elif directive.kind != "output" or (name, path, dialect_of(directive)) in written:
                continue
            elif path is None:
                print(f"---------------\n{name}\n===============")
                _write(result, directive, sys.stdout, must_read_back=False)
                print("===============")
            elif is_sqlite(directive):
                tables = databases.setdefault(path.resolve(), {})
                tables[result._relation(name)] = result._rows(name)
            else:
                written.add((name, path, dialect_of(directive)))
                file = finished.enter_context(writing(path))
                _write(result, directive, file, must_read_back=True)
                file.close()
        for path, tables in databases.items():
            finished.enter_context(replacing_tables(path, tables))


def _write(result: Result, directive: Directive, file: TextIO, must_read_back: bool) -> None:
    relation, dialect = result._relation(directive.relation), dialect_of(directive)
    delimiter, width = dialect.usual_delimiter, len(relation.types) or 1
    line = delimiter.replace("%", "%%").join(["%s"] * width) + "\n"
    header: list[list[Any]] = [[*relation.columns] or ["()"]] if dialect.has_header else []
    for cells in chain(header, _cells(result, relation, dialect)):
        text = line * (len(cells) // width) % tuple(cells)
        if must_read_back and not _reads_back(text, len(cells), width, dialect):
            rows = (line % tuple(cells[at : at + width]) for at in range(0, len(cells), width))
            row = next(row for row in rows if not _reads_back(row, width, width, dialect))
            cause = f"a row of '{relation.name}' would not read back: {row[:-1]!r:.80}"
            hint = "a symbol with a delimiter or a line end needs rfc4180=true"
            if _PART_OF_A_CHARACTER.search(row):
                hint = "a symbol holds part of a character: substr counts bytes"
            raise error(Code.CANNOT_WRITE, directive.place, cause, hint)
        file.write(text)


def _reads_back(text: str, cells: int, width: int, dialect: Dialect) -> bool:
    rows, delimiter = cells // width, dialect.usual_delimiter
    if not text.isascii() and _PART_OF_A_CHARACTER.search(text):
        return False
    # A long delimiter may overlap the end of a cell, and a byte order mark would be dropped.
    overlapping = len(delimiter) > 1 and re.findall(f"(?={re.escape(delimiter)})", text)
    delimiters = len(overlapping) if overlapping else text.count(delimiter)
    counts = (text.count("\n"), delimiters, "\r" in text or text.startswith("\ufeff"))
    return "\0" not in text if dialect.quotes_cells else counts == (rows, cells - rows, False)


def _cells(result: Result, relation: Relation, dialect: Dialect) -> Iterator[list[Value]]:
    """The cells of a block of rows at a time, row after row."""
    _, values, words = result._words(relation.name, _MOST_ROWS_SORTED)
    width, delimiter, quotes = len(relation.types), dialect.usual_delimiter, dialect.quotes_cells
    needs_quotes = re.compile(f"{re.escape(delimiter)}|{_UNSAFE_IN_CSV}").search
    for start in range(0, len(words), _ROWS_IN_A_BLOCK):
        block = words[start : start + _ROWS_IN_A_BLOCK]
        cells: list[Value] = ["()"] * (len(block) * (width or 1))
        for i, column in enumerate(values.columns(relation.types, block)):
            plain: list[Any] = column if isinstance(column, list) else column.tolist()
            if relation.types[i] == FLOAT:
                plain = [*map(show_float, plain)]
                if quotes and delimiter == ";":  # There, 1.234 could be a thousand and more.
                    plain = [f"{x}0" if EITHER_WAY.fullmatch(x) else x for x in plain]
            if quotes and relation.types[i] == SYMBOL:
                plain = ['"' + x.replace('"', '""') + '"' if needs_quotes(x) else x for x in plain]
            cells[i::width] = plain
        yield cells
