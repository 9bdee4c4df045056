"""Gathering a run's given rows: those written in the rules, those from Python, and `.input`s."""

import os
import re
import sys
from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from kosumi.base.codes import Code
from kosumi.base.errors import Place, did_you_mean, error
from kosumi.base.jit import Array
from kosumi.base.limits import Limits
from kosumi.base.slips import warn
from kosumi.kernel.logic.check.column_types import Nullable, present
from kosumi.kernel.logic.check.io_options import Dialect, dialect_of, is_set, name_of
from kosumi.kernel.logic.check.loading import Checked
from kosumi.kernel.logic.check.rules import Atom, Relation, Test, nested
from kosumi.kernel.logic.syntax.tree import SYMBOL, Constant, Directive
from kosumi.kernel.logic.vm import ordinals
from kosumi.kernel.logic.vm.memory import Filling
from kosumi.kernel.logic.vm.records import MISSING_WORD
from kosumi.kernel.logic.vm.symbols import Symbols
from kosumi.kernel.logic.vm.values import Values
from kosumi.kernel.tables.blocks import Block, Coded
from kosumi.kernel.tables.plain_rows import plain_words
from kosumi.kernel.tables.reading import Table, columns_of, read_table

Facts = Mapping[str, Any]
_ROWS_IN_THE_CACHE = 2**14
_STRAY = " \t\r\n\"'"
_IS_STRAY = np.array([chr(byte) in _STRAY for byte in range(256)])
_LOOKALIKES = re.compile("[\xa0\u200b\u2018\u2019\u201c\u201d\u202f\u3000\ufeff]")
_PLAIN = str.maketrans("\xa0\u202f\u3000\u2018\u2019\u201c\u201d", "   ''\"\"", "\u200b\ufeff")
# For each symbol with odd spaces or quotes, the file and line where it was first read.
_Padded = dict[str, tuple[str, int]]


def path_of(directive: Directive, folder: Path) -> Path | None:
    """None stands for standard input or output."""
    options, is_input = directive.options, directive.kind == "input"
    if (kind := options.get("IO", "file")) not in ("file", "sqlite", "jsonfile"):
        return None
    suffix = ".facts" if is_input else ".csv.gz" if is_set(directive, "compress") else ".csv"
    suffix = {"sqlite": ".sqlite", "jsonfile": ".json"}.get(kind, suffix)
    name = options.get("filename", options.get("dbname", name_of(directive) + suffix))
    if kind == "sqlite" and name.startswith("file:"):  # Soufflé takes a URI, whatever the folder.
        return Path(re.sub(r"^file:(//)?|\?.*", "", name))
    return folder / name


class Inputs:
    def __init__(self, file: str, program: Checked, limits: Limits) -> None:
        self._file, self._program, self._limits = file, program, limits
        self._values = Values()
        self._uses_ord = ordinals.uses_ord(program)
        self.directives = [one for one in program.directives if one.kind == "input"]
        for directive in self.directives:
            self._check_not_unfolded(directive.relation, directive.place)
        self._written = {
            relation: self._values.encode_rows(relation.types, list(rows))
            for relation, rows in program.facts.items()
        }
        for constant in self._symbols_in_rules():  # Here once, and not in each run.
            if isinstance(constant, str):
                self._values.word(SYMBOL, constant)

    def initial(
        self, facts: Facts, folder: str | os.PathLike[str] | None, more: Facts | None = None
    ) -> tuple[Values, dict[Relation, Array]]:
        """`facts` take the place of `.input` files, and `more` come beside them."""
        values, program = self._values.copy(), self._program
        padded: _Padded = {}
        parts = [*self.encode(facts, values, padded).items()]
        parts += self.encode(more or {}, values).items()
        for directive in self.directives if folder is not None else ():
            if directive.relation not in facts:
                relation = program.relations[directive.relation]
                blocks = self.read(directive, Path(folder or ""), values.symbols)
                file = str(path_of(directive, Path(folder or "")) or "<stdin>")
                rows = encoded(blocks, relation, values, file, padded)
                parts.append((program.links.get(relation, relation), rows))
        if padded:
            self._warn_of_near_misses(padded, values)
        given = dict(self._written)
        for relation, rows in parts:
            given[relation] = np.concatenate([given[relation], rows]) if relation in given else rows
        return ordinals.renumbered(program, values, given) if self._uses_ord else (values, given)

    def encode(
        self, facts: Facts, values: Values, padded: _Padded | None = None
    ) -> dict[Relation, Array]:
        program, given = self._program, {}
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
            if (words := plain_words(rows, relation, values)) is None:
                words = self._encode_table(rows, name, values, padded)
            if len(words):
                self._check_not_unfolded(name, relation.place)
            given[program.links.get(relation, relation)] = words
        return given

    def _encode_table(self, rows: Any, name: str, values: Values, padded: _Padded | None) -> Array:
        # The relation's `.input` says how its tables are headed and spelt, wherever they are.
        directive = next((one for one in self.directives if one.relation == name), None)
        dialect = Dialect(sheet=directive.options.get("sheet") if directive else None)
        relation = self._program.relations[name]
        columns = columns_of(relation, directive, values.symbols)
        blocks = read_table(rows, name, columns, self._limits, dialect)
        source = rows.source if isinstance(rows, Table) else rows
        file = str(source) if isinstance(source, str | os.PathLike) else ""
        return encoded(blocks, relation, values, file, padded if file else None)

    def read(
        self, directive: Directive, folder: Path, symbols: Symbols | None = None
    ) -> Iterator[Block]:
        source, dialect = path_of(directive, folder) or sys.stdin, dialect_of(directive)
        columns = columns_of(self._program.relations[directive.relation], directive, symbols)
        name = name_of(directive)
        return read_table(source, name, columns, self._limits, dialect, directive.place)

    def _check_not_unfolded(self, name: str, place: Place) -> None:
        if name in self._program.unfolded:
            cause = f"these rules were learned for runs that give no facts to '{name}'"
            hint = f"add .input {name} to the theory, and learn again"
            raise error(Code.NOT_STORED, place, cause, hint)

    def _warn_of_near_misses(self, padded: _Padded, values: Values) -> None:
        """Names the first cell of each file that would join with another symbol if trimmed."""
        known = {*values.symbols}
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


