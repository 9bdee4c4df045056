"""The code that admits a round's offers to their relation. `check/admissions.py` has the terms.

A subsumption is as in Soufflé: an offer is rejected if a row held or another new offer subsumes
it, and a row held goes once an admitted one does. `choosing.py` and `uniting.py` see to
choice domains and to an `eqrel`.
"""

from dataclasses import replace

from kosumi.kernel.logic.check.admissions import CostOrder, cost_order
from kosumi.kernel.logic.check.rules import Atom, Relation, Rule, atoms
from kosumi.kernel.logic.check.strata import Admission, Stratum, is_eqrel
from kosumi.kernel.logic.syntax.tree import WILDCARD, Variable
from kosumi.kernel.logic.vm import arithmetic
from kosumi.kernel.logic.vm import executor as x
from kosumi.kernel.logic.vm.assembler import Assembler, Site, TableSpec
from kosumi.kernel.logic.vm.choosing import Chooser
from kosumi.kernel.logic.vm.joins import Advice, Join
from kosumi.kernel.logic.vm.uniting import add_unions

_ANY_ROW, _SO_FAR = x.UNFINISHED_ROWS_TOO, x.EARLIER_PASSES_TOO


class Admitter:
    """Writes the code for one relation of a stratum."""

    def __init__(
        self, code: Assembler, admission: Admission, stratum: Stratum, advice: Advice
    ) -> None:
        self._code, self._stratum, self._advice = code, stratum, advice
        self._rule, self._subsumptions = admission
        self.relation, self.offers = self._rule.relation, admission.offers
        self._table, self._offered = TableSpec.of(self.relation), TableSpec.of(self.offers)
        # These hold the numbers of rows: of offers, and of the relation's own.
        self._rejected = TableSpec((self.relation, "rejected"), 1, 1)
        self._subsumed = TableSpec((self.relation, "subsumed"), 1, 1)
        self.chooser = Chooser(code, admission)

    @property
    def admits_after_each_rule(self) -> bool:
        """Then a rule gives its rows to the `chooser`, and only those chosen are kept as offers."""
        return bool(self.relation.choice_domains and not self._subsumptions)

    def admit(self) -> None:
        """The new offers."""
        code, chooses = self._code, self.relation.choice_domains
        code.site = Site(self._rule, {})
        with code.block():
            code.add(x.NEXT_ROUND, [code.link(self._offered)])
            for rule in self._subsumptions:
                if order := cost_order(rule):
                    self._reject_all_but_the_best(rule, order)
                with code.indexing(self._stratum.relations):
                    self._reject(rule, self.relation, x.ALL_ROWS)
                    if not (order and order.is_strict):
                        self._reject(rule, self.offers, x.NEW_ROWS)
            code.site = Site(self._rule, {})
            if is_eqrel(self.relation):
                add_unions(code, self.relation, self._offered)
            else:
                self._take_the_rest(self.chooser.candidates if chooses else self._table)
            if chooses:
                self.chooser.choose()

    def _take_the_rest(self, target: TableSpec) -> None:
        code, row = self._code, [self._code.registers() for _ in self.relation.types]
        with code.one_pass(target):
            number = code.loop(self._offered, {}, dict(enumerate(row)), x.NEW_ROWS)
            if self._subsumptions:
                code.require_none(self._rejected, {0: number}, _SO_FAR)
            if self.relation.lattice_columns:
                self._join(row)
                code.jump(code.fail)
            else:
                code.add(x.EMIT, code.link(target), row)
        if self._subsumptions:
            code.clear(self._rejected)

    def drop_subsumed(self) -> None:
        """For the start of a round, when the rows last admitted are the new ones."""
        code, may_recur = self._code, any(map(self._stratum.recursive_atoms, self._stratum.passes))
        for rule in self._subsumptions:
            worse, better, *others = self._stratum.recursive_atoms(rule)
            if may_recur:
                spans = {better: x.NEW_ROWS, worse: x.OLD_ROWS}
                self._mark(rule, better, spans, self._subsumed)
            for other in others:
                self._mark(rule, other, {other: x.NEW_ROWS}, self._subsumed)
        if self._subsumptions:
            with code.block():
                code.loop(self._subsumed, {}, {0: (number := code.registers())}, _ANY_ROW)
                code.add(x.HIDE, code.link(self._table), number)
                code.jump(code.fail)
            code.clear(self._subsumed)

    def _reject_all_but_the_best(self, rule: Rule, order: CostOrder) -> None:
        """Among the new offers. That spares comparing each with every other of its key."""
        code, type_, width = self._code, self.relation.types[order.column], len(order.key)
        best = TableSpec(rule, width + 1, width, keeps=order.best, kind=arithmetic.KINDS[type_])
        loads = {column: code.registers() for column in (*order.key, order.column)}
        *key, cost = loads.values()
        with code.one_pass(best):
            code.loop(self._offered, {}, loads, x.NEW_ROWS)
            code.add(x.EMIT, code.link(best), [*key, cost])
        with code.one_pass(self._rejected):
            number = code.loop(self._offered, {}, loads, x.NEW_ROWS)
            code.lookup(best, dict(enumerate(key)), {width: (least := code.registers())}, _SO_FAR)
            code.require(least, "<" if order.best == "min" else ">", cost, type_)
            code.add(x.EMIT, code.link(self._rejected), [number])
        code.clear(best)

    def _reject(self, rule: Rule, rivals: Relation, span: int) -> None:
        worse, better = self._stratum.recursive_atoms(rule)[:2]
        worse, better = replace(worse, relation=self.offers), replace(better, relation=rivals)
        rule = replace(rule, body=(worse, better, *rule.body[2:]))
        self._mark(rule, worse, {worse: x.NEW_ROWS, better: span}, self._rejected)

    def _mark(self, rule: Rule, first: Atom, spans: dict[Atom, int], marks: TableSpec) -> None:
        """Add to `marks` the number of each row that the subsumption finds a better one for."""
        code, (worse, better) = self._code, atoms(rule.body[:2])
        join = Join(code, rule, self._advice, first, spans)
        with code.one_pass(marks):
            join.add([first], None, first)
            onward = code.fail
            if first is worse:
                code.require_none(marks, {0: join.rows[worse]}, _SO_FAR)
            join.add([condition for condition in rule.body if condition is not first], None)
            if worse.relation is better.relation:
                code.require(join.rows[worse], "!=", join.rows[better])
            fail = onward if first is worse else code.fail  # One better row is enough.
            code.add(x.EMIT, code.link(marks), [join.rows[worse]], fail=fail)

    def _join(self, row: list[int]) -> None:
        """The rule's head is the least upper bound of the offer and the `$held` values."""
        code, join = self._code, Join(self._code, self._rule, self._advice)
        width = self.relation.key_width
        loads = {column: code.registers() for column in range(width, len(row))}
        join.scope.bound = {f"${column}": register for column, register in enumerate(row)}
        join.scope.bound |= {f"$held{column}": register for column, register in loads.items()}
        join.scope.mark_site()
        code.add(x.MOVE, x.ASK_AT_ONCE, code.integer(1))  # The next offer may need the answer.
        with code.block():
            code.lookup(self._table, dict(enumerate(row[:width])), loads, _ANY_ROW)
            for column in loads:
                code.add(x.MOVE, row[column], join.scope.key(self._rule.head[column]))
        code.add(x.MOVE, x.ASK_AT_ONCE, code.integer(0))
        code.store(self._table, row)


def count_rows(code: Assembler, relation: Relation, size: int, advice: Advice, anew: bool) -> None:
    """For the start of a round: bring the register `size` up to date, by the new rows or `anew`."""
    row = (Variable(WILDCARD, relation.place),) * len(relation.types)
    atom = Atom(relation, row, relation.place)
    spans = {atom: x.ALL_ROWS if anew else x.NEW_ROWS}
    if anew:
        code.add(x.MOVE, size, code.integer(0))
    with code.block():
        Join(code, Rule(relation, (), (atom,), atom.place), advice, spans=spans).add([atom], None)
        code.increment(size)
        code.jump(code.fail)
