"""Running totals, ranks, intervals and joins on computed values: their rows, and their growth."""

import math
import random
from datetime import UTC, datetime, timedelta
from fractions import Fraction
from itertools import accumulate, product

import pytest

from kosumi.kernel import KosumiError
from kosumi.kernel.inspect.runs import work_done
from kosumi.kernel.logic.plan import access, computed_columns

LAST = datetime(9999, 12, 31, tzinfo=UTC)


@pytest.fixture
def eager(monkeypatch):
    for name in ("LEAST_ROWS", "_WORTH_GROUPING", "_WORTH_ORDERING"):
        monkeypatch.setattr(access, name, 1)
    monkeypatch.setattr(computed_columns, "WORTH_A_COPY", 0)


@pytest.mark.parametrize("size", [63, 64, 65, 4096, 9000])
def test_any_stretch_has_the_exact_sum_and_extremes_of_its_rows(program, eager, size):
    chance = random.Random(size)
    values = [chance.uniform(-1, 1) * 10.0 ** chance.choice([-200, 0, 2, 20]) for _ in range(size)]
    wholes = [chance.randrange(-(2**63), 2**63) for _ in range(size)]
    ends = [0, 1, 63, 64, 128, 4096, size - 1, size, *chance.choices(range(size), k=6)]
    within = "row(t, x, n), t >= a, b > t"
    loaded = program(f"""
        .decl row(t: number, x: float, n: number) .decl span(a: number, b: number)
        .decl floats(a: number, b: number, total: float, least: float)
        .decl wholes(a: number, b: number, rows: number, total: number, most: number)
        floats(a, b, sum x : {{ {within} }}, min x : {{ {within} }}) :- span(a, b).
        wholes(a, b, count : {{ {within} }}, sum n : {{ {within} }}, max n : {{ {within} }}) :-
            span(a, b).""")
    spans = {*product(ends, ends)}
    result = loaded.run({"row": [*zip(range(size), values, wholes, strict=True)], "span": spans})
    totals = [*accumulate(map(Fraction, values), initial=0)]
    filled = [(a, b, min(b, size)) for a, b in sorted(spans) if a < min(b, size)]
    assert result["floats"] == [
        (a, b, float(totals[end] - totals[a]), min(values[a:b])) for a, b, end in filled
    ]
    assert result["wholes"] == [
        (a, b, end - a, (sum(wholes[a:b]) + 2**63) % 2**64 - 2**63, max(wholes[a:b]))
        for a, b, end in filled
    ]


@pytest.mark.parametrize(
    ("type_", "ids"),
    [
        ("number", [-(2**63), -1, 0, 7, 2**63 - 1]),
        ("unsigned", [0, 7, 2**63 - 1, 2**63, 2**64 - 1]),
        ("symbol", ["z", "", "b", "a", "é"]),
    ],
)
def test_an_aggregate_leaves_out_just_the_rows_of_one_value(program, eager, type_, ids):
    chance = random.Random(type_)
    rows = {
        (g, chance.choice(ids[g:]), chance.uniform(-9, 9)) for g in range(5) for _ in range(150)
    }
    others = "row(g, j, x), j != i"
    result = program(f""".decl row(g: number, i: {type_}, x: float) .decl id(i: {type_})
        .decl out(g: number, i: {type_}, n: number, total: float, most: float)
        out(g, i, count : {{ {others} }}, sum x : {{ {others} }}, max x : {{ {others} }}) :-
            g = range(0, 6), id(i).""").run({"row": rows, "id": ids})
    left = {(g, i): [x for h, j, x in rows if h == g and j != i] for g in range(6) for i in ids}
    assert set(result["out"]) == {
        (*key, len(xs), math.fsum(xs), max(xs)) for key, xs in left.items() if xs
    }


@pytest.mark.parametrize("size", [60, 5000])
def test_intervals_overlap_as_a_search_finds(program, eager, size):
    chance = random.Random(size)
    starts = (chance.randrange(10 * size) for _ in range(size))
    spans = {(s, s + chance.choice([0, 3, 20] * 300 + [5 * size])) for s in starts}
    asked = chance.sample(sorted(spans), 40)
    result = program("""
        .decl span, asked(a: number, b: number)
        .decl out(a: number, b: number, c: number, d: number)
        out(a, b, c, d) :- asked(a, b), span(c, d), c < b, a <= d.""").run(
        {"span": spans, "asked": asked}
    )
    assert set(result["out"]) == {
        (a, b, c, d) for a, b in asked for c, d in spans if c < b and a <= d
    }


