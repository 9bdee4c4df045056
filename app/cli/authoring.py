"""`init`, `test`, `diff` and `repl`."""

import sys
import time
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kosumi.app.cli import options
from kosumi.app.cli.console import Batch, command, print_json, printable, tell, warn
from kosumi.base.limits import DEFAULT_LIMITS, MAX_PROOF_DEPTH, Limits
from kosumi.base.wording import counted

if TYPE_CHECKING:
    from kosumi.app.tools.authoring.suite import Suite

_Depth = Annotated[
    int, typer.Option(min=1, max=MAX_PROOF_DEPTH, metavar="N", help="Levels of proof to print.")
]


def register(app: typer.Typer, games: typer.Typer) -> None:
    app.command()(init)
    app.command("test")(run_tests)
    app.command()(diff)
    app.command()(repl)


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="It is made if need be.")],
    ruleset: Annotated[
        str, typer.Option("--from", metavar="NAME", help="The shipped ruleset to copy, such as go.")
    ] = "loans",
) -> None:
    """Start a project with rules, a fuzzy system, an ontology and tests, or copy a ruleset."""
    with command(compiles=False):
        import shlex

        from kosumi.app.tools.authoring.projects import start

        print(printable("\n".join(map(str, start(folder, ruleset)))), flush=True)
        tell(f"Next: kosumi test {shlex.quote(str(folder))}")


@options.loads_rules
@options.with_limits
def run_tests(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="PATH...", help="Tests, or folders of them. Default: here.", readable=False
        ),
    ] = None,
    match: Annotated[
        str, typer.Option("-k", "--match", metavar="TEXT", help="Only tests with it in their name.")
    ] = "",
    verbose: Annotated[bool, typer.Option("-v", "--verbose", help="List passes too.")] = False,
    coverage: Annotated[
        bool, typer.Option("--coverage", help="List the rules that no test made fire.")
    ] = False,
    min_coverage: Annotated[
        float, typer.Option(min=0, max=100, metavar="PERCENT", help="Fail below it, for each kind.")
    ] = 0,
    junit: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the outcomes as JUnit XML.")
    ] = None,
    watch: Annotated[
        bool, typer.Option("--watch", help="Run again whenever a file changes, until Ctrl-C.")
    ] = False,
    depth: _Depth = 4,
    json: options.Json = False,
    limits: Limits = DEFAULT_LIMITS,
) -> None:
    """Run the tests in NAME.test.dl and SYSTEM.test.csv files, and say why one fails."""

    def run_once(suite: "Suite") -> bool:
        return _report_tests(suite, verbose, coverage, min_coverage, junit, json)

    with command():
        from kosumi.app.tools.authoring.suite import Suite

        if not watch:
            raise typer.Exit(0 if run_once(Suite(paths or [Path()], limits, depth, match)) else 1)
        with suppress(KeyboardInterrupt):
            while True:
                suite = Suite(paths or [Path()], limits, depth, match)
                with Batch().item():
                    run_once(suite)
                tell(f"{time.strftime('%X')} Watching for changes. Ctrl-C stops.")
                suite.wait_for_a_change()


def _report_tests(
    suite: "Suite", verbose: bool, by_rule: bool, least: float, junit: Path | None, json: bool
) -> bool:
    from kosumi.app.tools.authoring.coverage import share
    from kosumi.app.tools.authoring.outcomes import PASSED, tally, write_junit

    outcomes = []
    for outcome in suite.run():
        outcomes.append(outcome)
        if json:
            print_json(outcome.to_json())
        elif verbose or outcome.status != PASSED:
            print(printable(str(outcome)), flush=True)
    counts, totals = tally(outcomes), suite.coverage.totals()
    if json:
        print_json({**counts, "coverage": suite.coverage.to_json()})
    else:
        lines = [*suite.coverage.lines()] if by_rule else []
        said = (f"{n} {w.removesuffix('s' * (n == 1))}" for w, n in counts.items() if n)
        lines.append(", ".join(said) or "no tests")
        lines += [f"{kind} rules that fired: {share(*both)}" for kind, both in totals.items()]
        print(printable("\n".join(lines)), flush=True)
    if junit:
        write_junit(outcomes, junit)
    short = [kind for kind, (some, whole) in totals.items() if 100 * some < least * whole]
    if short:
        tell(f"kosumi: error: coverage of {' and '.join(short)} rules is below {least:g}%")
    if not outcomes:
        tell("kosumi: error: no test has that in its name")
    return 0 < counts["passed"] == len(outcomes) and not short


