"""The stages that turn files into one list of statements."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from kosumi.base.codes import Code
from kosumi.base.containers import by_first
from kosumi.base.errors import KosumiError, Place
from kosumi.base.files import real_path
from kosumi.base.limits import check_time
from kosumi.kernel.logic.check import expectations, lint, provenance
from kosumi.kernel.logic.check.imports import importer_for
from kosumi.kernel.logic.check.loading import Loading
from kosumi.kernel.logic.check.user_functors import refusing
from kosumi.kernel.logic.syntax import lexer, recovery, tree
from kosumi.kernel.logic.syntax.parser import Passage
from kosumi.kernel.logic.syntax.preprocessor import Preprocessor, Source, included_path
from kosumi.kernel.logic.syntax.renaming import relations_named
from kosumi.kernel.logic.syntax.tree import Statement


def parse_files(loading: Loading) -> None:
    """The preprocessor is run, includes are put in, and a test file's tests become rules."""
    path = loading.path
    if importer_for(path):  # An ontology is a program too, with no prefix to its names.
        loading.statements = [tree.Import(path.name, "", Place(str(path)))]
    else:
        reader = _Reader(loading)
        passages = reader.file(path, None)
        statements = (s for passage in passages for s in passage.statements)
        loading.statements = [s for s in statements if type(s) not in (tree.Include, tree.Once)]
        loading.program.warnings += reader.preprocessor.warnings
        if reader.has_tests:
            tests = [*filter(expectations.is_test, loading.statements)]
            loading.statements = [s for s in loading.statements if not expectations.is_test(s)]
            with loading.collecting():
                loading.program.tests = expectations.cases(tests)
                loading.statements += expectations.as_rules(loading.program.tests)


def refuse_stale_learned_rules(loading: Loading) -> None:
    for pragma in loading.pragmas(provenance.PRAGMA):
        with loading.collecting():
            provenance.check_theory(pragma.value, Path(pragma.place.file), loading.limits)


def stop_if_unreadable(loading: Loading) -> None:
    """Only an editor wants the errors that follow from a statement being missed."""
    if loading.problems and not loading.recovers:
        raise KosumiError


def gather_ontologies(loading: Loading) -> None:
    """Those that are imported under one name are one ontology."""
    imports = (one for one in loading.each(tree.Import) if importer_for(Path(one.path)))
    if not (groups := by_first((one.name, one) for one in imports)):
        return
    named = {name for statement in loading.statements for name in relations_named(statement)}
    merged: dict[int, Statement | None] = {}
    for name, (first, *others) in groups.items():
        degrees = frozenset(n for n in named if n.startswith(f"{name}.") and n.endswith(".degree"))
        merged |= dict.fromkeys(map(id, others))
        merged[id(first)] = replace(first, others=tuple(others), degrees=degrees)
    loading.statements = [*filter(None, (merged.get(id(s), s) for s in loading.statements))]


def note_pragmas_and_sentences(loading: Loading) -> None:
    loading.program.pragmas = {one.key: one.value for one in loading.each(tree.Pragma)}
    for declaration in (one for one in loading.each(tree.Declaration) if one.sentence):
        columns, place = dict(declaration.columns), declaration.names[0].place
        loading.program.warnings += lint.unknown_placeholders(declaration.sentence, columns, place)
        if any(name in columns for name, _ in lexer.PLACEHOLDER.findall(declaration.sentence)):
            loading.program.sentences |= {n.name: declaration.sentence for n in declaration.names}


def check_fuzzy_terms(loading: Loading) -> None:
    program = loading.program
    if any(not one.files for one in program.imports):  # An ontology has files.
        given = {d.relation for d in program.directives if d.kind == "input"}
        given |= {relation.name for relation in program.facts}
        for one in lint.unknown_terms(program.rules, given):
            (loading.problems if one.severity == "error" else program.warnings).append(one)


def bind_functions(loading: Loading) -> None:
    """A declared functor needs a function to load only if a rule calls it. A stateful one, which
    Soufflé has in C++, needs it only when it is called."""
    declared = {one.name.name: one for one in loading.each(tree.FunctorDeclaration)}
    offered, is_run = loading.options.functions, loading.functions is not None
    if not (offered or (declared and is_run)):
        return
    terms = [term for statement in loading.statements for term in tree.terms_of(statement)]
    for term in terms:
        terms += tree.parts(term)
    calls = (term for term in terms if isinstance(term, tree.Call | tree.AggregateTerm))
    called = {call.name[1:] for call in calls if call.name[0] == "@"}
    loading.functions = {
        **{
            name: refusing(name)
            for name, one in declared.items()
            if one.is_stateful or name not in called or not is_run
        },
        **{name: offered[name] for name in offered if name in called or name in declared},
        **(loading.functions or {}),
    }


class _Reader:
    """`.include` reads a file once in each component, and once outside them."""

    def __init__(self, loading: Loading) -> None:
        self._loading, options = loading, loading.options
        self.preprocessor = Preprocessor(
            lambda path, named_at: loading.read_rules(path, loading.limits, named_at),
            options.include_dirs,
            options.macros,
        )
        self._included: list[set[Path]] = [set()]  # For each open component.
        self.has_tests = False
        self._open: list[Path] = []
        self._past_once: set[tuple[Path, int]] = set()

    def file(self, path: Path, named_at: Place | None) -> Iterator[Passage]:
        if (real := real_path(path)) in self._included[-1] or real in self._open:
            return
        try:
            source = self.preprocessor.source(path, named_at)
        except KosumiError as problem:
            if problem.first.code == Code.PAST_LIMIT:
                raise
            self._loading.problems += problem.diagnostics
            self._loading.lacks_a_file = True
        else:
            yield from self._with_includes(source)

    def _with_includes(self, source: Source) -> Iterator[Passage]:
        self._included[-1].add(real := real_path(source.path))
        self._open.append(real)
        for passage in self._passages(source):
            yield passage
            if self._loading.passages is not None:
                self._loading.passages.append((source.path, passage))
            match passage.statements:
                case [tree.Clause()]:
                    continue
                case [tree.Include(name, place)] if place.line not in source.included:
                    path = included_path(name, place, self._loading.options.include_dirs)
                    yield from self.file(path, place)
                case [tree.Include(_, place)] if included := source.included[place.line]:
                    yield from self._with_includes(included)
                case [tree.Once(place)] if (real, place.line) in self._past_once:
                    break
                case [tree.Once(place)]:
                    self._past_once.add((real, place.line))
                case [tree.ComponentStart()]:
                    self._included.append(set())
                case [tree.ComponentEnd()] if len(self._included) > 1:
                    self._included.pop()
        self._open.pop()

    def _passages(self, source: Source) -> Iterator[Passage]:
        loading, problems = self._loading, []
        self.has_tests |= expectations.is_test_file(source.path)
        try:
            for paragraph in loading.parse(source.text, str(source.path)):
                if paragraph.problems:
                    problems += paragraph.problems
                    loading.broken.update(
                        *(p.names_meant() for p in paragraph.passages if p.problem)
                    )
                if paragraph.places:
                    check_time(paragraph.places[0])
                yield from paragraph.passages
        finally:
            loading.problems += problems if loading.recovers else recovery.reported(problems)
