# ruff: noqa: E501
import pytest
from owl_support import between, restriction, swrl, turtle

from kosumi.kernel import KosumiError, Limits, load

FAMILY = f"""
:Mother rdfs:subClassOf :Parent .
:hasChild rdfs:domain :Parent ; owl:inverseOf :hasParent .
:age a owl:DatatypeProperty ; rdfs:range xsd:nonNegativeInteger .
:Adult owl:equivalentClass {restriction(":age", "someValuesFrom", between("integer", "minInclusive", 18))} .
:Parent owl:disjointWith :Baby .
:ann a :Mother ; :age 40 .
:bo :hasParent :cy ; :age "017"^^xsd:int .
"""


@pytest.fixture
def imported(tmp_path, program):
    def load_both(ontology, rules=""):
        turtle(tmp_path, ontology)
        return program(f'.import "t.ttl" as t\n{rules}')

    return load_both


def test_classes_and_properties_are_closed_relations(imported):
    result = imported(FAMILY).run()
    assert result["t.Parent"] == [("ann",), ("cy",)]
    assert result["t.hasChild"] == [("cy", "bo")]
    assert result["t.age"] == [("ann", 40), ("bo", 17)]
    assert result["t.Adult"] == [("ann",)]
    assert not any("(" in name for name in result)


def test_facts_and_rules_feed_the_closure_and_may_negate_it(imported):
    rules = """
        .decl nurses, childless(x: symbol)
        t.Mother(x) :- nurses(x).
        childless(x) :- t.Adult(x), !t.Parent(x).
    """
    result = imported(FAMILY, rules).run({"nurses": ["di"], "t.age": [("di", 30), ("ed", 18)]})
    assert ("di",) in result["t.Parent"]
    assert result["childless"] == [("ed",)]


def test_a_session_follows_the_axioms(imported):
    session = imported(FAMILY).session()
    assert session.add({"t.hasChild": [("di", "ed")]}).added["t.Parent"] == [("di",)]
    assert session.retract({"t.Mother": ["ann"]}).removed["t.Parent"] == [("ann",)]


def test_a_proof_names_each_axiom_and_its_line(imported):
    proof = imported(FAMILY).run().why('t.Parent("cy")').proof
    [inverse] = proof.children
    [stated] = inverse.children
    assert (proof.kind, proof.sentence, proof.line) == ("axiom", "hasChild Domain Parent", 3)
    assert inverse.sentence == "hasChild InverseOf hasParent"
    assert (stated.kind, stated.fact, stated.line) == ("given", 't.hasParent("bo", "cy")', 8)


def test_a_data_range_is_explained_both_ways(imported):
    result = imported(FAMILY).run()
    assert "Adult EquivalentTo age some xsd:integer[>= 18]" in str(result.why('t.Adult("ann")'))
    assert "(in xsd:integer[>= 18])(17): this is false" in str(result.why('t.Adult("bo")'))


def test_a_missing_fact_is_not_blamed_on_a_definition_read_backwards(imported):
    result = imported(
        ":C owl:equivalentClass [ owl:intersectionOf ( :A :B ) ] . "
        ":D rdfs:subClassOf :A . :x a :B ."
    ).run()
    [failure] = result.why('t.A("x")').to_json()["failures"]
    assert failure["condition"] == 't.D("x")'


@pytest.mark.parametrize(
    ("facts", "axiom"),
    [
        ({"t.Baby": ["ann"]}, "Parent DisjointWith Baby"),
        ({"t.age": [("ann", -1)]}, "age Range xsd:nonNegativeInteger"),
    ],
)
def test_a_contradiction_is_a_member_of_nothing(imported, facts, axiom):
    program = imported(FAMILY, ".output t.Nothing")
    assert program.run()["t.Nothing"] == []
    assert program.run(facts).why('t.Nothing("ann")').proof.sentence == axiom
    for start in (imported(FAMILY).run, imported(FAMILY).session):
        with pytest.raises(KosumiError, match=rf'(?s)contradict .*t.Nothing\("ann"\).*{axiom}'):
            start(facts)


