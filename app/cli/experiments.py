"""`examples` and `experiment`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from kosumi.app.cli import store_options
from kosumi.app.cli.console import command, printable, progress
from kosumi.base.codes import Code
from kosumi.base.errors import error


class DomainName(StrEnum):
    cubes = "cubes"
    firm = "firm"
    go = "go"


def examples(
    domain: Annotated[DomainName, typer.Argument(metavar="DOMAIN", help="cubes, firm or go.")],
    out: Annotated[Path, typer.Option("-o", "--out", metavar="DIR", help="A new or empty folder.")],
    count: Annotated[int, typer.Option(min=1, metavar="N")] = 100,
    seed: Annotated[int, typer.Option(metavar="N")] = 0,
    held_out: Annotated[
        bool, typer.Option("--held-out", help="Draw those that this seed keeps from training.")
    ] = False,
    games: Annotated[
        list[Path] | None,
        typer.Option(metavar="PATH", help="For go: records to draw from. Default: random play."),
    ] = None,
) -> None:
    """Write seeded examples of a domain, for `learn`."""
    if games and domain != DomainName.go:
        raise typer.BadParameter("only go draws from games", param_hint="--games")
    with command(compiles=domain == DomainName.go):
        from kosumi.learner.domains import DOMAINS
        from kosumi.learner.experiments.domain import write_example

        if out.exists() and (not out.is_dir() or any(out.iterdir())):
            raise error(
                Code.WOULD_OVERWRITE, out, "this is not an empty folder", "give -o a new one"
            )
        chosen = DOMAINS[domain]
        drawn = chosen.examples(count, seed, held_out=held_out, records=games or ())
        for number, example in enumerate(drawn, 1):
            name = f"{number}-{example.name}" if games else example.name
            write_example(example, out / name)
        goals = ",".join(chosen.goals)
        print(printable(f"Wrote {count} examples. To learn from them:"))
        print(
            printable(f"kosumi learn {chosen.theory} --goal {goals} --examples {out} -o learned.dl")
        )


def experiment(
    plan: Annotated[Path, typer.Argument(metavar="PLAN.toml", help="What to run.", readable=False)],
    out: Annotated[
        Path, typer.Option("-o", "--out", metavar="DIR", help="For the CSV and the report.")
    ] = Path("experiment"),
    jobs: store_options.Jobs = None,
    scheduler: store_options.Scheduler = None,
) -> None:
    """Measure learning curves and ablations on held-out examples. Run it again to resume."""
    with command():
        from kosumi.base.workers import Workers
        from kosumi.learner.domains import DOMAINS
        from kosumi.learner.experiments.plan import read_plan
        from kosumi.learner.experiments.report import summary_lines, write_report
        from kosumi.learner.experiments.runner import Runner

        runner = Runner(read_plan(plan, DOMAINS), out)
        with (
            Workers(scheduler, jobs) as workers,
            progress("Trials", runner.total, runner.finished) as advance,
        ):
            points = runner.run(workers, advance)
        page = write_report(runner.plan, points, out)
        print(printable("\n".join([*summary_lines(points), f"Wrote {page}"])))
