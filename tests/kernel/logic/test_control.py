"""What changes the work and not the result: the planner, inlining, magic sets and qualifiers."""

import itertools

import pytest

from kosumi.kernel import KosumiError

NATURALS = ".decl nat(x: number) nat(0). nat(x + 1) :- nat(x), x < 9999.\n"
MAGIC = '.pragma "magic-transform" "*"\n.output out\n'
CHAIN = """.decl edge(a: number, b: number) edge(x, x + 1) :- x = range(0, 20000).
.decl path(a: number, b: number) path(a, b) :- edge(a, b).
"""
PAIRS = ".decl pair(x: number, y: number) {} pair(x, y) :- nat(x), nat(y).\n"

FEW_OF_MANY = {
    "inline": (NATURALS + PAIRS.format("inline") + "out(y) :- pair(x, y), x < 3, y = x * x.", 3),
    "inline, negated": (
        NATURALS + PAIRS.format("inline") + "out(x) :- nat(x), !pair(x, x + 2).",
        2,
    ),
    "inline, bound by the caller": (
        NATURALS + ".decl big(x: number) inline big(x) :- x > 9995. out(x) :- nat(x), big(x).",
        4,
    ),
    "magic qualifier": (NATURALS + PAIRS.format("magic") + "out(x) :- pair(x, 7), x < 5.", 5),
    "left recursion": (
        MAGIC + CHAIN + "path(a, c) :- path(a, b), edge(b, c). out(b) :- path(19990, b).",
        10,
    ),
    "left recursion, written after a stored atom": (
        MAGIC + CHAIN + "path(a, c) :- edge(b, c), path(a, b). out(b) :- path(19000, b).",
        1000,
    ),
    "right recursion": (
        MAGIC + CHAIN + "path(a, c) :- edge(a, b), path(b, c). out(a) :- path(a, 6).",
        6,
    ),
    "negation and aggregate": (
        MAGIC + CHAIN + "path(a, c) :- path(a, b), path(b, c)."
        "out(n) :- a = range(19990, 19997), !path(a, 19993), n = count : path(a, _).",
        4,
    ),
    "a demand that would never end": (
        MAGIC + ".decl n(x: number) n(9). n(x) :- x = range(0, 9), n(x + 1). out(1) :- n(2).",
        1,
    ),
    "equivalence": (
        ".decl e(a: number, b: number) eqrel magic e(x, x + 1) :- x = range(0, 20000)."
        "out(x) :- e(5, x), x < 8.",
        8,
    ),
}


@pytest.mark.parametrize("case", FEW_OF_MANY)
def test_a_few_rows_of_a_huge_relation(program, case):
    rules, count = FEW_OF_MANY[case]
    result = program(f".decl out(x: number)\n{rules}", max_tuples=300_000).run()
    assert len(result["out"]) == count
    assert result.why("out(_)").to_json()["holds"]


def test_what_was_not_asked_for_can_be_asked_later_or_is_refused(program):
    rules = ".decl out(x: number)\n" + FEW_OF_MANY["left recursion"][0]
    result = program(rules, max_tuples=300_000).run()
    assert result.why("path(19000, 19002)").holds
    assert not result.why("path(19002, 19000)").holds
    for _ in range(2):
        with pytest.raises(KosumiError, match="--max-tuples"):
            result["path"]


def test_the_written_order_matters_only_as_written(program):
    calls = []

    def noted(x: int) -> int:
        calls.append(x)
        return x

    facts = {"many": range(500), "few": [3, 7], "link": [(i, i + 1) for i in range(500)]}
    start = ".decl many, few(x: number) .decl link(a: number, b: number) .decl out(x: number)"
    for qualifier, expected in (("", {2}), ("as_written", {2, 500})):
        counts = set()
        for body in itertools.permutations(["many(a)", "link(a, b)", "few(b)", "@noted(a) > 0"]):
            calls.clear()
            loaded = program(f"{start} {qualifier} out(a) :- {', '.join(body)}.", {"noted": noted})
            assert loaded.run(facts)["out"] == [(2,), (6,)]
            counts.add(len(calls))
        assert counts == expected


@pytest.mark.parametrize(("qualifier", "counts"), [("", [2, 3, 3]), ("in_order", [2, 2, 1])])
def test_in_order_skips_the_keys_that_a_rule_cannot_improve(program, qualifier, counts):
    result = program(f""".decl a, b(x: number, d: degree) .decl n(x: number)
        .decl out(x: number, d: degree) {qualifier} as_written
        out(x, d) :- a(x, d).
        out(x, min(d, 0.6)) :- n(x), b(x, d).
        out(x, 0.5 * d) :- n(x), b(x, d).
    """).run(
        {"a": [(1, 0.6), (2, 0.1)], "b": [(1, 1), (2, 1), (3, 0.2)], "n": [1, 2, 3]}, profile=True
    )
    assert result["out"] == [(1, 0.6), (2, 0.6), (3, 0.2)]
    costs = sorted(result.profile, key=lambda cost: cost.line)
    assert [cost.instantiations for cost in costs] == counts
    assert [cost.tuples for cost in costs] == [2, 2, 0]


def test_a_plan_that_would_loop_over_an_unrelated_relation_starts_elsewhere(program):
    rules = program(
        """.decl big(m: number, t: number, j: number)  .decl name(j: number, w: number)
        .decl live(m: number, f: number)  .decl member(m: number, t: number, f: number)
        .decl r(m: number, w: number)
        r(m, w) :- big(m, t, j), name(j, w), live(m, f), member(m, t, f)."""
    )
    facts = {
        "big": [(n % 100, n // 100, n % 361 if n % 10 == 0 else -1) for n in range(6000)],
        "name": [(j, j) for j in range(361)],
        "live": [(n % 100, n // 100) for n in range(1500)],
        "member": [(n % 100, n // 100, n // 400) for n in range(6000)],
    }
    result = rules.run(facts)
    assert result["r"] == sorted({(m, j) for m, _, j in facts["big"] if j >= 0})
    assert sum(result._evaluation().steps.values()) < 100_000