def test_a_session_refuses_a_contradiction_and_stays_as_it_was(imported):
    session = imported(FAMILY).session()
    with pytest.raises(KosumiError, match="Parent DisjointWith Baby"):
        session.add({"t.Baby": ["cy", "di"]})
    assert session["t.Baby"] == []
    assert session.add({"t.Baby": ["di"]}).added["t.Baby"] == [("di",)]


def test_a_contradiction_stops_run_but_not_a_question_about_it(kosumi, tmp_path):
    turtle(tmp_path, FAMILY + ":ann a :Baby .")
    rules = tmp_path / "r.dl"
    rules.write_text('.import "t.ttl" as t .decl r(x: symbol) .output r r(x) :- t.Adult(x).')
    assert 't.Mother("ann")' in kosumi("run", rules, "-D", tmp_path, status=1).stderr
    assert not (tmp_path / "r.csv").exists()
    assert "DisjointWith" in kosumi("why", rules, "t.Nothing(_)").stdout
    rules.write_text(rules.read_text().replace("t.Adult(x)", "t.Adult(x), !t.Nothing(x)"))
    kosumi("run", rules, "-D", tmp_path)


@pytest.mark.parametrize(
    ("ontology", "reason"),
    [
        (':p rdfs:range xsd:integer . :a :p "old" .', "not in xsd:integer"),
        (":p rdfs:range xsd:string . :a :p 5 .", "not in xsd:string"),
        (":p rdfs:range xsd:double . :a :p 1.5 .", "not in xsd:double"),
        (':p a owl:FunctionalProperty . :a :p "a"@en, "a"@fr .', "may have one value"),
        (":p a owl:FunctionalProperty . :a :p 0e0, -0e0 .", "may have one value"),
    ],
)
def test_a_contradiction_that_a_typed_column_would_hide(imported, ontology, reason):
    with pytest.raises(KosumiError, match=reason):
        imported(ontology).run()


def test_a_column_of_several_datatypes_keeps_them_apart(imported):
    result = imported(f"""
        :on rdfs:range [ owl:unionOf ( xsd:date xsd:dateTime ) ] .
        :any rdfs:range [ owl:datatypeComplementOf xsd:string ] .
        :size rdfs:range [ owl:unionOf ( xsd:float xsd:double ) ] .
        {restriction(":on", "someValuesFrom", "xsd:date")} rdfs:subClassOf :Day .
        :a :on "2001-02-03"^^xsd:date ; :any 5 ; :size "0.1"^^xsd:float .
        :b :on "2001-02-03T04:05:06Z"^^xsd:dateTime .
    """).run({"t.on": [("c", "2002-02-02"), ("d", "2002-02-02T02:02:02")], "t.size": [("c", 2.5)]})
    assert result["t.Day"] == [("a",), ("c",)]


def test_columns_have_their_ranges_types(imported):
    result = imported("""
        :weight rdfs:range xsd:double . :size rdfs:range xsd:decimal .
        :count rdfs:range xsd:int ; rdfs:subPropertyOf :size .
        :a :weight 1.5e0 ; :count 2 ; :born "2001-02-03"^^xsd:date ; :nick "Al"@en ; :legs 4 .
    """).run()
    assert repr(result["t.size"]) == "[('a', 2.0)]"
    values = [result[f"t.{name}"][0][1] for name in ("weight", "count", "born", "nick", "legs")]
    assert repr(values) == "[1.5, 2, '2001-02-03', 'Al', 4]"


