"""Running, editing and learning rules through the API."""

import io
import sqlite3
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st
from running_studio import Bench, as_upload
from support import TIP

from kosumi.app.studio.merging import merge

PATHS = """.decl edge, path(a: number, b: number)
.input edge
.output path
path(a, b) :- edge(a, b).

// The step.
path(a, c) :- path(a, b), edge(b, c).
"""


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
    assert bench.problems("main.dl", broken) == [problem | {"end_column": 31}]
    assert file.read_text() == PATHS

    shorter = PATHS.replace("edge(b, c).", "edge(b, c), a > 1.")
    saved = bench.save("main.dl", shorter, PATHS).json()
    assert [change["text"] for change in saved["diff"][0]["changes"]] == ["- path(1, 3)"]
    assert file.read_text() == shorter
    (edit,) = bench.client.ok("GET", f"{bench.path}/revisions/{saved['revision']}")
    assert edit["lines"][-1] == "+path(a, c) :- path(a, b), edge(b, c), a > 1."
    bench.save("main.dl", f"// Later.\n{shorter}", shorter)
    undoing = {"undo": saved["revision"]}
    assert bench.ok("preview", **undoing)["diff"][0]["changes"][0]["text"] == "+ path(1, 3)"
    undone = bench.ok("save", **undoing)["revision"]
    assert file.read_text() == f"// Later.\n{PATHS}"
    assert "undone already" in bench.ask("save", **undoing).json()["error"]
    history = bench.client.ok("GET", f"{bench.path}/revisions")[:3]
    marks = [(one["undoes"], one["is_undone"]) for one in history]
    assert marks == [(saved["revision"], False), (None, False), (None, True)]
    bench.ok("save", undo=undone)
    assert bench.ok("save", **undoing)["revision"]


def test_a_save_writes_what_its_preview_showed_or_nothing(bench):
    wider = PATHS.replace("edge, path(", "path(").replace("edge(a, b)", "edge(a, b, _)")
    wider = (
        wider.replace("edge(b, c)", "edge(b, c, _)") + ".decl edge(a: number, b: number, c: number)"
    )
    edits = [{"file": "main.dl", "text": wider}, {"file": "edge.facts", "text": "1\t2\t9\n"}]
    assert not bench.ok("preview", edits=edits[:1])["can_save"]
    stamp = bench.ok("preview", edits=edits)["stamp"]
    bench.save("notes.md", "Meanwhile.")
    assert bench.ask("save", edits=edits, stamp=stamp).json()["is_stale"]
    saved = bench.ok("save", edits=edits, stamp=bench.ok("preview", edits=edits)["stamp"])
    assert bench.ok("run")["relations"]["path"]["rows"] == [[1, 2]]
    bench.ok("save", undo=saved["revision"])
    assert (bench.read("main.dl"), bench.read("edge.facts")) == (PATHS, "1\t2\n2\t3\n")


def test_a_preview_covers_each_program_of_the_ruleset(bench):
    other = ".decl edge(a: number, b: number) .input edge .decl n(k: number) .output n "
    bench.save("count.dl", text := f"{other} n(k) :- k = count : edge(_, _).")
    assert len(bench.changes("count.dl", text.replace("_, _", "1, _"))) > 0


def test_a_fault_in_one_file_does_not_bar_work_on_another(bench):
    (bench.folder / "edge.facts").write_text("one\ttwo\n")
    saved = bench.save("main.dl", f"// More.\n{PATHS}", PATHS).json()
    assert (saved["is_compared"], saved["diagnostics"][0]["file"]) == (False, "edge.facts")
    assert bench.save("edge.facts", "one\ttwo\n1\t2\n", "one\ttwo\n").status_code == 400


def test_only_an_editor_runs_unsaved_rules(bench, bo):
    edits = [{"file": "more.dl", "text": '.include "main.dl" path(0, 0).'}]
    assert bench.ok("run", file="more.dl", edits=edits)["relations"]["path"]["rows"][0] == [0, 0]
    bo.refused(403, "POST", f"{bench.path}/run", {"file": "more.dl", "edits": edits})
    edits[0]["text"] += " path(1)."
    refusal = bench.ask("run", file="more.dl", edits=edits).json()
    assert refusal["error"].startswith(f"{bench.name}/more.dl:1:")
    assert not (bench.folder / "more.dl").exists()


