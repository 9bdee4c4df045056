"""Running, editing and learning rules through the API."""

import itertools
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import TIP

from kosumi.app.studio.merging import merge

PATHS = """.decl edge, path(a: number, b: number)
.input edge
.output path
path(a, b) :- edge(a, b).

// The step.
path(a, c) :- path(a, b), edge(b, c).
"""
_names = itertools.count()


class Bench:
    def __init__(self, studio, client, **options):
        self.client, name = client, f"bench{next(_names)}"
        client.ok("POST", "rulesets", {"name": name} | options)
        self.path, self.folder = f"rulesets/{name}", studio.rules / name

    def save(self, file, text, base=""):
        return self.client.put(f"{self.path}/files/{file}", json={"text": text, "base": base})

    def ask(self, what, **body):
        return self.client.post(f"{self.path}/{what}", json=body)


@pytest.fixture
def bench(studio, editor):
    made = Bench(studio, editor)
    assert made.save("edge.facts", "1\t2\n2\t3\n").is_success
    assert made.save("main.dl", PATHS).is_success
    return made


def test_a_player_runs_a_ruleset_on_posted_facts_and_asks_why(bench, bo):
    def rows(**body):
        return bo.ok("POST", f"{bench.path}/run", body)["relations"]["path"]["rows"]

    assert rows() == [[1, 2], [1, 3], [2, 3]]
    assert rows(facts={"edge": [[7, 8]]}) == rows(facts="edge(7, 8).") == [[7, 8]]
    assert bo.ok("POST", f"{bench.path}/why", {"fact": "path(1, 3)"})["proof"]["file"] == "main.dl"
    missing = bo.ok("POST", f"{bench.path}/why", {"fact": "path(3, 1)"})
    assert (missing["holds"], missing["failures"][0]["condition"]) == (False, "edge(3, 1)")
    for facts in (
        {"edge": "edge.facts"},
        {"edge": [["a", 1]]},
        {"egde": []},
        "edge(1).",
        "a :- b.",
    ):
        bo.refused(400, "POST", f"{bench.path}/run", {"facts": facts})
    bench.save("tip.fml", TIP)
    inferred = bo.ok("POST", f"{bench.path}/run", {"file": "tip.fml", "inputs": {"food": [0, 10]}})
    assert inferred["outputs"] == {"tip": pytest.approx([2, 8])}


def test_every_shipped_ruleset_runs_from_its_own_folder(bo):
    shipped = [one for one in bo.ok("GET", "rulesets") if not one["name"].startswith("bench")]
    assert {"go", "coach", "loans", "game-record"} <= {one["name"] for one in shipped}
    for one in shipped:
        assert bo.ok("POST", f"rulesets/{one['name']}/run", {"facts": {}})["relations"]


def test_a_save_is_checked_shows_its_diff_and_can_be_undone(bench):
    file, broken = bench.folder / "main.dl", PATHS.replace("edge(b, c)", "egde(b, c)")
    (problem,) = bench.save("main.dl", broken, PATHS).json()["diagnostics"]
    assert (problem["file"], problem["line"], problem["hint"]) == (
        "main.dl",
        7,
        "did you mean 'edge'?",
    )
    assert bench.ask("check", file="main.dl", text=broken).json() == [problem]
    assert file.read_text() == PATHS

    shorter = PATHS.replace("edge(b, c).", "edge(b, c), a > 1.")
    saved = bench.save("main.dl", shorter, PATHS).json()
    assert [change["text"] for change in saved["diff"][0]["changes"]] == ["- path(1, 3)"]
    assert file.read_text() == shorter
    edit = bench.client.ok("GET", f"{bench.path}/revisions/{saved['revision']}")
    assert edit["lines"][-1] == "+path(a, c) :- path(a, b), edge(b, c), a > 1."
    bench.save("main.dl", f"// Later.\n{shorter}", shorter)
    assert bench.ask(f"revisions/{saved['revision']}/undo").is_success
    assert file.read_text() == f"// Later.\n{PATHS}"


def test_two_people_saving_at_once_lose_nothing(bench, studio):
    def save(client, old, new):
        body = {"text": PATHS.replace(old, new), "base": PATHS}
        return client.put(f"{bench.path}/files/main.dl", json=body)

    edits = [(".output path", ".output path // Eve"), ("// The step.", "// The owner's step.")]
    with ThreadPoolExecutor() as pool:
        saves = list(pool.map(save, (bench.client, studio.owner), *zip(*edits, strict=True)))
    assert sorted(one.json()["merged"] for one in saves) == [False, True]
    both = PATHS.replace(*edits[0]).replace(*edits[1])
    assert (bench.folder / "main.dl").read_text() == both
    clash = save(bench.client, "// The step.", "// Eve's step.")
    assert clash.status_code == 409
    assert "// Eve's step.\n=======\n// The owner's step.\n" in clash.json()["merged"]
    assert (bench.folder / "main.dl").read_text() == clash.json()["saved"] == both


