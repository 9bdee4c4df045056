"""The rule language, as cases: a program and the rows that it gives `out`."""

import math
import threading

import numpy as np
import pytest
from support import TIP

ROADS = """.decl road(a: symbol, b: symbol, km: number)
road("Ely", "Bath", 5). road("Ely", "York", 5). road("Bath", "York", 9). road("Hull", "Ely", 9).
.decl town(a: symbol)
town("Ely"). town("Bath"). town("York").
"""

VALUES = [
    ("number", "-7 / 2", -3),
    ("number", "-7 % 2", -1),
    ("number", "7 % -2", 1),
    ("number", "-3 ^ 2", -9),
    ("number", "2 ^ 3 ^ 2", 512),
    ("number", "2 ^ -1", 0),
    ("number", "1 + 2 * 3 - 4 - 1", 2),
    ("number", "9223372036854775807 + 1", -(2**63)),
    ("number", "-9223372036854775808 / -1", -(2**63)),
    ("number", "0x2A + 0b101", 47),
    ("number", "10.0.0.1", 167772161),
    ("number", "(12 band 10) + (12 bor 10) + (12 bxor 10) + bnot 0", 27),
    ("number", "(-8 bshr 1) + (1 bshl 65) + (-1 bshru 60)", 13),
    ("number", "(2 land 3) + (0 lor 0) + (1 lxor 1) + lnot 0", 2),
    ("number", "min(3, 1, 2) + max(3, 1, 2) + abs(-4)", 8),
    ("number", 'strlen("né") + to_number("12kg") + to_number(2.9)', 17),
    ("unsigned", "0 - 1", 2**64 - 1),
    ("unsigned", "max(18446744073709551615u, 1) / 2", 2**63 - 1),
    ("float", "7 / 2", 3.5),
    ("float", "1 / 0", math.inf),
    ("float", "7 % 4 + 0.5", 3.5),
    ("float", 'to_float("2.5e1x") + sqrt(4)', 27.0),
    ("degree", "prod(0.5, 0.5)", 0.25),
    ("degree", "probor(very(0.5), bdif(0.75, 0.75))", 0.625),
    ("symbol", 'cat("a", "b") + to_string(2.5) + to_string(3)', "ab2.5000003"),
    ("symbol", 'substr("kosumi", 2, 3) + substr("go", 1, -1) + substr("go", 9, 1)', "sumo"),
    ("symbol", 'min("b", "a", "c")', "a"),
    ("symbol", r'"tab\there \"quoted\""', 'tab\there "quoted"'),
]

RULES = [
    ("a: symbol", "out(a) :- town(a), !road(a, _, _).", ["York"]),
    ("a: symbol", 'out(a) :- road(a, "Bath", _); road(a, _, 9), a != "Hull".', ["Bath", "Ely"]),
    ("a: symbol", 'out(a) :- town(a), !(a = "Ely"; road(a, _, 9)).', ["York"]),
    ("a: symbol", "out(a), out(b) :- road(a, b, 5), true.", ["Bath", "Ely", "York"]),
    ("a: symbol", 'out(a) :- town(a), a < "F", a >= "Bath".', ["Bath", "Ely"]),
    ("a: symbol", 'out(a) :- town(a), cat("Z", a) > cat("Z", "C").', ["Ely", "York"]),
    ("a: symbol", 'out(a) :- town(a), contains("or", a).', ["York"]),
    ("a: symbol", 'out(a) :- town(a), !match("[[:upper:]].{3}", a).', ["Ely"]),
    ("a: symbol", 'out(a) :- town(a), (match("a{z}", a); !match("a{z}", a)).', []),
    ("a: symbol", "out(a) :- _ = max km : road(a, _, km).", ["Bath", "Hull"]),
    ("n: number", "out(z) :- z = y * 2, x + 1 = y, road(_, _, x).", [12, 20]),
    ("n: number", "out(k) :- road(_, _, k), road(_, _, k + 4).", [5]),
    ("n: number", "out(90 / (k - 5)) :- road(_, _, k), k != 5.", [22]),
    ("n: number", "out(q) :- q = 90 / (k - 5), road(a, _, k), !road(a, _, 5).", [22]),
    ("n: number", "out(sum km : road(_, _, km)).", [28]),
    ("n: number", "out(n) :- n = count : { road(a, _, _), town(a) }.", [2]),
    ("n: number", 'out(n) :- n = count : road("York", _, _).', [0]),
    ("n: number", 'out(n) :- n = sum k : road("York", _, k).', [0]),
    ("n: number", 'out(n) :- n = min k : road("York", _, k).', []),
    ("n: number", "out(k + m) :- road(_, _, k), m = max k : road(_, _, k).", [14, 18]),
    ("n: number", "out(a + b) :- a = count : town(x), b = count : road(x, _, _).", [7]),
    ("n: number", "out(n) :- n = max c : { town(a), c = count : road(a, _, _) }.", [2]),
    ("n: number", 'out(n) :- n = count : { town(a), !town(cat(a, "s")), strlen(a) = 4 }.', [2]),
    (
        "a: symbol",
        "out(cat(a, to_string(n))) :- n = sum z : { town(t), z = max km : road(a, _, km) }.",
        ["Bath27", "Hull27"],
    ),
    (
        "n: number",
        "out(n + strlen(a)) :- n = count : road(a, _, _), _ = min k : road(a, _, k).",
        [5],
    ),
    ("n: number", "out(x) :- x = range(3, 0).", [1, 2, 3]),
    (
        "n: number",
        "out(x) :- x = range(1, 8, 3); x = range(9, 20, -1); x = range(0, 5, 0).",
        [0, 1, 4, 7],
    ),
    ("n: number", "out(k) :- road(_, _, k), k = range(0, 6).", [5]),
    ("x: float", "out(x) :- x = range(0, 1, 0.5).", [0, 0.5]),
    ("x: float", "out(x) :- x = mean km : road(_, _, km).", [7]),
    ("x: float", "out(k / 2) :- road(_, _, k).", [2, 4]),
    ("x: float", "out(k / 2.0) :- road(_, _, k).", [2.5, 4.5]),
    ("x: float", "out(y) :- y = x / 2, x = 7.", [3.5]),
    ("x: float", "out(0.0). out(-0.0). out(0 * -1.0).", [0]),
    ("x: float", ".decl f(x: float) f(9). out(k) :- road(_, _, k), f(k).", [9]),
    ("n: number", ".decl f(x: float) f(0 / 0). f(-(0 / 0)). out(count : f(_)).", [1]),
    ("n: number", ".decl yes() yes(). .decl no() out(1) :- yes(), !no(). out(2) :- no().", [1]),
    (
        "n: number",
        ".decl same(a: number, b: number) eqrel same(1, 2). out(count : same(_, _)).",
        [4],
    ),
    (
        "n: Km",
        ".type Km <: number .decl a, b(x: Km) brie a(1). b(2). out(x) :- a(x); b(x). .plan 0:(1)",
        [1, 2],
    ),
    (
        "n: Place",
        ".type Port <: Town .type Town <: number .type Farm <: number .type Place = Town | Farm "
        ".decl p(x: Port) p(1). out(x) :- p(x); road(_, _, x), p(x). "
        "out(as(k, Farm)) :- road(_, _, k).",
        [1, 5, 9],
    ),
    (
        "n: number",
        ".decl e(a: number, b: number) e(1, 2). e(2, 3). e(3, 4). .decl p(a: number, b: number) "
        "p(a, b) :- e(a, b). p(a, c) :- p(a, b), p(b, c). out(b) :- e(_, b), !p(2, b).",
        [2],
    ),
    (
        "n: number",
        ".decl f(x: float, n: number) f(0.0, 1). f(-0.0, 2). f(0 / 0, 4). f(-(0 / 0), 8). "
        "out(s) :- f(x, _), s = sum n : f(x, n).",
        [3, 12],
    ),
    ("d: degree", "out(k / 10.0) :- road(_, _, k).", [0.9]),
]


