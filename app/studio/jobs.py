"""The queue of analyses. It lives in the store, and users take turns in it."""

import asyncio
import logging
import sqlite3
import time
from typing import NamedTuple

from kosumi.app.studio.database import Database, Row, insert
from kosumi.app.studio.library import Library, add_game, keep_review
from kosumi.app.studio.practice import Practice
from kosumi.app.studio.refusal import CONFLICT, NOT_FOUND, TOO_MANY, Refusal
from kosumi.app.studio.settings import Settings
from kosumi.app.studio.worker import Workers

_LISTED = """
    SELECT j.id, game, file, black, white, engine, nullif(visits, 0) AS visits, state, error
    FROM studio_jobs j JOIN studio_games g ON g.id = game WHERE j.user = ?"""
_SECONDS_AFTER_A_FAULT = 2


class Order(NamedTuple):
    """With no `visits`, the engine's usual number. The mistakes of `colors` become the user's
    problems, and if `rated`, their moves count toward the user's ability.
    """

    engine: str = "builtin"
    visits: int = 0
    colors: str = ""
    rated: bool = True


class Queue:
    """A job is stored as queued, done, failed or cancelled. Only memory knows which one runs."""

    def __init__(
        self,
        database: Database,
        workers: Workers,
        settings: Settings,
        library: Library,
        practice: Practice,
    ) -> None:
        self._db, self._worker, self._most = database, workers.analysis, settings.max_queued
        self._library, self._practice = library, practice
        self._work = asyncio.Event()
        self._running, self._progress = 0, 0.0
        self._last_served: dict[int, float] = {}

    def wake(self) -> None:
        self._work.set()

    async def add(self, user: int, games: list[Row], order: Order | None) -> list[Row]:
        """Keeps the games and queues those that have no review, all or none."""

        def work(connection: sqlite3.Connection) -> list[Row]:
            added = [self.add_in(connection, user, game, order) for game in games]
            self._check_room(user)
            return added

        added = await self._db.transaction(work)
        self.wake()
        return added

    def add_in(
        self, connection: sqlite3.Connection, user: int, game: Row, order: Order | None
    ) -> Row:
        new = add_game(connection, user=user, **game)
        same = "SELECT id, verdict FROM studio_games WHERE user = ? AND digest = ?"
        kept = self._db.row(same, user, game["digest"])
        assert kept
        is_wanted = order and kept["verdict"] is None
        job = self._queue(connection, user, kept["id"], order) if order and is_wanted else None
        return {"id": kept["id"], "file": game["file"], "is_new": bool(new), "job": job}

    async def analyse(self, user: int, game: int, order: Order) -> int:
        def work(connection: sqlite3.Connection) -> int:
            job = self._queue(connection, user, game, order)
            self._check_room(user)
            return job

        job = await self._db.transaction(work)
        self.wake()
        return job

    def jobs(self, user: int, limit: int) -> Row:
        """The first that wait, and the latest that have ended."""
        waiting = self._db.rows(
            f"{_LISTED} AND state = 'queued' ORDER BY j.id LIMIT ?", user, limit
        )
        ended = self._db.rows(
            f"{_LISTED} AND state != 'queued' ORDER BY j.id DESC LIMIT ?", user, limit
        )
        return {"waiting": self._waiting(user), "jobs": [*map(self._described, waiting + ended)]}

    def job(self, user: int, job: int) -> Row:
        if not (row := self._db.row(f"{_LISTED} AND j.id = ?", user, job)):
            raise Refusal(NOT_FOUND, f"there is no job {job}")
        return self._described(row)

    def latest(self, user: int, game: int) -> Row | None:
        row = self._db.row(f"{_LISTED} AND game = ? ORDER BY j.id DESC LIMIT 1", user, game)
        return row and self._described(row)

    async def cancel(self, user: int, job: int | None = None) -> int:
        """One of the user's jobs, or all."""
        count = await self._db.write(
            "UPDATE studio_jobs SET state = 'cancelled'"
            " WHERE state = 'queued' AND user = ? AND id = coalesce(?, id)",
            user,
            job,
        )
        if job and not count:
            raise Refusal(CONFLICT, f"job {job} has already ended")
        self.stop_if_unwanted()
        return count

    def stop_if_unwanted(self) -> None:
        if self._running and not self._is_queued(self._running):
            self._worker.stop(self._running)

    async def run(self) -> None:
        while True:
            self._work.clear()
            try:
                firsts = self._db.rows(
                    "SELECT min(id), * FROM studio_jobs WHERE state = 'queued' GROUP BY user"
                )
                if firsts:
                    await self._do(min(firsts, key=lambda j: self._last_served.get(j["user"], 0)))
                else:
                    await self._work.wait()
            except sqlite3.Error:  # A full disk, say. The job stays queued.
                logging.getLogger(__name__).exception("the queue cannot use the store")
                await asyncio.sleep(_SECONDS_AFTER_A_FAULT)

    async def _do(self, job: Row) -> None:
        def note(done: int, total: int) -> None:
            self._progress = done / total

        def keep(connection: sqlite3.Connection) -> None:
            if self._is_queued(job["id"]):
                keep_review(connection, job["game"], review)
                self._practice.learn_from(connection, job, review["lessons"])
                connection.execute(
                    "UPDATE studio_jobs SET state = 'done' WHERE id = ?", (job["id"],)
                )

        self._running, self._progress = job["id"], 0.0
        self._last_served[job["user"]] = time.monotonic()
        asked = self._library.record(job["game"]), job["engine"], job["visits"], job["colors"]
        try:
            review = await self._worker.call(
                "games.analyse", *asked, key=job["id"], progress=note, timed=False
            )
            await self._db.transaction(keep)
        except Refusal as refusal:
            await self._db.write(
                "UPDATE studio_jobs SET state = 'failed', error = ?"
                " WHERE id = ? AND state = 'queued'",
                refusal.cause,
                job["id"],
            )
        finally:
            self._running = 0

    def _queue(self, connection: sqlite3.Connection, user: int, game: int, order: Order) -> int:
        same = "SELECT id FROM studio_jobs WHERE game = ? AND +user = ? AND +state = 'queued'"
        waiting: int | None = self._db.value(same, game, user)
        return waiting or insert(connection, "jobs", user=user, game=game, **order._asdict())

    def _is_queued(self, job: int) -> bool:
        return bool(self._db.value("SELECT state = 'queued' FROM studio_jobs WHERE id = ?", job))

    def _waiting(self, user: int) -> int:
        counting = "SELECT count(*) FROM studio_jobs WHERE state = 'queued' AND user = ?"
        return int(self._db.value(counting, user))

    def _check_room(self, user: int) -> None:
        if self._waiting(user) > self._most:
            raise Refusal(TOO_MANY, f"over the limit of {self._most} queued games (--max-queued)")

    def _described(self, row: Row) -> Row:
        if row["id"] == self._running and row["state"] == "queued":
            return row | {"state": "running", "progress": round(self._progress, 3)}
        return row | {"progress": float(row["state"] == "done")}
