"""Checking an ontology's SHACL shapes with pySHACL, on what is stated and what follows."""

import logging
from collections.abc import Iterable, Iterator
from functools import cache, partial
from typing import Any

import pyshacl
import rdflib
import rdflib.plugins.sparql

from kosumi.base.codes import Code
from kosumi.base.errors import Diagnostic, Place, error
from kosumi.base.limits import Limits
from kosumi.ontology.owl import terms
from kosumi.ontology.owl.closure import Closure
from kosumi.ontology.owl.graph import Graph
from kosumi.ontology.owl.patterns import TOKEN
from kosumi.ontology.owl.sparql import within
from kosumi.ontology.owl.terms import SAME_AS, SHACL, Triple, is_blank, is_literal, literal_parts

SH = rdflib.SH
_NOT_RUN = {"rule": "SHACL rules are not run", "js": "constraints in JavaScript are not run"}


def violations(closure: Closure, limits: Limits) -> list[Diagnostic]:
    """An error for each result of severity `sh:Violation`, and a warning for any other."""
    graph = closure.reasoner.graph
    _refuse_remote_queries(graph)
    logging.getLogger("rdflib.term").setLevel(logging.CRITICAL)  # Ill-typed literals are slips.
    node = cache(_node)
    triples = closure.named_triples()
    shapes, data = (_as_rdflib(some, graph, node) for some in (graph.triples, triples))
    validate = partial(_report, data, shapes, graph)
    report = within(limits.max_seconds, validate, graph.files[0], "checking the SHACL shapes")
    term_of = {node(term): term for triple in triples for term in triple}
    results = (_Result(report, one, term_of, closure) for one in report.objects(None, SH.result))
    found = [result.diagnostic() for result in results if not result.is_spurious(data)]
    return sorted({*found, *_not_run(graph)})


def _report(data: rdflib.Graph, shapes: rdflib.Graph, graph: Graph) -> Any:
    try:
        report = pyshacl.validate(data, shacl_graph=shapes, inplace=True, use_js=False)[1]
    except Exception as problem:  # A malformed shape can bring on any error there.
        report = problem
    if not isinstance(report, rdflib.Graph):
        cause = f"the SHACL shapes cannot be used: {str(report).strip().partition(chr(10))[0]}"
        first = next(triple for triple in graph.triples if any(SHACL in term for term in triple))
        raise error(Code.MALFORMED_FILE, Place(graph.place(first).file), cause)
    return report


def _refuse_remote_queries(graph: Graph) -> None:
    """rdflib would fetch what a query names after FROM or SERVICE."""
    rdflib.plugins.sparql.SPARQL_LOAD_GRAPHS = False
    for how in (f"<{SHACL}select>", f"<{SHACL}ask>"):
        for s, o in (pair for pair in graph.pairs(how) if is_literal(pair[1])):
            text = rdflib.plugins.sparql.parser.expandUnicodeEscapes(literal_parts(o)[0])
            words = (token.partition(":")[0] for token in TOKEN.findall(text))
            if any("service" in word.lower() for word in words if word[:1] not in "<\"'?$#"):
                cause = "a shape's query reads these files, and no SERVICE"
                raise error(Code.BAD_QUERY, graph.place((s, how, o)), cause)


def _not_run(graph: Graph) -> Iterator[Diagnostic]:
    for name, cause in {**_NOT_RUN, "target": "targets by SPARQL are not used"}.items():
        if pairs := [*graph.pairs(how := f"<{SHACL}{name}>")]:
            place, cause = graph.place((pairs[0][0], how, pairs[0][1])), f"{cause} ({len(pairs)})"
            yield Diagnostic(Code.AXIOM_LEFT_OUT, place, cause, "", "warning")


def _node(term: str) -> Any:
    if not is_literal(term):
        return rdflib.BNode(term[2:]) if is_blank(term) else rdflib.URIRef(terms.iri_of(term))
    text, datatype, language = literal_parts(term)
    iri = None if language or datatype == "xsd:string" else terms.iri_of(datatype)
    return rdflib.Literal(text, language or None, iri, normalize=False)


def _as_rdflib(triples: Iterable[Triple], graph: Graph, node: Any) -> rdflib.Graph:
    found = rdflib.Graph()
    for prefix, namespace in graph.prefixes.items():
        found.bind(prefix, namespace, replace=True)
    found.addN((node(s), node(p), node(o), found) for s, p, o in triples)
    return found


class _Result:
    """One result of a validation report."""

    def __init__(self, report: Any, node: Any, term_of: dict[Any, str], closure: Closure) -> None:
        self._get, self._term_of = partial(report.value, node), term_of
        self._graph, self._text = closure.reasoner.graph, closure.reasoner.axioms.writer.text
        parts = (SH.focusNode, SH.resultPath, SH.value, SH.sourceShape)
        self._focus, self._path, self._value, self._shape = (
            term_of.get(self._get(part), "") for part in parts
        )

    def is_spurious(self, data: rdflib.Graph) -> bool:
        """Reasoning adds wider properties, and other names for a value. Neither is a fault."""
        graph, constraint = self._graph, self._get(SH.sourceConstraintComponent)
        if constraint == SH.ClosedConstraintComponent:
            return (self._focus, self._path, self._value) not in graph.triples
        if constraint != SH.MaxCountConstraintComponent or self._path[:1] in ("", "_"):
            return False
        most = graph.values[graph.one(self._shape, f"<{SHACL}maxCount>")].value
        values = data.objects(self._get(SH.focusNode), self._get(SH.resultPath))
        things = {frozenset([v, *data.objects(v, _node(SAME_AS))]) for v in values}
        return bool(max(len(things), len(graph.objects(self._focus, self._path))) <= most)

    def diagnostic(self) -> Diagnostic:
        graph, owner = self._graph, self._shape
        if is_blank(owner):
            owner = [*graph.subjects(owner, f"<{SHACL}property>"), owner][0]
        shape = "a shape" if is_blank(owner) else f"the shape {self._text(owner)}"
        said = self._get(SH.resultMessage) or self._get(SH.sourceConstraintComponent).fragment
        cause = f"{self._text(self._focus or '_:it')} breaks {shape}: {' '.join(said.split())}"
        place, hint = self._place(self._focus), f"the shape is at {self._place(self._shape)}"
        if (triple := (self._focus, self._path, self._value)) in graph.triples:
            place = graph.place(triple)
        if self._get(SH.resultSeverity) == SH.Violation:
            return Diagnostic(Code.SHAPE_VIOLATED, place, cause, hint)
        return Diagnostic(Code.SHAPE_VIOLATED, place, cause, hint, "warning")

    def _place(self, term: str) -> Place:
        """Where something is first said of it, or else where it is first named."""
        graph = self._graph
        said = ((term, p, objects[0]) for p, objects in graph.about(term).items())
        named = ((s, p, term) for p in graph.by_predicate for s in graph.subjects(term, p))
        triple = next(said, None) or next(named, None)
        return graph.place(triple) if triple else Place(graph.files[0])
