import pytest
from owl_support import turtle

from kosumi.kernel import KosumiError

OPAQUE = """@prefix obo: <http://purl.obolibrary.org/obo/> . @prefix d: <http://example.org/data/> .
obo:R_0001 a owl:TransitiveProperty ; rdfs:label "part of"@en, "Teil von"@de ; owl:inverseOf obo:R_0002 .
obo:R_0002 rdfs:label "has part" ; rdfs:domain :Whole .
:Whole rdfs:label "Ganzes"@de .
obo:C_0001 a owl:Class ; rdfs:label "cell" . obo:C_0002 a owl:Class ; rdfs:label "cell" .
obo:C_0003 a owl:Class ; rdfs:label "organ" . obo:C_0004 a owl:Class ; rdfs:label "organ" ; owl:deprecated true .
obo:C_0005 a owl:Class ; rdfs:label "Whole" .
d:i001 obo:R_0001 d:i002 ; rdfs:label "the valve" . d:i002 a obo:C_0003 .
"""  # noqa: E501
VALVE, HEART = "http://example.org/data/i001", "http://example.org/data/i002"


@pytest.fixture
def imported(tmp_path, program, monkeypatch):
    monkeypatch.setenv("LANGUAGE", "en")
    turtle(tmp_path, OPAQUE)
    return lambda rules="": program(f'.import "t.ttl" as o\n{rules}')


@pytest.mark.parametrize("name", ["part_of", "Teil_von", "R_0001", "obo.R_0001"])
def test_an_entity_answers_to_its_labels_and_its_names(imported, name):
    rules = f".decl q(a: symbol) .output q, o.{name} q(a) :- o.{name}(a, _)."
    result = imported(rules).run({f"o.{name}": [("x", VALVE)]})
    assert result["q"] == [(VALVE,), ("x",)]
    assert ("x", HEART) in result[f"o.{name}"]


def test_which_entity_gets_a_shared_name(imported):
    result = imported().run()
    assert result["o.organ"] == result["o.Whole"] == [(HEART,)]
    assert result["o.C_0005"] == []
    with pytest.raises(KosumiError, match=r"'o.cell' could be o.C_0001 or o.C_0002"):
        imported(".output o.cell")
    with pytest.raises(KosumiError, match=r"did you mean 'o.has_part'"):
        imported(".output o.has_prat")


def test_a_proof_shows_labels_in_the_users_language(imported, monkeypatch):
    proof = str(imported().run().why(f'o.Whole("{HEART}")'))
    assert "'has part' Domain t:Whole" in proof
    assert "'part of' InverseOf 'has part'" in proof
    assert f'o.part_of("{VALVE}"' in proof
    monkeypatch.setenv("LANGUAGE", "de_AT:en")
    proof = str(imported().run().why(f'o.Whole("{HEART}")'))
    assert "'has part' Domain Ganzes" in proof
    assert "'Teil von' InverseOf" in proof


def test_a_clash_has_a_way_out_even_with_no_prefix_declared(tmp_path, program):
    lines = (f"<urn:x> <http://{site}.org/#has> <urn:{site}> ." for site in "ab")
    (tmp_path / "t.nt").write_text("\n".join(lines))
    with pytest.raises(KosumiError, match=r"could be o\.a\.has or o\.b\.has"):
        program('.import "t.nt" as o .output o.has')
    assert program('.import "t.nt" as o').run()["o.b.has"] == [("x", "b")]


def test_equivalent_entities_may_share_a_name(tmp_path, program):
    turtle(tmp_path, ":has owl:equivalentProperty <http://b.org/has> . :x <http://b.org/has> :y .")
    assert program('.import "t.ttl" as o').run()["o.has"] == [("x", "y")]


def test_a_rule_names_an_individual_by_its_label_or_its_prefix(imported):
    result = imported("""
        .decl whole(x: symbol, n: number) .output whole
        o.part_of("cusp", "d:i001").
        whole(x, n) :- o.part_of("the valve", x), n = count : o.part_of(_, "d:i002").
    """).run()
    assert result["whole"] == [(HEART, 2)]


def test_an_individual_with_a_space_joins_with_data(tmp_path, program):
    turtle(tmp_path, ":Low%20Bog a :Protected .")
    loaded = program(
        '.import "t.ttl" as o .decl site, no(s: symbol) no(s) :- site(s), o.Protected(s).'
    )
    assert loaded.run({"site": ["Low Bog", "High Moor"]})["no"] == [("Low Bog",)]


def test_several_files_import_under_one_name(tmp_path, program):
    turtle(tmp_path, ":Pump rdfs:subClassOf :Machine .")
    (tmp_path / "d.ofn").write_text("Ontology(ClassAssertion(<http://example.org/t#Pump> <urn:p>))")
    result = program('.import "t.ttl" as o .import "d.ofn" as o').run()
    assert result["o.Machine"] == [("urn:p",)]


def test_errors_and_pictures_show_labels(kosumi, tmp_path, monkeypatch):
    monkeypatch.setenv("LANGUAGE", "de")
    file = turtle(tmp_path, f"{OPAQUE} :Whole owl:disjointWith obo:C_0003 .")
    assert (
        "both Ganzes and 'organ (obo:C_0003)'" in kosumi("ontology", "check", file, status=1).stdout
    )
    assert ">Ganzes</text>" in kosumi("ontology", "graph", file).stdout
