"""The tables of one run, and the Python half of the executor: growing, answering and refusing."""

import time
from collections.abc import Iterator, Mapping

import numpy as np

from kosumi.kernel.errors import KosumiError, error
from kosumi.kernel.jit import Array
from kosumi.kernel.limits import Limits
from kosumi.kernel.logic import executor as x
from kosumi.kernel.logic import hashing
from kosumi.kernel.logic.assembler import Link, Site, Store, Unit
from kosumi.kernel.logic.functors import FunctorError
from kosumi.kernel.logic.memory import address
from kosumi.kernel.logic.rules import Relation, written_name
from kosumi.kernel.logic.statistics import sampled_fanout
from kosumi.kernel.logic.syntax import FLOAT
from kosumi.kernel.logic.tables import Table
from kosumi.kernel.logic.text import show_value
from kosumi.kernel.logic.values import Values

_MOST_ROWS = 2**30  # Row numbers and rounds are 32 bits wide.


class Database:
    def __init__(self, limits: Limits) -> None:
        self.values = Values()
        self._limits = limits
        self._tables: dict[Store, Table] = {}
        self._fanouts: dict[tuple[Relation, tuple[int, ...]], float] = {}
        self._given = 0
        self._deadline = 0.0

    def table(self, relation: Relation) -> Table:
        return self.stored(Store.of(relation))

    def stored(self, store: Store) -> Table:
        table = self._tables.get(store)
        if table is None:
            table = self._tables[store] = Table(store.width, store.key_width)
        return table

    def size(self, relation: Relation) -> int:
        return len(self._tables.get(Store.of(relation), ()))

    def fanout(self, relation: Relation, columns: tuple[int, ...]) -> float:
        """For a relation that is complete."""
        if (relation, columns) not in self._fanouts:
            self._fanouts[relation, columns] = sampled_fanout(self.table(relation).rows, columns)
        return self._fanouts[relation, columns]

    def give(self, relation: Relation, words: Array) -> None:
        self._given -= len(self.table(relation))
        self.table(relation).add(words)
        self._given += len(self.table(relation))

    def start_clock(self) -> None:
        self._deadline = time.monotonic() + self._limits.max_seconds

    def exceeded_limit(self) -> tuple[str, str] | None:
        """The cause and the flag, if the run has used more than it may."""
        limits = self._limits
        if sum(map(len, self._tables.values())) - self._given > min(limits.max_tuples, _MOST_ROWS):
            return (
                f"derived more than {min(limits.max_tuples, _MOST_ROWS):,} tuples",
                "--max-tuples",
            )
        if self.values.symbol_length > limits.max_symbol_mb * 2**20:
            return f"made more than {limits.max_symbol_mb:g} MB of symbols", "--max-symbol-mb"
        if time.monotonic() > self._deadline:
            return f"took more than {limits.max_seconds:g} s", "--max-seconds"
        return None


