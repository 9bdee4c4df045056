"""The loader's checks on rules that are being typed. They go on past syntax errors, and a rule
that has not changed is not checked again."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple, Protocol

from kosumi.app.tools.editing.pieces import RuleFile
from kosumi.base.codes import Code
from kosumi.base.errors import Diagnostic, KosumiError, Place
from kosumi.base.limits import Limits
from kosumi.kernel.inspect.rules import (
    SYMBOL_TESTS,
    UNNAMED,
    Imported,
    Relation,
    Rule,
    _Loader,
    relation_of,
    written_atoms,
)
from kosumi.kernel.inspect.text import Call, Clause, Statement, expectations, provenance, tree

_MOST_IN_A_HURRY = 200


class Sources(Protocol):
    limits: Limits

    def rule_file(self, path: Path, named_at: Place | None = None) -> RuleFile: ...

    def stamp(self, path: Path) -> object: ...


class _Import(NamedTuple):
    statement: tree.Import
    stamps: Mapping[Path, object] = {}
    imported: Imported | None = None


@dataclass
class _Outcome:
    """What checking a sound clause added to the program, and the relations that it named."""

    clause: Clause
    relations: list[Relation]
    rules: list[Rule]
    untyped: list[Rule]
    warnings: list[Diagnostic]


@dataclass
class Program:
    """As much of a program as could be loaded. `root` is the file that includes the others."""

    root: Path
    files: list[RuleFile] = field(default_factory=list)
    relations: dict[str, Relation] = field(default_factory=dict)
    diagnostics: list[Diagnostic] = field(default_factory=list)
    outcomes: dict[int, _Outcome] = field(default_factory=dict)
    imports: dict[int, _Import] = field(default_factory=dict)
    context: object = None
    is_whole: bool = True

    def statements(self) -> list[Statement]:
        return [statement for file in self.files for statement in file.statements]

    def file_named(self, link: tree.Include | tree.Import) -> Path:
        """An importer may have found it elsewhere, as it does the ontology that Kosumi ships."""
        imported = known.imported if (known := self.imports.get(id(link))) else None
        return (
            Path(imported.files[0])
            if imported and imported.files
            else beside(link.place, link.path)
        )

    def rules_of(self, clause: Clause) -> list[Rule]:
        """With their variables' types. Empty for a fact, or a rule that has an error."""
        return outcome.rules if (outcome := self.outcomes.get(id(clause))) else []


def check_program(
    root: Path, sources: Sources, earlier: Program | None, hurry: bool = False
) -> Program:
    """In a `hurry`, only names and arities are checked if very many rules are new."""
    return _Checker(Program(root), earlier or Program(root), sources, hurry).check()


def beside(place: Place, name: str) -> Path:
    """The file that a directive at this place names."""
    return Path(os.path.normpath(Path(place.file).parent / name))


