"""Against the W3C's test cases, and against owlrl."""

import json

import owlrl
import pyoxigraph
import rdflib
from hypothesis import given, settings
from hypothesis import strategies as st
from owl_support import PREFIXES, closed, restriction, turtle

from kosumi.kernel import load

HIERARCHY = {rdflib.RDFS.subClassOf, rdflib.OWL.equivalentClass}
COMPARED = {rdflib.RDF.type, *HIERARCHY}


def test_the_owl_2_rl_cases(data, tmp_path):
    failed, file = [], tmp_path / "premise.ttl"
    lines = (data / "owl" / "owl2rl-cases.jsonl").read_text("utf-8").splitlines()
    for case in map(json.loads, lines):
        file.write_text(case["premise"], "utf-8")
        report = closed(file)
        closure = set(
            pyoxigraph.parse("".join(report.closure.lines()), pyoxigraph.RdfFormat.N_TRIPLES)
        )
        wanted = set(pyoxigraph.parse(case["conclusion"], pyoxigraph.RdfFormat.TURTLE))
        if not wanted <= closure or bool(report.contradictions) != (
            case["kind"] == "inconsistency"
        ):
            failed.append(case["name"])
    assert len(lines) == 224
    assert failed == []


def named(graph, namespace, predicates):
    return {
        (s, p, o)
        for s, p, o in graph
        if p in predicates and s.startswith(namespace) and isinstance(o, rdflib.URIRef)
    }


def ours(file):
    return rdflib.Graph().parse(data="".join(closed(file).closure.lines()), format="nt")


def theirs(**source):
    graph = rdflib.Graph().parse(**source)
    owlrl.DeductiveClosure(owlrl.OWLRL_Semantics).expand(graph)
    return graph


def test_pizza_has_all_of_owlrls_hierarchy_and_types(data):
    file, namespace = data / "owl" / "pizza.owl", "http://www.co-ode.org/"
    expected = named(theirs(source=file, format="xml"), namespace, COMPARED)
    assert len(expected) > 700
    assert named(ours(file), namespace, COMPARED) > expected


classes, properties = st.sampled_from([":A", ":B", ":C", ":D"]), st.sampled_from([":p", ":q", ":r"])
individuals = st.sampled_from([":a", ":b", ":c", ":d"])
expressions = st.recursive(
    classes | st.builds(restriction, properties, st.just("hasValue"), individuals),
    lambda inner: (
        st.builds(
            restriction, properties, st.sampled_from(["someValuesFrom", "allValuesFrom"]), inner
        )
        | st.builds(
            "[ owl:{}Of ( {} {} ) ]".format,
            st.sampled_from(["union", "intersection"]),
            inner,
            inner,
        )
    ),
    max_leaves=3,
)
kinds = st.sampled_from(["Transitive", "Symmetric", "Functional", "InverseFunctional"])
axioms = st.one_of(
    st.builds("{} rdfs:subClassOf {} .".format, expressions, expressions),
    st.builds("{} owl:equivalentClass {} .".format, classes, expressions),
    st.builds(
        "{} rdfs:{} {} .".format, properties, st.sampled_from(["domain", "range"]), expressions
    ),
    st.builds("{} rdfs:subPropertyOf {} .".format, properties, properties),
    st.builds("{} owl:inverseOf {} .".format, properties, properties),
    st.builds("{} a owl:{}Property .".format, properties, kinds),
    st.builds("{} owl:propertyChainAxiom ( {} {} ) .".format, properties, properties, properties),
    st.builds("{} owl:hasKey ( {} {} ) .".format, classes, properties, properties),
    st.builds(
        "{} rdfs:subClassOf {} .".format,
        classes,
        st.builds(restriction, properties, st.just("maxCardinality"), st.just(1)),
    ),
)
assertions = st.builds("{} a {} .".format, individuals, classes) | st.builds(
    "{} {} {} .".format, individuals, properties, individuals
)
DECLARED = "".join(f":{c} a owl:Class . " for c in "ABCD")
DECLARED += "".join(f":{p} a owl:ObjectProperty . " for p in "pqr")


@settings(max_examples=15)
@given(st.lists(axioms, min_size=3, max_size=6), st.lists(assertions, min_size=5, max_size=8))
def test_the_closure_and_an_import_agree_with_owlrl(tmp_path_factory, axioms, assertions):
    text, namespace = "\n".join([DECLARED, *axioms, *assertions]), "http://example.org/t#"
    file = turtle(tmp_path_factory.getbasetemp(), text)
    predicates = COMPARED | {rdflib.URIRef(namespace + p) for p in "pqr"} | {rdflib.OWL.sameAs}
    expected = named(theirs(data=PREFIXES + text, format="turtle"), namespace, predicates)
    found = named(ours(file), namespace, predicates)
    assert found >= expected
    if "someValuesFrom" not in text:  # Only that promises individuals which RL never sees.
        assert {t for t in found - expected if t[1] not in HIERARCHY} == set()

    local = {tuple(term.rpartition("#")[2] for term in triple) for triple in found}
    result = load(file).run()
    for c in "ABCD":
        assert set(result[c]) == {(s,) for s, p, o in local if (p, o) == ("type", c)}
    for name in "pqr":
        assert set(result[name]) == {(s, o) for s, p, o in local if p == name}
