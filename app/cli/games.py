"""`games info` and `predict`."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from kosumi.app.cli import options
from kosumi.app.cli.console import Batch, command, print_json, printable
from kosumi.base.codes import Code
from kosumi.base.errors import KosumiError, error
from kosumi.engine.limits import MAX_MOVES, MAX_RECORD_MB
from kosumi.engine.points import gtp

if TYPE_CHECKING:
    from kosumi.engine.records.game import Game

Item = TypeVar("Item")


def each_file(paths: list[Path], suffixes: tuple[str, ...], batch: Batch) -> Iterator[Path]:
    """The paths, with each folder replaced by the files in it that have such a suffix."""
    for path in paths:
        files = [path]
        with batch.item():
            if os.path.isdir(path):  # noqa: PTH112 - Path.is_dir raises on some bad names.
                files = sorted(file for file in path.rglob("*") if file.suffix.lower() in suffixes)
            if not files:
                cause = f"the folder has no {' or '.join(suffixes)} files"
                raise error(Code.TOO_LITTLE_DATA, path, cause)
        yield from files


def each_game(paths: list[Path], max_record_mb: float, batch: Batch) -> Iterator["Game"]:
    """The games in files, folders and archives. A broken one is reported, and the rest go on."""
    from kosumi.engine.records.archives import find_records
    from kosumi.engine.records.game import scan_games

    for name, data in reported(find_records(paths, max_record_mb), batch):
        yield from reported(scan_games(data, name), batch)


def reported(items: Iterable[Item | KosumiError], batch: Batch) -> Iterator[Item]:
    for item in items:
        if isinstance(item, KosumiError):
            report(item, batch)
        else:
            yield item


def report(problem: Exception, batch: Batch) -> None:
    with batch.item():
        raise problem


def info(
    games: options.Games,
    json: options.Json = False,
    max_record_mb: options.MaxRecordMb = MAX_RECORD_MB,
) -> None:
    """Print each game's board, players, komi, result and length."""
    with command(compiles=False) as batch:
        for game in each_game(games, max_record_mb, batch):
            facts = game.info()
            if json:
                print_json(facts)
                continue
            players = f"{facts['black'] or '?'} (B) vs {facts['white'] or '?'} (W)"
            details = f"{game.size}x{game.rows}, komi {game.komi:g}, {facts['moves']} moves"
            result = f", {facts['result']}" if facts["result"] else ""
            print(printable(f"{game.file}: {players}, {details}{result}"))


def predict(
    games: options.Games,
    json: options.Json = False,
    weights: options.Weights = None,
    symmetries: Annotated[
        int,
        typer.Option(
            min=1, max=8, metavar="N", help="Average over so many turns of the board: more exact."
        ),
    ] = 1,
    max_record_mb: options.MaxRecordMb = MAX_RECORD_MB,
    max_moves: options.MaxMoves = MAX_MOVES,
) -> None:
    """Ask the bare network, with no search, for each next move."""
    with command() as batch:
        from kosumi.engine.network.runtime import Network
        from kosumi.engine.prediction import predict_game

        network = Network(weights)
        for game in each_game(games, max_record_mb, batch):
            with batch.item():
                *lists, win_rate = predict_game(network, game, max_moves, symmetries)
                top, ahead = ([[gtp(p, game.size) for p in row] for row in rows] for rows in lists)
                played = [gtp(move.point, game.size) for move in game.moves]
                if json:
                    found = {"top": top, "ahead": ahead, "played": played, "win_rate": win_rate}
                    print_json({"file": game.file, **found})
                    continue
                first = sum(move == points[0] for move, points in zip(played, top, strict=True))
                listed = sum(move in points for move, points in zip(played, top, strict=True))
                print(
                    f"{printable(game.file)}: of {len(played)} moves, {first} were the network's "
                    f"first choice and {listed} in its top five. Black ends at {win_rate:.0%}."
                )
