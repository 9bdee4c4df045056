"""Running a fuzzy system on each row of a table, and tuning it on a table of examples."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from kosumi.base.codes import Code
from kosumi.base.errors import error
from kosumi.base.jit import Array
from kosumi.base.threads import in_threads
from kosumi.kernel.fuzzy.model import FuzzyVariable, Model
from kosumi.kernel.fuzzy.system import FuzzySystem, RowSequence
from kosumi.kernel.tables.formatting import Cells, Texts, lines
from kosumi.kernel.tables.text_outputs import header
from kosumi.learner.fuzzy.tables import read_variables

_BLOCKS_AT_ONCE = 8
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
        columns = self._system.model.columns
        file.write(header([variable.column for variable in columns]) + "\n")
        marks = ["", *[","] * (len(columns) - 1), "\n"]

        def write(block: tuple[Array, Array, Sequence[int]]) -> None:
            cells = [*map(_cells, columns, (*block[0].T, *block[1].T))]
            file.write(str(lines(cells, marks), "utf-8"))

        rest = read_variables(self._table, self._system.model.inputs)
        read, done = [*islice(rest, _BLOCKS_AT_ONCE)], list[Any]()
        while read or done:  # Some blocks are written while the next are inferred, and more read.
            steps: list[Any] = [
                self._inferred(read),
                islice(rest, _BLOCKS_AT_ONCE),
                map(write, done),
            ]
            done, read, _ = in_threads(list[Any], steps)

    def workings(self, explain: bool) -> Iterator[tuple[dict[str, Any], int]]:
        """Each row as JSON, with its line."""
        system = self._system
        labels = {v.name: {x: name for name, x in v.codes.items()} for v in system.model.columns}

        def shown(names: Sequence[str], values: Sequence[float]) -> dict[str, Any]:
            # JSON has no NaN, which is the default value of many fuzzylite systems.
            pairs = zip(names, values, strict=True)
            return {name: labels[name].get(x, x) if x == x else None for name, x in pairs}

        for inputs, outputs, places in self._inferred(
            read_variables(self._table, system.model.inputs)
        ):
            for row, found, line in zip(inputs.tolist(), outputs.tolist(), places, strict=True):
                given = dict(zip(system.inputs, row, strict=True))
                both = {
                    "inputs": shown(system.inputs, row),
                    "outputs": shown(system.outputs, found),
                }
                yield (system.explain(given) if explain else {}) | both, line

    def kept_inputs(self) -> Array:
        """The inputs in the row `kept_row`, which counts from 1."""
        if self._count < self._kept_row:
            cause = f"there is no row {self._kept_row} to plot: the file has {self._count}"
            raise error(Code.BAD_OPTION, self._table, cause)
        return self._kept

    def _inferred(self, blocks: Iterable[Any]) -> Iterator[tuple[Array, Array, Sequence[int]]]:
        for inputs, places in blocks:
            if 0 < self._kept_row - self._count <= len(inputs):
                self._kept = inputs[self._kept_row - self._count - 1]
            self._count += len(inputs)
            yield inputs, self._series.outputs(inputs), places


def _cells(variable: FuzzyVariable, values: Array) -> Cells:
    """A labelled output that has no label, as where no rule fires, is an empty cell."""
    if not (codes := variable.codes):
        return Cells(values)
    places = np.column_stack([values[:, None] == [*codes.values()], np.ones(len(values))])
    return Cells(places.argmax(axis=1), Texts.of([*(header([name]) for name in codes), ""]))


def in_words(working: dict[str, Any], line: int) -> Iterator[str]:
    """A row of `TableInference.workings`, with its explanation."""

    def listed(values: dict[str, float | str | None], joiner: str = " = ") -> str:
        texts = {name: x if isinstance(x, str | None) else f"{x:.6g}" for name, x in values.items()}
        return ", ".join(f"{name}{joiner}{text or 'none'}" for name, text in texts.items())

    yield f"line {line}: {listed(working['inputs'])}  ->  {listed(working['outputs'])}"
    for name, degrees in working["memberships"].items():
        held = {term: round(degree, 3) for term, degree in degrees.items() if degree > 0}
        yield f"  {name}: {listed(held, ' ') or 'in no term'}"
    for rule in working["rules"]:
        shifts = (_effect(name, x, working["outputs"][name]) for name, x in rule["shift"].items())
        yield f"  {rule['name']} fired at strength {rule['strength']:.3g} and {', '.join(shifts)}"
        yield f"    {rule['rule']}"
    yield from (f"  no rule fired for {name}" for name in working["defaults"])


def _effect(output: str, shift: float | None, value: float | str | None) -> str:
    if shift is None:
        return f"alone gives {output}"
    if isinstance(value, str):
        return f"decides {output}" if shift else f"does not change {output}"
    return f"moves {output} by {round(shift, 9) + 0:+.4g}"


class Tuning(NamedTuple):
    """`before` and `after` have each output's mean squared error on the held-out rows, or for
    classes the share that is wrong."""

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
    from kosumi.learner.fuzzy.tuner import Tuner, errors, sides_of

    def rows_of(path: Path, least: int) -> Array:
        blocks = [block.numbers for block in read_variables(path, system.model.columns)]
        if sum(map(len, blocks)) < least:
            raise error(Code.TOO_LITTLE_DATA, path, f"tuning needs at least {least} rows here")
        return np.concatenate(blocks)

    system.require_rules()
    rows = rows_of(examples, _LEAST_EXAMPLES)
    fitted, held_out = (
        (rows, rows_of(test, 1)) if test else sides_of(system.model, rows, _HELD_OUT_SHARE, seed)
    )
    tuned = Tuner(system.model, fitted, parts, seed).tune(rounds, advance)
    before, after = (
        dict(zip(system.outputs, errors(model, held_out).tolist(), strict=True))
        for model in (system.model, tuned)
    )
    return Tuning(tuned, len(fitted), len(held_out), before, after)
