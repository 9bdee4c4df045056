"""Python values to the 64-bit words that tables hold, and back."""

import itertools
import math
import struct
import unicodedata
from collections.abc import Iterator, Sequence
from datetime import UTC
from functools import partial
from typing import Any

import numpy as np

from kosumi.base.jit import Array
from kosumi.base.threads import in_threads, thread_count
from kosumi.kernel.logic.check import times
from kosumi.kernel.logic.check.column_types import (
    DURATION,
    MISSING,
    NIL,
    TIME,
    Compound,
    Constructor,
    Nested,
    Nullable,
    constructed,
    present,
    unwound,
)
from kosumi.kernel.logic.check.rules import Row
from kosumi.kernel.logic.check.spelling import form_of, write_fields
from kosumi.kernel.logic.syntax.tree import FLOAT, NUMBER, SYMBOL, UNSIGNED
from kosumi.kernel.logic.vm import ordering, records
from kosumi.kernel.logic.vm.record_texts import RecordTexts
from kosumi.kernel.logic.vm.records import LEAST_PLAIN_WORD, MISSING_WORD, RECORDS
from kosumi.kernel.logic.vm.symbol_order import symbol_order
from kosumi.kernel.logic.vm.symbols import Symbols
from kosumi.kernel.logic.vm.tables import WordTable

DTYPES: dict[str, Any] = {
    **{NUMBER: np.int64, UNSIGNED: np.uint64, FLOAT: np.float64},
    **{TIME: "datetime64[us]", DURATION: "timedelta64[us]"},
}
_WORD, _DOUBLE = struct.Struct("q"), struct.Struct("d")
_ROWS_SORTED_ALONE = 2**12
_FEW_ROWS, _FEW_RECORDS, _MOST_LEVELS, _MOST_TURNS = 2**11, 16, 4, 100


def _is_bulk(words: Array, level: int) -> bool:
    """Whether to take records apart a field at a time. Deeper ones may share their parts."""
    return len(words) > _FEW_RECORDS and level < _MOST_LEVELS


