"""`gtp`, `match` and `games shapes`."""

import math
import sys
from contextlib import closing
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from kosumi.app.cli import engine_options, options
from kosumi.app.cli.console import command, print_json, printable, tell, warn
from kosumi.app.cli.engine_options import TIMEOUT, a_number
from kosumi.app.cli.games import each_game
from kosumi.app.cli.store_options import Scheduler
from kosumi.base.codes import Code
from kosumi.engine.game_rules import NAMES, rules_named
from kosumi.engine.limits import MAX_MOVES, MAX_RECORD_MB, MAX_VISITS

if TYPE_CHECKING:
    from kosumi.app.go.play.series import Played


class PlayerName(StrEnum):
    BUILTIN = "builtin"
    MOGO = "mogo"
    KATAGO = "katago"
    RULES = "rules"


def _path(metavar: str, what: str) -> object:
    return typer.Option(metavar=metavar, help=what, readable=False)


def _whole(least: int, most: int, what: str, metavar: str = "N") -> object:
    return typer.Option(min=least, max=most, metavar=metavar, help=what)


def gtp(
    engine: Annotated[PlayerName, typer.Option(help="Who plays.")] = PlayerName.BUILTIN,
    visits: Annotated[
        int | None,
        _whole(0, MAX_VISITS, "For a move; 0 is the bare network. Default: 200, or mogo's 10,000."),
    ] = None,
    move_time: Annotated[
        float | None,
        typer.Option(min=0.001, metavar="SECONDS", callback=a_number, help="The most for a move."),
    ] = None,
    resign: Annotated[bool, typer.Option(help="Resign a hopeless game.")] = True,
    book: Annotated[Path | None, _path("FILE", "Open as the games of this store do.")] = None,
    series: Annotated[
        str, typer.Option(metavar="NAME", help="Whose forbidden book moves to use and add to.")
    ] = "default",
    book_rules: Annotated[Path | None, _path("DIR", "A copy of rulesets/book.")] = None,
    rules: Annotated[
        Path | None, _path("DIR", "A copy of rulesets/play, or for --engine rules of rulesets/go.")
    ] = None,
    name: Annotated[str, typer.Option(metavar="TEXT", help="The reply to `name`.")] = "Kosumi",
    seed: Annotated[int | None, _whole(0, 2**63 - 1, "Repeats a session's random choices.")] = None,
    weights: options.Weights = None,
    threads: options.Threads = None,
    scheduler: Scheduler = None,
    mogo_rules: engine_options.MogoRules = None,
    katago: engine_options.KataGo = "katago",
    katago_model: engine_options.KataGoModel = None,
    katago_config: engine_options.KataGoConfig = None,
    engine_timeout: engine_options.Timeout = TIMEOUT,
) -> None:
    """Play and analyse over the Go Text Protocol, for Sabaki, Lizzie or a match."""
    if scheduler and engine != PlayerName.MOGO:
        raise typer.BadParameter("it is for --engine mogo", param_hint="--scheduler")
    with command():
        import random
        from dataclasses import replace

        from kosumi.app.go.play.commands import Commands
        from kosumi.app.go.play.players import open_player
        from kosumi.app.go.play.server import Server

        seed = random.getrandbits(62) if seed is None else seed
        choice = replace(engine_options.choice(locals()), scheduler=scheduler)
        opening = None
        if book:
            from kosumi.learner.go.joseki.book import Book

            opening = Book(book, book_rules, printable(series))
        with open_player(choice, visits, opening, rules) as player:
            name = " ".join(printable(name).split())
            commands = Commands(player, name, move_time or math.inf, resign)
            # Python cannot exit while a thread waits on the buffered standard input.
            source = getattr(sys.stdin.buffer, "raw", sys.stdin.buffer)
            Server(commands, sys.stdout, tell).serve(source)


