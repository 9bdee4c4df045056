"""Finding the rows between bounds in a table that still grows, and so cannot be sorted once.

A search follows its key's chain, as any other does. Only if that is long does it take the older
rows from *runs*, which are made when a search first needs them. The first so many rows are COVERED,
by a run for each bit of that number, so a new row is merged log n times. A run has TAGS, each a
key's hash above a row's number, and the KEYS of one column, in the order of the hashes and then of
those keys.
"""

# mypy: disable-error-code="no-any-return"
import numpy as np

from kosumi.base.native import Words, address, native, prefetch, shift_right
from kosumi.kernel.logic.vm import hashing as h
from kosumi.kernel.logic.vm.cursors import (
    AT_ONCE,
    CURSOR_FIELDS,
    END,
    NEXT,
    narrow,
    order_key,
    seek,
)
from kosumi.kernel.logic.vm.memory import Growing, fields

_COVERED, _TAGS, _KEYS, _COLUMN, _KIND = range(5)
# A cursor has made so many VISITS along the chain, or is IN_RUNS. There, it is in a STRETCH of one
# run, and the next ends at RUN_END.
VISITS, _RUN_END, _STRETCH = range(CURSOR_FIELDS, CURSOR_FIELDS + 3)
FIELDS = _STRETCH + CURSOR_FIELDS
_IN_RUNS, STALE = -1, -2
PATIENCE = 32  # The visits that cost about as much as a search of the runs.
_SHORTEST, _NEXT_HASH = 64, 2**32


class OrderedRuns:
    """For the keys of a hash index, in the order of a column of this kind."""

    def __init__(self, column: int, kind: int) -> None:
        self._fields, self.address = fields([0, 0, 0, column, kind])
        self._arrays = {field: Growing(np.empty(0, np.int64)) for field in (_TAGS, _KEYS)}

    def extend(self, index: int, visible: int) -> None:
        """To the rows that are visible, but for a few."""
        own, end = self._fields, _coverable(visible)
        for field, words in self._arrays.items():
            if len(words.array) < end + AT_ONCE:
                try:
                    words.resize(own[_COVERED], 2 * end)
                finally:
                    own[field] = address(words.array)
        longest = 1 << (own[_COVERED] ^ end).bit_length() - 1
        _cover(self.address, index, end, np.empty(longest, np.int64))

    def clear(self) -> None:
        self._fields[_COVERED] = 0


def _coverable(rows: int) -> int:
    return rows - rows % _SHORTEST


def _hash_tag(index: Words, row: int) -> int:
    hashed = h.hash_of(h.row_at(index[h.TABLE], row), index[h.COLUMNS :], index[h.KEY_WIDTH])
    return shift_right(hashed, 34) * _NEXT_HASH


@native
def _cover(runs: Words, index: Words, end: int, spare: Words) -> None:
    tags: Words = runs[_TAGS]
    keys: Words = runs[_KEYS]
    for row in range(runs[_COVERED], end):
        tags[row] = _hash_tag(index, row) + row
        keys[row] = order_key(h.row_at(index[h.TABLE], row)[runs[_COLUMN]], runs[_KIND])
        half = 1
        while row & half:
            _merge(tags[row + 1 - 2 * half :], keys[row + 1 - 2 * half :], half, spare)
            half *= 2
    runs[_COVERED] = end


def _merge(tags: Words, keys: Words, half: int, spare: Words) -> None:
    for i in range(half):
        spare[2 * i], spare[2 * i + 1] = tags[i], keys[i]
    left, right = 0, half
    while left < half and right < 2 * half:
        tag, key, at = spare[2 * left], spare[2 * left + 1], left + right - half
        takes_right = (tags[right] >> 32) - (tag >> 32) < int(keys[right] < key)
        tags[at] = tags[right] if takes_right else tag
        keys[at] = keys[right] if takes_right else key
        left, right = left + (not takes_right), right + takes_right
    for i in range(left, half):
        tags[half + i], keys[half + i] = spare[2 * i], spare[2 * i + 1]


def next_row(
    r: Words, cursor: Words, index: Words, runs: Words, bounds: Words, first: int, end: int
) -> int:
    """Of those from `first` to `end` that have the key, and may be within the bounds. It may be
    hidden. With STALE, the runs must be extended first.

    `bounds` has their number, and for each the orders and the list that `narrow` takes.
    """
    table: Words = index[h.TABLE]
    stretch = cursor[_STRETCH:]
    while cursor[VISITS] != _IN_RUNS:
        row = cursor[NEXT]
        if row < first:
            return h.NO_ROW
        if cursor[VISITS] < PATIENCE or row >= _coverable(table[h.END]):
            cursor[NEXT], cursor[VISITS] = h.older_to_visit(index, row), cursor[VISITS] + 1
            if row < end:
                return row
        elif runs[_COVERED] < _coverable(table[h.END]):
            return STALE
        else:
            cursor[VISITS], cursor[_RUN_END] = _IN_RUNS, runs[_COVERED]
            stretch[NEXT] = stretch[END] = 0
    tags: Words = runs[_TAGS]
    newest, end = cursor[NEXT], min(end, cursor[NEXT] + 1)
    while True:
        while stretch[NEXT] < stretch[END]:
            soon = tags[min(stretch[NEXT] + h.AHEAD, stretch[END] - 1)] & _NEXT_HASH - 1
            prefetch(h.row_at(table, soon), 0)
            row, stretch[NEXT] = tags[stretch[NEXT]] & _NEXT_HASH - 1, stretch[NEXT] + 1
            if first <= row < end and _have_one_key(index, row, newest):
                return row
        run_end = cursor[_RUN_END]
        if run_end <= first:
            return h.NO_ROW
        cursor[_RUN_END] = start = run_end & run_end - 1
        if start < end:
            stretch[NEXT], stretch[END] = start, run_end
            if index[h.KEY_WIDTH]:
                stretch[NEXT] = seek(tags, start, run_end, _hash_tag(index, newest))
                beyond = _hash_tag(index, newest) + _NEXT_HASH
                stretch[END] = seek(tags, stretch[NEXT], run_end, beyond)
            bound = bounds[1:]
            for _ in range(bounds[0]):
                narrow(r, stretch, runs[_KEYS], bound[0], bound[1:], runs[_KIND])
                bound = bound[2 + bound[1] :]


def _have_one_key(index: Words, one: int, other: int) -> bool:
    a, b, difference = h.row_at(index[h.TABLE], one), h.row_at(index[h.TABLE], other), 0
    for i in range(h.COLUMNS, h.COLUMNS + index[h.KEY_WIDTH]):
        difference |= a[index[i]] ^ b[index[i]]
    return difference == 0
