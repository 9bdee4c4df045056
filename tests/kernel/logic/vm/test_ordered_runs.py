"""Comparisons with rows that cannot be sorted once: a recursion's own, and a session's."""

import math
import random

import pytest

from kosumi.kernel.inspect.runs import steps_taken
from kosumi.kernel.logic.vm import joins, ordered_runs, sharing

COMPARISONS = [
    *("y > x, y <= x + 3", "x - 2 <= y, 4 > y - x", "y + 1 = x + 4", "y >= x", "x > y"),
    *("d = x - y, d >= 1, d < 5", "y + x < 20", "30 - y > x", "y < x, k < j + 1"),
]
EDGES = {
    "number": [-(2**63), 1 - 2**63, -1, 2**63 - 2, 2**63 - 1],
    "unsigned": [2**63 - 1, 2**63, 2**64 - 2, 2**64 - 1],
    "float": [0.1, -2.5, 1e17, -1e308, math.inf, -math.inf, math.nan],
}
MERGE = """.decl span, joined(a: number, b: number)
    joined(a, b) :- span(a, b).
    joined(a, d) :- joined(a, b), joined(c, d), a <= c, c <= b, d > b."""


@pytest.fixture
def extended(monkeypatch):
    """Gives the list of the sizes to which runs have been extended."""
    sizes, extend = [], ordered_runs.OrderedRuns.extend

    def note(runs, index, rows):
        sizes.append(rows)
        extend(runs, index, rows)

    monkeypatch.setattr(ordered_runs.OrderedRuns, "extend", note)
    monkeypatch.setattr(ordered_runs, "MOST_MERGED", 150)
    return sizes


def plainly(monkeypatch, work):
    with monkeypatch.context() as patch:
        patch.setattr(joins.Join, "_between", lambda *_: None)
        return work()


@pytest.mark.parametrize("type_", EDGES)
@pytest.mark.parametrize("qualifier", ["", "magic"])
def test_a_recursion_has_the_rows_of_plain_loops(program, monkeypatch, extended, type_, qualifier):
    chance = random.Random(type_)
    values = [*range(90), *EDGES[type_]]
    facts = {"v": [(chance.randrange(3), chance.choice(values)) for _ in range(250)]}
    for test in COMPARISONS:
        key = "j" if "j" in test else chance.choice("k_")
        text = f""".decl v(k: number, x: {type_})  .decl out(x: {type_}, n: number)
            .decl r(k: number, x: {type_}, n: number) {qualifier}
            r(k, x, 0) :- v(k, x).
            r(k, x, n + m + 1) :- r(k, x, n), r({key}, y, m), {test}, n + m != 2, n < 2, m < 2.
            out(y, n) :- v(k, x), r({key}, y, n), {test}."""

        def rows(text=text):
            return repr(dict(program(text).run(facts)))

        assert rows() == plainly(monkeypatch, rows), text
    assert len(extended) > 5


def spans(count):
    chance = random.Random(0)
    starts = (chance.randrange(15 * count) for _ in range(count))
    return [(start, start + chance.randrange(20)) for start in starts]


def test_merging_intervals_takes_about_linear_work_on_any_threads(program, monkeypatch):
    monkeypatch.setattr(sharing, "STEPS_IN_A_LANE", 300)
    loaded = program(MERGE)
    small, large, shared = (
        loaded.run({"span": spans(count)}, threads=threads)
        for count, threads in ((1000, 1), (8000, 1), (8000, 3))
    )
    assert steps_taken(shared) == steps_taken(large) < 12 * steps_taken(small)
    assert shared["joined"] == large["joined"]
    plain = plainly(monkeypatch, lambda: program(MERGE).run({"span": spans(1000)}))
    assert small["joined"] == plain["joined"]
    assert large.why(f"joined{max(large['joined'], key=lambda row: row[1] - row[0])}").holds


def stabbing(type_="number", test="a <= p, p < b", key="_"):
    """A point that a span holds leads on to the span's end."""
    return f""".decl span, open(k: number, a: {type_}, b: {type_})
        .decl start, point(k: number, p: {type_})
        point(k, p) :- start(k, p).
        open(k, a, b) :- span(k, a, b), point(_, _).
        point(k, b) :- point(k, p), open({key}, a, b), {test}."""


@pytest.mark.parametrize("type_", EDGES)
@pytest.mark.parametrize("test", ["a <= p, p < b", "p > a, b >= p", "p < a, b < p", "a < p, b < p"])
def test_a_sieve_on_a_growing_table_loses_no_row(program, monkeypatch, extended, type_, test):
    chance = random.Random(type_ + test)
    starts, lengths = chance.choices(range(20, 9000), k=2400), [*range(-9, 10), 12]
    rows = [(a % 2, a, a + chance.choice(lengths)) for a in starts]
    rows += [(0, a, a) for a in EDGES[type_]] + [(1, 8990, a) for a in EDGES[type_]]
    points = [(p % 2, p) for p in chance.sample(range(9000), 150)]
    for key in "k_":
        text = stabbing(type_, test, key)
        session = program(text).session({"span": rows[-700:], "start": points})
        for end in range(0, 1800, 300):
            session.update(add={"span": rows[end : end + 300], "start": [(0, end + 50)]})
        facts = {"span": rows, "start": points + [(0, end + 50) for end in range(0, 1800, 300)]}
        plain = plainly(monkeypatch, lambda text=text, facts=facts: program(text).run(facts))
        fresh = program(text).run(facts)
        assert repr(fresh["point"]) == repr(session["point"]) == repr(plain["point"])
    assert len(extended) > 5


