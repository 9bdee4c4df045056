"""Keeping an editor's diagnostics up to date as its texts change."""

import asyncio
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from lsprotocol import types as lsp

from kosumi.app.tools.editing.diagnosis import diagnose
from kosumi.app.tools.editing.documents import Documents
from kosumi.app.tools.editing.kinds import RULES, is_foreign_xml, read_as
from kosumi.app.tools.editing.sarif import end_column
from kosumi.base.errors import Diagnostic

MOST_SHOWN = 200  # In one file.
_PAUSE = 0.01  # Edits that arrive together are checked once.
_SEVERITIES = {"error": lsp.DiagnosticSeverity.Error, "warning": lsp.DiagnosticSeverity.Warning}


class Publisher:
    """Rules are checked at once. Fuzzy systems and ontologies are run to be checked, which can be
    slow, so that is done in a thread."""

    def __init__(
        self, documents: Documents, send: Callable[[lsp.PublishDiagnosticsParams], None]
    ) -> None:
        self._documents, self._send = documents, send
        self._shown: dict[Path, list[lsp.Diagnostic]] = {}
        self._edited: set[Path] = set()
        self._waiting: set[Path] = set()
        self._timer: asyncio.TimerHandle | None = None
        self._is_running = False

    def refresh(self, *edited: Path) -> None:
        """The edited files get an answer even if it is the same as before."""
        self._edited.update(edited)
        if self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(_PAUSE, self._refresh)

    def _refresh(self) -> None:
        texts, workspace = self._documents.texts, self._documents.workspace
        edited, self._edited, self._timer = self._edited & texts.keys(), set(), None
        rules = sorted((p for p in texts if read_as(p) == RULES), key=lambda p: p not in edited)
        unopened: dict[Path, set[Diagnostic]] = {p: set() for p in self._shown if p not in texts}
        for path in rules:
            found = workspace.program_of(path, partial(self._preview, path)).diagnostics
            self._publish(path, _of(path, found), path in edited)
            for one in (one for one in found if one.severity == "error"):
                if (file := Path(one.place.file)) not in texts:
                    unopened.setdefault(file, set()).add(one)
        for path, errors in unopened.items():
            self._publish(path, sorted(errors))
        self._waiting |= {path for path in edited if read_as(path) != RULES}
        self._run_next()

    def _preview(self, path: Path, found: list[Diagnostic]) -> None:
        """A long file that was just opened shows its plainest errors while the rest is checked."""
        if own := _of(path, found):
            self._publish(path, own)

    def _run_next(self) -> None:
        documents, loop = self._documents, asyncio.get_running_loop()
        self._waiting &= documents.texts.keys()
        if self._is_running or not self._waiting:
            return
        path, texts, self._is_running = self._waiting.pop(), dict(documents.workspace.texts), True

        def finish(found: list[Diagnostic]) -> None:
            self._is_running = False
            if documents.workspace.texts.get(path) == texts[path]:
                self._publish(path, [_moved(one, path) for one in found], True)
            self._run_next()

        def run() -> None:
            found: list[Diagnostic] = []
            try:
                if not is_foreign_xml(path, texts[path]):
                    found = diagnose(path, texts, documents.workspace.limits)
            finally:
                with suppress(RuntimeError):  # The server has stopped.
                    loop.call_soon_threadsafe(finish, found)

        threading.Thread(target=run, daemon=True).start()

    def _publish(self, path: Path, found: list[Diagnostic], always: bool = False) -> None:
        worst = sorted(found, key=lambda one: one.severity)[:MOST_SHOWN]
        shown = [self._converted(path, one) for one in worst]
        if always or shown != self._shown.get(path, []):
            version = self._documents.versions.get(path)
            self._send(lsp.PublishDiagnosticsParams(self._documents.uri(path), shown, version))
        self._shown[path] = shown

    def _converted(self, path: Path, found: Diagnostic) -> lsp.Diagnostic:
        line = max(found.place.line - 1, 0)
        text = self._documents.line(path, line)
        if found.place.column:
            place = replace(found.place, line_text=text)
            start, end = place.column - 1, end_column(place) - 1
        else:
            start, end = len(text) - len(text.lstrip()), len(text)
        # What is missing at a line's end is marked on the character before it.
        start = max(min(start, len(text.rstrip()) - 1), 0)
        return lsp.Diagnostic(
            self._documents.range(path, line, start, max(end, start + 1)),
            "\n".join(filter(None, (found.cause, found.hint))),
            _SEVERITIES[found.severity],
            code=found.code.value,
            source="kosumi",
        )


def _of(path: Path, found: list[Diagnostic]) -> list[Diagnostic]:
    return [one for one in found if one.place.file == str(path)]


def _moved(found: Diagnostic, path: Path) -> Diagnostic:
    """A problem in a file that this one imports is shown at the top."""
    if found.place.file == str(path):
        return found
    place = replace(found.place, file=str(path), line=1, column=0)
    return replace(found, place=place, cause=f"{found.place}: {found.cause}")
