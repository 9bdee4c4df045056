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
        table, rows = self._table, self._table.rows
        new = self._length + np.flatnonzero(table.stamps[self._length :] >= 0)
        earlier = new.copy()
        while (is_new := earlier >= self._length).any():
            earlier[is_new] = table.primary.chain[earlier[is_new]]
        replaced = earlier[earlier != h.NO_ROW]
        self._gone = np.union1d(self._gone, replaced[table.stamps[replaced] >= -h.REMOVED])
        is_back = np.isin(earlier, self._gone) & (rows[earlier] == rows[new]).all(axis=1)
        return rows[new[~is_back]], rows[np.setdiff1d(self._gone, earlier[is_back])]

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