COLUMNS = "(n: number, x: float, t: time, s: symbol, p: Pair, gap: number?)"
TERMS = {
    "number": [
        "n#",
        "n#",
        "n# / 3",
        "n# % 4",
        "strlen(s#)",
        "day(t#)",
        "a#",
        "g#",
        "12 / n#",
        'index_of(s#, "a")',
    ],
    "float": ["x#", "x#", "x# * 2", "round(x# / 2, 0)", "x# + n#"],
    "time": ["t#", "t#", 'truncate(t#, "week")', "t# - days(2)", "add_days(t#, n#)"],
    "symbol": ["s#", "lower(s#)", "left(s#, 1)"],
}


def random_rule(chance):
    """Two atoms, of which the second may be in an aggregate, and comparisons between them."""

    def term(type_, side):
        return chance.choice(TERMS[type_]).replace("#", str(side))

    def comparison():
        type_, sides = (
            chance.choice([*TERMS][:3] * 2 + ["symbol"]),
            chance.choice([(1, 2), (2, 1)] * 3 + [(2, 2)]),
        )
        operator = chance.choice(["=", "=", "<", "<=", ">", ">=", "!="])
        left, right, name = *(term(type_, side) for side in sides), f"k{chance.randrange(10**6)}"
        is_named = chance.random() < 0.3
        return (
            f"{name} = {left}, {name} {operator} {right}"
            if is_named
            else f"{left} {operator} {right}"
        )

    def atom(name, side, text):
        own = [f"{letter}{side}" for letter in "nxtsag"]
        n, x, t, s, a, g = (one if one in text or chance.random() < 0.3 else "_" for one in own)
        return f"{name}({n}, {x}, {t}, {s}, {a if a == '_' else f'[{a}, _]'}, {g})"

    tests = ", ".join(comparison() for _ in range(chance.choice([1, 1, 2, 3])))
    target = term(type_ := chance.choice(["number", "float"]), 2)
    inner = f"{atom('b', 2, tests + target)}, {tests}"
    function = chance.choice(["", "", "count", "sum", "min", "max", "mean"])
    body = f"v = {function} {target * (function != 'count')} : {{ {inner} }}"
    type_ = {"count": "number", "mean": "float"}.get(function, type_)
    if function == "count" and chance.random() < 0.5:
        body = f"v = n1, count : {{ {inner} }} {chance.choice(['= 0', '> 0', '!= 9', '<= 40'])}"
    body = body if function else f"{inner}, v = {target}"
    return type_, f"(n1, x1, v) :- {atom('a', 1, f'{tests} n1 x1')}, {body}."


def random_rows(chance, count):
    floats = [0.0, 0.1, 0.2, 1.0, 2.0, -4.0, 1e17, *chance.choice([[], [math.nan, math.inf]])]
    return [
        (
            chance.randrange(1, 13),
            chance.choice(floats),
            datetime(2026, 1, chance.randrange(1, 20), tzinfo=UTC),
            chance.choice(["a", "A", "ab", "Ba", "b"]),
            chance.choice([None, *((k, k % 2) for k in range(6))]),
            chance.choice([None, 1, 2, 3]),
        )
        for _ in range(count)
    ]


@pytest.mark.parametrize("seed", range(60))
def test_random_rules_give_the_rows_of_plain_loops(program, eager, seed):
    chance, outcomes = random.Random(seed), []
    type_, rule = random_rule(chance)
    facts = {"a": random_rows(chance, 12), "b": random_rows(chance, 150)}
    for qualifier in ("as_written", ""):
        loaded = program(f""".type Pair = [a: number, b: number] .decl a, b{COLUMNS}
            .decl out(n: number, x: float, v: {type_}) {qualifier} out{rule}""")
        session = loaded.session(facts)
        before = session["out"]
        session.update(add={"a": facts["b"][:2]}, retract={"b": facts["b"][:3]})
        session.retract({"a": facts["a"][:2]})
        outcomes.append(repr((before, session["out"])))
    assert outcomes[0] == outcomes[1]


