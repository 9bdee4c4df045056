import re
import shlex
from xml.etree import ElementTree

import pytest
from owl_support import between, closed, restriction, swrl, turtle
from support import ROOT, json_lines

from kosumi.base.limits import DEFAULT_LIMITS
from kosumi.kernel import load
from kosumi.kernel.logic.stages import load_checked
from kosumi.ontology.games.naming import GAME_RECORD, GAME_RECORD_IRI
from kosumi.ontology.owl.checks import check
from kosumi.ontology.owl.names import short_name
from kosumi.ontology.owl.reading import read_ontology

CATS = """:Cat rdfs:subClassOf :Pet .
:Pet owl:disjointWith :Wild .
:hunts rdfs:domain :Wild .
:Dog rdfs:subClassOf :Pet .
:tom a :Cat .
:tom :hunts :jerry .
"""


def test_an_inconsistency_is_explained_by_just_its_axioms(kosumi, tmp_path):
    file = turtle(tmp_path, CATS)
    said = kosumi("ontology", "check", file, status=1).stdout
    assert (
        "t.ttl:6:1: error: inconsistent: tom is in both Pet and Wild, which are disjoint." in said
    )
    [report] = json_lines(kosumi("ontology", "check", file, "--json", status=1), "ontology-check")
    assert [axiom["line"] for axiom in report["contradictions"][0]["axioms"]] == [1, 2, 3, 5, 6]


def test_infer_writes_the_closure_and_keeps_spellings(kosumi, tmp_path):
    file = turtle(tmp_path, ':p rdfs:subPropertyOf :q . :z :p 1.0 . :a :p "01"^^xsd:int .')
    kosumi("ontology", "infer", file, "-o", tmp_path / "out.nt")
    lines = [x for x in (tmp_path / "out.nt").read_text().splitlines() if "#a> <http://ex" in x]
    assert [re.findall(r'#(\w)> (".*")', line) for line in lines] == [
        [("p", '"01"')],
        [("q", '"01"')],
    ]
    assert "overwritten" in kosumi("ontology", "infer", file, "-o", file, status=1).stderr


def test_infer_refuses_the_name_of_no_syntax(kosumi, tmp_path):
    kosumi("ontology", "infer", turtle(tmp_path, CATS), "-o", tmp_path / "out.csv", status=2)
    assert not (tmp_path / "out.csv").exists()


def test_classes_that_can_have_no_member(tmp_path):
    text = f"""
        :A owl:disjointWith :B . :Both rdfs:subClassOf :A, :B . :Below rdfs:subClassOf :Both .
        :p rdfs:range :A . :Promises rdfs:subClassOf {restriction(":p", "someValuesFrom", ":B")} .
        :id a owl:InverseFunctionalProperty .
        :One rdfs:subClassOf :A, {restriction(":id", "hasValue", ":x")} .
        :Other rdfs:subClassOf :B, {restriction(":id", "hasValue", ":x")} .
    """
    report = check([turtle(tmp_path, text)])
    assert not report.contradictions
    # One and Other cannot both have members, but either can.
    assert [*map(short_name, report.empty)] == ["Below", "Both", "Promises"]
    assert "below both A and B" in report.empty["<http://example.org/t#Promises>"].reason


def test_a_class_that_only_a_probe_shows_to_be_empty(tmp_path):
    some, only = restriction(":p", "someValuesFrom", ":A"), restriction(":p", "allValuesFrom", ":B")
    report = check(
        [turtle(tmp_path, f":A owl:disjointWith :B . :C rdfs:subClassOf {some}, {only} .")]
    )
    [why] = report.empty.values()
    assert "a member's p is in both A and B" in why.reason


def test_pizzas_two_empty_classes(data):
    report = check([data / "owl" / "pizza.owl"])
    assert [*map(short_name, report.empty)] == ["CheeseyVegetableTopping", "IceCream"]


