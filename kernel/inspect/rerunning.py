"""Running one program on many small sets of facts, in the same tables each time.

Most of a small run goes to making tables and linking code to them. Here that is done once, and
compiled code goes from stratum to stratum. It comes back to Python only for a stratum that has no
plan for inputs of this size, or that stops: to grow a table, to ask, or to check a limit.
"""

from collections.abc import Mapping
from functools import cache

import numpy as np

from kosumi.base.jit import Array
from kosumi.base.native import Words, address, native
from kosumi.kernel import Program
from kosumi.kernel.logic.check.rules import Row
from kosumi.kernel.logic.syntax.tree import SYMBOL
from kosumi.kernel.logic.vm import executor as x
from kosumi.kernel.logic.vm import hashing as h
from kosumi.kernel.logic.vm.database import Database
from kosumi.kernel.logic.vm.evaluation import Evaluation
from kosumi.kernel.logic.vm.machine import Machine
from kosumi.kernel.logic.vm.memory import WORD, get, put
from kosumi.kernel.logic.vm.tables import Index
from kosumi.kernel.logic.vm.values import DTYPES

_GROWTH = 4  # A stratum is planned anew when what it reads is so many times the most planned for.
_FIRST_SLOT_BITS = 6


class Rerunner:
    """For one thread. A run takes the place of the one before, and has no proofs."""

    def __init__(self, program: Program) -> None:
        checked, (values, written) = program._checked, program._inputs.initial({}, None)
        self._relations = {name: checked.links.get(r, r) for name, r in checked.relations.items()}
        self._database = database = Database(program._limits, values)
        self._evaluation = Evaluation(program._plans, database)
        self._written = [(database.table(relation), rows) for relation, rows in written.items()]
        self._tables = {name: database.table(r) for name, r in self._relations.items()}
        self._strata = [stratum for stratum in checked.strata if not stratum.lazy]
        self._most_rows = [np.zeros(len(stratum.reads), np.int64) for stratum in self._strata]
        self._linked: dict[int, tuple[Machine, Array]] = {}
        self._jobs = np.zeros(len(self._strata), np.int64)
        widest = max((len(r.types) for r in checked.relations.values()), default=0)
        self._buffer = np.empty(h.BATCH + widest, np.int64)
        self._scratch = address(self._buffer)
        self._indexes: Array | None = None
        self._known: set[Index] = set()

    def word(self, symbol: str) -> int:
        return self._database.values.word(SYMBOL, symbol)

    def run(self, facts: Mapping[str, Array]) -> None:
        """The rows are of the kernel's words, in contiguous arrays of 64-bit integers."""
        if self._indexes is None:
            self._indexes = self._empty_and_list_indexes()
        else:
            _empty(self._indexes, len(self._indexes))
        self._database.start_budget()
        given = [(self._tables[name], rows) for name, rows in facts.items()]
        for table, rows in self._written + given:
            if not _add(table.address, rows, len(rows), self._scratch):
                table.add(rows)
        done, end = 0, len(self._strata)
        while (done := _execute(self._jobs, done, end, self._scratch)) < end:
            self._link_and_run(done)
            done += 1

    def __getitem__(self, name: str) -> list[Row]:
        """The rows, in no order, of a relation that is not derived on demand."""
        table, types = self._tables[name], self._relations[name].types
        if SYMBOL in types or not types:
            return self._database.values.decode(types, table.live_rows())
        rows = np.frombuffer(table._rows, _row_type(types), len(table)).tolist()
        return [row for row, stamp in zip(rows, table.stamps.tolist(), strict=True) if stamp >= 0]

    def _empty_and_list_indexes(self) -> Array:
        """Empty every table, and return the addresses of all indexes.

        An index seen for the first time is shrunk, so that emptying it costs only what runs use.
        """
        tables = self._database._tables.values()
        owners = {index: t for t in tables for index in (*t._indexes.values(), t.primary)}
        _empty(addresses := np.array([index.address for index in owners], np.int64), len(owners))
        for index in owners.keys() - self._known:
            index.resize(_FIRST_SLOT_BITS)
            if index is owners[index].primary:
                owners[index]._allocate(_FIRST_SLOT_BITS)
        self._known = {*owners}
        return addresses

    def _link_and_run(self, number: int) -> None:
        stratum, database, evaluation = self._strata[number], self._database, self._evaluation
        unit, self._indexes = evaluation._unit(stratum), None
        machine = Machine(unit, database, evaluation._satisfy)
        for table in machine.written:
            table.rewind()
        evaluation._finish(stratum, machine)
        read, most = [*map(database.table, stratum.reads)], self._most_rows[number]
        most[:] = np.maximum(most, [_GROWTH * (len(table) + 1) for table in read])
        planned = zip((table.address for table in read), most, strict=True)
        lists = (
            [word for pair in planned for word in pair],
            [machine.registers[r] for link, r in unit.links.items() if link.columns is not None],
            [table.address for table in machine.written],
        )
        words = [machine._state, *(word for some in lists for word in (len(some), *some))]
        self._linked[number] = machine, (job := np.array(words, np.int64))
        self._jobs[number] = address(job)


@cache
def _row_type(types: tuple[str, ...]) -> np.dtype[np.void]:
    return np.dtype([("", DTYPES[type_]) for type_ in types])


@native
def _empty(indexes: Words, count: int) -> None:
    """Empty these indexes and their tables. Each table's primary index must be its last here."""
    for i in range(count):
        index = indexes[i]
        table, slots = get(index, h.TABLE), get(index, h.SLOTS)
        for slot in range(1 << get(index, h.SLOT_BITS) if get(table, h.COUNT) else 0):
            put(slots, slot, 0)
        put(index, h.KEYS, 0)
        put(index, h.INDEXED, 0)
        if get(table, h.PRIMARY) == index:
            put(table, h.COUNT, 0)
            put(table, h.DELTA, 0)
            put(table, h.END, 0)


@native
def _add(table: int, rows: Words, count: int, scratch: int) -> bool:
    """False if the table must grow first."""
    if get(table, h.COUNT) + count > get(table, h.CAPACITY):
        return False
    h.insert(table, rows, count, 0, scratch)
    put(table, h.END, get(table, h.COUNT))
    return True


@native
def _execute(jobs: Words, first: int, end: int, scratch: int) -> int:
    """Run the strata from `first` on, and return the number of the first that needs Python.

    A job is the address of a stratum's registers, and then three lists, each after its length:
    the tables read, with the most rows planned for; the indexes used; the tables written.
    """
    for number in range(first, end):
        if not jobs[number]:
            return number
        registers, read = get(jobs[number], 0), jobs[number] + WORD
        for i in range(1, get(read, 0), 2):
            if get(get(read, i), h.COUNT) > get(read, i + 1):
                return number
        indexes = read + WORD * (get(read, 0) + 1)
        for i in range(get(indexes, 0)):
            if not h.extend_index(get(indexes, i + 1), scratch):
                return number
        written = indexes + WORD * (get(indexes, 0) + 1)
        for i in range(get(written, 0)):
            put(get(written, i + 1), h.END, 0)
        for register in range(x.INCOMPLETE + 1):
            put(registers, register, 0)
        if x.execute(registers) != x.DONE:
            return number
    return end
