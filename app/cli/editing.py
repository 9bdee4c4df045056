"""`fmt`, `doc` and `lsp`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from kosumi.app.cli import options
from kosumi.app.cli.console import command, printable, tell, warn
from kosumi.app.tools.editing.kinds import kind_of, sources_in
from kosumi.base.codes import Code
from kosumi.base.files import read_bytes
from kosumi.base.limits import DEFAULT_LIMITS


def register(app: typer.Typer, games: typer.Typer) -> None:
    for one in (fmt, doc, lsp):
        app.command()(one)


def fmt(
    paths: Annotated[
        list[Path],
        typer.Argument(
            metavar="PATH...",
            help="Rule files, FML, ontologies, or folders; - to filter standard input.",
            readable=False,
        ),
    ],
    check: Annotated[
        bool, typer.Option("--check", help="Change nothing, and fail if a file would change.")
    ] = False,
    diff: Annotated[bool, typer.Option("--diff", help="As --check, and show the changes.")] = False,
    max_file_mb: options.MaxFileMb = DEFAULT_LIMITS.max_file_mb,
) -> None:
    """Lay rules, FML and ontologies out in the one style, and list the files that change."""
    limits = options.limits(locals())
    with command(compiles=False) as batch:
        from kosumi.app.tools.editing.formatting import FORMATTED, Reformat

        if paths == [Path("-")]:
            reformat = Reformat.of_stream(sys.stdin.buffer.read())
            if not (check or diff):
                sys.stdout.buffer.write(reformat.data)
            raise typer.Exit(int(reformat.changes and (check or diff)))
        changed = unchanged = 0
        files: list[Path] = []
        for path in paths:
            with batch.item():
                files += sources_in(path, FORMATTED)
        for file in dict.fromkeys(files):
            with batch.item():
                data = read_bytes(file, limits)
                if kind_of(file) not in FORMATTED:
                    cause = "left as it is: only rules, FML and ontologies are formatted"
                    warn(Code.UNKNOWN_FORMAT, file, cause)
                elif (reformat := Reformat.of(data, file)).changes:
                    if not (check or diff):
                        reformat.save()
                    print(printable(reformat.difference() if diff else str(file)))
                    changed += 1
                else:
                    unchanged += 1
        verb = "would be reformatted" if check or diff else "reformatted"
        tell(f"{changed} {verb}, {unchanged} already formatted")
        if changed and (check or diff):
            raise typer.Exit(1)


def doc(
    paths: Annotated[
        list[Path],
        typer.Argument(
            metavar="PATH...",
            help="A ruleset's folder, or rule files, fuzzy systems and ontologies.",
            readable=False,
        ),
    ],
    out: Annotated[
        Path | None,
        typer.Option(
            "-o", "--out", metavar="FILE", help="Default: the first path's name, as HTML."
        ),
    ] = None,
    max_file_mb: options.MaxFileMb = DEFAULT_LIMITS.max_file_mb,
    max_nesting: options.MaxNesting = DEFAULT_LIMITS.max_nesting,
) -> None:
    """Write a ruleset as one page: its dependency graph, rules, fuzzy sets and ontologies."""
    limits = options.limits(locals())
    with command():
        from kosumi.app.tools.editing.manual import write_manual

        print(printable(str(write_manual(paths, out, limits))))


def lsp(
    stdio: Annotated[bool, typer.Option("--stdio", hidden=True)] = True,  # Some editors add it.
    max_file_mb: options.MaxFileMb = DEFAULT_LIMITS.max_file_mb,
    max_nesting: options.MaxNesting = DEFAULT_LIMITS.max_nesting,
    max_seconds: options.MaxSeconds = 60,
) -> None:
    """Serve an editor by the Language Server Protocol, on standard input and output."""
    limits = options.limits(locals())
    from kosumi.app.tools.editing.server import serve

    raise typer.Exit(0 if serve(limits) else 1)
