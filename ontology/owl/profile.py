"""What an ontology has that is not used: axioms that neither OWL 2 RL nor EL has rules for, shapes
and slips. What the rules can take from such an axiom is still used."""

from collections.abc import Iterator

from kosumi.base.codes import Code
from kosumi.base.errors import Diagnostic, Place, did_you_mean
from kosumi.ontology.owl.axioms import CARDINALITIES, CONSTRUCTORS
from kosumi.ontology.owl.entities import Entities
from kosumi.ontology.owl.graph import Graph
from kosumi.ontology.owl.terms import SHACL, TYPE, Triple, is_blank, is_literal
from kosumi.ontology.owl.values import DATATYPES, ILL_TYPED

_SUB, _SUPER = "subclass", "superclass"
_RL, _EL = "RL", "EL"
# What each profile has no rule for, on each side of a SubClassOf. "n" is any other cardinality.
_BARRED = {
    (_RL, _SUB): {"only", "not", "min 1", "max 0", "max 1", "n"},
    (_RL, _SUPER): {"some", "or", "{a}", "{…}", "min 1", "n"},
    (_EL, _SUB): {"only", "not", "inverse", "facets", "max 0", "max 1", "n"},
    (_EL, _SUPER): {"only", "or", "{…}", "inverse", "facets", "max 0", "max 1", "n"},
}
_WORDS = {"owl:unionOf": "or", "owl:someValuesFrom": "some", "owl:allValuesFrom": "only"}
_WORDS |= {"owl:complementOf": "not", "owl:inverseOf": "inverse", "owl:oneOf": "{…}"}
_SHAPE_MARKS = "NodeShape PropertyShape targetClass targetNode targetSubjectsOf targetObjectsOf"
# With none of these, classification finds every class that can have no member.
_BEYOND_EL = """
    allValuesFrom maxCardinality cardinality maxQualifiedCardinality qualifiedCardinality hasKey
    inverseOf propertyDisjointWith withRestrictions FunctionalProperty InverseFunctionalProperty
    SymmetricProperty AsymmetricProperty IrreflexiveProperty AllDisjointProperties
"""
_Inclusion = tuple[list[str], list[str]]  # Expressions on the left, and on the right.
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


def remarks(entities: Entities) -> list[Diagnostic]:
    """For each use of an ontology: what could not be read, and what is not used."""
    graph = entities.graph
    found = [*graph.warnings, *entities.degrees.warnings, *summary(left_out(entities))]
    return found + unchecked_shapes(graph)


def left_out(entities: Entities) -> list[Diagnostic]:
    """A warning for each axiom outside both profiles."""
    found: dict[Triple, Diagnostic] = {}
    for triple in entities.graph.triples:
        if triple[1][0] != "<" and (reasons := [*_reasons(entities, triple)]):
            axiom = entities.axioms.of(triple)
            cause = f"outside OWL 2 RL and EL ({reasons[0]}): {axiom.text}"
            is_half = triple[1] == "owl:equivalentClass" and not any(_SUB in r for r in reasons)
            hint = "it does recognise members; only the converse is used in part" * is_half
            warning = Diagnostic(Code.AXIOM_LEFT_OUT, axiom.place, cause, hint, "warning")
            found.setdefault(entities.axioms.root(triple), warning)
    return [*found.values()]


def summary(left_out: list[Diagnostic]) -> list[Diagnostic]:
    """One line in place of a list that would hide all else."""
    if len(left_out) <= 1:
        return left_out
    cause = f"{len(left_out):,} axioms are outside OWL 2 RL and EL, and are used in part or not at "
    cause += "all; `kosumi ontology check --left-out` lists them"
    return [Diagnostic(Code.AXIOM_LEFT_OUT, Place(left_out[0].place.file), cause, "", "warning")]


def has_shapes(graph: Graph) -> bool:
    return any(f"<{SHACL}{mark}>" in graph.numbers for mark in _SHAPE_MARKS.split())


def unchecked_shapes(graph: Graph) -> list[Diagnostic]:
    cause = "SHACL shapes are not checked here; `kosumi ontology check` does that"
    warning = Diagnostic(Code.AXIOM_LEFT_OUT, Place(graph.files[0]), cause, "", "warning")
    return [warning] * has_shapes(graph)


def can_hide_an_empty_class(entities: Entities) -> bool:
    marks = (*(f"owl:{name}" for name in _BEYOND_EL.split()), "swrl:body")
    return any(mark in entities.graph.numbers for mark in marks)


