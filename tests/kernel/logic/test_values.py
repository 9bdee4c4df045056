"""Seeded properties of values: degrees against a naive fixpoint, and rows in any order."""

import math
import random
import re
from fractions import Fraction
from itertools import permutations

import pytest

from kosumi.kernel import KosumiError

# Each form in our language, and in Python.
FORMS = {
    "({} + {})": lambda a, b: a + b,
    "({} - {})": lambda a, b: a - b,
    "({} * {})": lambda a, b: a * b,
    "prod({}, {})": lambda a, b: a * b,
    "({} / {})": lambda a, b: a / b,
    "min({}, {})": min,
    "max({}, {})": max,
    "probor({}, {})": lambda a, b: a + b - a * b,
    "bdif({}, {})": lambda a, b: max(0, a + b - 1),
    "nilmin({}, {})": lambda a, b: min(a, b) if a + b > 1 else 0,
    "({} ^ {})": math.pow,
    "({} ^ 2)": lambda a: a**2,
    "({} ^ 3)": lambda a: a**3,
    "({} ^ (0 - 1))": lambda a: 1 / a,
    "(-{})": lambda a: -a,
    "abs({})": abs,
    "exp({})": math.exp,
    "log({})": math.log,
    "very({})": lambda a: a * a,
    "somewhat({})": math.sqrt,
    "intensify({})": lambda a: 2 * a * a if a <= 0.5 else 1 - 2 * (1 - a) ** 2,
}
LEAVES = ["d", "d", "d", "e", "w", "0.5", "2.0", "(-1.0)", "(0.25 - 0.75)", "(d - 1)", "(1 - e)"]
LEAVES += ["(d * w)", "(d - 0.5)", "(e / w)"]
WEIGHTS = [-1.5, -0.25, 0.375, 2.0]
# Key k has each degree of STEPS up to the k-th in turn, as the recursion goes on.
STEPS = [0.125, 0.3125, 0.5625, 0.6875, 0.9375]
RISING = """.decl step(k: number, i: number, d: float)  .decl weight(w: float)
    .decl g(what: symbol, k: number, j: number, w: float, d: degree)
    g("time", 0, 0, 0, 1).
    g("time", i + 1, 0, 0, 1) :- g("time", i, _, _, _), i < 5.
    g("in", k, 0, 0, d) :- g("time", i, _, _, _), step(k, i, d).
"""


def random_term(choose, depth):
    if depth == 0 or choose.random() < 0.2:
        leaf = choose.choice(LEAVES)
        return leaf, lambda values: eval(leaf, {}, values)
    form, function = choose.choice(list(FORMS.items()))
    parts = [random_term(choose, depth - 1) for _ in range(form.count("{}"))]
    text = form.format(*(text for text, _ in parts))
    return text, lambda values: function(*(part(values) for _, part in parts))


def naive_fixpoint(degree, tests):
    """With only the final degrees, and for each match that has a value in Python."""
    rows, undefined = {}, set()
    for k, d in enumerate(STEPS):
        for j, e in enumerate(STEPS):
            for w in WEIGHTS:
                values = {"d": d, "e": e, "w": w}
                try:
                    if all(test(values) for test in tests):
                        rows[k, j, w] = max(0, min(1, 0.5 + degree(values) / 8))
                except (ArithmeticError, ValueError):
                    undefined.add((k, j, w))
    return rows, undefined


def as_python(guard):
    """A condition from a hint, in which `^` binds as `**` does."""
    functions = {form.split("(")[0]: f for form, f in FORMS.items() if form[0] != "("}

    def holds(values):
        try:
            return eval(guard.replace("^", "**"), functions, values)
        except TypeError:  # A complex power.
            raise ValueError from None

    return holds


def test_a_recursion_is_refused_or_gives_the_naive_fixpoint(program):
    choose, outcomes = random.Random(0), {"taken": 0, "guarded": 0, "refused": 0}
    facts = {
        "step": [(k, i, d) for k in range(5) for i, d in enumerate(STEPS[: k + 1])],
        "weight": WEIGHTS,
    }
    for _ in range(400):
        (text, degree), (side, value) = random_term(choose, 2), random_term(choose, 2)
        head, conditions, tests = f"max(0, min(0.5 + {text} / 8, 1))", [], []
        if choose.random() < 0.3:
            conditions, tests = [f"{side} > 0.3"], [lambda values, value=value: value(values) > 0.3]

        def rules(head=head, conditions=conditions):
            body = ['g("in", k, _, _, d)', 'g("in", j, _, _, e)', "weight(w)", *conditions]
            return f'{RISING}g("out", k, j, w, {head}) :- {", ".join(body)}.'

        try:
            loaded, outcome = program(rules()), "taken"
        except KosumiError as problem:
            if not (guards := re.findall("add the condition (.*) to the rule", str(problem))):
                outcomes["refused"] += 1
                continue
            conditions += guards
            tests += map(as_python, guards)
            loaded, outcome = program(rules()), "guarded"  # What the hint says is enough.
        outcomes[outcome] += 1
        expected, undefined = naive_fixpoint(degree, tests)
        rows = {row[1:4]: row[4] for row in loaded.run(facts)["g"] if row[0] == "out"}
        defined = {key: d for key, d in rows.items() if key not in undefined}
        assert defined == pytest.approx(expected), rules()
    assert min(outcomes.values()) >= 15, outcomes