def test_a_check_finds_what_only_a_run_would(studio, editor):
    def causes(file, old, new):
        return " ".join(
            p["cause"] for p in bench.problems(file, bench.read(file).replace(old, new))
        )

    bench = Bench(studio, editor, copy_of="loans")
    assert causes("main.dl", "", "") == ""
    assert "'eighty'" in causes("application.facts", "85", "eighty")
    misspelt = '.input application(filename="aplication.facts") .input debt'
    assert "no file 'aplication.facts'" in causes("main.dl", ".input application, debt", misspelt)
    assert "hihg" in causes("main.dl", '"high"', '"hihg"')
    assert "frim" in causes("main.dl", "{firm} has", "{frim} has")


def test_the_editor_completes_explains_and_finds_definitions(bench):
    def at(text, **more):
        edits = [{"file": "more.dl", "text": f'.include "main.dl"\n{text}'}]
        return bench.ok("assist", file="more.dl", edits=edits, line=2, column=len(text), **more)

    completion = at("path(x, x) :- ed", completes=True)
    offers = {offer["text"]: offer["columns"] for offer in completion["offers"]}
    assert (completion["typed"], offers["edge"]) == (2, ["a", "b"])
    found = at(".output path")
    assert "2 rules" in found["hover"]
    assert found["definition"] == {"file": "main.dl", "line": 1, "column": 13}
    assert [offer["text"] for offer in at('.include "', completes=True)["offers"]] == ["main.dl"]
    assert at('.include "../', completes=True)["offers"] == []


def zipped(files, method=zipfile.ZIP_DEFLATED):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", method) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return [as_upload("project.zip", packed.getvalue())]


def test_a_project_is_uploaded_renamed_downloaded_and_deleted(studio, editor):
    files = {
        "main.dl": '.include "parts/a.dl"',
        "parts/a.dl": '.include "b.dl"',
        "parts/b.dl": PATHS,
    }
    extras = {"p/functors.py": "raise SystemExit", "p/.git/config": ""}
    bench = Bench(studio, editor, uploads=zipped({f"p/{k}": v for k, v in files.items()} | extras))
    assert sorted(path.name for path in bench.folder.rglob("*.*")) == ["a.dl", "b.dl", "main.dl"]
    bench.ok("save", renames={"parts/a.dl": "first.dl"})
    assert (bench.read("main.dl"), bench.read("first.dl")) == (
        '.include "first.dl"',
        '.include "parts/b.dl"',
    )
    saved = bench.ok("save", uploads=[as_upload("x.py", b""), as_upload("main.dl", b"broken(")])
    assert (saved["left_out"], saved["diagnostics"][0]["file"]) == (["x.py"], "main.dl")
    bench.ok("save", undo=bench.ok("save", removals=["first.dl"])["revision"])
    archive = zipfile.ZipFile(io.BytesIO(editor.get(f"{bench.path}/archive").content))
    assert archive.read(f"{bench.name}/first.dl") == b'.include "parts/b.dl"'
    assert editor.get(f"{bench.path}/originals/main.dl").content == b"broken("
    editor.ok("PATCH", bench.path, {"name": "bench-renamed"})
    assert len(editor.ok("GET", "rulesets/bench-renamed/revisions")) == 4
    editor.ok("DELETE", "rulesets/bench-renamed")
    editor.refused(404, "GET", "rulesets/bench-renamed/revisions")
    editor.refused(409, "DELETE", "rulesets/go")
    editor.refused(400, "POST", "rulesets/coach/save", {"removals": ["speech.dl"]})