def _version(name: str) -> object:
    what = "Rules, their folder or a shipped ruleset's name; a fuzzy system; or an ontology."
    return typer.Argument(metavar=name, help=what, readable=False)


@options.loads_rules
@options.with_limits
def diff(
    old: Annotated[Path, _version("OLD")],
    new: Annotated[Path, _version("NEW")],
    data: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[DATA...]", help="Facts folders, or CSV files.", readable=False),
    ] = None,
    fact_dir: Annotated[
        Path | None, typer.Option("-F", "--fact-dir", metavar="DIR", help="A facts folder.")
    ] = None,
    db: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Use this store's analysed games.")
    ] = None,
    relation: Annotated[
        list[str] | None,
        typer.Option("-r", "--relation", metavar="NAME", help="Compare it, not the outputs."),
    ] = None,
    show: Annotated[
        int, typer.Option(min=0, metavar="N", help="Changes to list of each relation; 0 is all.")
    ] = 10,
    tolerance: Annotated[
        float, typer.Option(min=0, metavar="X", help="Floats this close count as equal.")
    ] = 1e-9,
    check: Annotated[bool, typer.Option("--check", help="Fail if a conclusion changes.")] = False,
    json: options.Json = False,
    limits: Limits = DEFAULT_LIMITS,
) -> None:
    """Show which conclusions an edit changes, and which rule, fuzzy set or axiom did it.

    OLD may also be a git revision, such as HEAD, which stands for NEW as it was then.
    Two fuzzy systems with no data are searched for the inputs where they differ most.
    """
    with command():
        from kosumi.app.tools.authoring.changes import counts_by_kind, grouped
        from kosumi.app.tools.authoring.versions import DiffRequest, compare

        sources = [*(data or ()), *filter(None, [fact_dir])]
        places = min(show or 10, 10)
        request = DiffRequest(old, new, sources, relation or (), tolerance, places, limits)
        if db:
            from kosumi.app.go.stored_diff import compare_games

            on_games = partial(compare_games, db, request.relations, tolerance, warn)
            request = replace(request, on_stored_runs=on_games)
        edits, changes = compare(request)
        for group in grouped(edits, changes):
            if json:
                print_json(group.to_json())
            else:
                print(printable("\n".join(group.lines(show or None))), flush=True)
        tell(f"{counted(len(edits), 'edit')}: {counts_by_kind(changes) or 'no change'}")
        if check and changes:
            raise typer.Exit(1)


@options.loads_rules
@options.with_limits
def repl(
    rules: Annotated[
        Path | None,
        typer.Argument(metavar="[RULES.dl]", help="The rules to start from.", readable=False),
    ] = None,
    fact_dir: Annotated[
        Path | None,
        typer.Option("-F", "--fact-dir", metavar="DIR", help="Where each R.facts is read."),
    ] = None,
    depth: _Depth = 6,
    limits: Limits = DEFAULT_LIMITS,
) -> None:
    """Add facts and rules, query them and ask why, one line at a time."""
    with command() as batch:
        from kosumi.app.tools.authoring.projects import main_file
        from kosumi.app.tools.authoring.prompt import piped_entries, typed_entries
        from kosumi.app.tools.authoring.shell import Shell

        shell = Shell(rules and main_file(rules), fact_dir, limits, depth)
        is_typed = sys.stdin.isatty()
        if is_typed:
            tell("Type a fact, a rule or a query. `help` says more, and Ctrl-D leaves.")
        for entry in typed_entries(shell) if is_typed else piped_entries(sys.stdin):
            try:
                # A slip at the keyboard is put right there. In a script it fails the command.
                with (Batch() if is_typed else batch).item():
                    for line in shell.answer(entry):
                        print(printable(line), flush=True)
            except KeyboardInterrupt:
                if not is_typed:
                    raise
                tell("Stopped.")