@given(st.lists(st.tuples(st.sampled_from("kdca"), st.sampled_from("kdca")), max_size=12))
def test_a_merge_keeps_every_new_line(fates):
    """Each line is kept, deleted, changed or added to, by each side."""

    def version(side):
        made = {"k": "{i}\n", "d": "", "c": "{side} {i}\n", "a": "{i}\n{side} {i}\n"}
        return "".join(made[fate[side]].format(i=i, side=side) for i, fate in enumerate(fates))

    base, mine, theirs = "".join(f"{i}\n" for i in range(len(fates))), version(0), version(1)
    merged, is_clean = merge(base, mine, theirs)
    base, mine, theirs, merged = (set(text.splitlines()) for text in (base, mine, theirs, merged))
    assert merged >= (mine | theirs) - base
    assert not is_clean or merged == (mine & theirs) | ((mine | theirs) - base)


def test_rules_reach_no_file_outside_their_folder(bench, tmp_path):
    (tmp_path / "secret.dl").write_text('.decl secret(s: symbol) secret("hunter2").')
    (tmp_path / "secret.facts").write_text("hunter2\n")
    (tmp_path / "secret.fml").write_text(TIP)
    with sqlite3.connect(tmp_path / "secret.db") as database:
        database.executescript("CREATE TABLE s (x); INSERT INTO s VALUES ('hunter2')")
    (bench.folder / "link.dl").symlink_to(tmp_path / "secret.dl")
    reading = ".decl s(x: symbol) .output s .input s"
    for text in (
        f'.include "{tmp_path}/secret.dl"',
        '.include "../coach/main.dl"',
        '.include "link.dl"',
        f'.import "{tmp_path}/secret.fml" as tip',
        f'{reading}(filename="{tmp_path}/secret.facts")',
        f'{reading}(IO=sqlite, dbname="{tmp_path}/secret.db")',
    ):
        (bench.folder / "main.dl").write_text(PATHS)
        answers = [bench.save("main.dl", text, PATHS)]
        (bench.folder / "main.dl").write_text(text)
        for answer in [*answers, bench.ask("run")]:
            assert (answer.status_code, "hunter2" in answer.text) == (400, False), text
            assert "outside the ruleset" in answer.text or "read 'link.dl'" in answer.text, text
    (bench.folder / "main.dl").write_text(f'.decl s() s(). .output s(filename="{tmp_path}/out")')
    assert bench.ask("run").is_success
    assert not (tmp_path / "out").exists()
    for name in ("link.dl", "%2E%2E/coach/main.dl", "%2Ftmp/x.dl", "x.py", ".hidden.dl", "a%00.dl"):
        assert bench.client.get(f"{bench.path}/files/{name}").status_code == 400, name
        assert bench.save(name, "").status_code == 400, name


def test_runaway_rules_meet_a_budget_or_can_be_stopped(bench):
    endless = ".decl n(x: number) .output n n(0). n(x + 1) :- n(x)."
    assert "--max-tuples" in bench.save("main.dl", endless, PATHS).text
    slow = ".decl n(x: number) n(range(0, 9999)). .decl s(x: number) .output s"
    (bench.folder / "main.dl").write_text(
        f"{slow} s(k) :- k = count : {{n(a), n(b), n(c), a + b < c}}."
    )
    with ThreadPoolExecutor() as pool:
        running = pool.submit(bench.ask, "run")
        while not bench.client.ok("DELETE", "task")["stopped"]:
            assert not running.done(), running.result().text
            time.sleep(0.2)
        assert running.result().json() == {"error": "the task was stopped"}


def test_a_dragged_corner_changes_only_its_number_and_fails_a_test(bench):
    bench.save("tip.fml", TIP)
    bench.save("tip.test.csv", "food,tip\n10,8.0\n")
    move = {"variable": "tip", "term": "large", "parameters": [6, 6.5, 10]}
    view = bench.ask("sets", file="tip.fml", text=TIP, move=move).json()
    assert view["text"] == TIP.replace('param2="8"', 'param2="6.5"')
    assert view["verdicts"]["saved"]["values"] != view["verdicts"]["draft"]["values"]
    saved = bench.save("tip.fml", view["text"], TIP).json()
    assert [test["file"] for test in saved["tests"]["failed"]] == ["tip.test.csv"]
    undone = bench.ask(f"revisions/{saved['revision']}/undo").json()
    assert (undone["text"], undone["tests"]) == (TIP, {"passed": 1, "failed": []})


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("assessment.toml", '"3PL"', '"4PL"'),
        ("ja.toml", "[say]", "[say"),
        ("main.dl", '.include "speech.dl"', ""),
    ],
)
def test_an_edit_that_the_studio_could_not_run_is_refused(editor, file, old, new):
    path = f"rulesets/coach/files/{file}"
    text = editor.ok("GET", path)["text"]
    assert editor.refused(400, "PUT", path, {"text": text.replace(old, new, 1), "base": text})[
        "diagnostics"
    ]


