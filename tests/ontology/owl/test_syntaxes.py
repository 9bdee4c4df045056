# ruff: noqa: E501
import re
import socket

import pytest
from owl_support import between, closed, restriction, swrl, turtle

from kosumi.kernel import KosumiError
from kosumi.ontology.owl.axioms import Axioms
from kosumi.ontology.owl.names import short_name
from kosumi.ontology.owl.reading import read_ontology
from kosumi.ontology.owl.syntax.suffixes import SYNTAXES

OBO = "http://purl.obolibrary.org/obo/"
PETS = {
    "functional": f"""# A comment
Prefix(:=<{OBO}>)
Ontology(<{OBO}t.owl>
SubClassOf(:T_1 :T_2)
EquivalentClasses(:T_3
    ObjectIntersectionOf(:T_2 ObjectSomeValuesFrom(:T_8 :T_4)))
SubClassOf(:T_1 ObjectSomeValuesFrom(:T_8 :T_5))
SubClassOf(:T_5 ObjectSomeValuesFrom(:T_8 :T_4))
TransitiveObjectProperty(:T_8)
ClassAssertion(:T_1 :T_9)
AnnotationAssertion(rdfs:label :T_1 "cat")
)""",
    "manchester": f"""Prefix: : <{OBO}>
Ontology: <{OBO}t.owl>
ObjectProperty: T_8
    Characteristics: Transitive
Class: T_1
    Annotations: rdfs:label "cat"
    SubClassOf: T_2,
        T_8 some T_5
Class: T_3 EquivalentTo: T_2 that T_8 some T_4
Class: T_5 SubClassOf: T_8 some T_4
Individual: T_9 Types: T_1""",
    "obo": """! A comment
format-version: 1.2
ontology: t

[Term]
id: T:1
name: cat
relationship: has_part T:5 ! paw
is_a: T:2

[Term]
id: T:3
intersection_of: T:2
intersection_of: has_part T:4

[Term]
id: T:5
relationship: has_part T:4

[Typedef]
id: has_part
xref: T:8
is_transitive: true

[Instance]
id: T:9
instance_of: T:1""",
    "json-ld": f"""{{"@context": {{"@vocab": "http://www.w3.org/2002/07/owl#", "o": "{OBO}",
  "s": "http://www.w3.org/2000/01/rdf-schema#", "is": {{"@id": "s:subClassOf", "@type": "@id"}},
  "on": {{"@id": "onProperty", "@type": "@id"}}, "some": {{"@id": "someValuesFrom", "@type": "@id"}}}},
 "@id": "urn:a-named-graph", "@graph": [
  {{"@id": "o:T_1", "s:label": "cat", "is": ["o:T_2", {{"on": "o:T_8", "some": "o:T_5"}}]}},
  {{"@id": "o:T_3", "equivalentClass":
    {{"intersectionOf": {{"@list": [{{"@id": "o:T_2"}}, {{"on": "o:T_8", "some": "o:T_4"}}]}}}}}},
  {{"@id": "o:T_5", "is": {{"on": "o:T_8", "some": "o:T_4"}}}},
  {{"@id": "o:T_8", "@type": "TransitiveProperty"}}, {{"@id": "o:T_9", "@type": "o:T_1"}}]}}""",
}
RICH = f"""
<http://example.org/t> a owl:Ontology .
:Teen owl:equivalentClass {restriction(":age", "someValuesFrom", ":teens")} ; rdfs:label "a \\"teen\\"!"@en .
:teens a rdfs:Datatype ; owl:equivalentClass [ a rdfs:Datatype ; {between("integer", "maxInclusive", 19)[1:]} .
:age a owl:DatatypeProperty, owl:FunctionalProperty .
:uncle owl:propertyChainAxiom ( :parent :brother ) . :parent owl:inverseOf :child .
{restriction(":uncle", "someValuesFrom", "owl:Thing")} rdfs:subClassOf :Nephew .
:Teen rdfs:subClassOf {restriction(":parent", "allValuesFrom", ":Tired")} .
[] a owl:AllDisjointClasses ; owl:members ( :Teen :Tired :Cat ) .
:Cat owl:hasKey ( :age :parent ) ; rdfs:subClassOf {restriction(":age", "maxCardinality", 1)} .
[] owl:sourceIndividual :bo ; owl:assertionProperty :age ; owl:targetValue 3 .
:ann :age 15 ; :parent :bo . :bo :brother :cy . :cy owl:sameAs :cyrus .
"""


def read(folder, text, name="t.owl"):
    (folder / name).write_text(text, "utf-8")
    return read_ontology([folder / name])


def axioms(graph):
    return {axiom.text: axiom.place.line for axiom in Axioms(graph).behind(graph.triples)}


def conclusions(file):
    triples = closed(file).closure.named_triples()
    named = (t for t in triples if "_" not in t[0][0] + t[2][0] and t[0] != t[2])
    own = (t for t in named if t[0][0] == "<" and not t[2].startswith(("owl:", "rdfs:")))
    return {" ".join(map(short_name, t)) for t in own if "oboInOwl" not in "".join(t)}


@pytest.mark.parametrize("syntax", PETS)
def test_each_syntax_is_told_by_content_and_gives_the_same_closure(tmp_path, syntax):
    (tmp_path / "t.owl").write_text(PETS[syntax].replace("\n", "\r\n"), "utf-8-sig")
    assert conclusions(tmp_path / "t.owl") == {
        'T_1 rdfs:label "cat"',
        *(f"T_{c} rdfs:subClassOf T_{d}" for c, d in ("12", "13", "32")),
        *(f"T_9 rdf:type T_{c}" for c in "123"),
    }


