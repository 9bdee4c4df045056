"""The kernel's stages, run on rules that are being typed. They go on past syntax errors, and what
has not changed is not read or checked again."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple, Protocol

from kosumi.app.tools.editing.rule_file import RuleFile
from kosumi.base.codes import Code
from kosumi.base.errors import Diagnostic, KosumiError, Place
from kosumi.base.limits import Limits
from kosumi.kernel.inspect.rules import UNNAMED, Imported, Relation, Rule
from kosumi.kernel.inspect.stages import LOADING, Loading, read_import, resolve_names, run_stages
from kosumi.kernel.inspect.text import Clause, Import, Include, Paragraph, Statement

_SLOW_TO_CHECK = 200  # New clauses.
Preview = Callable[[list[Diagnostic]], None]


class Files(Protocol):
    """What a `Workspace` knows."""

    limits: Limits

    def rule_file(self, path: Path, named_at: Place | None = None) -> RuleFile: ...

    def stamp(self, path: Path) -> object: ...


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
    _imports: dict[tuple[Path, str], _ReadImport] = field(default_factory=dict)

    def check(self, files: Files, preview: Preview | None = None) -> None:
        """If this will take long, `preview` is first given what the quick stages have found."""
        self.files = []
        loading = Loading(
            self.root,
            files.limits,
            recovers=True,
            read_rules=partial(self._read_rules, files),
            read_import=partial(self._read_import, files),
            earlier=self._loading,
        )
        quick = LOADING.index(resolve_names) + 1
        if run_stages(loading, LOADING[:quick]):
            if preview and len(loading.resolved) - len(loading.sound) > _SLOW_TO_CHECK:
                preview(_diagnostics(loading))
            run_stages(loading, LOADING[quick:])
        loading.earlier, self._loading, self.diagnostics = None, loading, _diagnostics(loading)
        relations = loading.program.relations.items()
        self.relations = {name: r for name, r in relations if UNNAMED not in r.qualifiers}

    def statements(self) -> list[Statement]:
        return [statement for file in self.files for statement in file.statements]

    def file_named(self, link: Include | Import) -> Path:
        """An importer may have found it elsewhere, as it does the ontology that Kosumi ships."""
        path = beside(link.place, link.path)
        known = self._imports.get((path, link.name)) if isinstance(link, Import) else None
        return Path(known.imported.files[0]) if known and known.imported.files else path

    def rules_of(self, clause: Clause) -> list[Rule]:
        """With their variables' types. Empty for a fact, or a rule that has an error."""
        checked = self._loading and self._loading.sound.get(id(clause))
        return checked.rules if checked else []

    def _read_rules(
        self, files: Files, path: Path, _: Limits, named_at: Place | None
    ) -> list[Paragraph]:
        file = files.rule_file(Path(os.path.normpath(path)), named_at)
        self.files += [file] * (file not in self.files)
        return file.paragraphs

    def _read_import(self, files: Files, _: Path, statement: Import, limits: Limits) -> Imported:
        """It is read again only if the directive, or one of its files, has changed."""
        path, stamp = beside(statement.place, statement.path), files.stamp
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


def beside(place: Place, name: str) -> Path:
    """The file that a directive at this place names."""
    return Path(os.path.normpath(Path(place.file).parent / name))


def _diagnostics(loading: Loading) -> list[Diagnostic]:
    """With places of their own, which no later edit moves."""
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
