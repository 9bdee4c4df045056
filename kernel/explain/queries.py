"""Asking a finished run for the ways in which some conditions hold."""

import itertools
import math
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from kosumi.base.containers import by_first
from kosumi.kernel.logic.check.rules import SAME, Atom, Condition, Relation, Row, Rule, Test, joined
from kosumi.kernel.logic.check.strata import is_eqrel
from kosumi.kernel.logic.syntax.tree import WILDCARD, Value, Variable
from kosumi.kernel.logic.vm import hashing
from kosumi.kernel.logic.vm.codegen import Query, compile_query
from kosumi.kernel.logic.vm.evaluation import Evaluation
from kosumi.kernel.logic.vm.joins import PAIR_BASE
from kosumi.kernel.logic.vm.machine import Machine
from kosumi.kernel.logic.vm.tables import rounds

Pattern = Sequence[Value | None]


class Solution(NamedTuple):
    values: dict[str, Value]
    rows: dict[Atom, int]


class Manner(NamedTuple):
    """How to match. With `derived_only`, a joined atom of a lazy relation asks for no more rows."""

    beaten_too: tuple[Relation, ...] = ()
    by_assignment: bool = False
    derived_only: bool = False


_PLAINLY = Manner()


def head_variable(column: int) -> str:
    return f"@{column}"


def head_values(pattern: Pattern) -> dict[str, Value]:
    return {head_variable(c): value for c, value in enumerate(pattern) if value is not None}


