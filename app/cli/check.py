"""`check`."""

import _thread
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from kosumi.app.cli import options
from kosumi.app.cli.console import command, print_json, printable, tell
from kosumi.app.tools.editing.kinds import RULES, kind_of, sources_in
from kosumi.base.codes import Code
from kosumi.base.errors import Diagnostic, KosumiError, error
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
        bool, typer.Option("--oracle", help="Run positive rules in pyDatalog too, and compare.")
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
                try:
                    found += _second_opinion(file, fact_dir, limits)
                except KosumiError as problem:
                    found += problem.diagnostics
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
    from kosumi.app.tools.oracle import SecondOpinion, differences
    from kosumi.kernel import load
    from kosumi.kernel.inspect.programs import checked_of, given_rows, on_demand

    program = load(file, limits=limits)
    oracle = SecondOpinion(checked_of(program), str(file))
    for relation, given in given_rows(program, {}, fact_dir).items():
        oracle.give(relation, given)
    result, lazy = program.run(facts_dir=fact_dir), on_demand(program)
    # A relation that is derived only as far as it is asked for may be too large to list.
    relations = [r for r in map(checked_of(program).relations.__getitem__, result) if r not in lazy]
    rows = {relation: set(result[relation.name]) for relation in relations}
    with _at_most(limits.max_seconds, file):
        found = [d for r in relations for d in differences(r, rows[r], oracle.rows(r))]
    if not found:
        tell(f"{file}: pyDatalog agrees on all {sum(map(len, rows.values())):,} rows")
    return found


@contextmanager
def _at_most(seconds: float, file: Path) -> Iterator[None]:
    """pyDatalog has no time limit of its own, so it is stopped as Ctrl-C would stop it."""
    end = time.monotonic() + seconds
    timer = threading.Timer(min(seconds, threading.TIMEOUT_MAX), _thread.interrupt_main)
    # A background job ignores Ctrl-C, and would ignore the timer with it.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        timer.start()
        yield
    except KeyboardInterrupt:
        if time.monotonic() < end:
            raise
        hint = "give it fewer facts, or raise the limit with --max-seconds"
        raise error(
            Code.PAST_LIMIT, file, f"pyDatalog took more than {seconds:g} s", hint
        ) from None
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, previous)
