"""Sorted indexes, for tables that are complete: the rows of each key side by side, in order.

Such an index is read in sequence, can be narrowed to what a comparison allows, and can be
intersected with another. A cursor is a stretch of it. Each column that code reads is copied into
an array of its own. A key that is one number from a short range is its group's number, less LEAST;
any other is looked up in a table of KEYS.
"""

# mypy: disable-error-code="empty-body, no-any-return"
import math
from collections.abc import Callable, Hashable
from functools import partial
from typing import NamedTuple

import numpy as np

from kosumi.base.jit import Array
from kosumi.base.native import (
    Ints,
    Words,
    address,
    as_float,
    as_word,
    intrinsic,
    native,
    prefetch,
    trailing_zeros,
)
from kosumi.base.threads import in_shares, in_threads, shares, thread_count
from kosumi.kernel.logic.vm import hashing as h
from kosumi.kernel.logic.vm.arithmetic import EQUAL, FLOAT_KIND, GREATER, LESS, SIGNED_KIND
from kosumi.kernel.logic.vm.indexes import ROWS_FOR_A_THREAD
from kosumi.kernel.logic.vm.memory import fields
from kosumi.kernel.logic.vm.stretches import ColumnSummary, Levels
from kosumi.kernel.logic.vm.tables import WordTable

STARTS, GROUPS, LEAST, KEYS = range(4)
NEXT, CURRENT_ROW, END, CURSOR_FIELDS = range(4)
WHOLE, ORDER = (
    -1,
    -2,
)  # Parts of an index, beside its columns: its fields, and the keys of its order.
_LEAST_WORD, _MOST_WORD = -(2**63), 2**63 - 1
_NO_OVERFLOW = 2**59
_AT_ONCE = 8


class Sorting(NamedTuple):
    """An index on `key`, with each key's rows in the `order` of a column of this `kind`.

    With `distinct`, it has only one of the rows that agree on those columns.
    """

    table: Hashable
    key: tuple[int, ...]
    order: int | None = None
    kind: int = SIGNED_KIND
    distinct: tuple[int, ...] = ()


