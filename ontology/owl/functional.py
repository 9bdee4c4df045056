"""A graph as axioms in OWL's functional syntax, from which py-horned-owl writes OWL's others.

That library reads RDF too, but passes over some axioms, such as a list of disjoint classes.
"""

from collections.abc import Iterator

from kosumi.base.containers import by_first
from kosumi.ontology.owl.axioms import CARDINALITIES, swrl_arguments
from kosumi.ontology.owl.data_ranges import facets
from kosumi.ontology.owl.degrees import ANNOTATED, annotated_triples
from kosumi.ontology.owl.entities import ANNOTATION, DATA, Entities
from kosumi.ontology.owl.terms import (
    CHARACTERISTICS,
    NOTHING,
    THING,
    TYPE,
    Triple,
    is_blank,
    is_literal,
    is_standard,
    literal_parts,
    n_triples,
)

# Each axiom's name, where {} is Object, Data or Annotation, as its first property is.
_PAIRS = {
    "rdfs:subClassOf": "SubClassOf",
    "owl:equivalentClass": "EquivalentClasses",
    "owl:disjointWith": "DisjointClasses",
    "rdfs:subPropertyOf": "Sub{}PropertyOf",
    "owl:equivalentProperty": "Equivalent{}Properties",
    "owl:propertyDisjointWith": "Disjoint{}Properties",
    "owl:inverseOf": "InverseObjectProperties",
    "rdfs:domain": "{}PropertyDomain",
    "rdfs:range": "{}PropertyRange",
    "owl:sameAs": "SameIndividual",
    "owl:differentFrom": "DifferentIndividuals",
}
_GROUPS = {
    "owl:AllDisjointClasses": "DisjointClasses",
    "owl:AllDisjointProperties": "Disjoint{}Properties",
    "owl:AllDifferent": "DifferentIndividuals",
}
_SETS = ("owl:intersectionOf", "owl:unionOf", "owl:oneOf", "owl:complementOf")
_SETS_OF_VALUES = (*_SETS[:3], "owl:datatypeComplementOf", "owl:onDatatype")
_FILLERS = ("owl:someValuesFrom", "owl:allValuesFrom", "owl:hasValue")
_OF_NO_INDIVIDUAL = ("rdf:first", "owl:members", "owl:distinctMembers", "owl:sourceIndividual")
_NOTES = ("rdfs:isDefinedBy", "owl:deprecated", "owl:versionInfo", "owl:priorVersion")
_Axiom = tuple[str, list[str]]


