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
Rank = Annotated[
    str | None,
    typer.Option(
        "--rank", metavar="RANK", help="9p, 1d..5d, pro or amateur: of --player, or else of either."
    ),
]
Date = Annotated[str | None, _text("PERIOD", "2016, 2016-03, 1990s, 1900..1949 or 2016..")]
Event = Annotated[str | None, _text("TEXT", "Part of the event's name.")]
Size = Annotated[int | None, typer.Option(min=1, max=52, metavar="N", help="The board's size.")]
Ids = Annotated[
    list[int] | None, typer.Option("--id", min=1, max=2**62, metavar="N", help="Only these games.")
]
MaxStored = Annotated[
    int, typer.Option(min=0, metavar="N", help="Limit: facts read from the store, and answers.")
]
Moves = Annotated[str | None, _text("POINTS", "The moves so far, as in 'Q16 D4 pass R14'.")]
Chosen = Mapping[str, Any]  # What a group of the flags below was given.


def few_filters(
    player: Player = None, date: Date = None, event: Event = None, ids: Ids = None
) -> Chosen:
    return locals()


def header_filters(
    player: Player = None,
    black: Annotated[str | None, _text("NAME", "Part of Black's name.")] = None,
    white: Annotated[str | None, _text("NAME", "Part of White's name.")] = None,
    rank: Rank = None,
    date: Date = None,
    event: Event = None,
    winner: Annotated[Side | None, typer.Option(case_sensitive=False, help="Who won.")] = None,
) -> Chosen:
    return locals()


def game_filter(chosen: Chosen, **more: Any) -> "Filter":
    """Refuses a bad one now."""
    from kosumi.ontology.games.store.filters import Filter

    given = {**chosen, **more}
    names = ("black", "white", "rank", "date", "event", "winner", "size")
    players, ids = (tuple(given.get(name) or ()) for name in ("player", "ids"))
    wanted = Filter(players=players, ids=ids, **{name: given.get(name) for name in names})
    wanted.where()
    return wanted