TIMES = '.decl at(t: time) at(to_time("2026-01-01") + minutes(7 * x)) :- n(x).'
LINEAR = {
    "a running total": "out(x, s) :- n(x), s = sum y : { n(y), y <= x }.",
    "one of floats": "out(x, floor(s)) :- n(x), s = sum y / 4.0 : { n(y), y <= x }.",
    "one of some rows": "out(x, s) :- n(x), s = sum y * y : { n(y), y % 2 = 0, y <= x }.",
    "a rank": "out(x, k) :- n(x), k = count : { n(y), y > x }.",
    "a running greatest": "out(x, m) :- n(x), m = max y % 97 : { n(y), y < x }.",
    "the sum of all others": "out(x, s) :- n(x), s = sum y * y : { n(y), y != x }.",
    "the least of the others": "out(x, m) :- n(x), m = min y : { n(y), x != y }.",
    "the mean of other names": """.decl s(name: symbol, x: number) s(to_string(x), x) :- n(x).
        out(x, floor(m)) :- s(a, x), m = mean y : { s(b, y), b != a }.""",
    "a join on quotients": "out(x, y) :- n(x), n(y), x / 3 = y / 4.",
    "a join on texts": 'out(x, y) :- n(x), n(y), cat(to_string(x), "0") = to_string(y).',
    "groups by a quotient": "out(x, s) :- n(x), s = sum y : { n(y), y / 10 = x }.",
    "a join on fields": """.type P = [a: number, b: number] .decl p(p: P) p([x, x + 1]) :- n(x).
        out(x, z) :- p([x, y]), p([y, z]).""",
    "intervals": """.decl span(a: number, b: number) span(x, x + x % 5) :- n(x).
        out(a, c) :- span(a, b), span(c, d), a <= d, c <= b.""",
    "the next hour": f"{TIMES} out(day(t), hour(u)) :- at(t), at(u), u > t, u <= t + hours(1).",
    "the same, by name": f"""{TIMES} out(day(t), hour(u) + y) :-
        at(t), at(u), end = t + hours(1), u > t, u <= end, n(y), y < minute(u) / 30.""",
    "a calendar day later": f"""{TIMES} out(day(t), hour(u)) :-
        at(t), at(u), start = add_days(t, 1), u >= start, u < start + minutes(minute(t)).""",
    "numerals": """.decl s(s: symbol) s(to_string(x)) :- n(x).
        out(to_number(a), 0) :- s(a), s(b), to_number(a) + 1 = to_number(b).""",
    "a column with gaps": """.decl v(x: float?) v(missing). v(x) :- n(x).
        out(floor(x), floor(y)) :- v(x), v(y), y > x, y < x + 3.""",
    "whole numbers near a float": "out(x, y) :- n(x), n(y), y > x * 0.5, y < x * 0.5 + 3.",
    "none that is better": "out(x, 0) :- n(x), 0 = count : { n(y), y > x, y % 9 > x % 9 }.",
    "at least three": "out(x, 0) :- n(x), k = count : { n(y), y != x }, k >= 3.",
    "steps in time": """.decl r(t: time, n: number) r("2026-01-01", 0). r("2026-01-02", 1).
        r(t + days(1), k + 1) :- r(t, k), r(t - days(1), _), k < SIZE. out(k, 0) :- r(_, k).""",
}


@pytest.mark.parametrize("case", LINEAR)
def test_ten_times_the_rows_take_about_ten_times_the_steps(program, case):
    text = ".decl n(x: number) .decl out(x: number, y: number) n(x) :- x = range(0, SIZE)."
    small, large = (
        program(f"{text} {LINEAR[case]}".replace("SIZE", str(size))).run() for size in (2100, 21000)
    )
    assert len(large["out"]) >= len(small["out"]) > 100
    assert work_done(large).steps < 13 * work_done(small).steps