def test_a_class_from_the_form_takes_part_in_the_rules(studio, editor):
    bench = Bench(studio, editor, copy_of="loans")
    text = (bench.folder / "lending.ttl").read_text()
    new = {"kind": "class", "name": "Gold", "parent": "Collateral", "comment": 'A "bar" .\n:x a :Y'}
    view = bench.ask("ontology", file="lending.ttl", text=text, add=new).json()
    assert view["text"].startswith(
        f"{text}\n:Gold a owl:Class ;\n    rdfs:subClassOf :Collateral ;"
    )
    assert "Gold" in view["svg"]
    assert bench.save("lending.ttl", view["text"], text).is_success
    facts = 'bank.pledges("shop", "bar"). bank.Gold("bar").'
    assert bench.ask("why", fact='bank.Secured("shop")', facts=facts).json()["holds"]
    for wrong in ({"name": "Asset"}, {"name": "a b"}, {"parent": "Colateral"}):
        assert (
            bench.ask("ontology", file="lending.ttl", text=text, add=new | wrong).status_code == 400
        )


def test_only_the_accepted_learned_rules_are_saved(bench):
    examples = ["edge(1, 2). edge(2, 3).", {"edge": [[5, 6]]}]
    assert bench.ask("learning", goal="path", examples=examples, alone=True).status_code == 202
    run = bench.client.until(f"{bench.path}/learning", lambda run: run["state"] != "running")
    (two_steps,) = [rule["number"] for rule in run["rules"] if rule["text"].count("edge(") == 2]
    assert len(run["rules"]) == 2
    assert bench.save(
        "learned.dl", bench.ask("learning/accept", rules=[two_steps]).json()["text"]
    ).is_success
    result = bench.ask("run", file="learned.dl", facts="edge(7, 8). edge(8, 9).").json()
    assert result["relations"]["path"]["rows"] == [[7, 9]]


def changes_in(answer):
    return [change["text"] for group in answer.json()["diff"] for change in group["changes"]]


@pytest.mark.parametrize("file", ["edge.facts", "data/links.csv"])
def test_an_edit_of_the_facts_shows_what_it_changes(studio, editor, file):
    bench = Bench(studio, editor)
    bench.save(file, "1\t2\n")
    bench.save("main.dl", PATHS.replace(".input edge", f'.input edge(filename="{file}")'))
    assert changes_in(bench.ask("preview", file=file, text="")) == ["- path(1, 2)"]
    added = bench.ask("preview", file=file, text="1\t2\n2\t3\n")
    assert changes_in(added) == ["+ path(1, 3)", "+ path(2, 3)"]
    same = bench.ask("preview", file=file, text="1\t2\n1\t2\n").json()
    assert (same["diff"], same["tried_on"]) == ([], ["the facts"])
    (bench.folder / file).write_text("one\ttwo\tthree\n")
    assert bench.save(file, "1\t2\n", "one\ttwo\tthree\n").is_success


def test_a_draft_is_tried_with_files_that_the_studio_does_not_edit(bench):
    (bench.folder / "links.tsv").write_text("1\t2\n2\t3\n")
    text = PATHS.replace(".input edge", '.input edge(filename="links.tsv")')
    assert changes_in(bench.ask("preview", file="main.dl", text=text)) == []


def test_a_preview_shows_what_the_merged_save_does(bench):
    bench.save("main.dl", PATHS.replace("edge(b, c).", "edge(b, c), a > 1."), PATHS)
    mine = {"file": "main.dl", "text": f"// A comment.\n{PATHS}"}
    assert changes_in(bench.ask("preview", **mine)) == ["+ path(1, 3)"]
    assert changes_in(bench.ask("preview", **mine, base=PATHS)) == []


def test_the_marks_of_a_clash_are_never_saved_as_rows(bench):
    bench.save("names.facts", "ann\n")
    bench.save("names.facts", "ann\nbo\n", "ann\n")
    clash = bench.save("names.facts", "ann\ncy\n", "ann\n").json()
    again = bench.save("names.facts", clash["merged"], clash["saved"]).json()
    assert [one["line"] for one in again["diagnostics"]] == [2, 4, 6]
    assert (bench.folder / "names.facts").read_text() == "ann\nbo\n"
    assert bench.save("notes.md", "A title\n=======\n").is_success


def test_a_run_tells_its_warnings(bench):
    bench.save("tip.fml", TIP)
    bench.save("guest.facts", "ann \n")
    rules = """.import "tip.fml" as tip .decl guest(g: symbol) .input guest
        .decl paid(t: float) .output paid paid(t) :- guest(g), g != "ann", tip(99, t)."""
    assert bench.save("pay.dl", rules).is_success
    near_miss, clamped = bench.ask("run", file="pay.dl").json()["warnings"]
    assert near_miss.startswith("guest.facts:1")
    assert "will not join" in near_miss
    assert "food is outside its domain" in clamped
    assert bench.ask("run").json()["warnings"] == []
