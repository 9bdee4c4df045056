"""An ontology's triples, each with the line that stated it. Knows nothing of OWL's meaning."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from kosumi.base.containers import by_first
from kosumi.base.errors import Diagnostic, Place
from kosumi.ontology.owl.terms import TYPE, Triple, is_literal
from kosumi.ontology.owl.values import Value, value_of


@dataclass(eq=False)
class Graph:
    """`files` starts with the one that was asked for, and `prefixes` are the first seen.

    Nothing is added once it has been read.
    """

    triples: dict[Triple, tuple[str, int]] = field(default_factory=dict)
    files: list[str] = field(default_factory=list)
    prefixes: dict[str, str] = field(default_factory=dict)
    warnings: list[Diagnostic] = field(default_factory=list)

    def place(self, triple: Triple) -> Place:
        return Place(*self.triples[triple])

    def about(self, subject: str) -> dict[str, list[str]]:
        """The objects under each predicate."""
        return self._by_subject.get(subject, {})

    def objects(self, subject: str, *predicates: str) -> list[str]:
        return [o for p in predicates for o in self.about(subject).get(p, ())]

    def subjects(self, object_: str, *predicates: str) -> list[str]:
        return [s for s, o in self.pairs(*predicates) if o == object_]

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
    def values(self) -> dict[str, Value]:
        """What each literal stands for."""
        literals = dict.fromkeys(o for _, _, o in self.triples if is_literal(o))
        return {term: value_of(term) for term in literals}

    @cached_property
    def spellings(self) -> dict[Value, str]:
        """The first literal that has each value."""
        return {value: term for term, value in reversed(self.values.items())}

    @cached_property
    def by_value(self) -> dict[Triple, Triple]:
        """The triples with one spelling for each value, as rules see them, and each as written."""
        values, spellings = self.values, self.spellings
        return {
            (s, p, spellings[values[o]] if o in values else o): (s, p, o)
            for s, p, o in self.triples
        }

    @cached_property
    def _by_subject(self) -> dict[str, dict[str, list[str]]]:
        said = by_first((s, (p, o)) for s, p, o in self.triples)
        return {subject: by_first(pairs) for subject, pairs in said.items()}
