"""FML-2 on one core, beside fuzzylite, pyfuzzylite and scikit-fuzzy; then `infer` on a long file.

Needs `fuzzylite` on the PATH. scikit-fuzzy is left out unless it and scipy are installed.
"""

import functools
import operator
import os
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from common import KOSUMI, ROOT, run

from kosumi.kernel import load_fml

FML2 = ROOT / "rulesets" / "go" / "fml2.fml"
SYSTEM = load_fml(FML2)
ROWS = np.random.default_rng(0).random((1_000_000, 6)) * [v.high for v in SYSTEM.model.inputs]


def timed(work):
    start = time.perf_counter()
    outputs = np.asarray(work(), float)
    return len(outputs) / (time.perf_counter() - start), outputs


def as_inputs(rows):
    return [dict(zip(SYSTEM.inputs, row, strict=True)) for row in rows.tolist()]


def batch(_):
    return timed(lambda: SYSTEM.infer(dict(zip(SYSTEM.inputs, ROWS.T, strict=True)))["CGS"])


def single_calls(_):
    inputs = as_inputs(ROWS[:200_000])
    return timed(lambda: [SYSTEM.infer(one)["CGS"] for one in inputs])


def saved_as_fll(folder):
    """With fuzzylite's own default resolution, which is to its advantage."""
    SYSTEM.save(path := folder / "fml2.fll")
    path.write_text(path.read_text().replace("Centroid 2000", "Centroid 100"))
    return path


def fuzzylite(folder):
    def seconds(count):
        np.savetxt(folder / "in.fld", ROWS[:count])
        files = ["-i", saved_as_fll(folder), "-o", folder / "out.fld", "-d", folder / "in.fld"]
        return run("fuzzylite", *files, "-if", "fll", "-of", "fld").seconds

    start_up, whole = seconds(1), seconds(10_001)
    return 10_000 / (whole - start_up), np.loadtxt(folder / "out.fld", skiprows=1)[:, -1]


def pyfuzzylite(folder):
    from fuzzylite import FllImporter

    engine = FllImporter().from_file(saved_as_fll(folder))

    def in_one_batch():
        for variable, column in zip(engine.input_variables, ROWS[:5000].T, strict=True):
            variable.value = column
        engine.process()
        return engine.output_variables[0].value

    return timed(in_one_batch)


def scikit_fuzzy(_):
    from skfuzzy import control, trapmf

    terms = {}
    for v in SYSTEM.model.variables:
        points = np.unique([v.low, v.high, *(x for term in v.terms for x in term.parameters)])
        variable = (control.Consequent if v.is_output else control.Antecedent)(points, v.name)
        for term in v.terms:
            variable[term.name] = trapmf(points, term.parameters)
            terms[term] = variable[term.name]
    rules = [
        control.Rule(
            functools.reduce(operator.and_, (terms[c.term] for c in rule.conditions)),
            terms[rule.then[0].term],
        )
        for rule in SYSTEM.model.rules
    ]
    simulation = control.ControlSystemSimulation(control.ControlSystem(rules), cache=False)

    def one(inputs):
        simulation.inputs(inputs)
        simulation.compute()
        return simulation.output["CGS"]

    return timed(lambda: [*map(one, as_inputs(ROWS[:10]))])


def stream(folder):
    block = "".join(",".join(map(repr, row)) + "\n" for row in ROWS[:100_000].round(3).tolist())
    with (folder / "long.csv").open("w") as file:
        file.write(",".join(SYSTEM.inputs) + "\n")
        file.writelines([block] * 100)
    with (folder / "out.csv").open("w+") as output:
        done = run(KOSUMI, "infer", FML2, folder / "long.csv", output=output)
        output.seek(0)
        count = sum(1 for _ in output) - 1
    print(f"infer on {count:,} rows: {done.seconds:.0f} s, {done.megabytes:.0f} MB")


def main(folder):
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    SYSTEM.infer(as_inputs(ROWS[:1])[0])
    speed, ours = batch(folder)
    speed = max(speed, batch(folder)[0])  # The first may have had to load compiled code.
    print(f"batch: {speed:,.0f} rows a second")
    peers = [single_calls, fuzzylite, pyfuzzylite, *[scikit_fuzzy] * bool(find_spec("skfuzzy"))]
    for peer in peers:
        other, outputs = peer(folder)
        error = abs(outputs - ours[: len(outputs)]).max()
        print(
            f"{peer.__name__}: {other:,.1f} a second, 1/{speed / other:,.0f} of the batch; "
            f"outputs differ by at most {error:.2g}"
        )
    stream(folder)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
