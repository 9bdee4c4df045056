"""Sorted indexes, for tables that are complete: the rows of each key side by side, in order.

Such an index is read in sequence, can be narrowed to what a comparison allows, and can be
intersected with another. A cursor is a stretch of it. Each column that code reads is copied into
an array of its own. A key that is one number from a short range is its group's number, less LEAST;
any other is looked up in a table of KEYS.
"""

# mypy: disable-error-code="no-any-return"
from collections.abc import Callable, Hashable
from functools import partial
from typing import NamedTuple

import numpy as np

from kosumi.base.jit import Array
from kosumi.base.native import Ints, Words, add_shared, address, native, prefetch
from kosumi.base.threads import in_shares, in_threads, shares, thread_count
from kosumi.kernel.logic.plan.statistics import sampled_fanout
from kosumi.kernel.logic.vm import hashing as h
from kosumi.kernel.logic.vm.arithmetic import SIGNED_KIND
from kosumi.kernel.logic.vm.cursors import AT_ONCE, END, NEXT, order_key
from kosumi.kernel.logic.vm.indexes import ROWS_FOR_A_THREAD
from kosumi.kernel.logic.vm.looking_ahead import (
    COLUMNS,
    LENGTH,
    coming_hash,
    coming_row,
    has_rows_ahead,
)
from kosumi.kernel.logic.vm.memory import fields
from kosumi.kernel.logic.vm.stretches import ColumnSummary, Levels
from kosumi.kernel.logic.vm.tables import WordTable
from kosumi.kernel.logic.vm.vector_sorts import extremes, sorted_places, taken

STARTS, GROUPS, LEAST, KEYS = range(4)
WHOLE, ORDER = -1, -2  # Parts of an index, beside its columns: its fields, and its order's keys.
_KEYS_AT_ONCE = 256  # The rows of KEYS that a thread reserves.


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
            self._numbers = other(Sorting(how.table, how.distinct)).first_rows()
        elif table.fields[h.HIDES]:
            self._numbers = np.flatnonzero(table.stamps >= 0).astype(np.int32)
        self._count = len(table if self._numbers is None else self._numbers)
        if how.order is not None:
            order = sorted_places(self._order_keys(self._column(how.order))[: self._count])
            self._numbers = order if self._numbers is None else taken(self._numbers, order)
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

    def first_rows(self) -> Array:
        """The number of each key's first row, in an order that does not depend on threads."""
        firsts: Array = self.numbers[self.starts[:-1][np.diff(self.starts) > 0]]
        return np.sort(firsts) if self._fields[KEYS] else firsts

    def address(self, part: int | ColumnSummary) -> int:
        """Of a column or its summary, or of WHOLE or ORDER."""
        if isinstance(part, ColumnSummary):
            if part not in self._levels:
                self.address(part.column)
                levels = Levels(part, self._parts[part.column][: self._count])
                levels.sum_up(0, self._count)
                self._levels[part] = levels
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
        words = np.empty(self._count + AT_ONCE, np.int64)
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
        return self._numbered_keys() if key and count else np.zeros(count, np.int64)

    def _numbered_keys(self) -> Array:
        """Threads add the keys at once, so their numbers have gaps and vary from run to run."""
        key, count, start = self._how.key, self._count, 0
        self._keys = keys = WordTable(len(key), len(key))
        listed, groups = 0 if self._numbers is None else self._numbers, np.empty(count, np.int64)
        picks, index = np.array(key, np.int64), keys.primary
        number = partial(_number_keys, keys.address, self._table.address, picks, listed, groups)
        if count > (batch := 2 * thread_count() * ROWS_FOR_A_THREAD):
            # Where some keys have more rows than others, a sample shows too few keys.
            keys.reserve(min(int(2 * count / sampled_fanout(self._table.rows, key)), count))
        while start < count:
            keys.reserve(min(count - start, batch))
            size = min(count - start, keys.fields[h.CAPACITY] - len(keys))
            index.fields[h.KEYS] += sum(in_shares(partial(number, start), size, ROWS_FOR_A_THREAD))
            start += size
        self._fields[KEYS], self._fields[GROUPS] = index.address, len(keys)
        return groups


@native
def _number_keys(
    keys: Words,
    table: Words,
    picks: Words,
    numbers: Ints,
    groups: Words,
    first: int,
    start: int,
    end: int,
) -> int:
    """Give these rows from the `first` on their key's row, and count the new keys."""
    index: Words = keys[h.PRIMARY]
    width, last, free, reserved, added = keys[h.WIDTH], first + end - 1, 0, 0, 0
    for i in range(first + start, first + end):
        far, near = min(i + 2 * h.AHEAD, last), min(i + h.AHEAD, last)
        prefetch(_row(table, numbers, min(i + 4 * h.AHEAD, last)), 0)
        h.prefetch_bucket(index, h.hash_of(_row(table, numbers, far), picks, width))
        likely = h.likely_row(index, h.hash_of(_row(table, numbers, near), picks, width))
        prefetch(h.row_at(keys, likely), 0)
        if free == reserved:
            more = min(_KEYS_AT_ONCE, last + 1 - i)
            free = add_shared(keys[h.COUNT :], more)
            reserved = free + more
        groups[i] = h.share_key(index, _row(table, numbers, i), picks, free)
        added, free = added + (groups[i] == free), free + (groups[i] == free)
    return added


def _row(table: Words, numbers: Ints, i: int) -> Words:
    return h.row_at(table, numbers[i] if numbers else i)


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


def look_ahead(r: Words, index: Words, scan: Words, column: Words) -> None:
    """As `looking_ahead.py` does for other indexes. That `column` is read first."""
    if scan[LENGTH] and index[GROUPS] > 4 * h.CACHED_BUCKETS and has_rows_ahead(r, scan):
        starts: Ints = index[STARTS]
        keys: Words = index[KEYS]
        group = _likely_group(r, index, scan, 2)
        prefetch(starts[group:], 0)
        if keys:
            h.prefetch_bucket(keys, coming_hash(r, scan, 3))
            prefetch(h.row_at(keys[h.TABLE], group), 0)
        prefetch(column, starts[_likely_group(r, index, scan, 1)])


def _likely_group(r: Words, index: Words, scan: Words, steps: int) -> int:
    if index[KEYS]:
        return h.likely_row(index[KEYS], coming_hash(r, scan, steps))
    return max(group_of(index, coming_row(r, scan, steps * h.AHEAD), scan[COLUMNS:], 1), 0)


def open_group(cursor: Words, index: Words, group: int) -> None:
    starts: Ints = index[STARTS]
    cursor[NEXT], cursor[END] = (starts[group], starts[group + 1]) if group >= 0 else (0, 0)
