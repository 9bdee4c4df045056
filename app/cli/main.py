"""The list of commands."""

import errno
import gc
import io
import os
import sys
from typing import Annotated, Any

import typer

from kosumi.app.cli import (
    analyze,
    archive,
    authoring,
    editing,
    fuzzy_files,
    games,
    infer,
    learn,
    life,
    logic,
    ontology,
    play,
    serve,
    train,
)
from kosumi.app.cli.console import tell
from kosumi.base.codes import Code
from kosumi.base.errors import error

_WRITE_FAILURES = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EBADF, errno.EPIPE)
_SETTINGS = {"help_option_names": ["-h", "--help"], "max_content_width": 100}


def _group(description: str, completes: bool = False) -> typer.Typer:
    return typer.Typer(
        help=description,
        add_completion=completes,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings=_SETTINGS,
    )


app = _group(
    "Run logic rules, fuzzy systems and ontologies, judge games of Go with them, and ask why.",
    completes=True,
)
for command in (
    *(analyze.analyze, games.predict, train.train),
    *(logic.run, logic.why, editing.check),
    *(infer.infer, fuzzy_files.tune, fuzzy_files.convert),
):
    app.command()(command)
games_group = _group("Read game records, and keep them in a store.")
games_group.command()(games.info)
for module in (life, play, serve, authoring, editing, learn, archive, ontology):
    module.register(app, games_group)
app.add_typer(games_group, name="games")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print("kosumi", version("kosumi"))
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def _keep_only(group: typer.Typer, words: list[str]) -> None:
    """typer builds every command before it runs one, which takes longer than a small run does."""

    def name(command: Any) -> str:
        return str(command.name or command.callback.__name__.replace("_", "-"))

    commands = [one for one in group.registered_commands if [name(one)] == words[:1]]
    groups = [one for one in group.registered_groups if [one.name] == words[:1]]
    if commands or groups:
        group.registered_commands, group.registered_groups = commands, groups
    for inner in groups:
        if inner.typer_instance:
            _keep_only(inner.typer_instance, words[1:])


def main() -> None:
    if sys.stdout is None:  # It is closed, and printing must fail instead of doing nothing.
        sys.stdout = os.fdopen(os.open(os.devnull, os.O_RDONLY), "w")
    # Results are UTF-8 on every system, and a symbol's bytes pass through unchanged.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    # Most objects are made by imports and last to the end, so looking for garbage finds little.
    gc.set_threshold(200_000)
    _keep_only(app, sys.argv[1:])
    try:
        try:
            app(prog_name="kosumi")
        finally:
            sys.stdout.flush()
    except OSError as problem:
        if problem.errno not in _WRITE_FAILURES:
            raise
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes on exit.
        if problem.errno != errno.EPIPE:  # A reader such as `head` may leave when it has enough.
            cause = f"cannot write the output: {problem.strerror}"
            tell(error(Code.CANNOT_WRITE, problem.filename or "kosumi", cause))
        sys.exit(1)
    finally:
        gc.freeze()
