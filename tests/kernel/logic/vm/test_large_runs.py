"""What only large runs use: threads, compiled rules, sorted indexes and best-first rounds.

Their thresholds are lowered here, so that small programs take those paths.
"""

import heapq
import itertools
import math
import random
import signal
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from random_programs import (
    all_facts,
    clingo_model,
    declarations,
    random_facts,
    random_rules,
    written,
)
from random_shapes import RandomProgram

from kosumi.base import machine_code, translation
from kosumi.base.threads import using_threads
from kosumi.base.translation import Module
from kosumi.kernel import KosumiError
from kosumi.kernel.inspect.runs import evaluation_of, steps_taken
from kosumi.kernel.logic.plan import access
from kosumi.kernel.logic.vm import (
    arithmetic,
    bitmaps,
    evaluation,
    executor,
    hashing,
    hot_rules,
    joins,
    lanes,
    machine,
    sharing,
    tables,
)
from kosumi.kernel.logic.vm.sorting import SortedIndex, Sorting
from kosumi.kernel.logic.vm.tables import WordTable

GRAPH = ".decl e(a: number, b: number, w: degree)\n"
MIXED = f"""{GRAPH}
    .decl reach(a: number, b: number)  .decl best(a: number, b: number, d: degree)
    .decl least(a: number, b: number, cost: number) btree_delete
    .decl share(a: number, b: number, part: float)  .decl named(a: symbol)
    .type Pair = [a: number, b: number]  .decl boxed(pair: Pair)
    reach(a, b) :- e(a, b, _).
    reach(a, c) :- reach(a, b), reach(b, c), a != c.
    best(a, b, w) :- e(a, b, w).
    best(a, c, d * w) :- best(a, b, d), e(b, c, w).
    least(a, a, 0) :- e(a, _, _).
    least(a, c, n + c % 5) :- least(a, b, n), e(b, c, _).
    least(a, b, n) <= least(a, b, m) :- m < n.
    share(a, b, w / s) :- e(a, b, w), s = sum v : e(a, _, v), !reach(b, a).
    named(to_string(a % 7)) :- reach(a, b), to_string(a) < to_string(b).
    boxed([a % 5, b % 3]) :- reach(a, b).
    .decl overlap(a: number, b: number, total: float)
    overlap(a, c, s) :-
        e(a, b, _), reach(c, d), c <= b, a <= d, s = sum w : {{ e(x, _, w), x < c }}.
"""


@pytest.fixture
def sorts(monkeypatch):
    for name in ("LEAST_ROWS", "_WORTH_GROUPING", "_WORTH_ORDERING"):
        monkeypatch.setattr(access, name, 1)
    monkeypatch.setattr(evaluation, "STEPS_TO_REPLAN", 0)


def edges(seed, nodes=30, count=70):
    choose = random.Random(seed)
    ends = {(choose.randrange(nodes), choose.randrange(nodes)) for _ in range(count)}
    return [(a, b, choose.randint(1, 20) / 20) for a, b in sorted(ends)]


def stored(result):
    """Every row and round, in the order of the tables, from which proofs are made."""
    run = evaluation_of(result)
    own = map(run.database.table, run.plans.program.relations.values())
    return [(table.rows.tolist(), table.stamps.tolist()) for table in own], steps_taken(result)


@pytest.mark.parametrize("seed", range(3))
def test_rows_rounds_steps_and_proofs_are_those_of_one_thread(program, eager, sorts, seed):
    rules, outcomes = program(MIXED), []
    for threads in (1, 2, 5):
        with using_threads(threads):
            result = rules.run({"e": edges(seed)})
        a, b, _ = result["best"][-seed]
        outcomes.append((stored(result), result.why(f"best({a}, {b}, _)").to_json()))
        assert bool(eager) == (threads > 1)
    assert outcomes[0] == outcomes[1] == outcomes[2]


