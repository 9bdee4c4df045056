"""The tables of one run, and what the run has used of its limits."""

from collections.abc import Collection
from contextlib import AbstractContextManager

from kosumi.base.limits import Limits, clock, time_limit
from kosumi.kernel.logic.check.rules import Aggregate, Relation
from kosumi.kernel.logic.check.strata import is_eqrel
from kosumi.kernel.logic.plan.statistics import sampled_fanout
from kosumi.kernel.logic.vm.assembler import TableSpec
from kosumi.kernel.logic.vm.hashing import COUNT, REMOVED
from kosumi.kernel.logic.vm.sorting import SortedIndex, Sorting
from kosumi.kernel.logic.vm.tables import WordTable
from kosumi.kernel.logic.vm.values import Values

_MOST_ROWS = REMOVED // 2  # A round must fit in a stamp, below that bit.


class Database:
    def __init__(self, limits: Limits, values: Values, keeps_history: bool = False) -> None:
        self.values = values
        self.derived = 0
        self.limits, self._keeps_history = limits, keeps_history
        self._tables: dict[TableSpec, WordTable] = {}
        self._of_relations: dict[Relation, WordTable] = {}
        self._aggregates: list[WordTable] = []
        self._sorted: dict[Sorting, SortedIndex] = {}
        self._fanouts: dict[tuple[Relation, tuple[int, ...], int], float] = {}
        self._deadline, self._most_rows = 0.0, min(limits.max_tuples, _MOST_ROWS)

    def table(self, relation: Relation, expected: int = 0) -> WordTable:
        table = self._of_relations.get(relation)
        if table is None:
            table = self._of_relations[relation] = self.stored(TableSpec.of(relation), expected)
        return table

    def asked(self, relation: Relation) -> WordTable:
        """The inputs for which a computed relation has been called."""
        return self.stored(TableSpec.asked_of(relation))

    def stored(self, spec: TableSpec, expected: int = 0) -> WordTable:
        table = self._tables.get(spec)
        if table is None:
            if isinstance(spec.owner, str):
                return self.values.interned(spec.owner, spec.width)
            table = WordTable(spec.width, spec.key_width, self._keeps_history, expected)
            self._tables[spec] = table
            table.keep(spec.keeps, spec.kind)
            if isinstance(spec.owner, Aggregate):
                self._aggregates.append(table)
        return table

    def sorted_index(self, how: Sorting) -> SortedIndex:
        if how not in self._sorted:
            assert isinstance(how.table, Relation)
            self._sorted[how] = SortedIndex(self.table(how.table), how, self.sorted_index)
        return self._sorted[how]

    def forget_sorted(self) -> None:
        """All of them, since their tables may change."""
        self._sorted.clear()

    def forget_indexes(self, relations: Collection[Relation]) -> None:
        """Free their sorted indexes and their bitmaps."""
        self._sorted = {how: one for how, one in self._sorted.items() if how.table not in relations}
        for relation in relations:
            if (table := self._of_relations.get(relation)) is not None:
                table.drop_bitmap()

    def forget(self, relation: Relation) -> None:
        self.forget_indexes([relation])
        self._tables.pop(TableSpec.of(relation), None)
        self._of_relations.pop(relation, None)

    def fanout(self, relation: Relation, columns: tuple[int, ...]) -> float:
        """For a relation that is about complete."""
        table = self.table(relation)
        key = (relation, columns, len(table).bit_length())
        if key not in self._fanouts:
            if is_eqrel(relation):  # A member has as many pairs as its class has members.
                members = table.live_rows()
                size = sampled_fanout(members, (1,))
                self._fanouts[key] = (len(members) * size, size, 1)[len(columns)]
            else:
                self._fanouts[key] = sampled_fanout(table.rows, columns)
        return self._fanouts[key]

    def forget_aggregates(self) -> None:
        for table in self._aggregates:
            if table.fields[COUNT]:
                table.clear()

    def start_budget(self) -> None:
        self._deadline, self.derived = clock() + self.limits.max_seconds, 0

    def timed(self) -> AbstractContextManager[None]:
        """The run's time limit, for work in Python that calls `check_time`."""
        return time_limit(self.limits.max_seconds, self._deadline)

    def rows_allowed(self) -> int:
        return self._most_rows - self.derived - self.values.record_count

    def exceeded_limit(self) -> tuple[str, str] | None:
        """The cause and the flag, if the run has used more than it may."""
        limits = self.limits
        if self.rows_allowed() < 0:
            return f"derived more than {self._most_rows:,} tuples", "--max-tuples"
        if self.values.symbols.size > limits.max_symbol_mb * 2**20:
            return f"made more than {limits.max_symbol_mb:g} MB of symbols", "--max-symbol-mb"
        if clock() > self._deadline:
            return f"took more than {limits.max_seconds:g} s", "--max-seconds"
        return None
