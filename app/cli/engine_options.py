"""The options that choose an engine."""

from collections.abc import Mapping
from dataclasses import fields
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from kosumi.app.go.engines import EngineChoice

TIMEOUT = 60.0


class Name(StrEnum):
    BUILTIN = "builtin"
    MOGO = "mogo"
    KATAGO = "katago"


def a_number(value: float | None) -> float | None:
    """A range check lets NaN through."""
    if value != value:
        raise typer.BadParameter("not a number")
    return value


Engine = Annotated[Name, typer.Option(help="What gives the facts.")]
KataGo = Annotated[str, typer.Option(metavar="PROGRAM", help="KataGo, for --engine katago.")]
KataGoModel = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="KataGo's net. Default: the b6 in conda-forge's package."),
]
KataGoConfig = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Your own analysis configuration for KataGo.")
]
MogoRules = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="A copy of rulesets/mogo, for --engine mogo."),
]
Timeout = Annotated[
    float,
    typer.Option(
        min=0.1,
        max=1e6,
        metavar="SECONDS",
        callback=a_number,
        help="Limit: how long an outside engine may be silent.",
    ),
]
Seed = Annotated[int, typer.Option(min=0, metavar="N", help="For MoGo's random choices.")]


def choice(arguments: Mapping[str, Any]) -> "EngineChoice":
    """The engine, from those of a command's arguments that have its fields' names."""
    from kosumi.app.go.engines import EngineChoice

    names = {field.name for field in fields(EngineChoice)} - {"name", "scheduler"}
    given = {name: arguments[name] for name in names if name in arguments}
    return EngineChoice(str(arguments["engine"]), **given)