AGGREGATES = """.decl v(group: number, n: number, x: float)
    .decl out(group: number, total: float, average: float, least: float, most: float)
    out(g, sum a : v(g, _, a), mean b : v(g, _, b), min c : v(g, _, c), max -d : v(g, _, d)) :-
        v(g, _, _)."""


def random_rows(choose):
    kinds = [
        lambda: choose.randint(-9, 9) / 10,
        lambda: choose.uniform(-1, 1) * 10.0 ** choose.randint(-300, 300),
        lambda: choose.choice([1, -1]) * 2.0 ** choose.choice([0, -53, -54, -106, -200]),
        lambda: choose.choice([1.7e308, -1.7e308, 1e308, 1.0]),
        lambda: choose.choice([math.nan, math.inf, -math.inf, -0.0, 0.0, 1.0, 2.0, -3.0]),
    ]
    return [(g, n, kinds[g % 5]()) for g in range(100) for n in range(choose.randint(1, 7))]


def rounded(values, divisor):
    if special := [x for x in values if not math.isfinite(x)]:
        return sum(special)
    exact = sum(map(Fraction, values)) / divisor
    try:
        return float(exact)
    except OverflowError:
        return math.inf if exact > 0 else -math.inf


@pytest.mark.parametrize("seed", range(4))
def test_aggregates_are_exact_in_any_order_of_rows_and_in_a_session(program, seed):
    choose, loaded = random.Random(seed), program(AGGREGATES)
    rows, expected = random_rows(choose), []
    for group in range(100):
        values = [x for g, _, x in rows if g == group]
        least = min((x for x in values if not math.isnan(x)), default=math.nan)
        totals = rounded(values, 1), rounded(values, len(values))
        expected.append((group, *totals, least + 0.0, 0.0 - least))
    session = loaded.session({"v": rows})
    for _ in range(3):
        choose.shuffle(rows)
        session.retract({"v": rows[:100]})
        session.add({"v": rows[:100]})
        assert repr(loaded.run({"v": rows})["out"]) == repr(session["out"]) == repr(expected)


@pytest.mark.parametrize(
    ("conditions", "holds"),
    [
        (["a(x)", "b(y)", "x = y"], True),
        (["a(x)", "b(y)", "x = y + 1"], False),
        (["a(x)", "b(x + 1)"], True),
        (["a(x)", "x = x"], False),
        (["a(y)", "x = y + 1"], True),
        (["a(y)", "x = y + 1", "x = y + 2"], False),
        (["a(x)", "1 = count : { b(y), y = x + 1 }"], False),
        (["a(x)", "1 = count : { b(_), y = x + 1, y != 0 }"], True),
    ],
)
def test_an_equality_treats_nan_alike_in_any_order(program, conditions, holds):
    facts = {"a": [(math.nan,)], "b": [(math.nan,)]}
    for order in permutations(conditions):
        text = f".decl a, b(x: float) .decl r(x: float) as_written r(x) :- {', '.join(order)}."
        session = program(text).session(facts)
        assert len(session["r"]) == holds == session.why("r(_)").to_json()["holds"]
        session.retract(facts)
        assert not session["r"]


def test_a_session_judges_the_range_of_a_degree_on_final_values(program):
    session = program(""".decl edge, near(a: number, b: number, d: degree)
        near(a, b, d) :- edge(a, b, d).
        near(a, c, min(d, e)) :- near(a, b, d), edge(b, c, e), b > 0.
        near(0, 0, d - 0.5) :- near(1, 3, d).""").session()
    session.add({"edge": [(1, 3, 0.25), (1, 2, 0.75), (2, 3, 1)]})
    assert session["near"][0] == (0, 0, 0.25)
    with pytest.raises(KosumiError, match=r"-0\.25 came out"):
        session.retract({"edge": [(1, 2, 0.75)]})
    assert session["near"][0] == (0, 0, 0.25)
