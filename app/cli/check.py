"""`check`."""

import _thread
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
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
    oracle: Annotated[
        bool, typer.Option("--oracle", help="Run positive rules in pyDatalog too, and compare.")
    ] = False,
    fact_dir: options.FactDir = Path(),
    json: options.Json = False,
    max_file_mb: options.MaxFileMb = DEFAULT_LIMITS.max_file_mb,
    max_nesting: options.MaxNesting = DEFAULT_LIMITS.max_nesting,
    max_tuples: options.MaxTuples = DEFAULT_LIMITS.max_tuples,
    max_symbol_mb: options.MaxSymbolMb = DEFAULT_LIMITS.max_symbol_mb,
    max_seconds: options.MaxSeconds = DEFAULT_LIMITS.max_seconds,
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
            for d in _diagnose(file, strict, fact_dir if oracle else None, limits, SUFFIXES)
        ]
        for diagnostic in dict.fromkeys(found):
            print_json(diagnostic.to_json()) if json else print(printable(str(diagnostic)))
        errors = sum(diagnostic.severity == "error" for diagnostic in set(found))
        tell(f"{len(files)} checked: {errors} errors, {len(set(found)) - errors} warnings")
        if errors:
            raise typer.Exit(1)


def _diagnose(
    file: Path, strict: bool, oracle_facts: Path | None, limits: Limits, suffixes: Sequence[str]
) -> list[Diagnostic]:
    from kosumi.kernel.fuzzy.checks import check_file
    from kosumi.kernel.logic.loader import load_checked

    try:
        if file.suffix.lower() == ".dl":
            warnings = load_checked(file, limits).warnings
            return warnings + (_second_opinion(file, oracle_facts, limits) if oracle_facts else [])
        if file.suffix.lower() not in suffixes and file.exists():
            raise error(
                Place(str(file)),
                "cannot tell what kind of file this is",
                f"its name should end in .dl, {', '.join(suffixes)}",
            )
        return check_file(file, strict, limits)
    except KosumiError as problem:
        return problem.diagnostics


def _second_opinion(file: Path, fact_dir: Path, limits: Limits) -> list[Diagnostic]:
    from kosumi.kernel import load
    from kosumi.kernel.logic.oracle import SecondOpinion, differences

    program = load(file, limits=limits)
    oracle = SecondOpinion(program._checked, str(file))
    values, given = program._inputs.initial({}, fact_dir)
    for relation, words in given.items():
        oracle.give(relation, values.decode(relation.types, words))
    result = program._run(values, given)
    # A relation that is derived only as far as it is asked for may be too large to list.
    relations = [r for r in map(result._relation, result) if r not in program._plans.demands.lazy]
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
    try:
        timer.start()
        yield
    except KeyboardInterrupt:
        if time.monotonic() < end:
            raise
        hint = "give it fewer facts, or raise the limit with --max-seconds"
        raise error(Place(str(file)), f"pyDatalog took more than {seconds:g} s", hint) from None
    finally:
        timer.cancel()