def test_a_team_updates_the_indexes_of_short_rounds_without_python(program, eager, monkeypatch):
    rules, calls, update = program(MIXED), [], WordTable.update_indexes
    monkeypatch.setattr(WordTable, "update_indexes", lambda one: calls.append(update(one)))
    chain, counts = [(n, n + 1, 1.0) for n in range(25)], []
    for rows in (2, 10**6):
        monkeypatch.setattr(sharing, "ROWS_INDEXED_ALONE", rows)
        assert len(rules.run({"e": chain}, threads=2)["reach"]) == 25 * 26 // 2
        counts.append(len(calls) - sum(counts))
    assert eager
    assert counts[0] == counts[1]


@pytest.mark.parametrize("seed", range(8))
def test_random_programs_give_the_same_on_any_threads(program, eager, sorts, seed):
    shapes, facts, outcomes = RandomProgram(random.Random(seed)), {}, []
    for name, row in shapes.random_facts(150):
        facts.setdefault(name, []).append(row)
    for threads in (1, 2, 3, 8):
        try:
            outcomes.append(
                stored(program(shapes.text, max_tuples=20_000).run(facts, threads=threads))
            )
        except KosumiError as refusal:
            outcomes.append(str(refusal))
    assert outcomes == outcomes[:1] * 4


_SHARED = {
    "a range": "r(x, x * x % 7) :- x = range(3000, -3000, -3).",
    "a group's total": "r(a * 1000 + b, n) :- e(a, b), n = sum c : { e(b, c), e(c, _) }.",
    "known symbols": 'r(a, c) :- e(a, b), e(b, c), cat("n", to_string(-(c % 2))) != "n0".',
    "a subsumption": "r(a % 9, b) :- e(a, b).  r(a, b) <= r(a, c) :- b % (c + 2) = 0, b != c.",
    "a choice": """.decl c(a: number, b: number) choice-domain b
        c(a, d) :- e(a, b), e(b, d).  r(a, b) :- c(a, b).""",
    "an eqrel": """.decl q(a: number, b: number) eqrel
        q(a, b + 200) :- e(a, b), a < 50.  q(a, b) :- q(a, c + 200), e(c, b), b < 9.
        r(a, b) :- e(a, 0), q(a, b).""",
}


@pytest.mark.parametrize("case", _SHARED)
def test_threads_share_the_whole_of(program, eager, sorts, monkeypatch, case):
    worked, dismiss = [], sharing.LaneTeam.dismiss

    def note(team):
        worked.extend(words[lanes.SETBACK] for words in team._passes if words[lanes.LOOPS])
        dismiss(team)

    monkeypatch.setattr(sharing.LaneTeam, "dismiss", note)
    rules = program(f".decl e, r(a: number, b: number) {_SHARED[case]}")
    facts = {"e": [edge[:2] for edge in edges(0, 200, 600)]}
    assert stored(rules.run(facts, threads=3)) == stored(rules.run(facts, threads=1))
    assert eager
    assert set(worked) == {0}  # No lane had to hand its place back.


@pytest.mark.parametrize("type_", ["number", "unsigned"])
def test_ranges_of_integers_are_pythons(program, type_):
    least, most = (-(2**63), 2**63 - 1) if type_ == "number" else (0, 2**64 - 1)
    ends = [least, least + 5, 0, 1, 7, 2**62, most - 4, most]
    steps = [step for step in (1, 3, -2, 2**62, -(2**63), most) if step >= least]
    spans = {(a, b, s): range(a, b, s) for a in ends for b in ends for s in steps}
    short = {key: values for key, values in spans.items() if not values[20:]}
    result = program(f"""
        .decl span, short(a: {type_}, b: {type_}, s: {type_})  .decl n(x: {type_})
        .decl listed, found(a: {type_}, b: {type_}, s: {type_}, x: {type_})
        listed(a, b, s, x) :- short(a, b, s), x = range(a, b, s).
        found(a, b, s, x) :- span(a, b, s), n(x), x = range(a, b, s).""").run(
        {"span": list(spans), "short": list(short), "n": ends}
    )
    assert set(result["listed"]) == {(*key, x) for key, values in short.items() for x in values}
    assert set(result["found"]) == {(*key, x) for key in spans for x in ends if x in spans[key]}


