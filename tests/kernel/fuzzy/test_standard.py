"""The parts of IEEE 1855 that no recorded output covers, on values worked by hand."""

import math

import numpy as np
import pytest
from support import TIP, clauses, fml, rule, term, variable

from kosumi.kernel import FuzzyBuilder, FuzzyWarning, KosumiError, load_fml
from kosumi.kernel.fuzzy.system import parse_fml

# Concluding "one" or else "zero" makes the output equal to the rule's strength.
GAUGE = variable(
    "out", term("zero", "singleton", 0), term("one", "singleton", 1), options='type="output"'
)


def strength(shape, x, hedge="", more=""):
    text = fml([variable("x", shape, more), GAUGE], [rule(f"x {hedge} t", "out one", "out zero")])
    return parse_fml(text.encode(), "test.fml").infer({"x": x})["out"]


def points(method, *pairs, degree=3):
    inner = "".join(f'<point x="{x}" y="{y}"/>' for x, y in pairs)
    options = f'interpolationMethod="{method}" degree="{degree}"'
    return f'<fuzzyTerm name="t"><pointSetShape {options}>{inner}</pointSetShape></fuzzyTerm>'


@pytest.mark.parametrize(
    ("hedge", "at_4", "at_9"),
    [
        ("not", 0.2, 0.8), ("any", 1, 1), ("very", 0.64, 0.04), ("extremely", 0.512, 0.008),
        ("somewhat", 0.8**0.5, 0.2**0.5), ("more_or_less", 0.8 ** (1 / 3), 0.2 ** (1 / 3)),
        ("plus", 0.8**1.25, 0.2**1.25), ("intensify", 0.92, 0.08), ("norm", 0.8, 0.2),
        ("seldom", 1 - 0.1**0.5, 0.1**0.5), ("above", 0, 0.8), ("below", 0.2, 0),
        ("slightly", 0.711, 0.106),
    ],
)  # fmt: skip
def test_hedges_at_degrees_of_four_fifths_and_one_fifth(hedge, at_4, at_9):
    peak = term("t", "triangular", 0, 5, 10)
    assert [strength(peak, x, hedge) for x in (4, 9)] == pytest.approx(
        [at_4, at_9], abs=0.005 if hedge == "slightly" else 1e-9
    )


def test_a_hedge_comes_after_the_complement_and_norm_scales_to_the_height():
    assert strength(term("t", "rightLinear", 0, 10, complement=True), 2, "very") == pytest.approx(
        0.64
    )
    assert strength(points("linear", (0, 0), (10, 0.5)), 5, "norm") == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("method", "degree", "power"),
    [("lagrange", 3, 5), ("spline", 3, 3), ("spline", 2, 2), ("spline", 1, 1)],
)
def test_interpolation_recovers_a_polynomial_of_its_degree(method, degree, power):
    curve = points(method, *((x, (x / 10) ** power) for x in (0, 1, 4, 5, 8, 10)), degree=degree)
    assert strength(curve, 6.3) == pytest.approx(0.63**power, abs=1e-5)


def test_a_circular_definition_may_use_a_later_term_but_not_itself():
    def either(name):
        leaves = f'<termName>{name}</termName><termName complement="true">up</termName>'
        both = f'<and t-norm="PROD">{leaves}</and>'
        return f'<fuzzyTerm name="t"><circularDefinition>{both}</circularDefinition></fuzzyTerm>'

    assert strength(either("up"), 3, more=term("up", "rightLinear", 0, 10)) == pytest.approx(0.21)
    with pytest.raises(KosumiError, match="defined in a circle"):
        strength(either("t"), 3, more=term("up", "rightLinear", 0, 10))


@pytest.mark.parametrize(
    ("shape", "parameters", "x"),
    [
        ("rightLinear", (2, 6), 3),
        ("leftLinear", (2, 6), 5),
        ("s", (0, 4), 4 * 0.125**0.5),
        ("leftGaussian", (5, 2), 5 + 2 * (-2 * math.log(0.25)) ** 0.5),
        ("rightGaussian", (1, 2), 1 - 2 * (-2 * math.log(0.25)) ** 0.5),
    ],
)
def test_tsukamoto_inverts_the_shape_at_the_rules_strength(shape, parameters, x):
    builder = FuzzyBuilder("t").input("a", (0, 1), {"high": ("rightLinear", 0, 1)})
    builder.tsukamoto_output("z", (0, 10), {"t": (shape, *parameters)}).rule(
        "if a is high then z is t"
    )
    assert builder.build().infer({"a": 0.25})["z"] == pytest.approx(x)