def _may_be_padded(text: Array, starts: Array) -> bool:
    """Whether any symbol in this text is not bare. Each is followed by a line feed."""
    filled = np.flatnonzero(starts[1:] - starts[:-1] > 1)
    if _IS_STRAY[text[starts[filled]]].any() or _IS_STRAY[text[starts[filled + 1] - 2]].any():
        return True
    return text.max(initial=0) >= 0x80 and bool(_LOOKALIKES.search(str(text.data, errors="ignore")))


def encoded(
    blocks: Iterable[Block],
    relation: Relation,
    values: Values,
    file: str = "",
    padded: _Padded | None = None,
) -> Array:
    """The rows as words."""
    encoder = Encoder(relation, values, file, padded)
    with Filling(len(relation.types)) as filling:
        for block in blocks:
            encoder.encode(block, filling.more(len(block.lines)))
    return filling.rows


class Encoder:
    """Turns one table's blocks into words. With `padded`, it notes symbols that have odd spaces."""

    def __init__(
        self, relation: Relation, values: Values, file: str = "", padded: _Padded | None = None
    ) -> None:
        self._types, self._values, self._file, self._padded = relation.types, values, file, padded
        # For each column, its last list of distinct values, and their words after that of a gap.
        self._known: dict[int, tuple[Sequence[str], array[int]]] = {}

    def encode(self, block: Block, words: Array | None = None) -> Array:
        """`words` is where to put them."""
        words = np.empty((len(block.lines), len(self._types)), np.int64) if words is None else words
        values, before = self._values, len(self._values.symbols)
        for start in range(0, len(words), _ROWS_IN_THE_CACHE):
            rows = slice(start, start + _ROWS_IN_THE_CACHE)
            for i, (type_, cells) in enumerate(zip(self._types, block.cells, strict=True)):
                column = words[rows, i]
                if isinstance(cells, Coded) and cells.distinct is values.symbols:
                    column[:], before = cells.codes[rows], min(before, cells.added)
                    if isinstance(type_, Nullable):
                        column[column < 0] = MISSING_WORD
                elif isinstance(cells, Coded):
                    places = np.add(cells.codes[rows], 1, dtype=np.int64)
                    column[:] = np.frombuffer(self._words_of(cells.distinct, i), np.int64)[places]
                else:
                    column[:] = values.words(type_, cells[rows])
        if self._padded is not None and _may_be_padded(*values.symbols.since(before)):
            for type_, cells in zip(self._types, block.cells, strict=True):
                for cell, line in (
                    zip(cells, block.lines, strict=True) if present(type_) == SYMBOL else ()
                ):
                    if cell and _bare(cell) != cell:
                        self._padded.setdefault(cell, (self._file, line))
        return words

    def _words_of(self, distinct: Sequence[str], column: int) -> "array[int]":
        shared = (known for known in self._known.values() if known[0] is distinct)
        _, words = self._known[column] = next(shared, (distinct, array("q", [MISSING_WORD])))
        if len(words) <= len(distinct):
            words.frombytes(self._values.intern(distinct, len(words) - 1).tobytes())
        return words
