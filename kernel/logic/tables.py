"""The arrays behind tables and indexes, and growing them. `hashing.py` describes the layout."""

import numpy as np

from kosumi.kernel.jit import Array
from kosumi.kernel.logic import hashing as h
from kosumi.kernel.logic.memory import address

_LEAST_SLOT_BITS = 10
_FULLEST = 0.6


class Index:
    def __init__(self, table_address: int, columns: tuple[int, ...]) -> None:
        self.fields = np.array(
            [table_address, 0, len(columns), *[0] * (h.INDEX_FIELDS - 3), *columns]
        )
        self.address = address(self.fields)
        self.fields[h.COLUMNS] = self.address + self.fields.itemsize * h.INDEX_FIELDS
        self._slots = self._chain = self.fields[:0]
        self.resize(_LEAST_SLOT_BITS)

    def resize(self, bits: int) -> None:
        old, self._slots = self._slots, np.zeros(2**bits, np.int64)
        self.fields[h.SLOTS], self.fields[h.SLOT_BITS] = address(self._slots), bits
        if len(old):
            h.move_slots(self.address, address(old), len(old))

    def grow(self, rows: int) -> None:
        """Make room for a table of this many rows, and for more keys if they are what ran out."""
        if rows > len(self._chain):
            self._chain = _enlarged(self._chain, int(self.fields[h.INDEXED]), rows, np.int32)
            self.fields[h.CHAIN], self.fields[h.CHAIN_CAPACITY] = address(self._chain), rows
        if 2 * self.fields[h.KEYS] >= len(self._slots):
            self.resize(int(self.fields[h.SLOT_BITS]) + 1)


class Table:
    """A set of rows of 64-bit words. Columns past `key_width` hold a value to keep the most of."""

    def __init__(self, width: int, key_width: int) -> None:
        self.fields = np.zeros(h.TABLE_FIELDS + h.BATCH + width, np.int64)  # The rest is scratch.
        self.address = address(self.fields)
        self._scratch = self.address + self.fields.itemsize * h.TABLE_FIELDS
        self.primary = Index(self.address, tuple(range(key_width)))
        self.fields[h.WIDTH], self.fields[h.PRIMARY] = width, self.primary.address
        self._indexes: dict[tuple[int, ...], Index] = {}
        self._rows, self._stamps = np.empty((0, width), np.int64), np.empty(0, np.int32)
        self._allocate(_LEAST_SLOT_BITS)

    def __len__(self) -> int:
        """The number of rows, beaten ones included."""
        return int(self.fields[h.COUNT])

    @property
    def rows(self) -> Array:
        return self._rows[: len(self)]

    @property
    def stamps(self) -> Array:
        return self._stamps[: len(self)]

    def live_rows(self) -> Array:
        is_live = self.stamps >= 0
        return self.rows if is_live.all() else self.rows[is_live]

    def reserve(self, extra: int) -> None:
        if len(self) + extra > len(self._rows):
            bits = int((len(self) + extra) / _FULLEST + 1).bit_length()
            self._allocate(bits)
            self.primary.resize(bits)

    def _allocate(self, slot_bits: int) -> None:
        capacity = int(_FULLEST * 2**slot_bits)
        self._rows = _enlarged(self._rows, len(self), capacity, np.int64)
        self._stamps = _enlarged(self._stamps, len(self), capacity, np.int32)
        self.fields[h.ROWS], self.fields[h.STAMPS] = address(self._rows), address(self._stamps)
        self.fields[h.CAPACITY] = capacity

    def add(self, rows: Array) -> None:
        """Add given rows, and make them visible at once."""
        rows = np.ascontiguousarray(rows, np.int64)
        assert rows.shape[1:] == self._rows.shape[1:]
        self.reserve(len(rows))
        h.insert(self.address, address(rows), len(rows), 0, self._scratch)
        self.fields[h.END] = len(self)

    def rewind(self) -> None:
        """Make the rows so far the new ones of the next round."""
        self.fields[h.END] = 0

    def index(self, columns: tuple[int, ...]) -> Index:
        if columns not in self._indexes:
            self._indexes[columns] = Index(self.address, columns)
        return self._indexes[columns]

    def update_indexes(self) -> None:
        for index in self._indexes.values():
            while not h.extend_index(index.address, self._scratch):
                index.grow(len(self._rows))


def _enlarged(array: Array, used: int, capacity: int, dtype: type[np.generic]) -> Array:
    larger = np.empty((capacity, *array.shape[1:]), dtype)
    larger[:used] = array[:used]
    return larger
