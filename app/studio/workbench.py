"""Saving a ruleset's files: merged with what others saved meanwhile, checked, and undoable."""

import asyncio
import os
import time
from collections import defaultdict
from difflib import unified_diff
from itertools import islice
from pathlib import Path

from kosumi.app.studio import rulesets
from kosumi.app.studio.accounts import User
from kosumi.app.studio.database import Database, Row
from kosumi.app.studio.merging import merge
from kosumi.app.studio.refusal import BAD_INPUT, CONFLICT, Refusal
from kosumi.app.studio.settings import Settings
from kosumi.app.studio.worker import Workers
from kosumi.base.files import read_bytes
from kosumi.base.text import decode
from kosumi.base.writing import replacing

Content = bytes | None  # None where there is no file.
_REVISIONS_LISTED, _LINES_SHOWN = 100, 2000


class Workbench:
    """A `trial` is what an edit is tried on, as `tasks/rules.py` describes it."""

    def __init__(self, database: Database, workers: Workers, settings: Settings) -> None:
        self._db, self._workers, self._limits = database, workers, settings.limits
        self._turns: dict[Path, asyncio.Lock] = defaultdict(asyncio.Lock)

    def read(self, path: Path) -> Content:
        return read_bytes(path, self._limits) if path.is_file() else None

    async def merged(self, folder: Path, file: str, text: str, base: str) -> tuple[Content, str]:
        """The file as it is, and its text with the edit from `base` to `text` made in it."""
        before = self.read(rulesets.file_in(folder, file))
        return before, await asyncio.to_thread(_merged, base, text, decode(before or b"", file))

    async def save(
        self, user: User, folder: Path, file: str, text: str, base: str, trial: Row
    ) -> Row:
        async with self._turns[folder]:
            before, merged = await self.merged(folder, file, text, base)
            report = await self._write(user, folder, file, before, _encoded(merged, before), trial)
        return report | {"merged": merged != text}

    async def undo(self, user: User, folder: Path, number: int, trial: Row) -> Row:
        """Takes one revision's edit back out, and leaves the later ones in."""
        undone = self._revision(folder, number)
        file, wanted = undone["file"], undone["before"]
        async with self._turns[folder]:
            now = self.read(rulesets.file_in(folder, file))
            if now != undone["after"]:
                texts = (decode(data or b"") for data in (undone["after"], wanted, now))
                wanted = _encoded(await asyncio.to_thread(_merged, *texts), now)
            return await self._write(user, folder, file, now, wanted, trial) | {"file": file}

    def revisions(self, folder: Path) -> list[Row]:
        listing = "SELECT id, file, author, time FROM studio_revisions WHERE ruleset = ?"
        return self._db.rows(f"{listing} ORDER BY id DESC LIMIT ?", folder.name, _REVISIONS_LISTED)

    async def changed_lines(self, folder: Path, number: int) -> list[str]:
        revision = self._revision(folder, number)
        old, new = (decode(revision[side] or b"").splitlines() for side in ("before", "after"))
        lines = islice(unified_diff(old, new, n=1, lineterm=""), 2, 2 + _LINES_SHOWN)
        return await asyncio.to_thread(list, lines)

    def _revision(self, folder: Path, number: int) -> Row:
        finding = "SELECT * FROM studio_revisions WHERE id = ? AND ruleset = ?"
        return self._db.found(f"revision {number}", finding, number, folder.name)

    async def _write(
        self, user: User, folder: Path, file: str, before: Content, after: Content, trial: Row
    ) -> Row:
        """Unless `after` has errors. Both contents are in the store before the file is touched."""
        text, revision = None if after is None else decode(after), None
        asked = folder, file, text, trial
        report: Row = await self._workers.rules.call("drafts.preview", *asked, key=user.id)
        if not report["can_save"]:
            cause = "nothing was saved: the file has errors"
            raise Refusal(BAD_INPUT, cause, report["diagnostics"])
        if self.read(folder / file) != before:
            raise Refusal(CONFLICT, "another program changed the file just now; save it again")
        if before != after:
            row = {"ruleset": folder.name, "file": file, "author": user.name, "time": time.time()}
            revision = await self._db.add("revisions", before=before, after=after, **row)
            await asyncio.to_thread(_replace, folder / file, after)
        return report | {"revision": revision, "text": text}


def _merged(base: str, mine: str, saved: str) -> str:
    """The refusal of a clash has both edits marked in `merged`, to be settled on top of `saved`."""
    merged, is_clean = merge(base, mine, saved)
    if not is_clean:
        cause = "someone else has changed the same lines"
        raise Refusal(CONFLICT, cause, merged=merged, saved=saved)
    return merged


def _encoded(text: str, before: Content) -> bytes:
    """As UTF-8, with the line ends that the file had."""
    return rulesets.as_utf8(text).replace(b"\n", b"\r\n" if b"\r\n" in (before or b"") else b"\n")


def _replace(path: Path, data: Content) -> None:
    if data is None:
        return path.unlink(missing_ok=True)
    with replacing(path, in_place=True) as partial, partial.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