@pytest.mark.parametrize("threads", [1, 3])
def test_classes_that_grow_over_many_rounds_are_the_components(program, eager, threads):
    choose = random.Random(threads)
    links = [(choose.randrange(900), choose.randrange(900), n % 9) for n in range(600)]
    result = program(""".decl link(a: number, b: number, stage: number) .decl stage(n: number)
        .decl same(a: number, b: number) eqrel
        stage(0).  stage(n + 1) :- stage(n), link(a, _, n), same(a, a).
        same(a, b) :- stage(n), link(a, b, n).""").run({"link": links}, threads=threads)
    classes = nx.connected_components(nx.Graph(link[:2] for link in links))
    assert set(result["same"]) == {(a, b) for members in classes for a in members for b in members}
    assert result.why(f"same{result['same'][500]}").holds


def test_threads_that_unite_at_once_give_each_class_the_same_representative(program, sorts):
    links = np.random.default_rng(0).integers(0, 150_000, (120_000, 2))
    rules = program(""".decl link(a: number, b: number) .decl same(a: number, b: number) eqrel
        .decl near(a: number, b: number)
        same(a, b) :- link(a, b).  near(a, b) :- a = range(0, 20), same(a, b).""")
    alone, shared = (rules.run({"link": links}, threads=threads) for threads in (1, 4))
    graph = nx.Graph(links.tolist())
    starts = (a for a in range(20) if a in graph)
    assert {*shared["near"]} == {
        (a, b) for a in starts for b in nx.node_connected_component(graph, a)
    }
    assert stored(shared) == stored(alone)


def test_a_large_class_keeps_its_representative_as_small_ones_join_it(program):
    result = program(""".decl same(a: number, b: number) eqrel  .decl turn(n: number)
        same(0, x) :- x = range(0, 300).  same(x, x + 1) :- x = range(300, 900, 2).
        turn(300).  turn(n + 2) :- turn(n), same(0, n), n < 898.  same(n, 0) :- turn(n).""").run()
    run = evaluation_of(result)
    assert len(result["turn"]) == 300
    assert len(run.database.table(run.plans.program.relations["same"])) == 900 + 600


def test_least_labels_spread_through_each_component(program):
    """Most of the rows that wait on the heap are beaten before their turn."""
    graph = nx.random_geometric_graph(3000, 0.022, seed=0)
    result = program(""".decl e, label(a: number, b: number)
        e(b, a) :- e(a, b).  label(a, a) :- e(a, _).  label(b, n) :- label(a, n), e(a, b).
        label(a, n) <= label(a, m) :- m < n.""").run({"e": list(graph.edges)})
    linked = (nodes for nodes in nx.connected_components(graph) if len(nodes) > 1)
    assert result["label"] == sorted((node, min(nodes)) for nodes in linked for node in nodes)
    assert evaluation_of(result).reordered


@pytest.mark.parametrize("domains", ["b", "a, b"])
@pytest.mark.parametrize("type_", ["number", "symbol", "float"])
def test_many_candidates_are_chosen_in_their_order(program, type_, domains):
    choose, spell = random.Random(0), {"number": int, "symbol": str, "float": float}[type_]
    pairs = [(spell(choose.randrange(-9000, 9000)), choose.randrange(9000)) for _ in range(40_000)]
    chosen, taken = [], set()
    for a, b in sorted(pairs):
        keys = {key for key in (("a", a), ("b", b)) if key[0] in domains}
        if not keys & taken:
            chosen.append((a, b))
            taken |= keys
    result = program(f""".decl e(a: {type_}, b: number)
        .decl r(a: {type_}, b: number) choice-domain {domains}
        r(a, b) :- e(a, b).""").run({"e": pairs})
    assert result["r"] == chosen


