"""The files of `rulesets/owl/`, and the facts that they are given."""

import itertools
import operator
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

from kosumi.base.knowledge import RULESETS
from kosumi.kernel.inspect.parsing import parse, tree
from kosumi.ontology.owl.entities import Entities
from kosumi.ontology.owl.rules.horn import Computed, Goal, Horn, Row

FOLDER = RULESETS / "owl"
_TESTS = {"!=": Computed("!=", operator.ne), "<": Computed("<", operator.lt)}
_FOR_IMPORTS = ("structure.dl", "schema.dl", "individuals.dl", "contradictions.dl")


class OwlRules(NamedTuple):
    """`things` has each relation's columns of type Thing, which hold individuals and values."""

    rules: list[Horn]
    things: dict[str, tuple[int, ...]]


@cache
def ruleset() -> OwlRules:
    """The part that imports use. Its README says what it may be written with."""
    found = OwlRules([], {})
    for name in _FOR_IMPORTS:
        for statement in parse((FOLDER / name).read_text("utf-8"), name):
            if isinstance(statement, tree.Clause):
                found.rules.extend(_rules(statement))
            elif isinstance(statement, tree.Declaration):
                things = [i for i, (_, t) in enumerate(statement.columns) if t.name == "Thing"]
                found.things.update({name.name: (*things,) for name in statement.names})
    return found


def range_facts(entities: Entities) -> dict[str, list[Row]]:
    """What the rules are told of data ranges and of cardinalities."""
    graph, ranges = entities.graph, entities.ranges
    counts = [(graph.respelt.get(term, term), value.value) for term, value in graph.typed.items()]
    return {
        "cardinality": [(term, n) for term, n in counts if type(n) is int and n in (0, 1)],
        "data_range": [(term,) for term in ranges.all],
        "known_range": [(term,) for term in ranges.all if ranges.is_known(term)],
    }


def _rules(clause: tree.Clause) -> Iterator[Horn]:
    """One for each head and each alternative of the body."""
    blanks = itertools.count()

    def atom(call: tree.Call, negated: bool = False) -> Goal:
        return Goal(_TESTS.get(call.name, call.name), (*map(term, call.arguments),), negated)

    def term(written: tree.Term) -> object:
        if isinstance(written, tree.Variable):
            return f"?{written.name}{next(blanks) if tree.is_wildcard(written) else ''}"
        assert isinstance(written, tree.Constant)
        return written.value

    def alternatives(body: tree.Term, negated: bool = False) -> Iterable[tuple[Goal, ...]]:
        assert isinstance(body, tree.Call)
        if body.name == tree.NOT:
            return alternatives(body.arguments[0], True)
        if body.name == tree.OR:
            return itertools.chain(*map(alternatives, body.arguments))
        if body.name == tree.AND:
            choices = itertools.product(*map(alternatives, body.arguments))
            return (sum(parts, ()) for parts in choices)
        return [(atom(body, negated),)]

    for body in alternatives(clause.body) if clause.body else [()]:
        equal = {part.arguments[0]: part.arguments[1] for part in body if part.relation == "="}
        rest = tuple(part.put(equal) for part in body if part.relation != "=")
        yield from (Horn(atom(head).put(equal), rest) for head in clause.heads)
