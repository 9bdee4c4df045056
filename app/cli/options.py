"""Options that several commands share."""

from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any

import typer

from kosumi.kernel.limits import Limits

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
    typer.Option(metavar="FILE", help="A network from `train`, instead of the default."),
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


def limits(arguments: Mapping[str, Any]) -> Limits:
    """The kernel's limits, from those of a command's arguments that have their names."""
    return Limits(**{f.name: arguments[f.name] for f in fields(Limits) if f.name in arguments})
