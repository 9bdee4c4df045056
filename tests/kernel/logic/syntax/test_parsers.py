"""The quick parser must give what the grammar gives, or give up."""

import random

import pytest
from rule_texts import CONSTANTS, NAMES, OPERATORS, rule_text, spaced, statement
from support import ROOT

from kosumi.base.errors import KosumiError
from kosumi.kernel.logic.syntax.grammar_parser import parse_by_grammar
from kosumi.kernel.logic.syntax.parser import parse_part
from kosumi.kernel.logic.syntax.quick_parser import QuickParser, UnusualError

STRAYS = [*NAMES, *CONSTANTS, *OPERATORS, *'(){},;.:!=<"', ":-", "/*", "//", ".decl", ".input"]
STRAYS += ["output.x", "inline", "bnot", "max", "1.", "1e5", "٣", "\f", "\xa0", "\n.output", "<:"]


def agrees(text):
    """False if the quick parser gave up."""
    try:
        quick = QuickParser(text, "f.dl", 3).statements()
    except (UnusualError, KosumiError):
        return False
    try:
        # Unlike ==, repr tells 2 from 2.0.
        assert repr(quick) == repr(parse_by_grammar(text, "f.dl", 3)[0]), text
    except KosumiError as problem:
        pytest.fail(f"only the quick parser accepts:\n{text}\n{problem}")
    return True


def test_the_shipped_rules_are_read_quickly_and_alike():
    files = sorted((ROOT / "rulesets").rglob("*.dl"))
    assert sum(agrees(file.read_text("utf-8")) for file in files) > 0.8 * len(files) > 0


def test_the_parsers_agree_on_random_text():
    assert sum(agrees(rule_text(random.Random(seed))) for seed in range(400)) > 150


def damaged(choose):
    tokens = statement(choose)[: choose.choice([99, 99, 12])] + statement(choose)[:30]
    tokens = choose.choice([tokens, statement(choose), statement(choose)])
    at = choose.randrange(len(tokens) + 1)
    tokens[at : at + choose.randrange(2)] = choose.sample(STRAYS, choose.randrange(3))
    return choose.choice([spaced(choose, tokens), spaced(choose, tokens), "".join(tokens)])


def test_the_quick_parser_accepts_nothing_that_the_grammar_refuses():
    assert sum(agrees(damaged(random.Random(seed))) for seed in range(4000)) > 100


@pytest.mark.parametrize(
    "text",
    [
        ".decl a() output.x(1).",
        ".decl a() inline.",
        ".decl a()\ninput(1).",
        ".output a\n, b",
        ".output a /* x\n*/ b(1).",
        "/// No sentence.\n.output a b(1).",
        "a(1).b(2).",
        "a(x) :- x = 1.decl b()",
        "a(x) :- x = y.output\nb",
        "a(x) :- x = y.output",
        "a(min.x, sum.y, count.z).",
        "a(x lor.y).",
        "a(x) :- x = count :-1.",
        "a(x) :- x = sum x :-1.",
        "a(1 /* never closed ).",
        "a(min(1, 2) : b(x)).",
        "a(- 2 ^ - 2, -2.0, - -3).",
    ],
)
def test_corners(text):
    assert outcome(parse_part, text) == outcome(parse_by_grammar, text)


def outcome(parser, text):
    try:
        return repr(parser(text, "f.dl", 1)[0])
    except KosumiError as problem:
        return str(problem)
