"""`induce`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from kosumi.app.cli import options
from kosumi.app.cli.console import command, print_json, printable, tell
from kosumi.app.cli.learn import INTERRUPTED, ending_as_interrupt
from kosumi.base.limits import Limits


class GoalKind(StrEnum):
    CLASS = "class"
    NUMBER = "number"


@options.loads_rules
def induce(
    source: Annotated[
        Path,
        typer.Argument(
            metavar="RULES.dl|DATA.csv", help="The background, or a table.", readable=False
        ),
    ],
    goal: Annotated[str, typer.Option(metavar="NAME", help="The relation or column to learn.")],
    out: Annotated[
        Path, typer.Option("-o", "--out", metavar="OUT.dl|OUT.fml", help="The file to write.")
    ],
    fact_dir: Annotated[
        Path,
        typer.Option(
            "-F", "--fact-dir", metavar="DIR", help="Has the facts, GOAL.facts and GOAL.not.facts."
        ),
    ] = Path(),
    ignore: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A relation or column not to use. Repeatable."),
    ] = None,
    held_out: Annotated[
        float | None,
        typer.Option(
            min=0, max=0.9, metavar="SHARE", help="Of the rows, to measure on. Default: 0.2."
        ),
    ] = None,
    seed: Annotated[int, typer.Option(min=0, metavar="N", help="Chooses the held-out rows.")] = 0,
    max_seconds: Annotated[
        float, typer.Option(min=0, metavar="N", help="Then the best so far is the result.")
    ] = 60,
    max_rules: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Of a fuzzy system. Default: 20.")
    ] = None,
    terms: Annotated[
        int | None, typer.Option(min=2, max=7, metavar="N", help="Of each fuzzy input.")
    ] = None,
    kind: Annotated[
        GoalKind | None, typer.Option("--as", help="What a table's goal is. Default: as it looks.")
    ] = None,
    show: Annotated[
        int, typer.Option(min=0, metavar="N", help="Rows to list of each kind; 0 is all.")
    ] = 3,
    json: options.Json = False,
    max_file_mb: options.MaxFileMb = Limits.max_file_mb,
    max_tuples: options.MaxTuples = Limits.max_tuples,
) -> None:
    """Learn or repair logic rules from labelled rows, or learn a fuzzy system from a table."""
    limits = Limits(max_file_mb=max_file_mb, max_tuples=max_tuples)
    is_logic = ".dl" in (source.suffix.lower(), out.suffix.lower())
    of_tables = {"max_rules": max_rules, "terms": terms, "kind": kind}
    of_tables = {name: value for name, value in of_tables.items() if value}
    if is_logic and of_tables:
        raise typer.BadParameter("--max-rules, --terms and --as are for learning from a table")
    if is_logic and {source.suffix.lower(), out.suffix.lower()} & {".csv", ".xlsx", ".fml"}:
        raise typer.BadParameter("RULES.dl gives OUT.dl, and a table gives OUT.fml")
    shared: dict[str, Any] = {"ignore": ignore or (), "held_out": held_out, "seed": seed}
    shared |= {"max_seconds": max_seconds, "out": out, "limits": limits, **of_tables}
    with command(), ending_as_interrupt():
        found: Any
        if is_logic:
            from kosumi.learner.induction import induce, report

            found = induce(source, goal, facts_dir=fact_dir, **shared)
        else:
            from kosumi.learner.fuzzy import induce_fuzzy, report  # type: ignore[no-redef]

            found = induce_fuzzy(source, goal, **shared)
        for warning in found.warnings:
            tell(warning)
        if json:
            print_json({"file": str(out), **report.as_json(found)})
        else:
            is_repair = is_logic and found.before
            changes = _repair(source, out, goal, fact_dir, show, limits) if is_repair else []
            print(printable("\n".join([*changes, *report.lines(found, show), f"Wrote {out}"])))
    if found.stopped == "interrupt":
        raise typer.Exit(INTERRUPTED)


def _repair(old: Path, new: Path, goal: str, folder: Path, show: int, limits: Limits) -> list[str]:
    """As `diff` prints it, but for the `.input` of the labels, which goes."""
    from dataclasses import replace

    from kosumi.app.tools.authoring.changes import grouped
    from kosumi.app.tools.authoring.diff import Comparison
    from kosumi.app.tools.authoring.edits import RULE
    from kosumi.kernel import load

    comparison = Comparison(load(old, limits=limits), load(new, limits=limits), [goal])
    edits = frozenset(edit for edit in comparison.edits if edit.kind == RULE)
    changes = comparison.of_facts({goal: []}, facts_dir=folder)
    groups = grouped(edits, [replace(one, causes=one.causes & edits) for one in changes])
    lines = [line for group in groups for line in group.lines(show or None)]
    return [*(lines or ["No change to the rules fits the labels better."]), ""]
