"""Each step of learning, on theories small enough to check by eye."""

import pytest

from kosumi.kernel import KosumiError, load
from kosumi.learner.ebl import Example, Learner, Settings, Theory
from kosumi.learner.ebl.generalising import instance

PAPER = """
.decl known(t: number, g: symbol, n: number)
.decl move(i: symbol, c: symbol)
.decl color(g: symbol, c: symbol)
.decl adds(t: number, i: symbol, g: symbol, n: number)
.decl friends(t: number, g: symbol, n: number)
friends(t, g, n) :- known(t, g, n).
friends(t, g, n) :-
    friends(t1, g, n1), move(i, c), color(g, c), adds(t1, i, g, n2), t = t1 + 1, n = n1 + n2.
.decl life(t: number, g: symbol, f: degree)
life(t, g, f) :- friends(t, g, h), h > 3, f1 = (h - 3) / 9.0, f = min(f1, 1.0).
"""
PATH = """
.decl edge, path(a: number, b: number)
path(a, b) :- edge(a, b).
path(a, c) :- path(a, b), edge(b, c).
"""


def texts(learner):
    return [" ".join(rule.text.split()) for rule in learner.ordered()]


def paper_facts(time, group, friends, point, color, added):
    return {
        "known": [(time, group, friends)],
        "move": [(point, color)],
        "color": [(group, color)],
        "adds": [(time, point, group, added)],
    }


def test_the_papers_example_goes_from_deduction_to_the_general_rule(tmp_path):
    (tmp_path / "theory.dl").write_text(PAPER)
    learner = Learner(Theory(tmp_path / "theory.dl", "life"), Settings(alone=True))
    example = Example("paper", paper_facts(0, "group1", 3, "intersection58", "Black", 7))

    deduction = learner.deduce(example)
    [fact] = learner.introspect(deduction.facts, learner.anticipate(deduction))
    assert fact.row == (1, "group1", pytest.approx(0.78, abs=0.005))

    derivation = learner.explain(deduction, fact)
    assert (
        learner.show(instance(derivation, deduction, fact))
        .partition(":- ")[2]
        .startswith(
            'known(0, "group1", 3), move("intersection58", "Black"), color("group1", "Black"), '
            'adds(0, "intersection58", "group1", 7), 1 = 0 + 1, 10 = 3 + 7, 10 > 3, '
        )
    )
    assert learner.show(learner.simplify(learner.generalise(derivation))) == (
        "life(t1 + 1, g, min((friends - 3) / 9.0, 1.0)) :- known(t1, g, known), move(i, c), "
        "color(g, c), adds(t1, i, g, adds), friends = known + adds, friends > 3."
    )

    learner.learn(example)
    assert learner.introspect(deduction.facts, learner.anticipate(deduction)) == []
    learner.save(tmp_path / "learned.dl")
    other = load(tmp_path / "learned.dl").run(paper_facts(5, "big", 4, "i2", "White", 2))
    assert other["life"] == [(6, "big", pytest.approx(1 / 3))]


def test_values_equal_by_chance_stay_apart_and_written_constants_stay(learn):
    _, rules = learn(PAPER, "life", paper_facts(3, "a", 3, "a", "a", 3))
    assert rules.run(paper_facts(0, "g", 5, "p", "B", 4))["life"] == [
        (1, "g", pytest.approx(6 / 9))
    ]
    assert rules.run(paper_facts(0, "g", 1, "p", "B", 2))["life"] == []


@pytest.mark.parametrize(
    ("rule", "is_unfolded"),
    [
        ("goal(x, d * 0.5) :- part(x, d), d > 0.1.", True),
        ("goal(x, 1 - (1 - d) * (1 - e)) :- part(x, d), high(x, e).", True),
        ("goal(x, very(d)) :- part(x, d), 1 - d < 0.9.", True),
        ("goal(x, 0.5) :- part(x, _).", True),
        ("goal(x, 1 - d) :- part(x, d).", False),
        ("goal(x, d) :- part(x, d), d < 0.7.", False),
        ("goal(x, 1) :- part(x, 0.4).", False),
        ("goal(x, d) :- part(x, d), low(x, d).", False),
        ("goal(x, abs(d - 0.9)) :- part(x, d).", False),
        ("goal(to_number(d * 10), 1) :- part(_, d).", False),
        ("goal(x, 1 + d * w) :- part(x, d), weight(x, w), w < 0.", False),
    ],
)
def test_a_degree_is_unfolded_only_where_the_conclusion_rises_with_it(learn, rule, is_unfolded):
    theory = f""".decl low, high, part, goal(x: number, d: degree)
        .decl weight(x: number, w: float)
        part(x, d) :- low(x, d).  part(x, d) :- high(x, d).  {rule}"""
    example = {"low": [(1, 0.4)], "high": [(1, 0.2)], "weight": [(1, -0.5)]}
    learner, rules = learn(theory, "goal", example)
    [text] = texts(learner)
    assert ("part(" not in text) == is_unfolded
    beaten = example | {"high": [(1, 0.9)]}
    exact = dict(learner.theory.program.run(beaten)["goal"])
    assert all(d <= exact.get(x, -1) for x, d in rules.run(beaten)["goal"])


