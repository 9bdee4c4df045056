"""An ontology's triples, each with the line that stated it. Knows little of OWL's meaning."""

from array import array
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import compress
from operator import itemgetter, or_

from kosumi.base.containers import by_first
from kosumi.base.errors import Diagnostic, Place
from kosumi.base.limits import DEFAULT_LIMITS, Limits
from kosumi.ontology.owl.terms import TYPE, Triple, is_plain
from kosumi.ontology.owl.values import STRING, Value, term_of, value_of

# Standard terms that say something of an individual, and nothing of the schema.
_OF_INDIVIDUALS = {"owl:NamedIndividual", "owl:Thing", "owl:sameAs", "owl:differentFrom"}
_OF_INDIVIDUALS |= {"rdfs:label", "rdfs:comment", "rdfs:seeAlso"}


class Graph:
    """`rows` has three numbers for each triple, which are places in `terms`. All else is worked out
    on first use, so that millions of assertions can reach the kernel as numbers.

    `files` starts with the one that was asked for, and `prefixes` are the first seen. Nothing is
    added once it has been read.
    """

    def __init__(self, limits: Limits = DEFAULT_LIMITS) -> None:
        self.limits = limits
        self.terms: list[str] = []
        self.numbers: dict[str, int] = {}
        self.rows = array("i")
        self.files: list[str] = []
        self.prefixes: dict[str, str] = {}
        self.warnings: list[Diagnostic] = []
        self._places: list[tuple[int, Callable[[int], Place]]] = []

    @staticmethod
    def of(triples: Iterable[Triple], place: Place, others: "Graph | None" = None) -> "Graph":
        """These triples, which all stand at one place, after the `others`."""
        graph = others._part() if others else Graph()
        if others:
            graph.add(others.terms, others.rows, others.place_of_row)
        terms = [term for triple in triples for term in triple]
        graph.add(terms, range(len(terms)), lambda _: place)
        return graph

    def _part(self) -> "Graph":
        """An empty graph of the same files."""
        part = Graph(self.limits)
        part.files, part.prefixes, part.warnings = self.files, self.prefixes, self.warnings
        return part

    def add(self, terms: Sequence[str], rows: Iterable[int], place: Callable[[int], Place]) -> None:
        """`rows` are places in these `terms`, and `place` tells where the nth triple stands."""
        known = self.numbers
        numbers = [known.setdefault(term, len(known)) for term in terms]
        self.terms = [*known]
        self._places.append((len(self.rows) // 3, place))
        self.rows.extend(map(numbers.__getitem__, rows))

    def __iter__(self) -> Iterator[Triple]:
        terms = map(self.terms.__getitem__, self.rows)
        return zip(terms, terms, terms, strict=True)

    @cached_property
    def triples(self) -> dict[Triple, int]:
        """Each once, with the number of its first row."""
        found: dict[Triple, int] = {}
        for row, triple in enumerate(self):
            found.setdefault(triple, row)
        return found

    def place(self, triple: Triple) -> Place:
        return self.place_of_row(self.triples[triple])

    def place_of_row(self, row: int) -> Place:
        start, place = self._places[bisect_right(self._places, row, key=itemgetter(0)) - 1]
        return place(row - start)

    @cached_property
    def schema(self) -> "Graph":
        """The axioms, and all that is said of the terms in them. Of the other assertions, which may
        be millions, it has only one for each class and property."""
        terms, rows, type_ = self.terms, self.rows, self.numbers.get(TYPE)
        subjects, predicates, objects = (rows[i::3] for i in range(3))
        # What an assertion is about: its class, or else its property.
        topics = [o if p == type_ else p for p, o in zip(predicates, objects, strict=True)]
        one_of_each = dict(zip(topics, range(len(topics)), strict=True))
        of_axioms = {t for t in one_of_each if terms[t][0] != "<"}
        of_axioms -= {self.numbers.get(term) for term in _OF_INDIVIDUALS}
        is_axiom = [*map(of_axioms.__contains__, topics)]
        used = {*compress(subjects, is_axiom), *compress(objects, is_axiom), *one_of_each}
        is_kept = map(or_, is_axiom, map(used.__contains__, subjects))
        kept = sorted({*compress(range(len(topics)), is_kept), *one_of_each.values()})
        if len(kept) == len(topics):
            return self
        part, numbers = self._part(), [n for row in kept for n in rows[3 * row : 3 * row + 3]]
        places = {number: i for i, number in enumerate(dict.fromkeys(numbers))}
        renumbered = map(places.__getitem__, numbers)
        part.add([terms[n] for n in places], renumbered, lambda i: self.place_of_row(kept[i]))
        part.respelt = {term: seen for term, seen in self.respelt.items() if term in part.numbers}
        return part

    def about(self, subject: str) -> dict[str, list[str]]:
        """The objects under each predicate."""
        return self._by_subject.get(subject, {})

    def objects(self, subject: str, *predicates: str) -> list[str]:
        return [o for p in predicates for o in self.about(subject).get(p, ())]

    def subjects(self, object_: str, *predicates: str) -> list[str]:
        return [s for p in predicates for s in self._by_object.get((p, object_), ())]

    def one(self, subject: str, *predicates: str) -> str:
        """The first object under any of them, or nothing."""
        about = self.about(subject)
        return next((about[p][0] for p in predicates if p in about), "")

    def pairs(self, *predicates: str) -> Iterator[tuple[str, str]]:
        return (pair for p in predicates for pair in self.by_predicate.get(p, ()))

    def members(self, *classes: str) -> list[str]:
        """Those stated to be of one of the classes."""
        return [*dict.fromkeys(s for s, o in self.pairs(TYPE) if o in classes)]

    def items(self, cell: str) -> list[str]:
        """A list's members, as far as it is well formed."""
        found: dict[str, str] = {}
        while cell not in found and (first := self.one(cell, "rdf:first")):
            found[cell] = first
            cell = self.one(cell, "rdf:rest")
        return [*found.values()]

    @cached_property
    def by_predicate(self) -> dict[str, list[tuple[str, str]]]:
        return by_first((p, (s, o)) for s, p, o in self.triples)

    @cached_property
    def literals(self) -> list[str]:
        return [term for term in self.terms if term[0] == '"']

    @cached_property
    def typed(self) -> dict[str, Value]:
        """What each literal stands for, but for plain text."""
        return {term: value_of(term) for term in self.literals if not is_plain(term)}

    @cached_property
    def values(self) -> dict[str, Value]:
        """What each literal stands for."""
        typed = self.typed
        found = {term: typed.get(term) or Value(STRING, term[1:-1]) for term in self.literals}
        return found | {self.respelt[term]: typed[term] for term in typed if term in self.respelt}

    @cached_property
    def respelt(self) -> dict[str, str]:
        """Rules see one spelling of each value: the first, or for text the plain one. This has it
        for each literal that is spelt otherwise."""
        typed = self.typed.items()
        first = {v: term_of(v) if v.family == STRING else term for term, v in reversed(typed)}
        return {term: first[value] for term, value in typed if first[value] != term}

    @cached_property
    def by_value(self) -> dict[Triple, Triple]:
        """The triples as rules see them, and each as written."""
        respelt = self.respelt
        return {(s, p, respelt.get(o, o)): (s, p, o) for s, p, o in self.triples}

    @cached_property
    def _by_subject(self) -> dict[str, dict[str, list[str]]]:
        found: dict[str, dict[str, list[str]]] = {}
        for s, p, o in self.triples:
            found.setdefault(s, {}).setdefault(p, []).append(o)
        return found

    @cached_property
    def _by_object(self) -> dict[tuple[str, str], list[str]]:
        return by_first(((p, o), s) for s, p, o in self.triples)
