"""Each format keeps its own meaning: against fuzzylite on random systems, and on worked cases."""

import math
import random
import subprocess
import warnings

import numpy as np
import pytest
from support import TIP, need_module, need_program

from kosumi.kernel import FuzzyWarning, KosumiError, load_fml
from kosumi.kernel.fuzzy.checks import check_model
from kosumi.kernel.fuzzy.formula import parse_formula
from kosumi.kernel.fuzzy.system import RowSequence, parse_fml
from kosumi.kernel.fuzzy.working import memberships
from kosumi.learner.fuzzy.tuner import Tuner

pytestmark = pytest.mark.filterwarnings("ignore::kosumi.kernel.FuzzyWarning")

# x is a position in ascending order, r one in either order, w a width, s a slope and y a degree.
SHAPES = {
    **{"Triangle": "xxx", "Trapezoid": "xxxx", "Rectangle": "xx", "Ramp": "rr", "Binary": "rr"},
    **{"SShape": "xx", "ZShape": "xx", "PiShape": "xxxx", "Discrete": "xyxyxy", "Concave": "rr"},
    **{"Gaussian": "xw", "GaussianProduct": "rwrw", "Bell": "xww", "Cosine": "xw", "Spike": "xw"},
    **{"Sigmoid": "xs", "SigmoidDifference": "xssx", "SigmoidProduct": "xssx"},
}
MATLAB_SHAPES = {name: SHAPES[name] for name in SHAPES if name[:3] in "TriTraGauBelSigPiS"}
SINCE_8 = {"Arc": "rr", "SemiEllipse": "xx"}
MONOTONIC = {"Ramp": "rr", "Sigmoid": "xs", "SShape": "xx", "ZShape": "xx", "Concave": "rr"}
PRODUCTS = ["Minimum", "AlgebraicProduct", "EinsteinProduct", "HamacherProduct"]
SUMS = ["Maximum", "AlgebraicSum", "BoundedSum", "EinsteinSum", "NormalizedSum", "UnboundedSum"]


def random_fll(seed, version):
    """Version 6 inverts three shapes wrongly, and version 8 merges rules that share a term."""
    choose, is_plain = random.Random(seed), seed % 3 == 0  # Plain ones fit the other formats.
    shapes = MATLAB_SHAPES if is_plain else SHAPES | (SINCE_8 if version == 8 else {})

    def flag(chance):
        return str(choose.random() < chance * (not is_plain)).lower()

    def enabled():
        return f"enabled: {'false' if flag(0.06) == 'true' else 'true'}"

    def shape(among, has_height=not is_plain):
        name = choose.choice(list(among))
        xs = choose.sample(range(-1, 12), 4)
        xs = xs if "r" in among[name] else sorted(xs)
        draw = {
            **dict.fromkeys("xr", lambda: xs.pop(0)),
            **{"w": lambda: choose.uniform(2, 4), "y": choose.random},
            "s": lambda: choose.choice([-1, 1]) * choose.uniform(0.3, 1),
        }
        numbers = [draw[role]() for role in among[name]]
        return " ".join(map(str, [name, *numbers, *[0.7] * (has_height and choose.random() < 0.2)]))

    def sugeno():
        linear = "Linear " + " ".join(str(choose.randint(-2, 2)) for _ in range(3))
        others = [] if is_plain else ["Function p^2/9 - sin(q)*2", shape(SHAPES)]
        return choose.choice([f"Constant {choose.randint(0, 12)}", linear, *others])

    def clause(name):
        hedges = ["very", "somewhat", "seldom", "extremely", "not very", "very not"] * (
            not is_plain
        )
        said = f"{choose.choice(['', '', 'not', *hedges])} {choose.choice('abc')}"
        return f"{name} is {'any' if flag(0.05) == 'true' else said}"

    def condition():
        one, other = choose.choices(["and", "or"], k=2)
        pair = f"{clause('p')} {one} {clause('q')}"
        return pair if is_plain else choose.choice([pair, f"({pair})"]) + f" {other} {clause('p')}"

    lines = ["Engine: random"]
    for name in "pq":
        lines += [f"InputVariable: {name}", enabled(), "range: 0 10"]
        lines += [f"lock-range: {choose.choice(['true', 'false'])}"]
        lines += [f"term: {term} {shape(shapes)}" for term in "abc"]
    kind = choose.choice(["Centroid", "Centroid", "TakagiSugeno", "Tsukamoto"])
    method = choose.choice(["WeightedAverage", "WeightedSum"])
    monotonic = MONOTONIC | {"Arc": "rr"} if version == 8 else dict([*MONOTONIC.items()][:2])
    make = {"Centroid": lambda: shape(shapes), "TakagiSugeno": sugeno}.get(
        kind, lambda: shape(monotonic, has_height=False)
    )
    lines += ["OutputVariable: out", "range: 0 10", f"default: {choose.choice(['nan', 3, 20])}"]
    lines += [f"lock-range: {flag(0.5)}", f"lock-previous: {flag(0.5 * (version == 6))}"]
    lines += [f"defuzzifier: {'Centroid 5000' if kind == 'Centroid' else f'{method} {kind}'}"]
    lines += [f"aggregation: {choose.choice(SUMS[: 2 if is_plain else None])}"]
    lines += [f"term: {term} {make()}" for term in "abcd"]
    for terms in ("abcd",) if is_plain else ("ab", "cd"):
        count = 2 if is_plain else 4
        lines += [f"RuleBlock: {terms}", enabled(), "activation: General"]
        lines += [
            f"{key}: {choose.choice(PRODUCTS[:count])}" for key in ("conjunction", "implication")
        ]
        lines += [f"disjunction: {choose.choice(SUMS[:count])}"]
        for term in terms + terms[0] * (version == 6):
            weight = round(choose.uniform(0.3, 0.9), 2)
            lines += [f"rule: if {condition()} then out is {term} with {weight}"]
    return "\n".join(lines) + "\n"