def test_a_weight_is_guarded_and_a_lower_bound_below_zero_is_no_error(learn):
    theory = """.decl low, high, part, goal, less(x: number, d: degree)  .decl weight(w: float)
        part(x, d) :- low(x, d).  part(x, d) :- high(x, d).
        goal(x, min(1, 1 + d * w)) :- part(x, d), weight(w).
        less(x, d - 0.5) :- part(x, d)."""
    _, rules = learn(theory, ["goal", "less"], {"low": [(1, 0.8)], "weight": [0.5]})
    result = rules.run({"low": [(1, 0.2)], "high": [(1, 0.9)], "weight": [-1]})
    assert result["goal"] == result["less"] == []


def test_what_a_negation_or_aggregate_names_is_carried_with_its_rules(learn):
    theory = f"""{PATH} .decl node(a: number)  .decl apart(a: number, n: number)
        apart(a, n) :- node(a), !path(a, a), n = count : path(a, _)."""
    _, rules = learn(theory, "apart", {"node": [1], "edge": [(1, 2)]})
    facts = {"node": [1, 2, 4], "edge": [(1, 2), (2, 3), (3, 2), (4, 1)]}
    assert rules.run(facts)["apart"] == [(1, 2), (4, 3)]


@pytest.mark.parametrize(
    ("aggregate", "expected"),
    [("count : wide(x, y, _)", 3), ("sum x : wide(y, _, _)", 6), ("count : wide(x, x, _)", 1)],
)
@pytest.mark.parametrize("call", ["tally(x, x, n)", "tally(2, 2, n)"])
def test_unifying_an_aggregates_inputs_keeps_what_it_counts(learn, aggregate, expected, call):
    theory = f""".decl pair(x: number, y: number)
        .decl wide, tally(x: number, y: number, n: number)
        .decl goal(n: number)
        tally(x, y, n) :- pair(x, y), n = {aggregate}.  goal(n) :- {call}."""
    facts = {"pair": [(2, 2)], "wide": [(2, 2, 5), (2, 2, 6), (2, 2, 7)]}
    learner, rules = learn(theory, "goal", facts)
    assert rules.run(facts)["goal"] == learner.theory.program.run(facts)["goal"] == [(expected,)]


def test_types_survive_unfolding(learn):
    theory = """.type Id <: number  .decl raw(a: number, b: number)  .decl real(a: float, b: float)
        .decl whole(n: number)  .decl id(n: Id)
        .decl goal(n: Id, ratio: float, half: float, u: unsigned)
        real(a, b) :- raw(a, b).  whole(a / b) :- raw(a, b).  id(as(a, Id)) :- raw(a, _).
        goal(i, a / b, n * 0.0000001, 7) :- id(i), real(a, b), whole(n)."""
    _, rules = learn(theory, "goal", {"raw": [(4, 2)]})
    assert rules.run({"raw": [(7, 2)]})["goal"] == [(7, 3.5, 3 * 0.0000001, 7)]


def test_a_division_waits_for_its_guard_and_an_ignored_functor_still_counts(learn):
    theory = """.decl n, safe, goal(x: number)  .decl share, named(x: number, y: number)
        share(x, 12 / x) :- n(x), safe(x).  named(x, @odd(x)) :- n(x).
        goal(y) :- share(x, y), named(x, _)."""

    def odd(x: int) -> int | None:
        return x if x % 2 else None

    _, rules = learn(theory, "goal", {"n": [1], "safe": range(1, 50)}, functors={"odd": odd})
    assert rules.run({"n": [0, 2, 3], "safe": [2, 3]})["goal"] == [(4,)]


def test_a_fuzzy_system_stays_a_condition(learn, tmp_path):
    from support import TIP

    (tmp_path / "tip.fml").write_text(TIP)
    theory = """.import "tip.fml" as tip  .decl meal, paid, large(x: float)
        paid(t) :- meal(f), tip(f, t).  large(t) :- paid(t), t > 6."""
    _, rules = learn(theory, "large", {"meal": [9]})
    assert rules.run({"meal": [0, 10]})["large"] == [(pytest.approx(8),)]


