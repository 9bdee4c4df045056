"""Explanations for the person affected: short, in sentences, and down to the real cause."""

from datetime import UTC, datetime, timedelta
from xml.etree import ElementTree

import pytest
from support import TIP

from kosumi.kernel.explain import queries
from kosumi.kernel.explain.sentences import in_words, with_short_floats

LIBRARY = """
/// {who} borrowed a book on day {day}.
.decl loan(who: symbol, day: number, fine: float)
.decl member, excused(who: symbol)
.decl today(day: number)
.decl owes(who: symbol, total: float)
/// {who} ran up {t:.2f} in fines this month.
owes(who, t) :- member(who), today(n), 0 < count : { loan(who, d, _), d > n - 30 },
    t = sum f : { loan(who, d, f), d > n - 30 }.
.decl barred(who: symbol)
/// {who} is barred, with more than 5 to pay.
barred(who) :- owes(who, t), t > 5, !excused(who).
.decl letter(who: symbol, kind: symbol, rank: number)
letter(who, "none", 0) :- member(who).
letter(who, "ban", 2) :- barred(who).
.decl send(who: symbol, kind: symbol)
send(who, kind) :- member(who), r = max q : letter(who, _, q), letter(who, kind, r).
.decl welcome, flagged(who: symbol)
welcome(who) :- member(who), !barred(who).
flagged(who) :- member(who), !welcome(who).
"""


@pytest.fixture
def library(program):
    loans = [("Ann", day, 0.1) for day in range(71, 101)] + [("Ann", 100, 3.0)]
    loans += [("Bo", 10, 9.0), ("Bo", 69, 9.0), ("Bo", 40, 9.0)]
    return program(LIBRARY).run({"loan": loans, "member": ["Ann", "Bo"], "today": [100]})


def test_a_plain_proof_has_the_sentences_alone(library):
    assert library.why('barred("Ann")').to_plain().splitlines() == [
        "Ann is barred, with more than 5 to pay.",
        "- Ann ran up 6.00 in fines this month.",
        "  - Ann borrowed a book on day 100.",
        "  - Ann borrowed a book on day 99.",
        "  - … and 28 more.",
    ]


def test_rules_without_sentences_are_told_by_their_facts(program):
    result = program(".decl a, b, c(x: number) a(1). c(x) :- a(x), !b(x), x > 0.").run()
    assert result.why("c(1)").to_plain() == "c(1) holds.\n- a(1) holds.\n- b(1) does not hold."
    assert result.why("c(2)").to_plain() == "c(2) does not hold.\n- Not on record: a(2)."


def test_an_extreme_shows_its_winner_and_a_sum_a_few_rows(program):
    rules = ".decl n, top, total(x: number) top(max x : n(x)). total(sum x : n(x))."
    result = program(rules).run({"n": [*range(500), 2000, *range(500, 1500)]})
    [greatest], [total] = (result.why(f"{name}(_)").proof.children for name in ("top", "total"))
    assert ([row.fact for row in greatest.children], greatest.left_out) == (["n(2000)"], 1500)
    assert "it beat 1,500 others" in str(greatest)
    assert (len(total.children), total.to_json()["left_out"]) == (3, 1498)


def test_why_not_follows_a_priority_and_an_aggregate_to_the_nearest_row(library):
    answer = library.why('send("Bo", "ban")')
    assert [line.strip(" └─").partition("  [")[0] for line in str(answer).splitlines()[1:]] == [
        'letter("Bo", "ban", _): no such fact holds',
        'barred("Bo"): no such fact holds',
        'owes("Bo", t): no such fact holds',
        "0 < 0: this is false",
        "69 > 100 - 30: this is false",
        'loan("Bo", 69, 9)',
    ]
    assert "For the nearest, the value of day is 69, and must be above 70." in answer.to_plain()


def test_why_not_shows_the_priority_that_won(library):
    [failure] = library.why('send("Ann", "none")').to_json()["failures"]
    assert failure["blocked_by"]["children"][0]["fact"] == 'letter("Ann", "ban", 2)'


def test_why_not_follows_a_default(library):
    [failure] = library.why('flagged("Bo")').to_json()["failures"]
    assert failure["blocked_by"]["fact"] == 'welcome("Bo")'
    assert 'loan("Bo", 69, 9)' in str(library.why('flagged("Bo")'))


def test_why_not_names_what_a_fuzzy_system_gave(program, tmp_path):
    (tmp_path / "tip.fml").write_text(TIP)
    result = program('.import "tip.fml" as tip .decl paid(x: float) paid(x) :- tip(7.5, x).').run()
    [[paid]] = result["paid"]
    assert f"the fuzzy system gives tip = {paid:.4g}"[:-1] in str(result.why("paid(1)"))
    assert "is bad to degree 0.25 and good to degree 0.75" in str(
        result.why('tip.food(7.5, "x", _)')
    )


