"""Asking a finished run for the ways in which some conditions hold."""

import itertools
import math
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from kosumi.base.containers import by_first
from kosumi.base.errors import KosumiError
from kosumi.kernel.logic.check.imports import UNNAMED, Imported, individual_columns
from kosumi.kernel.logic.check.rules import (
    SAME,
    Aggregate,
    Atom,
    Condition,
    Relation,
    Row,
    Rule,
    Test,
    joined,
)
from kosumi.kernel.logic.check.strata import is_eqrel
from kosumi.kernel.logic.syntax.tree import (
    NUMBER,
    WILDCARD,
    Constant,
    Term,
    Value,
    Variable,
)
from kosumi.kernel.logic.vm import hashing
from kosumi.kernel.logic.vm.codegen import Query, compile_query
from kosumi.kernel.logic.vm.evaluation import Evaluation
from kosumi.kernel.logic.vm.machine import Machine
from kosumi.kernel.logic.vm.pair_atoms import PAIR_BASE
from kosumi.kernel.logic.vm.tables import rounds

Pattern = Sequence[Value | None]


class BodyMatch(NamedTuple):
    values: dict[str, Value]
    rows: dict[Atom, int]


class Manner(NamedTuple):
    """How to match. With `derived_only`, a joined atom of a lazy relation asks for no more rows."""

    beaten_too: tuple[Relation, ...] = ()
    by_assignment: bool = False
    derived_only: bool = False


