"""What is wrong with files of any kind, saved or not."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from kosumi.app.tools.editing.kinds import ONTOLOGY, RULES, read_as
from kosumi.app.tools.editing.workspace import Workspace, absolute
from kosumi.base.errors import Diagnostic, KosumiError
from kosumi.base.files import unsaved
from kosumi.base.limits import DEFAULT_LIMITS, Limits
from kosumi.kernel.inspect.rules import load_checked
from kosumi.kernel.inspect.text import given_options, is_test_file


def diagnose(
    path: Path, texts: Mapping[Path, str] = {}, limits: Limits = DEFAULT_LIMITS
) -> list[Diagnostic]:
    """`texts` take the place of saved files. For rules, the whole ruleset's problems are given."""
    if read_as(path) == RULES:
        return Workspace(texts, limits).program_of(absolute(path)).diagnostics
    with unsaved(texts):
        return check_file(path, limits)


def check_file(path: Path, limits: Limits, strict: bool = False) -> list[Diagnostic]:
    """A fuzzy system or an ontology is run, to find gaps or contradictions."""
    try:
        if read_as(path) == RULES:
            return load_checked(path, limits, None, given_options()).warnings
        if read_as(path) == ONTOLOGY:
            from kosumi.ontology.owl import checks as ontology_checks

            return ontology_checks.diagnose(path, limits)
        from kosumi.kernel.fuzzy import checks as fuzzy_checks

        return fuzzy_checks.check_file(path, strict, limits)
    except KosumiError as problem:
        return problem.diagnostics


def check_rules(
    path: Path, limits: Limits, fact_dir: Path | None, partition: str | None
) -> list[Diagnostic]:
    """As `check_file`, with the program's input files, and whether it keeps cases apart."""
    found: list[Diagnostic] = []
    try:
        checked = load_checked(path, limits, None, given_options())
        found += checked.warnings
        if any(one.kind == "input" for one in checked.directives) and not is_test_file(path):
            from kosumi.app.tools.editing.input_files import input_problems

            found += input_problems(path, checked, fact_dir, limits)
        if partition and not is_test_file(path):
            from kosumi.kernel.partition.cases import case_columns

            case_columns(checked, partition, str(path))
    except KosumiError as problem:
        found += problem.diagnostics
    return found


def without_parts(files: Iterable[Path], limits: Limits) -> Iterator[Path]:
    """A part of a ruleset leans on the other parts, so it is checked through what includes it."""
    named = {absolute(file): file for file in files}
    tops = Workspace(limits=limits).tops([path for path in named if read_as(path) == RULES])
    return (file for path, file in named.items() if read_as(path) != RULES or path in tops)