@pytest.mark.parametrize("values", [3, 60, 2000])
def test_given_rows_keep_the_order_in_which_each_first_came(eager, values):
    rows, table = np.random.default_rng(0).integers(0, values, (20_000, 2)), WordTable(2, 2)
    with using_threads(4):
        table.adopt(rows)
    assert [*map(tuple, table.rows.tolist())] == [*dict.fromkeys(map(tuple, rows.tolist()))]
    assert (table.find(rows) == np.arange(len(table))).all()


@pytest.mark.parametrize("keys", [3, 900, 10**6])
def test_an_index_built_in_parts_chains_each_keys_rows_in_order(eager, keys):
    table, firsts = WordTable(2, 2), np.random.default_rng(0).integers(0, keys, 5000)
    index = table.index((0,))
    with using_threads(3):
        for rows in np.array_split(np.column_stack([firsts, np.arange(5000)]), 3):
            table.add(rows)
            table.update_indexes()
    newest, older = {}, []
    for row, key in enumerate(firsts.tolist()):
        older.append(newest.get(key, -1))
        newest[key] = row
    assert index.chain[:5000].tolist() == older
    assert index.fields[hashing.KEYS] == len(newest)


@pytest.mark.parametrize("threads", [1, 2, 8])
@pytest.mark.parametrize(("values", "crowd"), [(4, 0), (150, 0), (10**6, 0), (10**6, 9000)])
def test_threads_that_add_keys_at_once_give_each_one_group(eager, threads, values, crowd):
    rows = np.random.default_rng(values).integers(values, size=(40_000, 3))
    rows[:, 2], rows[:crowd, :2] = np.arange(len(rows)), 0  # A crowd hides keys from a sample.
    table, expected = WordTable(3, 3), {}
    table.adopt(rows)
    for a, b, number in rows.tolist():
        expected.setdefault((a, b), []).append(number)
    with using_threads(threads):
        index = SortedIndex(table, Sorting("t", (0, 1)), None)
    numbers, starts = index.numbers.tolist(), index.starts.tolist()
    groups = [numbers[start:end] for start, end in itertools.pairwise(starts) if start < end]
    assert sorted(groups) == [*expected.values()]
    assert index.first_rows().tolist() == [group[0] for group in expected.values()]


def test_symbols_are_numbered_alike_however_many_threads_scan_them(program, tmp_path, monkeypatch):
    monkeypatch.setattr("kosumi.kernel.tables.delimited._CHARACTERS_IN_A_BLOCK", 2**12)
    choose = random.Random(0)
    rows = [(f"a{choose.randrange(1 + n // 4)}", f"é{n % 50}", n) for n in range(20_000)]
    (tmp_path / "r.facts").write_text("".join(f"{a}\t{b}\t{n}\n" for a, b, n in rows), "utf-8")
    rules = program(".decl r(a: symbol, b: symbol, n: number) .input r")
    alone, shared = (rules.run(facts_dir=tmp_path, threads=threads) for threads in (1, 4))
    assert stored(shared) == stored(alone)
    assert shared["r"] == sorted(rows)


@pytest.mark.parametrize("most", [10**6, *range(1900, 2500, 150)])
def test_the_error_is_that_of_one_thread(program, eager, most):
    rules = program(
        """.decl n(x: number) .decl r(x: number, y: number)
        r(x, y / ((x - 37) * (x - 41))) :- n(x), n(y), y > 30.
        r(x, y) :- r(y, x).""",
        max_tuples=most,
    )
    messages = set()
    for threads in (1, 2, 4):
        with using_threads(threads), pytest.raises(KosumiError) as caught:
            rules.run({"n": [n * 2000 if n > 45 else n for n in range(105)]})
        messages.add(str(caught.value))
    assert len(messages) == 1
    assert eager
    assert most < 10**6 or "x = 37" in messages.pop()


