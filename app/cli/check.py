"""`check`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from kosumi.app.cli import options
from kosumi.app.cli.console import command, print_json, printable, tell
from kosumi.app.tools.editing.kinds import RULES, kind_of, sources_in
from kosumi.base.errors import Diagnostic, KosumiError
from kosumi.base.limits import DEFAULT_LIMITS, Limits


class Format(StrEnum):
    text, json, sarif = "text", "json", "sarif"


@options.with_limits
def check(
    paths: Annotated[
        list[Path],
        typer.Argument(
            metavar="PATH...",
            help="Rule files, fuzzy systems, ontologies, or folders.",
            readable=False,
        ),
    ],
    strict: Annotated[
        bool, typer.Option("--strict", help="Hold FML to the letter of its schema.")
    ] = False,
    oracle: Annotated[
        bool, typer.Option("--oracle", help="Run the rules in clingo too, and compare.")
    ] = False,
    fact_dir: options.FactDir = Path(),
    json: options.Json = False,
    format_: Annotated[
        Format, typer.Option("--format", help="SARIF is for code-scanning services.")
    ] = Format.text,
    limits: Limits = DEFAULT_LIMITS,
) -> None:
    """List what is wrong, or looks wrong, in files of any kind. Only errors fail."""
    with command():
        from kosumi.app.tools.editing.diagnosis import check_file, without_parts

        found: list[Diagnostic] = []
        files: list[Path] = []
        for path in dict.fromkeys(paths):
            try:
                files += sources_in(path)
            except KosumiError as problem:
                found += problem.diagnostics
        files = list(dict.fromkeys(files))
        for file in without_parts(files, limits):
            found += (own := check_file(file, limits, strict))
            if oracle and kind_of(file) == RULES and all(one.severity != "error" for one in own):
                found += _second_opinion(file, fact_dir, limits)
        found = list(dict.fromkeys(found))
        _print(found, Format.json if json else format_)
        errors = sum(diagnostic.severity == "error" for diagnostic in found)
        tell(f"{len(files)} checked: {errors} errors, {len(found) - errors} warnings")
        if errors:
            raise typer.Exit(1)


def _print(found: list[Diagnostic], format_: Format) -> None:
    if format_ is Format.sarif:
        from kosumi.app.tools.editing.sarif import sarif_log

        print_json(sarif_log(found))
        return
    for one in found:
        print_json(one.to_json()) if format_ is Format.json else print(printable(str(one)))


def _second_opinion(file: Path, fact_dir: Path, limits: Limits) -> list[Diagnostic]:
    from kosumi.app.tools.oracle import second_opinion

    try:
        differences, rows = second_opinion(file, fact_dir, limits)
    except KosumiError as problem:
        return problem.diagnostics
    if not differences:
        tell(f"{file}: clingo agrees on all {rows:,} rows")
    return differences
