"""The arrays behind tables and indexes, and growing them. `hashing.py` describes the layout."""

from functools import partial
from typing import Any

import numpy as np

from kosumi.base.jit import Array
from kosumi.base.native import address
from kosumi.base.threads import in_shares, in_threads
from kosumi.kernel.logic.vm import hashing as h
from kosumi.kernel.logic.vm.arithmetic import GREATER, LESS
from kosumi.kernel.logic.vm.memory import Growing, fields

_FIRST_ROWS = 768
_KEYS_IN_A_BUCKET = 12
_SMALL = 2**19  # Below this many keys, growing by more than is needed wastes little.
ROWS_FOR_A_THREAD = 2**15


def _grown(size: int) -> int:
    return size * (4 if size < _SMALL else 2)


class Index:
    def __init__(self, table_address: int, columns: tuple[int, ...]) -> None:
        words = [table_address, len(columns), *[0] * (h.COLUMNS - 2), *columns]
        self.fields, self.address = fields(words)
        self._slots, self._chain = Growing(np.int32), Growing(np.int32)

    @property
    def chain(self) -> Array:
        return self._chain.array

    def resize(self, keys: int, rows: int, indexed: int = 0) -> None:
        """Make room for so many keys and rows. It has `indexed` rows so far."""
        own, newest = self.fields, None
        if own[h.KEYS] < indexed:
            newest = (self._slots.array[self._slots.array != 0] & own[h.ROW_MASK]) - 1
        buckets = -(-keys // _KEYS_IN_A_BUCKET)
        self._slots.resize(0, buckets * h.BUCKET)
        slots, listed = self._slots.array, 0 if newest is None else newest
        own[h.SLOTS], own[h.BUCKETS] = address(slots), buckets
        own[h.MOST_KEYS], own[h.ROW_MASK] = keys, 2 ** rows.bit_length() - 1
        in_shares(lambda start, end: slots[start:end].fill(0), len(slots), 32 * ROWS_FOR_A_THREAD)
        if own[h.KEYS]:
            in_shares(partial(h.place_rows, self.address, listed), own[h.KEYS], ROWS_FOR_A_THREAD)

    def lengthen_chain(self, used: int, rows: int) -> None:
        own, mask = self.fields, 2 ** rows.bit_length() - 1
        self._chain.resize(used, rows)
        own[h.CHAIN], own[h.MOST_ROWS] = address(self.chain), rows
        if mask > own[h.ROW_MASK]:  # Row numbers take bits from the hash.
            self._slots.array &= ~(mask ^ own[h.ROW_MASK])
            own[h.ROW_MASK] = mask

    def update(self, rows: int, capacity: int) -> None:
        """Index a table's rows, of which there are so many."""
        own = self.fields
        if rows > own[h.MOST_ROWS]:
            self.lengthen_chain(own[h.INDEXED], capacity)
        while not h.extend_index(self.address, rows):
            self.resize(_grown(own[h.MOST_KEYS]), own[h.MOST_ROWS], own[h.INDEXED])

    def clear(self, keys: int) -> None:
        """Leaves room for so many keys."""
        self.fields[h.KEYS] = self.fields[h.INDEXED] = 0
        if self.fields[h.MOST_KEYS] == keys:
            self._slots.array.fill(0)
        else:
            self.resize(keys, max(keys, self.fields[h.MOST_ROWS]))


class Table:
    """A set of rows of 64-bit words. Columns past `key_width` hold the value that it keeps.

    Only a table that `keeps_history` can have rows removed. `round` is the last that ran on it.
    """

    def __init__(self, width: int, key_width: int, keeps_history: bool = False) -> None:
        self.fields, self.address = fields([0] * h.TABLE_FIELDS)
        self.primary = Index(self.address, tuple(range(key_width)))
        self.fields[h.WIDTH], self.fields[h.PRIMARY] = width, self.primary.address
        self.fields[h.HIDES] = width != key_width
        self.round = 0
        self._has_chain = keeps_history
        self._indexes: dict[tuple[int, ...], Index] = {}
        self._rows, self._stamps = Growing(np.int64, width), Growing(np.int32)
        self._allocate(_FIRST_ROWS)

    def keep(self, which: str, kind: int) -> None:
        """Of a key's values, keep the "min" or the "max", and not the "last"."""
        self.fields[h.KEEPS] = {"min": LESS, "max": GREATER, "last": 0}[which]
        self.fields[h.KEPT_KIND] = kind
        if which != "last" and not self._has_chain:
            self._has_chain = True
            self.primary.lengthen_chain(0, self.fields[h.CAPACITY])

    def __len__(self) -> int:
        """The number of rows, beaten and removed ones included."""
        return self.fields[h.COUNT]

    @property
    def rows(self) -> Array:
        return self._rows.array[: len(self)]

    @property
    def stamps(self) -> Array:
        return self._stamps.array[: len(self)]

    def live_rows(self) -> Array:
        return self.rows[self.stamps >= 0] if self.fields[h.HIDES] else self.rows

    def has_room(self, extra: int) -> bool:
        return len(self) + extra <= self.fields[h.CAPACITY]

    def reserve(self, extra: int) -> None:
        if not self.has_room(extra):
            self._allocate(max(len(self) + extra, _grown(self.fields[h.CAPACITY])))

    def _allocate(self, capacity: int) -> None:
        for field, words in ((h.ROWS, self._rows), (h.STAMPS, self._stamps)):
            try:
                words.resize(len(self), capacity)
            finally:
                self.fields[field] = address(words.array)
        self.primary.resize(capacity, capacity, len(self))
        if self._has_chain:
            self.primary.lengthen_chain(len(self), capacity)
        self.fields[h.CAPACITY] = capacity

    def add(self, rows: Array) -> None:
        """Add given rows, and make them visible at once."""
        self.add_as_new(rows)
        self.fields[h.END] = len(self)

    def add_as_new(self, rows: Array) -> None:
        """Add rows for the next round to start from."""
        rows = np.ascontiguousarray(rows, np.int64)
        assert rows.shape[1:] == self._rows.array.shape[1:]
        self.reserve(len(rows))
        h.insert(self.address, rows, len(rows), 0)

    def rewind(self) -> None:
        """Make the rows so far the new ones of the next round."""
        self.fields[h.END] = 0

    def find(self, keys: Array) -> Array:
        """The numbers of the live rows that have these keys."""
        keys, found = np.ascontiguousarray(keys, np.int64), np.empty(len(keys), np.int64)
        h.find_rows(self.primary.address, keys, len(keys), found)
        found = np.unique(found[found != h.NO_ROW])
        return found[self._stamps.array[found] >= 0]

    def has(self, key: Array) -> bool:
        return len(self.find(key[None])) > 0

    def remove(self, numbers: Array) -> None:
        """Hide these live rows for good, with the rows that they beat."""
        self.fields[h.HIDES] |= len(numbers) > 0
        while len(numbers):
            self._stamps.array[numbers] = ~(rounds(self._stamps.array[numbers]) | h.REMOVED)
            older = self.primary.chain[numbers]
            numbers = older[(older != h.NO_ROW) & (self._stamps.array[older] >= -h.REMOVED)]

    def clear(self, room: int = _FIRST_ROWS) -> None:
        """Leaves room for so many rows."""
        if len(self) or self.fields[h.CAPACITY] > room:
            self.fields[h.COUNT] = self.fields[h.END] = self.round = 0
            for index in self.indexes():
                index.clear(room)
            if self.fields[h.CAPACITY] != room:
                self._allocate(room)

    def indexes(self) -> list[Index]:
        return [*self._indexes.values(), self.primary]

    def index(self, columns: tuple[int, ...]) -> Index:
        if columns not in self._indexes:
            self._indexes[columns] = index = Index(self.address, columns)
            index.resize(*[min(self.fields[h.CAPACITY], _FIRST_ROWS)] * 2)
        return self._indexes[columns]

    def update_indexes(self) -> None:
        count, capacity = len(self), self.fields[h.CAPACITY]
        if stale := [one for one in self._indexes.values() if one.fields[h.INDEXED] < count]:
            if count - stale[-1].fields[h.INDEXED] > ROWS_FOR_A_THREAD:
                in_threads(lambda index: index.update(count, capacity), stale)
            else:
                for index in stale:
                    index.update(count, capacity)


def rounds(stamps: Array) -> Any:
    """The round that derived each row, be it live, beaten or removed."""
    return (stamps ^ (stamps >> 31)) & (h.REMOVED - 1)  # The sign undoes an inversion.