def test_an_upload_that_escapes_or_swells_is_refused_whole(bench):
    for status, uploads in (
        (400, zipped({"good.dl": "", "../escaped.dl": ""})),
        (400, zipped({f"{bench.folder.parent}/escaped.dl": ""})),
        (400, zipped({"good.dl": "", "good.dl/a.dl": ""})),
        (400, zipped({"good.dl": ""}, zipfile.ZIP_BZIP2)),
        (400, [as_upload("a.zip", b"no zip")]),
        (413, zipped({"good.dl": "", "large.csv": bytes(17 * 2**20)})),
        (413, zipped({f"{number}.dl": "" for number in range(1001)})),
    ):
        assert bench.ask("save", uploads=uploads).status_code == status
    assert not [*bench.folder.parent.rglob("escaped.dl"), *bench.folder.glob("good.dl")]


def test_a_copy_has_every_file_and_its_maker_of_examples(studio, editor):
    assert (Bench(studio, editor, copy_of="mogo").folder / "shapes.tsv").exists()
    cubes = Bench(studio, editor, copy_of="cubes")
    made = cubes.ok("cells", example=True)["cells"]
    assert cubes.ok("run", cells=made, relations=["cube"])["relations"]["cube"]["rows"]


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
        f'#include "{tmp_path}/secret.dl"',
        '#include "../coach/main.dl"',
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
    assert bench.ok("save", undo=saved["revision"])["tests"] == {"passed": 1, "failed": []}


def test_a_fuzzy_system_is_built_as_sentences(bench):
    def changed(**change):
        view.update(bench.ok("sentences", file="tip.fml", text=view["text"], change=change))
        return [rule["sentence"] for rule in view["rules"]]

    def rule(*terms, hedge="", **more):
        conditions = [{"variable": "food", "term": term, "hedge": hedge} for term in terms[:-1]]
        return {"conditions": conditions, "then": [{"variable": "tip", "term": terms[-1]}], **more}

    view = {"text": ""}
    terms = {"food": ["bad", "good"], "tip": ["small", "fair", "large"], "wine": ["no", "yes"]}
    spans = [{"name": name, "low": 0, "high": 10, "is_output": name == "tip"} for name in terms]
    changed(variables=[span | {"terms": terms[span["name"]]} for span in spans])
    changed(without="wine")
    changed(rule=rule("bad", "large"))
    changed(rule=rule("good", "large"))
    view["text"] = view["text"].replace('<rule name="rule2"', '<!-- Kept. --><rule name="rule2"')
    either = rule("good", "good", "small", hedge="not", is_and=False, weight=0.5)
    first = "if food is not good or food is not good then tip is small"
    assert changed(number=0, rule=either) == [first, "if food is good then tip is large"]
    assert (view["rules"][0]["weight"], "<!-- Kept. -->" in view["text"]) == (0.5, True)
    run = bench.ok(
        "run",
        file="tip.fml",
        edits=[{"file": "tip.fml", "text": view["text"]}],
        inputs={"food": 10},
    )
    assert run["outputs"] == {"tip": pytest.approx(10 - 5 / 3)}
    assert bench.ask(
        "sentences", file="tip.fml", text=view["text"], change={"without": "food"}
    ).is_error
    assert (changed(number=1), changed(number=0)) == ([first], [])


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


def learned(bench, **lesson):
    assert bench.ask("learning", **lesson).status_code == 202
    run = bench.client.until(f"{bench.path}/learning", lambda run: run["state"] != "running")
    assert run["state"] == "done", run
    return run["rules"]


def test_accepted_rules_add_to_the_earlier_ones_and_appear_in_proofs(bench):
    def accept(steps):
        examples = ["edge(1, 2). edge(2, 3).", {"edge": [[5, 6]]}]
        rules = learned(bench, goal="path", examples=examples, alone=True)
        numbers = [rule["number"] for rule in rules if rule["text"].count("edge(") == steps]
        bench.ok("save", edits=[bench.ok("learning/accept", rules=numbers)])
        return len(rules), bench.ok("run", **case)["relations"]["path"]["rows"]

    case = {"file": "learned.dl", "facts": "edge(7, 8). edge(8, 9)."}
    assert accept(2) == (2, [[7, 9]])
    assert accept(1) == (1, [[7, 8], [7, 9], [8, 9]])
    assert bench.ok("why", fact="path(7, 9)", **case)["proof"]["file"] == "learned.dl"
    (stale,) = bench.problems("main.dl", f"{PATHS} path(0, 0).")
    assert (stale["file"], stale["severity"]) == ("learned.dl", "warning")


