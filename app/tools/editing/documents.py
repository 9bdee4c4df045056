"""The texts that an editor has open, in its own terms: URIs, and columns in its code units."""

import re
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from lsprotocol import types as lsp
from pygls.uris import from_fs_path, to_fs_path

from kosumi.app.tools.editing.kinds import kind_of
from kosumi.app.tools.editing.symbols import Mention
from kosumi.app.tools.editing.workspace import Workspace, absolute
from kosumi.base.errors import KosumiError

_UNITS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}
_LINE_END = re.compile(r"\r\n?|\n")


class Documents:
    """pygls keeps texts too, but ends a line at a form feed, which editors do not."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.encoding = workspace, "utf-16"
        self.texts: dict[Path, str] = {}  # With their own line ends.
        self.versions: dict[Path, int] = {}
        self._uris: dict[Path, str] = {}
        self._lines: dict[Path, list[str]] = {}

    def path(self, uri: str) -> Path:
        """A text with no file, such as a new tab, stands in a folder that does not exist."""
        if uri.startswith("file:") and (name := to_fs_path(uri)):
            return absolute(Path(name))
        path = absolute(Path("/unsaved/texts", quote(uri, safe="")[-200:]))
        return path if kind_of(path) else path.with_name(f"{path.name}.dl")

    def uri(self, path: Path) -> str:
        return self._uris.get(path) or from_fs_path(str(path)) or ""

    def put(self, uri: str, text: str, version: int) -> Path:
        path = self.path(uri)
        self._uris[path], self.texts[path], self.versions[path] = uri, text, version
        self.workspace.edit(path, text)
        self._lines.clear()
        return path

    def change(self, params: lsp.DidChangeTextDocumentParams) -> Path:
        text = self.texts.get(self.path(params.text_document.uri), "")
        for change in params.content_changes:
            if isinstance(change, lsp.TextDocumentContentChangePartial):
                start, end = (self._offset(text, p) for p in (change.range.start, change.range.end))
                text = text[:start] + change.text + text[end:]
            else:
                text = change.text
        return self.put(params.text_document.uri, text, params.text_document.version)

    def close(self, uri: str) -> None:
        self.texts.pop(path := self.path(uri), None)
        self.versions.pop(path, None)
        self.workspace.close(path)
        self._lines.clear()

    def reread(self) -> None:
        self.workspace.reread()
        self._lines.clear()

    def line(self, path: Path, number: int) -> str:
        if path not in self._lines:
            self._lines[path] = []
            with suppress(KosumiError):
                self._lines[path] = self.workspace.text(path).split("\n")
        return "".join(self._lines[path][number : number + 1])

    def located(self, uri: str, position: lsp.Position) -> tuple[Path, int, int]:
        """The path, the line, and the column in characters."""
        path = self.path(uri)
        return path, position.line, self._column(self.line(path, position.line), position.character)

    def range(self, path: Path, line: int, start: int, end: int) -> lsp.Range:
        text = self.line(path, line)
        first, last = (lsp.Position(line, self._units(text[:column])) for column in (start, end))
        return lsp.Range(first, last)

    def whole(self, path: Path) -> lsp.Range:
        *above, last = _LINE_END.split(self.texts[path])
        return lsp.Range(lsp.Position(0, 0), lsp.Position(len(above), self._units(last)))

    def location(self, mention: Mention) -> lsp.Location:
        return lsp.Location(self.uri(mention.path), self.range(*mention[1:5]))

    def _units(self, text: str) -> int:
        codec, size = _UNITS[self.encoding]
        return len(text.encode(codec, "replace")) // size

    def _column(self, line: str, units: int) -> int:
        codec, size = _UNITS[self.encoding]
        return len(line.encode(codec, "replace")[: units * size].decode(codec, "ignore"))

    def _offset(self, text: str, position: lsp.Position) -> int:
        starts = [0, *(end.end() for end in _LINE_END.finditer(text)), len(text), len(text)]
        start, end = starts[min(position.line, len(starts) - 2) :][:2]
        return start + self._column(text[start:end].rstrip("\r\n"), position.character)
