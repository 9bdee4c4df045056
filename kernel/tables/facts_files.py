"""Soufflé's IO directives, and facts files: one tuple a line, with tabs between the columns."""

import csv
import io
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from kosumi.base.codes import Code
from kosumi.base.errors import Place, did_you_mean, error
from kosumi.base.files import decode, read_text
from kosumi.base.jit import Array
from kosumi.base.limits import Limits
from kosumi.kernel.logic.check.functors import INTEGER_RANGES
from kosumi.kernel.logic.check.rules import Relation, Row
from kosumi.kernel.logic.syntax.tree import FLOAT, NUMBER, SYMBOL, UNSIGNED, Directive, Value
from kosumi.kernel.logic.vm.values import DTYPES, Values
from kosumi.kernel.tables.given import encode_given
from kosumi.kernel.tables.sqlite_tables import is_database

_OPTIONS = ("IO", "filename", "dbname", "delimiter", "headers", "columns", "rfc4180")
_LINES_IN_A_BLOCK = 2**16


def check_options(directive: Directive, relation: Relation) -> None:
    options, place = directive.options, directive.place
    stream = "stdin" if directive.kind == "input" else "stdout"
    if options.get("IO", "file") not in ("file", "sqlite", stream):
        raise error(
            Code.BAD_DIRECTIVE,
            place,
            f"IO={options['IO']} is not supported",
            f"use file, sqlite or {stream}",
        )
    if is_sqlite(directive) and not options.keys() & {"dbname", "filename"}:
        raise error(
            Code.BAD_DIRECTIVE,
            place,
            "IO=sqlite needs the name of the database",
            'add dbname="facts.db"',
        )
    for name in options.keys() - set(_OPTIONS):
        raise error(
            Code.BAD_DIRECTIVE, place, f"unknown option '{name}'", did_you_mean(name, _OPTIONS)
        )
    if not delimiter_of(directive) or (
        is_set(directive, "rfc4180") and len(delimiter_of(directive)) > 1
    ):
        raise error(
            Code.BAD_DIRECTIVE,
            place,
            "the delimiter cannot be empty, nor longer than one character in CSV",
        )
    if "columns" in options:
        columns = options["columns"].split(":")
        if len(columns) != len(relation.types) or not all(
            re.fullmatch("[0-9]{1,6}", c) for c in columns
        ):
            raise error(
                Code.MISSING_COLUMN,
                place,
                f"'columns' needs {len(relation.types)} numbers, as in \"2:0\"",
            )


def is_set(directive: Directive, option: str) -> bool:
    return directive.options.get(option) == "true"


def delimiter_of(directive: Directive) -> str:
    return directive.options.get("delimiter", "," if is_set(directive, "rfc4180") else "\t")


def is_sqlite(directive: Directive) -> bool:
    return directive.options.get("IO") == "sqlite"


def path_of(directive: Directive, folder: Path) -> Path | None:
    """None stands for standard input or output."""
    if directive.options.get("IO", "file") not in ("file", "sqlite"):
        return None
    if is_sqlite(directive) and "dbname" in directive.options:
        return folder / directive.options["dbname"]
    suffix = ".facts" if directive.kind == "input" else ".csv"
    return folder / directive.options.get("filename", directive.relation + suffix)


def read_facts(
    directive: Directive, relation: Relation, folder: Path, values: Values, limits: Limits
) -> Array:
    path = path_of(directive, folder)
    if path and is_sqlite(directive):
        if not is_database(path):
            raise error(
                Code.CANNOT_READ, directive.place, f"cannot read '{path}' as an SQLite database"
            )
        return encode_given(relation, path, values)
    text = read_text(path, limits, directive.place) if path else decode(sys.stdin.buffer.read())
    if relation.types and not directive.options.keys() & {"columns", "rfc4180"}:
        lines = text.removesuffix("\n").split("\n")[is_set(directive, "headers") :] if text else []
        with suppress(ValueError, OverflowError):
            blocks = [
                _plain_rows(lines[at : at + _LINES_IN_A_BLOCK], relation, directive, values)
                for at in range(0, len(lines), _LINES_IN_A_BLOCK)
            ]
            return np.concatenate(blocks)
    return values.encode_rows(relation.types, _rows(text, relation, directive, path))


