"""Tables are drawn from functions that the test knows, and systems are scored by `infer`."""

import csv
import io
import itertools
import json
import signal
from pathlib import Path

import numpy as np
import pytest
from support import json_lines

from kosumi.kernel import FuzzyBuilder, KosumiError, load_fml
from kosumi.learner.fuzzy import fitting, induce_fuzzy

HEADER = ["width (cm)", "noise", "depth", "soil", "plant"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def plants(seed, count=300):
    draw = np.random.default_rng(seed)
    for width, noise, depth, soil in draw.random((count, 4)).round(3).tolist():
        soil = ("clay", "loam, wet", "sand")[int(soil * 2.999)]
        plant = "=reed" if soil == "loam, wet" else "oak <old>" if width + depth > 1 else "fern"
        yield [width * 100, noise, depth, soil, plant]


def write(name, header, rows):
    with Path(name).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])
    return name


def inferred(kosumi, table, column):
    rows = csv.DictReader(io.StringIO(kosumi("infer", "out.fml", table).stdout))
    return [row[column].removeprefix("'") for row in rows]


def test_classes_are_learned_and_infer_gives_the_reported_accuracy(kosumi):
    rows = [[*row[:4], "fern" if i % 15 == 0 else row[4]] for i, row in enumerate(plants(0))]
    write("in.csv", HEADER, rows)
    command = ("induce", "in.csv", "--goal", "Plant", "-o", "out.fml", "--json")
    [report] = json_lines(kosumi(*command), "induce")
    assert json_lines(kosumi(*command), "induce") == [report]
    given = inferred(kosumi, "in.csv", "plant")
    held = [n - 2 for r in report["rules"] for n in r["held_out_right"] + r["held_out_wrong"]]
    assert len(held) == report["held_out"]["rows"] == pytest.approx(60, abs=8)
    assert report["held_out"]["accuracy"] == np.mean([given[i] == rows[i][4] for i in held]) < 1
    others = list(plants(1))
    given = inferred(kosumi, write("other.csv", HEADER, others), "plant")
    assert np.mean([label == row[4] for label, row in zip(given, others, strict=True)]) > 0.92
    assert "0 errors, 0 warnings" in kosumi("check", "out.fml").output
    assert "plant = " in kosumi("infer", "out.fml", "other.csv", "--explain").stdout


def test_a_number_is_learned_with_few_ordered_terms_and_without_the_noise(kosumi):
    draw = np.random.default_rng(2)
    x = draw.uniform(-2, 2, (600, 6))
    y = 100 + 10 * np.tanh(2 * x[:, 0]) * (x[:, 1] > 0) + 3 * x[:, 1]
    table = {f"x{i}": column for i, column in enumerate(x.T)} | {"y": y}
    found = induce_fuzzy(table, "y", max_rules=8, out="out.fml")
    assert found.held_out.error < found.held_out.baseline / 4
    model = load_fml("out.fml").model
    assert [variable.name for variable in model.inputs] == ["x0", "x1"]
    assert len(model.rules) <= 8
    for variable in model.variables:
        assert "low" in variable.terms[0].name
        assert "high" in variable.terms[-1].name
        assert all(a.parameters[0] < b.parameters[0] for a, b in itertools.pairwise(variable.terms))


def test_classes_that_no_one_input_tells_apart_and_whose_labels_are_numbers(kosumi):
    x = np.random.default_rng(3).normal(size=(300, 3))
    rows = [[*row, -1 if row[0] * row[1] > 0 else 7] for row in x.tolist()]
    found = induce_fuzzy(write("in.csv", "abcy", rows), "y", out="out.fml")
    assert found.held_out.accuracy > 0.9
    assert set(inferred(kosumi, "in.csv", "y")) == {"-1", "7"}
    assert induce_fuzzy("in.csv", "y", kind="number").held_out.accuracy is None


