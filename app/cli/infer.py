"""`infer`."""

import shutil
import sys
from json import dumps
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import Annotated

import typer

from kosumi.app.cli import options
from kosumi.app.cli.console import command, printable, tell, warn
from kosumi.base.codes import Code
from kosumi.base.limits import Limits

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
    max_file_mb: options.MaxFileMb = Limits.max_file_mb,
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
        SpooledTemporaryFile(_BYTES_HELD_IN_MEMORY, "w+", encoding="utf-8", newline="") as held,
    ):
        from kosumi.app.tools.fuzzy_tables import TableInference, in_words
        from kosumi.kernel import load_fml

        loaded = load_fml(system, limits=Limits(max_file_mb=max_file_mb))
        inference = TableInference(loaded, inputs, row)
        if json:
            held.writelines(dumps(working) + "\n" for working, _ in inference.workings(explain))
        elif explain:
            texts = ("\n".join(in_words(*both)) for both in inference.workings(explain))
            held.writelines(printable(text) + "\n\n" for text in texts)
        else:
            inference.write_csv(held)
        if plot:
            from kosumi.app.tools import fuzzy_plot

            fuzzy_plot.plot(loaded, inference.kept_inputs(), axis or loaded.inputs[:2], plot)
            tell(f"Plot: {plot}")
        held.seek(0)
        shutil.copyfileobj(held, sys.stdout)
        for remark in inference.remarks():
            warn(Code.OUTSIDE_DOMAIN, inputs, remark)
