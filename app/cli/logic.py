"""`run` and `why`."""

import sys
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kosumi.app.cli import options
from kosumi.app.cli.console import command, print_json, printable, tell
from kosumi.kernel.files import replacing
from kosumi.kernel.limits import DEFAULT_LIMITS, DEFAULT_PROOF_DEPTH, MAX_PROOF_DEPTH, Limits

if TYPE_CHECKING:
    from kosumi.kernel import Result

_Rules = Annotated[Path, typer.Argument(metavar="RULES.dl", help="The rule file.", readable=False)]
_FactDir = Annotated[
    Path, typer.Option("-F", "--fact-dir", metavar="DIR", help="Where each R.facts is read.")
]


def _result(rules: Path, fact_dir: Path, limits: Limits) -> "Result":
    from kosumi.kernel import load

    program = load(rules, limits=limits)
    for warning in program.warnings:
        tell(warning)
    return program.run(facts_dir=fact_dir)


def run(
    rules: _Rules,
    fact_dir: _FactDir = Path(),
    output_dir: Annotated[
        Path,
        typer.Option("-D", "--output-dir", metavar="DIR", help="Where each R.csv goes; - prints."),
    ] = Path(),
    max_file_mb: options.MaxFileMb = DEFAULT_LIMITS.max_file_mb,
    max_nesting: options.MaxNesting = DEFAULT_LIMITS.max_nesting,
    max_tuples: options.MaxTuples = DEFAULT_LIMITS.max_tuples,
    max_symbol_mb: options.MaxSymbolMb = DEFAULT_LIMITS.max_symbol_mb,
    max_seconds: options.MaxSeconds = DEFAULT_LIMITS.max_seconds,
) -> None:
    """Run logic rules on facts files, as Soufflé does."""
    with command():
        limits = options.limits(locals())
        _write_outputs(_result(rules, fact_dir, limits), output_dir)


def _write_outputs(result: "Result", folder: Path) -> None:
    from kosumi.kernel.logic.facts_files import path_of, write_facts

    program = result._checked
    with ExitStack() as finished:  # No file is replaced until all have been written.
        written = set()
        for directive in program.directives:
            relation = program.relations[directive.relation]
            rows = result._rows(relation.name)
            path = None if str(folder) == "-" else path_of(directive, folder)
            if directive.kind == "printsize":
                print(f"{relation.name}\t{sum(1 for _ in rows)}")
            elif directive.kind == "output" and path is None:
                print(f"---------------\n{relation.name}\n===============")
                write_facts(directive, relation, rows, sys.stdout)
                print("===============")
            elif directive.kind == "output" and path and path not in written:
                written.add(path)
                partial = finished.enter_context(replacing(path))
                with partial.open(
                    "w", encoding="utf-8", errors="surrogateescape", newline=""
                ) as file:
                    write_facts(directive, relation, rows, file)


def why(
    rules: _Rules,
    fact: Annotated[str, typer.Argument(metavar="FACT", help="Such as 'life(1, _)'.")],
    fact_dir: _FactDir = Path(),
    json: options.Json = False,
    depth: Annotated[
        int, typer.Option(min=1, max=MAX_PROOF_DEPTH, metavar="N", help="Levels of proof to print.")
    ] = DEFAULT_PROOF_DEPTH,
    max_file_mb: options.MaxFileMb = DEFAULT_LIMITS.max_file_mb,
    max_nesting: options.MaxNesting = DEFAULT_LIMITS.max_nesting,
    max_tuples: options.MaxTuples = DEFAULT_LIMITS.max_tuples,
    max_symbol_mb: options.MaxSymbolMb = DEFAULT_LIMITS.max_symbol_mb,
    max_seconds: options.MaxSeconds = DEFAULT_LIMITS.max_seconds,
) -> None:
    """Prove a fact, or show what it lacks."""
    with command():
        explanation = _result(rules, fact_dir, options.limits(locals())).why(fact)
        if json:
            print_json(explanation.to_json(depth))
        else:
            print(printable(explanation.to_text(depth)))
