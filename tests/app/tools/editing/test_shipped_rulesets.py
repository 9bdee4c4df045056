import pytest
from support import ROOT

SHIPPED = sorted(f.name for f in (ROOT / "rulesets").iterdir() if any(f.rglob("*.dl")))
UNUSED_BUDGET = pytest.mark.xfail(reason="go/budget.dl lacks .output budget", strict=True)


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[UNUSED_BUDGET] * (name == "go")) for name in SHIPPED]
)
def test_check_gives_no_warning(name, kosumi):
    assert kosumi("check", ROOT / "rulesets" / name).stdout == ""
