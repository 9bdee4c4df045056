"""`run` and `why`."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from kosumi.app.cli import options
from kosumi.app.cli import store_options as by
from kosumi.app.cli.console import command, print_json, printable, tell
from kosumi.app.cli.ontology import MaxStored
from kosumi.base.limits import DEFAULT_LIMITS, DEFAULT_PROOF_DEPTH, MAX_PROOF_DEPTH, Limits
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


def _result(arguments: Mapping[str, Any], fact: str = "") -> "Result":
    from kosumi.kernel import load
    from kosumi.kernel.inspect.constraints import allow_asking
    from kosumi.kernel.inspect.programs import run_with

    program = load(arguments["rules"], limits=arguments["limits"])
    for warning in program.warnings:
        tell(warning)
    if fact:
        allow_asking(program, fact)
    stored = _stored(program, arguments, fact)
    return run_with(program, arguments["fact_dir"], stored, arguments.get("profile", False))


def _stored(program: "Program", arguments: Mapping[str, Any], fact: str) -> Mapping[str, Any]:
    if not arguments["db"]:
        if any(arguments[name] for name in ("player", "date", "event", "ids")):
            raise typer.BadParameter("games can be chosen only from a store", param_hint="--db")
        return {}
    from kosumi.kernel.inspect.text import parse_atom
    from kosumi.ontology.games.facts import stored_facts
    from kosumi.ontology.games.store.store import Store

    asked = [parse_atom(fact, "<fact>")] if fact else []
    games, most = by.game_filter(arguments).where(), arguments["max_stored"]
    with Store(arguments["db"]) as store:
        return stored_facts(program, store.connection, asked, games=games, max_stored=most)


@options.with_limits
def run(
    rules: _Rules,
    fact_dir: options.FactDir = Path(),
    output_dir: Annotated[
        Path,
        typer.Option("-D", "--output-dir", metavar="DIR", help="Where each R.csv goes; - prints."),
    ] = Path(),
    profile: Annotated[
        bool, typer.Option("--profile", help="Print each rule's time, tuples and instantiations.")
    ] = False,
    db: _Db = None,
    player: by.Player = None,
    date: by.Date = None,
    event: by.Event = None,
    ids: by.Ids = None,
    max_stored: MaxStored = MAX_STORED,
    limits: Limits = DEFAULT_LIMITS,
) -> None:
    """Run logic rules on facts files, as Soufflé does."""
    with command():
        from kosumi.kernel.tables.outputs import write_outputs

        result = _result(locals())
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


@options.with_limits
def why(
    rules: _Rules,
    fact: Annotated[str, typer.Argument(metavar="FACT", help="Such as 'life(1, _)'.")],
    fact_dir: options.FactDir = Path(),
    json: options.Json = False,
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
    db: _Db = None,
    player: by.Player = None,
    date: by.Date = None,
    event: by.Event = None,
    ids: by.Ids = None,
    max_stored: MaxStored = MAX_STORED,
    limits: Limits = DEFAULT_LIMITS,
) -> None:
    """Prove a fact, or show what it lacks."""
    if picture and picture.suffix.lower() != ".svg":
        raise typer.BadParameter("the file's name must end in .svg", param_hint="--picture")
    with command():
        result = _result(locals(), fact)
        explanation = result.why(fact)
        if unfold:
            from kosumi.learner.ebl import justification

            explanation = justification.unfold(explanation, rules, result, limits)
        if picture:
            write_file(picture, explanation.to_svg(depth))
        if json:
            print_json(explanation.to_json(depth))
        else:
            print(printable(explanation.to_text(depth)))
