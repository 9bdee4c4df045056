"""The list of commands."""

import errno
import gc
import io
import os
import sys
from importlib import import_module
from typing import Annotated, Any

import typer

from kosumi.app.cli.console import tell
from kosumi.base.codes import Code
from kosumi.base.errors import error

# Each command's module, and the modules that `register` their own.
_COMMANDS = {
    **{"analyze": "analyze", "predict": "games", "train": "train"},
    **{"run": "logic", "why": "logic", "check": "editing"},
    **{"infer": "infer", "tune": "fuzzy_files", "convert": "fuzzy_files", "induce": "induce"},
}
_REGISTERING = ("life", "play", "serve", "authoring", "editing", "learn", "archive", "ontology")
_ABOUT = "Run logic rules, fuzzy systems and ontologies, judge games of Go with them, and ask why."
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


def _commands(words: list[str]) -> typer.Typer:
    """At least the command that these words name. Importing all takes longer than a small run."""
    app = _group(_ABOUT, completes=True)
    app.callback()(_options)
    is_one = bool(words) and words[0] in _COMMANDS
    is_ontology = words[:1] == ["ontology"] or words[:2] == ["games", "query"]
    for name in words[:1] if is_one else [] if is_ontology else _COMMANDS:
        app.command()(getattr(import_module(f"kosumi.app.cli.{_COMMANDS[name]}"), name))
    if not is_one:
        games = _group("Read game records, and keep them in a store.")
        if not is_ontology:
            games.command()(import_module("kosumi.app.cli.games").info)
        for module in ["ontology"] if is_ontology else _REGISTERING:
            import_module(f"kosumi.app.cli.{module}").register(app, games)
        app.add_typer(games, name="games")
        _keep_only(app, words)
    return app


def __getattr__(name: str) -> typer.Typer:
    if name != "app":
        raise AttributeError(name)
    return _commands([])


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print("kosumi", version("kosumi"))
        raise typer.Exit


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
    # numpy's idle threads would spin for a tenth of a second, on the cores that a run needs.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")
    # Most objects are made by imports and last to the end, so looking for garbage finds little.
    gc.set_threshold(200_000)
    try:
        try:
            _commands(sys.argv[1:])(prog_name="kosumi")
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