@pytest.mark.parametrize(
    ("data_range", "inside", "outside"),
    [
        ("xsd:byte", "127.0", "128"),
        ("xsd:decimal", '"5"^^xsd:int', "5e0"),
        ("xsd:string", '"a"', '"a"@en'),
        ("xsd:token", '"a"^^xsd:NCName', r'"a\tb"'),
        (between("decimal", "maxExclusive", 2), "1.99", "2"),
        (between("string", "pattern", '"[a-c]+"'), '"abc"', '"abcd"'),
        (between("string", "maxLength", 2), '"ab"', '"abc"'),
        (
            between("dateTime", "minInclusive", '"2000-01-01T00:00:00Z"^^xsd:dateTime'),
            '"1999-12-31T23:00:00-02:00"^^xsd:dateTime',
            '"2000-01-01T01:00:00+02:00"^^xsd:dateTime',
        ),
        ('[ owl:oneOf ( 1 "b" ) ]', "01", '"1"'),
        ("[ owl:unionOf ( xsd:boolean xsd:int ) ]", "true", '"true"'),
        ("[ owl:datatypeComplementOf xsd:int ]", "0.5", "5"),
    ],
)
def test_data_ranges(tmp_path, data_range, inside, outside):
    file = turtle(tmp_path, f":p rdfs:range {data_range} . :good :p {inside} . :bad :p {outside} .")
    assert closed(file).closure.culprits == ["<http://example.org/t#bad>"]


def test_a_value_that_swrl_makes_is_tested_against_data_ranges(tmp_path):
    adult = restriction(":next", "someValuesFrom", between("integer", "minInclusive", 18))
    text = f"{adult} rdfs:subClassOf :Soon . :a :age 17 . :b :age 16 .\n"
    text += swrl(":age :x :y, swrlb:add :z :y 1", ":next :x :z")
    text += swrl("swrl:DifferentIndividualsAtom :x :y", ":unlike :x :y")
    text += "[] a owl:AllDifferent ; owl:members ( :a :b ) ."
    file = turtle(tmp_path, text)
    triples = {(*map(short_name, t),) for t in closed(file).closure.named_triples()}
    assert {s for s, p, o in triples if (p, o) == ("rdf:type", "Soon")} == {"a"}
    assert {("a", "next", "18"), ("b", "unlike", "a")} <= triples
    result = load(file).run()
    assert (result["Soon"], result["unlike"]) == ([("a",)], [("a", "b"), ("b", "a")])


def test_all_that_is_not_used_is_listed(tmp_path):
    some, only = (restriction(":p", how, ":B") for how in ("someValuesFrom", "allValuesFrom"))
    lines = {
        f":A rdfs:subClassOf {only} . {some} rdfs:subClassOf :A .": "",
        f":A rdfs:subClassOf {some} . :p a owl:ReflexiveProperty .": "",
        f"{only} rdfs:subClassOf :A .": "('only' as a subclass): p only B SubClassOf A",
        ":C owl:equivalentClass [ owl:unionOf ( :A :B ) ] .": "('or' as a superclass)",
        f"{some} rdfs:subClassOf [ owl:intersectionOf ( {some} {only} ) ] .": "",
        ":A rdfs:subclassOf :B .": "did you mean 'rdfs:subClassOf'?",
        ':a :n "x"^^xsd:int .': '"x" is not an xsd:int',
        swrl(":A :x", ":p :x :y").strip(): "y never gets a value: A(?x) -> p(?x, ?y)",
    }
    report = closed(turtle(tmp_path, "\n".join(lines)))
    expected = [(line, text) for line, text in enumerate(lines.values(), 1) if text]
    for warning, (line, text) in zip(sorted(report.diagnostics(True)), expected, strict=True):
        assert (warning.place.line, text in str(warning)) == (line, True)


def test_what_is_left_out_takes_one_line_and_qualifies_the_verdict(kosumi, tmp_path):
    text = "\n".join(f":C{n} rdfs:subClassOf [ owl:unionOf ( :A :B ) ] ." for n in range(5))
    file = turtle(tmp_path, text)
    summary, verdict = kosumi("ontology", "check", file).stdout.splitlines()
    assert "5 axioms are outside OWL 2 RL and EL" in summary
    assert "consistent as far as its axioms were used (5 left out)" in verdict
    assert kosumi("ontology", "check", file, "--left-out").stdout.count("SubClassOf A or B") == 5
    [report] = json_lines(kosumi("ontology", "check", file, "--json"), "ontology-check")
    assert [warning["line"] for warning in report["left_out"]] == [1, 2, 3, 4, 5]
    assert len(kosumi("ontology", "infer", file).stderr.splitlines()) == 1


