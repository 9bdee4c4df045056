"""A relation as delimited text or as JSON. Each distinct symbol is spelt and checked once."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from kosumi.base.jit import Array
from kosumi.base.threads import ahead, in_threads, thread_count
from kosumi.kernel.logic.check import column_types as kinds
from kosumi.kernel.logic.check.column_types import TIME, Compound, Nested, Nullable, present
from kosumi.kernel.logic.check.io_options import Dialect
from kosumi.kernel.logic.check.rules import Relation
from kosumi.kernel.logic.check.spelling import MOST_PARTS, write_value
from kosumi.kernel.logic.syntax.tree import FLOAT, SYMBOL
from kosumi.kernel.logic.vm.records import LEAST_PLAIN_WORD, MISSING_WORD
from kosumi.kernel.logic.vm.sorted_rows import sorted_blocks, used_symbols
from kosumi.kernel.logic.vm.symbols import Symbols
from kosumi.kernel.logic.vm.values import DTYPES, Values
from kosumi.kernel.tables.cells import NUMBERS
from kosumi.kernel.tables.delimited import TOTAL, guarded
from kosumi.kernel.tables.formatting import Cells, Texts, lines
from kosumi.kernel.tables.numerals import EITHER_WAY

_PART_OF_A_CHARACTER = "[\ud800-\udfff]"
_UNSAFE_IN_CSV = rf'["\t\r\n]|^[\s\ufeff]|\s$|^$|^{TOTAL.pattern}'
_MOST_ROWS_COMPARED = 500_000  # Sorting more so takes longer than deriving, and cannot be stopped.
_SYMBOLS_FOR_A_ROW = 128  # With more in the run, a pass over them all costs more than it saves.
_BYTES_IN_A_BLOCK = 2**18
_CSV = Dialect()
_dumps = json.JSONEncoder(ensure_ascii=False).encode


class Stored(NamedTuple):
    """A relation with its rows, in no order."""

    relation: Relation
    values: Values
    words: Array


def delimited(
    stored: Stored, dialect: Dialect, must_read_back: bool = True
) -> Iterator[bytes | memoryview]:
    """The rows, without a header."""
    types, delimiter = stored.relation.types, dialect.usual_delimiter
    if not types:
        return iter([b"()\n"] * len(stored.words))

    def spell(words: Array, type_: str) -> list[str]:
        is_record = isinstance(type_, Compound)
        if isinstance(type_, Compound):
            values = stored.values.spelled(type_, words, dialect.quotes_cells)
        else:
            values, type_ = stored.values.listed(type_, words), present(type_)
            values = values if type_ == SYMBOL else [write_value(one, type_) for one in values]
        if must_read_back:
            _check(values, stored.relation.name, dialect, is_record)
        if type_ == FLOAT and dialect.quotes_cells and delimiter == ";":
            return [f"{x}0" if EITHER_WAY.fullmatch(x) else x for x in values]  # Not thousands.
        is_text = type_ == SYMBOL or is_record
        return (
            _quoted(values, dialect, is_text, is_text and must_read_back)
            if dialect.quotes_cells
            else values
        )

    def is_plain(type_: str, numbers: Array) -> bool:
        if type_ == FLOAT and dialect.quotes_cells and delimiter == ";":
            return False
        return not re.search(r"[-+.:\w]", delimiter)

    def are_plain(symbols: Symbols) -> bool:
        if dialect.quotes_cells:
            return False
        text = symbols.since(0)[0]
        starts = range(0, len(text), _BYTES_IN_A_BLOCK)
        odd = in_threads(lambda at: _odd_bytes(text[at:][:_BYTES_IN_A_BLOCK], delimiter), starts)
        return sum(odd) == len(symbols)  # A line feed follows each.

    # A row of nothing but gaps must not look blank.
    is_all_gaps = dialect.quotes_cells and all(isinstance(type_, Nullable) for type_ in types)
    marks = ["", *[delimiter] * (len(types) - 1), "\n"]
    return _lines(stored, spell, is_plain, marks, '""' if is_all_gaps else "", are_plain)


def _odd_bytes(text: Array, delimiter: str) -> int:
    is_odd = text >= 0x80
    for byte in f"\n\r{delimiter}".encode()[:3]:
        is_odd |= text == byte
    return int(np.count_nonzero(is_odd))


def header(columns: Sequence[str], dialect: Dialect = _CSV) -> str:
    names = [*columns] or ["()"]
    if dialect.quotes_cells:
        names = _quoted(names, dialect, False, True)
    return dialect.usual_delimiter.join(names)


def _quoted(texts: list[str], dialect: Dialect, is_text: bool, is_guarded: bool) -> list[str]:
    if is_guarded and dialect.guards_formulas:
        texts = [*map(guarded, texts)]
    needs = re.compile(f"{re.escape(dialect.usual_delimiter)}|{_UNSAFE_IN_CSV}").search
    is_always = is_text and dialect.is_csv  # As Soufflé does.
    return ['"' + x.replace('"', '""') + '"' if is_always or needs(x) else x for x in texts]


def _check(texts: list[str], name: str, dialect: Dialect, is_record: bool) -> None:
    delimiter, harmful = dialect.usual_delimiter, [_PART_OF_A_CHARACTER]
    if dialect.quotes_cells:
        harmful += ["\0"]
    elif not dialect.is_verbatim:
        harmful += ["[\r\n]", r"\A\ufeff"]
        if not (is_record and "," in delimiter):
            harmful += [re.escape(delimiter)]
        for cut in range(1, len(delimiter)):  # A long delimiter may overlap the end of a cell.
            if delimiter.startswith(delimiter[cut:]):
                harmful += [rf"{re.escape(delimiter[:cut])}\Z"]
    joined = "".join(texts)
    if joined.isascii() and not any(map(joined.__contains__, f"\0\r\n{delimiter[0]}")):
        return
    for text in filter(re.compile("|".join(harmful)).search, texts):
        hint = "a symbol with a delimiter or a line end needs rfc4180=true, or else verbatim=true"
        if re.search(_PART_OF_A_CHARACTER, text):
            hint = "a symbol holds part of a character: substr counts bytes"
        raise ValueError(f"a row of '{name}' would not read back: {text!r:.80}", hint)


def as_json(stored: Stored, has_keys: bool, has_lines: bool) -> Iterator[bytes | memoryview]:
    """A list of rows as Soufflé lays it out, or with `has_lines` one row a line."""
    relation = stored.relation
    keys = [f"{_dumps(column)}: " * has_keys for column in relation.columns]
    opening, closing = "{}" if has_keys else "[]"

    def spell(words: Array, type_: str) -> list[str]:
        values, type_ = stored.values.listed(type_, words), present(type_)
        if type_ == SYMBOL:
            texts = [*map(_dumps, values)]
        else:
            texts = ["".join(_json_parts(value, type_, has_keys)) for value in values]
        _check(texts, relation.name, Dialect(), False)
        return texts

    def is_plain(type_: str, numbers: Array) -> bool:
        return type_ != TIME and (type_ != FLOAT or bool(np.isfinite(numbers).all()))

    rows: Iterable[bytes | memoryview] = [b"null\n,\n"[: 5 + 2 * (not has_lines)]] * len(
        stored.words
    )
    if keys:
        ending = closing + ("\n" if has_lines else ",\n")
        marks = [opening + keys[0], *(f", {key}" for key in keys[1:]), ending]
        rows = _lines(stored, spell, is_plain, marks, "null")
    if has_lines:
        yield from rows
        return
    between = b"["
    for block in rows:
        yield from (between, block[:-2])
        between = b",\n"
    yield b"[]\n" if between == b"[" else b"]\n"


def _json_parts(value: Any, type_: str, has_keys: bool) -> list[str]:
    """A branch is a list that starts with its name. Numbers that JSON lacks are text."""
    parts: list[str] = []

    def write(value: Any, type_: str) -> Nested:
        if len(parts) > MOST_PARTS:
            raise ValueError(f"a record has more than {MOST_PARTS:,} parts, too many to write out")
        if value is None:
            parts.append("null")
        elif isinstance(type_, Compound):
            constructor, fields = type_.take_apart(value)
            is_object = has_keys and type_.is_record
            parts.append("{" if is_object else "[" if type_.is_record else f"[{_dumps(value[0])}")
            for i, field in enumerate(fields):
                parts.append(", " * (i > 0 or not type_.is_record))
                parts.append(f"{_dumps(constructor.fields[i])}: " * is_object)
                yield write(field, constructor.types[i])
            parts.append("}" if is_object else "]")
        else:
            text = write_value(value, type_)
            parts.append(text if type_ in NUMBERS and value - value == 0 else _dumps(text))

    kinds.unwound(write(value, type_))
    return parts


def _lines(
    stored: Stored,
    spell: Callable[[Array, str], list[str]],
    is_plain: Callable[[str, Array], bool],
    marks: list[str],
    gap: str,
    are_plain: Callable[[Symbols], bool] = lambda _: False,
) -> Iterator[memoryview]:
    """`spell` gives the texts of words, except for numbers and times that are `is_plain`, and for
    symbols if all of the run's `are_plain`."""
    relation, values, words = stored
    symbols: dict[int, Texts] = {}
    if _SYMBOLS_FOR_A_ROW * len(words) > len(values.symbols):
        columns = [i for i, type_ in enumerate(relation.types) if present(type_) == SYMBOL]
        if columns and are_plain(values.symbols):
            text, starts = values.symbols.since(0)
            symbols = dict.fromkeys(columns, Texts(text, starts, np.diff(starts).max(initial=0)))
        for i in () if symbols else columns:
            used = used_symbols(values, words[:, i])
            symbols[i] = Texts.of(spell(used, SYMBOL), used if len(used) else None)

    def cells(i: int, column: Array) -> Cells:
        type_, has_gaps = present(relation.types[i]), isinstance(relation.types[i], Nullable)
        if i in symbols:
            return Cells(column, symbols[i], has_gaps)
        is_boxed = has_gaps and ((column < LEAST_PLAIN_WORD) & (column != MISSING_WORD)).any()
        if type_ in NUMBERS and not is_boxed and is_plain(type_, column.view(DTYPES[type_])):
            return Cells(column.view(DTYPES[type_]), None, has_gaps)
        used, places = np.unique(column, return_inverse=True)
        if has_gaps and used[0] == MISSING_WORD:
            used, places = used[1:], np.where(places, places - 1, MISSING_WORD)
        if type_ == TIME and is_plain(type_, used) and not (used % 10**6).any():
            texts = np.datetime_as_string(used.view(DTYPES[TIME]), "s", "UTC").tolist()
        else:
            texts = spell(used, relation.types[i])
        return Cells(places, Texts.of(texts), has_gaps)

    def block_of_lines(rows: Callable[[], Array]) -> memoryview:
        return lines([*map(cells, range(len(relation.types)), rows().T)], marks, gap)

    blocks = sorted_blocks(values, relation.types, words, _MOST_ROWS_COMPARED)
    yield from ahead(block_of_lines, blocks, 4 * thread_count())
