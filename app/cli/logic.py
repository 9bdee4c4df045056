"""`run` and `why`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kosumi.app.cli import options
from kosumi.app.cli.console import command, print_json, printable, tell
from kosumi.kernel.files import replacing
from kosumi.kernel.limits import DEFAULT_LIMITS, DEFAULT_PROOF_DEPTH, MAX_PROOF_DEPTH, Limits

if TYPE_CHECKING:
    from kosumi.kernel import Result
    from kosumi.kernel.logic.profile import RuleCost

_Rules = Annotated[Path, typer.Argument(metavar="RULES.dl", help="The rule file.", readable=False)]


def _result(rules: Path, fact_dir: Path, limits: Limits, profile: bool = False) -> "Result":
    from kosumi.kernel import load

    program = load(rules, limits=limits)
    for warning in program.warnings:
        tell(warning)
    return program.run(facts_dir=fact_dir, profile=profile)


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
    max_file_mb: options.MaxFileMb = DEFAULT_LIMITS.max_file_mb,
    max_nesting: options.MaxNesting = DEFAULT_LIMITS.max_nesting,
    max_tuples: options.MaxTuples = DEFAULT_LIMITS.max_tuples,
    max_symbol_mb: options.MaxSymbolMb = DEFAULT_LIMITS.max_symbol_mb,
    max_seconds: options.MaxSeconds = DEFAULT_LIMITS.max_seconds,
) -> None:
    """Run logic rules on facts files, as Soufflé does."""
    with command():
        from kosumi.kernel.outputs import write_outputs

        result = _result(rules, fact_dir, options.limits(locals()), profile)
        write_outputs(result, None if str(output_dir) == "-" else output_dir)
        if profile:
            print(printable("\n".join(_profile_lines(result.profile))))


def _profile_lines(costs: "list[RuleCost]") -> Iterator[str]:
    yield f"{'seconds':>9} {'tuples':>12} {'instantiations':>15}  rule"
    for cost in costs:
        rule = f"{cost.file}:{cost.line}  {cost.relation}"
        yield f"{cost.seconds:9.4f} {cost.tuples:12} {cost.instantiations:15}  {rule}"


def why(
    rules: _Rules,
    fact: Annotated[str, typer.Argument(metavar="FACT", help="Such as 'life(1, _)'.")],
    fact_dir: options.FactDir = Path(),
    json: options.Json = False,
    depth: Annotated[
        int, typer.Option(min=1, max=MAX_PROOF_DEPTH, metavar="N", help="Levels of proof to print.")
    ] = DEFAULT_PROOF_DEPTH,
    picture: Annotated[
        Path | None, typer.Option(metavar="FILE.svg", help="Draw the answer too.")
    ] = None,
    max_file_mb: options.MaxFileMb = DEFAULT_LIMITS.max_file_mb,
    max_nesting: options.MaxNesting = DEFAULT_LIMITS.max_nesting,
    max_tuples: options.MaxTuples = DEFAULT_LIMITS.max_tuples,
    max_symbol_mb: options.MaxSymbolMb = DEFAULT_LIMITS.max_symbol_mb,
    max_seconds: options.MaxSeconds = DEFAULT_LIMITS.max_seconds,
) -> None:
    """Prove a fact, or show what it lacks."""
    if picture and picture.suffix.lower() != ".svg":
        raise typer.BadParameter("the file's name must end in .svg", param_hint="--picture")
    with command():
        explanation = _result(rules, fact_dir, options.limits(locals())).why(fact)
        if picture:
            with replacing(picture) as partial:
                partial.write_text(explanation.to_svg(depth), "utf-8")
        if json:
            print_json(explanation.to_json(depth))
        else:
            print(printable(explanation.to_text(depth)))