class Values:
    """One run's symbols and records, numbered in the order in which they were first seen.

    A symbol is kept in Unicode's composed form (NFC), so both spellings of `é` are one value.
    """

    def __init__(self, symbols: Symbols | None = None) -> None:
        self.symbols = Symbols() if symbols is None else symbols
        self._layouts: dict[tuple[str, ...], Array] = {}
        self._interned: dict[tuple[str, int], WordTable] = {}

    def copy(self) -> "Values":
        other = Values(self.symbols.copy())
        for key, table in self._interned.items():
            other.interned(*key).add(table.rows)
        return other

    def interned(self, owner: str, width: int) -> WordTable:
        """A table whose rows are known by their numbers."""
        if (owner, width) not in self._interned:
            self._interned[owner, width] = WordTable(width, width)
        return self._interned[owner, width]

    @property
    def record_count(self) -> int:
        return sum(map(len, self._interned.values()))

    def word(self, type_: str, value: Any) -> int:
        if isinstance(value, str):
            return self.symbols.number(unicodedata.normalize("NFC", value))
        if type_ == FLOAT:
            return int(_WORD.unpack(_DOUBLE.pack(math.nan if value != value else value + 0.0))[0])
        if type_ in (NUMBER, UNSIGNED):
            return int(value) - 2**64 if value >= 2**63 else int(value)
        if isinstance(type_, Nullable):
            is_missing = value is None or value is MISSING
            return MISSING_WORD if is_missing else self._boxed(self.word(type_.present, value))
        if isinstance(type_, Compound):
            return int(unwound(self._pack(type_, value, {})))
        length = times.instant(value) - times.EPOCH if type_ == TIME else value
        return int(length // times.MICROSECOND)

    def value(self, type_: str, word: int) -> Any:
        """This gives `NIL` and `MISSING` where the methods for whole rows give None."""
        if type_ == SYMBOL:
            return self.symbols[word]
        if type_ == FLOAT:
            return float(_DOUBLE.unpack(_WORD.pack(word))[0])
        if type_ in (NUMBER, UNSIGNED):
            return word % 2**64 if type_ == UNSIGNED else word
        if isinstance(type_, Nullable):
            is_missing = word == MISSING_WORD
            return MISSING if is_missing else self.value(type_.present, self._unboxed(word))
        if isinstance(type_, Compound):
            value = unwound(self._unpack(type_, word, {}))
            return NIL if value is None else value
        length = word * times.MICROSECOND
        return times.EPOCH + length if type_ == TIME else length

    def intern(self, symbols: Sequence[str], first: int = 0) -> Array:
        """The words of many symbols, from the `first` on."""
        if isinstance(symbols, Symbols):
            text, _ = symbols.since(first)
            if text.max(initial=0) < 0x80 or unicodedata.is_normalized(
                "NFC", str(text.data, "utf-8")
            ):
                return self.symbols.add_from(symbols, first)
        symbols = symbols[first:] if first else symbols
        if not all(map(str.isascii, symbols)):
            symbols = [*map(partial(unicodedata.normalize, "NFC"), symbols)]
        return self.symbols.numbers(symbols)

    def _boxed(self, word: int) -> int:
        if word >= LEAST_PLAIN_WORD:
            return word
        return MISSING_WORD + records.pack(self.interned(RECORDS, 1), [word])

    def _unboxed(self, word: int) -> int:
        if word >= LEAST_PLAIN_WORD:
            return word
        return records.unpack(self.interned(RECORDS, 1), word - MISSING_WORD)[0]

    def _pack(self, type_: Compound, value: Any, done: dict[tuple[str, int], int]) -> Nested:
        if value is None or value is NIL:
            return 0
        if (type_, id(value)) not in done:
            (constructor, parts), words, depth = type_.take_apart(value), [], 0
            for field, part in zip(constructor.types, parts, strict=True):
                if isinstance(field, Compound):
                    words.append((yield self._pack(field, part, done)))
                    depth = max(depth, words[-1] >> records.DEPTH_SHIFT)
                else:
                    words.append(self.word(field, part))
            word = constructor.tag
            if words or type_.is_record:
                words = words or [0]  # The record with no fields is not nil.
                word = records.pack(self.interned(RECORDS, len(words)), words, word, depth + 1)
            done[type_, id(value)] = word
        return done[type_, id(value)]

    def _unpack(self, type_: Compound, word: int, done: dict[tuple[str, int], Any]) -> Nested:
        if not word and type_.is_record:
            return None
        if (type_, word) not in done:
            constructor, parts = type_.by_tag[word & records.TAG_MASK], []
            width = len(constructor.types)
            words = records.unpack(self.interned(RECORDS, width), word) if width else []
            for field, part in zip(constructor.types, words, strict=True):
                if isinstance(field, Compound):
                    parts.append((yield self._unpack(field, part, done)))
                else:
                    parts.append(self.value(field, part))
            done[type_, word] = constructed(constructor, parts)
        return done[type_, word]

    def encode(
        self, types: Sequence[str], columns: Sequence[Sequence[Any] | Array], count: int
    ) -> Array:
        """Rows of words, from columns whose values are known to fit their types.

        A `T?` column is a masked array, or has None in its gaps.
        """
        words = np.empty((count, len(types)), np.int64)
        for i, (type_, column) in enumerate(zip(types, columns, strict=False)):
            words[:, i] = self.words(type_, column)
        return words

    def words(self, type_: str, column: Any) -> Any:
        """As `encode`, for one column."""
        if isinstance(type_, Nullable):
            if isinstance(column, np.ma.MaskedArray):
                has_value = ~np.ma.getmaskarray(column)
                given: Any = column.data[has_value]
            else:
                has_value = np.array([v is not None and v is not MISSING for v in column], bool)
                given = [*itertools.compress(column, has_value)]
            plain = np.array(self.words(type_.present, given), np.int64)
            low = plain < LEAST_PLAIN_WORD
            plain[low] = [*map(self._boxed, plain[low].tolist())]
            words = np.full(len(has_value), MISSING_WORD)
            words[has_value] = plain
            return words
        if type_ == SYMBOL:
            return self.intern(column)
        if isinstance(column, RecordTexts):
            return self._built(column)
        if type_ == FLOAT:
            floats = np.asarray(column, np.float64) + 0.0
            return np.where(np.isnan(floats), math.nan, floats).view(np.int64)
        is_numpy = isinstance(column, np.ndarray) and column.dtype != object
        if type_ in (NUMBER, UNSIGNED) or (is_numpy and type_ in DTYPES):
            return np.asarray(column, DTYPES[type_]).view(np.int64)
        return [self.word(type_, value) for value in column]

    def _built(self, column: RecordTexts) -> Array:
        steps, leaves = column.steps()
        for type_, places, given in leaves:
            steps[places, 1] = self.words(type_, given)
        counts = np.bincount(np.maximum(steps[:, 0], 0))
        tables = np.zeros_like(counts)
        for width in (np.flatnonzero(counts[1:]) + 1).tolist():
            (table := self.interned(RECORDS, width)).reserve(int(counts[width]))
            tables[width] = table.address
        stack, depths = np.empty((2, len(steps)), np.int64)
        records.build(steps, len(steps), tables, stack, depths)
        words: Array = stack[: len(column)]
        return words

    def encode_rows(self, types: Sequence[str], rows: Sequence[Row]) -> Array:
        return self.encode(types, list(zip(*rows, strict=True)), len(rows))

    def columns(self, types: Sequence[str], words: Array) -> list[list[Any] | Array]:
        """An array for each type in `DTYPES`, masked if the type has a `?`. Otherwise a list."""
        return [self._column(type_, column) for type_, column in zip(types, words.T, strict=True)]

    def _column(self, type_: str, words: Array, level: int = 0) -> list[Any] | Array:
        if type_ == SYMBOL:
            return self.symbols.texts(words)
        if isinstance(type_, Compound):
            return self._records(type_, words, level)
        if not isinstance(type_, Nullable):
            return np.asarray(words.view(DTYPES[type_]))
        plain, gaps = self._without_gaps(words)
        if type_.present in DTYPES:
            masked: Array = np.ma.MaskedArray(plain.view(DTYPES[type_.present]), gaps)
            return masked
        given = iter(self._column(type_.present, plain[~gaps]))
        return [None if is_gap else next(given) for is_gap in gaps.tolist()]

    def _records(self, type_: Compound, words: Array, level: int) -> list[Any]:
        if not _is_bulk(words, level):
            done: dict[tuple[str, int], Any] = {}
            return [unwound(self._unpack(type_, word, done)) for word in words.tolist()]
        found = np.full(len(words), None, object)
        for constructor, places, fields in self._by_constructor(type_, words):
            parts = [self.listed(*field, level + 1) for field in fields]
            rows = zip(*parts, strict=True) if parts else [()] * len(places)
            made = rows if type_.is_record else (constructed(constructor, row) for row in rows)
            found[places] = np.fromiter(made, object, len(places))
        return [*found]

    def spelled(self, type_: Compound, words: Array, quoted: bool) -> list[str]:
        """As `write_value`, a field at a time. Records may share their parts, so only so often."""
        turns = iter(range(_MOST_TURNS, 0, -1))

        def texts(type_: str, words: Array) -> list[str]:
            if not (isinstance(type_, Compound) and len(words) > _FEW_RECORDS and next(turns, 0)):
                return write_fields(self.listed(type_, words, _MOST_LEVELS), type_, quoted)
            used, places = np.unique(words, return_inverse=True)
            found = np.full(len(used), "nil", object)
            for constructor, at, fields in self._by_constructor(type_, used):
                form = form_of(constructor)
                parts = itertools.starmap(texts, fields)
                found[at] = [*map(form.format, *parts)] if fields else form
            return found[places].tolist()  # type: ignore[no-any-return]

        return texts(type_, words)

    def _by_constructor(
        self, type_: Compound, words: Array
    ) -> Iterator[tuple[Constructor, Array, list[tuple[str, Array]]]]:
        """In the order of their tags: where each made a value, and its fields' types and words."""
        tags = np.where((words == 0) & type_.is_record, -1, words & records.TAG_MASK)
        for tag in np.unique(tags[tags >= 0]).tolist():
            constructor, places = type_.by_tag[tag], np.flatnonzero(tags == tag)
            width, fields = len(constructor.types), []
            if width:
                rows = self.interned(RECORDS, width).rows[records.row_of(words[places])]
                fields = [*zip(constructor.types, rows.T, strict=True)]
            yield constructor, places, fields

    def listed(self, type_: str, words: Array, level: int = 0) -> list[Any]:
        column = self._column(type_, words, level)
        values = column if isinstance(column, list) else column.tolist()
        return [t and t.replace(tzinfo=UTC) for t in values] if present(type_) == TIME else values

    def _without_gaps(self, words: Array) -> tuple[Array, Array]:
        """The plain words of a `T?` column, with 0 in its gaps, and where those are."""
        gaps = words == MISSING_WORD
        plain = np.where(gaps, 0, words)
        low = plain < LEAST_PLAIN_WORD
        plain[low] = [*map(self._unboxed, plain[low].tolist())]
        return plain, gaps

    def decode(self, types: Sequence[str], words: Array) -> list[Row]:
        columns = map(self.listed, types, words.T)
        return list(zip(*columns, strict=True)) if types else [()] * len(words)

    def layout(self, types: tuple[str, ...]) -> Array:
        """Of a row of these types, for compiled code."""
        if types not in self._layouts:
            store, table = self.symbols.address, lambda width: self.interned(RECORDS, width).address
            self._layouts.setdefault(types, ordering.layout(types, store, table))
        return self._layouts[types]

    def order(self, types: Sequence[str], words: Array) -> Array:
        """The rows' numbers, sorted by the rows' values. A missing value is last, and nil first."""
        if len(words) < _FEW_ROWS or not types:
            return self._compared(types, words)
        return np.lexsort([*map(self._sort_key, types, words.T)][::-1])

    def _compared(self, types: Sequence[str], words: Array) -> Array:
        numbers: Array = np.arange(count := len(words))
        if count > 1 and types:
            layout, rows = self.layout(tuple(types)), np.ascontiguousarray(words)
            share = max(-(-count // thread_count()), _ROWS_SORTED_ALONE)

            def sort(part: Array, run: int = 1) -> None:
                ordering.sort(layout, rows, part, np.empty_like(part), len(part), run, False)

            in_threads(sort, (numbers[at : at + share] for at in range(0, count, share)))
            sort(numbers, share)
        return numbers

    def _sort_key(self, type_: str, words: Array) -> Array:
        if type_ in DTYPES:
            return np.asarray(words.view(DTYPES[type_]))
        used, places = np.unique(words, return_inverse=True)
        ranks = np.empty(len(used), np.int64)
        ranks[self.distinct_order(type_, used)] = np.arange(len(used))
        return ranks[places]

    def distinct_order(self, type_: str, words: Array) -> Array:
        """As `order`, for one column of words that all differ."""
        if type_ == SYMBOL and len(words) >= _FEW_ROWS:
            return symbol_order(self.layout((SYMBOL,)), words)
        return self._compared([type_], words[:, None])