def test_a_date_and_time_is_an_instant(imported):
    late = restriction(
        ":on",
        "someValuesFrom",
        between("dateTime", "minInclusive", '"2026-01-01T00:00:00Z"^^xsd:dateTime'),
    )
    ontology = f""":on rdfs:range xsd:dateTime . {late} rdfs:subClassOf :Late .
        :a :on "2026-01-01T01:00:00+05:00"^^xsd:dateTime . :b :on "2025-12-31T23:00:00Z"^^xsd:dateTime ."""
    rules = """.decl before(x: symbol, y: symbol) before(x, y) :- t.on(x, s), t.on(y, u), s < u.
        t.on("c", "2025-12-31T23:00:00-02:00")."""
    result = imported(ontology, rules).run()
    assert result["before"] == [("a", "b"), ("a", "c"), ("b", "c")]
    assert result["t.Late"] == [("c",)]


def test_a_value_that_its_column_cannot_hold_is_reported(imported):
    program = imported(':age rdfs:range xsd:integer .\n:a :age "old" .')
    assert """t.ttl:2:1: warning: "old" is left out of 't.age'""" in program.warnings[0]


def test_names(imported):
    result = imported(":a :has-part <http://other.org/b> . <http://example.org/t#1D> a owl:Class .")
    assert result.run()["t.has_part"] == [("a", "http://other.org/b")]
    assert result.run()["t._1D"] == []


def test_a_clash_of_local_names_is_an_error_only_where_the_name_is_used(imported):
    ontology = """:A rdfs:subClassOf :B . <http://other.org/A> rdfs:subClassOf :C .
        :x a :A . :y a <http://other.org/A> . :P a owl:Class . :x :P :y . :P rdfs:range :D ."""
    result = imported(ontology).run()
    assert [result[f"t.{name}"] for name in "BCD"] == [[("x",)], [("y",)], [("y",)]]
    assert result.why('t.C("y")')
    for use in (".decl a(x: symbol) a(x) :- t.A(x).", ".output t.A"):
        with pytest.raises(KosumiError, match=r":2:.*'t.A' could be t.t.A or t.other.A"):
            imported(ontology, use)
    with pytest.raises(KosumiError, match=r"t.t.P.class or t.t.P.property"):
        result.why('t.P("x")')


def test_equal_individuals_share_everything(imported):
    result = imported("""
        :mother a owl:FunctionalProperty . :a :mother :m, :n . :m a :Cook ; :age 50 .
    """).run()
    assert result["t.sameAs"] == [("m", "n"), ("n", "m")]
    assert result["t.Cook"] == [("m",), ("n",)]
    assert result["t.age"] == [("m", 50), ("n", 50)]


def test_swrl_rules_run_with_their_built_ins(imported):
    ontology = ":a :age 17 . :b :age 30 .\n" + swrl(
        ":age :x :y, swrlb:lessThan :y 18, swrlb:subtract :z 18 :y", ":Minor :x, :wait :x :z"
    )
    result = imported(ontology + ":wait rdfs:range xsd:integer .").run()
    assert result["t.wait"] == [("a", 1)]
    assert result.why('t.Minor("a")').proof.sentence.startswith("age(?x, ?y) ^ swrlb:lessThan(")


def test_what_is_left_out_is_warned_of(imported):
    ontology = f":A rdfs:subClassOf {restriction(':p', 'minCardinality', 2)} .\n"
    first, second = imported(ontology + swrl(":p :x :y, swrlb:sin :z :y", ":A :x")).warnings
    assert "t.ttl:1:1: warning: outside OWL 2 RL and EL ('min 2' as a superclass): A" in first
    assert "SWRL rule is not used, since swrlb:sin is not a built-in that we have" in second


def test_the_shipped_ontology_needs_no_copy(program):
    loaded = program('.import "game-record.ttl" as go')
    assert not loaded.warnings
    assert loaded.run({"go.rank": [("p", "rank_9p")]})["go.Professional"] == [("p",)]


def test_an_ontology_is_a_program_by_itself(tmp_path):
    assert load(turtle(tmp_path, FAMILY)).run()["Adult"] == [("ann",)]


def test_the_limits_hold_while_axioms_become_rules(tmp_path):
    with pytest.raises(KosumiError, match="derived more than 10 tuples"):
        load(turtle(tmp_path, FAMILY), limits=Limits(max_tuples=10))
