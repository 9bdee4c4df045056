import re

import pytest
import rdflib
from owl_support import PREFIXES, turtle
from rdflib.compare import isomorphic

from kosumi.base.files import confined
from kosumi.kernel import KosumiError, load
from kosumi.ontology.owl.axioms import Axioms
from kosumi.ontology.owl.graph import Graph
from kosumi.ontology.owl.names import Names
from kosumi.ontology.owl.reading import read_ontology
from kosumi.ontology.owl.terms import n_triples

RDF_XML = """<?xml version="1.0" encoding="ISO-8859-1"?>
<!DOCTYPE rdf:RDF [ <!ENTITY t "http://example.org/t#"> ]>
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"
    xmlns:rdfs="http://www.w3.org/2000/01/rdf-schema#" xml:base="http://example.org/t">
  <!-- <a> comment -->
  <rdfs:Class rdf:about="#Café">
    <rdfs:subClassOf rdf:resource="&t;Shop"/>
    <rdfs:comment><![CDATA[a <b>]]></rdfs:comment>
  </rdfs:Class>
</rdf:RDF>
"""
CAFE = ("<http://example.org/t#Café>", "rdfs:subClassOf", "<http://example.org/t#Shop>")
OWL_XML = """<Ontology xmlns="http://www.w3.org/2002/07/owl#" xml:base="http://example.org/t"
  ontologyIRI="http://example.org/t"><Prefix name="" IRI="http://example.org/t#"/>
<SubClassOf><Annotation><AnnotationProperty abbreviatedIRI="rdfs:comment"/><Literal>x</Literal></Annotation>
  <Class IRI="#A"/><ObjectMaxCardinality cardinality="1">
  <ObjectInverseOf><ObjectProperty IRI="#p"/></ObjectInverseOf><Class abbreviatedIRI=":B"/>
  </ObjectMaxCardinality></SubClassOf>
<EquivalentClasses><Class IRI="#Adult"/><DataSomeValuesFrom><DataProperty IRI="#age"/>
  <DatatypeRestriction><Datatype abbreviatedIRI="xsd:integer"/>
  <FacetRestriction facet="http://www.w3.org/2001/XMLSchema#minInclusive">
  <Literal datatypeIRI="http://www.w3.org/2001/XMLSchema#integer">18</Literal></FacetRestriction>
  </DatatypeRestriction></DataSomeValuesFrom></EquivalentClasses>
<DisjointClasses><Class IRI="#A"/><Class IRI="#B"/><Class IRI="#C"/></DisjointClasses>
<SubObjectPropertyOf><ObjectPropertyChain><ObjectProperty IRI="#p"/><ObjectProperty IRI="#p"/>
  </ObjectPropertyChain><ObjectProperty IRI="#q"/></SubObjectPropertyOf>
<InverseFunctionalObjectProperty><ObjectProperty IRI="#p"/></InverseFunctionalObjectProperty>
<DataPropertyAssertion><DataProperty IRI="#age"/><NamedIndividual IRI="#a"/>
  <Literal datatypeIRI="http://www.w3.org/2001/XMLSchema#integer">20</Literal></DataPropertyAssertion>
<ObjectPropertyAssertion><ObjectInverseOf><ObjectProperty IRI="#p"/></ObjectInverseOf>
  <NamedIndividual IRI="#b"/><NamedIndividual IRI="#a"/></ObjectPropertyAssertion>
<NegativeObjectPropertyAssertion><ObjectProperty IRI="#q"/><NamedIndividual IRI="#a"/>
  <NamedIndividual IRI="#b"/></NegativeObjectPropertyAssertion>
<HasKey><Class IRI="#C"/><DataProperty IRI="#age"/></HasKey>
<DLSafeRule><Body><ClassAtom><Class IRI="#Adult"/><Variable IRI="#x"/></ClassAtom>
  <ObjectPropertyAtom><ObjectProperty IRI="#p"/><Variable IRI="#x"/><Variable IRI="#y"/></ObjectPropertyAtom>
  </Body><Head><ClassAtom><Class IRI="#B"/><Variable IRI="#y"/></ClassAtom></Head></DLSafeRule>
</Ontology>"""  # noqa: E501


