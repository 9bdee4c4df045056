import itertools
import os
import signal

import pytest
from support import ROOT, json_lines

from kosumi.kernel import load
from kosumi.learner.ebl import Learner

THEORY = """
.include "parts/facts.dl"
.decl path(a: symbol, b: symbol, d: degree)
/// {a} leads straight to {b}.
path(a, b, d) :- edge(a, b, d).
/// {a} leads to {c} through {b}.
path(a, c, min(d, e)) :- path(a, b, d), edge(b, c, e), !shut(b).
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts" / "facts.dl").write_text(
        ".decl edge(a: symbol, b: symbol, d: degree)\n.decl shut(a: symbol)\n.input edge, shut"
    )
    (tmp_path / "theory.dl").write_text(THEORY)
    for name, towns in (("1", "ab"), ("2", "abc"), ("10", "wxyz")):
        (tmp_path / "examples" / name).mkdir(parents=True)
        rows = [f"{a}\t{b}\t0.5\n" for a, b in itertools.pairwise(towns)]
        (tmp_path / "examples" / name / "edge.facts").write_text("".join(rows))
        (tmp_path / "examples" / name / "shut.facts").write_text("")
    return tmp_path


@pytest.fixture
def learn(kosumi, folder):
    def run(*more, goal="path", status=0):
        start = ("learn", "theory.dl", "--goal", goal, "--examples", "examples")
        return kosumi(*start, "-o", "out/learned.dl", *more, status=status)

    return run


@pytest.mark.parametrize("flags", [("--keep-all",), ("--alone",)])
def test_the_output_is_a_formatted_file_that_runs_and_says_where_each_rule_came_from(
    learn, kosumi, folder, flags
):
    [summary] = json_lines(learn("--json", *flags), "learn")
    assert [rule["example"] for rule in summary["rules"]] == ["1", "2", "10"]
    assert summary["anticipated"] == summary["facts"] == 10
    text = (folder / "out" / "learned.dl").read_text()
    assert '// Rule 2, from example "2": path("a", "c", 0.5)\n' in text
    assert "// Comes from ../theory.dl:7, 5, by way of rule 1.\n" in text
    kosumi("fmt", "--check", "out/learned.dl")
    result = kosumi("run", "out/learned.dl", "-F", "examples/10", "-D", "out")
    assert not result.stderr
    assert len((folder / "out" / "path.csv").read_text().splitlines()) == 6
    chain = {"edge": [(str(n), str(n + 1), 1) for n in range(5)]}
    assert len(load("out/learned.dl").run(chain)["path"]) == (12 if "--alone" in flags else 15)


def test_the_trace_shows_each_step(learn):
    steps = [line.split()[0] for line in learn("--trace").stdout.splitlines() if line[0].islower()]
    assert steps[:6] == ["deduce", "introspect", "explain", "generalise", "simplify", "reorder"]
    assert "order" in steps


def test_why_unfolds_a_learned_rule_into_the_theorys(learn, kosumi):
    learn("--alone")
    question = ("why", "out/learned.dl", 'path("w", "z", _)', "-F", "examples/10", "--json")
    [folded], [unfolded] = (
        json_lines(kosumi(*question, *more), "why") for more in ((), ["--unfold"])
    )
    assert {child["kind"] for child in folded["proof"]["children"]} == {"given", "absent"}
    step, sentences = unfolded["proof"]["children"][0], []
    while step["kind"] == "rule":
        assert step["file"].endswith("theory.dl")
        sentences.append(step["sentence"])
        step = step["children"][0]
    assert sentences == [
        "w leads to z through y.",
        "w leads to y through x.",
        "w leads straight to x.",
    ]


def test_why_unfolds_learned_rules_that_another_file_includes(learn, kosumi, folder):
    learn("--alone")
    (folder / "mine.dl").write_text(
        '.include "out/learned.dl"\nedge("b", "q", 1).\n.decl far() far() :- path("a", "q", _).'
    )
    proof = kosumi("why", "mine.dl", "far()", "-F", "examples/1", "--unfold").stdout
    assert 'path("a", "b", 0.5)  [theory.dl:5]' in proof


@pytest.mark.parametrize(
    ("goal", "message"),
    [
        ("paht", "unknown goal 'paht' [unknown-name]\n  hint: did you mean 'path'?"),
        ("edge", "nothing to learn"),
    ],
)
def test_a_bad_goal_is_named(learn, folder, goal, message):
    assert message in learn(goal=goal, status=1).stderr
    assert not (folder / "out").exists()


def test_a_bad_example_is_named_and_the_others_are_learned_from(learn, folder):
    (folder / "examples" / "1" / "shut.facts").rename(folder / "examples" / "1" / "Shut.facts.txt")
    (folder / "examples" / "10" / "edge.facts").write_text("a\tb\tvery\n")
    result = learn(status=1)
    assert (
        "the example '1' lacks shut.facts [cannot-learn]\n  hint: if Shut.facts.txt has"
        in result.stderr
    )
    assert "edge.facts:1:" in result.stderr
    assert "Learned 2 rules from 1 example." in result.stdout


def test_with_nothing_to_learn_it_says_so(learn, folder, kosumi):
    for file in folder.glob("examples/*/edge.facts"):
        file.write_text("")
    assert "There is nothing to learn" in learn().stdout
    kosumi("run", "out/learned.dl", "-F", "examples/1", "-D", "out")


def test_the_theory_is_not_overwritten_and_examples_need_subfolders(learn, kosumi):
    assert "part of the theory" in learn("-o", "parts/facts.dl", status=1).stderr
    reordered = kosumi("reorder", "theory.dl", "-F", "examples/1", "-o", "parts/facts.dl", status=1)
    assert "includes this file" in reordered.stderr
    assert "move these facts into a subfolder" in learn("--examples", "examples/1", status=1).stderr


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_keeps_its_rules_and_can_be_resumed(learn, folder, monkeypatch, stop):
    learn("--alone")
    whole, plain = (folder / "out" / "learned.dl").read_text(), Learner.learn

    def until_the_last(learner, example):
        if example.name == "10":
            os.kill(os.getpid(), stop)
        return plain(learner, example)

    with monkeypatch.context() as patch:
        patch.setattr(Learner, "learn", until_the_last)
        assert "has the 2 rules so far" in learn("--alone", status=130).stderr
    assert len(load("out/learned.dl").run(facts_dir="examples/10")["path"]) == 5
    assert learn("--alone", "--resume", "--trace").stdout.count("\ngeneralise") == 1
    assert (folder / "out" / "learned.dl").read_text() == whole
    (folder / "theory.dl").write_text(THEORY.replace("min(d, e)", "d * e"))
    assert "not learned from" in learn("--resume", status=1).stderr


def test_the_papers_badly_ordered_rule_needs_60_times_fewer_instantiations(kosumi, tmp_path):
    written, out = ROOT / "samples" / "badly-ordered.dl", tmp_path / "out.dl"
    [rule] = json_lines(kosumi("reorder", written, "-o", out, "--json"), "reorder")
    counts = [one["instantiations"] for one in rule["before"]["conditions"]]
    assert counts == [10, 2500, 2500, 2500, 1500, 1500, 1500, 1500, 20, 20, 20]
    assert 60 * rule["after"]["instantiations"] <= rule["before"]["instantiations"] == 13570
    [again] = json_lines(kosumi("reorder", out, "-o", out.with_stem("again"), "--json"), "reorder")
    assert again["before"] == rule["after"]
    assert load(out).run()["life"] == load(written).run()["life"]


def test_reordering_keeps_comments_and_follows_the_metarules_given(kosumi, folder):
    (folder / "rules.dl").write_text(
        ".decl many, few, both(x: number) // Numbers.\nmany(range(0, 50)). few(7).\n"
        "/// Both have {x}.\nboth(x) :- many(x), // The large one.\n few(x), (x = 7; x = 8).\n"
    )
    assert "the kernel's plan" in kosumi("reorder", "rules.dl", "-o", "out.dl").stdout
    text = (folder / "out.dl").read_text()
    assert ".decl both(x: number) as_written  // Numbers.\n" in text
    assert "// The large one.\n/// Both have {x}.\nboth(x) :- " in text
    assert text.index("few(x)") < text.index("many(x)")
    (folder / "branching.dl").write_text(
        """.decl condition(c: number, kind: symbol, relation: symbol, rows: float, keys: float)
        .decl argument(c: number, column: number, state: symbol, values: float)
        .decl branching(c: number, rows: float)
        branching(c, 1) :- condition(c, _, "many", _, _)."""
    )
    kosumi("reorder", "rules.dl", "-o", "out.dl", "--metarules", ".")
    assert "both(x) :-\n    many(x)," in (folder / "out.dl").read_text()


def test_counting_an_order_that_would_never_end_stops_at_the_limit(kosumi, folder):
    names = [f"x{n}" for n in range(12)]
    links = [f"{b} = {a}" for a, b in itertools.pairwise(names)]
    body = ", ".join([*(f"n({name})" for name in names), *links])
    (folder / "rules.dl").write_text(
        f".decl n, r(x: number) as_written n(range(0, 50)). r(x0) :- {body}."
    )
    result = kosumi("reorder", "rules.dl", "-o", "out.dl", "--max-steps", 1000)
    assert "Instantiations: at least" in result.stdout
    assert len(load("out.dl").run()["r"]) == 50
