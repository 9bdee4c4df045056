# ruff: noqa: E501
import zlib
from xml.etree import ElementTree

import pytest
from hermit import hermit, hermit_command, random_el, subsumptions_in
from owl_support import closed, restriction, turtle
from support import json_lines

from kosumi.kernel import load
from kosumi.ontology.owl.entities import Entities
from kosumi.ontology.owl.hierarchy import classify
from kosumi.ontology.owl.manchester import as_turtle
from kosumi.ontology.owl.reading import read_ontology

needs_hermit = pytest.mark.skipif(not hermit_command(), reason="needs Java and owlready2")


def some(property_, filler):
    return restriction(property_, "someValuesFrom", filler)


BODY = f""":partOf a owl:TransitiveProperty ; rdfs:label "part of" .
:Valve rdfs:subClassOf :Flap, {some(":partOf", ":Ventricle")} .
:Ventricle rdfs:subClassOf {some(":partOf", ":Heart")} .
:HeartFlap owl:equivalentClass [ owl:intersectionOf ( :Flap {some(":partOf", ":Heart")} ) ] .
"""


@pytest.fixture(scope="module")
def random_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("el")
    for seed in range(12):
        (folder / f"{seed}.ofn").write_text(random_el(seed, axioms=22))
    return sorted(folder.iterdir())


@pytest.fixture(scope="module")
def random_hierarchies(random_files):
    return subsumptions_in("".join(closed(*random_files).closure.lines()))


def test_random_el_ontologies_have_the_hierarchy_that_hermit_gave(random_hierarchies):
    pairs = sorted(random_hierarchies)
    assert (len(pairs), zlib.crc32(repr(pairs).encode())) == (371, 969209018)


@needs_hermit
def test_hermit_agrees_on_those_and_on_all_that_we_find_in_pizza(
    random_files, random_hierarchies, data
):
    theirs = hermit(*random_files, data / "owl" / "pizza.owl")
    assert random_hierarchies == {pair for pair in theirs if "example.org/el" in pair[0]}
    assert subsumptions_in("".join(closed(data / "owl" / "pizza.owl").closure.lines())) <= theirs


@pytest.mark.parametrize(
    "axioms",
    [
        f":p rdfs:range :R . :A rdfs:subClassOf {some(':p', ':C')} . {some(':p', ':R')} :is :B .",
        f":p owl:inverseOf :q . :q rdfs:range :B . :A :is {restriction(':p', 'minCardinality', 2)} .",
        f":A :is {restriction(':p', 'hasSelf', 'true')}, :C . {some(':p', ':C')} :is :B .",
        f":A :is {restriction(':n', 'hasValue', 5)} . {some(':n', 'xsd:decimal')} :is :B .",
        f":A :is {some(':n', 'xsd:integer')} . {some(':n', 'xsd:decimal')} :is :B .",
        f""":p rdfs:range :R . {some(":q", ":R")} :is :B .
            :A :is {restriction(":p", "hasValue", ":x")}, {restriction(":q", "hasValue", ":x")} .
            :Not :is {restriction(":q", "hasValue", ":x")} .""",
        f""":x :p :y . :y a :C . :A :is {restriction(":p", "hasValue", ":x")} .
            {some(":p", some(":p", ":C"))} :is :B .""",
    ],
)
def test_what_puts_a_below_b(tmp_path, axioms):
    file = turtle(tmp_path, axioms.replace(":is", "rdfs:subClassOf"))
    hierarchy = classify(Entities(read_ontology([file])))
    a, b, other = (f"<http://example.org/t#{name}>" for name in ("A", "B", "Not"))
    assert b in hierarchy.parents(a)
    assert b not in hierarchy.parents(other)
    assert "A SubClassOf" in str(hierarchy.proof(a, b)).split("\n", 1)[1]