def test_ctrl_c_stops_every_thread(program, eager, monkeypatch):
    at_work, assist = [], sharing.LaneTeam._assist

    def noted(team, thread):
        at_work.append(thread)
        assist(team, thread)
        at_work.remove(thread)

    def interrupt(unit, hot, steps):
        if at_work:
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(sharing.LaneTeam, "_assist", noted)
    monkeypatch.setattr(hot_rules, "warm", interrupt)
    rules = program(".decl n, r(x: number) r(x + y + z) :- n(x), n(y), n(z).")
    with using_threads(3), pytest.raises(KeyboardInterrupt):
        rules.run({"n": range(2000)})
    assert eager
    assert not at_work


@pytest.mark.parametrize("replacement", ["\n\n{}", "{} # Changed.", "def (", None])
def test_a_hot_rule_is_interpreted_once_its_source_is_replaced(program, monkeypatch, replacement):
    """As when the package is upgraded under a running process."""
    rules = program(".decl n, r(x: number) r(x * y % 1009 - 77) :- n(x), n(y), x != y + 5.")
    expected, read = rules.run({"n": range(40)})["r"], Path.read_bytes

    def replaced(path):
        if str(path) != executor.__file__:
            return read(path)
        if replacement is None:
            raise FileNotFoundError(path)
        return replacement.format(read(path).decode()).encode()

    monkeypatch.setattr(Path, "read_bytes", replaced)
    monkeypatch.setattr(translation, "_parsed", translation._parsed.__wrapped__)
    monkeypatch.setattr(machine_code, "_compile", pytest.fail)
    monkeypatch.setattr(machine, "STEPS_BETWEEN_LOOKS", 100)
    monkeypatch.setattr(hot_rules, "STEPS_TO_START", 500)
    monkeypatch.setattr(hot_rules, "STEPS_FOR_AN_INSTRUCTION", 0)
    result = rules.run({"n": range(40)}, threads=1)  # A team may not be compiled yet.
    assert result["r"] == expected
    units = evaluation_of(result).plans.units.values()
    assert max(one.steps for unit in units for one in unit.passes) > 500


def test_compiled_rules_do_what_the_executor_does(program, sorts, monkeypatch):
    text = f"""{GRAPH} .decl best(a: number, d: degree)  .decl r(a: number, n: number, m: float)
        best(0, 1).  best(b, d * w) :- best(a, d), e(a, b, w).
        r(a, c / i, m) :- e(a, b, _), e(b, c, _), e(c, a, 0.5), c > a - 9, i = range(1, 3),
            m = mean w : e(c, _, w), !best(b, 1).
    """
    monkeypatch.setattr(joins, "pays_to_tabulate", lambda *_: False)  # Its plan is not kept.
    facts = {"e": edges(0, 40, 900)}
    interpreted = program(text).run(facts)
    monkeypatch.setattr(machine, "STEPS_BETWEEN_LOOKS", 100)
    monkeypatch.setattr(hot_rules, "STEPS_TO_START", 500)
    monkeypatch.setattr(hot_rules, "STEPS_FOR_AN_INSTRUCTION", 0)
    compiled = program(text).run(facts)
    units = evaluation_of(compiled).plans.units.values()
    heads = [unit.code[: len(unit.instructions) * 7 : 7].max() for unit in units]
    assert sum(head > executor.COMPILED for head in heads) == 2
    assert interpreted["r"]
    assert stored(compiled) == stored(interpreted)


def test_every_functor_can_be_compiled_into_a_rule():
    from llvmlite import binding

    module, kinds = Module(specialises=True), range(arithmetic.FLOAT_KIND + 1)
    for function, kind in itertools.product(arithmetic.FUNCTIONS.values(), kinds):
        module.function(
            executor.step, {"at": (executor.APPLY, 40, 41, 42, function, kind, 0), "pc": 0}
        )
    binding.parse_assembly(module.text()).verify()


