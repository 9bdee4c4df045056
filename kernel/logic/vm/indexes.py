"""The arrays behind a hash index, and growing them. `hashing.py` describes the layout."""

from functools import partial

import numpy as np

from kosumi.base.jit import Array
from kosumi.base.native import address
from kosumi.base.threads import in_shares, in_threads
from kosumi.kernel.logic.vm import hashing as h
from kosumi.kernel.logic.vm.memory import Growing, fields, zero

ROWS_FOR_A_THREAD = 2**15
_KEYS_IN_A_BUCKET = 12
_SMALL = 2**19  # Below this many keys, growing by more than is needed wastes little.
_NOTHING = np.empty(0, np.int32)


def grown(size: int) -> int:
    return size * (4 if size < _SMALL else 2)


def _buckets(keys: int) -> int:
    return -(-keys // _KEYS_IN_A_BUCKET)


class Index:
    """It starts with room for so many keys and rows, which should be few."""

    def __init__(self, table_address: int, columns: tuple[int, ...], room: int) -> None:
        self.fields, self.address = fields([0] * h.COLUMNS + [*columns])
        self.fields[h.TABLE], self.fields[h.KEY_WIDTH] = table_address, len(columns)
        self._slots = Growing(np.zeros(_buckets(room) * h.BUCKET, np.int32))
        self._chain = Growing(_NOTHING)
        self._use_slots(room, room)

    def _use_slots(self, keys: int, rows: int) -> None:
        own, slots = self.fields, self._slots.array
        own[h.SLOTS], own[h.BUCKETS] = address(slots), len(slots) // h.BUCKET
        own[h.MOST_KEYS], own[h.ROW_MASK] = keys, (1 << rows.bit_length()) - 1

    @property
    def chain(self) -> Array:
        return self._chain.array

    def resize(self, keys: int, rows: int, indexed: int = 0) -> bool:
        """Make room for so many keys and rows. It has `indexed` rows so far.

        False if they have fewer keys than it was told.
        """
        own = self.fields
        # Where rows share keys, only the old slots tell which are the newest.
        old, old_mask = self._slots.array if own[h.KEYS] < indexed else None, own[h.ROW_MASK]
        if old is not None:
            self.release()
        self._slots.resize(0, _buckets(keys) * h.BUCKET)
        self._use_slots(keys, rows)
        zero(self._slots.array)
        source, count = (0, own[h.KEYS]) if old is None else (old, len(old))
        place = partial(h.place_rows, self.address, source, old_mask)
        least = ROWS_FOR_A_THREAD // 4  # Each row misses the cache, so fewer are worth a thread.
        return not count or all(in_shares(place, count, least))

    def lengthen_chain(self, used: int, rows: int) -> None:
        own, mask = self.fields, 2 ** rows.bit_length() - 1
        self._chain.resize(used, rows)
        own[h.CHAIN], own[h.MOST_ROWS] = address(self.chain), rows
        if mask > own[h.ROW_MASK]:  # Row numbers take bits from the hash.
            self._slots.array &= ~(mask ^ own[h.ROW_MASK])
            own[h.ROW_MASK] = mask

    def update(self, rows: int, capacity: int, threads: int = 1) -> None:
        """Index a table's rows, of which there are so many."""
        own = self.fields
        try:
            if rows > own[h.MOST_ROWS]:
                self.lengthen_chain(own[h.INDEXED], capacity)
            while own[h.INDEXED] < rows:
                parts = min(threads, (rows - own[h.INDEXED]) // ROWS_FOR_A_THREAD)
                # Each thread hashes every row, which pays only where keys outgrow the cache.
                if parts > 1 and own[h.KEYS] >= ROWS_FOR_A_THREAD // 2:
                    self._extend_in_parts(rows, parts)
                elif not h.extend_index(self.address, rows):
                    self._grow()
        except BaseException:  # Half built, it would mislead the next question after Ctrl-C.
            own[h.MOST_KEYS] = own[h.MOST_ROWS] = 0
            self.clear(_KEYS_IN_A_BUCKET)
            raise

    def _extend_in_parts(self, rows: int, parts: int) -> None:
        """By as many of the rows as are sure to fit."""
        own = self.fields
        while (room := own[h.MOST_KEYS] - own[h.KEYS]) < ROWS_FOR_A_THREAD:
            self._grow()
        end = min(own[h.INDEXED] + room, rows)
        keys = in_threads(partial(h.extend_part, self.address, end, parts), range(parts))
        own[h.KEYS], own[h.INDEXED] = own[h.KEYS] + sum(keys), end

    def _grow(self) -> None:
        own = self.fields
        self.resize(grown(own[h.MOST_KEYS]), own[h.MOST_ROWS], own[h.INDEXED])

    def release(self) -> None:
        """It must be resized before it is used again."""
        self._slots = Growing(_NOTHING)

    def clear(self, keys: int) -> None:
        """Leaves room for so many keys."""
        self.fields[h.KEYS] = self.fields[h.INDEXED] = 0
        if self.fields[h.MOST_KEYS] == keys:
            self._slots.array.fill(0)
        else:
            self.resize(keys, max(keys, self.fields[h.MOST_ROWS]))
