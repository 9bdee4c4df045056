"""A run split by case gives the single run's rows, or the rule that prevents it is named."""

import pytest
from random_plant import DECLARATIONS, outputs, write_plant


def test_the_parts_give_the_single_runs_files(kosumi, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = write_plant(tmp_path)
    assert kosumi(*run("parts_out"), "--partition", "machine").stdout == kosumi(*run("one")).stdout
    assert outputs(tmp_path / "parts_out") == outputs(tmp_path / "one")
    assert all(outputs(tmp_path / "one").values())


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("o(m, 1) :- site(p, m), site(p, k), k != m.", "reads 'site' of another case"),
        ("o(m, n) :- site(_, m), n = count : reading(_, _, _).", "'reading' of another case"),
        ("o(m, n) :- site(_, m), n = count : { reading(k, _, _), k < m }.", "of another case"),
        ("o(m, t) :- t = max u : reading(m, u, _).", "'reading'"),
        ("o(m, 1) :- site(_, m), !waived(_).", "'waived' of another case"),
        ("o(p, 1) :- site(p, _).", "does not keep the case"),
        ('o(cat(m, "x"), 1) :- site(_, m).', "does not keep the case"),
        ("o(p, 1) :- limit(p, _), !waived(p).", "looks at 'waived' across all cases"),
        ("o(m, 1) :- site(_, m). o(p, 2) :- limit(p, _).", "is not about one case"),
        ("o(m, 1) :- site(_, m). o(p, 2) :- o(m, _), site(p, m).", "keep the case in 'm'"),
        (".decl e(a: symbol, b: symbol) eqrel e(m, p) :- site(p, m).", "eqrel"),
        (".decl c(m: symbol, p: symbol) choice-domain p c(m, p) :- site(p, m).", "chooses among"),
        ("o(m, 1) :- site(_, m). o(m, a) <= o(_, b) :- a < b.", "of another case"),
        ("o(m, ord(m)) :- site(_, m).", "ord depends on the whole run"),
    ],
)
def test_a_rule_that_mixes_cases_is_named(kosumi, tmp_path, rule, cause):
    (tmp_path / "a.dl").write_text(f"{DECLARATIONS}.decl o(m: symbol, n: number) .output o\n{rule}")
    said = kosumi("run", tmp_path / "a.dl", "--partition", "machine", status=1).stderr
    assert any("a.dl:6:" in line and cause in line for line in said.splitlines())


def test_a_workers_error_has_its_place(kosumi, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_plant(tmp_path)
    rule = ".decl o(m: symbol, n: number) .output o\no(m, 1 / t) :- reading(m, t, _)."
    (tmp_path / "a.dl").write_text(DECLARATIONS + rule)
    said = kosumi("run", "a.dl", "--partition", "machine", status=1).stderr
    assert f"\n{tmp_path / 'a.dl'}:6:" in f"\n{said}"
