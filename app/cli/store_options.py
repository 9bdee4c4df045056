"""Options of the commands that use a game store or a cluster."""

from collections.abc import Mapping
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from kosumi.ontology.games.store.filters import Filter


class Side(StrEnum):
    B = "B"
    W = "W"


def _text(metavar: str, what: str) -> object:
    return typer.Option(metavar=metavar, help=what)


Db = Annotated[Path, typer.Option("--db", metavar="FILE", help="The game store.", readable=False)]
Scheduler = Annotated[str | None, _text("ADDRESS", "Work on this Dask cluster.")]
Jobs = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="Processes. Default: one for each core.")
]
Player = Annotated[list[str] | None, _text("NAME", "Part of a player's name. Twice: both players.")]
Black = Annotated[str | None, _text("NAME", "Part of Black's name.")]
White = Annotated[str | None, _text("NAME", "Part of White's name.")]
Rank = Annotated[
    str | None,
    typer.Option(
        "--rank", metavar="RANK", help="9p, 1d..5d, pro or amateur: of --player, or else of either."
    ),
]
Date = Annotated[str | None, _text("PERIOD", "2016, 2016-03, 1990s, 1900..1949 or 2016..")]
Event = Annotated[str | None, _text("TEXT", "Part of the event's name.")]
Winner = Annotated[Side | None, typer.Option(case_sensitive=False, help="Who won.")]
Size = Annotated[int | None, typer.Option(min=1, max=52, metavar="N", help="The board's size.")]
Ids = Annotated[
    list[int] | None, typer.Option("--id", min=1, max=2**62, metavar="N", help="Only these games.")
]
Moves = Annotated[str | None, _text("POINTS", "The moves so far, as in 'Q16 D4 pass R14'.")]


def game_filter(arguments: Mapping[str, Any]) -> "Filter":
    """From those of a command's arguments that have a filter's names. Refuses a bad one now."""
    from kosumi.ontology.games.store.filters import Filter

    names = ("black", "white", "rank", "date", "event", "winner", "size")
    wanted = Filter(
        players=tuple(arguments.get("player") or ()),
        ids=tuple(arguments.get("ids") or ()),
        **{name: arguments.get(name) for name in names},
    )
    wanted.where()
    return wanted
