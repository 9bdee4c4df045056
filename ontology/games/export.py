"""Writing stored games to files, and the game-record ontology for a user to edit."""

import re
import sys
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path

from kosumi.base.codes import Code
from kosumi.base.errors import error
from kosumi.base.writing import write_file, writing
from kosumi.ontology.games.naming import GAME_RECORD
from kosumi.ontology.games.store.export import standard_sgf, write_csv
from kosumi.ontology.games.store.filters import Filter
from kosumi.ontology.games.store.store import Store
from kosumi.ontology.games.turtle import write_turtle


def export_to_file(
    store: Store, wanted: Filter, format_: str, out: Path | None, moves: bool = False
) -> None:
    """As `sgf`, `csv` or `ttl`. With no `out`, to standard output."""
    rows = store.games(wanted)
    with writing(out) if out else nullcontext(sys.stdout) as file:
        if format_ == "csv":
            write_csv(store.columns, rows, file)
        elif format_ == "sgf":
            file.writelines(standard_sgf(store.game(row["id"])) for row in rows)
        else:
            write_turtle(store.connection, [row["id"] for row in rows], file, moves)


def export_to_folder(store: Store, wanted: Filter, format_: str, folder: Path) -> None:
    """As `sgf` or `original`. A file has the game's id, and what is safe of its first name."""
    records = set()
    for row in store.games(wanted):
        name = re.sub(r"[^\w.-]", "_", row["file"].rpartition("/")[2])[-50:]
        name, game = re.sub(r"\.(gz|bz2|xz)$", "", name), row["id"]
        if format_ == "sgf":
            stem = name.rpartition(".")[0] or name
            write_file(folder / f"{game}-{stem}.sgf", standard_sgf(store.game(game)))
        elif (record := store.record_of(game)) not in records:
            records.add(record)
            write_file(folder / f"{game}-{name}", store.original(game)[1])


def copy_ontology(folder: Path) -> Iterator[Path]:
    """With its worked example. No file is replaced, since it may hold the user's edits."""
    copies = {folder / file.name: file for file in sorted(GAME_RECORD.parent.glob("*.ttl"))}
    if taken := next(filter(Path.exists, copies), None):
        cause = "this file is already there"
        raise error(Code.WOULD_OVERWRITE, taken, cause, "choose another folder")
    for target, source in copies.items():
        write_file(target, source.read_bytes())
        yield target