class _Checker(_Loader):
    def __init__(self, program: Program, earlier: Program, sources: Sources, hurry: bool) -> None:
        super().__init__(sources.limits, None)
        self._hurry, self._lacks_a_file = hurry, False
        self._unknown: dict[str, Diagnostic] = {}
        self._result, self._earlier, self._sources = program, earlier, sources

    def check(self) -> Program:
        result = self._result
        try:
            self.load(result.root)
        except KosumiError as problem:
            self._problems += problem.diagnostics
        except RecursionError:
            cause = "the rules are nested too deeply to check"
            self._problems.append(Diagnostic(Code.PAST_LIMIT, Place(str(result.root)), cause))
        found = {problem for file in result.files for problem in file.problems}
        warnings = self._program.warnings
        # The use or the declaration that is missed may be in what could not be read.
        if found or self._lacks_a_file:
            warnings = [one for one in warnings if "never used" not in one.cause]
        missed = ("unknown relation", "unknown type") * self._lacks_a_file
        found.update(warnings, (one for one in self._problems if not one.cause.startswith(missed)))
        result.diagnostics = sorted(replace(one, place=replace(one.place)) for one in found)
        relations = self._program.relations.items()
        result.relations = {name: r for name, r in relations if UNNAMED not in r.qualifiers}
        return result

    def _stop_on_problems(self) -> None:
        """The checks go on whatever they have found."""

    def _read(self, path: Path, named_at: Place | None) -> list[Statement]:
        statements: list[Statement] = []
        with self._collecting():
            try:
                file = self._sources.rule_file(path, named_at)
            except KosumiError:
                self._lacks_a_file = True
                raise
            if path.resolve() in self._files:
                return []
            self._files.add(path.resolve())
            self._result.files.append(file)
            self._broken.update(n for p in file.pieces if p.problem for n in p.unparsed_names())
            for statement in self._without_tests(file):
                if isinstance(statement, tree.Pragma) and statement.key == provenance.PRAGMA:
                    with self._collecting():
                        provenance.check_theory(statement.value, path, self._limits)
                if isinstance(statement, tree.Include):
                    statements += self._read(
                        beside(statement.place, statement.path), statement.place
                    )
                else:
                    statements.append(statement)
        return statements

    def _declare(self, statements: Sequence[Statement], file: Place) -> None:
        super()._declare(statements, file)
        shared = (tree.TypeDeclaration, tree.FunctorDeclaration)
        self._result.context = (
            [statement for statement in statements if isinstance(statement, shared)],
            self._program.relations.keys() & {*SYMBOL_TESTS},
        )
        if self._result.context != self._earlier.context:
            self._earlier.outcomes.clear()
        rules = {id(s) for s in statements if isinstance(s, Clause) and s.body}
        if self._hurry and len(rules - self._earlier.outcomes.keys()) > _MOST_IN_A_HURRY:
            self._result.is_whole = False

    def _read_import(self, path: Path, statement: tree.Import) -> Imported:
        """It is read again only if one of its files has changed."""
        stamps, imported = self._earlier.imports.get(id(statement), _Import(statement))[1:]
        if imported is None or stamps != {file: self._sources.stamp(file) for file in stamps}:
            try:
                imported = super()._read_import(beside(statement.place, statement.path), statement)
            except KosumiError as problem:
                raise _also_at(statement, problem) from None
            files = (beside(statement.place, statement.path), *map(Path, imported.files))
            stamps = {file: self._sources.stamp(file) for file in files}
        self._result.imports[id(statement)] = _Import(statement, stamps, imported)
        return imported

    def _add_relation(self, relation: Relation) -> None:
        """An unchanged declaration gives the same object as before, which checked rules name."""
        old = self._earlier.relations.get(relation.name)
        is_plain = (
            relation.declared_types
            and not relation.source
            and not relation.qualifiers & {"eqrel", "inline"}
        )
        is_new = relation.name not in self._program.relations
        if old and is_plain and is_new and vars(old) | {"place": relation.place} == vars(relation):
            vars(old)["place"] = relation.place
            relation = old
        super()._add_relation(relation)

    def _add_clause(self, clause: Clause) -> None:
        program, known = self._program, self._earlier.outcomes.get(id(clause))
        if known and all(program.relations.get(r.name) is r for r in known.relations):
            program.rules += known.rules
            program.warnings += known.warnings
            self._untyped_rules += known.untyped
            self._result.outcomes[id(clause)] = known
            return
        if self._broken and self._uses_what_is_broken(clause):
            return
        atoms = written_atoms(clause)
        if not self._are_declared(atoms) or not self._result.is_whole:
            return
        rules, untyped = len(program.rules), len(self._untyped_rules)
        warnings, problems = len(program.warnings), len(self._problems)
        super()._add_clause(clause)
        if len(program.rules) > rules and len(self._problems) == problems:
            self._result.outcomes[id(clause)] = _Outcome(
                clause,
                [program.relations[atom.name] for atom in atoms],
                program.rules[rules:],
                self._untyped_rules[untyped:],
                program.warnings[warnings:],
            )

    def _are_declared(self, atoms: list[Call]) -> bool:
        """A close name is looked for once: all uses miss a declaration that is being edited."""
        before = len(self._problems)
        for atom in atoms:
            if known := self._unknown.get(atom.name):
                self._problems.append(replace(known, place=atom.place))
                continue
            try:
                relation_of(atom, self._program.relations)
            except KosumiError as problem:
                self._problems += problem.diagnostics
                if atom.name not in self._program.relations:
                    self._unknown[atom.name] = problem.diagnostics[0]
        return len(self._problems) == before

    def _without_tests(self, file: RuleFile) -> list[Statement]:
        if not expectations.is_test_file(file.file):
            return file.statements
        with self._collecting():
            return expectations.as_rules(file.statements)
        return [s for s in file.statements if not (isinstance(s, Clause) and s.body)]


def _also_at(statement: tree.Import, problem: KosumiError) -> KosumiError:
    """Rules that use a broken import are not checked, so their own file must show why."""
    first = problem.diagnostics[0]
    if first.place.file == statement.place.file:
        return problem
    cause, hint = f"'{statement.path}' has an error", f"{first.place}: {first.cause}"
    return KosumiError(
        Diagnostic(Code.IMPORT_FAILED, statement.place, cause, hint), *problem.diagnostics
    )
