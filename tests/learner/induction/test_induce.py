"""Each task is generated from rules that the test knows, and what is learned is run by the kernel
on a world that the search never saw."""

import itertools
import random

import pytest
from support import json_lines

from kosumi.kernel import KosumiError, load
from kosumi.learner.induction import Split, induce, rounds

FAMILY = """
.decl parent(parent: symbol, child: symbol) .input parent
.decl female(person: symbol) .input female
.decl goal(a: symbol, b: symbol)
"""
SHOP = """
.type Customer <: symbol
.type Item <: symbol
.decl customer(customer: Customer, age: number, town: symbol) .input customer
.decl bought(customer: Customer, item: Item) .input bought
.decl price(item: Item, price: float) .input price
.decl returned(item: Item) .input returned
.decl goal(customer: Customer)
"""
GRAND = "goal(a, c) :- parent(a, b), parent(b, c)."
ANCESTOR = "goal(a, b) :- parent(a, b). goal(a, c) :- parent(a, b), goal(b, c)."


def family(seed, size=40):
    draw = random.Random(seed)
    people = [f"p{seed}_{i}" for i in range(size)]
    parent = [(people[draw.randrange(max(i - 5, 0), i)], people[i]) for i in range(1, size)]
    return {"parent": parent, "female": [(one,) for one in people if draw.random() < 0.5]}


def shop(seed, size=300):
    draw = random.Random(seed)
    towns = ("Ely", "Bath", "York", 'St "Ives"')
    people = [(f"c{seed}_{i}", draw.randrange(10, 40), draw.choice(towns)) for i in range(size)]
    bought = [(c, f"{c}_{i}") for c, *_ in people for i in range(draw.randrange(4))]
    return {
        "customer": people,
        "bought": bought,
        "price": [(item, draw.randrange(1, 20) * 2.5) for _, item in bought],
        "returned": [(item,) for _, item in bought if draw.random() < 0.3],
    }


@pytest.fixture(autouse=True)
def short_searches(monkeypatch):
    monkeypatch.setattr(rounds, "LEAST_WORK_WITH_ERRORS", 0)


@pytest.fixture
def rows(program):
    return lambda text, facts: program(text).run(facts)["goal"]


@pytest.fixture
def learn(tmp_path):
    def run(text, facts, true, false=None, **options):
        (tmp_path / "task.dl").write_text(text)
        options = {"held_out": 0} | options
        return induce(tmp_path / "task.dl", "goal", facts, true=true, false=false, **options)

    return run


def write_facts(folder, facts):
    for name, some in facts.items():
        (folder / f"{name}.facts").write_text("".join("\t".join(map(str, r)) + "\n" for r in some))


@pytest.mark.parametrize(
    ("background", "world", "truth"),
    [
        (FAMILY, family, GRAND),
        (FAMILY, family, "goal(a, b) :- parent(p, a), parent(p, b), a != b."),
        (FAMILY, family, ANCESTOR),
        (
            FAMILY,
            family,
            "goal(a, b) :- parent(a, b). goal(a, c) :- parent(a, b), female(b), goal(b, c).",
        ),
        (SHOP, shop, 'goal(c) :- customer(c, age, "St \\"Ives\\""), age >= 18.'),
        (SHOP, shop, "goal(c) :- customer(c, _, _), !bought(c, _)."),
        (
            SHOP,
            shop,
            "goal(c) :- bought(c, i), price(i, p), p > 40, !returned(i)."
            'goal(c) :- customer(c, age, town), age < 15, town != "Ely".',
        ),
    ],
)
def test_learned_rules_agree_with_the_true_ones_on_another_world(
    learn, rows, background, world, truth
):
    found = learn(background, world(1), rows(background + truth, world(1)))
    assert rows(found.text(), world(2)) == rows(background + truth, world(2)) != []
    assert len(found.rules) == truth.count(":-")


def test_recursion_is_learned_from_sparse_labels_with_no_base_case_among_them(learn, rows):
    facts = family(3, 60)
    true = set(rows(FAMILY + ANCESTOR, facts))
    people = sorted({person for pair in true for person in pair})
    false = [pair for pair in itertools.product(people, people) if pair not in true]
    draw = random.Random(0)
    distant = draw.sample(sorted(true - {*facts["parent"]}), 30)
    near_misses = [(person, person) for person in people[:10]]
    found = learn(FAMILY, facts, distant, draw.sample(false, 60) + near_misses)
    given, wanted = (set(rows(text, family(4))) for text in (found.text(), FAMILY + ANCESTOR))
    assert wanted - {*family(4)["parent"]} <= given <= wanted