def read(folder, text, encoding="utf-8", name="t.owl"):
    (folder / name).write_text(text, encoding)
    return read_ontology([folder / name])


@pytest.mark.parametrize("encoding", ["latin-1", "utf-8", "utf-8-sig", "utf-16"])
def test_rdf_xml_is_told_by_content_in_any_encoding(tmp_path, encoding):
    graph = read(tmp_path, RDF_XML, encoding, "named-wrongly.ttl")
    assert graph.place(CAFE).line == 7
    assert graph.one(CAFE[0], "rdfs:comment") == '"a <b>"'


def test_accents_are_read_in_one_form(tmp_path):
    assert CAFE in read(tmp_path, RDF_XML.replace("é", "e\u0301")).triples


@pytest.mark.parametrize("start", ["<a> <b> <c> .", "<urn:a> <urn:b> <urn:c> .", "<#a> <#b> 1 ."])
def test_turtle_may_start_like_xml(tmp_path, start):
    assert len(read(tmp_path, start).triples) == 1


@pytest.mark.parametrize("text", [RDF_XML, OWL_XML], ids=["RDF/XML", "OWL/XML"])
def test_xml_that_is_cut_off_anywhere_is_an_error(tmp_path, text):
    for length in range(1, len(text.rstrip()), 5):
        with pytest.raises(KosumiError, match=r"t\.owl:\d+"):
            read(tmp_path, text[:length])


def test_a_cut_off_file_writes_nothing(kosumi, tmp_path):
    (tmp_path / "cut.owl").write_text(RDF_XML.removesuffix("</rdf:RDF>\n"), "utf-8")
    said = kosumi("ontology", "infer", tmp_path / "cut.owl", "-o", tmp_path / "o.nt", status=1)
    assert "seems to be cut off" in said.stderr
    assert not (tmp_path / "o.nt").exists()


def test_owl_xml(tmp_path):
    graph = read(tmp_path, OWL_XML)
    found = {(a.place.line, a.text) for a in Axioms(graph).behind(graph.triples)}
    assert found >= {
        (3, "A SubClassOf (inverse p) max 1 B"),
        (7, "Adult EquivalentTo age some xsd:integer[>= 18]"),
        (12, "DisjointClasses: A, B, C"),
        (13, "p o p SubPropertyOf q"),
        (15, "InverseFunctional: p"),
        (18, "a p b"),
        (20, "not (a q b)"),
        (22, "C HasKey age"),
    }
    assert load(tmp_path / "t.owl").run()["B"] == [("b",)]


def test_pizza_has_the_same_axioms_in_owl_xml(data):
    def axioms(name):
        graph = read_ontology([data / "owl" / name])
        kinds = ("rdfs:subClassOf", "owl:equivalentClass", "rdfs:domain", "owl:inverseOf")
        return {
            a.text
            for a in Axioms(graph, Names(Graph())).behind(t for t in graph.triples if t[1] in kinds)
        }

    rdf, owl = axioms("pizza.owl"), axioms("pizza-extended.owx")
    assert len(rdf & owl) > 270
    assert rdf < owl
    assert all(re.search("^(Russian|Sausage)|Of ThinAndCrispyPizza$", t) for t in owl - rdf)


def test_entities_and_relative_iris_read_as_in_rdflib(data):
    file = data / "owl" / "pizza-1.5-entities.owl"
    lines = (" ".join(map(n_triples, triple)) + " .\n" for triple in read_ontology([file]).triples)
    graphs = rdflib.Graph().parse(data="".join(lines), format="nt"), rdflib.Graph().parse(file)
    assert len(graphs[0]) == len(graphs[1])
    assert isomorphic(*(_between_iris(graph) for graph in graphs))


