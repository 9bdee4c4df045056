"""An ontology's classes, properties and individuals, and the names that rules know them by."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property

from kosumi.base.containers import by_first, nearest_first
from kosumi.base.errors import Place
from kosumi.ontology.owl import terms
from kosumi.ontology.owl.axioms import Axioms
from kosumi.ontology.owl.data_ranges import DataRanges
from kosumi.ontology.owl.degrees import Degrees
from kosumi.ontology.owl.graph import Graph
from kosumi.ontology.owl.names import Names, identifier, is_opaque
from kosumi.ontology.owl.terms import TYPE, Triple, iri_of, is_literal, is_standard, literal_parts
from kosumi.ontology.owl.values import INTEGERS, STRING, family_of

CLASS, INDIVIDUAL = "class", "individual"
OBJECT, DATA, ANNOTATION = "object property", "data property", "annotation property"
_PROPERTY = "property"  # Of a kind that only its use will tell.
_DECLARED = {
    **dict.fromkeys(("owl:Class", "rdfs:Class", "owl:Restriction"), CLASS),
    **{f"owl:{name}Property": _PROPERTY for name in terms.CHARACTERISTICS},
    "rdf:Property": _PROPERTY,
    "owl:ObjectProperty": OBJECT,
    "owl:DatatypeProperty": DATA,
    "owl:AnnotationProperty": ANNOTATION,
    "owl:NamedIndividual": INDIVIDUAL,
    "owl:Thing": INDIVIDUAL,
}
# What a predicate says of its subject and of its object, or of the members of that list.
_USES = {
    **dict.fromkeys(("rdfs:subClassOf", "owl:equivalentClass", "owl:disjointWith"), (CLASS, CLASS)),
    **dict.fromkeys(("owl:intersectionOf", "owl:unionOf", "owl:complementOf"), (CLASS, CLASS)),
    **dict.fromkeys(("owl:someValuesFrom", "owl:allValuesFrom", "owl:onClass"), (CLASS, CLASS)),
    "owl:disjointUnionOf": (CLASS, CLASS),
    **dict.fromkeys(("rdfs:subPropertyOf", "owl:equivalentProperty"), (_PROPERTY, _PROPERTY)),
    **dict.fromkeys(("owl:inverseOf", "owl:propertyChainAxiom"), (_PROPERTY, _PROPERTY)),
    "owl:propertyDisjointWith": (_PROPERTY, _PROPERTY),
    **dict.fromkeys(("rdfs:domain", "rdfs:range"), (_PROPERTY, CLASS)),
    **dict.fromkeys(("owl:onProperty", "owl:hasKey"), (CLASS, _PROPERTY)),
    **dict.fromkeys(("owl:assertionProperty", "swrl:propertyPredicate"), ("", _PROPERTY)),
    "swrl:classPredicate": ("", CLASS),
    "owl:oneOf": (CLASS, INDIVIDUAL),
}
_LISTED = {"owl:AllDisjointClasses": CLASS, "owl:AllDisjointProperties": _PROPERTY}
_USEFUL_ANNOTATIONS = ("rdfs:label", "rdfs:comment", "rdfs:seeAlso")
_DESCRIPTIONS = (
    f"<{terms.OBO_NAMESPACE}IAO_0000115>",
    "rdfs:comment",
    "<http://www.w3.org/2004/02/skos/core#definition>",
)
Named = tuple[str, str]  # "type" and a class, or "triple" and a property.
_NEIGHBOURS = ("rdfs:subPropertyOf", "owl:equivalentProperty")


@dataclass(frozen=True)
class Entity:
    """`name` is the one that rules write. `parents` are those of its stated superclasses,
    superproperties or classes."""

    name: str
    iri: str
    kind: str
    place: Place
    label: str = ""
    comment: str = ""
    parents: tuple[str, ...] = ()


class Entities:
    """`classes`, `properties` and `individuals` have the triple that first names each term."""

    def __init__(self, graph: Graph, languages: list[str] | None = None) -> None:
        self.graph, self.names, self.degrees = graph, Names(graph, languages), Degrees(graph)
        self.ranges, self.axioms = DataRanges(graph, self.degrees), Axioms(graph, self.names)
        self.classes: dict[str, Triple] = {}
        self.properties: dict[str, Triple] = {}
        self.individuals: dict[str, Triple] = {}
        self._kinds: dict[str, str] = {}
        self._homonyms: dict[str, str] = {}
        self.datatype = cache(self._datatype)
        tables = {CLASS: self.classes, INDIVIDUAL: self.individuals}
        for term, kind, triple in self._mentions():
            is_own = term[0] == "<" or term in _USEFUL_ANNOTATIONS
            if is_own and kind and term not in self.ranges.all:
                tables.get(kind, self.properties).setdefault(term, triple)
                if kind in (OBJECT, DATA, ANNOTATION):
                    self._kinds.setdefault(term, kind)

    @cached_property
    def all(self) -> list[Entity]:
        """The classes, then the properties, then the individuals."""
        kinds = [(term, CLASS) for term in self.classes]
        kinds += [(term, self.kind(term)) for term in self.properties]
        kinds += [(term, INDIVIDUAL) for term in self.individuals]
        return [self.entity(term, kind) for term, kind in kinds]

    def entity(self, term: str, kind: str) -> Entity:
        table, above = {
            CLASS: (self.classes, "rdfs:subClassOf"),
            INDIVIDUAL: (self.individuals, TYPE),
        }.get(kind, (self.properties, "rdfs:subPropertyOf"))
        names, how = self.relation_names, "type" if kind in (CLASS, INDIVIDUAL) else "triple"
        return Entity(
            self.symbol(term) if kind == INDIVIDUAL else names[how, term],
            iri_of(term),
            kind,
            self.graph.place(table[term]) if term in table else Place(self.graph.files[0]),
            self.names.label(term),
            self.names.text(term, *_DESCRIPTIONS),
            tuple(
                names[how, o]
                for o in self.graph.objects(term, above)
                if o[0] == "<" and (how, o) in names
            ),
        )

    @cached_property
    def relation_names(self) -> dict[Named, str]:
        """The name that each has in rules and proofs: its local name, or its label where that is
        a serial number. If those are shared, its prefixed name."""
        meanings, found = self.meanings, {}
        for key in self._keys:
            local, _, prefixed = self._spellings(key)
            label = [identifier(self.names.label(key[1]))] * bool(self.names.label(key[1]))
            choices = [*label, local] if is_opaque(key[1]) else [local]
            found[key] = next((n for n in choices if meanings[n] == [key]), prefixed)
        return found

    @cached_property
    def meanings(self) -> dict[str, list[Named]]:
        """What each name in a rule can mean. A label gives way to a local name; an annotation
        property, a standard term or a deprecated one gives way to any other."""
        ranked = []
        for key in self._keys:
            local, labels, prefixed = self._spellings(key)
            term = key[1]
            is_minor = is_standard(term) or (key[0] == "triple" and self.kind(term) == ANNOTATION)
            is_retired = is_minor or "true" in self.graph.one(term, "owl:deprecated")
            ranked += [(prefixed, (0, key)), (local, (1 + is_minor, key))]
            ranked += [(label, (3 + is_retired, key)) for label in labels]
        rivals = by_first(dict.fromkeys(ranked)).items()
        best = {name: [k for rank, k in some if rank == min(some)[0]] for name, some in rivals}
        return {
            name: keys[:1] if self._are_equivalent(keys) else keys for name, keys in best.items()
        }

    def _are_equivalent(self, keys: list[Named]) -> bool:
        """Whether they are stated to be, so that it does not matter which a name means."""
        hows, [(kind, first), *others] = ("owl:equivalentClass", "owl:equivalentProperty"), keys
        equals = (
            (*self.graph.objects(first, *hows), *self.graph.subjects(first, *hows))
            if others
            else ()
        )
        return all(how == kind and term in equals for how, term in others)

    @cached_property
    def _keys(self) -> list[Named]:
        classes = [("type", c) for c in (*self.classes, terms.THING, terms.NOTHING)]
        return classes + [("triple", p) for p in (*self.properties, terms.SAME_AS)]

    def _spellings(self, key: Named) -> tuple[str, list[str], str]:
        """Its local name, its labels in every language, and a name that no other has."""
        how, term = key
        prefix, name = self.names.prefixed(term)
        prefixed = f"{identifier(prefix)}.{identifier(name)}"
        if self._homonyms.setdefault(prefixed, term) != term:  # As `a-b` and `a_b` are.
            prefixed += f"_{self.graph.numbers[term]}"
        if term in self.classes and term in self.properties:
            prefixed += ".class" if how == "type" else ".property"
        return identifier(name), [*map(identifier, self.names.labels(term))], prefixed

    @cached_property
    def namespace(self) -> str:
        """The one that the ontology's IRI or else its empty prefix names, or else its commonest."""
        graph = self.graph
        entities = (*self.classes, *self.properties, *self.individuals)
        used = Counter(terms.split_iri(term)[0] for term in entities if not is_standard(term))
        iris = [iri_of(term) for term in graph.members("owl:Ontology")[:1] if term[0] == "<"]
        named = [iri + mark for iri in iris for mark in ("", "#", "/")]
        choices = (*named, graph.prefixes.get("", ""), *(name for name, _ in used.most_common(1)))
        return next((name for name in choices if name in used), graph.prefixes.get("", ""))

    def symbol(self, term: str) -> str:
        """An individual as rules write it. In a local name, `%20` is the space that data has."""
        if terms.is_blank(term):
            return term
        iri = iri_of(term)
        name = iri.removeprefix(self.namespace)
        return name.replace("%20", " ") if name and name != iri else iri

    def kind(self, property_: str) -> str:
        if property_ in self._kinds or is_standard(property_):
            return self._kinds.get(property_, ANNOTATION)
        return DATA if any(self._hints(property_)) else OBJECT

    def _datatype(self, property_: str) -> str:
        """`xsd:integer` or a primitive datatype, or several with spaces between; nothing for a
        property between individuals."""
        hints = () if self._kinds.get(property_) == OBJECT else self._hints(property_)
        found = next(filter(None, hints), set())
        if found and found <= INTEGERS.keys():
            return "xsd:integer"
        families = {*map(family_of, found)} | found & {"rdfs:Literal", "rdf:PlainLiteral"}
        listed = " ".join(sorted(families, key=lambda name: (name != STRING, name)))
        return listed or (STRING if self._kinds.get(property_) == DATA else "")

    def _hints(self, property_: str) -> Iterator[set[str]]:
        """Datatypes that its values may have, the surest first."""
        graph = self.graph
        for wider in nearest_first([property_], lambda p: graph.objects(p, *_NEIGHBOURS)):
            yield self._bases(graph.objects(wider, "rdfs:range"))
        related = nearest_first([property_], lambda p: graph.subjects(p, *_NEIGHBOURS))
        if self._kinds.get(property_) == ANNOTATION or is_standard(property_):
            yield {STRING for _, o in graph.pairs(*related) if is_literal(o)}
            return
        found = self._bases(o for p in related for o in graph.objects(p, "rdfs:range"))
        values = [o for _, o in graph.pairs(*related)]
        for restriction in (r for p in related for r in graph.subjects(p, "owl:onProperty")):
            values += graph.objects(restriction, "owl:hasValue")
            fillers = ("owl:someValuesFrom", "owl:allValuesFrom", "owl:onDataRange")
            found |= self._bases([graph.one(restriction, *fillers)]) - {"rdfs:Literal"}
        yield found | {literal_parts(value)[1] for value in values if is_literal(value)}

    def _bases(self, terms: Iterable[str]) -> set[str]:
        return {base for t in terms if t in self.ranges.all for base in self.ranges.bases(t)}

    def _mentions(self) -> Iterator[tuple[str, str, Triple]]:
        """Each term with the kind that a triple shows it to be. Declarations come first."""
        graph = self.graph
        yield from ((s, _DECLARED.get(o, ""), (s, TYPE, o)) for s, o in graph.pairs(TYPE))
        headers = {*graph.members("owl:Ontology", "owl:Axiom"), *self.ranges.all}
        for triple in graph.triples:
            s, p, o = triple
            if p == TYPE and not is_standard(o):
                yield from ((s, INDIVIDUAL, triple), (o, CLASS, triple))
            elif p in _USES or p == "owl:members":
                listed = _LISTED.get(graph.one(s, TYPE), INDIVIDUAL)
                of_subject, of_object = _USES.get(p, ("", listed))
                yield s, of_subject, triple
                yield from ((item, of_object, triple) for item in graph.items(o) or [o])
            elif not is_standard(p) or p in _USEFUL_ANNOTATIONS:
                is_of_schema = s in self.classes or s in self.properties or s in headers
                is_note = is_of_schema or is_standard(p)
                yield p, ANNOTATION if is_note else _PROPERTY, triple
                if not is_note and self._kinds.get(p) != ANNOTATION:
                    yield from ((s, INDIVIDUAL, triple), (o, INDIVIDUAL, triple))
