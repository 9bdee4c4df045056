"""`learn` and `reorder`."""

import signal
import textwrap
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kosumi.app.cli import experiments, options
from kosumi.app.cli.console import command, print_json, printable, progress, tell, warn
from kosumi.base.codes import Code
from kosumi.base.limits import DEFAULT_LIMITS, Limits
from kosumi.base.writing import check_output, write_file

if TYPE_CHECKING:
    from kosumi.learner.ebl import Learner

_Rules = Annotated[Path, typer.Argument(metavar="RULES.dl", help="The rule file.", readable=False)]
_Out = Annotated[Path, typer.Option("-o", "--out", metavar="OUT.dl", help="The file to write.")]
_Metarules = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="Files to use instead of those in rulesets/learning."),
]
_INTERRUPTED = 130


def register(app: typer.Typer, games: typer.Typer) -> None:
    for one in (learn, reorder, experiments.examples, experiments.experiment):
        app.command()(one)


@options.with_limits
def learn(
    rules: _Rules,
    goal: Annotated[
        list[str], typer.Option(metavar="RELATION", help="What to learn rules for. Repeatable.")
    ],
    examples: Annotated[
        Path, typer.Option(metavar="DIR", help="Each subfolder has one example's facts.")
    ],
    out: _Out,
    alone: Annotated[
        bool, typer.Option("--alone", help="Derive the goal by the learned rules only.")
    ] = False,
    drop_costly: Annotated[
        bool | None,
        typer.Option(
            "--drop-costly/--keep-all",
            help="Drop rules that cost more than they save. Default: unless --alone.",
        ),
    ] = None,
    operational: Annotated[
        list[str] | None,
        typer.Option(metavar="RELATION", help="Stop explanations at this one. Repeatable."),
    ] = None,
    trace: Annotated[bool, typer.Option("--trace", help="Print what each step does.")] = False,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on from the rules that OUT.dl has.")
    ] = False,
    metarules: _Metarules = None,
    json: options.Json = False,
    max_conditions: Annotated[
        int, typer.Option(min=1, metavar="N", help="Limit: conditions in an explanation.")
    ] = 500,
    max_rules: Annotated[
        int, typer.Option(min=1, metavar="N", help="Limit: rules learned.")
    ] = 5000,
    limits: Limits = DEFAULT_LIMITS,
) -> None:
    """Learn rules that reach a theory's conclusions in one step, by explaining examples."""
    if not _names(goal):
        raise typer.BadParameter("name a relation", param_hint="--goal")
    with command() as batch:
        from kosumi.learner.ebl import Learner, Settings, Theory, read_examples, report

        theory = Theory(rules, _names(goal), operational=_names(operational), limits=limits)
        for warning in theory.program.warnings:
            tell(warning)
        settings = Settings(
            alone=alone,
            drop_costly=drop_costly,
            max_conditions=max_conditions,
            max_rules=max_rules,
            metarules=metarules,
        )
        shows = (tell if json else print) if trace else None
        learner = Learner(theory, settings, shows and (lambda *step: shows(_step(*step))))
        given = read_examples(examples)
        if not any(directive.kind == "input" for directive in theory.checked.directives):
            warn(
                Code.LIKELY_SLIP,
                rules,
                "the theory has no .input, so it reads nothing of the examples",
            )
        if resume and out.exists():
            learner.resume(out)
        else:
            check_output(out)
        with _saving_if_interrupted(learner, out):
            good = []
            with progress("Learning", len(given)) as advance:
                for example in given:
                    with batch.item():
                        learner.learn(example)
                        good.append(example)
                    learner.checkpoint(out)
                    advance()
            if not good:
                return batch.finish()
            summary = learner.finish(good)
        learner.save(out)
        for limit in ("max_conditions", "max_rules"):
            if count := learner.tally[f"over {limit}"]:
                warn(
                    Code.PAST_LIMIT,
                    rules,
                    f"{count} facts were left unexplained by --{limit.replace('_', '-')}",
                )
        if json:
            print_json(report.learning_json(learner, summary, out))
        else:
            print(printable(report.learning(learner, summary, out)))


def _names(given: list[str] | None) -> list[str]:
    return [name.strip() for some in given or () for name in some.split(",") if name.strip()]


def _step(name: str, text: str) -> str:
    from kosumi.kernel.inspect.text import format_rules

    if name in ("explain", "generalise", "simplify", "reorder"):
        text = format_rules(text).rstrip()
    return printable(f"{name:<11}{textwrap.indent(text, ' ' * 11).lstrip()}")


@contextmanager
def _saving_if_interrupted(learner: "Learner", out: Path) -> Iterator[None]:
    is_main = threading.current_thread() is threading.main_thread()
    handler = signal.signal(signal.SIGTERM, signal.default_int_handler) if is_main else None
    try:
        yield
    except KeyboardInterrupt:
        if learner.rules:
            learner.save(out)
            tell(f"Interrupted. {out} has the {len(learner.rules)} rules so far; --resume goes on.")
        raise typer.Exit(_INTERRUPTED) from None
    finally:
        if handler is not None:
            signal.signal(signal.SIGTERM, handler)


@options.with_limits
def reorder(
    rules: _Rules,
    out: _Out,
    fact_dir: options.FactDir = Path(),
    metarules: _Metarules = None,
    json: options.Json = False,
    max_steps: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Limit: steps spent counting one order.")
    ] = None,
    limits: Limits = DEFAULT_LIMITS,
) -> None:
    """Order each rule's conditions by metarules, and count instantiations before and after."""
    with command():
        from kosumi.learner import ebl
        from kosumi.learner.ebl import report

        facts = ebl.Example(str(fact_dir), folder=fact_dir)
        done = ebl.reorder(
            rules, facts, out, metarules=metarules, max_steps=max_steps, limits=limits
        )
        write_file(out, done.text)
        if json:
            for rule in done.rules:
                print_json(report.reordering_json(rule, done))
        else:
            print(printable("\n".join(report.reordering(done, out))))
