"""Keeping what a program derives true while its facts change. See `delete_rederive.py`."""

from collections.abc import Callable, Mapping

import numpy as np

from kosumi.base.jit import Array
from kosumi.base.limits import Limits
from kosumi.kernel.logic.check.rules import Relation
from kosumi.kernel.logic.check.strata import Stratum, functors_of, is_eqrel
from kosumi.kernel.logic.incremental.delete_rederive import DeleteRederive, Helpers, delete_rederive
from kosumi.kernel.logic.incremental.history import History
from kosumi.kernel.logic.plan import access
from kosumi.kernel.logic.vm.database import Database
from kosumi.kernel.logic.vm.equivalence import pairs
from kosumi.kernel.logic.vm.evaluation import Evaluation, Plans
from kosumi.kernel.logic.vm.hashing import COUNT, REMOVED
from kosumi.kernel.logic.vm.tables import WordTable
from kosumi.kernel.logic.vm.values import Values

Rows = Mapping[Relation, Array]
_WASTE_TO_IGNORE = 20_000


class MaintenancePlans:
    """What all sessions of a program share. A relation with no rules is a stratum too."""

    def __init__(self, plans: Plans) -> None:
        self.plans, program, lazy = plans, plans.program, plans.demands.lazy
        declared = (*program.relations.values(), *program.links.values())
        stored = [relation for relation in declared if not relation.compute]
        derived = {relation for stratum in program.strata for relation in stratum.relations}
        strata = [*(Stratum((r,), (), ()) for r in stored if r not in derived), *program.strata]
        # Such a program's rows would change if its symbols were numbered afresh.
        self.shows_numbering = any(functors_of(rule) & {"ord", "autoinc"} for rule in program.rules)
        self.read = {relation for stratum in strata for relation in stratum.reads}
        self.helpers = {relation: Helpers.of(relation) for relation in stored}
        self.steps = [
            delete_rederive(s, self.helpers, s.lazy or any(r in lazy for r in s.reads))
            for s in strata
        ]


class Maintenance:
    def __init__(
        self, plans: MaintenancePlans, limits: Limits, values: Values, given: Rows
    ) -> None:
        self._plans, self._limits, self._values = plans, limits, values
        self._helpers = plans.helpers
        self._given, self._waste = given, 0
        self._evaluation: Evaluation | None = self._fresh()

    @property
    def evaluation(self) -> Evaluation:
        if self._evaluation is None:
            self._evaluation = self._fresh()
        return self._evaluation

    def _fresh(self) -> Evaluation:
        database = Database(self._limits, self._values, keeps_history=True)
        evaluation = Evaluation(self._plans.plans, database)
        evaluation.given = {relation: helpers.given for relation, helpers in self._helpers.items()}
        for relation, rows in self._given.items():
            database.table(relation).add(rows)
            database.table(self._helpers[relation].given).add(rows)
        evaluation.run()
        # With nothing to do yet, this builds the indexes that the first change would wait for.
        for rederive in filter(None, (step.rederive for step in self._plans.steps)):
            evaluation.resume(rederive)
        self._given, self._waste = {}, 0
        return evaluation

    def change(
        self, add: Rows, retract: Rows, verify: Callable[[Evaluation], None]
    ) -> dict[Relation, tuple[Array, Array]]:
        """The rows that each relation gained and lost.

        If this or `verify`, which sees the result, raises, nothing has changed.
        """
        evaluation = self.evaluation
        table = evaluation.database.table
        given = {r: History(table(self._helpers[r].given)) for r in (*add, *retract)}
        try:
            for relation, rows in retract.items():
                keys = given[relation].remove(rows)[:, : relation.key_width]
                table(self._helpers[relation].deleted).add_as_new(keys)
            for relation, rows in add.items():
                table(self._helpers[relation].given).add(rows)
                table(self._helpers[relation].newly_given).add(rows)
            change = _Change(evaluation, self._plans, set(given))
            for step in self._plans.steps:
                change.carry_through(step)
            change.finish()
            verify(evaluation)
        except BaseException:
            self._start_over({r: history.old_rows() for r, history in given.items()})
            raise
        self._waste += change.waste + 1
        if self._waste > _WASTE_TO_IGNORE and self._is_worn(evaluation):
            self._start_over({})
        return change.rows

    def _is_worn(self, evaluation: Evaluation) -> bool:
        """Removed rows keep their place, and rounds count on. A fresh run is rid of both."""
        tables = [*map(evaluation.database.table, self._helpers)]
        is_mostly_waste = 2 * self._waste > sum(map(len, tables))
        return is_mostly_waste or max(table.round for table in tables) > REMOVED // 4

    def given(self, relation: Relation) -> WordTable:
        return self.evaluation.database.table(self._helpers[relation].given)

    def given_rows(self) -> dict[Relation, Array]:
        return {relation: self.given(relation).live_rows() for relation in self._helpers}

    def _start_over(self, given_instead: Rows) -> None:
        """The next use runs afresh, with only the symbols and records that the given rows hold."""
        # Its machines refer back to it, which would keep its tables until a full collection.
        self.evaluation._kept.clear()
        self._given, self._evaluation = self.given_rows() | dict(given_instead), None
        if not self._plans.shows_numbering:
            old, self._values = self._values, Values()
            self._given = {
                r: self._values.encode(r.types, old.columns(r.types, rows), len(rows))
                for r, rows in self._given.items()
            }


