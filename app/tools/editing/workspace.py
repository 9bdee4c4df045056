"""The files that an editor has open, those around them, and the programs that they make.

A program is checked by the kernel's stages. They go on past syntax errors, and what has not changed
is not read or checked again.
"""

import itertools
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from kosumi.app.tools.editing.kinds import RULES, files_under, read_as, stamp
from kosumi.app.tools.editing.rule_file import RuleFile
from kosumi.base.codes import Code
from kosumi.base.containers import by_first, reachable
from kosumi.base.errors import Diagnostic, KosumiError, Place
from kosumi.base.files import read_text, unsaved
from kosumi.base.limits import DEFAULT_LIMITS, Limits
from kosumi.kernel.inspect.rules import UNNAMED, Imported, Relation, Rule
from kosumi.kernel.inspect.stages import LOADING, Loading, read_import, resolve_names, run_stages
from kosumi.kernel.inspect.text import (
    Clause,
    Import,
    Include,
    LoadOptions,
    Paragraph,
    Statement,
    given_options,
    included_path,
    is_test_file,
    lexer,
    linked_paths,
)

MOST_FILES = 2000
_SLOW_TO_CHECK = 200  # New clauses.
Preview = Callable[[list[Diagnostic]], None]


def absolute(path: Path) -> Path:
    """Links are not followed, so that an editor gets back the names that it gave."""
    return Path(os.path.abspath(path))  # noqa: PTH100


class _ReadImport(NamedTuple):
    statement: Import
    stamps: Mapping[Path, object]
    imported: Imported


@dataclass(eq=False)
class EditedProgram:
    """As much of a program as could be loaded. `root` is the file that includes the others."""

    root: Path
    files: list[RuleFile] = field(default_factory=list)
    relations: dict[str, Relation] = field(default_factory=dict)
    diagnostics: list[Diagnostic] = field(default_factory=list)
    _loading: Loading | None = None
    _read: set[Path] = field(default_factory=set)
    _imports: dict[tuple[Path, str], _ReadImport] = field(default_factory=dict)

    def check(self, workspace: "Workspace", preview: Preview | None = None) -> None:
        """If this will take long, `preview` is first given what the quick stages have found."""
        self.files, self._read = [], set()
        loading = Loading(
            self.root,
            workspace.limits,
            recovers=True,
            options=workspace.options,
            read_rules=lambda path, _, at: workspace.text(Path(os.path.normpath(path)), at),
            parse=partial(self._parse, workspace),
            read_import=partial(self._read_import, workspace),
            earlier=self._loading,
        )
        quick = LOADING.index(resolve_names) + 1
        if run_stages(loading, LOADING[:quick]):
            if preview and len(loading.resolved) - len(loading.sound) > _SLOW_TO_CHECK:
                preview(_diagnostics(loading))
            run_stages(loading, LOADING[quick:])
        loading.earlier, self._loading, self.diagnostics = None, loading, _diagnostics(loading)
        relations = loading.program.relations
        short = (name for name in relations.aliases if name in relations and name.count(".") < 2)
        named = ((name, relations[name]) for name in (*relations, *short))
        self.relations = {name: r for name, r in named if UNNAMED not in r.qualifiers}

    def statements(self) -> list[Statement]:
        """With those of a component as its instances have them."""
        return [one for file in self.files for s in file.statements for one in self.copies(s)]

    def copies(self, statement: Statement) -> list[Statement]:
        """What a statement becomes in each instance of its component; outside one, itself."""
        return (self._loading.copies if self._loading else {}).get(id(statement), [statement])

    def file_named(self, link: Include | Import) -> Path:
        """An importer may have found it elsewhere, as it does the ontology that Kosumi ships."""
        if isinstance(link, Include):
            return _found(link.place, link.path, self._loading.options if self._loading else None)
        path = _beside(link.place, link.path)
        known = self._imports.get((path, link.name))
        return Path(known.imported.files[0]) if known and known.imported.files else path

    def rules_of(self, clause: Clause) -> list[Rule]:
        """The typed normal form of one of `statements`. Empty for a fact, or a wrong rule."""
        checked = self._loading and self._loading.sound.get(id(clause))
        return checked.rules if checked else []

    def _parse(self, workspace: "Workspace", text: str, name: str) -> list[Paragraph]:
        """A file that is included again may mean something else, and is not edited as that."""
        path = Path(os.path.normpath(name))
        file = workspace.parsed(path, text) if path not in self._read else RuleFile(str(path))
        file.update(text)
        self.files += [file] * (path not in self._read)
        self._read.add(path)
        return file.paragraphs

    def _read_import(
        self, workspace: "Workspace", _: Path, statement: Import, limits: Limits
    ) -> Imported:
        """It is read again only if the directive, or one of its files, has changed."""
        path, stamp = _beside(statement.place, statement.path), workspace.stamp
        known = self._imports.pop((path, statement.name), None)
        is_fresh = known and all(stamp(file) == old for file, old in known.stamps.items())
        if not (known and is_fresh and known.statement == statement):
            try:
                imported = read_import(path, statement, limits)
            except KosumiError as problem:
                raise _also_at(statement, problem) from None
            stamps = {file: stamp(file) for file in (path, *map(Path, imported.files))}
            known = _ReadImport(statement, stamps, imported)
        self._imports[path, statement.name] = known
        return known.imported


