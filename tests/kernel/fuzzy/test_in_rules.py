"""An imported fuzzy system: its domains, its defaults, and what proofs and warnings say of them."""

import shutil

import pytest
from support import ROOT

from kosumi.kernel import FuzzyBuilder, load

RULES = """.import "s.fml" as s
.decl given_(x: float)
given_(-3). given_(1). given_(8).
.decl out(x: float, y: float)
out(x, y) :- given_(x), s(x, y).
.decl inside, outside(x: float)
inside(x) :- given_(x), s.in_domain(x).
outside(x) :- given_(x), !s.x.in_domain(x).
"""


def run(folder, **default):
    builder = FuzzyBuilder("s").input("x", (0, 10), {"low": ("triangular", 0, 0, 2)})
    builder.output("y", (0, 10), {"high": ("triangular", 6, 7, 8)}, **default)
    builder.rule("if (x is low or x is low) and x is low then y is high")
    builder.build().save(folder / "s.fml")
    (folder / "main.dl").write_text(RULES)
    return load(folder / "main.dl").run()


@pytest.mark.parametrize("default", [{}, {"default": float("nan")}])
def test_there_is_no_row_where_no_rule_fires_and_no_default_is_declared(tmp_path, default):
    result = run(tmp_path, **default)
    assert result["out"] == [(-3, pytest.approx(7)), (1, pytest.approx(7))]
    assert [warning.cause for warning in result.warnings] == [
        "in 1 row, x is outside its domain, 0 to 10, and was clamped",
        "in 1 row, no rule fired for y and it has no default, so there is no row",
    ]
    assert "no rule fired for y and it has no default" in str(result.why("out(8, _)"))


def test_a_proof_states_a_default_and_a_clamped_input_and_opens_brackets(tmp_path):
    result = run(tmp_path, default=0)
    assert "No rule fired for y, so it is its default, 0." in str(result.why("out(8, 0)"))
    proof = str(result.why("out(-3, _)"))
    assert "x = -3 is outside its domain, 0 to 10, and was clamped." in proof
    assert "if (x is low or x is low) and x is low then" in proof
    assert proof.count("─ x is low") == 3


def test_a_rule_can_ask_whether_an_input_is_in_its_domain(tmp_path):
    result = run(tmp_path)
    assert (result["inside"], result["outside"]) == ([(1,), (8,)], [(-3,)])
    assert "x = -3 is outside its domain, 0 to 10" in str(result.why("inside(-3)"))


def test_the_loans_example_refers_a_score_that_is_off_the_scale(kosumi, tmp_path):
    loans = shutil.copytree(ROOT / "rulesets" / "loans", tmp_path / "loans")
    (loans / "application.facts").write_text("high\t900\t9000\t350\nlow\t900\t9000\t-5\n")
    printed = kosumi("run", loans / "main.dl", "-F", loans, "-D", "-").stdout
    assert "high\trefer\nlow\trefer\n" in printed
