"""`train`."""

import math
from enum import StrEnum
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from kosumi.app.cli import options
from kosumi.app.cli.console import command, print_json, progress, tell
from kosumi.app.cli.engine_options import a_number
from kosumi.base.codes import Code
from kosumi.base.errors import error
from kosumi.base.files import check_access
from kosumi.base.writing import check_output


class Preset(StrEnum):
    SMALL = "small"
    LARGE = "large"
    DARKFOREST = "darkforest"


_SHAPES = {
    Preset.SMALL: (6, 64, True),
    Preset.LARGE: (10, 96, True),
    Preset.DARKFOREST: (5, 384, False),  # With the first layer and the heads', twelve.
}
# Labels, steps and the size of a batch.
_SIZES_OF_A_RUN = {"cpu": (200_000, 20_000, 64), "cuda": (22_000_000, 100_000, 1024)}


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
        Path | None, typer.Option("-o", "--out", metavar="FILE", help="Default: WORK/network.npz.")
    ] = None,
    hold_out: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="PATH",
            help="Keep every copy of these games out of training. May be repeated. "
            "Default: the folders master60 and leesedol5 beside GAMES.",
        ),
    ] = None,
    katago: Annotated[
        str, typer.Option(metavar="PROGRAM", help="conda-forge's KataGo, which has the teacher.")
    ] = "katago",
    teacher: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A net of KataGo's. Default: its b10."),
    ] = None,
    labels: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Positions to label. Default: by the device."),
    ] = None,
    unlabelled: Annotated[
        int | None,
        typer.Option(
            min=0,
            metavar="N",
            help="More positions, which teach only the moves played. Default: as many as the "
            "labels, or on a GPU none.",
        ),
    ] = None,
    steps: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Batches to fit. Default: by the device.")
    ] = None,
    batch: Annotated[
        int | None,
        typer.Option(min=2, metavar="N", help="Positions in a batch. Default: by the device."),
    ] = None,
    minutes: Annotated[
        float | None,
        typer.Option(
            min=0.01,
            metavar="N",
            callback=a_number,
            help="Finish the fitting in this time, if the steps would take longer.",
        ),
    ] = None,
    preset: Annotated[
        Preset, typer.Option(help="The default's shape, one for a GPU, or the published 12 layers.")
    ] = Preset.SMALL,
    blocks: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Blocks of two layers.")
    ] = None,
    width: Annotated[
        int | None, typer.Option(min=8, metavar="N", help="Channels, best a multiple of 32.")
    ] = None,
    start: Annotated[
        Path | None,
        typer.Option("--from", metavar="FILE", help="Go on from these weights, or `default`."),
    ] = None,
    seed: Annotated[
        int, typer.Option(min=0, metavar="N", help="Another seed labels other positions.")
    ] = 0,
    threads: options.Threads = None,
    json: options.Json = False,
) -> None:
    """Train the Go network on game records, with KataGo as teacher."""
    with command():
        if not find_spec("torch"):
            hint = "install Kosumi's train extra: pip install '.[train]' in a checkout"
            raise error(Code.NOT_INSTALLED, "kosumi", "training needs torch", hint)
        from kosumi.base.threads import cores
        from kosumi.engine.katago import B10, packaged_net
        from kosumi.engine.network.weights import Shape
        from kosumi.learner.go.network.run import TrainingRun

        usual = Shape(*_SHAPES[preset])
        shape = Shape(blocks or usual.blocks, width or usual.width, usual.is_residual)
        run = TrainingRun(work, threads or cores(), progress, tell)
        usual_labels, usual_steps, usual_batch = _SIZES_OF_A_RUN[run.device]
        weights, seconds = out or work / "network.npz", 60 * (minutes or math.inf)
        run.gather(games, hold_out)
        for path in filter(None, (games, teacher)):
            check_access(path)
        check_output(weights)
        labels = labels or usual_labels
        if unlabelled is None:
            unlabelled = labels if run.device == "cpu" else 0
        run.label(labels, unlabelled, lambda: teacher or packaged_net(katago, B10), start, seed)
        run.fit(shape, steps or usual_steps, seconds, batch or usual_batch, start, weights)
        measures = run.validate(weights)
        if json:
            print_json({"weights": str(weights), **measures})
        else:
            print(f"Weights: {weights}")
            for name, value in measures.items():
                print(f"validation {name.replace('_', ' ')}: {value:g}")