def match(
    first: Annotated[str, typer.Argument(metavar="FIRST", help='A command, as "kosumi gtp".')],
    second: Annotated[str, typer.Argument(metavar="SECOND", help='As "gnugo --mode gtp".')],
    games: Annotated[int, _whole(1, 1_000_000, "The programs take Black in turn.")] = 2,
    size: Annotated[int, _whole(2, 19, "Of the board.")] = 19,
    komi: Annotated[
        float | None,
        typer.Option(
            min=-150,
            max=150,
            metavar="POINTS",
            callback=a_number,
            help="Default: 7.5, or 0.5 with a handicap.",
        ),
    ] = None,
    handicap: Annotated[int, _whole(0, 9, "Stones for FIRST, which then always has Black.")] = 0,
    game_rules: Annotated[str, typer.Option(metavar="NAME", help=f"One of {NAMES}.")] = "chinese",
    out: Annotated[
        Path | None,
        _path("DIR", "For the games; a stopped match goes on from there. Default: a new match-N."),
    ] = None,
    openings: Annotated[Path | None, _path("PATH", "Start from these records, each twice.")] = None,
    opening_moves: Annotated[int, _whole(1, 200, "How much of each of them to use.")] = 4,
    main_time: Annotated[int, _whole(0, 10**6, "For each player.", "SECONDS")] = 0,
    overtime: Annotated[int, _whole(0, 10**6, "For each --overtime-moves.", "SECONDS")] = 0,
    overtime_moves: Annotated[int, _whole(1, 1000, "The moves of a period.")] = 1,
    referee: Annotated[
        str | None,
        typer.Option(metavar="COMMAND", help="Names the dead where the players cannot agree."),
    ] = None,
    json: options.Json = False,
    max_moves: Annotated[int, _whole(1, MAX_MOVES, "Limit: then the game is counted.")] = MAX_MOVES,
    engine_timeout: engine_options.Timeout = TIMEOUT,
) -> None:
    """Play two GTP programs against each other, and give the first's win rate."""
    if openings and handicap:
        raise typer.BadParameter("give --openings or --handicap, not both")
    if not (rules := rules_named(game_rules)):
        raise typer.BadParameter(f"choose {NAMES}", param_hint="--game-rules")
    with command() as batch:
        from kosumi.app.go.play.clock import Clock
        from kosumi.app.go.play.match import Terms
        from kosumi.app.go.play.series import new_folder, play_match, read_openings, summary

        komi = komi if komi is not None else 0.5 if handicap else 7.5
        clock = Clock.canadian(main_time, overtime, overtime_moves)
        terms = Terms(size, komi, handicap, clock, max_moves, rules)
        starts = read_openings(openings, size, opening_moves, (games + 1) // 2) if openings else []
        folder, played = out or new_folder(), []
        series = play_match((first, second), referee, terms, games, folder, starts, engine_timeout)
        try:
            with batch.item(), closing(series):
                for game in series:
                    played.append(game)
                    print_json(game.to_json()) if json else print(_game_line(game), flush=True)
        finally:
            if played:
                _show(summary(played), folder, json)


def _game_line(game: "Played") -> str:
    result, how = game.ending
    line = f"{game.number:>3}  {game.black} – {game.white}  {result}"
    return printable(f"{line}  {len(game.moves)} moves, {how}")


def _show(total: dict[str, Any], folder: Path, json: bool) -> None:
    if total["repeats"]:
        cause = f"{total['repeats']} of the games repeat another, so the interval is too narrow"
        warn(Code.BAD_OPTION, folder, f"{cause}; --openings would vary them")
    if json:
        print_json(total)
        return
    (low, high), draws = total["interval"], f" and drew {total['draws']}" * bool(total["draws"])
    print(
        printable(
            f"\n{total['first']} won {total['wins']}{draws} of {total['games']} against "
            f"{total['second']}: {total['win_rate']:.0%}, with a 95% interval of {low:.0%} to "
            f"{high:.0%}.\nGames: {folder}"
        )
    )


def shapes(
    games: options.Games,
    out: Annotated[Path, typer.Option("-o", "--out", metavar="OUT.tsv", help="The counts.")],
    max_record_mb: options.MaxRecordMb = MAX_RECORD_MB,
) -> None:
    """Count how often each 3x3 shape is played, for the priors of --engine mogo."""
    with command() as batch:
        from kosumi.app.go.mogo.rules import write_shapes

        count, shapes = write_shapes(each_game(games, max_record_mb, batch), out)
        print(printable(f"{out}: {shapes:,} shapes from {count:,} games"))


def register(app: typer.Typer, games: typer.Typer) -> None:
    app.command()(gtp)
    app.command()(match)
    games.command()(shapes)
