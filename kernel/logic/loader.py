"""From a rule file, with all that it includes and imports, to a checked program.

The stages: read, declare, normalise, ground, type, stratify. Each reports all its problems at once.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from kosumi.kernel.errors import Diagnostic, KosumiError, Place, did_you_mean, error
from kosumi.kernel.files import read_text
from kosumi.kernel.limits import Limits
from kosumi.kernel.logic import syntax
from kosumi.kernel.logic.clauses import normalise, relation_of
from kosumi.kernel.logic.degrees import check_degrees
from kosumi.kernel.logic.facts_files import check_options
from kosumi.kernel.logic.functors import ANY
from kosumi.kernel.logic.inference import typed_constant, with_types
from kosumi.kernel.logic.parser import parse
from kosumi.kernel.logic.planner import check_grounded
from kosumi.kernel.logic.rules import Relation, Row, Rule
from kosumi.kernel.logic.strata import Stratum, stratify
from kosumi.kernel.logic.syntax import Call, Clause, Constant, Directive, Statement, Variable

_IO_QUALIFIERS = ("input", "output", "printsize")


@dataclass
class Checked:
    """A program that passed every check. `facts` are those written in its files."""

    relations: dict[str, Relation] = field(default_factory=dict)
    rules: list[Rule] = field(default_factory=list)
    facts: dict[Relation, dict[Row, Clause]] = field(default_factory=dict)
    directives: list[Directive] = field(default_factory=list)
    strata: list[Stratum] = field(default_factory=list)
    warnings: list[Diagnostic] = field(default_factory=list)


def load_checked(path: Path, limits: Limits) -> Checked:
    try:
        return _Loader(limits).load(path)
    except RecursionError:
        raise error(Place(str(path)), "the rules are nested too deeply to check") from None


def included_files(path: Path, limits: Limits) -> set[Path]:
    """The other rule files that this one reads, as far as they can be read."""
    loader = _Loader(limits)
    with suppress(RecursionError):
        loader._read(path, None)
    return loader._files - {path.resolve()}


class _Loader:
    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._program = Checked()
        self._problems: list[Diagnostic] = []
        self._files: set[Path] = set()
        self._types: dict[str, syntax.TypeDeclaration] = {}

    def load(self, path: Path) -> Checked:
        statements = self._read(path, None)
        self._stop_on_problems()
        clauses = self._declare(statements)
        self._stop_on_problems()
        program = self._program
        for directive in program.directives:
            with self._collecting():
                self._check_directive(directive)
        for clause in clauses:
            with self._collecting():
                self._add_clause(clause)
        program.strata = stratify(program.rules, self._problems)
        for stratum in program.strata:
            self._problems += check_degrees(stratum)
        self._stop_on_problems()
        program.warnings = sorted(set(program.warnings))
        return program

    @contextmanager
    def _collecting(self) -> Iterator[None]:
        try:
            yield
        except KosumiError as problem:
            self._problems += problem.diagnostics

    def _stop_on_problems(self) -> None:
        if self._problems:
            raise KosumiError(*self._problems)

    def _read(self, path: Path, named_at: Place | None) -> list[Statement]:
        """The file's statements with its includes put in. A file is included only once."""
        statements: list[Statement] = []
        with self._collecting():
            text = read_text(path, self._limits, named_at)
            if path.resolve() in self._files:
                return []
            self._files.add(path.resolve())
            for statement in parse(text, str(path)):
                if isinstance(statement, syntax.Include):
                    statements += self._read(path.parent / statement.path, statement.place)
                else:
                    statements.append(statement)
        return statements

    def _declare(self, statements: Sequence[Statement]) -> list[Clause]:
        clauses: list[Clause] = []
        imports: set[tuple[Path, str]] = set()
        for type_ in (s for s in statements if isinstance(s, syntax.TypeDeclaration)):
            name = type_.name
            if name.name in ANY or self._types.setdefault(name.name, type_) is not type_:
                self._problems.append(
                    Diagnostic(name.place, f"the type '{name.name}' already exists")
                )
        for statement in statements:
            with self._collecting():
                match statement:
                    case syntax.TypeDeclaration():
                        self._primitive(statement.name)
                    case syntax.Declaration():
                        clauses += self._add_declaration(statement)
                    case syntax.Import():
                        path = Path(statement.place.file).parent / statement.path
                        if (path.absolute(), statement.name) not in imports:
                            imports.add((path.absolute(), statement.name))
                            self._add_import(path, statement)
                    case Directive():
                        self._program.directives.append(statement)
                    case Clause():
                        clauses.append(statement)
        return clauses

    def _primitive(self, type_name: Variable, within: tuple[str, ...] = ()) -> str:
        name = type_name.name
        if name in within:
            raise error(type_name.place, f"the type '{name}' is defined in terms of itself")
        if name in self._types:
            found = {self._primitive(m, (*within, name)) for m in self._types[name].members}
            if len(found) > 1:
                cause = f"the type '{name}' mixes {' and '.join(sorted(found))}"
                raise error(self._types[name].name.place, cause)
            return found.pop()
        if name not in (*ANY, syntax.DEGREE):
            hint = did_you_mean(name, [*ANY, syntax.DEGREE, *self._types])
            raise error(type_name.place, f"unknown type '{name}'", hint)
        return name

    def _add_declaration(self, declaration: syntax.Declaration) -> list[Clause]:
        columns = tuple(name for name, _ in declaration.columns)
        types = [self._primitive(type_name) for _, type_name in declaration.columns]
        if syntax.DEGREE in types[:-1]:
            place = declaration.columns[types.index(syntax.DEGREE)][1].place
            raise error(place, "only the last column can be a degree", "use float for the others")
        graded = types[-1:] == [syntax.DEGREE]
        stored = tuple(syntax.FLOAT if type_ == syntax.DEGREE else type_ for type_ in types)
        clauses = []
        for name in declaration.names:
            self._add_relation(Relation(name.name, columns, stored, name.place, graded))
            kinds = [kind for kind in declaration.qualifiers if kind in _IO_QUALIFIERS]
            self._program.directives += [Directive(kind, name.name, name.place) for kind in kinds]
            if "eqrel" in declaration.qualifiers:
                if len(types) != 2 or types[0] != types[1]:
                    raise error(name.place, "an eqrel needs two columns of one type")
                clauses += _equivalence_clauses(name)
        return clauses

    def _add_import(self, path: Path, statement: syntax.Import) -> None:
        from kosumi.kernel.logic.imports import imported_relations  # lxml is slow to import.

        for relation in imported_relations(path, statement, self._limits):
            self._add_relation(relation)

    def _add_relation(self, relation: Relation) -> None:
        first = self._program.relations.setdefault(relation.name, relation)
        if first is not relation:
            raise error(relation.place, f"'{relation.name}' is already declared at {first.place}")

    def _check_directive(self, directive: Directive) -> None:
        relation = self._program.relations.get(directive.relation)
        if relation is None:
            hint = did_you_mean(directive.relation, self._program.relations)
            raise error(directive.place, f"unknown relation '{directive.relation}'", hint)
        if relation.compute:
            cause = f"'{relation.name}' is computed on demand, so it has no {directive.kind}"
            raise error(directive.place, cause, "use it in a rule for a relation of your own")
        check_options(directive, relation)

    def _add_clause(self, clause: Clause) -> None:
        head, relations = clause.heads[0], self._program.relations
        constants = [term for term in head.arguments if isinstance(term, Constant)]
        is_fact = not clause.body and len(clause.heads) == 1 and constants == list(head.arguments)
        if is_fact and not (relation := relation_of(head, relations)).compute:
            row = tuple(c.value for c in map(typed_constant, constants, relation.types))
            if relation.graded and not 0 <= float(row[-1]) <= 1:
                raise error(constants[-1].place, f"a degree is from 0 to 1, not {row[-1]}")
            self._program.facts.setdefault(relation, {}).setdefault(row, clause)
            return
        for rule in normalise(clause, relations, self._limits):
            check_grounded(rule)
            typed = with_types(rule, self._program.warnings)
            check_grounded(typed)  # A promotion can take away an equality's power to bind.
            self._program.rules.append(typed)


def _equivalence_clauses(name: Variable) -> list[Clause]:
    def atom(left: str, right: str) -> Call:
        return Call(
            name.name, (Variable(left, name.place), Variable(right, name.place)), name.place
        )

    chain = Call(syntax.AND, (atom("x", "y"), atom("y", "z")), name.place)
    return [
        Clause((atom("y", "x"),), atom("x", "y"), "An equivalence holds both ways."),
        Clause((atom("x", "z"),), chain, "An equivalence is transitive."),
    ]
