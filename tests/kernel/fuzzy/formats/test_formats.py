"""Saving and converting, with fuzzylite and pyfuzzylite as oracles."""

import random
import subprocess

import numpy as np
import pytest
import xmlschema
from support import GO_RULES, ROOT, TIP, need_module, need_program

from kosumi.kernel import FuzzyBuilder, KosumiError, load_fml
from kosumi.kernel.fuzzy.names import T_CONORMS, T_NORMS

pytestmark = pytest.mark.filterwarnings("ignore::kosumi.kernel.FuzzyWarning")

FORMATS = {"fml": "fml", "old-fml": "xml", "fll": "fll", "fcl": "fcl", "fis": "fis"}
SHAPES = {
    "triangular": 3,
    "trapezoid": 4,
    "rectangular": 2,
    "gaussian": 2,
    "pi": 2,
    "leftGaussian": 2,
}
MONOTONIC = dict.fromkeys(("leftLinear", "rightLinear", "s", "z"), 2)


def random_rows(system, count=50):
    ends = [(v.low, min(v.high, 1e3)) if v.kind != "cloud" else (0, 9) for v in system.model.inputs]
    return np.random.default_rng(0).uniform(*zip(*ends, strict=True), (count, len(ends)))


def test_real_files_keep_their_outputs_in_every_format_that_takes_them(data, tmp_path):
    taken = dict.fromkeys(FORMATS, 0)
    for file in (data / "fml" / "files").glob("[!g]*.xml"):
        if "ourFS" in file.name or "NoTerms" in file.name:
            continue
        system = load_fml(file)
        before = system.evaluate(rows := random_rows(system))
        for name, suffix in FORMATS.items():
            try:
                system.save(copy := tmp_path / f"copy.{suffix}", name)
            except KosumiError as refusal:
                assert name != "fml" and "cannot express" in str(refusal)  # noqa: PT017, PT018
                continue
            after = load_fml(copy).evaluate(rows)
            compared = ~before.unfired | (name != "fis")
            assert after.outputs[compared] == pytest.approx(
                before.outputs[compared], abs=0 if name == "fml" else 1e-9, rel=1e-12
            ), (file.name, name)
            taken[name] += 1
    assert taken["fml"] == 28
    assert min(taken.values()) >= 5


def random_system(seed):
    choose = random.Random(seed)
    kind = ("mamdani", "mamdani", "mamdani", "tsk", "tsukamoto")[seed % 5]

    def terms(shapes, names="abc"):
        picked = [choose.choice(list(shapes)) for _ in names]
        return {
            n: (s, *sorted(choose.sample(range(1, 10), shapes[s])))
            for n, s in zip(names, picked, strict=True)
        }

    def clause(name):
        hedges = ["", "", "not", "very", "somewhat", "seldom", "intensify", "very not"]
        return f"{name} is {choose.choice(hedges)} {choose.choice('abc')}"

    # Drastic and nilpotent norms jump, so sampling them on the output's side proves little.
    builder = FuzzyBuilder(
        "random", and_method=choose.choice(T_NORMS), or_method=choose.choice(T_CONORMS),
        activation=choose.choice(["MIN", "PROD", "BDIF", "EPROD", "HPROD"]),
    )  # fmt: skip
    for name in "xy":
        builder.input(name, (0, 10), terms(SHAPES | MONOTONIC))
    if kind == "tsk":
        builder.tsk_output(
            "out",
            {n: [choose.uniform(-2, 2) for _ in range(choose.choice([1, 3]))] for n in "abcd"},
        )
    elif kind == "tsukamoto":
        builder.tsukamoto_output("out", (0, 10), terms(MONOTONIC, "abcd"))
    elif seed % 3:
        accumulation = choose.choice(["MAX", "PROBOR", "BSUM", "ESUM", "HSUM"])
        builder.output("out", (0, 10), terms(SHAPES | MONOTONIC, "abcd"), accumulation=accumulation)
    else:
        method = choose.choice(["COA", "MOM", "LM", "RM"])
        builder.output("out", (0, 10), terms({"rectangular": 2}, "abcd"), defuzzifier=method)
    for conclusion in "abcd":
        one, other = choose.choices(["and", "or"], k=2)
        weight = choose.uniform(0.3, 1)
        builder.rule(
            f"if ({clause('x')} {one} {clause('y')}) {other} {clause('x')} "
            f"then out is {conclusion} with {weight}"
        )
    return builder.build()