def test_anya_shares_out_density_among_tsk_conclusions():
    clouds = [
        f'<anYaDataCloud name="{n}"><datum>0</datum><datum>2</datum></anYaDataCloud>' for n in "ab"
    ]
    terms = "".join(
        f'<tskTerm name="{n}" order="0"><tskValue>{v}</tskValue></tskTerm>'
        for n, v in (("a", 0), ("b", 9))
    )
    rules = [
        f"<anYaRule><anYaAntecedent><dataCloudName>{n}</dataCloudName></anYaAntecedent><tskConsequent>"
        f"<tskThen>{clauses(f'z {n}').replace('clause', 'tskClause')}</tskThen>"
        "</tskConsequent></anYaRule>"
        for n in "ab"
    ]
    text = fml([*clouds, f'<tskVariable name="z" type="output">{terms}</tskVariable>'], rules)
    system = parse_fml(text.replace("mamdani", "anYa").encode(), "test.fml")
    assert system.infer({"a": 1, "b": 4})["z"] == pytest.approx(3)  # Densities 1/2 and 1/4.


CUSTOM = fml(
    [
        variable(
            "x",
            '<fuzzyTerm name="t"><customShape name="custom_line">'
            '<parameter value="20"/></customShape></fuzzyTerm>',
        ),
        GAUGE,
    ],
    [rule("x t, x custom_half t", "out one", "out zero", 'andMethod="custom_mean"')],
)
FUNCTIONS = {
    "custom_line": lambda x, top: x / top,
    "custom_half": lambda d: d / 2,
    "custom_mean": lambda p, q: (p + q) / 2,
}


def test_custom_operators_are_bound_from_python_or_refused_by_name(tmp_path):
    (file := tmp_path / "custom.fml").write_text(CUSTOM)
    assert load_fml(file, custom=FUNCTIONS).infer({"x": [8]})["out"] == pytest.approx([0.3])
    for name in FUNCTIONS:
        with pytest.raises(KosumiError, match=f"custom.fml:.*'{name}'"):
            load_fml(file, custom={other: FUNCTIONS[other] for other in FUNCTIONS if other != name})
    with pytest.raises(ZeroDivisionError):
        load_fml(file, custom=FUNCTIONS | {"custom_half": lambda d: 1 / 0}).infer({"x": 8})


def test_a_custom_defuzzifier_gets_the_accumulated_set(tmp_path):
    (file := tmp_path / "tip.fml").write_text(
        TIP.replace('"output"', '"output" defuzzifier="custom_top"')
    )
    system = load_fml(file, custom={"custom_top": lambda xs, degrees: degrees.max() + xs[-1]})
    assert system.infer({"food": 7})["tip"] == pytest.approx(10.7)


def test_warnings_count_the_rows():
    builder = FuzzyBuilder("t").input("a", (0, 9), {"low": ("leftLinear", 0, 5)})
    system = (
        builder.tsk_output("z", {"line": (1, 2)}, default=-1)
        .rule("if a is low then z is line")
        .build()
    )
    with pytest.warns(FuzzyWarning) as caught:
        assert system.infer({"a": np.array([-4, 3, 6, 7])})["z"].tolist() == [1, 7, -1, -1]
    assert [str(w.message)[:25] for w in caught] == [
        "in 1 row, a is outside it",
        "in 2 rows, no rule fired ",
    ]
    with pytest.warns(FuzzyWarning, match="in 1 row, no rule fired"):
        assert system.infer({"a": 6}) == {"z": -1}


def test_explain_says_how_each_rule_moved_the_output():
    working = parse_fml(TIP.encode(), "tip.fml").explain({"food": 5})
    assert working["memberships"]["food"] == {"bad": 0.5, "good": 0.5}
    assert {r["name"]: r["shift"]["tip"] for r in working["rules"]} == pytest.approx(
        {"mean": -3, "kind": 3}
    )


def test_the_builder_takes_brackets_and_reports_the_call_at_fault():
    builder = FuzzyBuilder("t", and_method="PROD")
    for name in "ab":
        builder.input(name, (0, 1), {"high": ("rightLinear", 0, 1)})
    builder.output("z", (0, 1), {"no": ("singleton", 0), "yes": ("singleton", 1)})
    builder.rule(
        "if (a is high or b is high) and a is very not high then z is yes else z is no with 0.5"
    )
    assert builder.build().infer({"a": 0.2, "b": 0.5})["z"] == pytest.approx(0.5 * 0.64 * 0.5)
    with pytest.raises(KosumiError, match=r"(?s)no term 'hihg'.*if a is hihg"):
        builder.rule("if a is hihg then z is no").build()
    with pytest.raises(KosumiError, match="expected 'then'"):
        builder.rule("if a is high")
