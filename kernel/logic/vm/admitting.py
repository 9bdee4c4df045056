"""The code that admits a round's offers to their relation. `check/admissions.py` has the terms.

A subsumption is as in Soufflé: an offer is rejected if a row held or another new offer subsumes
it, and a row held goes once an admitted one does. A choice goes to the first rule that offers a
row, and there to the least row. An `eqrel`'s table gives each member its class's representative.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from kosumi.base.threads import in_threads
from kosumi.kernel.logic.check.admissions import CostOrder, cost_order
from kosumi.kernel.logic.check.rules import Atom, Relation, Rule, atoms
from kosumi.kernel.logic.check.strata import Admission, Stratum, is_eqrel
from kosumi.kernel.logic.syntax.tree import WILDCARD, Variable
from kosumi.kernel.logic.vm import arithmetic
from kosumi.kernel.logic.vm import executor as x
from kosumi.kernel.logic.vm.assembler import Assembler, Site, TableSpec
from kosumi.kernel.logic.vm.database import Database
from kosumi.kernel.logic.vm.joins import Advice, Join
from kosumi.kernel.logic.vm.sorted_rows import in_blocks, in_order
from kosumi.kernel.logic.vm.union_find import UNTOUCHED

_ANY_ROW, _SO_FAR = x.UNFINISHED_ROWS_TOO, x.EARLIER_PASSES_TOO
_Targets = Sequence[tuple[TableSpec, int]]  # Tables, and the registers of their rows' rounds.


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
        width = len(self.relation.types)
        self.candidates = TableSpec((self.relation, "candidates"), width, width)

    @property
    def admits_after_each_rule(self) -> bool:
        """Then a rule gives its rows as `candidates`, and only those chosen are kept as offers."""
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
                self._unite()
            else:
                self._take_the_rest(self.candidates if chooses else self._table)
            if chooses:
                self.choose()

    def _take_the_rest(self, target: TableSpec) -> None:
        code, row = self._code, [self._code.registers() for _ in self.relation.types]
        with code.one_pass(target):
            number = code.loop(self._offered, {}, dict(enumerate(row)), x.NEW_ROWS)
            if self._subsumptions:
                self._require_none(self._rejected, {0: number}, _SO_FAR)
            if self.relation.lattice_columns:
                self._join(row)
                code.jump(code.fail)
            else:
                code.add(x.EMIT, code.link(target), row)
        if self._subsumptions:
            code.clear(self._rejected)

    def choose(self, are_checked: bool = False) -> None:
        """Among the candidates, in order. If they `are_checked`, no earlier round has a rival."""
        code = self._code
        code.site = Site(self._rule, {})
        layout = code.unit.layouts.setdefault(self.relation.types, code.registers())
        offered_in, admitted_in = code.registers(), code.registers()
        candidates, chosen = code.link(self.candidates), code.link(self._table)
        domains = [
            w for one in self.relation.choice_domains for w in (len(one), *one)
        ] * are_checked
        with code.block():
            code.add(x.MOVE, offered_in, x.ROUND)
            code.add(x.NEXT_ROUND, [candidates])
            code.add(x.MOVE, admitted_in, x.ROUND)
            with code.block():
                code.add(x.SORT, candidates, layout, int(self.relation.graded), domains, chosen)
                code.call(partial(_sort, self.candidates, self.relation.types))
            targets = ((self._offered, offered_in), (self._table, admitted_in))
            if len(self.relation.choice_domains) == 1 and not self.relation.graded:
                self._choose_first_of_each(targets)
            else:
                self._choose_in_turn(targets)
            code.clear(self.candidates)

    def _choose_in_turn(self, targets: _Targets) -> None:
        code, row = self._code, [self._code.registers() for _ in self.relation.types]
        with code.block():
            code.loop(self.candidates, {}, dict(enumerate(row)))
            with code.indexing([self.relation]):
                self.require_no_rival(row, _ANY_ROW)
            for table, round_ in targets:
                code.add(x.MOVE, x.ROUND, round_)
                self._store(table, row)
            code.jump(code.fail)

    def _choose_first_of_each(self, targets: _Targets) -> None:
        """With one domain, no choice bears on that for another key, so threads can share them."""
        code, row = self._code, [self._code.registers() for _ in self.relation.types]
        [domain] = self.relation.choice_domains
        columns = [*domain, None, *(c for c in range(len(row)) if c not in domain)]
        firsts = TableSpec(
            (self.relation, "firsts"),
            len(columns),
            len(domain),
            keeps="min",
            kind=arithmetic.SIGNED_KIND,
        )
        with code.indexing([self.relation]), code.one_pass(firsts):
            place = code.loop(self.candidates, {}, dict(enumerate(row)))
            self.require_no_rival(row, _SO_FAR)
            code.add(x.EMIT, code.link(firsts), [place if c is None else row[c] for c in columns])
        for table, round_ in targets:
            code.add(x.MOVE, x.ROUND, round_)
            with code.one_pass(table):
                loads = {at: row[c] for at, c in enumerate(columns) if c is not None}
                code.loop(firsts, {}, loads, _SO_FAR)
                code.add(x.EMIT, code.link(table), row)
        code.clear(firsts)

    def require_no_rival(self, row: list[int], span: int = x.ALL_ROWS) -> None:
        """Fail if a row that has been chosen agrees with this one on a domain."""
        code, key = self._code, dict(enumerate(row[: self.relation.key_width]))
        with code.block() as refused:
            if self.relation.graded:  # A row that has been chosen may rise in degree.
                self._require_none(self._table, key, span)
            for domain in self.relation.choice_domains:
                with code.block():
                    code.loop(self._table, {c: row[c] for c in domain}, {}, span)
                    code.jump(refused)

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
                self._require_none(marks, {0: join.rows[worse]}, _SO_FAR)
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
        self._store(self._table, row)

    def _unite(self) -> None:
        """A member gets a row only once all the offers are in, and if its representative is new."""
        code, table, round_ = self._code, self._table, self._code.registers()
        nodes = TableSpec((self.relation, "nodes"), 2, 1)
        absorbed = TableSpec((self.relation, "absorbed"), 1, 1)
        member, other, representative = (code.registers() for _ in range(3))

        def find(node: int) -> None:
            code.add(x.REPRESENTATIVE, representative, node, code.link(nodes))

        for column in range(2):
            with code.one_pass(nodes):
                code.loop(self._offered, {}, {column: member}, x.NEW_ROWS)
                self._require_none(table, {0: member}, _SO_FAR)
                code.add(x.EMIT, code.link(nodes), [member, code.integer(UNTOUCHED)])
        code.add(x.MOVE, round_, x.ROUND)
        with code.block():
            code.add(x.NEXT_ROUND, [code.link(nodes)])
        code.add(x.MOVE, x.ROUND, round_)
        with code.one_pass(nodes):
            offer = code.loop(self._offered, {}, {}, x.NEW_ROWS)
            code.add(x.UNITE, code.link(nodes), code.link(self._offered), offer)
        with code.block():
            code.lookup(table, {}, {}, _ANY_ROW)  # The first round has no older roots.
            for column in range(2):
                with code.one_pass(absorbed):
                    code.loop(self._offered, {}, {column: member}, x.NEW_ROWS)
                    code.lookup(table, {0: member}, {1: other}, _SO_FAR)
                    find(code.lookup(nodes, {0: other}, {}))
                    code.require(representative, "!=", other)
                    code.add(x.EMIT, code.link(absorbed), [other])
        with code.one_pass(table):
            find(code.loop(nodes, {}, {0: member}, x.NEW_ROWS))
            code.add(x.EMIT, code.link(table), [member, representative])
        code.add(x.COUNT_MEMBERS, code.link(nodes), code.link(absorbed))
        with code.block():
            code.lookup(absorbed, {}, {}, _ANY_ROW)  # Only then is an index needed.
            with code.indexing([self.relation]), code.one_pass(table):
                code.loop(absorbed, {}, {0: other}, _SO_FAR)
                find(code.lookup(nodes, {0: other}, {}))
                code.loop(table, {1: other}, {0: member}, _SO_FAR)
                code.add(x.EMIT, code.link(table), [member, representative])
            code.clear(absorbed)

    def _require_none(self, table: TableSpec, key: dict[int, int], span: int = _ANY_ROW) -> None:
        with self._code.block() as present:
            self._code.loop(table, key, {}, span)
            self._code.jump(present)

    def _store(self, table: TableSpec, row: list[int]) -> None:
        with self._code.block():
            self._code.add(x.EMIT, self._code.link(table), row)
        self._code.add(x.FLUSH, self._code.link(table))


def _sort(candidates: TableSpec, types: Sequence[str], _: object, database: Database) -> bool:
    rows = database.stored(candidates).rows
    blocks = zip(in_blocks(rows), in_blocks(in_order(database.values, types, rows)), strict=True)
    in_threads(lambda pair: np.copyto(*pair), blocks)
    return True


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
