import pytest

from kosumi.base.errors import KosumiError
from kosumi.kernel.inspect.contracts import Contract

CONTRACT = Contract("loans", {"verdict": "symbol float", "alarm": ""})


def test_a_folder_that_keeps_the_contract_loads(tmp_path):
    rules = '.decl verdict(who: symbol, d: degree)\n.decl alarm()\nverdict("a", 0.5).\n'
    (tmp_path / "main.dl").write_text(rules)
    assert CONTRACT.load(tmp_path).run({})["verdict"] == [("a", 0.5)]


def test_each_missing_or_mistyped_relation_is_named(tmp_path):
    (tmp_path / "main.dl").write_text("\n.decl verdict(who: symbol)\n")
    with pytest.raises(KosumiError) as raised:
        CONTRACT.load(tmp_path)
    mistyped, missing = sorted(raised.value.diagnostics, key=lambda one: "alarm" in one.cause)
    assert "verdict(symbol, float)" in mistyped.cause
    assert mistyped.place.line == 2
    assert "alarm()" in missing.cause
    assert str(CONTRACT.shipped) in missing.hint


def test_a_folder_needs_a_main_file(tmp_path):
    with pytest.raises(KosumiError, match=r"it has no main\.dl"):
        CONTRACT.load(tmp_path)