@pytest.mark.parametrize("seed", range(300, 330))
def test_random_programs_on_sorted_indexes_agree_with_clingo(program, sorts, seed):
    choose = random.Random(seed)
    facts, (ours, theirs) = random_facts(choose, 25), random_rules(choose)
    result = program(declarations() + written(facts) + ours).run()
    assert all_facts(result) == clingo_model(written(facts) + theirs)


_COMPARISONS = [
    *("y > x, y <= x + 3", "x - 2 <= y, 4 > y - x", "abs(x - y) < 3", "y + 1 = x + 4"),
    *("d = x - y, d >= 1, d < 5", "y >= x", "x > y", "y + x < 2", "abs(y) <= x", "3 - y > x"),
]
_VALUES = {
    "number": [*range(-12, 12), -(2**63), 1 - 2**63, 2**63 - 2, 2**63 - 1],
    "unsigned": [*range(20), 2**63 - 1, 2**63, 2**64 - 2, 2**64 - 1],
    "float": [*(n / 10 for n in range(-20, 50, 3)), 1e17, -1e308, math.inf, -math.inf, math.nan],
}


@pytest.mark.parametrize("type_", _VALUES)
def test_narrowing_loses_no_row_to_overflow_or_rounding(program, request, type_):
    columns = f"(k: number, x: {type_}, y: {type_})"
    text = f".decl v(k: number, x: {type_})\n" + "".join(
        f".decl r{i}, least{i}, most{i}{columns} r{i}(k, x, y) :- v(k, x), v(k, y), {test}."
        f" least{i}(k, x, z) :- v(k, x), z = min y : {{ v(k, y), {test} }}."
        f" most{i}(k, x, z) :- v(k, x), z = max y : {{ v(k, y), {test} }}.\n"
        for i, test in enumerate(_COMPARISONS)
        if type_ != "unsigned" or "abs" not in test
    )
    values = _VALUES[type_]
    facts = {"v": [(0, value) for value in values] + [(1, value) for value in values[:-5]]}
    plain = program(text).run(facts)
    request.getfixturevalue("sorts")
    narrowed = program(text).run(facts)
    assert repr(dict(narrowed)) == repr(dict(plain))
    assert steps_taken(narrowed) < 0.9 * steps_taken(plain)


_GROWING = {
    "a band": "r(x, y) :- n(x), n(y), y > x, y < x + 3.",
    "points in intervals": "r(x, y) :- span(x, z), n(y), y % 2 = 0, x <= y, y < z.",
    "triangles at a hub": "r(x, z) :- hub(x, y), hub(y, z), hub(z, x).",
    "new rows in a record": """.type Pair = [a: number, b: number] .decl boxed(pair: Pair)
        boxed([x, x / 2]) :- n(x).  r(0, 0).  r(x, d + 1) :- boxed([x, y]), r(y, d), x > 0.""",
    "two new rows in a record": """.type Node = [id: number, left: number, right: number]
        .decl node(k: number, node: Node)  node(x % 20, [x, x / 40 * 20 + x % 20, x % 20]) :- n(x).
        r(x, x) :- n(x), x < 20.  r(k, x) :- node(k, [x, y, z]), r(k, y), r(k, z).""",
    "new rows by a sum": "r(0, 0).  r(x, d + 1) :- n(x), r(x / 2, d), x > 0.",
    "the next": "r(x, y) :- n(x), y = min z : { n(z), z > x }.",
    "the last before": "r(v, y) :- group(k, v), y = max z : { group(k, z), z < v, z % 2 = 0 }.",
    "a few large groups": "r(k, s) :- group(k, _), s = sum v : group(k, v).",
    "each row of a group": "r(v, s) :- group(k, v), s = count : group(k, _).",
}


@pytest.mark.parametrize("case", _GROWING)
def test_work_grows_with_the_input(program, case):
    rules = program(
        f".decl n(x: number) .decl span, hub, group, r(a: number, b: number) {_GROWING[case]}"
    )

    def steps(size):
        spokes = [pair for i in range(1, size) for pair in ((0, i), (i, 0), (i, i + 1))]
        spans, groups = [(i, i + 3) for i in range(2 * size)], [(i % 3, i) for i in range(size)]
        result = rules.run({"n": range(size), "span": spans, "hub": spokes, "group": groups})
        assert result["r"]
        return steps_taken(result)

    assert steps(10_000) < 5 * steps(2500)


