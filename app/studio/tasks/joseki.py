"""The corner sequences in the games that a user may see, and the games that have each."""

from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kosumi.app.go.play.state import GameState
from kosumi.app.studio.boards import play_line, stones_of
from kosumi.app.studio.database import VISIBLE, Row
from kosumi.app.studio.tasks.context import Context
from kosumi.base.jit import Array
from kosumi.engine.points import PASS, gtp
from kosumi.learner.go.joseki.corners import END, FIRST_POINT, TENUKI, find_corners
from kosumi.learner.go.joseki.settings import PUBLISHED, SIZE
from kosumi.ontology.games.store.boards import Boards, boards_of, stored_boards
from kosumi.ontology.games.store.importing import prepare
from kosumi.ontology.games.store.store import Store

_GAMES_LISTED = 20


class _Corners(NamedTuple):
    """A row for each corner of each game. A game of the store has its id there, negated."""

    games: Array
    sequences: Array
    numbers: Array


def explore(context: Context, user: int, line: list[str], min_count: int) -> Row:
    """`examples` pairs the latest games that have the line with the move that ends it there."""
    state = play_line(GameState(SIZE), line)
    with Store(context.settings.db) as store:
        listing = f"""SELECT id FROM studio_games g WHERE size = {SIZE} AND stored IS NULL
            AND {VISIBLE} ORDER BY g.user != ?, id"""
        uploads = tuple(row[0] for row in store.connection.execute(listing, (user, user)))
        games, sequences, numbers = _mined(store.path, store.revision, uploads)
    codes = [TENUKI if point == PASS else FIRST_POINT + point for _, point in state.moves]
    length, rows = len(codes), np.arange(0)
    if length < sequences.shape[1]:
        rows = np.flatnonzero((sequences[:, :length] == codes).all(axis=1))
    following = sequences[rows, length : length + 1].ravel()
    counts = np.bincount(following[following != END])
    moves = [
        {"point": gtp(PASS if code == TENUKI else code - FIRST_POINT, SIZE), "count": count}
        for code, count in enumerate(counts.tolist())
        if count >= min_count
    ]
    latest = rows[::-1][: 4 * _GAMES_LISTED] if length else ()
    examples = {int(games[row]): int(numbers[row, length - 1]) for row in latest}
    return {
        "games": len(games) // 4,
        "stones": stones_of(state),
        "next": sorted(moves, key=lambda move: -move["count"]),
        "played_in": len(np.unique(games[rows])) if length else 0,
        "examples": [*examples.items()][:_GAMES_LISTED],
    }


@lru_cache(4)
def _mined(db: Path, _: int, uploads: tuple[int, ...]) -> _Corners:
    """A game counts once, however many users have it. Of its uploads, the first stands for it."""
    with Store(db) as store:
        parts = [_corners(boards, -1) for boards in stored_boards(store, SIZE, "date")]
        own: dict[object, tuple[int, None, bytes]] = {}
        for upload in uploads:
            text = store.value("SELECT CAST(sgf AS BLOB) FROM studio_games WHERE id = ?", upload)
            for game in prepare("upload.sgf", text or b"").games:
                if not store.value("SELECT 1 FROM games WHERE fingerprint = ?", game.row[0]):
                    own.setdefault(game.row[0], (upload, None, game.events))
    parts.append(_corners(boards_of([*own.values()]), 1))
    return _Corners(*map(np.concatenate, zip(*parts, strict=True)))


def _corners(boards: Boards, sign: int) -> _Corners:
    sequences, numbers, _ = find_corners(boards, PUBLISHED)
    width = sequences.shape[2]
    games = np.repeat(sign * np.array(boards.ids, np.int64), 4)
    return _Corners(games, sequences.reshape(-1, width), numbers.reshape(-1, width))
