"""`train`."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from kosumi.app.cli import options
from kosumi.app.cli.console import command, print_json, progress, tell
from kosumi.engine.errors import EngineError


def train(
    games: Annotated[
        Path,
        typer.Argument(
            metavar="GAMES", help="A tar archive or a folder of SGF files.", readable=False
        ),
    ],
    work: Annotated[
        Path, typer.Option(metavar="DIR", help="Keeps the run's state, from which it resumes.")
    ] = Path("training"),
    out: Annotated[
        Path | None, typer.Option("-o", "--out", metavar="FILE", help="Default: WORK/network.onnx.")
    ] = None,
    hold_out: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="PATH",
            help="Keep every copy of these games out of training. May be repeated. "
            "Default: the folders master60 and leesedol5 beside GAMES.",
        ),
    ] = None,
    katago: Annotated[str, typer.Option(metavar="PROGRAM", help="The teacher.")] = "katago",
    teacher: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="KataGo's net. Default: the b6 of conda-forge's package."
        ),
    ] = None,
    labels: Annotated[int, typer.Option(min=1, metavar="N", help="Positions to label.")] = 105_000,
    steps: Annotated[int, typer.Option(min=1, metavar="N", help="Batches of 64 to fit.")] = 18_500,
    blocks: Annotated[int, typer.Option(min=1, metavar="N", help="Residual blocks.")] = 6,
    width: Annotated[int, typer.Option(min=8, metavar="N", help="Channels.")] = 64,
    start: Annotated[
        Path | None,
        typer.Option("--from", metavar="FILE", help="Go on from these weights, not from nothing."),
    ] = None,
    seed: Annotated[
        int, typer.Option(min=0, metavar="N", help="Another seed labels other positions.")
    ] = 0,
    threads: options.Threads = None,
    json: options.Json = False,
) -> None:
    """Train the Go network on game records, with KataGo as teacher."""
    with command():
        if not (find_spec("torch") and find_spec("onnx")):
            hint = "install Kosumi's train extra: pip install '.[train]' in a checkout"
            raise EngineError("kosumi", "training needs torch and onnx", hint)
        from kosumi.engine.search import available_cores
        from kosumi.learner.network.run import TrainingRun

        run = TrainingRun(work, threads or available_cores(), progress, tell)
        run.gather(games, hold_out)
        run.label(labels, katago, teacher, seed)
        weights = out or work / "network.onnx"
        run.fit(steps, blocks, width, start, weights)
        measures = run.validate(weights)
        if json:
            print_json({"weights": str(weights), **measures})
        else:
            print(f"Weights: {weights}")
            print(
                *(
                    f"validation {name.replace('_', ' ')}: {value:g}"
                    for name, value in measures.items()
                ),
                sep="\n",
            )
