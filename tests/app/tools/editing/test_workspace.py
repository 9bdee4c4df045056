"""Checking as one types must say what loading the finished text says."""

import random
import re

import pytest
from random_programs import declarations, random_rules
from rule_texts import rule_text
from support import TIP

from kosumi.app.tools.editing import navigation
from kosumi.app.tools.editing.diagnosis import diagnose
from kosumi.app.tools.editing.rule_file import RuleFile
from kosumi.app.tools.editing.workspace import Workspace
from kosumi.base.files import confined
from kosumi.kernel import KosumiError, Limits
from kosumi.kernel.logic.stages import load_checked
from kosumi.kernel.logic.syntax.parser import paragraphs

EDITS = [
    *(("number", "symbol"), ("number", "float"), ("float", "number"), ("symbol", "number")),
    *((r"\bp\(", "q("), (r"\bq\(", "t("), (r"\bt\(", "p("), (r"\bs\(", "missing("), ("!", "")),
    *(("X", "W"), (r"(?m)^", "\n"), (r"(?m)^.*\n", ""), (r"(?m) $", " inline"), (" inline", " ")),
    *((r"(?m)^", "/// Says {W}.\n"), (r"(?m)^", ".output p\n"), (r"(?m)^", "e(1, 2). ")),
]


def edited(text, choose):
    old, new = choose.choice(EDITS)
    at = choose.choice([*re.finditer(old, text)] or [None])
    return text[: at.start()] + new + text[at.end() :] if at else text


@pytest.mark.parametrize("seed", range(20))
def test_after_any_edits_the_diagnostics_are_those_of_a_fresh_load(seed, tmp_path):
    choose, file, workspace = random.Random(seed), tmp_path / "a.dl", Workspace()
    texts = [declarations() + random_rules(choose)[0] + "\n"]
    for _ in range(15):
        texts.append(text := edited(choose.choice([texts[-1], texts[0]]), choose))
        workspace.edit(file, text)
        file.write_text(text)
        found = workspace.program_of(file).diagnostics
        try:
            expected = load_checked(file, Limits()).warnings
        except KosumiError as problem:
            expected, found = problem.diagnostics, [d for d in found if d.severity == "error"]
        assert [*map(str, found)] == [*map(str, expected)], text


def test_after_any_edits_a_file_has_the_statements_and_errors_of_a_fresh_parse():
    def contents(found):
        return [(one.line, one.text, one.statements, one.problems) for one in found]

    strays = ["", "", "\n", ".", "/*", "*/", '"', "(", "\ninline\n", "\n.decl", ".\n", "///"]
    for seed in range(40):
        choose, file = random.Random(seed), RuleFile("a.dl")
        text = "\n".join(rule_text(choose) for _ in range(3))
        for _ in range(15):
            file.update(text)
            assert contents(file.paragraphs) == contents(paragraphs(text, "a.dl")), text
            at = choose.randrange(len(text) + 1)
            text = text[:at] + choose.choice(strays) + text[at + choose.choice([0, 1, 60]) :]


def test_an_edit_has_only_its_own_rule_checked_again(tmp_path):
    text = ".decl a(x: number)\n.output a\na(x + 1) :- a(x), x < 3.\na(x) :- a(x).\n"
    workspace = Workspace({(file := tmp_path / "a.dl"): text})

    def rules():
        program = workspace.program_of(file)
        return [rule for s in program.statements() for rule in program.rules_of(s)]

    before = rules()
    workspace.edit(file, text.replace("x < 3", "\nx < 4"))
    assert [old is new for old, new in zip(before, rules(), strict=True)] == [False, True]
    assert rules()[1].place.line == 5


def causes(found):
    return [(one.place.line, one.cause) for one in found]


def test_each_syntax_error_spoils_only_its_own_statement(tmp_path):
    text = (
        ".decl a(x: number\n.decl b(x: number)\nb(1) :- a(1), \nb(2) :- c(2).\nb(3\nb(x) :- b(1)."
    )
    found = diagnose(tmp_path / "a.dl", {tmp_path / "a.dl": text})
    assert causes(found) == [
        (1, "expected ',' or ')', found the end of the statement"),
        (4, "expected '.' or ',', found ':-'"),
        (4, "unknown relation 'c'"),
        (5, "expected ',' or ')', found the end of the statement"),
        (6, "the variable 'x' is used once"),
        (6, "the variable 'x' never gets a value"),
    ]


def test_a_missing_include_is_the_one_error(tmp_path):
    (file := tmp_path / "a.dl").write_text('.include "gone.dl"\n.decl a(x: number)\na(x) :- b(x).')
    ((line, cause),) = causes(diagnose(file))
    assert (line, cause[:11]) == (1, "cannot read")


def test_a_change_on_disk_is_seen(tmp_path):
    (file := tmp_path / "a.dl").write_text(
        '.import "t.fml" as t .decl a(d: float)\na(d) :- t.food(1, _, d).'
    )
    (tmp_path / "t.fml").write_text(TIP)
    workspace = Workspace()
    assert workspace.program_of(file).diagnostics == []
    (tmp_path / "t.fml").write_text(TIP.replace("food", "taste"))
    workspace.reread()
    assert causes(workspace.program_of(file).diagnostics) == [(2, "unknown relation 't.food'")]


def test_a_confined_check_reads_nothing_outside(tmp_path):
    (tmp_path / "outer.dl").write_text('.include "inner/a.dl"\nsecret(')
    (tmp_path / "inner").mkdir()
    (file := tmp_path / "inner" / "a.dl").write_text('.include "../outer.dl"')
    with confined(file.parent):
        assert causes(diagnose(file)) == [(1, "'outer.dl' is outside the ruleset's folder")]


def test_a_test_of_a_domain_mentions_its_system_and_variable(tmp_path):
    text = '.import "t.fml" as t\n.decl a()\na() :- t.food.in_domain(1), t.in_domain(1).'
    workspace = Workspace({(file := tmp_path / "a.dl"): text, tmp_path / "t.fml": TIP})
    for column, expected in ((7, [(0, 19, 20), (2, 7, 8), (2, 28, 29)]), (10, [(2, 9, 13)])):
        found = navigation.references(workspace, navigation.mention_at(workspace, file, 2, column))
        assert [one[2:5] for one in found if one.path == file] == expected
