"""The axioms that OWL 2 RL has no rules for. What the rules can take from them is still used."""

from collections.abc import Iterator

from kosumi.base.codes import Code
from kosumi.base.errors import Diagnostic, Place, did_you_mean
from kosumi.ontology.owl.axioms import CARDINALITIES, CONSTRUCTORS, Axioms
from kosumi.ontology.owl.entities import Entities
from kosumi.ontology.owl.graph import Graph
from kosumi.ontology.owl.terms import THING, TYPE, Triple, is_blank, is_literal
from kosumi.ontology.owl.values import DATATYPES, ILL_TYPED

_SUB, _SUPER = "subclass", "superclass"
# The sides of an axiom on which its subject and its object stand.
_SIDES: dict[str, tuple[tuple[str, ...], tuple[str, ...]]] = {
    "rdfs:subClassOf": ((_SUB,), (_SUPER,)),
    "owl:equivalentClass": ((_SUB, _SUPER), (_SUB, _SUPER)),
    "owl:disjointWith": ((_SUB,), (_SUB,)),
    "owl:hasKey": ((_SUB,), ()),
    **dict.fromkeys(("rdfs:domain", "rdfs:range", TYPE), ((), (_SUPER,))),
}
_VOCABULARY = """
    AllDifferent AllDisjointClasses AllDisjointProperties Annotation AnnotationProperty
    AsymmetricProperty Axiom Class DataRange DatatypeProperty DeprecatedClass DeprecatedProperty
    FunctionalProperty InverseFunctionalProperty IrreflexiveProperty NamedIndividual
    NegativePropertyAssertion Nothing ObjectProperty Ontology OntologyProperty ReflexiveProperty
    Restriction SymmetricProperty Thing TransitiveProperty allValuesFrom annotatedProperty
    annotatedSource annotatedTarget assertionProperty backwardCompatibleWith cardinality
    complementOf datatypeComplementOf deprecated differentFrom disjointUnionOf disjointWith
    distinctMembers equivalentClass equivalentProperty hasKey hasSelf hasValue imports
    incompatibleWith intersectionOf inverseOf maxCardinality maxQualifiedCardinality members
    minCardinality minQualifiedCardinality onClass onDataRange onDatatype onProperty oneOf
    priorVersion propertyChainAxiom propertyDisjointWith qualifiedCardinality sameAs someValuesFrom
    sourceIndividual targetIndividual targetValue unionOf versionIRI versionInfo withRestrictions
    topObjectProperty topDataProperty
"""
_KNOWN = {f"owl:{name}" for name in _VOCABULARY.split()} | {*DATATYPES}
_KNOWN |= {f"rdfs:{n}" for n in ("Class", "Datatype", "Resource", "comment", "label", "member")}
_KNOWN |= {f"rdfs:{n}" for n in ("domain", "range", "subClassOf", "subPropertyOf", "seeAlso")}
_KNOWN |= {"rdfs:isDefinedBy", "rdfs:Container", "rdfs:ContainerMembershipProperty"}


def departures(entities: Entities, axioms: Axioms) -> list[Diagnostic]:
    """A warning for each axiom outside the profile."""
    found: dict[Triple, Diagnostic] = {}
    for triple in entities.graph.triples:
        if reasons := list(_reasons(entities, triple)):
            axiom = axioms.of(triple)
            cause = f"outside OWL 2 RL ({reasons[0]}): {axiom.text}"
            is_half = triple[1] == "owl:equivalentClass" and not any(_SUB in r for r in reasons)
            hint = "it does recognise members; only the converse is used in part" * is_half
            warning = Diagnostic(Code.AXIOM_LEFT_OUT, axiom.place, cause, hint, "warning")
            found.setdefault(axioms.root(triple), warning)
    return [*found.values()]


