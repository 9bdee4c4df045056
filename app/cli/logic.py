"""`run` and `why`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import typer

from kosumi.app.cli import options
from kosumi.app.cli import store_options as by
from kosumi.app.cli.console import command, print_json, printable, tell
from kosumi.base.limits import DEFAULT_PROOF_DEPTH, MAX_PROOF_DEPTH, Limits
from kosumi.base.threads import using_threads
from kosumi.base.writing import write_file
from kosumi.ontology.games.limits import MAX_STORED

if TYPE_CHECKING:
    from kosumi.kernel import Program, Result
    from kosumi.kernel.inspect.runs import RuleCost

_Rules = Annotated[
    Path, typer.Argument(metavar="RULES.dl", help="The rule file, or an ontology.", readable=False)
]
_Db = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Fill the game-record ontology from this game store."),
]

_Jobs = Annotated[
    int | None,
    typer.Option("-j", "--jobs", min=1, metavar="N", help="Threads. Default: one for each core."),
]


class _Source(NamedTuple):
    """The flags that say where a run's facts come from."""

    fact_dir: options.FactDir = Path()
    db: _Db = None
    max_stored: by.MaxStored = MAX_STORED


_with_flags = options.with_flags(source=_Source, games=by.few_filters, limits=options.limit_flags)


def _program(rules: Path, limits: Limits) -> "Program":
    from kosumi.kernel import load

    program = load(rules, limits=limits)
    for warning in program.warnings:
        tell(warning)
    return program


def _result(
    program: "Program", source: _Source, games: by.Chosen, fact: str, profile: bool = False
) -> "Result":
    from kosumi.kernel.inspect.programs import allow_asking, run_with
    from kosumi.kernel.outputs import folder_for

    if any(games.values()) and not source.db:
        raise typer.BadParameter("games can be chosen only from a store", param_hint="--db")
    stored: dict[str, Any] = {}
    if fact:
        allow_asking(program, fact)
    if source.db:
        from kosumi.kernel.inspect.text import parse_atom
        from kosumi.ontology.games.facts import stored_facts
        from kosumi.ontology.games.store.store import Store

        asked, where = [parse_atom(fact, "<fact>")] if fact else [], by.game_filter(games).where()
        with Store(source.db) as store:
            most = source.max_stored
            stored |= stored_facts(program, store.connection, asked, games=where, max_stored=most)
    return run_with(program, folder_for(program, "fact-dir", source.fact_dir), stored, profile)


@options.loads_rules
@_with_flags
def run(
    rules: _Rules,
    output_dir: Annotated[
        Path,
        typer.Option("-D", "--output-dir", metavar="DIR", help="Where each R.csv goes; - prints."),
    ] = Path(),
    profile: Annotated[
        bool, typer.Option("--profile", help="Print each rule's time, tuples and instantiations.")
    ] = False,
    partition: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="Run the cases that this column names in parts."),
    ] = None,
    scheduler: by.Scheduler = None,
    jobs: _Jobs = None,
    *,
    source: _Source,
    games: by.Chosen,
    limits: Limits,
) -> None:
    """Run logic rules on facts files, as Soufflé does."""
    if scheduler and not partition:
        raise typer.BadParameter("it needs --partition COLUMN", param_hint="--scheduler")
    if partition and (profile or source.db):
        raise typer.BadParameter("it cannot go with --profile or --db", param_hint="--partition")
    with command(), using_threads(jobs):
        from kosumi.kernel.outputs import folder_for, for_outputs, skip_absent_inputs, write_outputs

        program = _program(rules, limits)
        program = program if profile else for_outputs(program)
        fact_dir = folder_for(program, "fact-dir", source.fact_dir)
        output_dir = folder_for(program, "output-dir", output_dir)
        skip_absent_inputs(program, fact_dir)
        if partition:
            from kosumi.kernel.partition.parts import run_in_parts

            result = run_in_parts(program, fact_dir, partition, scheduler)
        else:
            result = _result(program, source, games, "", profile)
        write_outputs(result, None if str(output_dir) == "-" else output_dir)
        for warning in result.warnings:
            tell(warning)
        if profile:
            print(printable("\n".join(_profile_lines(result.profile))))


def _profile_lines(costs: "list[RuleCost]") -> Iterator[str]:
    yield f"{'seconds':>9} {'tuples':>12} {'instantiations':>15}  rule"
    for cost in costs:
        rule = f"{cost.file}:{cost.line}  {cost.relation}"
        yield f"{cost.seconds:9.4f} {cost.tuples:12} {cost.instantiations:15}  {rule}"


@options.loads_rules
@_with_flags
def why(
    rules: _Rules,
    fact: Annotated[str, typer.Argument(metavar="FACT", help="Such as 'life(1, _)'.")],
    json: options.Json = False,
    plain: Annotated[
        bool, typer.Option("--plain", help="Give the sentences alone, for the person affected.")
    ] = False,
    depth: Annotated[
        int, typer.Option(min=1, max=MAX_PROOF_DEPTH, metavar="N", help="Levels of proof to print.")
    ] = DEFAULT_PROOF_DEPTH,
    unfold: Annotated[
        bool,
        typer.Option("--unfold", help="Show each learned rule as the rules that it came from."),
    ] = False,
    picture: Annotated[
        Path | None, typer.Option(metavar="FILE.svg", help="Draw the answer too.")
    ] = None,
    jobs: _Jobs = None,
    *,
    source: _Source,
    games: by.Chosen,
    limits: Limits,
) -> None:
    """Prove a fact, or show what it lacks."""
    if picture and picture.suffix.lower() != ".svg":
        raise typer.BadParameter("the file's name must end in .svg", param_hint="--picture")
    if plain and json:
        raise typer.BadParameter("it cannot go with --json", param_hint="--plain")
    with command(), using_threads(jobs):
        result = _result(_program(rules, limits), source, games, fact)
        explanation = result.why(fact)
        if unfold:
            from kosumi.learner.ebl import justification

            explanation = justification.unfold(explanation, rules, result, limits)
        if picture:
            write_file(picture, explanation.to_svg(depth))
        if json:
            print_json(explanation.to_json(depth))
        else:
            print(printable((explanation.to_plain if plain else explanation.to_text)(depth)))
