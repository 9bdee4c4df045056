"""A wrong program, fact or run is refused with its place and its cause."""

import random

import pytest
from support import GO_RULES

from kosumi.kernel import KosumiError

DECLARATIONS = ".decl n(x: number) .decl s(x: symbol) .decl g(x: number, d: degree)\n"

WRONG = [
    ("n(1)\nn(2).", "2:5", "expected '.'"),
    ("n(1) // note\nn(2).", "2:5", "expected '.'"),
    ("n(1 +).", "2:6", "expected a value"),
    ('s("open).', "2:3", "never closed"),
    ("/* open", "2:1", "never closed"),
    (r's("\q").', "2:3", "unknown escape"),
    (".ouptut n", "2:1", "did you mean '.output'"),
    (".comp Graph {}", "2:1", "components are not part"),
    ("n(x) <= n(y) :- x < y.", "2:6", "subsumption rules are not part"),
    (".type T = Leaf {} | Node {a: T}", "2:16", "algebraic data types are not part"),
    (".decl c(x: number) choice-domain x", "2:26", "choice domains are not part"),
    ('n(ord("a")).', "2:3", "'ord' is not part"),
    (".functor f(x: number): number", "2:10", "user-defined functor 'f' has no function"),
    ("n(@f(1)).", "2:3", "unknown functor '@f'"),
    (".type T <: number .decl t(x: T) t(x) :- n(x).", "2:35", "type number, which is not within T"),
    (
        ".type A .type B .decl a(x: A) .decl b(x: B) a(x) :- b(x).",
        "2:47",
        "has the type B, which is not within A",
    ),
    ("n(as(x, Tee)) :- n(x).", "2:9", "unknown type 'Tee'"),
    (".decl i(x: number) inline i(x) :- i(x).", "2:35", "form a cycle: i -> i"),
    (".decl i(x: number) inline i(x) :- n(x). .output i", "2:49", "is inline, so it has no"),
    (".decl i() inline i() :- s(_). n(count : i()).", "2:41", "cannot be in an aggregate"),
    (".decl i(x: number) inline i(x) :- x < 3. n(y) :- i(y).", "2:", "never gets a value"),
    ("n([1, 2]).", "2:3", "records are not part"),
    ('.include "absent.dl"', "2:10", "cannot read"),
    ('.import "absent.fml" as f', "2:9", "cannot read"),
    (".decl n(x: number)", "2:7", "already declared"),
    (".decl edge(x: numbr)", "2:15", "did you mean 'number'"),
    (".decl h(d: degree, x: number)", "2:12", "only the last column"),
    (".decl edge(x: number) n(x) :- egde(x).", "2:31", "did you mean 'edge'"),
    ("n(x) :- n(x, x).", "2:9", "has 1 columns, not 2"),
    ("n(x) :- n(y).", "2:3", "'x' never gets a value"),
    ("n(x) :- n(x + 1).", "2:11", "'x' never gets a value"),
    ("n(1) :- !s(x).", "2:12", "'x' never gets a value"),
    ("n(_).", "2:3", "'_' may stand only"),
    ("n(x) :- s(x).", "2:3", "is a symbol, where a number is needed"),
    ("n(1.5).", "2:3", "is a float, where a number is needed"),
    ("n(9223372036854775808).", "2:3", "does not fit"),
    ("n(mni(1, 2)).", "2:3", "unknown functor 'mni'"),
    ("n(1) :- 1 + 2.", "2:11", "expected a condition"),
    ("n(x) :- _ = count : g(x, _).", "2:13", "only inside this count"),
    ('n(1) :- !s(_). s("a") :- n(_).', "2:10", "through a negation: n -> s -> n"),
    ("n(count : n(_)).", "2:11", "through an aggregate"),
    ("g(1, 1.5).", "2:6", "a degree is from 0 to 1"),
    ("g(x + 1, 1 - d) :- g(x, d), x < 3.", "2:12", "only in ways that rise"),
    ("g(2, d) :- g(1, d), d < 0.5.", "2:23", "only in ways that rise"),
    ("g(2, e) :- g(1, d), e = 0.1 / d.", "2:6", "only in ways that rise"),
    ("n(" + "1 + " * 200 + "1).", "2:", "nested deeper than the limit of 100"),
    (
        'n(0). s("a") :- n(x), 6 / x > 1.',
        "2:7",
        "division by zero in this rule for 's', with x = 0",
    ),
    ("n(3). g(x, x / 2.0) :- n(x).", "2:7", "but 1.5 came out"),
    ('n(to_number("kg")).', "2:1", "'kg' does not start with a value of type number"),
]