@pytest.mark.parametrize("case", ["a running total", "a rank", "groups by a quotient"])
def test_a_change_that_touches_every_row_costs_a_session_about_a_fresh_run(program, case):
    loaded = program(f".decl n(x: number) .decl out(x: number, y: number) {LINEAR[case]}")
    rows = {(x,) for x in range(0, 9000, 3)}
    session = loaded.session({"n": rows, "out": [(-1, -1)]})
    for add, retract in (({(50,)}, set()), ({(7,)}, {(8997,)})):
        before, steps, rows = set(session["out"]), work_done(session).steps, rows - retract | add
        changes = session.update(add={"n": add}, retract={"n": retract})
        fresh = loaded.run({"n": rows, "out": [(-1, -1)]})
        assert session["out"] == fresh["out"]
        assert set(changes.added["out"]) == set(fresh["out"]) - before
        assert work_done(session).steps - steps < 2 * work_done(fresh).steps
    assert session.why(f"out{fresh['out'][9]}").to_json()["holds"]


def test_rules_that_compute_the_same_column_share_its_index(program, eager):
    result = program(""".decl n(x: number) .decl out(x: number, y: number)
        n(x) :- x = range(0, 40).
        out(x, y) :- n(x), n(y), x / 2 = y / 7.
        out(a, b) :- n(a), n(b), a % 2 = b / 7.
        out(a, b) :- n(a), n(b), a % 2 = b / 9.""").run(profile=True)
    pairs = product(range(40), repeat=2)
    assert result["out"] == [
        (a, b) for a, b in pairs if b // 7 in (a // 2, a % 2) or b // 9 == a % 2
    ]
    assert [cost.tuples for cost in result.profile if "computed" in cost.relation] == [40, 40]


def test_a_proof_has_the_whole_of_a_count_that_stopped_early(program):
    result = program(""".decl n(x: number, y: number) .decl out(x: number)
        n(x, y) :- x = range(0, 3), y = range(0, 9).
        out(x) :- n(x, y), y > 0, count : n(x, _) > 2.""").run()
    assert "9 > 2" in str(result.why("out(1)"))


def test_an_error_gives_no_value_for_a_count_that_stopped_early(program):
    loaded = program(""".decl n, out(x: number) n(x) :- x = range(0, 9).
        out(1 / x) :- n(x), k = count : n(_), k > 2.""")
    with pytest.raises(KosumiError) as refusal:
        loaded.run()
    assert refusal.value.first.cause.endswith("with x = 0")


def test_a_row_that_no_match_reaches_causes_no_error_and_a_copy_counts_as_no_tuples(program, eager):
    text = """.decl a, b(group: number, x: number) .decl out(x: number, y: number)
        out(x, y) :- a(g, x), b(g, y), x + 1 = 100 / y."""
    facts = {"a": [(1, 4)], "b": [(1, y) for y in range(1, 100)]}
    rows = [(4, y) for y in range(17, 21)]
    loaded = program(text, max_tuples=10)
    assert loaded.run(facts)["out"] == loaded.run(facts)["out"] == rows
    assert program(text).run(facts | {"b": [*facts["b"], (2, 0)]})["out"] == rows
    with pytest.raises(KosumiError, match="division by zero in this rule for 'out'"):
        program(text).run(facts | {"b": [*facts["b"], (1, 0)]})


@pytest.mark.parametrize(
    "value", ['t + "P1D"', "t + days(1)", 'truncate(t + hours(23), "day", "Asia/Tokyo")']
)
def test_the_last_day_is_no_error_where_an_atom_leaves_it_out(program, value):
    loaded = program(f""".decl ends, next(t: time) .decl closed(t: time, k: number)
        next(u) :- ends(t), closed(t, k), k > 0, u = {value}.""")
    day = datetime(2020, 1, 1, tzinfo=UTC)
    result = loaded.run({"ends": [(day,), (LAST,)], "closed": [(day, k) for k in range(9)]})
    assert len(result["next"]) == 1


def test_a_time_past_the_last_day_is_compared_as_it_is(program):
    loaded = program(""".decl ends, soon, later, before(t: time)
        soon(t) :- ends(t), t + days(30) < "2030-01-01".
        later(t) :- ends(t), t + days(30) > "2030-01-01".
        before(t) :- ends(u), ends(t), u = t - days(1).""")
    days = [(LAST - timedelta(1),), (LAST,)]
    result = loaded.run({"ends": days})
    assert (result["soon"], result["later"], result["before"]) == ([], days, days[1:])
    assert not result.why('soon("9999-12-31")').to_json()["holds"]
