"""`convert` and `tune`, which each write a fuzzy system."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from kosumi.app.cli import options
from kosumi.app.cli.console import command, print_json, printable, progress, tell
from kosumi.base.codes import Code
from kosumi.base.errors import error
from kosumi.base.files import read_bytes
from kosumi.base.limits import DEFAULT_LIMITS

_LEAST_ROWS = 10


class Format(StrEnum):
    FML = "fml"
    OLD_FML = "old-fml"
    FLL = "fll"
    FCL = "fcl"
    FIS = "fis"


class Part(StrEnum):
    SETS = "sets"
    WEIGHTS = "weights"
    CONSEQUENTS = "consequents"


def convert(
    system: options.System,
    target: Annotated[
        Path | None, typer.Argument(metavar="[OUT]", help="The file to write.", readable=False)
    ] = None,
    out: Annotated[
        Path | None, typer.Option("-o", "--out", metavar="FILE", help="The same as OUT.")
    ] = None,
    to: Annotated[Format | None, typer.Option(help="Default: as OUT's suffix says.")] = None,
    max_file_mb: options.MaxFileMb = DEFAULT_LIMITS.max_file_mb,
) -> None:
    """Write a fuzzy system as FML, the old FML dialect, FLL, FCL or FIS."""
    path = target or out
    if not path or (target and out):
        raise typer.BadParameter("name the file to write, once", param_hint="OUT")
    with command(compiles=False):
        from kosumi.kernel.fuzzy.formats.files import parse_model, save_model

        model = parse_model(read_bytes(system, options.limits(locals())), str(system))
        for warning in save_model(model, path, to):
            tell(warning)


def tune(
    system: options.System,
    examples: Annotated[
        Path,
        typer.Argument(
            metavar="DATA.csv", help="A column for each input and output.", readable=False
        ),
    ],
    out: Annotated[Path, typer.Option("-o", "--out", metavar="FILE", help="The tuned system.")],
    test: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Held-out rows. Default: a fifth of DATA.csv."),
    ] = None,
    only: Annotated[
        list[Part] | None, typer.Option(help="Tune just this. May be repeated.")
    ] = None,
    rounds: Annotated[int, typer.Option(min=1, metavar="N", help="The most rounds to take.")] = 25,
    seed: Annotated[int, typer.Option(min=0, metavar="N", help="Chooses the held-out rows.")] = 0,
    json: options.Json = False,
    max_file_mb: options.MaxFileMb = DEFAULT_LIMITS.max_file_mb,
) -> None:
    """Fit a fuzzy system's sets, rule weights and consequents to examples."""
    with command():
        import numpy as np

        from kosumi.base.jit import Array
        from kosumi.kernel import load_fml
        from kosumi.kernel.fuzzy.formats.files import format_of, save_model
        from kosumi.kernel.tables.spreadsheet import read_numbers
        from kosumi.learner.fuzzy.tuner import Tuner, split, squared_errors

        loaded = load_fml(system, limits=options.limits(locals()))
        loaded.require_rules()
        format_of(out)

        def rows_of(path: Path, least: int) -> Array:
            blocks = [block.numbers for block in read_numbers(path, loaded.inputs + loaded.outputs)]
            if sum(map(len, blocks)) < least:
                raise error(Code.TOO_LITTLE_DATA, path, f"tuning needs at least {least} rows here")
            return np.concatenate(blocks)

        rows = rows_of(examples, _LEAST_ROWS)
        fitted, held_out = (rows, rows_of(test, 1)) if test else split(rows, 0.2, seed)
        with progress("Tuning", rounds) as advance:
            tuned = Tuner(loaded.model, fitted, only or list(Part), seed).tune(rounds, advance)
        for warning in save_model(tuned, out):
            tell(warning)
        before, after = (
            dict(zip(loaded.outputs, squared_errors(m, held_out).tolist(), strict=True))
            for m in (loaded.model, tuned)
        )
        if json:
            print_json(
                {
                    "file": str(out),
                    "rows": len(fitted),
                    "held_out": len(held_out),
                    "before": before,
                    "after": after,
                }
            )
            return
        print(
            f"Tuned on {len(fitted):,} rows. Mean squared error on {len(held_out):,} held-out rows:"
        )
        for name, error_before in before.items():
            change = f" ({after[name] / error_before - 1:+.1%})" if error_before else ""
            print(
                printable(f"  {name}: {error_before:.4g} before, {after[name]:.4g} after{change}")
            )
        print(printable(f"Wrote {out}"))
