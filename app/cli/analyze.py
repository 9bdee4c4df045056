"""`analyze`."""

import gc
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kosumi.app.cli import options
from kosumi.app.cli.console import command, print_json, printable, progress, tell
from kosumi.app.cli.games import each_file, each_game
from kosumi.engine.limits import MAX_MOVES, MAX_RECORD_MB, MAX_VISITS
from kosumi.kernel.limits import DEFAULT_LIMITS

if TYPE_CHECKING:
    from kosumi.app.analysis.review import Review


class Engine(StrEnum):
    BUILTIN = "builtin"


def analyze(
    games: options.Games,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write an HTML report and an annotated SGF here."),
    ] = None,
    json: options.Json = False,
    visits: Annotated[
        int, typer.Option(min=1, max=MAX_VISITS, metavar="N", help="Simulations for each move.")
    ] = 64,
    until: Annotated[
        int | None, typer.Option(min=0, metavar="MOVE", help="Judge the position after this move.")
    ] = None,
    rules: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Judge with this copy of rulesets/go.")
    ] = None,
    log: Annotated[
        bool, typer.Option("--log", help="The files are recorded engine logs (CSV), not games.")
    ] = False,
    komi: Annotated[
        float | None,
        typer.Option(min=-150, max=150, metavar="POINTS", help="Instead of the record's."),
    ] = None,
    engine: Annotated[Engine, typer.Option(help="What gives the facts.")] = Engine.BUILTIN,
    weights: options.Weights = None,
    threads: options.Threads = None,
    max_record_mb: options.MaxRecordMb = MAX_RECORD_MB,
    max_moves: options.MaxMoves = MAX_MOVES,
    max_file_mb: options.MaxFileMb = DEFAULT_LIMITS.max_file_mb,
    max_nesting: options.MaxNesting = DEFAULT_LIMITS.max_nesting,
    max_tuples: options.MaxTuples = DEFAULT_LIMITS.max_tuples,
    max_symbol_mb: options.MaxSymbolMb = DEFAULT_LIMITS.max_symbol_mb,
    max_seconds: options.MaxSeconds = DEFAULT_LIMITS.max_seconds,
) -> None:
    """Judge a game: who is ahead, what lives, where it was lost, and why."""
    if komi != komi:
        raise typer.BadParameter("not a number", param_hint="--komi")
    with command() as batch:
        from dataclasses import replace

        from kosumi.app.analysis.analyst import Analyst
        from kosumi.app.analysis.ruleset import Ruleset
        from kosumi.engine.network.runtime import Network

        ruleset = Ruleset(rules, options.limits(locals()))
        for warning in ruleset.program.warnings:
            tell(warning)
        analyst = Analyst(ruleset, visits, until, threads, max_moves)
        show = _Presenter(out, json)
        if log:
            for file in each_file(games, (".csv",), batch):
                with batch.item():
                    show(analyst.judge_log(file))
            return
        network = Network(weights)
        for game in each_game(games, max_record_mb, batch):
            with batch.item():
                game = game if komi is None else replace(game, komi=komi)
                positions = analyst.positions(game)
                with progress(Path(game.file).name, len(positions)) as advance:
                    searched = analyst.search(game, positions, network, advance)
                show(analyst.judge(searched))


class _Presenter:
    def __init__(self, folder: Path | None, json: bool) -> None:
        self._json, self._is_first = json, True
        self._reports = None
        if folder:
            from kosumi.app.report.folder import ReportFolder

            self._reports = ReportFolder(folder)

    def __call__(self, review: "Review") -> None:
        from kosumi.app.report.summary import summary

        if self._json:
            print_json(review.to_json())
        else:
            print("\n" * (not self._is_first) + printable(summary(review)), flush=True)
        if not self._is_first:
            gc.collect()  # An earlier game's proofs refer to one another, and hold its tables.
        self._is_first = False
        for label, path in self._reports.write(review).items() if self._reports else ():
            (tell if self._json else print)(printable(f"{label}: {path}"))