class SortedIndex:
    """The rows' `numbers` in their order, and where among them each group `starts`."""

    numbers: Array
    starts: Array

    def __init__(self, table: WordTable, how: Sorting, other: Callable[[Sorting], "SortedIndex"]):
        self._table, self._how = table, how
        self._parts: dict[int, Array] = {}
        self._levels: dict[ColumnSummary, Levels] = {}
        self._numbers: Array | None = None  # The rows' numbers in the table, if not all in turn.
        if how.distinct:
            whole = other(Sorting(how.table, how.distinct))
            self._numbers = whole.numbers[whole.starts[:-1][np.diff(whole.starts) > 0]]
        elif table.fields[h.HIDES]:
            self._numbers = np.flatnonzero(table.stamps >= 0).astype(np.int32)
        self._count = len(table if self._numbers is None else self._numbers)
        if how.order is not None:
            order = _sorted_places(self._order_keys(self._column(how.order))[: self._count])
            self._numbers = order if self._numbers is None else self._numbers[order]
        self._fields, self._address = fields([0, 1, 0, 0])
        self._group(self._groups())
        self._numbers, self._fields[STARTS] = self.numbers, address(self.starts)

    def _group(self, groups: Array) -> None:
        """A counting sort of the rows' numbers. Each share of them has its own counters."""
        least, size = self._fields[LEAST], self._fields[GROUPS]
        self.starts, self.numbers = np.zeros(size + 1, np.int32), np.empty(self._count, np.int32)
        parts = shares(self._count, max(ROWS_FOR_A_THREAD, size // 3))
        earlier = np.zeros((len(parts) - 1, size), np.int32)
        last = self.starts[1:]  # These end where the next group starts.
        jobs = [
            (groups, least, *pair[0], pair[1]) for pair in zip(parts, [*earlier, last], strict=True)
        ]
        listed = 0 if self._numbers is None else self._numbers
        in_threads(lambda job: _count(*job), jobs)
        _counts_to_places(earlier, len(earlier), last, size)
        in_threads(lambda job: _scatter(*job, listed, self.numbers), jobs)

    def address(self, part: int | ColumnSummary) -> int:
        """Of a column or its summary, or of WHOLE or ORDER."""
        if isinstance(part, ColumnSummary):
            if part not in self._levels:
                self.address(part.column)
                self._levels[part] = Levels(part, self._parts[part.column][: self._count])
            return self._levels[part].address
        order = self._how.order
        if part == ORDER and order is not None and part not in self._parts:
            self.address(order)
            self._parts[part] = self._order_keys(self._parts[order])
        elif part >= 0 and part not in self._parts:
            self._parts[part] = self._column(part)
        return self._address if part == WHOLE else address(self._parts[part])

    def _column(self, column: int) -> Array:
        """It has spare words at its end, so that several can be read at once."""
        words = np.empty(self._count + _AT_ONCE, np.int64)
        listed = 0 if self._numbers is None else self._numbers
        copy = partial(_copy, self._table.address, column, listed, words)
        in_shares(copy, self._count, ROWS_FOR_A_THREAD)
        return words

    def _order_keys(self, words: Array) -> Array:
        if self._how.kind == SIGNED_KIND:
            return words
        keys = np.empty_like(words)
        _to_order_keys(words, len(words), self._how.kind, keys)
        return keys

    def _groups(self) -> Array:
        """Each row's group, plus LEAST."""
        key, count = self._how.key, self._count
        if len(key) == 1 and count:
            column = self._column(key[0])[:count]
            least, most = extremes(column)
            if most - least < 8 * count:
                self._fields[LEAST], self._fields[GROUPS] = least, most - least + 1
                return column
        groups = np.zeros(count, np.int64)
        if key and count:
            self._keys = keys = WordTable(len(key), len(key))
            listed, picks = 0 if self._numbers is None else self._numbers, np.array(key, np.int64)
            number = partial(_number_keys, keys.address, self._table.address, picks, listed, groups)
            batch, new = thread_count() * ROWS_FOR_A_THREAD, count
            for start in range(0, count, batch):
                size, known = min(batch, count - start), len(keys)
                if 4 * new < size > ROWS_FOR_A_THREAD:  # Threads find the keys that are known.
                    in_shares(partial(number, False, start), size, ROWS_FOR_A_THREAD // 2)
                keys.reserve(size)
                number(True, start, 0, size)
                new = len(keys) - known
            self._fields[KEYS], self._fields[GROUPS] = keys.primary.address, len(keys)
            self._fields[LEAST] = 1
        return groups


@native
def _number_keys(
    keys: Words,
    table: Words,
    picks: Words,
    numbers: Ints,
    groups: Words,
    adds: bool,
    first: int,
    start: int,
    end: int,
) -> None:
    """For these rows from the `first` on, where `groups` has 0: their key's row, plus one."""
    index: Words = keys[h.PRIMARY]
    width, last = keys[h.WIDTH], first + end - 1
    for i in range(first + start, first + end):
        far, near = min(i + 2 * h.AHEAD, last), min(i + h.AHEAD, last)
        prefetch(_row(table, numbers, min(i + 4 * h.AHEAD, last)), 0)
        if not groups[far]:
            h.prefetch_bucket(index, h.hash_of(_row(table, numbers, far), picks, width))
        if not groups[near]:
            likely = h.likely_row(index, h.hash_of(_row(table, numbers, near), picks, width))
            prefetch(h.row_at(keys, likely), 0)
        if not groups[i]:
            row = _row(table, numbers, i)
            groups[i] = h.newest_row(index, row, picks, width) + 1
            if adds and not groups[i]:
                new = h.row_at(keys, keys[h.COUNT])
                for column in range(width):
                    new[column] = row[picks[column]]
                h.add_row(keys, new, 0, width, True)
                groups[i] = keys[h.COUNT]


def _row(table: Words, numbers: Ints, i: int) -> Words:
    return h.row_at(table, numbers[i] if numbers else i)


def extremes(words: Array) -> tuple[int, int]:
    """The least and the greatest, found on all threads."""

    def of_block(start: int) -> tuple[int, int]:
        adjacent = np.ascontiguousarray(words[start : start + 4 * ROWS_FOR_A_THREAD])
        return int(adjacent.min()), int(adjacent.max())

    ends = in_threads(of_block, range(0, len(words), 4 * ROWS_FOR_A_THREAD))
    return min(low for low, _ in ends), max(high for _, high in ends)


def sort(keys: Array) -> None:
    """In place, on all threads."""

    def halves(part: Array) -> tuple[Array, Array]:
        part.partition(middle := len(part) // 2)
        return part[:middle], part[middle:]

    parts = [keys]
    while 2 * len(parts) <= len(shares(len(keys), ROWS_FOR_A_THREAD)):
        parts = [half for pair in in_threads(halves, parts) for half in pair]
    in_threads(np.ndarray.sort, parts)


def _sorted_places(keys: Array) -> Array:
    """A stable order, which uses up the keys. Sorting each above its place is the quickest."""
    bits, (least, most) = len(keys).bit_length(), extremes(keys) if len(keys) else (0, 0)
    if (most - least).bit_length() + bits > 63:
        return np.argsort(keys, kind="stable").astype(np.int32)
    places = np.empty(len(keys), np.int32)

    def unpack(start: int, end: int) -> None:
        np.bitwise_and(keys[start:end], 2**bits - 1, places[start:end], casting="unsafe")

    in_shares(partial(_pack, keys, least, bits), len(keys), ROWS_FOR_A_THREAD)
    sort(keys)
    in_shares(unpack, len(keys), ROWS_FOR_A_THREAD)
    return places


@native
def _pack(keys: Words, least: int, bits: int, start: int, end: int) -> None:
    for i in range(start, end):
        keys[i] = keys[i] - least << bits | i


@native
def _copy(table: Words, column: int, numbers: Ints, words: Words, start: int, end: int) -> None:
    for i in range(start, end):
        if numbers and i + 2 * h.AHEAD < end:
            prefetch(h.row_at(table, numbers[i + 2 * h.AHEAD]), column)
        words[i] = _row(table, numbers, i)[column]


@native
def _count(groups: Words, least: int, start: int, end: int, counts: Ints) -> None:
    for i in range(start, end):
        counts[groups[i] - least] += 1


@native
def _counts_to_places(earlier: Ints, shares: int, last: Ints, size: int) -> None:
    place = 0
    for group in range(size):
        for at in range(group, shares * size, size):
            earlier[at], place = place, place + earlier[at]
        last[group], place = place, place + last[group]


@native
def _scatter(
    groups: Words, least: int, start: int, end: int, places: Ints, numbers: Ints, placed: Ints
) -> None:
    for i in range(start, end):
        if i + 2 * h.AHEAD < end:
            prefetch(places[groups[i + 2 * h.AHEAD] - least :], 0)
            prefetch(placed[places[groups[i + h.AHEAD] - least] :], 0)
        placed[places[groups[i] - least]] = numbers[i] if numbers else i
        places[groups[i] - least] += 1


def order_key(word: int, kind: int) -> int:
    """A signed word that sorts as the value does."""
    if kind == FLOAT_KIND:
        return word ^ (word >> 63 & _MOST_WORD)
    return word if kind == SIGNED_KIND else word ^ _LEAST_WORD


@native
def _to_order_keys(words: Words, count: int, kind: int, keys: Words) -> None:
    for i in range(count):
        keys[i] = order_key(words[i], kind)


def group_of(index: Words, words: Words, picks: Words, width: int) -> int:
    """Negative if no row has the key."""
    if width == 0:
        return 0
    if index[KEYS]:
        return h.newest_row(index[KEYS], words, picks, width)
    group = words[picks[0]] - index[LEAST]
    return group if group < index[GROUPS] else -1


def open_group(cursor: Words, index: Words, group: int) -> None:
    starts: Ints = index[STARTS]
    cursor[NEXT], cursor[END] = (starts[group], starts[group + 1]) if group >= 0 else (0, 0)


@intrinsic(
    "%words = load <8 x i64>, ptr %keys, align 8",
    "%one = insertelement <1 x i64> poison, i64 %key, i32 0",
    "%all = shufflevector <1 x i64> %one, <1 x i64> poison, <8 x i32> zeroinitializer",
    "%reached = icmp sge <8 x i64> %words, %all",
    "%bits = bitcast <8 x i1> %reached to i8",
    "%word = zext i8 %bits to i64",
    "ret i64 %word",
)
def _reaching(keys: Words, key: int) -> int:
    """A bit for each of eight keys that is not less than this one."""


def _seek(keys: Words, start: int, end: int, key: int) -> int:
    """The first place with this key or a greater, or `end`. It gallops, and then halves."""
    if not _reaching(keys[start:], key):
        stride = _AT_ONCE
        while start + stride < end and keys[start + stride] < key:
            start, stride = start + stride, 2 * stride
        while stride > _AT_ONCE:
            stride >>= 1
            start += stride * (keys[min(start + stride, end)] < key and start + stride < end)
    return min(start + trailing_zeros(_reaching(keys[start:], key) | 1 << _AT_ONCE), end)


def narrow(r: Words, cursor: Words, keys: Words, accepted: int, addends: Words, kind: int) -> None:
    """Leave out rows whose order to a sum is not `accepted`. `addends` lists signs and registers.

    A sum of several comes of solving a comparison for the column, which overflow or rounding could
    falsify. So it may leave more rows than it should, and the comparison itself must follow.
    """
    start, end, count = cursor[NEXT], cursor[END], addends[0] // 2
    if start == end:
        return
    is_solved = count > 1 or addends[1] < 0
    if kind == FLOAT_KIND:
        total, size = 0.0, 0.0
        for i in range(count):
            total += addends[1 + 2 * i] * as_float(r[addends[2 + 2 * i]])
            size += abs(as_float(r[addends[2 + 2 * i]]))
        if is_solved:
            if not size < 1e300:
                return
            slack = size * 2.0**-45 + math.ulp(0.0)
            total += -slack if accepted & GREATER else slack
        bound = as_word(total + 0.0)
    else:
        bound, bits = 0, keys[start] + _NO_OVERFLOW | keys[end - 1] + _NO_OVERFLOW
        for i in range(count):
            bound += addends[1 + 2 * i] * r[addends[2 + 2 * i]]
            bits |= r[addends[2 + 2 * i]] + _NO_OVERFLOW
        if is_solved and not 0 <= bits < 2 * _NO_OVERFLOW:
            return
    bound = order_key(bound, kind)
    if accepted in (GREATER, LESS | EQUAL):
        place = end if bound == _MOST_WORD else _seek(keys, start, end, bound + 1)
    else:
        place = _seek(keys, start, end, bound)
    cursor[NEXT if accepted & GREATER else END] = place


def meet(r: Words, cursor: Words, keys: Words, others: Words) -> bool:
    """Advance the cursor and the `others`, which lists cursors and their keys, to a common key."""
    place, end = cursor[NEXT], cursor[END]
    while place < end:
        key = most = keys[place]
        for i in range(1, others[0], 2):
            other = r[others[i] :]
            its_keys: Words = r[others[i + 1]]
            other[NEXT] = _seek(its_keys, other[NEXT], other[END], most)
            if other[NEXT] == other[END]:
                return False
            most = its_keys[other[NEXT]]
        if most == key:
            cursor[NEXT] = place
            return True
        place = _seek(keys, place + 1, end, most)
    return False
