"""Threads that make symbols and records give each the word that one thread would."""

import random

import pytest

from kosumi.kernel import KosumiError
from kosumi.kernel.inspect.runs import evaluation_of, steps_taken
from kosumi.kernel.logic.vm import hot_rules, lanes, sharing, text
from kosumi.kernel.logic.vm.hot_rules import warm

TYPES = """.type List = [head: symbol, tail: List]  .type Pair = [a: number, b: number]
    .type Tree = Leaf {} | Name {s: symbol} | Fork {left: Tree, n: number, right: Tree}
    .decl e(a: symbol, n: number, b: symbol)
"""
ONLY_STORED = {
    "a text": (
        ".decl r(s: symbol?, n: number)  r(cat(a, to_string(n), substr(cat(b, a), 1, 4)), -n) :- "
        "e(a, n, c), e(c, _, b).",
        lambda a, n, b: (f"{a}{n}{(b + a)[1:5]}", -n),
    ),
    "values that outlast a loop": (
        '.decl r(s: symbol, l: List)  r(s, [b, l]) :- e(a, n, c), s = cat(a, "-"), l = [s, nil], '
        "e(c, _, b).",
        lambda a, n, b: (f"{a}-", (b, (f"{a}-", None))),
    ),
    "branches": (
        ".decl r(t: Tree, p: Pair)  r($Fork($Name(cat(a, b)), -n, $Leaf), [-n, n % 3]) :- "
        "e(a, n, c), e(c, _, b).",
        lambda a, n, b: (("Fork", ("Name", a + b), -n, ("Leaf",)), (-n, n % 3)),
    ),
}


def links(seed, names=None):
    choose, names = random.Random(seed), names or [f"n{n}" * (n % 7) for n in range(60)]
    return [(choose.choice(names), n, choose.choice(names)) for n in range(300)]


def words(rules, facts, threads):
    """All that a run stored, or its error."""
    try:
        result = rules.run({"e": facts}, threads=threads)
    except KosumiError as refusal:
        return str(refusal)
    run = evaluation_of(result)
    values, relations = run.database.values, run.plans.program.relations.values()
    held = [*map(run.database.table, relations), *values._interned.values()]
    return [table.rows.tolist() for table in held], [*values.symbols], steps_taken(result)


@pytest.mark.parametrize("is_compiled", [False, True])
@pytest.mark.parametrize("case", ONLY_STORED)
def test_threads_share_a_rule_that_makes(program, eager, monkeypatch, case, is_compiled):
    if is_compiled:
        monkeypatch.setattr(hot_rules, "warm", warm)
        monkeypatch.setattr(hot_rules, "STEPS_TO_START", 1)
        monkeypatch.setattr(hot_rules, "STEPS_FOR_AN_INSTRUCTION", 0)
    (rule, row), facts = ONLY_STORED[case], links(0)
    rules = program(TYPES + rule)
    expected = {row(a, n, b) for a, n, c in facts for d, _, b in facts if c == d}
    assert set(rules.run({"e": facts}, threads=3)["r"]) == expected
    assert {one[lanes.SETBACK] for team in eager for one in team._passes} == {0}
    assert words(rules, facts, 3) == words(rules, facts, 1)


def random_term(choose, type_, known, depth):
    def part(type_):
        return random_term(choose, type_, known, depth - 1)

    plain = {"List": ["nil"], "Tree": ["$Leaf"], "number": ["n % 4", "-m", "n", "1"]}.get(type_, [])
    if depth < 1 or choose.random() < 0.25 or type_ == "number":
        return choose.choice(plain + [name for name, own in known.items() if own == type_])
    makers = {
        "symbol": [
            lambda: f"cat({part('symbol')}, {part('symbol')})",
            lambda: f"to_string({part('number')})",
            lambda: f"substr({part('symbol')}, {choose.randrange(3)}, 9)",
            lambda: f"max({part('symbol')}, {part('symbol')})",
        ],
        "List": [lambda: f"[{part('symbol')}, {part('List')}]"],
        "Tree": [
            lambda: f"$Name({part('symbol')})",
            lambda: f"$Fork({part('Tree')}, {part('number')}, {part('Tree')})",
        ],
    }
    return choose.choice(makers[type_])()


def random_rules(choose):
    """Some of the values that they make are also compared, looked up or taken apart."""
    text = TYPES + ".decl r0, r1, r2(s: symbol, l: List, t: Tree)\n"
    text += f".decl r3(s: symbol, l: List, t: Tree) {choose.choice(['', 'choice-domain s'])}\n"
    for relation in range(4):
        known, body = dict.fromkeys("abc", "symbol"), ["e(a, n, c)", "e(c, m, b)"]
        for name, type_ in zip("stuv", ["symbol", "symbol", "Tree", "Tree"], strict=True):
            body.append(f"{name} = {random_term(choose, type_, known, 2)}")
            known[name] = type_
        readers = ["s != t", "strlen(t) > 2", "v = $Fork(_, _, _)", "ord(s) % 3 > 0", "u != v"]
        readers += ["!e(s, _, _)", "count : e(t, _, _) < 3", "7 / (n - m - 250) < 9"]
        readers += [f"!r{lower}(s, _, _)" for lower in range(relation)]
        body += choose.sample(readers, choose.choice([0, 0, 1, 2]))
        head = (random_term(choose, type_, known, 2) for type_ in ("symbol", "List", "Tree"))
        text += f"r{relation}({', '.join(head)}) :- {', '.join(body)}.\n"
    return text


@pytest.mark.parametrize("seed", range(12))
def test_random_rules_store_the_same_words_on_any_threads(program, eager, monkeypatch, seed):
    choose = random.Random(seed)
    monkeypatch.setattr(sharing, "WORDS_IN_A_LANE", choose.choice([8, 128, 5000]))
    # Python must see to a join that composes, and to a very long text.
    odd = choose.choice([[], ["e", "\u0301"], ["x" * (text.LONGEST - 3)]])
    facts = links(seed, [*odd, "", *(f"name {n}" for n in range(70))])
    rules = program(random_rules(choose))
    assert words(rules, facts, 2) == words(rules, facts, 5) == words(rules, facts, 1)
    assert eager


GROWING = """.decl r, q(l: List, s: symbol)
    r(nil, a) :- e(a, _, _).  q([a, l], b) :- r(l, a), e(a, _, b).  r([b, l], b) :- q(l, b)."""


@pytest.mark.parametrize(
    "limit", [{"max_record_depth": 3}, *({"max_tuples": most} for most in range(3000, 30000, 3700))]
)
def test_a_limit_on_records_stops_the_same_rule_on_any_threads(program, eager, limit):
    rules, facts = program(TYPES + GROWING, **limit), links(1)
    assert "past-limit" in words(rules, facts, 1)
    assert words(rules, facts, 3) == words(rules, facts, 1)
    assert eager


def test_threads_stop_at_the_limit_on_symbols(program, eager):
    rule = '.decl r(s: symbol)  r(cat(a, "/", to_string(x))) :- e(a, _, _), x = range(0, 9999999).'
    assert "--max-symbol-mb" in words(program(TYPES + rule, max_symbol_mb=1), links(2), 3)
    assert eager


def test_an_error_shows_the_value_of_a_draft(program, eager):
    rule = """.decl r(s: symbol, n: number)
        r(s, 1 / (n + m - 590)) :- e(a, n, _), s = cat("<", to_string(n), ">"), e(_, m, _)."""
    rules, facts = program(TYPES + rule), links(3)
    assert 's = "<291>"' in words(rules, facts, 3) == words(rules, facts, 1)
    assert eager
