import pytest

from kosumi.kernel import KosumiError, Limits, load


def problems(path, **limits):
    with pytest.raises(KosumiError) as raised:
        load(path, limits=Limits(**limits))
    return [(one.place.file[-4:], one.place.line, one.code) for one in raised.value.diagnostics]


def test_the_syntax_errors_of_all_files_come_in_one_run_and_nothing_that_follows_from_them(
    tmp_path,
):
    (tmp_path / "a.dl").write_text('.decl a(x number)\n.include "b.dl"\na(1 +).\nc(1).')
    (tmp_path / "b.dl").write_text("a(1).\na(,).")
    assert problems(tmp_path / "a.dl") == [
        ("a.dl", 1, "syntax-error"),
        ("a.dl", 3, "syntax-error"),
        ("b.dl", 2, "syntax-error"),
    ]


def test_the_time_limit_holds_while_loading(tmp_path):
    choices = ", ".join(["(a(x); a(x + 1))"] * 12)  # 4,096 alternatives: minutes, for these rules.
    (tmp_path / "a.dl").write_text(".decl a(x: number)\n" + f"a(x) :- a(x), {choices}.\n" * 100)
    ((_, _, code),) = problems(tmp_path / "a.dl", max_seconds=0.05)
    assert code == "past-limit"


def test_includes_nested_without_end_are_refused(tmp_path):
    for i in range(2000):
        (tmp_path / f"{i}.dl").write_text(f'.include "{i + 1}.dl"')
    assert [code for *_, code in problems(tmp_path / "0.dl")] == ["past-limit"]
