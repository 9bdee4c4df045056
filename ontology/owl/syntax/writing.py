"""Writing a graph in any of the syntaxes."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import pyoxigraph

from kosumi.base.codes import Code
from kosumi.base.errors import KosumiError, error
from kosumi.ontology.owl.syntax.rdf import RdfFormat
from kosumi.ontology.owl.syntax.suffixes import FUNCTIONAL, OBO
from kosumi.ontology.owl.terms import OBO_NAMESPACE, STANDARD

_ID = "http://www.geneontology.org/formats/oboInOwl#id"


def as_rdf(
    n_triples: Iterable[str], syntax: RdfFormat, prefixes: Mapping[str, str], file: str
) -> Iterable[str]:
    if syntax == RdfFormat.N_TRIPLES:
        return n_triples
    triples = pyoxigraph.parse("".join(n_triples), RdfFormat.N_TRIPLES, lenient=True)
    valid = {k: v for k, v in prefixes.items() if re.fullmatch(r"[a-z]+:[^\s<>]*", v)}
    usual = valid | {name: STANDARD[name] for name in ("rdf", "rdfs", "owl", "xsd")}
    try:
        return [(pyoxigraph.serialize(triples, format=syntax, prefixes=usual) or b"").decode()]
    except (OSError, ValueError) as problem:
        raise _cannot_hold(file, str(problem)) from None


def as_owl(functional: str, syntax: Any, file: str) -> str:
    """The same axioms in one of OWL's own syntaxes."""
    from kosumi.ontology.owl.syntax.owl_text import parse, without_prefixes

    try:
        ontology = without_prefixes(parse(functional, FUNCTIONAL, file))
        if syntax == OBO:
            return _as_obo(ontology, lambda text: {*parse(text, OBO, file).get_components()})
    except KosumiError as problem:
        raise _cannot_hold(file, problem.first.place.line_text) from None
    if syntax == FUNCTIONAL:
        return functional
    return re.sub(r"(?<=\s)_:(?=_:b\d)", "", ontology.save_to_string(syntax))  # It doubles these.


def _cannot_hold(file: str, what: str) -> KosumiError:
    cause = f"this syntax cannot hold all of the ontology: {what[:300]}"
    return error(Code.CANNOT_CONVERT, file, cause, "Turtle can: end the name in .ttl")


def _as_obo(ontology: Any, read: Callable[[str], set[Any]]) -> str:
    """What OBO cannot say just as it is goes in the header, in functional syntax, as in Protégé."""
    import pyhornedowl.model as model
    from pyhornedowl import PyIndexedOntology

    def saved(components: Iterable[Any], syntax: Any) -> str:
        part = PyIndexedOntology()
        for one in components:
            part.add_component(one.component, one.ann)
        return part.save_to_string(syntax)

    whole, id_ = {*ontology.get_components()}, model.AnnotationProperty(ontology.iri(_ID))
    for iri in (*ontology.get_classes(), *ontology.get_object_properties()):
        if not ontology.get_annotations(iri, _ID):  # Only a term that has an id gets a frame.
            name = re.sub(rf"^{OBO_NAMESPACE}([A-Za-z]+)_(\w+)$", r"\1:\2", iri)
            note = model.Annotation(id_, model.SimpleLiteral(name))
            ontology.add_axiom(model.AnnotationAssertion(ontology.iri(iri), note))
    frames = saved(read(ontology.save_to_string(OBO)).intersection(ontology.get_components()), OBO)
    rest = re.sub(r'([\\"!{}])', r"\\\1", saved(whole - read(frames), FUNCTIONAL))
    header, mark, body = f"\n{frames}".partition("\n[")
    lines = [line for line in header.split("\n") if line and not line.startswith("format-version")]
    lines = ["format-version: 1.2", *lines, "owl-axioms: " + rest.replace("\n", r"\n")]
    return "\n".join([*lines, mark + body])
