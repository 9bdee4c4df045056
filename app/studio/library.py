"""The games that a user may see: their own, those shared, and all that are in the game store."""

import asyncio
import sqlite3
from typing import Any

from kosumi.app.studio import rulesets
from kosumi.app.studio.accounts import User, folded
from kosumi.app.studio.database import Database, Row, insert, keep_findings
from kosumi.app.studio.refusal import BAD_INPUT, CONFLICT, NOT_FOUND, Refusal
from kosumi.app.studio.settings import Settings
from kosumi.app.studio.worker import Workers
from kosumi.ontology.games.store.analyses import read_findings

VISIBLE = "(g.user = ? OR g.shared)"
_SEARCHED = ("file", "black", "white", "event", "date", "result")
_LISTED = """
    SELECT g.id, file, black, white, result, date, event, size, moves, shared, verdict,
        g.user IS ? AS is_mine, (SELECT name FROM studio_users WHERE id = g.user) AS owner
    FROM studio_games g"""
_NEWLY_STORED = """
    SELECT id AS stored, file, black, white, result, date, event, size, moves FROM games
    WHERE id > (SELECT coalesce(max(stored), 0) FROM studio_games) ORDER BY id LIMIT ?"""
_SCOPES = {"all": "1", "mine": "is_mine", "reviewed": "verdict IS NOT NULL"}


def add_game(connection: sqlite3.Connection, **row: Any) -> int:
    """The game's id, or 0 if its user has it already."""
    texts = {name: row[name] or "" for name in _SEARCHED}
    return insert(connection, "games", **row | texts, words=folded(" ".join(texts.values())))


class Library:
    def __init__(self, database: Database, workers: Workers, settings: Settings) -> None:
        self._db, self._workers = database, workers
        self._go_rules = settings.rules / rulesets.GO

    async def search(self, user: User, text: str, scope: str, limit: int, offset: int) -> Row:
        await self._take_in_stored()
        words = folded(text).split()
        tests = " AND ".join([VISIBLE, _SCOPES[scope], *["instr(words, ?)"] * len(words)])
        query, values = f"{_LISTED} WHERE {tests}", (user.id, user.id, *words)

        def look() -> Row:
            rows = self._db.rows(
                f"{query} ORDER BY id DESC LIMIT ? OFFSET ?", *values, limit, offset
            )
            total = self._db.value(f"SELECT count(*) FROM ({query})", *values)
            return {"total": total, "games": [*map(_described, rows)]}

        return await asyncio.to_thread(look)

    def game(self, user: User, game: int) -> Row:
        """Another's private game is refused just as one that does not exist."""
        row = self._db.row(f"{_LISTED} WHERE g.id = ? AND {VISIBLE}", user.id, game, user.id)
        if not row:
            raise Refusal(NOT_FOUND, f"there is no game {game}")
        return _described(row)

    def record(self, game: int) -> Row:
        """What a worker needs to read the game, and its findings as `searched` if it has any."""

        def read(connection: sqlite3.Connection) -> Row:
            row = self._db.row(
                "SELECT file, sgf, stored, analysis FROM studio_games"
                " LEFT JOIN studio_reviews ON game = id WHERE id = ?",
                game,
            )
            if not row:
                return {}
            return row | {
                "searched": row["analysis"] and read_findings(connection, row["analysis"])
            }

        return self._db.snapshot(read)

    async def review(self, game: int, part: str) -> Any:
        """Its `json` or `page`. If the rules have changed, the kept search is judged again."""
        judged_by = self._db.value("SELECT rules FROM studio_reviews WHERE game = ?", game)
        if judged_by is None:
            raise Refusal(CONFLICT, "this game has not been analysed yet")
        if judged_by != rulesets.stamp(self._go_rules):
            try:
                review = await self._workers.rules.call("games.rejudge", self.record(game))
                await self._db.transaction(lambda connection: keep_review(connection, game, review))
            except Refusal as refusal:  # Broken rules leave the last review readable.
                if refusal.status != BAD_INPUT:
                    raise
        return self._db.value(f"SELECT {part} FROM studio_reviews WHERE game = ?", game)

    async def _take_in_stored(self) -> None:
        """Lists the games that `games import` has added. Batches let other writes through."""

        def work(connection: sqlite3.Connection) -> None:
            for row in self._db.rows(_NEWLY_STORED, 1000):
                add_game(connection, shared=1, **row)

        while self._db.row(_NEWLY_STORED, 1):
            await self._db.transaction(work)


def keep_review(connection: sqlite3.Connection, game: int, review: Row) -> None:
    verdict = (review["verdict"], game)
    if connection.execute("UPDATE studio_games SET verdict = ? WHERE id = ?", verdict).rowcount:
        connection.execute("DELETE FROM studio_reviews WHERE game = ?", (game,))
        kept = {name: review[name] for name in ("rules", "json", "page")}
        analysis = keep_findings(connection, game, review["searched"])
        insert(connection, "reviews", game=game, analysis=analysis, **kept)


def _described(row: Row) -> Row:
    return row | {"shared": bool(row["shared"]), "is_mine": bool(row["is_mine"])}