ROWS = np.random.default_rng(0).uniform(-4, 14, (40, 2))


def outputs(system):
    return RowSequence(system).outputs(ROWS)[:, 0]


def by_fuzzylite(file):
    np.savetxt(rows := file.with_name("rows.fld"), ROWS)
    flags = f"-if {file.suffix[1:]} -of fld -dheader false -dinputs false -decimals 9".split()
    command = [need_program("fuzzylite"), "-i", file, "-d", rows, *flags]
    return np.array(subprocess.run(command, check=True, capture_output=True).stdout.split(), float)


def comparable(system):
    """fuzzylite drops a rule weaker than 1e-6, and has no centroid for an empty set."""
    fit = []
    for row in ROWS:
        working = system.evaluate(row[None])
        strengths = working.rule_strengths[working.rule_strengths > 0]
        fit.append((strengths > 1e-4).all() and not (len(strengths) and working.unfired.any()))
    return np.logical_and.accumulate(fit) if system.model.outputs[0].keeps_previous else fit


@pytest.mark.parametrize("seed", range(90))
def test_random_systems_agree_with_fuzzylite_outside_their_ranges_too(seed, tmp_path):
    (file := tmp_path / "random.fll").write_text(random_fll(seed, 6))
    system = load_fml(file)
    fit, ours = comparable(system), outputs(system)
    assert ours[fit] == pytest.approx(by_fuzzylite(file)[fit], abs=0.01, rel=1e-4, nan_ok=True)
    for suffix in ("fml", "fll", "fcl", "fis"):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            try:
                system.save(copy := tmp_path / f"copy.{suffix}")
            except KosumiError as refusal:
                assert suffix in ("fcl", "fis") and "cannot express" in str(refusal)  # noqa: PT017, PT018
                continue
        said = " ".join(str(one.message) for one in caught)
        same = ((ROWS >= 0) & (ROWS <= 10)).all(axis=1) | ("will differ" not in said)
        same &= ~system.evaluate(ROWS).unfired[:, 0] | ("no default" not in said)
        assert outputs(load_fml(copy))[same] == pytest.approx(ours[same], abs=1e-4, nan_ok=True)
        if suffix == "fll":
            assert by_fuzzylite(copy)[fit] == pytest.approx(
                ours[fit], abs=0.02, rel=1e-4, nan_ok=True
            )


