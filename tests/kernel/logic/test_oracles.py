"""Seeded random programs against clingo, and degrees against a naive fixed point."""

import math
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from proof_checker import ProofChecker, parse
from random_programs import (
    RELATIONS,
    all_facts,
    clingo_model,
    declarations,
    random_facts,
    random_rules,
    written,
)

from kosumi.kernel import load


@pytest.mark.parametrize("seed", range(60))
def test_random_programs_agree_with_clingo_and_every_proof_is_right_and_shallowest(program, seed):
    choose = random.Random(seed)
    facts, (ours, theirs) = random_facts(choose, 18), random_rules(choose)
    text = declarations() + written(facts) + ours
    result, model = program(text).run(), clingo_model(written(facts) + theirs)
    assert all_facts(result) == model
    checker = ProofChecker(text, facts, model)
    for name, a, b in sorted(model):
        levels = checker.check(result.why(f"{name}({a}, {b})").proof, (name, a, b))
        assert levels == checker.fewest_levels[name, a, b]
    for name, a, b in choose.sample(sorted(model), 10):
        answer = result.why(f"{name}({b}, {a})").to_json()
        assert answer["holds"] == ((name, b, a) in model)
        assert answer["holds"] or answer["failures"]


@pytest.mark.parametrize("seed", range(100, 130))
def test_no_hint_changes_a_result_or_spoils_a_proof(program, seed):
    choose = random.Random(seed)
    facts, (ours, theirs) = random_facts(choose, 18), random_rules(choose)
    hints = ["magic"] * 4 + ["in_order", "as_written", "as_written in_order", ""]
    text = declarations(**{name: choose.choice(hints) for name in RELATIONS}) + written(facts)
    text += ours + '\n.pragma "magic-transform" "*" .output t' * (seed % 2)
    result, model = program(text).run(), clingo_model(written(facts) + theirs)
    checker = ProofChecker(text, facts, model)
    for name, a, b in choose.sample(sorted(model), 12):
        checker.check(result.why(f"{name}({a}, {b})").proof, (name, a, b))
        assert result.why(f"{name}({b}, {a})").holds == ((name, b, a) in model)
    assert all_facts(result) == model


@pytest.mark.parametrize("seed", range(200, 220))
def test_inlining_changes_no_result(program, seed):
    choose = random.Random(seed)
    facts, (ours, theirs) = random_facts(choose, 18), random_rules(choose)
    more = """
        i(X, Y) :- r(X, Z), p(Z, Y). i(X, X) :- e(X, _), !q(X, 2). i(1, 2).
        j(X, 3) :- i(X, X). j(X, Y) :- i(X, Z), i(Y, Z), Z < 4.
        t(X, Y) :- j(X, Y), t(Y, _). t(X, Y) :- f(X, Y), !j(Y, X), !i(_, X).
    """
    inline = ".decl i, j(a: number, b: number) inline\n"
    result = program(declarations() + inline + written(facts) + ours + more).run()
    model = clingo_model(written(facts) + theirs + more.replace("!", "not "))
    assert all_facts(result) == {fact for fact in model if fact[0] in RELATIONS}
    for name, a, b in choose.sample(sorted(model), 12):
        assert result.why(f"{name}({a}, {b})").to_json()["holds"]
        assert result.why(f"{name}({b}, {a})").holds == ((name, b, a) in model)


def test_the_proof_checker_refuses_a_forged_proof(program):
    facts = [("e", 1, 2), ("e", 2, 3)]
    text = declarations() + written(facts) + "p(X, Z) :- e(X, Y), e(Y, Z), !f(X, Z)."
    result = program(text).run()
    proof, model = result.why("p(1, 3)").proof, all_facts(result)
    assert ProofChecker(text, facts, model).check(proof, ("p", 1, 3)) == 1
    for given_facts, blocked in ((facts[:1], set()), (facts, {("f", 1, 3)})):
        with pytest.raises(AssertionError):
            ProofChecker(text, given_facts, model | blocked).check(proof, ("p", 1, 3))
    proof.bindings["Y"] = 1
    with pytest.raises(AssertionError):
        ProofChecker(text, facts, model).check(proof, ("p", 1, 3))


@pytest.fixture(scope="module")
def strongest_paths(tmp_path_factory):
    file = tmp_path_factory.mktemp("rules") / "paths.dl"
    file.write_text("""
        .decl edge, widest, likeliest(a: number, b: number, d: degree)
        widest(a, b, d), likeliest(a, b, d) :- edge(a, b, d).
        widest(a, c, min(d, e)) :- widest(a, b, d), widest(b, c, e).
        likeliest(a, c, d * e) :- likeliest(a, b, d), edge(b, c, e).
    """)
    return load(file)


def degree_proved(proof, edges):
    """Checks each step against the rules above, and returns the degree that it concludes."""
    name, (a, c, degree) = proof.fact.partition("(")[0], parse(proof.fact)[1:]
    if proof.kind == "given":
        assert (name, (a, c, degree) in edges) == ("edge", True)
        return degree
    ends = [end for child in proof.children for end in parse(child.fact)[1:3]]
    assert (ends[0], ends[1:-1:2], ends[-1]) == (a, ends[2:-1:2], c)
    degrees = [degree_proved(child, edges) for child in proof.children]
    assert degree == (min if name == "widest" else math.prod)(degrees)
    return degree


NODE = st.integers(0, 6)


@given(edges=st.lists(st.tuples(NODE, NODE, st.integers(0, 8).map(lambda n: n / 8)), max_size=25))
def test_degrees_agree_with_a_naive_fixed_point(strongest_paths, edges):
    result = strongest_paths.run({"edge": edges})
    for name, join in (("widest", min), ("likeliest", lambda d, e: d * e)):
        best = {}
        for _ in range(8):
            longer = [
                (a, c, join(d, e)) for (a, b), d in best.items() for x, c, e in edges if x == b
            ]
            for a, b, d in edges + longer:
                best[a, b] = max(d, best.get((a, b), 0))
        assert result[name] == sorted((*key, d) for key, d in best.items())
        for a, b in best:
            assert degree_proved(result.why(f"{name}({a}, {b}, _)").proof, edges) == best[a, b]