def test_a_subsumption_has_a_proof_in_manchester_syntax(kosumi, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    turtle(tmp_path, BODY)
    assert kosumi("ontology", "why", "Valve SubClassOf HeartFlap", "t.ttl").stdout.splitlines() == [
        "Valve SubClassOf HeartFlap",
        "├─ Valve SubClassOf Flap and ('part of' some Heart)",
        "│  ├─ Valve SubClassOf Flap  [t.ttl:2]",
        "│  └─ Valve SubClassOf 'part of' some Heart",
        "│     ├─ Valve SubClassOf 'part of' some Ventricle  [t.ttl:2]",
        "│     ├─ Ventricle SubClassOf 'part of' some Heart  [t.ttl:3]",
        "│     └─ Transitive: 'part of'  [t.ttl:1]",
        "└─ HeartFlap EquivalentTo Flap and ('part of' some Heart)  [t.ttl:4]",
    ]
    question = "Flap and part_of some Valve SubClassOf 'part of' some HeartFlap"
    [answer] = json_lines(kosumi("ontology", "why", question, "t.ttl", "--json"), "why")
    assert answer["holds"]
    assert "does not hold" in kosumi("ontology", "why", "Flap SubClassOf Valve", "t.ttl").stdout
    for question, message in {
        "Valv SubClassOf Flap": "did you mean 'Valve'?",
        "Valve SubClassOf some Flap": "not a class expression",
        "Valve": "not a subsumption",
    }.items():
        assert message in kosumi("ontology", "why", question, "t.ttl", status=1).stderr


def test_a_typed_definition_becomes_turtle(tmp_path):
    text = f"{BODY} :age a owl:DatatypeProperty . :v a :Valve ; :age 7 . :w a :Valve ; :age 1 ."
    entities = Entities(read_ontology([turtle(tmp_path, text)]))
    definition = as_turtle("Flap and ('part of' some Heart) and age some integer[> 5]", entities)
    file = turtle(tmp_path, f"{text} :Old owl:equivalentClass {definition} .")
    assert load(file).run()["Old"] == [("v",)]


def test_rules_see_what_classification_finds(tmp_path):
    result = load(turtle(tmp_path, BODY)).run(
        {"Valve": ["v"], "Flap": ["f"], "partOf": [("f", "v")]}
    )
    assert result["HeartFlap"] == [("f",), ("v",)]
    assert "Transitive: 'part of'" in str(result.why('HeartFlap("v")'))


def test_the_picture_hangs_a_class_from_its_inferred_parent(kosumi, tmp_path):
    svg = ElementTree.fromstring(kosumi("ontology", "graph", turtle(tmp_path, BODY)).stdout)
    lefts = {text.text: float(text.get("x")) for text in svg.findall(".//{*}text")}
    assert lefts["Flap"] < lefts["HeartFlap"] < lefts["Valve"]


def test_diff_shows_which_classes_an_edit_moves(kosumi, tmp_path):
    old = turtle(tmp_path, BODY.replace("a owl:TransitiveProperty ;", ""), "old.ttl")
    said = kosumi("diff", old, turtle(tmp_path, BODY)).stdout
    assert "Transitive: 'part of'" in said
    assert [line.strip() for line in said.splitlines() if " + " in line] == [
        '+ HeartFlap("any Valve")'
    ]


def test_an_individual_of_an_empty_class_is_a_contradiction(tmp_path):
    text = f"{BODY} {some(':partOf', ':Heart')} owl:disjointWith :Flap . :v a :Valve ."
    [why] = closed(turtle(tmp_path, text)).contradictions
    assert "Ventricle SubClassOf 'part of' some Heart" in [axiom.text for axiom in why.axioms]


def test_a_chain_leads_an_individual_to_a_value_that_is_only_promised(tmp_path):
    text = f"""{BODY} :affects owl:propertyChainAxiom ( :harms :partOf ) . :x :harms :v . :v a :Valve .
        {some(":affects", ":Heart")} rdfs:subClassOf :Grave . :y :harms :x ."""
    triples = closed(turtle(tmp_path, text)).closure.named_triples(["rdf:type"])
    assert [s for s, _, o in triples if o.endswith("#Grave>")] == ["<http://example.org/t#x>"]


def test_self_and_everything_reach_individuals(tmp_path):
    text = f""":Vain owl:equivalentClass {restriction(":likes", "hasSelf", "true")} .
        :knows a owl:ReflexiveProperty . :likes a owl:ObjectProperty . :a :likes :a, :b . :c a :Vain ."""
    result = load(turtle(tmp_path, text)).run()
    assert result["Vain"] == [("a",), ("c",)]
    assert result["knows"] == [("a", "a"), ("b", "b"), ("c", "c")]


def test_a_margherita_is_a_cheesey_pizza(data):
    hierarchy = classify(Entities(read_ontology([data / "owl" / "pizza.owl"])))
    pizza = "<http://www.co-ode.org/ontologies/pizza/pizza.owl#{}>".format
    assert pizza("CheeseyPizza") in hierarchy.parents(pizza("Margherita"))
