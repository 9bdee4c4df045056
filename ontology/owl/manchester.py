"""Class expressions as people type them: in Manchester syntax, by labels or by names."""

import re
from collections.abc import Callable

from kosumi.base.codes import Code
from kosumi.base.errors import Diagnostic, KosumiError, Place, did_you_mean, error
from kosumi.base.limits import DEFAULT_LIMITS, Limits
from kosumi.kernel.inspect.runs import Explanation
from kosumi.ontology.owl import profile
from kosumi.ontology.owl.entities import OBJECT, Entities
from kosumi.ontology.owl.graph import Graph
from kosumi.ontology.owl.hierarchy import classify
from kosumi.ontology.owl.syntax import owl_text
from kosumi.ontology.owl.syntax.suffixes import MANCHESTER
from kosumi.ontology.owl.terms import TYPE, Triple, is_blank, n_triples

_PLACE = "<expression>"
_TOKEN = re.compile(rf"{owl_text.QUOTED}|@[\w-]+|[-+]?\d[\w.+-]*|'(.+?)'(?!\w)|([^\W\d][\w:.%-]*)")
_WORDS = """and or not that some only value min max exactly Self inverse true false integer decimal
    float string length minLength maxLength pattern langRange"""
_WHOLE = "<urn:kosumi:expression>"


def read_expression(text: str, entities: Entities, label: str = "e") -> tuple[str, list[Triple]]:
    """Its term, and the triples that spell it out. Their blank nodes start with the `label`."""
    used: list[str] = []

    def as_iri(found: re.Match[str]) -> str:
        name = found[1] or found[2]
        if not name or found[2] in _WORDS.split() or re.match("(xsd|rdfs?|owl):", name):
            used.append(found[0])
            return found[0]
        used.append(_entity(name, entities, Place(_PLACE, 1, found.start() + 1, text)))
        return n_triples(used[-1])

    written = _TOKEN.sub(as_iri, " ".join(text.split("\n")))
    frames = [
        f"DataProperty: {p}" for p in used if p in entities.properties and _is_data(entities, p)
    ]
    frames += [
        f"Datatype: {term}" for term in used if term in entities.ranges.all and term[0] == "<"
    ]
    try:
        whole = " ".join(["Ontology:", *frames, f"Class: {_WHOLE} SubClassOf: ({written}\n)"])
        document = owl_text.read(whole, MANCHESTER, _PLACE)
    except KosumiError:
        hint = "one is: Pump and ('part of' some Plant) and (age some integer[>= 5])"
        cause = "this is not a class expression in Manchester syntax"
        raise error(Code.SYNTAX_ERROR, Place(_PLACE, 1, 0, text), cause, hint) from None
    terms = [f"_:{label}{n}" if is_blank(term) else term for n, term in enumerate(document.terms)]
    each = map(terms.__getitem__, document.rows)
    triples = [*zip(each, each, each, strict=True)]
    top = next(o for s, p, o in triples if (s, p) == (_WHOLE, "rdfs:subClassOf"))
    return top, [
        triple for triple in triples if is_blank(triple[0]) and triple[2] != "owl:Ontology"
    ]


def as_turtle(text: str, entities: Entities, name: Callable[[str], str] = n_triples) -> str:
    """The expression as one object in Turtle. `name` writes each term that is not a blank node."""
    top, triples = read_expression(text, entities)
    graph = Graph.of(triples, Place(_PLACE))

    def written(term: str) -> str:
        if items := graph.items(term):
            return f"( {' '.join(map(written, items))} )"
        said = (("a" if p == TYPE else name(p), o) for p, [o] in graph.about(term).items())
        return (
            f"[ {' ; '.join(f'{p} {written(o)}' for p, o in said)} ]"
            if is_blank(term)
            else name(term)
        )

    return written(top)


def why(
    question: str, graph: Graph, limits: Limits = DEFAULT_LIMITS
) -> tuple[Explanation, list[Diagnostic]]:
    """The proof of `A SubClassOf B`, where each side may be an expression. With none, the warnings
    say what was left out."""
    if len(sides := re.split(r"(?i)\sSubClassOf:?\s", question)) != 2:
        hint = "ask as in: Margherita SubClassOf hasTopping some Cheese"
        raise error(Code.SYNTAX_ERROR, _PLACE, "this is not a subsumption", hint)
    entities = Entities(graph)
    (c, left), (d, right) = (read_expression(s, entities, f"q{i}_") for i, s in enumerate(sides))
    asked = [(term, "owl:equivalentClass", term) for term in (c, d) if is_blank(term)]
    entities = Entities(Graph.of([*left, *right, *asked], Place(_PLACE), graph))
    text = f"{entities.axioms.writer.text(c)} SubClassOf {entities.axioms.writer.text(d)}"
    proof = classify(entities, limits).proof(c, d)
    return Explanation(text, proof), [] if proof else profile.remarks(entities)


def _is_data(entities: Entities, property_: str) -> bool:
    return entities.kind(property_) != OBJECT and bool(entities.datatype(property_))


def _entity(name: str, entities: Entities, place: Place) -> str:
    names, tables = entities.names, (entities.classes, entities.properties, entities.individuals)
    known = [term for table in (*tables, entities.ranges.all) for term in table]
    found = [term for term in names.terms_called(name) if term in known]
    if len(found) > 1:
        cause = f"'{name}' could be {' or '.join(':'.join(names.prefixed(t)) for t in found)}"
        raise error(Code.DUPLICATE_NAME, place, cause, "write one of those")
    if not found and name not in ("Thing", "Nothing"):
        hint = did_you_mean(name, (names.shown(term).strip("'") for term in known))
        raise error(Code.UNKNOWN_NAME, place, f"the ontology has no '{name}'", hint)
    return found[0] if found else f"owl:{name}"