def test_arithmetic_is_folded_and_implied_conditions_go(learn):
    theory = """.decl n, a, b, goal(x: number)  .decl rate(r: number)  rate(3).
        a(x + 1) :- n(x), x > 2.  b(y + 2 * r) :- a(y), rate(r).
        goal(z) :- b(z), n(w), z = w + 7, n(_), w > 5, w >= 0, w != 1."""
    learner, _ = learn(theory, "goal", {"n": [6]})
    [rule] = learner.rules
    assert "x + 7" in rule.text
    assert not any(gone in rule.text for gone in ("rate", "*", "n(_)", ">= 0", "!= 1"))


def test_an_equation_is_solved_and_constants_of_a_maximum_are_taken_together(learn):
    text = """.decl n(x: number, w: float) input
        .decl less(x: number, w: float) less(x - 1, max(0.5, w)) :- n(x, w).
        .decl goal(w: float) goal(max(0.2, 0.3, w)) :- less(0, w)."""
    learner, rules = learn(text, "goal", {"n": [(1, 0.1)]})
    assert learner.rules[0].text == "goal(max(0.5, w)) :- n(1, w).\n"
    assert rules.run({"n": [(1, 0.7), (2, 0.9)]})["goal"] == [(0.7,)]


def test_variables_are_named_after_what_they_stand_for(learn):
    text = """.type Town <: symbol .decl road(a: Town, b: Town) input
        .decl exits(a: Town, n: number) exits(a, n) :- road(_, a), n = count : road(a, _).
        .decl hub, end(a: Town) hub(a) :- exits(a, n), n > 1. end(a) :- exits(a, 0)."""
    facts = {"road": [("a", "b"), ("b", "c"), ("b", "d")]}
    learner, rules = learn(text, ["hub", "end"], facts)
    assert {rule.text for rule in learner.rules} == {
        "hub(town) :- road(_, town), exits = count : { road(town, _) }, exits > 1.\n",
        "end(town) :- road(_, town), 0 = count : { road(town, _) }.\n",
    }
    assert rules.run(facts)["end"] == [("c",), ("d",)]


def test_a_relation_of_one_row_is_read_once_and_more_rows_do_no_harm(learn):
    text = """.decl range_(low: number, high: number) input .decl n(x: number) input
        .decl above, below, within(x: number) .pragma "one-row" "range_"
        above(x) :- n(x), range_(low, _), x > low. below(x) :- n(x), range_(_, high), x < high.
        within(x) :- above(x), below(x)."""
    learner, rules = learn(text, "within", {"n": [2], "range_": [(1, 3)]})
    assert learner.rules[0].text.count("range_(low, high)") == 1
    assert learner.rules[0].conditions == 4
    facts = {"n": [2, 4, 6], "range_": [(1, 3), (5, 7)]}
    assert rules.run(facts)["within"] == [(2,), (6,)]
    assert learner.theory.program.run(facts)["within"] == [(2,), (4,), (6,)]


def test_a_value_that_two_steps_work_out_is_worked_out_once(learn):
    text = """.decl n(x: number) input .decl square(x: number, y: number) .decl goal(x: number)
        square(x, x * x) :- n(x).
        goal(x) :- square(x, a), a > 3, a < 90, square(x, b), b != 16, b != 25."""
    learner, rules = learn(text, "goal", {"n": [2]})
    assert learner.rules[0].text.count("*") == 1
    assert rules.run({"n": range(12)})["goal"] == [(2,), (3,), (6,), (7,), (8,), (9,)]


@pytest.mark.parametrize(
    ("term", "shorter"),
    [
        ("min(x, d, min(1, y))", "min(x, d, y)"),
        ("min(min(x, 1), d, 2)", "min(x, 1.0, d)"),
        ("max(0, d, x)", "max(d, x)"),
        ("min(1, x, d)", "min(1.0, x, d)"),
        ("min(d, min(x, y))", "min(d, min(x, y))"),
    ],
)
def test_extremes_are_shortened_only_where_a_nan_would_not_tell(learn, term, shorter):
    text = f""".decl pair(x: float, y: float) input .decl part(d: degree) input
        .decl goal(x: float, y: float, z: float) goal(x, y, {term}) :- pair(x, y), part(d)."""
    learner, rules = learn(text, "goal", {"pair": [(0.2, 0.3)], "part": [0.5]})
    assert shorter in texts(learner)[0].replace("part)", "d)").replace("part,", "d,")
    values = (float("nan"), -1.0, 0.25, 3.0)
    facts = {"pair": [(x, y) for x in values for y in values], "part": [0.5]}
    found, exact = (sorted(map(str, p.run(facts)["goal"])) for p in (rules, learner.theory.program))
    assert found == exact


