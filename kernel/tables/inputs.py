"""Gathering a run's given rows: those written in the rules, those from Python, and `.input`s."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np

from kosumi.base.codes import Code
from kosumi.base.errors import Place, did_you_mean, error
from kosumi.base.files import check_access, is_database
from kosumi.base.jit import Array
from kosumi.base.limits import Limits
from kosumi.base.slips import warn
from kosumi.kernel.logic.check.io_options import dialect_of, is_sqlite
from kosumi.kernel.logic.check.loading import Checked
from kosumi.kernel.logic.check.rules import Atom, Relation, Test, nested
from kosumi.kernel.logic.syntax.tree import SYMBOL, Constant, Directive
from kosumi.kernel.logic.vm.values import Values
from kosumi.kernel.tables.cells import Block, Column
from kosumi.kernel.tables.reading import read_table, text_table

Facts = Mapping[str, Any]
_STRAY = " \t\r\n\"'"
_LOOKALIKES = re.compile("[\xa0\u200b\u2018\u2019\u201c\u201d\u202f\u3000\ufeff]")
_PLAIN = str.maketrans("\xa0\u202f\u3000\u2018\u2019\u201c\u201d", "   ''\"\"", "\u200b\ufeff")
# For each symbol with odd spaces or quotes, the file and line where it was first read.
_Padded = dict[str, tuple[str, int]]


def path_of(directive: Directive, folder: Path) -> Path | None:
    """None stands for standard input or output."""
    options = directive.options
    if options.get("IO", "file") not in ("file", "sqlite"):
        return None
    suffix = ".facts" if directive.kind == "input" else ".csv"
    return folder / options.get("dbname", options.get("filename", directive.relation + suffix))


class Inputs:
    def __init__(self, file: str, program: Checked, limits: Limits) -> None:
        self._file, self._program, self._limits = file, program, limits
        self._values = Values()
        self._written = {
            relation: self._values.encode_rows(relation.types, list(rows))
            for relation, rows in program.facts.items()
        }

    def initial(
        self, facts: Facts, folder: str | os.PathLike[str] | None, more: Facts | None = None
    ) -> tuple[Values, dict[Relation, Array]]:
        """`facts` take the place of `.input` files, and `more` come beside them."""
        values, program = self._values.copy(), self._program
        padded: _Padded = {}
        parts = [*self.encode(facts, values, padded).items()]
        parts += self.encode(more or {}, values).items()
        for directive in program.directives if folder is not None else ():
            if directive.kind == "input" and directive.relation not in facts:
                relation = program.relations[directive.relation]
                path = path_of(directive, Path(folder or ""))
                blocks = self._read(directive, relation, path)
                rows = _encoded(blocks, relation, values, str(path or "<stdin>"), padded)
                parts.append((program.links.get(relation, relation), rows))
        if padded:
            self._warn_of_near_misses(padded, values)
        given = dict(self._written)
        for relation, rows in parts:
            given[relation] = np.concatenate([given[relation], rows]) if relation in given else rows
        return values, given

    def encode(
        self, facts: Facts, values: Values, padded: _Padded | None = None
    ) -> dict[Relation, Array]:
        program, encoded = self._program, {}
        if not isinstance(facts, Mapping):
            hint = 'write {"edge": [(1, 2)]}'
            raise error(
                Code.BAD_OPTION, self._file, "facts are given by the name of their relation", hint
            )
        for name, rows in facts.items():
            relation = program.relations.get(name)
            if relation is None:
                cause = f"facts were given for '{name}', which is not a declared relation"
                raise error(
                    Code.UNKNOWN_NAME, self._file, cause, did_you_mean(str(name), program.relations)
                )
            if relation.compute or relation in program.inline:
                cause = f"facts were given for '{name}', which is not stored"
                raise error(Code.NOT_STORED, relation.place, cause)
            blocks = read_table(rows, name, _columns(relation), self._limits)
            file = str(rows) if isinstance(rows, str | os.PathLike) else ""
            words = _encoded(blocks, relation, values, file, padded if file else None)
            encoded[program.links.get(relation, relation)] = words
        return encoded

    def _read(self, directive: Directive, relation: Relation, path: Path | None) -> Iterator[Block]:
        columns, place = _columns(relation), directive.place
        if path and is_sqlite(directive):
            check_access(path, place)
            if not is_database(path):
                raise error(Code.CANNOT_READ, place, f"cannot read '{path}' as an SQLite database")
            yield from read_table(path, relation.name, columns, self._limits)
        else:
            with text_table(path, columns, dialect_of(directive), self._limits, place) as table:
                yield from table.blocks()

    def _warn_of_near_misses(self, padded: _Padded, values: Values) -> None:
        """Names the first cell of each file that would join with another symbol if trimmed."""
        known = {*values.symbols, *self._symbols_in_rules()}
        alike: dict[str, str] = {}
        misses: dict[str, list[tuple[int, str, str]]] = {}
        for symbol, (file, line) in padded.items():
            bare = _bare(symbol)
            other = bare if bare in known else alike.setdefault(bare, symbol)
            if bare and other != symbol:
                misses.setdefault(file, []).append((line, symbol, other))
        for file, found in misses.items():
            line, symbol, other = min(found)
            cause = f"{symbol!r} differs from {other!r} only by spaces or quotes, and will not join"
            cause += f"; this file has {len(found) - 1} more of the kind" * (len(found) > 1)
            warn(Place(file, line), cause, "write both alike; CSV needs the option rfc4180=true")

    def _symbols_in_rules(self) -> Iterator[object]:
        for rule in self._program.rules:
            terms = list(rule.head)
            for condition in nested(rule.body):
                if isinstance(condition, Atom):
                    terms += condition.arguments
                elif isinstance(condition, Test):
                    terms += (condition.left, condition.right)
            yield from (term.value for term in terms if isinstance(term, Constant))


def _bare(symbol: str) -> str:
    return (symbol if symbol.isascii() else symbol.translate(_PLAIN)).strip(_STRAY)


def _columns(relation: Relation) -> list[Column]:
    pairs = enumerate(zip(relation.columns, relation.types, strict=True))
    return [Column(name, type_, is_degree=i == relation.key_width) for i, (name, type_) in pairs]


def _encoded(
    blocks: Iterable[Block], relation: Relation, values: Values, file: str, padded: _Padded | None
) -> Array:
    parts = []
    for block in blocks:
        before = len(values.symbols)
        parts.append(values.encode(relation.types, block.cells, len(block.lines)))
        new = values.symbols[before:]
        if padded is not None and (
            [*map(str.strip, new, repeat(_STRAY))] != new or _LOOKALIKES.search("".join(new))
        ):
            for cells, type_ in zip(block.cells, relation.types, strict=True):
                for cell, line in zip(cells, block.lines, strict=True) if type_ == SYMBOL else ():
                    if _bare(cell) != cell:
                        padded.setdefault(cell, (file, line))
    if len(parts) == 1:
        return parts[0]
    return np.concatenate(parts) if parts else values.encode_rows(relation.types, [])
