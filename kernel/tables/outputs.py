"""Carrying out a program's `.output` and `.printsize` directives."""

import csv
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import Any, TextIO

from kosumi.base.files import replacing
from kosumi.kernel.logic.check.printing import show_float
from kosumi.kernel.logic.syntax.tree import FLOAT, Directive, Value
from kosumi.kernel.result import Result
from kosumi.kernel.tables.facts_files import delimiter_of, is_set, is_sqlite, path_of

_ROWS_IN_A_BLOCK = 2**15
_MOST_ROWS_SORTED = 500_000  # Sorting takes longer than deriving, and Ctrl-C cannot stop it.


def write_outputs(result: Result, folder: Path | None) -> None:
    """With no folder, print them. No file is replaced until all have been written."""
    with ExitStack() as finished:
        written: set[Path] = set()
        databases: dict[Path, list[str]] = {}
        for directive in result._checked.directives:
            name, path = directive.relation, folder and path_of(directive, folder)
            if directive.kind == "printsize":
                print(f"{name}\t{len(result._words(name, sort_up_to=0)[2])}")
            elif directive.kind != "output" or path in written:
                continue
            elif path is None:
                print(f"---------------\n{name}\n===============")
                _write(result, directive, sys.stdout)
                print("===============")
            elif is_sqlite(directive):
                databases.setdefault(path, []).append(name)
            else:
                written.add(path)
                partial = finished.enter_context(replacing(path))
                with partial.open(
                    "w", encoding="utf-8", errors="surrogateescape", newline=""
                ) as file:
                    _write(result, directive, file)
        for path, names in databases.items():
            result.to_sqlite(names, path)


def _write(result: Result, directive: Directive, file: TextIO) -> None:
    delimiter, header = delimiter_of(directive), result._relation(directive.relation).columns
    width = len(header) or 1
    line = delimiter.replace("%", "%%").join(["%s"] * width) + "\n"
    blocks = _cells(result, directive.relation)
    for cells in chain([header or ["()"]], blocks) if is_set(directive, "headers") else blocks:
        if is_set(directive, "rfc4180"):
            rows = zip(*[iter(cells)] * width, strict=True)
            csv.writer(file, delimiter=delimiter, lineterminator="\n").writerows(rows)
        else:
            file.write(line * (len(cells) // width) % tuple(cells))


def _cells(result: Result, name: str) -> Iterator[list[Value]]:
    """The cells of a block of rows at a time, row after row."""
    relation, values, words = result._words(name, _MOST_ROWS_SORTED)
    width = len(relation.types)
    for start in range(0, len(words), _ROWS_IN_A_BLOCK):
        block = words[start : start + _ROWS_IN_A_BLOCK]
        cells: list[Value] = ["()"] * (len(block) * (width or 1))
        for i, column in enumerate(values.columns(relation.types, block)):
            plain: list[Any] = column if isinstance(column, list) else column.tolist()
            cells[i::width] = map(show_float, plain) if relation.types[i] == FLOAT else plain
        yield cells
