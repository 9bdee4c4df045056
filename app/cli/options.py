"""Options that several commands share."""

import re
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import wraps
from inspect import Parameter, Signature, signature
from itertools import chain
from pathlib import Path
from typing import Annotated, Any

import typer

from kosumi.app.cli.console import command as running
from kosumi.base.limits import Limits

_Command = Callable[..., None]
Games = Annotated[
    list[Path],
    typer.Argument(
        metavar="GAME...", help="Records (SGF, GIB, NGF), folders or archives.", readable=False
    ),
]
System = Annotated[
    Path, typer.Argument(metavar="SYSTEM.fml", help="FML, FLL, FCL or FIS.", readable=False)
]
FactDir = Annotated[
    Path, typer.Option("-F", "--fact-dir", metavar="DIR", help="Where each R.facts is read.")
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, one object a line.")]
Weights = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE",
        help="A net of KataGo's (.bin.gz, .txt.gz), one from `train`, or `strong`. "
        "Default: KOSUMI_WEIGHTS, or the shipped one.",
    ),
]
Threads = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="Default: one for each core.")
]


def _limit(what: str) -> object:
    return typer.Option(min=0, metavar="N", help=f"Limit: {what}.")


MaxFileMb = Annotated[float, _limit("size of a rule, FML or facts file")]
MaxNesting = Annotated[int, _limit("depth of a rule's terms")]
MaxRecordDepth = Annotated[int, _limit("depth of a record inside records")]
MaxTuples = Annotated[int, _limit("tuples derived in a run")]
MaxSymbolMb = Annotated[float, _limit("total length of a run's symbols")]
MaxSeconds = Annotated[float, _limit("time of a run of the rules")]
MaxRecordMb = Annotated[float, _limit("size of a game record")]
MaxMoves = Annotated[int, _limit("moves in a game")]


def with_flags(**groups: Callable[..., object]) -> Callable[[_Command], _Command]:
    """Gives a command groups of flags, each in place of the argument of its name.

    A group is a function or a dataclass whose parameters are typer's options. The command is
    given what it returns.
    """
    flags = {name: signature(group).parameters for name, group in groups.items()}

    def decorate(command: _Command) -> _Command:
        @wraps(command)
        def run(**arguments: Any) -> None:
            made = {
                name: group(**{flag: arguments.pop(flag) for flag in flags[name]})
                for name, group in groups.items()
            }
            command(**arguments, **made)

        own = [one for one in signature(command).parameters.values() if one.name not in groups]
        every = chain(own, *(group.values() for group in flags.values()))
        parameters = [one.replace(kind=Parameter.KEYWORD_ONLY) for one in every]
        vars(run)["__signature__"] = Signature(parameters)
        run.__annotations__ = {one.name: one.annotation for one in parameters}
        return run

    return decorate


def limit_flags(
    max_file_mb: MaxFileMb = Limits.max_file_mb,
    max_nesting: MaxNesting = Limits.max_nesting,
    max_record_depth: MaxRecordDepth = Limits.max_record_depth,
    max_tuples: MaxTuples = Limits.max_tuples,
    max_symbol_mb: MaxSymbolMb = Limits.max_symbol_mb,
    max_seconds: MaxSeconds = Limits.max_seconds,
) -> Limits:
    return Limits(**locals())


with_limits = with_flags(limits=limit_flags)


def _load_flags(
    include_dirs: Annotated[
        list[Path] | None,
        typer.Option(
            "-I", "--include-dir", metavar="DIR", help="Look for included files here too."
        ),
    ] = None,
    macros: Annotated[
        list[str] | None,
        typer.Option("-M", "--macro", metavar="'A=1 B'", help="Define the preprocessor's macros."),
    ] = None,
    functors: Annotated[
        list[Path] | None,
        typer.Option(
            "--functors", metavar="FILE.py", help="Run it, and bind its functions as functors."
        ),
    ] = None,
) -> AbstractContextManager[None]:
    if not (include_dirs or macros or functors):
        return nullcontext()
    from kosumi.kernel.inspect.text import LoadOptions, functions_in, loading_with

    with running(compiles=False):
        functions = {n: f for path in functors or () for n, f in functions_in(path).items()}
    # A value may have spaces inside quotes, which it keeps.
    words = re.findall(r'(?:"(?:[^"\\]|\\.)*"|\S)+', " ".join(macros or ()))
    return loading_with(LoadOptions(include_dirs or (), words, functions))


def loads_rules(command: _Command) -> _Command:
    """Gives a command `-I`, `-M` and `--functors`. They hold for every program that it loads."""

    @wraps(command)
    def run(loading: AbstractContextManager[None], **arguments: Any) -> None:
        with loading:
            command(**arguments)

    return with_flags(loading=_load_flags)(run)
