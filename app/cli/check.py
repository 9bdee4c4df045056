"""`check`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from kosumi.app.cli import options
from kosumi.app.cli.console import command, print_json, printable, tell
from kosumi.app.cli.games import each_file
from kosumi.kernel.errors import Diagnostic, KosumiError, Place, error
from kosumi.kernel.limits import DEFAULT_LIMITS, Limits


def check(
    paths: Annotated[
        list[Path],
        typer.Argument(
            metavar="PATH...", help="Rule files, fuzzy systems, or folders.", readable=False
        ),
    ],
    strict: Annotated[
        bool, typer.Option("--strict", help="Hold FML to the letter of its schema.")
    ] = False,
    json: options.Json = False,
    max_file_mb: options.MaxFileMb = DEFAULT_LIMITS.max_file_mb,
    max_nesting: options.MaxNesting = DEFAULT_LIMITS.max_nesting,
) -> None:
    """List what is wrong, or looks wrong, in rules and fuzzy systems. Only errors fail."""
    limits = options.limits(locals())
    with command() as batch:
        from kosumi.kernel.fuzzy.formats.files import SUFFIXES
        from kosumi.kernel.logic.loader import included_files

        files = list(dict.fromkeys(each_file(paths, (".dl", *SUFFIXES), batch)))
        # A part of a ruleset leans on the other parts, so it is checked through what includes it.
        parts: set[Path] = set()
        for file in (file for file in files if file.suffix.lower() == ".dl"):
            if file.resolve() not in parts:
                parts |= included_files(file, limits)
        found = [
            d
            for file in files
            if file.resolve() not in parts
            for d in _diagnose(file, strict, limits, SUFFIXES)
        ]
        for diagnostic in dict.fromkeys(found):
            print_json(diagnostic.to_json()) if json else print(printable(str(diagnostic)))
        errors = sum(diagnostic.severity == "error" for diagnostic in set(found))
        tell(f"{len(files)} checked: {errors} errors, {len(set(found)) - errors} warnings")
        if errors:
            raise typer.Exit(1)


def _diagnose(
    file: Path, strict: bool, limits: Limits, suffixes: Sequence[str]
) -> list[Diagnostic]:
    from kosumi.kernel.fuzzy.checks import check_file
    from kosumi.kernel.logic.loader import load_checked

    try:
        if file.suffix.lower() == ".dl":
            return load_checked(file, limits).warnings
        if file.suffix.lower() not in suffixes and file.exists():
            raise error(
                Place(str(file)),
                "cannot tell what kind of file this is",
                f"its name should end in .dl, {', '.join(suffixes)}",
            )
        return check_file(file, strict, limits)
    except KosumiError as problem:
        return problem.diagnostics
