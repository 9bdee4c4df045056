"""Finding the rows between bounds in a table that still grows, and so cannot be sorted once.

A search follows its key's chain, as any other does. Only if that is long does it take the older
rows from *runs*, which are made when a search first needs them. Each run has a range of rows, and
is several times as long as the next, so there are few and a row is seldom merged. It has TAGS, each
a key's hash above a row's number, and the KEYS of one column, in the order of the hashes and then
of those keys.

With a *sieve*, the values of a second column stand in the same order, and `stretches.py` passes
over those outside its bound. That finds the intervals that hold a point.
"""

# mypy: disable-error-code="empty-body, no-any-return"
from functools import partial
from typing import NamedTuple

import numpy as np

from kosumi.base.native import Words, address, entry_of, intrinsic, native, prefetch, shift_right
from kosumi.base.threads import in_shares
from kosumi.kernel.logic.vm import hashing as h
from kosumi.kernel.logic.vm.cursors import (
    AT_ONCE,
    CURRENT_ROW,
    CURSOR_FIELDS,
    END,
    NEXT,
    narrow,
    order_key,
    seek,
)
from kosumi.kernel.logic.vm.indexes import ROWS_FOR_A_THREAD
from kosumi.kernel.logic.vm.looking_ahead import COLUMNS, CURSOR, LENGTH, coming_row
from kosumi.kernel.logic.vm.memory import Growing, fields
from kosumi.kernel.logic.vm.stretches import ColumnSummary, Levels, first_beyond
from kosumi.kernel.logic.vm.vector_sorts import copied, extremes, sorted_places, taken

# The COUNT runs have the first COVERED rows. STARTS has where each starts, and the last ends.
_COVERED, _TAGS, _KEYS, _COLUMN, _KIND, _SEARCH, _SIEVE, _COUNT, _STARTS = range(9)
# A search's bounds: whether they are on both sides, the orders and the register of any sieve's, the
# number of the others, and a scan to look ahead in, whose last column has the lower bound. Each of
# those others follows, as the orders and the list that `narrow` takes.
_HAS_BOTH_SIDES, _SIEVE_ORDERS, _SIEVE_BOUND, _BOUNDS, _SCAN = range(5)
_ORDERS, _ADDENDS, _FIRST_SIGN, _FIRST_ADDEND = range(4)
# A cursor is NEW, or has so many VISITS left along the chain. Or it is IN_RUNS, in a STRETCH of
# one, with RUNS_LEFT. It has room for the searches that are COMING: a place, a tag and a key each.
VISITS, _RUNS_LEFT, _STRETCH = range(CURSOR_FIELDS, CURSOR_FIELDS + 3)
_COMING, _TOGETHER = _STRETCH + CURSOR_FIELDS, 16
FIELDS = _COMING + 3 * _TOGETHER
_CACHED_ROWS = 2**15  # A shorter run fits the cache, and is searched with no look ahead.
NEW, _IN_RUNS, _ALL = -1, -2, 2**62
STALE = h.NO_ROW - 1
# The visits that cost about as much as a search of the runs, which with one bound is often in vain.
PATIENCE, _PATIENCE_WITH_ONE_BOUND = 32, 256
_FEW, _MOST_UNCOVERED = 8, 32
MOST_MERGED = 2**11  # More new rows are quicker sorted by numpy.
_TIMES_AS_LONG, _MOST_RUNS, _NEXT_HASH = 8, 12, 2**32


class RunOrder(NamedTuple):
    """By a column of this kind."""

    column: int
    kind: int
    sieve: ColumnSummary | None