def test_finding_the_spans_that_hold_a_point_takes_about_linear_work(program):
    def steps(count, threads):
        rows = [(0, *span) for span in spans(count)]
        facts = {"span": rows, "start": [(0, 15 * p) for p in range(count)]}
        return steps_taken(program(stabbing()).run(facts, threads=threads))

    assert steps(16_000, 3) == steps(16_000, 1) < 10 * steps(2000, 1)


@pytest.mark.parametrize("keys", [1, 40])
@pytest.mark.parametrize(
    ("type_", "least"), [("number", -9), ("unsigned", 2**63 - 9), ("float", -9)]
)
def test_searches_made_ahead_in_a_long_run_lose_no_row(program, type_, least, keys):
    chance, key = random.Random(keys), "k" if keys > 1 else "_"
    given = {
        (chance.randrange(keys), least + chance.randrange(80_000 // keys)) for _ in range(50_000)
    }
    loaded = program(f""".decl v(k: number, x: {type_}, end: {type_})
        .decl r(k: number, x: {type_}, y: {type_}, n: number)
        r(k, x, end, 0) :- v(k, x, end).
        r(k, x, y, 1) :- r({key}, y, _, m), r(k, x, end, n), end != x + 2,
            x <= y, y < end, n < 1, m < 1.""")
    rows = [(k, x, x + 1 + x % 4) for k, x in given]
    alone, shared = (loaded.run({"v": rows}, threads=threads) for threads in (1, 3))
    near = {
        (k, x, y) for k, x, end in rows if end != x + 2 for y in range(x, end) if (k, y) in given
    }
    assert {row[:3] for row in alone["r"] if row[3]} == near
    assert (shared["r"], steps_taken(shared)) == (alone["r"], steps_taken(alone))


@pytest.mark.parametrize("test", ["y > x + 900", "y < x - 900", "x + y < 100", "y >= x"])
def test_one_bound_on_long_chains(program, extended, test):
    values = random.Random(test).sample(range(1000), 800)
    result = program(f""".decl v(k: number, x: number)  .decl r(k: number, x: number, y: number)
        r(k, x, -1) :- v(k, x).
        r(k, x, y) :- r(k, x, -1), r(k, y, -1), {test}.""").run(
        {"v": [(k, x) for k in range(2) for x in values]}
    )
    holds = {
        "y > x + 900": lambda x, y: y > x + 900,
        "y < x - 900": lambda x, y: y < x - 900,
        "x + y < 100": lambda x, y: x + y < 100,
        "y >= x": lambda x, y: y >= x,
    }[test]
    pairs = [(x, y) for x in values for y in (-1, *values) if y < 0 or holds(x, y)]
    assert result["r"] == sorted((k, *pair) for k in range(2) for pair in pairs)
    assert extended


def test_a_round_for_each_row_takes_about_linear_work(program):
    def steps(size):
        result = program(f""".decl n(x: number) n(0). n(1).
            n(x + 2) :- n(x), n(y), y < x, y >= x - 3, x < {2 * size}.""").run()
        assert len(result["n"]) == size + 2
        return steps_taken(result)

    assert steps(8000) < 5 * steps(2000)


@pytest.mark.parametrize("qualifier", ["", "magic"])
def test_a_session_has_a_fresh_runs_rows(program, monkeypatch, extended, qualifier):
    text = f"""{MERGE} .decl near(a: number, b: number) {qualifier}
        .decl crowd(a: number, n: number)
        near(a, c) :- span(a, _), span(c, _), c > a, c < a + 30.
        crowd(a, n) :- span(a, _), n = count : {{ near(b, _), b < a, b > a - 90 }}."""
    chance, given = random.Random(1), set(spans(300))
    session = program(text).session({"span": given})
    for _ in range(12):
        gone = chance.sample(sorted(given), 15)
        new = {(a + 7, b + 9) for a, b in chance.sample(sorted(given), 25)} - {*gone}
        session.update(add={"span": new}, retract={"span": gone})
        given = given - {*gone} | new
        fresh = plainly(monkeypatch, lambda given=given: program(text).run({"span": given}))
        for name in ("joined", "near", "crowd"):
            assert session[name] == fresh[name]
    assert len(extended) > 5


def test_a_wide_front_takes_about_linear_work(program):
    loaded = program(""".decl n(x: number) .decl front(x: number, y: number)
        front(x, -x) :- n(x).
        front(x, y - 1) :- front(x, y), y = -x, x % 9 = 0.
        front(x, y) <= front(u, v) :- u <= x, v <= y.""")
    small, large = (loaded.run({"n": range(0, 2 * size, 2)}) for size in (1000, 8000))
    assert large["front"] == [(x, -x - (x % 9 == 0)) for x in range(0, 16_000, 2)]
    assert steps_taken(large) < 10 * steps_taken(small)


def test_a_wide_front_of_unbeaten_rows(program, extended):
    chance = random.Random(2)
    points = {(x, 900 - x + chance.randrange(9)) for x in chance.choices(range(900), k=900)}
    result = program(""".decl point, front(x: number, y: number)
        front(x, y) :- point(x, y).
        front(x, y) <= front(u, v) :- u <= x, v <= y.""").run({"point": points})
    beaten = {(x, y) for x, y in points for u, v in points if u <= x and v <= y and u + v < x + y}
    assert set(result["front"]) == points - beaten
    assert extended
