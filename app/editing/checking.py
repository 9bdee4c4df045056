"""The loader's checks on rules that are being typed. They go on past syntax errors, and a rule
that has not changed is not checked again."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from kosumi.app.editing.pieces import RuleFile
from kosumi.kernel.errors import Diagnostic, KosumiError, Place
from kosumi.kernel.limits import Limits
from kosumi.kernel.logic import expectations, syntax
from kosumi.kernel.logic.clauses import written_atoms
from kosumi.kernel.logic.functors import SYMBOL_TESTS
from kosumi.kernel.logic.loader import _Loader
from kosumi.kernel.logic.rules import Relation, Rule
from kosumi.kernel.logic.syntax import Clause, Statement

Reader = Callable[[Path, Place | None], RuleFile]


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
    context: object = None

    def statements(self) -> list[Statement]:
        return [statement for file in self.files for statement in file.statements]

    def rules_of(self, clause: Clause) -> list[Rule]:
        """With their variables' types. None for a fact, or a rule that has an error."""
        return outcome.rules if (outcome := self.outcomes.get(id(clause))) else []


def check_program(root: Path, read: Reader, limits: Limits, earlier: Program | None) -> Program:
    return _Checker(Program(root), earlier or Program(root), read, limits).check()


def beside(place: Place, name: str) -> Path:
    """The file that a directive at this place names."""
    return Path(os.path.normpath(Path(place.file).parent / name))


class _Checker(_Loader):
    def __init__(self, program: Program, earlier: Program, read: Reader, limits: Limits) -> None:
        super().__init__(limits, None)
        self._result, self._earlier, self._reader = program, earlier, read

    def check(self) -> Program:
        result = self._result
        try:
            self.load(result.root)
        except KosumiError as problem:
            self._problems += problem.diagnostics
        except RecursionError:
            cause = "the rules are nested too deeply to check"
            self._problems.append(Diagnostic(Place(str(result.root)), cause))
        unparsed = [problem for file in result.files for problem in file.problems]
        # The use that a relation lacks may be in a statement that did not parse.
        warnings = [w for w in self._program.warnings if not (unparsed and "never used" in w.cause)]
        found = {*unparsed, *self._problems, *warnings}
        result.diagnostics = sorted(replace(one, place=replace(one.place)) for one in found)
        result.relations = self._program.relations
        return result

    def _stop_on_problems(self) -> None:
        """A file that cannot be read ends the checks, since all that it declares would be missed."""
        if self._problems and not self._program.relations and self._result.context is None:
            raise KosumiError()

    def _read(self, path: Path, named_at: Place | None) -> list[Statement]:
        statements: list[Statement] = []
        with self._collecting():
            file = self._reader(path, named_at)
            if path.resolve() in self._files:
                return []
            self._files.add(path.resolve())
            self._result.files.append(file)
            self._broken.update(n for p in file.pieces if p.problem for n in p.unparsed_names())
            for statement in _without_tests(file):
                if isinstance(statement, syntax.Include):
                    statements += self._read(
                        beside(statement.place, statement.path), statement.place
                    )
                else:
                    statements.append(statement)
        return statements

    def _declare(self, statements: Sequence[Statement], file: Place) -> None:
        super()._declare(statements, file)
        shared = (syntax.TypeDeclaration, syntax.FunctorDeclaration)
        self._result.context = (
            [statement for statement in statements if isinstance(statement, shared)],
            self._program.relations.keys() & {*SYMBOL_TESTS},
        )
        if self._result.context != self._earlier.context:
            self._earlier.outcomes.clear()

    def _add_relation(self, relation: Relation) -> None:
        """An unchanged declaration gives the same object as before, which checked rules name."""
        old = self._earlier.relations.get(relation.name)
        is_plain = relation.declared_types and not relation.qualifiers & {"eqrel", "inline"}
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
        rules, untyped = len(program.rules), len(self._untyped_rules)
        warnings, problems = len(program.warnings), len(self._problems)
        super()._add_clause(clause)
        if len(program.rules) > rules and len(self._problems) == problems:
            self._result.outcomes[id(clause)] = _Outcome(
                clause,
                [program.relations[atom.name] for atom in written_atoms(clause)],
                program.rules[rules:],
                self._untyped_rules[untyped:],
                program.warnings[warnings:],
            )


def _without_tests(file: RuleFile) -> list[Statement]:
    is_test = expectations.is_test_file(file.file)
    return expectations.as_rules(file.statements) if is_test else file.statements
