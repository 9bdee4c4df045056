"""Aggregates that are worked out for all groups before the pass that joins them to its rows."""

import random
from collections import Counter

import pytest

from kosumi.kernel import KosumiError
from kosumi.kernel.inspect.runs import steps_taken
from kosumi.kernel.logic.plan import access
from kosumi.kernel.logic.vm import joins

SALES = ".decl sale(id: number, shop: number, amount: number) .decl shop(id: number, zone: number)"
AGGREGATES = [
    *("count : sale(_, K, _)", "sum v# : sale(_, K, v#)", "min v# : { sale(_, K, v#), v# > 6 }"),
    *("max z# : { shop(K, z#) }", "sum 60 / v# : sale(_, K, v#)", "count : { shop(_, K) }"),
    "count : { sale(_, K, v#), shop(v#, _) }",
    "sum v# : { sale(_, K, v#), v# < count : shop(v#, _) }",
    "sum v# : { sale(_, K, v#), v# != a }",
]


@pytest.fixture
def tables(monkeypatch):
    """Gives the list of those that a pass has used."""
    used, look_up = [], joins.Join._look_up
    monkeypatch.setattr(joins.Join, "_look_up", lambda *given: used.append(look_up(*given)))
    return used


def random_rule(chance):
    body, known = ["sale(i, s, a)"], ["i", "s", "a"]
    body += chance.choice([[], [], ["a > 0"], ["!shop(a, _)"], ["shop(s, _)"], ["i % 3 = 1"]])
    for n in range(chance.randint(1, 3)):
        key = chance.choice(["s", "s", "s", "a", "i", "s + 1", known[-1]])
        body.append(f"g{n} = " + chance.choice(AGGREGATES).replace("K", key).replace("#", str(n)))
        known.append(f"g{n}")
        tests = [f"g{n} > 3", f"g{n} != a", f"g{n} + 1 > s", f"shop(g{n}, _)", f"g{n} = s"]
        body += chance.sample([*tests, f"9 / (g{n} - 7) != 1"], chance.choice([0, 0, 1]))
    chance.shuffle(body)
    return f"out(i, {chance.choice(known)}) :- {', '.join(body)}."


def test_random_rules_give_what_remembering_gives(program, monkeypatch, tables):
    monkeypatch.setattr(access, "LEAST_ROWS", 1)
    pays, kinds = joins.pays_to_tabulate, Counter()
    for seed in range(200):
        chance, outcomes = random.Random(seed), []
        text = f"{SALES} .decl out(id: number, n: number)\n{random_rule(chance)}"
        sales = [(i, chance.randrange(12), chance.randrange(seed % 4 > 0, 12)) for i in range(60)]
        facts = {"sale": sales, "shop": [(n, chance.randrange(5)) for n in range(2, 11)]}
        for choice in (pays, lambda *_: False):
            monkeypatch.setattr(joins, "pays_to_tabulate", choice)
            try:
                outcomes.append(program(text).run(facts)["out"])
            except KosumiError as problem:
                outcomes.append(problem.first.code)
        assert outcomes[0] == outcomes[1], text
        kinds[isinstance(outcomes[0], list) and len(outcomes[0]) > 0] += 1
    assert len(tables) > 60
    assert kinds[True] > 100


def test_a_share_of_a_groups_total_has_its_rows_and_its_proof(program, tables):
    sales = [(i, i % 701, i % 13) for i in range(5000)]
    result = program(f"""{SALES} .decl share(id: number, percent: number)
        share(i, 100 * a / t) :- sale(i, s, a), t = sum v : sale(_, s, v), t > 40.""").run(
        {"sale": sales}
    )
    totals = Counter()
    for _, shop, amount in sales:
        totals[shop] += amount
    assert tables
    assert result["share"] == [(i, 100 * a // totals[s]) for i, s, a in sales if totals[s] > 40]
    assert result.why(f"share{result['share'][9]}").holds


def test_an_error_names_the_authors_rule_and_values(program, tables):
    loaded = program(f"""{SALES} .decl out(id: number, n: number)
        out(i, t) :- sale(i, s, a), t = sum 60 / v : sale(_, s, v).""")
    with pytest.raises(KosumiError, match=r"by zero in this rule for 'out', with i = 4, s = 4"):
        loaded.run({"sale": [(i, i % 100, int(i != 4004)) for i in range(5000)]})


def test_only_the_groups_that_the_rule_comes_to_are_worked_out(program, tables):
    loaded = program(f"""{SALES} .decl out(id: number, n: number)
        out(i, n) :- sale(i, s, a), a = i % 7, s > 0,
            n = count : {{ sale(_, s, v), sale(_, s, w), v + w * w > 5 }}.""")
    result = loaded.run({"sale": [(i, max(i // 2 - 2000, 0), i % 7) for i in range(6000)]})
    assert len(result["out"]) == 1998
    assert tables
    assert steps_taken(result) < 1_000_000  # Shop 0 alone has 16 million pairs.


def test_keys_that_stand_once_need_no_table(program, tables):
    result = program(f"""{SALES} .decl out(id: number, zone: number, n: number)
        out(s, z, n) :- shop(s, z), n = count : sale(_, s, _).""").run(
        {"shop": [(n, n % 3) for n in range(3000)], "sale": [(n, n // 2, 1) for n in range(5000)]}
    )
    assert result["out"] == [(n, n % 3, 2 * (n < 2500)) for n in range(3000)]
    assert not tables


@pytest.mark.parametrize(
    ("aggregate", "oracle"),
    [("count", len), ("sum v", sum), ("min v", min), ("max v", max)],
)
def test_a_recursion_takes_a_group_at_once(program, aggregate, oracle):
    chance = random.Random(0)
    sales = [(i, int(chance.random() ** 4 * 900), chance.randrange(900)) for i in range(9000)]
    groups = {shop: [v for _, s, v in sales if s == shop] for shop in {s for _, s, _ in sales}}
    result = program(f"""{SALES} .decl out(shop: number, n: number)
        out(0, 0).
        out(s, n) :- out(r, _), sale(_, r, s), s < 300, n = {aggregate} : sale(_, s, v).""").run(
        {"sale": sales}
    )
    reached = [0]
    for shop in reached:
        reached += {s for s in groups.get(shop, ()) if s < 300} - {*reached}
    assert set(result["out"]) == {(0, 0), *((s, oracle(groups[s])) for s in reached)}
    assert steps_taken(result) < 25 * len(sales)


def test_a_count_of_whole_groups_stops_once_it_has_enough(program):
    result = program(f"""{SALES} .decl out(id: number)
        out(i) :- sale(i, s, _), count : {{ sale(j, s, a), j != i, shop(a, _z) }} > 4.""").run(
        {
            "sale": [(i, i % 2, i % 5) for i in range(3000)],
            "shop": [(n % 5, n) for n in range(20_000)],
        }
    )
    assert len(result["out"]) == 3000
    assert steps_taken(result) < 40 * 3000
