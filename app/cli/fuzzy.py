"""`infer`."""

import csv
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from kosumi.app.cli import options
from kosumi.app.cli.console import command, tell
from kosumi.kernel.errors import Diagnostic, Place
from kosumi.kernel.limits import DEFAULT_LIMITS

_BYTES_HELD_IN_MEMORY = 2**24


def infer(
    system: Annotated[
        Path, typer.Argument(metavar="SYSTEM.fml", help="A Mamdani system.", readable=False)
    ],
    inputs: Annotated[
        Path, typer.Argument(metavar="INPUT.csv", help="A column for each input.", readable=False)
    ],
    max_file_mb: options.MaxFileMb = DEFAULT_LIMITS.max_file_mb,
) -> None:
    """Run a fuzzy system on each row of a CSV file."""
    # The output is held back until the last row has been read, so that a bad row leaves none.
    with (
        command(),
        tempfile.SpooledTemporaryFile(
            _BYTES_HELD_IN_MEMORY, "w+", encoding="utf-8", newline=""
        ) as held,
    ):
        import numpy as np

        from kosumi.kernel import load_fml
        from kosumi.kernel.logic.text import show_float
        from kosumi.kernel.spreadsheet import read_numbers

        loaded = load_fml(system, limits=options.limits(locals()))
        variables = loaded._model.inputs
        low, high = [v.low for v in variables], [v.high for v in variables]
        clamped, unfired = np.zeros(len(variables), int), np.zeros(len(loaded.outputs), int)
        csv.writer(held, lineterminator="\n").writerow(
            map(_as_text, loaded.inputs + loaded.outputs)
        )
        for numbers, _ in read_numbers(inputs, loaded.inputs):
            evaluation = loaded._evaluate(numbers)
            clamped += ((numbers < low) | (numbers > high)).sum(axis=0)
            unfired += evaluation.unfired
            rows = np.hstack([numbers, evaluation.outputs]).tolist()
            held.write("".join(",".join(map(show_float, row)) + "\n" for row in rows))
        held.seek(0)
        shutil.copyfileobj(held, sys.stdout)
        for variable, count in zip(variables, clamped, strict=True):
            domain = f"{variable.low:g} to {variable.high:g}"
            _warn(
                inputs, count, f"{variable.name} is outside its domain, {domain}, and was clamped"
            )
        for variable, count in zip(loaded._model.outputs, unfired, strict=True):
            _warn(
                inputs, count, f"no rule fired for {variable.name}, so it is {variable.default:g}"
            )


def _as_text(name: str) -> str:
    """A spreadsheet would run a heading that starts like a formula."""
    return f"'{name}" if name.startswith(("=", "+", "-", "@")) else name


def _warn(file: Path, rows: int, cause: str) -> None:
    if rows:
        tell(
            Diagnostic(
                Place(str(file)), f"in {rows} row{'s' * int(rows > 1)}, {cause}", severity="warning"
            )
        )
