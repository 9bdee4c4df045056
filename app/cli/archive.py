"""The commands that fill and read a game store."""

from dataclasses import asdict
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from kosumi.app.cli import openings, options
from kosumi.app.cli import store_options as by
from kosumi.app.cli.console import command, print_json, printable, progress, tell, warn
from kosumi.app.cli.games import report
from kosumi.app.cli.store_text import game_line
from kosumi.base.codes import Code
from kosumi.base.wording import counted
from kosumi.engine.limits import MAX_RECORD_MB


class GameOrder(StrEnum):
    ID = "id"
    DATE = "date"
    NEWEST = "newest"


class ExportFormat(StrEnum):
    SGF = "sgf"
    CSV = "csv"
    TTL = "ttl"
    ORIGINAL = "original"


_OUT = "A file, or a folder for a file for each game."
_SUFFIXES = {".sgf": ExportFormat.SGF, ".csv": ExportFormat.CSV, ".ttl": ExportFormat.TTL}


def register(app: typer.Typer, games: typer.Typer) -> None:
    games.command("import")(import_games)
    games.command("list")(list_games)
    for function in (openings.search, export, openings.book):
        games.command()(function)
    app.command()(openings.joseki)


def import_games(
    paths: Annotated[list[Path], by.path("PATH...", "Records, folders and archives.")],
    db: by.Db,
    json: options.Json = False,
    jobs: by.Jobs = None,
    scheduler: by.Scheduler = None,
    max_record_mb: options.MaxRecordMb = MAX_RECORD_MB,
) -> None:
    """Add games to a store, each once. If it is stopped, run it again."""
    with command() as batch:
        from kosumi.base.workers import Workers
        from kosumi.engine.records.archives import find_records
        from kosumi.ontology.games.store.importing import Entry, import_records
        from kosumi.ontology.games.store.store import Store

        def on_file(entry: Entry) -> None:
            advance()
            for cause in entry.warnings:
                warn(Code.BAD_RECORD, entry.name, cause)

        with Workers(scheduler, jobs) as workers, Store(db, create=True) as store:
            records, on_error = find_records(paths, max_record_mb), partial(report, batch=batch)
            with progress("Files", None) as advance:
                tally = import_records(store, records, workers.map, on_error, on_file)
            total = store.count()
        if json:
            print_json({**asdict(tally), "games": total})
            return
        counts = [f"{counted(tally.added, 'game')} added", counted(tally.duplicates, "duplicate")]
        counts += [f"{counted(tally.known, 'file')} imported before"] * bool(tally.known)
        counts += [f"{tally.broken:,} broken"] * bool(tally.broken)
        print(printable(f"{', '.join(counts)}. {db} holds {counted(total, 'game')}."))


@options.with_flags(games=by.header_filters)
def list_games(
    db: by.Db,
    games: by.Chosen,
    json: options.Json = False,
    size: by.Size = None,
    ids: by.Ids = None,
    order: Annotated[
        GameOrder, typer.Option(help="By id is as they were imported.")
    ] = GameOrder.ID,
    limit: Annotated[int | None, by.number("Only the first N.", 0, 2**62)] = None,
) -> None:
    """Print the stored games that meet every filter."""
    with command(compiles=False):
        from kosumi.ontology.games.store.store import Store

        wanted = by.game_filter(games, size=size, ids=ids)
        with Store(db) as store:
            row = None
            for row in store.games(wanted, order, limit):
                print_json(_as_json(row)) if json else print(game_line(row))
            if row is None:
                tell(f"None of the store's {counted(store.count(), 'game')} is listed.")


@options.with_flags(games=by.header_filters)
def export(
    db: by.Db,
    games: by.Chosen,
    out: Annotated[Path | None, by.text("PATH", _OUT, "-o", "--out")] = None,
    format: Annotated[
        ExportFormat | None, typer.Option(help="Default: as the suffix says, or else sgf.")
    ] = None,
    moves: Annotated[bool, typer.Option("--moves", help="In Turtle, write every move.")] = False,
    size: by.Size = None,
    ids: by.Ids = None,
) -> None:
    """Write stored games as SGF, CSV, Turtle, or the very files that were imported."""
    suffix = out.suffix.lower() if out and not out.is_dir() else ""
    named = _SUFFIXES.get(suffix)
    if suffix and not (named or format):
        raise typer.BadParameter("end it in .sgf, .csv or .ttl, or give --format", param_hint="-o")
    if named and format not in (None, named):
        raise typer.BadParameter(f"{suffix} is no name for --format {format}", param_hint="-o")
    format = format or named or ExportFormat.SGF
    if format == ExportFormat.ORIGINAL and not out:
        raise typer.BadParameter("name a folder for the original files", param_hint="-o")
    with command(compiles=False):
        from kosumi.ontology.games.export import export_to_file, export_to_folder
        from kosumi.ontology.games.store.store import Store

        wanted = by.game_filter(games, size=size, ids=ids)
        with Store(db) as store:
            if out and not named and format in (ExportFormat.SGF, ExportFormat.ORIGINAL):
                export_to_folder(store, wanted, format, out)
            else:
                export_to_file(store, wanted, format, out, moves)
            if out:
                print(printable(f"{out}: {counted(store.count(wanted), 'game')}"))


def _as_json(row: dict[str, Any]) -> dict[str, Any]:
    """With the fields of `games info` as that has them."""
    size, rows = row["size"], row.pop("rows")
    texts = {key: row[key] or "" for key in ("black", "white", "result")}
    return row | texts | {"size": size if size == rows else f"{size}:{rows}"}
