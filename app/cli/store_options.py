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


def text(metavar: str, what: str, *names: str) -> object:
    return typer.Option(*names, metavar=metavar, help=what)


def number(what: str, least: int, most: int | None = None) -> object:
    return typer.Option(min=least, max=most, metavar="N", help=what)


def side(what: str) -> object:
    return typer.Option(case_sensitive=False, help=what)


def path(metavar: str, what: str) -> object:
    """An argument whose file the command itself opens, so that the errors are ours."""
    return typer.Argument(metavar=metavar, help=what, readable=False)


Db = Annotated[Path, typer.Option("--db", metavar="FILE", help="The game store.", readable=False)]
Scheduler = Annotated[str | None, text("ADDRESS", "Work on this Dask cluster.")]
Jobs = Annotated[int | None, number("Processes. Default: one for each core.", 1)]
Player = Annotated[list[str] | None, text("NAME", "Part of a player's name. Twice: both players.")]
_RANKS = "9p, 1d..5d, pro or amateur: of --player, or else of either."
Date = Annotated[str | None, text("PERIOD", "2016, 2016-03, 1990s, 1900..1949 or 2016..")]
Event = Annotated[str | None, text("TEXT", "Part of the event's name.")]
Size = Annotated[int | None, number("The board's size.", 1, 52)]
Ids = Annotated[
    list[int] | None, typer.Option("--id", min=1, max=2**62, metavar="N", help="Only these games.")
]
MaxStored = Annotated[int, number("Limit: facts read from the store, and answers.", 0)]
Moves = Annotated[str | None, text("POINTS", "The moves so far, as in 'Q16 D4 pass R14'.")]
Chosen = Mapping[str, Any]  # What a group of the flags below was given.


def few_filters(
    player: Player = None, date: Date = None, event: Event = None, ids: Ids = None
) -> Chosen:
    return locals()


def header_filters(
    player: Player = None,
    black: Annotated[str | None, text("NAME", "Part of Black's name.")] = None,
    white: Annotated[str | None, text("NAME", "Part of White's name.")] = None,
    rank: Annotated[str | None, text("RANK", _RANKS, "--rank")] = None,
    date: Date = None,
    event: Event = None,
    winner: Annotated[Side | None, side("Who won.")] = None,
) -> Chosen:
    return locals()


def game_filter(chosen: Chosen, **more: Any) -> "Filter":
    """The filter that these flags describe. A bad date or rank is refused at once."""
    from kosumi.ontology.games.store.filters import Filter

    given = {**chosen, **more}
    players, ids = (tuple(given.pop(name, None) or ()) for name in ("player", "ids"))
    wanted = Filter(players, ids=ids, **given)
    wanted.where()
    return wanted