def _plain_rows(
    lines: list[str], relation: Relation, directive: Directive, values: Values
) -> Array:
    """The quick way, a column at a time. Whatever it raises for, `_rows` reads or names."""
    delimiter, width = delimiter_of(directive), len(relation.types)
    if len(delimiter) > 1 or {line.count(delimiter) for line in lines} != {width - 1}:
        raise ValueError
    cells = delimiter.join(lines).split(delimiter)
    columns: list[list[str] | Array] = []
    for i, type_ in enumerate(relation.types):
        column = cells[i::width]
        if type_ == SYMBOL:
            columns.append(column)
            continue
        numbers = np.array([*map(float if type_ == FLOAT else int, column)], DTYPES[type_])
        is_degree = i == relation.key_width
        if "_" in "".join(column) or (is_degree and not ((numbers >= 0) & (numbers <= 1)).all()):
            raise ValueError
        columns.append(numbers)
    return values.encode(relation.types, columns, len(lines))


def _rows(text: str, relation: Relation, directive: Directive, path: Path | None) -> list[Row]:
    picked = directive.options.get("columns")
    columns = [*map(int, picked.split(":"))] if picked else range(len(relation.types))
    readers = [_READERS[type_] for type_ in relation.types]
    if relation.graded:
        readers[-1] = _degree
    keeps_blank = relation.types in ((), (SYMBOL,))
    pairs = list(zip(readers, columns, strict=True))
    rows = []
    for line, cells in _cells(text, directive, str(path or "<stdin>")):
        if (
            keeps_blank
            or (len(cells) > 1 and set(relation.types) == {SYMBOL})
            or "".join(cells).strip()
        ):
            try:
                rows.append(tuple([read(cells[column]) for read, column in pairs]))
            except (ValueError, IndexError):
                place = Place(str(path or "<stdin>"), line, 1, text.split("\n")[line - 1])
                _raise_for_row(relation, cells, pairs, place, delimiter_of(directive))
    return rows


def _cells(text: str, directive: Directive, file: str) -> Iterator[tuple[int, list[str]]]:
    delimiter, first = delimiter_of(directive), 1 + is_set(directive, "headers")
    if not is_set(directive, "rfc4180"):
        lines = text.removesuffix("\n").split("\n") if text else []
        yield from enumerate((line.split(delimiter) for line in lines[first - 1 :]), first)
        return
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, strict=True)
    try:
        for number, cells in enumerate(reader, 1):
            if number >= first:
                yield reader.line_num, cells or [""]
    except csv.Error as problem:
        raise error(
            Code.MALFORMED_FILE, Place(file, reader.line_num), f"not valid CSV: {problem}"
        ) from None


def _raise_for_row(
    relation: Relation,
    cells: list[str],
    pairs: Sequence[tuple["_Reader", int]],
    place: Place,
    delimiter: str,
) -> None:
    needed = max(column for _, column in pairs) + 1
    if len(cells) < needed:
        cause = f"'{relation.name}' needs {needed} columns, and this line has {len(cells)}"
        separator = "tabs" if delimiter == "\t" else repr(delimiter)
        raise error(Code.MISSING_COLUMN, place, cause, f"columns are separated by {separator}")
    for name, type_, (read, column) in zip(relation.columns, relation.types, pairs, strict=True):
        try:
            read(cells[column])
        except ValueError:
            offset = sum(len(cell) + len(delimiter) for cell in cells[:column])
            wanted = "degree from 0 to 1" if read is _degree else type_
            cause = f"column {column + 1} ({name}) needs a {wanted}, not {cells[column][:40]!r}"
            is_heading = place.line == 1 and cells[column][:1].isalpha()
            hint = "a header needs the option headers=true" * is_heading
            hint += "quoted cells need the option rfc4180=true" * cells[column].startswith('"')
            raise error(
                Code.BAD_CELL,
                Place(place.file, place.line, offset + 1, place.line_text),
                cause,
                hint,
            ) from None


def _integer(cell: str, type_: str, base: int) -> int:
    value = int(cell, base)
    if "_" in cell or value not in INTEGER_RANGES[type_]:
        raise ValueError(cell)
    return value


def _float(cell: str) -> float:
    if "_" in cell:
        raise ValueError(cell)
    return float(cell)


def _degree(cell: str) -> float:
    if not 0 <= _float(cell) <= 1:
        raise ValueError(cell)
    return float(cell)


_Reader = Callable[[str], Value]
_READERS: dict[str, _Reader] = {
    SYMBOL: str,
    NUMBER: lambda cell: _integer(cell, NUMBER, 10),
    UNSIGNED: lambda cell: _integer(cell, UNSIGNED, 0 if cell[:2] in ("0x", "0b") else 10),
    FLOAT: _float,
}
