"""`check`, `convert`, `tune`, and `infer`'s explanations and plots, as a user runs them."""

import json
import re

import numpy as np
import pytest
from support import GO_RULES, TIP, fml, rule, term, variable

from kosumi.kernel import FuzzyBuilder, FuzzyWarning, load_fml


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tip.fml").write_text(TIP)
    (tmp_path / "in.csv").write_text("food\n5\n")
    return tmp_path


def findings(kosumi, *arguments, status=0):
    lines = kosumi("check", *arguments, "--json", status=status).stdout.splitlines()
    return [f"{found['line']}: {found['cause']}" for found in map(json.loads, lines)]


FAULTY = fml(
    [
        variable("a", term("low", "leftLinear", 2, 4), term("high", "rightLinear", 6, 8)),
        variable("b", term("few", "leftLinear", 2, 8), term("many", "rightLinear", 2, 8)),
        variable(
            "z", term("no", "singleton", 0), term("yes", "singleton", 1), options='type="output"'
        ),
    ],
    [
        rule(conditions, then, options=f'name="r{i}"')
        for i, (conditions, then) in enumerate(
            [
                ("a low, b few", "z no"),
                ("b few, a low", "z no"),
                ("a low, b few", "z yes"),
                ("a low, a high", "z no"),
                ("b many", "z yes"),
            ]
        )
    ],
    options='name="rules"',
)


def test_check_finds_what_a_schema_cannot(kosumi, folder):
    (folder / "faulty.fml").write_text(FAULTY)
    found = findings(kosumi, "faulty.fml")
    assert [text[:50] for text in found if "gap" not in text] == [
        "3: no term of 'a' covers its domain from 4 to 6",
        "18: r1 is a duplicate of r0, on line 17",
        "19: r2 contradicts r0, on line 17: the same condit",
        "20: r3 is unreachable: nowhere in the domain a is ",
    ]
    [gap] = [text for text in found if "gap" in text]
    with pytest.warns(FuzzyWarning, match="no rule fired"):
        load_fml("faulty.fml").infer(
            {name: float(x) for name, x in re.findall(r"(\w+)=([\d.]+)", gap)}
        )


def test_check_finds_the_one_rule_taken_out_of_324(kosumi, folder):
    text = (GO_RULES / "fml2.fml").read_text()
    assert not [found for found in findings(kosumi, GO_RULES) if "is also used" not in found]
    (folder / "holed.fml").write_text(
        re.sub(r'<rule name="rule-200">.*?</rule>', "", text, flags=re.DOTALL)
    )
    assert len([found for found in findings(kosumi, "holed.fml") if "gap" in found]) == 1


def test_check_lists_departures_and_strict_fails_on_them(kosumi, folder):
    kosumi("convert", "tip.fml", "clean.fml")
    assert findings(kosumi, "clean.fml", "--strict") == [
        text for text in findings(kosumi, "clean.fml") if "covers" in text
    ]
    odd = (folder / "clean.fml").read_text().replace('xmlns="http://www.ieee1855.org"', "")
    (folder / "odd.fml").write_bytes(
        odd.replace('"COG"', '"cog"').replace('"test"', '"thé test"').encode("cp1252")
    )
    found = "\n".join(findings(kosumi, "odd.fml"))
    for departure in (
        "1: the file is not in UTF-8",
        "2: the namespace",
        "2: the name 'thé test'",
        "12: the standard spells 'cog' as 'COG'",
    ):
        assert departure in found
    kosumi("check", "odd.fml", "--strict", status=1)


def test_strict_accepts_only_the_real_files_that_meet_their_schema(kosumi, data):
    result = kosumi("check", data / "fml" / "files", "--strict", "--json", status=1)
    failed = {
        found["file"]
        for found in map(json.loads, result.stdout.splitlines())
        if found["severity"] == "error"
    }
    passed = {file.name for file in (data / "fml" / "files").iterdir() if str(file) not in failed}
    assert passed == {
        "iot-SRO04_RGB.xml",
        "libai-car-centroid.fml",
    }  # The second is of the old dialect.


def test_check_goes_on_after_an_error_and_reads_rule_files(kosumi, folder):
    (folder / "a.dl").write_text('.decl n(x: number)\n.include "b.dl"')
    (folder / "b.dl").write_text("n(1).\nn(x) :- m(x).")
    (folder / "tip.fml").write_text(TIP.replace("<variable>food", "<variable>fod", 1))
    found = findings(kosumi, folder, status=1)
    assert found[0] == "2: unknown relation 'm'"
    assert "13: the system has no variable 'fod'" in found


