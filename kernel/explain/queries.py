"""Asking a finished run for the ways in which some conditions hold."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from kosumi.kernel.logic import hashing
from kosumi.kernel.logic.codegen import Query, compile_query
from kosumi.kernel.logic.database import Database, Machine
from kosumi.kernel.logic.rules import SAME, Condition, Match, Relation, Row, Rule, Test
from kosumi.kernel.logic.syntax import WILDCARD, Value, Variable

Pattern = Sequence[Value | None]


class Solution(NamedTuple):
    values: dict[str, Value]
    rows: dict[Match, int]


def head_variable(column: int) -> str:
    return f"@{column}"


class Queries:
    """Not for several threads at once."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._prepared = cache(self._prepare)
        self.with_head = cache(self._with_head)
        self._lookups = cache(self._lookup)

    def solve(
        self,
        rule: Rule,
        body: tuple[Condition, ...],
        given: Mapping[str, Value],
        beaten_too: tuple[Relation, ...] = (),
        by_assignment: bool = False,
    ) -> Iterator[Solution]:
        """Take all that is wanted from one call before making the next with the same conditions."""
        query, machine = self._prepared(rule, body, frozenset(given), beaten_too, by_assignment)
        for name, value in given.items():
            word = self._database.values.word(rule.types[name], value)
            machine.registers[query.variables[name]] = word
        self._database.start_clock()
        for _ in machine.run():
            rows = {atom: int(machine.registers[register]) for atom, register in query.rows.items()}
            yield Solution(machine.read(query.variables, rule.types), rows)

    def _prepare(
        self,
        rule: Rule,
        body: tuple[Condition, ...],
        given: frozenset[str],
        beaten_too: tuple[Relation, ...],
        by_assignment: bool,
    ) -> tuple[Query, Machine]:
        query = compile_query(rule, body, given, self._database.fanout, beaten_too, by_assignment)
        return query, Machine(query.unit, self._database, ask_at_once=True)

    def _with_head(self, rule: Rule, columns: tuple[int, ...]) -> Rule:
        """The rule, with conditions that tie these columns of its head to `head_variable`s."""
        ties = [
            Test(SAME, Variable(head_variable(c), rule.place), rule.head[c], rule.place)
            for c in columns
        ]
        types = {head_variable(c): rule.relation.types[c] for c in columns}
        return replace(rule, body=(*rule.body, *ties), types=rule.types | types)

    def find(self, relation: Relation, pattern: Pattern) -> int | None:
        """The number of a row that matches the pattern, in which None matches anything."""
        given = {head_variable(c): value for c, value in enumerate(pattern) if value is not None}
        rule = self._lookups(relation, frozenset(given))
        found = next(self.solve(rule, rule.body, given), None)
        return None if found is None else next(iter(found.rows.values()))

    def _lookup(self, relation: Relation, given: frozenset[str]) -> Rule:
        types = {head_variable(c): type_ for c, type_ in enumerate(relation.types)}
        arguments = [
            Variable(name if name in given else WILDCARD, relation.place) for name in types
        ]
        atom = Match(relation, tuple(arguments), relation.place)
        return Rule(relation, (), (atom,), relation.place, types=types)

    def row(self, relation: Relation, number: int) -> Row:
        words = self._database.table(relation).rows[number].tolist()
        return tuple(map(self._database.values.value, relation.types, words))

    def stamp(self, relation: Relation, number: int) -> tuple[int, bool]:
        """The round that derived the row, and whether a greater degree has since beaten it."""
        stamp = int(self._database.table(relation).stamps[number])
        return max(stamp, ~stamp), stamp < 0

    @contextmanager
    def before_round(self, relations: Sequence[Relation], round_: int) -> Iterator[None]:
        """Hide the rows that these relations gained from that round on."""
        tables = [self._database.table(relation) for relation in relations]
        for table in tables:
            table.fields[hashing.END] = bisect_left(table.stamps, round_, key=lambda s: max(s, ~s))
        try:
            yield
        finally:
            for table in tables:
                table.fields[hashing.END] = len(table)