class _Change:
    """One change on its way up through the strata."""

    def __init__(
        self, evaluation: Evaluation, plans: MaintenancePlans, touched: set[Relation]
    ) -> None:
        self._evaluation, self._touched = evaluation, touched
        self._helpers, self._read = plans.helpers, plans.read
        self._database, self._table = evaluation.database, evaluation.database.table
        self._histories: dict[Relation, History] = {}
        self._changed: set[Relation] = set()
        self.rows: dict[Relation, tuple[Array, Array]] = {}
        self.waste = 0
        evaluation.has_changed = True
        evaluation.database.start_budget()

    def carry_through(self, step: DeleteRederive) -> None:
        own = step.written.relations
        if self._touched.isdisjoint(own) and self._changed.isdisjoint(step.written.reads):
            return
        self._touched.update(own)
        if step.written.lazy:
            self._forget(step.written)
            return
        swept = (len(self._table(r)) for r in self._changed & step.sweeping)
        may_lose, is_swept = self._may_lose(step), max(swept, default=0) >= access.LEAST_ROWS
        if may_lose and step.delete and not is_swept:
            self._overdelete(step.delete)
        rederive = step.rederive if (step.delete or not may_lose) and not is_swept else None
        for relation in own:
            self._histories[relation] = history = History(self._table(relation))
            if not rederive:
                self.waste += history.remove_all(relation.key_width)
            elif len(deleted := self._table(self._helpers[relation].deleted)):
                self.waste += len(history.remove(deleted.rows))
        self._database.forget_aggregates()
        if is_swept:
            self._evaluation.run_once(step.anew)
        else:
            self._evaluation.resume(rederive or step.anew)
        for relation in own:
            self._settle(relation)

    def _may_lose(self, step: DeleteRederive) -> bool:
        if step.rederive is None:
            return True
        changed = (relation for relation in step.written.reads if relation in self._changed)
        deleted = (self._table(self._helpers[r].deleted) for r in step.written.relations)
        loses_premises = any(len(self.rows[r][1]) or r in step.opposed for r in changed)
        return loses_premises or any(map(len, deleted))

    def _overdelete(self, delete: Stratum) -> None:
        self._database.forget_aggregates()
        histories = [self._histories[r] for r in self._changed.intersection(delete.reads)]
        for history in histories:
            history.swap()
        try:
            self._evaluation.resume(delete)
        finally:
            for history in histories:
                history.swap()

    def _settle(self, relation: Relation) -> None:
        history = self._histories[relation]
        added, removed = history.settle()
        self.waste += len(removed) * (relation.key_width < len(relation.types))
        if is_eqrel(relation) and len(added) + len(removed):
            classes, limits = np.vstack([added, removed])[:, 1], self._database.limits
            both = self._table(relation).live_rows(), history.old_rows()
            now, before = (rows[np.isin(rows[:, 1], classes)] for rows in both)
            added, removed = (
                pairs(relation, now, limits, before),
                pairs(relation, before, limits, now),
            )
        if len(added) or len(removed):
            self._changed.add(relation)
            self.rows[relation] = added, removed
            helpers = self._helpers[relation]
            for helper, rows in ((helpers.added, added), (helpers.removed, removed)):
                if len(rows) and relation in self._read:
                    self._table(helper).add(rows)

    def _forget(self, lazy: Stratum) -> None:
        """Back to its given rows, with nothing asked for."""
        for helper in self._evaluation.plans.demands.helpers(lazy):
            self._table(helper).clear()
        for relation in lazy.relations:
            self._table(relation).clear()
            self._table(relation).add(self._table(self._helpers[relation].given).live_rows())
        self._changed.update(lazy.relations)
        self._database.forget_aggregates()

    def finish(self) -> None:
        for helpers in map(self._helpers.__getitem__, self._touched):
            for relation in (helpers.newly_given, helpers.deleted, helpers.added, helpers.removed):
                if (table := self._table(relation)).fields[COUNT]:
                    table.clear()