class OrderedRuns:
    """For the keys of a hash index."""

    def __init__(self, order: RunOrder) -> None:
        words = [0, 0, 0, order.column, order.kind, entry_of(_search), 0, 0, 0, *[0] * _MOST_RUNS]
        self._fields, self.address = fields(words)
        self._arrays = {field: Growing(np.empty(0, np.int64)) for field in (_TAGS, _KEYS)}
        self._sieve = Levels(order.sieve, np.empty(0, np.int64)) if order.sieve else None

    def extend(self, index: int, rows: int) -> None:
        try:
            self._extend(index, rows)
        except BaseException:  # After Ctrl-C, the sieve may not match the runs.
            self.clear()
            raise

    def _extend(self, index: int, rows: int) -> None:
        own = self._fields
        for field, words in self._arrays.items():
            if len(words.array) < rows + AT_ONCE:
                try:
                    words.resize(own[_COVERED], 2 * rows)
                finally:
                    own[field] = address(words.array)
        start, spare = own[_COVERED], np.empty(2 * rows, np.int64)
        in_shares(partial(_enter, self.address, index, start), rows - start, ROWS_FOR_A_THREAD)
        if is_sorted := rows - start > MOST_MERGED:
            tags, keys = (words.array[start:rows] for words in self._arrays.values())
            order, (least, most) = sorted_places(copied(keys)), extremes(tags)
            if least >> 32 < most >> 32:
                order = taken(order, sorted_places(taken(tags, order) >> 32))
            for column in (tags, keys):
                taken(copied(column), order, into=column)
        _add_run(self.address, rows, is_sorted, spare)
        if self._sieve:
            self._sieve = self._updated(self._sieve, index, own[_STARTS + own[_COUNT] - 1], rows)
            own[_SIEVE] = self._sieve.address

    def _updated(self, sieve: Levels, index: int, start: int, end: int) -> Levels:
        """For the rows that have moved."""
        if len(sieve.column) < end:
            sieve, start = Levels(sieve.summary, np.empty(2 * end, np.int64)), 0
        tags, values = self._arrays[_TAGS].array[start:], sieve.column[start:]
        copy = partial(_copy_column, index, sieve.summary.column, tags, values)
        in_shares(copy, end - start, ROWS_FOR_A_THREAD)
        sieve.sum_up(start, end)
        return sieve

    def clear(self) -> None:
        self._fields[_COVERED] = self._fields[_COUNT] = 0


def _hash_tag(index: Words, row: int) -> int:
    return _tag(h.hash_of(h.row_at(index[h.TABLE], row), index[h.COLUMNS :], index[h.KEY_WIDTH]))


def _tag(hashed: int) -> int:
    return shift_right(hashed, 34) * _NEXT_HASH


@native
def _enter(runs: Words, index: Words, first: int, start: int, end: int) -> None:
    tags: Words = runs[_TAGS]
    keys: Words = runs[_KEYS]
    for row in range(first + start, first + end):
        tags[row] = _hash_tag(index, row) + row
        keys[row] = order_key(h.row_at(index[h.TABLE], row)[runs[_COLUMN]], runs[_KIND])


@native
def _copy_column(
    index: Words, column: int, tags: Words, values: Words, start: int, end: int
) -> None:
    for place in range(start, end):
        _prefetch_row(index, tags[min(place + h.AHEAD, end - 1)])
        values[place] = h.row_at(index[h.TABLE], tags[place] & _NEXT_HASH - 1)[column]


@native
def _add_run(runs: Words, end: int, is_sorted: bool, spare: Words) -> None:
    tags, keys, starts = runs[_TAGS], runs[_KEYS], runs[_STARTS:]
    count, start = runs[_COUNT], runs[_COVERED]
    size = end - start if is_sorted else 1
    while size < end - start:
        for at in range(start, end - size, 2 * size):
            _merge(tags, keys, at, at + size, min(at + 2 * size, end), spare)
        size *= 2
    while count and starts[count] - starts[count - 1] < _TIMES_AS_LONG * (end - starts[count]):
        _merge(tags, keys, starts[count - 1], starts[count], end, spare)
        count -= 1
    starts[count + 1], runs[_COUNT], runs[_COVERED] = end, count + 1, end


def _merge(tags: Words, keys: Words, start: int, middle: int, end: int, spare: Words) -> None:
    for i in range(end - middle):
        spare[2 * i], spare[2 * i + 1] = tags[middle + i], keys[middle + i]
    left, right = middle - 1, end - middle - 1
    while left >= start and right >= 0:
        tag, key, at = spare[2 * right], spare[2 * right + 1], left + right + 1
        takes_left = (tag >> 32) - (tags[left] >> 32) < int(key < keys[left])
        tags[at], keys[at] = tags[left] if takes_left else tag, keys[left] if takes_left else key
        left, right = left - takes_left, right - (not takes_left)
    for i in range(right + 1):
        tags[start + i], keys[start + i] = spare[2 * i], spare[2 * i + 1]


