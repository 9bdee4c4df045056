"""The commands that fill and read a game store."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TextIO

import typer

from kosumi.app.cli import openings, options
from kosumi.app.cli import store_options as by
from kosumi.app.cli.console import command, print_json, printable, progress, tell, warn
from kosumi.app.cli.games import report
from kosumi.app.cli.store_options import Jobs, Scheduler
from kosumi.app.cli.store_text import counted, game_line
from kosumi.base.codes import Code
from kosumi.engine.limits import MAX_RECORD_MB

if TYPE_CHECKING:
    from kosumi.ontology.games.store.entries import Entry
    from kosumi.ontology.games.store.store import Store


class Order(StrEnum):
    ID = "id"
    DATE = "date"
    NEWEST = "newest"


class Format(StrEnum):
    SGF = "sgf"
    CSV = "csv"
    TTL = "ttl"
    ORIGINAL = "original"


def register(app: typer.Typer, games: typer.Typer) -> None:
    games.command("import")(import_games)
    games.command("list")(list_games)
    for function in (openings.search, export, openings.book):
        games.command()(function)
    app.command()(openings.joseki)


def import_games(
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="PATH...", help="Records, folders and archives.", readable=False),
    ],
    db: by.Db,
    json: options.Json = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    max_record_mb: options.MaxRecordMb = MAX_RECORD_MB,
) -> None:
    """Add games to a store, each once. If it is stopped, run it again."""
    with command() as batch:
        from dataclasses import asdict

        from kosumi.base.workers import Workers
        from kosumi.engine.records.archives import find_records
        from kosumi.ontology.games.store.importing import import_records
        from kosumi.ontology.games.store.store import Store

        def on_file(entry: "Entry") -> None:
            advance()
            for cause in entry.warnings:
                warn(Code.BAD_RECORD, entry.name, cause)

        with Workers(scheduler, jobs) as workers, Store(db, create=True) as store:
            records = find_records(paths, max_record_mb)
            with progress("Files", None) as advance:
                tally = import_records(
                    store, records, workers.map, lambda problem: report(problem, batch), on_file
                )
            total = store.count()
        if json:
            print_json({**asdict(tally), "games": total})
            return
        counts = [f"{counted(tally.added, 'game')} added", counted(tally.duplicates, "duplicate")]
        counts += [f"{counted(tally.known, 'file')} imported before"] * bool(tally.known)
        counts += [f"{tally.broken:,} broken"] * bool(tally.broken)
        print(printable(f"{', '.join(counts)}. {db} holds {counted(total, 'game')}."))


def list_games(
    db: by.Db,
    json: options.Json = False,
    player: by.Player = None,
    black: by.Black = None,
    white: by.White = None,
    rank: by.Rank = None,
    date: by.Date = None,
    event: by.Event = None,
    winner: by.Winner = None,
    size: by.Size = None,
    ids: by.Ids = None,
    order: Annotated[Order, typer.Option(help="By id is as they were imported.")] = Order.ID,
    limit: Annotated[
        int | None, typer.Option(min=0, max=2**62, metavar="N", help="Only the first N.")
    ] = None,
) -> None:
    """Print the stored games that meet every filter."""
    with command(compiles=False):
        from kosumi.ontology.games.store.store import Store

        wanted = by.game_filter(locals())
        with Store(db) as store:
            row = None
            for row in store.games(wanted, order, limit):
                print_json(_as_json(row)) if json else print(game_line(row))
            if row is None:
                tell(f"None of the store's {counted(store.count(), 'game')} is listed.")


def export(
    db: by.Db,
    out: Annotated[
        Path | None,
        typer.Option(
            "-o", "--out", metavar="PATH", help="A file, or a folder for a file for each game."
        ),
    ] = None,
    format: Annotated[
        Format | None, typer.Option(help="Default: as the suffix says, or else sgf.")
    ] = None,
    moves: Annotated[bool, typer.Option("--moves", help="In Turtle, write every move.")] = False,
    player: by.Player = None,
    black: by.Black = None,
    white: by.White = None,
    rank: by.Rank = None,
    date: by.Date = None,
    event: by.Event = None,
    winner: by.Winner = None,
    size: by.Size = None,
    ids: by.Ids = None,
) -> None:
    """Write stored games as SGF, CSV, Turtle, or the very files that were imported."""
    named = out and {".sgf": Format.SGF, ".csv": Format.CSV, ".ttl": Format.TTL}.get(
        out.suffix.lower()
    )
    if out and out.suffix and not (named or format or out.is_dir()):
        raise typer.BadParameter("end it in .sgf, .csv or .ttl, or give --format", param_hint="-o")
    format = format or named or Format.SGF
    if format == Format.ORIGINAL and not out:
        raise typer.BadParameter("name a folder for the original files", param_hint="-o")
    with command(compiles=False):
        from kosumi.base.errors import error
        from kosumi.ontology.games.store.export import standard_sgf, write_csv
        from kosumi.ontology.games.store.store import Store, is_store

        wanted = by.game_filter(locals())
        if out and is_store(out):
            raise error(Code.WOULD_OVERWRITE, out, "it is a database, and would be overwritten")
        with Store(db) as store:
            rows = store.games(wanted)
            if out and (format == Format.ORIGINAL or (format == Format.SGF and not named)):
                _write_each(store, rows, out, format)
            else:
                with _text_file(out) as file:
                    if format == Format.CSV:
                        write_csv(store.columns, rows, file)
                    elif format == Format.SGF:
                        file.writelines(standard_sgf(store.game(row["id"])) for row in rows)
                    else:
                        from kosumi.ontology.games import write_turtle

                        write_turtle(store.connection, [row["id"] for row in rows], file, moves)
            if out:
                print(printable(f"{out}: {counted(store.count(wanted), 'game')}"))


def _write_each(store: "Store", rows: Iterator[dict[str, Any]], out: Path, format: Format) -> None:
    """Files are named by the game's id, and then by what is safe of the name that it came with."""
    import re

    from kosumi.base.files import replacing
    from kosumi.ontology.games.store.export import standard_sgf

    originals = set()
    for row in rows:
        name = re.sub(r"[^\w.-]", "_", row["file"].rpartition("/")[2])[-50:]
        name = re.sub(r"\.(gz|bz2|xz)$", "", name)
        if format == Format.SGF:
            name = f"{name.rpartition('.')[0] or name}.sgf"
            data = standard_sgf(store.game(row["id"])).encode("utf-8", "replace")
        elif (record := store.record_of(row["id"])) not in originals:
            originals.add(record)
            data = store.original(row["id"])[1]
        else:
            continue
        with replacing(out / f"{row['id']}-{name}") as partial:
            partial.write_bytes(data)


@contextmanager
def _text_file(path: Path | None) -> Iterator[TextIO]:
    from kosumi.base.files import replacing

    if path is None:
        yield sys.stdout
        return
    with (
        replacing(path) as partial,
        partial.open("w", encoding="utf-8", errors="replace", newline="") as file,
    ):
        yield file


def _as_json(row: dict[str, Any]) -> dict[str, Any]:
    """With the fields of `games info` as that has them."""
    size, rows = row["size"], row.pop("rows")
    texts = {key: row[key] or "" for key in ("black", "white", "result")}
    return row | texts | {"size": size if size == rows else f"{size}:{rows}"}