def test_expressions_and_lists_that_contain_themselves_end(kosumi, tmp_path):
    text = """
        :A owl:equivalentClass _:r . _:r owl:onProperty :p ; owl:someValuesFrom _:r .
        :B owl:intersectionOf _:l . _:l rdf:first :A ; rdf:rest _:l . :a :p :b . :b a :B .
        :A rdfs:subClassOf :C . :C rdfs:subClassOf :A .
    """
    file = turtle(tmp_path, text)
    assert ": consistent" in kosumi("ontology", "check", file).stdout
    assert load(file).run()["A"] == [("a",), ("b",)]
    assert ">C</text>" in kosumi("ontology", "graph", file).stdout


def test_the_taiwan_open(kosumi):
    file = GAME_RECORD.with_name("taiwan-open-2009.ttl")
    assert kosumi("ontology", "check", file).stdout.endswith(": consistent, 0 warnings\n")
    result = load(file).run()
    names, won = dict(result["name"]), dict(result["winner"])
    assert [game[-1] for game in won if names[won[game]] == "MoGo"] == ["1", "2", "3"]
    assert {names[p] for (p,) in result["Professional"]} == {"Jun-Xun Zhou", "Shih Chin"}
    assert {names[p] for (p,) in result["Amateur6D"]} == {"Shi-Jim Yen"}
    assert [len(result[question]) for question in ("when", "who", "what")] == [8, 16, 8]


def test_each_operation_is_a_relation_of_its_ruleset():
    pairs = read_ontology([GAME_RECORD]).pairs(f"<{GAME_RECORD_IRI}#operation>")
    operations = [text.strip('"').split(": ") for _, text in pairs]
    rulesets = {name: ROOT / "rulesets" / name / "main.dl" for name, _ in operations}
    known = {name: load_checked(file, DEFAULT_LIMITS).relations for name, file in rulesets.items()}
    assert len(operations) > 10
    assert [relation for name, relation in operations if relation not in known[name]] == []


def test_the_picture_has_three_layers_and_keeps_text_as_text(kosumi, tmp_path):
    svg = ElementTree.fromstring(kosumi("ontology", "graph").stdout)
    heights = {text.text: float(text.get("y")) for text in svg.findall(".//{*}text")}
    assert heights["Game Record Ontology"] < heights["Amateur"] == heights["Professional"]
    assert heights["Amateur"] < heights["Amateur6D"]
    file = turtle(tmp_path, ':A a owl:Class ; rdfs:comment "<script>&" .')
    svg = ElementTree.fromstring(kosumi("ontology", "graph", file).stdout)
    assert "<script>&" in [title.text for title in svg.findall(".//{*}title")]


@pytest.mark.parametrize("page", ["ontology.md", "game-ontology.md"])
def test_the_walk_throughs_in_the_docs(kosumi, tmp_path, monkeypatch, page):
    """A block that names a file is added to its end."""
    monkeypatch.chdir(tmp_path)
    relations = """@prefix : <http://purl.obolibrary.org/obo/> . :ro.owl a owl:Ontology .
        :BFO_0000050 a owl:TransitiveProperty ; rdfs:label "part of" ; owl:inverseOf :BFO_0000051 .
        :BFO_0000051 rdfs:label "has part" ."""
    turtle(tmp_path, relations, "ro.owl")
    page = (ROOT / "docs" / page).read_text("utf-8")
    commands = 0
    for name, code in re.findall(r"^```\w+ ?(\S*)\n(.*?)^```", page, re.S | re.M):
        if name:
            with (tmp_path / name).open("a", encoding="utf-8") as file:
                file.write(code)
        for command, shown in re.findall(r"^\$ kosumi (.*)\n((?:(?!\$).*\n)*)", code, re.M):
            printed, commands = kosumi(*shlex.split(command)).stdout, commands + 1
            assert re.fullmatch(".*".join(map(re.escape, shown.split("…"))), printed, re.S), printed
    assert commands >= 4