@pytest.mark.parametrize("seed", range(30))
def test_random_systems_agree_with_pyfuzzylite(seed, tmp_path):
    need_module("fuzzylite")
    import fuzzylite

    system = random_system(seed)
    system.save(tmp_path / "s.fll")
    engine = fuzzylite.FllImporter().from_string(
        (tmp_path / "s.fll").read_text().replace(" 2000\n", " 20000\n")
    )
    rows = random_rows(system, 12)
    for variable, column in zip(engine.input_variables, rows.T, strict=True):
        variable.value = column
    with np.errstate(all="ignore"):
        engine.process()
    ours = system.evaluate(rows)
    fired = ~ours.unfired[:, 0]
    assert ours.outputs[fired, 0] == pytest.approx(
        engine.output_variables[0].value[fired], abs=0.005
    )
    assert load_fml(tmp_path / "s.fll").evaluate(rows).outputs == pytest.approx(ours.outputs)


@pytest.mark.parametrize("suffix", ["fll", "fcl", "fis"])
def test_fuzzylite_reads_what_we_write_and_we_read_what_it_writes(suffix, tmp_path):
    def fuzzylite(source, target, *more):
        formats = ["-if", source.suffix[1:], "-of", target.suffix[1:], "-decimals", "9"]
        subprocess.run(
            [need_program("fuzzylite"), "-i", source, "-o", target, *formats, *more], check=True
        )

    system = load_fml(GO_RULES / "fml1.fml")
    rows = random_rows(system)
    ours = system.evaluate(rows).outputs
    system.save(written := tmp_path / f"ours.{suffix}")
    if suffix == "fcl":  # The standard has ACCU in the rule block, and fuzzylite wants it earlier.
        text = written.read_text().replace("ACCU : MAX;", "")
        written.write_text(text.replace("END_DEFUZZIFY", "ACCU : MAX;\nEND_DEFUZZIFY"))
    np.savetxt(tmp_path / "rows.fld", rows)
    fuzzylite(written, tmp_path / "out.fld", "-d", tmp_path / "rows.fld")
    assert np.loadtxt(tmp_path / "out.fld", skiprows=1)[:, -1:] == pytest.approx(ours, abs=0.1)
    fuzzylite(written, theirs := tmp_path / f"theirs.{suffix}")
    assert load_fml(theirs).evaluate(rows).outputs == pytest.approx(ours)


FCL = """(* In jFuzzyLogic's manner. *)
FUNCTION_BLOCK fan
VAR_INPUT heat : REAL; END_VAR
VAR_OUTPUT speed : REAL; END_VAR
FUZZIFY heat
    TERM low := (0, 1) (10, 0);  // No range is given.
    TERM high := trian 0 10 10;
END_FUZZIFY
DEFUZZIFY speed
    TERM off := 0; TERM full := 100;
    METHOD : COGS; DEFAULT := 0;
END_DEFUZZIFY
RULEBLOCK first
    AND : MIN; ACCU : MAX;
    RULE 1 : IF heat IS low THEN speed IS off;
    RULE 2 : IF NOT heat IS low AND
                heat IS high THEN speed IS full WITH 0.5;
END_RULEBLOCK
END_FUNCTION_BLOCK
"""
FIS = """[System]
Name='fan'
Type='sugeno'
NumRules=2
DefuzzMethod='wtaver'
[Input1]
Name='heat'
Range=[0 10]
MF1='low':'gaussmf',[5 0]
[Output1]
Name='speed'
Range=[0 100]
MF1='off':'constant',[0]
MF2='rising':'linear',[10 1]
[Rules]
1, 1 (1) : 1
-1, 2 (1) : 1
"""