def few_departures(entities: Entities, axioms: Axioms) -> list[Diagnostic]:
    """For each use of an ontology, where a long list would hide all else."""
    found, file = departures(entities, axioms), entities.graph.files[0]
    if len(found) <= 3:
        return found
    cause = f"{len(found)} axioms are outside OWL 2 RL, and are used in part or not at all"
    hint = "`kosumi ontology check` lists them"
    return [Diagnostic(Code.AXIOM_LEFT_OUT, Place(file), cause, hint, "warning")]


def slips(entities: Entities) -> list[Diagnostic]:
    """A warning for each word that OWL lacks, and each literal that its datatype lacks."""
    graph, found = entities.graph, {}
    for triple in graph.triples:
        for term in triple[1:]:
            if term.startswith(("owl:", "rdfs:")) and term not in _KNOWN and term not in found:
                found[term] = (triple, f"{term} has no meaning here", did_you_mean(term, _KNOWN))
            elif is_literal(term) and graph.values[term].family == ILL_TYPED:
                text, datatype = graph.values[term].value
                found.setdefault(term, (triple, f'"{text}" is not an {datatype}', ""))
    return [
        Diagnostic(Code.LIKELY_SLIP, graph.place(at), cause, hint, "warning")
        for at, cause, hint in found.values()
    ]


def _reasons(entities: Entities, triple: Triple) -> Iterator[str]:
    """Why the triple is outside the profile, if it is."""
    (s, p, o), graph = triple, entities.graph
    if p == TYPE and o == "owl:ReflexiveProperty":
        yield "a reflexive property"
    elif p == "owl:disjointUnionOf":
        yield f"'or' as a {_SUPER}"
    elif p == "owl:withRestrictions":
        yield from (f"this {name} is not understood" for name in entities.ranges.odd_facets(s))
    elif p in CONSTRUCTORS and not is_blank(s):
        yield from (reason for side in (_SUB, _SUPER) for reason in _barred(entities, s, side))
    elif p == "owl:members" and "owl:AllDisjointClasses" in graph.objects(s, TYPE):
        for member in filter(is_blank, graph.items(o)):
            yield from _barred(entities, member, _SUB)
    elif p in _SIDES:
        if s == THING and p in ("rdfs:subClassOf", "owl:equivalentClass") and o != THING:
            yield f"owl:Thing as a {_SUB}"
        for term, sides in zip((s, o), _SIDES[p], strict=True):
            for side in sides if is_blank(term) else ():
                yield from _barred(entities, term, side)


def _barred(entities: Entities, start: str, start_side: str) -> Iterator[str]:
    """What in this expression, or within it, may not stand where it does."""
    graph, pending = entities.graph, [(start, start_side)]
    for node, side in pending:
        if node in entities.ranges.all:
            continue
        for how, [first, *_] in graph.about(node).items():
            word, parts, below = _step(graph, how, first, side)
            if word:
                yield f"'{word}' as a {side}"
            parts += graph.objects(node, "owl:onClass") * (how in CARDINALITIES)
            pending += [(p, below) for p in parts if is_blank(p) and (p, below) not in pending]


def _step(graph: Graph, how: str, first: str, side: str) -> tuple[str, list[str], str]:
    """The word, if it may not stand on this side; the parts; and the side on which they do."""
    is_sub = side == _SUB
    if how in CARDINALITIES:
        count = graph.values[first].value if is_literal(first) else None
        word = f"{CARDINALITIES[how]} {count}"
        return "" if not is_sub and word in ("max 0", "max 1", "min 0") else word, [], _SUB
    steps = {
        "owl:intersectionOf": ("", graph.items(first), side),
        "owl:unionOf": ("or" * (not is_sub), graph.items(first), side),
        "owl:oneOf": ("{…}" * (not is_sub), [], side),
        "owl:someValuesFrom": ("some" * (not is_sub), [first], side),
        "owl:allValuesFrom": ("only" * is_sub, [first], side),
        "owl:complementOf": ("not" * is_sub, [first], _SUB),
        "owl:hasSelf": ("Self", [], side),
    }
    return steps.get(how, ("", [], side))
