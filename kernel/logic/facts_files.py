"""Soufflé's facts and output files: one tuple a line, with tabs between the columns."""

import csv
import io
import itertools
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TextIO

from kosumi.kernel.errors import Place, did_you_mean, error
from kosumi.kernel.files import decode, read_text
from kosumi.kernel.limits import Limits
from kosumi.kernel.logic.functors import INTEGER_RANGES
from kosumi.kernel.logic.rules import Relation, Row
from kosumi.kernel.logic.syntax import FLOAT, NUMBER, SYMBOL, UNSIGNED, Directive, Value
from kosumi.kernel.logic.text import show_float

_OPTIONS = ("IO", "filename", "delimiter", "headers", "columns", "rfc4180")


def check_options(directive: Directive, relation: Relation) -> None:
    options, place = directive.options, directive.place
    stream = "stdin" if directive.kind == "input" else "stdout"
    if options.get("IO", "file") not in ("file", stream):
        raise error(place, f"IO={options['IO']} is not supported", f"use file or {stream}")
    for name in options.keys() - set(_OPTIONS):
        raise error(place, f"unknown option '{name}'", did_you_mean(name, _OPTIONS))
    if not _delimiter(directive) or (
        _is_set(directive, "rfc4180") and len(_delimiter(directive)) > 1
    ):
        raise error(place, "the delimiter cannot be empty, nor longer than one character in CSV")
    if "columns" in options:
        columns = options["columns"].split(":")
        if len(columns) != len(relation.types) or not all(
            re.fullmatch("[0-9]{1,6}", c) for c in columns
        ):
            raise error(place, f"'columns' needs {len(relation.types)} numbers, as in \"2:0\"")


def _is_set(directive: Directive, option: str) -> bool:
    return directive.options.get(option) == "true"


def _delimiter(directive: Directive) -> str:
    return directive.options.get("delimiter", "," if _is_set(directive, "rfc4180") else "\t")


def path_of(directive: Directive, folder: Path) -> Path | None:
    """None stands for standard input or output."""
    if directive.options.get("IO", "file") != "file":
        return None
    suffix = ".facts" if directive.kind == "input" else ".csv"
    return folder / directive.options.get("filename", directive.relation + suffix)


def read_facts(directive: Directive, relation: Relation, folder: Path, limits: Limits) -> list[Row]:
    path = path_of(directive, folder)
    text = read_text(path, limits, directive.place) if path else decode(sys.stdin.buffer.read())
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
                _raise_for_row(relation, cells, pairs, place, _delimiter(directive))
    return rows


def _cells(text: str, directive: Directive, file: str) -> Iterator[tuple[int, list[str]]]:
    delimiter, first = _delimiter(directive), 1 + _is_set(directive, "headers")
    if not _is_set(directive, "rfc4180"):
        lines = text.removesuffix("\n").split("\n") if text else []
        yield from enumerate((line.split(delimiter) for line in lines[first - 1 :]), first)
        return
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, strict=True)
    try:
        for number, cells in enumerate(reader, 1):
            if number >= first:
                yield reader.line_num, cells or [""]
    except csv.Error as problem:
        raise error(Place(file, reader.line_num), f"not valid CSV: {problem}") from None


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
        raise error(place, cause, f"columns are separated by {separator}")
    for name, type_, (read, column) in zip(relation.columns, relation.types, pairs, strict=True):
        try:
            read(cells[column])
        except ValueError:
            offset = sum(len(cell) + len(delimiter) for cell in cells[:column])
            wanted = "degree from 0 to 1" if read is _degree else type_
            cause = f"column {column + 1} ({name}) needs a {wanted}, not {cells[column][:40]!r}"
            hint = "a header needs the option headers=true" if place.line == 1 else ""
            raise error(
                Place(place.file, place.line, offset + 1, place.line_text), cause, hint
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


def write_facts(
    directive: Directive, relation: Relation, rows: Iterable[Row], file: TextIO
) -> None:
    lines: Iterable[Sequence[str]] = (
        [show_float(v) if isinstance(v, float) else str(v) for v in row] or ["()"] for row in rows
    )
    if _is_set(directive, "headers"):
        lines = itertools.chain([relation.columns], lines)
    if _is_set(directive, "rfc4180"):
        csv.writer(file, delimiter=_delimiter(directive), lineterminator="\n").writerows(lines)
    else:
        file.writelines(_delimiter(directive).join(cells) + "\n" for cells in lines)