def test_tune_takes_classes(kosumi):
    write("in.csv", HEADER, plants(4))
    induce_fuzzy(write("few.csv", HEADER, plants(5, 20)), "plant", out="out.fml")
    tuned = kosumi("tune", "out.fml", "in.csv", "-o", "tuned.fml", "--rounds", "3", "--json")
    report = json.loads(tuned.stdout)
    assert report["after"]["plant"] < report["before"]["plant"]
    write("in.csv", HEADER, [*plants(4), [1, 1, 1, "sand", "ferm"]])
    refused = kosumi("tune", "out.fml", "in.csv", "-o", "tuned.fml", status=1).stderr
    assert "in.csv:302" in refused
    assert "did you mean 'fern'" in refused


def test_the_strongest_singleton_wins_however_weak_it_is():
    builder = FuzzyBuilder("faint").input(
        "x", (0, 20), {"a": ("gaussian", 0, 1), "b": ("gaussian", 20, 1)}
    )
    builder.output("y", (0, 1), {"a": ("singleton", 0), "b": ("singleton", 1)}, defuzzifier="LM")
    system = builder.rule("if x is a then y is a").rule("if x is b then y is b").build()
    assert system.infer({"x": 10.5}) == {"y": 1}


def test_columns_and_rows_that_cannot_be_used_are_named():
    rows = [[i, f"name {i}", row[4].upper(), *row] for i, row in enumerate(plants(6, 60))]
    rows[7][5] = ""
    rows.append([60, "twin", *rows[0][2:-1], "Fern."])
    write("in.csv", ["row", "name", "copy", *HEADER], rows)
    said = "\n".join(map(str, induce_fuzzy("in.csv", "plant").warnings))
    assert "'row' is not used: it only numbers the rows" in said
    assert "'name' is not used" in said
    assert "'Fern.' and 'fern' look alike" in said
    assert "in.csv:9:1: warning: 1 row left out for blank cells in 'depth'" in said
    assert "in.csv:62:1: warning: this row is labelled both ways: line 2" in said
    write("in.csv", ["row", "name", "copy", *HEADER], rows[:-1])
    assert "'copy' only restates 'plant'" in str(induce_fuzzy("in.csv", "plant").warnings[-1])


@pytest.mark.parametrize(
    ("goal", "change", "message"),
    [
        ("plnt", lambda rows: rows, "did you mean 'plant'"),
        ("depth", lambda rows: [*rows, [1, 1, "deep", "sand", "fern"]], "in.csv:42:.*'deep'"),
        ("plant", lambda rows: rows[:5], "at least 10 whole rows"),
        ("plant", lambda rows: [[*row[:4], "fern"] for row in rows], "the same in every row"),
        ("plant", lambda rows: [[*row[:4], f"p{i}"] for i, row in enumerate(rows)], "40 classes"),
    ],
)
def test_bad_tables_are_named(goal, change, message):
    write("in.csv", HEADER, change(list(plants(7, 40))))
    with pytest.raises(KosumiError, match=message):
        induce_fuzzy("in.csv", goal, out="out.fml")
    assert not Path("out.fml").exists()


def test_an_interrupt_or_the_time_limit_leaves_a_system(monkeypatch):
    write("in.csv", HEADER, plants(8))
    assert induce_fuzzy("in.csv", "plant", max_seconds=0, out="out.fml").stopped == "time"
    scale = fitting._scale
    monkeypatch.setattr(fitting, "_scale", lambda x: signal.raise_signal(signal.SIGINT) or scale(x))
    assert induce_fuzzy("in.csv", "plant", out="out.fml").stopped == "interrupt"
    assert load_fml("out.fml").outputs == ("plant",)


def test_the_estimators_pass_scikit_learns_own_checks():
    checks = pytest.importorskip("sklearn.utils.estimator_checks")
    from kosumi.learner.fuzzy import FuzzyClassifier, FuzzyRegressor

    for estimator in (FuzzyClassifier(), FuzzyRegressor(max_rules=2)):
        results = checks.check_estimator(estimator, on_fail=None, on_skip=None)
        assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []
