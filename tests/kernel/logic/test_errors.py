"""A wrong program, fact or run is refused with its place and its cause."""

import random

import pytest
from support import GO_RULES

from kosumi.kernel import KosumiError

DECLARATIONS = ".decl n(x: number) .decl s(x: symbol) .decl g(x: number, d: degree)\n"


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