class Machine:
    """A unit of code linked to one database. It can be run again and again."""

    def __init__(self, unit: Unit, database: Database, ask_at_once: bool = False) -> None:
        self._unit, self._database = unit, database
        self._tables = {link: database.stored(link.store) for link in unit.links}
        self._indexed = [table for link, table in self._tables.items() if link.columns is not None]
        self._queue = np.empty(hashing.BATCH * unit.widest, np.int64)
        self._scratch = np.empty(hashing.BATCH + unit.widest, np.int64)
        self._requests = np.empty(x.REQUEST_WORDS if unit.asked else 0, np.int64)
        self._ranks = self._requests[:0]
        words = [0] * unit.registers
        words[x.ASK_AT_ONCE] = ask_at_once
        buffers = (unit.code, self._queue, self._scratch, self._requests)
        words[x.CODE : x.REQUEST_BUFFER + 1] = map(address, buffers)
        for (type_, value), register in unit.constants.items():
            words[register] = database.values.word(type_, value)
        for link, register in unit.links.items():
            words[register] = self._address(link)
        self.registers = np.array(words, np.int64)
        self._state = address(self.registers)
        for table in self._indexed:
            table.update_indexes()

    def _address(self, link: Link) -> int:
        table = self._tables[link]
        if link.columns is not None:
            return table.index(link.columns).address
        return table.primary.address if link.primary else table.address

    def run(self) -> Iterator[None]:
        """Execute from the start, giving way to the caller at each row of a query."""
        registers = self.registers
        registers[x.PC] = 0
        site = None
        while (status := x.execute(self._state)) != x.DONE:
            if status == x.ROW:
                yield
                continue
            pc = int(registers[x.PC])
            site = self._unit.sites.get(pc, site)
            operand = int(self._unit.code[pc + 1])
            if status == x.TABLE_FULL:
                self._linked(operand).reserve(hashing.BATCH)
            elif status == x.INDEX_FULL:
                self._linked(operand).update_indexes()
            elif status == x.REQUESTS:
                self._answer()
            elif status == x.NO_RANKS:
                self._ranks = self._database.values.ranks()
                registers[x.RANKS], registers[x.RANKED] = address(self._ranks), len(self._ranks)
            elif status == x.ZERO_DIVISOR:
                raise self._failure(pc, "division by zero", "guard it with a condition like n != 0")
            elif status == x.BAD_DEGREE:
                degree = self._database.values.value(FLOAT, int(registers[self._unit.code[pc + 2]]))
                cause = f"a degree is from 0 to 1, but {show_value(degree)} came out"
                raise self._failure(pc, cause, "bound it with min(…, 1) or max(…, 0)")
            if site and (status != x.PAUSED or pc in self._unit.sites):
                self._check_limits(site)
        if self._unit.sites and not registers[x.ASK_AT_ONCE]:
            self._check_limits(site or self._unit.sites[max(self._unit.sites)])

    def _check_limits(self, site: Site) -> None:
        if exceeded := self._database.exceeded_limit():
            name = site.rule.relation.name
            cause = f"the run {exceeded[0]}, and was stopped in this rule for '{name}'"
            hint = f"look for a recursion that never ends, or raise the limit with {exceeded[1]}"
            raise error(site.rule.place, cause, hint)

    def _linked(self, register: int) -> Table:
        return next(self._tables[link] for link, r in self._unit.links.items() if r == register)

    def _answer(self) -> None:
        words = self._requests[: self.registers[x.REQUESTED]].tolist()
        self.registers[x.REQUESTED] = 0
        keys: dict[int, dict[tuple[int, ...], None]] = {}
        start = 0
        while start < len(words):
            pc = words[start]
            end = start + 1 + self._unit.asked[self._unit.code[pc + 1]].inputs
            keys.setdefault(pc, {})[tuple(words[start + 1 : end])] = None
            start = end
        database = self._database
        for pc, batch in keys.items():
            relation, asked = (
                self._unit.asked[self._unit.code[pc + 1]],
                np.array(list(batch), np.int64),
            )
            inputs = database.values.decode(relation.types[: relation.inputs], asked)
            assert relation.compute
            try:
                answers = relation.compute(inputs)
            except FunctorError as problem:
                raise error(self._unit.sites[pc].rule.place, str(problem)) from None
            rows = [key + rest for key, some in zip(inputs, answers, strict=True) for rest in some]
            database.stored(Store.asked_of(relation)).add(asked)
            database.table(relation).add(database.values.encode_rows(relation.types, rows))
            database.table(relation).update_indexes()

    def _failure(self, pc: int, cause: str, hint: str) -> KosumiError:
        site = self._unit.sites[pc]
        bindings = ", ".join(
            f"{written_name(name)} = {show_value(value)}"
            for name, value in self.read(site.variables, site.rule.types).items()
            if name[0] not in "$@"
        )
        where = f"in this rule for '{site.rule.relation.name}'" + (
            bindings and f", with {bindings}"
        )
        return error(site.rule.place, f"{cause} {where}", hint)

    def read(
        self, variables: Mapping[str, int], types: Mapping[str, str]
    ) -> dict[str, int | float | str]:
        words, value = self.registers.tolist(), self._database.values.value
        return {name: value(types[name], words[register]) for name, register in variables.items()}