_PLAINLY = Manner()
_ROWS = "$rows"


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
        self.imports = {
            relation: one
            for one in self.program.imports
            for relation in one.relations
            if one.wording and UNNAMED not in relation.qualifiers
        }
        self._prepared = cache(self._prepare)
        self.with_head = cache(self._with_head)
        self._lookups = cache(self._lookup)
        self._neighbours = cache(self._list_neighbours)
        self._counting, self.reaching = cache(self._as_count), cache(self._reaching)
        self.rules = cache(self._rules)

    def _rules(self, relation: Relation) -> list[Rule]:
        stratum = self.strata.get(relation)
        own = (rule for rule in stratum.rules if rule.relation is relation) if stratum else ()
        return [rule for rule in own if not rule.subsumes]

    def offers(self, relation: Relation) -> Relation:
        """The relation that takes this one's facts and rules."""
        return self.program.links.get(relation, relation)

    def individuals(self, imported: Imported) -> set[str]:
        """The symbols that stand for an individual in some row of the import's relations."""
        words = [
            self._database.table(relation).live_rows()[:, column]
            for relation in (r for r in imported.relations if not r.compute)
            for column in individual_columns(relation)
        ]
        return {*self._database.values.symbols.texts(np.unique(np.concatenate(words)))}

    def is_lazy(self, relation: Relation) -> bool:
        return relation in self.strata and self.strata[relation].lazy

    def solve(
        self,
        rule: Rule,
        body: tuple[Condition, ...],
        given: Mapping[str, Value],
        manner: Manner = _PLAINLY,
        patience: float = math.inf,
        iteration: int = 0,
    ) -> Iterator[BodyMatch]:
        """Take all that is wanted from one call before making the next with the same conditions."""
        query, machine = self._prepared(rule, body, frozenset(given), manner)
        for name, value in given.items():
            word = self._database.values.word(rule.types[name], value)
            machine.registers[query.variables[name]] = word
        machine.registers[query.iteration] = iteration
        self._database.start_budget()
        for _ in machine.run(patience):
            rows = {atom: machine.registers[register] for atom, register in query.rows.items()}
            yield BodyMatch(machine.read(query.variables, rule.types), rows)

    def _prepare(
        self, rule: Rule, body: tuple[Condition, ...], given: frozenset[str], manner: Manner
    ) -> tuple[Query, Machine]:
        unasked = joined(body) if manner.derived_only else []
        advice = self._evaluation.advice(lambda atom: atom not in unasked)
        query = compile_query(rule, body, given, advice, manner.beaten_too, manner.by_assignment)
        return query, self._evaluation.query_machine(query.unit)

    def derivations(
        self,
        relation: Relation,
        row: Row,
        beaten_too: tuple[Relation, ...] = (),
        iteration: int = 0,
    ) -> Iterator[tuple[Rule, BodyMatch]]:
        """Each way in which a rule gives this row, which the run has derived."""
        given, manner = head_values(row), Manner(beaten_too, derived_only=True)
        for rule in self.rules(relation):
            tied = self.with_head(rule, tuple(range(len(row))))
            for found in self.solve(tied, tied.body, given, manner, iteration=iteration):
                yield rule, found

    def given_by_rules(self, relation: Relation, pattern: Pattern) -> Iterator[Row]:
        """The rows that match and that a rule gives, whether or not the relation holds them."""
        for rule in self.rules(relation):
            with suppress(KosumiError):  # Only the values asked about bring it on.
                yield from self.given_by(rule, pattern)

    def given_by(self, rule: Rule, pattern: Pattern) -> Iterator[Row]:
        tied = self.with_head(rule, columns := tuple(range(len(pattern))))
        for found in self.solve(tied, tied.body, head_values(pattern)):
            yield tuple(found.values[head_variable(column)] for column in columns)

    def earliest(self, relation: Relation, number: int) -> tuple[Rule, BodyMatch]:
        """A rule that gives the row from rows of earlier rounds, so that a proof ends."""
        if is_eqrel(relation) or relation.lattice_columns:
            return self._from_offers(relation, number)
        row, stratum = self.row(relation, number), self.strata[relation]
        round_, _ = self.stamp(relation, number)
        hiding = tuple(r for r in stratum.relations if r.graded or r in self.program.links)
        iterations = range(round_ - 1, -1, -1) if stratum.counts_iterations else [0]
        with self._before_round(stratum.relations, round_):
            for iteration in iterations:
                for beaten_too in ((), hiding):
                    for derivation in self.derivations(relation, row, beaten_too, iteration):
                        return derivation
        raise AssertionError(f"no rule gives {row} of {relation.name}")

    def _from_offers(self, relation: Relation, number: int) -> tuple[Rule, BodyMatch]:
        """A rule with an atom for each of the offers that together make the row."""
        offers, place = self.offers(relation), relation.place

        def terms(row: Row) -> tuple[Term, ...]:
            return tuple(Constant(*pair, place) for pair in zip(row, offers.types, strict=True))

        numbers = (self._chain if is_eqrel(relation) else self._offered_before)(relation, number)
        rows = {Atom(offers, terms(self.row(offers, n)), place): n for n in numbers}
        return Rule(relation, terms(self.row(relation, number)), (*rows,), place), BodyMatch(
            {}, rows
        )

    def _with_head(self, rule: Rule, columns: tuple[int, ...]) -> Rule:
        """The rule, with conditions that tie these columns of its head to `head_variable`s."""
        ties = [
            Test(SAME, Variable(head_variable(c), rule.place), rule.head[c], rule.place)
            for c in columns
        ]
        types = {head_variable(c): rule.relation.types[c] for c in columns}
        return replace(rule, body=(*rule.body, *ties), types=rule.types | types)

    def count(self, rule: Rule, aggregate: Aggregate, given: Mapping[str, Value]) -> int:
        """The number of matches that go into the aggregate."""
        counting = self._counting(rule, aggregate)
        return int(next(self.solve(counting, counting.body, given)).values[_ROWS])

    def _as_count(self, rule: Rule, aggregate: Aggregate) -> Rule:
        rows = Variable(_ROWS, aggregate.place)
        count = replace(aggregate, result=rows, name="count", target=None, parameters=())
        return replace(rule, body=(count,), types=rule.types | {_ROWS: NUMBER})

    def _reaching(self, aggregate: Aggregate) -> Test:
        """The condition that a match has the aggregate's result as its target."""
        assert aggregate.target
        return Test(SAME, aggregate.result, aggregate.target, aggregate.place)

    def rows_if_unique(self, relation: Relation, column: int) -> int:
        """The relation's size if no value seems to stand twice in the column, and else 0."""
        is_unique = not self.is_lazy(relation) and self._database.fanout(relation, (column,)) == 1
        return int(self._database.fanout(relation, ())) * is_unique

    def _offered_before(self, relation: Relation, number: int) -> list[int]:
        """The numbers of the offers that were joined to make a row of a lattice."""
        offers, key = self.offers(relation), self.row(relation, number)[: relation.key_width]
        with self._before_round([offers], self.stamp(relation, number)[0]):
            return sorted(self._matching(offers, key))

    def find(self, relation: Relation, pattern: Pattern, among: int = 1) -> int | None:
        """The number of a row that matches the pattern, in which None matches anything.

        Of the first `among` rows that match, it is the one derived first.
        """
        return min(itertools.islice(self._matching(relation, pattern), among), default=None)

    def rows(self, relation: Relation, pattern: Pattern) -> list[Row]:
        return [self.row(relation, number) for number in self._matching(relation, pattern)]

    def _matching(self, relation: Relation, pattern: Pattern) -> Iterator[int]:
        given = head_values(pattern)
        rule = self._lookups(relation, frozenset(given))
        return (n for found in self.solve(rule, rule.body, given) for n in found.rows.values())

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
        is_breadth_first = not stratum.lazy and stratum not in self._evaluation.reordered
        return round_, is_first and is_breadth_first and not self._evaluation.has_changed

    def _chain(self, relation: Relation, number: int) -> list[int]:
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