@pytest.mark.parametrize(
    ("syntax", "lines"),
    [("functional", [4, 7, 10]), ("manchester", [7, 8, 11]), ("obo", [9, 8, 27])],
)
def test_an_axiom_keeps_its_line(tmp_path, syntax, lines):
    found = axioms(read(tmp_path, PETS[syntax]))
    texts = ("cat SubClassOf T_2", "cat SubClassOf T_8 some T_5", "T_9 Type cat")
    assert [found[text] for text in texts] == lines


@pytest.mark.parametrize("suffix", SYNTAXES)
def test_infer_writes_the_syntax_that_the_suffix_names(kosumi, tmp_path, suffix):
    starts = {
        ".ttl": "@prefix",
        ".nt": "<",
        ".jsonld": "[{",
        ".ofn": "Ontology(",
        ".omn": "\nOntology:",
    }
    starts |= {".obo": "format-version"}
    source, out = turtle(tmp_path, RICH), tmp_path / f"out{suffix}"
    assert not kosumi("ontology", "infer", source, "-o", out).stderr
    assert out.read_text("utf-8").startswith(starts.get(suffix, "<?xml"))
    written = axioms(read_ontology([out]))
    assert {"ann Type Nephew", "ann uncle cyrus", "bo Type Tired"} <= written.keys()
    assert conclusions(out) == conclusions(source)
    texts = ("parent o brother", "parent only Tired", "xsd:integer[<= 19]", "uncle some owl")
    for text in (*texts, "DisjointClasses: ", "Cat HasKey", "age max 1", "not (bo age 3)"):
        assert any(text in axiom for axiom in written), text


@pytest.mark.parametrize("suffix", [".omn", ".obo"])
def test_a_swrl_rule_is_written_too(kosumi, tmp_path, suffix):
    rule = swrl(":age :x :y, swrlb:lessThan :y 18", ":Minor :x")
    kosumi(
        "ontology",
        "infer",
        turtle(tmp_path, f":age a owl:DatatypeProperty . {rule}"),
        "-o",
        tmp_path / f"o{suffix}",
    )
    assert "age(?x, ?y) ^ swrlb:lessThan(?y, 18) -> Minor(?x)" in axioms(
        read_ontology([tmp_path / f"o{suffix}"])
    )


def test_what_a_syntax_cannot_hold_is_warned_of(kosumi, tmp_path):
    file = turtle(tmp_path, ":A a owl:Class .\n:A rdfs:subClassOf [ owl:onProperty :p ] .")
    said = kosumi("ontology", "infer", file, "-o", tmp_path / "o.ofn").stderr
    assert "t.ttl:2:1: warning: o.ofn lacks 1 triple" in said


def test_manchester_syntax_as_people_and_protege_write_it(tmp_path):
    text = """Prefix: : <http://example.org/t#>
        Ontology:
        DataProperty: age
        DataProperty: next
        Class: A SubClassOf: age max 1 and age some integer, age max 2 string, p some Self
        Class: B EquivalentTo: age some float[> 1.5f]  # an integer
        Individual: a Facts: age 17
        Rule: age(?x, ?y), lessThan(?y, 18), xsd:integer(?y) -> Minor(?x),
            age(?x, ?y), swrlb:add(?z, ?y, 1) -> next(?x, ?z)
    """
    assert axioms(read(tmp_path, text)).keys() >= {
        "A SubClassOf (age max 1) and (age some xsd:integer)",
        "A SubClassOf age max 2 xsd:string",
        "A SubClassOf p Self",
        'B EquivalentTo age some xsd:float[> "1.5"^^xsd:float]',
    }
    assert {"a rdf:type Minor", "a next 18"} <= conclusions(tmp_path / "t.owl")


def test_obo_as_it_is_published(tmp_path):
    graph = read(
        tmp_path,
        r"""format-version: 1.2
owl-axioms: Ontology(\n# Classes\nSubClassOf(<urn:a#A> <urn:a#B>)\n)

[Term]
id: T:1
xref: http://example.org/Category\:Cats
xref: http://example.org/#a:b#c\, d
relationship: T:8 T:2 {all_only="true"}
relationship: T:8 T:3 {cardinality="0"}
intersection_of: T:4
intersection_of: T:8 T:5 {minCardinality="1", maxCardinality="2"}
""",
    )
    assert axioms(graph).keys() >= {
        "A SubClassOf B",
        "T_1 SubClassOf T_8 only T_2",
        "T_1 SubClassOf T_8 exactly 0 T_3",
        "T_1 EquivalentTo T_4 and ((T_8 min 1 T_5) and (T_8 max 2 T_5))",
    }
    assert not any(re.search("some|qualified", text) for text in axioms(graph))
    assert [warning.place.line for warning in graph.warnings] == [7]


@pytest.mark.parametrize("context", ['"{}"', '{{"@import": "{}"}}', '[{{}}, "{}"]'])
def test_no_context_is_fetched(tmp_path, context):
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"http://127.0.0.1:{server.getsockname()[1]}/"
        with pytest.raises(KosumiError, match="nothing is fetched"):
            read(tmp_path, f'{{"@context": {context.format(address)}, "@id": "a:b"}}')
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
