"""Missing values and the aggregates, against DuckDB on seeded random tables."""

import math
import random
import struct

import pytest

from kosumi.kernel import load

TABLES = """
.decl r(id: number, g: symbol?, n: number?, x: float?, s: symbol?)
.decl k(n: number, m: number?)
.decl group(g: symbol)
group(g) :- r(_, g, _, _, _).
"""
# The columns of a relation `q`, its rules, and the same in SQL.
QUERIES = [
    ("a: number, b: float?", "q(i, n) :- r(i, _, n, _, _).", "id, n from r"),
    ("a: number, b: float", "q(i, x) :- r(i, _, _, x, _).", "id, x from r where x is not null"),
    ("a: number", "q(i) :- r(i, _, n, x, _), !(n > x).", "id from r where not n > x"),
    ("a: number", "q(i) :- r(i, _, n, _, _), n != 1.", "id from r where n != 1"),
    (
        "a: number",
        "q(i) :- r(i, _, n, _, _), (missing(n) ; n + 1 > 2).",
        "id from r where n is null or n + 1 > 2",
    ),
    ("a: number", "q(i) :- r(i, _, _, _, missing).", "id from r where s is null"),
    (
        "a: number, b: number",
        "q(i, j) :- r(i, g, n, _, _), r(j, g, _, _, _), k(_, n).",
        "a.id, b.id from r a, r b, k where a.g = b.g and a.n = k.m",
    ),
    (
        "a: number, b: number?",
        "q(i, n) :- r(i, _, n, _, _), !k(n, _), !k(_, n).",
        "id, n from r where not exists (from k where k.n = r.n or k.m = r.n)",
    ),
    (
        "a: number, b: float",
        "q(i, coalesce(x, n)) :- r(i, _, n, x, _).",
        "id, coalesce(x, n) c from r where c is not null",
    ),
    (
        "a: number, b: number",
        "q(i, c) :- r(i, g, n, _, _), c = count : { r(_j, g, _a, _b, _c), !k(n, _) }.",
        "id, (select count(*) from r b where b.g = a.g"
        " and not exists (from k where k.n = a.n)) from r a",
    ),
    (
        "a: symbol, b: number, c: float",
        "q(g, i, x) :- group(g), _ = top(2) x : r(i, g, _, x, _).",
        "g, id, x from r where g is not null and x is not null"
        " qualify rank() over (partition by g order by x desc) <= 2",
    ),
    (
        "a: number, b: number",
        "q(i, v) :- v = bottom(3) n : r(i, _, n, _, _).",
        "id, n from r where n is not null qualify rank() over (order by n) <= 3",
    ),
]
AGGREGATES = {
    "count": "count(*)",
    "sum n": "coalesce(sum(n), 0)",
    "sum x * n": "coalesce(sum(x * n), 0)",
    "mean x": "avg(x)",
    "min n": "min(n)",
    "max x": "max(x)",
    "median n": "median(n)",
    "percentile(90) x": "quantile_cont(x, 0.9)",
    "stddev x": "stddev_samp(x)",
    "count_distinct s": "count(distinct s)",
    'join("; ") s': "string_agg(s, '; ' order by s)",
}
QUERIES += [
    (
        f"a: symbol, b: {'symbol' if 'join' in ours else 'float'}",
        f"q(g, v) :- group(g), v = {ours} : r(_, g, n, x, s).",
        f"g, {theirs} v from r where g is not null group by g having v is not null",
    )
    for ours, theirs in AGGREGATES.items()
]


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    path = tmp_path_factory.mktemp("gaps") / "rules.dl"
    each = (f".decl q({columns})\n{rule}\n" for columns, rule, _ in QUERIES)
    path.write_text(TABLES + "".join(t.replace("q(", f"q{n}(") for n, t in enumerate(each)))
    return load(path)


def random_tables(choose):
    def maybe(*values):
        return None if choose.random() < 0.3 else choose.choice(values)

    r = [
        (i, maybe(*"abcd"), maybe(*range(-2, 5)), maybe(-1.5, 0.0, 0.1, 2.0, 7.25), maybe(*"uvé"))
        for i in range(choose.randint(1, 25))
    ]
    return {"r": r, "k": [*{(choose.randrange(4), maybe(*range(4))) for _ in range(2)}]}


def rounded(rows):
    return {tuple(round(v, 9) if isinstance(v, float) else v for v in row) for row in rows}


@pytest.mark.parametrize("seed", range(6))
def test_rules_with_gaps_agree_with_duckdb(program, seed):
    database, tables = pytest.importorskip("duckdb").connect(), random_tables(random.Random(seed))
    database.execute("create table r(id int, g text, n int, x double, s text)")
    database.execute("create table k(n int, m int)")
    for name, rows in tables.items():
        database.execute(f"insert into {name} values {str(rows)[1:-1].replace('None', 'null')}")
    result = program.run(tables)
    for n, (_, rule, query) in enumerate(QUERIES):
        assert rounded(result[f"q{n}"]) == rounded(database.sql(f"select {query}").fetchall()), rule


def test_a_session_with_gaps_equals_a_fresh_run_and_proves_its_rows(program):
    choose = random.Random(0)
    before = random_tables(choose)
    session = program.session(before)
    for _ in range(3):
        after = random_tables(choose)
        gone = {name: [*{*rows} - {*after[name]}] for name, rows in before.items()}
        session.update(add=after, retract=gone)
        assert dict(session) == dict(program.run(after))
        before = after
    for name, rows in session.items():
        assert (
            not rows or session.why(f"{name}({', '.join('_' * len(rows[0]))})").to_json()["holds"]
        )


def test_no_real_value_is_taken_for_a_missing_one(tmp_path):
    (tmp_path / "rules.dl").write_text("""
    .decl given, passed, rebuilt, absent(n: number?, u: unsigned?, x: float?, s: symbol?)
    passed(n, u, x, s) :- given(n, u, x, s).
    rebuilt(n + 0, u + 0, x * 1, cat(s)) :- given(n, u, x, s).
    absent(n, u, x, s) :- given(n, u, x, s), (missing(n) ; missing(u) ; missing(x) ; missing(s)).
    """)
    low = [-(2**63) + offset for offset in (0, 1, 2**16, 2**46 + 2**16, 2**47 - 1, 2**47)]
    floats = [struct.unpack("d", struct.pack("q", word))[0] + 0.0 for word in low]
    texts = ["missing", "nil", "NULL", "None", "-1", "NaN"]
    real = sorted(zip(low, [word + 2**64 for word in low], floats, texts, strict=True))
    gap = (None,) * 4
    result = load(tmp_path / "rules.dl").run({"given": [gap, *real]})
    assert result["passed"] == [*real, gap]
    assert result["rebuilt"] == real
    assert result["absent"] == [gap]


def test_a_nan_that_a_rule_makes_is_a_value(tmp_path):
    (tmp_path / "rules.dl").write_text("""
    .decl r(x: float?)
    r(0.0 / 0.0). r(missing).
    .decl there(n: number)
    there(n) :- n = count : { r(x), !missing(x) }.
    """)
    result = load(tmp_path / "rules.dl").run()
    assert result["there"] == [(1,)]
    assert math.isnan(result["r"][0][0])
