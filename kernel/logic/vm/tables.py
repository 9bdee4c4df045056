"""The arrays behind a table, and growing them. `hashing.py` describes the layout."""

from collections.abc import Container
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np

from kosumi.base.jit import Array
from kosumi.base.native import address
from kosumi.base.threads import in_shares, in_threads, shares, thread_count
from kosumi.kernel.logic.plan.statistics import sampled_fanout
from kosumi.kernel.logic.vm import bitmaps
from kosumi.kernel.logic.vm import hashing as h
from kosumi.kernel.logic.vm.arithmetic import GREATER, LESS
from kosumi.kernel.logic.vm.indexes import ROWS_FOR_A_THREAD, Index, grown
from kosumi.kernel.logic.vm.memory import WORD, Growing, fields, zero
from kosumi.kernel.logic.vm.ordered_runs import OrderedRuns, RunOrder

_FIRST_ROWS = 768
LEAST_ROWS_FOR_A_BITMAP = 2**15
_DENSE = 3  # The rows that a block must have, on average, to be worth its memory.


class WordTable:
    """A set of rows of 64-bit words. Columns past `key_width` hold the value that it keeps.

    Only a table that `keeps_history` can have rows removed. `round` is the last that ran on it.
    A small run is mostly the making of tables, so one starts with room for the rows `expected`.
    """

    def __init__(
        self, width: int, key_width: int, keeps_history: bool = False, expected: int = 0
    ) -> None:
        room = _first_room(expected)
        self.fields, self.address = own, _ = fields([0] * h.TABLE_FIELDS)
        self._primary = Index(self.address, tuple(range(key_width)), room)
        self._rows = Growing(rows := np.empty((room, width), np.int64))
        self._stamps = Growing(stamps := np.empty(room, np.int32))
        own[h.ROWS], own[h.STAMPS], own[h.CAPACITY] = address(rows), address(stamps), room
        own[h.WIDTH], own[h.PRIMARY] = width, self._primary.address
        own[h.HIDES], self.round = width != key_width, 0
        self._has_chain, self._is_indexed, self._may_use_bitmap = keeps_history, True, False
        self._blocks: Array | None = None
        self._indexes: dict[tuple[int, ...], Index] = {}
        self._runs: dict[tuple[tuple[int, ...], RunOrder], OrderedRuns] = {}
        if keeps_history:
            self._primary.lengthen_chain(0, room)

    def keep(self, which: str, kind: int) -> None:
        """Of a key's values, keep the "min" or the "max", and not the "last"."""
        self.fields[h.KEEPS] = {"min": LESS, "max": GREATER, "last": 0}[which]
        self.fields[h.KEPT_KIND] = kind
        if which != "last" and not self._has_chain:
            self._has_chain = True
            self._primary.lengthen_chain(0, self.fields[h.CAPACITY])

    @property
    def primary(self) -> Index:
        """It is built now, if it was not needed before."""
        self._require_primary()
        return self._primary

    def _require_primary(self) -> None:
        if not self._is_indexed:
            self.drop_bitmap()
            self._build_primary()

    def _build_primary(self) -> bool:
        self._primary.fields[h.KEYS], capacity = len(self), self.fields[h.CAPACITY]
        self._is_indexed = self._primary.resize(capacity, capacity)
        return self._is_indexed

    @property
    def _is_plain(self) -> bool:
        return not self._has_chain and self.fields[h.WIDTH] == self._primary.fields[h.KEY_WIDTH] > 0

    def allow_bitmap(self, may_use: bool) -> None:
        """Allow it to change to one only while no code uses the primary index."""
        self._may_use_bitmap = may_use
        if may_use:
            self._require_bitmap_or_primary()

    def prepare_for_tests(self) -> None:
        """Of whole rows, once it is complete. A bitmap cannot tell which are hidden."""
        if self.fields[h.HIDES]:
            self._require_primary()
        else:
            self._require_bitmap_or_primary()

    def _require_bitmap_or_primary(self) -> None:
        if not self._is_indexed and self._blocks is None and not self._try_bitmap():
            self._build_primary()

    def _try_bitmap(self) -> bool:
        """Use a bitmap in place of the primary index, if the rows are dense enough."""
        is_fit = self._is_plain and self.fields[h.WIDTH] <= bitmaps.WIDEST
        if is_fit and len(self) >= LEAST_ROWS_FOR_A_BITMAP and self._seems_dense():
            self._new_blocks(2 * len(self) // _DENSE + 1, 0)
            if all(in_shares(partial(h.fill_bitmap, self.address), len(self), ROWS_FOR_A_THREAD)):
                self._is_indexed = False
                self._primary.release()
                return True
        self.drop_bitmap()
        return False

    def _seems_dense(self) -> bool:
        """A sample spares most attempts that would fail."""
        columns = tuple(range(self.fields[h.WIDTH]))
        return sampled_fanout(self.rows, columns, bitmaps.LOW_BITS) > _DENSE - 0.5

    def _new_blocks(self, size: int, used: int) -> None:
        self._blocks = np.empty((size, bitmaps.BLOCK), np.int64)
        zero(self._blocks)
        own = memoryview(self.fields)[h.BITMAP :]
        own[bitmaps.BLOCKS], own[bitmaps.SIZE] = address(self._blocks), size
        own[bitmaps.USED], own[bitmaps.IS_STUCK] = used, 0

    def _grow_or_drop_bitmap(self) -> None:
        old, own = self._blocks, self.fields[h.BITMAP :]
        size, used, stuck = own[bitmaps.SIZE], own[bitmaps.USED], own[bitmaps.IS_STUCK]
        if stuck == bitmaps.FULL and len(self) >= _DENSE * used:
            self._new_blocks(2 * size, used)
            move = partial(bitmaps.move_blocks, self.address + WORD * h.BITMAP, old)
            in_shares(move, size, ROWS_FOR_A_THREAD)
        else:
            self.drop_bitmap()

    def drop_bitmap(self) -> None:
        self._blocks = None
        self.fields[h.BITMAP + bitmaps.BLOCKS] = self.fields[h.BITMAP + bitmaps.IS_STUCK] = 0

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
        if not self.fields[h.HIDES]:
            return self.rows
        if len(self) < ROWS_FOR_A_THREAD:
            return self.rows.compress(self.stamps >= 0, 0)
        parts, is_live = shares(len(self), ROWS_FOR_A_THREAD), self.stamps >= 0
        places = [0, *accumulate(int(np.count_nonzero(is_live[slice(*part)])) for part in parts)]
        rows = np.empty((places[-1], self.fields[h.WIDTH]), np.int64)
        jobs = ((*part, rows[place:]) for part, place in zip(parts, places, strict=False))
        in_threads(lambda job: h.copy_live_rows(self.address, *job), jobs)
        return rows

    def live_count(self) -> int:
        return int(np.count_nonzero(self.stamps >= 0)) if self.fields[h.HIDES] else len(self)

    def try_adding(self, rows: Array | int, count: int, stamp: int) -> bool:
        """False if it must `reserve` first, which it cannot while other threads read it."""
        has_room = len(self) + count <= self.fields[h.CAPACITY]
        return has_room and h.insert(self.address, rows, count, stamp) != h.STUCK

    def reserve(self, extra: int) -> None:
        own = self.fields
        if len(self) + extra > own[h.CAPACITY]:
            self._allocate(max(len(self) + extra, grown(own[h.CAPACITY])))
        if own[h.BITMAP + bitmaps.IS_STUCK]:
            self._grow_or_drop_bitmap()
        if not self._is_indexed and self._blocks is None:
            self._build_primary()

    def _allocate(self, capacity: int) -> None:
        for field, words in ((h.ROWS, self._rows), (h.STAMPS, self._stamps)):
            try:
                words.resize(len(self), capacity)
            finally:
                self.fields[field] = address(words.array)
        if self._is_indexed and not (self._may_use_bitmap and self._try_bitmap()):
            self._primary.resize(capacity, capacity, len(self))
        if self._has_chain:
            self._primary.lengthen_chain(len(self), capacity)
        self.fields[h.CAPACITY], self.fields[h.TOUCHED] = capacity, 0

    def adopt(self, rows: Array) -> None:
        """As `add`, for an array that nobody will change. It may be kept instead of a copy."""
        if len(rows) < ROWS_FOR_A_THREAD or not self._is_plain or len(self):
            self.add(rows)
            return
        self._hold(np.ascontiguousarray(rows, np.int64))
        in_order = partial(h.are_in_order, self.address)
        if not all(in_shares(in_order, len(rows), ROWS_FOR_A_THREAD)) and not self._build_primary():
            self._primary.release()  # It has hidden the rows that repeat others.
            self._hold(self.live_rows())

    def _hold(self, rows: Array) -> None:
        own, self._is_indexed = self.fields, False
        self._rows.array, self._stamps.array = rows, np.zeros(len(rows), np.int32)
        own[h.ROWS], own[h.STAMPS], own[h.HIDES] = address(rows), address(self._stamps.array), 0
        own[h.COUNT] = own[h.END] = own[h.CAPACITY] = len(rows)

    def add(self, rows: Array) -> None:
        """Add given rows, and make them visible at once."""
        self.add_as_new(rows)
        self.fields[h.END] = len(self)

    def add_as_new(self, rows: Array) -> None:
        """Add rows for the next round to start from."""
        rows = np.ascontiguousarray(rows, np.int64)
        assert rows.shape[1:] == self._rows.array.shape[1:]
        self.reserve(len(rows))
        while not self.try_adding(rows, len(rows), 0):
            self.reserve(len(rows))

    @property
    def has_new_rows(self) -> bool:
        return len(self) > self.fields[h.END]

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

    def clear(self, room: int = _FIRST_ROWS) -> None:
        """Leaves room for so many rows."""
        if len(self) or self.fields[h.CAPACITY] > room:
            self.fields[h.COUNT] = self.fields[h.END] = self.fields[h.SUBSUMED] = self.round = 0
            if not self._is_indexed:
                self.drop_bitmap()
                self._is_indexed, self._primary.fields[h.MOST_KEYS] = True, 0
            for index in self.indexes():
                index.clear(room)
            for runs in self._runs.values():
                runs.clear()
            if self.fields[h.CAPACITY] != room:
                self._allocate(room)

    def indexes(self) -> list[Index]:
        return [*self._indexes.values(), self._primary]

    def has_index(self, columns: tuple[int, ...]) -> bool:
        return columns in self._indexes

    def index(self, columns: tuple[int, ...]) -> Index:
        if columns not in self._indexes:
            room = min(self.fields[h.CAPACITY], _first_room(len(self)))
            self._indexes[columns] = Index(self.address, columns, room)
        return self._indexes[columns]

    def ordered_runs(self, columns: tuple[int, ...], order: RunOrder) -> OrderedRuns:
        """For the `index` on these columns."""
        if (columns, order) not in self._runs:
            self._runs[columns, order] = OrderedRuns(order)
        return self._runs[columns, order]

    def keep_indexes(self, wanted: Container[object]) -> None:
        self._indexes = {
            columns: one for columns, one in self._indexes.items() if columns in wanted
        }

    def stop_unlinking(self) -> None:
        """A proof needs the subsumed rows, so indexes that have lost them are to be built anew."""
        if self.fields[h.HIDES] & h.UNLINKS:
            self.fields[h.HIDES] = 1
            self.keep_indexes(())

    def update_indexes(self) -> None:
        count, capacity = len(self), self.fields[h.CAPACITY]
        if stale := [one for one in self._indexes.values() if one.fields[h.INDEXED] < count]:
            if count - stale[-1].fields[h.INDEXED] > ROWS_FOR_A_THREAD:
                threads = thread_count() // len(stale)
                in_threads(lambda index: index.update(count, capacity, threads), stale)
            else:
                for index in stale:
                    index.update(count, capacity)


def _first_room(expected: int) -> int:
    """Many rows may be adopted, or have few keys."""
    return expected if _FIRST_ROWS < expected < ROWS_FOR_A_THREAD else _FIRST_ROWS


def rounds(stamps: Array) -> Any:
    """The round that derived each row, be it live, beaten or removed."""
    return (stamps ^ (stamps >> 31)) & (h.REMOVED - 1)  # The sign undoes an inversion.