@pytest.mark.parametrize("seed", range(100, 130))
def test_random_systems_agree_with_pyfuzzylite(seed):
    need_module("fuzzylite")
    import fuzzylite

    text = random_fll(seed, 8)
    system, engine = parse_fml(text.encode(), "a.fll"), fuzzylite.FllImporter().from_string(text)
    for variable, column in zip(engine.input_variables, ROWS.T, strict=True):
        variable.value = column
    with np.errstate(all="ignore"):
        engine.process()
    theirs = np.broadcast_to(engine.output_variables[0].value, len(ROWS))
    # It multiplies a rule that has not fired by the inverse at 0, which may be infinite.
    fit = np.array(comparable(system)) & (system.model.outputs[0].kind != "tsukamoto")
    fit |= [system.evaluate(row[None]).rule_strengths.min() > 1e-4 for row in ROWS]
    assert outputs(system)[fit] == pytest.approx(theirs[fit], abs=0.01, rel=1e-4, nan_ok=True)


def fcl(rules, output="TERM a := 2; TERM b := 8; METHOD : COGS; DEFAULT := 5;", x=""):
    x = x or "TERM lo := (0, 1) (10, 0); TERM hi := (0, 0) (10, 1);"
    rules = "\n".join(
        f"RULE {n} : {rule}" for n, rule in enumerate(rules.strip(";").split(";"), 11)
    )
    text = f"""function_block b
        VAR_INPUT x, w : REAL; END_VAR VAR_OUTPUT y : REAL; END_VAR VAR half : REAL := 0.5; END_VAR
        FUZZIFY X {x} END_FUZZIFY
        {output and f"DEFUZZIFY y {output} END_DEFUZZIFY"}
        RULEBLOCK r AND : MIN
        ACCU : MAX
        {rules}
        END_RULEBLOCK OPTIONS speed : 3; END_OPTIONS END_FUNCTION_BLOCK"""
    return parse_fml(text.encode(), "a.fcl")


LOW = "IF x IS lo THEN y IS a;"
BOTH, SINGLES = LOW + "IF x IS hi THEN y IS b", "TERM a := 2; TERM b := 8; METHOD : COGS;"
FUNCTIONS = "TERM a := FUNCTION 2 * x; TERM b := FUNCTION LOG(100) + ln(exp(w)); METHOD : COGF;"


@pytest.mark.parametrize(
    ("arguments", "y"),
    [
        ([LOW + "if (X is HI) then (Y is B)"], 3.2),
        ([LOW + "IF NOT (x IS lo AND x IS hi) THEN y IS b"], 5),
        ([LOW + "IF x IS NOT very lo THEN y IS b"], (1.6 + 0.36 * 8) / 1.16),
        (["IF x IS lo THEN y IS a WITH 0.25, y IS b"], 6.8),
        ([LOW + "IF x IS lo THEN y IS b WITH half"], 4),
        ([LOW + "IF x IS lo THEN y IS b WITH w"], 3.2),
        ([LOW + "IF w THEN y IS b"], (1.6 + 2) / 1.05),
        (["IF x IS hi THEN y; IF w THEN y", ""], 0.25),
        (
            [LOW + "IF w THEN y IS b; IF w THEN y IS c", FUNCTIONS + "TERM c := FUNCTION 2 *  x;"],
            3.7625 / 1.05,
        ),
        ([LOW + LOW + "IF x IS hi THEN y IS b", FUNCTIONS], 3.2 + 0.45),
    ],
)
def test_the_grammar_of_fcl(arguments, y):
    system = fcl(*arguments)
    assert system.infer({"x": 2, "w": 0.25})["y"] == pytest.approx(y)
    assert not any("bracket" in str(one) for one in check_model(system.model))


@pytest.mark.parametrize(
    ("definition", "degree"),
    [
        ("gbell 2 3 1", 1 / (1 + 0.5**6)),
        ("sigm 4 1", 1 / (1 + math.exp(-4))),
        ("dsigm 1 5 1 0", 0),
        ("COSINE 2 1", 0.5),
        ("Cosine 1 4", 0.5),
        ("gauss2 3 1 5 2", math.exp(-0.5)),
        ("trape half 3.5 4 5", 0.5),
    ],
)
def test_shapes_in_fcl(definition, degree):
    system = fcl(LOW, x=f"TERM lo := {definition};")
    assert system.explain({"x": 2, "w": 0})["memberships"]["x"]["lo"] == pytest.approx(degree)


MOVING_TRIANGLE = "TERM a := (0, 0) (w, 1) (12, 0); TERM b := 20; METHOD : COG;"
SEVERAL = "TERM a := singletons (4, 0.5) (2, 1); TERM b := 4; METHOD : COGS;"