def test_a_long_recursion_is_planned_again_on_its_own_rows(program, monkeypatch):
    """A guess joins `few` before `r`, whose lookups look costly but give one row each."""
    text = """.decl few, r(a: number, b: number)
        few(x % 40, x) :- x = range(0, 4000).
        r(x, x + 1) :- x = range(0, 3000).
        r(x + 3000, z + 3000) :- r(x, z), x < 90000.
        r(y, 0) :- r(x, y), k = x % 40, few(k, z), r(y, z)."""
    monkeypatch.setattr(evaluation, "STEPS_TO_REPLAN", 10**12)
    guessed = program(text).run()
    monkeypatch.setattr(evaluation, "STEPS_TO_REPLAN", 1000)
    sampled = program(text).run()
    assert sampled["r"] == guessed["r"]
    assert steps_taken(sampled) < steps_taken(guessed) / 4
    assert sampled.why("r(60000, 60001)").holds


def test_a_recursion_that_keeps_beating_its_degrees_takes_the_best_first(program):
    result = program(
        """.decl e(a: number, b: number, d: degree) .decl r(a: number, d: degree)
        e(i, i + 1, 0.999999) :- i = range(0, 3000).
        e(0, i, 0.5 - to_float(i) / 12000) :- i = range(2, 3000).
        r(0, 1).  r(y, d * w) :- r(x, d), e(x, y, w).""",
        max_tuples=50_000,
    ).run()
    products = itertools.accumulate([1.0, *[0.999999] * 3000], lambda d, w: d * w)
    assert result["r"] == list(enumerate(products))
    proof, levels = result.why("r(40, _)").proof, 0
    while proof.children:
        proof, levels = proof.children[0], levels + 1
        assert "greater degree" not in proof.sentence
    assert levels == 40


@pytest.mark.parametrize("seed", range(3))
def test_least_costs_are_dijkstras_also_with_negative_ones(program, seed):
    choose, size = random.Random(seed), 400
    roads = [(i, i + 1, 1) for i in range(size)] + [(0, i, 9 * i) for i in range(size)]
    roads += [(choose.randrange(size), choose.randrange(size), 300) for _ in range(size)]
    costs, queue = {}, [(0, 0)]
    while queue:
        cost, here = heapq.heappop(queue)
        if costs.setdefault(here, cost) == cost:
            queue += [(cost + c, b) for a, b, c in roads if a == here and b not in costs]
            heapq.heapify(queue)
    # A potential makes some costs negative, and changes no best way.
    lift = [0, *(choose.randrange(1 + 50 * seed) for _ in range(size))]
    result = program(
        """.decl e(a: number, b: number, c: number) .decl r(a: number, c: number) btree_delete
        r(0, 0).  r(b, n + c) :- r(a, n), e(a, b, c).  r(a, n) <= r(a, m) :- m < n."""
    ).run({"e": [(a, b, c + lift[b] - lift[a]) for a, b, c in roads]})
    assert result["r"] == sorted((node, cost + lift[node]) for node, cost in costs.items())
    assert evaluation_of(result).reordered


