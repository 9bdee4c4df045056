"""`doc`, `check --format sarif`, shell completion, and the files for editors."""

import json
import os
import re
import subprocess

import pytest
from lsp_client import COMMAND
from lxml import html
from support import GO_RULES, ROOT, TIP, need_program

from kosumi.app.tools.editing import vocabulary
from kosumi.kernel.logic.check.functors import FIXED, SYMBOL_TESTS, UNIFORM
from kosumi.kernel.logic.syntax import lexer, tree

HOSTILE = "</style></script><img src=x onerror=alert(1)>"
RULES = f"""\
.import "tip.fml" as tip
.import "menu.ttl" as menu
// {HOSTILE}
.decl meal(dish: symbol, food: float) input
.decl paid(dish: symbol, x: float) output
/// {HOSTILE} pays {{x:.1f}}.
paid(dish, x) :- meal(dish, food), tip(food, x), !menu.Free(dish), dish != "{HOSTILE}".
"""
MENU = f"""\
@prefix owl: <http://www.w3.org/2002/07/owl#> .
<http://t/Free> a owl:Class ; <http://www.w3.org/2000/01/rdf-schema#comment> "{HOSTILE}" .
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (folder := tmp_path / "my rules").mkdir()
    for name, text in {"main.dl": RULES, "tip.fml": TIP, "menu.ttl": MENU}.items():
        (folder / name).write_text(text)
    return folder


def test_the_page_has_the_graph_the_sets_and_users_text_as_text(kosumi, folder):
    assert kosumi("doc", folder).stdout == "my rules.html\n"
    page = html.parse("my rules.html")
    edges = {edge.get("data-ends"): edge.get("class") for edge in page.xpath("//*[@data-ends]")}
    assert edges == {
        "main.dl:meal main.dl:paid": "edge ",
        "tip.fml main.dl:paid": "edge ",
        "menu.ttl:Free main.dl:paid": "edge negated",
    }
    bad, good = (line.split() for line in page.xpath("//*[@id='tip.fml:food']//polyline/@points"))
    assert [bad[0], bad[-1], good[0], good[-1]] == [
        "0.0,0.0",
        "400.0,110.0",
        "0.0,110.0",
        "400.0,0.0",
    ]
    assert page.xpath("string(//main)").count(HOSTILE) == 4
    assert not page.xpath("//*[@onerror]")


@pytest.mark.parametrize("ruleset", [GO_RULES, ROOT / "rulesets" / "loans"], ids=["go", "loans"])
def test_every_link_of_a_shipped_page_leads_somewhere_and_no_boxes_overlap(
    ruleset, kosumi, tmp_path
):
    kosumi("doc", ruleset, "-o", tmp_path)
    page = html.parse(tmp_path / "index.html")
    assert {link[1:] for link in page.xpath("//a/@href")} <= set(page.xpath("//@id"))
    boxes = sorted([float(r.get(key)) for key in ("y", "x", "width")] for r in page.xpath("//rect"))
    assert len(boxes) > 5
    for (y, x, width), (next_y, next_x, _) in zip(boxes, boxes[1:], strict=False):  # noqa: RUF007
        assert 0 <= x <= float(page.xpath("//*[@id='dependencies']/@viewbox")[0].split()[2]) - width
        assert y < next_y or x + width < next_x


def test_doc_writes_nothing_for_broken_rules_and_never_over_a_source(kosumi, folder):
    assert "no name for a page" in kosumi("doc", folder, "-o", folder / "main.dl", status=1).stderr
    (folder / "main.dl").write_text(RULES + "paid(")
    assert "main.dl:8:6: error" in kosumi("doc", folder, "-o", "a.html", status=1).stderr
    assert not (folder.parent / "a.html").exists()


def test_sarif_has_each_kind_of_file_with_its_place(kosumi, folder):
    assert json.loads(kosumi("check", "--format", "sarif", folder).stdout)["version"] == "2.1.0"
    (folder / "main.dl").write_text('.decl a(x: symbol)\na("😀") :- nothing(1).')
    (folder / "tip.fml").write_text(TIP.replace("<term>good", "<term>god"))
    (folder / "menu.ttl").write_text(MENU + "<http://t/x> a owl:Nothing .")
    (run,) = json.loads(kosumi("check", "--format", "sarif", folder, status=1).stdout)["runs"]
    errors = [result for result in run["results"] if result["level"] == "error"]
    places = {r["ruleId"]: r["locations"][0]["physicalLocation"] for r in errors}
    assert places["unknown-name"] == {
        "artifactLocation": {"uri": "my%20rules/main.dl"},
        "region": {"startLine": 2, "startColumn": 11, "endColumn": 18},
    }
    assert places["inconsistent"]["region"]["startLine"] == 3
    assert places["bad-fuzzy-system"]["artifactLocation"] == {"uri": "my%20rules/tip.fml"}
    rules = run["tool"]["driver"]["rules"]
    assert all(rules[result["ruleIndex"]]["id"] == result["ruleId"] for result in errors)


def test_a_sarif_message_has_no_placeholder_and_no_link(kosumi, folder):
    (folder / "main.dl").write_text('a(count : { a(_) .\n.include "{0}[a](b).dl"')
    (run,) = json.loads(kosumi("check", "--format", "sarif", folder / "main.dl", status=1).stdout)[
        "runs"
    ]
    brace, link = (result["message"]["text"] for result in run["results"])
    assert brace == "expected ',' or '}}', found '.'"
    assert "/{{0}}[a] (b).dl" in link


@pytest.mark.parametrize(
    ("methods", "errors", "status"),
    [
        (
            "shutdown initialize initialize shutdown shutdown",
            [-32002, None, -32600, None, -32600],
            0,
        ),
        ("initialize", [None], 1),
    ],
)
def test_the_server_keeps_to_the_protocols_lifecycle(methods, errors, status):
    params = {"initialize": {"params": {"capabilities": {}}}}
    requests = [{"id": i, "method": m, **params.get(m, {})} for i, m in enumerate(methods.split())]
    bodies = [json.dumps({"jsonrpc": "2.0", **one}) for one in (*requests, {"method": "exit"})]
    sent = "".join(f"Content-Length: {len(body)}\r\n\r\n{body}" for body in bodies)
    done = subprocess.run(COMMAND, input=sent.encode(), capture_output=True)
    answers = [
        json.loads(one.partition(b"\r\n\r\n")[2])
        for one in done.stdout.split(b"Content-Length")[1:]
    ]
    assert [answer.get("error", {}).get("code") for answer in answers] == errors
    assert done.returncode == status


def test_a_path_that_cannot_be_read_is_in_the_sarif_too(kosumi, folder):
    (folder / "empty").mkdir()
    printed = kosumi("check", "--format", "sarif", "gone.dl", folder / "empty", status=1).stdout
    assert len(json.loads(printed)["runs"][0]["results"]) == 2


@pytest.mark.parametrize(
    ("typed", "wanted"), [("kosumi fm", "fmt"), ("kosumi check --format sa", "sarif")]
)
def test_the_shell_is_offered_commands_and_choices(typed, wanted):
    words = {"COMP_WORDS": typed, "COMP_CWORD": str(typed.count(" "))}
    variables = os.environ | words | {"_KOSUMI_COMPLETE": "complete_bash"}
    done = subprocess.run(COMMAND[:-1], env=variables, capture_output=True, text=True, check=True)
    assert done.stdout.split() == [wanted]


def test_hovers_and_highlighting_know_every_word_of_the_language():
    functors = {name for name in (*UNIFORM, *FIXED, *SYMBOL_TESTS) if name[0].isalpha()} - {"neg"}
    operators = {name for name in functors if re.fullmatch("[bl](not|and|x?or)|bsh.*", name)}
    assert functors - operators <= vocabulary.FUNCTORS.keys()
    grammar = (ROOT / "editors" / "vscode" / "kosumi.tmLanguage.json").read_text()
    assert json.loads(grammar)["scopeName"] == "source.kosumi"
    words = {*vocabulary.BUILTINS, *tree.QUALIFIERS, *(name[1:] for name in lexer.DIRECTIVES)}
    assert words <= set(re.findall(r"\w+", grammar))


NEOVIM_SESSION = """
local function wait(test) assert(vim.wait(120000, test), "timed out") end
vim.opt.runtimepath:append(vim.env.PLUGIN)
vim.cmd("runtime ftdetect/kosumi.lua | filetype plugin on | syntax on")
vim.lsp.config("kosumi", { cmd = vim.json.decode(vim.env.SERVER) })
vim.lsp.enable("kosumi")
vim.cmd.edit("main.dl")
vim.api.nvim_buf_set_lines(0, -1, -1, false, { 'paid( "😀",x ):-mael(x).' })
wait(function() return #vim.diagnostic.get(0) > 0 end)
local first = vim.diagnostic.get(0)[1]
local marked = vim.fn.getline(first.lnum + 1):sub(first.col + 1, first.end_col)
vim.lsp.buf.format({ timeout_ms = 120000 })
local seen = { marked, vim.fn.getline("$"), vim.fn.synIDattr(vim.fn.synID(4, 2, 1), "name") }
vim.fn.search("tip(")
vim.lsp.buf.definition()
wait(function() return vim.fn.expand("%:t") == "tip.fml" end)
wait(function() return #vim.lsp.get_clients({ bufnr = 0 }) > 0 end)
io.write(vim.json.encode(seen))
"""


def test_neovim_drives_the_server_with_our_set_up(folder):
    (script := folder.parent / "session.lua").write_text(NEOVIM_SESSION, "utf-8")
    variables = {"PLUGIN": str(ROOT / "editors" / "nvim"), "SERVER": json.dumps(COMMAND)}
    variables |= {f"XDG_{kind}_HOME": str(folder.parent) for kind in ("STATE", "CACHE", "DATA")}
    command = [need_program("nvim"), "--clean", "--headless", "-l", script]
    done = subprocess.run(command, cwd=folder, env=os.environ | variables, capture_output=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == ["mael", 'paid("😀", x) :- mael(x).', "kosumiDirective"]
