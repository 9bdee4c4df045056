"""`repl` and `init`."""

from pathlib import Path

import pytest
from prompt_toolkit.application import create_app_session
from prompt_toolkit.document import Document
from prompt_toolkit.input import create_pipe_input
from prompt_toolkit.output import DummyOutput
from support import ROOT
from typer.testing import CliRunner

from kosumi.app.cli.main import app
from kosumi.app.tools.authoring.prompt import ShellCompleter, _history, typed_entries
from kosumi.app.tools.authoring.shell import Shell
from kosumi.kernel import Limits, load

RULES = """\
.decl edge, path(a: symbol, b: symbol)
.input edge
path(a, b) :- edge(a, b).
path(a, c) :- path(a, b), edge(b, c).
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    Path("rules.dl").write_text(RULES)
    Path("edge.facts").write_text("a\tb\n")


@pytest.fixture
def shell():
    return Shell(Path("rules.dl"), Path(), Limits(), 6)


def piped(script, *arguments):
    return CliRunner().invoke(app, ["repl", *arguments], input=script, catch_exceptions=False)


def test_facts_queries_rules_and_why(shell):
    for entry, answer in [
        ('edge("b", "c").', ['+ edge("b", "c")', '+ path("a", "c")', '+ path("b", "c")']),
        ('path("a", x)', ['x = "b"', 'x = "c"']),
        ("?- path(x, _), !edge(_, x).", ['x = "a"']),
        ("n = count : path(_, _)", ["n = 3"]),
        ('path("c", _)', ["false"]),
        ('path("a", "c") // A comment.', ["true"]),
        ("edge", ['edge("a", "b")', 'edge("b", "c")']),
        (".decl top(a: symbol)", []),
        ("top(a) :- edge(a, _), !edge(_, a).", ['+ top("a")']),
        ('retract path("a", "c")', ["nothing changed: rules derive it, as `why` shows"]),
        (
            'retract edge("a", _).',
            [
                '- edge("a", "b")',
                '- path("a", "b")',
                '- path("a", "c")',
                '- top("a")',
                '+ top("b")',
            ],
        ),
        ("reload", []),
    ]:
        assert list(shell.answer(entry)) == answer, entry
    assert 'edge("b", "c")  [given]' in next(shell.answer('why top("b")'))
    list(shell.answer("save out/typed.dl"))
    assert load("out/typed.dl").run()["top"] == [("b",)]


def test_reload_shows_what_an_edit_changed_and_keeps_what_was_typed(shell):
    list(shell.answer('edge("b", "c").'))
    Path("rules.dl").write_text(RULES.rsplit("path(a, c)", 1)[0])
    assert list(shell.answer("reload")) == ['- path("a", "c")']


def test_a_script_goes_on_after_a_slip_and_then_fails():
    slips = ["egde(x, y)", "edge(x, y).", "path(a, b) :- !path(b, a), edge(a, b).", "edge(1, 2)."]
    slips += ["hlep", "why", "x > 1", "edge(x y)", "save rules.dl"]
    result = piped("\n".join([*slips, "path(x,", "  y)", "quit", "edge"]), "rules.dl")
    assert (result.exit_code, result.stdout) == (1, 'x = "a", y = "b"\n')
    assert result.stderr.count("error:") >= len(slips)
    for told in ("<input>:1:1: error: unknown relation 'egde'", "did you mean 'help'", ":1:8:"):
        assert told in result.stderr
    assert Path("rules.dl").read_text() == RULES


@pytest.mark.parametrize(
    ("start", "entry", "answer"),
    [
        ("", 'decision(firm, "refer")', 'firm = "florist"\n'),
        ("lending.ttl", "lending.Secured(x)", 'x = "garage"\n'),
        ("risk.fml", "risk(55, 0, x), risk.Risk(x, level, 1), x > 49.9, x < 50.1", '"medium"\n'),
    ],
)
def test_it_starts_from_any_kind_of_file(start, entry, answer):
    assert piped(entry, str(ROOT / "rulesets" / "loans" / start)).stdout.endswith(answer)


def test_a_script_from_nothing_however_it_was_saved():
    script = ".decl n(x: number)\r\n/// Ten.\r\nn(x) :-\r\n x = 10.\r\nwhy n(_)\r\n"
    result = piped(script.encode("utf-16"))
    assert result.exit_code == 0
    assert result.stdout.startswith("+ n(10)\nn(10)  [<input>:3]\n│  Ten.")


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("re", ["retract ", "relations ", "reload "]),
        ("why pa", ["path("]),
        ('edge("a", "b', ['"b"']),
    ],
)
def test_completion(shell, typed, offered):
    assert [c.text for c in ShellCompleter(shell).get_completions(Document(typed), None)] == offered


def test_history_outlives_the_shell(shell):
    with create_pipe_input() as keys, create_app_session(keys, DummyOutput()):
        keys.send_text("path(x,\r y)\rquit\r")
        assert list(typed_entries(shell)) == ["path(x,\n y)"]
    assert "path(x," in list(_history().load_history_strings())


def test_init_replaces_nothing_and_leaves_nothing_half_made(kosumi):
    Path("mine").mkdir()
    Path("mine/main.dl").write_text("mine")
    assert "already there" in kosumi("init", "mine", "--from", "go", status=1).stderr
    assert [file.read_text() for file in Path("mine").iterdir()] == ["mine"]
    assert "did you mean 'book'" in kosumi("init", "x", "--from", "books", status=1).stderr
    assert "cannot write" in kosumi("init", "rules.dl", "--from", "go", status=1).stderr
    assert not Path("x").exists()
    Path("mine/main.dl").rename("mine/README.md")
    assert "main.dl" in kosumi("init", "mine").stdout
    assert Path("mine/README.md").read_text() == "mine"


def test_a_missing_rule_file_is_named():
    assert piped("", "none.dl").stderr.startswith("none.dl: error: cannot read")