class Workspace:
    """`texts` are the open files. Every path is from `absolute`."""

    def __init__(self, texts: Mapping[Path, str] = {}, limits: Limits = DEFAULT_LIMITS) -> None:
        self.limits, self.options = limits, given_options()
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

    def rule_file(self, path: Path) -> RuleFile:
        """With its macros replaced as they last were, unless it has changed since."""
        text, file = self.text(path), self._rule_files.get(path)
        return file if file and lexer.as_written(file.text) == text else self.parsed(path, text)

    def parsed(self, path: Path, text: str) -> RuleFile:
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
        users = self.users(path) + [path] * (read_as(path) == RULES)
        return [self.program(root) for root in self.tops(users)]

    def users(self, path: Path) -> list[Path]:
        """The other rule files that include or import it, directly or not."""
        near = self._rule_files_near(path)
        named_by = by_first((link, file) for file in near for link in self._links_of(file))
        return sorted(reachable([path], lambda file: named_by.get(file, ())) - {path})

    def tops(self, files: list[Path]) -> list[Path]:
        """Enough of the files to reach them all, even where they include each other."""
        named = {link for file in files for link in self._links_of(file)}
        tops, reached = [], set[Path]()
        for file in sorted(files, key=lambda file: file in named):
            if file not in reached:
                tops.append(file)
                reached.update(reachable([file], lambda one: {*self._links_of(one)} - reached))
        return tops

    def _rule_files_near(self, path: Path) -> Iterable[Path]:
        folders = [folder for folder in self.folders if path.is_relative_to(folder)]
        for folder in {*folders, path.parent} - self._listings.keys():
            found = files_under(folder, RULES) if folder in folders else _beside_and_above(folder)
            self._listings[folder] = list(itertools.islice(found, MOST_FILES))
        listed = (file for folder in (*folders, path.parent) for file in self._listings[folder])
        return {*listed, *(file for file in self.texts if read_as(file) == RULES)}

    def _links_of(self, path: Path) -> list[Path]:
        """Found without parsing, since most files nearby have nothing to do with the open ones."""
        if read_as(path) != RULES:
            return []
        with suppress(KosumiError):
            now = self.stamp(path)
            if path not in self._links or self._links[path][0] != now:
                names, place = linked_paths(self.text(path)), Place(str(path))
                self._links[path] = now, [_found(place, name, self.options) for name in names]
            return self._links[path][1]
        return []


def _beside(place: Place, name: str) -> Path:
    """The file that a directive at this place names."""
    return Path(os.path.normpath(Path(place.file).parent / name))


def _found(place: Place, name: str, options: LoadOptions | None) -> Path:
    path = included_path(name, place, options.include_dirs if options else ())
    return absolute(path)


def _diagnostics(loading: Loading) -> list[Diagnostic]:
    """Their places are copied, since a later edit moves those of the rules."""
    found = {*loading.problems, *loading.program.warnings}
    if loading.lacks_a_file:  # It may declare what is missed.
        found = {one for one in found if one.code != Code.UNKNOWN_NAME}
    return sorted(replace(one, place=replace(one.place)) for one in found)


def _also_at(statement: Import, problem: KosumiError) -> KosumiError:
    """Rules that use a broken import are not checked, so their own file must show why."""
    if (first := problem.first).place.file == statement.place.file:
        return problem
    cause, hint = f"'{statement.path}' has an error", f"{first.place}: {first.cause}"
    failed = Diagnostic(Code.IMPORT_FAILED, statement.place, cause, hint)
    return KosumiError(failed, *problem.diagnostics)


def _beside_and_above(folder: Path) -> Iterator[Path]:
    for one in (folder, folder.parent):
        with suppress(OSError, ValueError):
            yield from (file for file in sorted(one.glob("*.dl")) if file.is_file())