class FunctionalSyntax:
    """`text` is the document, and `lost` are the triples that are part of no axiom of OWL 2."""

    def __init__(self, entities: Entities) -> None:
        self._entities, graph = entities, entities.graph
        self._graph, self._ontologies = graph, graph.members("owl:Ontology")
        self.lost: list[Triple] = []
        nodes = (node for node, _ in graph.pairs(ANNOTATED[0]))
        notes = by_first((t, self._notes(n)) for n in nodes for t in annotated_triples(graph, n))
        first = "".join(self._ontologies[:1])
        lines = [
            f"Ontology({first * (first[:1] == '<')}",
            *self._notes(first),
            *self._declarations(),
        ]
        for triple in filter(self._is_axiom, graph.triples):
            try:
                name, parts = self._axiom(*triple)
                lines += (f"{name}({' '.join(some + parts)})" for some in notes.get(triple, [[]]))
            except (LookupError, RecursionError):
                self.lost.append(triple)
        self.text = "\n".join([*lines, ")\n"])

    def _declarations(self) -> Iterator[str]:
        entities = self._entities
        kinds = [("Class", c) for c in entities.classes]
        kinds += [(f"{self._kind(p)}Property", p) for p in entities.properties]
        kinds += [("NamedIndividual", x) for x in entities.individuals]
        kinds += [("Datatype", d) for d in entities.ranges.all]
        # Protégé's reader of Manchester syntax wants the standard terms declared too.
        kinds += [("AnnotationProperty", p) for p in _NOTES if p in self._graph.by_predicate]
        kinds += [("Class", c) for c in (THING, NOTHING)]
        named = dict.fromkeys((kind, n_triples(term)) for kind, term in kinds if not is_blank(term))
        return (f"Declaration({kind}({term}))" for kind, term in named)

    def _is_axiom(self, triple: Triple) -> bool:
        (s, p, o), graph = triple, self._graph
        if s in self._ontologies or self._entities.axioms.is_part(triple):
            return False
        if p == TYPE and is_standard(o):
            return o.removeprefix("owl:").removesuffix("Property") in {
                *CHARACTERISTICS,
                "Thing",
                "Nothing",
            }
        if p in (*_OF_NO_INDIVIDUAL, "swrl:body") or not is_blank(s):
            return True
        is_inner = p.startswith(("swrl:", "xsd:", "rdf:lang")) or graph.one(s, "swrl:body")
        return not (is_inner or graph.one(s, *_OF_NO_INDIVIDUAL, *ANNOTATED))

    def _notes(self, node: str) -> list[str]:
        said = self._graph.about(node).items()
        pairs = (
            (p, o)
            for p, some in said
            if p[0] == "<" or p[:5] == "rdfs:" or p in _NOTES
            for o in some
        )
        return [f"Annotation({n_triples(p)} {_plain(o)})" for p, o in pairs]

    def _kind(self, property_: str) -> str:
        kind = "" if is_blank(property_) else self._entities.kind(property_)
        return {DATA: "Data", ANNOTATION: "Annotation"}.get(kind, "Object")

    def _axiom(self, s: str, p: str, o: str) -> _Axiom:
        graph, term, listed = self._graph, self._term, self._listed
        if p == TYPE and o.endswith("Property") and is_standard(o):
            return f"{o[4:].removesuffix('Property')}{self._kind(s)}Property", [term(s)]
        if p == TYPE:
            return "ClassAssertion", [term(o), n_triples(s)]
        if s in self._entities.ranges.all and p in ("owl:equivalentClass", *_SETS_OF_VALUES):
            definition = term(o) if p == "owl:equivalentClass" else self._expression(s)
            return "DatatypeDefinition", [term(s), definition]
        if p in _PAIRS:
            written = n_triples if "Individual" in _PAIRS[p] else term
            return _PAIRS[p].format(self._kind(s)), [written(s), written(o)]
        if p in (*_SETS, "owl:onProperty"):
            return "EquivalentClasses", [term(s), self._expression(s)]
        if p in ("owl:members", "owl:distinctMembers"):
            return _GROUPS[graph.one(s, TYPE)].format(self._kind(graph.items(o)[0])), listed(o)
        if p == "owl:disjointUnionOf":
            return "DisjointUnion", [term(s), *listed(o)]
        if p == "owl:propertyChainAxiom":
            return "SubObjectPropertyOf", [f"ObjectPropertyChain({' '.join(listed(o))})", term(s)]
        if p == "owl:hasKey":
            keys = by_first((self._kind(key), term(key)) for key in graph.items(o))
            return "HasKey", [
                term(s),
                *(f"({' '.join(keys.get(k, ()))})" for k in ("Object", "Data")),
            ]
        if p == "owl:sourceIndividual":
            how = graph.one(s, "owl:assertionProperty")
            target = graph.one(s, "owl:targetIndividual", "owl:targetValue")
            return f"Negative{self._kind(how)}PropertyAssertion", [term(how), o, _plain(target)]
        if p == "swrl:body":
            sides = (map(self._atom, graph.items(graph.one(s, k))) for k in (p, "swrl:head"))
            body, head = map(" ".join, sides)
            return "DLSafeRule", [*self._notes(s), f"Body({body})", f"Head({head})"]
        return self._assertion(s, p, o)

    def _assertion(self, s: str, p: str, o: str) -> _Axiom:
        if self._graph.items(o) or is_blank(p):
            raise LookupError
        kind, parts = self._kind(p), [*map(_plain, (p, s, o))]
        if kind == "Annotation" or (kind == "Data") != is_literal(o):
            return "AnnotationAssertion", parts
        return f"{kind}PropertyAssertion", parts

    def _atom(self, node: str) -> str:
        graph = self._graph
        hows = ("classPredicate", "dataRange", "builtin", "propertyPredicate")
        names = dict(zip(hows, ("Class", "DataRange", "BuiltIn", "{}Property"), strict=True))
        name = "SameIndividual" if "Same" in graph.one(node, TYPE) else "DifferentIndividuals"
        parts = []
        for how in hows:
            if predicate := graph.one(node, f"swrl:{how}"):
                name, parts = names[how].format(self._kind(predicate)), [self._term(predicate)]
        for term in swrl_arguments(graph, node):
            parts.append(
                f"Variable({term})"
                if "swrl:Variable" in graph.objects(term, TYPE)
                else _plain(term)
            )
        return f"{name}Atom({' '.join(parts)})"

    def _listed(self, cell: str) -> list[str]:
        return [*map(self._term, self._graph.items(cell))]

    def _term(self, term: str) -> str:
        return self._expression(term) if is_blank(term) else _plain(term)

    def _expression(self, node: str) -> str:
        """Raises LookupError if it is malformed."""
        graph, term = self._graph, self._term
        sort = "Data" if node in self._entities.ranges.all else "Object"
        for how in (*_SETS, "owl:datatypeComplementOf", "owl:inverseOf"):
            if first := graph.one(node, how):
                parts, name = self._listed(first) or [term(first)], how[4:].removeprefix("datatype")
                is_trivial = len(parts) == 1 and how in _SETS[:2]
                return parts[0] if is_trivial else f"{sort}{_capital(name)}({' '.join(parts)})"
        if base := graph.one(node, "owl:onDatatype"):
            limits = (f"{n_triples(name)} {_plain(limit)}" for name, limit in facets(graph, node))
            return f"DatatypeRestriction({term(base)} {' '.join(limits)})"
        on = graph.about(node)["owl:onProperty"][0]
        for how, [first, *_] in graph.about(node).items():
            filler = graph.objects(node, "owl:onClass", "owl:onDataRange")[:1]
            name, parts = "HasSelf" * (how == "owl:hasSelf"), [term(on)]
            if how in _FILLERS:
                name, parts = _capital(how[4:]), [term(on), term(first)]
            elif how in CARDINALITIES:
                name = f"{_capital(CARDINALITIES[how]).removesuffix('ly')}Cardinality"
                parts = [literal_parts(first)[0], term(on), *map(term, filler)]
            if name:
                return (
                    f"{'Data' if self._kind(on) == 'Data' else 'Object'}{name}({' '.join(parts)})"
                )
        raise LookupError


def _plain(term: str) -> str:
    """This syntax escapes only a quote and a backslash."""
    if not is_literal(term):
        return n_triples(term)
    text = literal_parts(term)[0].replace("\\", "\\\\").replace('"', '\\"')
    return f'"{text}"' + term.rpartition('"')[2]


def _capital(word: str) -> str:
    return word[0].upper() + word[1:]
