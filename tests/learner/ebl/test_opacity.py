"""What the learner cannot unfold stays a condition, and its rules still conclude nothing wrong."""

import random

import pytest

from kosumi.base.errors import KosumiError
from kosumi.kernel import Limits
from kosumi.learner.ebl.justification import unfold

START = """
.type Pair = [a: number, b: number]
.decl edge(a: number, b: number)
.decl goal, step(a: number, b: number)
goal(a, c) :- step(a, b), edge(b, c).
step(a, b) :- middle(a, b), a != b.
"""
PLAIN = ".decl middle(a: number, b: number)"
# Each defines `middle`.
FEATURES = {
    "record": f"""{PLAIN} .decl held(p: Pair)
        held([a, b]) :- edge(a, b). middle(a, b) :- held([b, a]).""",
    "gap": f"""{PLAIN} .decl some(a: number, b: number?)
        some(a, b) :- edge(a, b), a < 2. some(a, missing) :- edge(a, _).
        middle(a, coalesce(b, 0)) :- some(a, b).""",
    "time": f"{PLAIN} middle(a, weekday(date(2026, 1, b + 1))) :- edge(a, b).",
    "no value": f"""{PLAIN}
        middle(a, b) :- edge(a, b), _unused = index_of("012", to_string(a)).""",
    "rounding": f"{PLAIN} middle(a, round(b / 2.0)) :- edge(a, b).",
    "top": f"{PLAIN} middle(a, b) :- edge(a, _), b = top(1) x : edge(a, x).",
    "choice": f"{PLAIN} choice-domain a\nmiddle(a, b) :- edge(a, b).",
    "least": f"{PLAIN} middle(a, b) :- edge(a, b). middle(a, x) <= middle(a, y) :- y < x.",
    "subsumed": f"{PLAIN} middle(a, b) :- edge(a, b). middle(a, x) <= middle(a, y) :- edge(x, y).",
    "limited": f"""{PLAIN} .limitsize middle(n=4)
        middle(a, b) :- edge(a, b), a = 0. middle(a, c) :- middle(a, b), edge(b, c).""",
    "iteration": f"""{PLAIN} middle(a, 0) :- edge(a, _).
        middle(b, as(recursive_iteration_cnt(), number)) :- middle(a, n), edge(a, b), n < 2.""",
}


def random_edges(choose):
    return {"edge": [*{(choose.randrange(5), choose.randrange(5)) for _ in range(9)}]}


@pytest.mark.parametrize("feature", FEATURES)
def test_a_new_kind_of_rule_stays_a_condition(learn, feature):
    choose = random.Random(1)
    example = random_edges(choose)
    learner, rules = learn(START + FEATURES[feature], "goal", example)
    [text] = (learner.show(rule.rule) for rule in learner.rules)
    assert "middle(" in text
    assert "step(" not in text
    for facts in (example, *(random_edges(choose) for _ in range(3))):
        assert rules.run(facts)["goal"] == learner.theory.program.run(facts)["goal"]


def test_records_and_times_pass_through_a_learned_rule_and_its_proof(learn, tmp_path):
    theory = """
    .type Pair = [a: number, b: symbol]
    .decl seen, late, goal(p: Pair, t: time)
    .decl due(t: time)
    late(p, t) :- seen(p, t), due(d), t > d.
    goal(p, t) :- late(p, t).
    goal([0, "none"], t) :- due(t).
    """
    facts = {"seen": [((1, "a, b"), "2026-03-01"), (None, "2026-04-01")], "due": [("2026-02-01",)]}
    learner, rules = learn(theory, "goal", facts, alone=False, drop_costly=False)
    assert [learner.show(rule.rule).count("seen(") for rule in learner.rules] == [1]
    assert learner.tally["opaque"] == 1
    result = rules.run(facts)
    assert result["goal"] == learner.theory.program.run(facts)["goal"]
    for record in ('[1, "a, b"]', "nil"):
        answer = unfold(result.why(f"goal({record}, _)"), tmp_path / "learned.dl", result, Limits())
        assert f"late({record}, " in str(answer)


@pytest.mark.parametrize(
    ("feature", "cause"),
    [("choice", "keeps only some"), ("least", "keeps only some"), ("time", "weekday")],
)
def test_a_goal_that_cannot_be_learned_is_refused(learn, feature, cause):
    with pytest.raises(KosumiError, match=cause):
        learn(START + FEATURES[feature], "middle", {"edge": [(1, 2)]})
