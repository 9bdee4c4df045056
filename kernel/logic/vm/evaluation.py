"""Running a checked program's strata on one database, with plans that later runs use again."""

from collections.abc import Callable, Hashable
from functools import partial
from typing import Any

import numpy as np

from kosumi.base.codes import Code
from kosumi.base.errors import Diagnostic, KosumiError, Place, error
from kosumi.base.jit import Array
from kosumi.kernel.logic.check.functors import symbol_functor
from kosumi.kernel.logic.check.loading import Checked
from kosumi.kernel.logic.check.printing import show_value
from kosumi.kernel.logic.check.rules import AS_WRITTEN, Atom, Relation, Rule, atoms, terms_in
from kosumi.kernel.logic.check.strata import Stratum, is_eqrel
from kosumi.kernel.logic.plan import access
from kosumi.kernel.logic.plan.magic_sets import Demands
from kosumi.kernel.logic.plan.risks import is_repeatable
from kosumi.kernel.logic.plan.statistics import UNKNOWN_SIZE, guessed_fanout
from kosumi.kernel.logic.syntax.tree import NUMBER, SYMBOL
from kosumi.kernel.logic.vm import best_first
from kosumi.kernel.logic.vm import executor as x
from kosumi.kernel.logic.vm.assembler import Link, Unit
from kosumi.kernel.logic.vm.codegen import compile_stratum
from kosumi.kernel.logic.vm.database import Database
from kosumi.kernel.logic.vm.equivalence import count_pairs, pairs
from kosumi.kernel.logic.vm.hashing import COUNT
from kosumi.kernel.logic.vm.joins import Advice
from kosumi.kernel.logic.vm.machine import Machine
from kosumi.kernel.logic.vm.profile import Profile

_Columns = tuple[int, ...]
STEPS_TO_REPLAN = 20_000  # For each instruction: several times what planning it costs.


class Plans:
    """What all runs of a program share. It only ever gains entries, so threads need no lock."""

    def __init__(self, program: Checked) -> None:
        self.program = program
        self.demands = Demands(program.strata)
        self.units: dict[tuple[Stratum, bool, bool, _Columns], Unit] = {}
        last_read = {r: i for i, stratum in enumerate(program.strata) for r in stratum.reads}
        self.last_used = [  # For each stratum, the relations that no later one reads.
            {r for r in (*one.relations, *one.reads) if last_read.get(r, i) <= i}
            for i, one in enumerate(program.strata)
        ]


