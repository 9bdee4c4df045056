"""Reading uploads and kept games, and the joseki in them."""

import hashlib
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any

from kosumi.app.go.play.state import GameState
from kosumi.app.studio.boards import play_line, stones_of
from kosumi.app.studio.database import VISIBLE, Row
from kosumi.app.studio.refusal import BAD_INPUT, TOO_LARGE, Refusal
from kosumi.app.studio.tasks.context import Context
from kosumi.base.errors import KosumiError, error
from kosumi.engine.points import from_gtp, gtp
from kosumi.engine.records.archives import Record, find_records
from kosumi.engine.records.game import Game, parse_text, scan_games, scan_source
from kosumi.engine.records.tree import Source
from kosumi.engine.replay import replay
from kosumi.ontology.games.export import standard_sgf
from kosumi.ontology.games.store.store import Store

Files = Sequence[tuple[str, bytes]]
_UNPACKED_TIMES = 8
_LONGEST_TEXT = 200


def read(context: Context, files: Files) -> tuple[list[Row], list[Row]]:
    """The library's row for each game that can be replayed, and an error for each other."""
    return read_each(context, unpacked(context, files), row_of)


def read_text(context: Context, text: str) -> tuple[list[Row], list[Row]]:
    return read_each(context, scan_source(Source("posted.sgf", text)), row_of)


def read_each(
    context: Context, games: Iterable[Game | KosumiError], convert: Callable[[Game], Row]
) -> tuple[list[Row], list[Row]]:
    rows, errors, most = [], [], context.settings.max_upload_games
    for count, found in enumerate(games, 1):
        if count > most:
            raise Refusal(TOO_LARGE, f"over the limit of {most} games at once (--max-upload-games)")
        try:
            if isinstance(found, KosumiError):
                raise found
            rows.append(convert(found))
        except KosumiError as problem:
            # Its hint would name a flag of the command line.
            errors += [one.to_json() | {"hint": ""} for one in problem.diagnostics]
    return rows, errors


def unpacked(context: Context, files: Files) -> Iterator[Game | KosumiError]:
    megabytes = context.settings.max_upload_mb
    room = megabytes * 2**20 * _UNPACKED_TIMES
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "upload")
        for name, data in files:
            path.write_bytes(data)
            for found in find_records([path], megabytes):
                if isinstance(found, KosumiError):
                    code, file = found.first.code, found.first.place.file.removeprefix(str(path))
                    yield error(code, name + file, found.first.cause)
                    continue
                if (room := room - len(found.data)) < 0:
                    cause = f"unpacked, it is over {_UNPACKED_TIMES} times --max-upload-mb"
                    raise Refusal(TOO_LARGE, cause)
                yield from scan_games(found.data, plain(name + found.name.removeprefix(str(path))))


def plain(text: str) -> str:
    return text[-_LONGEST_TEXT:].encode(errors="replace").decode()


def row_of(game: Game) -> Row:
    replay(game)
    text = standard_sgf(game).encode(errors="replace")
    names = {"black": "PB", "white": "PW", "result": "RE", "date": "DT", "event": "EV"}
    header = {column: game.header.get(name, "") for column, name in names.items()}
    return {column: plain(value[:_LONGEST_TEXT]) for column, value in header.items()} | {
        "file": game.file + f" #{game.number}" * (game.number > 1),
        "size": game.size,
        "moves": len(game.moves),
        "digest": hashlib.sha256(text).hexdigest(),
        "sgf": text.decode(),
    }


def game_of(context: Context, record: Row) -> Game:
    """`record` is what `Library.record` gives."""
    if not record:
        raise Refusal(BAD_INPUT, "the game has been deleted")
    if record["sgf"] is not None:
        return parse_text(record["sgf"], record["file"])[0]
    with Store(context.settings.db) as store:
        return store.game(record["stored"])


def sgf(context: Context, record: Row) -> bytes:
    return standard_sgf(game_of(context, record)).encode(errors="replace")


def joseki(context: Context, user: int, line: list[str], min_count: int) -> Row:
    with Store(context.settings.db) as store:
        listing = f"SELECT id FROM studio_games g WHERE size = 19 AND stored IS NULL AND {VISIBLE}"
        uploads = tuple(row[0] for row in store.connection.execute(listing, (user,)))
        games, tree = _joseki(store.path, store.revision, uploads, min_count)
    state = play_line(GameState(19), line)
    known = tree.children([from_gtp(name, 19) for name in line])
    moves = [{"point": gtp(point, 19), "count": count} for point, count in known]
    return {"games": games, "stones": stones_of(state), "next": moves}


@lru_cache(4)
def _joseki(db: Path, _: int, uploads: tuple[int, ...], min_count: int) -> tuple[int, Any]:
    from kosumi.learner.go.joseki.mining import Mined, record_pieces, stored_pieces
    from kosumi.learner.go.joseki.settings import PUBLISHED

    with Store(db) as store:
        one = "SELECT file, CAST(sgf AS BLOB) FROM studio_games WHERE id = ?"
        records = (
            Record(*row) for game in uploads for row in store.connection.execute(one, (game,))
        )
        mined = Mined.of(chain(stored_pieces(store), record_pieces(records, PUBLISHED)), PUBLISHED)
    return len(mined), mined.tree(min_count)
