"""`infer`."""

import csv
import json as json_module
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated, Any

import typer

from kosumi.app.cli import options
from kosumi.app.cli.console import command, printable, tell, warn
from kosumi.base.codes import Code
from kosumi.base.errors import error
from kosumi.base.limits import DEFAULT_LIMITS

if TYPE_CHECKING:
    from kosumi.base.jit import Array
    from kosumi.kernel import FuzzySystem

_BYTES_HELD_IN_MEMORY = 2**24
_PICTURE_SUFFIXES = (".png", ".svg", ".pdf")


def infer(
    system: options.System,
    inputs: Annotated[
        Path, typer.Argument(metavar="INPUT.csv", help="A column for each input.", readable=False)
    ],
    explain: Annotated[
        bool,
        typer.Option("--explain", help="Print each row's memberships and the rules that fired."),
    ] = False,
    json: options.Json = False,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the system, as .png, .svg or .pdf.")
    ] = None,
    row: Annotated[int, typer.Option(min=1, metavar="N", help="The row that --plot shows.")] = 1,
    axis: Annotated[
        list[str] | None,
        typer.Option(
            metavar="INPUT", help="An input of the control surface. Default: the first two."
        ),
    ] = None,
    max_file_mb: options.MaxFileMb = DEFAULT_LIMITS.max_file_mb,
) -> None:
    """Run a fuzzy system on each row of a CSV file."""
    if plot and plot.suffix.lower() not in _PICTURE_SUFFIXES:
        raise typer.BadParameter(
            f"end the name in {', '.join(_PICTURE_SUFFIXES)}", param_hint="--plot"
        )
    if axis and (len(axis) > 2 or len(set(axis)) < len(axis)):
        raise typer.BadParameter("name one input, or two different ones", param_hint="--axis")
    # The output is held back until the last row has been read, so that a bad row leaves none.
    with (
        command(),
        tempfile.SpooledTemporaryFile(
            _BYTES_HELD_IN_MEMORY, "w+", encoding="utf-8", newline=""
        ) as held,
    ):
        import numpy as np

        from kosumi.kernel import load_fml
        from kosumi.kernel.tables.spreadsheet import read_numbers

        loaded = load_fml(system, limits=options.limits(locals()))
        loaded.require_rules()
        clamped, unfired = np.zeros(len(loaded.inputs), int), np.zeros(len(loaded.outputs), int)
        if not (explain or json):
            csv.writer(held, lineterminator="\n").writerow(
                map(_as_text, loaded.inputs + loaded.outputs)
            )
        count, plotted = 0, None
        for numbers, lines in read_numbers(inputs, loaded.inputs):
            evaluation = loaded.evaluate(numbers)
            clamped += evaluation.clamped
            unfired += evaluation.unfired.sum(axis=0)
            if explain or json:
                held.writelines(
                    _described(loaded, numbers, evaluation.outputs, lines, explain, json)
                )
            else:
                _write_csv(np.hstack([numbers, evaluation.outputs]), held)
            if count < row <= count + len(numbers):
                plotted = numbers[row - count - 1]
            count += len(numbers)
        if plot:
            from kosumi.app.tools import fuzzy_plot

            if plotted is None:
                raise error(
                    Code.BAD_OPTION,
                    str(inputs),
                    f"there is no row {row} to plot: the file has {count}",
                )
            fuzzy_plot.plot(loaded, plotted, axis or loaded.inputs[:2], plot)
            tell(f"Plot: {plot}")
        held.seek(0)
        shutil.copyfileobj(held, sys.stdout)
        for remark in loaded.remarks(clamped, unfired):
            warn(Code.OUTSIDE_DOMAIN, inputs, remark)


def _as_text(name: str) -> str:
    """A spreadsheet would run a heading that starts like a formula."""
    return f"'{name}" if name.startswith(("=", "+", "-", "@")) else name


def _write_csv(table: "Array", file: IO[str]) -> None:
    text = (",".join(["%r"] * table.shape[1]) + "\n") * len(table) % tuple(table.ravel().tolist())
    file.write(text.replace(".0,", ",").replace(".0\n", "\n"))


def _described(
    system: "FuzzySystem",
    rows: "Array",
    outputs: "Array",
    lines: Sequence[int],
    explain: bool,
    json: bool,
) -> Iterator[str]:
    for row, found, line in zip(rows.tolist(), outputs.tolist(), lines, strict=True):
        given = dict(zip(system.inputs, row, strict=True))
        working = system.explain(given) if explain else {"inputs": given}
        # JSON has no NaN, which is the default value of many fuzzylite systems.
        working["outputs"] = {
            name: x if x - x == 0 else None for name, x in zip(system.outputs, found, strict=True)
        }
        yield (
            json_module.dumps(working) + "\n"
            if json
            else printable("\n".join(_in_words(working, line))) + "\n\n"
        )


def _in_words(working: dict[str, Any], line: int) -> Iterator[str]:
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
    yield from (f"  no rule fired for {name}, so it is its default" for name in working["defaults"])
