"""`check --oracle` agrees with a right run, notices a wrong one, and knows its limits."""

import random

import pytest
from random_programs import declarations, random_facts, random_rules, written

from kosumi.app.tools import oracle

RULES = """.decl e, p(a: number, b: number)  .decl name(s: symbol, x: float)  .decl any()
    .output p, any
    e(1, 2). e(2, 3). e(-7, 1). e(0, 5000000000). name("Ely", 0.5). name("\\"). #script", -0.0).
    p(a, b) :- e(a, b).
    p(a, c / 2) :- p(a, b), p(b, c), a != c.
    p(a % 4, strlen(s)) :- p(a, _), name(s, x), s > "A", x * a < 2.
    p(9, q) :- e(a, _), q = 6 / a, a != 0, !e(_, a).
    any() :- p(_, 3), name(s, _), !match("E.*", s).
"""


@pytest.fixture
def check(kosumi, tmp_path):
    def run(text, *flags, status=0):
        (tmp_path / "rules.dl").write_text(text)
        return kosumi("check", "--oracle", tmp_path / "rules.dl", *flags, status=status).output

    return run


@pytest.mark.parametrize("seed", range(10))
def test_random_programs_agree(check, seed):
    choose = random.Random(seed)
    rules = [rule for rule in random_rules(choose)[0].split("\n") if "{" not in rule]
    rules.append("p(X, Z) :- e(X, Y), p(Y, W), p(W, Z). p(X, Y) :- f(X, Y).")
    assert "agrees" in check(declarations() + written(random_facts(choose, 18)) + "\n".join(rules))


def test_a_difference_is_found(check, monkeypatch):
    assert "clingo agrees on all" in check(RULES)
    monkeypatch.setitem(oracle._ON_NUMBERS, "%", lambda a, b: a % b)
    assert "only Kosumi derives 1 of the rows of 'p': p(-3, 3)" in check(RULES, status=1)


def test_what_cannot_be_judged_is_named(check):
    assert "cannot judge an aggregate" in check(RULES + "p(0, count : e(_, _)).", status=1)


def test_clingo_is_stopped_at_the_time_limit(check):
    endless = ".decl n(x: number) magic  n(0). n(x + 1) :- n(x)."
    assert "took more than 1 s" in check(endless, "--max-seconds", 1, status=1)