@pytest.mark.parametrize(
    "body",
    [
        "owner(m, f), shop(w, f), needs(m, k), fixes(w, k)",
        "owner(m, f), shop(w, f), fixes(w, k), needs(m, k)",
        "needs(m, k), owner(m, f), fixes(w, k), shop(w, f)",
    ],
)
def test_why_not_proposes_no_other_firms_workshop(program, body):
    result = program(f"""
        .decl owner, shop, needs, fixes(a: symbol, b: symbol) .decl mended(m: symbol)
        owner("m1", "Ash"). owner("m2", "Elm"). needs("m1", "pump"). needs("m2", "pump").
        shop("north", "Ash"). shop("south", "Oak"). shop("west", "Oak").
        fixes("north", "belt"). fixes("south", "pump"). fixes("south", "belt").
        mended(m) :- {body}.
    """).run()
    [first], [second] = (result.why(f'mended("{m}")').to_json()["failures"] for m in ("m1", "m2"))
    assert first["condition"] == 'fixes("north", "pump")'
    assert second["condition"] == 'shop(w, "Elm")'


def test_why_not_on_a_long_body_does_work_in_step(program, monkeypatch):
    body = ", ".join(f"e(x{i}, x{i + 1})" for i in range(120))
    rules = program(f".decl e(a: number, b: number) .decl p(a: number) p(x0) :- {body}.")
    result, compiled, compile_ = (
        rules.run({"e": [(i, i + 1) for i in range(119)]}),
        [],
        queries.compile_query,
    )
    monkeypatch.setattr(queries, "compile_query", lambda *a: compiled.extend(a[1]) or compile_(*a))
    assert "e(119, x120): no such fact was given" in str(result.why("p(0)"))
    assert len(compiled) < 4 * 120


@pytest.mark.parametrize(
    ("exact", "short"),
    [
        ("r(0.30000000000000004, 73.33333333333333, 1e-05)", "r(0.3, 73.3333, 0.00001)"),
        (
            "r(1234567.8899999999, 3.14159265, -0.6666666666666666)",
            "r(1234567.89, 3.14159265, -0.666667)",
        ),
        ('r("0.30000000000000004", 9007199254740993, 1e+300)', None),
        ("60.00000001000001 > 60", "60.00000001 > 60"),
        ("0.30000000000000004 = 0.3", None),
    ],
)
def test_floats_are_short_but_never_made_to_look_equal(exact, short):
    assert with_short_floats(exact) == (short or exact)


def test_values_in_a_sentence():
    values = [
        0.00042,
        2 / 3,
        datetime(2026, 3, 4, tzinfo=UTC),
        datetime(2026, 3, 4, 9, 5, tzinfo=UTC),
    ]
    assert [*map(in_words, [*values, timedelta(days=1, minutes=90), (1, None)])] == [
        *("0.00042", "0.667", "2026-03-04", "2026-03-04 09:05 UTC"),
        *("1 day, 1 hour and 30 minutes", "[1, nil]"),
    ]


def test_a_notebook_gets_a_tree_in_which_text_stays_text(program):
    result = program('.decl a, b(x: symbol) a("<script>"). b(x) :- a(x).').run()
    for shown in (result.why("b(_)"), result.why("b(_)").proof, result.why('b("<b>")')):
        tree = ElementTree.fromstring(shown._repr_html_())
        assert tree.tag == "details"
        assert tree.find("div//code").text in ('a("<script>")', 'a("<b>"): no such fact was given')


def test_why_not_says_that_a_value_was_missing(program):
    result = program("""
        .decl reading(m: symbol, heat: float?) .decl known(heat: float) known(70).
        .decl hot, odd(m: symbol) .decl usual(m: symbol, heat: float)
        hot(m) :- reading(m, t), t > 80.
        odd(m) :- reading(m, t), !known(t).
        usual(m, x) :- reading(m, _), x = mean t : reading(m, t).
    """).run({"reading": [("a", None), ("b", 70)]})
    for question in ('hot("a")', 'usual("a", _)'):
        assert 'reading("a", missing): the value of heat is missing' in str(result.why(question))
    assert [step.fact for step in result.why('odd("a")').proof.children][1:] == ["!known(missing)"]
    assert "!known(70): such a fact holds" in str(result.why('odd("b")'))
    assert result.why('reading("a", missing)').holds


def test_a_latest_time_is_no_priority_but_the_key_of_a_table_is(program):
    result = program("""
        .decl seen, price(item: symbol, day: number) .decl label(rank: number, name: symbol)
        seen("a", 1). seen("a", 2). price("a", 1). price("b", 1). label(2, "old"). label(3, "new").
        .decl priced(item: symbol) .decl called(item: symbol, name: symbol)
        priced(i) :- seen(i, _), t = max d : seen(i, d), price(i, t).
        called(i, n) :- seen(i, _), t = max d : seen(i, d), label(t, n).
    """).run()
    assert 'price("a", 2): no such fact was given' in str(result.why('priced("a")'))
    assert 'seen("a", 3): no such fact was given' in str(result.why('called("a", "new")'))