def test_flipped_labels_are_reported_and_not_learned(learn, rows):
    facts, truth = shop(5, 150), "goal(c) :- bought(c, i), returned(i)."
    true = set(rows(SHOP + truth, facts))
    everyone = [(c,) for c, *_ in facts["customer"]]
    flipped = set(random.Random(0).sample(everyone, 12))
    found = learn(SHOP, facts, sorted(true ^ flipped))
    assert rows(found.text(), shop(6)) == rows(SHOP + truth, shop(6))
    assert {*found.rules[0].wrong, *found.missed} == flipped


def test_numbers_that_identify_rows_get_no_threshold(learn):
    text = ".decl colour(item: number, name: symbol) .input colour\n.decl goal(item: number)\n"
    colours = [(i, "red" if i < 19 else "blue") for i in range(40)]
    [rule] = learn(text, {"colour": colours}, [(i,) for i in range(20)]).rules[:1]
    assert rule.text == 'goal(item) :- colour(item, "red").'


@pytest.mark.parametrize(
    "truth",
    [
        'goal(t) :- ticket(t, opened, _, _, _), opened >= "2026-03-20".',
        "goal(t) :- ticket(t, _, closed, _, _), missing(closed).",
        "goal(t) :- ticket(t, _, _, owner, _), !missing(owner).",
        "goal(t) :- ticket(t, _, _, owner, _), !senior(owner).",
        "goal(p) :- ticket(_, _, closed, p, _), missing(closed), senior(p).",
        "goal(t) :- ticket(t, _, _, _, place), closed_at(place).",
    ],
)
def test_times_gaps_and_records(learn, rows, truth):
    text = """.type Place = [floor: number, wing: symbol]
    .decl ticket(id: symbol, opened: time, closed: time?, owner: symbol?, place: Place)
    .decl senior(name: symbol?) .decl closed_at(place: Place) .decl goal(id: symbol)
    """
    draw, people = random.Random(0), [None] * 9 + [f"p{i}" for i in range(30)]
    day = lambda: f"2026-03-{draw.randrange(10, 30)}"  # noqa: E731
    tickets = [
        (f"t{i}", day(), draw.choice([None, day(), day()]), draw.choice(people), (i % 5, "a"))
        for i in range(60)
    ]
    facts = {"ticket": tickets, "senior": [(p,) for p in people[8:24]], "closed_at": [((1, "a"),)]}
    found = learn(text, facts, rows(text + truth, facts))
    assert rows(found.text(), facts) == rows(text + truth, facts)
    assert len(found.rules) == 1


def test_a_rare_mistake_in_a_vast_closed_world_is_found(learn, rows):
    truth = "goal(a, c) :- parent(a, b), parent(b, c), female(b)."
    facts = family(7, 1500)
    found = learn(FAMILY, facts, rows(FAMILY + truth, facts))
    assert rows(found.text(), family(8)) == rows(FAMILY + truth, family(8))


@pytest.mark.parametrize(
    ("written", "truth", "changes", "removed"),
    [
        (GRAND, GRAND, ["kept"], 0),
        (GRAND + "goal(a, b) :- parent(a, b).", GRAND, ["kept"], 1),
        (GRAND, GRAND[:-1] + ", female(b).", ["edited"], 0),
        (GRAND[:-1] + ", female(c).", GRAND, ["edited"], 0),
        (GRAND, GRAND + "goal(a, b) :- parent(b, a), female(a).", ["added", "kept"], 0),
        ("goal(a, b) :- parent(a, b).", ANCESTOR, ["added", "kept"], 0),
        (ANCESTOR[:-1] + ", female(a).", ANCESTOR, ["edited", "kept"], 0),
        (
            "goal(a, b) :- parent(a, b), n = count : parent(a, _), n > 2.",
            "goal(a, b) :- parent(a, b), n = count : parent(a, _), n > 1.",
            ["edited"],
            0,
        ),
    ],
)
def test_repair_makes_the_least_change(learn, rows, written, truth, changes, removed):
    found = learn(FAMILY + written, family(1), rows(FAMILY + truth, family(1)))
    assert (sorted(rule.change for rule in found.rules), len(found.removed)) == (changes, removed)
    assert rows(found.text(), family(2)) == rows(FAMILY + truth, family(2))
    assert rows(found.text(only=[]), family(2)) == rows(FAMILY + written, family(2))


def test_repair_keeps_a_rules_other_heads_and_prints_as_diff_does(kosumi, tmp_path):
    write_facts(tmp_path, {"parent": ["ab", "bc", "cd"], "female": [], "goal": ["ac", "bd"]})
    rules = ".decl near(a: symbol, b: symbol) .output near .input goal\n"
    rules += f"{GRAND}\ngoal(a, b), near(a, b) :- parent(a, b).\n"
    (tmp_path / "r.dl").write_text(FAMILY + rules)
    out = tmp_path / "out.dl"
    shown = kosumi("induce", tmp_path / "r.dl", "--goal", "goal", "-F", tmp_path, "-o", out).stdout
    assert "rule goal" in shown
    assert '3 vanished\n    - goal("a", "b")' in shown
    assert "No row was held out" in shown
    result = load(out).run(facts_dir=tmp_path)
    assert (len(result["near"]), result["goal"]) == (3, [("a", "c"), ("b", "d")])


