import pytest
from support import ROOT

SHIPPED = sorted(f.name for f in (ROOT / "rulesets").iterdir() if any(f.rglob("*.dl")))


@pytest.mark.parametrize("name", SHIPPED)
def test_check_gives_no_warning(name, kosumi):
    assert kosumi("check", ROOT / "rulesets" / name).stdout == ""