@pytest.mark.parametrize(("text", "place", "cause"), WRONG, ids=[case[0][:40] for case in WRONG])
def test_wrong_program(program, text, place, cause):
    with pytest.raises(KosumiError) as raised:
        program(DECLARATIONS + text).run()
    assert f"rules.dl:{place}" in str(raised.value)
    assert cause in str(raised.value)


def test_all_problems_come_at_once_with_their_lines_shown(program):
    wrong = ["n(x) :- m(x).", "s(1).", ".decl t(x: numbr)", "t(1).", "n(1) :- a(), b()."]
    with pytest.raises(KosumiError) as raised:
        program(DECLARATIONS + "\n".join([*wrong, 'g(x, d) :- !g("x", 1).']))
    lines = [problem.place.line for problem in raised.value.diagnostics]
    assert lines == [2, 3, 4, 6, 6, 7, 7, 7]
    assert "    n(x) :- m(x).\n            ^" in str(raised.value)


def test_an_integer_division_that_feeds_a_degree_is_a_warning(program):
    start = DECLARATIONS + ".output g, s\n"
    assert "drops the fraction" in program(start + "g(x, d) :- n(x), d = x / 9.").warnings[0]
    assert not program(start + "g(x, x / 9.0) :- n(x).").warnings


def test_a_variable_used_once_and_an_unused_relation_are_warnings(program):
    rules = ".output g\ng(node, 1) :- n(node), n(nodes), n(_other), n(_)."
    unused, once = program(DECLARATIONS + rules).warnings
    assert "rules.dl:1:26: warning: the relation 's' is never used" in unused
    assert "rules.dl:3:26: warning: the variable 'nodes' is used once" in once
    assert "did you mean 'node'" in once
    assert not program(".decl a, b(x: number) b(x) :- a(x), (a(y); a(y + 1), a(y)).").warnings


@pytest.mark.parametrize(
    ("rules", "limit", "flag"),
    [
        ("n(0).\nn(x + 1) :- n(x).", {"max_tuples": 10_000}, "--max-tuples"),
        ("n(0).\nn(x + 1) :- n(x), x < 20.", {"max_tuples": 10}, "--max-tuples"),
        ('s("a").\ns(cat(x, x)) :- s(x).', {"max_symbol_mb": 1}, "--max-symbol-mb"),
        ("\nn(1) :- x = range(0, 9000000000000), x < 0.", {"max_seconds": 0.05}, "--max-seconds"),
    ],
)
def test_a_runaway_is_stopped_and_its_rule_named(program, rules, limit, flag):
    with pytest.raises(KosumiError, match=f"(?s)rules.dl:3:1: error: the run .*{flag}"):
        program(DECLARATIONS + rules, **limit).run()


@pytest.mark.parametrize(
    ("facts", "cause"),
    [
        ({"m": [(1,)]}, "not a declared relation"),
        ({"n": [(1,), (1, 2)]}, "row 2: expected 1 values, found 2"),
        ({"n": [("1",)]}, "row 1: 'x' needs a number, not '1'"),
        ({"n": [(1.5,)]}, "needs a number, not 1.5"),
        ({"n": [(2**63,)]}, "needs a number"),
        ({"s": [(None,)]}, "needs a symbol"),
        ({"g": [(1, 0.5), (2, float("nan"))]}, "row 2: 'd' needs a degree"),
    ],
)
def test_wrong_facts_from_python(program, facts, cause):
    with pytest.raises(KosumiError, match=cause):
        program(DECLARATIONS).run(facts)


def test_mangled_rules_are_refused_or_run_but_never_crash(program):
    source = "".join((GO_RULES / name).read_text() for name in ("facts.dl", "signals.dl"))
    words = [*'(),.;:!_"{}=<', " 0 ", " m ", "-", "1.5", " count ", " max ", " range(1, 3) ", ""]
    choose, refused = random.Random(1), 0
    for _ in range(100):
        at = choose.choice([i for i, char in enumerate(source) if char in "(),"])
        try:
            mangled = source[:at] + choose.choice(words) + source[at + choose.randrange(3) :]
            program(mangled).run(
                {"move": [(1, "B")], "played": [(1, "A1")], "win_rate": [(1, 0.5)]}
            )
        except KosumiError:
            refused += 1
    assert 40 < refused < 100