@intrinsic(
    f"%field = getelementptr i64, ptr %runs, i64 {_SEARCH}",
    "%code = load ptr, ptr %field",
    "%row = call i64 %code(ptr %r, ptr %cursor, ptr %index, ptr %runs, ptr %bounds,"
    " i64 %first, i64 %end)",
    "ret i64 %row",
)
def next_row(
    r: Words, cursor: Words, index: Words, runs: Words, bounds: Words, first: int, end: int
) -> int:
    """Calls `_search` where it is, since a copy in each hot rule would take long to compile."""


@native
def _search(
    r: Words, cursor: Words, index: Words, runs: Words, bounds: Words, first: int, end: int
) -> int:
    """Of those from `first` to `end` that have the key, and may be within the bounds. It may be
    hidden. With STALE, the runs must be extended first."""
    table: Words = index[h.TABLE]
    scan = bounds[_SCAN:]
    if cursor[VISITS] == NEW:
        patience = PATIENCE if bounds[_HAS_BOTH_SIDES] else _PATIENCE_WITH_ONE_BOUND
        cursor[VISITS] = 0 if index[h.INDEXED] > 2 * patience * index[h.KEYS] else patience
        if scan[LENGTH] and not cursor[VISITS] and first + _CACHED_ROWS < runs[_STARTS + 1]:
            _look_ahead(r, cursor[_COMING:], index, runs, scan)
    while cursor[VISITS] != _IN_RUNS:
        row = cursor[NEXT]
        if row < first or first >= end:
            return h.NO_ROW
        if not cursor[VISITS] and runs[_COVERED] + _MOST_UNCOVERED < table[h.END]:
            return STALE
        if not cursor[VISITS] and row < runs[_COVERED]:
            # The runs still have the subsumed rows, which the chain has lost.
            sifts = bounds[_SIEVE_ORDERS] != 0 and 2 * table[h.SUBSUMED] < table[h.END]
            pays = bounds[_HAS_BOTH_SIDES] or sifts or _leaves_few(r, cursor, index, runs, bounds)
            cursor[VISITS], cursor[_RUNS_LEFT] = _IN_RUNS if pays else _ALL, runs[_COUNT]
            cursor[_STRETCH + NEXT] = cursor[_STRETCH + END] = 0
        else:
            cursor[NEXT], cursor[VISITS] = h.older_to_visit(index, row), max(cursor[VISITS] - 1, 0)
            if row < end:
                return row
    return _next_in_runs(r, cursor, index, runs, bounds, first, min(end, cursor[NEXT] + 1))


def _look_ahead(r: Words, coming: Words, index: Words, runs: Words, scan: Words) -> None:
    """Search the first run for a scan's next rows side by side, so that their waits overlap."""
    width, left = index[h.KEY_WIDTH], runs[_STARTS + 1]
    if r[scan[CURSOR] + CURRENT_ROW] % _TOGETHER:
        return
    places, hashes, keys = coming, coming[_TOGETHER:], coming[2 * _TOGETHER :]
    for i in range(_TOGETHER):
        row = coming_row(r, scan, i)
        places[i], hashes[i] = 0, _tag(h.hash_of(row, scan[COLUMNS:], width))
        keys[i] = order_key(row[scan[COLUMNS + width]], runs[_KIND])
    while left > 1:
        half = left >> 1
        for i in range(_TOGETHER):
            places[i] += half * _is_before(runs, places[i] + half, width, hashes[i], keys[i])
        left -= half
    tags: Words = runs[_TAGS]
    for i in range(_TOGETHER):
        for place in range(places[i] + 1, min(places[i] + 4, runs[_STARTS + 1])):
            _prefetch_row(index, tags[place])


def _is_before(runs: Words, place: int, width: int, tag: int, key: int) -> bool:
    tags: Words = runs[_TAGS]
    keys: Words = runs[_KEYS]
    return ((tags[place] >> 32) - (tag >> 32) if width else 0) < int(keys[place] < key)


def _leaves_few(r: Words, cursor: Words, index: Words, runs: Words, bounds: Words) -> bool:
    """If not, the chain is quicker, since it keeps to the order of memory."""
    rows = within = 0
    for number in range(runs[_COUNT]):
        rows += _open_run(r, cursor, index, runs, bounds, number)
        within += cursor[_STRETCH + END] - cursor[_STRETCH + NEXT]
    return _FEW * within < rows


def _open_run(
    r: Words, cursor: Words, index: Words, runs: Words, bounds: Words, number: int
) -> int:
    """Returns how many of its rows have the key."""
    stretch, start, end = cursor[_STRETCH:], runs[_STARTS + number], runs[_STARTS + number + 1]
    width, scan = index[h.KEY_WIDTH], bounds[_SCAN:]
    tag, bound = _hash_tag(index, cursor[NEXT]) if width else 0, scan[1 + scan[LENGTH] :]
    if scan[LENGTH] and number == 0:  # The place may have been found for another row.
        place = min(cursor[_COMING + r[scan[CURSOR] + CURRENT_ROW] % _TOGETHER], end - 1)
        least = order_key(r[bound[_FIRST_ADDEND]], runs[_KIND])
        start = place * _is_before(runs, place, width, tag, least)
    if width:
        start = seek(runs[_TAGS], start, end, tag)
        end = seek(runs[_TAGS], start, end, tag + _NEXT_HASH)
    stretch[NEXT], stretch[END] = start, end
    for _ in range(bounds[_BOUNDS]):
        addends = bound[_ADDENDS:]
        narrow(r, stretch, runs[_KEYS], bound[_ORDERS], addends, runs[_KIND])
        bound = addends[1 + addends[LENGTH] :]
        prefetch(runs[_TAGS], stretch[NEXT])
    return end - start


def _next_in_runs(
    r: Words, cursor: Words, index: Words, runs: Words, bounds: Words, first: int, end: int
) -> int:
    tags: Words = runs[_TAGS]
    stretch = cursor[_STRETCH:]
    while True:
        while _has_next(r, stretch, runs, bounds):
            _prefetch_row(index, tags[min(stretch[NEXT] + h.AHEAD, stretch[END] - 1)])
            row, stretch[NEXT] = tags[stretch[NEXT]] & _NEXT_HASH - 1, stretch[NEXT] + 1
            if first <= row < end and _have_one_key(index, row, cursor[NEXT]):
                return row
        if runs[_STARTS + cursor[_RUNS_LEFT]] <= first:
            return h.NO_ROW
        cursor[_RUNS_LEFT] -= 1
        if runs[_STARTS + cursor[_RUNS_LEFT]] < end:
            _open_run(r, cursor, index, runs, bounds, cursor[_RUNS_LEFT])
            for place in range(stretch[NEXT], min(stretch[NEXT] + h.AHEAD, stretch[END])):
                _prefetch_row(index, tags[place])


def _has_next(r: Words, stretch: Words, runs: Words, bounds: Words) -> bool:
    """It passes over the rows that any sieve leaves out."""
    if bounds[_SIEVE_ORDERS]:
        orders, bound = bounds[_SIEVE_ORDERS], r[bounds[_SIEVE_BOUND]]
        stretch[NEXT] = first_beyond(runs[_SIEVE], stretch[NEXT], stretch[END], orders, bound)
    return stretch[NEXT] < stretch[END]


def _prefetch_row(index: Words, tag: int) -> None:
    prefetch(h.row_at(index[h.TABLE], tag & _NEXT_HASH - 1), 0)


def _have_one_key(index: Words, one: int, other: int) -> bool:
    a, b, difference = h.row_at(index[h.TABLE], one), h.row_at(index[h.TABLE], other), 0
    for i in range(h.COLUMNS, h.COLUMNS + index[h.KEY_WIDTH]):
        difference |= a[index[i]] ^ b[index[i]]
    return difference == 0