def test_convert_refuses_by_name_and_leaves_no_file(kosumi, folder):
    kosumi("convert", "tip.fml", "-o", "tip.fcl")
    assert (
        kosumi("infer", "tip.fcl", "in.csv").stdout == kosumi("infer", "tip.fml", "in.csv").stdout
    )
    (folder / "tip.fml").write_text(TIP.replace("leftLinear", "gaussian"))
    assert (
        "tip.fml:4:1: error: FCL cannot express the shape gaussian"
        in kosumi("convert", "tip.fml", "no.fcl", status=1).stderr
    )
    assert not (folder / "no.fcl").exists()


def test_infer_explains_and_plots(kosumi, folder):
    printed = kosumi("infer", "tip.fml", "in.csv", "--explain", "--plot", "tip.svg").stdout
    assert "food: bad 0.5, good 0.5" in printed
    assert "kind fired at strength 0.5 and moves tip by +3" in printed
    for title in ("food = 5", "aggregated output, COG = 5", "control surface"):
        assert title in (folder / "tip.svg").read_text()
    working = json.loads(kosumi("infer", "tip.fml", "in.csv", "--explain", "--json").stdout)
    assert [fired["strength"] for fired in working["rules"]] == [0.5, 0.5]


def grid_system(kind, seed=None):
    """Nine rules over two inputs. A seed disturbs its sets, weights and two conclusions."""
    random = np.random.default_rng(seed)

    def moved(*corners):
        return [
            x + (random.uniform(-1, 1) if seed is not None and 0 < x < 10 else 0) for x in corners
        ]

    terms = lambda: {  # noqa: E731
        "low": ("trapezoid", *moved(0, 0, 2, 6)),
        "mid": ("triangular", *moved(1, 5, 9)),
        "high": ("trapezoid", *moved(4, 8, 10, 10)),
    }
    builder = FuzzyBuilder("grid").input("a", (0, 10), terms()).input("b", (0, 10), terms())
    names = ["low", "mid", "high"]
    if kind == "tsk":
        builder.tsk_output("z", {name: moved(1 + 3 * i, 0.5, 0.25) for i, name in enumerate(names)})
    else:
        builder.output("z", (0, 10), terms())
    for i in range(9):
        then = (i // 3 + i % 3 + 1) // 2 if kind == "tsk" or seed is None or i not in (1, 8) else 0
        weight = 1 if seed is None else random.uniform(0.5, 1)
        builder.rule(
            f"if a is {names[i // 3]} and b is {names[i % 3]} then z is {names[then]} with {weight}"
        )
    return builder.build()


@pytest.mark.parametrize(
    ("kind", "seed"), [("mamdani", 1), ("mamdani", 2), ("mamdani", 3), ("tsk", 1)]
)
def test_tuning_a_disturbed_copy_removes_nine_tenths_of_the_error(kosumi, kind, seed):
    rows = np.random.default_rng(0).uniform(0, 10, (1500, 2))
    table = np.column_stack(
        [rows, grid_system(kind).infer({"a": rows[:, 0], "b": rows[:, 1]})["z"]]
    )
    np.savetxt("data.csv", table[:700], delimiter=",", header="a,b,z", comments="")
    grid_system(kind, seed).save("disturbed.fml")
    report = json.loads(
        kosumi("tune", "disturbed.fml", "data.csv", "-o", "tuned.fml", "--json").stdout
    )
    assert (report["rows"], report["held_out"]) == (560, 140)
    assert report["after"]["z"] < 0.1 * report["before"]["z"]

    unseen, tuned = {"a": table[700:, 0], "b": table[700:, 1]}, load_fml("tuned.fml")
    assert np.mean((tuned.infer(unseen)["z"] - table[700:, 2]) ** 2) < 0.1 * report["before"]["z"]
    for low, mid, high in (v.terms for v in tuned.model.inputs):
        assert np.mean(low.parameters[1:3]) < mid.parameters[1] < np.mean(high.parameters[1:3])
    assert "gap" not in kosumi("check", "tuned.fml").stdout


def test_tune_names_a_missing_output_column(kosumi):
    assert (
        "no column is named 'tip'"
        in kosumi("tune", "tip.fml", "in.csv", "-o", "out.fml", status=1).stderr
    )
