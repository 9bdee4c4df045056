"""Finding the rows between bounds in a table that still grows, and so cannot be sorted once.

A search follows its key's chain, as any other does. Only if that is long does it take the older
rows from *runs*, which are made when a search first needs them. Each run has a range of rows, and
is several times as long as the next, so there are few and a row is seldom merged. It has TAGS, each
a key's hash above a row's number, and the KEYS of one column, in the order of the hashes and then
of those keys.
"""

# mypy: disable-error-code="empty-body, no-any-return"
from functools import partial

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
from kosumi.kernel.logic.vm.memory import Growing, fields
from kosumi.kernel.logic.vm.vector_sorts import sorted_places, taken

# The COUNT runs have the first COVERED rows. STARTS has where each starts, and the last ends.
_COVERED, _TAGS, _KEYS, _COLUMN, _KIND, _SEARCH, _COUNT, _STARTS = range(8)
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


class OrderedRuns:
    """For the keys of a hash index, in the order of a column of this kind."""

    def __init__(self, column: int, kind: int) -> None:
        words = [0, 0, 0, column, kind, entry_of(_search), 0, 0, *[0] * _MOST_RUNS]
        self._fields, self.address = fields(words)
        self._arrays = {field: Growing(np.empty(0, np.int64)) for field in (_TAGS, _KEYS)}

    def extend(self, index: int, rows: int) -> None:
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
            order = sorted_places(keys.copy())
            if (hashes := tags >> 32).min() < hashes.max():
                order = taken(order, sorted_places(taken(hashes, order)))
            tags[:], keys[:] = taken(tags, order), taken(keys, order)
        _add_run(self.address, rows, is_sorted, spare)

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
    hidden. With STALE, the runs must be extended first.

    `bounds` has whether they are on both sides, their number, the list that `_look_ahead` takes,
    and for each the orders and the list that `narrow` takes.
    """
    table: Words = index[h.TABLE]
    if cursor[VISITS] == NEW:
        patience = PATIENCE if bounds[0] else _PATIENCE_WITH_ONE_BOUND
        cursor[VISITS] = 0 if index[h.INDEXED] > 2 * patience * index[h.KEYS] else patience
        if bounds[2] and not cursor[VISITS] and first + _CACHED_ROWS < runs[_STARTS + 1]:
            _look_ahead(r, cursor[_COMING:], index, runs, bounds[2:])
    while cursor[VISITS] != _IN_RUNS:
        row = cursor[NEXT]
        if row < first or first >= end:
            return h.NO_ROW
        if not cursor[VISITS] and runs[_COVERED] + _MOST_UNCOVERED < table[h.END]:
            return STALE
        if not cursor[VISITS] and row < runs[_COVERED]:
            pays = bounds[0] or _leaves_few(r, cursor, index, runs, bounds)
            cursor[VISITS], cursor[_RUNS_LEFT] = _IN_RUNS if pays else _ALL, runs[_COUNT]
            cursor[_STRETCH + NEXT] = cursor[_STRETCH + END] = 0
        else:
            cursor[NEXT], cursor[VISITS] = h.older_to_visit(index, row), max(cursor[VISITS] - 1, 0)
            if row < end:
                return row
    return _next_in_runs(r, cursor, index, runs, bounds, first, min(end, cursor[NEXT] + 1))


def _look_ahead(r: Words, coming: Words, index: Words, runs: Words, scan: Words) -> None:
    """Search the first run for a scan's next rows side by side, so that their waits overlap.

    `scan` lists its cursor, its table, and the columns of the key and of the lower bound.
    """
    outer, width, left = r[scan[1] :], index[h.KEY_WIDTH], runs[_STARTS + 1]
    if outer[CURRENT_ROW] % _TOGETHER:
        return
    places, hashes, keys = coming, coming[_TOGETHER:], coming[2 * _TOGETHER :]
    for i in range(_TOGETHER):
        row = h.row_at(r[scan[2]], min(outer[CURRENT_ROW] + i, outer[END] - 1))
        places[i], hashes[i] = 0, _tag(h.hash_of(row, scan[3:], width))
        keys[i] = order_key(row[scan[3 + width]], runs[_KIND])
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
    width, bound = index[h.KEY_WIDTH], bounds[3 + bounds[2] :]
    tag = _hash_tag(index, cursor[NEXT]) if width else 0
    if bounds[2] and number == 0:  # The place may have been found for another row.
        place = min(cursor[_COMING + r[bounds[3] + CURRENT_ROW] % _TOGETHER], end - 1)
        start = place * _is_before(runs, place, width, tag, order_key(r[bound[3]], runs[_KIND]))
    if width:
        start = seek(runs[_TAGS], start, end, tag)
        end = seek(runs[_TAGS], start, end, tag + _NEXT_HASH)
    stretch[NEXT], stretch[END] = start, end
    for _ in range(bounds[1]):
        narrow(r, stretch, runs[_KEYS], bound[0], bound[1:], runs[_KIND])
        bound = bound[2 + bound[1] :]
        prefetch(runs[_TAGS], stretch[NEXT])
    return end - start


def _next_in_runs(
    r: Words, cursor: Words, index: Words, runs: Words, bounds: Words, first: int, end: int
) -> int:
    tags: Words = runs[_TAGS]
    stretch = cursor[_STRETCH:]
    while True:
        while stretch[NEXT] < stretch[END]:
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


def _prefetch_row(index: Words, tag: int) -> None:
    prefetch(h.row_at(index[h.TABLE], tag & _NEXT_HASH - 1), 0)


def _have_one_key(index: Words, one: int, other: int) -> bool:
    a, b, difference = h.row_at(index[h.TABLE], one), h.row_at(index[h.TABLE], other), 0
    for i in range(h.COLUMNS, h.COLUMNS + index[h.KEY_WIDTH]):
        difference |= a[index[i]] ^ b[index[i]]
    return difference == 0
