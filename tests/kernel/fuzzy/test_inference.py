"""Inference against JFML's recorded outputs, and against a plain sampled implementation."""

import csv
import random

import numpy as np
import pytest
from support import TIP, fml, rule, term, variable

from kosumi.kernel import KosumiError, load_fml
from kosumi.kernel.fuzzy.system import parse_fml

pytestmark = pytest.mark.filterwarnings("ignore::kosumi.kernel.FuzzyWarning")

GRID = np.linspace(0, 10, 100_001)
T_NORMS = {
    "MIN": np.minimum,
    "PROD": np.multiply,
    "BDIF": lambda p, q: np.maximum(p + q - 1, 0),
    "EPROD": lambda p, q: p * q / (2 - p - q + p * q),
}
T_CONORMS = {
    "MAX": np.maximum,
    "PROBOR": lambda p, q: p + q - p * q,
    "BSUM": lambda p, q: np.minimum(p + q, 1),
    "ESUM": lambda p, q: (p + q) / (1 + p * q),
}
HEDGES = {"": lambda d: d, "very": np.square, "not": lambda d: 1 - d, "more_or_less": np.cbrt}
SHAPES = {
    "trapezoid": (4, lambda x, *p: np.interp(x, p, [0, 1, 1, 0])),
    "triangular": (3, lambda x, *p: np.interp(x, p, [0, 1, 0])),
    "rectangular": (2, lambda x, a, b: 1.0 * ((a <= x) & (x <= b))),
    "leftLinear": (2, lambda x, *p: np.interp(x, p, [1, 0])),
    "gaussian": (2, lambda x, a, b: np.exp(-((x - a) ** 2) / (2 * b * b))),
}
DEFUZZIFIERS = {
    "COG": lambda y: GRID @ y / y.sum(),
    "COA": lambda y: GRID[np.searchsorted(y.cumsum(), y.sum() / 2)],
}


def system(text):
    return parse_fml(text.encode(), "test.fml")


def test_real_files_give_jfmls_outputs(data):
    checked = 0
    with (data / "fml" / "expected" / "MANIFEST.tsv").open() as manifest:
        for name, inputs, _, tolerances, *_ in list(csv.reader(manifest, delimiter="\t"))[1:]:
            file = data / "fml" / "files" / name
            table = np.loadtxt(
                data / "fml" / "expected" / f"{file.stem}.csv", delimiter=",", skiprows=1
            )
            loaded = load_fml(file)
            outputs = loaded.infer(dict(zip(loaded.inputs, table.T, strict=False)))
            errors = abs(np.column_stack(list(outputs.values())) - table[:, int(inputs) :])
            assert (errors <= np.array(tolerances.split(","), float)).all(), name
            checked += 1
    assert checked == 26


