"""The files that an editor has open, those around them, and what is wrong with each."""

import itertools
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from kosumi.app.tools.editing.checking import EditedProgram, Preview, beside
from kosumi.app.tools.editing.kinds import RULES, files_under, kind_of, stamp
from kosumi.app.tools.editing.rule_file import RuleFile
from kosumi.base.errors import KosumiError, Place
from kosumi.base.files import read_text, unsaved
from kosumi.base.limits import DEFAULT_LIMITS, Limits
from kosumi.kernel.inspect.text import is_test_file, linked_paths, unquoted

MOST_FILES = 2000


def absolute(path: Path) -> Path:
    """Links are not followed, so that an editor gets back the names that it gave."""
    return Path(os.path.abspath(path))  # noqa: PTH100


class Workspace:
    """`texts` are the open files. Every path is from `absolute`."""

    def __init__(self, texts: Mapping[Path, str] = {}, limits: Limits = DEFAULT_LIMITS) -> None:
        self.limits = limits
        self.folders: list[Path] = []
        self.texts: dict[Path, str] = {}
        self._rule_files: dict[Path, RuleFile] = {}
        self._programs: dict[Path, EditedProgram] = {}
        self._current: set[Path] = set()
        self._listings: dict[Path, list[Path]] = {}
        self._links: dict[Path, tuple[object, list[Path]]] = {}
        for path, text in texts.items():
            self.edit(absolute(path), text)

    def edit(self, path: Path, text: str) -> None:
        self.texts[path] = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
        self._current.clear()

    def close(self, path: Path) -> None:
        self.texts.pop(path, None)
        self.reread()

    def reread(self) -> None:
        """Files on disk may have changed, come or gone."""
        self._listings.clear()
        self._current.clear()

    def stamp(self, path: Path) -> object:
        return self.texts[path] if path in self.texts else stamp(path)

    def text(self, path: Path, named_at: Place | None = None) -> str:
        return self.texts[path] if path in self.texts else read_text(path, self.limits, named_at)

    def rule_file(self, path: Path, named_at: Place | None = None) -> RuleFile:
        text = self.text(path, named_at)
        file = self._rule_files[path] = self._rule_files.get(path) or RuleFile(str(path))
        file.update(text)
        return file

    def program(self, root: Path, preview: Preview | None = None) -> EditedProgram:
        program = self._programs.setdefault(root, EditedProgram(root))
        if root not in self._current:
            with unsaved(self.texts):
                program.check(self, preview)
            self._current.add(root)
        return program

    def program_of(self, path: Path, preview: Preview | None = None) -> EditedProgram:
        """A part of a ruleset leans on the other parts, so it is read through what includes it."""
        users = [user for user in self.users(path) if not is_test_file(user)]
        tops = self.tops(users) or [path]
        nearest = min(tops, key=lambda top: (top.parent != path.parent, top.stem != "main", top))
        return self.program(nearest, preview)

    def programs_using(self, path: Path) -> list[EditedProgram]:
        """Every program that reads the file, tests among them."""
        users = self.users(path) + [path] * (kind_of(path) == RULES)
        return [self.program(root) for root in self.tops(users)]

    def users(self, path: Path) -> list[Path]:
        """The other rule files that include or import it, directly or not."""
        links = {file: self._links_of(file) for file in self._rule_files_near(path)}
        found, level = {path}, {path}
        while level := {f for f, named in links.items() if level.intersection(named)} - found:
            found |= level
        return sorted(found - {path})

    def tops(self, files: list[Path]) -> list[Path]:
        """Enough of the files to reach them all, even where they include each other."""
        named = {link for file in files for link in self._links_of(file)}
        tops, reached = [], set()
        for file in sorted(files, key=lambda file: file in named):
            if file not in reached:
                tops.append(file)
                level = {file}
                while level:
                    reached |= level
                    level = {link for one in level for link in self._links_of(one)} - reached
        return tops

    def _rule_files_near(self, path: Path) -> Iterable[Path]:
        folders = [folder for folder in self.folders if path.is_relative_to(folder)]
        for folder in {*folders, path.parent} - self._listings.keys():
            found = files_under(folder, RULES) if folder in folders else _beside_and_above(folder)
            self._listings[folder] = list(itertools.islice(found, MOST_FILES))
        listed = (file for folder in (*folders, path.parent) for file in self._listings[folder])
        return {*listed, *(file for file in self.texts if kind_of(file) == RULES)}

    def _links_of(self, path: Path) -> list[Path]:
        """Found without parsing, since most files nearby have nothing to do with the open ones."""
        if kind_of(path) != RULES:
            return []
        with suppress(KosumiError):
            now = self.stamp(path)
            if path not in self._links or self._links[path][0] != now:
                names = (unquoted(t.text, Place(str(path))) for t in linked_paths(self.text(path)))
                self._links[path] = now, [beside(Place(str(path)), name) for name in names]
            return self._links[path][1]
        return []


def _beside_and_above(folder: Path) -> Iterator[Path]:
    for one in (folder, folder.parent):
        with suppress(OSError, ValueError):
            yield from (file for file in sorted(one.glob("*.dl")) if file.is_file())
