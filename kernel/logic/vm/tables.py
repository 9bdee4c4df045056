"""The arrays behind tables and indexes, and growing them. `hashing.py` describes the layout."""

from typing import Any

import numpy as np

from kosumi.base.jit import Array
from kosumi.base.native import address
from kosumi.kernel.logic.vm import hashing as h
from kosumi.kernel.logic.vm.arithmetic import GREATER, LESS
from kosumi.kernel.logic.vm.memory import WORD, fields

_LEAST_SLOT_BITS = 11
_FULLEST = 0.6
_NOTHING = np.empty(0, np.int32)


class Index:
    def __init__(self, table_address: int, columns: tuple[int, ...]) -> None:
        words = [table_address, 0, len(columns), *[0] * (h.INDEX_FIELDS - 3), *columns]
        self.fields, self.address = fields(words)
        self.fields[h.COLUMNS] = self.address + WORD * h.INDEX_FIELDS
        self._slots: Array = _NOTHING
        self.chain: Array = _NOTHING
        self.resize(_LEAST_SLOT_BITS)

    def resize(self, bits: int) -> None:
        old, self._slots = self._slots, np.zeros(2**bits, np.int64)
        self.fields[h.SLOTS], self.fields[h.SLOT_BITS] = address(self._slots), bits
        if len(old):
            h.move_slots(self.address, address(old), len(old))

    def lengthen_chain(self, used: int, rows: int) -> None:
        self.chain = _enlarged(self.chain, used, rows)
        self.fields[h.CHAIN], self.fields[h.CHAIN_CAPACITY] = address(self.chain), rows

    def grow(self, rows: int) -> None:
        """Make room for a table of this many rows, and for more keys if they are what ran out."""
        if rows > len(self.chain):
            self.lengthen_chain(self.fields[h.INDEXED], rows)
        if 2 * self.fields[h.KEYS] >= len(self._slots):
            self.resize(self.fields[h.SLOT_BITS] + 1)

    def clear(self) -> None:
        self._slots = _NOTHING
        self.fields[h.KEYS] = self.fields[h.INDEXED] = 0
        self.resize(_LEAST_SLOT_BITS)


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
        self._keeps_history = keeps_history
        self._indexes: dict[tuple[int, ...], Index] = {}
        self._rows: Array = np.empty((0, width), np.int64)
        self._stamps: Array = _NOTHING
        self._allocate(_LEAST_SLOT_BITS)

    def keep(self, which: str, kind: int) -> None:
        """Of a key's values, keep the "min" or the "max", and not the "last"."""
        self.fields[h.KEEPS] = {"min": LESS, "max": GREATER, "last": 0}[which]
        self.fields[h.KEPT_KIND] = kind

    def __len__(self) -> int:
        """The number of rows, beaten and removed ones included."""
        return self.fields[h.COUNT]

    @property
    def rows(self) -> Array:
        return self._rows[: len(self)]

    @property
    def stamps(self) -> Array:
        return self._stamps[: len(self)]

    def live_rows(self) -> Array:
        return self.rows[self.stamps >= 0] if self.fields[h.HIDES] else self.rows

    def reserve(self, extra: int) -> None:
        if len(self) + extra > len(self._rows):
            bits = int((len(self) + extra) / _FULLEST + 1).bit_length()
            self.primary.resize(bits)
            self._allocate(bits)

    def _allocate(self, slot_bits: int) -> None:
        used, capacity = self.fields[h.COUNT], int(_FULLEST * 2**slot_bits)
        self._rows = _enlarged(self._rows, used, capacity)
        self._stamps = _enlarged(self._stamps, used, capacity)
        self.fields[h.ROWS], self.fields[h.STAMPS] = address(self._rows), address(self._stamps)
        self.fields[h.CAPACITY] = capacity
        if self._keeps_history:
            self.primary.lengthen_chain(used, capacity)

    def add(self, rows: Array) -> None:
        """Add given rows, and make them visible at once."""
        self.add_as_new(rows)
        self.fields[h.END] = len(self)

    def add_as_new(self, rows: Array) -> None:
        """Add rows for the next round to start from."""
        rows, scratch = np.ascontiguousarray(rows, np.int64), np.empty(h.BATCH, np.int64)
        assert rows.shape[1:] == self._rows.shape[1:]
        self.reserve(len(rows))
        h.insert(self.address, address(rows), len(rows), 0, address(scratch))

    def rewind(self) -> None:
        """Make the rows so far the new ones of the next round."""
        self.fields[h.END] = 0

    def find(self, keys: Array) -> Array:
        """The numbers of the live rows that have these keys."""
        keys, found = np.ascontiguousarray(keys, np.int64), np.empty(len(keys), np.int64)
        h.find_rows(self.primary.address, address(keys), len(keys), address(found))
        found = np.unique(found[found != h.NO_ROW])
        return found[self._stamps[found] >= 0]

    def has(self, key: Array) -> bool:
        return len(self.find(key[None])) > 0

    def remove(self, numbers: Array) -> None:
        """Hide these live rows for good, with the rows that they beat."""
        self.fields[h.HIDES] |= len(numbers) > 0
        while len(numbers):
            self._stamps[numbers] = ~(rounds(self._stamps[numbers]) | h.REMOVED)
            older = self.primary.chain[numbers]
            numbers = older[(older != h.NO_ROW) & (self._stamps[older] >= -h.REMOVED)]

    def clear(self) -> None:
        if len(self):
            self.fields[h.COUNT] = self.fields[h.END] = self.round = 0
            self._allocate(_LEAST_SLOT_BITS)
            for index in (self.primary, *self._indexes.values()):
                index.clear()

    def index(self, columns: tuple[int, ...]) -> Index:
        if columns not in self._indexes:
            self._indexes[columns] = index = Index(self.address, columns)
            index.grow(len(self._rows))
        return self._indexes[columns]

    def update_indexes(self) -> None:
        for columns, index in self._indexes.items():
            if index.fields[h.INDEXED] < self.fields[h.COUNT]:
                key = np.empty(len(columns), np.int64)
                while not h.extend_index(index.address, address(key)):
                    index.grow(len(self._rows))


def rounds(stamps: Array) -> Any:
    """The round that derived each row, be it live, beaten or removed."""
    return (stamps ^ (stamps >> 31)) & (h.REMOVED - 1)  # The sign undoes an inversion.


def _enlarged(array: Array, used: int, capacity: int) -> Array:
    larger = np.empty((capacity, *array.shape[1:]), array.dtype)
    if used:
        larger[:used] = array[:used]
    return larger
