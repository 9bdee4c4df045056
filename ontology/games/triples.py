"""An ontology and its stored games as one graph, of which only parts are ever worked out."""

from collections.abc import Iterator, Set
from functools import cache
from typing import Any

from kosumi.base.containers import by_first
from kosumi.ontology.games.narrowing import Node
from kosumi.ontology.games.view import StoreView
from kosumi.ontology.owl.degrees import decimal
from kosumi.ontology.owl.patterns import WITHIN
from kosumi.ontology.owl.rules.graded import is_graded
from kosumi.ontology.owl.rules.horn import Row
from kosumi.ontology.owl.rules.solver import Among
from kosumi.ontology.owl.rules.specialise import CONTRADICTION, Key, Specialised, key_term
from kosumi.ontology.owl.terms import TYPE, n_triples
from kosumi.ontology.owl.values import Value, term_of

_HIERARCHIES = {
    "subclass": ("rdfs:subClassOf", "owl:equivalentClass"),
    "subproperty": ("rdfs:subPropertyOf", "owl:equivalentProperty"),
}
# The predicates that a pattern may have, and its classes if it is known which. None is any.
Choice = tuple[frozenset[str] | None, frozenset[Any] | None]
_Question = tuple[Node, int, Among]


class Triples:
    """Its relations are `Choice`s, and its rows are triples."""

    def __init__(self, specialised: Specialised, view: StoreView) -> None:
        self._specialised, self._view = specialised, view
        graph = specialised.entities.graph
        self._spellings: dict[Row, list[str]] = by_first(
            ((s, p, graph.values.get(o, o)), o)
            for s, p, o in graph.triples
            if (s, p, o) not in specialised.entities.degrees.weights
        )
        self._of_schema, self._nodes = cache(self._schema_rows), cache(self._matching_nodes)

    def ask(self, relation: Choice, column: int, among: Among) -> list[Row]:
        among = None if column == 1 else among
        rows = [r for r in self._of_schema(relation[0]) if among is None or r[column] in among]
        for node, at, wanted in self._ways(relation, column, among):
            key, found = node[0], self._view.ask(node, at, wanted)
            if is_graded(key):  # A class with degrees is also a property, that gives them.
                greatest = {x: d for x, d in sorted(found, key=lambda row: row[1].value)}  # noqa: C416
                rows += [(x, key[1], decimal(degree.value)) for x, degree in greatest.items()]
            elif key[0] == "type":
                rows += [(x, TYPE, key[1]) for (x,) in found]
            else:
                predicate = key_term(key)
                rows += [(x, predicate, y) for x, y in found]
        return rows if among is None else [row for row in rows if row[column] in among]

    def estimate(self, relation: Choice, column: int, among: Among) -> float:
        ways = self._ways(relation, column, None if column == 1 else among)
        return sum(self._view.estimate(*question) for question in ways)

    def values(self, predicate: str) -> set[Any] | None:
        """Every object of a property, if they are quickly listed."""
        if not self._specialised.is_data(key := ("triple", predicate)):
            return None
        found = self._view.values(self._view.program.nodes(key))
        stated = {row[2] for row in self._of_schema(frozenset([predicate]))}
        return None if found is None else found | stated

    def lines(self, rows: Set[Row]) -> Iterator[str]:
        """As N-Triples. What the ontology states keeps its spelling."""
        written = cache(lambda x: term_of(x) if isinstance(x, Value) else n_triples(x))
        for row in rows:
            s, p, o = row
            if p != WITHIN and p[0] != "_":
                for spelt in self._spellings.get(row) or [o]:
                    yield f"{s if s[0] == '<' else written(s)} {written(p)} {written(spelt)} .\n"

    def _ways(self, relation: Choice, column: int, among: Among) -> Iterator[_Question]:
        """What to ask of the view, whose rows have no predicate, and for a class no object."""
        for node in self._nodes(relation):
            if among is None or column == 0:
                yield node, 0, among
            elif is_graded(node[0]):
                yield node, 0, None
            elif node[0][0] != "type":
                yield node, 1, among
            elif node[0][1] in among:
                yield node, 0, None

    def _matching_nodes(self, relation: Choice) -> list[Node]:
        predicates, classes = relation

        def matches(key: Key) -> bool:
            if key == CONTRADICTION and classes != frozenset(key[1:]):  # It reads too much.
                return False
            if is_graded(key):
                return key[0] == "type" and key[1] in (predicates or ())
            if key[0] == "type" and classes is not None and key[1] not in classes:
                return False
            predicate = TYPE if key[0] == "type" else key_term(key)
            return predicates is None or predicate in predicates

        keys = filter(matches, self._specialised.named)
        return [node for key in keys for node in self._view.program.nodes(key)]

    def _schema_rows(self, predicates: frozenset[str] | None) -> list[Row]:
        """What is stated, and the hierarchies."""
        rows = list(self._spellings)
        schema = {name: dict.fromkeys(self._specialised.schema.ask(name)) for name in _HIERARCHIES}
        for name, (below, equal) in _HIERARCHIES.items():
            rows += [(a, below, b) for a, b in schema[name]]
            rows += [(a, equal, b) for a, b in schema[name] if (b, a) in schema[name]]
        if predicates and WITHIN in predicates:
            classes = {*self._specialised.entities.classes, *(o for _, p, o in rows if p == TYPE)}
            rows += [(a, WITHIN, b) for a, b in schema["subclass"]]
            rows += [(a, WITHIN, a) for a in classes]
        return [row for row in rows if predicates is None or row[1] in predicates]