class Queries:
    """Not for several threads at once."""

    def __init__(self, evaluation: Evaluation) -> None:
        self._evaluation, self._database = evaluation, evaluation.database
        self.program = evaluation.plans.program
        self.strata = {r: stratum for stratum in self.program.strata for r in stratum.relations}
        self._prepared = cache(self._prepare)
        self.with_head = cache(self._with_head)
        self._lookups = cache(self._lookup)
        self._neighbours = cache(self._list_neighbours)
        self.rules = cache(self._rules)

    def _rules(self, relation: Relation) -> list[Rule]:
        stratum = self.strata.get(relation)
        own = (rule for rule in stratum.rules if rule.relation is relation) if stratum else ()
        return [rule for rule in own if not rule.subsumes]

    def offers(self, relation: Relation) -> Relation:
        """The relation that takes this one's facts and rules."""
        return self.program.links.get(relation, relation)

    def is_lazy(self, relation: Relation) -> bool:
        return relation in self.strata and self.strata[relation].lazy

    def solve(
        self,
        rule: Rule,
        body: tuple[Condition, ...],
        given: Mapping[str, Value],
        manner: Manner = _PLAINLY,
        patience: float = math.inf,
    ) -> Iterator[Solution]:
        """Take all that is wanted from one call before making the next with the same conditions."""
        query, machine = self._prepared(rule, body, frozenset(given), manner)
        for name, value in given.items():
            word = self._database.values.word(rule.types[name], value)
            machine.registers[query.variables[name]] = word
        self._database.start_budget()
        for _ in machine.run(patience):
            rows = {atom: machine.registers[register] for atom, register in query.rows.items()}
            yield Solution(machine.read(query.variables, rule.types), rows)

    def _prepare(
        self, rule: Rule, body: tuple[Condition, ...], given: frozenset[str], manner: Manner
    ) -> tuple[Query, Machine]:
        unasked = joined(body) if manner.derived_only else []
        advice = self._evaluation.advice(lambda atom: atom not in unasked)
        query = compile_query(rule, body, given, advice, manner.beaten_too, manner.by_assignment)
        return query, self._evaluation.query_machine(query.unit)

    def derivations(
        self, relation: Relation, row: Row, beaten_too: tuple[Relation, ...] = ()
    ) -> Iterator[tuple[Rule, Solution]]:
        """Each way in which a rule gives this row, which the run has derived."""
        given, manner = head_values(row), Manner(beaten_too, derived_only=True)
        for rule in self.rules(relation):
            tied = self.with_head(rule, tuple(range(len(row))))
            yield from ((rule, found) for found in self.solve(tied, tied.body, given, manner))

    def earliest(self, relation: Relation, number: int) -> tuple[Rule, Solution]:
        """A rule that gives the row from rows of earlier rounds, so that a proof ends."""
        row, together = self.row(relation, number), self.strata[relation].relations
        with self._before_round(together, self.stamp(relation, number)[0]):
            for beaten_too in (
                (),
                tuple(r for r in together if r.graded or r in self.program.links),
            ):
                for derivation in self.derivations(relation, row, beaten_too):
                    return derivation
        raise AssertionError(f"no rule gives {row} of {relation.name}")

    def _with_head(self, rule: Rule, columns: tuple[int, ...]) -> Rule:
        """The rule, with conditions that tie these columns of its head to `head_variable`s."""
        ties = [
            Test(SAME, Variable(head_variable(c), rule.place), rule.head[c], rule.place)
            for c in columns
        ]
        types = {head_variable(c): rule.relation.types[c] for c in columns}
        return replace(rule, body=(*rule.body, *ties), types=rule.types | types)

    def find(self, relation: Relation, pattern: Pattern, among: int = 1) -> int | None:
        """The number of a row that matches the pattern, in which None matches anything.

        Of the first `among` rows that match, it is the one derived first.
        """
        given = head_values(pattern)
        rule = self._lookups(relation, frozenset(given))
        found = itertools.islice(self.solve(rule, rule.body, given), among)
        return min((number for one in found for number in one.rows.values()), default=None)

    def _lookup(self, relation: Relation, given: frozenset[str]) -> Rule:
        types = {head_variable(c): type_ for c, type_ in enumerate(relation.types)}
        names = (name if name in given else WILDCARD for name in types)
        arguments = tuple(Variable(name, relation.place) for name in names)
        atom = Atom(relation, arguments, relation.place)
        return Rule(relation, (), (atom,), relation.place, types=types)

    def row(self, relation: Relation, number: int) -> Row:
        rows = self._database.table(relation).rows
        words = (
            rows[divmod(number, PAIR_BASE), 0] if is_eqrel(relation) else rows[number]
        ).tolist()
        return tuple(map(self._database.values.value, relation.types, words))

    def stamp(self, relation: Relation, number: int) -> tuple[int, bool]:
        """The round that derived the row, 0 if it is given, and whether it has been beaten."""
        table, given = self._database.table(relation), self._evaluation.given.get(relation)
        if is_eqrel(relation):
            return int(rounds(table.stamps[[*divmod(number, PAIR_BASE)]]).max()), False
        stamp = int(table.stamps[number])
        is_given = given is not None and self._database.table(given).has(table.rows[number])
        return 0 if is_given else max(stamp, ~stamp), stamp < 0

    def depth(self, relation: Relation, number: int) -> tuple[int, bool]:
        """An estimate of the levels in the row's shallowest proof, and whether it is exact."""
        round_, _ = self.stamp(relation, number)
        if round_ == 0:
            return 0, True
        stratum = self.strata[relation]
        if stratum.goes_by_rounds:  # Another way to a row may not be one that the run allowed.
            return round_, True
        lower = {a.relation for rule in stratum.rules for a in joined(rule.body)}
        is_first = self.strata.keys().isdisjoint(lower.difference(stratum.relations))
        return round_, is_first and not stratum.lazy and not self._evaluation.has_changed

    def chain(self, relation: Relation, number: int) -> list[int]:
        """The numbers of the fewest offers, of earlier rounds, that link a pair of an `eqrel`."""
        table = self._database.table
        start, end = table(relation).rows[divmod(number, PAIR_BASE), 0].tolist()
        offers, round_ = self.offers(relation), self.stamp(relation, number)[0]
        earlier = bisect_left(table(offers).stamps, round_, key=rounds)
        neighbours, came_by, reached = self._neighbours(offers), {}, [start]
        for member in reached:
            for other, link in neighbours[member]:
                if link < earlier and start == end:
                    return [link]
                if link < earlier and other != start and other not in came_by:
                    came_by[other] = member, link
                    reached.append(other)
            if end in came_by:
                break
        links = []
        while end != start:
            end, link = came_by[end]
            links.append(link)
        return links[::-1]

    def _list_neighbours(self, offers: Relation) -> Mapping[int, list[tuple[int, int]]]:
        table = self._database.table(offers)
        numbers = np.flatnonzero(table.stamps >= 0)
        links = zip(numbers.tolist(), table.rows[numbers].tolist(), strict=True)
        return by_first(end for n, (a, b) in links for end in ((a, (b, n)), (b, (a, n))))

    @contextmanager
    def _before_round(self, relations: Sequence[Relation], round_: int) -> Iterator[None]:
        """Hide the rows that these relations gained from that round on."""
        tables = [self._database.table(relation) for relation in relations]
        for table in tables:
            table.fields[hashing.END] = bisect_left(table.stamps, round_, key=rounds)
        try:
            yield
        finally:
            for table in tables:
                table.fields[hashing.END] = len(table)