def test_rules_are_learned_from_labels_beside_those_that_the_goal_has(bench):
    edges = [(n, n + 1) for n in range(0, 16, 2)]
    rules = ".decl edge, linked(a: number, b: number)\n.input edge\nlinked(a, b) :- edge(a, b).\n"
    texts = {"main.dl": rules, "edge.facts": "".join(f"{a}\t{b}\n" for a, b in edges)}
    texts["linked.facts"] = texts["edge.facts"] + "".join(f"{b}\t{a}\n" for a, b in edges)
    bench.ok("save", edits=[{"file": file, "text": text} for file, text in texts.items()])
    (rule,) = learned(bench, method="labels", goal="linked")
    bench.ok("save", edits=[bench.ok("learning/accept", rules=[rule["number"]])])
    case = {"cells": {"edge": [["70", "80"]]}}
    assert bench.ok("run", **case)["relations"]["linked"]["rows"] == [[70, 80], [80, 70]]
    assert "70" in bench.ok("plain-why", fact="linked(80, 70)", **case)["text"]


def test_a_fuzzy_system_is_learned_from_a_table(bench):
    rows = "".join(f"{heat},{'boils' if heat > 20 else 'calm'}\n" for heat in range(40))
    bench.save("pots.csv", f"heat,state\n{rows}")
    numbers = [
        one["number"] for one in learned(bench, method="fuzzy", file="pots.csv", goal="state")
    ]
    assert bench.ok("learning/accept", rules=numbers[:1])["text"].count("<rule ") == 1
    bench.ok("save", edits=[bench.ok("learning/accept", rules=numbers)])
    runs = [bench.ok("run", file="state.fml", inputs={"heat": heat}) for heat in (3, 35)]
    assert [run["labels"] for run in runs] == [{"state": "calm"}, {"state": "boils"}]


@pytest.mark.parametrize("file", ["edge.facts", "data/links.csv"])
def test_an_edit_of_the_facts_shows_what_it_changes(studio, editor, file):
    bench = Bench(studio, editor)
    bench.save(file, "1\t2\n")
    bench.save("main.dl", PATHS.replace(".input edge", f'.input edge(filename="{file}")'))
    assert bench.changes(file, "") == ["- path(1, 2)"]
    assert bench.changes(file, "1\t2\n2\t3\n") == ["+ path(1, 3)", "+ path(2, 3)"]
    same = bench.ok("preview", edits=[{"file": file, "text": "1\t2\n1\t2\n"}])
    assert (same["diff"], same["tried_on"]) == ([], ["the facts"])
    (bench.folder / file).write_text("one\ttwo\tthree\n")
    assert bench.save(file, "1\t2\n", "one\ttwo\tthree\n").is_success


def test_a_preview_shows_what_the_merged_save_does(bench):
    bench.save("main.dl", PATHS.replace("edge(b, c).", "edge(b, c), a > 1."), PATHS)
    mine = {"file": "main.dl", "text": f"// A comment.\n{PATHS}"}
    assert bench.changes(**mine) == ["+ path(1, 3)"]
    assert bench.changes(**mine, base=PATHS) == []


def test_the_marks_of_a_clash_are_never_saved_as_rows(bench):
    bench.save("names.facts", "ann\n")
    bench.save("names.facts", "ann\nbo\n", "ann\n")
    bench.save("names.facts", "ann\ncy\n", "ann\n")
    assert bench.read("names.facts") == "ann\nbo\ncy\n"
    bench.save("names.facts", "ann\nbo\ndi\n", "ann\nbo\ncy\n")
    clash = bench.save("names.facts", "ann\nbo\ned\n", "ann\nbo\ncy\n").json()
    again = bench.save("names.facts", clash["merged"], clash["saved"]).json()
    assert [one["line"] for one in again["diagnostics"]] == [3, 5, 7]
    assert bench.read("names.facts") == "ann\nbo\ndi\n"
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
