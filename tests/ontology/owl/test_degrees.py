# ruff: noqa: E501
import pytest
from owl_support import restriction, turtle
from support import ROOT, json_lines

from kosumi.kernel import KosumiError, load, load_fml


def label(kind, element):
    return f""":fuzzyLabel '<fuzzyOwl2 fuzzyType="{kind}"><{element}/></fuzzyOwl2>'"""


def to_degree(s, p, o, degree):
    return f"""{s} {p} {o} . [] a owl:Axiom ; owl:annotatedSource {s} ; owl:annotatedProperty {p} ;
        owl:annotatedTarget {o} ; {label("axiom", f'Degree value="{degree}"')} .\n"""


PLANT = f""":fuzzyLabel a owl:AnnotationProperty .
:high a rdfs:Datatype ; {label("datatype", 'Datatype type="rightshoulder" a="60" b="100"')} .
:HotPump owl:equivalentClass [ a owl:Class ;
    owl:intersectionOf ( :Pump {restriction(":temp", "someValuesFrom", ":high")} ) ] .
:HotPump rdfs:subClassOf :Hazard .
{restriction(":has", "someValuesFrom", ":Hazard")} rdfs:subClassOf :RiskySite .
:a a :Pump ; :temp 70, 90 . :b a :Pump ; :temp 100 . :c a :Pump ; :temp 50 . :d :temp 80 .
:lyon :has :a, :c . :nice :has :d .
{to_degree(":d", "a", ":Pump", 0.4).replace("Property a", "Property rdf:type")}
"""
HOT = [("a", 0.75), ("b", 1.0), ("d", 0.4)]


def test_degrees_pass_through_intersections_subclasses_and_existentials(tmp_path):
    result = load(turtle(tmp_path, PLANT)).run()
    assert result["HotPump.degree"] == result["Hazard.degree"] == HOT
    assert result["RiskySite.degree"] == [("lyon", 0.75), ("nice", 0.4)]
    assert (result["HotPump"], result["Pump"]) == ([("b",)], [("a",), ("b",), ("c",)])
    proof = str(result.why('RiskySite.degree("lyon", _)'))
    for step in ("has some Hazard SubClassOf RiskySite", "HotPump SubClassOf Hazard", "(90, 0.75)"):
        assert step in proof


@pytest.mark.parametrize(
    ("logic", "degree"), [("zadeh", 0.4), ("product", 0.2), ("lukasiewicz", 0)]
)
def test_the_ontology_chooses_its_logic(tmp_path, logic, degree):
    text = (
        f"""{PLANT} <urn:o> a owl:Ontology ; {label("ontology", f'Fuzzylogic logic="{logic}"')} ."""
    )
    assert dict(load(turtle(tmp_path, text)).run()["HotPump.degree"]).get("d", 0) == degree


def test_an_axiom_or_a_link_may_hold_to_a_degree(tmp_path):
    text = PLANT + to_degree(":Pump", "rdfs:subClassOf", ":Noisy", 0.6)
    text += to_degree(":metz", ":has", ":b", 0.3)
    text += to_degree(restriction(":has", "hasValue", ":c"), "rdfs:subClassOf", ":Old", 0.9)
    result = load(turtle(tmp_path, text)).run()
    assert result["Noisy.degree"] == [("a", 0.6), ("b", 0.6), ("c", 0.6), ("d", 0.4)]
    assert result["Noisy"] == result["Old"] == result["RiskySite"] == []
    assert result["Old.degree"] == [("lyon", 0.9)]
    assert ("metz", 0.3) in result["RiskySite.degree"]


def test_a_rule_may_conclude_a_degree_of_any_class(tmp_path, program):
    turtle(tmp_path, ":Worn rdfs:subClassOf :Faulty ; owl:disjointWith :New . :a a :New .")
    session = program("""
        .import "t.ttl" as o
        .decl wear(x: symbol, d: float)
        o.Worn.degree(x, d) :- wear(x, d).
    """).session({"wear": [("a", 0.3), ("b", 1.0)]})
    assert session["o.Faulty.degree"] == [("a", 0.3), ("b", 1.0)]
    assert session["o.Faulty"] == [("b",)]
    session.retract({"wear": [("b", 1.0)]})
    assert (session["o.Faulty.degree"], session["o.Faulty"]) == ([("a", 0.3)], [])
    with pytest.raises(KosumiError, match="Worn DisjointWith New"):
        session.add({"wear": [("a", 1.0)]})


def test_a_datatype_may_be_a_term_of_a_fuzzy_system(tmp_path):
    system = ROOT / "rulesets" / "go" / "verdict.fml"
    variable = load_fml(system).model.inputs[0]
    term = (
        f'type="fml" system="{system}" variable="{variable.name}" term="{variable.terms[-1].name}"'
    )
    text = PLANT.replace('type="rightshoulder" a="60" b="100"', term)
    text += "".join(f":p{n} a :Pump ; :temp {n / 20} ." for n in range(21))
    (tmp_path / "r.dl").write_text(f"""
        .import "{turtle(tmp_path, text)}" as o  .import "{system}" as s
        .decl expected(x: symbol, d: degree) .output expected
        expected(x, d) :- o.Pump(x), o.temp(x, t), s.{variable.name}(t, "{variable.terms[-1].name}", d).
    """)
    result = load(tmp_path / "r.dl").run()
    assert any(0 < degree < 1 for _, degree in result["expected"])
    assert dict(result["o.HotPump.degree"]) == pytest.approx(dict(result["expected"]) | {"d": 0.4})
    with pytest.raises(KosumiError, match=r"t\.ttl:2:.*has no such term: 'x"):
        load(turtle(tmp_path, text.replace('term="', 'term="x')))


def test_a_query_asks_for_degrees_by_the_class(kosumi, tmp_path):
    def rows(query):
        asked = kosumi("ontology", "query", query, turtle(tmp_path, PLANT), "--json")
        return sorted((*row.values(),) for row in json_lines(asked, "games-query"))

    assert rows("SELECT * { ?x :Hazard ?degree }") == HOT
    assert rows("SELECT * { ?x a :Pump }") == [("a",), ("b",), ("c",)]


@pytest.mark.parametrize("suffix", [".owl", ".omn", ".obo"])
def test_degrees_are_written_as_annotations_that_read_back(kosumi, tmp_path, suffix):
    kosumi("ontology", "infer", turtle(tmp_path, PLANT), "-o", out := tmp_path / f"out{suffix}")
    assert "0.75" in out.read_text("utf-8")
    result = load(out).run()
    assert (result["Hazard.degree"], result["Hazard"]) == (HOT, [("b",)])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('value="0.4"', 'value="4"', "not from 0 to 1"),
        ('b="100"', 'b="50"', "out of order"),
        ('b="100"', "", "it lacks 'b'"),
        ("</fuzzyOwl2>", "", "malformed"),
    ],
)
def test_a_malformed_label_is_an_error(tmp_path, old, new, message):
    with pytest.raises(KosumiError, match=rf"t\.ttl:\d+:.*{message}"):
        load(turtle(tmp_path, PLANT.replace(old, new)))


def test_a_label_that_is_not_used_is_warned_of(tmp_path):
    text = f""":A a owl:Class ; {label("concept", 'Concept type="owa"')} ."""
    assert "no rules for such a owa concept" in load(turtle(tmp_path, text)).warnings[0]