def slips(graph: Graph) -> list[Diagnostic]:
    """A warning for each word that OWL lacks, and each literal that its datatype lacks."""
    found = {
        term: (f"{term} has no meaning here", did_you_mean(term, _KNOWN))
        for term in graph.schema.terms
        if term.startswith(("owl:", "rdfs:")) and term not in _KNOWN
    }
    for term, (family, value) in graph.typed.items():
        if family == ILL_TYPED:
            found[term] = (f'"{value[0]}" is not an {value[1]}', "")
    triples = graph.triples if found else {}
    places = {term: t for t in reversed(triples) for term in t[1:] if term in found}
    return [
        Diagnostic(Code.LIKELY_SLIP, graph.place(at), *found[term], "warning")
        for term, at in places.items()
    ]


def _reasons(entities: Entities, triple: Triple) -> Iterator[str]:
    """Why the triple is outside both profiles, if it is."""
    if triple[1] == "owl:disjointUnionOf":
        yield f"'or' as a {_SUPER}"
    elif triple[1] == "owl:withRestrictions":
        odd = entities.ranges.odd_facets(triple[0])
        yield from (f"this {name} is not understood" for name in odd)
    for left, right in _inclusions(entities.graph, triple):
        starts = [(term, _SUB) for term in left] + [(term, _SUPER) for term in right]
        in_rl, in_el = ([*_barred(entities, profile, starts)] for profile in (_RL, _EL))
        if in_rl and in_el:
            yield min(in_rl, key=lambda reason: reason not in in_el)


def _inclusions(graph: Graph, triple: Triple) -> Iterator[_Inclusion]:
    """What the triple says of expressions. A profile need take only one conjunct on the right."""
    s, p, o = triple
    sub, above = [s] * is_blank(s), [o] * is_blank(o)
    both: list[_Inclusion] = []
    if p in CONSTRUCTORS and not is_blank(s):
        both = [([s], []), ([], [s])]
    elif p == "owl:members" and "owl:AllDisjointClasses" in graph.objects(s, TYPE):
        both = [([member], []) for member in graph.items(o) if is_blank(member)]
    elif p in ("rdfs:subClassOf", "owl:equivalentClass"):
        both = [(sub, above), *[(above, sub)] * (p == "owl:equivalentClass")]
    elif p in ("owl:disjointWith", "owl:hasKey"):
        both = [(sub + above * (p != "owl:hasKey"), [])]
    elif p in ("rdfs:domain", "rdfs:range", TYPE):
        both = [([], above)]
    for left, right in both:
        if conjuncts := graph.items(graph.one(right[0], "owl:intersectionOf")) if right else []:
            yield from ((left, [part] * is_blank(part)) for part in conjuncts)
        elif left or right:
            yield left, right


def _barred(entities: Entities, profile: str, starts: list[tuple[str, str]]) -> Iterator[str]:
    """What in these expressions, or within them, may not stand on the side where it does."""
    graph, pending = entities.graph, list(starts)
    for node, side in pending:
        if node in entities.ranges.all:
            if (node, side) not in starts and "facets" in _BARRED[profile, side]:
                yield f"a data range in a {side}"
            continue
        for how, [first, *_] in graph.about(node).items():
            word, kind = _word(graph, how, first)
            if kind in _BARRED[profile, side]:
                yield f"'{word}' as a {side}"
            is_negated = how == "owl:complementOf" or (
                how == "owl:onClass" and _is_maximum(graph, node)
            )
            parts = (
                graph.items(first) or [first]
                if how in (*CONSTRUCTORS, *_WORDS, "owl:onClass")
                else []
            )
            below = _SUB if is_negated else side
            pending += [(p, below) for p in parts if is_blank(p) and (p, below) not in pending]


def _is_maximum(graph: Graph, node: str) -> bool:
    return not graph.one(node, "owl:minQualifiedCardinality")


def _word(graph: Graph, how: str, first: str) -> tuple[str, str]:
    """As Manchester syntax has it, and as `_BARRED` does."""
    if how in CARDINALITIES:
        word = f"{CARDINALITIES[how]} {graph.values[first].value if is_literal(first) else None}"
        return word, word if word in ("min 0", "min 1", "max 0", "max 1") else "n"
    word = "{a}" if how == "owl:oneOf" and len(graph.items(first)) == 1 else _WORDS.get(how, "")
    return word, word