def _between_iris(graph):
    kept = rdflib.Graph()
    kept += (t for t in graph if all(isinstance(term, rdflib.URIRef) for term in t))
    return kept


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PREFIXES + ":a :b :c .\n:a nope:b :c .", r"t\.owl:2:4: error: .*nope"),
        (PREFIXES + "\n:a :b", r"t\.owl:2:"),
        ("\n", "the file is empty"),
        ("Prefix(:=<a:b#>)\nOntology(\nSubClassOf(:A ))", r":3:15: .*not OWL's functional syntax"),
        ("Ontology(\n\nSubClassOf(x:A x:B))", r":3:\d+: .*undefined prefix"),
        ("Ontology(\nSubClassOf(<a:a> <a:b>)\n", "seems to be cut off"),
        ("Ontology:\nClass: <a:a>\n  SubClasOf: <a:b>", r":3:\d+: .*not Manchester syntax"),
        ("[Term]\nid: T:1\nis_a T:2\n", r":3:1: .*not OBO"),
        ("[Term]\nid: T:1\nrelationship: part_of ! x\n", r":3:1: .*lacks an id"),
        pytest.param("Ontology(" + "ObjectComplementOf(" * 9999, "nested more", id="deep"),
        pytest.param("Ontology: Class: A SubClassOf:" + " p some" * 9999, "nested more", id="long"),
        ('{"@id": "a:b",\n "a:c": }', r"t\.owl:2:"),
        ('{"@context": "context.jsonld", "@id": "a:b"}', "nothing is fetched"),
        ("<!DOCTYPE html>\n<html><p>Not found</p></html>", "neither RDF/XML nor OWL/XML"),
        (OWL_XML.replace('<Class IRI="#A"/><Object', "<Object"), r":3:1: .*too few parts"),
        (RDF_XML.replace("rdf:about", 'rdf:ID="a" rdf:about'), r"t\.owl:6:"),
    ],
)
def test_bad_files(tmp_path, text, message):
    with pytest.raises(KosumiError, match=message):
        read(tmp_path, text)


def test_a_name_with_a_space_is_kept_with_a_warning(tmp_path):
    graph = read(tmp_path, RDF_XML.replace("#Café", "#Tea Room"))
    assert graph.about("<http://example.org/t#Tea%20Room>")
    assert graph.warnings[0].place.line == 6


def test_entities_neither_read_files_nor_explode(tmp_path):
    (tmp_path / "other.txt").write_text("text")
    outside = f'<!ENTITY e SYSTEM "{(tmp_path / "other.txt").as_uri()}">'
    nested = "".join(f'<!ENTITY e{"x" * n} "{f"&e{chr(120) * (n + 1)};" * 10}">' for n in range(9))
    for entities in (outside, nested + f'<!ENTITY e{"x" * 9} "text">'):
        with pytest.raises(KosumiError):
            read(
                tmp_path,
                RDF_XML.replace("]>\n<rdf", entities + "]>\n<rdf").replace("<![C", "&e;<![C"),
            )


def test_imports_are_found_as_protege_finds_them(tmp_path):
    (tmp_path / "lib").mkdir()
    turtle(tmp_path / "lib", "[] :p :one .", "one.ttl")
    turtle(tmp_path, "<urn:two> a owl:Ontology ; owl:imports <urn:main> . [] :p :two .", "any.ttl")
    turtle(tmp_path / "lib", "[] :p :three .", "three.ttl")
    (tmp_path / "catalog-v001.xml").write_text(
        '<catalog xmlns="urn:c"><group><uri name="urn:one" uri="lib/one.ttl"/></group></catalog>'
    )
    imports = "<urn:one>, <urn:two>, <lib/three.ttl>,\n<urn:far>"
    graph = read_ontology(
        [turtle(tmp_path, f"<urn:main> a owl:Ontology ; owl:imports {imports} .")]
    )
    assert len({s for s, _ in graph.pairs("<http://example.org/t#p>")}) == 3
    [warning] = graph.warnings
    assert (warning.place.line, "<urn:far> is not in a local file" in warning.cause) == (2, True)


def test_an_import_stays_within_a_confined_folder(tmp_path):
    (tmp_path / "in").mkdir()
    turtle(tmp_path, ":a :b :c .", "out.ttl")
    file = turtle(tmp_path / "in", "[] owl:imports <../out.ttl> .")
    with confined(tmp_path / "in"), pytest.raises(KosumiError, match="outside the ruleset"):
        read_ontology([file])
