"""`test`."""

import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest
from support import KOSUMI, ROOT, TIP, json_lines

from kosumi.app.tools.authoring.projects import shipped

RULES = """\
.import "tip.fml" as tip
.decl ate(who: symbol, food: float)
.input ate
.decl rude, pays_well(who: symbol)
.decl pays(who: symbol, x: float)
.output pays_well
pays(who, x) :- ate(who, food), tip(food, x).
pays_well(who) :- pays(who, x), x > 5, !rude(who).
rude(who) :- ate(who, -1).
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("rules.dl").write_text(RULES)
    Path("tip.fml").write_text(TIP)
    return lambda text: Path("rules.test.dl").write_text(f'.include "rules.dl"\n{text}', "utf-8")


@pytest.mark.parametrize("name", shipped())
def test_every_shipped_ruleset_passes_its_tests_and_so_does_a_copy(name, kosumi, tmp_path):
    kosumi("init", tmp_path / "copy", "--from", name)
    *outcomes, total = json_lines(kosumi("test", tmp_path / "copy", "--json"), "test")
    assert total["passed"] == len(outcomes) > 0
    assert len(outcomes) >= len([*(ROOT / "rulesets" / name).rglob("*.test.*")])


@pytest.mark.parametrize(
    ("expected", "told"),
    [
        ('pays_well("a"), !pays_well("b"), pays("b", about(2, 0.001))', None),
        ('pays(who, x), x = about(8, 0.1), who != "b", 2 = count : pays(_, _)', None),
        ("x = 0.8, x = about(0.7, 0.09)", "abs(0.8 - 0.7) <= 0.09: this is false"),
        ('(rude("a"); pays("a", about(8, 0.1)))', None),
        ('pays_well("b")', "2 > 5: this is false  [rules.dl:8]"),
        ('!pays_well("a")', "kind: if food is good then tip is large  [strength 1"),
        ('pays("a", about(7, 0.5))', 'What holds: pays("a", 8)  [rules.dl:7]'),
        ('pays("a", 7)', 'What holds: pays("a", 8)'),
        ("3 = count : pays(_, _)", "3 = count : { pays(_, _) }: it is 2"),
        ('pays(who, x), x > 5, who = "b"', "does not hold"),
        ('rude("x"), rude("y")', 'rude("y") does not hold'),
    ],
)
def test_expectations(project, kosumi, expected, told):
    project(f'test("it") :- given(ate("a", 5 + 5), ate("b", 0)), {expected}.')
    printed = kosumi("test", status=int(bool(told))).stdout
    assert printed.startswith("FAIL rules.test.dl:2: it\n" if told else "1 passed")
    assert (told or "") in printed


def test_tests_share_the_files_facts_and_not_each_others(project, kosumi):
    project("""ate("all", 10).
        test("one") :- given(rude("all")), !pays_well("all"), pays("all", _).
        test("two") :- given(ate("n", range(0, 3))), pays_well("all"), 3 = count : ate("n", _).""")
    assert kosumi("test", "rules.dl").stdout.startswith("2 passed")
    assert kosumi("test", "-k", "TWO", "-v").stdout.startswith("ok rules.test.dl:4: two\n1 passed")
    assert "no test has that" in kosumi("test", "-k", "three", status=1).stderr
    assert kosumi("check", "rules.test.dl").stdout == ""


def test_coverage_counts_rules_that_fired_and_files_that_no_test_loads(project, kosumi):
    project('test("it") :- given(ate("a", 10)), pays_well("a").')
    Path("other.dl").write_text(".decl a, b(x: number)\na(x) :- b(x).")
    total = json_lines(kosumi("test", "--json"), "test")[-1]
    missed = {file["file"]: [one["rule"] for one in file["missed"]] for file in total["coverage"]}
    assert missed == {"rules.dl": ["rude"], "tip.fml": ["mean"], "other.dl": ["a"]}
    printed = kosumi("test", "--coverage", "--min-coverage", 50).stdout
    assert "rules.dl:9: rude never fired" in printed
    assert "logic rules that fired: 2 of 4 (50%)" in printed
    assert "below 51%" in kosumi("test", "--min-coverage", 51, status=1).stderr


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_table_of_cases(project, kosumi, encoding):
    rows = ["Name;Tip;food;tolerance", "é;8,0;10;", ";Small;0;", "near;2,4;0;0,5"]
    rows += ["far;2,4;0;", "other;large;0;"]
    Path("tip.test.csv").write_bytes("\r\n".join(rows).encode(encoding))
    *outcomes, _ = json_lines(kosumi("test", "tip.fml", "--json", status=1), "test")
    assert [(one["test"], one["line"], one["detail"].split("\n")[0]) for one in outcomes] == [
        ("é", 2, ""),
        ("food = 0", 3, ""),
        ("near", 4, ""),
        ("far", 5, "tip is 2, and not within 0.05 of 2,4"),
        ("other", 6, "tip is 2, which is small and not large"),
    ]
    assert "mean: if food is bad then tip is small" in outcomes[-1]["detail"]


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        (
            "rules.test.dl",
            'test("a") :- given(ate("a", 1)).',
            ":2:1: error: this test expects nothing",
        ),
        ("rules.test.dl", 'test("a") :- given(ate(1, 1)), rude(_).', "rules.test.dl:2:24: error"),
        ("rules.test.dl", 'test("a") :- given(ate(x, 1)), rude(_).', "'x'"),
        ("rules.test.dl", 'test("a") :- rudde(_).', "did you mean 'rude'"),
        ("rules.test.dl", 'test("a") :- !pays(_, about(1, 2)).', "cannot be used here"),
        ("rules.test.dl", 'test("a") :- true.\ntest("a") :- true.', "already at line 2"),
        ("rules.test.dl", "test(1) :- true.", "a test needs a quoted name"),
        ("rules.test.dl", "", "the file has no tests"),
        ("tip.test.csv", "food,tips\n1,2", "did you mean 'tip'"),
        ("tip.test.csv", "food,name\n1,a", "no output is checked"),
        ("tip.test.csv", "food,tip\n1,", "tip.test.csv:2:1: error: this case expects nothing"),
        ("tip.test.csv", "food,tip\n1,larg", "did you mean 'large'"),
        ("tip.test.csv", "food,tip\n", "the table has no cases"),
        ("lost.test.csv", "food,tip\n1,2", "there is no fuzzy system 'lost.fml'"),
    ],
)
def test_a_bad_file_is_reported_and_the_others_run(project, kosumi, file, text, message):
    project(text) if file.endswith(".dl") else Path(file).write_text(text)
    Path("z.test.dl").write_text('test("fine") :- 1 < 2.')
    printed = kosumi("test", status=1).stdout
    assert message in printed
    assert "1 passed, 1 error" in printed


def test_finding_no_tests_fails(project, kosumi):
    assert "no tests were found" in kosumi("test", status=1).stderr
    assert "no such file" in kosumi("test", "nowhere", status=1).stderr


def test_junit_keeps_any_name_as_text(project, kosumi):
    project("""test("<a> & \\"b\\" \\a") :- true.
        test("fails") :- rude("a").
        .decl n, m(x: number)  m(1 / x) :- n(x).
        test("stops") :- given(n(0)), m(_).""")
    kosumi("test", "--junit", "out/tests.xml", status=1)
    root = ElementTree.parse("out/tests.xml").getroot()
    assert [root.get(key) for key in ("tests", "failures", "errors")] == ["3", "1", "1"]
    cases = root.findall("testsuite/testcase")
    assert [(case.get("name"), [part.tag for part in case]) for case in cases] == [
        ('<a> & "b" \ufffd', []),
        ("fails", ["failure"]),
        ("stops", ["error"]),
    ]
    assert "division by zero" in cases[2][0].text


def test_watch_runs_again_when_an_included_file_changes(project):
    project('test("it") :- given(ate("a", 10)), pays_well("a").')
    command = [*KOSUMI, "test", "rules.test.dl", "--watch"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, text=True, **pipes) as process:

        def next_run():
            lines = iter(process.stdout.readline, "")
            return "".join(iter(lambda: "" if "Watching" in (line := next(lines)) else line, ""))

        try:
            assert "1 passed" in next_run()
            for rules, told in (
                (RULES + "(", "1 error"),
                (RULES.replace("> 5", "> 50"), "1 failed"),
            ):
                Path("next").write_text(rules)
                Path("next").replace("rules.dl")
                assert told in next_run()
        finally:
            process.kill()
