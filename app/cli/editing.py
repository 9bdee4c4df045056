"""`fmt`, `doc` and `lsp`."""

import difflib
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from kosumi.app.cli import options
from kosumi.app.cli.console import command, printable, tell, warn
from kosumi.app.tools.editing.kinds import FML, ONTOLOGY, RULES, SUFFIXES, files_under, kind_of
from kosumi.base.codes import Code
from kosumi.base.errors import error
from kosumi.base.files import decode, read_bytes, replacing
from kosumi.base.limits import DEFAULT_LIMITS, Limits

_FORMATTED = (RULES, FML, ONTOLOGY)


def register(app: typer.Typer, games: typer.Typer) -> None:
    for one in (fmt, doc, lsp):
        app.command()(one)


def sources_in(path: Path, kinds: tuple[str, ...]) -> list[Path]:
    """A folder's files of these kinds, or else the path itself."""
    is_folder = os.path.isdir(path)  # noqa: PTH112 - Path.is_dir raises on some bad names.
    if files := list(files_under(path, *kinds)) if is_folder else [path]:
        return files
    wanted = ", ".join(suffix for suffix, kind in SUFFIXES.items() if kind in kinds)
    raise error(
        Code.TOO_LITTLE_DATA, path, "the folder has no files to read", f"those are {wanted}"
    )


def require_known(file: Path, limits: Limits) -> None:
    if kind_of(file) is None:
        if not os.path.exists(file):  # noqa: PTH110
            read_bytes(file, limits)
        hint = f"its name should end in {', '.join(SUFFIXES)}"
        raise error(Code.UNKNOWN_FORMAT, file, "cannot tell what kind of file this is", hint)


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
        from kosumi.app.tools.editing.formatting import Reformat

        if paths == [Path("-")]:
            _format_stream(check or diff)
            return
        changed = unchanged = 0
        files: list[Path] = []
        for path in paths:
            with batch.item():
                files += sources_in(path, _FORMATTED)
        for file in dict.fromkeys(files):
            with batch.item():
                require_known(file, limits)
                if kind_of(file) not in _FORMATTED:
                    read_bytes(file, limits)
                    warn(
                        Code.UNKNOWN_FORMAT,
                        file,
                        "left as it is: only rules, FML and ontologies are formatted",
                    )
                    continue
                reformat = Reformat.of(file, limits)
                if reformat.new == reformat.old:
                    unchanged += 1
                    continue
                if not (check or diff):
                    reformat.save()
                print(
                    printable(_difference(file, reformat.old, reformat.new) if diff else str(file))
                )
                changed += 1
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
        from kosumi.app.tools.editing.manual import manual

        files = [file for path in paths for file in sources_in(path, tuple(SUFFIXES.values()))]
        for file in files:
            require_known(file, limits)
        first = paths[0].resolve()
        name = first.name if first.is_dir() else first.stem
        title = (first.parent.name if name == "main" else name) or "rules"
        out = out or Path(f"{title}.html")
        out = out / "index.html" if os.path.isdir(out) or not out.suffix else out  # noqa: PTH112
        if kind_of(out):
            raise error(Code.UNKNOWN_FORMAT, out, "this is no name for a page", "end it in .html")
        page = manual(files, title, limits)
        with replacing(out) as partial:
            partial.write_text(page, "utf-8", "replace")
        print(printable(str(out)))


def lsp(
    stdio: Annotated[bool, typer.Option("--stdio", hidden=True)] = True,  # Some editors add it.
    max_file_mb: options.MaxFileMb = DEFAULT_LIMITS.max_file_mb,
    max_nesting: options.MaxNesting = DEFAULT_LIMITS.max_nesting,
    max_seconds: options.MaxSeconds = 60,
) -> None:
    """Serve an editor by the Language Server Protocol, on standard input and output."""
    limits = options.limits(locals())
    from kosumi.app.tools.editing.server import Server

    Server(limits).start_io()


def _format_stream(only_checks: bool) -> None:
    from kosumi.app.tools.editing.formatting import formatted

    old = decode(sys.stdin.buffer.read())
    new = formatted(old, Path("stdin.fml" if old.lstrip().startswith("<") else "stdin.dl"))
    if not only_checks:
        sys.stdout.write(new)
    elif new != old:
        raise typer.Exit(1)


def _difference(file: Path, old: str, new: str) -> str:
    sides = (text.replace("\r\n", "\n").expandtabs(4).split("\n") for text in (old, new))
    return "\n".join(
        difflib.unified_diff(next(sides), next(sides), str(file), str(file), lineterm="")
    )
