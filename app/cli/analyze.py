"""`analyze`."""

import gc
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from kosumi.app.cli import engine_options, options, store_options
from kosumi.app.cli.console import command, print_json, printable, progress, tell
from kosumi.app.cli.games import each_file
from kosumi.base.limits import DEFAULT_LIMITS, Limits
from kosumi.engine.limits import MAX_MOVES, MAX_RECORD_MB, MAX_VISITS

if TYPE_CHECKING:
    from kosumi.app.go.analysis.review import Review


@options.with_limits
def analyze(
    games: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="GAME...",
            help="Records, folders and archives. With --db and none: judge its analyses again.",
            readable=False,
        ),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write an HTML report and an annotated SGF here."),
    ] = None,
    json: options.Json = False,
    visits: Annotated[
        int | None,
        typer.Option(
            min=1,
            max=MAX_VISITS,
            metavar="N",
            help="Simulations for each move. Default: 64, and 1,000 for mogo.",
        ),
    ] = None,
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
    db: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Keep the analyses in this store, and say where its joseki were left.",
            readable=False,
        ),
    ] = None,
    ids: Annotated[
        list[int] | None,
        typer.Option("--id", min=1, max=2**62, metavar="N", help="Also this game of the store."),
    ] = None,
    scheduler: store_options.Scheduler = None,
    engine: engine_options.Engine = engine_options.Name.BUILTIN,
    weights: options.Weights = None,
    katago: engine_options.KataGo = "katago",
    katago_model: engine_options.KataGoModel = None,
    katago_config: engine_options.KataGoConfig = None,
    mogo_rules: engine_options.MogoRules = None,
    seed: engine_options.Seed = 0,
    engine_timeout: engine_options.Timeout = engine_options.TIMEOUT,
    threads: options.Threads = None,
    max_record_mb: options.MaxRecordMb = MAX_RECORD_MB,
    max_moves: options.MaxMoves = MAX_MOVES,
    limits: Limits = DEFAULT_LIMITS,
) -> None:
    """Judge a game: who is ahead, what lives, where it was lost, and why."""
    if komi != komi:
        raise typer.BadParameter("not a number", param_hint="--komi")
    if not db and (ids or not games):
        raise typer.BadParameter("--id needs --db" if ids else "name a GAME, or a store with --db")
    if log and (db or scheduler):
        raise typer.BadParameter("a log needs no search, so no --db or --scheduler")
    searches = (
        engine != engine_options.Name.BUILTIN or (visits, until, komi, weights) != (None,) * 4
    )
    if searches and not (games or ids):
        raise typer.BadParameter("stored analyses are judged as they are: name a GAME or an --id")
    with command() as batch:
        from kosumi.app.go.analysis import precompiling
        from kosumi.app.go.analysis.analyst import review_of_log
        from kosumi.app.go.analysis.batch import Request, ReviewBatch
        from kosumi.app.go.analysis.ruleset import Ruleset

        ruleset, show = Ruleset(rules, limits), _Presenter(out, json)
        for warning in ruleset.program.warnings:
            tell(warning)
        if log:
            for file in each_file(games or [], (".csv",), batch):
                with batch.item():
                    show(review_of_log(ruleset, file, until, max_moves))
            return
        if not scheduler:
            precompiling.when_anything_compiles()
        request = Request(visits, until, komi, max_moves, max_record_mb)
        choice = engine_options.choice(locals() | {"go_rules": rules})
        reviews = ReviewBatch(ruleset, choice, request, batch.item, progress, tell, show)
        reviews.run(games or [], ids or [], db, scheduler)


class _Presenter:
    def __init__(self, folder: Path | None, json: bool) -> None:
        self._json, self._is_first = json, True
        self._reports = None
        if folder:
            from kosumi.app.go.report.folder import ReportFolder

            self._reports = ReportFolder(folder)

    def __call__(self, review: "Review", joseki: list[dict[str, Any]] | None = None) -> None:
        from kosumi.app.go.report.summary import summary

        if self._json:
            print_json(review.to_json() | ({} if joseki is None else {"joseki": joseki}))
        else:
            print("\n" * (not self._is_first) + printable(summary(review)), flush=True)
        corners = []
        if joseki:
            from kosumi.learner.go.joseki.departures import describe

            corners = [describe(corner) for corner in joseki]
        if corners and not self._json:
            print("\nJoseki", *corners, sep="\n  ", flush=True)
        if not self._is_first:
            gc.collect()  # An earlier game's proofs refer to one another, and hold its tables.
        self._is_first = False
        for label, path in self._reports.write(review, corners).items() if self._reports else ():
            (tell if self._json else print)(printable(f"{label}: {path}"))
