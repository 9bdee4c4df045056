"""How one table differs from what it was when a change began."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from kosumi.base.jit import Array
from kosumi.kernel.logic.vm import hashing as h
from kosumi.kernel.logic.vm.tables import Table, rounds


class History:
    def __init__(self, table: Table) -> None:
        self._table, self._length = table, len(table)
        self._gone: Array = np.empty(0, np.int64)  # Rows that were live, and no longer are.

    def remove(self, keys: Array) -> Array:
        """Returns the rows that had the keys. For use before any row is added."""
        self._gone = self._table.find(keys)
        self._table.remove(self._gone)
        return self._table.rows[self._gone]

    def remove_all(self) -> int:
        """Subsumed rows go too, since they may be derived again. Returns how many rows went."""
        stamps = self._table.stamps
        self._gone = np.flatnonzero(stamps >= 0)
        self._table.remove(present := np.flatnonzero(stamps >= -h.REMOVED))
        return len(present)

    def settle(self) -> tuple[Array, Array]:
        """The rows added and those removed, leaving out any that went and came back."""
        table, length = self._table, self._length
        rows, stamps = table.rows, table.stamps
        new = length + (stamps[length:] >= 0).nonzero()[0]
        earlier = table.primary.chain[new]
        while (latest := earlier.max(initial=h.NO_ROW)) >= length:
            earlier = np.where(earlier >= length, table.primary.chain[earlier], earlier)
        if latest == h.NO_ROW:
            return rows[new], rows[self._gone]
        if len(beaten := earlier[(earlier != h.NO_ROW) & (stamps[earlier] >= -h.REMOVED)]):
            self._gone = np.union1d(self._gone, beaten)
        gone = self._gone  # It is sorted.
        if not len(gone):
            return rows[new], rows[gone]
        places = gone.searchsorted(earlier) % len(gone)
        is_back = (gone[places] == earlier) & (rows[earlier] == rows[new]).all(axis=1)
        stays_gone = np.ones(len(gone), bool)
        stays_gone[places[is_back]] = False
        return rows[new[~is_back]], rows[gone[stays_gone]]

    @contextmanager
    def as_it_was(self) -> Iterator[Array]:
        """Within this, the executor sees the old rows. Gives the stamps of the rows so far."""
        table = self._table
        stamps = table.stamps[self._gone]
        table.stamps[self._gone], table.fields[h.END] = rounds(stamps), self._length
        try:
            yield table.stamps[: self._length]
        finally:
            table.stamps[self._gone], table.fields[h.END] = stamps, len(table)

    def old_rows(self) -> Array:
        with self.as_it_was() as stamps:
            return self._table.rows[: self._length][stamps >= 0]
