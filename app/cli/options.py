"""Options that several commands share."""

from collections.abc import Callable, Mapping
from dataclasses import fields
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any

import typer

from kosumi.base.limits import Limits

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
MaxTuples = Annotated[int, _limit("tuples derived in a run")]
MaxSymbolMb = Annotated[float, _limit("total length of a run's symbols")]
MaxSeconds = Annotated[float, _limit("time of a run of the rules")]
MaxRecordMb = Annotated[float, _limit("size of a game record")]
MaxMoves = Annotated[int, _limit("moves in a game")]


_LIMITS = {
    "max_file_mb": MaxFileMb,
    "max_nesting": MaxNesting,
    "max_tuples": MaxTuples,
    "max_symbol_mb": MaxSymbolMb,
    "max_seconds": MaxSeconds,
}


def with_limits(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command a flag for each of the kernel's limits, in place of its argument `limits`."""

    @wraps(command)
    def run(**arguments: Any) -> None:
        flags = {name: arguments.pop(name) for name in _LIMITS}
        command(**arguments, limits=Limits(**flags))

    own = [one for one in signature(command).parameters.values() if one.name != "limits"]
    flags = [
        Parameter(name, Parameter.KEYWORD_ONLY, default=getattr(Limits, name), annotation=type_)
        for name, type_ in _LIMITS.items()
    ]
    vars(run)["__signature__"] = Signature([*own, *flags])
    run.__annotations__ = command.__annotations__ | _LIMITS
    return run


def limits(arguments: Mapping[str, Any]) -> Limits:
    """The kernel's limits, from those of a command's arguments that have their names."""
    return Limits(**{f.name: arguments[f.name] for f in fields(Limits) if f.name in arguments})