@pytest.mark.parametrize("stray", [7, -1, 2**40])
@pytest.mark.parametrize("threads", [1, 3])
def test_a_bitmap_holds_the_rows_that_an_index_would(program, eager, monkeypatch, stray, threads):
    """The rows are dense at first. Then come sparse ones, and one that no bitmap may fit."""
    rules = program(
        f""".decl n(x: number) .decl r(x: number, y: number, z: number) .decl lacking(x: number)
        r(x / 2, 3, y) :- n(x), n(y).
        r(x + 200, 3, y) :- r(x, 3, y), x < 400.
        r({stray}, 4, 0) :- r(405, 3, 5).
        r(x, 5, 64 * y) :- r(x, 3, y), r({stray}, 4, _), x < 300.
        lacking(x) :- n(x), !r(x, 3, x)."""
    )
    indexed = rules.run({"n": range(70)})
    monkeypatch.setattr(tables, "LEAST_ROWS_FOR_A_BITMAP", 100)
    grown, grow = [], bitmaps.move_blocks
    monkeypatch.setattr(bitmaps, "move_blocks", lambda *given: grown.append(grow(*given)))
    with using_threads(threads):
        result = rules.run({"n": range(70)})
    assert grown or threads > 1  # With several, it depends on the sizes of their lanes.
    assert stored(result) == stored(indexed)
    assert result["lacking"] == [(x,) for x in range(35, 70)]
    assert result.why("r(201, 5, 128)").holds


@pytest.mark.parametrize("step", [1, 70], ids=["dense", "sparse"])
@pytest.mark.parametrize("threads", [1, 3])
def test_whole_rows_are_found_in_tables_of_every_origin(program, eager, monkeypatch, step, threads):
    monkeypatch.setattr(tables, "LEAST_ROWS_FOR_A_BITMAP", 100)
    given = [(x, step * y) for x in range(60) for y in range(100) if (x + y) % 7]
    beaten = {(x, y) for x, y in given if y % 3 == 0 and y < 50 * step}
    derived = {(x + 1, y) for x, y in given}
    held = {"given": {*given}, "derived": derived, "unbeaten": {*given} - beaten}
    asked = {(x, step * y) for x in (-1, 0, 5, 60, 2**31 + 5, 2**62) for y in range(-70, 170)}
    text = f""".decl given, derived, unbeaten, asked(x: number, y: number)
        derived(x + 1, y) :- given(x, y).
        unbeaten(x, y) :- given(x, y), y < {50 * step}.
        unbeaten(x, y) :- unbeaten(x, _), given(x, y).
        unbeaten(x, y) <= unbeaten(x, z) :- y % 3 = 0, y < {50 * step}, z >= {50 * step}."""
    for name in held:
        text += f""" .decl in_{name}, outside_{name}(x: number, y: number)
            in_{name}(x, y) :- asked(x, y), {name}(x, y).
            outside_{name}(x, y) :- asked(x, y), !{name}(x, y)."""
    result = program(text).run({"given": np.array(given), "asked": asked}, threads=threads)
    for name, rows in held.items():
        assert set(result[f"in_{name}"]) == asked & rows
        assert set(result[f"outside_{name}"]) == asked - rows
        assert result.why(f"in_{name}{max(asked & rows)}").holds


@pytest.mark.parametrize("order", ["sorted", "shuffled", "repeated"])
def test_large_inputs_are_sets_however_they_come(program, order):
    rows = np.column_stack(np.divmod(np.arange(80_000), 7))
    given = rows if order == "sorted" else np.random.default_rng(0).permutation(rows)
    given = np.vstack([given, given[5]]) if order == "repeated" else given
    rules = ".decl e, r(a: number, b: number) e(a, 7) :- e(a, 6). r(a, b) :- e(a, b), !e(a, b + 1)."
    result = program(rules).run({"e": given})
    assert len(result["e"]) == 80_000 + 80_000 // 7
    assert result["r"] == [*((a, 7) for a in range(80_000 // 7)), divmod(79_999, 7)]


def test_a_table_grows_while_a_view_of_its_rows_is_held():
    table, rows = WordTable(2, 2), np.arange(800_000).reshape(-1, 2)
    table.add(rows[:150_000])
    view = table.rows
    with using_threads(3):
        table.add(rows[100_000:])
        table.add(-rows[1:])
    assert (view == rows[:150_000]).all()
    assert (table.find(rows) == np.arange(len(rows))).all()
    assert len(table) == 2 * len(rows) - 1