@pytest.mark.parametrize(
    ("name", "text", "speed"),
    [("fan.fcl", FCL, 100 / 3), ("fan.fis", FIS, 51 * (1 - np.exp(-0.5)))],
)
def test_files_written_by_hand(tmp_path, name, text, speed):
    (tmp_path / name).write_bytes(text.replace("\n", "\r\n").encode("utf-16"))
    assert load_fml(tmp_path / name).infer({"heat": 5})["speed"] == pytest.approx(speed)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.fcl", FCL.replace("trian", "train"), "(?s)a.fcl:7:.* shape 'train'.*mean 'trian'"),
        ("a.fcl", FCL.replace("(10, 0)", "(cold, 0)"), "a.fcl:6:.* 'cold' is neither a number"),
        ("a.fcl", FCL.replace("METHOD", "METHD"), "(?s)a.fcl:11:.* key 'METHD'.*mean 'METHOD'"),
        ("a.fcl", FCL.replace("FUZZIFY heat", "FUZIFY heat"), "a.fcl:5:.* found 'FUZIFY'"),
        ("a.fcl", FCL.replace("IS off", "IS very off"), "a.fcl:15:.* a hedge in a conclusion"),
        ("a.fcl", FCL + FCL, "a second variable"),
        ("a.fcl", FCL.replace("IS off", "IS of"), "a.fcl:15:.* has no term 'of'"),
        ("a.fcl", FCL[:-40], "no END_RULEBLOCK"),
        ("a.fis", FIS.replace("gaussmf", "gbellmf"), "a.fis:9:.* gbellmf takes 3 numbers"),
        ("a.fis", FIS.replace("Defuzz", "Defuz"), "a.fis:5:.* unknown key 'DefuzMethod'"),
        ("a.fis", FIS.replace("-1, 2", "-1, 3"), "a.fis:17:.* no term number 3"),
        ("a.fis", FIS[:-14], "NumRules does not match"),
        ("a.fll", "InputVariable: a\n range: 0 x", "a.fll:2:.* not a number: 'x'"),
        ("a.fll", "RuleBlock:\n conjuction: Minimum", "a.fll:2:.* unknown key 'conjuction'"),
        ("a.fll", "RuleBlock:\n activation: Highest 1", "a.fll:2:.* the activation 'Highest 1'"),
        ("a.fll", "OutputVariable: y", "(?s)no aggregation.*add 'aggregation: Maximum'"),
    ],
)
def test_what_cannot_be_run_is_refused_by_name(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(KosumiError, match=message):
        load_fml(tmp_path / name)


def test_saved_files_meet_the_strict_schemas_and_keep_their_labels(tmp_path):
    (tmp_path / "tip.fml").write_text(
        TIP.replace('type="input"', 'scale="stars" networkAddress="robot.example"')
    )
    for name, schema in (("fml", "fml-strict.xsd"), ("old-fml", "fuzzy-controller.xsd")):
        load_fml(tmp_path / "tip.fml").save(saved := tmp_path / "saved.xml", name)
        xmlschema.XMLSchema(ROOT / "schemas" / schema).validate(saved)
        assert load_fml(saved).model.inputs[0].labels == {
            "scale": "stars",
            "networkAddress": "robot.example",
        }


@pytest.mark.parametrize("name", FORMATS)
def test_mangled_files_are_refused_or_read_but_never_crash(name, tmp_path):
    (tmp_path / "tip.fml").write_text(TIP)
    load_fml(tmp_path / "tip.fml").save(file := tmp_path / f"mangled.{FORMATS[name]}", name)
    text, choose, refused = file.read_text(), random.Random(0), 0
    for _ in range(150):
        at = choose.randrange(len(text))
        junk = choose.choice(["", " ", "\n", "-1", "nan", "inf", ":", "'", "(", "\0", "é"])
        file.write_text(text[:at] + junk + text[at + choose.choice([1, 1, 5, 40]) :])
        try:
            system = load_fml(file)
            system.infer(dict.fromkeys(system.inputs, 5))
        except KosumiError:
            refused += 1
    assert 50 < refused < 150