@pytest.mark.parametrize(("type_", "expression", "value"), VALUES, ids=[case[1] for case in VALUES])
def test_value(program, type_, expression, value):
    assert program(f".decl out(x: {type_})\nout({expression}).").run()["out"] == [(value,)]


@pytest.mark.parametrize(("column", "rules", "values"), RULES, ids=[case[1] for case in RULES])
def test_rule(program, column, rules, values):
    result = program(f"{ROADS}.decl out({column})\n{rules}").run()
    assert result["out"] == [(value,) for value in values]
    assert result.why("out(_)").to_json()["holds"] == bool(values)


def test_includes_are_relative_and_read_once(program, tmp_path):
    (tmp_path / "more").mkdir()
    (tmp_path / "more" / "a.dl").write_text('.include "b.dl" .include "../rules.dl" n(1).')
    (tmp_path / "more" / "b.dl").write_bytes(".decl n(x: number)\r\nn(2).".encode("utf-16"))
    result = program('.include "more/a.dl" .include "more/b.dl"').run()
    assert dict(result) == {"n": [(1,), (2,)]}


def test_a_fuzzy_system_is_a_relation_and_so_is_each_variable(program, tmp_path):
    (tmp_path / "tip.fml").write_text(TIP)
    result = program("""
        .import "tip.fml" as tip
        .decl meal(food: number)
        .decl paid(food: number, x: float, term: symbol, d: degree)
        paid(f, x, term, d) :- meal(f), tip(f, x), tip.tip(x, term, d).
        .decl not_bad(food: number)
        not_bad(f) :- meal(f), !tip.food(f, "bad", _).
    """).run({"meal": [(0,), (10,)]})
    approximately = [
        (0, pytest.approx(2), "small", pytest.approx(1)),
        (10, pytest.approx(8), "large", pytest.approx(1)),
    ]
    assert result["paid"] == approximately
    assert result["not_bad"] == [(10,)]


CLOSURE = """
    .decl edge(a: number, b: number)
    .decl path(a: number, b: number)
    path(a, b) :- edge(a, b).
    path(a, c) :- path(a, b), path(b, c).
"""


def test_tables_and_indexes_grow_in_the_middle_of_a_rule(program):
    chain = np.column_stack([np.arange(300), np.arange(1, 301)])
    paths = program(CLOSURE).run({"edge": chain})["path"]
    assert paths == [(a, b) for a in range(301) for b in range(a + 1, 301)]


def test_more_requests_than_the_buffer_holds_are_all_answered(program):
    result = program("""
        .decl digits(n: number)
        digits(sum strlen(to_string(x)) : { x = range(0, 50000) }).
    """).run()
    assert result["digits"] == [(sum(len(str(x)) for x in range(50000)),)]


def test_one_program_runs_from_several_threads(program):
    closure, counts = program(CLOSURE), {}

    def count_paths(n):
        counts[n] = len(closure.run({"edge": [(i, i + 1) for i in range(n)]})["path"])

    threads = [threading.Thread(target=count_paths, args=(n,)) for n in range(100, 108)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert counts == {n: n * (n + 1) // 2 for n in range(100, 108)}
