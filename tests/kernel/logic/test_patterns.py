"""`match` against Python's backtracking engine, and the limits inside it and inside loading."""

import random
import re

import pytest

from kosumi.kernel import KosumiError

# Pieces that mean the same in both dialects, for texts with no line end.
ATOMS = ["a", "b", "-", ".", r"\d", r"\W", r"\.", r"\x61", "[ab]", "[^a]", "[a-c1-]", r"[\d\]]"]
REPEATS = ["", "", "", "*", "+", "?", "*?", "{2}", "{0,2}", "{1,}"]


def random_pattern(choose, depth):
    def piece():
        if depth and choose.random() < 0.3:
            return f"{choose.choice(['(', '(?:'])}{random_pattern(choose, depth - 1)})"
        return choose.choice(ATOMS)

    def alternative():
        pieces = [piece() + choose.choice(REPEATS) for _ in range(choose.randint(1, 3))]
        return choose.choice(["", "", "^", r"\b"]) + "".join(pieces)

    return "|".join(alternative() for _ in range(choose.choice([1, 1, 2])))


def test_random_patterns_agree_with_backtracking(program):
    choose = random.Random(0)
    starts = ["", "", "(?=.*a)", "(?!b)(?=..)"]
    patterns = [f"{choose.choice(starts)}({random_pattern(choose, 1)})" for _ in range(150)]
    texts = ["".join(choose.choices("aab1-.]", k=choose.randint(0, 4))) for _ in range(40)]
    result = program(""".decl pattern, text(x: symbol)  .decl yes(p: symbol, t: symbol)
        yes(p, t) :- pattern(p), text(t), match(p, t).""").run({"pattern": patterns, "text": texts})
    expected = {(p, t) for p in patterns for t in texts if re.fullmatch(p, t)}
    assert len(expected) > 300
    assert set(result["yes"]) == expected


def test_one_long_match_is_left_at_the_time_limit(program):
    """The pattern's automaton is far too large to keep, so this text would take seconds."""
    text = "".join(random.Random(0).choices("ab", k=150_000))
    rules = '.decl s, r(x: symbol)  r(x) :- s(x), match(".*a.{1000}.{1000}c", x).'
    with pytest.raises(KosumiError, match=r"took more than 0\.2 s"):
        program(rules, max_seconds=0.2).run({"s": [text]})


def test_a_rule_that_doubles_at_each_level_is_stopped_while_loading(program):
    body = "n(w)"
    for level in range(30):
        body = f"n(w{level}), _ = max x{level} : {{ n(x{level}), {body} }}"
    witnesses = ", ".join(f"x{level} + 0 >= w{level}" for level in range(30))
    with pytest.raises(KosumiError, match="--max-seconds"):
        program(f".decl n, r(x: number)  r(w) :- {body}, {witnesses}.", max_seconds=0.2)


def test_an_invalid_pattern_among_the_facts_is_a_warning(program):
    rules = program('.decl p, r(x: symbol)  r(x) :- p(x), (match(x, "a"); !match(x, "a")).')
    result = rules.run({"p": ["a{z}", "b"]})
    assert result["r"] == [("b",)]
    assert [w.cause for w in result.warnings] == ['"a{z}" is not a valid pattern']
