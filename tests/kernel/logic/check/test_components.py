import pytest
from support import TIP

from kosumi.kernel import KosumiError, load


def test_instances_that_double_at_each_level_are_refused():
    levels = (f".comp C{i + 1} {{ .init a = C{i} .init b = C{i} }}" for i in range(60))
    with pytest.raises(KosumiError, match="copied more than 20,000 times"):
        load(text="\n".join([".comp C0 {}", *levels, ".init c = C60"]))


def test_each_instance_has_its_own_import_and_proofs_name_the_component_s_line(tmp_path):
    (tmp_path / "tip.fml").write_text(TIP)
    text = """.comp Table { .import "tip.fml" as tip
        .decl food, paid(x: float)
        paid(t) :- food(f), tip(f, t), tip.food(f, "good", _). }
        .init a = Table .init b = Table
        a.food(10)."""
    result = load(tmp_path / "main.dl", text=text).run()
    assert (result["a.paid"], result["b.paid"]) == ([(pytest.approx(8),)], [])
    assert "main.dl:3" in result.why("a.paid(_)").to_text()
