"""From a rule file, with all that it includes and imports, to a checked program.

The stages: read, declare, normalise, ground, type, inline, stratify. A syntax error ends the load;
all other problems are reported at once.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from kosumi.base.codes import Code
from kosumi.base.errors import Diagnostic, KosumiError, Place, error
from kosumi.base.files import read_text
from kosumi.base.limits import Limits
from kosumi.kernel.logic.check import equivalence, expectations, lint, provenance
from kosumi.kernel.logic.check.clauses import normalise, relation_of, unknown
from kosumi.kernel.logic.check.declared_types import Types
from kosumi.kernel.logic.check.degrees import check_degrees
from kosumi.kernel.logic.check.functors import REGISTERING
from kosumi.kernel.logic.check.imports import Imported, importer_for, read_import
from kosumi.kernel.logic.check.inlining import Inliner
from kosumi.kernel.logic.check.magic_sets import with_lazy
from kosumi.kernel.logic.check.rules import INLINE, Relation, Row, Rule
from kosumi.kernel.logic.check.strata import Stratum, stratify
from kosumi.kernel.logic.check.type_inference import typed_constant, with_types
from kosumi.kernel.logic.check.user_functors import Function, annotated_types, user_functor
from kosumi.kernel.logic.plan.planner import check_grounded, grounded
from kosumi.kernel.logic.syntax import tree
from kosumi.kernel.logic.syntax.parser import parse
from kosumi.kernel.logic.syntax.tree import Clause, Constant, Directive, Statement, Variable
from kosumi.kernel.tables.facts_files import check_options

_IO_QUALIFIERS = ("input", "output", "printsize")


@dataclass
class Checked:
    """A program that passed every check. `facts` are those written in its files.

    `links` has, for each `eqrel`, the relation that takes its facts and rules.
    """

    relations: dict[str, Relation] = field(default_factory=dict)
    rules: list[Rule] = field(default_factory=list)
    facts: dict[Relation, dict[Row, Clause]] = field(default_factory=dict)
    directives: list[Directive] = field(default_factory=list)
    strata: list[Stratum] = field(default_factory=list)
    warnings: list[Diagnostic] = field(default_factory=list)
    inline: set[Relation] = field(default_factory=set)
    links: dict[Relation, Relation] = field(default_factory=dict)
    imports: list[Imported] = field(default_factory=list)

    @property
    def axiom_files(self) -> set[str]:
        return {file for one in self.imports for file in one.files}


def load_checked(
    path: Path, limits: Limits, functions: Mapping[str, Function] | None = None
) -> Checked:
    """With no `functions` at all, declared functors are checked but the program cannot be run."""
    try:
        return _Loader(limits, functions).load(path)
    except RecursionError:
        raise error(Code.PAST_LIMIT, path, "the rules are nested too deeply to check") from None


def included_files(path: Path, limits: Limits) -> set[Path]:
    """The other rule files that this one reads, as far as they can be read."""
    loader = _Loader(limits, None)
    with suppress(RecursionError):
        loader._read(path, None)
    return loader._files - {path.resolve()}


class _Loader:
    def __init__(self, limits: Limits, functions: Mapping[str, Function] | None) -> None:
        self._limits, self._functions = limits, functions
        self._program = Checked()
        self._problems: list[Diagnostic] = []
        self._files: set[Path] = set()
        self._learned_files: set[str] = set()
        self._types = Types()
        self._functors: dict[str, Relation] = {}
        self._pragmas: dict[str, set[str]] = {}
        # What is wrongly declared is reported once, not again at each use.
        self._broken: set[str] = set()
        self._untyped_rules: list[Rule] = []

    def load(self, path: Path) -> Checked:
        if importer_for(path):  # An ontology is a program too, with no prefix to its names.
            statements: list[Statement] = [tree.Import(path.name, "", Place(str(path)))]
        else:
            statements = self._read(path, None)
        self._stop_on_problems()
        self._declare(statements, Place(str(path)))
        program, clauses = self._program, [s for s in statements if isinstance(s, Clause)]
        defined = {head.name for clause in clauses if clause.body for head in clause.heads}
        # Substituting a relation with a degree would lose its choice of the greatest.
        program.inline = {
            r
            for r in program.relations.values()
            if INLINE in r.qualifiers and r.name in defined and not r.graded
        } - program.links.keys()
        for directive in program.directives:
            with self._collecting():
                self._check_directive(directive)
        for clause in clauses:
            with self._collecting():
                self._add_clause(clause)
        self._arrange_rules()
        self._stop_on_problems()
        imported = {relation.name for one in program.imports for relation in one.relations}
        own = [relation for name, relation in program.relations.items() if name not in imported]
        unused = lint.unused_relations(own, clauses, program.directives)
        # Learned rules keep their theory's inputs, used or not.
        is_learned = provenance.PRAGMA in self._pragmas
        program.warnings = sorted({*program.warnings, *(() if is_learned else unused)})
        return program

    @contextmanager
    def _collecting(self, *declared: str) -> Iterator[None]:
        try:
            yield
        except KosumiError as problem:
            self._problems += problem.diagnostics
            self._broken.update(declared)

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
            parsed = parse(text, str(path))
            if expectations.is_test_file(path):
                parsed = expectations.as_rules(parsed)
            for statement in parsed:
                if isinstance(statement, tree.Pragma) and statement.key == provenance.PRAGMA:
                    provenance.check_theory(statement.value, path, self._limits)
                    self._learned_files.add(str(path))
                if isinstance(statement, tree.Include):
                    statements += self._read(path.parent / statement.path, statement.place)
                else:
                    statements.append(statement)
        return statements

    def _declare(self, statements: Sequence[Statement], file: Place) -> None:
        imports: set[tuple[Path, str]] = set()
        for type_ in (s for s in statements if isinstance(s, tree.TypeDeclaration)):
            with self._collecting():
                self._types.add(type_)
        for statement in statements:
            match statement:
                case tree.TypeDeclaration():
                    with self._collecting():
                        self._types.primitive(statement.name)
                case tree.Declaration():
                    with self._collecting(*(name.name for name in statement.names)):
                        self._add_declaration(statement)
                case tree.FunctorDeclaration():
                    with self._collecting(f"@{statement.name.name}"):
                        self._add_functor(statement)
                case tree.Import():
                    path = Path(statement.place.file).parent / statement.path
                    if (path.absolute(), statement.name) not in imports:
                        imports.add((path.absolute(), statement.name))
                        with self._collecting(statement.name):
                            self._add_import(path, statement)
                case tree.Pragma():
                    listed = {name.strip() for name in statement.value.split(",")}
                    self._pragmas.setdefault(statement.key, set()).update(listed)
                case Directive():
                    self._program.directives.append(statement)
        for name, function in (self._functions or {}).items():
            if f"@{name}" not in {*self._functors, *self._broken}:
                with self._collecting(f"@{name}"):
                    types = annotated_types(name, function, file)
                    self._functors[f"@{name}"] = user_functor(name, function, types, file)

    def _stored_types(self, declared: Sequence[Variable]) -> tuple[str, ...]:
        types = map(self._types.primitive, declared)
        return tuple(tree.FLOAT if type_ == tree.DEGREE else type_ for type_ in types)

    def _add_declaration(self, declaration: tree.Declaration) -> None:
        declared = [type_name for _, type_name in declaration.columns]
        degrees = [self._types.primitive(type_name) == tree.DEGREE for type_name in declared]
        if any(degrees[:-1]):
            place = declared[degrees.index(True)].place
            raise error(
                Code.BAD_DECLARATION,
                place,
                "only the last column can be a degree",
                "use float for the others",
            )
        for name in declaration.names:
            relation = Relation(
                name.name,
                tuple(column for column, _ in declaration.columns),
                self._stored_types(declared),
                name.place,
                graded=any(degrees),
                declared_types=tuple(type_name.name for type_name in declared),
                qualifiers=frozenset(declaration.qualifiers),
            )
            self._add_relation(relation)
            kinds = [kind for kind in declaration.qualifiers if kind in _IO_QUALIFIERS]
            self._program.directives += [Directive(kind, name.name, name.place) for kind in kinds]
            if "eqrel" in relation.qualifiers:
                if len(declared) != 2 or len(set(relation.types)) > 1 or relation.graded:
                    raise error(
                        Code.BAD_DECLARATION, name.place, "an eqrel needs two columns of one type"
                    )
                self._program.links[relation] = equivalence.links_of(relation)

    def _add_functor(self, declaration: tree.FunctorDeclaration) -> None:
        name, place = declaration.name.name, declaration.name.place
        types = self._stored_types(declaration.types)
        function = _never_called if self._functions is None else self._functions.get(name)
        if function is None:
            raise error(
                Code.BAD_DECLARATION,
                place,
                f"the user-defined functor '{name}' has no function",
                REGISTERING,
            )
        self._functors[f"@{name}"] = user_functor(name, function, types, place)

    def _add_import(self, path: Path, statement: tree.Import) -> None:
        program, imported = self._program, self._read_import(path, statement)
        for relation in imported.relations:
            self._add_relation(relation)
        program.imports.append(imported)
        program.rules += imported.rules
        program.facts |= {relation: dict(rows) for relation, rows in imported.facts.items()}
        program.warnings += imported.warnings

    def _read_import(self, path: Path, statement: tree.Import) -> Imported:
        return read_import(path, statement, self._limits)

    def _add_relation(self, relation: Relation) -> None:
        first = self._program.relations.setdefault(relation.name, relation)
        if first is not relation:
            raise error(
                Code.DUPLICATE_NAME,
                relation.place,
                f"'{relation.name}' is already declared at {first.place}",
            )

    def _check_directive(self, directive: Directive) -> None:
        relation = self._program.relations.get(directive.relation)
        if directive.relation in self._broken:
            return
        if relation is None:
            raise unknown(directive.relation, directive.place, self._program.relations)
        if relation.compute or INLINE in relation.qualifiers:
            kind = "computed on demand" if relation.compute else "inline"
            cause = f"'{relation.name}' is {kind}, so it has no {directive.kind}"
            raise error(
                Code.BAD_DIRECTIVE,
                directive.place,
                cause,
                "use it in a rule for a relation of your own",
            )
        check_options(directive, relation)

    def _add_clause(self, clause: Clause) -> None:
        if self._broken and self._uses_what_is_broken(clause):
            return
        program, head = self._program, clause.heads[0]
        constants = [term for term in head.arguments if isinstance(term, Constant)]
        if not clause.body and len(clause.heads) == 1 and constants == list(head.arguments):
            relation = relation_of(head, program.relations)
            if not relation.compute and relation not in program.inline:
                row = tuple(c.value for c in map(typed_constant, constants, relation.types))
                if relation.graded and not 0 <= float(row[-1]) <= 1:
                    raise error(
                        Code.DEGREE_OUT_OF_RANGE,
                        constants[-1].place,
                        f"a degree is from 0 to 1, not {row[-1]}",
                    )
                holder = program.links.get(relation, relation)
                program.facts.setdefault(holder, {}).setdefault(row, clause)
                return
        rules = normalise(clause, program.relations, self._limits)
        self._untyped_rules += rules
        for rule in rules:
            with self._collecting():
                program.rules.append(self._checked_rule(rule))
        if program.relations[head.name] not in program.inline:
            program.warnings += lint.variables_used_once(clause)

    def _uses_what_is_broken(self, clause: Clause) -> bool:
        level = [term for term in (*clause.heads, clause.body) if term]
        while level:
            calls = [term.name for term in level if isinstance(term, tree.Call)]
            if any({name, name.partition(".")[0]} & self._broken for name in calls):
                return True
            level = [part for term in level for part in tree.parts(term)]
        return False

    def _checked_rule(self, rule: Rule) -> Rule:
        from_caller: dict[str, str] = {}
        if rule.relation in self._program.inline:
            own = grounded(rule.body)
            columns = zip(rule.head, rule.relation.types, strict=True)
            from_caller = {
                v.name: type_
                for v, type_ in columns
                if isinstance(v, Variable) and v.name not in own
            }
        check_grounded(rule, from_caller)
        # A learned rule joins its theory's steps, so any division there may now feed a degree.
        warnings = [] if rule.place.file in self._learned_files else self._program.warnings
        rule = with_types(replace(rule, types=from_caller), self._functors, warnings)
        check_grounded(rule, from_caller)  # A promotion can take away an equality's power to bind.
        self._problems += self._types.check(rule)
        return rule

    def _arrange_rules(self) -> None:
        program = self._program
        cycles: list[Diagnostic] = []
        if self._problems:  # A rule with a wrong type can still show a cycle.
            stratify(self._untyped_rules, cycles)
        if cycles:
            self._problems += cycles
            return
        written, inliner = program.rules, Inliner(program.rules, program.inline)
        program.rules = []
        for rule in written:
            holder = program.links.get(rule.relation, rule.relation)
            with self._collecting():
                program.rules += [replace(one, relation=holder) for one in inliner.expand(rule)]
        for relation, links in program.links.items():
            program.rules += equivalence.closure_rules(relation, links)
        strata = stratify(program.rules, self._problems)
        for stratum in strata:
            self._problems += check_degrees(stratum)
        shown = {d.relation for d in program.directives if d.kind != "input"}
        whole = self._named(shown | self._pragmas.get("magic-transform-exclude", set()))
        magic = self._named(self._pragmas.get("magic-transform", set()))
        magic |= {r for r in program.relations.values() if r.qualifiers & {"magic", INLINE}}
        program.strata = with_lazy(strata, magic - program.inline, whole, program.inline)

    def _named(self, names: set[str]) -> set[Relation]:
        return {r for name, r in self._program.relations.items() if names & {name, "*"}}


def _never_called(*_: object) -> None:
    raise AssertionError("a program loaded for checking alone is not run")