class Evaluation:
    """`given` has, in a session, the relations that say which rows were given and not derived.

    `steps` has the instructions that each stratum has executed. In those that were
    `reordered` to take the best rows first, a row's round is not the depth of its proof.
    """

    def __init__(self, plans: Plans, database: Database, profile: Profile | None = None) -> None:
        self.plans, self.database, self.profile = plans, database, profile
        self.given: dict[Relation, Relation] = {}
        self.has_changed = False
        self.reordered: set[Stratum] = set()
        self.steps: dict[Stratum, int] = {}
        self.starts = 0  # Of a stratum's code. One that is derived on demand may have many.
        self._lazy = plans.demands.lazy
        self._kept: dict[Stratum, tuple[list[Any], list[int], Machine]] = {}
        self._failure: KosumiError | None = None
        self._copies: dict[Hashable, Relation | None] = {}  # For the stratum that is running.

    def run(self) -> None:
        """Derive all that is not lazy from the rows in the tables."""
        database, strata = self.database, self.plans.program.strata
        database.start_budget()
        for stratum, finished in zip(strata, self.plans.last_used, strict=True):
            if not stratum.lazy:
                self._run_complete(stratum)
            database.forget_indexes(finished)

    def run_once(self, stratum: Stratum) -> None:
        """As `resume` where there is no recursion, with a fresh run's plans and sorted indexes."""
        self._run_complete(stratum)
        self.database.forget_sorted()

    def _run_complete(self, stratum: Stratum) -> None:
        unit = self._unit(stratum, is_fresh=True)
        if unit.passes or stratum.goes_by_rounds:
            self._run_fresh(stratum, unit)
        while self._copies:
            if copy := self._copies.popitem()[1]:
                self.database.forget(copy)

    def _fill(self, owner: Stratum, rule: Rule, name: Hashable) -> Relation | None:
        """The relation with this rule's rows, which count as an index does. None after an error,
        since the `owner` itself may never come to the row that causes it."""
        if name in self._copies:
            return self._copies[name]
        reads, database = [*dict.fromkeys(a.relation for a in atoms(rule.body))], self.database
        if any(r.compute or r in self._lazy for r in reads) or not is_repeatable(*terms_in(rule)):
            return None
        stratum, derived = Stratum((rule.relation,), (rule,), tuple(reads)), database.derived
        try:
            self._run_fresh(stratum, self._compile(stratum, is_fresh=True))
            self._copies[name] = rule.relation
        except KosumiError:
            database.forget(rule.relation)
            self._copies[name] = None
        database.derived = derived
        self.steps[owner] = self.steps.get(owner, 0) + self.steps.pop(stratum, 0)
        return self._copies[name]

    def _run_fresh(self, stratum: Stratum, unit: Unit) -> None:
        machine = self._fresh_machine(unit)
        for table in machine.written:
            table.rewind()
        while True:
            patience = STEPS_TO_REPLAN * len(unit.instructions) + 2 * self.steps.get(stratum, 0)
            machine.registers[x.REPLAN_AT] = machine.steps + patience
            self._finish(stratum, machine)
            if stratum.goes_by_rounds or not any(table.has_new_rows for table in machine.written):
                break
            if not (other := self._compile(stratum, is_fresh=True, samples=True)).is_like(unit):
                for spec, table in zip(unit.written, machine.written, strict=True):
                    table.keep_indexes({link.columns for link in other.links if link.table == spec})
                unit, machine = other, self._fresh_machine(other)
            machine.registers[x.RESUMES] = 1
        for table in machine.written:
            table.allow_bitmap(False)
            table.stop_unlinking()

    def _fresh_machine(self, unit: Unit) -> Machine:
        for spec in unit.written:
            self.database.stored(spec).allow_bitmap(Link(spec, primary=True) not in unit.links)
        return Machine(unit, self.database, self._satisfy)

    def resume(self, stratum: Stratum) -> None:
        """Run the stratum's entries, and its recursion from the rows that are new."""
        read, then, machine = self._kept.get(stratum) or ([], None, None)
        if not machine:
            read = [self.database.table(r).fields for r in stratum.reads if r not in self._lazy]
        sizes = [fields[COUNT].bit_length() for fields in read]
        if not machine or sizes != then:
            machine = Machine(self._unit(stratum), self.database, self._satisfy)
            self._kept[stratum] = read, sizes, machine
        self._finish(stratum, machine)

    def complete_rows(self, relation: Relation) -> Array:
        if relation in self._lazy:
            self.database.start_budget()
            self._satisfy(self.plans.demands.of(relation, ())[0], np.empty((1, 0), np.int64))
        rows = self.database.table(relation).live_rows()
        return pairs(relation, rows, self.database.limits) if is_eqrel(relation) else rows

    def size(self, relation: Relation) -> int:
        """The number of rows. An `eqrel`'s are counted and not made."""
        if is_eqrel(relation):
            return count_pairs(self.database.table(relation).live_rows())
        if relation in self._lazy:
            return len(self.complete_rows(relation))
        return self.database.table(relation).live_count()

    def invalid_patterns(self) -> list[Diagnostic]:
        """A warning if `match` met any. Loading sees only those written in a condition."""
        rows = self.database.table(symbol_functor("match", (SYMBOL, SYMBOL, NUMBER))).rows
        invalid = {self.database.values.symbols[word] for word in rows[rows[:, 2] < 0, 0].tolist()}
        if not invalid or any(w.code == Code.BAD_PATTERN for w in self.plans.program.warnings):
            return []
        others = f", nor are {len(invalid) - 1:,} more" * (len(invalid) > 1)
        cause = f"{show_value(min(invalid))} is not a valid pattern{others}"
        hint = "neither match nor !match held for it"
        return [Diagnostic(Code.BAD_PATTERN, Place("<facts>"), cause, hint, "warning")]

    def query_machine(self, unit: Unit) -> Machine:
        return Machine(unit, self.database, self._satisfy, ask_at_once=True)

    def advice(
        self, may_ask: Callable[[Atom], bool], growing: Stratum | None = None, samples: bool = False
    ) -> Advice:
        """The relations of `growing` are guessed at, unless it `samples` and they are large."""

        def demand(atom: Atom, known: _Columns) -> tuple[Relation, _Columns] | None:
            is_asked = atom.relation in self._lazy and may_ask(atom)
            return self.plans.demands.of(atom.relation, known) if is_asked else None

        def fanout(relation: Relation, columns: _Columns) -> float:
            if growing and relation in growing.relations:
                if samples and columns and len(self.database.table(relation)) >= access.LEAST_ROWS:
                    return self.database.fanout(relation, columns)
                # These tend to outgrow the relations that they are made from.
                sizes = [len(self.database.table(r)) for r in (relation, *growing.reads)]
                return guessed_fanout(8 * max(*sizes, 1), relation, columns)
            if relation in self._lazy:
                return guessed_fanout(UNKNOWN_SIZE, relation, columns)
            return self.database.fanout(relation, columns)

        return Advice(fanout, demand)

    def _unit(self, stratum: Stratum, is_fresh: bool = False) -> Unit:
        """A plan serves again while the relations that it reads stay about the same size.

        One that `is_fresh` runs once, on relations that are complete.
        """
        table, units, is_profiled = self.database.table, self.plans.units, self.profile is not None
        is_as_written = all(AS_WRITTEN in r.qualifiers for r in stratum.relations)
        is_fresh &= not is_as_written
        reads = () if is_as_written and not stratum.entries else stratum.reads
        sizes = [len(table(r)).bit_length() for r in reads if r not in self._lazy]
        sizes += [len(table(r)) > 0 for r in stratum.relations if is_fresh]
        key = (stratum, is_profiled, is_fresh, tuple(sizes))
        if key not in units:
            unit = self._compile(stratum, is_fresh)
            if is_fresh and self._copies:  # It reads tables that only this run has.
                return unit
            units[key] = unit
        return units[key]

    def _compile(self, stratum: Stratum, is_fresh: bool, samples: bool = False) -> Unit:
        def may_sort(relation: Relation) -> bool:
            is_stored = not (relation.compute or relation in self._lazy)
            is_large = is_stored and len(self.database.table(relation)) >= access.LEAST_ROWS
            return is_large and relation not in stratum.relations

        def is_empty(relation: Relation) -> bool:
            return relation not in self._lazy and not self.database.table(relation)

        def has_index(relation: Relation, columns: _Columns) -> bool:
            return self.database.table(relation).has_index(columns)

        growing, is_profiled = None if stratum.entries else stratum, self.profile is not None
        advice = self.advice(lambda atom: atom.relation not in stratum.relations, growing, samples)
        advice = advice._replace(growing=stratum.relations)
        if is_fresh:  # A profile lists every rule.
            advice = advice._replace(may_sort=may_sort, is_empty=None if is_profiled else is_empty)
            advice = advice._replace(fills=partial(self._fill, stratum), has_index=has_index)
        with self.database.timed():
            return compile_stratum(stratum, advice, is_profiled)

    def _finish(self, stratum: Stratum, machine: Machine) -> None:
        before = machine.steps
        self.starts += 1
        machine.registers[x.ROUND] = max([table.round for table in machine.written])
        if self.profile is None:
            for _ in machine.run():
                pass
        else:
            self.profile.measure(machine)
        for table in machine.written:
            table.round = machine.registers[x.ROUND]
        if machine.registers[x.BEST_FIRST + best_first.MODE] > best_first.PLAIN:
            self.reordered.add(stratum)
        self.steps[stratum] = self.steps.get(stratum, 0) + machine.steps - before

    def _satisfy(self, demand: Relation, keys: Array) -> None:
        if self._failure:  # Keys are marked as asked for, but their rows are not all there.
            raise self._failure
        stratum = self.plans.demands.stratum(demand)
        try:
            self.database.table(demand).add_as_new(keys)
            self.resume(stratum)
        except BaseException as problem:
            cause = "an earlier question was cut off; run again"
            stopped = error(Code.STALE_RESULT, demand.place.file, cause)
            self._failure = problem if isinstance(problem, KosumiError) else stopped
            raise
        for relation in stratum.relations:
            self.database.table(relation).update_indexes()