@pytest.mark.parametrize("seed", range(40))
def test_random_systems_agree_with_sampling(seed):
    choose = random.Random(seed)
    sets, terms = {}, {name: [] for name in "xyz"}
    for name, label in ((name, label) for name in "xyz" for label in "abc"):
        shape = choose.choice(list(SHAPES))
        sets[name, label] = shape, sorted(choose.sample(range(1, 10), SHAPES[shape][0]))
        terms[name].append(term(label, shape, *sets[name, label][1]))
    # Every other system takes the exact path, for MAX with MIN or PROD.
    activation = choose.choice(list(T_NORMS)[: 2 + seed % 2 * 2])
    accumulation = choose.choice(list(T_CONORMS)) if seed % 2 else "MAX"
    both, either = choose.choice(list(T_NORMS)), choose.choice(list(T_CONORMS))
    method = choose.choice(list(DEFUZZIFIERS)) if "gaussian" in str(sets["z", "a"]) else "COG"
    rules = [
        (
            [(n, choose.choice(list(HEDGES)), choose.choice("abc")) for n in "xyz"],
            choose.choice(["and", "or"]),
            choose.choice([1, 0.5]),
        )
        for _ in range(70 if seed % 8 == 0 else 6)
    ]
    options = (
        f'type="output" accumulation="{accumulation}" defuzzifier="{method}" defaultValue="-1"'
    )
    loaded = system(
        fml(
            [
                variable("x", *terms["x"]),
                variable("y", *terms["y"]),
                variable("z", *terms["z"], options=options),
            ],
            [
                rule(
                    f"{' '.join(x)}, {' '.join(y)}",
                    " ".join(z),
                    options=f'connector="{joiner}" weight="{weight}"',
                )
                for (x, y, z), joiner, weight in rules
            ],
            options=f'activationMethod="{activation}" andMethod="{both}" orMethod="{either}"',
        )
    )

    def degree(clause, value):
        shape, parameters = sets[clause[0], clause[2]]
        return HEDGES[clause[1]](SHAPES[shape][1](value, *parameters))

    for a, b in np.random.default_rng(seed).uniform(0, 10, (3, 2)):
        total = np.zeros_like(GRID)
        for (x, y, z), joiner, weight in rules:
            join = T_NORMS[both] if joiner == "and" else T_CONORMS[either]
            strength = weight * join(degree(x, a), degree(y, b))
            total = T_CONORMS[accumulation](total, T_NORMS[activation](strength, degree(z, GRID)))
        wanted = DEFUZZIFIERS[method](total) if total.max() > 1e-12 else -1
        assert loaded.infer({"x": a, "y": b})["z"] == pytest.approx(
            wanted, abs=0.005 if seed % 2 else 0.001
        )


FOOD = variable("food", term("bad", "leftLinear", 0, 10), term("good", "rightLinear", 0, 10))


@pytest.mark.parametrize(
    ("method", "of_sets", "of_singletons"),
    [("COG", 5.6, 5.6), ("COA", 20 / 3, 8), ("MOM", 8, 8), ("LM", 6, 8), ("RM", 10, 8)],
)
def test_defuzzifiers_on_values_worked_by_hand(method, of_sets, of_singletons):
    """At food = 6, "small" has strength 0.4 and "large" 0.6."""
    for small, large, wanted in (
        (("rectangular", 0, 4), ("rectangular", 6, 10), of_sets),
        (("singleton", 2), ("singleton", 8), of_singletons),
    ):
        tip = variable(
            "tip",
            term("small", *small),
            term("large", *large),
            options=f'type="output" defuzzifier="{method}"',
        )
        loaded = system(
            fml([FOOD, tip], [rule("food bad", "tip small"), rule("food good", "tip large")])
        )
        assert loaded.infer({"food": 6})["tip"] == pytest.approx(wanted)


def test_an_else_branch_fires_with_the_rest_and_a_later_base_reads_the_output():
    points = term("low", "singleton", 0), term("high", "singleton", 10)
    tip = variable("tip", *points, term("big", "rightLinear", 0, 10), options='type="output"')
    mood = variable("mood", *points, options='type="output"')
    bases = (
        [rule("food good", "tip high", "tip low")],
        [rule("tip very big", "mood high", "mood low")],
    )
    outputs = system(fml([FOOD, tip, mood], *bases)).infer({"food": 3})
    assert outputs == pytest.approx({"tip": 3, "mood": 0.9})


def test_numbers_give_numbers_and_arrays_give_arrays_with_inputs_clamped():
    assert system(TIP).infer({"food": 5}) == pytest.approx({"tip": 5})
    assert system(TIP).infer({"food": [[-3, 99]]})["tip"] == pytest.approx(np.array([[2, 8]]))


@pytest.mark.parametrize("inputs", [{}, {"food": "tasty"}, {"food": [1, np.nan]}, {"food": None}])
def test_a_missing_or_wrong_input_is_named(inputs):
    with pytest.raises(KosumiError, match="'food'"):
        system(TIP).infer(inputs)