@pytest.mark.parametrize(
    ("arguments", "ys"),
    [
        ([BOTH, SINGLES, "TERM lo := (0, 1) (W, 0); TERM hi := 2;"], [6.5, 6, 5.6]),
        ([BOTH, SINGLES, "TERM lo := trian 0 w 9; TERM hi := 2;"], [5.6, 6, 6.5]),
        ([BOTH, "TERM a := w; TERM b := 8; METHOD : COGS;"], [4, 4.8, 6.4]),
        ([BOTH, "TERM a := w; TERM b := FUNCTION 4 * x; METHOD : COGF;"], [4, 4.8, 6.4]),
        ([LOW, MOVING_TRIANGLE, "TERM lo := 2;"], [5, 16 / 3, 6]),
        ([BOTH, SEVERAL], [3.6 / 1.3] * 3),
        ([BOTH, SINGLES, "TERM lo := singletons (1, 1) (2, 0.5); TERM hi := 2;"], [6] * 3),
        ([BOTH, SINGLES, "TERM lo := singletons (1, 1) (3, 1); TERM hi := 2;"], [8] * 3),
    ],
)
def test_terms_that_move_with_an_input_and_terms_of_several_singletons(arguments, ys, tmp_path):
    fcl(*arguments).save(tmp_path / "a.fml")
    for system in (fcl(*arguments), load_fml(tmp_path / "a.fml")):
        assert system.infer({"x": 2, "w": [3, 4, 6]})["y"] == pytest.approx(ys)
        assert system.explain({"x": 2, "w": 4})["outputs"]["y"] == pytest.approx(ys[1])
        assert {one.severity for one in check_model(system.model)} <= {"warning"}
    with pytest.raises(KosumiError, match="cannot express"):
        system.save(tmp_path / "a.fll")


def test_a_moving_term_keeps_the_previous_value_and_refuses_what_has_no_meaning(tmp_path):
    system = fcl(LOW, "TERM a := w; DEFAULT := 1 | NC;", "TERM lo := (0, 1) (w, 0);")
    assert system.infer({"x": [9, 2, 9], "w": [3, 4, 6]})["y"].tolist() == [1, 4, 4]
    with pytest.raises(KosumiError, match=r"a.fcl:3:.*\(-1.0, 0\), in which the points are out"):
        system.infer({"x": 2, "w": -1})
    with pytest.raises(KosumiError, match="'lo' moves with other inputs"):
        memberships(system.flattened, system.model.inputs[0], np.array([2.0]))
    with pytest.raises(KosumiError, match="cannot be tuned"):
        Tuner(system.model, np.ones((20, 3)), ["sets"], 0)


def test_function_blocks_run_side_by_side_and_a_shared_name_is_told_apart():
    block = """FUNCTION_BLOCK {0} VAR_INPUT X : REAL; END_VAR VAR_OUTPUT {1} : REAL; END_VAR
        FUZZIFY x TERM lo := (0, 1) ({2}, 0); END_FUZZIFY
        DEFUZZIFY {1} TERM a := FUNCTION x; TERM b := 0; METHOD : COGF; END_DEFUZZIFY
        RULEBLOCK r RULE 1 : IF x IS lo THEN {1} IS a; RULE 2 : IF x IS NOT lo THEN {1} IS b;
        END_RULEBLOCK END_FUNCTION_BLOCK\n"""
    text = block.format("fan", "speed", 10) + block.format("pump", "flow", 4)
    found = parse_fml(text.encode(), "a.fcl").infer({"fan_X": 5, "pump_X": 1})
    assert found == pytest.approx({"speed": 2.5, "flow": 0.75})


def test_an_fcl_input_with_no_range_is_not_clamped_and_no_change_keeps_the_value(tmp_path):
    rules, codes = (
        "IF x IS cash THEN y IS a; IF x IS card THEN y IS b",
        "TERM cash := 0; TERM card := 1;",
    )
    assert fcl(rules, x=codes).infer({"x": [1, 7], "w": 0})["y"].tolist() == [8, 5]
    fcl(rules, "TERM a := 2; TERM b := 8; DEFAULT := 4 | NC;", codes).save(tmp_path / "a.fcl")
    system = load_fml(tmp_path / "a.fcl")
    assert [system.infer({"x": x, "w": 0})["y"] for x in (7, 1, 7, 0, 7)] == [4, 8, 8, 2, 2]


def test_convert_warns_where_results_would_differ_outside_a_domain(tmp_path):
    with pytest.warns(FuzzyWarning) as caught:
        fcl(LOW, x="TERM lo := gauss 0 1;").save(tmp_path / "a.xml", "old-fml")
    assert "will differ where x is outside -4 to 4" in str(caught[0].message)
    with pytest.warns(FuzzyWarning) as caught:
        parse_fml(TIP.replace("leftLinear", "gaussian").encode(), "a.fml").save(tmp_path / "a.fis")
    assert "FIS does not clamp inputs" in str(caught[0].message)


def test_a_rule_is_shown_as_it_was_written_in_fml_too(tmp_path):
    text = "if not (x is lo and x is hi and w is true) or x is not very lo then y is a"
    fcl(text).save(tmp_path / "a.fml")
    (fired,) = load_fml(tmp_path / "a.fml").explain({"x": 2, "w": 1})["rules"]
    assert (fired["name"], fired["rule"]) == ("rule-11", text)
    assert str(fcl("if x is extremely lo then y is a").model.rules[0]).startswith(
        "if x is extremely"
    )


def test_singletons_that_rules_share_give_the_same_in_fuzzylite(tmp_path):
    system = fcl(LOW + "IF x IS hi THEN y IS b; IF x IS lo AND w THEN y IS b")
    system.save(file := tmp_path / "a.fll")
    assert by_fuzzylite(file) == pytest.approx(outputs(system))


@pytest.mark.parametrize("suffix", ["fll", "fcl", "fis"])
def test_clamping_survives_as_shoulders(suffix, tmp_path):

    system = parse_fml(TIP.encode(), "tip.fml")
    system.save(file := tmp_path / f"tip.{suffix}")
    food = {"food": [-5, 0, 3, 10, 25]}
    assert load_fml(file).infer(food)["tip"] == pytest.approx(system.infer(food)["tip"])


@pytest.mark.parametrize(
    ("shape", "degree"),
    [
        ("'sigmf',[2 11]", 1 / (1 + math.exp(-2))),
        ("'gbellmf',[4 1 10]", 0.8),
        ("'dsigmf',[1 12 50 20]", 0.5),
        ("'psigmf',[1 12 -1 12]", 0.25),
        ("'gauss2mf',[9 1 2 10]", math.exp(-0.5)),
        ("'pimf',[0 1 10 14]", 0.5),
        ("'linzmf',[11 15]", 0.75),
        ("'trimf',[11 13 14 0]", 0.5),
    ],
)
def test_matlabs_shapes_and_its_unclamped_inputs(shape, degree):
    text = f"""[System]\nType='sugeno'\nDefuzzMethod='wtsum'
        [Input1]\nName='x'\nRange=[0 10]\nMF1='t':{shape}
        [Output1]\nName='y'\nRange=[0 1]\nMF1='line':'linear',[2 1]\n[Rules]\n1, 1 (1) : 1"""
    assert parse_fml(text.encode(), "a.fis").infer({"x": 12})["y"] == pytest.approx(25 * degree)


def test_fis_files_as_matlab_and_octave_ship_them():
    text = """[System]\nType='sugeno'
        [Input1]\nName='x'\nRange = [-pi/4 2*pi]\nNumMFs=3\nMF1='t':'linsmf',[0 pi]
        [Output1]\nName='y'\nRange=[0 0]\nMF1='c':'constant',[0]\nMF2='c':'constant',[10]
        [Rules]\n0.99, 1 (1) : 1\n1.2, 2 (1) : 1"""
    system = parse_fml(text.encode(), "a.fis")
    assert system.model.inputs[0].low == -math.pi / 4
    assert system.infer({"x": math.pi / 2})["y"] == pytest.approx(2)


def test_a_formula_is_arithmetic_and_nothing_else():
    assert parse_formula("~in^2 + max(in, 1e1) % 4 - ~(in^2)", {"in": 0})([3]) == 20
    for text in ("__import__('os')", "x.real", "x if x else x", "[x]", "exp(x, x)", "y", "_0(1)"):
        with pytest.raises(ValueError, match="formula"):
            parse_formula(text, {"x": 0})
