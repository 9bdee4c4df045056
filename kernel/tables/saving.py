"""The one table writer: a relation to a file of any format, or to standard output."""

import gzip
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from importlib import import_module
from itertools import chain
from pathlib import Path
from typing import Any

from kosumi.base.codes import Code
from kosumi.base.errors import KosumiError, Place, error
from kosumi.base.files import real_path
from kosumi.base.writing import replacing, write_steadily
from kosumi.kernel.logic.check import io_options as io
from kosumi.kernel.logic.check.rules import Row
from kosumi.kernel.logic.syntax.tree import Directive
from kosumi.kernel.logic.vm.sorted_rows import in_order, sorted_blocks
from kosumi.kernel.tables.text_outputs import Stored, as_json, delimited, header


def rows_of(stored: Stored) -> Iterator[Row]:
    """In order, and decoded only as far as they are taken."""
    relation, values, words = stored
    for block in sorted_blocks(values, relation.types, words):
        yield from values.decode(relation.types, block())


def columns_in_order(stored: Stored) -> list[Any]:
    relation, values, words = stored
    return values.columns(relation.types, in_order(values, relation.types, words))


def save(outputs: Iterable[tuple[Stored, Directive, Path]]) -> None:
    """Each directive has an output's options. Nothing is replaced until all have been written."""
    done: set[object] = set()
    shared: dict[tuple[Path, str], dict[str, tuple[Stored, Directive]]] = {}
    with ExitStack() as finishing:
        for stored, directive, path in outputs:
            dialect = io.dialect_of(directive)
            if (key := (directive.relation, io.name_of(directive), path, dialect)) in done:
                continue
            done.add(key)
            if not stored.relation.types and dialect.format in (io.PARQUET, io.XLSX, io.ODS):
                cause = f"'{directive.relation}' has no columns, which this format needs"
                raise error(Code.CANNOT_WRITE, directive.place, cause)
            if dialect.format not in (io.SQLITE, io.XLSX, io.ODS):
                _write(stored, directive, path, finishing.enter_context(replacing(path)))
                continue
            tables = shared.setdefault((real_path(path), dialect.format), {})
            if (name := dialect.sheet or io.name_of(directive)) in tables:
                raise error(Code.WOULD_OVERWRITE, path, f"two outputs would go to '{name}'")
            tables[name] = stored, directive
        # A database comes last, so that it commits first, and a failure there replaces no file.
        for path, format_ in sorted(shared, key=lambda key: key[1] == io.SQLITE):
            _write_shared(path, format_, shared[path, format_], finishing)


def _write(stored: Stored, directive: Directive, path: Path, partial: Path) -> None:
    dialect = io.dialect_of(directive)
    with _refusing(directive.place), partial.open("ab") as file:
        if dialect.format == io.PARQUET:
            from kosumi.kernel.tables.arrow_tables import arrow_table

            names, columns = io.headings(directive, stored.relation), columns_in_order(stored)
            table = arrow_table(names, stored.relation.types, columns, directive.place)
            import_module("pyarrow.parquet").write_table(table, file)
        elif io.is_set(directive, "compress") or path.suffix == ".gz":
            with gzip.GzipFile("", "wb", 6, file, mtime=0) as packed:
                packed.writelines(_text(stored, directive, dialect))
        else:
            write_steadily(file, _text(stored, directive, dialect))


def _write_shared(
    path: Path, format_: str, tables: dict[str, tuple[Stored, Directive]], finishing: ExitStack
) -> None:
    with _refusing(Place(str(path))):
        if format_ == io.SQLITE:
            from kosumi.kernel.tables.sqlite_tables import replacing_tables

            named = {
                replace(one.relation, name=name): rows_of(one) for name, (one, _) in tables.items()
            }
            finishing.enter_context(replacing_tables(path, named))
            return
        from kosumi.kernel.tables.workbooks import write_ods, write_xlsx

        sheets = {
            name: (io.headings(directive, stored.relation), rows_of(stored))
            for name, (stored, directive) in tables.items()
        }
        write = write_xlsx if format_ == io.XLSX else write_ods
        write(finishing.enter_context(replacing(path)), sheets)


@contextmanager
def _refusing(place: Place) -> Iterator[None]:
    """Writers raise ValueError, with a cause and perhaps a hint, for what a format cannot hold."""
    try:
        yield
    except KosumiError:
        raise
    except UnicodeError:
        cause, hint = "a symbol holds part of a character", "substr counts bytes"
        raise error(Code.CANNOT_WRITE, place, cause, hint) from None
    except ValueError as problem:
        raise error(Code.CANNOT_WRITE, place, *map(str, problem.args[:2])) from None


def _text(
    stored: Stored, directive: Directive, dialect: io.Dialect
) -> Iterable[bytes | memoryview]:
    if dialect.format in (io.JSON, io.JSON_LINES):
        is_souffles = directive.options.get("IO", "").startswith("json")
        layout = directive.options.get("format", "list" if is_souffles else "object")
        names = io.headings(directive, stored.relation)
        stored = stored._replace(relation=replace(stored.relation, columns=names))
        return as_json(stored, layout == "object", dialect.format == io.JSON_LINES)
    return chain([_header(stored, directive, dialect).encode()], delimited(stored, dialect))


def _header(stored: Stored, directive: Directive, dialect: io.Dialect) -> str:
    if not dialect.has_header:
        return ""
    return (
        directive.options.get(
            "attributeNames", header(io.headings(directive, stored.relation), dialect)
        )
        + "\n"
    )


def shown(stored: Stored, directive: Directive) -> Iterator[str]:
    """What is printed: JSON if the IO says so, and else the rows between Soufflé's rules."""
    dialect, is_json = io.dialect_of(directive), directive.options.get("IO") == "json"
    with _refusing(directive.place):
        if is_json:
            yield from (str(piece, "utf-8") for piece in _text(stored, directive, dialect))
            return
        yield f"---------------\n{io.name_of(directive)}\n{_header(stored, directive, dialect)}"
        yield "===============\n"
        yield from (str(piece, "utf-8") for piece in delimited(stored, dialect, False))
        yield "===============\n"
