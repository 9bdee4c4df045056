"""Rebuilding the proof of a row after the run, one step at a time.

The run records nothing but the round in which each row was derived. A rule that gives the row
from rows of earlier rounds must exist, and following such rules down gives a proof with the
fewest steps through each recursion. `shallowest.py` can do better across strata.
"""

import itertools
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import cache

from kosumi.kernel.explain.proof import Proof
from kosumi.kernel.explain.queries import Manner, Queries, Solution
from kosumi.kernel.explain.shallowest import Fact, Way
from kosumi.kernel.logic.check import printing
from kosumi.kernel.logic.check.imports import UNNAMED
from kosumi.kernel.logic.check.printing import show, show_condition, show_fact, show_value
from kosumi.kernel.logic.check.rules import Aggregate, Atom, Condition, Range, Relation, Rule
from kosumi.kernel.logic.check.strata import is_eqrel
from kosumi.kernel.logic.syntax.lexer import PLACEHOLDER
from kosumi.kernel.logic.syntax.tree import Value

_ROWS_OF_AN_AGGREGATE = 1000


def written(values: Mapping[str, Value]) -> dict[str, Value]:
    """The values of the variables that the author named in the rule itself."""
    return {name: value for name, value in values.items() if not re.search("[$@#]", name)}


def fill_sentence(sentence: str, values: Mapping[str, Value]) -> str:
    """Put each variable's value for `{name}`, or as Python formats it for `{name:.0%}`."""

    def fill(found: re.Match[str]) -> str:
        value = values.get(found[1])
        if value is None:
            return found[0]
        if found[2] and not isinstance(value, str):
            return format(value, found[2])
        return show_value(round(value, 3) + 0.0) if isinstance(value, float) else str(value)

    return PLACEHOLDER.sub(fill, sentence)


class Prover:
    """Takes the `ways` that were chosen, and leaves any other fact to the prover `by_rounds`.

    Steps are worked out later, under `guard`.
    """

    def __init__(
        self,
        queries: Queries,
        guard: Callable[[], AbstractContextManager[object]],
        ways: Mapping[Fact, Way] | None = None,
        by_rounds: "Prover | None" = None,
    ) -> None:
        self._program, self._queries, self._guard = queries.program, queries, guard
        self._ways, self._by_rounds = ways or {}, by_rounds
        self.prove = cache(self._prove)

    def _prove(self, relation: Relation, number: int) -> Proof:
        way = self._ways.get((relation, number))
        if self._by_rounds and not way:
            return self._by_rounds.prove(relation, number)
        row = self._queries.row(relation, number)
        if relation.compute:
            if UNNAMED in relation.qualifiers:
                return Proof("test", show_fact(relation.name, row))
            from kosumi.kernel.explain.fuzzy_steps import fuzzy_step  # It is slow to import.

            return fuzzy_step(relation, row)
        round_, is_beaten = self._queries.stamp(relation, number)
        fact = show_fact(relation.name, row)
        if round_ == 0:
            clause = self._program.facts.get(relation, {}).get(row)
            if clause is None:
                return Proof("given", fact)
            place = clause.heads[0].place
            return Proof("given", fact, clause.sentence, place.file, place.line)
        if is_eqrel(relation):
            return self._equivalence(relation, number)
        rule, solution = way.derivation if way else self._queries.earliest(relation, number)
        if self._queries.offers(relation) is not relation:  # It only repeats an offer.
            [(link, link_number)] = solution.rows.items()
            return self.prove(link.relation, link_number)
        bindings = written(solution.values)
        is_axiom = rule.place.file in self._program.axiom_files
        sentence = rule.sentence if is_axiom else fill_sentence(rule.sentence, bindings)
        if is_beaten:
            sentence += " (A greater degree was found later; this one is enough here.)"

        def premises() -> list[Proof]:
            with self._guard():
                return list(self.steps(rule, rule.body, solution))

        kind, place = "axiom" if is_axiom else "rule", rule.place
        return Proof(kind, fact, sentence.strip(), place.file, place.line, bindings, None, premises)

    def _equivalence(self, relation: Relation, number: int) -> Proof:
        queries, place = self._queries, relation.place
        offers, chain = queries.offers(relation), queries.chain(relation, number)
        row, first = queries.row(relation, number), queries.row(offers, chain[0])
        if row == first:
            return self.prove(offers, chain[0])
        how = "holds both ways" if len(chain) == 1 else "is transitive, and holds both ways"
        sentence = f"An equivalence {'links each member to itself' if row[0] == row[1] else how}."

        def links() -> list[Proof]:
            with self._guard():
                return [self.prove(offers, link) for link in chain]

        fact = show_fact(relation.name, row)
        return Proof("rule", fact, sentence, place.file, place.line, _premises=links)

    def steps(self, rule: Rule, body: Sequence[Condition], solution: Solution) -> Iterator[Proof]:
        values = solution.values
        for c in body:
            if isinstance(c, Atom) and not c.negated:
                step = self.prove(c.relation, solution.rows[c])
                # A step that only unpacks a class expression says nothing that its axiom does not.
                unpacks = UNNAMED in c.relation.qualifiers and step.kind == "axiom"
                yield from step.children if unpacks and not step.sentence else [step]
            elif isinstance(c, Atom):
                yield Proof("absent", show_condition(c, values))
            elif isinstance(c, Aggregate):
                yield self._aggregate(rule, c, values)
            elif isinstance(c, Range):
                yield Proof("test", f"{show(c.result, values)} = {show_condition(c, values)}")
            elif not printing.is_plumbing(c) and not printing.names_a_result(c, rule):
                yield Proof("test", show_condition(c, values))

    def _aggregate(self, rule: Rule, aggregate: Aggregate, values: Mapping[str, Value]) -> Proof:
        given = {name: values[name] for name in aggregate.inputs}
        result = values[aggregate.result.name]

        def rows() -> list[Proof]:
            with self._guard():
                manner = Manner(by_assignment=aggregate.by_assignment)
                found = self._queries.solve(rule, aggregate.body, given, manner)
                matches = list(itertools.islice(found, _ROWS_OF_AN_AGGREGATE + 1))
                atoms = [c for c in aggregate.body if isinstance(c, Atom | Aggregate | Range)]
                shown = matches[:_ROWS_OF_AN_AGGREGATE]
                steps = [step for solution in shown for step in self.steps(rule, atoms, solution)]
            if len(matches) > len(shown):
                steps.append(Proof("test", f"… and more: the first {len(shown)} are shown"))
            return list(dict.fromkeys(steps))

        text = f"{show_value(result)} = {show_condition(aggregate, given)}"
        return Proof("aggregate", text, _premises=rows)
