"""Running a fuzzy system on each row of a table, and tuning it on a table of examples."""

import csv
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from kosumi.base.codes import Code
from kosumi.base.errors import error
from kosumi.base.jit import Array
from kosumi.kernel.fuzzy.model import Model
from kosumi.kernel.fuzzy.system import FuzzySystem, RowSequence
from kosumi.kernel.tables.reading import read_numbers

_LEAST_EXAMPLES = 10
_HELD_OUT_SHARE = 0.2


class TableInference:
    """Reads the table once. `remarks` then counts clamped inputs and default outputs."""

    def __init__(self, system: FuzzySystem, table: Path, kept_row: int = 1) -> None:
        system.require_rules()
        self._system, self._table, self._series = system, table, RowSequence(system)
        self._kept_row, self._count, self._kept = kept_row, 0, np.empty(0)
        self.remarks = self._series.remarks

    def write_csv(self, file: IO[str]) -> None:
        names = self._system.inputs + self._system.outputs
        # A spreadsheet would run a heading that starts like a formula.
        headings = [f"'{name}" if name.startswith(("=", "+", "-", "@")) else name for name in names]
        csv.writer(file, lineterminator="\n").writerow(headings)
        line = ",".join(["%r"] * len(names)) + "\n"
        for inputs, outputs, _ in self._blocks():
            text = line * len(inputs) % tuple(np.hstack([inputs, outputs]).ravel().tolist())
            file.write(text.replace(".0,", ",").replace(".0\n", "\n"))

    def workings(self, explain: bool) -> Iterator[tuple[dict[str, Any], int]]:
        """Each row as JSON, with its line."""
        system = self._system
        for inputs, outputs, lines in self._blocks():
            for row, found, line in zip(inputs.tolist(), outputs.tolist(), lines, strict=True):
                given = dict(zip(system.inputs, row, strict=True))
                working = system.explain(given) if explain else {"inputs": given}
                # JSON has no NaN, which is the default value of many fuzzylite systems.
                finite = [x if x - x == 0 else None for x in found]
                yield working | {"outputs": dict(zip(system.outputs, finite, strict=True))}, line

    def kept_inputs(self) -> Array:
        """The inputs in the row `kept_row`, which counts from 1."""
        if self._count < self._kept_row:
            cause = f"there is no row {self._kept_row} to plot: the file has {self._count}"
            raise error(Code.BAD_OPTION, self._table, cause)
        return self._kept

    def _blocks(self) -> Iterator[tuple[Array, Array, Sequence[int]]]:
        for inputs, lines in read_numbers(self._table, self._system.inputs):
            if 0 < self._kept_row - self._count <= len(inputs):
                self._kept = inputs[self._kept_row - self._count - 1]
            self._count += len(inputs)
            yield inputs, self._series.outputs(inputs), lines


def in_words(working: dict[str, Any], line: int) -> Iterator[str]:
    """A row of `TableInference.workings`, with its explanation."""

    def listed(values: dict[str, float | None], joiner: str = " = ") -> str:
        return ", ".join(
            f"{name}{joiner}{'none' if x is None else f'{x:.6g}'}" for name, x in values.items()
        )

    yield f"line {line}: {listed(working['inputs'])}  ->  {listed(working['outputs'])}"
    for name, degrees in working["memberships"].items():
        held = {term: round(degree, 3) for term, degree in degrees.items() if degree > 0}
        yield f"  {name}: {listed(held, ' ') or 'in no term'}"
    for rule in working["rules"]:
        shifts = (
            f"alone gives {name}" if x is None else f"moves {name} by {round(x, 9) + 0:+.4g}"
            for name, x in rule["shift"].items()
        )
        yield f"  {rule['name']} fired at strength {rule['strength']:.3g} and {', '.join(shifts)}"
        yield f"    {rule['rule']}"
    yield from (f"  no rule fired for {name}" for name in working["defaults"])


class Tuning(NamedTuple):
    """`before` and `after` have each output's mean squared error on the held-out rows."""

    model: Model
    rows: int
    held_out: int
    before: dict[str, float]
    after: dict[str, float]


def tune_on_tables(
    system: FuzzySystem,
    examples: Path,
    test: Path | None,
    parts: Sequence[str],
    rounds: int,
    seed: int,
    advance: Callable[[], object],
) -> Tuning:
    """Without a `test` table, some of the examples are held out."""
    from kosumi.learner.fuzzy.tuner import Tuner, split, squared_errors

    def rows_of(path: Path, least: int) -> Array:
        blocks = [block.numbers for block in read_numbers(path, system.inputs + system.outputs)]
        if sum(map(len, blocks)) < least:
            raise error(Code.TOO_LITTLE_DATA, path, f"tuning needs at least {least} rows here")
        return np.concatenate(blocks)

    system.require_rules()
    rows = rows_of(examples, _LEAST_EXAMPLES)
    fitted, held_out = (rows, rows_of(test, 1)) if test else split(rows, _HELD_OUT_SHARE, seed)
    tuned = Tuner(system.model, fitted, parts, seed).tune(rounds, advance)
    before, after = (
        dict(zip(system.outputs, squared_errors(model, held_out).tolist(), strict=True))
        for model in (system.model, tuned)
    )
    return Tuning(tuned, len(fitted), len(held_out), before, after)