def test_the_written_file_gives_exactly_the_reported_accuracy(kosumi, tmp_path, rows):
    facts = shop(9, 80)
    everyone = {(c,) for c, *_ in facts["customer"]}
    true = set(rows(SHOP + "goal(c) :- customer(c, a, _), a > 24.", facts))
    true ^= set(random.Random(1).sample(sorted(everyone), 8))
    write_facts(tmp_path, facts | {"goal": true, "goal.not": everyone - true})
    (tmp_path / "r.dl").write_text(SHOP + ".input goal")
    out = tmp_path / "elsewhere" / "out.dl"
    command = ("induce", tmp_path / "r.dl", "--goal", "goal", "-F", tmp_path, "-o", out, "--json")
    [report] = json_lines(kosumi(*command), "induce")
    assert json_lines(kosumi(*command), "induce") == [report]
    for name in ("goal.facts", "goal.not.facts"):
        (tmp_path / name).unlink()
    program = load(out)
    result = program.run(facts_dir=tmp_path)
    labelled = sorted(true) + sorted(everyone - true)
    sides = Split().sides(pytest.importorskip("numpy").array([row in true for row in labelled]))
    for name, side in zip(("training", "held_out"), sides, strict=True):
        own = list(itertools.compress(labelled, side))
        right = sum((row in result["goal"]) == (row in true) for row in own)
        assert 0.7 < report[name]["accuracy"] == pytest.approx(right / len(own)) != 1
    assert "is at least 2" in str(result.why(f'goal("{result["goal"][0][0]}")'))


def test_held_out_labels_do_not_reach_the_search(learn):
    """Labels that are pure noise can be fitted, but not foretold."""
    facts = shop(10, 60)
    everyone = [(c,) for c, *_ in facts["customer"]]
    found = learn(SHOP, facts, everyone[::2], everyone[1::2], held_out=0.5)
    assert found.held_out.rows == 30
    assert found.held_out.accuracy < 0.75


def test_an_interrupt_and_the_time_limit_give_the_best_so_far(learn, rows):
    def interrupt(_):
        raise KeyboardInterrupt

    true = rows(FAMILY + GRAND, family(1))
    found = learn(FAMILY, family(1), true, on_better=interrupt)
    assert (found.stopped, rows(found.text(), family(1))) == ("interrupt", true)
    found = learn(FAMILY + GRAND, family(1), true, max_seconds=0)
    assert (found.stopped, [rule.change for rule in found.rules]) == ("time", ["kept"])


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (
            {"goal": ["1", "2"], "goal.not": ["3", "2"]},
            r"goal.not.facts:2:1: .*goal\(2\) is labelled both.*goal.facts:2",
        ),
        ({"goal": ["1"], "goal.not": ["2", "x"]}, r"goal.not.facts:2:1: .*'x'"),
        ({"goal": []}, "goal.facts: error: no row of 'goal' is labelled true"),
        ({}, "goal.facts: error: there is no file of the rows"),
    ],
)
def test_bad_labels_are_named(tmp_path, files, message):
    (tmp_path / "r.dl").write_text(".decl goal, other(n: number)\nother(1). other(2).")
    write_facts(tmp_path, files)
    with pytest.raises(KosumiError, match=message):
        induce(tmp_path / "r.dl", "goal", facts_dir=tmp_path, out=tmp_path / "out.dl")
    assert not (tmp_path / "out.dl").exists()


@pytest.mark.parametrize(
    "leak",
    [
        ".input goal copy(a, b) :- goal(a, b).",
        '.input copy(filename="goal.facts")',
    ],
)
def test_a_leak_is_named_and_not_used(tmp_path, rows, leak):
    write_facts(tmp_path, family(1) | {"goal": rows(FAMILY + GRAND, family(1))})
    (tmp_path / "r.dl").write_text(f"{FAMILY}.decl copy(a: symbol, b: symbol)\n{leak}")
    found = induce(tmp_path / "r.dl", "goal", facts_dir=tmp_path)
    assert "leaks into 'copy'" in str(found.warnings[0])
    assert [rule.text.count("parent(") for rule in found.rules] == [2]


def test_the_labels_are_never_overwritten(tmp_path):
    write_facts(tmp_path, family(1) | {"goal": family(1)["parent"]})
    (tmp_path / "r.dl").write_text(FAMILY)
    for name in ("goal.facts", "r.dl"):
        with pytest.raises(KosumiError, match="would be overwritten"):
            induce(tmp_path / "r.dl", "goal", facts_dir=tmp_path, out=tmp_path / name)
