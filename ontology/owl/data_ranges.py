"""Data ranges: datatypes, narrowed by facets or combined, as tests on a value."""

import operator
from collections.abc import Callable, Iterable
from functools import cached_property

from kosumi.base.containers import reachable
from kosumi.ontology.owl.degrees import Degrees
from kosumi.ontology.owl.graph import Graph
from kosumi.ontology.owl.terms import is_literal
from kosumi.ontology.owl.values import (
    DATATYPES,
    ILL_TYPED,
    NUMBER,
    STRING,
    TAGGED,
    Value,
    compared,
    family_of,
    is_of,
    text_of,
)
from kosumi.ontology.owl.xpath import matcher

BOUNDS = {
    "xsd:minInclusive": ">=",
    "xsd:minExclusive": ">",
    "xsd:maxInclusive": "<=",
    "xsd:maxExclusive": "<",
}
_LENGTHS = {"xsd:length": operator.eq, "xsd:minLength": operator.ge, "xsd:maxLength": operator.le}
FACETS = (*BOUNDS, *_LENGTHS, "xsd:pattern", "rdf:langRange")
_COMBINED = ("owl:unionOf", "owl:intersectionOf")
_COMPLEMENT = "owl:datatypeComplementOf"
_Test = Callable[[Value], bool]


class DataRanges:
    """The data ranges of one ontology. `all` has each that it names or defines."""

    def __init__(self, graph: Graph, degrees: Degrees) -> None:
        self._graph, self._degrees = graph, degrees
        self._tests: dict[str, _Test] = {}

    @cached_property
    def all(self) -> dict[str, None]:
        graph = self._graph
        mentioned = dict.fromkeys(o for _, p, o in graph.triples if p != "rdfs:subClassOf")
        found = [o for o in mentioned if o.startswith("xsd:") or o in DATATYPES]
        found += graph.members("rdfs:Datatype", "owl:DataRange")
        found += self._degrees.sets
        found += [s for s, _ in graph.pairs("owl:onDatatype", _COMPLEMENT)]
        found += [s for s, o in graph.pairs("owl:oneOf") if any(map(is_literal, graph.items(o)))]
        known = set(found)
        found += [s for s, o in graph.pairs(*_COMBINED) if known.intersection(graph.items(o))]
        return dict.fromkeys(found)

    def holds(self, data_range: str, value: Value) -> bool:
        return self._test(data_range)(value)

    def holds_of_texts(self, data_range: str, texts: Iterable[str]) -> bool | list[bool]:
        """Whether it holds of each, or one answer where that is the same for all text."""
        if data_range in (STRING, "rdfs:Literal", "rdf:PlainLiteral"):
            return True
        if all(family_of(base) != STRING for base in self.bases(data_range)):
            return False
        return [self.holds(data_range, Value(STRING, text)) for text in texts] or False

    def is_in_bounds(self, fuzzy_datatype: str, value: Value) -> bool:
        """Outside the range that it is defined as, if it has one, its degree is 0."""
        return all(self.holds(part, value) for part in self._parts(fuzzy_datatype))

    def is_known(self, data_range: str) -> bool:
        """Whether its values are known, so that one can be found to lie outside it."""
        graph = self._graph
        parts = reachable([data_range], lambda t: self._parts(t) + graph.objects(t, _COMPLEMENT))
        is_odd = any(map(self.odd_facets, parts)) or not parts.isdisjoint(self._degrees.sets)
        return not is_odd and all(self.bases(part) <= {*DATATYPES} for part in parts)

    def odd_facets(self, data_range: str) -> list[str]:
        """Those of its facets that are not understood."""
        return [
            name
            for name, limit in facets(self._graph, data_range)
            if name not in FACETS
            or (name == "xsd:pattern" and not _pattern(self._graph.values[limit]))
        ]

    def bases(self, data_range: str) -> set[str]:
        """The datatypes that its values come from."""
        graph, found = self._graph, set()
        for term in reachable([data_range], self._parts):
            values = [graph.values[o] for o in self._listed(term) if o in graph.values]
            found |= {"xsd:integer" if is_of(v, "xsd:integer") else v.family for v in values}
            if not values and not self._parts(term):
                base = NUMBER if term in self._degrees.sets else term
                found.add("rdfs:Literal" if graph.one(term, _COMPLEMENT) else base)
        return found

    def _parts(self, term: str) -> list[str]:
        """The ranges that it narrows, combines or is another name for."""
        graph = self._graph
        named = [] if term in DATATYPES else graph.objects(term, "owl:equivalentClass")
        combined = graph.items(graph.one(term, *_COMBINED))
        return [*graph.objects(term, "owl:onDatatype"), *named, *combined]

    def _listed(self, term: str) -> list[str]:
        return self._graph.items(self._graph.one(term, "owl:oneOf"))

    def _test(self, term: str) -> _Test:
        if term not in self._tests:
            self._tests[term] = lambda _: False  # For a range defined by itself.
            self._tests[term] = self._new_test(term)
        return self._tests[term]

    def _new_test(self, term: str) -> _Test:
        graph = self._graph
        if term in (degrees := self._degrees).sets:  # Only its full members are in it outright.
            return lambda v: degrees.membership(term, v) == 1 and self.is_in_bounds(term, v)
        if listed := self._listed(term):
            return {graph.values.get(item) for item in listed}.__contains__
        if other := graph.one(term, _COMPLEMENT):
            excluded, is_known = self._test(other), self.is_known(other)
            return lambda value: is_known and value.family != ILL_TYPED and not excluded(value)
        if choices := [*map(self._test, graph.items(graph.one(term, "owl:unionOf")))]:
            return lambda value: any(test(value) for test in choices)
        tests = [*map(self._test, self._parts(term))]
        tests += [_facet(name, graph.values[limit]) for name, limit in facets(graph, term)]
        if not tests:
            return lambda value: is_of(value, term)
        return lambda value: all(test(value) for test in tests)


def facets(graph: Graph, term: str) -> list[tuple[str, str]]:
    return [
        (name, limit)
        for node in graph.items(graph.one(term, "owl:withRestrictions"))
        for name, limits in graph.about(node).items()
        for limit in limits
        if is_literal(limit)
    ]


def _pattern(limit: Value) -> Callable[[str], bool] | None:
    return matcher(text_of(limit), is_facet=True)


def _facet(name: str, limit: Value) -> _Test:
    """One that is not understood lets nothing through; `profile.py` reports it."""
    if name in BOUNDS:
        return lambda v: compared(BOUNDS[name], v, limit)
    if name in _LENGTHS and isinstance(limit.value, int):
        return lambda v: _LENGTHS[name](
            len(v.value if isinstance(v.value, bytes) else text_of(v)), limit.value
        )
    if name == "xsd:pattern" and (matches := _pattern(limit)):
        return lambda v: matches(text_of(v))
    if name == "rdf:langRange":
        start = f"{text_of(limit).lower()}-".removeprefix("*-")
        return lambda v: v.family == TAGGED and f"{v.value[1]}-".startswith(start)
    return lambda _: False
