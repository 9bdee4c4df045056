import re
from xml.etree import ElementTree

import networkx
import pytest
from support import TIP

from kosumi.kernel import KosumiError

GRAPH = """.decl edge(a: number, b: number)
.decl closed(a: number)
.decl path(a: number, b: number)
/// There is a road from {a} to {b}.
path(a, b) :- edge(a, b), !closed(b).
path(a, c) :- path(a, b), edge(b, c), !closed(c).
.decl busy(a: number, n: number)
busy(a, n) :- edge(a, _), n = count : edge(a, _), n > 1.
"""


def numbers(proof):
    return tuple(map(int, re.findall(r"\d+", proof.fact)))


def edges_of(proof):
    """Checks each step against the two rules for `path`, and returns the edges that it rests on."""
    *premises, absent = proof.children
    assert (absent.kind, absent.fact) == ("absent", f"!closed({numbers(proof)[1]})")
    assert premises[-1].kind == "given"
    earlier = edges_of(premises[0]) if proof.line == 6 else []
    edges = [*earlier, numbers(premises[-1])]
    assert (edges[0][0], edges[-1][1]) == numbers(proof)
    return edges


@pytest.mark.parametrize("seed", range(5))
def test_each_proof_is_a_shortest_real_path(program, seed):
    graph = networkx.gnm_random_graph(14, 26, seed, directed=True)
    result = program(GRAPH).run({"edge": list(graph.edges)})
    for a, b in (row for row in result["path"] if row[0] != row[1]):
        edges = edges_of(result.why(f"path({a}, {b})").proof)
        assert networkx.is_path(graph, [a] + [edge[1] for edge in edges])
        assert set(edges) <= set(graph.edges)
        assert len(edges) == networkx.shortest_path_length(graph, a, b)


@pytest.fixture
def roads(program):
    return program(GRAPH).run({"edge": [(1, 2), (1, 4), (2, 3)], "closed": [(4,)]})


def test_a_step_has_its_place_bindings_and_sentence(roads):
    proof = roads.why("path(2, _)").proof
    assert (proof.fact, proof.line, proof.bindings) == ("path(2, 3)", 5, {"a": 2, "b": 3})
    assert proof.sentence == "There is a road from 2 to 3."


def test_an_aggregate_lists_the_rows_that_went_in(roads):
    _, total, test = roads.why("busy(1, _)").proof.children
    assert total.fact == "2 = count : { edge(1, _) }"
    assert sorted(row.fact for row in total.children) == ["edge(1, 2)", "edge(1, 4)"]
    assert test.fact == "2 > 1"


def test_why_not_finds_the_blocking_fact_the_missing_fact_and_the_false_test(roads):
    assert roads.why("path(1, 4)").to_json()["failures"][0]["blocked_by"]["fact"] == "closed(4)"
    assert "edge(3, 1): no such fact was given" in str(roads.why("path(3, 1)"))
    assert "1 > 1: this is false" in str(roads.why("busy(2, _)"))


def test_a_degree_is_proved_by_the_rule_that_won(program):
    result = program(".decl n() n().\n.decl d(x: degree)\nd(0.2) :- n().\nd(0.7) :- n().").run()
    assert result.why("d(_)").proof.line == 4
    assert "the degree is 0.7" in str(result.why("d(0.2)"))


def test_a_relation_of_a_degree_alone_is_looked_up_by_that_degree(program):
    rules = """.decl d(x: degree)  .decl tried, found, lacking(x: float)  d(0.2). d(0.7).
        found(x) :- tried(x), d(x).  lacking(x) :- tried(x), !d(x)."""
    result = program(rules).run({"tried": [0.2, 0.7]})
    assert (result["found"], result["lacking"]) == ([(0.7,)], [(0.2,)])


def test_a_proof_unfolds_to_the_fuzzy_rules_that_fired(program, tmp_path):
    (tmp_path / "tip.fml").write_text(TIP)
    result = program('.import "tip.fml" as tip .decl paid(x: float) paid(x) :- tip(7.5, x).').run()
    [system] = result.why("paid(_)").proof.children
    assert [(rule.fact, rule.degree) for rule in system.children] == [
        ("kind: if food is good then tip is large", 0.75),
        ("mean: if food is bad then tip is small", 0.25),
    ]
    assert system.children[0].children[0].bindings == {"food": 7.5}


def test_a_very_long_proof_is_cut_for_printing_and_whole_as_objects(program):
    result = program(GRAPH).run({"edge": [(i, i + 1) for i in range(1200)]})
    explanation = result.why("path(0, 1200)")
    assert "deeper steps left out" in str(explanation)
    step, length = explanation.proof, 0
    while step.children:
        step, length = step.children[0], length + 1
    assert length == 1200


@pytest.mark.parametrize(
    "question", ["path(1)", "pth(1, 2)", "path(a, 2)", 'path("1", 2)', "path(1,"]
)
def test_a_wrong_question_is_refused(roads, question):
    with pytest.raises(KosumiError, match="<fact>:1:"):
        roads.why(question)


def test_the_shallowest_proof_is_found_across_strata(program):
    result = program(
        GRAPH + ".decl near(a: number)\nnear(b) :- path(0, b).\nnear(b) :- busy(b, _)."
    ).run({"edge": [(0, 1), (1, 2), (2, 3), (3, 4), (3, 5)]})
    assert result.why("near(3)").proof.children[0].fact == "busy(3, 2)"


def test_why_not_shows_the_match_that_lacks_least(program):
    result = program("""
        .decl bid(job: number, firm: symbol) .decl insured, licensed, free(firm: symbol)
        bid(1, "Ash"). bid(1, "Oak"). insured("Ash"). licensed("Oak"). free("Oak").
        .decl staffed(job: number)
        staffed(j) :- bid(j, f), insured(f), licensed(f), free(f).
    """).run()
    [failure] = result.why("staffed(1)").to_json()["failures"]
    assert failure["condition"] == 'insured("Oak")'


def test_a_picture_holds_each_step_as_text(program):
    result = program('.decl a, b(x: symbol) a("<script>&\\a"). b(x) :- a(x).').run()
    for question, steps in (("b(_)", 2), ('b("no")', 2)):
        picture = ElementTree.fromstring(result.why(question).to_svg())
        assert len(picture.findall("{*}g")) == steps
    assert 'a("<script>&\\a")' in ElementTree.fromstring(result.why("b(_)").to_svg()).itertext()


def test_a_degree_that_a_guard_keeps_in_range_does_not_stop_a_proof(program):
    rules = program(
        ".decl grade(n: number, d: degree)\n"
        "grade(n, (n - 3) / 9.0) :- n = range(4, 12).\n"
        "grade(n, 0) :- n = range(0, 4)."
    )
    assert rules.run().why("grade(1, _)").proof.line == 3
