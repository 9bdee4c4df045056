"""The Python half of the executor: growing tables, answering requests and refusing."""

import math
from collections.abc import Callable, Iterator, Mapping
from functools import partial

import numpy as np

from kosumi.base.codes import Code
from kosumi.base.errors import KosumiError, error
from kosumi.base.jit import Array
from kosumi.base.native import address
from kosumi.base.threads import thread_count
from kosumi.kernel.logic.check.functors import FunctorError
from kosumi.kernel.logic.check.printing import show_value
from kosumi.kernel.logic.check.rules import Relation, written_name
from kosumi.kernel.logic.syntax.tree import FLOAT, Value
from kosumi.kernel.logic.vm import arithmetic, best_first, hot_rules, text
from kosumi.kernel.logic.vm import executor as x
from kosumi.kernel.logic.vm.assembler import Pass, Site, Unit
from kosumi.kernel.logic.vm.computing import compute
from kosumi.kernel.logic.vm.database import Database
from kosumi.kernel.logic.vm.hashing import END
from kosumi.kernel.logic.vm.indexes import ROWS_FOR_A_THREAD
from kosumi.kernel.logic.vm.memory import WORD, Growing, fields
from kosumi.kernel.logic.vm.ordered_runs import OrderedRuns
from kosumi.kernel.logic.vm.sharing import LaneTeam, loops_to_share
from kosumi.kernel.logic.vm.tables import WordTable

STEPS_BETWEEN_LOOKS = 200_000  # Then Python checks the limits, and sees what could go quicker.

# Derives the rows that have the keys, which were asked for through this demand relation.
Satisfy = Callable[[Relation, Array], None]


