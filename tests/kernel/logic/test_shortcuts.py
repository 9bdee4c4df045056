"""Joins that need no search: on a sum such as `t + 1`, in a range, or where one match will do."""

import random
from itertools import product

import pytest

from kosumi.kernel import KosumiError
from kosumi.kernel.inspect.runs import work_done

SUMS = ["x + k", "k - x", "x - k", "k - (x - 2) + 1", "3 - (k - x)", "x + x", "k * x + 1"]
EDIT_DISTANCE = """
    .decl a, b(i: number, letter: number) .decl d(i: number, j: number, cost: number)
    d(0, 0, 0). d(i, 0, i) :- a(i, _). d(0, j, j) :- b(j, _).
    d(i + 1, j + 1, min(x + 1, y + 1, z + min(1, abs(p - q)))) :-
        d(i, j, z), d(i + 1, j, x), d(i, j + 1, y), a(i + 1, p), b(j + 1, q)."""


@pytest.mark.parametrize("total", SUMS)
@pytest.mark.parametrize(("type_", "least"), [("number", -(2**63)), ("unsigned", 0)])
def test_the_rows_are_those_of_a_search_even_where_sums_wrap(program, total, type_, least):
    def wrapped(number):
        return (number - least) % 2**64 + least

    chance = random.Random(total)
    near = [wrapped(edge + step) for edge in (0, 2**63) for step in range(-6, 7)]
    few = {(chance.choice(near), chance.choice(near)) for _ in range(9)}
    many = {(chance.choice(near), tag) for tag in range(200)}
    loaded = program(f"""
        .decl few, many, joined, counted(a: {type_}, b: {type_})
        joined(y, tag) :- few(y, k), many(x, tag), y = {total}.
        counted(y, as(n, {type_})) :- few(y, k), n = count : {{ many(x, _), {total} = y }}, n > 0.
    """)
    matches = [
        (y, k, tag)
        for (y, k), (x, tag) in product(few, many)
        if y == wrapped(eval(total, {"x": x, "k": k}))
    ]
    result = loaded.run({"few": few, "many": many})
    assert set(result["joined"]) == {(y, tag) for y, _, tag in matches}
    counts = {(y, sum(one[:2] == (y, k) for one in matches)) for y, k, _ in matches}
    assert set(result["counted"]) == counts


def test_a_value_that_its_atom_lacks_causes_no_error(program):
    loaded = program("""
        .decl after(t: number) .decl size, share(t: number, n: number)
        share(t, s) :- after(t + 1), size(t, _), s = sum 100 / t : size(_, 0).""")
    result = loaded.run({"after": [(1,), (6,)], "size": [(5, n) for n in range(50)]})
    assert result["share"] == [(5, 20)]


def test_a_table_of_edit_distances_takes_work_in_step_with_its_cells(program):
    def distances(one, other):
        facts = {"a": [*enumerate(one.encode(), 1)], "b": [*enumerate(other.encode(), 1)]}
        return program(EDIT_DISTANCE).run(facts)

    assert distances("kitten", "sitting")["d"][-1] == (6, 7, 3)
    small, large = (distances("ab" * n, "ba" * n) for n in (20, 80))
    assert large["d"][-1] == (160, 160, 2)
    assert work_done(large).steps < 20 * work_done(small).steps


def test_a_session_finds_the_reading_before_a_new_one(program):
    loaded = program("""
        .decl reading, rise(t: number, x: number)
        rise(t + 1, y - x) :- reading(t, x), reading(t + 1, y).""")
    session = loaded.session({"reading": [(t, t * t) for t in range(5000)]})
    assert session.add({"reading": [(5000, 0)]}).added["rise"] == [(5000, -(4999**2))]
    assert session.retract({"reading": [(9, 81)]}).removed["rise"] == [(9, 17), (10, 19)]


@pytest.mark.parametrize(("type_", "least"), [("number", -(2**63)), ("unsigned", 0)])
def test_a_known_value_is_in_a_range_as_it_is_in_pythons(program, type_, least):
    chance = random.Random(type_)
    edges = [least, least + 2**63 - 9, least + 2**64 - 19]
    values = [edge + step for edge in edges for step in range(19)]
    steps = [0, 1, 2, 7, 2**62 + 1, *([-1, -3, least] if least else [2**63 + 2])]
    ranges = {(*chance.choices(values, k=2), chance.choice(steps)) for _ in range(300)}
    loaded = program(f"""
        .decl case, plain, stepped(a: {type_}, b: {type_}, step: {type_}, x: {type_})
        plain(a, b, s, x) :- case(a, b, s, x), x = range(a, b).
        stepped(a, b, s, x) :- case(a, b, s, x), x = range(a, b, s).""")
    cases = [(*given, x) for given, x in product(ranges, values)]
    result = loaded.run({"case": cases})
    plain = {(a, b, s, x) for a, b, s, x in cases if x in range(a, b, 1 if a < b else -1)}
    stepped = {(a, b, s, x) for a, b, s, x in cases if (x in range(a, b, s) if s else x == a != b)}
    assert (set(result["plain"]), set(result["stepped"])) == (plain, stepped)


LINEAR = {
    "a recursion along a range": (
        "out(0, 0). out(1, 1)."
        "out(n, (a + b) % 9) :- n = range(2, SIZE), out(n - 1, a), out(n - 2, b).",
        lambda size: size,
    ),
    "a value sought in a long range": (
        "out(x, y) :- n(x), y = 3 * x, y = range(0, SIZE, 2).",
        lambda size: len(range(0, size, 6)),
    ),
    "all but the least": ("out(x, 0) :- n(x), n(y), y < x.", lambda size: size - 1),
    "the witness written first": ("out(x, 0) :- n(y), n(x), y < x.", lambda size: size - 1),
    "a witness of several conditions": (
        "out(x, 0) :- n(x), y = range(0, x), n(y + 1), y % 2 = 1.",
        lambda size: size - 2,
    ),
}


@pytest.mark.parametrize("case", LINEAR)
def test_ten_times_the_rows_take_about_ten_times_the_steps(program, case):
    rules, count = LINEAR[case]
    text = f".decl n(x: number) .decl out(x: number, y: number) n(x) :- x = range(0, SIZE). {rules}"
    small, large = (program(text.replace("SIZE", str(size))).run() for size in (300, 3000))
    assert (len(small["out"]), len(large["out"])) == (count(300), count(3000))
    assert work_done(large).steps < 13 * work_done(small).steps


@pytest.mark.parametrize("divisors", [[1, 0], [0, 1]])
def test_one_match_does_not_hide_the_error_of_another(program, divisors):
    loaded = program(".decl n, d, out(x: number) out(x) :- n(x), d(y), x / y > 0.")
    with pytest.raises(KosumiError, match="division by zero"):
        loaded.run({"n": [(5,)], "d": [(y,) for y in divisors]})
