"""The stages that turn files into one list of statements."""

from collections.abc import Iterator
from pathlib import Path

from kosumi.base.codes import Code
from kosumi.base.errors import KosumiError, Place, error
from kosumi.base.limits import check_time
from kosumi.kernel.logic.check import expectations, provenance
from kosumi.kernel.logic.check.imports import importer_for
from kosumi.kernel.logic.check.loading import Loading
from kosumi.kernel.logic.syntax import recovery, tree
from kosumi.kernel.logic.syntax.tree import Statement


def parse_files(loading: Loading) -> None:
    """Includes are put in, each file once, and a test file's tests become rules."""
    path = loading.path
    if importer_for(path):  # An ontology is a program too, with no prefix to its names.
        loading.statements = [tree.Import(path.name, "", Place(str(path)))]
    else:
        loading.statements = [*_with_includes(loading, path, None)]


def refuse_stale_learned_rules(loading: Loading) -> None:
    for pragma in loading.pragmas(provenance.PRAGMA):
        with loading.collecting():
            provenance.check_theory(pragma.value, Path(pragma.place.file), loading.limits)


def stop_if_unreadable(loading: Loading) -> None:
    """Only an editor wants the errors that follow from a statement being missed."""
    if loading.problems and not loading.recovers:
        raise KosumiError


def _with_includes(loading: Loading, path: Path, named_at: Place | None) -> Iterator[Statement]:
    for statement in _statements(loading, path, named_at):
        if isinstance(statement, tree.Include):
            included = Path(statement.place.file).parent / statement.path
            yield from _with_includes(loading, included, statement.place)
        elif isinstance(statement, tree.ComponentStart | tree.Instantiation):
            place = statement.type.name.place
            raise error(Code.UNSUPPORTED, place, "components are not supported")
        else:
            yield statement


def _statements(loading: Loading, path: Path, named_at: Place | None) -> list[Statement]:
    try:
        paragraphs = loading.read_rules(path, loading.limits, named_at)
    except KosumiError as problem:
        loading.problems += problem.diagnostics
        loading.lacks_a_file = True
        return []
    if (real := path.resolve()) in loading.files:
        return []
    loading.files.add(real)
    statements, problems = [], []
    for paragraph in paragraphs:
        statements += paragraph.statements
        if paragraph.problems:
            problems += paragraph.problems
            loading.broken.update(*(p.names_meant() for p in paragraph.passages if p.problem))
        if paragraph.places:
            check_time(paragraph.places[0])
    loading.problems += problems if loading.recovers else recovery.reported(problems)
    if expectations.is_test_file(path):
        with loading.collecting():
            return expectations.as_rules(statements)
        return [s for s in statements if not (isinstance(s, tree.Clause) and s.body)]
    return statements