class Machine:
    """A unit of code linked to one database. It can be run again and again."""

    def __init__(
        self, unit: Unit, database: Database, satisfy: Satisfy, ask_at_once: bool = False
    ) -> None:
        self._unit, self._database, self._satisfy = unit, database, satisfy
        queue, scratch = x.BATCH * unit.widest, unit.widest
        self._buffers = np.empty(
            queue + scratch + x.MOST_REQUESTS * (1 + scratch) * bool(unit.asked), np.int64
        )
        self._requests = self._buffers[queue + scratch :]
        self._heap = Growing(self._buffers[:0])
        start = address(self._buffers)
        words = [0] * unit.registers
        words[x.ASK_AT_ONCE], words[x.CODE], words[x.QUEUE] = ask_at_once, address(unit.code), start
        words[x.MAX_DEPTH] = database.limits.max_record_depth
        words[x.MOST_INDEXED] = ROWS_FOR_A_THREAD
        words[x.REQUEST_WIDTH] = 1 + scratch
        words[x.SCRATCH] = start + WORD * queue
        words[x.REQUEST_BUFFER] = start + WORD * (queue + scratch)
        for (type_, value), register in unit.constants.items():
            words[register] = database.values.word(type_, value)
        words[x.SYMBOLS] = database.values.symbols.address
        for types, register in unit.layouts.items():
            words[register] = address(database.values.layout(types))
        self._linked: dict[int, WordTable] = {}
        self._indexed: list[WordTable] = []
        for (spec, columns, is_primary), register in unit.links.items():
            table = self._linked[register] = database.stored(spec)
            if columns is None:
                words[register] = table.primary.address if is_primary else table.address
            else:
                words[register] = table.index(columns).address
                self._indexed.append(table)
        for spec in unit.tested:
            database.stored(spec).prepare_for_tests()
        for (how, part), register in unit.sortings.items():
            words[register] = database.sorted_index(how).address(part)
        self._runs: dict[int, OrderedRuns] = {}
        for ((spec, columns, _), order), register in unit.runs.items():
            self._runs[register] = database.stored(spec).ordered_runs(columns or (), order)
            words[register] = self._runs[register].address
        self.written = [*map(database.stored, unit.written)]
        self.registers, self._state = fields(words)
        self._counted = 0

    def run(self, patience: float = math.inf) -> Iterator[None]:
        """Execute from the start, giving way to the caller at each YIELD.

        After `patience` pauses, of some milliseconds' work each, it ends as if it were done.
        """
        registers, site, team = self.registers, None, None
        for table in self._indexed:
            table.update_indexes()
        registers[x.PC] = registers[x.REQUESTED] = registers[x.QUEUED] = 0
        first = STEPS_BETWEEN_LOOKS // 8
        interval = first if patience == math.inf else x.STEPS_BETWEEN_PAUSES
        registers[x.PAUSE_AT] = registers[x.STEPS] + interval
        if self.written:
            self._counted = sum(map(len, self.written))
            registers[x.ALLOWED] = self._database.rows_allowed()
        try:
            while (status := team.execute() if team else x.execute(self._state)) != x.DONE:
                if status == x.ROW:
                    yield
                    continue
                pc = registers[x.PC]
                site = self._unit.sites.get(pc, site)
                if status != x.PAUSED:
                    self._serve(status, pc)
                elif (patience := patience - 1) < 0:
                    return
                if site and (status != x.PAUSED or pc in self._unit.sites):
                    self._check_limits(site)
                if status == x.PAUSED and patience == math.inf:
                    if current := self._unit.pass_at(pc):
                        hot_rules.warm(self._unit, current, interval)
                        # A team costs more than it saves a run that ends by the second pause.
                        is_wanted = not team and thread_count() > 1 and interval > first
                        if is_wanted and loops_to_share(self._unit, current):
                            symbols = self._database.values.symbols
                            team = LaneTeam(self._unit, registers, self._linked, symbols)
                    interval = min(2 * interval, STEPS_BETWEEN_LOOKS)
                if status == x.PAUSED:
                    registers[x.PAUSE_AT] = registers[x.STEPS] + interval
        finally:
            if team:
                team.dismiss()
        if self.written and self._unit.sites:
            self._check_limits(site or self._unit.sites[next(reversed(self._unit.sites))])

    def _flush(self, current: Pass) -> None:
        registers, table = self.registers, self._database.stored(current.table)
        while not table.try_adding(registers[x.QUEUE], registers[x.QUEUED], registers[x.ROUND]):
            table.reserve(registers[x.QUEUED])
        registers[x.QUEUED] = 0

    @property
    def steps(self) -> int:
        """The instructions executed so far: a measure of work that is the same on every run."""
        return self.registers[x.STEPS]

    @property
    def last_site(self) -> Site:
        """Where the code stopped, when it goes on with the next instruction."""
        return self._unit.sites[self.registers[x.PC] - x.INSTRUCTION]

    def _serve(self, status: int, pc: int) -> None:
        code, registers, values = self._unit.code, self.registers, self._database.values
        if status == x.TABLE_FULL:
            for table in self.written if code[pc] == x.REORDER else [self._linked[code[pc + 1]]]:
                table.reserve(max(registers[x.QUEUED], 1))
        elif status == x.INDEX_FULL:
            self._linked[code[pc + 1]].update_indexes()
        elif status == x.RUNS_STALE:
            index, runs = code[pc + 2], self._runs[code[pc + code[pc + 5] + 1]]
            runs.extend(registers[index], self._linked[index].fields[END])
        elif status == x.PAST_LIMIT:
            registers[x.ALLOWED] = 0
        elif status == x.HEAP_FULL:
            room = registers[x.BEST_FIRST + best_first.HEAP_ROOM] * 2 + x.BATCH
            waiting = registers[x.BEST_FIRST + best_first.WAITING]
            try:
                self._heap.resize(best_first.ENTRY * waiting, best_first.ENTRY * room)
            finally:
                registers[x.BEST_FIRST + best_first.HEAP] = address(self._heap.array)
            registers[x.BEST_FIRST + best_first.HEAP_ROOM] = room
        elif status == x.REQUESTS:
            self._answer()
        elif status == x.CALLED:
            try:
                holds = self._unit.calls[code[pc + 1]](registers, self._database)
            except FunctorError as problem:
                raise self._failure(pc, str(problem), "") from problem.__cause__
            registers[x.PC] = pc + x.INSTRUCTION if holds else int(code[pc + x.INSTRUCTION - 1])
        elif status == x.TOO_DEEP:
            rule = self._unit.sites[pc].rule
            cause = f"a record is nested deeper than {registers[x.MAX_DEPTH]:,} levels"
            cause += f", in this rule for '{rule.relation.name}'"
            hint = "look for a recursion that never ends, or raise --max-record-depth"
            raise error(Code.PAST_LIMIT, rule.place, cause, hint)
        elif status == x.NO_ROOM:
            values.symbols.reserve(1, text.LONGEST)
        elif status == x.NO_VALUE and code[pc + 5] != arithmetic.FLOAT_KIND:
            raise self._failure(pc, "division by zero", "guard it with a condition like n != 0")
        else:
            value = show_value(values.value(FLOAT, registers[code[pc + 2]]))
            if status == x.NO_VALUE:
                raise self._failure(pc, f"no integer can stand for {value}", "test its size first")
            cause = f"a degree is from 0 to 1, but {value} came out"
            hint = "bound it with min(…, 1) or max(…, 0)"
            raise self._failure(pc, cause, hint, Code.DEGREE_OUT_OF_RANGE)

    def _check_limits(self, site: Site) -> None:
        before, self._counted = self._counted, sum(map(len, self.written))
        self._database.derived += self._counted - before
        self.registers[x.ALLOWED] = self._database.rows_allowed()
        if exceeded := self._database.exceeded_limit():
            name = site.rule.relation.name
            cause = f"the run {exceeded[0]}, and was stopped in this rule for '{name}'"
            hint = f"look for a recursion that never ends, or raise the limit with {exceeded[1]}"
            raise error(Code.PAST_LIMIT, site.rule.place, cause, hint)

    def _answer(self) -> None:
        code, registers = self._unit.code, self.registers
        count, registers[x.REQUESTED] = registers[x.REQUESTED], 0
        requests = self._requests[: count * registers[x.REQUEST_WIDTH]].reshape(count, -1)
        while len(requests):
            is_own = requests[:, 0] == (pc := int(requests[0, 0]))
            keys = requests.compress(is_own, 0)[:, 1 : 1 + code[pc + code[pc + 3]]]
            requests = requests.compress(~is_own, 0) if len(keys) < len(requests) else requests[:0]
            relation = self._unit.asked[code[pc + 1]]
            if relation.compute:
                site = self._unit.sites[pc]
                compute(relation, keys, self._database, site, partial(self._check_limits, site))
            else:
                self._satisfy(relation, keys)

    def _failure(
        self, pc: int, cause: str, hint: str, code: Code = Code.CANNOT_EVALUATE
    ) -> KosumiError:
        site = self._unit.sites[pc]
        if (current := self._unit.pass_at(pc)) and self.registers[x.QUEUED]:
            self._flush(current)  # On several threads, these rows would have been counted.
            self._check_limits(site)
        bindings = ", ".join(
            f"{written_name(name)} = {show_value(value)}"
            for name, value in self.read(site.variables, site.rule.types).items()
            if name[0] not in "$@"
        )
        cause += f" in this rule for '{site.rule.relation.name}'{bindings and f', with {bindings}'}"
        return error(code, site.rule.place, cause, hint)

    def read(self, variables: Mapping[str, int], types: Mapping[str, str]) -> dict[str, Value]:
        words, value = self.registers, self._database.values.value
        return {name: value(types[name], words[register]) for name, register in variables.items()}
