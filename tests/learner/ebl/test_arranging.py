"""The default output: exactly the theory's answer, for less work, and an honest account of it."""

import random
from dataclasses import replace
from pathlib import Path

import pytest
from random_theories import GRADED, random_example, random_theory

from kosumi.kernel import load
from kosumi.kernel.inspect.runs import steps_taken
from kosumi.learner.domains import DOMAINS
from kosumi.learner.ebl import Example, Learner, Theory, report
from kosumi.learner.ebl.arranging import loaded
from kosumi.learner.ebl.learned_file import Case
from kosumi.learner.ebl.unfolding import cases_of, unfoldable

PATH = """.decl edge, path(a: number, b: number)
    path(a, b) :- edge(a, b).  path(a, c) :- path(a, b), edge(b, c)."""


def test_rules_that_save_nothing_are_dropped_and_the_report_says_so(learn, tmp_path):
    layers = [(10 * n + a, 10 * n + 10 + b) for n in range(5) for a in range(8) for b in range(8)]
    examples = [{"edge": layers}] * 2
    learner, rules = learn(PATH, "path", *examples, alone=False)
    assert len(learner.rules) == 5
    assert not any(rule.is_kept or rule.utility > 0 for rule in learner.rules)
    assert rules.run(examples[0])["path"] == learner.theory.program.run(examples[0])["path"]
    summary = learner.finish([Example(str(n), facts) for n, facts in enumerate(examples)])
    assert report.learning(learner, summary, tmp_path).endswith("there is no gain.")


def test_the_theory_is_asked_only_for_the_keys_that_are_wanted(learn):
    theory = f"""{PATH} .decl query, goal(a: number, b: number)
        goal(a, b) :- query(a, b), path(a, b)."""
    facts = {"edge": [(n, n + 1) for n in range(300)], "query": [(3, 5)]}
    learner, rules = learn(theory, "goal", facts, alone=False)
    facts["query"] = [(7, 9), (290, 299)]
    fast, plain = rules.run(facts), learner.theory.program.run(facts)
    assert fast["goal"] == plain["goal"] == facts["query"]
    assert 20 * steps_taken(fast) < steps_taken(plain)
    assert fast["path"] == plain["path"]


def test_rules_that_cover_the_cubes_replace_the_search_and_claim_what_they_save(tmp_path):
    cubes = DOMAINS["cubes"]
    learner, examples = Learner(Theory(cubes.theory, cubes.goals)), cubes.examples(8, 1)
    for example in examples[:3]:
        learner.learn(example)
    gain = learner.finish(examples).gain
    learner.save(tmp_path / "out.dl")
    assert learner.ordered()
    assert learner.file.left_open()
    programs, saved = (learner.theory.program, load(tmp_path / "out.dl")), 0
    for example in cubes.examples(20, 2, held_out=True):
        exact, ours = (program.run(example.facts) for program in programs)
        saved += (steps_taken(exact) - steps_taken(ours)) / 20
        assert ours["high_tower"] == exact["high_tower"]
    assert saved > 0.6 * gain.theory_steps
    assert 1 / 1.5 < (gain.theory_steps - gain.learned_steps) / saved < 1.5
    assert 1 / 1.5 < sum(rule.utility for rule in learner.ordered()) / saved < 1.5


@pytest.mark.parametrize("seed", range(4, 16))
def test_every_arrangement_is_exact_before_it_is_tried(tmp_path, seed):
    choose = random.Random(5000 + seed)
    (tmp_path / "theory.dl").write_text(random_theory(choose))
    theory = Theory(tmp_path / "theory.dl", choose.choice([["c"], ["r"], ["b", "c"]]))
    learner = Learner(theory)
    deduction = learner.deduce(Example("", random_example(choose)))
    free = unfoldable(theory, [deduction])
    rules = cases_of(theory, free) or cases_of(theory, set())
    cases = tuple(Case(learner.reorder(rule), None) for rule in rules)
    file = replace(learner.file, cases=cases, on_demand=frozenset(free), shares=seed % 2 == 0)
    program = loaded(file)
    for facts in (random_example(choose) for _ in range(8)):
        exact, ours = theory.program.run(facts), program.run(facts)
        for name in (goal.name for goal in theory.goals):
            one, other = (
                {row[:2]: row[2] if name in GRADED else 1 for row in result[name]}
                for result in (ours, exact)
            )
            assert one == pytest.approx(other)


def test_a_join_that_rules_have_in_common_is_worked_out_once(learn):
    theory = """.decl e(a: number, b: number)  .decl p, q, r, s, goal(a: number)
        .decl far(a: number)  far(c) :- e(0, a), e(a, b), e(b, c).
        goal(x) :- far(x), (!p(x); !q(x); !r(x); !s(x))."""
    edges = [(a, b) for a in range(4) for b in range(4)]
    marks = [dict.fromkeys({*"pqrs"} - {free}, range(4)) | {"e": edges} for free in "pqrs"]
    learner, _ = learn(theory, "goal", *marks)
    file = replace(learner.file, shares=True)
    assert file.text(Path("out.dl")).count(":- shared_1(x), !") == 4
    assert loaded(file).run(marks[0])["goal"] == [(n,) for n in range(4)]