def test_the_sentence_tells_the_conclusion_and_then_each_step_in_turn(learn):
    text = """.decl edge, path(a: number, b: number) .decl start, far(node: number)
        /// {a} leads to {b}.
        path(a, b) :- start(a), edge(a, b).
        /// {b} goes on to {c}.
        path(a, c) :- path(a, b), edge(b, c).
        /// {b} is far.
        far(b) :- path(a, b), path(a, b), b > 2."""
    _, rules = learn(text, "far", {"start": [0], "edge": [(n, n + 1) for n in range(12)]})
    result = rules.run({"start": [0], "edge": [(n, n + 1) for n in range(12)]})
    told = result.why("far(3)").proof.sentence
    assert told == "3 is far. 0 leads to 1. 1 goes on to 2. 2 goes on to 3."
    assert result.why("far(12)").proof.sentence.endswith("8 goes on to 9. And so on.")


def test_a_division_that_the_theory_may_make_is_no_warning_in_its_learned_rules(learn):
    text = """.decl n(x: number) input .decl half(x: number, y: number)
        .decl goal(x: number, d: degree) half(x, x / 2) :- n(x). goal(x, y / 9.0) :- half(x, y)."""
    learner, rules = learn(text, "goal", {"n": [7]})
    assert "/ 2" in learner.rules[0].text
    assert rules.warnings == learner.theory.program.warnings


def test_a_subsumed_rule_gives_way(learn):
    theory = """.decl n, big, goal(x: number)  .decl pair(x: number, y: number)
        big(x) :- n(x), pair(x, x), x > 9.  big(x) :- pair(x, _), x > 5.  goal(x) :- big(x)."""
    learner, _ = learn(theory, "goal", {"n": [10], "pair": [(10, 10)]}, {"pair": [(6, 0)]})
    assert texts(learner) == ["goal(x) :- pair(x, _), x > 5."]
    assert learner.tally["subsumed"] == 1


def test_a_rule_with_a_greater_degree_is_not_subsumed_and_comes_first(learn):
    theory = """.decl a, b(x: number)  .decl goal(x: number, d: degree)
        goal(x, 0.3) :- a(x), x >= 0.  goal(x, 0.9) :- a(x), b(x), x >= 0."""
    learner, rules = learn(theory, "goal", {"a": [1]}, {"a": [1], "b": [1]})
    assert [rule.greatest_degree for rule in learner.ordered()] == [0.9, 0.3]
    profile = rules.run({"a": range(100), "b": range(60)}, profile=True).profile
    assert sorted(cost.instantiations for cost in profile) == [40, 60]


def test_learned_rules_serve_in_later_proofs(learn):
    learner, rules = learn(PATH, "path", {"edge": [(1, 2), (2, 3), (3, 4)]})
    assert [(rule.conditions, rule.built_on) for rule in learner.rules] == [
        (1, []),
        (2, [1]),
        (3, [2]),
    ]
    assert len(rules.run({"edge": [(n, n + 1) for n in range(5)]})["path"]) == 5 + 4 + 3


def test_a_proof_too_long_for_a_rule_is_counted_and_left(learn):
    learner, _ = learn(PATH, "path", {"edge": [(n, n + 1) for n in range(6)]}, max_conditions=4)
    assert (len(learner.rules), learner.tally["over max_conditions"]) == (4, 3)


def test_explanations_stop_at_an_operational_relation(learn):
    learner, _ = learn(PAPER, "life", paper_facts(0, "g", 3, "p", "B", 7), operational=["friends"])
    assert texts(learner) == [
        "life(t, g, min((friends - 3) / 9.0, 1.0)) :- friends(t, g, friends), friends > 3."
    ]


def test_the_metarules_decide_what_is_explained(learn, tmp_path):
    (tmp_path / "introspection.dl").write_text(
        """.decl deduced(f: number, goal: symbol, d: float)  .decl anticipated(f: number, d: float)
        .decl explain(f: number)  explain(f) :- deduced(f, _, d), d > 0.9, !anticipated(f, _)."""
    )
    weak, strong = (paper_facts(0, "g", 3, "p", "B", added) for added in (7, 9))
    assert not learn(PAPER, "life", weak, metarules=tmp_path)[0].rules
    assert learn(PAPER, "life", strong, metarules=tmp_path)[0].rules


def test_rules_are_refused_once_their_theory_has_changed(learn, tmp_path):
    learn(PATH, "path", {"edge": [(1, 2)]})
    (tmp_path / "theory.dl").write_text("// Only a remark.\r\n" + PATH.replace(", ", ","))
    load(tmp_path / "learned.dl")
    (tmp_path / "theory.dl").write_text(PATH.replace("edge(a, b).", "edge(b, a)."))
    with pytest.raises(KosumiError, match=r"theory\.dl', which has changed"):
        load(tmp_path / "learned.dl")
    (tmp_path / "theory.dl").unlink()
    assert load(tmp_path / "learned.dl").run({"edge": [(5, 6)]})["path"] == [(5, 6)]
